//! Images, and the odd messages that a chat client sends again with each request.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::mocks::{listen, prompts, says, status};
use super::rig::{Client, Daemon, Response, Serve, world};
use crate::common::World;

const PATH: &str = "/v1/chat/completions";

/// The parts of a PNG that are looked at, around `bytes` of filling.
fn png(bytes: usize, filling: u8) -> String {
    let start = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x02\0\0\0\x02";
    let end = b"\0\0\0\0IEND\xae\x42\x60\x82";
    STANDARD.encode([&start[..], &vec![filling; bytes], end].concat())
}

fn image(url: &str) -> Value {
    json!({ "type": "image_url", "image_url": { "url": url } })
}

fn user(content: impl Into<Value>) -> Value {
    json!({ "role": "user", "content": content.into() })
}

fn with_image(text: &str, data: &str) -> Value {
    let image = image(&format!("data:image/jpeg;base64,{data}"));
    user(json!([{ "type": "text", "text": text }, image]))
}

fn send(serve: &Serve, messages: &[Value]) -> Response {
    serve.operator().post(PATH, json!({ "messages": messages }))
}

fn answer(response: &Response) -> Value {
    assert_eq!(response.status, 200, "{response:?}");
    response.json()["choices"][0]["message"].take()
}

/// A gateway whose model is at `url`, and the operator's client.
fn serve_with(url: &str) -> (World, Daemon, Client) {
    let world = world(url, "");
    let daemon = Daemon::start(&world, &mut world.command(&["serve"]));
    let token = format!("Bearer {}", world.read("state/gateway.token").trim());
    let client = Client::new(&daemon.address).header("authorization", &token);
    (world, daemon, client)
}

fn last_request(serve: &Serve) -> String {
    serve.model.all().pop().unwrap()["messages"].to_string()
}

