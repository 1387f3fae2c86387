//! Reading a stream on a thread of its own, so that a slow caption never holds up a camera.

use std::{
    sync::{Arc, Condvar, Mutex},
    time::Instant,
};

use anyhow::Result;

use super::source::{Picture, Source};

/// The seconds of the stream between the frames that are looked at.
const INTERVAL: f64 = 0.25;
/// ffmpeg's, for a stream that states none.
const USUAL_RATE: f64 = 25.0;

pub struct Sample {
    /// Seconds into the stream.
    pub time: f64,
    pub picture: Picture,
}

/// The samples of a stream. Of a live one, only the newest waits to be taken.
pub struct Sampler(Arc<(Mutex<Slot>, Condvar)>);

#[derive(Default)]
struct Slot {
    waiting: Option<Sample>,
    end: Option<Result<()>>,
}

impl Sampler {
    /// A file loses no sample. Nor does a pipe while it runs ahead of its own clock, which a camera
    /// cannot do.
    pub fn start(mut source: Source, rate: Option<f64>, is_file: bool) -> Self {
        // How far ahead of its clock a camera may seem. One that states no rate may have 60.
        let (rate, margin) = rate.map_or((USUAL_RATE, 2.6), |rate| (rate, 1.2));
        let shared = Arc::<(Mutex<Slot>, Condvar)>::default();
        let sampler = Self(shared.clone());
        std::thread::spawn(move || {
            let ((slot, changed), mut started) = (&*shared, None);
            let mut read = || {
                let stride = (INTERVAL * rate).round().max(1.0) as u64;
                for index in 0.. {
                    let Some(picture) = source.next()? else { break };
                    let elapsed = started.get_or_insert_with(Instant::now).elapsed().as_secs_f64();
                    let time = index as f64 / rate;
                    if index % stride == 0 {
                        let can_wait = is_file || time > margin * elapsed;
                        let is_full = |slot: &mut Slot| can_wait && slot.waiting.is_some();
                        let free = changed.wait_while(slot.lock().expect(POISON), is_full);
                        free.expect(POISON).waiting = Some(Sample { time, picture });
                        changed.notify_all();
                    }
                }
                Ok(())
            };
            let end = read();
            slot.lock().expect(POISON).end = Some(end);
            changed.notify_all();
        });
        sampler
    }

    pub fn next(&mut self) -> Result<Option<Sample>> {
        let (slot, changed) = &*self.0;
        let is_empty = |slot: &mut Slot| slot.waiting.is_none() && slot.end.is_none();
        let mut slot = changed.wait_while(slot.lock().expect(POISON), is_empty).expect(POISON);
        changed.notify_all();
        match slot.waiting.take() {
            None => slot.end.replace(Ok(())).unwrap_or(Ok(())).map(|()| None),
            sample => Ok(sample),
        }
    }
}

const POISON: &str = "nothing panics while it holds the slot";
