//! The paper's detectors as others train them: a VGG16 or an AlexNet whose last layer scores words.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use edgecap_format::{
    Activation::{Identity, Relu},
    Calibration, Document, FeatureRows, Fit, Input, LANES, Language, LanguageModel, MAX_VOCABULARY,
    Network, Operator, Outputs, Pack, TextTower, Vocabulary,
};
use half::f16;

use super::{
    Checkpoint,
    graph::{Graph, Layer, PICTURE, Value},
    vgg,
};
use crate::{
    files::read_text,
    train::{SEARCH, vocabulary},
};

/// What torchvision, timm and ports from Caffe call fc6, fc7 and fc8.
const CLASSIFIERS: [[&str; 3]; 5] = [
    ["classifier.0", "classifier.3", "classifier.6"],
    ["classifier.1", "classifier.4", "classifier.6"],
    ["classifier.0", "classifier.2", "classifier.4"],
    ["pre_logits.fc1", "pre_logits.fc2", "head.fc"],
    ["fc6", "fc7", "fc8"],
];
/// The picture that fc6 was made to cover.
const REGION_PIXELS: f32 = 224.0;
/// Red, green and blue, in levels.
const CAFFE_MEAN: [f32; 3] = [123.68, 116.779, 103.939];

/// How such a detector is run, which its checkpoint does not say.
#[derive(Args)]
#[command(next_help_heading = "For a VGG16 or an AlexNet that was trained elsewhere")]
pub struct Detector {
    /// The words that its last layer scores, one on each line, in order
    #[arg(long, value_name = "WORDS.txt")]
    pub vocabulary: Option<PathBuf>,
    /// It takes blue, green and red levels less Caffe's mean, and not torchvision's input
    #[arg(long, requires = "vocabulary")]
    caffe: bool,
    /// The side of its square input
    #[arg(long, value_name = "PIXELS", default_value_t = 565, requires = "vocabulary")]
    #[arg(value_parser = clap::value_parser!(u16).range(224..=1024))]
    input_size: u16,
    /// Stretch a photo over the input, and do not keep its proportions in the top left corner
    #[arg(long, requires = "vocabulary")]
    stretch: bool,
    /// Its pools round down, as PyTorch's do by default, and not up as in Caffe and the paper
    #[arg(long, requires = "vocabulary")]
    floor_pooling: bool,
}

impl Detector {
    /// The tensor by which its network is found in a checkpoint.
    pub const MARK: &str = "features.0.weight";

    /// A pack with no language stages. Its embedding is the mean of fc7, for the trainer to build on.
    pub fn convert(
        &self,
        checkpoint: &Checkpoint,
        words: Vec<String>,
        name: String,
    ) -> Result<Pack> {
        let mut graph = Graph { checkpoint, operators: Vec::new() };
        let is_alexnet = checkpoint.shape(Self::MARK, &[None, Some(3), None, None])?[2] == 11;
        let (mut value, fc6_kernel) = match is_alexnet {
            true => (alexnet(&mut graph, self.floor_pooling)?, 6),
            false => (vgg::features(&mut graph, "", self.floor_pooling)?, vgg::FC6_KERNEL),
        };
        let present = |names: &&[&str; 3]| {
            names.iter().filter(|n| checkpoint.has(&format!("{n}.weight"))).count()
        };
        let [fc6, fc7, fc8] =
            *CLASSIFIERS.iter().rev().max_by_key(present).expect("there are some");
        value = graph.conv(value, &Layer::new(fc6, Relu).dense(fc6_kernel), None)?;
        value = graph.conv(value, &Layer::new(fc7, Relu).dense(1), None)?;
        let regions = graph.conv(value, &Layer::new(fc8, Identity).dense(1), None)?;
        let (scored, listed) = (regions.channels, words.len());
        ensure!(
            scored == listed,
            "{fc8}.weight scores {scored} words, and the vocabulary has {listed}"
        );
        let probabilities = graph.apply(regions, |input| Operator::NoisyOr { input });
        let scene = graph.apply(value, |input| Operator::Mean { input });

        let (mut mean, mut deviation) = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]);
        if let (true, Operator::Conv { filter, .. }) = (self.caffe, &mut graph.operators[0]) {
            (mean, deviation) = (CAFFE_MEAN.map(|level| level / 255.0), [1.0 / 255.0; 3]);
            let taps = filter.weights.as_chunks::<LANES>().0.as_chunks().0.iter();
            filter.weights =
                taps.flat_map(|&[blue, green, red]| [red, green, blue]).flatten().collect();
        }
        let (side, fit) =
            (self.input_size.into(), if self.stretch { Fit::Stretch } else { Fit::Corner });
        let network = Network {
            input: Input { width: side, height: side, fit, mean, deviation },
            operators: graph.operators,
            outputs: Outputs {
                words: probabilities.id,
                regions: regions.id,
                embedding: scene.id,
                kinds: None,
            },
            region_size: [REGION_PIXELS / side as f32; 2],
        };
        let pack = Pack {
            name,
            network,
            text_tower: no_text_tower(scene.channels),
            language: no_language(words),
        };
        pack.validate()?;
        Ok(pack)
    }
}

