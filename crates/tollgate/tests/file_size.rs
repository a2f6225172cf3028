//! The binary under a limit on the size of its files.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "tests")]

mod common;

use std::process::{Command, Stdio};

use common::{Done, World, finish};
use serde_json::{Value, json};

/// Makes one call in a process whose files may hold 200 blocks, of 512 bytes or of 1,024.
fn call_under_limit(world: &World, tool: &str, args: Value) -> Done {
    let tollgate = world.command(&[]);
    let mut shell = Command::new("sh");
    shell
        .args(["-c", r#"ulimit -f 200 && exec "$0" --json call"#])
        .arg(tollgate.get_program());
    shell.env_clear().envs(
        tollgate
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    shell
        .current_dir(world.path("ws"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    finish(
        &mut shell,
        format!("{}\n", json!({ "tool": tool, "args": args })),
    )
}

#[test]
fn a_write_past_the_limit_fails_with_its_cause_and_spares_the_file() {
    let world = World::new("autonomy.level = 'full'");
    let done = call_under_limit(
        &world,
        "file_write",
        json!({ "path": "a.txt", "content": "x".repeat(300_000) }),
    );
    assert!(
        done.status.is_some() && done.stderr.contains("ulimit -f"),
        "{done:?}"
    );
    assert_eq!(done.json()["ok"], false);
    assert_eq!(world.read("ws/a.txt"), "hello from a\n");
}

#[test]
fn a_command_is_still_ended_by_the_signal() {
    let world = World::new("autonomy.level = 'full'\nsandbox.backend = 'none'");
    let done = call_under_limit(
        &world,
        "shell_exec",
        json!({ "command": "head -c 300000 /dev/zero > big; echo $?" }),
    );
    let ended_by_signal = 128 + signal_hook::consts::SIGXFSZ;
    assert!(
        done.json()["value"]
            .as_str()
            .is_some_and(|text| text.contains(&format!("{ended_by_signal}\n"))),
        "{done:?}"
    );
}
