//! How one picture went.

use std::time::{Duration, Instant};

use anyhow::Result;
use edgecap::{Captioner, Description, Device, Photo};

pub struct Outcome {
    pub result: Result<Description>,
    pub device: Device,
    pub decode: Duration,
    pub total: Duration,
}

impl Outcome {
    /// Describes a photo whose decoding began at `start`.
    pub fn of(captioner: &mut Captioner, photo: Result<Photo>, start: Instant) -> Self {
        let decode = start.elapsed();
        let result = photo.and_then(|photo| Ok(captioner.describe(&photo)?));
        Self { result, device: captioner.device(), decode, total: start.elapsed() }
    }
}
