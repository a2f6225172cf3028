//! Reasoning that a model writes into its answer.

use serde_json::json;

use super::mock::*;
use crate::common::World;

const REPLY: &str = "<think>The user may be wrong.</think>\n\nIt is 4.";

#[test]
fn it_is_neither_streamed_nor_part_of_the_answer() {
    let whole = http(
        200,
        "",
        json!({ "content": [{ "type": "text", "text": REPLY }] }),
    );
    for mut chat in [Chat::openai(&[says(REPLY)]), Chat::anthropic(&[whole])] {
        assert_eq!(
            (&*chat.turn().answer, &*chat.shown),
            ("It is 4.", "It is 4.")
        );
    }
    assert_eq!(
        World::new("")
            .replay(&["2+2?"], &[json!({ "text": REPLY })])
            .json()["answer"],
        "It is 4."
    );
}

#[test]
fn a_call_written_after_it_runs_with_its_arguments_whole() {
    let args = json!({ "text": "<think>kept</think>" });
    let call = format!(
        "<think>Read it.</think>\n<tool_call>{}</tool_call>",
        json!({ "name": "read", "arguments": args })
    );
    let mut chat = Chat::openai(&[says(&call), says("Done.")]);
    chat.endpoint.text_calls = true;
    assert_eq!(
        (ran(&chat.turn()), &*chat.shown),
        (json!([["read", args]]), "Done.")
    );
}

#[test]
fn a_model_that_omits_the_opening_tag_is_streamed_only_once() {
    let call = json!({ "tool_calls": [{ "function": { "name": "list" } }] });
    let first = deltas(
        &[
            json!({ "content": "Hm." }),
            json!({ "content": "</think>" }),
            call,
        ],
        "stop",
    );
    let mut chat = Chat::openai(&[first, says("Well.\n</think>\nIt is 4.")]);
    assert_eq!(
        (&*chat.turn().answer, &*chat.shown),
        ("It is 4.", "Hm.|It is 4.")
    );
}
