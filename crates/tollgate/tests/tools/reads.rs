use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{FileExt, symlink};

use rustix::fs::{CWD, FileType, Mode, mknodat};
use serde_json::json;

use super::{error, value};
use crate::common::World;

fn fifo(world: &World, name: &str) {
    mknodat(CWD, world.path(name), FileType::Fifo, Mode::RWXU, 0).unwrap();
}

#[test]
fn a_file_is_given_as_it_is_and_lines_can_be_picked() {
    let world = World::new("");
    world.write("ws/n.txt", "\u{feff}one\r\ntwo\nthree");
    world.write("ws/empty", "");
    let read = |offset: Option<u64>, limit: Option<u64>| {
        world.call(
            "file_read",
            json!({ "path": "n.txt", "offset": offset, "limit": limit }),
        )
    };
    assert_eq!(value(read(None, None)), "\u{feff}one\r\ntwo\nthree");
    assert_eq!(
        value(read(Some(2), Some(1))),
        "two\n[more lines follow, from offset 3]"
    );
    assert_eq!(value(read(Some(2), Some(2))), "two\nthree");
    assert_eq!(value(read(Some(0), Some(9))), value(read(None, None)));
    assert!(error(read(Some(4), None)).contains("it has 3 lines"));
    assert_eq!(
        value(world.call("file_read", json!({ "path": "empty", "limit": 5 }))),
        ""
    );
}

#[test]
fn what_is_not_a_text_file_gets_a_message_and_no_hang() {
    let world = World::new("[workspace]\nworkspace_only = false");
    fifo(&world, "ws/pipe");
    world.write("ws/image", b"\x89PNG\0\0");
    let _socket = std::os::unix::net::UnixListener::bind(world.path("ws/socket")).unwrap();
    for (path, said) in [
        ("pipe", "FIFO"),
        ("image", "binary"),
        ("socket", "a socket"),
        ("/dev/zero", "device"),
    ] {
        assert!(
            error(world.call("file_read", json!({ "path": path }))).contains(said),
            "{path}"
        );
        assert!(
            error(world.call("file_search", json!({ "path": path, "pattern": "x" })))
                .contains(said),
            "{path}"
        );
    }
    assert!(error(world.call("file_read", json!({ "path": "." }))).contains("file_list"));
    assert!(error(world.call("file_list", json!({ "path": "pipe" }))).contains("not a folder"));
}

#[test]
fn a_gigabyte_keeps_its_head_and_tail_in_little_memory() {
    let world = World::new(super::FULL);
    let file = std::fs::File::create(world.path("ws/big")).unwrap();
    let filler = "filler\n".repeat(40_000);
    file.write_all_at(format!("first\n{filler}").as_bytes(), 0)
        .unwrap();
    file.write_all_at(format!("{filler}last\n").as_bytes(), 1 << 30)
        .unwrap();
    let mut child = world.command(&["--json", "call"]).spawn().unwrap();
    let status = format!("/proc/{}/status", child.id());
    let mut replies = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut call = |tool: &str, args| {
        writeln!(
            child.stdin.as_mut().unwrap(),
            "{}",
            json!({ "tool": tool, "args": args })
        )
        .unwrap();
        let reply = serde_json::from_str(&replies.next().unwrap().unwrap()).unwrap();
        let status = std::fs::read_to_string(&status).unwrap();
        let peak = status.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?
                .trim_end_matches("kB")
                .trim()
                .parse::<u64>()
                .ok()
        });
        (reply, peak.unwrap())
    };
    let (_, before) = call("file_read", json!({ "path": "a.txt" }));
    let text = value(call("file_read", json!({ "path": "big" })).0);
    assert!(text.starts_with("first\n") && text.ends_with("last\n") && text.len() < 66_000);
    assert!(text.contains("bytes left out: over files.max_output_bytes"));
    let (edit, after) = call(
        "file_edit",
        json!({ "path": "big", "old": "first", "new": "x" }),
    );
    assert!(error(edit).contains("files.max_edit_bytes"));
    assert!(after - before < 15_000, "{before} kB, then {after} kB");
    drop(child.stdin.take());
    child.wait().unwrap();
}

#[test]
fn a_listing_is_sorted_capped_and_one_name_a_line() {
    let world =
        World::new("[workspace]\nforbidden_paths = ['.env']\n[files]\nmax_output_bytes = 40");
    for name in ["ws/.env", "ws/b/x", "ws/c\nd"] {
        world.write(name, "");
    }
    symlink("a.txt", world.path("ws/link")).unwrap();
    assert_eq!(
        value(world.call("file_list", json!({}))),
        "a.txt\nb/\nc\\nd\nlink -> a.txt\n"
    );
    for number in 0..20 {
        world.write(&format!("ws/b/{number:09}"), "");
    }
    let capped = value(world.call("file_list", json!({ "path": "b" })));
    assert!(
        capped.starts_with("000000000\n000000001\n000000002\n000000003\n[17 more"),
        "{capped}"
    );
}

#[test]
fn a_search_passes_over_what_it_should() {
    let world = World::new("[workspace]\nforbidden_paths = ['.env', 'keys', 'sub/a/b/key']");
    world.write("ws/sub/a/b/key", "needle\n");
    for name in [
        "ws/.env",
        "ws/keys/k",
        "ws/.git/HEAD",
        "ws/sub/build/x",
        "ws/sub/b.log",
        "outside/o",
        "ws/.hidden",
    ] {
        world.write(name, "needle\n");
    }
    world.write("ws/sub/win.txt", "\u{feff}needle\r\nhay\r\nneedle\r\n");
    world.write("ws/binary", b"\0needle\n");
    world.write("ws/.gitignore", "\u{feff}build/\r\n*.log\r\n");
    fifo(&world, "ws/sub/.gitignore");
    symlink("../outside", world.path("ws/away")).unwrap();
    symlink(".env", world.path("ws/alias")).unwrap();
    let search = |path: &str| {
        value(world.call(
            "file_search",
            json!({ "pattern": "^needle$", "path": path }),
        ))
    };
    assert_eq!(
        search("."),
        ".hidden:1:needle\nsub/win.txt:1:needle\nsub/win.txt:3:needle\n"
    );
    assert_eq!(search("sub"), search("sub/win.txt"));
    assert_eq!(search("sub/build"), "sub/build/x:1:needle\n");
    assert!(search("a.txt").starts_with("[no matches"));
}

#[test]
fn a_search_is_capped_in_order_and_shows_the_match_in_a_long_line() {
    let world = World::new("[files]\nmax_output_bytes = 600");
    for number in 0..200 {
        world.write(&format!("ws/many/{number:03}"), "hit\n");
    }
    world.write("ws/long", format!("{0}needle{0}\n", "雪".repeat(5_000)));
    let search = |pattern: &str| world.call("file_search", json!({ "pattern": pattern }));
    let first: String = (0..40)
        .map(|number| format!("many/{number:03}:1:hit\n"))
        .collect();
    assert!(value(search("hit")).starts_with(&format!(
        "{first}[more matches left out: over files.max_output_bytes"
    )));
    assert!(
        value(search("needle")).starts_with("long:1:…雪")
            && value(search("needle")).contains("雪needle雪")
    );
    assert!(error(search("f(")).contains("put \\ before"));
}

#[test]
fn numbers_sent_as_strings_are_taken_as_numbers() {
    let world = World::new("");
    world.write("ws/names.txt", "Ann\nBob\n");
    assert_eq!(
        value(world.call(
            "file_read",
            json!({ "path": "names.txt", "offset": "2", "limit": "1" })
        )),
        "Bob\n"
    );
}
