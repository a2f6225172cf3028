use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::changes::approve;
use super::{FULL, error, value};
use crate::common::{World, finish};

const KEY: &str = "sk-a7Qz9Lm2Xv4Rt8Bn1Kc6Yp3Hd5Wf0Gj7Ue2Ns9Mq";
const MASKED: &str = "PORT=3000\nAPI_KEY=[redacted]\nDB_PASS=[redacted]\n";

/// The password is too short to be recognised anywhere but in its own file.
fn dotenv() -> String {
    format!("PORT=3000\nAPI_KEY={KEY}\nDB_PASS=zq7\n")
}

fn world() -> World {
    let world = World::new(FULL);
    world.write("ws/.env", dotenv());
    world
}

fn private_key() -> String {
    let body: String = (0..30)
        .map(|line| format!("{}{line:04}\n", "Ab3dEf6hIj9l".repeat(5)))
        .collect();
    format!("-----BEGIN PRIVATE KEY-----\n{body}Zz9yXw==\n-----END PRIVATE KEY-----\n")
}

fn read(world: &World, path: &str) -> String {
    value(world.call("file_read", json!({ "path": path })))
}

fn search(world: &World, pattern: &str) -> String {
    value(world.call("file_search", json!({ "pattern": pattern })))
}

fn write(world: &World, path: &str, content: &str) -> Value {
    world.call("file_write", json!({ "path": path, "content": content }))
}

fn edit(world: &World, path: &str, old: &str, new: &str) -> Value {
    world.call("file_edit", json!({ "path": path, "old": old, "new": new }))
}

#[test]
fn a_secret_file_is_masked_under_every_name() {
    let world = world();
    symlink(".env", world.path("ws/soft")).unwrap();
    fs::hard_link(world.path("ws/.env"), world.path("ws/hard.txt")).unwrap();
    world.write(
        "ws/deep/target.txt",
        dotenv().replace("DB_PASS", "PIN").replace("zq7", "41"),
    );
    symlink("target.txt", world.path("ws/deep/.env")).unwrap();
    world.write("ws/.env.example", "API_KEY=your-key-here\n");
    for path in [".env", "deep/../.env", "soft", "hard.txt"] {
        assert_eq!(read(&world, path), MASKED, "{path}");
    }
    for path in ["deep/.env", "deep/target.txt"] {
        assert_eq!(
            read(&world, path),
            MASKED.replace("DB_PASS", "PIN"),
            "{path}"
        );
    }
    assert_eq!(read(&world, ".env.example"), "API_KEY=your-key-here\n");
    assert_eq!(
        value(world.call("file_read", json!({ "path": "hard.txt", "offset": 3 }))),
        "DB_PASS=[redacted]\n"
    );
    let found = ".env:3:DB_PASS=[redacted]\ndeep/target.txt:3:PIN=[redacted]\n\
                 hard.txt:3:DB_PASS=[redacted]\n";
    assert_eq!(search(&world, "PASS|PIN"), found);
}

#[test]
fn a_search_answers_a_right_guess_and_a_wrong_one_alike() {
    let world = world();
    world.write("ws/notes.md", format!("use KEY={KEY} here\n"));
    world.write("ws/fixture.txt", private_key());
    for (right, wrong) in [
        ("KEY=sk-a", "KEY=sk-b"),
        ("PASS=z", "PASS=y"),
        ("^Ab3", "^Ab4"),
        ("=.{42}", "=.{52}"),
    ] {
        for rest in ["", ".*", "|redacted", r"|=\[", r"|=\B", "|PORT"] {
            assert_eq!(
                search(&world, &format!("{right}{rest}")),
                search(&world, &format!("{wrong}{rest}"))
            );
        }
    }
    for pattern in ["use", r"KEY=\S+ here", r"use KEY=\B"] {
        assert_eq!(
            search(&world, pattern),
            "notes.md:1:use KEY=[redacted] here\n"
        );
    }
}

#[test]
fn no_page_or_cut_splits_a_secret() {
    let world = world();
    world.write("ws/fixture.txt", private_key());
    let page = value(world.call(
        "file_read",
        json!({ "path": "fixture.txt", "offset": 31, "limit": 1 }),
    ));
    assert_eq!(page, "[redacted]\n[more lines follow, from offset 32]");

    // Keys lie back to back, so every cut and every chunk's end falls in one.
    for count in [2_000, 8_000] {
        world.write("ws/keys.log", format!("{KEY},").repeat(count));
        for text in [read(&world, "keys.log"), search(&world, ",")] {
            let shown: String = text
                .lines()
                .filter(|line| !line.contains("left out"))
                .collect();
            let mut rest = shown.trim_start_matches("keys.log:1:").chars();
            assert!(
                shown.contains("[redacted],[redacted]")
                    && rest.all(|letter| "[redacted],…".contains(letter))
            );
        }
    }
    let all = value(world.call("file_read", json!({ "path": "keys.log", "limit": 1 })));
    assert!(all.contains(&format!(
        "[{} bytes left out",
        8_000 * "[redacted],".len() - 65_536
    )));
}

#[test]
fn an_edit_answers_a_right_guess_and_a_wrong_one_alike() {
    let world = world();
    for (right, wrong) in [("KEY=sk-a", "KEY=sk-b"), ("zq7", "zq8"), ("q", "x")] {
        assert_eq!(
            error(edit(&world, ".env", right, "")),
            error(edit(&world, ".env", wrong, ""))
        );
    }
    assert!(error(edit(&world, ".env", "PASS=[red", "")).contains("part of a [redacted]"));
    assert_eq!(world.read("ws/.env"), dotenv());
}

