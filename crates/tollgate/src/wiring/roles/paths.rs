//! A role's paths at layer 3: what they close, and what they open outside the workspace.
#![cfg(feature = "workspace")]

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tollgate_kernel::{Action, Effect, Error, Layer};
use tollgate_paths::{PATH, Rules};
use tollgate_roles::{ByRole, PathLimits, Resolver};
use tollgate_workspace::Workspace;

use crate::runtime::Runtime;

/// The layer that holds each role to its own paths.
pub(super) fn limits(runtime: &Runtime) -> Result<Arc<dyn Layer>, Error> {
    let roles = runtime.sections().roles.clone();
    let paths = Paths(widened_rules(runtime)?);
    Ok(Arc::new(PathLimits::new(roles, paths)?))
}

/// `general`, but a role with paths may also read outside, as far as [`limits`] lets it.
pub(crate) fn widened(runtime: &Runtime, general: Arc<dyn Layer>) -> Result<Arc<dyn Layer>, Error> {
    let roles = &runtime.sections().roles;
    if roles.is_empty() {
        return Ok(general);
    }
    let wide: Arc<dyn Layer> = Arc::new(Workspace::new(widened_rules(runtime)?));
    let layer = ByRole::new(roles.clone(), general.clone(), move |role, _| {
        let layer = if role.paths.is_some() {
            &wide
        } else {
            &general
        };
        Some(Arc::clone(layer))
    });
    Ok(Arc::new(layer))
}

/// The general rules, with each outside path of each role open to read.
fn widened_rules(runtime: &Runtime) -> Result<Arc<Rules>, Error> {
    let mut rules = Rules::clone(&*runtime.rules()?);
    let roles = runtime.sections().roles.iter();
    for entry in roles.flat_map(|role| role.paths.iter().flatten()) {
        let path = rules.expand(entry)?;
        if is_written_as_outside(&rules, &path) {
            rules.grant(&path, false)?;
        }
    }
    Ok(Arc::new(rules))
}

/// A path by way of the workspace opens nothing, since the agent could have made it a link.
fn is_written_as_outside(rules: &Rules, path: &Path) -> bool {
    let is_outside = |folder: &Path| {
        let resolved = rules.resolve(folder);
        resolved.is_ok_and(|folder| !folder.starts_with(rules.root()))
    };
    path.is_absolute() && path.ancestors().all(is_outside)
}

struct Paths(Arc<Rules>);

impl Resolver for Paths {
    fn entry(&self, path: &str) -> Result<PathBuf, Error> {
        let checked = self.0.check(&self.0.expand(path)?, Action::Read);
        checked.map_err(|error| match &error {
            Error::Forbidden(reason) if reason.rule == "path.outside_workspace" => Error::new(
                format!("{error}; write the whole path that it leads to, starting with / or ~"),
            ),
            _ => error,
        })
    }

    fn effect(&self, effect: &Effect) -> Option<Result<PathBuf, Error>> {
        (effect.kind == PATH).then(|| self.0.check_effect(effect))
    }
}
