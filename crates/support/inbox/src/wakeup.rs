//! Wakes a thread when there may be work.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Wake, Waker};
use std::time::Duration;

use tollgate_kernel::Cancel;
use tollgate_sync::{Subscription, lock};

/// How often files are read again on a system that cannot report their changes.
const FALLBACK_INTERVAL: Duration = Duration::from_secs(1);

/// Wakes one of a pool of threads. A notification that finds no waiter is remembered, so none is
/// lost between a look at the queue and the wait.
///
/// The thread that came last is woken first. The allocator keeps what a thread has freed for that
/// thread, so if they took turns, one conversation would hold its peak memory once for each.
#[derive(Default)]
pub(crate) struct Wakeup {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    notified: bool,
    closed: bool,
    /// One for each thread that waits, the latest last.
    waiters: Vec<Arc<Condvar>>,
}

impl Wakeup {
    /// Wakes one waiter. If that finds work it wakes the next, in case there is more.
    pub(crate) fn notify_one(&self) {
        let mut state = lock(&self.state);
        state.notified = true;
        if let Some(latest) = state.waiters.last() {
            latest.notify_one();
        }
    }

    /// Wakes every waiter, for good.
    pub(crate) fn close(&self) {
        let mut state = lock(&self.state);
        state.closed = true;
        for waiter in &state.waiters {
            waiter.notify_one();
        }
    }

    pub(crate) fn wait(&self, timeout: Duration) {
        let is_idle = |state: &mut State| !state.notified && !state.closed;
        let own = Arc::new(Condvar::new());
        let mut state = lock(&self.state);
        state.waiters.push(Arc::clone(&own));
        let (mut state, _) = own
            .wait_timeout_while(state, timeout, is_idle)
            .unwrap_or_else(PoisonError::into_inner);
        state.waiters.retain(|waiter| !Arc::ptr_eq(waiter, &own));
        state.notified = false;
    }
}

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.notify_one();
    }
}

/// Lets one thread sleep until something on disk has changed, or its token needs checking.
pub(crate) struct Watch {
    wakeup: Arc<Wakeup>,
    cancel: Subscription,
    must_poll: bool,
    _waker: Arc<Waker>,
}

impl Watch {
    /// `subscribe` returns whether changes by other processes will be reported. Make the watch
    /// before the first look at the disk.
    pub(crate) fn new(cancel: &Cancel, subscribe: impl FnOnce(&Arc<Waker>) -> bool) -> Self {
        let wakeup = Arc::new(Wakeup::default());
        let waker = Arc::new(Waker::from(Arc::clone(&wakeup)));
        Self {
            cancel: Subscription::new(cancel, Arc::clone(&wakeup).into()),
            must_poll: !subscribe(&waker),
            wakeup,
            _waker: waker,
        }
    }

    /// With no `timeout`, only a change or the token ends the wait.
    pub(crate) fn wait(&self, timeout: Option<Duration>) {
        let fallback = self.must_poll.then_some(FALLBACK_INTERVAL);
        let earliest = [timeout, fallback, self.cancel.timeout()]
            .into_iter()
            .flatten()
            .min();
        self.wakeup.wait(earliest.unwrap_or(Duration::MAX));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::thread;

    use super::*;

    #[test]
    fn the_latest_waiter_is_woken_first() {
        let wakeup = &Wakeup::default();
        let (report, woken) = mpsc::channel();
        let order = thread::scope(|scope| {
            for number in 1..=3 {
                let report = report.clone();
                scope.spawn(move || {
                    wakeup.wait(Duration::MAX);
                    _ = report.send(number);
                });
                while lock(&wakeup.state).waiters.len() < number {
                    thread::yield_now();
                }
            }
            [(); 3].map(|()| {
                wakeup.notify_one();
                woken.recv().ok()
            })
        });
        assert_eq!(order, [3, 2, 1].map(Some));
    }
}
