//! Systems other than Linux: there is no backend, so only unconfined processes run.

use tollgate_kernel::{Error, Output, Reason};

use crate::host::{Host, Mode};
use crate::job::Job;
use crate::rules;

#[derive(Default)]
pub(crate) struct Backends {}

impl Backends {
    pub(crate) fn diagnose(&self, _: &Host) -> Result<Vec<String>, Error> {
        Err(rules::unsupported_system().into())
    }

    pub(crate) fn judge(&self, _: &Host, _: Mode) -> Result<Option<Reason>, Error> {
        Err(rules::unsupported_system().into())
    }

    pub(crate) fn run(&self, _: &Host, _: &Job<'_>) -> Result<Output, Error> {
        Err(rules::unsupported_system().into())
    }
}
