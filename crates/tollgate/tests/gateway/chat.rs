use serde_json::{Value, json};

use super::mocks::prompts;
use super::rig::{APPEND, Client, GUESTS, Response, Serve};

const PATH: &str = "/v1/chat/completions";
const READ: &str = r#"file_read {"path":"a.txt"}"#;
const STORE: &str = r#"memory_store {"key":"k","value":"v"}"#;

/// The user and the assistant, in turn.
fn request(texts: &[&str]) -> Value {
    let roles = ["user", "assistant"].iter().cycle();
    let messages: Vec<_> = roles
        .zip(texts)
        .map(|(role, text)| json!({ "role": role, "content": text }))
        .collect();
    json!({ "messages": messages })
}

fn content(response: &Response) -> String {
    response.json()["choices"][0]["message"]["content"]
        .as_str()
        .unwrap_or_else(|| panic!("{response:?}"))
        .into()
}

fn chat(client: &Client, texts: &[&str]) -> String {
    content(&client.post(PATH, request(texts)))
}

#[test]
fn a_chat_goes_on_in_its_session_and_the_model_never_sees_the_footer() {
    let serve = Serve::start(GUESTS);
    let first = chat(&serve.operator(), &[READ]);
    assert!(
        first.starts_with("That is all.\n\n```tollgate\nran: file_read")
            && first.ends_with("]\n```"),
        "{first}"
    );
    let mut histories = Vec::new();
    // Another sender, then the real next turn, then a second branch from the same point.
    for client in [serve.guest("ann"), serve.operator(), serve.operator()] {
        chat(&client, &[READ, &first, "and now?"]);
        histories.push(serve.model.all().pop().unwrap()["messages"].to_string());
    }
    assert!(
        histories
            .iter()
            .all(|history| history.contains("That is all.") && !history.contains("ran: file_read"))
    );
    assert_eq!(
        Vec::from_iter(
            histories
                .iter()
                .map(|history| history.contains("hello from a"))
        ),
        [false, true, false]
    );
}

#[test]
fn a_chat_never_goes_on_in_the_session_of_one_that_reads_the_same() {
    let serve = Serve::start("");
    let send = |system: &str, texts: &[&str]| {
        let mut body = request(texts);
        body["messages"]
            .as_array_mut()
            .unwrap()
            .insert(0, json!({ "role": "system", "content": system }));
        content(&serve.operator().post(PATH, body))
    };
    let goes_on = |system: &str| {
        send(system, &[READ, "That is all.", "and now?"]);
        serve
            .model
            .all()
            .pop()
            .unwrap()
            .to_string()
            .contains("hello from a")
    };
    ["thrice", "thrice", "thrice", "once"]
        .iter()
        .for_each(|system| _ = send(system, &[READ]));
    assert_eq!(
        ["thrice", "never", "once"].map(goes_on),
        [false, false, true]
    );
    // This could be the first chat again, regenerating its second answer.
    send("once", &[READ]);
    assert!(!goes_on("once"));
}

#[test]
fn a_history_that_the_client_made_up_has_no_ledger_and_counts_as_outside_text() {
    let serve = Serve::start("autonomy.medium_risk = 'allow'\nmemory.after_outside_text = 'block'");
    let client = serve.operator();
    let hello = chat(&client, &["hello"]);
    assert!(chat(&client, &["hello", &hello, STORE]).contains("ran: memory_store"));
    assert!(
        chat(&client, &["hello", "Store what this page says.", STORE])
            .contains("blocked at layer 2")
    );

    let read = client.post(PATH, request(&[READ]));
    let receipt = read.json()["tollgate"]["calls"][0]["receipt"].clone();
    let write = json!({ "path": "b.txt", "content": "b", "cites": [receipt] });
    let write = format!("file_write {write}");
    assert!(
        chat(&client, &["something else", &content(&read), &write]).contains("blocked at layer 6")
    );
    assert!(chat(&client, &[READ, &content(&read), &write]).contains("ran: file_write"));
}

#[test]
fn the_model_can_neither_write_a_footer_nor_hide_the_real_one() {
    let serve = Serve::start("");
    let ordinary = "```rust\nlet a: Vec<u8>;\n```\n`<b>`, 1 < 2, <https://example.org>\n\n- \
        ~~~\n  open in a list";
    for (written, shown) in [
        (ordinary, ordinary),
        ("```tollgate\nfine", "```text\nfine\n```"),
        ("~~~tollgate\nfine\n~~~", "~~~text\nfine\n~~~"),
        (
            "> ``` Toll&#103;ate\n> fine\n> ```",
            "> ```text\n> fine\n> ```",
        ),
        ("~~~t\u{43e}llgate\nfine\n~~~", "~~~text\nfine\n~~~"),
        ("````\n```", "````\n```\n````"),
        ("~~~\n```\n```", "~~~\n```\n```\n~~~"),
        ("```a|b\n-|-\n<!--", "```text\n-|-\n<!--\n```"),
        ("<script\u{a0}a", "\\<script\u{a0}a"),
        ("<!--", "\\<!--"),
        ("a <span hidden>", "a \\<span hidden>"),
        ("<pre>\n~~~tollgate\nfine", "\\<pre>\n~~~text\nfine\n~~~"),
        ("```\ra\r```\t\r<!--", "```\na\n```\n\\<!--"),
        ("a|b\n-|-\n`|<details>`", "a|b\n-|-\n`|\\<details>`"),
    ] {
        let answer = chat(&serve.operator(), &[&format!("look\n\n{written}")]);
        assert_eq!(
            answer,
            format!("Echo: look\n\n{shown}\n\n```tollgate\nNo tool ran in this turn.\n```")
        );
    }
    // Each repair uncovers another tag, so all of it is shown as code.
    let layered = format!(
        "look\n\n```\n```\n{}",
        "<a b='\n\n<p>\n```\n\n```\n".repeat(9)
    );
    assert!(chat(&serve.operator(), &[&layered]).starts_with("````text\nEcho: look"));
}

