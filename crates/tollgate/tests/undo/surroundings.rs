//! Undo with each kind of writer, and where it meets a person, permissions or a full disk.

use std::process::{Command, Stdio};

use serde_json::json;

use super::rig::{agent, assert_tree, changes, job, person, tree, undo, world};

#[test]
#[ignore = "needs Landlock"]
fn a_command_under_landlock_is_taken_back() {
    let world = world("sandbox.backend = 'landlock'");
    let before = tree(&world);
    assert_eq!(agent(&world, "mv a.txt b; mkdir d")["sandbox"], "landlock");
    undo(&world, &[], 0);
    assert_tree(&world, &before, "Landlock");
}

#[test]
fn an_action_is_taken_back() {
    let world = world("actions.wipe = { description = 'Wipe', command = ['rm', 'a.txt'] }");
    assert_eq!(world.call("wipe", json!({}))["ok"], true);
    assert!(!world.path("ws/a.txt").exists());
    undo(&world, &[], 0);
    assert_eq!(world.read("ws/a.txt"), "hello from a\n");
}

#[test]
fn read_only_files_and_folders_come_back() {
    let world = world("");
    person(&world, "mkdir -p d/e; echo 1 > d/e/f; chmod -R a-w d");
    let before = tree(&world);
    agent(&world, "chmod -R u+w d; rm -r d");
    undo(&world, &[], 0);
    assert_tree(&world, &before, "read-only");
    person(&world, "chmod -R u+w d");
}

#[test]
fn what_was_made_unreadable_comes_back_by_force() {
    let world = world("");
    person(&world, "mkdir -p d/e; echo 1 > d/e/f");
    let before = tree(&world);
    agent(&world, "echo 2 > d/e/f; chmod 000 d a.txt");
    // Root can read it all, and needs no second undo.
    if world.tollgate(&["undo", "--force"]).status != Some(0) {
        undo(&world, &["--force"], 0);
    }
    assert_tree(&world, &before, "unreadable");
}

#[test]
fn an_edit_between_two_calls_of_a_turn_is_not_lost() {
    let world = world("");
    let write =
        |text| json!({ "tool": "file_write", "args": { "path": "a.txt", "content": text } });
    // A read takes no checkpoint, and this one lasts until the pipe is closed.
    person(&world, "mkfifo pipe");
    let wait = json!({ "tool": "shell_exec", "args": { "command": "cat pipe" } });
    let replies = [
        json!({ "calls": [write("first\n"), wait, write("second\n")] }),
        json!({ "text": "Done." }),
    ];
    world.write("replay.jsonl", format!("{}\n{}\n", replies[0], replies[1]));
    let mut run = world.command(&["run", "--replay", "../replay.jsonl", "go"]);
    let mut run = run
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    person(&world, "timeout 60 sh -c 'exec 3> pipe; echo mine > a.txt'");
    assert!(run.wait().unwrap().success());

    let edit = changes(&world)[1]["id"].clone();
    assert!(undo(&world, &[], 1).contains("left alone: a.txt"));
    undo(&world, &[edit.as_str().unwrap()], 0);
    assert_eq!(world.read("ws/a.txt"), "mine\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_full_disk_stops_a_call_but_not_the_undo_of_the_one_that_filled_it() {
    let world = world("");
    let before = tree(&world);
    job(&world, "echo x > a.txt; head -c 6000000 /dev/zero > big");
    let script = "$0 call -- 'bash job.sh'; $0 call -- 'echo 1 > ran'; $0 undo; $0 undo --force";
    // The state folder is a small tmpfs, for as long as the script runs.
    let tollgate = world.command(&[]);
    let mut bwrap = Command::new("bwrap");
    bwrap
        .args("--dev-bind / / --size 12000000 --perms 0700 --tmpfs".split(' '))
        .arg(world.path("state"))
        .args(["sh", "-c", script])
        .arg(tollgate.get_program())
        .current_dir(world.path("ws"))
        .env_clear()
        .envs(
            tollgate
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
    let done = bwrap.output().unwrap();
    assert!(done.status.success(), "{done:?}");
    let said = String::from_utf8([done.stdout, done.stderr].concat()).unwrap();
    assert!(
        said.contains("nothing ran") && said.contains("disk is full"),
        "{said}"
    );
    assert!(said.contains("left alone: big"), "{said}");
    assert_tree(&world, &before, "a full disk");
}

#[test]
#[cfg(target_os = "linux")]
fn a_large_first_checkpoint_shows_a_bar_in_a_terminal() {
    use std::io::Read;

    use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

    let world = world("");
    world.write("ws/big", vec![0; 17 << 20]);
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let terminal = openpt(flags).unwrap();
    unlockpt(&terminal).unwrap();
    let mut call = world
        .command(&["call", "--", "echo 1 > b"])
        .env("TERM", "xterm")
        .stderr(ioctl_tiocgptpeer(&terminal, flags).unwrap())
        .spawn()
        .unwrap();
    let mut shown = Vec::new();
    // A terminal whose other side has closed ends in an error.
    _ = std::fs::File::from(terminal).read_to_end(&mut shown);
    assert!(call.wait().unwrap().success());
    let shown = String::from_utf8_lossy(&shown);
    assert!(shown.contains('█') || shown.contains('░'), "{shown}");
}
