//! `edgecap-train evaluate`: a model's captions, perplexity and word detection on captioned photos.

use std::{collections::BTreeMap, fmt, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use clap::Args;
use edgecap::{Captioner, Options, Workload, detect::Evidence, text::Lexicon};
use edgecap_format::Language;
use indicatif::ProgressIterator;
use serde::Serialize;

use crate::{
    captions::{self, Example},
    engine::Engine,
    files::ensure_distinct,
    metrics::{
        CaptionScores, tokenize_references,
        words::{Judgement, PartsOfSpeech, WordScores, read_parts_of_speech},
    },
    report::{escape_controls, progress},
    train::{corpus::Sentence, nce, vocabulary::Encoder},
};

/// Scores a model on captioned photos that it did not train on
#[derive(Args)]
pub struct Evaluation {
    /// Reference captions, as COCO's JSON, CSV, TSV or JSON Lines
    #[arg(long, value_name = "FILE")]
    captions: PathBuf,
    /// The folder of their photos
    #[arg(long, value_name = "FOLDER")]
    photos: PathBuf,
    /// Lines such as "dog, NN", to score the detector for each part of speech
    #[arg(long, value_name = "FILE")]
    parts_of_speech: Option<PathBuf>,
    /// Write the model's captions in COCO's results format
    #[arg(long, value_name = "OUT.json")]
    results: Option<PathBuf>,
    /// Print the scores as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: Engine,
}

impl Evaluation {
    /// Captions every photo, as `describe --always --gendered` does. Returns what to print.
    pub fn run(&self) -> Result<String> {
        let examples = captions::read(&self.captions, &self.photos)?;
        anyhow::ensure!(!examples.is_empty(), "{} holds no captions", self.captions.display());
        let tags = read_parts_of_speech(self.parts_of_speech.as_deref())?;
        if let Some(results) = &self.results {
            let inputs = [
                Some(&self.captions),
                self.parts_of_speech.as_ref(),
                self.engine.job.model.as_ref(),
            ];
            inputs.into_iter().flatten().try_for_each(|input| ensure_distinct(input, results))?;
        }
        let model = self.engine.model()?;
        let workload = Workload { photos: examples.len(), ..Workload::default() };
        let options = Options { always: true, gendered: true, workload, ..self.engine.options() };
        let mut captioner = Captioner::new(&model, options)?;

        let mut answer = |Example { path, .. }: &Example| {
            // Scores over only the readable photos could not be compared with any others.
            let photo = self.engine.decoder(&model).open(path);
            let photo = photo.with_context(|| path.display().to_string())?;
            let caption = captioner.describe(&photo)?.caption.unwrap_or_default();
            anyhow::Ok((caption, Arc::new(captioner.evidence().clone())))
        };
        let bar = progress("captioning", examples.len());
        let answers = examples.iter().progress_with(bar).map(&mut answer);
        let (captions, evidence): (Vec<_>, Vec<_>) = answers.collect::<Result<_>>()?;
        if let Some(results) = &self.results {
            captions::write_results(results, &examples, &captions)?;
        }
        let report = Report::new(&model.pack().language, &examples, &captions, &evidence, &tags);
        Ok(if self.json { serde_json::to_string(&report)? } else { report.to_string() })
    }
}

/// All the scores of a model on a set of photos.
#[derive(Serialize)]
pub struct Report {
    photos: usize,
    #[serde(flatten)]
    captions: CaptionScores,
    perplexity: f64,
    /// By part of speech, and for `all`.
    words: BTreeMap<String, WordScores>,
}

impl Report {
    /// `captions` and `evidence` hold what the model made of each example.
    pub fn new(
        language: &Language,
        examples: &[Example],
        captions: &[String],
        evidence: &[Arc<Evidence>],
        parts_of_speech: &PartsOfSpeech,
    ) -> Self {
        let lexicon = Lexicon::new(&language.vocabulary);
        let encoder = Encoder::new(&lexicon);
        let encoded: Vec<_> = examples.iter().map(|e| encoder.encode_all(&e.captions)).collect();

        let mut classes = BTreeMap::<_, Vec<_>>::new();
        for (word, spelling) in (0..).zip(&lexicon.words[..lexicon.detectable()]) {
            let photos = encoded.iter().zip(evidence).map(|(captions, evidence)| Judgement {
                score: evidence.log_probabilities[usize::from(word)],
                uses: captions.iter().filter(|caption| caption.contains(&word)).count(),
                captions: captions.len(),
            });
            if let Some(scores) = WordScores::measure(photos.collect()) {
                for class in
                    parts_of_speech.get(spelling).cloned().into_iter().chain(["all".into()])
                {
                    classes.entry(class).or_default().push(scores);
                }
            }
        }

        let sentences = encoded.into_iter().zip(evidence).flat_map(|(captions, evidence)| {
            captions.into_iter().map(|words| Sentence { words, evidence: evidence.clone() })
        });
        let references = tokenize_references(examples.iter().map(|e| &e.texts[..]));
        Self {
            photos: examples.len(),
            captions: CaptionScores::measure(captions, &references),
            perplexity: nce::perplexity(&language.model, &lexicon, &Vec::from_iter(sentences)),
            words: classes.into_iter().map(|(c, words)| (c, WordScores::mean(&words))).collect(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { photos, captions: CaptionScores { bleu, rouge_l, cider }, perplexity, .. } =
            self;
        writeln!(out, "photos  BLEU-1  BLEU-2  BLEU-3  BLEU-4  ROUGE-L   CIDEr  perplexity")?;
        write!(out, "{photos:>6}")?;
        bleu.iter().try_for_each(|score| write!(out, "{score:>8.3}"))?;
        writeln!(out, "{rouge_l:>9.3}{cider:>8.3}{perplexity:>12.2}\n")?;
        write!(out, "class   words  average precision  precision at human recall")?;
        for (class, scores) in &self.words {
            let WordScores { words, average_precision: area, precision_at_human_recall: at } =
                scores;
            write!(out, "\n{:<7}{words:>6}{area:>19.3}{at:>27.3}", escape_controls(class))?;
        }
        Ok(())
    }
}
