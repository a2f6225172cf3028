//! Why a command could not do its work, and so which status it ends with.

use tollgate_kernel::Error;

/// A service manager starts `serve` again after status 1, but not after status 2.
pub(crate) enum Failure {
    /// Status 1.
    Failed(Error),
    /// Bad usage or config: status 2.
    Usage(Error),
}

impl Failure {
    /// Bad usage or config, with this message.
    pub(crate) fn usage(message: impl std::fmt::Display) -> Self {
        Self::Usage(Error::new(message))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
