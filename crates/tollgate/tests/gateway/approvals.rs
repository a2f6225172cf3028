use serde_json::{Value, json};

use super::rig::{APPEND, GUESTS, Serve, eventually};
use crate::common::{Done, World};

const WRITE: &str = r#"{"tool":"file_write","args":{"path":"b.txt","content":"b"}}"#;

fn error(reply: &Value) -> &str {
    reply["calls"][0]["error"]
        .as_str()
        .unwrap_or_else(|| panic!("{reply}"))
}

#[test]
fn only_a_listed_approver_can_answer_and_only_once() {
    // The one worker is taken by the turn that waits.
    let serve = Serve::start(&format!(
        "serve = {{ workers = 1, approvers = ['gateway:bob'] }}\n{GUESTS}"
    ));
    let ann = serve.guest("ann");
    let bob = serve.guest("bob");
    ann.submit("home", "1", APPEND);
    let question = bob.question();
    assert!(
        question["sender"] == "gateway:ann"
            && question["preview"].as_str().unwrap().contains("+more")
    );
    assert_eq!(ann.get("/v1/approvals").json()["approvals"], json!([]));
    ann.answer(&question, "once")
        .is_refusal(403, "serve.approvers");
    assert_eq!(
        (serve.appended(), bob.answer(&question, "once").status),
        (0, 200)
    );
    bob.answer(&question, "once")
        .is_refusal(410, "no longer open");
    assert_eq!(
        (&ann.reply("home", "1")["calls"][0]["ok"], serve.appended()),
        (&json!(true), 1)
    );
    assert_eq!(
        bob.get("/console/audit").json()["calls"][0]["approved_by"],
        "gateway:bob"
    );

    ann.submit("home", "2", APPEND);
    let second = bob.question();
    bob.answer(&question, "once")
        .is_refusal(410, "no longer open");
    bob.answer(&second, "deny");
    assert!(error(&ann.reply("home", "2")).contains("denied") && serve.appended() == 1);
}

#[test]
fn one_senders_open_questions_leave_workers_for_others() {
    let serve = Serve::start(GUESTS);
    let operator = serve.operator();
    let ann = serve.guest("ann");
    (0..8).for_each(|number| _ = ann.submit(&number.to_string(), "1", APPEND));
    ann.post("/console/say", json!({ "id": 1, "text": APPEND }));
    operator.submit("waits", "1", APPEND);
    let open = || {
        operator.get("/v1/approvals").json()["approvals"]
            .as_array()
            .unwrap()
            .len()
    };
    eventually("six of ann's questions and the operator's", || {
        (open() == 7).then_some(())
    });
    let chat = json!({ "messages": [{ "role": "user", "content": "hello" }] });
    assert_eq!(
        (operator.post("/v1/chat/completions", chat).status, open()),
        (200, 7)
    );
}

#[test]
fn a_yes_for_the_session_covers_that_call_in_that_conversation() {
    let serve = Serve::start(GUESTS);
    let operator = serve.operator();
    operator.submit("home", "1", APPEND);
    operator.answer(&operator.question(), "session");
    operator.submit("home", "2", APPEND);
    assert_eq!(
        (
            &operator.reply("home", "2")["calls"][0]["ok"],
            serve.appended()
        ),
        (&json!(true), 2)
    );
    let other = APPEND.replace("more", "more still");
    for (client, conversation, text) in [
        (&operator, "home", &*other),
        (&operator, "away", APPEND),
        (&serve.guest("ann"), "home", APPEND),
    ] {
        client.submit(conversation, "3", text);
        let question = operator.question();
        serve
            .guest("ann")
            .answer(&question, "once")
            .is_refusal(403, "serve.approvers");
        operator.answer(&question, "deny");
        assert!(error(&client.reply(conversation, "3")).contains("denied"));
    }
}

#[test]
fn timed_out_and_nobody_to_ask_are_told_apart_from_denied() {
    for (config, words) in [
        ("approval_timeout_secs = 1", "timed out"),
        ("approver_channel = 'terminal'", "nobody to ask"),
    ] {
        let serve = Serve::start(&format!("[autonomy]\n{config}"));
        serve.operator().submit("home", "1", APPEND);
        assert!(error(&serve.operator().reply("home", "1")).contains(words));
        assert_eq!(
            (
                serve.operator().get("/v1/approvals").json(),
                serve.appended()
            ),
            (json!({ "approvals": [] }), 0)
        );
    }
}

