//! Stands in for bars where they are not compiled in. It draws nothing.

pub(crate) struct Progress;

impl Progress {
    pub(crate) fn bar(_bytes: u64) -> Self {
        Self
    }

    pub(crate) fn set(&self, _bytes: u64) {}
}
