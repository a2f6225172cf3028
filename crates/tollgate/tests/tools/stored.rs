//! Files of format version 1, which every later build must open. They are never made again.

use serde_json::json;
use tollgate::kernel::{Block, Message, Source};
use tollgate_sessions::Sessions;

use super::value;
use crate::common::World;

#[test]
fn a_version_1_memory_opens_whole() {
    let world = World::new("");
    world.write(
        "state/memory.db",
        include_bytes!("../fixtures/v1/memory.db"),
    );
    assert_eq!(
        value(world.call("memory_recall", json!({ "query": "乌龙茶" }))),
        "drink: 喜欢乌龙茶\n"
    );
    let entries = world.tollgate(&["--json", "memory", "list"]).json_lines();
    let owners: Vec<_> = entries
        .iter()
        .map(|entry| [&entry["sender"], &entry["key"]])
        .collect();
    assert_eq!(owners, [["operator", "drink"], ["terminal:ann", "pet"]]);
    assert!(
        entries
            .iter()
            .all(|entry| entry["receipt"].as_str().unwrap().starts_with("tg-"))
    );
}

#[test]
fn a_version_1_session_opens_whole() {
    let world = World::new("");
    world.write("sessions.db", include_bytes!("../fixtures/v1/sessions.db"));
    let session = Sessions::new(world.path("sessions.db"))
        .latest("terminal:/srv/example")
        .unwrap()
        .unwrap();
    assert_eq!(
        session.transcript[0],
        Message::User(vec![Block::text("Look around.", Source::User)])
    );
    assert!(session.outside_text && session.turn == 1 && session.transcript.len() == 3);
    let ledger: Vec<_> = session
        .records()
        .map(|record| (tollgate_report::title(record), record.ok(), record.layer))
        .collect();
    let expected = [
        ("file_read a.txt", true, None),
        ("file_read /etc/hosts", false, Some(3)),
        ("shell_exec cat a.txt", true, None),
    ];
    assert_eq!(
        ledger,
        expected.map(|(title, ok, layer)| (title.to_owned(), ok, layer))
    );
    let first = session.records().next().unwrap();
    assert!(first.receipt.is_some());
    assert_eq!(first.value, "hello\n");
}

#[test]
fn a_memory_keeps_its_label_and_one_of_version_1_counts_as_outside_text() {
    let labels = |file: &[u8]| {
        let world = World::new("");
        world.write("state/memory.db", file);
        let entries = world.tollgate(&["--json", "memory", "list"]).json_lines();
        Vec::from_iter(entries.iter().map(|entry| entry["label"].clone()))
    };
    assert_eq!(
        labels(include_bytes!("../fixtures/v1/memory.db")),
        ["outside", "outside"]
    );
    assert_eq!(
        labels(include_bytes!("../fixtures/memory-2.db")),
        ["outside", "user", "private"]
    );
}
