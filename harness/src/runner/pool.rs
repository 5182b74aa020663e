//! Limits how many launches run at a time, and counts them.

use std::sync::{Condvar, Mutex, MutexGuard, OnceLock};
use std::vec;

use super::Tally;

pub struct Pool {
    jobs: Option<usize>,
    /// Launches at a time, and how many of them may be of the kind that keeps a core busy.
    limit: OnceLock<Count>,
    running: Mutex<Count>,
    freed: Condvar,
    tally: Mutex<Tally>,
}

#[derive(Clone, Copy, Default)]
struct Count {
    all: usize,
    busy: usize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it holds the lock")
}

impl Pool {
    pub fn cores() -> usize {
        super::sandbox::cores()
    }

    pub fn new(jobs: Option<usize>) -> Self {
        Self { jobs, limit: OnceLock::new(), running: Mutex::default(), freed: Condvar::new(), tally: Mutex::default() }
    }

    /// It is worked out at the first launch, because asking a runner for its cores starts that runner.
    fn limit(&self) -> &Count {
        self.limit.get_or_init(|| Self::limit_for(self.jobs))
    }

    /// With no number of `jobs`, one launch runs on each core, beside one that mostly waits. A starved client
    /// gives up on a server, which would look like an answer, so two a core is the most that can be asked for.
    fn limit_for(jobs: Option<usize>) -> Count {
        let most = 2 * Self::cores();
        let all = jobs.map_or(most, |jobs| jobs.clamp(1, most));
        if jobs.is_some_and(|jobs| jobs > most) {
            crate::note!("running {most} launches at a time: more would starve the clients");
        }
        Count { all, busy: if jobs.is_some() { all } else { Self::cores() } }
    }

    pub fn tally(&self) -> Tally {
        lock(&self.tally).clone()
    }

    pub(super) fn count(&self, launch: &Tally) {
        lock(&self.tally).add(launch);
    }

    /// `work` on each item, in the order given as places come free. Several threads may call it.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        self.map_with_waiting(items, |_| false, work)
    }

    /// The same, where the items that `wait` for most of their time need no core to themselves.
    pub fn map_with_waiting<T: Sync, R: Send>(
        &self,
        items: &[T],
        wait: impl Fn(&T) -> bool,
        work: impl Fn(&T) -> R + Sync,
    ) -> Vec<R> {
        let done = Mutex::new(Vec::new());
        let worker = |queue: &Mutex<vec::IntoIter<(usize, &T)>>, busy: usize| {
            let next = || lock(queue).next();
            while let Some((index, item)) = next() {
                let result = self.in_turn(busy, || work(item));
                crate::base::progress::advance();
                lock(&done).push((index, result));
            }
        };
        crate::base::progress::expect(items.len());
        let (waiting, busy): (Vec<_>, Vec<_>) = items.iter().enumerate().partition(|(_, item)| wait(item));
        let queues = [(waiting, 0), (busy, 1)].map(|(items, busy)| (items.len(), Mutex::new(items.into_iter()), busy));
        // Where every item waits, those items take the places of the busy ones too.
        let workers = || if queues[1].0 == 0 { self.limit().all } else { self.limit().busy };
        std::thread::scope(|scope| {
            for (length, queue, busy) in queues.iter().filter(|(length, ..)| *length > 0) {
                (0..workers().min(*length)).for_each(|_| drop(scope.spawn(|| worker(queue, *busy))));
            }
        });
        let mut done = std::mem::take(&mut *lock(&done));
        done.sort_by_key(|(index, _)| *index);
        done.into_iter().map(|(_, result)| result).collect()
    }

    /// Does `work` once there is a place for it. It takes `busy` cores: one or none.
    fn in_turn<R>(&self, busy: usize, work: impl FnOnce() -> R) -> R {
        let full = |now: &mut Count| now.all == self.limit().all || now.busy + busy > self.limit().busy;
        let mut now = self.freed.wait_while(lock(&self.running), full).expect("the lock is never poisoned");
        *now = Count { all: now.all + 1, busy: now.busy + busy };
        drop(now);
        let result = work();
        let mut now = lock(&self.running);
        *now = Count { all: now.all - 1, busy: now.busy - busy };
        self.freed.notify_all();
        result
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The most items that are at work at once. Each stays until `expected` have come.
    fn crowd(pool: &Pool, waits: &[bool], expected: usize) -> usize {
        let (state, came) = (Mutex::new((0, 0)), Condvar::new());
        let stay = |_: &bool| {
            let mut now = lock(&state);
            *now = (now.0 + 1, now.1.max(now.0 + 1));
            came.notify_all();
            came.wait_timeout_while(now, Duration::from_secs(20), |now| now.1 < expected).unwrap().0.0 -= 1;
        };
        pool.map_with_waiting(waits, |waits| *waits, stay);
        lock(&state).1
    }

    #[test]
    fn a_launch_that_waits_needs_no_core_unless_jobs_are_counted() {
        let cores = Pool::cores();
        let (busy, mixed) = (vec![false; 4 * cores], [true, false].repeat(2 * cores));
        assert_eq!(crowd(&Pool::new(None), &busy, cores), cores);
        assert_eq!(crowd(&Pool::new(None), &mixed, 2 * cores), 2 * cores);
        assert_eq!(crowd(&Pool::new(None), &vec![true; 4 * cores], 2 * cores), 2 * cores);
        assert_eq!(crowd(&Pool::new(Some(1)), &mixed, 1), 1);
    }
}
