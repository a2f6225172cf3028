//! What a turn's answer says of its changes, and what the model is told of an undo.

use serde_json::json;

use super::rig::{changes, job, undo, world};

#[test]
fn a_turn_is_one_checkpoint_with_its_net_changes() {
    let world = world("");
    let write =
        |path, text| json!({ "tool": "file_write", "args": { "path": path, "content": text } });
    let calls = [
        write("a.txt", "1\n"),
        write("tmp", "x"),
        job(&world, "echo 2 >> a.txt; rm tmp"),
    ];
    world.write(
        "replay.jsonl",
        format!(
            "{}\n{}\n",
            json!({ "calls": calls }),
            json!({ "text": "Done." })
        ),
    );
    let printed = world
        .tollgate(&["run", "--replay", "../replay.jsonl", "go"])
        .stdout;
    assert!(
        printed.contains("modified: a.txt (+2 -1)") && !printed.contains(": tmp"),
        "{printed}"
    );
    assert_eq!(changes(&world).len(), 1);
    undo(&world, &[], 0);
    assert_eq!(world.read("ws/a.txt"), "hello from a\n");
}

#[test]
fn a_fix_is_believed_only_if_the_file_changed() {
    for (script, unverified) in [("echo fixed > main.py", 0), ("echo main.py > other.py", 1)] {
        let world = world("");
        world.write("ws/main.py", "broken\n");
        let answer = json!({ "text": "I fixed main.py." });
        let replies = [
            json!({ "calls": [job(&world, script)] }),
            answer.clone(),
            answer,
        ];
        let report = world.replay(&["go"], &replies).json();
        assert_eq!(
            report["unverified"].as_array().unwrap().len(),
            unverified,
            "{report}"
        );
        assert!(unverified == 0 || report.to_string().contains("main.py did not change"));
    }
}

#[test]
fn the_model_is_told_once_of_an_undo_in_another_process() {
    let world = world("");
    let answer = [json!({ "text": "Hello." })];
    world.replay(
        &["go"],
        &[
            json!({ "calls": [job(&world, "echo 1 > b.txt")] }),
            answer[0].clone(),
        ],
    );
    undo(&world, &[], 0);
    let store = rusqlite::Connection::open(world.path("state/checkpoints/index.db")).unwrap();
    let waiting = || {
        store
            .prepare("SELECT 1 FROM notices")
            .unwrap()
            .exists([])
            .unwrap()
    };
    assert!(waiting());
    assert_eq!(
        world.replay(&["--continue", "and now?"], &answer).status,
        Some(0)
    );
    assert!(!waiting());
    let saved = ["state/sessions.db", "state/sessions.db-wal"].map(|name| {
        String::from_utf8_lossy(&std::fs::read(world.path(name)).unwrap_or_default()).into_owned()
    });
    assert!(
        saved
            .concat()
            .contains("The user undid changes that you made")
    );
    assert!(!saved.concat().contains("This task was stopped"));
}
