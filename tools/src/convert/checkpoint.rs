//! Reading named tensors, from a PyTorch or a safetensors file, or from heads and their backbone. A pickle is parsed
//! as data, and never run.

use std::{
    borrow::Cow,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytemuck::pod_collect_to_vec;
use half::{bf16, f16};
use pytorch_reader::{DType, PytorchReader};
use safetensors::{Dtype, tensor::TensorInfo};
use serde::de::DeserializeOwned;

use super::{BACKBONE, Safetensors, heads::CONFIG_KEY, names::Names};

/// An open checkpoint. Names of nested entries are joined with dots.
pub struct Checkpoint {
    source: Source,
    names: Names,
    backbone: Option<Safetensors>,
}

enum Source {
    Pickle { path: PathBuf, reader: PytorchReader },
    Plain(Safetensors),
}

enum Stored<'a> {
    Pickled(&'a pytorch_reader::Tensor),
    Plain(&'a Safetensors, &'a TensorInfo),
}

impl Checkpoint {
    /// Reads the table of contents of a `.pt` file, zipped or not, or of a safetensors file.
    pub fn open(path: &Path) -> Result<Self> {
        let mut start = Vec::new();
        std::fs::File::open(path)?.take(9).read_to_end(&mut start)?;
        // Its JSON follows its length.
        if start.get(8) == Some(&b'{') {
            return Self::new(Source::Plain(Safetensors::open(path)?));
        }
        // The reader's errors repeat their causes, so only the outermost is kept.
        let reader = PytorchReader::new(path)
            .map_err(|error| anyhow!("not a readable PyTorch checkpoint: {error}"))?;
        Self::new(Source::Pickle { path: path.into(), reader })
    }

    /// A checkpoint with no backbone, from the bytes that [`heads`](super::heads) gave.
    pub fn from_heads(bytes: impl AsRef<[u8]> + 'static) -> Result<Self> {
        Self::new(Source::Plain(Safetensors::new(bytes)?))
    }

    fn new(source: Source) -> Result<Self> {
        let names = Names::new(match &source {
            Source::Pickle { reader, .. } => reader.keys(),
            Source::Plain(file) => file.table().offset_keys(),
        })?;
        Ok(Self { source, names, backbone: None })
    }

    /// Gives heads the backbone's tensors, under their publisher's names.
    pub fn with_backbone(self, file: Safetensors) -> Self {
        Self { backbone: Some(file), ..self }
    }

    /// Finds the network that has a tensor ending in `mark`, however it is nested, and names its
    /// tensors from `root`. `chosen` is the start of their names, where there are several networks.
    pub fn rooted(mut self, mark: &str, chosen: Option<&str>, root: &str) -> Result<Self> {
        self.names.reroot(mark, chosen, root)?;
        Ok(self)
    }

    pub(super) fn config<Config: DeserializeOwned>(&self) -> Result<Config> {
        let config = match &self.source {
            Source::Pickle { path, .. } => {
                PytorchReader::load_config(path, Some(CONFIG_KEY)).map_err(|e| anyhow!("{e}"))
            }
            Source::Plain(file) => {
                let json = file.table().metadata().as_ref().and_then(|all| all.get(CONFIG_KEY));
                Ok(serde_json::from_str(json.context("its metadata has no config")?)?)
            }
        };
        config.context("cannot read its config")
    }

    /// The name and shape of each tensor, less those that [`with_backbone`](Self::with_backbone)
    /// added.
    pub(super) fn contents(&self) -> Vec<(String, &[usize])> {
        let entry = |name: &str| self.any_shape(name).ok().map(|shape| (name.into(), shape));
        self.names.all().filter_map(entry).collect()
    }

    pub(super) fn any_shape(&self, name: &str) -> Result<&[usize]> {
        Ok(self.tensor(name)?.shape())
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
        let found = self.any_shape(name)?;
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
        fn plain<'a>(file: &'a Safetensors, name: &str) -> Option<Stored<'a>> {
            file.table().info(name).map(|info| Stored::Plain(file, info))
        }
        let found = match (self.backbone.as_ref().zip(name.strip_prefix(BACKBONE)), &self.source) {
            (Some((file, published)), _) => plain(file, published),
            (_, Source::Plain(file)) => self.names.stored(name).and_then(|name| plain(file, name)),
            (_, Source::Pickle { reader, .. }) => {
                self.names.stored(name).and_then(|name| reader.get(name)).map(Stored::Pickled)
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
                Dtype::BF16 => Some(DType::BF16),
                Dtype::F64 => Some(DType::F64),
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
