//! The layers that hold a sender to its role.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use tollgate_kernel::{Effect, Error, Kind, Layer, Request, Sender, Verdict};

use crate::{Role, Roles, rules};

impl Layer for Roles {
    fn number(&self) -> u8 {
        1
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        let tool = &request.call.tool;
        let role = self.of(&request.session.sender);
        let lacking = role.filter(|role| !role.has_tool(tool));
        let reason = lacking.map(|role| rules::tool(role, tool));
        Ok(reason.into_iter().collect())
    }
}

/// Says where paths lead, as the tools will find them.
pub trait Resolver: Send + Sync {
    /// Where an entry of a role's `paths` leads.
    fn entry(&self, path: &str) -> Result<PathBuf, Error>;

    /// Where an effect leads, if it is on a path.
    fn effect(&self, effect: &Effect) -> Option<Result<PathBuf, Error>>;
}

/// Holds each role to its paths, at layer 3.
pub struct PathLimits {
    roles: Roles,
    resolver: Box<dyn Resolver>,
    /// By role. They are resolved once, so that no link which is made later widens them.
    open: HashMap<String, Vec<PathBuf>>,
}

impl PathLimits {
    /// Fails if a role has a path that the resolver refuses.
    pub fn new(roles: Roles, resolver: impl Resolver + 'static) -> Result<Self, Error> {
        let mut open = HashMap::new();
        for role in roles.iter() {
            let Some(paths) = &role.paths else {
                continue;
            };
            let resolved: Result<_, _> = paths.iter().map(|path| resolver.entry(path)).collect();
            let resolved = resolved
                .map_err(|error| Error::new(format!("{}: {error}", role.setting("paths"))))?;
            open.insert(role.name.clone(), resolved);
        }
        Ok(Self {
            roles,
            resolver: Box::new(resolver),
            open,
        })
    }
}

impl Layer for PathLimits {
    fn number(&self) -> u8 {
        3
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        let role = self.roles.of(&request.session.sender);
        let Some((role, open)) = role.and_then(|role| Some((role, self.open.get(&role.name)?)))
        else {
            return Ok(Verdict::Pass);
        };
        for effect in request.effects {
            let Some(resolved) = self.resolver.effect(effect) else {
                continue;
            };
            if !resolved.is_ok_and(|path| open.iter().any(|open| path.starts_with(open))) {
                return Err(rules::path(role, &effect.target).into());
            }
        }
        Ok(Verdict::Pass)
    }
}

type Choose = dyn Fn(&Role, &Request<'_>) -> Option<Arc<dyn Layer>> + Send + Sync;

/// A layer for which a role may have a stand-in, such as the same layer at another level.
pub struct ByRole {
    roles: Roles,
    general: Arc<dyn Layer>,
    choose: Box<Choose>,
}

impl ByRole {
    /// `choose` gives the layer that judges a member's call, or `None` if that call passes.
    pub fn new(
        roles: Roles,
        general: Arc<dyn Layer>,
        choose: impl Fn(&Role, &Request<'_>) -> Option<Arc<dyn Layer>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            roles,
            general,
            choose: Box::new(choose),
        }
    }
}

impl Layer for ByRole {
    fn number(&self) -> u8 {
        self.general.number()
    }

    fn guards(&self, kind: &Kind) -> bool {
        self.general.guards(kind)
    }

    fn admit(&self, sender: &Sender) -> Result<(), Error> {
        self.general.admit(sender)
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        let Some(role) = self.roles.of(&request.session.sender) else {
            return self.general.judge(request);
        };
        match (self.choose)(role, request) {
            Some(layer) => layer.judge(request),
            None => Ok(Verdict::Pass),
        }
    }
}
