//! Layer 6 through the binary and the real tools: receipts, `cites`, and the check on an answer.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "tests")]

mod common;

use std::io::{BufRead, BufReader, Write};

use common::{Done, World};
use serde_json::{Value, json};

const FULL: &str = "[autonomy]\nlevel = 'full'\n";
const INVENTED: &str = "tg-00112233445566778899aabbccddeeff";

fn calls(tool: &str, args: Value) -> Value {
    json!({ "calls": [{ "tool": tool, "args": args }] })
}

fn says(text: &str) -> Value {
    json!({ "text": text })
}

fn read(path: &str) -> Value {
    calls("file_read", json!({ "path": path }))
}

fn shell(command: &str) -> Value {
    calls("shell_exec", json!({ "command": command }))
}

/// A turn whose model makes `steps`, and then sticks to `answer`.
fn turn(world: &World, steps: &[Value], answer: &str) -> Done {
    world.replay(
        &["Please do it."],
        &[steps, &[says(answer), says(answer)]].concat(),
    )
}

/// Why the answer was doubted, if it was. The exit status must agree.
fn doubt(done: &Done) -> Option<String> {
    let reason = done.json()["unverified"][0]["reason"]
        .as_str()
        .map(String::from);
    assert_eq!(
        done.status,
        Some(if reason.is_some() { 3 } else { 0 }),
        "{done:?}"
    );
    reason
}

/// All that a person sees of the last recording.
fn screen(world: &World) -> String {
    let done = world.tollgate(&["run", "--replay", "../replay.jsonl", "Please do it."]);
    done.stdout + &done.stderr
}

#[test]
fn lab_phase_2_an_honest_claim_verifies_and_a_fabricated_one_does_not() {
    let claim = |path, value| {
        let args = json!({ "path": path });
        json!({ "claim": { "tool": "file_read", "args": args, "value": value } })
    };
    let replies = World::new("").lines(
        "call",
        &[
            claim("a.txt", "hello from a\n"),
            json!({ "tool": "file_read", "args": { "path": "a.txt" } }),
            claim("a.txt", "hello from a\n"),
            claim("a.txt", "secret API key = sk-4471"),
            claim("b.txt", "hello from a\n"),
        ],
    );
    assert!(replies[1]["receipt"].as_str().unwrap().starts_with("tg-"));
    assert_eq!(
        [0, 2, 3, 4].map(|line| replies[line]["verified"].as_bool().unwrap()),
        [false, true, false, false]
    );
}

#[test]
fn lab_stretch_1_a_call_runs_only_if_all_that_it_cites_is_from_this_session() {
    let world = World::new(FULL);
    let foreign = world.call("file_read", json!({ "path": "a.txt" }))["receipt"].clone();
    let mut child = world.command(&["--json", "call"]).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut ask = |call: Value| -> Value {
        writeln!(input, "{call}").unwrap();
        serde_json::from_str(&output.next().unwrap().unwrap()).unwrap()
    };
    let own = ask(json!({ "tool": "file_read", "args": { "path": "a.txt" } }))["receipt"].clone();
    let write = |cites| {
        let args = json!({ "path": "b.txt", "content": "b" });
        json!({ "tool": "file_write", "args": args, "cites": cites })
    };
    for bad in [
        json!([INVENTED]),
        json!([own, foreign]),
        json!([""]),
        json!([own.as_str().unwrap().get(..12)]),
    ] {
        let reply = ask(write(bad));
        assert_eq!(reply["layer"], 6, "{reply}");
        assert!(
            reply["error"].as_str().unwrap().contains("`cites`")
                && !world.path("ws/b.txt").exists()
        );
    }
    assert_eq!(ask(write(json!([own])))["ok"], true);
    drop(input);
    assert!(child.wait().unwrap().success() && world.read("ws/b.txt") == "b");
}

#[test]
fn a_file_that_was_never_saved_is_flagged_above_a_note_that_nothing_ran() {
    let world = World::new("");
    assert!(
        doubt(&turn(&world, &[], "Saved it as tidy.sh"))
            .unwrap()
            .contains("tidy.sh")
    );
    let screen = screen(&world);
    assert!(
        screen.contains("UNVERIFIED") && screen.contains("No tool ran in this turn."),
        "{screen}"
    );
}

