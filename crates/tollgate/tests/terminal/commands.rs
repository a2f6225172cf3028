//! `/commands`, `!commands`, pasting and the history.

use std::os::unix::fs::PermissionsExt;

use super::model::Model;
use crate::{PROMPT, RUN, Screen, World, script};

#[test]
fn an_unknown_command_is_not_sent_but_a_path_and_a_paste_are() {
    let (world, model) = (World::new(""), Model::new());
    let mut screen = model.chat(&world, &[]);
    screen.say("/compcat");
    screen.expect("Did you mean /compact?");
    screen.say("/continue");
    screen.expect("no turn is paused");
    screen.say("\u{1b}[200~/etc/hosts is odd\rsee?\u{1b}[201~");
    let request = model.request();
    assert!(request.last().contains("/etc/hosts is odd\\nsee?"));
    assert!(!request.history().contains("compcat"));
}

#[test]
fn model_keeps_the_history_compact_shortens_it_and_new_drops_it() {
    let (world, model) = (World::new(""), Model::new());
    let mut screen = model.chat(&world, &[]);
    screen.say("about pears");
    model.request().answer(&"Pears are sweet. ".repeat(300));
    screen.say("/model second");
    screen.say("more");
    let request = model.request();
    assert!(request.body["model"] == "second" && request.history().contains("sweet"));
    request.answer("No more.");
    screen.say("/compact");
    model.request().answer("We spoke of fruit.");
    screen.say("and?");
    let request = model.request();
    assert!(request.history().contains("spoke of fruit") && !request.history().contains("sweet"));
    request.answer("That is all.");
    screen.say("/new");
    screen.say("about plums");
    assert!(!model.request().history().contains("pears"));
}

#[test]
fn a_users_command_passes_the_cascade_and_the_model_is_told() {
    let (world, model) = (World::new(""), Model::new());
    let mut screen = model.chat(&world, &[]);
    screen.say("!cat a.txt");
    screen.expect("│ hello from a");
    screen.say("!echo b > n");
    screen.expect("Allow?");
    screen.send("n\n");
    screen.say("!cat ../config.toml");
    screen.expect("BLOCK");
    screen.say("what did I see?");
    let message = model.request().last();
    for expected in [
        "$ cat a.txt\\nhello from a",
        "denied",
        "not an instruction",
        "did I see",
    ] {
        assert!(message.contains(expected), "{expected}: {message}");
    }
    assert!(!world.path("ws/n").exists());
}

#[test]
fn the_history_outlasts_a_run_and_is_private_redacted_and_bounded() {
    let world = World::new("");
    script(&world, &[], "Noted.");
    let key = [("OPENAI_API_KEY", "sk-test-0123456789")];
    let type_and_leave = |line: &str| {
        let mut screen = Screen::open(&world, &RUN, &key);
        screen.say(line);
        screen.expect("Noted.");
        screen.say(" /exit");
        assert_eq!(screen.status(), Some(0));
        world.read("state/history.jsonl")
    };
    let history = type_and_leave("my key is sk-test-0123456789");
    assert!(history.contains("my key is") && !history.contains("0123456789"));
    assert!(!history.contains("/exit"));
    let file = world.path("state/history.jsonl").metadata().unwrap();
    assert_eq!(file.permissions().mode() & 0o777, 0o600);

    let old = format!("\"{}\"\n", "x".repeat(997)).repeat(524);
    world.write("state/history.jsonl", history + &old);
    let history = type_and_leave(&"new ".repeat(100));
    assert!(history.len() < 300_000 && history.contains("new new") && !history.contains("my key"));
}

#[test]
fn a_history_of_version_1_is_recalled_and_a_newer_one_is_left_alone() {
    let world = World::new("");
    script(&world, &[], "Noted.");
    world.write(
        "state/history.jsonl",
        include_str!("../fixtures/history-1.jsonl"),
    );
    let mut screen = Screen::open(&world, &RUN, &[]);
    screen.expect(PROMPT);
    screen.send("\u{10}\u{10}");
    screen.expect("an old task");

    world.write("state/history.jsonl", "{\"version\":2}\n");
    let mut screen = Screen::open(&world, &RUN, &[]);
    screen.expect("newer Tollgate");
    screen.say("go");
    screen.expect("Noted.");
    assert_eq!(world.read("state/history.jsonl"), "{\"version\":2}\n");
}

#[test]
fn diff_shows_the_last_turn_and_undo_takes_it_back() {
    let (world, model) = (World::new(crate::FULL), Model::new());
    let mut screen = model.chat(&world, &[]);
    screen.say("go");
    model.request().run("echo more >> a.txt");
    model.request().answer("I see.");
    screen.say("/diff");
    screen.expect("+more");
    screen.say("!echo mine > b.txt");
    screen.say("/undo");
    screen.expect("restored: b.txt");
    assert_eq!(world.read("ws/a.txt"), "hello from a\nmore\n");
    screen.say("/undo --path a.txt");
    screen.expect("restored: a.txt");
    assert_eq!(world.read("ws/a.txt"), "hello from a\n");
}

#[test]
fn a_job_outlasts_ctrl_c_and_ends_with_new() {
    let (world, model) = (World::new("autonomy.level = 'full'"), Model::new());
    let mut screen = model.chat(&world, &[]);
    screen.say("serve");
    let args = serde_json::json!({ "command": "sleep 100", "background": true });
    model.request().call("shell_exec", args);
    let unanswered = model.request();
    assert!(unanswered.last().contains("Started job 1"));
    screen.send("\u{3}");
    screen.say("/new");
    screen.expect("The last session's jobs are ended.");
}
