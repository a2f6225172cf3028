//! Systems other than Linux: the supervisor is a shell that leads the program's process group.

use std::io::{self, PipeReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Stdio};

use rustix::process::{Resource, setrlimit};

use crate::command::{Command, Grace};
use crate::shared::{Descriptors, State};

/// Runs the program, and returns once its group has been killed.
pub(crate) fn supervise(
    command: Command,
    descriptors: Descriptors,
    state: &State,
) -> io::Result<()> {
    let mut supervisor = start_supervisor(command.grace, descriptors.lifeline)?;
    state.note_supervisor(supervisor.id());
    let [stdin, stdout, stderr] = descriptors.stdio;
    for file in &command.inherit {
        rustix::io::fcntl_setfd(file, rustix::io::FdFlags::empty())?;
    }
    let mut program = process::Command::new(&command.program);
    if let Some(limit) = command.file_size {
        let hook = move || Ok(setrlimit(Resource::Fsize, limit)?);
        #[expect(unsafe_code, reason = "the limit is set in the new process")]
        // SAFETY: the hook makes one system call.
        unsafe {
            program.pre_exec(hook);
        }
    }
    let spawned = program
        .arg0(command.argv.first().cloned().unwrap_or_default())
        .args(command.argv.iter().skip(1))
        .env_clear()
        .envs(&command.environment)
        .current_dir(&command.folder)
        .process_group(supervisor.id().cast_signed())
        .stdin(stdin)
        .stdout(stdout)
        .stderr(stderr)
        .spawn();
    if spawned.is_ok() {
        state.note_start();
    }
    drop(descriptors.started);

    let exit = spawned.and_then(|mut program| program.wait());
    if let Ok(status) = &exit {
        state.note_exit(status.into_raw());
    }
    drop(descriptors.exited);

    state.close_lifeline();
    supervisor.wait()?;
    exit.map(drop)
}

fn start_supervisor(grace: Option<Grace>, lifeline: PipeReader) -> io::Result<process::Child> {
    let gentle_end = match grace {
        Some(grace) => format!(
            "sleep {}; kill -s TERM 0; sleep {};",
            grace.before_term.as_secs_f64(),
            grace.before_kill.as_secs_f64()
        ),
        None => String::new(),
    };
    process::Command::new("/bin/sh")
        .arg("-c")
        .arg(format!(
            "trap '' HUP INT QUIT TERM USR1 USR2; read _; {gentle_end} kill -s KILL 0"
        ))
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .current_dir("/")
        .process_group(0)
        .stdin(lifeline)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}
