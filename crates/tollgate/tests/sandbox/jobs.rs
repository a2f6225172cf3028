//! Commands in the background: reading, waiting, stopping, and all the ways in which they end.

use serde_json::json;

use super::open_session::{ANY_LINE, HOLDER, OpenSession, is_released, tollgate, wait_for_file};
use super::rig::{Rig, assert_has, eventually};
use crate::common::finish;

under_each_backend!(
    a_job_is_read_in_pieces_and_outlasts_the_shells_timeout,
    a_stop_is_gentle_first_and_leaves_nothing,
    jobs_end_with_the_input_a_stop_or_the_runtimes_death,
);

fn a_job_is_read_in_pieces_and_outlasts_the_shells_timeout(rig: Rig) {
    rig.set(&format!("{ANY_LINE}shell.timeout_secs = 1"));
    let mut session = OpenSession::new(&rig);
    let line = "echo one; echo oops >&2; : > said; until [ -e go ]; do sleep 0.02; done; \
        echo two; exit 3";
    assert_eq!(session.start(line), 1);
    wait_for_file(&rig, "said");
    let first = session.call("job_read", json!({ "job": 1, "wait_secs": 2 }));
    assert_has(
        &first["value"],
        "one\n[stderr]\noops\n[job 1 is still running",
    );
    assert_eq!(
        (&first["ok"], &first["running"]),
        (&json!(true), &json!(true))
    );
    rig.write("ws/go", "");
    let last = session.wait(1);
    assert_eq!(last["value"], "two\n[job 1 exited with status 3]");
    assert_eq!(
        (&last["exit_code"], &last["running"]),
        (&json!(3), &json!(false))
    );
    assert_eq!(last["sandbox"], rig.backend);
    assert_eq!(session.read(1)["value"], "[job 1 exited with status 3]");
    assert_eq!(session.start("cat a.txt"), 2);
    assert_has(&session.wait(2)["value"], "hello from a");
    assert_has(&session.read(3)["error"], "this session has 1, 2");
}

fn a_stop_is_gentle_first_and_leaves_nothing(rig: Rig) {
    rig.set(ANY_LINE);
    let mut session = OpenSession::new(&rig);
    let job = session.start(&format!("trap 'echo closing; exit' TERM; {HOLDER} & wait"));
    wait_for_file(&rig, "holding");
    let reply = session.stop(job);
    assert_has(&reply["value"], "closing\n");
    assert_has(&reply["value"], "[job 1 was stopped]");
    assert!(reply["ok"] == true && is_released(&rig), "{reply}");
}

fn jobs_end_with_the_input_a_stop_or_the_runtimes_death(rig: Rig) {
    rig.set(ANY_LINE);
    let holding = || {
        _ = std::fs::remove_file(rig.path("ws/holding"));
        let mut session = OpenSession::new(&rig);
        session.start(&HOLDER.replace("setsid ", ""));
        wait_for_file(&rig, "holding");
        assert!(!is_released(&rig));
        session
    };
    holding().close();
    assert!(is_released(&rig));

    holding().child.kill().unwrap();
    eventually("the end after kill -9", || is_released(&rig));

    let mut session = holding();
    tollgate(&rig, &["stop"]);
    eventually("the end after a stop", || is_released(&rig));
    tollgate(&rig, &["resume"]);
    assert_has(&session.wait(1)["value"], "ended by `tollgate stop`");
    let log = rig.read("state/audit.jsonl");
    assert!(log.contains("job_end") && log.contains("ended with its session"));
}

fn landlock(settings: &str) -> Rig {
    let rig = Rig::new("landlock");
    rig.set(&format!("{ANY_LINE}{settings}"));
    rig
}

#[test]
fn a_job_is_judged_like_any_command_and_is_its_sessions_alone() {
    let rig = landlock("");
    let mut session = OpenSession::new(&rig);
    let args = json!({ "command": "curl --version", "background": true });
    assert_eq!(session.call("shell_exec", args)["layer"], 4);
    assert_eq!(session.start("sleep 100"), 1);
    let mut other = OpenSession::new(&rig);
    assert_has(&other.stop(1)["error"], "this session has none");
    assert_eq!(session.read(1)["running"], true);
}

