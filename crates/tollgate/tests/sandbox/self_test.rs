//! The self-test that each backend must pass, and what is said when none does.

use super::rig::{Rig, assert_has};
use crate::common::finish;

/// Runs what follows `--`, as it is.
const OPEN_BWRAP: &str = r#"[ "$1" = --version ] && exec echo bubblewrap 0.12.0
while [ "$1" != -- ]; do shift; done; shift; exec "$@""#;

/// Answers as Podman does, and runs what follows the root folder, as it is.
const OPEN_PODMAN: &str = r#"case $1 in
info) echo '{"version": {"Version": "5.0.0"}, "host": {"serviceIsRemote": true}}' ;;
run) while [ "$1" != an-image ]; do shift; done; shift; exec "$@" ;;
esac"#;

fn with_stand_in(backend: &'static str, name: &str, script: &str) -> Rig {
    let mut rig = Rig::new(backend);
    replace(&rig, name, script);
    rig.variables
        .push(("PATH", "@ROOT@/bin:/usr/bin:/bin".into()));
    rig
}

fn replace(rig: &Rig, name: &str, script: &str) {
    rig.write_program("new.sh", rig.fill(&format!("#!/bin/sh\n{script}\n")));
    rig.bash(&format!("install -D ../new.sh ../bin/{name}"));
}

#[track_caller]
fn assert_refused(rig: &Rig, cause: &str) {
    let reply = rig.run("writer", "echo ran > ran");
    assert_eq!(reply["layer"], 5, "{reply}");
    assert_has(&reply["error"], cause);
    assert!(!rig.path("ws/ran").exists());
}

#[test]
fn doctor_shows_each_result() {
    for backend in ["auto", "landlock"] {
        let rig = Rig::new(backend);
        let report = finish(&mut rig.runtime(&["--json", "doctor"]), "").json();
        let mut findings = report["findings"].as_array().unwrap().iter();
        let sandbox = findings.find(|it| it["topic"] == "sandbox").unwrap();
        let passes = sandbox.to_string().matches("self-test passed").count();
        assert_eq!((&sandbox["ok"], passes), (&true.into(), 8), "{sandbox}");
    }
}

#[test]
fn a_program_that_confines_nothing_is_refused() {
    let bwrap = with_stand_in("bubblewrap", "bwrap", OPEN_BWRAP);
    let podman = with_stand_in("container", "podman", OPEN_PODMAN);
    podman.set("sandbox.container.image = 'an-image'");
    for rig in [&bwrap, &podman] {
        assert_refused(rig, "failed the self-test");
        let report = rig.doctor();
        assert_eq!(report.status, Some(1));
        for promise in [
            "a reader cannot write in the workspace",
            "no command can write outside",
            "no command can change a mode or a time outside",
            "no command can read outside",
            "no command can read a hidden file",
        ] {
            let line = format!("self-test FAILED: {promise}");
            assert!(report.stdout.contains(&line), "{report:?}");
        }
    }
    // `bwrap` is started on the session's network, so only the other reaches the listener.
    assert_refused(&podman, "no command can connect to a listener");
}

#[test]
fn a_program_that_runs_nothing_is_refused() {
    let rig = with_stand_in("bubblewrap", "bwrap", "exit 0");
    assert_refused(&rig, "bubblewrap cannot be used");
    replace(&rig, "bwrap", "echo finished");
    assert_refused(&rig, "bubblewrap cannot be used");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_pass_is_remembered_until_the_program_changes() {
    let counting = "echo >> @ROOT@/starts; exec /usr/bin/bwrap \"$@\"";
    let rig = with_stand_in("bubblewrap", "bwrap", counting);
    let starts_of = |work: &dyn Fn()| {
        rig.write("starts", "");
        work();
        rig.read("starts").len()
    };
    let command = || drop(rig.output("reader", "true"));
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let later = if status.contains("Seccomp:\t2") { 3 } else { 1 };
    assert_eq!((starts_of(&command), starts_of(&command)), (3, later));
    assert!(starts_of(&|| drop(rig.doctor())) >= 2);
    replace(&rig, "bwrap", OPEN_BWRAP);
    assert_refused(&rig, "failed the self-test");
}

#[test]
#[ignore = "needs bubblewrap"]
fn doctor_names_a_bubblewrap_with_a_known_escape() {
    for (version, is_named) in [("0.11.2", true), ("0.12.0", false), ("1.0", false)] {
        let script = format!(
            "[ \"$1\" = --version ] && exec echo bubblewrap {version}; exec /usr/bin/bwrap \"$@\""
        );
        let report = with_stand_in("bubblewrap", "bwrap", &script).doctor();
        assert_eq!(report.status, Some(0), "{report:?}");
        assert_eq!(report.stdout.contains("CVE-2026-87766"), is_named);
    }
}

#[test]
fn having_no_backend_is_said_once_at_start_up() {
    let rig = Rig::new("seatbelt");
    let done = finish(&mut rig.runtime(&["mcp"]), "");
    let notices = done.stderr.matches("no sandbox works here").count();
    assert!(
        notices == 1 && done.stderr.contains("only macOS"),
        "{done:?}"
    );
    assert_refused(&rig, "only macOS has it");
    let done = finish(&mut Rig::new("auto").runtime(&["mcp"]), "");
    assert_eq!(done.stderr, "");
}

#[test]
fn doctor_gives_a_remedy_where_a_filter_refuses_namespaces() {
    let mut rig = Rig::new("auto");
    rig.add_probe();
    rig.wrapper = Some("without-namespaces");
    let report = rig.doctor();
    let remedies = report.stdout.matches("seccomp=unconfined").count();
    assert_eq!((report.status, remedies), (Some(0), 1), "{report:?}");
}
