//! Earlier files that gzip has compressed.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use serde_json::json;

use super::rotation::{archive, rotated};
use super::setup::*;
use crate::common::finish;

pub(super) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn gzip_in_place(file: &Path) -> PathBuf {
    let packed = file.with_added_extension("gz");
    fs::write(&packed, gzip(&fs::read(file).unwrap())).unwrap();
    fs::remove_file(file).unwrap();
    packed
}

#[test]
fn one_reads_as_it_did_alone_in_a_pipe_and_as_part_of_the_log() {
    let world = rotated(30);
    let file = archive(&world).remove(1);
    let results = |args: &[&str]| (verify(&world, args), show(&world, args));
    let (alone, whole) = (results(&[file.to_str().unwrap()]), results(&[]));
    assert!(alone.0["ok"] == true && !alone.1.is_empty());

    let packed = gzip_in_place(&file);
    assert_eq!(results(&[packed.to_str().unwrap()]), alone);
    assert_eq!(results(&[]), whole);
    let mut piped = world.command(&["--json", "audit", "verify", "/dev/stdin"]);
    assert_eq!(
        finish(&mut piped, fs::read(packed).unwrap()).json(),
        alone.0
    );

    world.lines("call", &vec![read("a.txt"); 10]);
    assert_eq!(verify(&world, &[])["first"], 1);
}

#[test]
fn an_edit_is_still_found_and_damage_is_not_called_one() {
    let world = rotated(20);
    let text = fs::read_to_string(archive(&world).remove(0)).unwrap();
    world.write(
        "ws/edited.gz",
        gzip(text.replacen("a.txt", "b.txt", 1).as_bytes()),
    );
    assert_eq!(verify(&world, &["edited.gz"])["problem"], "edited");

    let packed = gzip(text.as_bytes());
    for (bytes, words) in [
        (
            &packed[..packed.len() - 3],
            "gzip data is damaged or cut short",
        ),
        (b"\x28\xb5\x2f\xfd....", "zstd -d"),
    ] {
        world.write("ws/log", bytes);
        let done = world.tollgate(&["audit", "verify", "log"]);
        assert!(
            done.status == Some(1) && done.stderr.contains(words),
            "{done:?}"
        );
    }
}

#[test]
fn a_damaged_one_does_not_stop_the_log() {
    let world = rotated(20);
    let packed = gzip_in_place(&archive(&world).pop().unwrap());
    fs::write(packed, b"\x1f\x8bdamaged").unwrap();
    let replies = world.lines("call", &vec![read("a.txt"); 20]);
    assert!(replies.iter().all(|reply| reply["ok"] == json!(true)));
}
