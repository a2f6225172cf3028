//! Permission requests, and the modes that decide when there are any.

use serde_json::json;

use super::editor::{AUTO, Editor, command, has, record, runs, says, world, writes};
use crate::common::World;
use crate::common::site::Site;

#[test]
fn a_change_waits_with_its_diff_and_a_yes_covers_what_it_says() {
    let replies = ["a.txt", "b.txt", "c.txt", "d.txt"].map(writes);
    let world = world("", &[&replies[..], &[says("That is all.")]].concat());
    let mut editor = Editor::open(&world);
    editor.begin("go");
    let question = editor.question();
    let call = &question["params"]["toolCall"];
    assert_eq!(call["toolCallId"], editor.entries()[0]["toolCallId"]);
    assert_eq!(call["content"][1]["oldText"], "hello from a\n");
    has(&call["content"][2], "layer 2");
    assert_eq!(world.read("ws/a.txt"), "hello from a\n");
    editor.choose(&question, "once");
    let question = editor.question();
    editor.choose(&question, "No");
    let question = editor.question();
    editor.choose(&question, "for this session");
    editor.expect_end("end_turn");
    assert_eq!(world.read("ws/a.txt"), "new\n");
    assert!(!world.path("ws/b.txt").exists() && world.path("ws/d.txt").exists());

    editor.new_session(&world, "ws");
    editor.begin("go");
    editor.question();
}

#[test]
fn an_offer_for_the_workspace_outlasts_the_process() {
    let world = world("", &[runs("touch made"), says("That is all.")]);
    let mut editor = Editor::open(&world);
    editor.begin("go");
    let question = editor.question();
    has(&question["params"]["toolCall"]["content"], "touch made");
    editor.choose(&question, "always in this workspace");
    editor.expect_end("end_turn");
    drop(editor);
    let mut editor = Editor::open(&world);
    editor.prompt("go");
    assert_eq!(editor.entries()[0]["status"], "completed");
}

#[test]
fn only_an_offered_yes_approves() {
    let world = world("", &[writes("b.txt"), says("It was refused.")]);
    let mut editor = Editor::open(&world);
    for (outcome, end) in [
        (
            json!({ "outcome": "selected", "optionId": "offer-9" }),
            "end_turn",
        ),
        (json!("yes"), "end_turn"),
        (json!({ "outcome": "cancelled" }), "cancelled"),
    ] {
        editor.new_session(&world, "ws");
        editor.begin("go");
        let question = editor.question();
        editor.reply(&question, outcome);
        editor.expect_end(end);
    }
    editor.new_session(&world, "ws");
    editor.begin("go");
    let question = editor.question();
    editor.cancel();
    editor.expect_end("cancelled");
    editor.choose(&question, "once");
    editor.quit();
    assert!(!world.path("ws/b.txt").exists());
}

#[test]
fn a_question_times_out() {
    let config = "autonomy.approval_timeout_secs = 1\n";
    let world = world(config, &[writes("b.txt"), says("It was refused.")]);
    let mut editor = Editor::open(&world);
    editor.begin("go");
    editor.question();
    editor.expect_end("end_turn");
    has(&editor.entries()[0]["content"], "approval timed out");
}

#[test]
fn a_running_command_asks_about_a_host_in_an_entry_of_its_own() {
    let world = World::new("");
    let site = Site::start(&world);
    let config = format!("{AUTO}{}", site.setting(&[]));
    record(
        &world,
        &config,
        &[runs(&site.get("other.test")), says("That is all.")],
    );
    let mut editor = Editor::start(command(&world).envs(site.variables.clone()));
    editor.new_session(&world, "ws");
    editor.begin("go");
    let question = editor.question();
    has(&question["params"]["toolCall"], "other.test");
    editor.choose(&question, "this host for the session");
    editor.expect_end("end_turn");
    let [run, asked] = editor.entries().try_into().unwrap();
    assert_eq!(
        asked["toolCallId"],
        question["params"]["toolCall"]["toolCallId"]
    );
    assert_eq!(asked["status"], "completed");
    has(&run["content"], "the page");
}

#[test]
fn a_mode_holds_for_its_own_session_from_the_next_decision() {
    let world = world(
        "",
        &[writes("b.txt"), runs("touch c.txt"), says("That is all.")],
    );
    let mut editor = Editor::start(command(&world).args(["--autonomy", "supervised"]));
    editor.new_session(&world, "ws");
    has(
        editor.set_mode("yolo"),
        "choose from readonly, supervised, auto, full",
    );
    assert_eq!(editor.set_mode("auto")["result"], json!({}));
    editor.prompt("go");
    assert!(world.path("ws/b.txt").exists() && world.path("ws/c.txt").exists());

    let session = editor.new_session(&world, "ws");
    assert_eq!(session["modes"]["currentModeId"], "supervised");
    editor.begin("go");
    let question = editor.question();
    editor.set_mode("readonly");
    editor.choose(&question, "once");
    editor.expect_end("end_turn");
    has(editor.text("agent"), "blocked at layer 2: file_write b.txt");
    has(editor.text("agent"), "blocked at layer 2: shell_exec");
}

#[test]
fn with_another_approver_the_editor_neither_answers_nor_raises_the_level() {
    let config = "autonomy.approver_channel = 'terminal'\n";
    let world = world(config, &[writes("b.txt"), says("It was refused.")]);
    let mut editor = Editor::open(&world);
    has(editor.set_mode("auto"), "not offered");
    editor.prompt("go");
    has(&editor.entries()[0]["content"], "nobody to ask");
}
