//! The layers whose answer depends on the level of autonomy, which a role may have its own of.
#![cfg(feature = "autonomy")]

use std::sync::Arc;

use tollgate_autonomy::Autonomy;
use tollgate_kernel::{Error, Layer};

use super::Runtime;

impl Runtime {
    /// The layer that `make` gives, at the level of whoever makes the call.
    pub(crate) fn at_senders_level(
        &self,
        make: impl Fn(&Autonomy) -> Result<Arc<dyn Layer>, Error>,
    ) -> Result<Arc<dyn Layer>, Error> {
        // Every call from an editor is the operator's, who has no role.
        #[cfg(feature = "acp")]
        if self.shared.levels.get().is_some() {
            return self.by_session(make);
        }
        #[cfg(feature = "roles")]
        if !self.sections().roles.is_empty() {
            return self.by_role(make);
        }
        make(&self.sections().autonomy)
    }
}

#[cfg(feature = "roles")]
impl Runtime {
    /// The settings of layer 2 for the members of a role.
    pub(crate) fn autonomy_of(&self, role: &tollgate_roles::Role) -> Result<Autonomy, Error> {
        let general = &self.sections().autonomy;
        let Some(name) = &role.autonomy else {
            return Ok(general.clone());
        };
        let level = name.parse().map_err(|_| {
            Error::new(format!(
                "{} is {name:?}, but must be \"readonly\", \"supervised\", \"auto\" or \"full\"",
                role.setting("autonomy")
            ))
        })?;
        Ok(general.at(level))
    }

    fn by_role(
        &self,
        make: impl Fn(&Autonomy) -> Result<Arc<dyn Layer>, Error>,
    ) -> Result<Arc<dyn Layer>, Error> {
        let (roles, autonomy) = (&self.sections().roles, &self.sections().autonomy);
        let general = make(autonomy)?;
        let unasked = make(&autonomy.for_unasked_calls())?;
        let mut own = std::collections::HashMap::new();
        for role in roles.iter().filter(|role| role.autonomy.is_some()) {
            own.insert(role.name().to_owned(), make(&self.autonomy_of(role)?)?);
        }
        let layer =
            tollgate_roles::ByRole::new(roles.clone(), general.clone(), move |role, request| {
                let layer = if role.runs_unasked(request.call) {
                    &unasked
                } else {
                    own.get(role.name()).unwrap_or(&general)
                };
                Some(Arc::clone(layer))
            });
        Ok(Arc::new(layer))
    }
}
