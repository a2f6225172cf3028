use std::fs;

use serde_json::json;

use super::{FULL, error, value};
use crate::common::World;

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(to_bytes)
        .collect()
}

#[test]
fn a_change_that_would_damage_a_legacy_encoding_is_refused() {
    let world = World::new(FULL);
    world.write("ws/old.ini", b"caf\xe9 = 1\n");
    let edit = |old: &str, new: &str| {
        world.call(
            "file_edit",
            json!({ "path": "old.ini", "old": old, "new": new }),
        )
    };
    value(edit("1", "2"));
    assert!(error(edit("2", "über")).contains("would mix encodings"));
    assert!(error(edit("café", "tea")).contains("not UTF-8"));
    let read = value(world.call("file_read", json!({ "path": "old.ini" })));
    assert!(
        error(world.call("file_write", json!({ "path": "old.ini", "content": read })))
            .contains("not UTF-8")
    );
    assert_eq!(
        fs::read(world.path("ws/old.ini")).unwrap(),
        b"caf\xe9 = 2\n"
    );
}

#[test]
fn utf16_reads_searches_and_edits_like_any_text_and_stays_utf16() {
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let world = World::new(FULL);
        let bytes = || fs::read(world.path("ws/w.txt")).unwrap();
        world.write("ws/w.txt", utf16("café\r\n🙂 two\r\n", order));
        assert_eq!(
            value(world.call("file_read", json!({ "path": "w.txt" }))),
            "café\r\n🙂 two\r\n"
        );
        assert_eq!(
            value(world.call("file_read", json!({ "path": "w.txt", "offset": 2 }))),
            "🙂 two\r\n"
        );
        for path in [".", "w.txt"] {
            assert_eq!(
                value(world.call("file_search", json!({ "pattern": "^café$", "path": path }))),
                "w.txt:1:café\n"
            );
        }
        value(world.call(
            "file_edit",
            json!({ "path": "w.txt", "old": "é\n🙂", "new": "e\n雪" }),
        ));
        assert_eq!(bytes(), utf16("cafe\r\n雪 two\r\n", order));
        value(world.call("file_write", json!({ "path": "w.txt", "content": "über" })));
        assert_eq!(bytes(), utf16("über", order));

        world.write(
            "ws/w.txt",
            utf16(
                &format!("first\n{}last\n", "filler\n".repeat(40_000)),
                order,
            ),
        );
        let ends = value(world.call("file_read", json!({ "path": "w.txt" })));
        assert!(
            ends.starts_with("first\nfiller\n")
                && ends.ends_with("filler\nlast\n")
                && ends.len() > 65_000
        );

        world.write(
            "ws/w.txt",
            [utf16("a", order), order(0xd800).into()].concat(),
        );
        let edit = world.call(
            "file_edit",
            json!({ "path": "w.txt", "old": "a", "new": "b" }),
        );
        assert!(error(edit).contains("malformed"));
    }
}

#[test]
fn a_secret_file_in_utf16_is_masked_and_keeps_its_values() {
    let world = World::new(FULL);
    world.write("ws/.env", utf16("PIN=41\r\n", u16::to_le_bytes));
    assert_eq!(
        value(world.call("file_read", json!({ "path": ".env" }))),
        "PIN=[redacted]\r\n"
    );
    value(world.call(
        "file_write",
        json!({ "path": ".env", "content": "A=1\r\nPIN=[redacted]\r\n" }),
    ));
    assert_eq!(
        fs::read(world.path("ws/.env")).unwrap(),
        utf16("A=1\r\nPIN=41\r\n", u16::to_le_bytes)
    );
}
