//! `/diff`, `/undo`, `/continue` and `/compact` in a chat.

use serde_json::json;

use super::daemon::*;
use super::mock::{message, until};

const UNASKED: &str = "access.allowed_users = [4242, 7]\nautonomy.medium_risk = 'allow'\n";

fn write(daemon: &Daemon, user: i64, path: &str, content: &str) {
    let args = json!({ "path": path, "content": content });
    daemon
        .mock
        .write(user, &format!("call file_write {args}\nThat is all."));
}

fn exists(daemon: &Daemon, path: &str) -> bool {
    daemon.world.path("ws").join(path).exists()
}

#[test]
fn undo_takes_back_this_chats_last_change_once_and_under_its_senders_name() {
    let daemon = Daemon::started(UNASKED);
    let mock = &daemon.mock;
    write(&daemon, OWNER, "first.txt", "one\n");
    write(&daemon, OWNER, "second.txt", "<two>\n");
    mock.expect(OWNER, "added: second.txt (+1 -0)");
    write(&daemon, 7, "other.txt", "three\n");
    mock.expect(7, "added: other.txt");
    daemon.settle(OWNER);
    mock.write(OWNER, "/diff");
    assert!(!mock.expect(OWNER, "+<two>").text.contains("three"));

    mock.write(OWNER, "/undo");
    mock.expect(OWNER, "restored: second.txt (removed, as it was new)");
    mock.until_acknowledged();
    // The same update comes again.
    mock.state().last_update -= 1;
    mock.write(OWNER, "/undo");
    mock.until_acknowledged();
    mock.write(OWNER, "what now?");
    mock.expect(OWNER, "what now?");
    assert_eq!(
        ["first.txt", "second.txt", "other.txt"].map(|path| exists(&daemon, path)),
        [true, false, true]
    );
    let told = mock.state().prompts.last().unwrap().to_string();
    assert!(told.contains("undid") || told.contains("undone"), "{told}");
    let audited = daemon
        .world
        .tollgate(&["--json", "audit", "show", "--tool", "undo"]);
    let senders = Vec::from_iter(audited.json_lines().iter().map(|it| it["sender"].clone()));
    assert_eq!(senders, ["telegram:4242"]);
}

#[test]
fn undo_waits_for_the_turn_before_it_and_a_hasty_second_is_refused() {
    let daemon = Daemon::started(UNASKED);
    let mock = &daemon.mock;
    write(&daemon, OWNER, "first.txt", "one\n");
    mock.expect(OWNER, "first.txt");
    mock.state().model_hangs = true;
    write(&daemon, OWNER, "second.txt", "two\n");
    mock.write(OWNER, "/undo");
    mock.write(OWNER, "/undo");
    mock.expect(OWNER, "an undo is waiting already");
    until("the write", || exists(&daemon, "second.txt").then_some(()));
    mock.state().model_hangs = false;
    mock.expect(OWNER, "restored: second.txt");
    assert!(exists(&daemon, "first.txt") && !exists(&daemon, "second.txt"));
}

#[test]
fn undo_is_refused_when_it_is_not_an_approvers_own_fresh_word_or_all_is_stopped() {
    let daemon = Daemon::started(&format!("{UNASKED}serve.approvers = ['telegram:4242']"));
    let mock = &daemon.mock;
    for (user, path) in [(7, "guest.txt"), (OWNER, "owner.txt")] {
        write(&daemon, user, path, "one\n");
        mock.expect(user, path);
    }
    mock.write(666, "/undo");
    mock.expect(666, "does not know you");
    mock.write(7, "/undo");
    mock.expect(7, "only an approver may undo");

    let mut stale = message(OWNER, OWNER, "/undo");
    stale["date"] = (stale["date"].as_i64().unwrap() - 3600).into();
    mock.update("message", stale);
    mock.expect(OWNER, "it is stale");
    let mut forwarded = message(OWNER, OWNER, "/undo");
    forwarded["forward_origin"] = json!({ "type": "hidden_user" });
    mock.update("message", forwarded);
    mock.expect(OWNER, "A forwarded message");
    mock.write(OWNER, "/undo owner.txt");
    mock.expect(OWNER, "takes no words");
    mock.write(OWNER, "/stop");
    mock.write(OWNER, "/undo");
    mock.expect(OWNER, "Not run: tollgate was stopped");
    assert!(exists(&daemon, "guest.txt") && exists(&daemon, "owner.txt"));
}

#[test]
fn a_long_diff_is_cut_and_says_so_and_an_edited_file_is_left_alone() {
    let daemon = Daemon::started(UNASKED);
    let mock = &daemon.mock;
    write(
        &daemon,
        OWNER,
        "long.txt",
        &"a line of the file\n".repeat(2000),
    );
    mock.expect(OWNER, "added: long.txt");
    mock.write(OWNER, "/diff");
    mock.expect(OWNER, "too long for a chat");
    assert!(mock.chat(OWNER).len() <= 5);
    daemon.world.write("ws/long.txt", "mine");
    mock.write(OWNER, "/undo");
    mock.expect(OWNER, "left alone: long.txt");
    assert_eq!(daemon.world.read("ws/long.txt"), "mine");
}

#[test]
fn a_paused_turn_says_so_and_goes_on_without_repeating_its_work() {
    let daemon = Daemon::started(&format!("{UNASKED}agent.max_steps = 1"));
    let mock = &daemon.mock;
    mock.write(OWNER, APPEND);
    mock.expect(OWNER, "/continue goes on");
    mock.write(OWNER, "/continue");
    mock.expect(OWNER, "That is all.");
    mock.write(OWNER, "/continue");
    mock.expect(OWNER, "nothing to continue");
    assert_eq!(daemon.world.read("ws/lines"), "line\n");
    assert_eq!(mock.state().prompts.len(), 2);
}
