//! Wakes those who wait for some state to change.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::task::Waker;

use tollgate_kernel::CancelSource;

use crate::lock;

/// A list of waiters. Its clones share the list.
#[derive(Debug, Clone, Default)]
pub struct Notifier {
    waiters: Arc<Mutex<Vec<Weak<Waker>>>>,
}

impl Notifier {
    /// Wakes `waker` at each notification, for as long as the caller keeps it.
    pub fn subscribe(&self, waker: &Arc<Waker>) {
        let mut waiters = lock(&self.waiters);
        waiters.retain(|waiter| waiter.strong_count() > 0);
        waiters.push(Arc::downgrade(waker));
    }

    /// Wakes every waiter. Change the state first.
    pub fn notify(&self) {
        let waiters: Vec<Arc<Waker>> = lock(&self.waiters)
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        for waker in waiters {
            waker.wake_by_ref();
        }
    }

    /// A source that cancels while `condition` holds. That may change only with a notification.
    pub fn when<Condition>(&self, condition: Condition) -> impl CancelSource + use<Condition>
    where
        Condition: Fn() -> bool + Send + Sync,
    {
        Notified {
            notifier: self.clone(),
            condition,
        }
    }
}

struct Notified<Condition> {
    notifier: Notifier,
    condition: Condition,
}

impl<Condition: Fn() -> bool + Send + Sync> CancelSource for Notified<Condition> {
    fn is_cancelled(&self) -> bool {
        (self.condition)()
    }

    fn subscribe(&self, waker: &Arc<Waker>) -> bool {
        self.notifier.subscribe(waker);
        true
    }
}

/// Cancels work while it is set. Its clones are the same flag.
#[derive(Debug, Clone, Default)]
pub struct Flag {
    is_set: Arc<AtomicBool>,
    notifier: Notifier,
}

impl Flag {
    /// Sets it, and returns whether it was set already.
    pub fn set(&self) -> bool {
        let was_set = self.is_set.swap(true, Ordering::SeqCst);
        self.notifier.notify();
        was_set
    }

    /// Lets later work run.
    pub fn clear(&self) {
        self.is_set.store(false, Ordering::SeqCst);
    }

    /// Whether it is set.
    pub fn is_set(&self) -> bool {
        self.is_set.load(Ordering::SeqCst)
    }
}

impl CancelSource for Flag {
    fn is_cancelled(&self) -> bool {
        self.is_set()
    }

    fn subscribe(&self, waker: &Arc<Waker>) -> bool {
        self.notifier.subscribe(waker);
        true
    }
}
