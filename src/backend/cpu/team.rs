//! Threads that work through a list of steps together.
//!
//! A step lasts tens of microseconds, which is less than waking a thread takes. So the threads are
//! woken once for a whole network, and spin between its steps.

use std::{
    mem::DropGuard,
    num::NonZeroUsize,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
};

use crate::Error;

/// On a cache line of its own, so that threads do not slow each other by counting.
#[derive(Default)]
#[repr(align(128))]
struct Counter(AtomicUsize);

pub struct Team {
    /// Every member but the calling thread.
    helpers: Option<rayon::ThreadPool>,
    members: usize,
    /// `[step][member]`: how many tasks of that member's share have been taken.
    taken: Vec<Counter>,
    finished: Counter,
    has_panicked: AtomicBool,
}

impl Team {
    pub fn new(members: NonZeroUsize) -> Result<Self, Error> {
        let members = members.get();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(members - 1)
            .thread_name(|index| format!("edgecap-{index}"));
        let helpers = (members > 1).then(|| pool.build()).transpose();
        Ok(Self {
            helpers: helpers.map_err(|error| Error::Threads(error.to_string()))?,
            members,
            taken: Vec::new(),
            finished: Counter::default(),
            has_panicked: AtomicBool::new(false),
        })
    }

    /// Calls `work(step, task, state)` once for each task, and only after every task of the steps
    /// before has returned. `states` holds one for each member.
    pub fn run<State: Send>(
        &mut self,
        tasks_by_step: &[usize],
        states: &mut [State],
        work: impl Fn(usize, usize, &mut State) + Sync,
    ) {
        self.taken.resize_with(tasks_by_step.len() * self.members, Counter::default);
        self.taken.iter_mut().chain([&mut self.finished]).for_each(|count| *count.0.get_mut() = 0);
        *self.has_panicked.get_mut() = false;
        let (team, work) = (&*self, &work);
        let (own, others) = states.split_first_mut().expect("a team has a member");
        match &team.helpers {
            None => team.take_part(0, tasks_by_step, own, work),
            Some(helpers) => helpers.in_place_scope(|scope| {
                for (member, state) in (1..).zip(others) {
                    scope.spawn(move |_| team.take_part(member, tasks_by_step, state, work));
                }
                team.take_part(0, tasks_by_step, own, work);
            }),
        }
    }

    /// Does the member's own share of each step, whose inputs are likely in its cache, and then
    /// whatever is left of the others'. So a member that wakes late is not waited for.
    fn take_part<State>(
        &self,
        member: usize,
        tasks_by_step: &[usize],
        state: &mut State,
        work: impl Fn(usize, usize, &mut State),
    ) {
        // The other members must stop waiting if this one unwinds.
        let _alarm = DropGuard::new(&self.has_panicked, |has_panicked| {
            if std::thread::panicking() {
                has_panicked.store(true, Ordering::Relaxed);
            }
        });
        let mut tasks_before = 0;
        for (step, &tasks) in tasks_by_step.iter().enumerate() {
            if !self.wait_for(tasks_before) {
                return;
            }
            for owner in (member..self.members).chain(0..member) {
                let [start, end] = [owner, owner + 1].map(|n| (n * tasks).div_ceil(self.members));
                let taken = &self.taken[step * self.members + owner].0;
                while start + taken.load(Ordering::Relaxed) < end {
                    let task = start + taken.fetch_add(1, Ordering::Relaxed);
                    if task < end {
                        work(step, task, state);
                        self.finished.0.fetch_add(1, Ordering::Release);
                    }
                }
            }
            tasks_before += tasks;
        }
    }

    /// Returns false if those tasks will never finish.
    fn wait_for(&self, tasks: usize) -> bool {
        const SPINS_BEFORE_YIELDING: usize = 1000;
        let mut spins = 0;
        while self.finished.0.load(Ordering::Acquire) < tasks {
            if self.has_panicked.load(Ordering::Relaxed) {
                return false;
            }
            spins += 1;
            if spins < SPINS_BEFORE_YIELDING {
                std::hint::spin_loop();
            } else {
                std::thread::yield_now();
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    fn team(members: usize) -> Team {
        Team::new(members.try_into().unwrap()).unwrap()
    }

    #[test]
    fn every_task_runs_once_and_after_the_steps_before() {
        let tasks_by_step = [5, 1, 0, 64, 2, 7];
        let expected: Vec<_> =
            (0..).zip(tasks_by_step).flat_map(|(step, n)| (0..n).map(move |t| (step, t))).collect();
        for members in 1..=5 {
            let mut team = team(members);
            for _ in 0..20 {
                let log = Mutex::new(Vec::new());
                team.run(&tasks_by_step, &mut vec![(); members], |step, task, ()| {
                    std::thread::yield_now();
                    log.lock().unwrap().push((step, task));
                });
                let mut log = log.into_inner().unwrap();
                assert!(log.is_sorted_by_key(|&(step, _)| step));
                log.sort_unstable();
                assert_eq!(log, expected);
            }
        }
    }

    #[test]
    #[should_panic(expected = "a fault in one task")]
    fn a_panic_reaches_the_caller_and_leaves_nobody_waiting() {
        team(3).run(&[6, 6], &mut [(); 3], |_, task, ()| assert!(task != 4, "a fault in one task"));
    }
}
