//! Processes that are killed, and others that work meanwhile.

use std::io::Write;
use std::process::Child;

use serde_json::json;

use super::rig::{agent, assert_tree, changes, job, person, tree, undo, world};
use crate::common::{World, wait_until};

/// Starts a command that changes a.txt, and then waits for the file `go`.
fn start(world: &World) -> Child {
    let call = job(
        world,
        "echo agent > a.txt; until test -e go; do sleep 0.05; done",
    );
    let mut child = world.command(&["--json", "call"]).spawn().unwrap();
    writeln!(child.stdin.take().unwrap(), "{call}").unwrap();
    wait_until("the command runs", || world.read("ws/a.txt") == "agent\n");
    child
}

#[test]
fn a_killed_call_can_be_undone() {
    let world = world("");
    let mut child = start(&world);
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until("the call is entered", || !changes(&world).is_empty());
    assert!(undo(&world, &[], 0).contains("was killed"));
    assert_eq!(world.read("ws/a.txt"), "hello from a\n");
}

#[test]
fn what_another_tollgate_changes_meanwhile_is_its_own() {
    let world = world("");
    let mut child = start(&world);
    world.call("file_write", json!({ "path": "go", "content": "" }));
    child.wait().unwrap();
    let all = changes(&world);
    assert_eq!(all.len(), 2);
    assert!(
        all.iter()
            .all(|one| one["files"].as_array().unwrap().len() == 1),
        "{all:?}"
    );
}

#[test]
fn a_killed_undo_goes_on() {
    let world = world("");
    person(
        &world,
        "mkdir -m 750 d; for n in $(seq 1000 4000); do echo $n > d/$n; done",
    );
    let before = tree(&world);
    let reply = agent(&world, "rm -r d; echo file > d");
    let mut child = world.command(&["undo"]).spawn().unwrap();
    wait_until("the undo has begun", || world.path("ws/d/1000").exists());
    child.kill().unwrap();
    child.wait().unwrap();
    // On a fast machine it may have finished, and a plain undo would then take that back.
    if world.path("ws/d/4000").exists() {
        undo(
            &world,
            &[reply["changed"]["checkpoint"].as_str().unwrap()],
            0,
        );
    } else {
        undo(&world, &[], 0);
    }
    assert_tree(&world, &before, "after the kill");
}
