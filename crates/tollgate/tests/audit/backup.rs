//! A state folder that is backed up, or copied, works at another path.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use serde_json::{Value, json};
use tollgate::kernel::Journal;

use super::setup::*;
use crate::common::{Done, World, wait_until};

#[track_caller]
pub(super) fn succeeds(world: &World, args: &[&str]) -> Done {
    let done = world.tollgate(args);
    assert_eq!(done.status, Some(0), "{done:?}");
    done
}

/// A world in which a turn has changed `a.txt` and stored a note.
pub(super) fn used() -> World {
    let world = World::new(FULL);
    let edit = json!({ "path": "a.txt", "old": "hello", "new": "goodbye" });
    let calls = json!([
        { "tool": "file_edit", "args": edit },
        { "tool": "memory_store", "args": { "key": "pump", "value": "runs at dawn" } },
    ]);
    let done = world.replay(
        &["Say goodbye, and note that the pump runs at dawn"],
        &[json!({ "calls": calls }), json!({ "text": "Done." })],
    );
    assert_eq!(done.status, Some(0), "{done:?}");
    world
}

pub(super) fn back_up(world: &World) -> String {
    let file = world.fill("@ROOT@/backup.tar.gz");
    succeeds(world, &["backup", &file]);
    file
}

fn restored(file: &str, config: &str) -> World {
    let world = World::new(config);
    succeeds(&world, &["restore", file]);
    world
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o7777
}

#[test]
fn all_that_lasts_comes_back_and_only_its_owner_can_read_it() {
    let old = used();
    let long = format!("homes/agent/{}/package.lock", "folder".repeat(30));
    let kept = [
        "gateway.token",
        "logins/mail.json",
        "limits/pump.json",
        "sensors/air.log",
        "stopped",
        &long,
    ];
    let left_out = [
        "caches/npm/a",
        "serve.lock",
        "limits/pump.lock",
        "git/running/a/record.json",
        "homes/agent/.cache/a",
    ];
    for name in kept.iter().chain(&left_out) {
        old.write(&format!("state/{name}"), name);
    }
    old.write("state/homes/agent/run", vec![7; 5 << 20]);
    chmod(&old, "state/homes/agent/run", 0o4755);
    let _socket = UnixListener::bind(old.path("state/socket")).unwrap();
    symlink(old.path("config.toml"), old.path("state/homes/agent/link")).unwrap();

    let file = old.fill("@ROOT@/backup.tar.gz");
    assert!(
        succeeds(&old, &["backup", &file])
            .stderr
            .contains("homes/agent/link")
    );
    let new = restored(&file, FULL);
    for name in kept {
        assert_eq!(new.read(&format!("state/{name}")), name);
    }
    for name in left_out
        .iter()
        .chain(&["socket", "homes/agent/link", "restore.tmp"])
    {
        assert!(
            new.path("state").join(name).symlink_metadata().is_err(),
            "{name}"
        );
    }
    assert_eq!(new.read("state/homes/agent/run").len(), 5 << 20);
    let modes = [
        "",
        "logins",
        "homes/agent/run",
        "receipts.key",
        "logins/mail.json",
    ];
    let modes = modes.map(|name| mode(&new.path("state").join(name)));
    assert_eq!(
        (modes, mode(file.as_ref())),
        ([0o700, 0o700, 0o700, 0o600, 0o600], 0o600)
    );
    assert_eq!(verify(&new, &[]), verify(&old, &[]));
    assert!(succeeds(&new, &["memory", "list"]).stdout.contains("pump"));
}

#[test]
fn checkpoints_and_sessions_follow_a_workspace_only_when_told() {
    let old = used();
    let file = back_up(&old);
    let moved = format!("{}=..", old.root.display());
    let new = World::new(FULL);
    new.write("ws/a.txt", "goodbye from a\n");
    let wrong = new.tollgate(&["restore", &file, "--moved", "/elsewhere=."]);
    assert!(wrong.stderr.contains(&old.fill("@ROOT@/ws")) && !new.path("state").exists());

    succeeds(&new, &["restore", &file, "--moved", &moved]);
    let resumed = new.replay(&["--continue", "And?"], &[json!({ "text": "No more." })]);
    assert_eq!(resumed.status, Some(0), "{resumed:?}");
    succeeds(&new, &["undo"]);
    assert_eq!(
        [new.read("ws/a.txt"), old.read("ws/a.txt")],
        ["hello from a\n", "goodbye from a\n"]
    );

    fs::remove_dir_all(old.path("ws")).unwrap();
    let untold = World::new(FULL);
    let reply = succeeds(&untold, &["--json", "restore", &file]).json();
    assert_eq!(reply["absent_workspaces"], json!([old.path("ws")]));
    assert_eq!(untold.tollgate(&["undo"]).status, Some(1));
}

