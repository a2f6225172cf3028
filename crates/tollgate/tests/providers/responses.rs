//! The Responses API, against a server that enforces its rules.

use serde_json::{Value, json};
use tollgate::kernel::{Error, Message};
use tollgate_openai::prefers_responses;

use super::mock::*;
use crate::common::World;

fn reasoning(number: usize) -> Value {
    json!({
        "type": "reasoning",
        "id": format!("rs_{number}"),
        "summary": [],
        "encrypted_content": format!("sealed{number}"),
    })
}

pub fn message(text: &str, phase: &str) -> Value {
    json!({
        "type": "message",
        "id": format!("msg_{phase}"),
        "role": "assistant",
        "status": "completed",
        "phase": phase,
        "content": [{ "type": "output_text", "text": text, "annotations": [] }],
    })
}

pub fn call(name: &str, arguments: &str) -> Value {
    json!({
        "type": "function_call",
        "id": "fc_1",
        "call_id": "k",
        "name": name,
        "arguments": arguments,
    })
}

/// A whole stream, which is incomplete if there is a `reason`.
pub fn stream(output: &[Value], reason: Option<&str>) -> String {
    let mut all = vec![json!({ "type": "response.created", "response": { "error": null } })];
    for item in output {
        all.push(json!({ "type": "response.output_item.added", "item": { "type": item["type"] } }));
        for letter in item["content"][0]["text"]
            .as_str()
            .unwrap_or_default()
            .chars()
        {
            all.push(json!({ "type": "response.output_text.delta", "delta": letter }));
        }
        all.push(json!({ "type": "response.output_item.done", "item": item }));
    }
    let usage = json!({
        "input_tokens": 30,
        "input_tokens_details": { "cached_tokens": 20 },
        "output_tokens": 5,
    });
    all.push(json!({
        "type": if reason.is_some() { "response.incomplete" } else { "response.completed" },
        "response": {
            "output": output,
            "usage": usage,
            "incomplete_details": { "reason": reason },
        },
    }));
    events(&all)
}

fn check(request: &Value) -> Result<(), &'static str> {
    // https://developers.openai.com/api/docs/guides/function-calling: a tool has no `function`
    // wrapper here.
    if items(&request["tools"])
        .iter()
        .any(|tool| !tool["name"].is_string())
    {
        return Err("Missing required parameter: 'tools[0].name'.");
    }
    let input = items(&request["input"]);
    for (position, item) in input.iter().enumerate() {
        let later = &input[position + 1..];
        let is_output = |other: &Value| {
            other["type"] == "function_call_output" && other["call_id"] == item["call_id"]
        };
        if item["type"] == "function_call" && !later.iter().any(is_output) {
            return Err("No tool output found for function call.");
        }
        if item["type"] != "reasoning" {
            continue;
        }
        // https://github.com/vercel/ai/issues/7543: with `store: false`, an id alone finds nothing.
        let sealed = item["encrypted_content"]
            .as_str()
            .ok_or("Items are not persisted.")?;
        if !sealed.starts_with("sealed") {
            return Err("The encrypted content for item rs_0 could not be verified.");
        }
        if later.first().is_none_or(|next| next["role"] == "user") {
            return Err("Item 'rs_0' was provided without its required following item.");
        }
    }
    Ok(())
}

/// Gives each request that keeps the rules the next output. The last one repeats.
fn openai(outputs: Vec<Vec<Value>>) -> Server {
    let mut replies = 0;
    Server::with(move |seen| {
        // https://github.com/danny-avila/LibreChat/issues/14231
        if seen.head.starts_with("POST /v1/chat/completions ") {
            let words = "Function tools with reasoning_effort are not supported in \
                         /v1/chat/completions. To use function tools, use /v1/responses";
            return refusal(400, words);
        }
        if let Err(why) = check(&seen.body) {
            return refusal(400, why);
        }
        replies += 1;
        let mut output = outputs[replies.min(outputs.len()) - 1].clone();
        // https://developers.openai.com/api/docs/guides/reasoning#encrypted-reasoning-items
        if seen.body["include"] != json!(["reasoning.encrypted_content"]) {
            for item in &mut output {
                item.as_object_mut().unwrap().remove("encrypted_content");
            }
        }
        stream(&output, None)
    })
}

fn done() -> Vec<Value> {
    vec![reasoning(9), message("Done.", "final_answer")]
}

