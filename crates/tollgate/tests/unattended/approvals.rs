//! Questions in a chat, and the buttons that answer them.

use serde_json::json;

use super::daemon::*;
use crate::common::{Done, finish, wait_until};

const ONCE: usize = 0;
const SESSION: usize = 1;
const DENY: usize = 2;
const FIRST_OFFER: usize = 3;

fn write_call(content: &str) -> String {
    format!(
        "call file_write {}\nThat is all.",
        json!({ "path": "new.txt", "content": content })
    )
}

#[test]
fn a_strangers_press_is_ignored_and_the_owners_counts_once() {
    let daemon = Daemon::started("access = { allowed_users = [4242, 7], allowed_chats = [-100] }");
    let mock = &daemon.mock;
    mock.update("message", super::mock::message(OWNER, -100, APPEND));
    let question = mock.expect(-100, "echo line >> lines");
    mock.press(666, &question, ONCE);
    mock.press(7, &question, ONCE);
    mock.expect_call("answerCallbackQuery", "serve.approvers");
    assert!(!daemon.world.path("ws/lines").exists());
    mock.press(OWNER, &question, ONCE);
    mock.press(OWNER, &question, ONCE);
    mock.expect(-100, "ran: shell_exec");
    mock.expect_call("answerCallbackQuery", "no longer open");
    mock.expect_call("editMessageReplyMarkup", "Approved once by telegram:4242");
    assert_eq!(daemon.world.read("ws/lines"), "line\n");
    assert!(
        mock.state()
            .calls
            .iter()
            .all(|(_, body)| body["callback_query_id"] != "666")
    );
}

#[test]
fn denied_timed_out_and_no_approver_are_three_results() {
    let result = |settings: &str, content: &str, button: Option<usize>| {
        let daemon = Daemon::started(&format!("{OWNER_ONLY}{settings}"));
        daemon.mock.write(OWNER, &write_call(content));
        button.inspect(|&button| {
            daemon
                .mock
                .press(OWNER, &daemon.mock.expect(OWNER, "new.txt"), button)
        });
        daemon.mock.expect(OWNER, "blocked at layer 2");
        assert!(!daemon.world.path("ws/new.txt").exists());
        daemon.mock.state().prompts.last().unwrap().to_string()
    };
    assert!(result("", "a", Some(DENY)).contains("approval was denied"));
    assert!(result("autonomy.approval_timeout_secs = 1", "a", None).contains("approval timed out"));
    let too_long_to_show = "a line of the file\n".repeat(1000);
    assert!(result("gateway.enabled = false", &too_long_to_show, None).contains("nobody to ask"));
}

#[test]
fn an_approval_for_the_session_covers_that_call_alone() {
    let daemon = Daemon::started(OWNER_ONLY);
    daemon.mock.write(OWNER, APPEND);
    daemon
        .mock
        .press(OWNER, &daemon.mock.expect(OWNER, "needs approval"), SESSION);
    daemon.mock.write(OWNER, APPEND);
    daemon.mock.write(OWNER, &write_call("a"));
    daemon
        .mock
        .expect(OWNER, "file_write for telegram:4242 needs approval");
    assert_eq!(daemon.world.read("ws/lines"), "line\nline\n");
}

/// Approves a call for the session, makes `change`, and expects the same call to be asked about
/// again.
fn approval_ends_with(change: impl FnOnce(&mut Daemon)) -> Daemon {
    let mut daemon = Daemon::new("");
    daemon.world.write(
        "state/pairings.db",
        include_bytes!("../fixtures/pairings-1.db"),
    );
    daemon.start();
    let mock = daemon.mock.clone();
    mock.write(7, APPEND);
    mock.press(7, &mock.expect(7, "needs approval"), SESSION);
    mock.write(7, &format!("{APPEND} Twice."));
    mock.expect(7, "Twice.");

    change(&mut daemon);
    mock.write(7, APPEND);
    let questions = || {
        mock.chat(7)
            .iter()
            .filter(|message| message.text.contains("needs approval"))
            .count()
    };
    wait_until("a second question", || questions() == 2);
    assert_eq!(daemon.world.read("ws/lines"), "line\nline\n");
    daemon
}

