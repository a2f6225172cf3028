//! Finds out in one system call that a path holds no link, which spares one call for each name.

use std::path::{Component, Path};

/// Whether anything lies at `path`, if that is absolute and leads through no link and no `..`.
/// `None` means that it may do so, and must be followed name by name.
pub fn exists_directly(path: &Path) -> Option<bool> {
    if !path.is_absolute() || path.components().any(|it| it == Component::ParentDir) {
        return None;
    }
    probe(path)
}

#[cfg(target_os = "linux")]
fn probe(path: &Path) -> Option<bool> {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

    let flags = OFlags::PATH | OFlags::CLOEXEC;
    match openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
        Ok(_) => Some(true),
        // A link before the missing name would have been refused first.
        Err(rustix::io::Errno::NOENT) => Some(false),
        Err(_) => None,
    }
}

#[cfg(not(target_os = "linux"))]
fn probe(_: &Path) -> Option<bool> {
    None
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_link_anywhere_gives_no_answer_even_if_it_dangles() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("real")).unwrap();
        std::os::unix::fs::symlink("real", root.join("link")).unwrap();
        std::os::unix::fs::symlink("absent", root.join("dangling")).unwrap();
        assert_eq!(exists_directly(&root.join("real")), Some(true));
        assert_eq!(exists_directly(&root.join("real/a/b")), Some(false));
        for name in [
            "link",
            "link/",
            "link/a",
            "dangling",
            "dangling/a",
            "absent/../link",
        ] {
            assert_eq!(exists_directly(&root.join(name)), None, "{name}");
        }
    }
}
