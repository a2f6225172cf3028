//! A process that has been permitted, from its command to its redacted output.

use std::ffi::OsString;
use std::{io, thread};

use tollgate_kernel::{Cancel, Error, Exit, Output, Permit, Process, Redactor};
use tollgate_process::Child;
use tollgate_proxy::Egress;
use tollgate_text::Secrets;

use crate::capture::{self, Captured, Limits, Stop};
use crate::host::Mode;
use crate::live::{Live, Print};
use crate::secrecy::Secrecy;
use crate::settings::Settings;

const CLIP_ADVICE: &str = "print less, or raise sandbox.keep_output_bytes";

pub(crate) struct Job<'a> {
    pub(crate) process: &'a Process,
    pub(crate) mode: Mode,
    pub(crate) cancel: &'a Cancel,
    /// `None` for the sandbox's own commands, whose output goes to nobody.
    pub(crate) secrecy: Option<Secrecy<'a>>,
    pub(crate) print: Print<'a>,
    /// Through it, a person is asked about hosts.
    pub(crate) permit: Option<&'a Permit<'a>>,
}

pub(crate) struct Completed {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) exit_code: i32,
    /// Why it was cut short, if it was.
    pub(crate) stopped: Option<String>,
    /// The connections that the proxy refused, or could not make.
    pub(crate) connection_errors: Vec<String>,
}

impl<'a> Job<'a> {
    /// One of the sandbox's own commands.
    pub(crate) fn internal(process: &'a Process, mode: Mode, cancel: &'a Cancel) -> Self {
        Self {
            process,
            mode,
            cancel,
            secrecy: None,
            print: &|_| {},
            permit: None,
        }
    }

    pub(crate) fn argv(&self) -> Vec<OsString> {
        self.process.argv.iter().map(Into::into).collect()
    }

    /// When this returns, every process that `child` led to has ended.
    pub(crate) fn run(&self, child: Child, settings: &Settings) -> Result<Completed, Error> {
        self.run_with(child, None, settings)
    }

    /// The same for a child that may connect to hosts.
    pub(crate) fn run_with(
        &self,
        child: Child,
        egress: Option<Egress>,
        settings: &Settings,
    ) -> Result<Completed, Error> {
        let limits = Limits {
            timeout: self.process.timeout,
            egress: egress.as_ref(),
            keep_bytes: settings.keep_output_bytes,
            max_bytes: settings.max_output_bytes,
        };
        let (captured, secrets) = self
            .attend(egress.as_ref(), || self.capture(child, &limits))
            .map_err(|error| Error::new(format!("cannot follow the command: {error}")))?;
        Ok(Completed {
            stdout: secrets.redact(&captured.stdout.finish(CLIP_ADVICE, &secrets)),
            stderr: secrets.redact(&captured.stderr.finish(CLIP_ADVICE, &secrets)),
            exit_code: captured.exit_code,
            stopped: captured.stop.map(|stop| self.explain(stop, &limits)),
            connection_errors: egress.map(Egress::close).unwrap_or_default(),
        })
    }

    fn attend<T>(&self, egress: Option<&Egress>, work: impl FnOnce() -> T) -> T {
        let (Some(egress), Some(permit)) = (egress, self.permit) else {
            return work();
        };
        let ask = |reason, offers, cancel: &Cancel| permit.ask(reason, offers, cancel);
        egress.attend(&ask, self.cancel, work)
    }

    /// Shows the output as it comes. Also returns the secrets as they are at the end.
    fn capture(&self, child: Child, limits: &Limits<'_>) -> io::Result<(Captured, Secrets)> {
        let live = Live::default();
        let Some(secrecy) = &self.secrecy else {
            let captured = capture::run(child, limits, &live, self.cancel, || {})?;
            return Ok((captured, Secrets::default()));
        };
        let print = self.print;
        let (captured, shown) = thread::scope(|scope| {
            let mut showing = None;
            let captured = capture::run(child, limits, &live, self.cancel, || {
                let show = || live.show(secrecy, print);
                showing = thread::Builder::new().spawn_scoped(scope, show).ok();
            });
            live.end();
            // If no thread was started, the output is shown only at the end.
            let shown = showing.and_then(|showing| showing.join().ok());
            (captured, shown.unwrap_or_default())
        });
        let secrets = secrecy.current_secrets();
        live.show_rest(shown, &secrets, print);
        Ok((captured?, secrets))
    }

    fn explain(&self, stop: Stop, limits: &Limits<'_>) -> String {
        match stop {
            Stop::TimedOut => format!(
                "timed out after {:?} ({})",
                limits.timeout, self.process.timeout_setting
            ),
            Stop::TooMuchOutput => format!(
                "was ended for printing more than {} bytes (sandbox.max_output_bytes)",
                limits.max_bytes
            ),
            Stop::Cancelled(error) => error.to_string(),
        }
    }
}

impl Completed {
    /// Why it counts as failed, if it does.
    pub(crate) fn failure(&self) -> Option<String> {
        match (&self.stopped, self.exit_code) {
            (Some(stopped), _) => Some(stopped.clone()),
            (None, 0) => None,
            (None, code) => Some(format!("exited with status {code}")),
        }
    }

    pub(crate) fn into_output(self, backend: &str) -> Output {
        let error = self.failure();
        let mut exit = Exit::default();
        exit.exit_code = self.exit_code;
        exit.stderr = self.stderr;
        exit.sandbox = backend.into();
        let mut output = Output::new(self.stdout);
        output.error = error;
        output.exit = Some(exit);
        tollgate_proxy::report(&mut output, self.connection_errors);
        output
    }
}
