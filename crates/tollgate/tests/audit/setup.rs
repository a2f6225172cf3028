//! Worlds with the log switched on, and logs written without the binary.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tollgate::kernel::{Action, Effect, Journal, Kind, Record, Sender, Session};
use tollgate_audit::{Call, Head, Key, Log, Problem, Reader, Summary, Trust};

use crate::common::World;

pub(super) const LOG: &str = "state/audit.jsonl";
pub(super) const KEYED: &str = "[receipts]\nkey_file = 'key'\n";
pub(super) const FULL: &str = "[autonomy]\nlevel = 'full'\n";

/// A world with a new key. `config` goes on from the `[receipts]` section.
pub(super) fn audited(config: &str) -> World {
    let world = World::new(&format!("{KEYED}{config}"));
    Key::create(&world.path("key")).unwrap();
    world
}

pub(super) fn read(path: &str) -> Value {
    json!({ "tool": "file_read", "args": { "path": path } })
}

pub(super) fn write(path: &str, content: &str) -> Value {
    json!({ "tool": "file_write", "args": { "path": path, "content": content } })
}

/// What `audit show` lists for a log that verifies.
pub(super) fn show(world: &World, filters: &[&str]) -> Vec<Value> {
    let done = world.tollgate(&[&["--json", "audit", "show"], filters].concat());
    assert_eq!(done.status, Some(0), "{done:?}");
    done.json_lines()
}

/// The reply of `audit verify`, whose status must agree with it.
pub(super) fn verify(world: &World, args: &[&str]) -> Value {
    let done = world.tollgate(&[&["--json", "audit", "verify"], args].concat());
    assert_eq!(
        done.status,
        Some(i32::from(done.json()["ok"] != true)),
        "{done:?}"
    );
    done.json()
}

pub(super) fn key(world: &World) -> Key {
    Key::load(&world.path("key")).unwrap()
}

pub(super) fn log(world: &World) -> Log {
    Log::new(world.path(LOG), &key(world))
}

pub(super) fn chmod(world: &World, name: &str, mode: u32) {
    fs::set_permissions(world.path(name), fs::Permissions::from_mode(mode)).unwrap();
}

pub(super) fn append(world: &World, bytes: &[u8]) {
    fs::File::options()
        .append(true)
        .open(world.path(LOG))
        .unwrap()
        .write_all(bytes)
        .unwrap();
}

pub(super) fn session(id: &str) -> Session {
    Session::new(id, Sender::operator("test"))
}

/// A successful read.
pub(super) fn record(seq: u64, args: Value) -> Record {
    let effect = Effect::new(Kind::new("path", 3), Action::Read, "naïve ☃.txt");
    let fields = json!({
        "id": seq.to_string(), "seq": seq, "turn": 0, "time": 0, "tool": "look", "args": null,
        "effects": [effect], "outcome": "succeeded", "value": "", "images": [], "source": "outside",
        "facts": {},
    });
    let mut record: Record = serde_json::from_value(fields).unwrap();
    record.args = args;
    record
}

/// Adds `runs` runs of two calls and a checkpoint, five lines each, and returns all the log's
/// lines.
pub(super) fn fill(world: &World, runs: u64) -> Vec<String> {
    for run in 0..runs {
        let log = log(world);
        let session = session(&format!("run-{run}"));
        for seq in 1..=2 {
            let record = record(
                seq,
                json!({ "x": -1.5e-7, "text": "a \"b\"\n", "mac": "decoy", "list": [true, null] }),
            );
            log.begin(&session, &record)
                .and_then(|()| log.end(&session, &record))
                .unwrap();
        }
    }
    world
        .read(LOG)
        .split_inclusive('\n')
        .map(String::from)
        .collect()
}

/// With the key itself, and with only its public half.
pub(super) fn trusts(world: &World) -> [Trust; 2] {
    [
        Trust::secret(&key(world)),
        Trust::public(&key(world).public()).unwrap(),
    ]
}

pub(super) fn summary(world: &World, trust: &Trust, known: Option<Head>) -> Summary {
    Reader::open(&world.path(LOG))
        .unwrap()
        .verify(trust, known, &|_| {})
        .unwrap()
}

pub(super) fn fault(world: &World, trust: &Trust) -> Option<(u64, Problem)> {
    summary(world, trust, None)
        .fault
        .map(|fault| (fault.line, fault.problem))
}

pub(super) fn calls(world: &World) -> Vec<Call> {
    listed(&Reader::open(&world.path(LOG)).unwrap())
}

pub(super) fn listed(reader: &Reader) -> Vec<Call> {
    let mut calls = Vec::new();
    let mut keep = |_, call| {
        calls.push(call);
        Ok(())
    };
    reader.calls(&mut keep).unwrap();
    calls
}
