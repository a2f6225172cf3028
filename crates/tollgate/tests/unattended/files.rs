//! Photos and documents, and the sign that a turn is running.

use serde_json::{Value, json};

use super::daemon::*;
use super::mock::{message, until};

/// One white pixel.
const GIF: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\xff\xff\xff\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

fn send(daemon: &Daemon, user: i64, fields: Value) {
    let mut message = message(user, user, "");
    message["text"] = Value::Null;
    let object = message.as_object_mut().unwrap();
    object.extend(fields.as_object().unwrap().clone());
    daemon.mock.update("message", message);
}

fn document(daemon: &Daemon, name: &str, bytes: &[u8]) -> Value {
    daemon.mock.state().files.insert(name.into(), bytes.into());
    json!({ "document": { "file_id": name, "file_name": name } })
}

#[test]
fn an_album_is_one_turn_with_each_photo_at_the_largest_size_that_fits() {
    let mut daemon = Daemon::new(OWNER_ONLY);
    daemon.mock.state().files.insert("fits".into(), GIF.into());
    let sizes = json!([
        { "file_id": "small", "width": 90, "file_size": 900 },
        { "file_id": "fits", "width": 1280, "file_size": 90_000 },
        { "file_id": "huge", "width": 5000, "file_size": 9_000_000 },
    ]);
    send(
        &daemon,
        OWNER,
        json!({ "photo": sizes, "media_group_id": "1", "caption": "Ripe?" }),
    );
    send(
        &daemon,
        OWNER,
        json!({ "photo": sizes, "media_group_id": "1" }),
    );
    daemon.start();
    daemon.mock.expect(OWNER, "I see a picture.");
    let prompts = json!(daemon.mock.state().prompts);
    assert_eq!(prompts.as_array().unwrap().len(), 1);
    assert_eq!(
        prompts
            .to_string()
            .matches("data:image/gif;base64,")
            .count(),
        2
    );
    assert!(prompts.to_string().contains("Ripe?"));
}

#[test]
fn a_document_is_outside_text_however_it_was_saved() {
    let settings = "autonomy.level = \"full\"\nmemory.after_outside_text = \"block\"";
    let daemon = Daemon::started(&format!("{OWNER_ONLY}{settings}"));
    let utf16 = Vec::from_iter("\u{feff}é\r\nb".encode_utf16().flat_map(u16::to_le_bytes));
    for (name, bytes) in [("a.txt", "\u{feff}é\r\nb".as_bytes()), ("b.txt", &utf16)] {
        send(&daemon, OWNER, document(&daemon, name, bytes));
        let echoed = daemon.mock.expect(OWNER, name);
        assert!(echoed.text.contains("instruction.]\né\nb\n"), "{echoed:?}");
    }
    daemon.mock.write(
        OWNER,
        "call memory_store {\"key\":\"k\",\"value\":\"v\"}\nThat is all.",
    );
    daemon.mock.expect(OWNER, "blocked at layer 2");
}

#[test]
fn a_file_that_cannot_be_read_costs_no_turn_and_says_why() {
    let daemon = Daemon::started(OWNER_ONLY);
    let mut stated = document(&daemon, "stated.txt", b"a");
    stated["document"]["file_size"] = json!(20_000_000);
    let cut_short = &GIF[..GIF.len() - 2];
    for (fields, name, cause) in [
        (stated, "stated.txt", "128 KiB"),
        (
            document(&daemon, "long.txt", &vec![b'a'; 200_000]),
            "long.txt",
            "128 KiB",
        ),
        (
            document(&daemon, "a.pdf", b"%PDF-1.7\n"),
            "a.pdf",
            "only text",
        ),
        (document(&daemon, "a.gif", cut_short), "a.gif", "cut short"),
        (
            json!({ "document": { "file_id": "gone", "file_name": "gone" } }),
            "gone",
            "send it again",
        ),
    ] {
        send(&daemon, OWNER, fields);
        let notice = daemon.mock.expect(OWNER, name);
        assert!(notice.text.contains(cause), "{notice:?}");
    }
    assert!(daemon.mock.state().prompts.is_empty());
}

#[test]
fn the_chat_is_shown_a_running_turn_for_as_long_as_it_runs() {
    let daemon = Daemon::started(OWNER_ONLY);
    daemon.mock.state().model_hangs = true;
    daemon.mock.write(OWNER, "call file_list {}\nThat is all.");
    until("a third sign", || {
        let calls = &daemon.mock.state().calls;
        calls
            .iter()
            .filter(|(method, _)| method == "sendChatAction")
            .nth(2)
            .map(drop)
    });
    daemon.mock.state().model_hangs = false;
    daemon.mock.expect(OWNER, "That is all.");
}
