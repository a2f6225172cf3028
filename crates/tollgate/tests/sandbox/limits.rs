//! Memory, processes, file size and free space. Every load here is small, and ends by itself.

use serde_json::json;

use super::open_session::{ANY_LINE, OpenSession};
use super::rig::{MODES, Rig, assert_has, compile};

under_each_backend!(
    memory_that_is_used_counts_and_memory_that_is_reserved_or_shared_does_not,
    processes_are_counted_wherever_they_hide,
    a_file_stops_at_its_limit,
    commands_are_the_first_that_the_kernel_would_kill,
);

const MIB: u64 = 1 << 20;

#[test]
fn limits_hold_with_no_sandbox_too() {
    processes_are_counted_wherever_they_hide(Rig::new("none"));
    a_file_stops_at_its_limit(Rig::new("none"));
}

fn add_load(rig: &Rig) {
    static LOAD: std::sync::LazyLock<Vec<u8>> =
        std::sync::LazyLock::new(|| compile("load.c", &["-pthread"]));
    rig.write("load", &*LOAD);
    rig.bash("install ../load load");
}

fn memory_that_is_used_counts_and_memory_that_is_reserved_or_shared_does_not(rig: Rig) {
    add_load(&rig);
    rig.set(&format!(
        "{ANY_LINE}sandbox.max_memory_bytes = {}",
        48 * MIB
    ));
    for mode in MODES {
        let reply = rig.run(mode, "echo before; ./load use 100 30");
        assert_has(
            &reply["error"],
            "48 MiB of memory (sandbox.max_memory_bytes)",
        );
        assert_eq!(reply["value"], "before\n");
    }
    let mut session = OpenSession::new(&rig);
    for line in [
        "./load use 30 30 & ./load use 30 30",
        "./load orphan-thread 100 30",
    ] {
        assert_has(&session.shell(line)["error"], "sandbox.max_memory_bytes");
    }
    let job = session.start("./load use 100 30");
    assert_has(&session.wait(job)["error"], "sandbox.max_memory_bytes");
    let reply = session.shell("./load reserve 100000 1 & ./load fork 24 1; wait");
    assert_eq!(reply["ok"], true, "{reply}");
}

fn processes_are_counted_wherever_they_hide(rig: Rig) {
    rig.set("sandbox.max_processes = 12");
    for start in ["sleep 30 &", "(setsid sleep 30 &)"] {
        let reply = rig.run(
            "writer",
            &format!("for n in $(seq 30); do {start}\ndone; sleep 30"),
        );
        assert_has(
            &reply["error"],
            "12 processes and threads (sandbox.max_processes)",
        );
    }
    let in_turn = "for n in $(seq 40); do sleep 0.001; done; sleep 0.1 & sleep 0.1; echo done";
    assert_eq!(rig.output("writer", in_turn), "done\n");
}

fn a_file_stops_at_its_limit(rig: Rig) {
    rig.set(&format!("sandbox.max_file_bytes = {MIB}"));
    let write = "head -c 3000000 /dev/zero > big";
    let lines = [
        format!("exec {write}"),
        format!("{write}; echo went on"),
        format!("trap '' XFSZ; {write}"),
        format!("ulimit -f unlimited; {write}"),
    ];
    for line in lines {
        assert_has(
            &rig.run("writer", &line)["error"],
            "1 MiB (sandbox.max_file_bytes)",
        );
        assert_eq!(rig.path("ws/big").metadata().unwrap().len(), MIB);
    }
    assert_eq!(
        rig.output("writer", "head -c 3000000 /dev/zero | wc -c")
            .trim(),
        "3000000"
    );
}

