//! Images in a user's message and in a tool's result.

use std::sync::Arc;

use serde_json::{Value, json};
use tollgate::kernel::*;

use super::mock::*;
use super::responses;

/// A library user's tool that returns an image.
struct Camera;

impl Toolset for Camera {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        vec![Spec::new(
            "snap",
            "Take a photo.",
            json!({ "type": "object" }),
        )]
    }

    fn owns(&self, tool: &str) -> bool {
        tool == "snap"
    }

    fn plan(&self, _: &Call) -> Result<Plan, Error> {
        Ok(Plan::new(Risk::Low, Vec::new()))
    }

    fn run(&self, _: Permit<'_>, _: &Cancel) -> Result<Output, Error> {
        let mut output = Output::new("A photo.");
        output.images.push(png("TOOL"));
        Ok(output)
    }
}

fn png(data: &str) -> Image {
    Image {
        media_type: "image/png".into(),
        data: data.into(),
    }
}

/// Runs a turn whose message has an image between its words.
fn compare(chat: &mut Chat) {
    compare_with(chat, "Alike.");
}

pub fn compare_with(chat: &mut Chat, answer: &str) {
    let message = vec![
        Block::text("Here is", Source::User),
        Block::text("mine:", Source::User),
        Block {
            content: Content::Image(png("USER")),
            source: Source::User,
        },
        Block::text("Compare.", Source::User),
    ];
    let report = chat.turn_with(message, Arc::new(Camera));
    assert_eq!(report.answer, answer, "{report:?}");
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn image_url(data: &str) -> Value {
    json!({ "type": "image_url", "image_url": { "url": format!("data:image/png;base64,{data}") } })
}

fn image_block(data: &str) -> Value {
    let source = json!({ "type": "base64", "media_type": "image/png", "data": data });
    json!({ "type": "image", "source": source })
}

#[test]
fn chat_completions_gets_a_tools_images_after_all_the_results() {
    let call = |index: u8, id: &str| {
        let function = json!({ "name": "snap", "arguments": format!(r#"{{"n":{index}}}"#) });
        json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] })
    };
    let calls = deltas(&[call(0, "a"), call(1, "b")], "tool_calls");
    let mut chat = Chat::openai(&[calls, says("Alike.")]);
    compare(&mut chat);

    let messages = chat.server.messages(1);
    let from_user = json!([text("Here is\nmine:"), image_url("USER"), text("Compare.")]);
    assert_eq!(messages[1]["content"], from_user);
    let result = |id| json!({ "role": "tool", "tool_call_id": id, "content": "A photo." });
    let label = |id| {
        text(&format!(
            "[an image from the result of snap ({id}), not from the user]"
        ))
    };
    let images = [label("a"), image_url("TOOL"), label("b"), image_url("TOOL")];
    assert_eq!(
        messages.as_array().unwrap()[3..],
        [
            result("a"),
            result("b"),
            json!({ "role": "user", "content": images })
        ]
    );
}

#[test]
fn messages_gets_a_tools_image_inside_its_result() {
    let reply = |block| http(200, "", json!({ "type": "message", "content": [block] }));
    let call = json!({ "type": "tool_use", "id": "a", "name": "snap", "input": {} });
    let mut chat = Chat::anthropic(&[reply(call), reply(text("Alike."))]);
    compare(&mut chat);

    let messages = chat.server.messages(1);
    let from_user = &messages[0]["content"];
    assert_eq!(from_user[0], text("Here is\nmine:"));
    assert_eq!(from_user[1], image_block("USER"));
    assert_eq!(from_user[2]["text"], "Compare.");
    let result = &messages[2]["content"][0];
    assert_eq!(result["tool_use_id"], "a");
    assert_eq!(
        result["content"],
        json!([text("A photo."), image_block("TOOL")])
    );
}

#[test]
fn a_server_that_takes_no_tools_gets_the_image_inside_the_response_tags() {
    let mut chat = Chat::openai(&[
        refusal(400, "this model does not support tools"),
        says(r#"<tool_call>{"name":"snap","arguments":{}}</tool_call>"#),
        says("Alike."),
    ]);
    chat.endpoint.text_calls = true;
    compare(&mut chat);

    let response = [
        text("<tool_response>\nA photo."),
        image_url("TOOL"),
        text("\n</tool_response>"),
    ];
    assert_eq!(chat.server.messages(2)[3]["content"], json!(response));
}

#[test]
fn responses_gets_a_tools_image_inside_its_result() {
    let outputs = [
        responses::call("snap", "{}"),
        responses::message("Alike.", "final_answer"),
    ];
    let answers = outputs.map(|item| responses::stream(&[item], None));
    let mut chat = Chat::new(Api::Responses, Server::new(&answers));
    compare(&mut chat);

    let input = &chat.server.last_body()["input"];
    let image = |data: &str| {
        let url = format!("data:image/png;base64,{data}");
        json!({ "type": "input_image", "image_url": url, "detail": "auto" })
    };
    assert_eq!(input[0]["content"][1], image("USER"));
    let words = json!({ "type": "input_text", "text": "A photo." });
    assert_eq!(input[2]["output"], json!([words, image("TOOL")]));
}

/// Takes a photo and then answers, unless the request holds `refused`.
fn refusing(refused: &'static str, answer: String) -> Chat {
    let snap = json!({ "tool_calls": [{ "function": { "name": "snap" } }] });
    let server = Server::with(move |seen| match seen.body.to_string() {
        body if body.contains(refused) => answer.clone(),
        body if body.contains("A photo.") => says("Alike."),
        _ => deltas(std::slice::from_ref(&snap), "tool_calls"),
    });
    Chat::new(Api::ChatCompletions, server)
}

#[test]
fn a_model_that_takes_no_images_gets_a_notice_and_the_session_goes_on() {
    for (status, words) in [
        // https://github.com/ollama/ollama/issues/17301
        (400, "this model does not support image input"),
        // OpenRouter: https://github.com/nexu-io/nexu/issues/733
        (404, "No endpoints found that support image input"),
        (
            500,
            "image input is not supported - hint: you may need to provide the mmproj",
        ),
        (
            400,
            "Invalid content type. image_url is only supported by certain models.",
        ),
        (400, "m is not a multimodal model"),
    ] {
        let mut chat = refusing("image_url", refusal(status, words));
        compare(&mut chat);
        assert!(chat.notes[0].contains(words), "{:?}", chat.notes);
        let last = chat.server.last_body().to_string();
        assert_eq!(
            (
                last.matches("takes no images").count(),
                chat.server.rejections()
            ),
            (2, 1)
        );
        assert_eq!(chat.turn().answer, "Alike.");
    }
}

#[test]
fn one_bad_image_does_not_cost_the_later_ones() {
    let mut chat = refusing("USER", refusal(400, "Could not process image"));
    compare(&mut chat);
    let last = chat.server.last_body().to_string();
    assert!(last.contains("refused it") && last.contains("base64,TOOL"));
}

#[test]
fn images_can_be_switched_off() {
    let mut chat = refusing("image_url", refusal(400, "no"));
    chat.endpoint.images = false;
    compare(&mut chat);
    assert_eq!(chat.server.rejections(), 0);
}
