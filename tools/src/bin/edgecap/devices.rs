//! `edgecap devices`.

use std::io::{self, Write};

use anyhow::Result;
use edgecap::{
    Device, Model, Options,
    backend::{Speed, Survey, Trial},
};
use edgecap_tools::engine::Job;

/// More photos than this are not worth telling of.
const MOST_PHOTOS: usize = 100_000;

pub fn run(job: &Job) -> Result<()> {
    let (model, options) = (job.model()?, job.options());
    let survey = Survey::current(&model, options.precision);
    let mut out = io::stdout().lock();
    for info in edgecap::devices() {
        let trial = survey.trials.iter().find(|trial| trial.device == info.device);
        let speed = trial.map_or_default(speed);
        writeln!(out, "{:<9} {:<18} {}{speed}", info.device, info.kind, info.name)?;
    }
    write!(out, "{:<9} runs {} on cpu", Device::Auto, model.name())?;
    for (photos, device) in changes(&survey, &model, options)? {
        write!(out, ", and on {device} for {photos} or more photos")?;
    }
    Ok(writeln!(out)?)
}

fn speed(trial: &Trial) -> String {
    let photo = match trial.photo {
        Speed::Takes(time) => time,
        Speed::TooSlow => return " (far slower than the CPU)".into(),
        Speed::Failed => return " (failed)".into(),
    };
    let [photo, start] = [photo, trial.start].map(|time| time.as_secs_f64() * 1e3);
    let threads = if trial.device == Device::Cpu { " on one thread" } else { "" };
    format!(" ({photo:.1} ms a photo{threads}, {start:.0} ms to start)")
}

/// Each size of job from which `describe` would use another device.
fn changes(survey: &Survey, model: &Model, options: Options) -> Result<Vec<(usize, Device)>> {
    let (mut changes, mut last) = (Vec::new(), Device::Cpu);
    for photos in Survey::fewest_photos(model)?..MOST_PHOTOS {
        let best = survey.best_gpu(&options.for_batch(photos));
        let device = best.map_or(Device::Cpu, |trial| trial.device);
        if std::mem::replace(&mut last, device) != device {
            changes.push((photos, device));
        }
    }
    Ok(changes)
}
