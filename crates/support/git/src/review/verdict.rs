//! Decides how much of a change to one protected file may stay.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::approval::Approvals;
use crate::config::{self, Entry, Setting};
use crate::disk::{Disk, Node};
use crate::harmless::{is_builtin_strategy, is_harmless};
use crate::layout;
use crate::walk::{Role, resolve};

/// More would bury the rest of the report.
const MAX_NAMED_KEYS: usize = 8;

/// A protected file that is new, or differs from the snapshot.
pub(super) struct Change<'a> {
    pub(super) disk: &'a Disk<'a>,
    pub(super) path: &'a Path,
    pub(super) role: Role,
    pub(super) earlier: Option<&'a Node>,
    /// The user's own files, of which it may be a copy.
    pub(super) originals: &'a [&'a Node],
    pub(super) now: &'a Node,
}

pub(super) struct Judgement {
    pub(super) verdict: Verdict,
    /// Whether an approved part of the change leads git to other files.
    pub(super) redirects: bool,
}

pub(super) enum Verdict {
    Keep,
    /// `with` is `None` to leave no file. `what` names the change, in words that the path will
    /// follow.
    Replace {
        with: Option<Node>,
        what: String,
    },
}

impl Change<'_> {
    pub(super) fn judge(&self, approvals: &Approvals) -> Judgement {
        let is_approved = approvals.cover_change(self.path);
        let verdict = if is_approved || self.is_copy() {
            Verdict::Keep
        } else {
            self.verdict(approvals)
        };
        let redirects = match self.role {
            Role::Link | Role::Gitfile | Role::Commondir => is_approved,
            Role::Config => {
                let added = self.added_settings();
                let mut leads = added
                    .iter()
                    .filter(|setting| setting.is_include() || setting.is_core("hookspath"));
                leads.any(|setting| is_approved || approvals.cover_setting(setting))
            }
            _ => false,
        };
        Judgement { verdict, redirects }
    }

    /// `cp` applies the umask, so a copy may have fewer rights than its original.
    fn is_copy(&self) -> bool {
        self.originals
            .iter()
            .any(|original| match (original, self.now) {
                (
                    Node::File { bytes, mode },
                    Node::File {
                        bytes: copied,
                        mode: copied_mode,
                    },
                ) => bytes == copied && copied_mode & !mode & 0o111 == 0,
                (original, now) => *original == now,
            })
    }

    fn verdict(&self, approvals: &Approvals) -> Verdict {
        let Node::File { bytes, mode } = self.now else {
            return self.undo();
        };
        match self.role {
            Role::Config => self.config(bytes, *mode, approvals),
            Role::RebaseSteps => self.rebase_steps(bytes, *mode),
            Role::Strategy if is_builtin_strategy(String::from_utf8_lossy(bytes).trim_end()) => {
                Verdict::Keep
            }
            Role::Gitfile if self.is_harmless_gitfile(bytes) => Verdict::Keep,
            Role::Commondir if self.is_usual_commondir(bytes) => Verdict::Keep,
            Role::Hook if self.is_same_hook(bytes, *mode) => Verdict::Keep,
            Role::Gitfile | Role::Commondir if self.earlier_bytes() == Some(bytes) => Verdict::Keep,
            _ => self.undo(),
        }
    }

    fn undo(&self) -> Verdict {
        let what = match (self.role, self.earlier) {
            (Role::Hook, None) => "the new hook",
            (Role::Hook, Some(_)) => "the change to the hook",
            (Role::Link, _) => "the link",
            (_, None) => "the new file",
            (_, Some(_)) => "the change to",
        };
        Verdict::Replace {
            with: self.earlier.cloned(),
            what: what.into(),
        }
    }

    fn is_same_hook(&self, bytes: &[u8], mode: u32) -> bool {
        // `chmod -R` may pass over a hook, so long as it changes neither whether it runs nor who
        // can rewrite it.
        const RIGHTS_THAT_MATTER: u32 = 0o102;
        let Some(Node::File {
            bytes: earlier_bytes,
            mode: earlier_mode,
        }) = self.earlier
        else {
            return false;
        };
        earlier_bytes == bytes && earlier_mode & RIGHTS_THAT_MATTER == mode & RIGHTS_THAT_MATTER
    }

    fn earlier_bytes(&self) -> Option<&[u8]> {
        self.earlier?.bytes()
    }

    /// The texts whose lines and settings are the user's own.
    fn known_texts(&self) -> impl Iterator<Item = &[u8]> {
        self.earlier
            .into_iter()
            .chain(self.originals.iter().copied())
            .filter_map(Node::bytes)
    }

    /// Where a path in this file leads.
    fn locate(&self, path: &Path) -> Option<PathBuf> {
        resolve(&self.path.parent()?.join(path), &mut |_| {})
    }

    /// A git folder in scope is reviewed itself.
    fn is_harmless_gitfile(&self, bytes: &[u8]) -> bool {
        let is_in_scope = |target| {
            self.locate(target)
                .is_some_and(|folder| self.disk.scope.holds(&folder))
        };
        layout::gitfile_target(bytes).is_none_or(is_in_scope)
    }

    /// Whether it is what `git worktree add` writes.
    fn is_usual_commondir(&self, bytes: &[u8]) -> bool {
        let target = layout::path_in(bytes);
        let is_in_worktrees = self
            .path
            .ancestors()
            .nth(2)
            .is_some_and(|folder| folder.ends_with("worktrees"));
        let is_in_scope = self
            .locate(target)
            .is_some_and(|folder| self.disk.scope.holds(&folder));
        target == "../.." && is_in_worktrees && is_in_scope
    }

    fn rebase_steps(&self, bytes: &[u8], mode: u32) -> Verdict {
        let known: BTreeSet<&[u8]> = self
            .known_texts()
            .flat_map(lines)
            .map(<[u8]>::trim_ascii)
            .collect();
        let may_stay =
            |line: &&[u8]| !layout::is_exec_step(line) || known.contains(line.trim_ascii());
        let kept: Vec<u8> = lines(bytes).filter(may_stay).flatten().copied().collect();
        if kept == bytes {
            return Verdict::Keep;
        }
        Verdict::Replace {
            with: Some(Node::File { bytes: kept, mode }),
            what: "the new exec steps in".into(),
        }
    }

    fn earlier_settings(&self) -> Vec<Setting> {
        config::settings(self.earlier_bytes().unwrap_or_default())
    }

    fn added_settings(&self) -> Vec<Setting> {
        let earlier: BTreeSet<Setting> = self.earlier_settings().into_iter().collect();
        let now = self.now.bytes().into_iter().flat_map(config::settings);
        now.filter(|setting| !earlier.contains(setting)).collect()
    }

    fn config(&self, bytes: &[u8], mode: u32, approvals: &Approvals) -> Verdict {
        let Some(entries) = config::parse(bytes) else {
            return self.undo();
        };
        let known: BTreeSet<Setting> = self
            .known_texts()
            .flat_map(config::settings)
            .map(without_owner)
            .collect();
        let (kept, refused): (Vec<Entry>, Vec<Entry>) =
            entries.into_iter().partition(|Entry { setting, .. }| {
                known.contains(&without_owner(setting.clone()))
                    || is_harmless(&setting.key(), &setting.text())
                    || approvals.cover_setting(setting)
                    || self.is_own_work_tree(setting)
            });
        if refused.is_empty() {
            return Verdict::Keep;
        }

        let refused_keys: BTreeSet<String> =
            refused.iter().map(|entry| entry.setting.key()).collect();
        let mut kept: BTreeSet<Setting> = kept.into_iter().map(|entry| entry.setting).collect();
        let earlier = self.earlier_settings();
        let mut text = without_entries(bytes, &refused);
        for overwritten in earlier
            .iter()
            .filter(|setting| refused_keys.contains(&setting.key()))
        {
            if kept.insert(overwritten.clone()) {
                text.extend(overwritten.to_bytes());
            }
        }
        let nothing_else_changed = kept == earlier.into_iter().collect();
        let with = if nothing_else_changed {
            self.earlier.cloned()
        } else {
            Some(Node::File { bytes: text, mode })
        };
        let keys: Vec<String> = refused_keys
            .iter()
            .take(MAX_NAMED_KEYS)
            .map(|key| format!("{key:.100}"))
            .collect();
        Verdict::Replace {
            with,
            what: format!("the settings {keys:?} in"),
        }
    }

    /// A submodule's config names its work tree. Elsewhere, a checkout could write over anything.
    fn is_own_work_tree(&self, setting: &Setting) -> bool {
        let points_back = || {
            let work_tree = self
                .locate(setting.path())
                .filter(|folder| self.disk.scope.holds(folder))?;
            let gitfile = self.disk.read(&work_tree.join(".git"))?;
            let git_folder =
                self.locate(&work_tree.join(layout::gitfile_target(gitfile.bytes()?)?))?;
            Some(self.path.parent() == Some(&git_folder) && !work_tree.starts_with(&git_folder))
        };
        setting.is_core("worktree") && points_back() == Some(true)
    }
}

/// Renaming a branch or a remote carries its settings along, so they are compared without its name.
fn without_owner(mut setting: Setting) -> Setting {
    if matches!(setting.section.as_str(), "branch" | "remote")
        && let Some(owner) = &mut setting.subsection
    {
        owner.clear();
    }
    setting
}

fn without_entries(bytes: &[u8], entries: &[Entry]) -> Vec<u8> {
    let mut text = Vec::new();
    let mut start = 0;
    for entry in entries {
        text.extend(bytes.get(start..entry.span.start).unwrap_or_default());
        text.push(b'\n');
        start = entry.span.end;
    }
    text.extend(bytes.get(start..).unwrap_or_default());
    // A last line that ends in a backslash would swallow the header of a setting that is added.
    text.push(b'\n');
    text
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n')
}