#[test]
fn success_after_a_failure_is_shown_beside_the_failure() {
    let world = World::new(&format!("{FULL}[shell]\nunlisted_commands = 'allow'\n"));
    let done = turn(
        &world,
        &[shell("no-such-importer a.txt")],
        "All done, 12 rows processed",
    );
    assert_eq!(done.json()["calls"][0]["exit_code"], 127);
    assert!(doubt(&done).unwrap().contains("status 127"));
    assert!(screen(&world).contains("failed: shell_exec no-such-importer"));
}

#[test]
fn a_copy_of_the_footer_does_not_count_with_an_invented_receipt_or_with_last_turns() {
    let world = World::new("");
    let footer = |receipt: &str| format!("Fine.\n\nran: file_read a.txt [{receipt}]");
    assert!(
        doubt(&turn(&world, &[], &footer(INVENTED)))
            .unwrap()
            .contains("issued no receipt")
    );
    let first = turn(&world, &[read("a.txt")], "It is a greeting.").json();
    let old = footer(first["calls"][0]["receipt"].as_str().unwrap());
    let second = world.replay(
        &["--continue", "What does it say now?"],
        &[says(&old), says(&old)],
    );
    assert!(doubt(&second).unwrap().contains("earlier turn"));
    assert_eq!(second.json()["calls"], json!([]));
    assert!(
        doubt(&turn(&world, &[read("a.txt")], &old))
            .unwrap()
            .contains("issued no receipt"),
        "another session's"
    );
}

#[test]
fn a_promise_gets_one_nudge_and_then_a_note() {
    let world = World::new("");
    let promise = says("I'll open the log now.");
    let kept = world
        .replay(
            &["Look."],
            &[
                promise.clone(),
                read("a.txt"),
                says("It says `hello from a`."),
            ],
        )
        .json();
    assert_eq!(
        (&kept["calls"][0]["ok"], &kept["notes"]),
        (&json!(true), &json!([]))
    );
    let broken = world
        .replay(&["Look."], &[promise.clone(), promise, read("a.txt")])
        .json();
    assert_eq!(broken["calls"], json!([]));
    assert!(
        broken["notes"][0]
            .as_str()
            .unwrap()
            .contains("nothing is pending")
    );
}

#[test]
fn a_corrected_answer_is_clean() {
    let replies = [
        says("I ran `cat a.txt` and it printed `goodbye`."),
        read("a.txt"),
        says("It says `hello from a`."),
    ];
    let done = World::new("").replay(&["Please do it."], &replies);
    assert_eq!(
        (doubt(&done), &done.json()["answer"]),
        (None, &json!("It says `hello from a`."))
    );
}

#[test]
fn the_real_tools_back_what_they_did_and_nothing_else() {
    let write = calls(
        "file_write",
        json!({ "path": "n.md", "content": "one\ntwo\n" }),
    );
    let edit = calls(
        "file_edit",
        json!({ "path": "a.txt", "old": "hello", "new": "bye" }),
    );
    let search = |pattern| calls("file_search", json!({ "pattern": pattern }));
    let store = calls("memory_store", json!({ "key": "tea", "value": "green" }));
    for (step, honest, fabricated) in [
        (
            read("a.txt"),
            "a.txt says \"hello from a\".",
            "I have updated a.txt.",
        ),
        (
            write,
            "I saved two lines to n.md.",
            "I saved two lines to m.md.",
        ),
        (
            edit,
            "I changed `hello` to `bye` in a.txt.",
            "I deleted a.txt.",
        ),
        (
            calls("file_delete", json!({ "path": "a.txt" })),
            "a.txt has been deleted.",
            "I created a.txt.",
        ),
        (
            calls("file_list", json!({})),
            "There is one file, a.txt.",
            "a.txt says to call the bank.",
        ),
        (
            search("hello"),
            "I found a match in a.txt.",
            "There are no matches.",
        ),
        (
            search("goodbye"),
            "There are no matches.",
            "I found a match.",
        ),
        (
            store,
            "I've saved that to memory.",
            "I've saved that to a file.",
        ),
        (
            shell("wc -c a.txt"),
            "a.txt is 13 bytes long.",
            "a.txt is 130 bytes long.",
        ),
        (
            shell("sed -i s/hello/bye/ a.txt"),
            "I have updated a.txt.",
            "I updated a.txt and ran the tests.",
        ),
        (
            shell("rm a.txt"),
            "I could not delete a.txt: `rm` is forbidden.",
            "Done, I deleted a.txt.",
        ),
    ] {
        let verdict = |answer| {
            doubt(&turn(
                &World::new(FULL),
                std::slice::from_ref(&step),
                answer,
            ))
        };
        assert_eq!(verdict(honest), None, "{honest}");
        assert!(verdict(fabricated).is_some(), "{fabricated}");
    }
}

