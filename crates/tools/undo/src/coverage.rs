//! Says beforehand whether a checkpoint could take a call back.

use std::os::unix::ffi::OsStrExt;

use tollgate_kernel::{Cancel, Effect, Error, Kind, Process};
use tollgate_paths::PATH;
use tollgate_sync::lock;

use crate::scan::Scan;
use crate::scope::Scope;
use crate::tree::Hash;
use crate::{Checkpoints, Uncovered};

/// How many calls may be judged and not yet run.
const MAX_PROMISES: usize = 1024;

impl Checkpoints {
    /// Whether a checkpoint would hold all that these effects can change in the workspace. What
    /// else the sandbox grants a process, such as the network or `write_paths`, is not judged here.
    ///
    /// It stores nothing. If it says yes and the checkpoint then falls short, the call fails
    /// before it runs.
    pub fn covers(&self, effects: &[Effect], cancel: &Cancel) -> Result<(), Uncovered> {
        let answer = self.judge(effects, cancel);
        let key = key(effects);
        let mut promises = lock(&self.promises);
        promises.retain(|promised| *promised != key);
        if answer.is_ok() {
            promises.truncate(MAX_PROMISES);
            promises.push_front(key);
        }
        answer
    }

    /// Whether [`covers`](Self::covers) last said yes to these effects.
    pub(crate) fn has_promised(&self, effects: &[Effect]) -> bool {
        lock(&self.promises).contains(&key(effects))
    }

    /// What these effects can change in the workspace, if anything.
    pub(crate) fn scope(&self, effects: &[Effect]) -> Option<Scope> {
        let changing = effects.iter().filter(|effect| effect.changes());
        if changing.clone().any(|effect| effect.kind == Kind::PROCESS) {
            return Some(Scope::default());
        }
        let paths: Vec<_> = changing.filter_map(|effect| self.path_of(effect)).collect();
        (!paths.is_empty()).then(|| Scope::of(paths, false))
    }

    fn judge(&self, effects: &[Effect], cancel: &Cancel) -> Result<(), Uncovered> {
        if !self.is_enabled() {
            return Err(Uncovered::Off);
        }
        let is_confined = |effect: &Effect| effect.detail().is_some_and(|it: &Process| it.confined);
        let has_process = effects.iter().any(is_confined);
        for effect in effects {
            let is_covered = if effect.kind == Kind::PROCESS {
                is_confined(effect)
            } else {
                // A command line or an action, which layer 4 guards, only describes its process.
                !effect.changes()
                    || self.path_of(effect).is_some()
                    || has_process && effect.kind.layer == 4
            };
            if !is_covered {
                return Err(Uncovered::Beyond(format!("{:?}", effect.target)));
            }
        }
        let Some(scope) = self.scope(effects) else {
            return Ok(());
        };
        match self.gap(&scope, cancel) {
            Ok(gap) => gap.map_or(Ok(()), Err),
            Err(error) => Err(Uncovered::Failed(error.to_string())),
        }
    }

    fn gap(&self, scope: &Scope, cancel: &Cancel) -> Result<Option<Uncovered>, Error> {
        let mut last = None;
        if scope.is_whole() && self.store.exists() {
            match self.head()? {
                Some((_, true)) => return Ok(None),
                Some((hash, false)) => last = self.last_tree(hash)?,
                None => {}
            }
        }
        Ok(Scan::measuring(self, scope, cancel).run(last.as_ref())?.gap)
    }

    /// Where a path effect leads, from the workspace. It is the place that the tool will open.
    fn path_of(&self, effect: &Effect) -> Option<Vec<u8>> {
        if effect.kind != PATH {
            return None;
        }
        let resolved = self.rules.check_effect(effect).ok()?;
        let path = resolved.strip_prefix(self.rules.root()).ok()?.as_os_str();
        (!path.is_empty()).then(|| path.as_bytes().to_vec())
    }
}

fn key(effects: &[Effect]) -> Hash {
    let mut hasher = blake3::Hasher::new();
    for effect in effects {
        hasher.update(effect.target.as_bytes()).update(&[0]);
    }
    hasher.finalize().into()
}
