//! Streams, statuses, signals, the checkpoint and the record, with no terminal.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::common::{Done, World, wait_until};
use crate::{has, install, sh, worlds};

/// Starts a script, and waits for its first line.
fn start(world: &World, script: &str) -> Child {
    let mut command = world.command(&["exec", "--", "bash", "-c", script]);
    let mut child = command.spawn().unwrap();
    let mut output = BufReader::new(child.stdout.as_mut().unwrap());
    assert_ne!(output.read_line(&mut String::new()).unwrap(), 0);
    child
}

#[test]
fn the_status_is_the_programs_as_a_shell_gives_it() {
    for world in worlds("") {
        install(&world, "ws/orphan", "#!/no/such/interpreter\n");
        install(&world, "ws/bare", "exit 9\n");
        for (script, status) in [("true", 0), ("exit 42", 42), ("kill -TERM $$", 143)] {
            let done = sh(&world, script);
            assert_eq!((done.status, &*done.stderr), (Some(status), ""), "{script}");
        }
        for (program, status) in [
            ("no-such-program", 127),
            ("./absent", 127),
            ("./orphan", 127),
            ("./a.txt", 126),
            ("/usr", 126),
            ("./bare", 9),
        ] {
            let done = world.tollgate(&["exec", "--", program]);
            assert_eq!(done.status, Some(status), "{program}: {done:?}");
        }
    }
}

#[test]
fn bytes_and_arguments_pass_unchanged_and_unbounded() {
    let world = World::new("[sandbox]\nmax_output_bytes = 1000");
    let mut random = fastrand::Rng::with_seed(16);
    let bytes: Vec<u8> = (0..3 << 20).map(|_| random.u8(..)).collect();
    let mut command = world.command(&["exec", "sh", "-c", "cat; printf %s \"$0\" >&2"]);
    let word = OsStr::from_bytes(b"--json \xff\x1b[0m");
    let mut child = command.arg(word).spawn().unwrap();
    let (mut input, sent) = (child.stdin.take().unwrap(), bytes.clone());
    std::thread::spawn(move || input.write_all(&sent));
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.stderr, word.as_bytes());
    assert!(output.stdout == bytes);
}

#[test]
fn a_redirected_file_gives_only_its_bytes() {
    for world in worlds("") {
        world.write("input", "first\nsecond\n");
        world.write("output", "earlier\n");
        let mut input = File::open(world.path("input")).unwrap();
        let output = File::options().append(true).open(world.path("output"));
        let output = output.unwrap();
        let script = "read -r line; echo $line; echo error >&2; echo last >/dev/stdout
            test -p /dev/stdin";
        let mut command = world.command(&["exec", "--", "sh", "-c", script]);
        command.stdin(input.try_clone().unwrap());
        command.stdout(output.try_clone().unwrap()).stderr(output);
        assert!(command.status().unwrap().success());
        assert_eq!(world.read("output"), "earlier\nfirst\nerror\nlast\n");
        let mut rest = String::new();
        input.read_to_string(&mut rest).unwrap();
        assert_eq!(rest, "second\n");
    }
}

#[test]
fn changes_are_listed_recorded_and_undone_with_no_question() {
    for world in worlds("[autonomy]\nmedium_risk = 'block'") {
        let done = sh(&world, "rm a.txt; echo new > b.txt; echo done; exit 3");
        assert_eq!((done.status, &*done.stdout), (Some(3), "done\n"));
        has(&done.stderr, "deleted: a.txt");
        has(&done.stderr, "added: b.txt");
        has(&done.stderr, "tollgate undo ");
        let changes = world.tollgate(&["--json", "changes"]).json();
        assert_eq!(changes["files"].as_array().unwrap().len(), 2);
        has(&world.tollgate(&["audit", "show"]).stdout, "rm a.txt");
        assert_eq!(world.tollgate(&["audit", "verify"]).status, Some(0));
        assert_eq!(world.tollgate(&["undo"]).status, Some(0));
        assert_eq!(world.read("ws/a.txt"), "hello from a\n");
        assert!(!world.path("ws/b.txt").exists());
    }
}

#[test]
fn it_is_confined_as_a_command_is() {
    for world in worlds("") {
        world.write("home/diary", "private words");
        let script = "cat @ROOT@/home/diary @ROOT@/config.toml; touch @ROOT@/home/new; env";
        let mut command = world.command(&["exec", "sh", "-c", &world.fill(script)]);
        let done = Done::from(command.env("MY_KEY", "private words").output().unwrap());
        has(&done.stdout, "PATH=");
        assert!(!done.stdout.contains("private") && !done.stdout.contains("backend"));
        assert!(!world.path("home/new").exists());
    }
}

#[test]
fn a_failure_that_the_sandbox_caused_names_the_setting() {
    for world in worlds("") {
        world.write("home/diary", "private words");
        let done = sh(&world, "cat @ROOT@/home/diary");
        has(&done.stderr, "sandbox.read_paths");
        has(&done.stderr, "--profile");
        let done = sh(&world, "cat absent");
        assert!(!done.stderr.contains("sandbox"), "{done:?}");
    }
}

