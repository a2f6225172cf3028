//! Declared actions.

use std::sync::Arc;

use tollgate_actions::{Actions, Reach};
use tollgate_kernel::{Engine, Error};
use tollgate_paths::Rules;
use tollgate_sandbox::Sandbox;

use crate::Config;

impl Config {
    pub(super) fn add_actions(
        &self,
        engine: &mut Engine,
        sandbox: Arc<Sandbox>,
        rules: &Rules,
    ) -> Result<(), Error> {
        if self.sections.actions.names().next().is_some() {
            let actions = Arc::new(self.actions(sandbox, rules)?);
            engine.layers.push(actions.clone());
            engine.toolsets.push(actions);
        }
        Ok(())
    }

    /// Fails if another of the engine's toolsets also answers to an action's name.
    pub(super) fn refuse_shadowing(&self, engine: &Engine) -> Result<(), Error> {
        let is_shared = |name: &&str| {
            engine
                .toolsets
                .iter()
                .filter(|toolset| toolset.owns(name))
                .count()
                > 1
        };
        match self.sections.actions.names().find(is_shared) {
            Some(name) => Err(Error::new(format!(
                "{name:?} is a built-in tool; choose another name (actions.{name})"
            ))),
            None => Ok(()),
        }
    }

    /// Lines for `doctor`; none if nothing is configured.
    pub(crate) fn describe_actions(&self) -> Result<Vec<String>, Error> {
        let rules = Arc::new(self.rules()?);
        let sandbox = Sandbox::new(&self.sections.sandbox, Arc::clone(&rules), self.redactor())?;
        self.actions(Arc::new(sandbox), &rules)?.describe()
    }

    fn actions(&self, sandbox: Arc<Sandbox>, rules: &Rules) -> Result<Actions, Error> {
        Actions::new(
            &self.sections.actions,
            Reach::new(rules.clone(), self.writable()?, std::env::var_os("PATH")),
            sandbox,
        )
    }
}