#[test]
fn a_backup_of_a_folder_that_is_being_written_is_whole() {
    let old = audited("audit_max_bytes = 65536\n");
    let mut database = rusqlite::Connection::open(old.path("pairs.db")).unwrap();
    database
        .execute_batch("CREATE TABLE pairs (n); PRAGMA journal_mode = wal")
        .unwrap();
    fs::create_dir(old.path("state")).unwrap();
    symlink(old.path("pairs.db"), old.path("state/pairs.db")).unwrap();
    let (is_over, written) = (AtomicBool::new(false), AtomicU64::new(0));
    let backups = std::thread::scope(|scope| {
        let (old, is_over, written) = (&old, &is_over, &written);
        let database = &mut database;
        scope.spawn(move || {
            let log = log(old).with_max_bytes(Some(65536));
            for seq in (1..20_000).take_while(|_| !is_over.load(Ordering::SeqCst)) {
                log.end(&session("s"), &record(seq, json!({}))).unwrap();
                database
                    .execute("INSERT INTO pairs VALUES (1), (-1)", [])
                    .unwrap();
                written.store(seq, Ordering::SeqCst);
            }
        });
        wait_until("the log has rotated", || {
            written.load(Ordering::SeqCst) > 200
        });
        let backups = ["../1", "../2", "../3"].map(|name| {
            (
                name,
                written.load(Ordering::SeqCst),
                old.tollgate(&["backup", name]),
            )
        });
        is_over.store(true, Ordering::SeqCst);
        backups
    });
    for (name, written, done) in backups {
        assert_eq!(done.status, Some(0), "{done:?}");
        let file = old.path("ws").join(name);
        let new = restored(
            file.to_str().unwrap(),
            "receipts.key_file = 'state/from-config/audit.key'",
        );
        assert!(verify(&new, &[])["first"].as_u64() > Some(1));
        let copy = rusqlite::Connection::open(new.path("state/pairs.db")).unwrap();
        let sql = "SELECT count(*), sum(n) FROM pairs";
        let (rows, sum): (u32, i64) = copy.query_row(sql, [], |row| row.try_into()).unwrap();
        assert!(u64::from(rows) >= 2 * written && sum == 0);
    }
}

#[test]
fn a_key_and_a_log_outside_the_folder_are_saved_too() {
    let old = audited("audit_log = 'calls.log'\n");
    old.call("file_read", json!({ "path": "a.txt" }));
    old.write("state/gateway.token", "");
    let new = World::new(
        "[receipts]\nkey_file = 'state/from-config/audit.key'\naudit_log = 'state/from-config/audit.jsonl'",
    );
    let notes = succeeds(&new, &["restore", &back_up(&old)]).stderr;
    assert!(notes.contains("receipts.key_file") && notes.contains("receipts.audit_log"));
    assert_eq!(
        verify(&restored(&back_up(&new), &new.read("config.toml")), &[]),
        verify(&old, &[])
    );
}

#[test]
fn it_replaces_only_a_backup_and_only_with_a_whole_one() {
    let world = used();
    for (file, words) in [
        ("a.txt", "is not a backup"),
        ("../state/b", "in the state folder"),
    ] {
        let done = world.tollgate(&["backup", file]);
        assert!(
            done.status == Some(1) && done.stderr.contains(words),
            "{done:?}"
        );
    }
    assert_eq!(world.read("ws/a.txt"), "goodbye from a\n");
    assert!(
        succeeds(&world, &["backup", "here"])
            .stderr
            .contains("move it away")
    );
    back_up(&world);
    let good = fs::read(back_up(&world)).unwrap();
    world.write("state/memory.db", "damaged".repeat(1000));
    let done = world.tollgate(&["backup", "../backup.tar.gz"]);
    assert!(
        done.status == Some(1) && done.stderr.contains("memory.db"),
        "{done:?}"
    );
    assert_eq!(fs::read(world.path("backup.tar.gz")).unwrap(), good);
    assert!(!world.path("backup.tar.gz.partial").exists());
}

#[test]
fn a_moved_folder_works_with_the_config_of_this_init_and_of_the_earlier_one() {
    for earlier in [false, true] {
        let old = World::new("");
        fs::remove_file(old.path("config.toml")).unwrap();
        succeeds(&old, &["init"]);
        if earlier {
            let named = "key_file = \"@ROOT@/state/receipts.key\"";
            old.configure(
                &old.read("config.toml")
                    .replace("# key_file = \"...\"", named),
            );
        }
        assert_eq!(
            old.read("config.toml").contains(old.root.to_str().unwrap()),
            earlier
        );
        old.call("file_read", json!({ "path": "a.txt" }));
        let new = World::new(&old.read("config.toml"));
        fs::rename(old.path("state"), new.path("state")).unwrap();
        assert_eq!(
            new.call("file_read", json!({ "path": "a.txt" }))["ok"],
            true
        );
        assert_eq!(show(&new, &[]).len(), 2);
    }
}

#[test]
fn the_default_key_does_not_stand_in_for_one_that_was_lost() {
    let world = World::new("receipts.key_file = '@ROOT@/stick/receipts.key'");
    succeeds(&world, &["audit", "key", "--create"]);
    succeeds(
        &world,
        &["audit", "key", "--create", "../state/receipts.key"],
    );
    let call: Value = read("a.txt");
    succeeds(&world, &["call", &call.to_string()]);
    fs::remove_dir_all(world.path("stick")).unwrap();
    let done = world.tollgate(&["call", &call.to_string()]);
    assert!(
        done.status == Some(2) && done.stderr.contains("stick/receipts.key"),
        "{done:?}"
    );
}
