//! Stored sessions.
#![cfg(feature = "sessions")]

use tollgate_kernel::Error;
use tollgate_store::Database;

use crate::places;
use crate::runtime::{Component, Runtime};

pub(super) struct Sessions;

impl Component for Sessions {
    fn stores(&self, _: &Runtime) -> Result<Vec<Database>, Error> {
        Ok(vec![open()?.into_database()])
    }
}

pub(crate) fn open() -> Result<tollgate_sessions::Sessions, Error> {
    let file = places::state()?.join("sessions.db");
    Ok(tollgate_sessions::Sessions::new(file))
}
