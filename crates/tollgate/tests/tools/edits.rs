//! `file_edit` of every match, of several places, and of text that is not there.

use serde_json::json;
use tollgate::kernel::Source;

use super::changes::approve;
use super::{FULL, error, value};
use crate::common::World;

const KEY: &str = "qz7Lw2Xv9Kp4Rt8Ym3Nc6Bd1Hf5Gj0Sa";

#[test]
fn every_match_is_replaced_with_the_line_ends_and_encoding_around_it() {
    let world = World::new(FULL);
    let args = json!({ "path": "f", "old": "a", "new": "a\na", "replace_all": true });
    world.write("ws/f", b"a\r\n\xe9a\na");
    assert_eq!(
        value(world.call("file_edit", args.clone())),
        "Edited f in 3 places."
    );
    let bytes = || std::fs::read(world.path("ws/f")).unwrap();
    assert_eq!(bytes(), b"a\r\na\r\n\xe9a\na\na\na");

    world.write("ws/f", b"\xff\xfea\0-\0a\0");
    value(world.call("file_edit", args.clone()));
    assert_eq!(bytes(), b"\xff\xfea\0\n\0a\0-\0a\0\n\0a\0");

    world.write("ws/f", "a".repeat(200_000));
    assert!(value(world.call("file_edit", args.clone())).contains("200000 places"));
    world.configure(&format!("{FULL}[files]\nmax_edit_bytes = 700000"));
    assert!(error(world.call("file_edit", args)).contains("files.max_edit_bytes"));
}

#[test]
fn several_edits_are_made_in_order_or_not_at_all() {
    let world = World::new(FULL);
    let first = json!({ "old": "hello", "new": "bye" });
    let edit = |second| json!({ "path": "a.txt", "edits": [first, second] });
    let refusal = error(world.call("file_edit", edit(json!({ "old": "hello", "new": "" }))));
    assert!(
        refusal.contains("edit 2 of 2 fails, so none was made"),
        "{refusal}"
    );
    assert_eq!(world.read("ws/a.txt"), "hello from a\n");

    let args = edit(json!({ "old_string": "bye from", "new_string": "bye to" }));
    let record = approve(&world, "file_edit", args, |question| {
        assert!(question.preview.ends_with("-hello from a\n+bye to a\n"));
    });
    assert!(record.approved_by.is_some());
    assert_eq!(world.read("ws/a.txt"), "bye to a\n");

    for args in [
        json!({ "path": "a.txt", "old": "bye" }),
        json!({ "path": "a.txt", "edits": [] }),
        json!({ "path": "a.txt", "old": "a", "new": "b", "edits": [first] }),
        json!({ "path": "a.txt", "edits": vec![&first; 101] }),
    ] {
        assert!(error(world.call("file_edit", args)).contains("bad arguments"));
    }
}

#[test]
fn a_miss_shows_the_nearest_text_as_outside_text() {
    let world = World::new(FULL);
    let code = "def add(a, b):\r\n\treturn a + b\r\n\r\ndef scale(a, k):\r\n\treturn a * k\r\n";
    world.write("ws/f", code);
    let args = |old: &str| json!({ "path": "f", "old": old, "new": "" });
    for (old, end) in [
        (
            "def scale(a, n):\n\treturn a * n\n",
            "lines 4 to 5:\ndef scale(a, k):\n\treturn a * k",
        ),
        (
            "    return a + b",
            "line 2, and differs only in white space:\n\treturn a + b",
        ),
        ("import os", "read the file, and copy the text exactly"),
        ("   ", "read the file, and copy the text exactly"),
    ] {
        let refusal = error(world.call("file_edit", args(old)));
        assert!(refusal.ends_with(end), "{refusal}");
    }
    let record = approve(&world, "file_edit", args("def sub(a, b)"), |_| {});
    assert_eq!(record.source, Source::Outside);
}

#[test]
fn none_of_it_reaches_or_harms_a_secret() {
    let world = World::new(FULL);
    world.write("ws/.env", format!("A_KEY={KEY}\nMODE=red\nB_KEY=hunter\n"));
    let all = |old: &str, new: &str| {
        let args = json!({ "path": ".env", "old": old, "new": new, "replace_all": true });
        world.call("file_edit", args)
    };
    let right = error(all("A_KEY=qz7", ""));
    assert!(right.ends_with("A_KEY=[redacted]"), "{right}");
    assert_eq!(right, error(all("A_KEY=qz8", "")));
    assert!(error(all("_KEY=", "_KEY=\n# ")).contains("no longer be hidden"));

    assert_eq!(value(all("red", "blue")), "Edited .env.");
    value(all("KEY=[redacted]", "KEY=[redacted] # old"));
    let expected = format!("A_KEY={KEY} # old\nMODE=blue\nB_KEY=hunter # old\n");
    assert_eq!(world.read("ws/.env"), expected);

    let edits = json!([{ "old": "blue", "new": "green" }, { "old": "B_KEY=", "new": "NOTE=" }]);
    let refusal = error(world.call("file_edit", json!({ "path": ".env", "edits": edits })));
    assert!(refusal.contains("no longer be hidden"), "{refusal}");
    assert_eq!(world.read("ws/.env"), expected);
}
