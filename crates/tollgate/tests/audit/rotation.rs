//! The log stays within its space, and still verifies.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::setup::*;
use crate::common::World;

const MAX_BYTES: u64 = 64 << 10;

/// A world whose log has been rotated after each few of `calls` reads.
pub(super) fn rotated(calls: usize) -> World {
    let world = audited(&format!("audit_max_bytes = {MAX_BYTES}\n"));
    add_reads(&world, calls);
    world
}

fn add_reads(world: &World, calls: usize) {
    assert!(
        world
            .lines("call", &vec![read("a.txt"); calls])
            .iter()
            .all(|reply| reply["ok"] == true)
    );
}

/// The earlier files, oldest first.
pub(super) fn archive(world: &World) -> Vec<PathBuf> {
    let entries = world.path("state/audit.jsonl.old").read_dir().unwrap();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

#[test]
fn the_oldest_records_go_and_the_rest_verify() {
    let world = rotated(200);
    let sizes = archive(&world)
        .into_iter()
        .chain([world.path(LOG)])
        .map(|file| file.metadata().unwrap().len());
    let total: u64 = sizes.sum();
    // Each of the eight files may be over its share by one record and a checkpoint.
    assert!(
        (MAX_BYTES * 7 / 8..MAX_BYTES + 8 * 1500).contains(&total),
        "{total}"
    );

    let public = key(&world).public();
    for args in [&[][..], &["--public-key", &public]] {
        let reply = verify(&world, args);
        assert!(
            reply["ok"] == true && reply["first"].as_u64() > Some(1),
            "{reply}"
        );
    }
    let listed: Vec<u64> = show(&world, &[])
        .iter()
        .map(|call| call["seq"].as_u64().unwrap())
        .collect();
    assert_eq!(listed, Vec::from_iter(listed[0]..=200));
    for file in archive(&world) {
        assert_eq!(
            verify(&world, &[file.to_str().unwrap(), "--public-key", &public])["ok"],
            true
        );
    }
}

#[test]
fn an_earlier_file_that_is_removed_cut_or_edited_is_a_fault() {
    let world = rotated(200);
    for file in archive(&world) {
        let good = fs::read_to_string(&file).unwrap();
        fs::remove_file(&file).unwrap();
        assert_eq!(verify(&world, &[])["problem"], "removed");
        let without_last_line = good.get(..=good.trim_end().rfind('\n').unwrap()).unwrap();
        for damaged in ["", without_last_line, &good.replacen("a.txt", "b.txt", 1)] {
            fs::write(&file, damaged).unwrap();
            assert_eq!(verify(&world, &[])["ok"], false, "{file:?}");
        }
        fs::write(&file, good).unwrap();
    }
    assert_eq!(verify(&world, &[])["ok"], true);
}

#[test]
fn a_known_head_is_checked_for_as_long_as_its_record_is_kept() {
    let world = rotated(1);
    let head = verify(&world, &[])["head"].as_str().unwrap().to_owned();
    add_reads(&world, 20);
    assert!(!archive(&world).is_empty() && verify(&world, &["--head", &head])["ok"] == true);
    add_reads(&world, 200);
    assert_eq!(verify(&world, &["--head", &head])["problem"], "rotated");
}

#[test]
fn processes_that_rotate_one_log_lose_no_record() {
    let world = audited("audit_max_bytes = 262144\n");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| add_reads(&world, 30));
        }
    });
    assert!(archive(&world).len() > 1);
    assert_eq!(show(&world, &[]).len(), 120);
}

#[test]
fn no_tool_reaches_the_earlier_files_of_a_log_in_the_workspace() {
    let world = audited("audit_log = 'ws/log'\naudit_max_bytes = 1\n");
    add_reads(&world, 20);
    assert!(world.path("ws/log.old").is_dir());
    assert_eq!(
        world.check("file_list", json!({ "path": "log.old" }))["layer"],
        3
    );
}
