//! Sends the whole history, for a provider that has no window.

use tollgate_kernel::{Block, ContextPolicy, Error, Reply, Session, Step};
use tollgate_text::Secrets;

use crate::{message, request};

/// Never compacts. That suits a recording, which does not read the history.
pub struct WholeHistory {
    secrets: Secrets,
}

impl WholeHistory {
    /// A policy that also keeps `secrets` out of messages, and out of the reply as it is streamed.
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets }
    }
}

impl ContextPolicy for WholeHistory {
    fn add_message(&self, session: &mut Session, message: Vec<Block>) {
        message::open_turn(session, message, &self.secrets);
    }

    fn ask(&self, mut step: Step<'_>) -> Result<Reply, Error> {
        step.cancel.check()?;
        request::prepare(&mut step, &self.secrets)?;
        let reply = request::send(&step, &self.secrets)?;
        Ok(request::accept(&step, reply))
    }
}
