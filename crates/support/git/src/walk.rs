//! Visits the protected files in the order in which git comes to them.
//!
//! Each file is read only after its visit. So when a visitor reverts a link or a setting, the files
//! that it led to are left alone.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use crate::config;
use crate::disk::{Disk, Node};
use crate::layout;
use crate::search::Found;

/// The limits of Linux and of git.
const MAX_LINKS: usize = 40;
const MAX_INCLUDE_DEPTH: usize = 10;

/// What a file is to git.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A link on the way to any of the others.
    Link,
    /// A `.git` file, which names the git folder.
    Gitfile,
    /// Names the folder whose hooks and config a linked work tree shares.
    Commondir,
    Config,
    Hook,
    /// The steps that a paused rebase has left.
    RebaseSteps,
    /// A paused rebase's merge strategy.
    Strategy,
}

pub(crate) trait Visitor {
    /// Called with the resolved path of each protected file, even a missing one.
    fn visit(&mut self, path: &Path, role: Role);

    /// The visits that follow belong to a new repository, with this work tree if it has one.
    fn enter(&mut self, _work_tree: Option<&Path>) {}

    /// The visits that follow belong to a repository that keeps its files in this folder.
    fn enter_git_folder(&mut self, _folder: &Path) {}

    /// Any file in this folder would be a hook.
    fn visit_hooks_folder(&mut self, _folder: &Path) {}
}

pub(crate) fn walk(disk: &Disk<'_>, found: &Found, visitor: &mut dyn Visitor) {
    let mut walk = Walk {
        disk,
        visitor,
        visited: BTreeSet::new(),
    };
    // A repository around the workspace may keep its hooks, or part of its config, inside it.
    let around = disk
        .scope
        .root()
        .ancestors()
        .skip(1)
        .filter(|folder| layout::exists(&folder.join(".git")));
    for work_tree in around.chain(found.work_trees.iter().map(PathBuf::as_path)) {
        walk.work_tree(work_tree);
    }
    for folder in &found.git_folders {
        if !walk.visited.contains(folder) {
            walk.visitor.enter(None);
            walk.repository(folder, None);
        }
    }
    walk.user_files();
}

struct Walk<'a> {
    disk: &'a Disk<'a>,
    visitor: &'a mut dyn Visitor,
    /// The git folders so far.
    visited: BTreeSet<PathBuf>,
}

/// What a repository's config files have said so far.
#[derive(Default)]
struct Configured {
    files: BTreeSet<PathBuf>,
    hooks_paths: Vec<PathBuf>,
    work_trees: Vec<PathBuf>,
}

