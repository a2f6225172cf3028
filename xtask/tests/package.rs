//! The Debian package's scripts, run on a temporary root with stand-ins for AppArmor's programs.
#![allow(clippy::unwrap_used, reason = "tests")]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

const INSTALLED: &str = "etc/apparmor.d/tollgate";

fn shipped(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("dist")
        .join(name)
}

/// A system with the package unpacked, whose AppArmor knows the policy version `abi`.
fn system(abi: &str) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    let path = |name: &str| root.path().join(name);
    for folder in ["etc/apparmor.d/abi", "usr/share/tollgate/apparmor", "bin"] {
        fs::create_dir_all(path(folder)).unwrap();
    }
    fs::write(path("etc/apparmor.d/abi").join(abi), "").unwrap();
    let profile = path("usr/share/tollgate/apparmor/tollgate");
    fs::copy(shipped("apparmor-profile"), profile).unwrap();
    symlink("/usr/bin/true", path("bin/aa-enabled")).unwrap();
    symlink("/bin/echo", path("bin/apparmor_parser")).unwrap();
    root
}

/// Returns the arguments that the parser was given.
fn run(script: &str, action: &str, root: &Path) -> String {
    let done = Command::new(shipped(script))
        .arg(action)
        .env("DPKG_ROOT", root)
        .env("PATH", format!("{}/bin:/usr/bin:/bin", root.display()))
        .output()
        .unwrap();
    assert!(done.status.success(), "{done:?}");
    String::from_utf8(done.stdout).unwrap()
}

#[test]
fn the_profile_is_loaded_kept_through_an_upgrade_and_removed() {
    let system = system("4.0");
    let (root, installed) = (system.path(), system.path().join(INSTALLED));
    assert!(run("postinst", "configure", root).starts_with("--replace"));
    assert!(fs::read_to_string(&installed).unwrap().contains("userns,"));
    assert_eq!(run("postrm", "upgrade", root), "");
    assert!(installed.exists());
    assert!(run("postrm", "remove", root).starts_with("--remove"));
    assert!(!installed.exists());
    assert_eq!(run("postrm", "purge", root), "");
}

#[test]
fn an_older_apparmor_is_given_no_profile_that_it_cannot_parse() {
    let system = system("3.0");
    assert_eq!(run("postinst", "configure", system.path()), "");
    assert!(!system.path().join(INSTALLED).exists());
}

#[test]
fn the_unit_delegates_a_cgroup_and_leaves_namespaces_alone() {
    let unit = fs::read_to_string(shipped("tollgate.service")).unwrap();
    let sets = |key: &str| unit.lines().any(|line| line.starts_with(key));
    assert!(sets("Delegate=memory pids"));
    assert!(!sets("RestrictNamespaces") && !sets("SystemCallFilter"));
}