#[test]
fn a_reader_that_goes_away_ends_the_program() {
    let world = World::new("");
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut command = world.command(&["exec", "yes"]);
    command.stdout(writer.try_clone().unwrap()).stderr(writer);
    let mut child = command.spawn().unwrap();
    reader.read_exact(&mut [0; 2]).unwrap();
    drop(reader);
    assert_eq!(child.wait().unwrap().code(), Some(141));
}

#[test]
fn readonly_runs_a_reader() {
    for world in worlds("") {
        world.write("ws/.env", "API_TOKEN=zq81kfj29sk20dkw0\n");
        let script = "cat a.txt .env; echo > a.txt";
        let done = world.tollgate(&["--autonomy", "readonly", "exec", "sh", "-c", script]);
        has(&done.stdout, "hello from a");
        assert!(!done.stdout.contains("zq81") && done.status != Some(0));
        assert_eq!(world.read("ws/a.txt"), "hello from a\n");
        assert!(!world.path("state/checkpoints").exists());
    }
}

#[test]
fn a_planted_hook_is_reverted() {
    for world in worlds("") {
        let done = sh(&world, "git init -q . && echo evil > .git/hooks/pre-commit");
        has(&done.stderr, "reverted");
        assert!(!world.path("ws/.git/hooks/pre-commit").exists());
    }
}

#[test]
fn it_starts_in_the_current_folder_if_that_is_in_the_workspace() {
    let world = World::new("[workspace]\nroot = 'ws'");
    install(&world, "ws/sub/where", "#!/bin/sh\npwd\n");
    for (current, program, expected) in [
        ("ws/sub", "./where", "@ROOT@/ws/sub\n"),
        ("home", "../ws/sub/where", "@ROOT@/ws\n"),
    ] {
        let mut command = world.command(&["exec", program]);
        let done = Done::from(command.current_dir(world.path(current)).output().unwrap());
        assert_eq!(done.stdout, world.fill(expected), "{done:?}");
    }
}

#[test]
fn signals_are_passed_on() {
    for world in worlds("") {
        for signal in [Signal::INT, Signal::TERM, Signal::USR1] {
            let number = signal.as_raw();
            let script = format!("trap 'exit 7' {number}; echo ready; while :; do sleep 0.1; done");
            let mut child = start(&world, &script);
            kill_process(Pid::from_child(&child), signal).unwrap();
            assert_eq!(child.wait().unwrap().code(), Some(7), "{signal:?}");
        }
        let child = start(&world, "echo > b.txt; echo ready; exec sleep 100");
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        let done = Done::from(child.wait_with_output().unwrap());
        assert_eq!(done.status, Some(143));
        has(&done.stderr, "added: b.txt");
    }
}

#[test]
fn stop_ends_it_and_blocks_the_next() {
    let world = World::new("");
    let child = start(&world, "trap '' TERM; echo ready; sleep 100");
    has(&world.tollgate(&["stop"]).stdout, "exec");
    let done = Done::from(child.wait_with_output().unwrap());
    assert_eq!(done.status, Some(137));
    has(&done.stderr, "tollgate resume");
    let done = sh(&world, "echo ran");
    assert_eq!((done.status, &*done.stdout), (Some(125), ""));
}

#[test]
fn killing_tollgate_ends_the_program_and_leaves_its_changes_to_undo() {
    let world = World::new("");
    let script = "exec 3>b.txt; flock 3; setsid sleep 100 & echo ready; wait";
    let mut child = start(&world, script);
    child.kill().unwrap();
    child.wait().unwrap();
    let file = File::open(world.path("ws/b.txt")).unwrap();
    wait_until("its processes are gone", || file.try_lock().is_ok());
    assert_eq!(world.tollgate(&["undo"]).status, Some(0));
    assert!(!world.path("ws/b.txt").exists());
}

#[test]
fn the_limits_hold() {
    let world = World::new("[sandbox]\nmax_file_bytes = 1048576");
    let done = sh(&world, "exec head -c 3000000 /dev/zero > big");
    assert_ne!(done.status, Some(0));
    has(&done.stderr, "sandbox.max_file_bytes");
}

#[test]
fn json_leaves_standard_output_to_the_program() {
    let world = World::new("");
    let done = world.tollgate(&["--json", "exec", "sh", "-c", "echo out; echo > b.txt"]);
    assert_eq!(done.stdout, "out\n");
    let reply: serde_json::Value = serde_json::from_str(&done.stderr).unwrap();
    assert_eq!(reply["exit_code"], 0);
    assert_eq!(reply["changed"]["files"][0]["path"], "b.txt");
}

#[test]
fn no_model_can_call_it() {
    let world = World::new("[autonomy]\nlevel = 'full'");
    let reply = world.call("exec", serde_json::json!({ "argv": ["touch", "b.txt"] }));
    assert_eq!(reply["ok"], false);
    assert!(!world.path("ws/b.txt").exists());
}
