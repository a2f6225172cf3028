//! Standing approvals that are given in a chat.

use serde_json::json;

use super::daemon::*;
use crate::common::site::Site;
use crate::common::wait_until;

const USER: i64 = 7;
/// The buttons of the offers of a rule, after the three answers and "all that can be undone".
const FOR_SESSION: usize = 4;
const FOR_WORKSPACE: usize = 5;

fn write_call(name: &str) -> String {
    let args = json!({ "path": format!("src/{name}"), "content": "x" });
    format!("call file_write {args}\nThat is all, {name}.")
}

/// Approves edits under `src/`, makes `change`, and expects the next edit to be asked about.
fn approval_ends_with(button: usize, change: impl FnOnce(&mut Daemon)) -> Daemon {
    let mut daemon = Daemon::new("");
    let pairings = include_bytes!("../fixtures/pairings-1.db");
    daemon.world.write("state/pairings.db", pairings);
    daemon.start();
    let mock = daemon.mock.clone();
    mock.write(USER, &write_call("one"));
    mock.press(USER, &mock.expect(USER, "edits under"), button);
    mock.write(USER, &write_call("two"));
    mock.expect(USER, "That is all, two");
    assert_eq!(daemon.world.read("ws/src/two"), "x");
    let log = daemon.world.tollgate(&["--json", "audit", "show"]).stdout;
    assert!(log.contains("telegram:7 (standing approval 1)"), "{log}");

    change(&mut daemon);
    assert_eq!(daemon.world.tollgate(&["--json", "approvals"]).stdout, "");
    mock.write(USER, &write_call("three"));
    wait_until("a second question", || {
        let chat = mock.chat(USER);
        let questions = chat.iter().filter(|it| it.text.contains("needs approval"));
        questions.count() == 2
    });
    assert!(!daemon.world.path("ws/src/three").exists());
    daemon
}

#[test]
fn one_for_the_session_ends_with_a_restart() {
    let daemon = approval_ends_with(FOR_SESSION, |daemon| {
        daemon.kill();
        daemon.start();
    });
    // The new process does not know how much the old one had just sent, and so may be told to wait.
    let breaches = &mut daemon.mock.state().breaches;
    breaches.retain(|breach| !breach.contains("Too Many Requests"));
}

#[test]
fn one_for_the_session_ends_with_a_stop() {
    approval_ends_with(FOR_SESSION, |daemon| {
        let statuses = ["stop", "resume"].map(|verb| daemon.world.tollgate(&[verb]).status);
        assert_eq!(statuses, [Some(0); 2]);
    });
}

#[test]
fn even_one_for_the_workspace_ends_when_its_user_is_revoked() {
    approval_ends_with(FOR_WORKSPACE, |Daemon { world, mock, .. }| {
        assert_eq!(world.tollgate(&["pair", "--revoke", "7"]).status, Some(0));
        mock.write(USER, "hello");
        mock.expect(USER, "tollgate pair");
        let request = world.tollgate(&["--json", "pair"]).json();
        let code = request["code"].as_str().unwrap();
        assert_eq!(world.tollgate(&["pair", code]).status, Some(0));
    });
}

#[test]
fn a_host_is_asked_about_in_the_chat_and_its_yes_for_the_session_ends_with_a_stop() {
    let mut daemon = Daemon::new(&format!("{OWNER_ONLY}autonomy.level = 'auto'\n"));
    let site = Site::start(&daemon.world);
    let config = daemon.world.read("config.toml") + &site.setting(&[]);
    daemon.world.configure(&config);
    daemon.spawn(daemon.command(&["serve"]).envs(site.variables.clone()));
    let Daemon { world, mock, .. } = &daemon;
    let call = format!(
        "call shell_exec {}",
        json!({ "command": site.get("a.test") })
    );
    mock.write(OWNER, &format!("{call}\nThat is all, one."));
    mock.press(
        OWNER,
        &mock.expect(OWNER, "waiting to connect to a.test"),
        1,
    );
    mock.write(OWNER, &format!("{call}\nThat is all, two."));
    mock.expect(OWNER, "That is all, two");
    assert_eq!(site.requests(), ["/page"; 2]);
    assert!(
        world
            .tollgate(&["approvals"])
            .stdout
            .contains("connections to `a.test`")
    );
    world.tollgate(&["stop"]);
    assert_eq!(world.tollgate(&["--json", "approvals"]).stdout, "");
}
