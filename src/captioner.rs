//! One photo's way through the stages.

use std::{
    num::NonZeroUsize,
    sync::OnceLock,
    time::{Duration, Instant},
};

use edgecap_format::{Shape, WordId};

use crate::{
    Canceller, Device, Error, Heatmap, Model, Photo, Precision, Reason, Sentence, Word,
    alt_text::{self, Verdict},
    backend::{self, Executor, Results},
    detect::{self, Evidence},
    photo::Fitter,
    writer::{Sight, Writer},
};

/// How a [`Captioner`] works. Set what you need, and take the rest from `..Options::default()`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Where the network runs.
    pub device: Device,
    /// What [`Device::Auto`] chooses for.
    pub workload: Workload,
    /// How many threads run it on the CPU. The default is one for each core, up to four.
    pub threads: Option<NonZeroUsize>,
    /// The arithmetic that it may use.
    pub precision: Precision,
    /// Caption even a picture that would be declined. Such a caption is [`Status::Unsure`].
    pub always: bool,
    /// Allow words such as "man" and "woman", which are guesses.
    pub gendered: bool,
    /// The most [`Description::alternatives`] to look for.
    pub alternatives: usize,
}

impl Options {
    /// [`Self::threads`], or its default on this machine.
    pub fn threads_or_default(&self) -> NonZeroUsize {
        // A step of a small network is too short to share among many more threads than this.
        const MOST: NonZeroUsize = NonZeroUsize::new(4).unwrap();
        self.threads.unwrap_or_else(|| cores().min(MOST))
    }

    /// The options for each captioner in a job of so many photos, where [`Self::threads`] are for
    /// all of them together. [`Workload::captioners`] then says how many to run side by side.
    ///
    /// Whole photos share out better than the layers of one, since decoding and the search have one
    /// thread. On a GPU they take turns, so that while one has it, others decode and write.
    pub fn for_batch(self, photos: usize) -> Self {
        let all = self.threads.unwrap_or_else(cores).get();
        let captioners = photos.clamp(1, all);
        let threads = NonZeroUsize::new(all / captioners).map(|n| n.min(self.threads_or_default()));
        Self { threads, workload: Workload { photos, captioners }, ..self }
    }
}

fn cores() -> NonZeroUsize {
    static CORES: OnceLock<NonZeroUsize> = OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN))
}

/// How much there is to do. A GPU is slow to start, so it wins only a large enough job.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// About how many photos there will be, in all. The default is 100.
    pub photos: usize,
    /// How many captioners work on them side by side. The default is one.
    pub captioners: usize,
}

impl Default for Workload {
    fn default() -> Self {
        Self { photos: 100, captioners: 1 }
    }
}

/// Whether a picture got a caption.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It did.
    Described,
    /// It did, but the caption may well name something absent, and the text says "Possibly".
    Unsure,
    /// It did not, and [`Description::text`] says why.
    Declined(Reason),
}

/// The answer for one picture.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Description {
    /// Whether there is a caption.
    pub status: Status,
    /// What to show or speak, such as "A dog catching a frisbee." At most 125 characters.
    pub text: String,
    /// The sentence in lowercase with no hedge and no full stop, if one was made.
    pub caption: Option<String>,
    /// The chance that the caption names nothing that is absent. `None` if there is no caption, or
    /// if the pack has no model of its confidence.
    pub confidence: Option<f32>,
    /// Other sentences, best first. Each adds to the caption and to those before it.
    pub alternatives: Vec<Sentence>,
    /// The detected words, likeliest first.
    pub words: Vec<Word>,
    /// Where the time went.
    pub timings: Timings,
}

/// The time that each stage took.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Timings {
    /// Scaling the photo, the network, and calibration.
    pub detect: Duration,
    /// The beam search.
    pub generate: Duration,
    /// The sentence features, the wording, and any alternatives.
    pub rerank: Duration,
}

/// Describes photos one at a time, reusing its buffers. Make one for each thread.
pub struct Captioner {
    model: Model,
    options: Options,
    fitter: Fitter,
    executor: Box<dyn Executor>,
    region_shape: Shape,
    results: Results,
    evidence: Evidence,
    writer: Writer,
    canceller: Canceller,
}

impl Captioner {
    /// Starts the device and plans the buffers.
    pub fn new(model: &Model, options: Options) -> Result<Self, Error> {
        let executor = backend::executor(model, &options)?;
        log::info!("{} runs on {}", model.name(), executor.device());
        Self::with_executor(model, options, executor)
    }

