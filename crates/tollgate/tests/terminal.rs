//! Approvals, the chat and Ctrl-C, on a real pseudo-terminal.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "tests")]

mod common;
mod terminal {
    mod commands;
    mod hosts;
    mod json;
    mod model;
    mod questions;
    mod sessions;
    mod watching;
}

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};

use common::{World, wait_until};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{LocalModes, tcgetattr};
use serde_json::json;

/// The binary on a terminal of its own.
struct Screen {
    child: Child,
    terminal: File,
    unread: String,
}

impl Screen {
    fn open(world: &World, args: &[&str], env: &[(&str, &str)]) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let terminal = openpt(flags).unwrap();
        unlockpt(&terminal).unwrap();
        let side = || ioctl_tiocgptpeer(&terminal, flags).unwrap();
        // `setsid --ctty` makes it the controlling terminal, so that Ctrl-C is a signal.
        let (inner, mut command) = (world.command(args), Command::new("setsid"));
        command
            .arg("--ctty")
            .arg(inner.get_program())
            .args(args)
            .current_dir(world.path("ws"))
            .env_clear();
        command
            .envs(
                inner
                    .get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            )
            .env("TERM", "xterm");
        let child = command
            .envs(env.iter().copied())
            .stdin(side())
            .stdout(side())
            .stderr(side())
            .spawn()
            .unwrap();
        Self {
            child,
            terminal: terminal.into(),
            unread: String::new(),
        }
    }

    /// Waits for `text`, and returns all that came before it.
    fn expect(&mut self, text: &str) -> String {
        let start = std::time::Instant::now();
        while !self.unread.contains(text) {
            // A spinner never falls silent.
            assert!(start.elapsed().as_secs() < 60, "{text:?} never came");
            let (mut bytes, patience) = (
                [0; 4096],
                Timespec {
                    tv_sec: 60,
                    tv_nsec: 0,
                },
            );
            let ready = poll(
                &mut [PollFd::new(&self.terminal, PollFlags::IN)],
                Some(&patience),
            )
            .unwrap();
            let count = if ready > 0 {
                self.terminal.read(&mut bytes).unwrap_or(0)
            } else {
                0
            };
            assert!(count > 0, "{text:?} never came after {:?}", self.unread);
            self.unread
                .push_str(&String::from_utf8_lossy(&bytes[..count]));
        }
        let (before, after) = self
            .unread
            .split_once(text)
            .map(|(a, b)| (a.to_owned(), b.to_owned()))
            .unwrap();
        self.unread = after;
        before
    }

    /// Waits for the chat's prompt, and types a line.
    fn say(&mut self, line: &str) {
        self.expect(PROMPT);
        self.send(&format!("{line}\r"));
    }

    fn send(&mut self, keys: &str) {
        self.terminal.write_all(keys.as_bytes()).unwrap();
    }

    fn status(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        _ = self.child.kill();
    }
}

/// How the line editor draws its prompt.
const PROMPT: &str = "\r\u{1b}[K> ";
const FULL: &str = "[autonomy]\nlevel = 'full'\n[shell]\nunlisted_commands = 'allow'\n";
const PLAIN: &[(&str, &str)] = &[("NO_COLOR", "1")];
const RUN: [&str; 3] = ["run", "--replay", "../turn.jsonl"];

fn script(world: &World, commands: &[&str], answer: &str) {
    let call =
        |command| json!({ "calls": [{ "tool": "shell_exec", "args": { "command": command } }] });
    let replies = commands.iter().map(call).chain([json!({ "text": answer })]);
    world.write(
        "turn.jsonl",
        replies
            .map(|reply| format!("{reply}\n"))
            .collect::<String>(),
    );
}

#[test]
fn the_three_answers_do_what_they_say() {
    let world = World::new("");
    script(
        &world,
        &["echo a >> n", "echo a >> n", "echo a >> n", "echo b >> n"],
        "That is all.",
    );
    let mut screen = Screen::open(&world, &[&RUN[..], &["go"]].concat(), PLAIN);
    for (command, answer) in [
        ("echo a >> n", "y\n"),
        ("echo a >> n", "a\n"),
        ("echo b >> n", "n\n"),
    ] {
        assert!(
            screen
                .expect("Allow?")
                .contains(&format!("│ {command}\r\n"))
        );
        screen.send(answer);
    }
    screen.expect("approval was denied");
    screen.expect("blocked at layer 2");
    assert_eq!(
        (screen.status(), world.read("ws/n").as_str()),
        (Some(0), "a\na\na\n")
    );
}

