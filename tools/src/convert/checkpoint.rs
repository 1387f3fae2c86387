//! Reading named tensors, from a PyTorch file or from heads and their backbone. A pickle is parsed
//! as data, and never run.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytemuck::pod_collect_to_vec;
use half::{bf16, f16};
use pytorch_reader::{DType, PytorchReader};
use safetensors::{Dtype, tensor::TensorInfo};

use super::{BACKBONE, Config, Safetensors, heads::CONFIG_KEY};

/// An open checkpoint. Names of nested entries are joined with dots.
pub struct Checkpoint(Source);

enum Source {
    Pickle { path: PathBuf, reader: PytorchReader },
    Heads { heads: Safetensors, backbone: Option<Safetensors> },
}

enum Stored<'a> {
    Pickled(&'a pytorch_reader::Tensor),
    Plain(&'a Safetensors, &'a TensorInfo),
}

impl Checkpoint {
    /// Reads the table of contents of a `.pt` file.
    pub fn open(path: &Path) -> Result<Self> {
        std::fs::File::open(path)?;
        // The reader's errors repeat their causes, so only the outermost is kept.
        let reader = PytorchReader::new(path)
            .map_err(|error| anyhow!("not a readable PyTorch checkpoint: {error}"))?;
        Ok(Self(Source::Pickle { path: path.into(), reader }))
    }

    /// A checkpoint with no backbone, from the bytes that [`heads`](super::heads) gave.
    pub fn from_heads(bytes: impl AsRef<[u8]> + 'static) -> Result<Self> {
        Ok(Self(Source::Heads { heads: Safetensors::new(bytes)?, backbone: None }))
    }

    /// Gives heads the backbone's tensors, under their publisher's names.
    pub fn with_backbone(mut self, file: Safetensors) -> Self {
        if let Source::Heads { backbone, .. } = &mut self.0 {
            *backbone = Some(file);
        }
        self
    }

    pub(super) fn config(&self) -> Result<Config> {
        let config = match &self.0 {
            Source::Pickle { path, .. } => {
                PytorchReader::load_config(path, Some(CONFIG_KEY)).map_err(|e| anyhow!("{e}"))
            }
            Source::Heads { heads, .. } => {
                let json = heads.table().metadata().as_ref().and_then(|all| all.get(CONFIG_KEY));
                Ok(serde_json::from_str(json.context("the heads have no config")?)?)
            }
        };
        config.context("cannot read its config")
    }

    /// The name and shape of each tensor, less those that [`with_backbone`](Self::with_backbone)
    /// added.
    pub(super) fn contents(&self) -> Vec<(String, &[usize])> {
        let names = match &self.0 {
            Source::Pickle { reader, .. } => reader.keys(),
            Source::Heads { heads, .. } => heads.table().offset_keys(),
        };
        let entry = |name: String| self.tensor(&name).ok().map(|found| (name, found.shape()));
        names.into_iter().filter_map(entry).collect()
    }

    /// Whether a tensor is there.
    pub fn has(&self, name: &str) -> bool {
        self.tensor(name).is_ok()
    }

    /// A tensor's bytes.
    pub fn bytes(&self, name: &str) -> Result<Cow<'_, [u8]>> {
        Ok(match self.tensor(name)? {
            Stored::Pickled(tensor) => {
                tensor.read().with_context(|| format!("cannot read tensor {name}"))?.into()
            }
            Stored::Plain(file, info) => file.bytes(info).into(),
        })
    }

    /// A tensor's shape, which must fit `shape`, where `None` stands for any length but zero.
    pub fn shape(&self, name: &str, shape: &[Option<usize>]) -> Result<&[usize]> {
        let found = self.tensor(name)?.shape();
        let fits = |(&found, wanted): (&usize, &Option<usize>)| {
            found > 0 && wanted.is_none_or(|n| n == found)
        };
        ensure!(
            found.len() == shape.len() && found.iter().zip(shape).all(fits),
            "tensor {name} has shape {found:?}, and should have [{}]",
            shape
                .iter()
                .map(|n| n.map_or("any".into(), |n| n.to_string()))
                .collect::<Vec<_>>()
                .join(", ")
        );
        Ok(found)
    }

    /// The finite numbers of a floating-point tensor of this [`shape`](Self::shape), row by row.
    pub fn floats(&self, name: &str, shape: &[Option<usize>]) -> Result<Vec<f32>> {
        self.shape(name, shape)?;
        let bytes = self.bytes(name)?;
        let values: Vec<f32> = match self.tensor(name)?.float_type() {
            Some(DType::F32) => pod_collect_to_vec(&bytes),
            Some(DType::F16) => pod_collect_to_vec(&bytes).into_iter().map(f16::to_f32).collect(),
            Some(DType::BF16) => pod_collect_to_vec(&bytes).into_iter().map(bf16::to_f32).collect(),
            Some(DType::F64) => {
                pod_collect_to_vec(&bytes).into_iter().map(|x: f64| x as f32).collect()
            }
            _ => bail!("tensor {name} does not hold floating-point numbers"),
        };
        ensure!(values.iter().all(|x| x.is_finite()), "tensor {name} holds NaN or infinity");
        Ok(values)
    }

    /// Those numbers, rounded to fp16.
    pub(super) fn halves(&self, name: &str, shape: &[Option<usize>]) -> Result<Vec<f16>> {
        let values = self.floats(name, shape)?;
        ensure_fits_half(name, &values)?;
        Ok(values.into_iter().map(f16::from_f32).collect())
    }

    fn tensor(&self, name: &str) -> Result<Stored<'_>> {
        let found = match &self.0 {
            Source::Pickle { reader, .. } => reader.get(name).map(Stored::Pickled),
            Source::Heads { heads, backbone } => {
                let published = backbone.as_ref().zip(name.strip_prefix(BACKBONE));
                let (file, name) = published.unwrap_or((heads, name));
                file.table().info(name).map(|info| Stored::Plain(file, info))
            }
        };
        found.with_context(|| format!("tensor {name} is missing"))
    }
}

impl<'a> Stored<'a> {
    fn shape(&self) -> &'a [usize] {
        match self {
            Self::Pickled(tensor) => tensor.shape(),
            Self::Plain(_, info) => &info.shape,
        }
    }

    fn float_type(&self) -> Option<DType> {
        match self {
            Self::Pickled(tensor) => Some(tensor.dtype()),
            Self::Plain(_, info) => match info.dtype {
                Dtype::F32 => Some(DType::F32),
                Dtype::F16 => Some(DType::F16),
                _ => None,
            },
        }
    }
}

/// Fails, naming the tensor, if rounding to fp16 would turn a value into infinity.
pub fn ensure_fits_half(name: &str, values: &[f32]) -> Result<()> {
    // Halfway from the largest fp16 to the next power of two.
    const LIMIT: f32 = 65_520.0;
    match values.iter().find(|value| value.is_nan() || value.abs() >= LIMIT) {
        Some(value) => bail!("tensor {name} gives the weight {value}, which overflows fp16"),
        None => Ok(()),
    }
}
