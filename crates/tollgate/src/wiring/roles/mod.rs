//! Roles. The levels that they set are in `runtime/levels.rs`.
#![cfg(feature = "roles")]

mod checks;
pub(super) mod guard;
pub(super) mod paths;

use std::sync::Arc;

use tollgate_kernel::{Engine, Error};
use tollgate_roles::Role;

pub(crate) use self::checks::check_declared;
use crate::runtime::{Component, Finding, Runtime};

pub(super) struct Roles;

impl Component for Roles {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        let roles = &runtime.sections().roles;
        if roles.is_empty() {
            return Ok(());
        }
        engine.layers.push(Arc::new(roles.clone()));
        #[cfg(feature = "workspace")]
        engine.layers.push(paths::limits(runtime)?);
        Ok(())
    }

    fn validate(&self, runtime: &Runtime, engine: &Engine) -> Result<(), Error> {
        for role in runtime.sections().roles.iter() {
            checks::validate(runtime, engine, role)?;
        }
        Ok(())
    }

    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        let roles = runtime.sections().roles.iter();
        let lines = roles.map(|role| describe(runtime, role));
        Ok(Some(Finding::of("roles", Ok(lines.collect()))))
    }
}

fn describe(runtime: &Runtime, role: &Role) -> String {
    let show = |member: &String| match check_declared(runtime, member) {
        Ok(()) => member.clone(),
        Err(_) => format!("{member} (not in the config)"),
    };
    match Vec::from_iter(role.members.iter().map(show)).as_slice() {
        [] => format!("{}: nobody", role.name()),
        members => format!("{}: {}", role.name(), members.join(", ")),
    }
}
