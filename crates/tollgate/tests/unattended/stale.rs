//! Messages that waited while `serve` was down.

use serde_json::{Value, json};

use super::daemon::*;
use super::mock::message;

const WATER: &str = "call water {}\nThat is all.";
const GARDEN: &str = r#"
    access.allowed_users = [4242]
    serve.approvers = ["telegram:4242"]
    autonomy.level = "full"
    actions.water = { description = "Water", command = ["echo", "watered"], risk = "low" }
"#;

fn sent_minutes_ago(minutes: i64, text: &str) -> Value {
    let mut message = message(OWNER, OWNER, text);
    message["date"] = (message["date"].as_i64().unwrap() - minutes * 60).into();
    message
}

#[test]
fn a_stale_message_asks_before_it_acts_and_the_next_does_not() {
    let mut daemon = Daemon::new(GARDEN);
    daemon
        .mock
        .update("message", sent_minutes_ago(20 * 60, WATER));
    daemon.start();
    let question = daemon.mock.expect(OWNER, "the message is stale");
    assert_eq!(
        daemon.mock.state().prompts.len(),
        1,
        "the model has had no result"
    );
    daemon.mock.press(OWNER, &question, 0);
    daemon.mock.expect(OWNER, "ran: water");

    daemon.mock.update("message", sent_minutes_ago(2, WATER));
    daemon.settle(OWNER);
    assert_eq!(
        daemon
            .mock
            .chat(OWNER)
            .iter()
            .filter(|message| message.text.contains("ran: water"))
            .count(),
        2
    );
}

#[test]
fn a_stale_message_reads_unasked() {
    let daemon = Daemon::started(GARDEN);
    daemon.mock.update(
        "message",
        sent_minutes_ago(20 * 60, "call file_read {\"path\":\"a.txt\"}\nThat is all."),
    );
    daemon.mock.expect(OWNER, "ran: file_read");
}

#[test]
fn a_stale_stop_is_obeyed_and_a_stale_resume_is_not() {
    let daemon = Daemon::started(GARDEN);
    for command in ["/stop", "/resume"] {
        daemon
            .mock
            .update("message", sent_minutes_ago(20 * 60, command));
    }
    daemon.mock.expect(OWNER, "this /resume is stale");
    assert_eq!(daemon.world.check("file_list", json!({}))["layer"], 1);
}
