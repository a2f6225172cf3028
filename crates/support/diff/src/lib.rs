//! The differences between two texts, by line.
#![forbid(unsafe_code)]

use imara_diff::{Algorithm, BasicLineDiffPrinter, Diff, InternedInput, UnifiedDiffConfig};

/// The hunks of a unified diff.
pub fn unified(old: &str, new: &str) -> String {
    let input = InternedInput::new(old, new);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let printer = BasicLineDiffPrinter(&input.interner);
    let hunks = diff
        .unified_diff(&printer, UnifiedDiffConfig::default(), &input)
        .to_string();
    // An empty side starts at line 0. The library writes 1, which `patch` takes for a real line.
    match (old, new) {
        ("", _) => hunks.replacen("@@ -1,0 ", "@@ -0,0 ", 1),
        (_, "") => hunks.replacen(" +1,0 @@", " +0,0 @@", 1),
        _ => hunks,
    }
}

/// How many lines were added, and how many removed.
pub fn count_lines(old: &[u8], new: &[u8]) -> (u32, u32) {
    let diff = Diff::compute(Algorithm::Myers, &InternedInput::new(old, new));
    (diff.count_additions(), diff.count_removals())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_side_is_written_as_git_writes_it() {
        assert_eq!(unified("", "a\nb\n"), "@@ -0,0 +1,2 @@\n+a\n+b\n");
        assert_eq!(unified("a\nb\n", ""), "@@ -1,2 +0,0 @@\n-a\n-b\n");
        assert_eq!(unified("", ""), "");
    }
}