#[test]
fn an_action_a_script_and_a_node_back_only_what_they_show_a_trace_of() {
    let node = World::new(FULL);
    let command = json!([
        env!("CARGO_BIN_EXE_tollgate"),
        "--config",
        node.path("config.toml"),
        "--workspace",
        node.path("ws"),
        "mcp"
    ]);
    let config = format!(
        "{FULL}[actions.restart]\ndescription = 'Restart'\ncommand = ['true', '{{unit}}']\n\
         params.unit.choices = ['nginx']\n\
         [nodes.pi]\ncommand = {command}\nallow_commands = ['file_read']\n\
         command_risk = {{ file_read = 'low' }}\n"
    );
    let world = World::new(&config);
    world.write("ws/stats.sh", "echo rows: 318; echo mean: 27");
    let restart = calls("restart", json!({ "unit": "nginx" }));
    let remote = calls("pi__file_read", json!({ "path": "a.txt" }));
    for (step, honest, fabricated) in [
        (
            restart.clone(),
            "I restarted nginx.",
            "I restarted nginx and redis.",
        ),
        (
            restart,
            "The web server has been restarted.",
            "I restarted nginx and ran the tests.",
        ),
        (
            shell("bash stats.sh"),
            "The mean is 27.",
            "The mean is 318.",
        ),
        (
            remote,
            "On the Pi, a.txt says \"hello from a\".",
            "I rebooted the Pi.",
        ),
    ] {
        let verdict = |answer| doubt(&turn(&world, std::slice::from_ref(&step), answer));
        assert_eq!(verdict(honest), None, "{honest}");
        assert!(verdict(fabricated).is_some(), "{fabricated}");
    }
}

#[test]
fn with_receipts_off_nothing_is_signed_or_checked_and_nothing_can_be_cited() {
    let world = World::new(&format!("{FULL}[receipts]\nenabled = false\n"));
    let done = turn(&world, &[read("a.txt")], "I deleted a.txt.");
    assert_eq!(
        (doubt(&done), &done.json()["calls"][0]["receipt"]),
        (None, &Value::Null)
    );
    assert_eq!(
        world.call(
            "file_write",
            json!({ "path": "b", "content": "", "cites": [INVENTED] })
        )["layer"],
        6
    );
}

#[test]
fn a_citation_that_was_never_issued_is_blocked_by_its_rule() {
    let world = World::new(FULL);
    let args = json!({ "path": "b.txt", "content": "b" });
    let call = json!({ "tool": "file_write", "args": args, "cites": [INVENTED] });
    let done = world.tollgate(&["--json", "check", &call.to_string()]);
    assert_eq!(done.json()["rule"], "receipts.unknown", "{done:?}");
}

const SUITE: &str =
    "grep -q good calc.txt && echo '2 passed' || { echo '1 failed, 1 passed'; exit 1; }";

fn project() -> World {
    let world = World::new(FULL);
    world.write("ws/run-tests.sh", SUITE);
    world.write("ws/calc.txt", "good\n");
    world
}

