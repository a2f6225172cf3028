//! The paths that a line names, and the folder that each starts from.

use std::rc::Rc;

use tollgate_kernel::Action;

use super::Walk;
use crate::arg::Arg;
use crate::programs::Role;
use crate::tree::{HOLE, HOME};
use crate::{Certainty, Named};

/// A longer folder is not followed, since every later path would repeat it.
const LONGEST_FOLDER: usize = 256;

/// The current folder and the one before it. Either is `None` when only the running line can tell.
#[derive(Clone, Default)]
pub(super) struct Place {
    current: Option<Rc<str>>,
    previous: Option<Rc<str>>,
    /// Whether the current folder is the command's private one, or lies in it.
    private: bool,
}

impl Place {
    pub(super) fn workspace() -> Self {
        Self {
            current: Some("".into()),
            previous: None,
            private: false,
        }
    }

    pub(super) fn is_private(&self) -> bool {
        self.private
    }

    /// Allows for a branch that may have ended in `other`.
    pub(super) fn join(&mut self, other: &Self) {
        if self != other {
            *self = Self::default();
        }
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        self.current == other.current && self.private == other.private
    }
}

impl Walk<'_> {
    /// Notes an argument as a path, if its role makes it one.
    pub(super) fn path(&mut self, role: Role, arg: &Arg) {
        match role {
            Role::Read => self.name(&arg.text, Action::Read, Certainty::Known),
            Role::Write if self.is_private(arg) => self.private.note_write(),
            Role::Write => self.name(&arg.text, Action::Write, Certainty::Known),
            Role::Object => {
                self.name(&arg.text, Action::Read, Certainty::Known);
                if let Some((_, path)) = arg.text.split_once(':') {
                    self.name(path, Action::Read, Certainty::Guessed);
                }
            }
            Role::Guess => {
                // As in `if=/etc/x`, `@/etc/x` and `file:///etc/x`.
                let value = arg
                    .text
                    .split_once('=')
                    .filter(|(key, _)| !key.contains(['/', ' ']));
                let text = value
                    .map_or(&*arg.text, |(_, value)| value)
                    .trim_start_matches('@');
                let text = text.strip_prefix("file://").unwrap_or(text);
                if !text.contains("://") && !text.contains('\n') {
                    self.name(text, Action::Read, Certainty::Guessed);
                }
            }
            // The shell lists the folder, whatever the program makes of the names.
            _ if arg.glob => self.name(&arg.text, Action::Read, Certainty::Guessed),
            _ => {}
        }
    }

    fn name(&mut self, text: &str, action: Action, certainty: Certainty) {
        if is_harmless_device(text) {
            return;
        }
        self.line.changes |= action != Action::Read;
        let (text, certainty) = match text.split_once(HOLE) {
            None => (text, certainty),
            Some((start, _)) if start.starts_with("/dev/") => return,
            Some((start, _)) if certainty == Certainty::Known => {
                (up_to_slash(start), Certainty::Start)
            }
            Some(_) => return,
        };
        let path = spelled(text);
        let folder = if path.starts_with(['/', '~']) {
            Some("")
        } else {
            self.place.current.as_deref()
        };
        if let Some(folder) = folder.filter(|_| !path.is_empty()) {
            self.line.paths.push(Named {
                folder: folder.into(),
                path,
                action,
                certainty,
            });
        }
    }

    /// For an option such as `git -C`.
    pub(super) fn enter(&mut self, folder: &Arg) {
        self.path(Role::Read, folder);
        self.place.private = self.is_private(folder);
        self.place.current = self
            .destination(folder)
            .filter(|to| to.len() <= LONGEST_FOLDER)
            .map(Rc::from);
    }

    pub(super) fn change_folder(&mut self, name: &str, args: &[Arg]) {
        let physical = args.iter().any(|arg| arg.text == "-P");
        let home = Arg {
            text: HOME.into(),
            ..Arg::default()
        };
        let target = args
            .iter()
            .find(|arg| arg.text == "-" || !arg.text.starts_with('-'));
        self.place.private =
            target.is_some_and(|target| target.text != "-" && self.is_private(target));
        let to = match target
            .or((name == "cd").then_some(&home))
            .filter(|target| target.text != "-")
        {
            None => self.place.previous.take(),
            Some(target) => {
                // Unlike other programs, `cd` takes `..` off the text before it follows any link.
                let to = self
                    .destination(target)
                    .map(|to| if physical { to } else { without_dots(&to) });
                match to.clone() {
                    Some(path) => {
                        let (folder, action, certainty) =
                            (String::new(), Action::Read, Certainty::Known);
                        self.line.paths.push(Named {
                            folder,
                            path,
                            action,
                            certainty,
                        });
                    }
                    None => self.path(Role::Read, target),
                }
                to.filter(|to| to.len() <= LONGEST_FOLDER).map(Rc::from)
            }
        };
        let from = std::mem::replace(&mut self.place.current, to);
        self.place.previous = from.filter(|_| name != "popd");
    }

    fn destination(&self, target: &Arg) -> Option<String> {
        let path = spelled(&target.text);
        match self.place.current.as_deref() {
            _ if target.is_computed() => None,
            _ if path.starts_with(['/', '~']) => Some(path),
            Some("") => Some(path),
            current => current.map(|current| format!("{current}/{path}")),
        }
    }
}

/// The path with `~` at its start only if that means the home folder.
fn spelled(text: &str) -> String {
    match text.strip_prefix(HOME) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("~{rest}"),
        _ if text.starts_with('~') => format!("./{text}"),
        _ => text.into(),
    }
}

fn up_to_slash(text: &str) -> &str {
    text.trim_end_matches(|letter| letter != '/')
}

fn without_dots(path: &str) -> String {
    let mut kept: Vec<&str> = Vec::new();
    for (place, name) in path.split('/').enumerate() {
        match name {
            "" | "." if place > 0 => {}
            ".." if kept
                .last()
                .is_some_and(|last| !matches!(*last, "" | "." | ".." | "~")) =>
            {
                drop(kept.pop())
            }
            _ => kept.push(name),
        }
    }
    if kept == [""] && !path.is_empty() {
        "/".into()
    } else {
        kept.join("/")
    }
}

fn is_harmless_device(path: &str) -> bool {
    let Some(device) = path.strip_prefix("/dev/") else {
        return false;
    };
    let descriptor = device
        .strip_prefix("fd/")
        .is_some_and(|number| number.parse::<u16>().is_ok());
    descriptor
        || matches!(
            device,
            "null" | "zero" | "random" | "urandom" | "stdin" | "stdout" | "stderr"
        )
}
