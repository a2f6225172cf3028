//! Stands in for the live view where it is not compiled in. There never is one.

use std::sync::{Arc, Mutex};

use tollgate_kernel::{Cancel, Event};

use super::typed::Typed;

pub(crate) fn with_terminal_restored<T>(work: impl FnOnce() -> T) -> T {
    work()
}

pub(super) fn above<T>(write: impl FnOnce() -> T) -> T {
    write()
}

pub(super) struct Hidden;

impl Hidden {
    pub(super) fn new() -> Self {
        Self
    }
}

pub(super) enum Live {}

impl Live {
    pub(super) fn new(_typed: Option<Arc<Mutex<Typed>>>) -> Option<Self> {
        None
    }

    pub(super) fn show(&self, _event: Event<'_>) {}

    pub(super) fn begin_call(&self, _title: &str) {}

    pub(super) fn pause(&self) -> bool {
        false
    }

    pub(super) fn hold(&self, _: bool) {}

    pub(super) fn resume(&self) {}

    pub(super) fn finish_draft(&self, _cancel: &Cancel) {}
}