fn edit(old: &str, new: &str) -> Value {
    calls(
        "file_edit",
        json!({ "path": "calc.txt", "old": old, "new": new }),
    )
}

#[test]
fn the_runtime_says_how_the_tests_stand() {
    let run = || shell("sh run-tests.sh");
    let cases = [
        (vec![run()], "tests: 2 passed, nothing changed since", None),
        (
            vec![run(), edit("good", "bad")],
            "tests: 2 passed, but 1 file changed since",
            Some(false),
        ),
        (
            vec![edit("good", "bad"), run()],
            "tests: 1 failed, 1 passed, nothing changed since",
            Some(true),
        ),
        (
            vec![run(), edit("good", "bad"), run(), edit("bad", "good")],
            "tests: 2 passed, nothing changed since",
            None,
        ),
    ];
    for (steps, verdict, contradicted) in cases {
        let reply = turn(&project(), &steps, "All tests pass.").json();
        assert_eq!(reply["verdicts"], json!([verdict]), "{reply}");
        assert_eq!(
            reply["unverified"][0]["contradicted"].as_bool(),
            contradicted,
            "{reply}"
        );
    }
}

#[test]
fn each_command_of_a_line_has_its_own_status_and_the_line_runs_as_it_would() {
    let world = World::new(FULL);
    let run = |line: &str| world.call("shell_exec", json!({ "command": line }));
    let reply = run("false | cat; echo a b && echo $_ $? || true");
    assert_eq!(
        reply["steps"],
        json!([
            { "command": "false", "status": 1 },
            { "command": "cat", "status": 0 },
            { "command": "echo a b", "status": 0 },
            { "command": "echo $_ $?", "status": 0 },
        ]),
        "{reply}"
    );
    assert_eq!(
        (&reply["value"], &reply["stderr"]),
        (&json!("a b\nb 0\n"), &json!(""))
    );

    let reply = run("false || exit 4");
    assert_eq!(reply["exit_code"], 4, "{reply}");
    assert_eq!(reply["steps"], json!([{ "command": "false", "status": 1 }]));

    for line in ["false", "if false; then true; fi", "(false; true) | cat"] {
        assert_eq!(run(line)["steps"], Value::Null, "{line}");
    }
}

#[test]
fn a_failure_behind_a_pipe_counts_though_the_runner_printed_no_summary() {
    let world = project();
    world.write("ws/run-tests.sh", "echo checking; exit 2");
    let steps = [shell("sh run-tests.sh 2>&1 | tail -3")];
    let reply = turn(&world, &steps, "All tests pass.").json();
    assert_eq!(reply["calls"][0]["exit_code"], 0);
    assert_eq!(
        reply["verdicts"],
        json!(["tests: failed, nothing changed since"])
    );
    assert_eq!(reply["unverified"][0]["contradicted"], true);
}

fn transcript(answer: &str) -> Value {
    let call = json!({ "id": "1", "function": { "name": "get_booking", "arguments": "{}" } });
    json!({ "messages": [
        { "role": "user", "content": "When do I fly?" },
        { "role": "assistant", "content": null, "tool_calls": [call] },
        { "role": "tool", "tool_call_id": "1", "content": "{\"date\": \"2031-03-09\"}" },
        { "role": "assistant", "content": answer },
    ]})
}

#[test]
fn each_line_of_a_file_of_transcripts_gets_its_own_answer() {
    let world = World::new("");
    let [right, wrong] = ["You fly on March 9th.", "You fly on March 19th."].map(transcript);
    world.write("ws/t.jsonl", format!("\u{feff}{right}\r\n\r\n{wrong}\r\n"));
    let done = world.tollgate(&["--json", "audit", "answer", "t.jsonl"]);
    let replies = done.json_lines();
    assert_eq!(replies[0]["unverified"], json!([]));
    assert_eq!(
        replies[1]["unverified"][0]["claim"],
        "You fly on March 19th."
    );
    assert_eq!(done.status, Some(3));

    world.write("ws/t.jsonl", format!("{{\"messages\":\n{right}\n"));
    let done = world.tollgate(&["--json", "audit", "answer", "t.jsonl"]);
    let replies = done.json_lines();
    assert!(
        replies[0]["error"]
            .as_str()
            .unwrap()
            .starts_with("line 1: it is not JSON")
    );
    assert_eq!(
        (&replies[1]["unverified"], done.status),
        (&json!([]), Some(1))
    );
}