#[test]
fn a_replys_items_go_back_as_they_came_and_nothing_is_stored() {
    let first = vec![
        reasoning(0),
        message("Sí.", "commentary"),
        reasoning(1),
        message("Looking.", "commentary"),
        call("read", r#"{"n":1}"#),
    ];
    let mut chat = Chat::new(Api::Responses, openai(vec![first.clone(), done()]));
    assert_eq!(ran(&chat.turn()), json!([["read", { "n": 1 }]]));
    assert_eq!(chat.shown, "Sí.\n\nLooking.Done.");
    chat.session = serde_json::from_value(json!(chat.session)).unwrap();
    chat.turn();

    let Seen { head, body, .. } = chat.server.seen().pop().unwrap();
    assert!(head.starts_with("POST /v1/responses ") && head.contains(&format!("Bearer {KEY}")));
    let settings = [&body["store"], &body["stream"], &body["tools"][0]["strict"]];
    assert_eq!(
        (settings, &body["instructions"]),
        (
            [&json!(false), &json!(true), &json!(false)],
            &json!("Be brief.")
        )
    );
    let user = vec![json!({ "type": "message", "role": "user", "content": "Go." })];
    let result = json!({ "type": "function_call_output", "call_id": "k", "output": "the result" });
    assert_eq!(
        items(&body["input"]),
        [user.clone(), first, vec![result], done(), user].concat()
    );
    assert_eq!(chat.server.rejections(), 0);

    chat.endpoint.model = "another".into();
    chat.turn();
    let input = chat.server.last_body()["input"].to_string();
    assert!(!input.contains("sealed") && !input.contains("fc_1"));
}

#[test]
fn reasoning_that_the_server_could_not_use_is_not_sent() {
    let bare = json!({ "type": "reasoning", "id": "rs_0", "summary": [] });
    let last = vec![message("Done.", "final_answer"), reasoning(1)];
    let mut chat = Chat::new(
        Api::Responses,
        openai(vec![vec![bare, call("list", "")], last]),
    );
    chat.turn();
    assert_eq!(
        (&*chat.turn().answer, chat.server.rejections()),
        ("Done.", 0)
    );
    assert!(!chat.server.last_body().to_string().contains("fc_1"));
}

#[test]
fn reasoning_from_another_account_is_dropped_once_it_is_rejected() {
    let mut chat = Chat::new(Api::Responses, openai(vec![done()]));
    chat.turn();
    let Message::Assistant {
        reasoning: Some(kept),
        ..
    } = &mut chat.session.transcript[1]
    else {
        panic!("no reasoning");
    };
    kept.data[0]["encrypted_content"] = json!("foreign");
    assert_eq!(
        (&*chat.turn().answer, chat.server.rejections()),
        ("Done.", 1)
    );
}

#[test]
fn a_model_that_does_not_reason_is_not_asked_for_its_reasoning_again() {
    let no = refusal(400, "Encrypted content is not supported with this model.");
    let mut chat = Chat::new(Api::Responses, Server::new(&[no, stream(&done(), None)]));
    assert_eq!(chat.turn().answer, "Done.");
    assert_eq!(chat.server.last_body().get("include"), None);
}

#[test]
fn each_ending_is_reported_as_what_it_is() {
    let end = |answer| complete(Api::Responses, answer);
    let reply = end(stream(&done(), None)).unwrap();
    assert_eq!(
        (reply.tokens, reply.input_tokens, reply.cached_tokens),
        (Some(35), 30, 20)
    );
    let whole = http(200, "", json!({ "status": "completed", "output": done() }));
    assert_eq!(end(whole).unwrap().text, "Done.");

    let limit = Some("max_output_tokens");
    let error = end(stream(&[reasoning(0)], limit)).unwrap_err();
    assert!(error.to_string().contains("on thinking"), "{error}");
    let cut = end(stream(&[call("read", "")], limit)).unwrap();
    assert!(cut.cut_off && !cut.calls[0].args.is_object());
    assert!(matches!(
        end(stream(&[], Some("content_filter"))),
        Err(Error::Declined(_))
    ));
    let error = json!({ "code": "context_length_exceeded", "message": "Too much." });
    let failed = events(&[json!({ "type": "response.failed", "response": { "error": error } })]);
    assert!(matches!(end(failed), Err(Error::ContextFull(_))));
}

#[test]
fn a_call_in_a_stream_that_broke_off_never_runs() {
    let broken = stream(&[call("read", "{}")], None).replace("response.completed", "ping");
    let mut chat = Chat::new(
        Api::Responses,
        Server::new(&[broken, stream(&done(), None)]),
    );
    assert_eq!((ran(&chat.turn()), &*chat.shown), (json!([]), "|Done."));
}

#[test]
fn it_is_chosen_for_openai_itself_and_for_an_address_that_names_it() {
    for (url, expected) in [
        (tollgate_openai::BASE_URL, true),
        ("https://API.openai.com", true),
        ("https://api.openai.com/v1/chat/completions", false),
        ("https://example.com/openai/v1/responses/?version=2", true),
        ("https://openrouter.ai/api/v1", false),
        ("http://127.0.0.1:11434/v1", false),
    ] {
        assert_eq!(prefers_responses(url), expected, "{url}");
    }
}

#[test]
fn the_binary_names_the_kind_that_a_flagship_model_needs_and_then_works() {
    let read = call("file_read", r#"{"path":"notes.txt"}"#);
    let server = openai(vec![vec![reasoning(0), read], done()]);
    let world = World::new("");
    world.write("ws/notes.txt", "The number is 4711.");
    let run = |kind| {
        world.tollgate(&[
            "run",
            "--provider",
            kind,
            "--base-url",
            &server.url,
            "--model",
            "m",
            "Go.",
        ])
    };
    let refused = run("openai");
    assert!(refused.stderr.contains("openai-responses"), "{refused:?}");
    assert_eq!(run("openai-responses").status, Some(0));
    assert!(
        server
            .last_body()
            .to_string()
            .contains("The number is 4711.")
    );
}
