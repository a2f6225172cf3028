//! The one tool of `tollgate exec`. No other command has it, so no model can call it.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::io::{self, IsTerminal, stdin};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tollgate_kernel::{
    Action, Call, Cancel, Effect, Error, Kind, Output, Permit, Plan, Process, Risk, Spec, Toolset,
};
use tollgate_relay::{Relay, Streams};
use tollgate_sandbox::{Attendant, Guest, Sandbox, Signaller, Stdio};

use super::attached::Attached;

const NAME: &str = "exec";

pub(super) struct ExecTool {
    sandbox: Arc<Sandbox>,
    /// It is kept here, since a call's arguments could hold only UTF-8.
    guest: Guest,
    action: Action,
    attached: Arc<Attached>,
}

/// One run of the program.
struct Run<'a> {
    attached: &'a Attached,
    relay: Arc<Relay>,
    /// Whether all of its output was written.
    written: OnceCell<io::Result<()>>,
}

impl ExecTool {
    pub(super) fn new(
        sandbox: Arc<Sandbox>,
        guest: Guest,
        action: Action,
        attached: Arc<Attached>,
    ) -> Self {
        Self {
            sandbox,
            guest,
            action,
            attached,
        }
    }

    /// The call that runs the program, as the audit log will show it.
    pub(super) fn call(&self, profile: Option<&str>) -> Call {
        let args = json!({
            "command": self.line(),
            "program": self.guest.program.to_string_lossy(),
            "cwd": self.guest.folder.to_string_lossy(),
            "profile": profile,
        });
        Call::new(NAME, args)
    }

    /// The arguments as a shell would need them. None can hold the NUL that quoting fails on.
    fn line(&self) -> String {
        shlex::try_join(self.words().iter().map(String::as_str)).unwrap_or_default()
    }

    fn words(&self) -> Vec<String> {
        let text = |word: &OsString| word.to_string_lossy().into();
        self.guest.argv.iter().map(text).collect()
    }

    fn launch(
        &self,
        permit: Permit<'_>,
        streams: Streams,
        attendant: &dyn Attendant,
        cancel: &Cancel,
    ) -> Result<Output, Error> {
        let mut guest = self.guest.clone();
        let mut inherited = Vec::new();
        let standard = if streams.monitor.is_none() && stdin().is_terminal() {
            Stdio::Terminal(streams.standard)
        } else {
            Stdio::Given(streams.standard)
        };
        if let Some(monitor) = streams.monitor {
            let own = std::env::current_exe().map_err(|error| {
                Error::new(format!("cannot find tollgate's own program: {error}"))
            })?;
            let arguments = monitor.arguments(&guest.program, &guest.argv);
            guest.start_through(own, arguments);
            inherited.push(monitor.socket);
        }
        let descriptors = (standard, inherited);
        self.sandbox
            .attend(permit, &guest, descriptors, attendant, cancel)
    }
}

impl Toolset for ExecTool {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        Vec::new()
    }

    fn owns(&self, tool: &str) -> bool {
        tool == NAME
    }

    fn plan(&self, _: &Call) -> Result<Plan, Error> {
        let process = Process::new(self.words(), Duration::MAX, "none");
        let risk = match self.action {
            Action::Read => Risk::Low,
            _ => Risk::Medium,
        };
        let effect = Effect::new(Kind::PROCESS, self.action, self.line()).with_detail(process);
        Ok(Plan::new(risk, vec![effect]))
    }

    fn preview(&self, _: &Call) -> Option<String> {
        Some(self.line())
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        let (relay, streams) = Relay::open(!self.sandbox.runs_in_image()).map_err(|error| {
            Error::new(format!("cannot connect the program's streams: {error}"))
        })?;
        let run = Run {
            attached: &self.attached,
            relay: Arc::new(relay),
            written: OnceCell::new(),
        };
        self.attached.starting(Arc::clone(&run.relay));
        let result = self.launch(permit, streams, &run, cancel);
        let written = run.finish();
        let mut output = result?;
        if let (Err(error), Some(exit)) = (written, &mut output.exit) {
            // The program took its writes for done, so its own status would hide the loss.
            exit.exit_code = super::NOT_RUN.into();
            output.error = Some(format!("cannot write the program's output: {error}"));
        }
        Ok(output)
    }
}

impl Run<'_> {
    fn finish(&self) -> &io::Result<()> {
        self.attached.ended();
        self.written.get_or_init(|| self.relay.finish())
    }
}

impl Attendant for Run<'_> {
    fn started(&self, signaller: Signaller) {
        self.attached.started(signaller);
    }

    fn ended(&self) -> String {
        self.finish();
        anstream::adapter::strip_str(&self.relay.last_errors()).to_string()
    }
}