fn commands_are_the_first_that_the_kernel_would_kill(rig: Rig) {
    let wait = "for n in $(seq 1500); do grep -x 1000 /proc/self/oom_score_adj && exit; \
        sleep 0.02; done; false";
    let mut session = OpenSession::new(&rig);
    let file = format!("/proc/{}/oom_score_adj", session.child.id());
    let before = std::fs::read_to_string(&file).unwrap();
    rig.write("ws/script.sh", wait);
    assert_eq!(session.call("writer", json!({}))["value"], "1000\n");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), before);
}

#[test]
fn under_the_floor_the_agent_can_read_and_delete_but_not_write() {
    let rig = Rig::new("landlock");
    rig.write("ws/old.txt", "old");
    rig.set(&format!(
        "{ANY_LINE}sandbox.min_free_bytes = {}",
        1_u64 << 60
    ));
    let mut session = OpenSession::new(&rig);
    assert_has(
        &session.shell("echo new > a.txt")["error"],
        "sandbox.min_free_bytes",
    );
    let job = json!({ "command": "echo new > a.txt", "background": true });
    assert_has(
        &session.call("shell_exec", job)["error"],
        "sandbox.min_free_bytes",
    );
    assert_eq!(
        session.shell("sleep 0.1; cat a.txt")["value"],
        "hello from a\n"
    );
    assert_eq!(session.shell("sleep 0.1; rm old.txt")["ok"], true);
    assert_eq!(
        session.call("file_delete", json!({ "path": "a.txt" }))["ok"],
        true
    );
    assert_eq!(session.start("true"), 1);
    // A word for deleting gets a command started, and no further.
    let filler = "rm -f x; for n in $(seq 400); do head -c 200000 /dev/zero >> x; sleep 0.02; done";
    assert_has(&session.shell(filler)["error"], "sandbox.min_free_bytes");
}

#[test]
#[ignore = "needs user namespaces, to mount a small disk"]
fn a_command_that_fills_the_disk_is_ended_and_an_idle_job_is_not() {
    let rig = Rig::new("landlock");
    rig.set(&format!(
        "{ANY_LINE}sandbox.min_free_bytes = {}\nundo.enabled = false",
        24 * MIB
    ));
    let calls = [
        json!({ "tool": "shell_exec", "args": { "command": ": > idle; sleep 30", "background": true } }),
        json!({ "tool": "shell_exec", "args": { "command":
            "for n in $(seq 26); do head -c 500000 /dev/zero >> big; sleep 0.02; done; sleep 30" } }),
        json!({ "tool": "job_read", "args": { "job": 1 } }),
    ];
    let input: String = calls.iter().map(|call| format!("{call}\n")).collect();
    let mount = "mount -t tmpfs -o size=32m none . && cd \"$PWD\" && exec \"$0\" --json call";
    let args = ["-rm", "sh", "-c", mount, env!("CARGO_BIN_EXE_tollgate")];
    let replies = crate::common::finish(&mut rig.adopt("unshare", &args), input).json_lines();
    assert_has(
        &replies[1]["error"],
        "must keep 24 MiB (sandbox.min_free_bytes)",
    );
    assert_eq!(replies[2]["running"], true, "{}", replies[2]);
}

#[test]
fn an_applications_own_limit_is_not_taken_for_ours() {
    let rig = Rig::new("landlock");
    for words in [
        "MulterError: File too large",
        "Error: File size limit exceeded",
    ] {
        let reply = rig.run("writer", &format!("echo {words} >&2; false"));
        assert_eq!(reply["error"], "exited with status 1");
    }
}

#[test]
fn the_defaults_are_on_and_zero_is_refused() {
    let rig = Rig::new("landlock");
    assert!(
        rig.output("writer", "ulimit -f")
            .trim()
            .parse::<u64>()
            .is_ok()
    );
    let report = rig.doctor().stdout;
    for name in [
        "max_memory_bytes",
        "max_processes",
        "max_file_bytes",
        "min_free_bytes",
    ] {
        assert!(report.contains(name), "{report}");
    }
    rig.set("sandbox.max_processes = 0");
    assert!(rig.doctor().stderr.contains("must be at least 1"));
}
