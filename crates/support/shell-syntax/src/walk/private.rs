//! Tells a write to the command's private folder, `$TMPDIR`, from a change.
//!
//! A reader may write there and nowhere else, so a wrong guess makes the line fail, and does no
//! harm.

use std::collections::HashMap;

use super::Walk;
use crate::arg::Arg;
use crate::parse::Parsed;
use crate::programs::{Program, Role};
use crate::tree::{HOLE, HOME, Origin, Word};

const TMPDIR: &str = "TMPDIR";

/// What is known of the line's use of its private folder.
pub(super) struct Private {
    /// Each variable that has been given a value, and whether that was a private path.
    variables: HashMap<String, bool>,
    /// Whether some variable gets both kinds of value. Which of them it holds is then not followed.
    mixed: bool,
    /// Whether the line writes to a path that was taken to be private.
    written: bool,
    /// Whether the last command printed a private path, as `mktemp` does.
    pub(super) printed: bool,
}

impl Default for Private {
    fn default() -> Self {
        Self {
            variables: HashMap::from([(TMPDIR.into(), true)]),
            mixed: false,
            written: false,
            printed: false,
        }
    }
}

impl Private {
    pub(super) fn assign(&mut self, name: &str, is_private: bool) {
        let before = self.variables.insert(name.into(), is_private);
        self.mixed |= before.is_some_and(|before| before != is_private);
    }

    /// Notes arithmetic or `${ }`, which may assign any variable that it names.
    pub(super) fn may_assign(&mut self, name: &str) {
        self.mixed |= self.holds_path(name);
    }

    pub(super) fn note_write(&mut self) {
        self.written = true;
    }

    pub(super) fn is_written(&self) -> bool {
        self.written
    }

    /// Whether a write that was taken to be private may land elsewhere after all.
    pub(super) fn is_in_doubt(&self) -> bool {
        self.written && self.mixed
    }

    fn holds_path(&self, name: &str) -> bool {
        self.variables.get(name) == Some(&true)
    }
}

impl Walk<'_> {
    /// Visits what runs when a word is expanded, and says whether its first expansion gives a
    /// private path.
    pub(super) fn expansions(&mut self, word: &Word) -> Parsed<bool> {
        let mut inner = word.inner.iter();
        let is_private = match &word.origin {
            None => false,
            Some(Origin::Variable(name)) => self.private.holds_path(name),
            Some(Origin::Output) => {
                self.private.printed = false;
                if let Some(substitution) = inner.next() {
                    self.node(substitution)?;
                }
                self.private.printed
            }
        };
        inner.try_for_each(|node| self.node(node))?;
        Ok(is_private)
    }

    /// Whether an argument is a path in the private folder.
    pub(super) fn is_private(&self, path: &Arg) -> bool {
        if self.dir.is_private() && !path.text.starts_with(['/', HOME, HOLE]) {
            return !climbs(&path.text);
        }
        starts_private(path)
    }

    /// `mktemp` makes its file in `$TMPDIR`, unless it is given a folder, or a template and no
    /// option that says so.
    pub(super) fn mktemp(&mut self, row: &Program, args: &[Arg]) {
        let sorted = row.sort(args);
        let last = |role| sorted.with_role(role).next_back();
        let attached_folder = last(Role::Suffix).filter(|folder| !folder.text.is_empty());
        let template =
            last(Role::Guess).filter(|_| !sorted.has(Role::Suffix) && !sorted.has(Role::Flag));
        match last(Role::Write).or(attached_folder).or(template) {
            Some(place) => {
                self.path(Role::Write, place);
                self.private.printed = starts_private(place);
            }
            None => {
                self.private.note_write();
                self.private.printed = true;
            }
        }
    }
}

/// Whether a path starts with an expansion that leads into the private folder, and stays there.
pub(super) fn starts_private(path: &Arg) -> bool {
    path.private && path.text.starts_with(HOLE) && !climbs(&path.text)
}

fn climbs(path: &str) -> bool {
    path.split('/').any(|name| name == "..")
}
