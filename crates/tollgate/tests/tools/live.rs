//! What a channel is shown of a command while it runs.

use std::sync::Mutex;

use serde_json::json;
use tollgate::kernel::*;

use super::FULL;
use super::changes::engine;
use crate::common::World;

/// Goes on only once the channel has been shown a line `ready`.
const WAIT: &str = "until [ -e seen ]; do sleep 0.01; done";
const KEY: &str = "qz7Lw2Xv9Kp4Rt8Ym3Nc6Bd1Hf5Gj0Sa";

struct Watcher<'a>(&'a World, Mutex<Vec<String>>);

impl Approver for Watcher<'_> {
    fn ask(&self, _: &Question, _: &Cancel) -> Answer {
        Answer::Once("operator".into())
    }
}

impl Channel for Watcher<'_> {
    fn show(&self, event: Event<'_>) {
        if let Event::Printed(_, lines) = event {
            self.1.lock().unwrap().push(lines.into());
            if lines.contains("ready\n") {
                self.0.write("ws/seen", "");
            }
        }
    }
}

fn batches(world: &World, command: &str) -> Vec<String> {
    let engine = engine(world, FULL);
    let mut session = Session::new("test", Sender::operator("test"));
    let watcher = Watcher(world, Mutex::default());
    let cancel = Cancel::default();
    // In a script, since a line that holds a secret would be no test of the output.
    world.write("ws/run.sh", command);
    let call = Call::new("shell_exec", json!({ "command": "bash run.sh" }));
    let authorized = engine.authorize(&session, &call, &watcher, &cancel);
    let finished = engine.execute(authorized.ok().unwrap(), &watcher, &watcher, &cancel);
    let record = engine.commit(&mut session, finished);
    assert!(record.ok(), "{record:?}");
    watcher.1.into_inner().unwrap()
}

#[test]
fn whole_lines_of_both_streams_come_before_the_end() {
    let world = World::new("");
    let command = format!("printf 'ready\\nhal'; {WAIT}; printf 'f\\nlast'");
    let shown = batches(&world, &command);
    assert_eq!(shown[0], "ready\n");
    assert_eq!(shown.concat(), "ready\nhalf\nlast\n");

    let command = format!("echo ready >&2; {WAIT}");
    assert_eq!(batches(&World::new(""), &command), ["ready\n"]);
}

#[test]
fn a_flood_is_cut_to_its_latest_lines() {
    let command = format!("seq 100000; printf '%50000s\\n' x; seq 3; echo ready; {WAIT}");
    let shown = batches(&World::new(""), &command);
    for batch in &shown {
        assert!(batch.len() < 8300 && batch.ends_with('\n'), "{batch}");
    }
    let shown = shown.concat();
    assert!(
        shown.ends_with(" bytes not shown]\n1\n2\n3\nready\n"),
        "{shown}"
    );
}

#[test]
fn the_start_of_a_wrapped_secret_waits_for_the_rest() {
    for secret in [KEY, "correct-horse-battery"] {
        let world = World::new("");
        world.write("ws/.env", format!("PASSWORD={secret}\n"));
        let (start, rest) = secret.split_at(12);
        let command = format!("printf 'ready\\nis {start}\\n'; {WAIT}; echo {rest}");
        let shown = batches(&world, &command).concat();
        assert_eq!(shown, "ready\nis [redacted]\n[redacted]\n");
    }
}

#[test]
fn no_line_of_a_private_key_is_shown() {
    let command = format!(
        "printf -- '-----BEGIN PRIVATE KEY-----\\nready\\n{KEY}{KEY}\\nShortEnd\\n'; {WAIT}
        echo '-----END PRIVATE KEY-----'"
    );
    assert_eq!(
        batches(&World::new(""), &command).concat(),
        "-----BEGIN PRIVATE KEY-----\nready\n[redacted]\n[redacted]\n-----END PRIVATE KEY-----\n"
    );
}

#[test]
fn a_secret_file_that_the_command_has_just_made_counts() {
    let command = format!("echo API_KEY={KEY} > .env; cat .env; echo ready; {WAIT}");
    let shown = batches(&World::new(""), &command).concat();
    assert_eq!(shown, "API_KEY=[redacted]\nready\n");
}
