//! Globs, context lines and line numbers.

use serde_json::json;

use super::{error, value};
use crate::common::World;

#[test]
fn a_glob_picks_files_for_a_listing_and_a_search() {
    let world = World::new("[workspace]\nforbidden_paths = ['src/closed.c']");
    world.write("ws/.gitignore", "build\n");
    for name in [
        "top.c",
        "src/a.c",
        "src/a.h",
        "src/deep/b.c",
        "src/closed.c",
        "build/x.c",
    ] {
        world.write(&format!("ws/{name}"), "word\n");
    }
    world.write("outside/y.c", "word\n");
    std::os::unix::fs::symlink("../outside", world.path("ws/link")).unwrap();
    for (path, glob, names) in [
        (".", "*.c", "src/a.c\nsrc/deep/b.c\ntop.c\n"),
        (".", "./*.c", "top.c\n"),
        (".", "src/*.{c,h}", "src/a.c\nsrc/a.h\n"),
        (".", "@ROOT@/ws/src/*.h", "src/a.h\n"),
        ("src", "deep/*", "src/deep/b.c\n"),
        ("src", "src/**/b.?", "src/deep/b.c\n"),
        ("src", "!*.c", "src/a.h\n"),
        ("build", "*", "build/x.c\n"),
    ] {
        let listed = world.call("file_list", json!({ "path": path, "glob": glob }));
        assert_eq!(value(listed), names, "{glob}");
        let args = json!({ "path": path, "glob": glob, "pattern": "word" });
        let found = value(world.call("file_search", args));
        assert_eq!(found, names.replace('\n', ":1:word\n"), "{glob}");
    }
    let list = |glob: &str| world.call("file_list", json!({ "glob": glob }));
    for glob in ["../outside/*", "link/*"] {
        assert!(value(list(glob)).starts_with("[no file matches"));
    }
    assert!(error(list("[a")).contains("the glob is not usable"));
    world.configure("[files]\nmax_output_bytes = 10");
    assert!(value(list("*.c")).starts_with("src/a.c\n[more files left out"));
}

#[test]
fn context_lines_come_as_in_grep_and_are_masked() {
    let world = World::new("");
    world.write(
        "ws/.env",
        "API_KEY=qz7Lw2Xv9Kp4Rt8Ym3Nc6Bd1Hf5Gj0Sa\nMODE=hit\n",
    );
    world.write("ws/f", "hit\n2\n3\n4\nhit\r\nhit\n7\n8\n");
    assert_eq!(
        value(world.call("file_search", json!({ "pattern": "hit", "context": 1 }))),
        ".env-1-API_KEY=[redacted]\n.env:2:MODE=hit\n--\n\
         f:1:hit\nf-2-2\n--\nf-4-4\nf:5:hit\nf:6:hit\nf-7-7\n"
    );
    let args = json!({ "pattern": "^8", "context": u64::MAX });
    assert_eq!(value(world.call("file_search", args)).lines().count(), 8);
}

#[test]
fn a_read_numbers_its_lines_when_asked() {
    let world = World::new("");
    let long = "x".repeat(20_000);
    world.write("ws/f", format!("one\n\n{long}\nfour"));
    let whole = world.call("file_read", json!({ "path": "f", "line_numbers": true }));
    assert_eq!(value(whole), format!("1\tone\n2\t\n3\t{long}\n4\tfour"));
    let page = json!({ "path": "f", "line_numbers": true, "offset": 2, "limit": 1 });
    assert_eq!(
        value(world.call("file_read", page)),
        "2\t\n[more lines follow, from offset 3]"
    );

    world.write("ws/.env", "A=1\nPASSWORD=abc\n");
    let secret = world.call("file_read", json!({ "path": ".env", "line_numbers": true }));
    assert_eq!(value(secret), "1\tA=1\n2\tPASSWORD=[redacted]\n");
}
