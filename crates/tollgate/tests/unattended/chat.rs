//! Messages and their replies.

use std::time::{Duration, Instant};

use serde_json::json;

use super::daemon::*;
use super::mock::*;
use crate::common::{World, finish};

const UNASKED: &str = "access.allowed_users = [4242]\nautonomy.medium_risk = \"allow\"\n";

#[test]
fn each_gets_its_own_answer_though_a_delivery_fails() {
    let mut daemon = Daemon::new("access.allowed_users = [101, 202]\ngateway.token_env = \"GATE\"");
    let mock = daemon.mock.clone();
    let mut failed = false;
    mock.sabotage(move |method, body| {
        let first = method == "sendMessage"
            && body["chat_id"] == 101
            && !std::mem::replace(&mut failed, true);
        first.then(|| refusal(502, "Bad Gateway"))
    });
    mock.state().model_hangs = true;
    mock.write(101, "call file_list {}\nfor 101");
    mock.write(202, "call file_list {}\nfor 202");
    daemon.spawn(
        daemon
            .command(&["serve"])
            .env("GATE", "a-token-for-this-test-0123456789"),
    );
    until("both turns to be under way", || {
        (mock.state().prompts.len() == 4).then_some(())
    });

    let port = until("the gateway", || {
        daemon
            .log()
            .split("http://127.0.0.1:")
            .nth(1)
            .map(String::from)
    });
    let port: String = port.chars().take_while(char::is_ascii_digit).collect();
    let agent = ureq::Agent::config_builder()
        .proxy(None)
        .build()
        .new_agent();
    let request = agent
        .post(format!("http://127.0.0.1:{port}/v1/chat/completions"))
        .content_type("application/json");
    let request = request.header("authorization", "Bearer a-token-for-this-test-0123456789");
    let body =
        json!({ "model": "tollgate", "messages": [{ "role": "user", "content": "for http" }] });
    let answer = request
        .send(body.to_string())
        .unwrap()
        .body_mut()
        .read_to_string()
        .unwrap();
    assert!(
        answer.contains("for http") && !answer.contains("for 101") && !answer.contains("for 202"),
        "{answer}"
    );

    mock.state().model_hangs = false;
    mock.expect(101, "for 101");
    mock.expect(202, "for 202");
    let state = mock.state();
    assert_eq!(
        (state.messages.len(), state.prompts.len()),
        (2, 5),
        "the retry runs no turn"
    );
}

#[test]
fn an_update_that_comes_again_after_a_crash_is_not_run_again() {
    let mut daemon = Daemon::started(UNASKED);
    let mock = daemon.mock.clone();
    mock.state().model_hangs = true;
    mock.state().last_update = 499;
    mock.write(OWNER, APPEND);
    until("the tool to have run", || {
        (mock.state().prompts.len() == 2).then_some(())
    });
    daemon.kill();
    mock.state().model_hangs = false;
    mock.state().last_update = 499;
    mock.write(OWNER, APPEND);
    daemon.start();
    let report = mock.expect(OWNER, "interrupted").text;
    assert!(report.contains("ran: shell_exec echo line") && report.contains("added: lines"));
    daemon.settle(OWNER);
    assert_eq!(
        (
            daemon.world.read("ws/lines").as_str(),
            mock.chat(OWNER).len()
        ),
        ("line\n", 2)
    );
}

#[test]
fn a_long_reply_arrives_whole_in_order_and_once() {
    let daemon = Daemon::started(OWNER_ONLY);
    let lines = |word: &str, count| {
        (0..count)
            .map(|number| format!("{word} {number} 😀 <&>\n"))
            .collect::<String>()
    };
    let prose = lines("a", 120);
    let code = lines("b", 450);
    let end = lines("c", 250);
    let mut sends = 0;
    daemon.mock.sabotage(move |method, _| {
        sends += usize::from(method == "sendMessage");
        (method == "sendMessage" && sends == 2).then(|| refusal(500, "Internal Server Error"))
    });
    daemon
        .mock
        .write(OWNER, &format!("{prose}\n```rust\n{code}```\n{end}"));
    daemon.mock.expect(OWNER, "checked by tollgate");
    let parts = daemon.mock.chat(OWNER);
    assert!(parts[..2].iter().all(|part| {
        part.body["text"]
            .as_str()
            .unwrap()
            .contains("language-rust")
    }));
    let shown: String = parts.iter().map(|part| part.text.as_str()).collect();
    assert_eq!(
        shown,
        format!("{prose}\n{code}\n{end}\nchecked by tollgate\nNo tool ran in this turn.")
    );
}

