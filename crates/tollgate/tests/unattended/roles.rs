//! Roles under `serve`: what the model is told, and who may answer whom.

use serde_json::json;

use super::daemon::*;
use super::mock::{message, until};

const GUEST: i64 = 5555;
const GROUP: i64 = -100;
const FAMILY: &str = r#"
access = { allowed_users = [4242, 5555, 7], allowed_chats = [4242, 5555, 7, -100] }
roles.guest = { members = ["telegram:5555"], tools = ["file_read", "file_write"], paths = ["logs"] }
"#;
const WRITE: &str = "call file_write {\"path\":\"logs/new\",\"content\":\"x\"}\nThat is all.";

#[test]
fn a_member_gets_only_the_roles_tools_and_none_of_the_operators_notes() {
    let mut daemon = Daemon::new(&format!("{FAMILY}agent.instructions_file = \"notes.md\""));
    daemon.world.write("notes.md", "The key is under the mat.");
    daemon.world.write("ws/AGENTS.md", "The build is slow.");
    daemon.start();
    daemon.settle(GUEST);
    daemon.settle(GUEST);
    daemon.mock.write(GUEST, "/compact");
    until("the summary", || daemon.mock.chat(GUEST).get(2).cloned());
    daemon.settle(OWNER);
    let state = daemon.mock.state();
    let [guests @ .., owners] = &state.prompts[..] else {
        panic!("no request");
    };
    assert!(guests.len() >= 3);
    for private in ["under the mat", "build is slow"] {
        assert!(owners.to_string().contains(private));
        assert!(!json!(guests).to_string().contains(private));
    }
    for offered in &state.offered[..guests.len()] {
        assert_eq!(*offered, ["file_read", "file_write"]);
    }
    assert!(state.offered[guests.len()].len() > 10);
}

#[test]
fn a_members_question_names_them_and_their_request_and_they_hear_that_it_waits() {
    let daemon = Daemon::started(&format!("{FAMILY}serve.approvers = [\"telegram:4242\"]"));
    daemon.mock.write(GUEST, WRITE);
    let question = daemon
        .mock
        .expect(OWNER, "for telegram:5555 needs approval");
    assert!(
        question
            .body
            .to_string()
            .contains("The request of Ann: “call file_write")
    );
    daemon
        .mock
        .expect(GUEST, "waits for someone to approve file_write");
    daemon.mock.press(GUEST, &question, 0);
    daemon
        .mock
        .expect_call("answerCallbackQuery", "serve.approvers");
    daemon.mock.press(OWNER, &question, 0);
    daemon.mock.expect(GUEST, "That is all.");
    assert_eq!(daemon.world.read("ws/logs/new"), "x");
    daemon.mock.write(GUEST, "/help");
    assert!(!daemon.mock.expect(GUEST, "/new").text.contains("/diff"));
    for command in ["/diff", "/undo"] {
        daemon.mock.write(GUEST, command);
    }
    daemon.settle(GUEST);
    let chat = daemon.mock.chat(GUEST);
    assert_eq!(
        chat.iter()
            .filter(|it| it.text.contains("roles.guest.paths"))
            .count(),
        2
    );
}

#[test]
fn with_no_approver_listed_a_member_cannot_approve_their_own_call() {
    let daemon = Daemon::started(&format!("{FAMILY}gateway.enabled = false"));
    daemon.mock.write(GUEST, WRITE);
    daemon.mock.expect(GUEST, "blocked at layer 2");
    assert!(!daemon.world.path("ws/logs/new").exists());
}

#[test]
fn an_approver_with_a_role_neither_sees_nor_answers_the_questions_of_others() {
    let approvers = "serve.approvers = [\"telegram:4242\", \"telegram:5555\"]";
    let daemon = Daemon::started(&format!("{FAMILY}{approvers}"));
    daemon.mock.write(7, WRITE);
    let question = daemon.mock.expect(OWNER, "needs approval");
    daemon.mock.press(GUEST, &question, 0);
    daemon
        .mock
        .expect_call("answerCallbackQuery", "only for that role");
    daemon.settle(GUEST);
    assert_eq!(daemon.mock.chat(GUEST).len(), 1);
}

#[test]
fn in_a_group_a_member_does_not_get_what_was_read_for_another() {
    let daemon = Daemon::started(FAMILY);
    let read = "call file_read {\"path\":\"a.txt\"}\nThat is all.";
    daemon.mock.update("message", message(OWNER, GROUP, read));
    daemon.mock.expect(GROUP, "That is all.");
    daemon
        .mock
        .update("message", message(GUEST, GROUP, "What was in it?"));
    daemon.mock.expect(GROUP, "What was in it?");
    let prompts = daemon.mock.state().prompts.clone();
    assert!(prompts[1].to_string().contains("hello from a"));
    assert!(!prompts.last().unwrap().to_string().contains("hello from a"));
}

#[test]
fn a_schedule_acts_under_its_own_name_and_with_its_own_rights() {
    let schedule = |name: &str| {
        format!(
            "[[schedule]]\nname = \"{name}\"\ncron = \"0 7 * * *\"\nprompt = {}\n",
            json!(WRITE)
        )
    };
    let role = "roles.writer = { members = [\"schedule:water\"], unasked = [\"file_write\"] }";
    let daemon = Daemon::new(&format!(
        "{role}\n{}{}",
        schedule("water"),
        schedule("other")
    ));
    daemon.world.tollgate(&["schedule", "run", "other"]);
    assert!(!daemon.world.path("ws/logs/new").exists());
    daemon.world.tollgate(&["schedule", "run", "water"]);
    assert_eq!(daemon.world.read("ws/logs/new"), "x");
    let log = daemon.world.tollgate(&["--json", "audit", "show"]).stdout;
    assert!(
        log.contains("schedule:water") && log.contains("schedule:other"),
        "{log}"
    );
}

#[test]
fn a_schedule_has_the_operators_memories_until_it_has_a_role() {
    let recall = json!("call memory_recall {\"query\":\"\"}\nThat is all.");
    let config = format!(
        r#"autonomy.level = "full"
        roles.apart.members = ["schedule:apart"]
        schedule = [{{ name = "apart", cron = "0 7 * * *", prompt = {recall} }},
            {{ name = "plain", cron = "0 7 * * *", prompt = {recall} }}]"#
    );
    let daemon = Daemon::new(&config);
    daemon.world.call(
        "memory_store",
        json!({ "key": "door", "value": "it is green" }),
    );
    for (name, knows) in [("apart", false), ("plain", true)] {
        daemon.world.tollgate(&["schedule", "run", name]);
        let prompts = json!(daemon.mock.state().prompts).to_string();
        assert_eq!(prompts.contains("it is green"), knows, "{name}");
    }
}

#[test]
fn a_schedule_for_a_bare_id_has_that_users_role_wherever_it_reports() {
    for chat in ["", ", chat = 'console'", ", chat = 5555"] {
        let daemon = Daemon::new(&format!(
            "{FAMILY}schedule = [{{ name = 'a', cron = '@daily', prompt = 'Hi', sender = 5555{chat} }}]"
        ));
        crate::common::finish(&mut daemon.command(&["schedule", "run", "a"]), "");
        let offered = daemon.mock.state().offered.clone();
        assert_eq!(offered, [["file_read", "file_write"]], "{chat}");
    }
}
