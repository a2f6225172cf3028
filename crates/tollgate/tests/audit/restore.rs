//! What `restore` refuses, and the format that it must always read.

use std::fs;
use std::io::Read;

use serde_json::json;
use tar::{Builder, EntryType, Header};

use super::backup::{back_up, succeeds, used};
use super::compressed::gzip;
use super::setup::*;
use crate::common::{World, finish};

/// Written by the first release that had `backup`, with keys made for it. Never write it anew.
const V1: &[u8] = include_bytes!("../fixtures/backup-1.tar.gz");

/// An archive with these entries between a good opening and good totals. A link leads to `outside`.
fn archive(world: &World, version: u64, entries: &[(EntryType, &str)]) -> Vec<u8> {
    let mut tar = Builder::new(Vec::new());
    let mut add = |kind, name: &str, content: String| {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_link_name(world.path("outside")).unwrap();
        header.set_size(content.len() as u64);
        header.set_mode(0o600);
        header.set_mtime(0);
        header.set_cksum();
        tar.append(&header, content.as_bytes()).unwrap();
    };
    let opening = json!({ "version": version });
    add(
        EntryType::Regular,
        "tollgate-backup.json",
        opening.to_string(),
    );
    for (kind, name) in entries {
        add(*kind, &world.fill(name), String::new());
    }
    let totals = json!({ "files": entries.len(), "bytes": 0 });
    add(EntryType::Regular, "totals.json", totals.to_string());
    gzip(&tar.into_inner().unwrap())
}

#[track_caller]
fn refuses(world: &World, bytes: &[u8], words: &str) {
    let done = finish(&mut world.command(&["restore", "-"]), bytes);
    assert!(
        done.status == Some(1) && done.stderr.contains(words),
        "{words}: {done:?}"
    );
    assert!(!world.path("state").exists() && !world.path("outside").exists());
}

#[test]
fn version_1_is_restored_whole() {
    let world = World::new(FULL);
    world.write("old.tar.gz", V1);
    world.write("ws/a.txt", "goodbye from a\n");
    succeeds(
        &world,
        &["restore", "../old.tar.gz", "--moved", "/tmp/garden=."],
    );
    assert_eq!(show(&world, &["--tool", "file_edit,memory_store"]).len(), 2);
    assert!(
        succeeds(&world, &["memory", "list"])
            .stdout
            .contains("pump")
    );
    assert!(
        succeeds(&world, &["sessions"])
            .stdout
            .contains("Say goodbye")
    );
    succeeds(&world, &["undo"]);
    assert_eq!(world.read("ws/a.txt"), "hello from a\n");
}

#[test]
fn a_folder_that_is_not_empty_is_left_as_it_is() {
    let world = World::new("");
    world.write("state/notes", "mine");
    let done = finish(&mut world.command(&["restore", "-"]), V1);
    assert!(
        done.status == Some(1) && done.stderr.contains("not empty"),
        "{done:?}"
    );
    assert_eq!(world.path("state").read_dir().unwrap().count(), 1);

    // What a restore that was killed leaves is no obstacle.
    fs::remove_file(world.path("state/notes")).unwrap();
    world.write("state/restore.tmp/receipts.key", "half");
    assert_eq!(
        finish(&mut world.command(&["restore", "-"]), V1).status,
        Some(0)
    );
    assert_eq!(verify(&world, &[])["ok"], true);
}

#[test]
fn damage_anywhere_leaves_nothing_behind() {
    let world = World::new("");
    // The first ten bytes are gzip's header, which its checksum does not cover.
    for place in (10..V1.len())
        .step_by(V1.len() / 12)
        .chain([V1.len() - 6, V1.len() - 1])
    {
        refuses(&world, &V1[..place], "damaged");
        let mut flipped = V1.to_vec();
        flipped[place] ^= 0x10;
        refuses(&world, &flipped, "nothing was restored");
    }
    let mut tar = Vec::new();
    flate2::read::GzDecoder::new(V1)
        .read_to_end(&mut tar)
        .unwrap();
    refuses(&world, &gzip(&tar[..tar.len() - 2048]), "cut short");
    refuses(&world, &[V1, b"more"].concat(), "damaged");
    refuses(&world, b"", "not a file that `tollgate backup` wrote");
}

#[test]
fn a_hostile_archive_writes_nothing() {
    use EntryType::{Fifo, Link, Regular, Symlink};
    let world = World::new("");
    let hostile: [&[_]; 9] = [
        &[(Regular, "state/../../outside")],
        &[(Regular, "../outside")],
        &[(Regular, "@ROOT@/outside")],
        &[(Symlink, "state/link"), (Regular, "state/link")],
        &[(Link, "state/link")],
        &[(Fifo, "state/pipe")],
        &[(Regular, "state/twice"), (Regular, "state/twice")],
        &[(Regular, "state/git/running/a/record.json")],
        &[(Regular, "state/sandbox-passes")],
    ];
    for entries in hostile {
        refuses(&world, &archive(&world, 1, entries), "do not trust it");
    }
    let plain = archive(&world, 1, &[(Regular, "state/plain")]);
    assert_eq!(
        finish(&mut world.command(&["restore", "-"]), plain).status,
        Some(0)
    );
}

#[test]
fn a_newer_archive_and_a_newer_store_are_refused() {
    let world = World::new("");
    refuses(&world, &archive(&world, 2, &[]), "upgrade tollgate");
    let newer = used();
    let store = rusqlite::Connection::open(newer.path("state/memory.db")).unwrap();
    store.pragma_update(None, "user_version", 99).unwrap();
    refuses(
        &world,
        &fs::read(back_up(&newer)).unwrap(),
        "upgrade tollgate",
    );
}