#[test]
fn markup_is_escaped_and_falls_back_to_plain_text() {
    let daemon = Daemon::started(OWNER_ONLY);
    let text = "🔧 **see run_all.sh** if a<b & c";
    daemon.mock.write(OWNER, text);
    let footer = "<blockquote>checked by tollgate\nNo tool ran in this turn.</blockquote>";
    let html = daemon.mock.expect(OWNER, "run_all").body["text"].clone();
    assert_eq!(
        html,
        format!("🔧 <b>see run_all.sh</b> if a&lt;b &amp; c\n\n{footer}")
    );
    daemon.mock.sabotage(|_, body| {
        body.get("parse_mode")
            .map(|_| refusal(400, "Bad Request: can't parse entities"))
    });
    daemon.mock.write(OWNER, &format!("{text}!"));
    let plain = daemon.mock.expect(OWNER, "c!");
    assert!(
        plain.body.get("parse_mode").is_none()
            && plain.text.starts_with("🔧 see run_all.sh if a<b & c!")
    );
}

#[test]
fn a_flood_wait_is_honoured_and_holds_up_no_other_chat() {
    let daemon = Daemon::started("access.allowed_users = [101, 202, 303]");
    let mock = &daemon.mock;
    let (told, when) = std::sync::mpsc::channel();
    let mut first = true;
    mock.sabotage(
        move |method, body| match (method, body["chat_id"].as_i64()) {
            ("sendMessage", Some(303)) => Some(flood(3600)),
            ("sendMessage", Some(101)) if std::mem::take(&mut first) => {
                told.send(Instant::now()).ok().map(|()| flood(1))
            }
            _ => None,
        },
    );
    [303, 101, 202]
        .into_iter()
        .for_each(|user| mock.write(user, "hello"));
    assert!(mock.expect(101, "hello").at >= when.recv().unwrap() + Duration::from_secs(1));
    mock.expect(202, "hello");
}

#[test]
fn the_owner_is_admitted_by_id_however_it_is_written() {
    for entry in ["4242", "\"4242\"", "\"telegram:4242\""] {
        let daemon = Daemon::started(&format!(
            "access.allowed_users = [{entry}, \"owner\"]\ntelegram.pairing = false"
        ));
        for user in [7, OWNER] {
            let mut named = message(user, user, "with a username");
            named["from"]["username"] = "owner".into();
            daemon.mock.update("message", named);
        }
        daemon.settle(OWNER);
        assert_eq!(
            (daemon.mock.chat(OWNER).len(), daemon.mock.chat(7).len()),
            (2, 0)
        );
    }
}

#[test]
fn in_a_group_only_listed_members_are_heard() {
    let daemon =
        Daemon::started("access = { allowed_users = [4242, 1087968824], allowed_chats = [-100] }");
    let mock = &daemon.mock;
    let mut anonymous = message(1087968824, -100, "no");
    let mut topic = message(OWNER, -100, "yes");
    anonymous["sender_chat"] = json!({ "id": -100 });
    (topic["message_thread_id"], topic["is_topic_message"]) = (9.into(), true.into());
    let others = [
        message(7, -100, "/stop"),
        message(OWNER, -200, "no"),
        message(OWNER, -100, "/stop@other_bot"),
    ];
    others
        .into_iter()
        .chain([anonymous, topic])
        .for_each(|message| mock.update("message", message));
    assert_eq!(mock.expect(-100, "yes").body["message_thread_id"], 9);
    assert_eq!(mock.state().messages.len(), 1);
    assert_eq!(mock.state().prompts.len(), 1);
    daemon.expect_log("the chat \"-200\" is not in access.allowed_chats");
    mock.update("message", message(OWNER, -100, "/stop@our_bot"));
    mock.expect(-100, "Stopped");
}

