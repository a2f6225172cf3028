//! The rules of layer 2: their ids and their wording.
//!
//! Where a setting chooses between a question and a block, `blocks` is its choice.

use tollgate_kernel::Reason;

/// At the level `readonly`, the call would start a program.
pub(crate) fn readonly_process(tool: &str) -> Reason {
    let message = format!("{tool:?} starts a program (autonomy.level = \"readonly\")");
    Reason::block("autonomy.readonly_process", tool, message).with_setting("autonomy.level")
}

/// At the level `readonly`, the call may change something.
pub(crate) fn readonly_change(tool: &str) -> Reason {
    let message = format!("{tool:?} may do more than read (autonomy.level = \"readonly\")");
    Reason::block("autonomy.readonly_change", tool, message).with_setting("autonomy.level")
}

/// At `supervised`, or at `auto` if it is not covered, the call has medium risk.
pub(crate) fn medium_risk(tool: &str, blocks: bool) -> Reason {
    let message = format!("this {tool} call is medium risk");
    let reason = Reason::ask("autonomy.medium_risk", tool, message);
    governed_by("autonomy.medium_risk", blocks, reason)
}

/// At `supervised`, or at `auto` if it is not covered, the call has high risk.
pub(crate) fn high_risk(tool: &str, blocks: bool) -> Reason {
    let reason = Reason::ask("autonomy.high_risk", tool, format!("{tool:?} is high risk"));
    governed_by("autonomy.high_risk", blocks, reason)
}

/// At `supervised` or `auto`, no toolset owns the tool, so the call counts as high risk.
pub(crate) fn unknown_tool(tool: &str, blocks: bool) -> Reason {
    let message = format!("{tool:?} is not a known tool, so it counts as high risk");
    let reason = Reason::ask("autonomy.unknown_tool", tool, message);
    governed_by("autonomy.high_risk", blocks, reason)
}

fn governed_by(setting: &str, blocks: bool, mut reason: Reason) -> Reason {
    let value = if blocks { "block" } else { "ask" };
    reason.message += &format!(" ({setting} = \"{value}\")");
    reason.blocks = blocks;
    reason.with_setting(setting)
}
