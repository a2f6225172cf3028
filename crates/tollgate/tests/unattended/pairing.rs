//! Strangers, and `tollgate pair`.

use serde_json::json;

use super::daemon::*;
use crate::common::World;

#[test]
fn a_stranger_is_paired_and_revoked_while_the_bot_runs() {
    let daemon = Daemon::started("");
    let mock = &daemon.mock;
    let world = &daemon.world;
    daemon.expect_log("access.allowed_users is empty, so it admits nobody");
    ["/start", "hello", "/stop", APPEND]
        .into_iter()
        .for_each(|text| mock.write(7, text));
    let offer = mock.expect(7, "tollgate pair");
    mock.until_acknowledged();
    let request = world.tollgate(&["--json", "pair"]).json();
    let code = request["code"].as_str().unwrap();
    assert!(
        offer.text.contains(code)
            && request["user"] == "telegram:7"
            && mock.state().prompts.is_empty()
    );

    assert_eq!(world.tollgate(&["pair", "WRONG"]).status, Some(1));
    assert_eq!(
        world.tollgate(&["--json", "pair", code]).json()["state"],
        "paired"
    );
    daemon.settle(7);
    assert_eq!(mock.chat(7).len(), 2, "one code, one answer");

    assert_eq!(
        world.tollgate(&["pair", "--revoke", "telegram:7"]).status,
        Some(0)
    );
    mock.write(7, "hello again");
    super::mock::until("a new code", || {
        mock.chat(7)
            .get(2)
            .filter(|it| it.text.contains("tollgate pair"))
            .cloned()
    });
    assert_eq!(mock.state().prompts.len(), 1);
}

#[test]
fn a_crowd_of_strangers_gets_ten_messages_and_no_turn() {
    let daemon = Daemon::started(OWNER_ONLY);
    (0..300).for_each(|number| daemon.mock.write(1 + number % 100, "hello"));
    daemon.settle(OWNER);
    (1..=10).for_each(|user| _ = daemon.mock.expect(user, "tollgate pair"));
    assert_eq!(
        daemon
            .world
            .tollgate(&["--json", "pair"])
            .json_lines()
            .len(),
        10
    );
    assert_eq!(
        daemon
            .log()
            .matches("is not in access.allowed_users")
            .count(),
        20
    );
    let state = daemon.mock.state();
    assert_eq!((state.messages.len(), state.prompts.len()), (11, 1));
}

#[test]
fn the_first_format_still_opens_and_a_newer_one_is_refused() {
    let world = World::new("");
    world.write(
        "state/pairings.db",
        include_bytes!("../fixtures/pairings-1.db"),
    );
    let person = world.tollgate(&["--json", "pair"]).json();
    assert_eq!(
        json!([person["user"], person["name"], person["state"]]),
        json!(["telegram:7", "Ann", "paired"])
    );
    rusqlite::Connection::open(world.path("state/pairings.db"))
        .unwrap()
        .pragma_update(None, "user_version", 2)
        .unwrap();
    assert!(
        world
            .tollgate(&["pair"])
            .stderr
            .contains("upgrade tollgate")
    );
}

#[test]
fn serve_says_what_it_opens_and_the_bot_runs_without_the_gateway() {
    let both = Daemon::started("");
    both.expect_log("The workspace is ");
    both.expect_log("gateway.enabled = false");
    let alone = Daemon::started(&format!("{OWNER_ONLY}gateway.enabled = false"));
    alone.settle(OWNER);
    assert!(
        !alone.log().contains("The gateway") && !alone.world.path("state/gateway.token").exists()
    );
}