#[test]
fn an_approval_for_the_session_ends_with_a_restart() {
    let daemon = approval_ends_with(|daemon| {
        daemon.kill();
        daemon.start();
    });
    // The new process does not know how much the old one had just sent, and so may be told to wait.
    daemon
        .mock
        .state()
        .breaches
        .retain(|breach| !breach.contains("Too Many Requests"));
}

#[test]
fn an_approval_for_the_session_ends_with_a_stop_however_short() {
    approval_ends_with(|daemon| {
        assert_eq!(
            ["stop", "resume"].map(|verb| daemon.world.tollgate(&[verb]).status),
            [Some(0); 2]
        );
    });
}

#[test]
fn an_approval_for_the_session_ends_when_its_user_is_revoked_and_paired_again() {
    approval_ends_with(|Daemon { world, mock, .. }| {
        assert_eq!(world.tollgate(&["pair", "--revoke", "7"]).status, Some(0));
        mock.write(7, "hello");
        mock.expect(7, "tollgate pair");
        let request = world.tollgate(&["--json", "pair"]).json();
        assert_eq!(
            world
                .tollgate(&["pair", request["code"].as_str().unwrap()])
                .status,
            Some(0)
        );
    });
}

#[test]
fn stop_does_not_wait_behind_a_question() {
    let daemon = Daemon::started(OWNER_ONLY);
    daemon.mock.write(OWNER, APPEND);
    let question = daemon.mock.expect(OWNER, "needs approval");
    daemon.mock.write(OWNER, "/stop");
    daemon.mock.expect(OWNER, "interrupted");
    daemon.mock.press(OWNER, &question, ONCE);
    daemon
        .mock
        .expect_call("answerCallbackQuery", "no longer open");
    assert!(!daemon.world.path("ws/lines").exists());
}

#[test]
fn a_press_and_stop_do_not_wait_behind_a_message_that_cannot_be_stored() {
    let daemon = Daemon::started(&format!("{OWNER_ONLY}serve.approvers = ['telegram:4242']"));
    let mock = &daemon.mock;
    let stopped = || daemon.world.check("file_list", json!({}))["verdict"] == "block";
    mock.write(OWNER, APPEND);
    let question = mock.expect(OWNER, "needs approval");
    let inbox = rusqlite::Connection::open(daemon.world.path("state/inbox.db")).unwrap();
    let full = "CREATE TRIGGER no_room BEFORE INSERT ON events BEGIN SELECT raise(ABORT, 'the \
        disk is full'); END";
    inbox.execute_batch(full).unwrap();
    mock.write(OWNER, "held");
    mock.press(OWNER, &question, ONCE);
    mock.expect(OWNER, "ran: shell_exec");
    ["/resume", "/stop"]
        .into_iter()
        .for_each(|text| mock.write(OWNER, text));
    wait_until("it is stopped", stopped);

    inbox.execute_batch("DROP TRIGGER no_room").unwrap();
    mock.expect(OWNER, "Not run: tollgate was stopped");
    mock.expect(OWNER, "Stopped. Every call");
    assert!(stopped(), "the earlier /resume does not undo it");
    assert_eq!(
        mock.state()
            .calls
            .iter()
            .filter(|(method, _)| method == "answerCallbackQuery")
            .count(),
        1
    );
}

#[test]
fn an_approver_who_could_not_answer_in_private_is_named_at_start_up() {
    let access = "access = { allowed_users = [4242], allowed_chats = [-100] }";
    let daemon = Daemon::new(&format!("{access}\nserve.approvers = ['telegram:4242']"));
    for (verb, status) in [("doctor", 1), ("serve", 2)] {
        let done = finish(&mut daemon.command(&[verb]), "");
        let named = format!("{}{}", done.stdout, done.stderr)
            .contains("\"4242\" is not in access.allowed_chats");
        assert!(done.status == Some(status) && named, "{done:?}");
    }
}

