//! What `tollgate doctor` says about a node.

use std::path::Path;

use tollgate_kernel::{Cancel, Error};
use tollgate_text::visible_line;

use crate::command;
use crate::node::Node;
use crate::pins::{Change, Review};

/// Starts the node. `writable` says whether the agent can change a path.
pub(crate) fn describe(
    node: &Node,
    writable: &dyn Fn(&Path) -> bool,
) -> Result<Vec<String>, Error> {
    let (_, tools) = node.declared(&Cancel::default())?;
    let declared: Vec<&str> = tools.iter().map(|tool| tool.name.as_ref()).collect();
    let (mut allowed, refused): (Vec<&str>, Vec<&str>) = declared
        .iter()
        .partition(|name| node.policy.judge(name, || true).is_ok());
    if allowed.is_empty() {
        allowed.push("nothing; list tools in allow_commands");
    }
    let configured = node.settings.named().map(|(_, name)| name.as_str());
    let undeclared = configured.filter(|name| !declared.contains(name)).collect();

    let mut sources: Vec<_> = command::named_files(&node.settings, &node.folder).collect();
    sources.extend(node.dialer.is_none().then(|| node.folder.clone()));
    sources.retain(|path| writable(path));
    let exposed = sources.iter().filter_map(|path| path.to_str()).collect();

    let review = Review::new(&node.pinned, &tools)?;
    let changed = review.changes().iter().map(Change::tool).collect();
    let mut place = Vec::new();
    if node.has_users_rights() {
        place.push("OUTSIDE THE SANDBOX");
    }

    let lists = [
        ("allowed", allowed),
        ("not allowed", refused),
        ("in the config, but not declared", undeclared),
        ("WARNING, not as pinned (see `tollgate nodes`)", changed),
        ("runs with your rights", place),
        ("WARNING, runs from what the agent can change", exposed),
    ];
    let mut lines = Vec::new();
    for (title, names) in lists {
        if !names.is_empty() {
            let line = format!("{}, {title}: {}", node.name, names.join(", "));
            lines.push(visible_line(&line));
        }
    }
    Ok(lines)
}
