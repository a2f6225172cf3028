//! Wakes a thread when there may be work.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use crate::locked;

/// A ring that nobody hears is remembered, so none is lost between a look at the queue and the
/// wait.
#[derive(Default)]
pub(crate) struct Bell {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    rung: bool,
    closed: bool,
}

impl Bell {
    /// Wakes one waiter, who rings again on finding work, in case there is more.
    pub(crate) fn ring(&self) {
        locked(&self.state).rung = true;
        self.changed.notify_one();
    }

    /// Wakes every waiter, for good.
    pub(crate) fn close(&self) {
        locked(&self.state).closed = true;
        self.changed.notify_all();
    }

    pub(crate) fn wait(&self, most: Duration) {
        let woken = self
            .changed
            .wait_timeout_while(locked(&self.state), most, |state| {
                !state.rung && !state.closed
            });
        if let Ok((mut state, _)) = woken {
            state.rung = false;
        }
    }
}
