//! Heads: all of a checkpoint but its backbone, as a safetensors file small enough to ship.

use anyhow::Result;
use bytemuck::cast_slice;
use safetensors::{Dtype, tensor::TensorView};

use super::{BACKBONE, Checkpoint, Config};

pub const CONFIG_KEY: &str = "config";

/// Matrices become fp16 and vectors stay f32, as in a pack, so that the pack comes out the same.
pub fn heads(checkpoint: &Checkpoint) -> Result<Vec<u8>> {
    let mut tensors = Vec::new();
    for (name, shape) in checkpoint.contents() {
        let exactly: Vec<_> = shape.iter().copied().map(Some).collect();
        let (dtype, bytes) = match shape {
            _ if name.starts_with(BACKBONE) => continue,
            _ if name == "language" => (Dtype::U8, checkpoint.bytes(&name)?.into_owned()),
            [_] => (Dtype::F32, cast_slice(&checkpoint.floats(&name, &exactly)?).to_vec()),
            _ => (Dtype::F16, cast_slice(&checkpoint.halves(&name, &exactly)?).to_vec()),
        };
        tensors.push((name, dtype, shape, bytes));
    }
    let views = tensors.iter().map(|(name, dtype, shape, bytes)| {
        Ok((name, TensorView::new(*dtype, shape.to_vec(), bytes)?))
    });
    let config = (CONFIG_KEY.into(), serde_json::to_string(&checkpoint.config::<Config>()?)?);
    Ok(safetensors::serialize(views.collect::<Result<Vec<_>>>()?, Some([config].into()))?)
}
