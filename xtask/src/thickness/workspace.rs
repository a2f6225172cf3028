//! Finds a workspace's crates, and the files of each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Dependency, DependencyKind, MetadataCommand, Package};
use walkdir::WalkDir;

pub(super) struct Crate {
    pub(super) package: Package,
    pub(super) folder: PathBuf,
}

pub(super) struct Workspace {
    pub(super) root: PathBuf,
    /// The members, by name.
    pub(super) crates: BTreeMap<String, Crate>,
    /// Every `.rs` file under its real path, with the name of its crate if it lies in one.
    pub(super) files: BTreeMap<PathBuf, Option<String>>,
    /// Folders that are not measured, each with the reason.
    pub(super) left_out: BTreeMap<PathBuf, String>,
}

impl Workspace {
    pub(super) fn find(path: &Path) -> Result<Self> {
        let manifest = if path.is_dir() {
            path.join("Cargo.toml")
        } else {
            path.into()
        };
        ensure!(
            manifest.is_file(),
            "there is no {manifest:?}; give the folder of a Cargo workspace or crate"
        );
        // Cargo is not run in that folder, so its toolchain file and its config have no say.
        let mut command = MetadataCommand::new();
        let metadata = command
            .manifest_path(&manifest)
            .no_deps()
            .other_options(["--offline".into()])
            .exec();
        let metadata = metadata.with_context(|| format!("cargo cannot read {manifest:?}"))?;
        let mut crates = BTreeMap::new();
        for package in metadata.packages {
            let folder = package
                .manifest_path
                .parent()
                .context("a manifest has no folder")?
                .canonicalize()?;
            crates.insert(package.name.to_string(), Crate { package, folder });
        }
        let root = metadata.workspace_root.canonicalize()?;
        let mut folders = BTreeMap::from([(root.clone(), None)]);
        folders.extend(
            crates
                .iter()
                .map(|(name, member)| (member.folder.clone(), Some(name.clone()))),
        );

        let mut workspace = Self {
            root,
            crates,
            files: BTreeMap::new(),
            left_out: BTreeMap::new(),
        };
        folders
            .iter()
            .for_each(|(folder, owner)| workspace.walk(folder, owner));
        workspace
            .left_out
            .retain(|folder, _| !folders.contains_key(folder));
        Ok(workspace)
    }

    /// Links are not followed. What a crate really reaches through one is found by way of its
    /// modules.
    fn walk(&mut self, folder: &Path, owner: &Option<String>) {
        let mut entries = WalkDir::new(folder).min_depth(1).into_iter();
        while let Some(entry) = entries.next() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {
                    if is_not_source(entry.path()) {
                        entries.skip_current_dir();
                    } else if entry.path().join("Cargo.toml").is_file() {
                        entries.skip_current_dir();
                        self.left_out
                            .insert(entry.into_path(), "not a member of the workspace".into());
                    }
                }
                Ok(entry)
                    if entry.file_type().is_file()
                        && entry.path().extension() == Some("rs".as_ref()) =>
                {
                    self.files.insert(entry.into_path(), owner.clone());
                }
                Ok(_) => {}
                Err(error) => {
                    let reason = error
                        .io_error()
                        .map_or_else(|| error.to_string(), ToString::to_string);
                    self.left_out
                        .insert(error.path().unwrap_or(folder).into(), reason);
                }
            }
        }
    }

    /// The members that `member` is built with, leaving aside tests and build scripts.
    pub(super) fn dependencies<'a>(
        &'a self,
        member: &'a Crate,
    ) -> impl Iterator<Item = &'a Dependency> {
        let inside = |one: &&Dependency| one.path.is_some() && self.crates.contains_key(&one.name);
        member
            .package
            .dependencies
            .iter()
            .filter(|one| one.kind == DependencyKind::Normal)
            .filter(inside)
    }

    /// The kernel's name, and whether it is only a guess: the member on which most others depend.
    pub(super) fn kernel(&self, given: Option<&str>) -> Result<Option<(String, bool)>> {
        if let Some(name) = given {
            let members = self
                .crates
                .keys()
                .map(String::as_str)
                .collect::<Vec<_>>()
                .join(", ");
            ensure!(
                self.crates.contains_key(name),
                "--kernel {name:?} is none of the members: {members}"
            );
            return Ok(Some((name.into(), false)));
        }
        let named = self
            .crates
            .keys()
            .filter(|name| name.rsplit(['-', '_']).next() == Some("kernel"));
        if let [name] = named.collect::<Vec<_>>()[..] {
            return Ok(Some((name.clone(), false)));
        }
        let mut users = BTreeMap::<&String, BTreeSet<&String>>::new();
        for (name, member) in &self.crates {
            self.dependencies(member)
                .for_each(|used| _ = users.entry(&used.name).or_default().insert(name));
        }
        Ok(users
            .into_iter()
            .max_by_key(|(_, users)| users.len())
            .map(|(name, _)| (name.clone(), true)))
    }

    /// `path` as people would name it.
    pub(super) fn show(&self, path: &Path) -> String {
        let shown = path
            .strip_prefix(&self.root)
            .unwrap_or(path)
            .display()
            .to_string();
        if shown.is_empty() { ".".into() } else { shown }
    }
}

/// Hidden folders, build output and others' code. A module may well be called `target` or `vendor`.
fn is_not_source(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let beside_manifest = || folder.with_file_name("Cargo.toml").is_file();
    name.starts_with('.')
        || name == "node_modules"
        || (matches!(&*name, "target" | "vendor") && beside_manifest())
        || folder.join("CACHEDIR.TAG").is_file()
}
