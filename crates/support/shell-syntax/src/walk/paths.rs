//! The paths that a line names, and the folder that each starts from.

use std::rc::Rc;

use tollgate_kernel::Action;

use super::Walk;
use crate::analysis::{Certainty, Named};
use crate::arg::Arg;
use crate::programs::Role;
use crate::tree::{HOLE, HOME};

/// A longer folder is not followed, since every later path would repeat it.
const MAX_FOLDER_BYTES: usize = 256;

/// The current folder and the one before it. Either is `None` when only the running line can tell.
#[derive(Clone, Default)]
pub(super) struct WorkingDir {
    current: Option<Rc<str>>,
    previous: Option<Rc<str>>,
    /// Whether the current folder is the command's private one, or lies in it.
    private: bool,
}

impl WorkingDir {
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

impl PartialEq for WorkingDir {
    fn eq(&self, other: &Self) -> bool {
        self.current == other.current && self.private == other.private
    }
}

impl Walk<'_> {
    /// Notes an argument as a path, if its role makes it one.
    pub(super) fn path(&mut self, role: Role, arg: &Arg) {
        match role {
            Role::Read => self.add_path(&arg.text, Action::Read, Certainty::Known),
            Role::Write if self.is_private(arg) => self.private.note_write(),
            Role::Write => self.add_path(&arg.text, Action::Write, Certainty::Known),
            Role::Object => {
                self.add_path(&arg.text, Action::Read, Certainty::Known);
                if let Some((_, path)) = arg.text.split_once(':') {
                    self.add_path(path, Action::Read, Certainty::Guessed);
                }
            }
            Role::Guess => {
                // As in `if=/etc/x`, `@/etc/x` and `file:///etc/x`.
                let value = match arg.text.split_once('=') {
                    Some((key, value)) if !key.contains(['/', ' ']) => value,
                    _ => &arg.text,
                };
                let text = value.trim_start_matches('@');
                let text = text.strip_prefix("file://").unwrap_or(text);
                if !text.contains("://") && !text.contains('\n') {
                    self.add_path(text, Action::Read, Certainty::Guessed);
                }
            }
            // The shell lists the folder, whatever the program makes of the names.
            _ if arg.glob => self.add_path(&arg.text, Action::Read, Certainty::Guessed),
            _ => {}
        }
    }

    fn add_path(&mut self, text: &str, action: Action, certainty: Certainty) {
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
        let path = with_home(text);
        let folder = if path.starts_with(['/', '~']) {
            Some("")
        } else {
            self.dir.current.as_deref()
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
        self.dir.private = self.is_private(folder);
        self.dir.current = self
            .destination(folder)
            .filter(|to| to.len() <= MAX_FOLDER_BYTES)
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
        self.dir.private =
            target.is_some_and(|target| target.text != "-" && self.is_private(target));
        let to = match target {
            Some(target) if target.text != "-" => self.visit_cd_target(target, physical),
            None if name == "cd" => self.visit_cd_target(&home, physical),
            _ => self.dir.previous.take(),
        };
        let from = self.dir.current.take();
        self.dir.current = to;
        self.dir.previous = if name == "popd" { None } else { from };
    }

    /// Notes that the folder is read, and returns it if it can be followed.
    fn visit_cd_target(&mut self, target: &Arg, physical: bool) -> Option<Rc<str>> {
        let Some(mut path) = self.destination(target) else {
            self.path(Role::Read, target);
            return None;
        };
        // Unlike other programs, `cd` takes `..` off the text before it follows any link.
        if !physical {
            path = without_dots(&path);
        }
        self.line.paths.push(Named {
            folder: String::new(),
            path: path.clone(),
            action: Action::Read,
            certainty: Certainty::Known,
        });
        (path.len() <= MAX_FOLDER_BYTES).then(|| path.into())
    }

    fn destination(&self, target: &Arg) -> Option<String> {
        let path = with_home(&target.text);
        match self.dir.current.as_deref() {
            _ if target.is_computed() => None,
            _ if path.starts_with(['/', '~']) => Some(path),
            Some("") => Some(path),
            current => current.map(|current| format!("{current}/{path}")),
        }
    }
}

/// The path with `~` at its start only if that means the home folder.
fn with_home(text: &str) -> String {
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
        let can_go_up = !matches!(kept.last(), None | Some(&("" | "." | ".." | "~")));
        match name {
            "" | "." if place > 0 => {}
            ".." if can_go_up => _ = kept.pop(),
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
