//! The rules by which a build refuses a tool that it does not have.

use tollgate_kernel::{Error, Reason};

/// The tool belongs to a feature that this build lacks.
pub(super) fn tool_not_built(tool: &str, feature: &str) -> Reason {
    let error = super::lacks(&format!("the tool {tool:?}"), feature);
    Reason::block("build.tool_absent", tool, error.to_string())
}

/// No toolset owns the tool, and the build has no autonomy layer to judge it.
pub(super) fn tool_unknown(tool: &str) -> Reason {
    let error = Error::UnknownTool(tool.into());
    Reason::block("build.tool_unknown", tool, error.to_string())
}
