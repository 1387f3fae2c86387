//! Reading named tensors from a PyTorch file. Its pickle is parsed as data, and never run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bytemuck::pod_collect_to_vec;
use half::{bf16, f16};
use pytorch_reader::{DType, PytorchReader};
use serde::de::DeserializeOwned;

/// An open `.pt` file. Names of nested entries are joined with dots.
pub struct Checkpoint {
    path: PathBuf,
    reader: PytorchReader,
}

impl Checkpoint {
    /// Reads the file's table of contents.
    pub fn open(path: &Path) -> Result<Self> {
        std::fs::File::open(path)?;
        // The reader's errors repeat their causes, so only the outermost is kept.
        let reader = PytorchReader::new(path)
            .map_err(|error| anyhow::anyhow!("not a readable PyTorch checkpoint: {error}"))?;
        Ok(Self { path: path.into(), reader })
    }

    /// A top-level entry that is not a tensor.
    pub fn entry<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        PytorchReader::load_config(&self.path, Some(key))
            .map_err(|error| anyhow::anyhow!("{error}"))
    }

    /// Whether a tensor is there.
    pub fn has(&self, name: &str) -> bool {
        self.reader.get(name).is_some()
    }

    /// A tensor's bytes.
    pub fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        self.tensor(name)?.read().with_context(|| format!("cannot read tensor {name}"))
    }

    /// A tensor's shape, which must fit `shape`, where `None` stands for any length but zero.
    pub fn shape(&self, name: &str, shape: &[Option<usize>]) -> Result<&[usize]> {
        let tensor = self.tensor(name)?;
        let fits = |(&found, wanted): (&usize, &Option<usize>)| {
            found > 0 && wanted.is_none_or(|n| n == found)
        };
        ensure!(
            tensor.shape().len() == shape.len() && tensor.shape().iter().zip(shape).all(fits),
            "tensor {name} has shape {:?}, and should have [{}]",
            tensor.shape(),
            shape
                .iter()
                .map(|n| n.map_or("any".into(), |n| n.to_string()))
                .collect::<Vec<_>>()
                .join(", ")
        );
        Ok(tensor.shape())
    }

    /// The finite numbers of a floating-point tensor of this [`shape`](Self::shape), row by row.
    pub fn floats(&self, name: &str, shape: &[Option<usize>]) -> Result<Vec<f32>> {
        self.shape(name, shape)?;
        let bytes = self.bytes(name)?;
        let values: Vec<f32> = match self.tensor(name)?.dtype() {
            DType::F32 => pod_collect_to_vec(&bytes),
            DType::F16 => pod_collect_to_vec(&bytes).into_iter().map(f16::to_f32).collect(),
            DType::BF16 => pod_collect_to_vec(&bytes).into_iter().map(bf16::to_f32).collect(),
            DType::F64 => pod_collect_to_vec(&bytes).into_iter().map(|x: f64| x as f32).collect(),
            other => bail!("tensor {name} holds {other:?}, not floating-point numbers"),
        };
        ensure!(values.iter().all(|x| x.is_finite()), "tensor {name} holds NaN or infinity");
        Ok(values)
    }

    fn tensor(&self, name: &str) -> Result<&pytorch_reader::Tensor> {
        self.reader.get(name).with_context(|| format!("tensor {name} is missing"))
    }
}

/// Fails, naming the tensor, if rounding to fp16 would turn a value into infinity.
pub fn ensure_fits_half(name: &str, values: &[f32]) -> Result<()> {
    match values.iter().find(|&&value| !f16::from_f32(value).is_finite()) {
        Some(value) => bail!("tensor {name} gives the weight {value}, which overflows fp16"),
        None => Ok(()),
    }
}
