//! Claude behind Chat Completions.

use serde_json::{Value, json};

use super::mock::*;

const CLAUDE: &str = "anthropic/claude-sonnet-5.5";

fn marked(message: &Value) -> bool {
    message["content"][0]["cache_control"] == json!({ "type": "ephemeral" })
}

/// A marker on a content block is a breakpoint, and Claude takes four:
/// <https://openrouter.ai/docs/client-sdks/typescript/models/anthropiccachecontroldirective>.
#[test]
fn only_claude_gets_breakpoints_and_they_follow_the_end_of_the_history() {
    let mut answers = Vec::from_iter((0..4).map(|step| reads(&json!({ "step": step }))));
    answers.push(says("Done."));
    let mut chat = Chat::openai(&answers);
    chat.endpoint.model = CLAUDE.into();
    assert_eq!(chat.turn().answer, "Done.");
    let messages = chat.server.messages(4);
    let positions = (0..)
        .zip(items(&messages))
        .filter(|(_, message)| marked(message));
    assert_eq!(
        Vec::from_iter(positions.map(|(position, _)| position)),
        [0, 5, 7, 9]
    );
    assert_eq!(
        messages[3]["content"],
        json!([{ "type": "text", "text": "the result" }])
    );

    chat.endpoint.model = "openai/gpt-6.1-sol".into();
    chat.turn();
    assert!(
        !chat
            .server
            .last_body()
            .to_string()
            .contains("cache_control")
    );
}

#[test]
fn a_gateway_that_takes_no_breakpoints_gets_none() {
    let mut chat = Chat::openai(&[refusal(400, "unknown field cache_control"), says("Done.")]);
    chat.endpoint.model = CLAUDE.into();
    assert_eq!(chat.turn().answer, "Done.");
    assert_eq!(chat.server.messages(1)[1]["content"], "Go.");
}

#[test]
fn only_claudes_reasoning_is_bound_to_the_instructions() {
    let detail = json!({ "type": "reasoning.text", "text": "Hm.", "signature": "sig" });
    let answer = deltas(
        &[json!({ "reasoning_details": [detail], "content": "Done." })],
        "stop",
    );
    for (model, outlives_a_change) in [(CLAUDE, false), ("google/gemini", true)] {
        let mut chat = Chat::openai(std::slice::from_ref(&answer));
        chat.endpoint.model = model.into();
        let was_sent = |chat: &Chat| chat.server.last_body().to_string().contains("Hm.");
        chat.turn();
        chat.turn();
        assert!(was_sent(&chat));
        chat.system = "Be thorough.".into();
        chat.turn();
        assert_eq!(was_sent(&chat), outlives_a_change);
    }
}

#[test]
fn cached_tokens_are_reported() {
    let usage = json!({
        "prompt_tokens": 30,
        "completion_tokens": 5,
        "prompt_tokens_details": { "cached_tokens": 20 },
    });
    let whole = json!({ "choices": [{ "message": { "content": "Done." } }], "usage": usage });
    let reply = complete(Api::ChatCompletions, http(200, "", whole)).unwrap();
    assert_eq!(
        (reply.tokens, reply.input_tokens, reply.cached_tokens),
        (Some(35), 30, 20)
    );
}
