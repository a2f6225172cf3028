//! Refuses a role that names what the config lacks, or that could not hold.

use tollgate_kernel::{Cancel, Engine, Error, Layer, Sender};
use tollgate_roles::{Role, Unasked};

use crate::runtime::Runtime;

pub(super) fn validate(runtime: &Runtime, engine: &Engine, role: &Role) -> Result<(), Error> {
    for member in &role.members {
        check_member(runtime, role, member)?;
    }
    check_tools(runtime, engine, role)?;
    if role.paths.is_some() {
        check_paths_can_hold(runtime, role)?;
    }
    Ok(())
}

/// Fails for a token, a schedule or a trigger that the config lacks.
pub(crate) fn check_declared(runtime: &Runtime, identity: &str) -> Result<(), Error> {
    let (channel, name) = identity.split_once(':').unwrap_or_default();
    match known_members(runtime, channel) {
        Some((kind, known)) if !known.contains(&name) => Err(Error::new(format!(
            "{identity:?} names no {kind}; the config has {known:?}"
        ))),
        _ => Ok(()),
    }
}

/// With a slip in its name, the real sender would keep the general settings. If there is none that
/// could be meant, as when a schedule is commented out, the member does no harm.
fn check_member(runtime: &Runtime, role: &Role, member: &str) -> Result<(), Error> {
    let Err(error) = check_declared(runtime, member) else {
        return Ok(());
    };
    let (channel, _) = member.split_once(':').unwrap_or_default();
    let (_, known) = known_members(runtime, channel).unwrap_or_default();
    let could_be_meant = |name: &&str| {
        let sender = Sender::remote(channel, *name, None);
        runtime.sections().roles.of(&sender).is_none()
            && runtime.sections().access.admit(&sender).is_ok()
    };
    if known.iter().any(could_be_meant) || has_borrowed_sender(runtime, member) {
        return Err(Error::new(format!("{error} ({})", role.setting("members"))));
    }
    Ok(())
}

/// Whether this is a schedule that acts as its `sender`, whose rights it then has.
#[allow(unused_variables, reason = "only some builds have schedules")]
fn has_borrowed_sender(runtime: &Runtime, member: &str) -> bool {
    #[cfg(feature = "schedule")]
    if let Some(name) = member.strip_prefix("schedule:") {
        return runtime.sections().schedule.has(name);
    }
    false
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