impl Walk<'_> {
    fn work_tree(&mut self, work_tree: &Path) {
        self.visitor.enter(Some(work_tree));
        if let Some(folder) = self.git_folder_of(work_tree) {
            self.repository(&folder, Some(work_tree));
        }
    }

    fn git_folder_of(&mut self, work_tree: &Path) -> Option<PathBuf> {
        let dot_git = self.follow(&work_tree.join(".git"))?;
        // Even an unfinished `.git` counts, since `git init` would adopt its hooks and config.
        if dot_git.is_dir() {
            return Some(dot_git);
        }
        let bytes = self.file(&dot_git, Role::Gitfile)?;
        let folder = self.follow(&work_tree.join(layout::gitfile_target(&bytes)?))?;
        layout::is_git_folder(&folder).then_some(folder)
    }

    fn repository(&mut self, folder: &Path, work_tree: Option<&Path>) {
        self.visited.insert(folder.to_owned());
        self.visitor.enter_git_folder(folder);
        let common = self
            .common_folder(folder)
            .unwrap_or_else(|| folder.to_owned());
        self.file(
            &folder.join("rebase-merge/git-rebase-todo"),
            Role::RebaseSteps,
        );
        self.file(&folder.join("rebase-merge/strategy"), Role::Strategy);
        self.file(&folder.join("rebase-apply/strategy"), Role::Strategy);
        self.file(&folder.join("sequencer/opts"), Role::Config);

        let mut configured = self.user_configs();
        self.config(&common.join("config"), 0, &mut configured);
        self.config(&folder.join("config.worktree"), 0, &mut configured);

        // A hook starts in the work tree, or in the git folder when something is pushed to it.
        let mut starts = vec![folder.to_owned()];
        starts.extend(work_tree.map(Path::to_owned));
        for path in &configured.work_trees {
            starts.extend(self.follow(&folder.join(path)));
        }
        self.hooks(&common.join("hooks"));
        for hooks_path in &configured.hooks_paths {
            for start in &starts {
                self.configured_hooks(start, hooks_path);
            }
        }
    }

    fn common_folder(&mut self, folder: &Path) -> Option<PathBuf> {
        let bytes = self.file(&folder.join("commondir"), Role::Commondir)?;
        let common = self.follow(&folder.join(layout::path_in(&bytes)))?;
        self.visitor.enter_git_folder(&common);
        Some(common)
    }

    /// The user's own config and hooks may be in scope too, even where there is no repository.
    fn user_files(&mut self) {
        self.visitor.enter(None);
        for hooks_path in self.user_configs().hooks_paths {
            if hooks_path.is_absolute() {
                self.configured_hooks(Path::new("/"), &hooks_path);
            }
        }
    }

    fn user_configs(&mut self) -> Configured {
        let mut configured = Configured::default();
        for file in self.disk.scope.user_configs() {
            self.config(file, 0, &mut configured);
        }
        configured
    }

    /// Every include is followed, since its condition may hold later.
    fn config(&mut self, file: &Path, depth: usize, configured: &mut Configured) {
        if depth > MAX_INCLUDE_DEPTH || !configured.files.insert(file.to_owned()) {
            return;
        }
        let Some(bytes) = self.file(file, Role::Config) else {
            return;
        };
        for setting in config::settings(&bytes) {
            let path = self.disk.scope.expand(setting.path());
            if setting.is_include() {
                self.config(&file.with_file_name(path), depth + 1, configured);
            } else if setting.is_core("hookspath") {
                configured.hooks_paths.push(path);
            } else if setting.is_core("worktree") {
                configured.work_trees.push(path);
            }
        }
    }

    fn configured_hooks(&mut self, start: &Path, hooks_path: &Path) {
        let folder = start.join(hooks_path);
        if hooks_path.ends_with(".husky/_")
            && let Some(scripts) = folder.parent()
        {
            // Husky's stubs run the scripts in the folder above them.
            self.hooks(scripts);
        }
        self.hooks(&folder);
    }

    fn hooks(&mut self, folder: &Path) {
        let Some(folder) = self.follow(folder) else {
            return;
        };
        // A folder such as `scripts` holds ordinary work beside the hooks.
        let name = folder
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        if name.contains("hook") || name.contains("husky") || name == "_" {
            self.visitor.visit_hooks_folder(&folder);
            self.all_hooks_in(folder);
        } else {
            for name in layout::hook_names() {
                self.file(&folder.join(name), Role::Hook);
            }
        }
    }

    /// Hooks often run the other files of their folder, so those count too.
    fn all_hooks_in(&mut self, top: PathBuf) {
        let mut pending = vec![top];
        while let Some(folder) = pending.pop() {
            let entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().collect();
            for entry in entries {
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    pending.push(entry.path());
                } else if !layout::is_sample(&entry.path()) {
                    self.file(&entry.path(), Role::Hook);
                }
            }
        }
    }

    /// Visits a file and the links on the way to it, and returns what it then holds.
    fn file(&mut self, path: &Path, role: Role) -> Option<Vec<u8>> {
        for _ in 0..MAX_LINKS {
            let resolved = self.follow(path)?;
            self.visitor.visit(&resolved, role);
            match self.disk.read(&resolved)? {
                Node::File { bytes, .. } => return Some(bytes),
                // The visitor has put a link back, and what that leads to needs a visit too.
                Node::Link(_) => {}
                Node::Opaque { .. } => return None,
            }
        }
        None
    }

    /// Resolves an absolute path, and visits each link before following it.
    fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        resolve(path, &mut |link| self.visitor.visit(link, Role::Link))
    }
}

/// Where an absolute path leads, even if its end is missing. `None` for a loop of links.
pub(crate) fn resolve(path: &Path, on_link: &mut dyn FnMut(&Path)) -> Option<PathBuf> {
    let mut reached = PathBuf::new();
    let mut rest = path.to_owned();
    let mut links = 0;
    loop {
        let mut components = rest.components();
        match components.next() {
            None => return Some(reached),
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) => _ = reached.pop(),
            Some(component) => reached.push(component),
        }
        rest = components.as_path().to_owned();
        if reached.is_symlink() {
            on_link(&reached);
        }
        if let Ok(target) = reached.read_link() {
            links += 1;
            if links > MAX_LINKS {
                return None;
            }
            reached.pop();
            rest = target.join(rest);
        }
    }
}
