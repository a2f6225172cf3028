//! How long approvals last, their file, and `tollgate approvals`.

use serde_json::{Value, json};
use tollgate::kernel::Sender;
use tollgate_approvals::Approvals;

use crate::common::World;
use crate::desk::{Desk, shell, switch, write};

fn list(world: &World) -> Vec<Value> {
    world.tollgate(&["--json", "approvals"]).json_lines()
}

fn sql(world: &World, statement: &str) {
    let connection = rusqlite::Connection::open(world.path("state/standing.db")).unwrap();
    connection.execute_batch(statement).unwrap();
}

#[test]
fn a_revocation_holds_at_once_in_another_process() {
    let world = World::new("");
    assert!(list(&world).is_empty() && !world.path("state/standing.db").exists());
    let desk = Desk::new(&world);
    desk.choose(&shell("cargo test"), "workspace");
    desk.choose(&write("src/a"), "/`, for this session");
    let listed = list(&world);
    let summary = |it: &Value| json!([it["id"], it["covers"], it["scope"], it["by"]]);
    assert_eq!(
        Vec::from_iter(listed.iter().map(summary)),
        [
            json!([1, "`cargo test …`", "workspace", "ann"]),
            json!([2, "edits under `src/`", "session", "ann"])
        ]
    );
    assert!(
        world
            .tollgate(&["approvals"])
            .stdout
            .starts_with("1    `cargo test …`, always")
    );

    assert_eq!(world.tollgate(&["approvals", "revoke"]).status, Some(2));
    let done = world.tollgate(&["approvals", "revoke", "9", "1"]);
    assert!(done.status == Some(1) && done.stderr.contains("no standing approval 9"));
    assert!(desk.asks(&shell("cargo test")) && !desk.asks(&write("src/a")));
    assert_eq!(
        world.tollgate(&["approvals", "revoke", "--all"]).status,
        Some(0)
    );
    assert!(desk.asks(&write("src/a")));
    desk.choose(&write("src/a"), "workspace");
    assert_eq!(list(&world)[0]["id"], 3);
}

#[test]
fn under_serve_a_sessions_approvals_end_at_a_stop_after_8_hours_and_with_the_process() {
    let world = World::new("");
    let desk = Desk::with(&world, "ws", json!({}), Approvals::served);
    let (call, operator) = (shell("make"), Sender::operator("terminal"));
    desk.choose(&shell("cargo test"), "workspace");
    desk.choose(&call, "undone");
    assert!(!desk.asks(&call));
    switch(&world).stop(&operator).unwrap();
    switch(&world).resume(&operator).unwrap();

    desk.choose(&call, "undone");
    let approval = list(&world).pop().unwrap();
    let lifetime = approval["expires"].as_f64().unwrap() - approval["time"].as_f64().unwrap();
    assert_eq!((lifetime / 3_600_000.0).round() as i64, 8);
    sql(
        &world,
        "UPDATE approvals SET approval = json_set(approval, '$.term.expires', approval ->> 'time')
            WHERE for_session",
    );

    desk.choose(&call, "undone");
    assert_eq!(list(&world).len(), 2);
    drop(desk);
    // A child that another test is just starting may share the lock for a moment.
    crate::common::wait_until("the session's approval ends", || list(&world).len() == 1);
    assert_eq!(list(&world)[0]["scope"], "workspace");
}

#[test]
fn the_store_is_bounded() {
    let world = World::new("");
    let desk = Desk::new(&world);
    desk.choose(&write("a/x"), "/`, for this session");
    desk.choose(&write("b/x"), "workspace");
    sql(
        &world,
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 499)
            INSERT INTO approvals (for_session, approval) SELECT for_session, approval
            FROM approvals, n",
    );
    desk.choose(&write("c/x"), "/`, for this session");
    desk.choose(&write("d/x"), "workspace");
    assert!(!desk.asks(&write("c/x")) && desk.asks(&write("d/x")));
    let listed = list(&world);
    assert_eq!((listed.len(), &listed[0]["id"]), (1000, &json!(2)));
}

#[test]
fn a_damaged_or_newer_file_allows_nothing() {
    let world = World::new("");
    Desk::new(&world).choose(&shell("make"), "workspace");
    sql(&world, "PRAGMA user_version = 2");
    assert!(Desk::new(&world).asks(&shell("make")));
    world.write("state/standing.db", "not a database");
    assert!(Desk::new(&world).asks(&shell("make")));
    let done = world.tollgate(&["approvals"]);
    assert!(done.status == Some(1) && done.stderr.contains("standing.db"));
}

#[test]
fn a_version_1_file_opens_whole() {
    let world = World::new("");
    world.write(
        "state/standing.db",
        include_bytes!("../fixtures/v1/standing.db"),
    );
    let listed = list(&world);
    assert_eq!(
        Vec::from_iter(listed.iter().map(|it| it["covers"].as_str().unwrap())),
        [
            "`cargo test …`",
            "exactly `./a.out 1`",
            "edits under `src/`",
            "edits of `a.txt`",
            "all that can be undone"
        ]
    );
    assert_eq!(
        [&listed[0]["workspace"], &listed[4]["session"]],
        ["/srv/example", "one"]
    );
}
