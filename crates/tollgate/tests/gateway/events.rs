use std::io::Read;
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::mocks::{self, Seen, listen, prompts, status};
use super::rig::{APPEND, Daemon, GUESTS, Serve, eventually, world};
use crate::common::World;

#[test]
fn each_reply_goes_to_its_own_sender_though_a_delivery_fails() {
    let seen = Seen::default();
    let failed = AtomicBool::new(false);
    let log = seen.clone();
    let hook = listen(move |path, body| {
        if path == "/ann" && !failed.swap(true, Ordering::SeqCst) {
            return status(503, "");
        }
        log.push(json!([
            path,
            body["sender"],
            body["conversation"],
            body["id"],
            body["reply"]["answer"]
        ]));
        status(204, "")
    });
    let token = |name| format!("gateway.tokens.{name}.callback_url = '{hook}/{name}'\n");
    let serve = Serve::start(&format!(
        "access.allowed_users = ['ann', 'bob']\n{}{}",
        token("ann"),
        token("bob")
    ));
    // The same conversation and id, from three senders.
    for (client, text) in [
        (serve.guest("ann"), "from ann"),
        (serve.guest("bob"), "from bob"),
        (serve.operator(), "mine"),
    ] {
        assert_eq!(client.submit("home", "1", text).status, 202);
    }
    assert_eq!(serve.operator().reply("home", "1")["answer"], "Echo: mine");
    let mut delivered = eventually("both callbacks", || {
        Some(seen.all()).filter(|all| all.len() == 2)
    });
    delivered.sort_by_key(Value::to_string);
    let expected = ["ann", "bob"].map(|who| {
        json!([
            format!("/{who}"),
            format!("gateway:{who}"),
            "home",
            "1",
            format!("Echo: from {who}")
        ])
    });
    assert_eq!(delivered, expected);
    assert_eq!(
        Vec::from_iter(
            serve
                .model
                .all()
                .iter()
                .map(|request| prompts(request).len())
        ),
        [1, 1, 1]
    );
    assert_eq!(
        serve.operator().get("/v1/events/home/1").json()["state"],
        "kept"
    );
}

#[test]
fn an_https_callback_starts_a_handshake_and_is_tried_again_when_that_fails() {
    const HANDSHAKE: u8 = 22;
    let receiver = TcpListener::bind("127.0.0.1:0").unwrap();
    let serve = Serve::start(&format!(
        "gateway.callback_url = 'https://{}'",
        receiver.local_addr().unwrap()
    ));
    serve.operator().submit("home", "1", "hello");
    for mut stream in receiver.incoming().flatten().take(2) {
        let mut first = [0];
        stream.read_exact(&mut first).unwrap();
        assert_eq!(first, [HANDSHAKE]);
    }
}

#[test]
fn an_interrupted_turn_is_reported_and_neither_it_nor_its_duplicate_runs_again() {
    let mut serve = Serve::start("autonomy.medium_risk = 'allow'");
    let text = format!("{APPEND} hang");
    serve.operator().submit("home", "500", &text);
    serve.operator().submit("home", "501", "next");
    serve.wait_for_model(2);
    serve.restart();
    let again = serve.operator().submit("home", "500", &text);
    assert_eq!(
        (again.status, &again.json()["duplicate"]),
        (200, &json!(true))
    );
    let reply = &again.json()["reply"];
    assert!(
        reply["failed"] == true && reply["answer"].as_str().unwrap().contains("interrupted"),
        "{reply}"
    );
    assert!(
        reply["footer"][0]
            .as_str()
            .unwrap()
            .starts_with("ran: file_edit"),
        "{reply}"
    );
    assert_eq!(
        serve.operator().reply("home", "501")["answer"],
        "Echo: next"
    );
    assert_eq!(prompts(&serve.model.all()[2]), [text.as_str(), "next"]);
    assert_eq!((serve.appended(), serve.model.all().len()), (1, 3));
}

