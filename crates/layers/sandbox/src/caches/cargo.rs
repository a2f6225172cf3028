//! A workspace's own `CARGO_HOME`.
//!
//! Cargo keeps its cache, its settings and its tokens in one folder. A command gets the settings
//! and the locked crates.

use std::io;
use std::path::{Path, PathBuf};

use super::home::{Manager, Seeder, is_plain};
use crate::policy::readable::is_harmless;

/// A larger git dependency is left to be fetched.
const MAX_REPOSITORY_BYTES: u64 = 512 << 20;

pub(super) const CARGO: Manager = Manager {
    name: "cargo",
    variable: "CARGO_HOME",
    default: ".cargo",
    downloads: "registry",
    lockfile: "Cargo.lock",
    link_settings,
    sources,
    copy_locked,
};

fn link_settings(seeder: &Seeder<'_>) -> io::Result<()> {
    const NAME: &str = "config.toml";
    // Cargo also reads the `.cargo` of each folder above the workspace, and would add it twice.
    let is_above = |above: &Path| seeder.host.rules.root().starts_with(above);
    let is_found = seeder.from.ends_with(".cargo") && seeder.from.parent().is_some_and(is_above);
    let mut files = ["config", NAME]
        .into_iter()
        .map(|name| seeder.from.join(name));
    let wanted = files.find(|file| !is_found && is_harmless(file));
    if seeder.to.read_link_contents(NAME).ok() == wanted {
        return Ok(());
    }
    _ = seeder.to.remove_file(NAME);
    wanted.map_or(Ok(()), |file| seeder.to.symlink_contents(file, NAME))
}

fn sources(seeder: &Seeder<'_>) -> Vec<PathBuf> {
    let mut folders = seeder.entries("registry/cache");
    folders.push("git/db".into());
    folders
}

fn copy_locked(seeder: &Seeder<'_>, text: &str) {
    let registries = seeder.entries("registry/cache");
    let repositories = seeder.entries("git/db");
    for package in text.split("[[package]]") {
        let field = |name: &str| {
            let mut values = package.lines().filter_map(|line| line.strip_prefix(name));
            values.find_map(|value| value.strip_prefix(" = \"")?.strip_suffix('"'))
        };
        let (Some(name), Some(version), Some(source)) =
            (field("name"), field("version"), field("source"))
        else {
            continue;
        };
        if let Some(url) = source.strip_prefix("git+") {
            for folder in repositories.iter().filter(|it| is_repository_of(it, url)) {
                _ = copy_repository(seeder, folder);
            }
        } else if is_plain(name) && is_plain(version) {
            for registry in &registries {
                _ = copy_crate(seeder, registry, name, version);
            }
        }
    }
}

fn copy_crate(seeder: &Seeder<'_>, registry: &Path, name: &str, version: &str) -> io::Result<()> {
    let file = registry.join(format!("{name}-{version}.crate"));
    if !seeder.lacks(&file) {
        return Ok(());
    }
    let index = Path::new("registry/index").join(registry.file_name().unwrap_or_default());
    seeder.copy(&index.join("config.json"))?;
    seeder.copy(
        &index
            .join(".cache")
            .join(index_path(&name.to_ascii_lowercase())),
    )?;
    seeder.copy(&file)
}

/// It is put in place only when it is whole.
fn copy_repository(seeder: &Seeder<'_>, repository: &Path) -> io::Result<()> {
    if seeder.to.exists(repository) {
        return Ok(());
    }
    let (mut files, mut folders, mut bytes) = (Vec::new(), Vec::new(), 0);
    let mut pending = vec![repository.to_owned()];
    while let Some(path) = pending.pop() {
        let found = seeder.from.join(&path).symlink_metadata()?;
        bytes += found.len();
        if found.is_dir() {
            pending.extend(seeder.entries(&path));
            folders.push(path);
        } else {
            files.push(path);
        }
    }
    if bytes > MAX_REPOSITORY_BYTES {
        return Ok(());
    }
    let copied = (folders
        .iter()
        .try_for_each(|folder| seeder.to.create_dir_all(folder)))
    .and_then(|()| files.iter().try_for_each(|file| seeder.copy(file)));
    copied.or_else(|_| seeder.to.remove_dir_all(repository))
}

/// Where a registry's index keeps a crate.
fn index_path(name: &str) -> String {
    let part = |range| name.get(range).unwrap_or_default();
    match name.len() {
        length @ ..3 => format!("{length}/{name}"),
        3 => format!("3/{}/{name}", part(0..1)),
        _ => format!("{}/{}/{name}", part(0..2), part(2..4)),
    }
}

/// Cargo names the folder after the last part of the URL, and adds a hash.
fn is_repository_of(folder: &Path, url: &str) -> bool {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    let last = path
        .trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or_default();
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit_once('-')
        .is_some_and(|(stem, _)| stem.eq_ignore_ascii_case(last.trim_end_matches(".git")))
}
