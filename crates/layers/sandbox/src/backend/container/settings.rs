//! The `[sandbox.container]` section.

use serde::Deserialize;
use tollgate_kernel::Error;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Without it, `podman` and then `docker` is looked for.
    pub(super) program: Option<String>,
    pub(super) image: Option<String>,
    pub(super) rootfs: Option<String>,
    /// They go before each subcommand.
    pub(super) options: Vec<String>,
    /// They go after `run` and our own options.
    pub(super) run_options: Vec<String>,
}

impl Settings {
    pub(crate) fn names_a_root(&self) -> bool {
        self.image.is_some() || self.rootfs.is_some()
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        if self.image.is_some() && self.rootfs.is_some() {
            return Err(Error::new(
                "set only one of sandbox.container.image and sandbox.container.rootfs",
            ));
        }
        let is_no_name = |image: &&String| image.is_empty() || image.starts_with('-');
        match self.image.as_ref().filter(is_no_name) {
            Some(image) => Err(Error::new(format!(
                "{image:?} is not the name of an image (sandbox.container.image)"
            ))),
            None => Ok(()),
        }
    }
}