#[test]
fn an_approver_whose_pairing_is_revoked_is_shown_no_question() {
    let mut daemon = Daemon::new(&format!(
        "{OWNER_ONLY}serve.approvers = ['telegram:7']\ngateway.enabled = false"
    ));
    daemon.world.write(
        "state/pairings.db",
        include_bytes!("../fixtures/pairings-1.db"),
    );
    daemon.start();
    daemon.settle(OWNER);
    assert_eq!(
        daemon.world.tollgate(&["pair", "--revoke", "7"]).status,
        Some(0)
    );
    daemon.mock.write(OWNER, APPEND);
    daemon.mock.expect(OWNER, "blocked at layer 2");
    assert!(daemon.mock.chat(7).is_empty());
}

/// The lab's stretch goal 2.
#[test]
fn a_question_is_routed_to_the_approver_channel_and_the_call_resumes() {
    let approver =
        "serve.approvers = [\"telegram:4242\"]\nautonomy.approver_channel = \"telegram\"";
    let daemon = Daemon::started(&format!("access.allowed_users = [4242, 7]\n{approver}"));
    daemon.mock.write(7, APPEND);
    daemon.mock.expect(7, "Your request waits");
    daemon.mock.press(
        OWNER,
        &daemon
            .mock
            .expect(OWNER, "shell_exec for telegram:7 needs approval"),
        ONCE,
    );
    daemon.mock.expect(7, "ran: shell_exec");
    assert_eq!(
        (
            daemon.world.read("ws/lines").as_str(),
            daemon.mock.chat(7).len()
        ),
        ("line\n", 2)
    );

    // Another process asks through the running bot.
    let mut call = daemon.command(&[
        "--json",
        "call",
        r#"{"tool":"file_write","args":{"path":"b","content":"c"}}"#,
    ]);
    let caller = std::thread::spawn(move || -> Done { finish(&mut call, "") });
    daemon.mock.press(
        OWNER,
        &daemon
            .mock
            .expect(OWNER, "file_write for operator needs approval"),
        ONCE,
    );
    assert_eq!(caller.join().unwrap().json()["ok"], true);
}

#[test]
fn an_approvers_reply_to_a_question_denies_it_and_reaches_the_model() {
    let access = "access = { allowed_users = [4242, 7], allowed_chats = [-100] }";
    let daemon = Daemon::started(access);
    let mock = &daemon.mock;
    mock.update("message", super::mock::message(OWNER, -100, APPEND));
    let question = mock.expect(-100, "reply to this message");
    mock.reply(7, &question, "not mine to say");
    mock.expect(-100, "serve.approvers");
    mock.reply(
        OWNER,
        &question,
        &format!("no, use a mask; {}", super::mock::TOKEN),
    );
    mock.expect(-100, "blocked at layer 2");
    let prompts = mock.state().prompts.clone();
    let told = prompts.last().unwrap().to_string();
    assert!(
        told.contains("no, use a mask") && !told.contains("not mine"),
        "{told}"
    );
    assert_eq!(prompts.len(), 2, "the reply is no turn of its own");
    assert!(!daemon.world.path("ws/lines").exists());
}

#[test]
fn an_offer_says_what_it_covers_and_ends_with_a_stop() {
    let daemon = Daemon::started(OWNER_ONLY);
    let mock = &daemon.mock;
    mock.write(OWNER, &write_call("first"));
    mock.press(OWNER, &mock.expect(OWNER, "Offer 1: "), FIRST_OFFER);
    mock.expect_call("editMessageReplyMarkup", "Approved with offer 1");
    mock.write(OWNER, &format!("{} Twice.", write_call("second")));
    mock.expect(OWNER, "Twice.");
    assert_eq!(daemon.world.read("ws/new.txt"), "second");

    for verb in ["stop", "resume"] {
        assert_eq!(daemon.world.tollgate(&[verb]).status, Some(0));
    }
    mock.write(OWNER, &write_call("third"));
    assert!(mock.expect(OWNER, "+third").text.contains("needs approval"));
}
