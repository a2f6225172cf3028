//! Watching a turn, and typing during it.

use rustix::termios::{LocalModes, tcgetattr};
use serde_json::json;

use super::model::Model;
use crate::{FULL, PROMPT, RUN, Screen, World, script};

#[test]
fn a_running_command_shows_its_time_and_last_lines_and_a_failure_its_output() {
    let (world, model) = (World::new(FULL), Model::new());
    let mut screen = model.chat(&world, &["go"]);
    model.request().run(
        "seq 101 120; while test ! -e end; do sleep 0.05; done; echo $((6 * 7))nd >&2; exit 2",
    );
    let running = screen.expect("│ 120");
    assert!(
        running.contains("shell_exec seq 101") && running.contains("s)\r\n"),
        "{running}"
    );
    assert!(running.contains("│ 116") && !running.contains("│ 115"));
    world.write("ws/end", "");
    screen.expect("status 2");
    screen.expect("│ 42nd");
    model.request().answer("It failed.");
    screen.expect("8000 tokens in (75% cached), 100 out, ");
}

#[test]
fn markdown_is_rendered_as_it_comes_and_cannot_act_on_the_screen() {
    let (world, model) = (World::new(""), Model::new());
    let mut screen = model.chat(&world, &["go"]);
    let mut request = model.request();
    request.write("# Plan\n\n- **bold** and `code`");
    screen.expect("• bold and code");
    request.answer("\n- [here](http://a.test)\n\nk | v\n-|-\nlong | 1\n\n&#27;]0;x \u{1b}[2J");
    let shown = screen.expect("checked by tollgate");
    for expected in [
        "• here (http://a.test)",
        "k     v",
        "long  1",
        "\\u{1b}]0;x \\u{1b}[2J",
    ] {
        assert!(shown.contains(expected), "{expected}: {shown}");
    }
    assert!(!shown.contains("\u{1b}]") && !shown.contains("\u{1b}[2J"));
}

#[test]
fn a_terminal_gets_styles_and_a_pipe_gets_the_markdown_itself() {
    let world = World::new("");
    script(&world, &[], "A **bold** word.");
    let args = [&RUN[..], &["go"]].concat();
    Screen::open(&world, &args, &[]).expect("\u{1b}[1mbold\u{1b}[0m");
    assert!(
        world
            .tollgate(&args)
            .stdout
            .starts_with("A **bold** word.\n")
    );
}

#[test]
fn what_is_typed_reaches_the_next_step_or_else_is_the_next_prompt() {
    let (world, model) = (World::new(""), Model::new());
    let mut screen = model.chat(&world, &[]);
    screen.say("go");
    let request = model.request();
    screen.send("usx\u{7f}e tabs é\r\u{1b}[200~one\rtwo\u{1b}[201~\r/help\r");
    screen.expect("queued: /help");
    request.call("file_list", json!({}));
    let request = model.request();
    assert!(request.last().contains("use tabs é") && request.last().contains("one\\ntwo"));
    assert!(!request.history().contains("/help"));
    screen.send("and then this\rhalf a");
    screen.expect("» half a");
    request.answer("I see.");
    screen.expect("Start a new session");
    let request = model.request();
    assert!(request.last().contains("and then this"));
    request.answer("I see.");
    screen.say(" line");
    assert!(model.request().last().contains("half a line"));
}

#[test]
fn two_lines_that_come_at_once_are_both_sent() {
    let (world, model) = (World::new(""), Model::new());
    let mut screen = model.chat(&world, &[]);
    screen.say("first line\rsecond line");
    model.request().answer("I see.");
    assert!(model.request().last().contains("second line"));
}

#[test]
fn escape_stops_the_turn_and_gives_back_what_was_queued() {
    let (world, model) = (World::new(""), Model::new());
    let mut screen = model.chat(&world, &[]);
    screen.say("go");
    let _unanswered = model.request();
    screen.send("later\r");
    screen.expect("queued: later");
    screen.send("\u{1b}");
    screen.expect(&format!("{PROMPT}later"));
    screen.send("\u{15}/exit\r");
    assert_eq!(screen.status(), Some(0));
    let modes = tcgetattr(&screen.terminal).unwrap().local_modes;
    assert!(modes.contains(LocalModes::ECHO | LocalModes::ICANON));
}

#[test]
fn a_dumb_terminal_is_steered_too_and_gets_no_escape_sequence() {
    let (world, model) = (World::new(""), Model::new());
    let args = ["run", "--base-url", &model.url, "--model", "first"];
    let mut screen = Screen::open(&world, &args, &[("TERM", "dumb")]);
    screen.send("go\n");
    let request = model.request();
    screen.send("use tabs\n");
    screen.expect("use tabs\r\n");
    request.call("file_list", json!({}));
    assert!(model.request().last().contains("use tabs"));
    assert!(!screen.expect("queued: use tabs").contains('\u{1b}'));
}
