//! What the log holds, and what it leaves out.

use std::sync::Arc;

use serde_json::{Value, json};
use tollgate::Config;
use tollgate::kernel::{Answer, Approver, Call, Cancel, Journal, Question, digest};
use tollgate_audit::Verdict;

use super::setup::*;
use crate::common::{World, finish};

#[test]
fn calls_that_ran_failed_or_were_blocked_are_all_recorded() {
    let world = audited("[access]\nallowed_users = ['alice']\nallowed_chats = ['#ops']\n");
    let from = |user| {
        let args = json!({ "path": "a.txt" });
        json!({ "tool": "file_read", "args": args, "sender": user, "chat": "#ops" })
    };
    let bad = json!({ "tool": "file_read", "args": { "paht": "a.txt" } });
    let requests = [
        from("alice"),
        from("eve"),
        read("absent"),
        read("../key"),
        write("b", "x"),
        bad,
    ];
    let replies = world.lines("call", &requests);

    let calls = show(&world, &[]);
    let facts: Vec<_> = calls
        .iter()
        .map(|c| json!([c["sender"], c["verdict"], c["layer"], c["status"]]))
        .collect();
    let expected = json!([
        ["terminal:alice", "allow", null, "ok"],
        ["terminal:eve", "block", 1, "blocked"],
        ["operator", "allow", null, "failed"],
        ["operator", "block", 3, "blocked"],
        ["operator", "block", 2, "blocked"],
        ["operator", null, null, "failed"],
    ]);
    assert_eq!(json!(facts), expected);
    for ((call, request), reply) in calls.iter().zip(&requests).zip(&replies) {
        let recorded = [
            &call["args"],
            &call["chat"],
            &call["receipt"],
            &call["error"],
        ];
        assert_eq!(
            recorded,
            [
                &request["args"],
                &request["chat"],
                &reply["receipt"],
                &reply["error"]
            ]
        );
    }
    assert_eq!(calls[0]["digest"], digest("hello from a\n"));
    assert!(!world.read(LOG).contains("hello from a"));
}

#[test]
fn a_process_is_recorded_with_its_sandbox_and_exit_code() {
    let world = audited(FULL);
    let reply = world.call("shell_exec", json!({ "command": "ls absent" }));
    let call = show(&world, &[]).remove(0);
    assert!(
        matches!(
            call["sandbox"].as_str(),
            Some("namespaces" | "bubblewrap" | "landlock")
        ),
        "{call}"
    );
    assert_eq!(
        [&call["sandbox"], &call["exit_code"]],
        [&reply["sandbox"], &reply["exit_code"]]
    );
}

#[test]
fn the_approver_is_recorded_and_a_change_is_sealed_at_once() {
    struct Bob;
    impl Approver for Bob {
        fn ask(&self, _: &Question, _: &Cancel) -> Answer {
            Answer::Once("telegram:bob".into())
        }
    }
    let world = audited("");
    let mut engine = Config::parse("")
        .unwrap()
        .in_workspace(world.path("ws"))
        .engine()
        .unwrap();
    engine.journals.push(Arc::new(log(&world)));
    let call = Call::new("file_write", json!({ "path": "b", "content": "x" }));
    assert!(
        engine
            .call(&mut session("s"), &call, &Bob, &Cancel::default())
            .ok()
    );
    let call = calls(&world).remove(0);
    assert_eq!(
        (call.verdict, call.approved_by.as_deref()),
        (Some(Verdict::Ask), Some("telegram:bob"))
    );
    assert_eq!(summary(&world, &trusts(&world)[1], None).signed, 3);
}

#[test]
fn a_long_run_of_reads_is_sealed_now_and_then() {
    let world = audited("");
    let log = log(&world);
    let session = session("s");
    (1..=300).for_each(|seq| log.end(&session, &record(seq, json!({}))).unwrap());
    let found = summary(&world, &trusts(&world)[0], None);
    assert!(
        found.records - found.signed <= 256 && found.records < 310,
        "{found:?}"
    );
}

#[test]
fn nothing_is_made_until_a_call_is() {
    let world = audited("");
    world.check("file_read", json!({ "path": "a.txt" }));
    drop(log(&world));
    assert!(!world.path("state").exists());
}

