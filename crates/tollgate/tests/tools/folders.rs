//! `file_delete` of a folder, and the folder and time limit of `shell_exec`.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::changes::approve;
use super::{FULL, error, value};
use crate::common::World;

#[test]
fn a_folder_goes_whole_but_nothing_behind_a_link() {
    let world = World::new(FULL);
    world.write("ws/old/deep/er/f", "12345");
    world.write("ws/kept/f", "");
    world.write("outside/f", "");
    symlink("../../outside", world.path("ws/old/out")).unwrap();
    for path in ["link", "link/", "link/."] {
        symlink("kept", world.path("ws/link")).unwrap();
        value(world.call("file_delete", json!({ "path": path })));
        assert!(!world.path("ws/link").is_symlink(), "{path}");
    }
    let record = approve(
        &world,
        "file_delete",
        json!({ "path": "old" }),
        |question| {
            let end = "2 files and 2 folders, 18 bytes]\n-deep/ (1 file)\n-out (only the link)";
            assert!(question.preview.ends_with(end), "{}", question.preview);
        },
    );
    assert_eq!(
        record.value,
        "Deleted old, which held 2 files and 2 folders, 18 bytes."
    );
    assert!(record.approved_by.is_some() && !world.path("ws/old").exists());
    assert!(world.path("outside/f").exists() && world.path("ws/kept/f").exists());
}

#[test]
fn an_approval_does_not_cover_what_came_into_the_folder_later() {
    let world = World::new("");
    world.write("ws/old/deep/f", "");
    let record = approve(&world, "file_delete", json!({ "path": "old" }), |_| {
        world.write("ws/old/deep/mine", "");
    });
    assert!(record.error().unwrap().contains("it changed"));
    assert!(world.path("ws/old/deep/f").exists());
}

#[test]
fn a_folder_that_must_stay_loses_nothing() {
    let world = World::new(&format!(
        "{FULL}[workspace]\nworkspace_only = false\nforbidden_paths = ['closed/z', 'dangling/z']"
    ));
    let folders = [
        "closed",
        "dangling",
        "locked",
        "repo",
        "../outside",
        "own",
        "flat",
    ];
    for folder in folders {
        world.write(&format!("ws/{folder}/a"), "");
    }
    world.write("ws/closed/z", "");
    symlink("nowhere", world.path("ws/dangling/z")).unwrap();
    world.write("ws/locked/z/f", "");
    let lock = |mode| set_permissions(world.path("ws/locked/z"), Permissions::from_mode(mode));
    lock(0o555).unwrap();
    world.write("ws/repo/.git/HEAD", "ref: refs/heads/main\n");
    for name in ["config", "objects/f", "refs/f"] {
        world.write(&format!("ws/repo/.git/{name}"), "");
    }
    std::fs::rename(world.path("config.toml"), world.path("ws/own/config.toml")).unwrap();
    symlink("ws/own/config.toml", world.path("config.toml")).unwrap();
    for (path, cause) in [
        ("closed", "forbidden path"),
        ("dangling", "forbidden path"),
        ("own", "forbidden path"),
        ("locked", "read-only"),
        ("repo", "what git runs"),
        ("../outside", "outside the workspace"),
        (".", "must stay"),
    ] {
        let refusal = error(world.call("file_delete", json!({ "path": path })));
        assert!(refusal.contains(cause), "{path}: {refusal}");
    }
    let flat = json!({ "path": "flat", "recursive": false });
    assert!(error(world.call("file_delete", flat)).contains("not empty"));
    for folder in folders {
        assert!(world.path(&format!("ws/{folder}/a")).exists(), "{folder}");
    }
    lock(0o755).unwrap();
}

#[test]
fn a_command_starts_in_its_folder_whatever_that_is_called() {
    let world = World::new(FULL);
    for cwd in ["sub", "it's $(echo x) *", "-", "-P", "~x", "two\nlines"] {
        world.write(&format!("ws/{cwd}/f"), cwd);
        let reply = world.call("shell_exec", json!({ "command": "cat f", "cwd": cwd }));
        assert_eq!(value(reply), cwd);
    }
    let args = json!({ "command": "true; touch made", "cwd": "missing" });
    let reply = world.call("shell_exec", args);
    assert!(
        reply["stderr"].as_str().unwrap().contains("missing"),
        "{reply}"
    );
    assert!(reply["ok"] == false && !world.path("ws/made").exists());

    let args = json!({ "command": "touch made", "workdir": "sub" });
    let record = approve(&world, "shell_exec", args, |question| {
        assert_eq!(question.preview, "cd sub && touch made");
    });
    assert_eq!(record.target(), Some("cd sub && touch made"));
    assert!(record.approved_by.is_some() && world.path("ws/sub/made").exists());
}

#[test]
fn the_folder_is_judged_like_a_cd() {
    let world = World::new(&format!(
        "{FULL}[workspace]\nforbidden_paths = ['sub/closed']"
    ));
    world.write("ws/sub/closed/f", "");
    world.write("ws/.git/hooks/f", "");
    symlink("../home", world.path("ws/away")).unwrap();
    for (cwd, command, verdict) in [
        ("sub", "cat ../a.txt", "allow"),
        ("sub", "cat ../../x", "block"),
        ("sub", "cat closed/f", "block"),
        ("sub/closed", "ls", "block"),
        ("..", "ls", "block"),
        ("~", "ls", "block"),
        ("~/.ssh", "ls", "block"),
        ("away", "ls", "block"),
        (".git/hooks", "echo x > pre-commit", "ask"),
    ] {
        let given = world.check("shell_exec", json!({ "command": command, "cwd": cwd }));
        let line = format!("cd {cwd} && {command}");
        assert_eq!(given, world.check("shell_exec", json!({ "command": line })));
        assert_eq!(given["verdict"], verdict, "{line}: {given}");
    }
    let nul = world.check("shell_exec", json!({ "command": "ls", "cwd": "a\0b" }));
    assert_eq!(nul["verdict"], "block");
}

#[test]
fn a_call_can_shorten_the_time_limit_but_not_lengthen_it() {
    for (limit, asked, setting) in [
        (100, 1, "the call's timeout_secs"),
        (1, u64::MAX, "shell.timeout_secs"),
    ] {
        let world = World::new(&format!("[shell]\ntimeout_secs = {limit}"));
        let args = json!({ "command": "sleep 50", "timeout_secs": asked });
        let expected = format!("timed out after 1s ({setting})");
        assert_eq!(error(world.call("shell_exec", args)), expected);
    }
}
