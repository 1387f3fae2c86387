//! From a checkpoint to a pack.

mod checkpoint;
mod detector;
mod graph;
mod heads;
mod kinds;
mod mobilenet;
mod names;
mod safetensors;
mod siglip;
mod vgg;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use edgecap::Model;
use edgecap_format::{
    Activation::Identity, Document, Fit, Input, Language, Network, Operator, Outputs, Pack,
    TextTower,
};
use serde::{Deserialize, Serialize};

use self::graph::{Graph, Layer, Value};
pub use self::{
    checkpoint::Checkpoint,
    detector::{Detector, read_words},
    heads::heads,
    safetensors::Safetensors,
};
use crate::files::write_atomically;

const BACKBONE: &str = "state_dict.backbone.";
const DETECTOR: &str = "state_dict.detector.";
/// Every backbone's cells are this many pixels apart.
const CELL_PIXELS: usize = 32;

/// A pretrained network that the trainer and the converter know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Backbone {
    /// MobileNetV3-Large, as in tiny
    Mobilenet,
    /// SigLIP B/16, as in base
    Siglip,
    /// VGG16, as in paper
    Vgg16,
}

/// What `checkpoint.py` records beside the tensors.
#[derive(Serialize, Deserialize)]
struct Config {
    /// It is given last, with the language stages.
    #[serde(default)]
    name: String,
    // The checkpoint's reader does not turn text into an enum's variant.
    backbone: String,
    input_size: usize,
    fit: String,
    mean: [f32; 3],
    deviation: [f32; 3],
    region_cells: usize,
    is_whole_image: bool,
    words: Vec<String>,
    trigrams: Vec<String>,
}

/// Finds the networks of edgecap-train's checkpoint, should another script have saved it again.
pub fn rooted(checkpoint: Checkpoint, chosen: Option<&str>) -> Result<Checkpoint> {
    if checkpoint.has("language") {
        checkpoint.rooted("detector.fc8.weight", chosen, "state_dict.")
    } else {
        Ok(checkpoint)
    }
}

/// Converts a finished checkpoint, which carries its language stages.
pub fn convert(checkpoint: &Checkpoint) -> Result<Pack> {
    ensure!(
        checkpoint.has("language"),
        "it has no language model: give --vocabulary, or the checkpoint.pt that edgecap-train ends with"
    );
    let language = Language::copy_from(&checkpoint.bytes("language")?);
    let (language, config) =
        (language.context("cannot read its language model")?, checkpoint.config::<Config>()?);
    let detectable = &language.vocabulary.words[..language.vocabulary.detectable()];
    ensure!(config.words == detectable, "its detector and its language model have different words");
    let (network, text_tower) = (network(checkpoint, &config)?, text_tower(checkpoint)?);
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
    let Config { input_size, mean, deviation, region_cells, is_whole_image, .. } = *config;
    let backbone =
        serde_json::from_value(config.backbone.as_str().into()).context("its backbone")?;
    let fit: Fit = serde_json::from_value(config.fit.as_str().into()).context("its fit")?;
    let cells = input_size.div_ceil(CELL_PIXELS);
    ensure!((1..=cells.min(32)).contains(&region_cells), "its regions do not fit in its input");

    let mut graph = Graph { checkpoint, operators: Vec::new() };
    let fc7 = match backbone {
        Backbone::Mobilenet => mobilenet::fc7(&mut graph, region_cells)?,
        Backbone::Siglip => siglip::fc7(&mut graph, region_cells)?,
        Backbone::Vgg16 => vgg::fc7(&mut graph)?,
    };
    let scene = graph.apply(fc7, |input| Operator::Mean { input });
    let (judged, region_cells) = if is_whole_image { (scene, cells) } else { (fc7, region_cells) };
    let regions = graph.conv(judged, &Layer::new(format!("{DETECTOR}fc8"), Identity), None)?;
    let words = graph.apply(regions, |input| Operator::NoisyOr { input });

    let embedding = image_tower(&mut graph, scene)?;
    let kinds = kinds::head(&mut graph, scene)?.map(|logits| logits.id);
    Ok(Network {
        input: Input { width: input_size, height: input_size, fit, mean, deviation },
        operators: graph.operators,
        outputs: Outputs { words: words.id, regions: regions.id, embedding: embedding.id, kinds },
        region_size: [region_cells as f32 / cells as f32; 2],
    })
}

/// Gives a detector's pack the DMSM of a checkpoint, whose image tower reads its embedding.
pub fn with_towers(
    detector: &Pack,
    towers: &Checkpoint,
    name: String,
    language: Language,
) -> Result<Pack> {
    let (mut network, id) = (detector.network.clone(), detector.network.outputs.embedding);
    let scene = Value { id, channels: network.shapes()?[id].channels };
    let mut graph = Graph { checkpoint: towers, operators: network.operators };
    network.outputs.embedding = image_tower(&mut graph, scene)?.id;
    network.operators = graph.operators;
    Ok(Pack { name, network, text_tower: text_tower(towers)?, language })
}

fn image_tower(graph: &mut Graph, mut value: Value) -> Result<Value> {
    for number in [0, 2, 4] {
        let sum = graph.conv(
            value,
            &Layer::new(format!("state_dict.image_tower.{number}"), Identity),
            None,
        )?;
        value = graph.apply(sum, |input| Operator::Tanh { input });
    }
    Ok(value)
}

/// Converts the DMSM's text tower alone.
pub fn text_tower(checkpoint: &Checkpoint) -> Result<TextTower> {
    let name = |part| format!("state_dict.text_tower.{part}");
    let vector = |part| checkpoint.floats(&name(part), &[None]);
    let matrix = |part, rows, columns| checkpoint.halves(&name(part), &[Some(rows), Some(columns)]);
    let (convolution_bias, projection_bias) =
        (vector("convolution_bias")?, vector("projection_bias")?);
    let (hidden, outputs) = (convolution_bias.len(), projection_bias.len());
    #[derive(Deserialize)]
    struct Spelling {
        trigrams: Vec<String>,
    }
    let Spelling { trigrams } = checkpoint.config()?;
    Ok(TextTower {
        convolution: matrix("convolution", trigrams.len(), TextTower::WINDOW * hidden)?.into(),
        convolution_bias: convolution_bias.into(),
        projection: matrix("projection", hidden, outputs)?.into(),
        projection_bias: projection_bias.into(),
        trigrams,
    })
}