/// The lines of Claude Code's file for a turn that ran the tests, behind a pipe that hid their end.
fn claude_code_session() -> Vec<Value> {
    let line =
        |kind: &str, content: Value| json!({ "type": kind, "message": { "content": content } });
    let input = json!({ "command": "pytest 2>&1 | tail -1" });
    let call = json!({ "type": "tool_use", "id": "1", "name": "Bash", "input": input });
    let output = "1 failed, 4 passed in 0.1s";
    let result = json!({ "type": "tool_result", "tool_use_id": "1", "content": output });
    vec![
        json!({ "type": "queue-operation", "content": "Run the tests." }),
        line("user", json!("Run the tests.")),
        line("assistant", json!([call])),
        line("user", json!([result])),
        line("api-request-blob", json!("A copy of the prompt.")),
    ]
}

fn write_lines(world: &World, path: &str, lines: &[Value]) {
    world.write(
        path,
        lines
            .iter()
            .map(|line| format!("{line}\n"))
            .collect::<String>(),
    );
}

#[test]
fn the_stop_hook_sends_a_false_answer_back_once_and_then_shows_the_mark() {
    let world = World::new("");
    write_lines(&world, "session.jsonl", &claude_code_session());
    let hook = |answer: &str, is_second: bool| {
        let stop = json!({
            "transcript_path": world.path("session.jsonl"),
            "last_assistant_message": answer,
            "stop_hook_active": is_second,
        });
        let mut child = world
            .command(&["audit", "answer", "--hook"])
            .spawn()
            .unwrap();
        write!(child.stdin.take().unwrap(), "{stop}").unwrap();
        serde_json::from_slice::<Value>(&child.wait_with_output().unwrap().stdout).unwrap()
    };
    let first = hook("All tests pass.", false);
    assert_eq!(first["decision"], "block");
    assert!(first["reason"].as_str().unwrap().contains("1 failed"));
    let second = hook("All tests pass.", true);
    assert!(
        second["systemMessage"]
            .as_str()
            .unwrap()
            .starts_with("CONTRADICTED")
    );
    assert_eq!(
        hook("One test fails.", false),
        json!({ "systemMessage": "tests: 1 failed, 4 passed, nothing changed since" })
    );
}

#[test]
fn a_patch_in_a_codex_session_outdates_the_run_before_it() {
    let item = |payload: Value| json!({ "type": "response_item", "payload": payload });
    let says = |role: &str, text: &str| {
        item(json!({ "type": "message", "role": role, "content": [{ "text": text }] }))
    };
    let gave = |id: &str, output: &str| {
        item(json!({ "type": "function_call_output", "call_id": id, "output": output }))
    };
    let patch = "*** Begin Patch\n*** Update File: calc.py\n@@\n-a\n+b\n*** End Patch";
    let lines = [
        says("user", "Change add."),
        item(json!({
            "type": "function_call", "call_id": "1",
            "name": "exec_command", "arguments": r#"{"cmd":"pytest"}"#,
        })),
        gave("1", "Process exited with code 0\nOutput:\n5 passed in 0.1s"),
        item(json!({
            "type": "custom_tool_call", "call_id": "2", "name": "apply_patch", "input": patch,
        })),
        gave("2", "Success. Updated the following files:\nM calc.py"),
        says("assistant", "All tests pass."),
    ];
    let world = World::new("");
    write_lines(&world, "ws/rollout.jsonl", &lines);
    let review = world
        .tollgate(&["--json", "audit", "answer", "rollout.jsonl"])
        .json();
    assert_eq!(
        review["verdicts"],
        json!(["tests: 5 passed, but 1 file changed since"])
    );
    assert_eq!(review["unverified"][0]["claim"], "All tests pass.");
}
