//! The path rules, and the scanner that finds secrets in the workspace.
#![cfg(feature = "workspace")]

use std::path::Path;
use std::sync::Arc;

use tollgate_kernel::Error;
use tollgate_paths::Rules;
use tollgate_secrets::Scanner;

use super::{Lazy, Runtime};
use crate::places;

#[derive(Default)]
pub(super) struct Paths {
    rules: Lazy<Arc<Rules>>,
    scanner: Lazy<Arc<Scanner>>,
}

impl Runtime {
    /// The path rules, with the runtime's own controls out of reach wherever they lie.
    pub(crate) fn rules(&self) -> Result<Arc<Rules>, Error> {
        self.shared
            .paths
            .rules
            .get_or_make(|| self.make_rules().map(Arc::new))
    }

    pub(crate) fn scanner(&self) -> Result<Arc<Scanner>, Error> {
        let make = || Ok(Arc::new(Scanner::new(self.rules()?)));
        self.shared.paths.scanner.get_or_make(make)
    }

    /// Rules that open only the workspace, and what the sandbox is told to open.
    pub(crate) fn writable(&self) -> Result<Rules, Error> {
        let rules = Rules::new(&self.settings.root(), places::home(), true)?;
        self.with_sandbox_grants(rules)
    }

    /// `rules`, widened by `sandbox.read_paths` and `sandbox.write_paths`.
    #[allow(unused_mut, reason = "only the sandbox grants more")]
    pub(crate) fn with_sandbox_grants(&self, mut rules: Rules) -> Result<Rules, Error> {
        #[cfg(feature = "sandbox")]
        self.sections().sandbox.grant(&mut rules)?;
        Ok(rules)
    }

    fn make_rules(&self) -> Result<Rules, Error> {
        let settings = &self.settings;
        let mut rules = settings
            .sections
            .workspace
            .rules(&settings.root(), places::home())?;
        let mut protected: Vec<_> = places::controls().collect();
        protected.extend(settings.file.clone());
        if let Some(file) = &settings.sections.agent.instructions_file {
            protected.push(settings.locate(file));
        }
        let resolve = |path: &Path| rules.resolve(&std::path::absolute(path).map_err(Error::new)?);
        for component in self.components {
            protected.extend(component.protected_paths(self, &resolve)?);
        }
        for path in protected {
            rules.protect(&path)?;
        }
        Ok(rules)
    }
}
