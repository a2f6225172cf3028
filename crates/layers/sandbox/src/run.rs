//! Runs a process to its end, under limits on time and output.

use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tollgate_kernel::{Cancel, Error, Exit, Output, Process, Redactor};
use tollgate_text::Clip;

use crate::environment::{self, Environment};
use crate::host::{Host, Mode};
use crate::os;
use crate::secrecy::Secrecy;
use crate::settings::Settings;

/// A process that has been permitted.
pub(crate) struct Job<'a> {
    pub(crate) process: &'a Process,
    pub(crate) mode: Mode,
    pub(crate) cancel: &'a Cancel,
    /// `None` for the sandbox's own commands, whose output goes to nobody.
    pub(crate) secrecy: Option<Secrecy<'a>>,
}

/// Exactly what to start.
pub(crate) struct Spawn {
    pub(crate) program: PathBuf,
    pub(crate) argv: Vec<OsString>,
    pub(crate) environment: Environment,
    pub(crate) folder: PathBuf,
    pub(crate) setup: os::Setup,
}

/// The process's side of its pipes.
pub(crate) struct Pipes {
    pub(crate) stdout: PipeWriter,
    pub(crate) stderr: PipeWriter,
    /// Its other end closes when the process is to be ended, or the runtime dies.
    pub(crate) lifeline: PipeReader,
}

pub(crate) struct Finished {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) exit_code: i32,
    /// Why it was cut short, if it was.
    pub(crate) stopped: Option<String>,
}

impl Job<'_> {
    /// The process as it is, with no confinement yet.
    pub(crate) fn spawn(&self, host: &Host, scratch: &Path) -> Result<Spawn, Error> {
        let name = self
            .process
            .argv
            .first()
            .ok_or_else(|| Error::new("the command names no program"))?;
        if self.process.argv.iter().any(|word| word.contains('\0')) {
            return Err(Error::new(
                "the command holds a NUL character, which no program can be given",
            ));
        }
        Ok(Spawn {
            program: host.find(name, self.mode)?,
            argv: self.process.argv.iter().map(Into::into).collect(),
            environment: environment::build(host, self.mode, scratch),
            // Many programs load code from the folder that they start in.
            folder: if self.mode == Mode::Outside {
                "/".into()
            } else {
                host.rules.root().to_owned()
            },
            setup: os::Setup::default(),
        })
    }

    /// When this returns, every process that `spawn` led to has ended.
    pub(crate) fn run(&self, spawn: &Spawn, settings: &Settings) -> Result<Finished, Error> {
        self.watch(spawn, settings)
            .map_err(|error| Error::new(format!("cannot run {:?}: {error}", spawn.program)))
    }

    fn watch(&self, spawn: &Spawn, settings: &Settings) -> io::Result<Finished> {
        let ((out, stdout), (err, stderr), (lifeline, alive)) =
            (io::pipe()?, io::pipe()?, io::pipe()?);
        let mut streams = [out, err].map(|pipe| Stream {
            pipe: Some(pipe),
            clip: Clip::new(settings.keep_output_bytes),
        });
        let (started, mut stopped) = (Instant::now(), None);
        let exit_code = std::thread::scope(|scope| {
            let mut alive = Some(alive);
            let keep = move || {
                os::keep(
                    spawn,
                    &Pipes {
                        stdout,
                        stderr,
                        lifeline,
                    },
                )
            };
            let keeper = std::thread::Builder::new().spawn_scoped(scope, keep)?;
            while streams.iter().any(|stream| stream.pipe.is_some()) {
                // The pipes stay open for as long as the keeper lives, and longer if they were
                // handed to a daemon.
                let over = keeper.is_finished();
                let quiet = !read_some(&mut streams)?;
                if over && (quiet || stopped.is_some()) {
                    break;
                }
                stopped = stopped
                    .take()
                    .or_else(|| self.reason_to_stop(started, &streams, settings));
                alive.take_if(|_| stopped.is_some());
            }
            keeper
                .join()
                .unwrap_or_else(|_| Err(io::Error::other("its keeper failed")))
        })?;
        let advice = "print less, or raise sandbox.keep_output_bytes";
        let secrets = self
            .secrecy
            .as_ref()
            .map(Secrecy::after_run)
            .unwrap_or_default();
        let [stdout, stderr] =
            streams.map(|stream| secrets.redact(&stream.clip.finish(advice, &secrets)));
        Ok(Finished {
            stdout,
            stderr,
            exit_code,
            stopped,
        })
    }

    fn reason_to_stop(
        &self,
        started: Instant,
        streams: &[Stream],
        settings: &Settings,
    ) -> Option<String> {
        let Process {
            timeout,
            timeout_setting,
            ..
        } = self.process;
        if started.elapsed() >= *timeout {
            return Some(format!("timed out after {timeout:?} ({timeout_setting})"));
        }
        let most = settings.max_output_bytes;
        if streams
            .iter()
            .map(|stream| stream.clip.total())
            .sum::<u64>()
            > most
        {
            return Some(format!(
                "was ended for printing more than {most} bytes (sandbox.max_output_bytes)"
            ));
        }
        self.cancel.check().err().map(|error| error.to_string())
    }
}

struct Stream {
    /// Until it ends.
    pipe: Option<PipeReader>,
    clip: Clip,
}

/// Waits a moment for output, and says whether anything came.
fn read_some(streams: &mut [Stream]) -> io::Result<bool> {
    let open = streams.iter().filter_map(|stream| stream.pipe.as_ref());
    let mut waiting: Vec<PollFd<'_>> = open.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    let patience =
        Timespec::try_from(std::time::Duration::from_millis(50)).map_err(io::Error::other)?;
    rustix::io::retry_on_intr(|| poll(&mut waiting, Some(&patience)))?;
    let ready: Vec<bool> = waiting
        .iter()
        .map(|pipe| !pipe.revents().is_empty())
        .collect();
    let mut buffer = [0; 16 << 10];
    for (stream, _) in streams
        .iter_mut()
        .filter(|stream| stream.pipe.is_some())
        .zip(&ready)
        .filter(|pair| *pair.1)
    {
        match stream
            .pipe
            .as_ref()
            .map_or(Ok(0), |mut pipe| pipe.read(&mut buffer))?
        {
            0 => stream.pipe = None,
            count => stream.clip.push(buffer.get(..count).unwrap_or_default()),
        }
    }
    Ok(ready.contains(&true))
}

impl Finished {
    /// Why it counts as failed, if it does.
    pub(crate) fn failure(&self) -> Option<String> {
        self.stopped.clone().or_else(|| {
            (self.exit_code != 0).then(|| format!("exited with status {}", self.exit_code))
        })
    }

    pub(crate) fn into_output(self, backend: &str) -> Output {
        let (error, mut exit) = (self.failure(), Exit::default());
        (exit.exit_code, exit.stderr, exit.sandbox) = (self.exit_code, self.stderr, backend.into());
        let mut output = Output::new(self.stdout);
        (output.error, output.exit) = (error, Some(exit));
        output
    }
}
