//! From the trainer's `checkpoint.pt` to a pack.

mod checkpoint;
mod graph;
mod mobilenet;

use std::path::Path;

use anyhow::{Context, Result, ensure};
pub use checkpoint::Checkpoint;
use edgecap::Model;
use edgecap_format::{
    Activation::{HardSwish, Identity},
    Document, Input, Language, Network, Operator, Outputs, Pack, Tensor, TextTower,
};
use half::f16;
use serde::Deserialize;

use self::graph::{Graph, Layer};
use crate::files::write_atomically;

const ARCHITECTURE: &str = "mobilenetv3_large_100";

/// What `checkpoint.py` records beside the tensors.
#[derive(Deserialize)]
struct Config {
    name: String,
    architecture: String,
    input_size: usize,
    mean: [f32; 3],
    deviation: [f32; 3],
    region_cells: usize,
    words: Vec<String>,
    trigrams: Vec<String>,
}

/// Converts a finished checkpoint, which carries its language stages.
pub fn convert(path: &Path) -> Result<Pack> {
    let checkpoint = Checkpoint::open(path)?;
    ensure!(
        checkpoint.has("language"),
        "it has no language model: convert the checkpoint.pt that edgecap-train ends with"
    );
    let language = Language::copy_from(&checkpoint.bytes("language")?);
    with_language(&checkpoint, language.context("cannot read its language model")?)
}

/// Converts a checkpoint's networks, and joins them to language stages of the same vocabulary.
pub fn with_language(checkpoint: &Checkpoint, language: Language) -> Result<Pack> {
    let config: Config = checkpoint.entry("config").context("cannot read its config")?;
    ensure!(config.architecture == ARCHITECTURE, "unknown architecture {:?}", config.architecture);
    let detectable = &language.vocabulary.words[..language.vocabulary.detectable()];
    ensure!(config.words == detectable, "its detector and its language model have different words");
    let (network, text_tower) = (network(checkpoint, &config)?, text_tower(checkpoint, &config)?);
    let pack = Pack { name: config.name, network, text_tower, language };
    pack.validate()?;
    Ok(pack)
}

/// Writes a pack, once its bytes are known to open. An existing file survives any failure.
pub fn write_pack(pack: &Pack, path: &Path) -> Result<()> {
    let bytes = pack.to_bytes()?;
    Model::from_pack(Pack::copy_from(&bytes)?)?;
    write_atomically(path, &bytes)
}

fn network(checkpoint: &Checkpoint, config: &Config) -> Result<Network> {
    let Config { input_size, mean, deviation, region_cells, .. } = *config;
    let cells = input_size.div_ceil(32);
    ensure!((1..=cells.min(32)).contains(&region_cells), "its regions do not fit in its input");
    let layer = |name, activation| Layer::new(format!("state_dict.{name}"), activation);

    let mut graph = Graph { checkpoint, operators: Vec::new() };
    let features = mobilenet::backbone(&mut graph, "state_dict.backbone")?;
    let fc6 = graph.conv(features, &layer("detector.fc6", HardSwish), None)?;
    let pooled = graph.average_pool(fc6, region_cells);
    let fc7 = graph.conv(pooled, &layer("detector.fc7", HardSwish), None)?;
    let regions = graph.conv(fc7, &layer("detector.fc8", Identity), None)?;
    let words = graph.apply(regions, |input| Operator::NoisyOr { input });

    let mut embedding = graph.apply(fc7, |input| Operator::Mean { input });
    for name in ["image_tower.0", "image_tower.2", "image_tower.4"] {
        let sum = graph.conv(embedding, &layer(name, Identity), None)?;
        embedding = graph.apply(sum, |input| Operator::Tanh { input });
    }
    Ok(Network {
        input: Input { width: input_size, height: input_size, mean, deviation },
        operators: graph.operators,
        outputs: Outputs { words: words.id, regions: regions.id, embedding: embedding.id },
        region_size: [region_cells as f32 / cells as f32; 2],
    })
}

fn text_tower(checkpoint: &Checkpoint, config: &Config) -> Result<TextTower> {
    let name = |part| format!("state_dict.text_tower.{part}");
    let vector = |part| checkpoint.floats(&name(part), &[None]);
    let matrix = |part, rows, columns| -> Result<Tensor<f16>> {
        let values = checkpoint.floats(&name(part), &[Some(rows), Some(columns)])?;
        checkpoint::ensure_fits_half(&name(part), &values)?;
        Ok(values.into_iter().map(f16::from_f32).collect())
    };
    let (convolution_bias, projection_bias) =
        (vector("convolution_bias")?, vector("projection_bias")?);
    let (hidden, outputs) = (convolution_bias.len(), projection_bias.len());
    Ok(TextTower {
        trigrams: config.trigrams.clone(),
        convolution: matrix("convolution", config.trigrams.len(), TextTower::WINDOW * hidden)?,
        convolution_bias: convolution_bias.into(),
        projection: matrix("projection", hidden, outputs)?,
        projection_bias: projection_bias.into(),
    })
}
