//! Why this system refuses user namespaces, and the commands that change that.

use std::path::Path;

use crate::settings::Choice;

/// The profile that the Debian package ships, for a program at [`PACKAGED`].
const SHIPPED_PROFILE: &str = "/usr/share/tollgate/apparmor/tollgate";
const PACKAGED: &str = "/usr/bin/tollgate";
/// In the status of a process that runs under a seccomp filter.
const FILTERED: &str = "Seccomp:\t2";

/// What decides whether this process may confine another, besides the lines of its status.
const CIRCUMSTANCES: [&str; 4] = [
    "/proc/self/attr/current",
    "/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
    "/proc/sys/kernel/unprivileged_userns_clone",
    "/proc/sys/user/max_user_namespaces",
];

/// For a backend that has failed: each cause that shows on this machine, and then its remedy.
pub(crate) fn remedies(failed: Choice) -> Vec<String> {
    if matches!(
        failed,
        Choice::Landlock | Choice::Container | Choice::Seatbelt
    ) {
        return Vec::new();
    }
    let program = std::env::current_exe().unwrap_or_default();
    remedies_in(Path::new("/"), &program)
}

/// A text that differs after a boot, and so with another kernel, or under other restrictions.
///
/// Nothing shows what a seccomp filter refuses. Our own backends try that as they are found, so
/// there is no such text only for one that `has_program`.
pub(crate) fn circumstances(has_program: bool) -> Option<String> {
    let read = |file: &str| std::fs::read_to_string(file).ok();
    let mut text = read("/proc/sys/kernel/random/boot_id")?;
    text.extend(CIRCUMSTANCES.map(|file| read(file).unwrap_or_default()));
    text.extend(read("/proc/self/uid_map"));
    let is_restriction = |line: &&str| line.starts_with("Seccomp") || line.starts_with("CapEff");
    text.extend(read("/proc/self/status")?.lines().filter(is_restriction));
    (!has_program || !text.contains(FILTERED)).then_some(text)
}

/// The remedies for the system at `root`, and a tollgate at `program`.
fn remedies_in(root: &Path, program: &Path) -> Vec<String> {
    let read = |name: &str| std::fs::read_to_string(root.join(name)).unwrap_or_default();
    let setting = |name: &str| read(&format!("proc/sys/{}", name.replace('.', "/")));
    let mut lines = Vec::new();
    for (name, value) in [
        ("kernel.unprivileged_userns_clone", 1),
        ("user.max_user_namespaces", 16384),
    ] {
        if setting(name).trim() == "0" {
            lines.push(format!("{name} is 0, which refuses namespaces; run:"));
            lines.push(format!(
                "  echo '{name} = {value}' | sudo tee -a /etc/sysctl.d/90-tollgate.conf \
                 && sudo sysctl --system"
            ));
        }
    }
    let restriction = "kernel.apparmor_restrict_unprivileged_userns";
    let has_profile = read("proc/self/attr/current").starts_with("tollgate");
    if setting(restriction).trim() == "1" && !has_profile {
        lines.push(format!(
            "AppArmor refuses namespaces to a program with no profile ({restriction}); run:"
        ));
        lines.extend(load_profile(root, program));
    }
    if read("proc/self/status").contains(FILTERED) {
        let markers = [".dockerenv", "run/.containerenv"];
        lines.push(seccomp(markers.iter().any(|name| root.join(name).exists())).into());
    }
    if root.join("proc/self/ns").exists() && !root.join("proc/self/ns/user").is_symlink() {
        lines.push("this kernel has no user namespaces; use one with CONFIG_USER_NS=y".into());
    }
    lines
}

