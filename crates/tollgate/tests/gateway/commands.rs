//! Commands to a conversation, and what a long turn leaves in the inbox.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::mocks::{self, listen, says, status};
use super::rig::{APPEND, Client, Daemon, GUESTS, Serve, eventually, world};

const UNASKED: &str = "autonomy.medium_risk = 'allow'\n";
const CHAT: &str = "console:operator/1";

fn command(client: &Client, name: &str) -> Value {
    let body = json!({ "conversation": "home", "command": name });
    client.post("/v1/events?wait=60", body).json()["reply"].take()
}

/// The newest turn of the console's chat, once it has ended.
fn newest(client: &Client) -> Value {
    eventually("the turn to end", || {
        let page = client
            .get(&format!("/console/turns?conversation={CHAT}"))
            .json();
        let turn = page["turns"].as_array()?.last()?;
        turn["reply"].is_object().then(|| turn.clone())
    })
}

#[test]
fn a_button_acts_once_and_only_on_what_the_page_showed() {
    let serve = Serve::start(UNASKED);
    let operator = serve.operator();
    for id in [1, 2] {
        operator.post(
            "/console/say",
            json!({ "conversation": CHAT, "id": id, "text": APPEND }),
        );
    }
    assert!(
        newest(&operator)["reply"]["account"]
            .to_string()
            .contains("modified: a.txt")
    );
    let undo = |after| {
        operator.post(
            "/console/command",
            json!({ "conversation": CHAT, "command": "undo", "after": after }),
        )
    };
    undo("1").is_refusal(409, "moved on");
    for _ in 0..2 {
        assert_eq!(undo("2").status, 200);
        assert_eq!(newest(&operator)["text"], "/undo");
        assert_eq!(serve.appended(), 1);
    }
    operator.post(
        "/console/say",
        json!({ "conversation": CHAT, "id": 3, "text": "/diff" }),
    );
    let diff = newest(&operator)["reply"]["diff"].to_string();
    assert_eq!(
        diff.matches("more").count(),
        1,
        "the turn that is left: {diff}"
    );
}

#[test]
fn undo_needs_an_approvers_credential_and_an_events_text_is_never_a_command() {
    let serve = Serve::start(&format!("gateway.auth = 'none'\n{UNASKED}{GUESTS}"));
    let operator = serve.operator();
    operator.submit("home", "1", APPEND);
    operator.submit("home", "2", "/undo");
    assert_eq!(operator.reply("home", "2")["answer"], "Echo: /undo");
    let undo = json!({ "conversation": "home", "command": "undo" });
    assert_eq!(serve.nobody().post("/v1/events", undo.clone()).status, 403);
    let typed = json!({ "id": 1, "text": "/undo" });
    assert_eq!(serve.nobody().post("/console/say", typed).status, 403);
    serve
        .guest("ann")
        .post("/v1/events", undo)
        .is_refusal(403, "only an approver");
    assert!(command(&serve.guest("ann"), "diff")["diff"].is_null());
    assert_eq!(serve.appended(), 1);
    assert_eq!(command(&operator, "undo")["failed"], false);
    assert_eq!(serve.appended(), 0);
    assert!(
        command(&operator, "undo")["answer"]
            .to_string()
            .contains("no change")
    );
}

#[test]
fn a_diff_holds_no_secret() {
    const SECRET: &str = "sk-live-4f9a8b7c6d5e4f3a2b1c";
    let serve = Serve::prepared(UNASKED, |world| {
        world.write("ws/.env", format!("API_KEY={SECRET}\n"));
        world.write("ws/a.txt", format!("hello from a\nkey {SECRET}\n"));
    });
    serve.operator().submit("home", "1", APPEND);
    let diff = command(&serve.operator(), "diff").to_string();
    assert!(diff.contains("+more") && !diff.contains(SECRET), "{diff}");
}

#[test]
fn without_checkpoints_undo_names_the_setting() {
    let serve = Serve::start("undo.enabled = false");
    let operator = serve.operator();
    assert!(
        command(&operator, "undo")["answer"]
            .to_string()
            .contains("undo.enabled")
    );
    assert_eq!(operator.get("/console/state").json()["may_undo"], false);
}

