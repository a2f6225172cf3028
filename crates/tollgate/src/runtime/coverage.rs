//! Puts together what the sandbox confines and what checkpoints hold.
#![cfg(feature = "autonomy")]

use std::sync::Arc;

use tollgate_coverage::{Coverage, Gap};
use tollgate_kernel::{Cancel, Effect, Error, Kind};

use super::Runtime;

impl Runtime {
    /// Says whether all that a call does can be undone.
    pub(crate) fn coverage(&self) -> Result<Arc<dyn Coverage>, Error> {
        Ok(Arc::new(Parts {
            #[cfg(feature = "workspace")]
            rules: self.rules()?,
            #[cfg(feature = "sandbox")]
            sandbox: self.sandbox()?,
            #[cfg(feature = "undo")]
            checkpoints: self.checkpoints()?,
        }))
    }
}

struct Parts {
    #[cfg(feature = "workspace")]
    rules: Arc<tollgate_paths::Rules>,
    #[cfg(feature = "sandbox")]
    sandbox: Arc<tollgate_sandbox::Sandbox>,
    #[cfg(feature = "undo")]
    checkpoints: Arc<tollgate_undo::Checkpoints>,
}

impl Coverage for Parts {
    fn gaps(&self, effects: &[Effect], cancel: &Cancel) -> Vec<Gap> {
        if effects.iter().all(|effect| effect.kind == Kind::CITATION) {
            return vec![Gap::new("unknown", "nothing is known of what it does")];
        }
        let starts_process = effects.iter().any(|effect| effect.kind == Kind::PROCESS);
        let mut gaps = Vec::new();
        for effect in effects {
            gaps.extend(self.beyond_workspace(effect, starts_process));
        }
        // This may have to walk the workspace, so it comes last, and only if it decides.
        if gaps.is_empty() && effects.iter().any(Effect::changes) {
            gaps.extend(self.without_checkpoint(effects, cancel));
        }
        gaps
    }
}

impl Parts {
    /// A kind of effect that is not named here counts as leaving the workspace.
    fn beyond_workspace(&self, effect: &Effect, starts_process: bool) -> Vec<Gap> {
        match &*effect.kind.name {
            "citation" => Vec::new(),
            // These only describe the process, which is judged by itself.
            "command" | "action" if starts_process => Vec::new(),
            #[cfg(feature = "sandbox")]
            "process" => self.sandbox.gaps(effect),
            #[cfg(feature = "workspace")]
            "path" => self.outside_path(effect).into_iter().collect(),
            kind => vec![Gap::new(kind, format!("no checkpoint holds a {kind}"))],
        }
    }

    #[cfg(feature = "workspace")]
    fn outside_path(&self, effect: &Effect) -> Option<Gap> {
        // Layer 3 refuses a path that fails here, and says why. It gets this very answer.
        let path = self.rules.check_effect(effect).ok()?;
        let is_outside = effect.changes() && !path.starts_with(self.rules.root());
        is_outside.then(|| Gap::new("outside", format!("{path:?} is outside the workspace")))
    }

    #[cfg(feature = "undo")]
    fn without_checkpoint(&self, effects: &[Effect], cancel: &Cancel) -> Option<Gap> {
        let uncovered = self.checkpoints.covers(effects, cancel).err()?;
        Some(Gap::new("no_checkpoint", uncovered.to_string()))
    }

    #[cfg(not(feature = "undo"))]
    fn without_checkpoint(&self, _: &[Effect], _: &Cancel) -> Option<Gap> {
        Some(Gap::new(
            "no_checkpoint",
            "this build lacks the feature undo",
        ))
    }
}