/// The commands that give `program` a profile.
fn load_profile(root: &Path, program: &Path) -> Vec<String> {
    let shipped = root.join(SHIPPED_PROFILE.trim_start_matches('/'));
    if program == Path::new(PACKAGED) && shipped.exists() {
        return vec![
            format!("  sudo install -m 644 {SHIPPED_PROFILE} /etc/apparmor.d/tollgate"),
            "  sudo apparmor_parser -r /etc/apparmor.d/tollgate".into(),
        ];
    }
    // Any other character could mean something to the shell or to AppArmor.
    let is_plain = |path: &&str| {
        let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "/._-".contains(letter);
        path.starts_with('/') && path.chars().all(is_safe)
    };
    let mut lines = Vec::new();
    let path = program.to_str().filter(is_plain).unwrap_or_else(|| {
        lines.push("  sudo install \"$(command -v tollgate)\" /usr/local/bin/".into());
        "/usr/local/bin/tollgate"
    });
    // Each copy of the program gets its own name, so that no profile replaces another.
    let name = format!("tollgate{}", path.replace('/', "."));
    lines.push(format!(
        "  echo 'abi <abi/4.0>, profile {name} {path} flags=(unconfined) {{ userns, }}' \
         | sudo tee /etc/apparmor.d/{name}"
    ));
    lines.push(format!("  sudo apparmor_parser -r /etc/apparmor.d/{name}"));
    lines
}

fn seccomp(is_in_container: bool) -> &'static str {
    if is_in_container {
        "this container's seccomp filter may refuse namespaces; start it with --security-opt \
         seccomp=unconfined --security-opt apparmor=unconfined --security-opt \
         systempaths=unconfined (for Podman, unmask=ALL)"
    } else {
        "tollgate runs under a seccomp filter, which may refuse namespaces; take \
         RestrictNamespaces= and SystemCallFilter= out of its systemd unit, or start its \
         container with --security-opt seccomp=unconfined"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UBUNTU: (&str, &str) = (
        "proc/sys/kernel/apparmor_restrict_unprivileged_userns",
        "1\n",
    );

    fn advice(files: &[(&str, &str)], program: &str) -> String {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let file = root.path().join(name);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, text).unwrap();
        }
        remedies_in(root.path(), Path::new(program)).join("\n")
    }

    #[test]
    fn each_cause_has_its_remedy() {
        let filtered = ("proc/self/status", "Name:\ttollgate\nSeccomp:\t2\n");
        let cases: [(&[(&str, &str)], &str); 6] = [
            (
                &[("proc/sys/kernel/unprivileged_userns_clone", "0\n")],
                "echo 'kernel.unprivileged_userns_clone = 1' | sudo tee",
            ),
            (
                &[("proc/sys/user/max_user_namespaces", "0\n")],
                "echo 'user.max_user_namespaces = 16384' | sudo tee",
            ),
            (
                &[UBUNTU, ("usr/share/tollgate/apparmor/tollgate", "")],
                "sudo install -m 644 /usr/share/tollgate/apparmor/tollgate",
            ),
            (&[filtered, (".dockerenv", "")], "systempaths=unconfined"),
            (&[filtered], "RestrictNamespaces="),
            (&[("proc/self/ns/mnt", "")], "CONFIG_USER_NS"),
        ];
        for (files, remedy) in cases {
            let advice = advice(files, PACKAGED);
            assert!(advice.contains(remedy), "{advice}");
        }
    }

    #[test]
    fn nothing_is_advised_where_nothing_refuses() {
        let files = [
            ("proc/sys/user/max_user_namespaces", "3000\n"),
            ("proc/self/status", "Seccomp:\t0\n"),
            ("proc/self/attr/current", "tollgate (unconfined)\n"),
            UBUNTU,
        ];
        assert_eq!(advice(&files, PACKAGED), "");
    }

    #[test]
    fn a_profile_names_the_program_only_if_its_path_is_plain() {
        let plain = advice(&[UBUNTU], "/home/ann/.cargo/bin/tollgate");
        assert!(plain.contains(" /home/ann/.cargo/bin/tollgate flags=(unconfined) { userns, }"));
        let odd = advice(&[UBUNTU], "/home/o'neil/**/tollgate");
        assert!(odd.contains(" /usr/local/bin/tollgate flags") && !odd.contains("neil"));
    }
}