#[test]
fn a_diff_is_shown_with_its_control_characters_and_silence_times_out() {
    let world = World::new("[autonomy]\napproval_timeout_secs = 1");
    let edit = json!({ "tool": "file_edit", "args": { "path": "a.txt", "old": "hello", "new": "\u{1b}[2Kbye" } });
    let mut screen = Screen::open(&world, &["call", &edit.to_string()], PLAIN);
    let shown = screen.expect("approval timed out");
    assert!(
        shown.contains("-hello from a") && shown.contains("+\\u{1b}[2Kbye from a"),
        "{shown}"
    );
    assert!(!shown.contains('\u{1b}'));
    assert_eq!(
        (screen.status(), world.read("ws/a.txt").as_str()),
        (Some(1), "hello from a\n")
    );
}

#[test]
fn colour_is_for_terminals_and_no_color_turns_it_off() {
    let world = World::new("");
    let drawn = |env| Screen::open(&world, &["check", "--", "ls"], env).expect("allowed");
    assert!(drawn(&[]).contains('\u{1b}') && !drawn(PLAIN).contains('\u{1b}'));
}

#[test]
fn ctrl_c_ends_the_commands_whole_tree_and_the_chat_goes_on() {
    let world = World::new("[autonomy]\nlevel = 'full'\n[shell]\nunlisted_commands = 'allow'");
    // The lock is free again only when every process that inherited it has gone.
    script(
        &world,
        &["exec 9> held; flock 9; setsid sleep 100 & touch started; sleep 100"],
        "Still here.",
    );
    let mut screen = Screen::open(&world, &RUN, PLAIN);
    screen.expect("> ");
    screen.send("go\r");
    wait_until("the command starts", || world.path("ws/started").exists());
    screen.send("\u{3}");
    screen.expect("failed: shell_exec");
    File::open(world.path("ws/held"))
        .unwrap()
        .try_lock()
        .unwrap();
    screen.expect(PROMPT);
    screen.send("again\r");
    screen.expect("Still here.");
    screen.expect(PROMPT);
    screen.send("\u{4}");
    assert_eq!(screen.status(), Some(0));
}

#[test]
fn a_chat_outlasts_a_stop_and_leaves_the_terminal_as_it_was_after_sigterm() {
    let world = World::new("");
    script(&world, &[], "Still here.");
    let mut screen = Screen::open(&world, &RUN, PLAIN);
    for (switch, reply) in [("stop", "tollgate resume"), ("resume", "Still here.")] {
        screen.expect(PROMPT);
        world.tollgate(&[switch]);
        screen.send("go\r");
        screen.expect(reply);
    }
    screen.expect(PROMPT);
    kill_process(Pid::from_child(&screen.child), Signal::TERM).unwrap();
    screen.expect("\u{1b}[?2004l");
    screen.status();
    assert!(
        tcgetattr(&screen.terminal)
            .unwrap()
            .local_modes
            .contains(LocalModes::ECHO | LocalModes::ICANON)
    );
}

#[test]
fn under_nohup_a_hangup_ends_nothing() {
    let world = World::new("");
    let inner = world.command(&[]);
    let mut nohup = Command::new("nohup");
    nohup
        .arg(inner.get_program())
        .args(["--json", "call"])
        .current_dir(world.path("ws"));
    nohup.envs(
        inner
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let mut child = nohup
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut replies = BufReader::new(child.stdout.take().unwrap()).lines();
    for _ in 0..3 {
        writeln!(child.stdin.as_ref().unwrap(), r#"{{"tool":"file_list"}}"#).unwrap();
        assert!(replies.next().unwrap().unwrap().contains("a.txt"));
        kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    }
    assert_eq!(child.wait().unwrap().code(), Some(0));
}
