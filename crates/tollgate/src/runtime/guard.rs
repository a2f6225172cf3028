//! The provenance guard, which the engine and the loop share.
#![cfg(feature = "provenance")]

use std::sync::Arc;

use tollgate_kernel::{Effect, Error};
use tollgate_provenance::{Guard, Workspace};

use super::Runtime;

impl Runtime {
    pub(crate) fn guard(&self) -> Result<Arc<Guard>, Error> {
        self.shared.guard.get_or_make(|| self.make_guard())
    }

    #[allow(unused_mut, reason = "features add to the settings")]
    fn make_guard(&self) -> Result<Arc<Guard>, Error> {
        let sections = self.sections();
        let mut settings = sections.provenance.clone();
        #[cfg(feature = "http")]
        settings.hosts.extend(sections.http.named_hosts());
        #[cfg(feature = "remote")]
        {
            let nodes = &sections.nodes;
            settings.nodes.extend(nodes.names().map(String::from));
            settings.trusted_results.extend(nodes.trusted_results());
        }
        let files = Files {
            #[cfg(feature = "workspace")]
            rules: self.rules()?,
            #[cfg(feature = "undo")]
            checkpoints: self.checkpoints()?,
        };
        let secrets = Arc::new(self.secrets()?);
        let guard = Guard::new(settings, Box::new(files), secrets);
        #[cfg(feature = "roles")]
        let guard = {
            let roles = sections.roles.clone();
            guard.with_own_prompts(move |sender| {
                roles.of(sender).map(|role| tollgate_provenance::OwnPrompt {
                    has_general: role.has_general_instructions(),
                    instructions: role.instructions.clone().unwrap_or_default(),
                })
            })
        };
        Ok(Arc::new(guard))
    }
}

struct Files {
    #[cfg(feature = "workspace")]
    rules: Arc<tollgate_paths::Rules>,
    #[cfg(feature = "undo")]
    checkpoints: Arc<tollgate_undo::Checkpoints>,
}

impl Workspace for Files {
    #[cfg(feature = "workspace")]
    fn holds(&self, effect: &Effect) -> bool {
        // Layer 3 refuses a path that fails here, and says why.
        let path = self.rules.check_effect(effect).ok();
        path.is_none_or(|path| path.starts_with(self.rules.root()))
    }

    #[cfg(not(feature = "workspace"))]
    fn holds(&self, _: &Effect) -> bool {
        false
    }

    #[cfg(feature = "undo")]
    fn was_written(&self, path: &str) -> bool {
        let rules = &self.rules;
        let Ok(path) = rules.expand(path).and_then(|path| rules.resolve(&path)) else {
            return true;
        };
        let Ok(checkpoints) = self.checkpoints.list(None, usize::MAX) else {
            return true;
        };
        let mut files = checkpoints.iter().flat_map(|checkpoint| &checkpoint.files);
        files.any(|file| rules.root().join(&file.path).starts_with(&path))
    }

    /// With no checkpoints, only the session's own ledger says what was written.
    #[cfg(not(feature = "undo"))]
    fn was_written(&self, _: &str) -> bool {
        false
    }

    #[cfg(feature = "workspace")]
    fn covers(&self, path: &str, file: &str) -> bool {
        let rules = &self.rules;
        let resolve = |path: &str| rules.expand(path).and_then(|path| rules.resolve(&path));
        match (resolve(path), resolve(file)) {
            (Ok(path), Ok(file)) => file.starts_with(path),
            _ => true,
        }
    }

    #[cfg(not(feature = "workspace"))]
    fn covers(&self, _: &str, _: &str) -> bool {
        true
    }
}
