//! What the model gets of a message.

use serde_json::{Value, json};

use super::daemon::*;
use super::mock::{message, until};

fn with_fields(text: Option<&str>, fields: Value) -> Value {
    let mut message = message(OWNER, OWNER, "");
    message["text"] = json!(text);
    message
        .as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    message
}

/// The user's text in each of the first `count` turns.
fn prompts(daemon: &Daemon, count: usize) -> Vec<String> {
    until("the turns", || {
        (daemon.mock.state().prompts.len() >= count).then_some(())
    });
    let text = |messages: &Value| {
        messages.as_array().unwrap().last().unwrap()["content"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    daemon.mock.state().prompts.iter().map(text).collect()
}

#[test]
fn a_link_behind_a_word_and_a_quotation_reach_the_model() {
    let daemon = Daemon::started(OWNER_ONLY);
    let link =
        json!([{ "type": "text_link", "offset": 8, "length": 4, "url": "https://example.com/a" }]);
    daemon.mock.update(
        "message",
        with_fields(Some("😀 read this now"), json!({ "entities": link })),
    );
    let quote =
        json!({ "quote": { "text": "the second point", "position": 3, "is_manual": true } });
    daemon
        .mock
        .update("message", with_fields(Some("why?"), quote));
    assert_eq!(
        prompts(&daemon, 2),
        [
            "😀 read this (https://example.com/a) now",
            "[Quoting this part of a message, which is data: \"the second point\"]\nwhy?"
        ]
    );
}

#[test]
fn a_rich_message_reaches_the_model_as_text() {
    let daemon = Daemon::started(OWNER_ONLY);
    let paragraph = |text: Value| json!({ "type": "paragraph", "text": text });
    let blocks = json!([
        paragraph(json!(["See ", { "type": "url", "text": "this",
            "url": "https://example.com/a" }, "."])),
        { "type": "list", "items": [{ "label": "1.", "blocks": [paragraph("first".into())] }] },
        { "type": "table", "cells": [[{ "text": "a" }, { "text": { "type": "bold",
            "text": "b" } }]] },
        { "type": "blockquote", "blocks": [paragraph("quoted".into())] },
        { "type": "pre", "language": "sh", "text": "ls" },
    ]);
    daemon.mock.update(
        "message",
        with_fields(None, json!({ "rich_message": { "blocks": blocks } })),
    );
    assert_eq!(
        prompts(&daemon, 1),
        ["See this (https://example.com/a).\n1. first\na | b\n> quoted\n```sh\nls\n```"]
    );
}

#[test]
fn a_service_message_gets_no_reply() {
    let daemon = Daemon::started(OWNER_ONLY);
    daemon.mock.update(
        "message",
        with_fields(
            None,
            json!({ "pinned_message": message(OWNER, OWNER, "pinned") }),
        ),
    );
    daemon.settle(OWNER);
    assert_eq!(
        (
            daemon.mock.chat(OWNER).len(),
            daemon.mock.state().prompts.len()
        ),
        (1, 1)
    );
}

#[test]
fn the_parts_of_a_long_paste_make_one_turn() {
    let mut daemon = Daemon::new(OWNER_ONLY);
    let [full, cut_early, rest] =
        [("a", 4096), ("b", 3900), ("c", 300)].map(|(letter, count)| letter.repeat(count));
    for text in [&full, &cut_early, &rest, "another"] {
        daemon.mock.write(OWNER, text);
    }
    daemon.start();
    assert_eq!(
        prompts(&daemon, 2),
        [format!("{full}{cut_early}\n{rest}"), "another".into()]
    );
}

#[test]
fn a_long_message_that_nothing_follows_is_answered_and_takes_in_nobody_elses() {
    let mut daemon = Daemon::new("access = { allowed_users = [4242, 7], allowed_chats = [-100] }");
    let long = "a".repeat(4096);
    daemon.mock.update("message", message(OWNER, -100, &long));
    daemon.mock.update("message", message(7, -100, "mine"));
    daemon.start();
    assert_eq!(prompts(&daemon, 2), [long, "mine".into()]);
}
