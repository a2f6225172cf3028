//! Wakes a thread when there may be work.

use std::sync::{Arc, Condvar, Mutex};
use std::task::{Wake, Waker};
use std::time::Duration;

use tollgate_kernel::Cancel;
use tollgate_sync::{Subscription, lock};

/// How often files are read again on a system that cannot report their changes.
const FALLBACK_INTERVAL: Duration = Duration::from_secs(1);

/// Wakes one of a pool of threads. A notification that finds no waiter is remembered, so none is
/// lost between a look at the queue and the wait.
#[derive(Default)]
pub(crate) struct Wakeup {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    notified: bool,
    closed: bool,
}

impl Wakeup {
    /// Wakes one waiter. If that finds work it wakes the next, in case there is more.
    pub(crate) fn notify_one(&self) {
        lock(&self.state).notified = true;
        self.changed.notify_one();
    }

    /// Wakes every waiter, for good.
    pub(crate) fn close(&self) {
        lock(&self.state).closed = true;
        self.changed.notify_all();
    }

    pub(crate) fn wait(&self, timeout: Duration) {
        let is_idle = |state: &mut State| !state.notified && !state.closed;
        if let Ok((mut state, _)) =
            self.changed
                .wait_timeout_while(lock(&self.state), timeout, is_idle)
        {
            state.notified = false;
        }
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