#[test]
fn the_report_of_a_crash_names_the_call_that_was_under_way() {
    let mut serve = Serve::start("");
    let secret = serve.world.read("state/gateway.token").trim().to_owned();
    // The escape gets the secret past the redaction of the prompt, and into the model's call.
    let escaped: String = secret
        .bytes()
        .map(|byte| format!("\\u{byte:04x}"))
        .collect();
    let command = format!("touch {escaped} {}", "long ".repeat(99));
    serve.operator().submit(
        "home",
        "1",
        &format!(r#"shell_exec {{"command":"{command}"}}"#),
    );
    serve.operator().question();
    serve.restart();
    let line = serve.operator().reply("home", "1")["footer"][0]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(
        line.starts_with("outcome unknown: shell_exec touch [redacted] long")
            && line.ends_with('…'),
        "{line}"
    );
}

#[test]
fn sigterm_ends_the_running_turn_and_keeps_the_queue() {
    let mut serve = Serve::start("");
    serve.operator().submit("home", "1", "hang");
    serve.operator().submit("home", "2", "next");
    serve.wait_for_model(1);
    let pid = rustix::process::Pid::from_child(&serve.daemon.child);
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    assert_eq!(serve.daemon.child.wait().unwrap().code(), Some(0));
    serve.restart();
    assert!(
        serve.operator().reply("home", "1")["answer"]
            .as_str()
            .unwrap()
            .contains("interrupted")
    );
    assert_eq!(serve.operator().reply("home", "2")["answer"], "Echo: next");
}

#[test]
fn a_stuck_conversation_holds_up_no_other_and_its_queue_has_a_limit() {
    let serve = Serve::start(&format!("serve.max_queued = 2\n{GUESTS}"));
    let ann = serve.guest("ann");
    let bob = serve.guest("bob");
    ann.submit("home", "1", "hang");
    serve.wait_for_model(1);
    assert_eq!(
        [
            ann.submit("home", "2", "a").status,
            ann.submit("home", "3", "b").status
        ],
        [202, 202]
    );
    ann.submit("home", "4", "c")
        .is_refusal(429, "serve.max_queued");
    let waited = bob.post("/v1/events?wait=60", json!({ "text": "hello" }));
    assert_eq!(waited.json()["reply"]["answer"], "Echo: hello");
    let path = waited
        .head
        .lines()
        .find_map(|line| line.strip_prefix("location: "))
        .unwrap();
    assert_eq!((bob.get(path).status, ann.get(path).status), (200, 404));
    assert_eq!(ann.get("/v1/events/home/2").json()["state"], "queued");
    bob.submit("../operator/home", "1", "x")
        .is_refusal(400, "the conversation must be");
}

#[test]
fn replies_that_cannot_be_delivered_do_not_shut_the_sender_out_of_other_channels() {
    let hook = listen(|_, _| status(503, "retry-after: 3600\r\n"));
    let serve = Serve::start(&format!(
        "serve.max_queued = 1\ngateway.callback_url = '{hook}'"
    ));
    let operator = serve.operator();
    operator.submit("home", "1", "hello");
    eventually("the failure", || {
        serve
            .world
            .read("serve.log")
            .contains("will be tried again")
            .then_some(())
    });
    operator
        .submit("home", "2", "hello")
        .is_refusal(429, "waiting on webhook");
    assert_eq!(
        operator
            .post("/console/say", json!({ "id": 1, "text": "hello" }))
            .status,
        200
    );
}

#[test]
fn a_tokens_prompt_vouches_and_its_payload_does_not() {
    // The model takes the prompt for its call, in which an escape hides the second value.
    for (value, is_blocked) in [("oolong", false), (r"\u0063offee", true)] {
        let serve = Serve::start(&format!(
            r#"access.allowed_users = ['alerts']
            autonomy.level = 'full'
            gateway.tokens.alerts.prompt = 'memory_store {{"key":"drink","value":"{value}"}}'"#
        ));
        let alerts = serve.guest("alerts");
        let event = alerts.header("idempotency-key", "1");
        event.send("POST /v1/events?conversation=home", "coffee");
        if is_blocked {
            let question = serve.operator().question().to_string();
            assert!(question.contains("came with a message"), "{question}");
        } else {
            let reply = alerts.reply("home", "1").to_string();
            assert!(reply.contains("ran: memory_store"), "{reply}");
        }
    }
}

#[test]
fn a_token_with_a_prompt_takes_any_payload_and_opens_no_other_route() {
    let serve = Serve::start(
        "access.allowed_users = ['alerts']\ngateway.tokens.alerts.prompt = 'Sum up this alert.'",
    );
    assert_eq!(
        serve
            .guest("alerts")
            .send("POST /v1/events?wait=60&conversation=disk", "disk=93%")
            .json()["conversation"],
        "disk"
    );
    let request = serve.model.all().remove(0);
    assert!(
        prompts(&request)[0].starts_with("Sum up this alert.\n")
            && prompts(&request)[0].ends_with("\ndisk=93%")
    );
    let alerts = serve.guest("alerts");
    alerts
        .header("idempotency-key", "1")
        .send("POST /v1/events?conversation=home", "x");
    assert_eq!(alerts.reply("home", "1")["failed"], false);
    for path in [
        "/v1/chat/completions",
        "/v1/approvals/1",
        "/v1/stop",
        "/v1/resume",
        "/console/say",
        "/console/cancel",
        "/console/command",
    ] {
        alerts
            .send(&format!("POST {path}"), "")
            .is_refusal(403, "only use /v1/events");
    }
    for path in ["/v1/models", "/v1/approvals", "/console/state"] {
        alerts.get(path).is_refusal(403, "only use /v1/events");
    }
}

#[test]
fn stop_ends_running_turns_and_spends_none_until_the_operator_resumes() {
    let serve = Serve::start(GUESTS);
    let operator = serve.operator();
    let ann = serve.guest("ann");
    operator.submit("home", "1", "hang");
    operator.submit("home", "2", "queued");
    serve.wait_for_model(1);
    assert_eq!(ann.post("/v1/stop", json!({})).status, 200);
    for id in ["1", "2"] {
        assert!(
            operator.reply("home", id)["answer"]
                .as_str()
                .unwrap()
                .contains("stopped by \"gateway:ann\"")
        );
    }
    operator
        .submit("home", "3", "later")
        .is_refusal(503, "tollgate resume");
    assert_eq!(
        serve.world.call("file_read", json!({ "path": "a.txt" }))["layer"],
        1
    );
    ann.post("/v1/resume", json!({}))
        .is_refusal(403, "serve.approvers");
    assert_eq!(
        (
            serve.model.all().len(),
            operator.post("/v1/resume", json!({})).status
        ),
        (1, 200)
    );
    operator.submit("home", "3", "later");
    assert_eq!(operator.reply("home", "3")["answer"], "Echo: later");
}

#[test]
fn a_spent_budget_outlasts_a_restart_and_an_http_caller_is_always_told() {
    let seen = Seen::default();
    let log = seen.clone();
    let hook =
        listen(move |_, mut body| (log.push(body["reply"]["answer"].take()), status(204, "")).1);
    // It is about noon in this zone, so that midnight cannot come during the test.
    let zone = format!(
        "NOON{}",
        (std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / 3600 % 24) as i64 - 12
    );
    let (url, model) = mocks::model();
    let world = world(
        &url,
        &format!("serve.daily_tokens = 10\ngateway.callback_url = '{hook}'"),
    );
    let start = |world: &World| Daemon::start(world, world.command(&["serve"]).env("TZ", &zone));
    let mut serve = Serve {
        daemon: start(&world),
        world,
        model,
    };
    serve.operator().submit("home", "1", "first");
    assert_eq!(serve.operator().reply("home", "1")["answer"], "Echo: first");
    serve.daemon.kill();
    serve.daemon = start(&serve.world);
    let chat = json!({ "messages": [{ "role": "user", "content": "more" }] });
    serve
        .operator()
        .post("/v1/chat/completions", chat)
        .is_refusal(502, "serve.daily_tokens");
    ["2", "3"]
        .iter()
        .for_each(|id| _ = serve.operator().submit("home", id, "more"));
    let told = || {
        seen.all()
            .iter()
            .filter(|answer| answer.to_string().contains("serve.daily_tokens"))
            .count()
    };
    eventually("both callbacks", || (told() == 2).then_some(()));
    assert_eq!(serve.model.all().len(), 1);
}
