//! Turns a file tool's preview into the diffs that an editor draws.
//!
//! The file itself is not read here. The preview has its secrets masked, and is what an approval
//! holds for.

use std::path::Path;

use tollgate_text::visible;

use crate::acp;

/// A preview: some lines about the change, and then a unified diff.
pub(crate) struct Preview {
    pub(crate) head: String,
    hunks: Vec<Hunk>,
}

#[derive(Default)]
struct Hunk {
    /// Where it starts in the new file, from 1.
    line: Option<u32>,
    old: String,
    new: String,
}

impl Preview {
    /// `None` unless every line after the head belongs to a hunk, so that nothing goes unshown.
    pub(crate) fn parse(preview: &str) -> Option<Self> {
        let (head, diff) = preview.split_at_checked(preview.find("\n@@ ")? + 1)?;
        let mut hunks: Vec<Hunk> = Vec::new();
        for line in diff.split_inclusive('\n') {
            if let Some(ranges) = line.strip_prefix("@@ ") {
                let start = ranges.split(['+', ',', ' ']).nth(3);
                hunks.push(Hunk {
                    line: start.and_then(|start| start.parse().ok()),
                    ..Hunk::default()
                });
                continue;
            }
            let hunk = hunks.last_mut()?;
            match line.split_at_checked(1)? {
                ("-", text) => hunk.old += text,
                ("+", text) => hunk.new += text,
                (" ", text) => {
                    hunk.old += text;
                    hunk.new += text;
                }
                _ => return None,
            }
        }
        let head = head.into();
        Some(Self { head, hunks })
    }

    /// One diff for each hunk.
    pub(crate) fn diffs(&self, path: &Path) -> Vec<acp::ToolCallContent> {
        let is_new = self.head.starts_with("create ");
        let diff = |hunk: &Hunk| {
            let old = (!is_new).then(|| visible(&hunk.old));
            acp::Diff::new(path, visible(&hunk.new))
                .old_text(old)
                .into()
        };
        self.hunks.iter().map(diff).collect()
    }

    /// Where each hunk starts.
    pub(crate) fn locations(&self, path: &Path) -> Vec<acp::ToolCallLocation> {
        let location = |hunk: &Hunk| acp::ToolCallLocation::new(path).line(hunk.line);
        self.hunks.iter().map(location).collect()
    }
}
