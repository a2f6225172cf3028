//! The system's programs, headers, libraries and docs. Every command may read them, so a tool may
//! name them too.

use std::path::Path;

const FOLDERS: [&str; 7] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
];
/// Where some systems keep settings, data and home folders under /usr.
const EXCEPT: [&str; 4] = ["/usr/etc", "/usr/local/etc", "/usr/local/var", "/usr/home"];
/// Debian and Fedora reach many programs, libraries and manual pages through the links here.
const ALTERNATIVES: &str = "/etc/alternatives";

/// Whether a resolved path is one of the system's files, and not in `home`.
pub(crate) fn holds(resolved: &Path, home: Option<&Path>) -> bool {
    let is_under = |folder: &&str| resolved.starts_with(folder);
    // A service's home may be `/`, or a system folder itself.
    let is_users = |home: &Path| home.components().count() > 2 && resolved.starts_with(home);
    FOLDERS.iter().any(is_under) && !EXCEPT.iter().any(is_under) && !home.is_some_and(is_users)
}

pub(crate) fn is_alternative(link: &Path) -> bool {
    link.parent() == Some(Path::new(ALTERNATIVES))
}
