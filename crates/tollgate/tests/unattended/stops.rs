//! Who hears of a stop.

use serde_json::{Value, json};

use super::daemon::*;

const USERS: &str = "access.allowed_users = [4242, 7]\n";
const APPROVER: &str = "serve.approvers = ['telegram:4242']\n";
const SCHEDULE: &str =
    "[[schedule]]\nname = 'disk'\ncron = '@yearly'\nprompt = 'Check.'\nchat = 4242\n";

/// Each stop and resume in the audit log, with who made it.
fn audited(daemon: &Daemon) -> Value {
    let done = daemon
        .world
        .tollgate(&["--json", "audit", "show", "--tool", "stop,resume"]);
    assert_eq!(done.status, Some(0), "{done:?}");
    done.json_lines()
        .iter()
        .map(|record| json!([record["tool"], record["sender"]]))
        .collect()
}

fn notices(daemon: &Daemon) -> usize {
    daemon
        .mock
        .chat(OWNER)
        .iter()
        .filter(|message| message.text.starts_with("Tollgate was"))
        .count()
}

#[test]
fn a_stop_in_a_chat_is_logged_audited_listed_and_told_to_the_approvers_once() {
    let daemon = Daemon::started(&format!("{USERS}{APPROVER}{SCHEDULE}"));
    daemon.mock.write(7, "/stop");
    daemon.mock.write(7, "/stop");
    daemon
        .mock
        .expect(OWNER, "Tollgate was stopped by telegram:7");
    daemon.mock.until_acknowledged();
    daemon.expect_log("Tollgate was stopped by telegram:7");
    let listed = daemon.world.tollgate(&["schedule", "list"]).stdout;
    assert!(
        listed.starts_with("STOPPED since") && listed.contains("telegram:7"),
        "{listed}"
    );
    let status = daemon
        .world
        .tollgate(&["--json", "schedule", "list"])
        .json();
    assert_eq!(
        json!([status["stopped"], status["stopped_by"]]),
        json!([true, "telegram:7"])
    );

    daemon.world.tollgate(&["resume"]);
    daemon
        .mock
        .expect(OWNER, "Tollgate was resumed by operator");
    assert_eq!(
        audited(&daemon),
        json!([
            ["stop", "telegram:7"],
            ["stop", "telegram:7"],
            ["resume", "operator"]
        ])
    );
    assert_eq!(notices(&daemon), 2);
    assert_eq!(
        daemon
            .world
            .tollgate(&["--json", "schedule", "list"])
            .json()["stopped"],
        false
    );
}

#[test]
fn with_no_approvers_the_chat_of_a_schedule_is_told() {
    let daemon = Daemon::started(&format!("{USERS}{SCHEDULE}"));
    daemon.mock.write(7, "/stop");
    daemon
        .mock
        .expect(OWNER, "Tollgate was stopped by telegram:7");
}

#[test]
fn a_stop_made_while_serve_was_down_is_told_when_it_is_back() {
    let mut daemon = Daemon::started(&format!("{USERS}{APPROVER}"));
    daemon.settle(OWNER);
    daemon.kill();
    daemon.world.tollgate(&["stop"]);
    daemon.start();
    daemon
        .mock
        .expect(OWNER, "Tollgate was stopped by operator");
    assert_eq!(audited(&daemon), json!([["stop", "operator"]]));
}
