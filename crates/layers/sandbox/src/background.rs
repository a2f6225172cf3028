//! Runs a command as a job: under the same policy and limits as any other, but with no call that
//! waits for it.

use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use tollgate_git::Watch as GitWatch;
use tollgate_jobs::{Ending, Job, Runner, Starter, Stream};
use tollgate_kernel::{Cancel, Effect, Error, Permit, Process};
use tollgate_process::{Child, Grace};
use tollgate_proxy::{Egress, Owner};
use tollgate_sync::{Poller, lock};
use tollgate_text::Secrets;

use crate::capture::exit_code;
use crate::explain::Trouble;
use crate::git::Declared;
use crate::host::Mode;
use crate::job::Completed;
use crate::limits::Watch;
use crate::secrecy::Secrecy;
use crate::spawn::Spawn;
use crate::{Reach, Sandbox, mode_of, process_effect, process_of};

/// A server gets to close its files and remove its locks.
const GRACE: Grace = Grace {
    before_term: Duration::ZERO,
    before_kill: Duration::from_secs(2),
};
/// The time between two ticks starts at the first of these, and doubles up to the second.
const TICKS: (Duration, Duration) = (Duration::from_millis(20), Duration::from_millis(250));
/// The least time between two reviews of git's hooks and settings.
const REVIEW_INTERVAL: Duration = Duration::from_millis(500);
/// Reviewing a large workspace takes at most one part in this many of the time.
const REVIEW_SHARE: u32 = 50;
/// A job often contacts a host at once, and only a read can put the question to a person.
const FIRST_READ: Duration = Duration::from_secs(15);

struct Background {
    sandbox: Arc<Sandbox>,
    process: Process,
    mode: Mode,
    effects: Vec<Effect>,
    owner: Owner,
    limits: OnceLock<Arc<Watch>>,
    /// While it runs.
    egress: Mutex<Option<Arc<Egress>>>,
    /// For the next read.
    notes: Mutex<Vec<String>>,
}

/// A job's process, while it runs.
struct Running<'a, 'git> {
    job: &'a Job,
    child: Child,
    pipes: [(Stream, Option<PipeReader>); 2],
    git: Option<&'a mut GitWatch<'git>>,
    next_review: Instant,
    /// Until when its questions wait for the first read.
    first_questions: Option<(Arc<Egress>, Instant)>,
}

impl Starter for Sandbox {
    fn prepare(self: Arc<Self>, permit: &Permit<'_>) -> Result<Arc<dyn Runner>, Error> {
        let effect = process_effect(permit)?;
        Ok(Arc::new(Background {
            sandbox: self,
            process: process_of(effect)?.clone(),
            mode: mode_of(effect)?,
            effects: permit.effects().to_vec(),
            owner: Owner::of(permit),
            limits: OnceLock::new(),
            egress: Mutex::default(),
            notes: Mutex::default(),
        }))
    }
}

impl Runner for Background {
    fn run(&self, job: &Job) -> Result<Ending, Error> {
        let Sandbox { host, git, .. } = &*self.sandbox;
        if self.mode != Mode::Writer || !self.sandbox.confines(self.mode) {
            return self.run_to_end(job, None);
        }
        let mut watch = git.watch(Declared::by(&self.effects, &host.rules, git).approvals)?;
        lock(&self.notes).extend(watch.earlier_summary.take());
        let result = self.run_to_end(job, Some(&mut watch));
        let Some(summary) = watch.finish() else {
            return result;
        };
        let mut ending = result.map_err(|error| Error::new(format!("{error}; {summary}")))?;
        ending.failure = Some(format!("{}, but {summary}", ending.describe()));
        Ok(ending)
    }

    fn keep_bytes(&self) -> usize {
        self.sandbox.host.settings.keep_output_bytes
    }

    /// Even a reader can come upon a secret file that was made after it began.
    fn secrets(&self) -> Secrets {
        let scanner = &self.sandbox.host.scanner;
        let mut secrets = self.sandbox.secrets.clone();
        scanner.scan();
        secrets.watch(scanner.parts());
        secrets
    }