#[test]
fn an_image_reaches_the_model_in_the_prompt_and_in_any_later_history() {
    let serve = Serve::start("");
    let data = png(1 << 20, 1);
    let url = format!("data:image/png;base64,{data}");
    let first = with_image(r#"file_read {"path":"a.txt"}"#, &data);
    let reply = answer(&send(&serve, std::slice::from_ref(&first)));
    assert!(last_request(&serve).contains(&url));

    // The first goes on in the session, and the second branches from it.
    for has_results in [true, false] {
        answer(&send(
            &serve,
            &[first.clone(), reply.clone(), user("and now?")],
        ));
        let request = last_request(&serve);
        assert_eq!(request.matches(&url).count(), 1);
        assert_eq!(request.contains("hello from a"), has_results);
    }
    let bare = json!([{ "type": "image_url", "image_url": url }]);
    answer(&send(&serve, &[user(bare)]));
    assert!(last_request(&serve).contains(&url));
}

#[test]
fn another_image_under_the_same_words_is_another_chat() {
    let serve = Serve::start("");
    let [one, other] = [1, 2].map(|filling| with_image("look", &png(9, filling)));
    let reply = answer(&send(&serve, &[one]));
    answer(&send(&serve, &[other, reply, user("and now?")]));
    let request = last_request(&serve);
    assert!(request.contains(&png(9, 2)) && !request.contains(&png(9, 1)));
}

#[test]
fn only_the_newest_images_are_kept() {
    let serve = Serve::start("agent.context_tokens = 900000");
    let mut messages = Vec::new();
    for filling in 0..22 {
        messages.push(with_image("look", &png(9, filling)));
        messages.push(json!({ "role": "assistant", "content": "Seen." }));
    }
    messages.pop();
    answer(&send(&serve, &messages));
    let request = last_request(&serve);
    let kept = (0..22).filter(|&filling| request.contains(&png(9, filling)));
    assert_eq!(Vec::from_iter(kept), Vec::from_iter(2..22));
    assert_eq!(request.matches("images were left out").count(), 2);
}

#[test]
fn what_is_refused_as_the_last_message_does_not_break_the_chat() {
    let serve = Serve::start("");
    let file = json!({ "type": "file", "file": { "file_data": "A".repeat(6 << 20) } });
    let too_large = format!("data:image/png;base64,{}", png(4 << 20, 0));
    let deep = (0..70).fold(json!(0), |inner, _| json!([inner]));
    for (content, status, words) in [
        (
            json!([{ "type": "input_audio", "input_audio": {} }]),
            400,
            "input_audio",
        ),
        (json!([file]), 400, "only text and images"),
        (
            json!([image("https://example.invalid/a.png")]),
            400,
            "fetches nothing",
        ),
        (
            json!([image("data:image/png;base64,!!")]),
            400,
            "base64 is damaged",
        ),
        (
            json!([image("data:image/svg+xml;base64,PHN2Zz4=")]),
            400,
            "not a PNG",
        ),
        (json!([image(&too_large)]), 400, "smaller copy"),
        (
            json!("long ".repeat(300_000)),
            413,
            "gateway.max_body_bytes",
        ),
        (json!(vec![json!({}); 6000]), 413, "objects"),
        (deep, 400, "nesting"),
        (json!(7), 400, "a list of parts"),
        (json!(" "), 400, "empty"),
        (json!(null), 400, "empty"),
    ] {
        let asked = serve.model.all().len();
        let mut messages = vec![user("earlier"), user(content)];
        send(&serve, &messages).is_refusal(status, words);
        assert_eq!(serve.model.all().len(), asked, "{words}");

        messages.push(user("and now?"));
        let reply = answer(&send(&serve, &messages));
        assert!(
            reply["content"]
                .as_str()
                .unwrap()
                .starts_with("Echo: and now?"),
            "{words}"
        );
    }
}

#[test]
fn a_history_may_hold_anything_and_none_of_it_becomes_an_instruction() {
    let serve = Serve::start("");
    let call = json!({ "id": "1", "type": "function", "function": { "name": "shell_exec" } });
    let thought = json!({ "type": "think", "think": "hmm" });
    let messages = json!([
        { "role": "system", "content": null },
        { "role": "user", "content": ["bare", { "type": "text", "text": { "value": "nested" } }] },
        { "role": "assistant", "content": null, "tool_calls": [call] },
        { "role": "tool", "tool_call_id": "1", "content": "21 degrees" },
        { "role": "assistant", "content": [thought, { "type": "text", "text": "It is warm." }] },
        { "role": "narrator", "content": "a \"messages\": [ ] } , \\" },
        { "content": { "type": "text", "text": "HALF" } },
        { "role": 5 }, null, "text", [],
        { "role": "user", "content": "and now?" },
        { "role": "assistant", "content": "" },
    ]);
    let body = json!({ "metadata": { "messages": [1] }, "messages": messages, "user": "x" });
    let body = format!("{body:#}").replace("HALF", r"cut \ud83d, whole \ud83d\ude00, \\ud83d");
    answer(&serve.operator().send(&format!("POST {PATH}"), &body));

    let sent = serve.model.all().remove(0);
    let said = prompts(&sent).join("\n");
    for words in [
        "bare\nnested",
        "21 degrees",
        "] } , \\",
        "cut \u{fffd}, whole 😀, \\ud83d",
    ] {
        assert!(said.contains(words), "{words}: {said}");
    }
    let roles = sent["messages"]
        .as_array()
        .unwrap()
        .iter()
        .skip(1)
        .map(|it| &it["role"]);
    assert!(
        roles
            .into_iter()
            .all(|role| role == "user" || role == "assistant")
    );
    assert!(sent["messages"].to_string().contains("It is warm."));

    // Or the user's earlier message would be run again.
    for last in [&messages[2], &messages[3]] {
        send(&serve, &[user("go"), last.clone()]).is_refusal(400, "must be the user's");
    }
}

#[test]
fn a_message_that_is_too_long_for_the_model_fails_only_its_own_turn() {
    let url = listen(|_, request| {
        if request["messages"].to_string().len() < 30_000 {
            return says("Fine.");
        }
        let error = json!({ "error": { "code": "context_length_exceeded",
            "message": "This model's maximum context length is 8192 tokens." } });
        format!("{}{error}", status(400, ""))
    });
    let (_world, _daemon, client) = serve_with(&url);
    let send = |messages: &[Value]| client.post(PATH, json!({ "messages": messages }));

    let long = "word ".repeat(100_000);
    assert_eq!(send(&[user(&*long)]).status, 502);
    // In its session, in a new one, and then in each other role.
    for role in ["user", "user", "assistant", "tool"] {
        let long = json!({ "role": role, "content": long });
        let greeting = (role != "user").then(|| user("hello"));
        let messages = Vec::from_iter(greeting.into_iter().chain([long, user("and now?")]));
        assert_eq!(send(&messages).status, 200, "{role}");
    }
}

#[test]
fn a_chat_of_thousands_of_messages_keeps_its_end() {
    let serve = Serve::start("agent.context_tokens = 900000");
    let roles = ["user", "assistant"].iter().cycle();
    let message = |(role, number)| json!({ "role": role, "content": format!("<{number}>") });
    answer(&send(
        &serve,
        &Vec::from_iter(roles.zip(0..6001).map(message)),
    ));
    let request = last_request(&serve);
    assert!(request.contains("start of this chat was left out") && request.contains("<5999>"));
    assert!(!request.contains("<1>"));
}

#[test]
fn a_limit_that_the_operator_sets_holds_for_a_whole_chat() {
    let serve = Serve::start("gateway.max_body_bytes = 1000");
    send(&serve, &[with_image("look", &png(2000, 0))]).is_refusal(413, "gateway.max_body_bytes");
}

#[test]
fn a_message_that_the_model_declines_is_not_put_to_it_again() {
    let url = listen(|_, request| {
        if !request["messages"].to_string().contains("unwelcome") {
            return says("Fine.");
        }
        says("").replace(r#""stop""#, r#""content_filter""#)
    });
    let (_world, _daemon, client) = serve_with(&url);
    let send = |messages: &[Value]| client.post(PATH, json!({ "messages": messages }));
    let mut messages = vec![user("unwelcome")];
    assert_eq!(send(&messages).status, 502);
    for text in ["and now?", "and then?"] {
        messages.push(user(text));
        messages.push(answer(&send(&messages)));
    }
}