#[test]
fn known_secrets_reach_neither_the_log_nor_the_caller() {
    let world = audited(FULL);
    let secrets = [
        "sk-test-0123456789".to_owned(),
        key(&world).secrets().remove(0),
    ];
    let request = write(&secrets[0], &secrets.join(" "));
    let run = |args: &[&str], input: String| {
        finish(
            world.command(args).env("OPENAI_API_KEY", &secrets[0]),
            input,
        )
    };
    let done = run(
        &["--json", "call"],
        format!("{request}\n{}\n", read(&secrets[0])),
    );
    assert_eq!(done.json_lines()[1]["value"], "[redacted] [redacted]");
    assert!(
        secrets
            .iter()
            .all(|secret| !world.read(LOG).contains(secret) && !done.stdout.contains(secret))
    );

    let value = &done.json_lines()[0]["value"];
    let claim = json!({ "tool": "file_write", "args": request["args"], "value": value });
    assert_eq!(run(&["audit", "claim"], claim.to_string()).status, Some(0));
}

#[test]
fn the_agent_reaches_neither_log_nor_key_even_inside_its_workspace() {
    let world = World::new(&format!(
        "[receipts]\nkey_file = 'ws/key'\naudit_log = 'ws/log'\n{FULL}"
    ));
    assert_eq!(
        world.tollgate(&["audit", "key", "--create"]).status,
        Some(0)
    );
    let replies = world.lines(
        "call",
        &[read("key"), read("log"), write("log", ""), write("key", "")],
    );
    assert!(
        replies.iter().all(|reply| reply["layer"] == 3),
        "{replies:?}"
    );
    assert_eq!(show(&world, &[]).len(), 4);
}

#[test]
fn huge_and_deep_arguments_are_shortened_and_can_still_be_claimed() {
    let world = audited("");
    let deep = (0..120).fold(json!(1), |inner, _| json!([inner]));
    let cases = [
        json!({ "path": "big", "content": "é".repeat(1 << 20) }),
        json!({ "many": vec![1_000_000; 50_000] }),
        json!({ "deep": deep }),
        json!({ "command": "x".repeat(128 << 10) }),
    ];
    for args in &cases {
        let mut record = record(1, args.clone());
        record.value = "done".into();
        record.journal_error = Some("\u{1}".repeat(1 << 20));
        record.effects = vec![record.effects[0].clone(); 20_000];
        log(&world).end(&session("s"), &record).unwrap();
        let claim = json!({ "tool": "look", "args": args, "value": "done" });
        // A claim is held to the same limit on depth as any JSON from outside.
        let status = if args.get("deep").is_some() { 2 } else { 0 };
        assert_eq!(
            finish(&mut world.command(&["audit", "claim"]), claim.to_string()).status,
            Some(status)
        );
    }
    let kept: Vec<Value> = show(&world, &[])
        .iter()
        .map(|call| call["args"].clone())
        .collect();
    assert!(
        kept[0]["path"] == "big"
            && kept[0]["content"]
                .as_str()
                .unwrap()
                .contains("bytes left out")
    );
    assert!(kept[1].is_string() && kept[2].is_string() && kept[3] == cases[3]);
}

#[test]
fn text_from_a_caller_forges_no_record_and_cannot_act_on_the_terminal() {
    let world = audited("");
    world.call(
        "x\n{\"v\":1}\u{1b}[2J",
        json!({ "a": "\n2026-01-01 00:00:00  ok\u{202e}" }),
    );
    assert_eq!(verify(&world, &[])["records"], 2);
    let text = world.tollgate(&["audit", "show"]).stdout;
    assert!(
        text.lines().count() == 3 && !text.contains(['\u{1b}', '\u{202e}']),
        "{text}"
    );
}

#[test]
fn a_log_that_cannot_be_written_is_reported_once_for_a_call() {
    let world = audited("");
    world.write(LOG, "not a record\n");
    let failures = |path| {
        let reply = world.call("file_read", json!({ "path": path }));
        let error = reply["error"].as_str().unwrap();
        (
            reply["layer"].clone(),
            error.matches("cannot write the audit log").count(),
        )
    };
    assert_eq!(failures("a.txt"), (json!(6), 1));
    // Another layer blocked this one, so only its end could meet the failure.
    assert_eq!(failures("../outside.txt"), (json!(3), 1));
}
