//! A view and a network, in Seatbelt's profile language.
//!
//! No path is written into the text. Each is a parameter, so no character in it can end a string.
//! Among the rules for one operation, the last that matches decides.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::policy::view::{Access, View};

/// What every program needs. It names no service that acts for its caller, such as the launcher,
/// the keychain or the pasteboard, and no sysctl that shows another process's variables.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(deny process-info*)
(allow process-info* (target same-sandbox))
(allow signal (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax") (sysctl-name "kern.hostname") (sysctl-name "kern.version")
  (sysctl-name "kern.maxfilesperproc") (sysctl-name "kern.maxproc") (sysctl-name "kern.ngroups")
  (sysctl-name "kern.usrstack64") (sysctl-name "kern.secure_kernel") (sysctl-name "vm.loadavg")
  (sysctl-name "sysctl.proc_translated"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem)
(allow file-read* (literal "/"))
(allow file-read-metadata (vnode-type DIRECTORY) (vnode-type SYMLINK))
(allow file-read*
  (subpath "/System/Library") (subpath "/System/Cryptexes")
  (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/Library/Apple")
  (subpath "/Library/Developer") (subpath "/Library/Frameworks") (subpath "/Library/Java")
  (subpath "/Applications/Xcode.app") (subpath "/private/var/select")
  (subpath "/private/var/db/timezone") (subpath "/private/var/db/dyld"))
(deny file-link)
"#;

/// They come after the view, which may hide `/dev`. Only a terminal that it made can be opened.
const DEVICES: &str = r#"(allow file-read* (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow pseudo-tty)
(allow file-read* file-write-data file-ioctl (literal "/dev/tty") (literal "/dev/ptmx"))
(allow file-read* file-write-data
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))
"#;

/// Programs ask this service whether a certificate is trusted.
const TRUST: &str = "(allow mach-lookup (global-name \"com.apple.trustd.agent\"))\n";

/// Internet sockets and the resolver, but no other program's Unix socket.
const WHOLE_NETWORK: &str = r#"(allow network-outbound (remote ip "*:*"))
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
(allow system-socket (socket-domain AF_SYSTEM) (socket-domain AF_ROUTE))
(allow sysctl-read (sysctl-name-prefix "net.routetable."))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd"))
"#;

/// What a command may connect to.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    Nothing,
    /// One port of this machine.
    Port(u16),
    Everything,
}

pub(super) struct Profile {
    pub(super) text: String,
    /// The values of the parameters `P0`, `P1` and so on.
    pub(super) paths: Vec<PathBuf>,
}

impl Profile {
    pub(super) fn new(view: &View, reach: Reach) -> Self {
        let mut profile = Self {
            text: BASE.into(),
            paths: Vec::new(),
        };
        for (path, access) in view.entries() {
            let rules: &[&str] = match access {
                Access::Hidden => &["deny file-read* file-write* file-link"],
                Access::Read => &["allow file-read*", "deny file-write* file-link"],
                Access::Write => &["allow file-read* file-write* file-link"],
            };
            profile.add(rules, "subpath", path);
        }
        for folder in fixed_folders(view) {
            let rules = ["deny file-write-unlink file-write-create"];
            profile.add(&rules, "literal", folder);
        }
        profile.text += DEVICES;
        profile.connect(reach);
        profile
    }

    fn add(&mut self, rules: &[&str], filter: &str, path: &Path) {
        let number = self.paths.len();
        self.paths.push(path.into());
        for rule in rules {
            self.text += &format!("({rule} ({filter} (param \"P{number}\")))\n");
        }
    }

    fn connect(&mut self, reach: Reach) {
        match reach {
            Reach::Nothing => return,
            Reach::Port(port) => {
                self.text +=
                    &format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n");
            }
            Reach::Everything => self.text += WHOLE_NETWORK,
        }
        self.text += TRUST;
    }
}

/// Rules go by path, so moving a folder would take what lies in it out from under its rule. And a
/// writable folder that was replaced by a link would lead the runtime elsewhere.
fn fixed_folders(view: &View) -> BTreeSet<&Path> {
    let ways = view.entries().flat_map(|(path, _)| path.ancestors());
    ways.filter(|step| view.access(step) == Access::Write)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn view(entries: &[(&str, Access)]) -> View {
        let mut view = View::default();
        for (path, access) in entries {
            view.set(Path::new(path), *access);
        }
        view
    }

    /// The rules that name a path, with its value put in.
    fn path_rules(view: &View) -> Vec<String> {
        let Profile { mut text, paths } = Profile::new(view, Reach::Nothing);
        for (number, path) in paths.iter().enumerate() {
            let value = format!("<{}>", path.display());
            text = text.replace(&format!("(param \"P{number}\")"), &value);
        }
        let rules = text.lines().filter(|line| line.contains('<'));
        rules.map(Into::into).collect()
    }

    #[test]
    fn a_hidden_path_is_denied_last_and_its_folders_cannot_move() {
        let view = view(&[("/w/a/key", Access::Hidden), ("/w", Access::Write)]);
        let expected = [
            "(allow file-read* file-write* file-link (subpath </w>))",
            "(deny file-read* file-write* file-link (subpath </w/a/key>))",
            "(deny file-write-unlink file-write-create (literal </w>))",
            "(deny file-write-unlink file-write-create (literal </w/a>))",
        ];
        assert_eq!(path_rules(&view), expected);
    }

    #[test]
    fn a_reader_is_allowed_no_write() {
        let expected = [
            "(allow file-read* (subpath </w>))",
            "(deny file-write* file-link (subpath </w>))",
        ];
        assert_eq!(path_rules(&view(&[("/w", Access::Read)])), expected);
    }

    #[test]
    fn no_path_changes_the_text() {
        let of = |path| Profile::new(&view(&[(path, Access::Write)]), Reach::Everything);
        let odd = "/a,b:c=\\\"))\n(allow default);'";
        assert_eq!(of(odd).text, of("/plain").text);
        assert!(of(odd).paths.iter().all(|path| path == Path::new(odd)));
        let text = of(odd).text;
        assert_eq!(text.matches('(').count(), text.matches(')').count());
    }

    #[test]
    fn only_the_proxy_is_reached() {
        let network = |reach| {
            let text = Profile::new(&View::default(), reach).text;
            let rules = text.lines().filter(|line| line.contains("network-"));
            rules.collect::<String>()
        };
        assert_eq!(network(Reach::Nothing), "");
        assert_eq!(
            network(Reach::Port(3128)),
            "(allow network-outbound (remote tcp \"localhost:3128\"))"
        );
        assert!(network(Reach::Everything).contains("(remote ip \"*:*\")"));
    }
}
