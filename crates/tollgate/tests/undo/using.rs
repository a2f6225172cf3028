//! `changes` and `undo` as a person uses them.

use serde_json::json;

use super::rig::{agent, assert_tree, changes, newest, person, tree, undo, world};

#[test]
#[ignore = "needs git"]
fn what_git_destroys_comes_back() {
    let world = world("");
    person(
        &world,
        "git init -q; git config user.name A; git config user.email a@example.org
        git config core.pager less; printf '#!/bin/sh\n' > .git/hooks/pre-push
        echo .env > .gitignore; git add -A; git commit -qm one; git branch side
        echo more >> a.txt; echo KEY=1 > .env; echo work > untracked; mkdir empty",
    );
    let before = tree(&world);
    for script in [
        "git reset --hard",
        "git clean -fdx",
        "git branch -D side",
        "rm -rf .git",
    ] {
        assert_eq!(agent(&world, script)["ok"], true);
        assert_ne!(tree(&world), before);
        undo(&world, &[], 0);
        assert_tree(&world, &before, script);
    }
}

#[test]
fn a_file_tool_is_listed_shown_undone_logged_and_redone() {
    let world = world("");
    world.call("file_read", json!({ "path": "a.txt" }));
    assert!(!world.path("state/checkpoints").exists());
    assert!(undo(&world, &[], 1).contains("nothing to undo"));

    let before = tree(&world);
    world.call(
        "file_write",
        json!({ "path": "new/deep/b.txt", "content": "1\n2\n" }),
    );
    let after = tree(&world);
    assert_eq!(
        changes(&world)[0]["files"],
        json!([{ "path": "new/deep/b.txt", "change": "added", "added": 2, "removed": 0 }])
    );
    let id = newest(&world);
    let diff = world.tollgate(&["changes", &id]).stdout;
    assert!(
        diff.contains("+++ b/new/deep/b.txt") && diff.contains("\n+2\n"),
        "{diff}"
    );
    undo(&world, &[], 0);
    assert_tree(&world, &before, "undo");
    assert_eq!(changes(&world)[1]["undone"], true);
    undo(&world, &[], 0);
    assert_tree(&world, &after, "redo");
    assert_eq!(changes(&world)[2]["undone"], false);
    assert!(
        world
            .read("state/audit.jsonl")
            .contains(&format!("\"checkpoint\":\"{id}\""))
    );
    assert_eq!(world.tollgate(&["audit", "verify"]).status, Some(0));
}

#[test]
fn a_later_edit_is_left_alone_and_survives_even_force() {
    let world = world("");
    agent(
        &world,
        "echo agent > a.txt; mkdir d; echo agent > d/b; echo agent > c",
    );
    person(&world, "echo mine > a.txt; echo mine > d/mine");
    let said = undo(&world, &[], 1);
    assert!(
        said.contains("left alone: a.txt") && said.contains("left alone: d "),
        "{said}"
    );
    assert_eq!(world.read("ws/a.txt"), "mine\n");
    assert!(!world.path("ws/c").exists() && !world.path("ws/d/b").exists());

    undo(&world, &["--force"], 1);
    assert_eq!(world.read("ws/a.txt"), "hello from a\n");
    assert_eq!(world.read("ws/d/mine"), "mine\n");
    undo(&world, &[&newest(&world)], 0);
    assert_eq!(world.read("ws/a.txt"), "mine\n");
}

#[test]
fn one_path_comes_back_and_then_the_rest() {
    let world = world("");
    person(&world, "mkdir -m 750 d; echo 1 > d/one; echo 2 > d/two");
    let before = tree(&world);
    agent(&world, "rm -r d a.txt");
    undo(&world, &["--path", "d/one"], 0);
    assert!(world.path("ws/d/one").exists() && !world.path("ws/d/two").exists());
    assert!(undo(&world, &["--path", "../home"], 1).contains("not in the workspace"));
    undo(&world, &[], 0);
    assert_tree(&world, &before, "the rest");
}

#[test]
fn what_a_tool_can_make_again_is_left_out_but_a_marker_hides_nothing() {
    let world = world("");
    person(
        &world,
        "mkdir node_modules src; echo 1 > node_modules/x; echo 1 > src/y",
    );
    agent(&world, "echo 2 > node_modules/x; touch src/pyvenv.cfg");
    assert!(undo(&world, &[], 0).contains("make them again: node_modules\n"));
    assert_eq!(world.read("ws/node_modules/x"), "2\n");
    agent(&world, "touch src/pyvenv.cfg");
    agent(&world, "rm src/y");
    undo(&world, &[], 0);
    assert_eq!(world.read("ws/src/y"), "1\n");
    // A file tool saves its own path, wherever that lies.
    world.call(
        "file_write",
        json!({ "path": "node_modules/x", "content": "3\n" }),
    );
    undo(&world, &[], 0);
    assert_eq!(world.read("ws/node_modules/x"), "2\n");
}

#[test]
fn a_command_that_runs_out_of_time_still_lists_its_changes() {
    let world = world("shell.timeout_secs = 3");
    let reply = world.call(
        "shell_exec",
        json!({ "command": "echo x > a.txt; sleep 600" }),
    );
    assert_eq!(reply["ok"], false);
    assert_eq!(reply["changed"]["files"][0]["path"], "a.txt", "{reply}");
}
