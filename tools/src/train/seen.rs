//! What a detector that was trained elsewhere makes of the photos.

use anyhow::{Context, Result};
use bytemuck::cast_slice;
use edgecap::{Captioner, Decoder, Device, Model, Options};
use indicatif::ProgressIterator;
use safetensors::{Dtype, tensor::TensorView};

use super::dataset::Dataset;
use crate::report::progress;

/// A safetensors file of each photo's `probabilities` and `scenes`, the validation photos last.
pub fn look(detector: &Model, dataset: &Dataset) -> Result<Vec<u8>> {
    let mut captioner =
        Captioner::new(detector, Options { device: Device::Cpu, ..Options::default() })?;
    let (decoder, count) =
        (Decoder::for_model(detector), dataset.training.len() + dataset.validation.len());
    let (mut probabilities, mut scenes) = (Vec::new(), Vec::new());
    for example in dataset
        .training
        .iter()
        .chain(&dataset.validation)
        .progress_with(progress("detecting", count))
    {
        let photo =
            decoder.open(&example.path).with_context(|| example.path.display().to_string())?;
        let results = captioner.run_network(&photo)?;
        probabilities.extend_from_slice(&results.words);
        scenes.extend_from_slice(&results.embedding);
    }
    let [probabilities, scenes] = [&probabilities, &scenes].map(|values| {
        TensorView::new(Dtype::F32, vec![count, values.len() / count], cast_slice(values))
    });
    Ok(safetensors::serialize([("probabilities", probabilities?), ("scenes", scenes?)], None)?)
}
