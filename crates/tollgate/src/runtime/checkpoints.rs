//! The workspace's checkpoints, which the tools, the layers and the channels share.
#![cfg(feature = "undo")]

use std::path::Path;
use std::sync::Arc;

use tollgate_kernel::Error;
use tollgate_undo::Checkpoints;

use super::Runtime;
use crate::places;
use crate::settings::Purpose;
use crate::terminal::Progress;

impl Runtime {
    /// They can be asked for even when they are switched off, and then cover nothing.
    pub(crate) fn checkpoints(&self) -> Result<Arc<Checkpoints>, Error> {
        self.shared
            .checkpoints
            .get_or_make(|| self.make_checkpoints(&places::state()?))
    }

    /// Keeps the checkpoints in another folder than the state folder. Call it before all else.
    #[cfg(feature = "demo")]
    pub(crate) fn checkpoints_in(&self, folder: &Path) -> Result<Arc<Checkpoints>, Error> {
        self.shared
            .checkpoints
            .get_or_make(|| self.make_checkpoints(folder))
    }

    fn make_checkpoints(&self, state: &Path) -> Result<Arc<Checkpoints>, Error> {
        let mut settings = self.sections().undo.clone();
        let is_embedded = matches!(self.settings.purpose, Purpose::Embed);
        // Another program leaves nothing in the user's state folder unless its settings ask.
        settings.enabled.get_or_insert(!is_embedded);
        let mut checkpoints = Checkpoints::new(
            &settings,
            places::checkpoints(state),
            self.rules()?,
            self.scanner()?,
            self.secrets()?,
        );
        checkpoints.reverted = Some(state.join("git/reverted"));
        #[cfg(feature = "shell")]
        {
            checkpoints.jobs = Some(self.jobs()?);
        }
        if !is_embedded {
            checkpoints.progress = Some(|bytes| {
                let bar = Progress::bar(bytes);
                Box::new(move |saved| bar.set(saved))
            });
        }
        for component in self.components {
            component.configure_checkpoints(self, &mut checkpoints)?;
        }
        Ok(Arc::new(checkpoints))
    }
}
