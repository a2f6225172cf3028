//! Which entries of the temporary folder a command line names.

use std::ffi::{OsStr, OsString};
use std::path::Path;

/// A line, and the places in it where the temporary folder is named.
pub(super) struct Mentions {
    /// Without quotes and braces.
    text: String,
    /// Where each name of the folder ends.
    ends: Vec<usize>,
}

impl Mentions {
    /// Besides `/tmp` and `TMPDIR`, the folder may be known by one of `paths`.
    pub(super) fn new<'a>(argv: &[OsString], paths: impl Iterator<Item = &'a Path>) -> Self {
        let text = argv.join(OsStr::new(" "));
        let text = text.to_string_lossy().replace(['"', '\'', '{', '}'], "");
        let text = text.replace("TMPDIR:-/tmp", "TMPDIR");
        let mut ends = Vec::new();
        for folder in paths.filter_map(Path::to_str).chain(["/tmp", "TMPDIR"]) {
            ends.extend(whole_words(&text, folder).map(|start| start + folder.len()));
        }
        Self { text, ends }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Whether the line has `FOLDER/name` or a pattern for it, or, as after a `cd`, has both the
    /// folder and the name by themselves.
    pub(super) fn names(&self, name: &OsStr) -> bool {
        let name = name.to_string_lossy();
        let mut rests = self.ends.iter().filter_map(|&end| self.text.get(end..));
        rests.any(|rest| match rest.strip_prefix('/') {
            Some(entry) if !entry.is_empty() && !entry.starts_with(ends_word) => {
                entry.strip_prefix(&*name).is_some_and(is_end) || fits_pattern(entry, &name)
            }
            _ => whole_words(&self.text, &name).next().is_some(),
        })
    }
}

/// Where `word` starts in `text` without being a part of a longer name.
fn whole_words<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let starts = text.match_indices(word).map(|(start, _)| start);
    starts.filter(|&start| {
        let is_start = |before: &str| !before.ends_with(is_in_name);
        text.get(..start).is_some_and(is_start)
            && text.get(start + word.len()..).is_some_and(is_end)
    })
}

/// Goes by what comes before the first wildcard and after the last.
fn fits_pattern(entry: &str, name: &str) -> bool {
    let pattern = entry
        .split(|letter| letter == '/' || ends_word(letter))
        .next();
    let pattern = pattern.unwrap_or_default();
    let before = pattern.split_once(['*', '?', '[']);
    let after = pattern.rsplit_once(['*', '?', ']']);
    let (Some((before, _)), Some((_, after))) = (before, after) else {
        return false;
    };
    let is_hidden = name.starts_with('.') && before.is_empty();
    !is_hidden && name.starts_with(before) && name.ends_with(after)
}

fn is_end(rest: &str) -> bool {
    !rest.starts_with(is_in_name)
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || "._-".contains(letter)
}

fn ends_word(letter: char) -> bool {
    letter.is_whitespace() || ";&|<>()".contains(letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_named_only_together_with_the_folder() {
        for (line, name, expected) in [
            ("python3 /tmp/a.py", "a.py", true),
            (r#"sh "${TMPDIR:-/tmp}"/a.sh; ls"#, "a.sh", true),
            ("make -C $TMPDIR/build/x", "build", true),
            ("cd /tmp && sh a.sh", "a.sh", true),
            ("cd $TMPDIR/; sh ./a.sh", "a.sh", true),
            ("cat $TMPDIR/part*.txt > all", "part1.txt", true),
            ("cp '/tmp/two words' .", "two words", true),
            ("cp /own/a .", "a", true),
            ("python3 /tmp/a.py", "a", false),
            ("python3 /tmp/a.py json.py", "json.py", false),
            (
                "ls node_modules ./tmp/node_modules /var/tmp/node_modules",
                "node_modules",
                false,
            ),
            ("cd /tmp && make", "Makefile", false),
            ("cp /tmp/* .", ".cargo", false),
        ] {
            let mentions = Mentions::new(&[line.into()], [Path::new("/own")].into_iter());
            assert_eq!(mentions.names(name.as_ref()), expected, "{line}: {name}");
        }
    }
}
