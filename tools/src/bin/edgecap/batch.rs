//! Working on several inputs at once, and answering in their order.

use std::sync::{Mutex, mpsc};

use anyhow::Result;

/// How far the workers may get ahead of one slow input, for each of them.
const LOOKAHEAD: usize = 8;

/// Gives each input to whichever worker is free. Stops at the first failure of `answer`.
pub fn in_order<Worker: Send, Input, Outcome: Send>(
    mut workers: Vec<Worker>,
    mut inputs: impl Iterator<Item = Input> + Send,
    work: impl Fn(&mut Worker, Input) -> Outcome + Sync,
    mut answer: impl FnMut(Outcome) -> Result<()>,
) -> Result<()> {
    // A thread that is waiting for a pipe could not be stopped.
    if let [worker] = &mut workers[..] {
        return inputs.try_for_each(|input| answer(work(worker, input)));
    }
    let (promises, promised) = mpsc::sync_channel(LOOKAHEAD * workers.len());
    let (inputs, work) = (&Mutex::new(inputs), &work);
    std::thread::scope(|scope| {
        for mut worker in workers {
            let promises = promises.clone();
            let take = move || {
                // An input's place in the queue is taken under the same lock as the input.
                let (mut inputs, (fulfil, promise)) = (inputs.lock().ok()?, mpsc::sync_channel(1));
                let input = inputs.next()?;
                promises.send(promise).ok().map(|()| (input, fulfil))
            };
            scope.spawn(move || {
                while let Some((input, fulfil)) = take() {
                    let _ = fulfil.send(work(&mut worker, input));
                }
            });
        }
        drop(promises);
        promised.into_iter().flatten().try_for_each(answer)
    })
}
