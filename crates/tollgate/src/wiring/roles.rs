//! Roles. The levels that they set are in `runtime/levels.rs`.
#![cfg(feature = "roles")]

use std::sync::Arc;

use tollgate_kernel::{Cancel, Engine, Error};
use tollgate_roles::{Role, Unasked};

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
        engine.layers.push(Arc::new(tollgate_roles::PathLimits::new(
            roles.clone(),
            paths::Paths(runtime.rules()?),
        )?));
        Ok(())
    }

    fn validate(&self, runtime: &Runtime, engine: &Engine) -> Result<(), Error> {
        for role in runtime.sections().roles.iter() {
            check_members(runtime, role)?;
            check_tools(runtime, engine, role)?;
            if role.paths.is_some() {
                check_paths_can_hold(runtime, role)?;
            }
        }
        Ok(())
    }

    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        let lines = runtime.sections().roles.iter().map(|role| {
            let members = role.members.join(", ");
            let members = if members.is_empty() {
                "nobody"
            } else {
                &members
            };
            format!("{}: {members}", role.name())
        });
        Ok(Some(Finding::of("roles", Ok(lines.collect()))))
    }
}

/// `guard`, but for the calls that a role's `unasked` gives in full.
#[cfg(feature = "provenance")]
pub(super) fn passing_what_is_spelled_out(
    runtime: &Runtime,
    guard: Arc<dyn tollgate_kernel::Layer>,
) -> Arc<dyn tollgate_kernel::Layer> {
    let roles = runtime.sections().roles.clone();
    Arc::new(tollgate_roles::ByRole::new(
        roles,
        guard.clone(),
        move |role, call| (!role.spells_out(call)).then(|| guard.clone()),
    ))
}

/// With a slip in its name, the real sender would keep the general settings.
fn check_members(runtime: &Runtime, role: &Role) -> Result<(), Error> {
    for member in &role.members {
        let (channel, name) = member.split_once(':').unwrap_or_default();
        if let Some((kind, known)) = known_members(runtime, channel)
            && !known.contains(&name)
        {
            return Err(Error::new(format!(
                "{member:?} names no {kind}; the config has {known:?} ({})",
                role.setting("members")
            )));
        }
    }
    Ok(())
}

/// What a channel's senders are and their names, if the config declares them all.
#[allow(unused_variables, reason = "each channel is a feature")]
fn known_members<'a>(runtime: &'a Runtime, channel: &str) -> Option<(&'a str, Vec<&'a str>)> {
    let sections = runtime.sections();
    match channel {
        #[cfg(feature = "gateway")]
        "gateway" => Some((
            "sender of the gateway",
            sections.gateway.senders().collect(),
        )),
        #[cfg(feature = "schedule")]
        "schedule" => Some((
            "schedule that acts under its own name, with no `sender`",
            sections.schedule.own_names().collect(),
        )),
        #[cfg(feature = "trigger")]
        "trigger" => Some(("trigger", sections.trigger.names().collect())),
        _ => None,
    }
}

/// A node's tools are known only once it runs, so of those only the node's name is checked.
fn check_tools(runtime: &Runtime, engine: &Engine, role: &Role) -> Result<(), Error> {
    let unknown = |tool: &str, key| {
        let setting = role.setting(key);
        Error::new(format!(
            "{tool:?} is no tool of this config; `tollgate doctor` lists them ({setting})"
        ))
    };
    let owner = |tool: &str| engine.toolsets.iter().find(|toolset| toolset.owns(tool));
    let nodes = node_prefixes(runtime);
    let is_remote = |tool: &str| nodes.iter().any(|prefix| tool.starts_with(prefix));
    for tool in role.tools.iter().flatten() {
        if !tool.ends_with('*') && !is_remote(tool) && owner(tool).is_none() {
            return Err(unknown(tool, "tools"));
        }
    }
    for Unasked { tool, args, .. } in role.unasked.iter().filter(|it| !is_remote(&it.tool)) {
        let toolset = owner(tool).ok_or_else(|| unknown(tool, "unasked"))?;
        let schema = toolset.schema(tool, &Cancel::default()).unwrap_or_default();
        let Some(known) = schema.get("properties") else {
            continue;
        };
        if let Some(name) = args.keys().find(|name| known.get(name).is_none()) {
            let setting = role.setting("unasked");
            return Err(Error::new(format!(
                "{tool} has no argument {name:?} ({setting})"
            )));
        }
    }
    Ok(())
}

/// Only the file tools can be held to a path. A program sees the whole workspace, so a role with
/// paths may start one only where the config leaves it no choice of what to open.
fn check_paths_can_hold(runtime: &Runtime, role: &Role) -> Result<(), Error> {
    let refuse = |tool: String, fix: &str| {
        Err(Error::new(format!(
            "{} cannot hold for {tool}, which could read the whole workspace; {fix}, \
            or remove paths ({})",
            role.setting("paths"),
            role.setting("tools")
        )))
    };
    if cfg!(feature = "shell") && role.has_tool("shell_exec") {
        return refuse("shell_exec".into(), "declare an action in its place");
    }
    #[cfg(feature = "actions")]
    for name in runtime.sections().actions.taking_text() {
        if role.has_tool(name) {
            let fix = "give it `choices` in place of a pattern, or use file_search";
            return refuse(format!("the action {name:?}"), fix);
        }
    }
    for prefix in node_prefixes(runtime) {
        let is_for_node =
            |pattern: &String| pattern.starts_with(&prefix) || Role::matches(pattern, &prefix);
        if role.tools.iter().flatten().any(is_for_node) {
            return refuse(format!("the tools {prefix}*"), "take them out of the role");
        }
    }
    Ok(())
}

/// How the names of each node's tools start.
#[allow(unused_variables, reason = "only some builds have nodes")]
fn node_prefixes(runtime: &Runtime) -> Vec<String> {
    #[cfg(feature = "remote")]
    return Vec::from_iter(
        runtime
            .sections()
            .nodes
            .names()
            .map(|node| format!("{node}__")),
    );
    #[cfg(not(feature = "remote"))]
    Vec::new()
}

#[cfg(feature = "workspace")]
mod paths {
    use std::path::PathBuf;
    use std::sync::Arc;

    use tollgate_kernel::{Action, Effect, Error};
    use tollgate_paths::{PATH, Rules};

    pub(super) struct Paths(pub(super) Arc<Rules>);

    impl tollgate_roles::Resolver for Paths {
        fn entry(&self, path: &str) -> Result<PathBuf, Error> {
            let checked = self.0.check(&self.0.expand(path)?, Action::Read);
            checked.map_err(|error| {
                Error::new(format!(
                    "{error}; a role's path must lie in the workspace or in workspace.read_paths"
                ))
            })
        }

        fn effect(&self, effect: &Effect) -> Option<Result<PathBuf, Error>> {
            (effect.kind == PATH).then(|| self.0.check_effect(effect))
        }
    }
}
