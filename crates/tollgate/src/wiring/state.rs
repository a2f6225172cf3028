//! The workspace's place, and what is kept in the state folder.

use std::path::PathBuf;

use tollgate_kernel::{Error, Sender, Session};

use crate::Config;

impl Config {
    /// The workspace, as the operator named it.
    #[cfg_attr(
        not(any(feature = "workspace", feature = "sessions")),
        expect(dead_code, reason = "nothing works there")
    )]
    pub(crate) fn root(&self) -> PathBuf {
        let root = self.workspace.clone();
        #[cfg(feature = "workspace")]
        let root = root.or_else(|| Some(self.locate(self.sections.workspace.root.as_deref()?)));
        root.unwrap_or_else(|| ".".into())
    }

    #[cfg(feature = "memory")]
    pub(crate) fn memory(&self) -> Result<tollgate_memory::Memory, Error> {
        Ok(tollgate_memory::Memory::new(
            &self.sections.memory,
            crate::config::places::state()?.join("memory.db"),
            self.redactor(),
        ))
    }

    #[cfg(feature = "sessions")]
    pub(crate) fn sessions(&self) -> Result<tollgate_sessions::Sessions, Error> {
        Ok(tollgate_sessions::Sessions::new(
            crate::config::places::state()?.join("sessions.db"),
        ))
    }
}

/// The stop switch, which all of this user's processes share.
pub(crate) fn switch() -> Result<tollgate_stop::Switch, Error> {
    use crate::config::places;
    Ok(tollgate_stop::Switch::new(&places::state()?).shared_through(places::shared_state()))
}

/// A session that is not stored.
pub(crate) fn new_session(sender: Sender) -> Result<Session, Error> {
    Ok(Session::new(hex::encode(random::<16>()?), sender))
}

pub(super) fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::new(format!("the system gave no random bytes: {error}")))?;
    Ok(bytes)
}