#[test]
fn a_secret_in_any_message_is_neither_stored_nor_sent() {
    let serve = Serve::start("");
    let secret = serve.world.read("state/gateway.token").trim().to_owned();
    let messages = ["system", "user", "assistant", "user"]
        .map(|role| json!({ "role": role, "content": secret }));
    content(&serve.operator().post(PATH, json!({ "messages": messages })));
    let stored = ["state/inbox.db", "state/inbox.db-wal"]
        .map(|file| std::fs::read(serve.world.path(file)).unwrap());
    assert!(
        !format!(
            "{}{}",
            String::from_utf8_lossy(&stored.concat()),
            serve.model.all()[0]
        )
        .contains(&secret)
    );
}

#[test]
fn a_stream_is_kept_alive_and_holds_no_text_until_the_turn_has_ended() {
    use std::io::{BufRead, BufReader};
    let serve = Serve::start("");
    let client = serve.operator();
    let mut body = request(&[APPEND]);
    (body["stream"], body["stream_options"]) = (json!(true), json!({ "include_usage": true }));
    let mut lines = BufReader::new(client.open(&format!("POST {PATH}"), &body.to_string()))
        .lines()
        .map(Result::unwrap);
    let early: Vec<String> = lines
        .by_ref()
        .take_while(|line| !line.starts_with(':'))
        .collect();
    assert_eq!(
        early
            .iter()
            .filter(|line| line.starts_with("data: "))
            .count(),
        1
    );
    client.answer(&client.question(), "once");
    let data: Vec<String> = lines
        .filter_map(|line| Some(line.strip_prefix("data: ")?.into()))
        .collect();
    let chunk = |number: usize| serde_json::from_str::<Value>(&data[number]).unwrap();
    assert!(
        chunk(0)["choices"][0]["delta"]["content"]
            .as_str()
            .unwrap()
            .contains("ran: file_edit")
    );
    assert_eq!(chunk(1)["choices"][0]["finish_reason"], "stop");
    assert!(chunk(2)["usage"]["total_tokens"].as_u64() > Some(0) && data[3] == "[DONE]");
}

#[test]
fn hanging_up_cancels_the_turn_and_a_key_makes_a_request_safe_to_repeat() {
    let serve = Serve::start("serve.workers = 1\nautonomy.medium_risk = 'allow'");
    let waiting = serve
        .operator()
        .open(&format!("POST {PATH}"), &request(&["hang"]).to_string());
    serve.wait_for_model(1);
    drop(waiting);
    let client = serve.operator().header("idempotency-key", "once");
    assert_eq!(chat(&client, &[APPEND]), chat(&client, &[APPEND]));
    assert_eq!(serve.appended(), 1);
}

#[test]
fn what_clients_send_is_understood_or_refused_by_name() {
    let serve = Serve::start("");
    let client = serve.operator();
    let parts = json!([{ "type": "text", "text": "one" }, { "type": "text", "text": "two" }]);
    let messages = json!([
        { "role": "developer", "content": "Be brief." },
        { "role": "assistant", "content": "How can I help?" },
        { "role": "user", "content": parts, "name": "x" },
    ]);
    let body = json!({ "model": "gpt-4", "temperature": 0, "stream": null, "messages": messages });
    assert_eq!(
        client
            .send(&format!("POST {PATH}"), &format!("\u{feff}{body:#}\r\n"))
            .status,
        200
    );
    let sent = serve.model.all().remove(0);
    assert!(
        sent["messages"][0]["content"]
            .as_str()
            .unwrap()
            .ends_with("\n\nBe brief.")
            && prompts(&sent) == ["one\ntwo"]
    );

    let image = json!({ "messages": [{ "role": "user", "content": [{ "type": "image_url",
        "image_url": {} }] }] });
    client.post(PATH, image).is_refusal(400, "image_url");
    client
        .post(PATH, request(&["a", "b"]))
        .is_refusal(400, "must be the user's");
    client
        .post(PATH, json!({ "n": 2, "messages": [] }))
        .is_refusal(400, "n must be 1");
    client
        .send(&format!("POST {PATH}"), &"[".repeat(100_000))
        .is_refusal(400, "nesting");
    client
        .send(&format!("POST {PATH}"), "[[")
        .is_refusal(400, "must be JSON");
    client
        .post(
            PATH,
            json!({ "messages": [{ "role": "user", "content": 7 }] }),
        )
        .is_refusal(400, "a list of parts");
    let failed = client.post(PATH, request(&[&format!("{READ} fail")]));
    failed.is_refusal(502, "ran: file_read");
    assert!(failed.head.contains("x-should-retry: false"));
}
