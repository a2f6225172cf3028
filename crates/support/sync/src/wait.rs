//! Blocks a thread until something is ready or the work is cancelled.

use std::sync::Arc;
use std::task::{Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use tollgate_kernel::{Cancel, Error};

use crate::Notifier;

/// How often a source that cannot wake its waiter, such as a library user's closure, is asked.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Has a token wake a waiter, until this is dropped. Every kind of wait is built on it.
pub struct Subscription {
    waker: Arc<Waker>,
    deadline: Option<Instant>,
    must_poll: bool,
}

impl Subscription {
    /// Subscribes `waker`. Check the token after this, and after each sleep.
    pub fn new(cancel: &Cancel, waker: Waker) -> Self {
        let waker = Arc::new(waker);
        let mut must_poll = false;
        for source in cancel.sources() {
            must_poll |= !source.subscribe(&waker);
        }
        Self {
            waker,
            deadline: cancel.deadline(),
            must_poll,
        }
    }

    /// Also wakes the waiter at each notification.
    pub fn watch(&self, notifier: &Notifier) {
        notifier.subscribe(&self.waker);
    }

    /// How long the waiter may sleep if nothing wakes it. `None` is for ever.
    pub fn timeout(&self) -> Option<Duration> {
        let left = self
            .deadline
            .map(|deadline| deadline.saturating_duration_since(Instant::now()));
        left.into_iter()
            .chain(self.must_poll.then_some(POLL_INTERVAL))
            .min()
    }
}

/// Waits until `ready` gives a value. It is asked at once, and again after each notification.
pub fn wait_for<T>(
    notifier: &Notifier,
    cancel: &Cancel,
    mut ready: impl FnMut() -> Option<T>,
) -> Result<T, Error> {
    let subscription = Subscription::new(cancel, Arc::new(Unpark(thread::current())).into());
    subscription.watch(notifier);
    loop {
        if let Some(value) = ready() {
            return Ok(value);
        }
        cancel.check()?;
        match subscription.timeout() {
            Some(timeout) => thread::park_timeout(timeout),
            None => thread::park(),
        }
    }
}

/// Sleeps for `duration`, unless it is time to stop first.
pub fn sleep(duration: Duration, cancel: &Cancel) -> Result<(), Error> {
    match wait_for(&Notifier::default(), &cancel.or_after(duration), || None) {
        // The deadline may have been the token's own.
        Err(Error::TimedOut) => cancel.check(),
        cancelled => cancelled,
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
