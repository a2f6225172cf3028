//! The rules of roles: their ids and their wording.

use tollgate_kernel::Reason;

use crate::Role;

/// The tool is not one of the role's.
pub(crate) fn tool(role: &Role, tool: &str) -> Reason {
    let setting = role.setting("tools");
    let message = format!(
        "the role {:?} lacks the tool {tool:?} ({setting})",
        role.name
    );
    Reason::block("role.tool", tool, message).with_setting(setting)
}

/// The path does not lead to one of the role's. Where it does lead is not the sender's to know.
pub(crate) fn path(role: &Role, path: &str) -> Reason {
    let setting = role.setting("paths");
    let message = format!(
        "{path:?} is outside the paths of the role {:?}, which are {:?} ({setting})",
        role.name,
        role.paths.as_deref().unwrap_or_default()
    );
    Reason::block("role.path", path, message).with_setting(setting)
}