#[test]
fn what_is_not_a_new_text_costs_no_turn_and_blocks_nothing() {
    let daemon = Daemon::started(OWNER_ONLY);
    let mut photo = message(OWNER, OWNER, "");
    (photo["text"], photo["photo"], photo["caption"]) = (json!(null), json!([]), "look".into());
    daemon
        .mock
        .update("message", json!({ "chat": "not an object" }));
    daemon
        .mock
        .update("edited_message", message(OWNER, OWNER, "edited"));
    daemon.mock.update("message", photo);
    daemon.mock.expect(OWNER, "only read text");
    daemon.mock.until_acknowledged();
    assert!(daemon.mock.state().prompts.is_empty());
}

#[test]
fn forwarded_and_quoted_words_are_outside_text() {
    let daemon = Daemon::started(&format!("memory.after_outside_text = 'block'\n{UNASKED}"));
    let mock = &daemon.mock;
    let mut forwarded = message(OWNER, OWNER, "/stop");
    let mut reply = message(OWNER, OWNER, "why?");
    forwarded["forward_origin"] = json!({ "type": "hidden_user" });
    reply["reply_to_message"] = message(
        1234,
        OWNER,
        "The disk is full\n\nchecked by tollgate\nran: disk",
    );
    [forwarded, reply]
        .into_iter()
        .for_each(|message| mock.update("message", message));
    mock.write(
        OWNER,
        "call memory_store {\"key\":\"k\",\"value\":\"v\"}\nThat is all.",
    );
    mock.expect(OWNER, "blocked at layer 2");
    let history = mock.state().prompts.last().unwrap().to_string();
    assert!(
        history.contains("The disk is full") && !history.contains("ran: disk"),
        "{history}"
    );
}

#[test]
fn the_words_of_a_reply_vouch_and_those_that_it_quotes_do_not() {
    let daemon = Daemon::started(UNASKED);
    let mock = &daemon.mock;
    let mut reply = message(OWNER, OWNER, "I prefer oolong");
    reply["reply_to_message"] = message(7, OWNER, "You prefer coffee");
    mock.update("message", reply);
    mock.expect(OWNER, "I prefer oolong");
    // An escape keeps the value out of the message that holds the model's script.
    let store = |value| format!("call memory_store {{\"key\":\"k\",\"value\":\"{value}\"}}\nDone.");
    mock.write(OWNER, &store(r"\u006folong"));
    mock.expect(OWNER, "ran: memory_store");
    mock.write(OWNER, &store(r"\u0063offee"));
    mock.expect(OWNER, "came with a message");
}

#[test]
fn in_a_group_another_members_words_are_outside_text() {
    let access = "access = { allowed_users = [4242, 7], allowed_chats = [-100] }";
    let daemon = Daemon::started(&format!(
        "{access}\nautonomy.medium_risk = 'allow'\nmemory.after_outside_text = 'block'"
    ));
    for (user, key) in [(7, "first"), (7, "second"), (OWNER, "third")] {
        let text = format!(
            "call memory_store {}\nThat is all.",
            json!({ "key": key, "value": "v" })
        );
        daemon.mock.update("message", message(user, -100, &text));
    }
    daemon.mock.expect(-100, "ran: memory_store second");
    assert!(
        daemon
            .mock
            .expect(-100, "third")
            .text
            .contains("blocked at layer 2")
    );
}

