//! `check`, `call` and `run` as a script uses them.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "tests")]

mod common;

use std::io::{BufRead, BufReader, Write};

use common::{World, finish};
use serde_json::{Value, json};

const READ: &str = r#"{"tool":"file_read","args":{"path":"a.txt"}}"#;

fn read_then(answer: &str) -> [Value; 2] {
    [
        json!({ "calls": [{ "tool": "file_read", "args": { "path": "a.txt" } }] }),
        json!({ "text": answer }),
    ]
}

#[test]
fn check_draws_the_way_through_the_layers() {
    let done = World::new("").tollgate(&["check", "--", "rm", "a b.txt"]);
    let marks: String = done
        .stdout
        .lines()
        .skip(1)
        .take(6)
        .filter_map(|line| line.trim().chars().next())
        .collect();
    assert_eq!(
        (marks.as_str(), done.status),
        ("✓?✓✗··", Some(1)),
        "{done:?}"
    );
    assert!(
        done.stdout.starts_with("shell_exec rm 'a b.txt'")
            && done.stdout.ends_with("blocked at layer 4\n")
    );
}

#[test]
fn check_names_the_rule_and_the_setting_behind_a_question_or_a_block() {
    let world = World::new("");
    let asked = world.check("file_delete", json!({ "path": "a.txt" }));
    assert_eq!(asked["verdict"], "ask");
    assert_eq!(asked["setting"], "autonomy.medium_risk");
    assert!(asked["rule"].as_str().unwrap().starts_with("autonomy."));

    let blocked = world.check("shell_exec", json!({ "command": "rm a.txt" }));
    assert_eq!(blocked["rule"], "shell.forbidden");
    assert_eq!(blocked["setting"], "shell.forbidden_commands");

    let allowed = world.check("file_read", json!({ "path": "a.txt" }));
    assert_eq!((allowed.get("rule"), allowed.get("setting")), (None, None));
}

#[test]
fn several_words_stay_one_argument_each() {
    let words = [
        "call", "--", "echo", "it's", "$HOME", "a  b", "", "*;", "x=1",
    ];
    let done = World::new("").tollgate(&words);
    assert_eq!(done.stdout, "it's $HOME a  b  *; x=1\n", "{done:?}");
}

#[test]
fn exit_statuses_tell_the_outcomes_apart() {
    let world = World::new("");
    let cases: [(&[&str], i32); 7] = [
        (&["check", READ], 0),
        (&["check", "--", "touch b"], 0),
        (&["call", READ], 0),
        (&["call", "--", "touch b"], 1),
        (&["call", "--", "cat absent"], 1),
        (&["call", "ls"], 2),
        (&["frobnicate"], 2),
    ];
    for (args, status) in cases {
        assert_eq!(world.tollgate(args).status, Some(status), "{args:?}");
    }
}

#[test]
fn autonomy_levels_decide_by_risk() {
    let calls = [
        json!({ "tool": "file_read", "args": { "path": "a.txt" } }),
        json!({ "tool": "shell_exec", "args": { "command": "ls" } }),
        json!({ "tool": "file_delete", "args": { "path": "a.txt" } }),
        json!({ "tool": "file_read", "args": { "path": "a.txt" }, "risk": "high" }),
    ];
    for (settings, verdicts) in [
        ("level = 'readonly'", ["allow", "block", "block", "block"]),
        ("", ["allow", "allow", "ask", "block"]),
        (
            "medium_risk = 'allow'\nhigh_risk = 'ask'",
            ["allow", "allow", "allow", "ask"],
        ),
        (
            "medium_risk = 'block'",
            ["allow", "allow", "block", "block"],
        ),
        ("level = 'full'", ["allow"; 4]),
    ] {
        let replies = World::new(&format!("[autonomy]\n{settings}")).lines("check", &calls);
        assert_eq!(
            replies
                .iter()
                .map(|reply| &reply["verdict"])
                .collect::<Vec<_>>(),
            verdicts,
            "{settings}"
        );
    }
}

#[test]
fn a_bad_line_gets_an_error_and_the_stream_goes_on() {
    let (deep, huge) = ("[".repeat(100_000), "x".repeat(17 << 20));
    let misspelt = r#"{"tool":"file_read","args":{"path":"a.txt"},"sendr":"bob"}"#;
    let mut input =
        format!("\u{feff}{READ}\r\n\r\nnot json\n{{}}\n{misspelt}\n{deep}\n{huge}\n").into_bytes();
    input.extend(b"\xff\n".iter().chain(READ.as_bytes()));
    let world = World::new("");
    let replies = finish(&mut world.command(&["--json", "call"]), input.clone()).json_lines();
    let held: Vec<_> = replies.iter().map(|reply| reply["ok"] == true).collect();
    assert_eq!(held, [true, false, false, false, false, false, false, true]);
    assert!(replies[1]["error"].as_str().unwrap().starts_with("line 3:"));
    assert!(replies[5]["error"].as_str().unwrap().contains("16 MiB"));
    assert_eq!(
        finish(&mut world.command(&["--json", "check"]), input).json_lines()[3]["verdict"],
        "block"
    );
}

