//! A workspace whose repository lies outside it.

use std::path::{Path, PathBuf};

use tollgate_paths::Rules;

use crate::disk::read_file;
use crate::{config, layout};

/// The repository of a workspace that does not hold its own. All paths are resolved.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum ExternalRepository {
    /// The workspace is a linked work tree, and its repository says so.
    Linked {
        /// The repository's main git folder.
        common: PathBuf,
    },
    /// The workspace is a submodule, and its git folder says so.
    Submodule {
        /// That folder.
        own: PathBuf,
    },
    /// `.git` names a folder that does not name the workspace in return. Anyone could have written
    /// that.
    Unconfirmed {
        /// That folder.
        named: PathBuf,
    },
    /// The workspace is one folder of a larger work tree.
    Enclosing {
        /// The top of that work tree.
        top: PathBuf,
        /// The repository's main git folder.
        common: PathBuf,
    },
}

impl ExternalRepository {
    /// Call it once, at start-up: a command can rewrite `.git`, but not what points back to it.
    pub fn find(rules: &Rules) -> Option<Self> {
        let root = rules.root();
        if !layout::exists(&root.join(".git")) {
            return Self::enclosing(root);
        }
        let own = git_folder(root).filter(|folder| !folder.starts_with(root))?;
        if rules.forbids(&own) || !layout::is_git_folder(&own) {
            return None;
        }
        Some(match common_folder(&own) {
            Some(common) if is_linked_to(root, &own, &common) => Self::Linked { common },
            None if is_submodule_at(root, &own) => Self::Submodule { own },
            _ => Self::Unconfirmed { named: own },
        })
    }

    fn enclosing(root: &Path) -> Option<Self> {
        root.ancestors().skip(1).find_map(|top| {
            let own = git_folder(top).filter(|folder| layout::is_git_folder(folder))?;
            Some(Self::Enclosing {
                top: top.to_owned(),
                common: common_folder(&own).unwrap_or(own),
            })
        })
    }

    /// The folder that commands get as if it lay in the workspace.
    pub fn granted_folder(&self) -> Option<&Path> {
        match self {
            Self::Linked { common } => Some(common),
            Self::Submodule { own } => Some(own),
            Self::Unconfirmed { .. } | Self::Enclosing { .. } => None,
        }
    }
}

/// The `.git` files of the linked work trees of the repository that `folder` belongs to.
pub fn linked_gitfiles(folder: &Path) -> Vec<PathBuf> {
    let Some(own) = folder.ancestors().find_map(git_folder) else {
        return Vec::new();
    };
    let common = common_folder(&own).unwrap_or(own);
    let Ok(entries) = common.join("worktrees").read_dir() else {
        return Vec::new();
    };
    let confirmed_gitfile = |own: PathBuf| {
        let gitfile = backlink(&own)?.canonicalize().ok()?;
        // A command can write the backlink, so it counts only if the work tree agrees.
        (git_folder(gitfile.parent()?)? == own && gitfile.ends_with(".git")).then_some(gitfile)
    };
    entries
        .flatten()
        .map(|entry| entry.path())
        .filter_map(confirmed_gitfile)
        .collect()
}

/// The `.git` file that the git folder of a linked work tree names.
fn backlink(own: &Path) -> Option<PathBuf> {
    let bytes = read_file(&own.join("gitdir")).ok()?;
    Some(own.join(layout::path_in(&bytes)))
}

fn git_folder(work_tree: &Path) -> Option<PathBuf> {
    let dot_git = Some(work_tree.join(".git")).filter(|path| path.exists())?;
    let dot_git = dot_git.canonicalize().ok()?;
    if dot_git.is_dir() {
        return Some(dot_git);
    }
    let bytes = read_file(&dot_git).ok()?;
    let target = layout::gitfile_target(&bytes)?;
    work_tree.join(target).canonicalize().ok()
}

fn common_folder(own: &Path) -> Option<PathBuf> {
    let bytes = read_file(&own.join("commondir")).ok()?;
    own.join(layout::path_in(&bytes)).canonicalize().ok()
}

/// A writer can change `own`, so the common folder counts only if it is where git always puts it.
fn is_linked_to(root: &Path, own: &Path, common: &Path) -> bool {
    let Some(named) = backlink(own) else {
        return false;
    };
    let points_back =
        named.ends_with(".git") && named.parent().is_some_and(|folder| leads_to(folder, root));
    points_back && own.parent() == Some(&common.join("worktrees"))
}

fn is_submodule_at(root: &Path, own: &Path) -> bool {
    let texts = ["config", "config.worktree"]
        .into_iter()
        .filter_map(|name| read_file(&own.join(name)).ok());
    let last = texts
        .flat_map(|text| config::settings(&text))
        .rfind(|setting| setting.is_core("worktree"));
    last.is_some_and(|setting| leads_to(&own.join(setting.path()), root))
}

/// A link inside the workspace does not count: a command could turn a nested work tree into a link
/// to the top.
fn leads_to(path: &Path, root: &Path) -> bool {
    let mut through_workspace = false;
    let resolved = crate::walk::resolve(path, &mut |link| {
        through_workspace |= link.starts_with(root)
    });
    !through_workspace && resolved.is_some_and(|resolved| resolved == root)
}