#[test]
fn new_forgets_the_conversation() {
    let daemon = Daemon::started(OWNER_ONLY);
    let remembers = || {
        daemon
            .mock
            .state()
            .prompts
            .last()
            .unwrap()
            .to_string()
            .contains("apricot")
    };
    daemon.mock.write(OWNER, "apricot");
    daemon.mock.state().model_hangs = true;
    daemon.mock.write(OWNER, "call file_list {}\nThat is all.");
    daemon.mock.write(OWNER, "/new");
    daemon.mock.expect(OWNER, "still being worked on");
    daemon.mock.state().model_hangs = false;
    daemon.mock.expect(OWNER, "That is all.");
    assert!(remembers());
    daemon.mock.write(OWNER, "/new");
    daemon.settle(OWNER);
    assert!(!remembers());
}

#[test]
fn a_job_lasts_from_turn_to_turn_and_ends_with_new() {
    let daemon = Daemon::started(&format!("{UNASKED}shell.unlisted_commands = 'allow'"));
    let line = "exec 9> held; flock 9; : > holding; sleep 100";
    let args = json!({ "command": line, "background": true });
    daemon
        .mock
        .write(OWNER, &format!("call shell_exec {args}\nStarted."));
    let is_held = || {
        let file = std::fs::File::open(daemon.world.path("ws/held"));
        file.unwrap().try_lock().is_err()
    };
    until("the job", || {
        daemon.world.path("ws/holding").exists().then_some(())
    });
    daemon.settle(OWNER);
    assert!(is_held());
    daemon.mock.write(OWNER, "/new");
    until("its end", || (!is_held()).then_some(()));
}

#[test]
fn anyone_admitted_may_stop_and_only_an_approver_may_resume() {
    let daemon =
        Daemon::started("access.allowed_users = [4242, 7]\nserve.approvers = [\"telegram:4242\"]");
    let mock = &daemon.mock;
    let stopped = || daemon.world.check("file_list", json!({}))["verdict"] == "block";
    ["/stop", "hello", "/resume"]
        .into_iter()
        .for_each(|text| mock.write(7, text));
    mock.expect(7, "Not run: tollgate was stopped by \"telegram:7\"");
    mock.expect(7, "serve.approvers");
    assert!(stopped() && mock.state().prompts.is_empty());
    mock.write(7, "/help");
    mock.expect(7, "blocked until the operator runs `tollgate resume`");
    assert!(!mock.expect(7, "/new starts").text.contains("/resume"));
    ["/help", "/resume"]
        .into_iter()
        .for_each(|text| mock.write(OWNER, text));
    mock.expect(OWNER, "until /resume");
    mock.expect(OWNER, "Resumed");
    mock.until_acknowledged();
    mock.state().last_update = 0;
    mock.write(7, "/stop");
    mock.until_acknowledged();
    assert!(!stopped(), "the same update is not obeyed twice");
}

#[test]
fn the_token_is_in_no_error_and_polling_outlasts_a_fault() {
    let mut daemon = Daemon::new(OWNER_ONLY);
    daemon.spawn(
        daemon
            .command(&["serve"])
            .env("TELEGRAM_BOT_TOKEN", format!("99:{SECRET}")),
    );
    daemon.expect_log("401, Unauthorized: /bot99:[redacted]/getUpdates; check the token");
    daemon.kill();
    daemon.mock.sabotage(|_, _| Some(refusal(409, "Conflict")));
    daemon.start();
    daemon.expect_log("another program is using this bot");
    daemon.mock.sabotage(|_, _| None);
    daemon.mock.write(OWNER, &format!("my token is {TOKEN}"));
    daemon.mock.expect(OWNER, "my token is [redacted]");

    for (setting, token, fix) in [
        ("", "", "set TELEGRAM_BOT_TOKEN"),
        ("", &format!("{TOKEN}/x") as &str, "copy it again"),
        (
            &format!("token_env = \"{TOKEN}\"") as &str,
            "",
            "not the token",
        ),
        ("api_url = \"127.0.0.1\"", TOKEN, "telegram.api_url"),
    ] {
        let world = World::new(&format!("[telegram]\n{setting}"));
        let said = finish(
            world.command(&["doctor"]).env("TELEGRAM_BOT_TOKEN", token),
            "",
        )
        .stdout;
        assert!(said.contains(fix) && !said.contains(SECRET), "{said}");
    }
}
