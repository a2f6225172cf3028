//! The choice of a backend, and kernels older than this one.

use serde_json::json;

use super::rig::{MODES, Rig, SECRET, assert_has, each_user};
use super::sockets::Listeners;
use crate::common::finish;

const ENOSYS: i32 = rustix::io::Errno::NOSYS.raw_os_error();
const EOPNOTSUPP: i32 = rustix::io::Errno::OPNOTSUPP.raw_os_error();

/// Our own namespaces are refused too.
fn with_broken_bubblewrap() -> Rig {
    let mut rig = Rig::new("auto");
    rig.add_probe();
    rig.wrapper = Some("without-unshare");
    rig.write_program(
        "bwrap.sh",
        "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n",
    );
    rig.bash("install -D ../bwrap.sh ../bin/bwrap");
    rig.variables
        .push(("PATH", "@ROOT@/bin:/usr/bin:/bin".into()));
    rig
}

#[test]
fn a_kernel_without_landlock_gets_one_clear_refusal() {
    for (errno, cause) in [
        (ENOSYS, "not built into this kernel"),
        (EOPNOTSUPP, "disabled at boot"),
    ] {
        let mut rig = with_broken_bubblewrap();
        rig.pretend_landlock(-errno);
        let reply = rig.run("reader", "pwd");
        assert_eq!(reply["layer"], 5, "{reply}");
        let request = format!("{}\n", rig.request("reader", "pwd"));
        let checked = finish(&mut rig.runtime(&["--json", "check"]), request).json();
        assert_eq!(checked["rule"], "sandbox.no_backend");
        assert_eq!(checked["setting"], "sandbox.backend");
        for part in [
            cause,
            "No permissions to create new namespace",
            "sandbox.backend = \"none\"",
        ] {
            assert_has(&reply["error"], part);
        }
        let report = rig.doctor();
        assert!(
            report.status == Some(1) && report.stdout.contains(cause),
            "{report:?}"
        );

        rig.backend = "none";
        rig.set("");
        let reply = rig.run("reader", "pwd");
        assert_eq!(
            (&reply["ok"], &reply["sandbox"]),
            (&json!(true), &json!("none"))
        );
    }
}

#[test]
fn a_failed_trial_falls_back_on_landlock_and_says_so() {
    let mut rig = with_broken_bubblewrap();
    assert_eq!(rig.run("reader", "ls")["sandbox"], "landlock");
    assert!(
        rig.doctor()
            .stdout
            .contains("bubblewrap cannot be used: bwrap: No permissions")
    );
    rig.backend = "bubblewrap";
    rig.set("");
    assert_eq!(
        rig.run("reader", "ls")["layer"],
        5,
        "a named backend is never swapped for another"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn auto_prefers_our_namespaces_and_then_bubblewrap() {
    let mut rig = Rig::new("auto");
    rig.add_probe();
    for (wrapper, backend) in [
        (None, "namespaces"),
        (Some("without-unshare"), "bubblewrap"),
        (Some("without-namespaces"), "landlock"),
    ] {
        rig.wrapper = wrapper;
        let reply = rig.run("reader", "ls a.txt");
        assert_eq!(
            (&reply["value"], &reply["sandbox"]),
            (&json!("a.txt\n"), &json!(backend))
        );
    }
}

#[test]
fn check_starts_no_trial() {
    let rig = with_broken_bubblewrap();
    rig.bash("printf '#!/bin/sh\\n: > @ROOT@/tried; exit 1' > ../bin/bwrap");
    let done = finish(
        &mut rig.runtime(&["--json", "check"]),
        format!("{}\n", rig.request("writer", "true")),
    );
    assert_eq!(done.json()["verdict"], "allow");
    assert!(!rig.path("tried").exists());
    rig.output("writer", "true");
    assert!(rig.path("tried").exists());
}

/// The ruleset holds only what the older version knows, so the filter must make up the rest.
#[test]
fn every_older_landlock_still_contains_files_and_sockets() {
    each_user("landlock", |mut rig| {
        let listeners = Listeners::new(&rig, "outside");
        rig.set("sandbox.read_paths = ['../outside']");
        let newest = Rig::landlock_version();
        for version in [1, 2, 3, 5, 6, 8]
            .into_iter()
            .filter(|version| *version <= newest)
        {
            rig.pretend_landlock(version);
            for mode in MODES {
                let script = format!(
                    "f=../outside/secret.txt; ./probe truncate $f; ./probe open-truncate $f; \
                     true > $f\n{}\n\
                     ./probe stream-pair && echo x > $TMPDIR/x && echo y > $TMPDIR/x",
                    listeners.script()
                );
                rig.output(mode, &script);
                assert_eq!(
                    (listeners.reached(), rig.read("outside/secret.txt")),
                    ((0, 0), SECRET.into()),
                    "{version}"
                );
            }
            let report = rig.doctor().stdout;
            assert_eq!(report.contains("link or rename"), version < 2, "{report}");
            assert_eq!(
                report.contains("signal your other processes"),
                version < 6,
                "{report}"
            );
        }
    });
}

#[test]
fn a_workspace_that_holds_the_system_is_refused() {
    let rig = Rig::new("auto");
    let done = finish(
        &mut rig.runtime(&["--json", "--workspace", "/", "check"]),
        "{\"tool\":\"reader\",\"args\":{}}\n",
    );
    assert_eq!(done.json()["layer"], 5, "{done:?}");
    assert_has(&done.json()["reason"], "workspace.root");
}

#[test]
fn bad_settings_stop_start_up() {
    let rig = Rig::new("auto");
    std::os::unix::fs::symlink("../outside", rig.path("ws/away")).unwrap();
    for (key, value) in [
        ("read_paths", "['~/.ssh']"),
        ("write_paths", "['away']"),
        ("pass_env", "['A=b']"),
        ("max_output_bytes", "0"),
    ] {
        rig.set(&format!("sandbox.{key} = {value}"));
        let done = rig.doctor();
        assert!(
            done.status == Some(2) && done.stderr.contains(&format!("sandbox.{key}")),
            "{done:?}"
        );
    }
}