#[test]
fn output_time_and_the_number_of_jobs_are_bounded() {
    let rig = landlock("sandbox.keep_output_bytes = 100\nsandbox.max_output_bytes = 1000000");
    let mut session = OpenSession::new(&rig);
    let job = session.start("seq 20000");
    let value = session.wait(job)["value"].to_string();
    assert!(value.contains("bytes left out") && value.contains("20000") && value.len() < 300);
    let job = session.start("seq 400000; sleep 100");
    assert_has(&session.wait(job)["error"], "sandbox.max_output_bytes");
    let timed = json!({ "command": "sleep 100", "background": true, "timeout_secs": 1 });
    assert_eq!(session.call("shell_exec", timed)["job"], 3);
    assert_has(&session.wait(3)["error"], "timed out after 1s");

    for _ in 0..16 {
        session.start("sleep 100");
    }
    let refused = session.call(
        "shell_exec",
        json!({ "command": "true", "background": true }),
    );
    assert_has(&refused["error"], "job_stop");
    session.stop(4);
    assert_eq!(session.start("true"), 20);
}

#[test]
fn a_secret_is_redacted_though_two_reads_share_it() {
    let rig = landlock("");
    rig.write("ws/.env", "API_TOKEN=zq81xk47wp20mv93ht65\n");
    let mut session = OpenSession::new(&rig);
    let job = session.start(
        "printf 'key '; cut -c11-20 .env | tr -d '\\n'; : > said; \
         until [ -e go ]; do sleep 0.02; done; cut -c21- .env",
    );
    wait_for_file(&rig, "said");
    let first = session.call("job_read", json!({ "job": job, "wait_secs": 1 }));
    rig.write("ws/go", "");
    let both = format!("{}{}", first["value"], session.wait(job)["value"]);
    assert!(
        both.contains("key ") && both.contains("[redacted]"),
        "{both}"
    );
    assert!(!both.contains("zq81") && !both.contains("ht65"), "{both}");
}

#[test]
fn a_turn_reports_its_job_and_ends_it_on_the_way_out() {
    let rig = landlock("");
    let call = |tool, args| json!({ "calls": [{ "tool": tool, "args": args }] });
    let job = |line: &str| call("shell_exec", json!({ "command": line, "background": true }));
    let replies = [
        job(&HOLDER.replace("setsid ", "")),
        job("until [ -e holding ]; do sleep 0.02; done; echo x > made; exit 2"),
        call("job_read", json!({ "job": 2, "wait_secs": 60 })),
        json!({ "text": "Done." }),
    ];
    let lines: String = replies.iter().map(|reply| format!("{reply}\n")).collect();
    rig.write("replay.jsonl", lines);
    let done = finish(
        &mut rig.runtime(&["run", "--replay", "../replay.jsonl", "Go."]),
        "",
    );
    let shown = format!("{}{}", done.stdout, done.stderr);
    for part in [
        "(job 1 runs in the background)",
        "(job 2 ended with status 2)",
        "added: made",
    ] {
        assert!(shown.contains(part), "{shown}");
    }
    assert!(is_released(&rig));
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn a_later_command_reaches_a_jobs_server() {
    let rig = Rig::new("bubblewrap");
    rig.set(ANY_LINE);
    let mut session = OpenSession::new(&rig);
    let job = session.start("python3 -u -m http.server 8123 --bind 127.0.0.1");
    let fetch = "python3 -c 'import urllib.request as r; \
        print(r.urlopen(\"http://127.0.0.1:8123/a.txt\").read())'";
    crate::common::wait_until("the server answers", || {
        session.shell(fetch)["value"]
            .to_string()
            .contains("hello from a")
    });
    assert_has(&session.stop(job)["value"], "GET /a.txt");
}
