//! A path as an effect of a call.

use std::path::PathBuf;
use std::sync::OnceLock;

use tollgate_kernel::{Action, Effect, Error, Kind};

use crate::Rules;

/// Reading, writing or deleting the path that is the effect's target, as the caller wrote it.
pub const PATH: Kind = Kind::new("path", 3);

/// Where the path led when it was judged.
#[derive(Default)]
struct Judged(OnceLock<Result<PathBuf, Error>>);

/// An effect on `path`, which remembers where it led when it was first
/// [checked](Rules::check_effect).
pub fn path_effect(action: Action, path: &str) -> Effect {
    Effect::new(PATH, action, path).with_detail(Judged::default())
}

impl Rules {
    /// Judges a path effect, and returns its path resolved.
    ///
    /// The tool gets the same answer as the layer before it, even if a link has changed in between.
    pub fn check_effect(&self, effect: &Effect) -> Result<PathBuf, Error> {
        let check = || self.check(&self.expand(&effect.target)?, effect.action);
        match effect.detail() {
            Some(Judged(judged)) => judged.get_or_init(check).clone(),
            None => check(),
        }
    }
}