#[test]
fn each_line_is_answered_at_once_and_sigterm_ends_the_wait() {
    let world = World::new("");
    let mut child = world.command(&["--json", "call"]).spawn().unwrap();
    let (mut stdin, mut reply) = (child.stdin.take().unwrap(), String::new());
    writeln!(stdin, "{READ}").unwrap();
    BufReader::new(child.stdout.as_mut().unwrap())
        .read_line(&mut reply)
        .unwrap();
    assert!(reply.contains("hello from a"));
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&child),
        rustix::process::Signal::TERM,
    )
    .unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn a_tools_output_cannot_act_on_the_terminal() {
    let world = World::new("");
    world.write("ws/a.txt", "\u{1b}]0;title\u{7}\u{1b}[2Jtext\n");
    let done = finish(
        world.command(&["call", READ]).env("CLICOLOR_FORCE", "1"),
        "",
    );
    assert_eq!(done.stdout, "\\u{1b}]0;title\\u{7}\\u{1b}[2Jtext\n");
}

#[test]
fn with_no_model_run_says_in_three_lines_how_to_pick_one() {
    let done = World::new("").tollgate(&["run", "hello"]);
    assert_eq!(
        (done.status, done.stderr.lines().count()),
        (Some(2), 3),
        "{done:?}"
    );
    assert!(done.stderr.contains("ANTHROPIC_API_KEY") && done.stderr.contains("--base-url"));
}

#[test]
fn a_recording_can_be_recorded_and_played_again() {
    let world = World::new("");
    let first = world
        .replay(
            &["--record", "../new.jsonl", "read it"],
            &read_then("It is a greeting."),
        )
        .json();
    // As an editor on Windows would save it.
    world.write(
        "saved.jsonl",
        format!(
            "\u{feff}{}\r\n",
            world.read("new.jsonl").replace('\n', "\r\n\r\n")
        ),
    );
    let again = finish(
        &mut world.command(&["run", "--replay", "../saved.jsonl"]),
        "read it\n",
    );
    assert_eq!(first["answer"], "It is a greeting.");
    assert!(
        again.stdout.starts_with("It is a greeting.\n")
            && again.stdout.contains("ran: file_read a.txt [tg-")
    );
    assert_eq!(
        world
            .replay(&["--record", "../new.jsonl", "again"], &[])
            .status,
        Some(2)
    );
}

#[test]
fn a_faulty_recording_names_its_line() {
    let world = World::new("");
    let error = |replies: &[Value]| world.replay(&["go"], replies).stderr;
    assert!(
        error(&[json!({ "text": "" }), json!({ "txet": "" })])
            .contains("replay.jsonl:2: unknown field `txet`")
    );
    assert!(error(&[json!({ "version": 2 })]).contains("newer tollgate"));
    let short = world.replay(&["go"], &read_then("")[..1]);
    assert_eq!(
        (short.status, &short.json()["calls"][0]["ok"]),
        (Some(1), &json!(true))
    );
}

#[test]
fn continue_resumes_the_ledger_of_this_workspace_only() {
    let world = World::new("[autonomy]\nlevel = 'full'");
    assert_eq!(world.replay(&["--continue", "go"], &[]).status, Some(2));
    let receipt = world
        .replay(&["read it"], &read_then("It is a greeting."))
        .json()["calls"][0]["receipt"]
        .clone();
    let args = json!({ "path": "b.txt", "content": "", "cites": [receipt] });
    let citing = [
        json!({ "calls": [{ "tool": "file_write", "args": args }] }),
        json!({ "text": "That is all." }),
    ];
    assert_eq!(
        world
            .replay(&["--continue", "--workspace", "../home", "go"], &citing)
            .status,
        Some(2)
    );
    assert_eq!(
        world.replay(&["--continue", "go"], &citing).json()["calls"][0]["ok"],
        true
    );
    assert_eq!(
        world.replay(&["afresh"], &citing).json()["calls"][0]["layer"],
        6
    );
}

#[test]
fn the_api_key_and_named_secrets_are_redacted() {
    let world = World::new("[agent]\nredact_env = ['DB_PASSWORD']");
    world.write("ws/a.txt", "sk-test-123456 hunter2hunter2");
    let mut command = world.command(&["call", READ]);
    command
        .env("OPENAI_API_KEY", "sk-test-123456\n")
        .env("DB_PASSWORD", "hunter2hunter2");
    assert_eq!(finish(&mut command, "").stdout, "[redacted] [redacted]\n");
}

#[test]
fn completions_and_version_know_the_build() {
    let world = World::new("");
    assert!(
        world
            .tollgate(&["completions", "bash"])
            .stdout
            .contains("--base-url")
    );
    assert!(
        world
            .tollgate(&["--version"])
            .stdout
            .contains("kernel, access, roles, autonomy")
    );
}