#[test]
fn a_chat_client_goes_on_with_a_paused_turn() {
    let serve = Serve::start(&format!("{UNASKED}agent.max_steps = 1"));
    let chat = |messages: &[Value]| {
        let body = json!({ "messages": messages });
        serve.operator().post("/v1/chat/completions", body).json()
    };
    let prompt = json!({ "role": "user", "content": APPEND });
    let paused = chat(std::slice::from_ref(&prompt));
    assert_eq!(paused["tollgate"]["paused"], true, "{paused}");
    let said = paused["choices"][0]["message"].clone();
    let done = chat(&[
        prompt,
        said,
        json!({ "role": "user", "content": "/continue" }),
    ]);
    assert_eq!(done["tollgate"]["answer"], "That is all.", "{done}");
    assert_eq!(serve.appended(), 1);
}

#[test]
fn compact_shortens_the_history_and_keeps_the_users_words() {
    let serve = Serve::prepared("", |world| {
        world.write("ws/big.txt", "filler line\n".repeat(800))
    });
    let operator = serve.operator();
    operator.submit("home", "1", r#"file_read {"path":"big.txt"} apricot"#);
    operator.submit("home", "2", "and then");
    let compacted = command(&operator, "compact");
    assert_eq!(compacted["failed"], false, "{compacted}");
    operator.submit("home", "3", "hello");
    operator.reply("home", "3");
    let request = serve.model.all().pop().unwrap().to_string();
    assert!(
        request.contains("apricot") && request.matches("filler line").count() < 400,
        "{request}"
    );
}

/// A service whose model gives `reply(step)`, from step 0.
fn scripted(config: &str, reply: impl Fn(usize) -> String + Send + Sync + 'static) -> Serve {
    let steps = AtomicUsize::new(0);
    let model = listen(move |_, _| reply(steps.fetch_add(1, Ordering::Relaxed)));
    let world = world(&model, config);
    Serve {
        daemon: Daemon::start(&world, &mut world.command(&["serve"])),
        world,
        model: mocks::Seen::default(),
    }
}

fn all_at_once(tool: &str, args: impl Iterator<Item = Value>) -> String {
    let calls = Vec::from_iter(args.enumerate().map(|(index, args)| {
        let function = json!({ "name": tool, "arguments": args.to_string() });
        json!({ "index": index, "id": format!("c{index}"), "function": function })
    }));
    let choice = json!({ "delta": { "tool_calls": calls }, "finish_reason": "tool_calls" });
    format!(
        "{}data: {}\n\ndata: [DONE]\n\n",
        status(200, ""),
        json!({ "choices": [choice] })
    )
}

#[test]
fn a_long_turns_reply_and_its_notes_for_a_crash_are_bounded() {
    let reads = |numbers: std::ops::Range<u32>| {
        all_at_once(
            "file_read",
            numbers.map(|number| json!({ "path": format!("{number}.txt") })),
        )
    };
    let mut serve = scripted("", move |step| match step {
        0 | 3 => reads(0..150),
        1 | 4 => reads(150..300),
        2 => says("That is all."),
        _ => all_at_once(
            "file_write",
            [json!({ "path": "b", "content": "" })].into_iter(),
        ),
    });
    for number in 1..300 {
        serve
            .world
            .write(&format!("ws/{number}.txt"), number.to_string());
    }
    let earlier = "earlier calls, not listed: 259 ran, 1 failed, 0 blocked";
    serve.operator().submit("home", "1", "read");
    let reply = serve.operator().reply("home", "1");
    let lengths = ["footer", "calls"].map(|name| reply[name].as_array().unwrap().len());
    assert_eq!(
        (lengths, &reply["earlier_calls"]),
        ([41, 256], &json!(44)),
        "{reply}"
    );
    assert_eq!(reply["footer"][0], earlier);

    serve.operator().submit("home", "2", "read, then write");
    serve.operator().question();
    serve.restart();
    let footer = serve.operator().reply("home", "2")["footer"].take();
    assert_eq!(footer[0], earlier);
    assert_eq!(footer[41], "outcome unknown: file_write b");
}

#[test]
fn after_a_crash_each_call_that_ran_side_by_side_is_listed() {
    let naps = || {
        [30, 31]
            .map(|secs| json!({ "command": format!("sleep {secs}") }))
            .into_iter()
    };
    let mut serve = scripted("", move |_| all_at_once("shell_exec", naps()));
    serve.operator().submit("home", "1", "wait");
    eventually("both calls", || {
        serve.operator().get("/console/state").json()["running"]
            .get(1)
            .map(drop)
    });
    serve.restart();
    assert_eq!(
        serve.operator().reply("home", "1")["footer"],
        json!([
            "outcome unknown: shell_exec sleep 30",
            "outcome unknown: shell_exec sleep 31"
        ])
    );
}
