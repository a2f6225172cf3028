//! `audit show` for one schedule, one workspace or one night.

use serde_json::{Value, json};
use tollgate::kernel::{Journal, Sender, Session};

use super::setup::*;
use crate::common::finish;

fn fields(calls: &[Value], name: &str) -> Value {
    calls.iter().map(|call| call[name].clone()).collect()
}

#[test]
fn a_workspace_is_known_by_any_of_its_names_and_after_it_is_gone() {
    let world = audited("");
    fill(&world, 1);
    world.write("other/b.txt", "b");
    world.call("file_read", json!({ "path": "a.txt" }));
    world.tollgate(&[
        "--workspace",
        "../other",
        "call",
        &read("b.txt").to_string(),
    ]);
    let found = |folder: &str| fields(&show(&world, &["--workspace", folder]), "args");
    assert_eq!(show(&world, &[]).len(), 4);
    assert_eq!(found("."), json!([{ "path": "a.txt" }]));
    assert_eq!(found("../other/"), json!([{ "path": "b.txt" }]));
    std::fs::remove_dir_all(world.path("other")).unwrap();
    assert_eq!(
        found(&world.fill("@ROOT@/other/")),
        json!([{ "path": "b.txt" }])
    );
    let done = world.tollgate(&["audit", "show", "--workspace", "."]);
    assert!(done.stderr.contains("were left out: 2"), "{done:?}");
}

#[test]
fn a_schedule_and_a_night() {
    let world = audited("");
    let log = log(&world);
    // The hours count from the start of 1 January 1970.
    for (seq, name, hour) in [
        (1, "water", 21),
        (2, "water", 23),
        (3, "watering", 25),
        (4, "water", 29),
        (5, "water", 31),
    ] {
        let session = Session::new("s", Sender::remote("schedule", name, None));
        let mut record = record(seq, json!({}));
        record.time = hour * 3_600_000;
        log.end(&session, &record).unwrap();
    }
    assert_eq!(
        fields(&show(&world, &["--schedule", "water"]), "seq"),
        json!([1, 2, 4, 5])
    );
    let mut night = world.command(&["--json", "audit", "show", "--schedule", "water"]);
    night
        .args(["--since", "1970-01-01 22:00", "--until", "06:00"])
        .env("TZ", "UTC");
    assert_eq!(
        fields(&finish(&mut night, "").json_lines(), "seq"),
        json!([2, 4])
    );
}
