//! Stands in for stored sessions where they are not compiled in. A session ends with its run.

use tollgate_kernel::{Agent, Error, Sender, Session};

use crate::failure::Failure;
use crate::features;
use crate::runtime::{Runtime, new_session};

pub(super) struct Store;

impl Store {
    pub(super) fn open(_: &Runtime) -> Result<Self, Error> {
        Ok(Self)
    }

    pub(super) fn attach(&self, _: &mut Agent) {}

    pub(super) fn start(&self) -> Result<Session, Error> {
        new_session(Sender::operator("terminal"))
    }

    pub(super) fn resume(&self, id: Option<&str>) -> Result<Session, Failure> {
        let option = id.map_or("--continue", |_| "--resume");
        Err(Failure::Usage(features::lacks(option, "sessions")))
    }

    pub(super) fn note_model(&self, _: &Session, _: &Runtime) {}

    pub(super) fn restore_model(
        &self,
        _: &Session,
        _: &mut Runtime,
        _: Option<&str>,
    ) -> Result<(), Error> {
        Ok(())
    }
}