    fn unfinished_secret(&self, text: &[u8]) -> Option<usize> {
        self.sandbox.host.scanner.unfinished(text)
    }

    fn written(&self) -> Option<(u64, u64)> {
        let written = self.limits.get()?.written()?;
        Some((written.by_calls, written.to_disk))
    }

    fn attend(&self, permit: &Permit<'_>, cancel: &Cancel, wait: &(dyn Fn() + Sync)) {
        let Some(egress) = lock(&self.egress).clone() else {
            return wait();
        };
        let ask = |reason, offers, cancel: &Cancel| permit.ask(reason, offers, cancel);
        egress.attend(&ask, cancel, || {
            wait();
            // A person who is being asked gets to answer, however short the read's wait was.
            egress.wait_for_answers(cancel);
        });
    }

    fn notes(&self, output: &str, exit_code: Option<i32>) -> Vec<String> {
        let mut notes = std::mem::take(&mut *lock(&self.notes));
        notes.extend(lock(&self.egress).iter().flat_map(|it| it.take_notes()));
        let (stdout, stderr) = output.split_once("[stderr]\n").unwrap_or((output, ""));
        let completed = Completed {
            stdout: stdout.into(),
            stderr: stderr.into(),
            exit_code: exit_code.unwrap_or(0),
            stopped: None,
            connection_errors: notes.clone(),
        };
        notes.extend(self.limits.get().and_then(|limits| {
            self.sandbox.hint(&Trouble {
                session: &self.owner.session,
                mode: self.mode,
                argv: &self.process.argv,
                limits,
                completed: &completed,
            })
        }));
        notes
    }
}

impl Background {
    fn run_to_end(&self, job: &Job, git: Option<&mut GitWatch<'_>>) -> Result<Ending, Error> {
        let Sandbox { host, secrets, .. } = &*self.sandbox;
        let secrecy = Secrecy::new(host, secrets, self.mode, &self.effects);
        let argv = self.process.argv.iter().map(Into::into).collect();
        let mut spawn = Spawn::new(&job.session, self.mode, argv);
        spawn.grace = Some(GRACE);
        spawn.reach = Some(Reach {
            is_attended: true,
            ..self.sandbox.reach(self.owner.clone())
        });
        let mut started = self.sandbox.start(spawn, Some(&secrecy))?;
        let egress = started.egress.map(Arc::new);
        lock(&self.egress).clone_from(&egress);
        let (_published, unpublished) = match self.mode {
            Mode::Writer => self.sandbox.publish(&job.session),
            _ => (None, Vec::new()),
        };
        let limits = self.limits.get_or_init(|| started.limits);
        job.announce(unpublished);

        let child = &mut started.child;
        let pipes = [
            (Stream::Stdout, child.stdout.take()),
            (Stream::Stderr, child.stderr.take()),
        ];
        let mut running = Running {
            job,
            child: started.child,
            pipes,
            git,
            next_review: Instant::now() + REVIEW_INTERVAL,
            first_questions: egress.map(|egress| (egress, Instant::now() + FIRST_READ)),
        };
        let watched = running.watch(&self.process, host.settings.max_output_bytes);
        let exit_code = running.finish();
        self.close_egress();
        let exit_code = exit_code.map_err(Error::new)?;
        let mut ending = watched.map_err(Error::new)?;
        ending.exit_code = exit_code;
        ending.sandbox = started.backend.into();
        if let Some(breach) = limits.breach(exit_code, &job.latest(Stream::Stderr)) {
            ending.failure = Some(breach.to_string());
        }
        Ok(ending)
    }

    fn close_egress(&self) {
        let egress = lock(&self.egress).take();
        let notes = egress.map(|egress| match Arc::try_unwrap(egress) {
            Ok(egress) => egress.close(),
            // The read that attends it is about to return, and drops it then.
            Err(egress) => egress.take_notes(),
        });
        lock(&self.notes).extend(notes.into_iter().flatten());
    }
}

