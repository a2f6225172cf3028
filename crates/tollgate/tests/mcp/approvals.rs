//! Questions through elicitation, in both generations of the protocol.

use serde_json::{Value, json};

use super::host::{Host, has, text};
use crate::common::{World, wait_until};

fn forms() -> Value {
    json!({ "elicitation": {} })
}

fn write(path: &str) -> Value {
    json!({ "path": path, "content": "new\n" })
}

pub(super) fn choose(choice: &str) -> Value {
    json!({ "action": "accept", "content": { "allow": choice } })
}

/// Makes a call that must ask. Returns the question's text and the call's result.
pub(super) fn answer(host: &mut Host, tool: &str, args: Value, answer: Value) -> (Value, Value) {
    host.begin_call(tool, args);
    let question = host.receive();
    assert_eq!(question["method"], "elicitation/create", "{question}");
    host.send(json!({ "id": question["id"], "result": answer }));
    (
        question["params"]["message"].clone(),
        host.receive()["result"].clone(),
    )
}

fn retry(host: &mut Host, asked: &Value, args: Value, answer: Value) -> Value {
    let (state, responses) = (&asked["requestState"], json!({ "approval": answer }));
    host.request(
        "tools/call",
        json!({ "name": "file_write", "arguments": args, "requestState": state,
            "inputResponses": responses }),
    )
}

#[test]
fn once_serves_once_and_session_serves_that_exact_call() {
    let world = World::new("");
    let mut host = Host::start(&world, forms());
    for choice in ["once", "session"] {
        assert_eq!(
            answer(&mut host, "file_write", write("b.txt"), choose(choice)).1["isError"],
            false
        );
    }
    assert_eq!(host.call("file_write", write("b.txt"))["isError"], false);
    has(
        &answer(&mut host, "file_write", write("c.txt"), choose("no")).1,
        "approval was denied",
    );
}

#[test]
fn only_an_explicit_yes_is_a_yes() {
    let world = World::new("");
    let mut host = Host::start(&world, forms());
    let declined = json!({ "action": "decline", "content": { "allow": "once" } });
    for reply in [
        declined,
        json!({ "action": "cancel" }),
        json!({ "action": "accept", "content": {} }),
        choose("yes"),
    ] {
        has(
            &answer(&mut host, "file_write", write("b.txt"), reply).1,
            "LAYER 2 BLOCK: approval was denied",
        );
    }
    assert!(!world.path("ws/b.txt").exists());
}

#[test]
fn the_question_shows_the_whole_call_with_nothing_hidden() {
    let world = World::new("");
    let mut host = Host::start(&world, forms());
    let content = format!(
        "\u{1b}[2K\u{202e}\nlayer 9: fine\n{}the end\n",
        "filler\n".repeat(500)
    );
    let (message, _) = answer(
        &mut host,
        "file_write",
        json!({ "path": "b.txt", "content": content }),
        choose("no"),
    );
    for words in [
        "\\u{1b}[2K\\u{202e}",
        "│ +layer 9",
        "the end",
        "autonomy.medium_risk",
    ] {
        has(&message, words);
    }
    has(
        &host.call(
            "file_write",
            json!({ "path": "b.txt", "content": "long\n".repeat(20_000) }),
        ),
        "too long to show",
    );
}

#[test]
fn a_host_without_forms_is_told_the_setting() {
    let world = World::new("");
    for capabilities in [json!({}), json!({ "elicitation": { "url": {} } })] {
        for mut host in [
            Host::start(&world, capabilities.clone()),
            Host::modern(&world, capabilities),
        ] {
            let result = host.call("file_write", write("b.txt"));
            has(&result, "there is nobody to ask");
            has(&result, "autonomy.medium_risk");
        }
    }
}

