//! The store's format, privacy and limits.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::rig::{agent, changes, person, undo, world};

const FIXTURE: &[u8] = include_bytes!("../../../tools/undo/tests/fixtures/checkpoints-1.db");

/// In the fixture, a command changed a.txt from "hello from a" to "changed".
#[test]
fn version_1_opens_and_a_newer_one_stops_every_change() {
    let world = world("");
    world.write("state/checkpoints/index.db", FIXTURE);
    world.write("ws/a.txt", "changed\n");
    person(&world, "chmod 644 a.txt");
    let store = rusqlite::Connection::open(world.path("state/checkpoints/index.db")).unwrap();
    for table in ["checkpoints", "heads"] {
        let sql = format!("UPDATE {table} SET workspace = ?");
        store
            .execute(&sql, [world.path("ws").as_os_str().as_bytes()])
            .unwrap();
    }
    undo(&world, &[], 0);
    assert_eq!(world.read("ws/a.txt"), "hello from a\n");

    store.pragma_update(None, "user_version", 99).unwrap();
    let reply = world.call("file_delete", json!({ "path": "a.txt" }));
    assert!(
        reply["error"].as_str().unwrap().contains("nothing ran"),
        "{reply}"
    );
    assert!(world.path("ws/a.txt").exists());
}

#[test]
fn content_is_stored_once_and_the_oldest_goes_first() {
    let world = world("undo.max_bytes = 8_000_000");
    let objects = || {
        world
            .path("state/checkpoints/objects")
            .read_dir()
            .unwrap()
            .count()
    };
    agent(&world, "seq 200000 > big; cp big copy");
    assert_eq!(objects(), 1);
    assert_eq!(
        fs::metadata(world.path("state/checkpoints"))
            .unwrap()
            .mode()
            & 0o777,
        0o700
    );
    let first = changes(&world)[0]["id"].clone();
    for round in 0..9 {
        agent(&world, &format!("echo {round} >> big"));
        assert!(objects() <= 6);
    }
    assert!(
        changes(&world)
            .iter()
            .all(|checkpoint| checkpoint["id"] != first)
    );
    undo(&world, &[], 0);
    assert!(world.read("ws/big").ends_with("\n7\n"));
}

#[test]
fn a_tree_over_the_limit_gets_no_checkpoint_and_a_file_tool_still_does() {
    let world = world("undo.max_files = 5");
    person(&world, "touch 1 2 3 4 5 6");
    let reply = agent(&world, "echo 1 > 1");
    assert!(
        reply["no_checkpoint"]
            .as_str()
            .unwrap()
            .contains("undo.max_files"),
        "{reply}"
    );
    world.call("file_delete", json!({ "path": "a.txt" }));
    undo(&world, &[], 0);
    assert!(world.path("ws/a.txt").exists());
}

#[test]
fn a_call_that_was_judged_covered_never_runs_uncovered() {
    let world = world("");
    world.configure("autonomy.level = 'auto'\nundo.max_file_bytes = 1000");
    agent(&world, "true");
    person(&world, "seq 1000 > big");
    let call = || world.call("shell_exec", json!({ "command": "echo > big" }));
    assert!(
        call()["error"]
            .as_str()
            .unwrap()
            .contains("undo.max_file_bytes")
    );
    assert_eq!(call()["layer"], 2);
    assert!(world.read("ws/big").ends_with("1000\n"));
}
