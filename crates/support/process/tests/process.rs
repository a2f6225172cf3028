//! A child can be written to, read, waited for and ended. The suites of the sandbox and of nodes
//! kill the runtime itself.
#![allow(clippy::unwrap_used, reason = "tests")]

use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use tollgate_kernel::{Cancel, Error};
use tollgate_process::{Child, Command, Grace, spawn};
use tollgate_sync::Flag;

fn shell(script: &str) -> Command {
    let argv = vec!["sh".into(), "-c".into(), script.into()];
    let mut command = Command::new("/bin/sh".into(), argv);
    let path = std::env::var_os("PATH").unwrap();
    command.environment.insert("PATH".into(), path);
    command
}

/// Starts a script, and waits for its first line.
fn start(script: &str, grace: Option<Grace>) -> (Child, BufReader<PipeReader>) {
    let mut command = shell(script);
    command.grace = grace;
    let mut child = spawn(command).unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    output.read_line(&mut String::new()).unwrap();
    (child, output)
}

/// It returns only once every process that holds the pipe is gone.
fn rest(output: impl io::Read) -> String {
    io::read_to_string(output).unwrap()
}

#[test]
fn a_child_is_written_to_read_and_waited_for() {
    let mut command = shell("cat; echo $PWD $HOME >&2; exit 3");
    command.stdio = tollgate_process::Stdio::Piped;
    let mut child = spawn(command).unwrap();
    child.stdin.take().unwrap().write_all(b"hello").unwrap();
    assert_eq!(child.wait(&Cancel::default()).unwrap().code(), Some(3));
    assert_eq!(rest(child.stdout.take().unwrap()), "hello");
    assert_eq!(rest(child.stderr.take().unwrap()), "/\n");
    assert_eq!(child.join().unwrap().code(), Some(3));
}

#[test]
fn a_program_that_cannot_start_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let missing = Command::new(folder.path().join("absent"), vec!["absent".into()]);
    let kind = |command| spawn(command).err().unwrap().kind();
    assert_eq!(kind(missing), io::ErrorKind::NotFound);
    assert_eq!(kind(shell("\0")), io::ErrorKind::InvalidInput);
}

#[test]
fn a_cancelled_wait_leaves_the_child_running() {
    let (child, _output) = start("echo; exec sleep 60", None);
    let flag = Flag::default();
    let cancel = Cancel::default().or_when(flag.clone());
    std::thread::spawn(move || flag.set());
    assert_eq!(child.wait(&cancel), Err(Error::Cancelled));
    assert_eq!(child.status(), None);
    assert_eq!(child.join().unwrap().signal(), Some(9));
}

#[test]
fn dropping_a_child_ends_what_it_started() {
    let (child, output) = start("(sleep 20; echo survived) & echo; wait", None);
    drop(child);
    assert_eq!(rest(output), "");
}

#[cfg(target_os = "linux")]
#[test]
fn a_new_session_does_not_escape() {
    let brief = Grace {
        before_term: Duration::ZERO,
        before_kill: Duration::from_millis(10),
    };
    for grace in [None, Some(brief)] {
        let script = "(setsid sh -c 'echo; sleep 20; echo survived' &); exec sleep 60";
        let (child, output) = start(script, grace);
        child.end();
        assert_eq!(rest(output), "");
    }
}

#[test]
fn a_descendant_has_time_to_clean_up_after_its_launcher_has_died() {
    let grace = Grace {
        before_term: Duration::ZERO,
        before_kill: Duration::from_secs(5),
    };
    let server = "trap 'sleep 0.1; echo cleaned; exit' TERM; echo; while :; do sleep 0.1; done";
    let (child, output) = start(&format!("({server}) & wait"), Some(grace));
    child.end();
    assert_eq!(child.wait(&Cancel::default()).unwrap().signal(), Some(15));
    assert_eq!(rest(output), "cleaned\n");
}

#[test]
fn what_ignores_sigterm_is_killed() {
    let grace = Grace {
        before_term: Duration::ZERO,
        before_kill: Duration::from_millis(10),
    };
    let (child, _output) = start("trap '' TERM; echo; sleep 60", Some(grace));
    assert_eq!(child.join().unwrap().signal(), Some(9));
}

#[cfg(target_os = "linux")]
#[test]
fn the_grace_ends_with_the_last_process() {
    let grace = Grace {
        before_term: Duration::MAX,
        before_kill: Duration::MAX,
    };
    let (child, output) = start("echo; (sleep 0.1; echo finished) &", Some(grace));
    assert!(child.join().unwrap().success());
    assert_eq!(rest(output), "finished\n");
}