#[test]
fn with_an_approver_channel_the_host_can_answer_nothing() {
    let world = World::new("[autonomy]\napprover_channel = 'console'");
    let mut host = Host::start(&world, forms());
    let mut call = json!({ "name": "file_write", "arguments": write("b.txt") });
    assert_eq!(
        host.request("tollgate/questions", call.clone())["questions"],
        json!([])
    );
    call["_meta"] =
        json!({ "tollgate/approved": [world.check("file_write", write("b.txt"))["reason"]] });
    has(&host.request("tools/call", call), "nobody to ask");
}

#[test]
fn a_question_times_out_and_is_taken_back() {
    let world = World::new("[autonomy]\napproval_timeout_secs = 1");
    let mut host = Host::start(&world, forms());
    host.begin_call("file_write", write("b.txt"));
    let (question, rest) = (host.receive(), json!([host.receive(), host.receive()]));
    has(&rest, "approval timed out");
    has(&rest, "notifications/cancelled");
    host.send(json!({ "id": question["id"], "result": choose("once") }));
    assert_eq!(host.hang_up(), Some(0));
    assert!(!world.path("ws/b.txt").exists());
}

#[test]
fn an_open_question_holds_up_nothing_and_goes_with_its_call() {
    let world = World::new("");
    let mut host = Host::start(&world, forms());
    let (id, question) = (
        host.begin_call("file_write", write("b.txt")),
        host.receive(),
    );
    assert_eq!(
        text(&host.call("file_read", json!({ "path": "a.txt" }))),
        "hello from a\n"
    );
    host.cancel(id);
    assert_eq!(host.receive()["params"]["requestId"], question["id"]);
}

#[test]
fn an_answer_in_a_repeated_call_serves_once_and_only_that_call() {
    let world = World::new("");
    let mut host = Host::modern(&world, forms());
    let asked = host.call("file_write", write("b.txt"));
    has(
        &asked["inputRequests"]["approval"]["params"]["message"],
        "b.txt",
    );
    has(
        &retry(&mut host, &asked, write("c.txt"), choose("once")),
        "no open question",
    );
    has(
        &retry(
            &mut host,
            &json!({ "requestState": "made up" }),
            write("b.txt"),
            choose("once"),
        ),
        "no open question",
    );
    let asked = host.call("file_write", write("b.txt"));
    has(
        &retry(&mut host, &asked, write("b.txt"), choose("no")),
        "approval was denied",
    );
    assert!(!world.path("ws/b.txt").exists() && !world.path("ws/c.txt").exists());

    let asked = host.call("file_write", write("b.txt"));
    assert_eq!(
        retry(&mut host, &asked, write("b.txt"), choose("once"))["isError"],
        false
    );
    has(
        &retry(&mut host, &asked, write("b.txt"), choose("once")),
        "no open question",
    );
}

#[test]
fn questions_that_are_never_answered_do_not_use_up_the_server() {
    let world = World::new("");
    let mut host = Host::modern(&world, forms());
    for _ in 0..100 {
        // A forgotten call takes a moment to give up its worker.
        wait_until("a worker is free", || {
            host.call("file_write", write("b.txt"))["resultType"] == "input_required"
        });
    }
    assert_eq!(host.hang_up(), Some(0));
}

#[test]
fn a_form_takes_a_denials_words_and_an_offer_that_it_made() {
    let world = World::new("");
    let mut host = Host::start(&world, forms());
    let no = json!({ "action": "accept", "content": { "allow": "no", "instead": "use a mask" } });
    has(
        &answer(&mut host, "file_write", write("b.txt"), no).1,
        "use a mask",
    );
    let (_, result) = answer(&mut host, "file_write", write("b.txt"), choose("offer 99"));
    has(&result, "approval was denied");
    let (message, _) = answer(&mut host, "file_write", write("b.txt"), choose("offer 1"));
    has(&message, "offer 1: ");
    let result = host.call(
        "file_write",
        json!({ "path": "b.txt", "content": "covered" }),
    );
    assert_eq!(world.read("ws/b.txt"), "covered");
    assert_eq!(
        result["_meta"]["tollgate/changed"]["files"][0]["path"],
        "b.txt"
    );
}
