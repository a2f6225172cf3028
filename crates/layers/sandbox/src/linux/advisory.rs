//! Whether a bubblewrap has the known escape CVE-2026-87766.
//!
//! Before 0.12, it followed links out of the new root while it made mount points. Tollgate has it
//! mount over hidden paths in the workspace, where another command may be making links meanwhile.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::backend::Backend;

const FIXED_IN: (u32, u32) = (0, 12);
const NAMES: [&str; 2] = ["cve-2026-87766", "ghsa-pxhw-h44j-8pfx"];
/// Ubuntu has patched it and then taken the patch out again, so a mention alone proves nothing.
const WITHDRAWALS: [&str; 5] = ["revert", "regression", "drop", "remov", "disabl"];

/// The commands that print the system package's changelog, newest entry first.
const CHANGELOGS: [(&str, &[&str]); 2] = [
    (
        "/bin/gzip",
        &["-dc", "/usr/share/doc/bubblewrap/changelog.Debian.gz"],
    ),
    ("/usr/bin/rpm", &["-q", "--changelog", "bubblewrap"]),
];

/// What `doctor` says if the backend runs a `bwrap` that has the flaw.
pub(crate) fn known_escape(backend: &dyn Backend) -> Option<String> {
    let program = backend
        .program()
        .filter(|_| backend.name() == "bubblewrap")?;
    let printed = output(program, &["--version"])?;
    let version = printed.split_whitespace().nth(1)?;
    let mut numbers = version.split('.').map(str::parse::<u32>);
    if (numbers.next()?.ok()?, numbers.next()?.ok()?) >= FIXED_IN {
        return None;
    }
    let is_packaged = program.canonicalize().ok()? == Path::new("/usr/bin/bwrap");
    let mut changelogs = CHANGELOGS
        .iter()
        .filter_map(|(reader, args)| output(Path::new(reader), args));
    if is_packaged && changelogs.any(|changelog| shows_fix(&changelog)) {
        return None;
    }
    Some(format!(
        "bubblewrap {version} has a known escape, CVE-2026-87766, and no changelog here shows a \
         fix: a command that makes a link in the workspace while another starts may get files \
         created outside it; upgrade to 0.12, or choose another sandbox.backend"
    ))
}

/// Whether the newest entry that names the flaw fixes it.
fn shows_fix(changelog: &str) -> bool {
    let changelog = changelog.to_lowercase();
    // Debian's entries end in a signature, and RPM's start with a star.
    let mut entries = changelog
        .split("\n -- ")
        .flat_map(|entry| entry.split("\n* "));
    entries
        .find(|entry| NAMES.iter().any(|name| entry.contains(name)))
        .is_some_and(|entry| !WITHDRAWALS.iter().any(|word| entry.contains(word)))
}

fn output(program: &Path, args: &[&str]) -> Option<String> {
    let mut command = Command::new(program);
    command.args(args).env_clear().current_dir("/");
    let done = command.stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8_lossy(&done.stdout).into_owned();
    done.status.success().then_some(text)
}

#[cfg(test)]
mod tests {
    use super::shows_fix;

    fn entry(text: &str) -> String {
        format!("bubblewrap (0.9.0-1) stable\n\n  * {text}\n\n -- A <a@example.org>  Monday\n\n")
    }

    #[test]
    fn only_a_fix_that_still_stands_counts() {
        let fix = entry("Backport the fix for CVE-2026-87766");
        let other = entry("Drop an old patch");
        assert!(shows_fix(&fix));
        assert!(shows_fix(&format!("{other}{fix}")));
        assert!(shows_fix("* Mon A - 0.10.0-2\n- Fix GHSA-pxhw-h44j-8pfx\n"));
        assert!(!shows_fix(&other));
        let withdrawal = entry("Revert the patches for CVE-2026-87766");
        assert!(!shows_fix(&format!("{withdrawal}{fix}")));
    }
}
