//! The workspace's checkpoints, which the tools, the layers and the channels share.
#![cfg(feature = "undo")]

use std::sync::Arc;

use tollgate_kernel::Error;
use tollgate_undo::Checkpoints;

use super::Runtime;

impl Runtime {
    pub(crate) fn checkpoints(&self) -> Result<Arc<Checkpoints>, Error> {
        self.shared.checkpoints.get_or_make(|| Ok(Arc::default()))
    }
}
