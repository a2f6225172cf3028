//! Whether all that a call does can be undone: the sandbox holds it to the workspace, and a
//! checkpoint covers that. Such a call is *covered*.

use tollgate_kernel::{Cancel, Effect};

/// Knows what the sandbox confines, and what checkpoints hold.
pub trait Coverage: Send + Sync {
    /// Why a call with these effects is not covered. With no gap, it is.
    fn gaps(&self, effects: &[Effect], cancel: &Cancel) -> Vec<Gap>;
}

/// One way in which a call may do what cannot be undone.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// What stays the same however it is worded, such as `network`. Approvals store it.
    pub id: String,
    /// A clause for a person, such as "it has the network (sandbox.network)".
    pub message: String,
}

impl Gap {
    /// A gap.
    pub fn new(id: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            message: message.into(),
        }
    }
}

/// Adds to a reason's message why the call is not covered.
pub fn explain(message: &mut String, gaps: &[Gap]) {
    for (index, gap) in gaps.iter().enumerate() {
        message.push_str(match index {
            0 => "; it may not be possible to undo, because ",
            _ => ", and ",
        });
        message.push_str(&gap.message);
    }
}
