//! Stands in for spinners and bars where they are not compiled in. It draws nothing.

pub(crate) struct Progress;

impl Progress {
    pub(crate) fn spinner(_message: String) -> Self {
        Self
    }

    pub(crate) fn bar(_bytes: u64) -> Self {
        Self
    }

    pub(crate) fn set(&self, _bytes: u64) {}
}