#[test]
fn no_change_brings_a_kept_value_into_view() {
    let world = world();
    for (old, new) in [
        ("DB_PASS", "NOTE"),
        ("DB_PASS=", ""),
        ("DB_PASS=", "DB_PASS=\n"),
        ("PASS=", "PASS=x #"),
    ] {
        assert!(
            error(edit(&world, ".env", old, new)).contains("would no longer be hidden"),
            "{new}"
        );
    }
    assert!(
        error(edit(
            &world,
            ".env",
            "DB_PASS=[redacted]",
            "NOTE=[redacted]"
        ))
        .contains("stands for a hidden value")
    );
    assert!(
        error(write(&world, ".env", "NOTE=[redacted]\n")).contains("stands for a hidden value")
    );
    assert_eq!(world.read("ws/.env"), dotenv());

    // This process would still know the key's lines, but the next would not.
    world.write("ws/server.pem", private_key());
    assert!(
        error(edit(&world, "server.pem", "BEGIN PRIVATE", "BEGIN PUBLIC"))
            .contains("no longer be hidden")
    );
}

#[test]
fn a_secret_file_is_edited_around_its_values() {
    let world = world();
    fs::hard_link(world.path("ws/.env"), world.path("ws/hard.txt")).unwrap();
    value(edit(&world, ".env", "PORT=3000", "PORT=80"));
    value(edit(
        &world,
        "hard.txt",
        "DB_PASS=[redacted]\n",
        "DB_PASS=[redacted]\nDEBUG=1\n",
    ));
    value(edit(&world, ".env", "API_KEY", "MAIL_KEY"));
    assert_eq!(
        world.read("ws/.env"),
        format!("PORT=80\nMAIL_KEY={KEY}\nDB_PASS=zq7\nDEBUG=1\n")
    );
    assert_eq!(read(&world, "hard.txt"), read(&world, ".env"));
    value(edit(&world, ".env", "DB_PASS=[redacted]", "DB_PASS=other"));
    assert!(world.read("ws/.env").contains("DB_PASS=other\n"));
}

#[test]
fn writing_back_what_was_read_keeps_the_real_values() {
    let world = world();
    world.write(
        "ws/app.py",
        format!(
            "# [redacted] is a word\nkey = '{KEY}'\npem = '''{}'''\n",
            private_key()
        ),
    );
    for path in [".env", "app.py"] {
        let before = world.read(&format!("ws/{path}"));
        value(write(
            &world,
            path,
            &format!("# top\n{}# end\n", read(&world, path)),
        ));
        assert_eq!(
            world.read(&format!("ws/{path}")),
            format!("# top\n{before}# end\n")
        );
    }
    value(write(
        &world,
        ".env",
        "DB_PASS=[redacted]\nAPI_KEY=[redacted]\n",
    ));
    assert_eq!(
        world.read("ws/.env"),
        format!("DB_PASS=zq7\nAPI_KEY={KEY}\n")
    );
}

#[test]
fn a_secret_from_the_environment_survives_a_write_too() {
    let world = World::new(FULL);
    world.write("ws/run.sh", format!("call --with {KEY}\n"));
    let call = |tool: &str, args: Value| {
        let request = format!("{}\n", json!({ "tool": tool, "args": args }));
        finish(
            world
                .command(&["--json", "call"])
                .env("OPENAI_API_KEY", KEY),
            request,
        )
        .json()
    };
    let text = value(call("file_read", json!({ "path": "run.sh" })));
    assert_eq!(text, "call --with [redacted]\n");
    value(call(
        "file_write",
        json!({ "path": "run.sh", "content": format!("set -e\n{text}") }),
    ));
    assert_eq!(
        world.read("ws/run.sh"),
        format!("set -e\ncall --with {KEY}\n")
    );
}

#[test]
fn a_mark_whose_value_is_unclear_is_refused() {
    let world = world();
    world.write(
        "ws/credentials",
        "[prod]\npassword = one1\n[dev]\npassword = two2\n",
    );
    let renamed = "[one]\npassword = [redacted]\n[other]\npassword = [redacted]\n";
    assert!(error(write(&world, "credentials", renamed)).contains("use file_edit"));
    value(write(
        &world,
        "credentials",
        "[dev]\npassword = [redacted]\n[prod]\npassword = [redacted]\n",
    ));
    assert_eq!(
        world.read("ws/credentials"),
        "[dev]\npassword = two2\n[prod]\npassword = one1\n"
    );

    assert!(error(write(&world, ".env.local", MASKED)).contains("stands for a hidden value"));
    assert!(
        value(write(&world, "copy.txt", MASKED)).contains("[redacted] was written as plain text")
    );
    world.configure(&format!("{FULL}[files]\nmax_edit_bytes = 10"));
    assert!(error(write(&world, ".env", MASKED)).contains("files.max_edit_bytes"));
    assert_eq!(world.read("ws/.env"), dotenv());
}

#[test]
fn the_approver_sees_a_masked_diff() {
    let world = World::new("");
    world.write("ws/.env", "PIN=41\nPORT=1\n");
    let record = approve(
        &world,
        "file_edit",
        json!({ "path": ".env", "old": "=1", "new": "=2" }),
        |question| {
            assert!(
                question
                    .preview
                    .ends_with("\n PIN=[redacted]\n-PORT=1\n+PORT=2\n"),
                "{}",
                question.preview
            );
        },
    );
    assert!(record.ok() && world.read("ws/.env") == "PIN=41\nPORT=2\n");
}
