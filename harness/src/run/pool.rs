//! Limits how many launches run at a time, and counts them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard};

use super::Tally;

pub struct Pool {
    size: usize,
    busy: Mutex<usize>,
    freed: Condvar,
    tally: Mutex<Tally>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it holds the lock")
}

impl Pool {
    pub fn cores() -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    /// A starved client gives up on a server, which would look like an answer. So more than two
    /// launches a core are never run, whatever is asked for.
    pub fn new(jobs: usize) -> Self {
        let size = jobs.clamp(1, 2 * Self::cores());
        if size < jobs {
            crate::note!("running {size} launches at a time: more would starve the clients");
        }
        Self { size, busy: Mutex::new(0), freed: Condvar::new(), tally: Mutex::default() }
    }

    pub fn tally(&self) -> Tally {
        lock(&self.tally).clone()
    }

    pub(super) fn count(&self, launch: &Tally) {
        lock(&self.tally).add(launch);
    }

    /// `work` on each item, in the order given as places come free. Several threads may call it.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let worker = || {
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(index) else { return };
                *self
                    .freed
                    .wait_while(lock(&self.busy), |busy| *busy >= self.size)
                    .expect("the lock is never poisoned") += 1;
                let result = work(item);
                *lock(&self.busy) -= 1;
                self.freed.notify_one();
                crate::progress::advance();
                lock(&done).push((index, result));
            }
        };
        crate::progress::expect(items.len());
        std::thread::scope(|scope| (0..self.size.min(items.len())).for_each(|_| drop(scope.spawn(worker))));
        let mut done = std::mem::take(&mut *lock(&done));
        done.sort_by_key(|(index, _)| *index);
        done.into_iter().map(|(_, result)| result).collect()
    }
}
