//! The inbox that the channels of `serve` share.
#![cfg(feature = "serve")]

use std::sync::Arc;

use tollgate_inbox::{Queue, Routed};
use tollgate_kernel::{Approver, Error};
use tollgate_store::Database;

use crate::places;
use crate::runtime::{Component, Runtime};
use crate::terminal;

pub(super) struct Inbox;

impl Component for Inbox {
    /// The question goes through the state folder to a running `serve`.
    fn approver(
        &self,
        runtime: &Runtime,
        channel: &str,
    ) -> Result<Option<Arc<dyn Approver>>, Error> {
        let timeout = runtime.approval_timeout();
        tollgate_inbox::install_log(terminal::note);
        let approver = Routed::new(&places::state()?, channel, timeout);
        Ok(Some(Arc::new(approver)))
    }

    #[cfg(feature = "undo")]
    fn join(&self, runtime: &Runtime, service: &mut tollgate_inbox::Service) -> Result<(), Error> {
        super::chat_changes::join(runtime, service)
    }

    fn stores(&self, _: &Runtime) -> Result<Vec<Database>, Error> {
        let state = places::state()?;
        Ok(vec![
            Queue::new(&state).into_database(),
            tollgate_inbox::questions_database(&state),
        ])
    }
}
