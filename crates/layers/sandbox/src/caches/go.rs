//! A workspace's own `GOPATH`, which holds Go's modules, its checksum database and what
//! `go install` builds.

use std::path::PathBuf;

use super::home::{Manager, Seeder, is_plain};

/// Go unpacks a module from here, and holds it to `go.sum`.
const ARCHIVES: &str = "pkg/mod/cache/download";

pub(super) const GO: Manager = Manager {
    name: "go",
    variable: "GOPATH",
    default: "go",
    downloads: "pkg/mod",
    lockfile: "go.sum",
    link_settings: |_| Ok(()),
    sources: |seeder| seeder.entries(ARCHIVES),
    copy_locked,
};

fn copy_locked(seeder: &Seeder<'_>, text: &str) {
    let files = text.lines().filter_map(files_of).flatten();
    for file in files.filter(|file| seeder.lacks(file)) {
        _ = seeder.copy(&file);
    }
}

/// A line is `MODULE VERSION HASH`, or has `VERSION/go.mod` where only that file is needed.
fn files_of(line: &str) -> Option<Vec<PathBuf>> {
    let mut words = line.split_whitespace();
    let (module, version) = (words.next()?, words.next()?);
    let (version, extensions) = match version.strip_suffix("/go.mod") {
        Some(version) => (version, ["mod", "info"]),
        None => (version, ["zip", "ziphash"]),
    };
    if !module.split('/').chain([version]).all(is_plain) {
        return None;
    }
    let stem = escape(&format!("{ARCHIVES}/{module}/@v/{version}"));
    let files = extensions.map(|extension| format!("{stem}.{extension}").into());
    Some(files.into())
}

/// Go spells `A` as `!a`, for file systems that ignore case.
fn escape(path: &str) -> String {
    let mut escaped = String::new();
    for letter in path.chars() {
        escaped.extend(letter.is_ascii_uppercase().then_some('!'));
        escaped.push(letter.to_ascii_lowercase());
    }
    escaped
}
