//! Where a pin is, and which level means on.

use std::io;
use std::sync::Arc;

use tollgate_device::{Declaration, state_name};
use tollgate_kernel::Error;

use crate::board::{Board, explain};

/// Where a pin is, and which level means on.
pub(crate) struct Wiring {
    pub(crate) declaration: Declaration,
    pub(crate) board: Arc<dyn Board>,
    pub(crate) pin: u8,
    pub(crate) active_high: bool,
}

impl Wiring {
    pub(crate) fn error(&self, error: &io::Error) -> Error {
        self.declaration
            .error(&explain(self.board.as_ref(), self.pin, error))
    }

    /// Whether `high` means on. It is its own inverse, so it also gives the level for a state.
    pub(crate) fn translate(&self, high: bool) -> bool {
        high == self.active_high
    }

    /// Such as `pump is on`.
    pub(crate) fn describe(&self, on: bool) -> String {
        format!("{} is {}", self.declaration.name(), state_name(on))
    }
}