/// A word is the start of its line. Counts and parts of speech may follow it.
pub fn read_words(path: &Path) -> Result<Vec<String>> {
    let (text, mut words) = (read_text(path)?, Vec::new());
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let first = line.trim().split([',', '\t', ';']).next().unwrap_or_default();
        let mut parts = first.split_whitespace();
        let word = parts.next().filter(|_| parts.all(|rest| rest.parse::<f64>().is_ok()));
        let word =
            word.with_context(|| format!("line {number} of {} is not one word", path.display()))?;
        ensure!(words.len() < MAX_VOCABULARY, "{} has over {MAX_VOCABULARY} words", path.display());
        words.push(word.to_lowercase());
    }
    let mut sorted = words.clone();
    sorted.sort_unstable();
    let repeated = sorted.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| &pair[0]);
    ensure!(
        repeated.is_none(),
        "{} has {:?} twice",
        path.display(),
        repeated.map_or("", |word| word)
    );
    Ok(words)
}

fn alexnet(graph: &mut Graph, rounds_down: bool) -> Result<Value> {
    let mut value = PICTURE;
    for (number, is_pooled) in [(0, true), (3, true), (6, false), (8, false), (10, true)] {
        let layer = Layer::new(format!("features.{number}"), Relu);
        value = graph.conv(
            value,
            &if number == 0 { layer.stride(4).padding(2) } else { layer },
            None,
        )?;
        if is_pooled {
            value = graph.max_pool(value, 3, 2, rounds_down);
        }
    }
    Ok(value)
}

fn no_text_tower(outputs: usize) -> TextTower {
    TextTower {
        trigrams: Vec::new(),
        convolution: Vec::new().into(),
        convolution_bias: vec![0.0; LANES].into(),
        projection: vec![f16::ZERO; LANES * outputs].into(),
        projection_bias: vec![0.0; outputs].into(),
    }
}

/// With nothing to calibrate on, a word's precision is taken to be its probability.
fn no_language(words: Vec<String>) -> Language {
    let count = words.len();
    Language {
        vocabulary: Vocabulary {
            function_words: vocabulary::never_detected(&words),
            words,
            aliases: Vec::new(),
            log_priors: vec![0.0; count].into(),
            agreements: vec![0.0; count].into(),
        },
        calibration: Calibration {
            knots: vec![0.0, 1.0],
            precisions: [f16::ZERO, f16::ONE].repeat(count).into(),
            absences: None,
            threshold: 0.5,
            min_detections: 3,
            max_detections: 20,
        },
        model: LanguageModel {
            rows: FeatureRows::default(),
            weights: Vec::new().into(),
            scale: 1.0,
            followers: FeatureRows::default(),
        },
        search: SEARCH,
        reranker: Default::default(),
        confidence: None,
    }
}
