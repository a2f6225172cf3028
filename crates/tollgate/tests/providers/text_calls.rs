//! Calls that a model writes as text.

use serde_json::json;

use super::mock::*;

const CALL: &str = r#"{"name":"read","arguments":{"path":"</tool_call>"}}"#;

fn tagged(json: &str) -> String {
    format!("<tool_call>\n{json}\n</tool_call>")
}

fn chat(answers: &[String]) -> Chat {
    let mut chat = Chat::openai(answers);
    chat.endpoint.text_calls = true;
    chat
}

#[test]
fn a_reply_that_is_only_calls_runs_and_is_not_shown() {
    let cases = [
        (tagged(CALL), 1),
        (format!(" {CALL}\n"), 1),
        (CALL.replace("arguments", "parameters"), 1),
        (tagged(CALL).repeat(2), 2),
    ];
    for (text, count) in cases {
        let mut chat = chat(&[says(&text), says("Done.")]);
        assert_eq!(
            ran(&chat.turn()),
            json!(vec![json!(["read", {"path": "</tool_call>"}]); count]),
            "{text}"
        );
        assert_eq!(chat.shown, "Done.");
    }
}

#[test]
fn examples_and_other_json_are_text() {
    let fenced = format!("```json\n{CALL}\n```");
    let texts = [
        format!("Like this:\n{fenced}\nSee?"),
        fenced,
        format!("Write {}", tagged(CALL)),
        format!("{CALL} is the form."),
    ];
    for text in
        texts
            .iter()
            .map(String::as_str)
            .chain([r#"{"name":"read"}"#, "{braces}", "<tool>", "<"])
    {
        let mut chat = chat(&[says(text)]);
        let report = chat.turn();
        assert_eq!(
            (report.calls.len(), &*report.answer, &*chat.shown),
            (0, text, text)
        );
    }
}

#[test]
fn the_mode_is_off_unless_asked_for() {
    let report = Chat::openai(&[says(&tagged(CALL))]).turn();
    assert_eq!((report.calls.len(), report.answer), (0, tagged(CALL)));
}

#[test]
fn a_malformed_call_gets_one_retry() {
    for (text, flaw) in [
        (format!("<tool_call>{CALL}"), "not closed"),
        (tagged(&CALL.replace("read", "fly")), "no tool named fly"),
        (CALL.replace("read", "fly"), "no tool named fly"),
        (CALL.replace("}}", "}"), "not valid JSON"),
        (
            tagged(r#"{"name":"read","arguments":4}"#),
            "not a JSON object",
        ),
    ] {
        let mut mended = chat(&[says(&text), says(CALL), says("Done.")]);
        assert_eq!((mended.turn().calls.len(), &*mended.shown), (1, "|Done."));
        assert!(
            mended.server.messages(1)[3]["content"]
                .as_str()
                .unwrap()
                .contains(flaw)
        );
        let mut stubborn = chat(&[says(&text)]);
        assert!(stubborn.error().contains(flaw));
        assert_eq!(stubborn.server.seen().len(), 2);
    }
}

#[test]
fn a_server_that_takes_no_tools_gets_them_in_the_prompt() {
    let answers = [
        refusal(400, "gemma does not support tools"),
        says(&tagged(CALL)),
        says("Done."),
    ];
    assert!(
        Chat::openai(&answers)
            .error()
            .contains("provider.text_calls")
    );
    let mut chat = chat(&answers);
    assert_eq!(chat.turn().calls.len(), 1);
    let messages = chat.server.messages(2);
    assert_eq!(chat.server.seen()[2].body.get("tools"), None);
    assert!(
        messages[0]["content"]
            .as_str()
            .unwrap()
            .contains(r#""name":"list""#)
    );
    assert_eq!(
        messages[2]["content"],
        format!("<tool_call>{CALL}</tool_call>")
    );
    assert!(
        messages[3]["role"] == "user"
            && messages[3]["content"]
                .as_str()
                .unwrap()
                .contains("the result")
    );
}
