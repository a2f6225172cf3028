//! Layer 4 and the shell tool, through the binary.
#![cfg(all(feature = "shell", feature = "autonomy"))]
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "helpers of tests"
)]

mod common;
#[path = "shell/limits.rs"]
mod limits;
#[path = "shell/lines.rs"]
mod lines;
#[path = "shell/lists.rs"]
mod lists;
#[path = "shell/private.rs"]
mod private;
#[path = "shell/reported.rs"]
mod reported;
#[path = "shell/rules.rs"]
mod rules;

use common::World;
use serde_json::{Value, json};

/// Layer 2 passes every line, and layer 4 asks all of its questions.
const UNASKED: &str = "autonomy.medium_risk = 'allow'\n";

fn world(config: &str) -> World {
    let world = World::new(config);
    world.write("ws/names.txt", "mira\nAda\nzoe\n");
    world.write(
        "ws/app.log",
        "info start\nwarn disk\nfatal; out of memory\n",
    );
    for name in [
        "ws/src/main.py",
        "ws/docs/read me.md",
        "ws/data/logs/day1.txt",
        "outside/secret.txt",
    ] {
        world.write(name, "one\n");
    }
    std::os::unix::fs::symlink("../outside", world.path("ws/away")).unwrap();
    std::os::unix::fs::symlink("data/logs", world.path("ws/logs")).unwrap();
    world
}

fn ask(world: &World, verb: &str, commands: &[impl AsRef<str>]) -> Vec<Value> {
    let call = |command: &str| json!({ "tool": "shell_exec", "args": { "command": command } });
    world.lines(
        verb,
        &commands
            .iter()
            .map(AsRef::as_ref)
            .map(call)
            .collect::<Vec<_>>(),
    )
}

/// Checks the commands, and runs none. Each must get `verdict`, as in `allow` or `ask 4`, with
/// `reason` in its reason.
#[track_caller]
fn expect(world: &World, commands: &[impl AsRef<str>], verdict: &str, reason: &str) {
    assert!(!commands.is_empty());
    let mut wrong = String::new();
    for (command, reply) in commands
        .iter()
        .map(AsRef::as_ref)
        .zip(ask(world, "check", commands))
    {
        let layer = reply
            .get("layer")
            .map(|layer| format!(" {layer}"))
            .unwrap_or_default();
        let given = format!("{}{layer}", reply["verdict"].as_str().unwrap());
        if given != verdict || !reply["reason"].as_str().unwrap().contains(reason) {
            wrong += &format!("\n{command:.200}\n    {reply}");
        }
    }
    assert!(wrong.is_empty(), "expected {verdict} ({reason}):{wrong}");
}