impl Running<'_, '_> {
    /// Reads until the program exits, or until there is a reason to end it, which it gives.
    fn watch(&mut self, process: &Process, max_unread: u64) -> io::Result<Ending> {
        for pipe in self.pipes.iter().filter_map(|(_, pipe)| pipe.as_ref()) {
            rustix::io::ioctl_fionbio(pipe, true)?;
        }
        let timer = Cancel::default().or_after(process.timeout);
        let mut ending = Ending::default();
        let mut tick = TICKS.0;
        while self.child.status().is_none() && ending.failure.is_none() {
            if self.job.cancel().check().is_err() {
                ending.stopped = Some("was ended by `tollgate stop`".into());
                break;
            }
            let (has_exited, unread) = self.read_until(&self.job.cancel().or_after(tick))?;
            if has_exited {
                break;
            }
            tick = TICKS.1.min(tick * 2);
            ending.failure = if timer.check().is_err() {
                let (timeout, setting) = (process.timeout, &process.timeout_setting);
                Some(format!("timed out after {timeout:?} ({setting})"))
            } else if unread > max_unread {
                Some(format!(
                    "was ended for printing more than {max_unread} bytes between two reads \
                     (sandbox.max_output_bytes)"
                ))
            } else {
                self.review_git()
            };
            if ending.failure.is_none() {
                self.job.tick();
            }
            let is_over = |(_, until): &mut (_, Instant)| Instant::now() >= *until;
            if let Some((egress, _)) = self.first_questions.take_if(is_over) {
                egress.expect_nobody();
            }
        }
        Ok(ending)
    }

    /// A planted hook must not wait for the job's end, which may be hours away. The job is ended,
    /// since it could plant the hook again.
    fn review_git(&mut self) -> Option<String> {
        let began = Instant::now();
        let git = self.git.as_mut().filter(|_| began >= self.next_review)?;
        let summary = git.review();
        self.next_review = Instant::now() + REVIEW_INTERVAL.max(began.elapsed() * REVIEW_SHARE);
        Some(format!("was ended, because {}", summary?))
    }

    /// Says whether the program has exited, and how much of its output waits for a read.
    fn read_until(&mut self, cancel: &Cancel) -> io::Result<(bool, u64)> {
        let poller = Poller::new(cancel)?;
        let mut unread = 0;
        while cancel.check().is_ok() {
            let mut files = vec![self.child.exit_fd()];
            let pipes = self.pipes.iter().filter_map(|(_, pipe)| pipe.as_ref());
            files.extend(pipes.map(AsFd::as_fd));
            if poller.wait(&files)?.first() == Some(&true) {
                return Ok((true, unread));
            }
            for (stream, pipe) in &mut self.pipes {
                unread = unread.max(read(self.job, *stream, pipe)?.1);
            }
        }
        Ok((false, unread))
    }

    /// Ends all that is left of it, takes the rest of its output, and gives its exit code.
    fn finish(mut self) -> io::Result<i32> {
        if self.child.status().is_none() {
            self.job.prepare_to_end();
            self.child.end();
            // What it prints as it shuts down must not block it.
            self.read_until(&Cancel::default().or_after(GRACE.before_kill))?;
        }
        let status = self.child.join()?;
        for (stream, pipe) in &mut self.pipes {
            // The pipe's end may never come, if it was handed to a daemon.
            let buffered = pipe.as_ref().map(rustix::io::ioctl_fionread).transpose()?;
            let mut left = buffered.unwrap_or(0);
            while left > 0
                && let (count @ 1.., _) = read(self.job, *stream, pipe)?
            {
                left = left.saturating_sub(count as u64);
            }
        }
        Ok(exit_code(status))
    }
}

/// Reads once, without waiting. Gives how many bytes came, and how many now wait for a read.
fn read(job: &Job, stream: Stream, pipe: &mut Option<PipeReader>) -> io::Result<(usize, u64)> {
    let mut buffer = [0; 16 << 10];
    match pipe.as_mut().map(|pipe| pipe.read(&mut buffer)) {
        Some(Ok(count @ 1..)) => {
            let bytes = buffer.get(..count).unwrap_or_default();
            return Ok((count, job.push(stream, bytes)));
        }
        Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
        Some(Err(error)) => return Err(error),
        Some(Ok(_)) | None => *pipe = None,
    }
    Ok((0, 0))
}
