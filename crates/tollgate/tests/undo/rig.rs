//! A workspace in which scripts run as the agent's, and its exact state.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::common::World;

pub(super) type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub(super) fn world(config: &str) -> World {
    World::new(&format!("autonomy.level = 'full'\n{config}"))
}

/// Each path's type, mode and bytes, but for the script.
pub(super) fn tree(world: &World) -> Tree {
    fn add(folder: &Path, tree: &mut Tree) {
        for entry in folder.read_dir().unwrap() {
            let path = entry.unwrap().path();
            let found = path.symlink_metadata().unwrap();
            let mut bytes = Vec::new();
            if found.is_dir() {
                add(&path, tree);
            } else if found.is_symlink() {
                bytes = path.read_link().unwrap().into_os_string().into_vec();
            } else if found.is_file() {
                bytes = fs::read(&path).unwrap();
            }
            tree.insert(path, (found.mode(), bytes));
        }
    }
    let mut tree = Tree::new();
    add(&world.path("ws"), &mut tree);
    tree.remove(&world.path("ws/job.sh"));
    tree
}

#[track_caller]
pub(super) fn assert_tree(world: &World, expected: &Tree, context: &str) {
    let found = tree(world);
    let paths = found.keys().chain(expected.keys());
    let differing: Vec<_> = paths
        .filter(|path| found.get(*path) != expected.get(*path))
        .collect();
    assert!(differing.is_empty(), "{differing:?} differ: {context}");
}

/// The call that runs this script.
pub(super) fn job(world: &World, script: &str) -> Value {
    world.write("ws/job.sh", script);
    json!({ "tool": "shell_exec", "args": { "command": "bash job.sh" } })
}

pub(super) fn agent(world: &World, script: &str) -> Value {
    let reply = world.lines("call", &[job(world, script)]).remove(0);
    assert!(reply["exit_code"].is_number(), "{reply}");
    reply
}

pub(super) fn person(world: &World, script: &str) {
    let mut bash = Command::new("bash");
    bash.args(["-ec", script])
        .current_dir(world.path("ws"))
        .env("HOME", world.path("home"));
    assert!(bash.status().unwrap().success(), "{script}");
}

pub(super) fn changes(world: &World) -> Vec<Value> {
    world.tollgate(&["--json", "changes"]).json_lines()
}

pub(super) fn newest(world: &World) -> String {
    changes(world)[0]["id"].as_str().unwrap().into()
}

#[track_caller]
pub(super) fn undo(world: &World, args: &[&str], status: i32) -> String {
    let done = world.tollgate(&[&["undo"], args].concat());
    assert_eq!(done.status, Some(status), "{done:?}");
    done.stdout + &done.stderr
}