#[test]
fn call_and_run_in_other_processes_are_answered_from_the_console() {
    let serve = Serve::start("autonomy.approver_channel = 'console'");
    for args in [&["--json", "call", WRITE], &["--json", "run", APPEND]] {
        let child = serve.world.command(args).spawn().unwrap();
        serve
            .operator()
            .answer(&serve.operator().question(), "once");
        let done = Done::from(child.wait_with_output().unwrap());
        assert!(
            done.status == Some(0) && done.stderr.contains("Waiting for approval on console"),
            "{done:?}"
        );
    }
    assert_eq!(
        (serve.world.read("ws/b.txt").as_str(), serve.appended()),
        ("b", 1)
    );
}

#[test]
fn a_question_with_no_channel_to_show_it_is_refused_at_once() {
    let serve = Serve::start("");
    let alone = World::new("");
    for (world, channel) in [(&alone, "console"), (&serve.world, "telegram")] {
        world.configure(&format!("autonomy.approver_channel = '{channel}'"));
        let reply = world.tollgate(&["--json", "call", WRITE]).json();
        assert!(
            reply["layer"] == 2 && reply["error"].as_str().unwrap().contains("nobody to ask"),
            "{reply}"
        );
    }
    alone.configure(
        "autonomy.approver_channel = 'Telegramm'\nprovider = { base_url = 'http://127.0.0.1:1', \
        model = 'm' }",
    );
    for verb in ["check", "call", "run"] {
        let done = alone.tollgate(&[verb, WRITE]);
        assert!(
            done.status == Some(2) && done.stderr.contains("autonomy.approver_channel"),
            "{done:?}"
        );
    }
}

#[test]
fn after_a_crash_only_the_questions_that_someone_still_waits_for_come_back() {
    let mut serve = Serve::start("autonomy.approver_channel = 'console'");
    serve.operator().submit("home", "1", APPEND);
    let lost = serve.operator().question();
    let child = serve
        .world
        .command(&["--json", "call", WRITE])
        .spawn()
        .unwrap();
    let logged = r#""file_write" for operator waits for approval on the gateway's console"#;
    eventually("the second question", || {
        serve.world.read("serve.log").contains(logged).then_some(())
    });
    serve.restart();
    serve
        .operator()
        .answer(&lost, "once")
        .is_refusal(410, "no longer open");
    serve
        .operator()
        .answer(&serve.operator().question(), "once");
    assert_eq!(
        (
            Done::from(child.wait_with_output().unwrap()).status,
            serve.appended()
        ),
        (Some(0), 0)
    );
}

#[test]
fn another_process_gets_a_denials_words_and_an_offer() {
    let serve = Serve::start("autonomy.approver_channel = 'console'");
    let operator = serve.operator();
    let mut child = serve.world.command(&["--json", "call"]).spawn().unwrap();
    let calls = format!(
        "{WRITE}\n{WRITE}\n{}\n",
        WRITE.replace(r#""b"}"#, r#""c"}"#)
    );
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), calls.as_bytes()).unwrap();
    let answer = |body: Value| {
        let id = operator.question()["id"].as_str().unwrap().to_owned();
        operator.post(&format!("/v1/approvals/{id}"), body)
    };
    assert!(operator.question()["offers"][0].is_string());
    answer(json!({ "answer": "offer", "offer": 99 })).is_refusal(400, "no such offer");
    answer(json!({ "answer": "once", "text": "but" })).is_refusal(400, "only");
    answer(json!({ "answer": "deny", "text": "x".repeat(5000) })).is_refusal(400, "at most");
    assert_eq!(
        answer(json!({ "answer": "deny", "text": "use a mask" })).status,
        200
    );
    assert_eq!(answer(json!({ "answer": "offer", "offer": 0 })).status, 200);
    let replies = Done::from(child.wait_with_output().unwrap()).json_lines();
    assert!(replies[0]["error"].as_str().unwrap().contains("use a mask"));
    assert_eq!(
        serve.world.read("ws/b.txt"),
        "c",
        "the offer covers the third call"
    );
}

#[test]
fn a_running_command_asks_about_a_host() {
    let serve = Serve::start("autonomy.level = 'auto'");
    let site = crate::common::site::Site::start(&serve.world);
    let operator = serve.operator();
    let args = json!({ "command": site.get("other.test") });
    operator.submit("home", "1", &format!("shell_exec {args}"));
    let question = operator.question();
    for part in [
        "waiting to connect to other.test",
        "always in this workspace",
    ] {
        assert!(question.to_string().contains(part), "{question}");
    }
    operator.answer(&question, "deny");
    assert!(error(&operator.reply("home", "1")).contains("sandbox.allowed_hosts"));
}
