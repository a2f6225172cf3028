//! Systems other than Linux: there is no backend, so only unconfined processes run.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tollgate_kernel::{Error, Output, Reason};

use crate::host::{Host, Mode};
use crate::run::{Job, Pipes, Spawn};

#[derive(Default)]
pub(crate) struct Backends {}

#[derive(Default)]
pub(crate) struct Setup {}

impl Backends {
    pub(crate) fn diagnose(&self, _: &Host) -> Result<Vec<String>, Error> {
        Err(refusal())
    }

    pub(crate) fn judge(&self, _: &Host, _: Mode) -> Result<Option<Reason>, Error> {
        Err(refusal())
    }

    pub(crate) fn run(&self, _: &Host, _: &Job<'_>) -> Result<Output, Error> {
        Err(refusal())
    }
}

fn refusal() -> Error {
    crate::rules::unsupported_system().into()
}

/// Runs the process, ends its process group, and returns its status as a shell reports it.
pub(crate) fn keep(spawn: &Spawn, pipes: &Pipes) -> io::Result<i32> {
    let Spawn {
        program,
        argv,
        environment,
        folder,
        setup: Setup {},
    } = spawn;
    let mut command = Command::new(program);
    command
        .args(argv.iter().skip(1))
        .env_clear()
        .envs(environment)
        .current_dir(folder)
        .process_group(0);
    command
        .stdin(Stdio::null())
        .stdout(pipes.stdout.try_clone()?)
        .stderr(pipes.stderr.try_clone()?);
    let mut child = command.spawn()?;
    let (pid, moment) = (
        Pid::from_child(&child),
        Timespec {
            tv_sec: 0,
            tv_nsec: 2_000_000,
        },
    );
    // It is not reaped yet, so that the group's number cannot pass to another process.
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let cut = || {
        poll(
            &mut [PollFd::new(&pipes.lifeline, PollFlags::IN)],
            Some(&moment),
        ) == Ok(1)
    };
    while matches!(waitid(WaitId::Pid(pid), peek), Ok(None)) && !cut() {}
    _ = kill_process_group(pid, Signal::KILL);
    let status = child.wait()?;
    Ok(status
        .code()
        .unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
}