    /// Like [`new`](Self::new), with an executor of the model's network in place of the options'
    /// device, threads and precision.
    pub fn with_executor(
        model: &Model,
        options: Options,
        executor: Box<dyn Executor>,
    ) -> Result<Self, Error> {
        let pack = model.pack();
        Ok(Self {
            model: model.clone(),
            options,
            fitter: Fitter::new(&pack.network.input),
            executor,
            region_shape: pack.network.shapes()?[pack.network.outputs.regions],
            results: Results::default(),
            evidence: Evidence::default(),
            writer: Writer::new(model, options),
            canceller: Canceller::default(),
        })
    }

    /// The device that runs the network. Never [`Device::Auto`].
    pub fn device(&self) -> Device {
        self.executor.device()
    }

    /// What another thread can stop this captioner's calls with.
    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    /// Says what a photo shows.
    pub fn describe(&mut self, photo: &Photo) -> Result<Description, Error> {
        if !self.model.pack().language.can_write() {
            return Err(Error::NoLanguage);
        }
        let mut timings = Timings::default();
        let mut lap = stopwatch();
        let verdict = self.detect(photo)?;
        timings.detect = lap();
        if let Some(reason) = verdict.reason.filter(|_| !self.options.always) {
            return Ok(Description::declined(reason, Vec::new(), timings));
        }

        self.writer.generate(&self.evidence);
        timings.generate = lap();

        let sight = Sight { evidence: &self.evidence, embedding: &self.results.embedding, verdict };
        let Some(best) = self.writer.best(sight) else {
            timings.rerank = lap();
            return Ok(Description::declined(Reason::NoSentence, self.detected_words(), timings));
        };
        let alternatives = self.writer.alternatives(sight, &best);
        timings.rerank = lap();

        Ok(Description {
            status: if best.is_sure { Status::Described } else { Status::Unsure },
            text: best.text,
            caption: Some(best.caption),
            confidence: best.confidence,
            alternatives,
            words: self.detected_words(),
            timings,
        })
    }

    /// Scores every word that the detector knows, likeliest first. This is the detector's own view:
    /// nothing is declined or reworded.
    pub fn words(&mut self, photo: &Photo) -> Result<Vec<Word>, Error> {
        self.detect(photo)?;
        let detectable = 0..self.results.words.len() as WordId;
        let mut words: Vec<_> = detectable.map(|word| self.word(word)).collect();
        words.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        Ok(words)
    }

    /// What the language stages knew of the last photo, for tools that measure them.
    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// The network's raw results for a photo.
    pub fn run_network(&mut self, photo: &Photo) -> Result<&Results, Error> {
        self.detect(photo)?;
        Ok(&self.results)
    }

    /// Fills in the results and the evidence, and says what kind of picture it is.
    fn detect(&mut self, photo: &Photo) -> Result<Verdict, Error> {
        self.canceller.reset();
        self.executor.run(self.fitter.fit(photo), &mut self.results, &self.canceller)?;
        let Results { words, embedding, kinds, .. } = &self.results;
        if !words.iter().chain(embedding).chain(kinds).all(|value| value.is_finite()) {
            return Err(Error::NotANumber);
        }
        self.evidence.observe(words, self.model.lexicon(), &self.model.pack().language.calibration);
        Ok(Verdict::new(self.fitter.photo(), kinds))
    }

    fn detected_words(&self) -> Vec<Word> {
        let mut words: Vec<Word> = Vec::new();
        for mut word in self.evidence.detections.iter().map(|&word| self.word(word)) {
            if !self.options.gendered {
                word.word = alt_text::neutral_word(&word.word).into();
            }
            if !word.word.is_empty() && words.iter().all(|likelier| likelier.word != word.word) {
                words.push(word);
            }
        }
        words
    }

    fn word(&self, word: WordId) -> Word {
        let pack = self.model.pack();
        let probability = self.results.words[usize::from(word)];
        let (logits, region_size) = (&self.results.regions, pack.network.region_size);
        Word {
            word: self.model.lexicon().spelling(word).into(),
            probability,
            precision: detect::precision(&pack.language.calibration, word, probability),
            is_detected: self.evidence.detections.contains(&word),
            heatmap: Heatmap::new(
                logits,
                self.region_shape,
                region_size,
                self.fitter.extent(),
                word,
            ),
        }
    }
}

impl Description {
    fn declined(reason: Reason, words: Vec<Word>, timings: Timings) -> Self {
        let (status, text) = (Status::Declined(reason), reason.text().into());
        Self {
            status,
            text,
            caption: None,
            confidence: None,
            alternatives: Vec::new(),
            words,
            timings,
        }
    }
}

/// Each call gives the time since the one before.
fn stopwatch() -> impl FnMut() -> Duration {
    let mut last = Instant::now();
    move || std::mem::replace(&mut last, Instant::now()).elapsed()
}
