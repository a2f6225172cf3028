//! The `shell_exec` tool: one bash command line, run by the sandbox layer.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tollgate_kernel::{
    Action, Call, Cancel, Effect, Error, Kind, Launcher, Output, Permit, Plan, Process, Risk, Spec,
    Toolset,
};
use tollgate_schema::schema_of;
use tollgate_shell_syntax::{Analysis, COMMAND};

const NAME: &str = "shell_exec";

/// The tool.
pub struct ShellTool {
    launcher: Arc<dyn Launcher>,
    timeout: Duration,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    command: String,
}

impl ShellTool {
    /// A tool whose commands `launcher` starts, and ends after `timeout`.
    pub fn new(launcher: Arc<dyn Launcher>, timeout: Duration) -> Self {
        Self { launcher, timeout }
    }
}

impl Toolset for ShellTool {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        let description =
            "Run a bash command line. Each call starts afresh in the workspace, with no input.";
        vec![Spec::new(NAME, description, schema_of::<Args>())]
    }

    fn owns(&self, tool: &str) -> bool {
        tool == NAME
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        let Args { command } = call.parse()?;
        let line = Analysis::parse(&command);
        let (risk, action) = if line.only_reads() {
            (Risk::Low, Action::Read)
        } else {
            (Risk::Medium, Action::Write)
        };
        // `--` keeps a line that starts with a dash from being taken for an option.
        let argv = ["bash", "--noprofile", "--norc", "-c", "--", &command]
            .map(String::from)
            .into();
        let process = Process::new(argv, self.timeout, "shell.timeout_secs");
        let effects = vec![
            Effect::new(COMMAND, action, command).with_detail(line),
            Effect::new(Kind::PROCESS, action, "bash").with_detail(process),
        ];
        Ok(Plan::new(risk, effects))
    }

    fn preview(&self, call: &Call) -> Option<String> {
        call.parse().ok().map(|Args { command }| command)
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        self.launcher.launch(permit, cancel)
    }
}
