//! Cancellation and deadlines.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::Error;

/// Tells waiting work when to give up. The default never does.
///
/// It is polled, so whatever waits must call [`check`](Self::check) every [`POLL`](Self::POLL).
#[derive(Clone, Default)]
pub struct Cancel {
    conditions: Vec<Arc<dyn Fn() -> bool + Send + Sync>>,
    deadline: Option<Instant>,
}

impl Cancel {
    /// The longest that anything should wait between two checks.
    pub const POLL: Duration = Duration::from_millis(50);

    /// A token that is also cancelled while `condition` holds.
    pub fn or_when(&self, condition: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        let mut token = self.clone();
        token.conditions.push(Arc::new(condition));
        token
    }

    /// A token that also times out after `limit`. An earlier deadline stands.
    pub fn or_after(&self, limit: Duration) -> Self {
        let deadline = self
            .deadline
            .into_iter()
            .chain(Instant::now().checked_add(limit))
            .min();
        Self {
            deadline,
            ..self.clone()
        }
    }

    /// Fails with [`Error::Cancelled`] or [`Error::TimedOut`] once it is time to stop.
    pub fn check(&self) -> Result<(), Error> {
        if self.conditions.iter().any(|holds| holds()) {
            return Err(Error::Cancelled);
        }
        if self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
        {
            Err(Error::TimedOut)
        } else {
            Ok(())
        }
    }

    /// Sleeps for `duration`, unless it is time to stop first.
    pub fn sleep(&self, duration: Duration) -> Result<(), Error> {
        let start = Instant::now();
        while let Some(left) = duration.checked_sub(start.elapsed()) {
            self.check()?;
            std::thread::sleep(left.min(Self::POLL));
        }
        self.check()
    }
}
