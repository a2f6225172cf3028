//! Which repository a file belongs to.

use std::collections::BTreeMap;
use std::path::Path;

/// Groups files by the nearest repository around each. Those in none, or in `.git` itself, are left
/// out.
pub(super) fn by_work_tree<'a>(
    files: impl Iterator<Item = &'a Path>,
) -> BTreeMap<&'a Path, Vec<&'a Path>> {
    let mut groups: BTreeMap<&Path, Vec<&Path>> = BTreeMap::new();
    for file in files.filter(|file| !file.iter().any(|part| part == ".git")) {
        if let Some(work_tree) = file.ancestors().find(|folder| folder.join(".git").exists()) {
            groups.entry(work_tree).or_default().push(file);
        }
    }
    groups
}
