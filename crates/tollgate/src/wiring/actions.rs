//! Declared actions.
#![cfg(feature = "actions")]

use std::sync::Arc;

use tollgate_actions::Reach;
use tollgate_kernel::{Engine, Error};
use tollgate_paths::Rules;
use tollgate_sandbox::Sandbox;

use crate::runtime::{Component, Finding, Runtime, add_guarded_tools};

pub(super) struct Actions;

impl Component for Actions {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        if runtime.sections().actions.names().next().is_some() {
            add_guarded_tools(engine, actions(runtime, runtime.sandbox()?)?);
        }
        Ok(())
    }

    /// Fails if another of the engine's toolsets also answers to an action's name.
    fn validate(&self, runtime: &Runtime, engine: &Engine) -> Result<(), Error> {
        for name in runtime.sections().actions.names() {
            let owners = engine.toolsets.iter().filter(|toolset| toolset.owns(name));
            if owners.count() > 1 {
                return Err(Error::new(format!(
                    "{name:?} is a built-in tool; choose another name (actions.{name})"
                )));
            }
        }
        Ok(())
    }

    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        let actions = actions(runtime, Arc::new(runtime.bare_sandbox()?));
        let found = actions.and_then(|actions| actions.describe());
        Ok(Some(Finding::of("actions", found)))
    }
}

fn actions(runtime: &Runtime, sandbox: Arc<Sandbox>) -> Result<tollgate_actions::Actions, Error> {
    let rules = Rules::clone(&*runtime.rules()?);
    let reach = Reach::new(rules, runtime.writable()?, std::env::var_os("PATH"));
    tollgate_actions::Actions::new(&runtime.sections().actions, reach, sandbox)
}
