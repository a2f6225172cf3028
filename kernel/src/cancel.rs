//! Cancellation and deadlines.

use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use crate::Error;

/// Tells waiting work when to give up. The default never does.
#[derive(Clone, Default)]
pub struct Cancel {
    sources: Vec<Arc<dyn CancelSource>>,
    deadline: Option<Instant>,
}

impl Cancel {
    /// A token that is also cancelled while `source` says so. A closure will do.
    pub fn or_when(&self, source: impl CancelSource + 'static) -> Self {
        let mut token = self.clone();
        token.sources.push(Arc::new(source));
        token
    }

    /// A token that also times out after `limit`. An earlier deadline stands.
    pub fn or_after(&self, limit: Duration) -> Self {
        let deadlines = [self.deadline, Instant::now().checked_add(limit)];
        let deadline = deadlines.into_iter().flatten().min();
        Self {
            deadline,
            ..self.clone()
        }
    }

    /// Fails with [`Error::Cancelled`] or [`Error::TimedOut`] once it is time to stop.
    pub fn check(&self) -> Result<(), Error> {
        if self.sources.iter().any(|source| source.is_cancelled()) {
            return Err(Error::Cancelled);
        }
        match self.deadline {
            Some(deadline) if Instant::now() >= deadline => Err(Error::TimedOut),
            _ => Ok(()),
        }
    }

    /// When it times out.
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// What can cancel it, for a waiter to subscribe to.
    pub fn sources(&self) -> &[Arc<dyn CancelSource>] {
        &self.sources
    }
}

/// Something that can cancel work, such as a signal or the stop switch.
pub trait CancelSource: Send + Sync {
    /// Whether the work should stop now.
    fn is_cancelled(&self) -> bool;

    /// Wakes `waker` whenever that may have changed, for as long as the caller keeps it.
    ///
    /// A source that cannot tell, as a closure cannot, returns false. It is then polled.
    fn subscribe(&self, _waker: &Arc<Waker>) -> bool {
        false
    }
}

impl<Condition: Fn() -> bool + Send + Sync> CancelSource for Condition {
    fn is_cancelled(&self) -> bool {
        self()
    }
}
