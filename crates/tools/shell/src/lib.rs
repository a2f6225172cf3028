//! The `shell_exec` tool: one bash command line, run by the sandbox layer. With it come the tools
//! for a line that runs in the background.

mod jobs;

use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tollgate_jobs::{Jobs, Starter};
use tollgate_kernel::{
    Action, Call, Cancel, Effect, Error, Kind, Launcher, Output, Permit, Plan, Process, Risk, Spec,
    Toolset,
};
use tollgate_schema::schema_of;
use tollgate_shell_syntax::{Analysis, COMMAND};

const NAME: &str = "shell_exec";
const IN_BACKGROUND: &str = "# In the background, as a job:\n";

/// The tools. When this is dropped, every job is ended.
pub struct ShellTool {
    launcher: Arc<dyn Launcher>,
    jobs: Option<(Arc<Jobs>, Arc<dyn Starter>)>,
    timeout: Duration,
    names_writers_file: Box<dyn Fn(&str) -> bool + Send + Sync>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    command: String,
    #[serde(alias = "workdir")]
    cwd: Option<String>,
    timeout_secs: Option<NonZeroU64>,
    background: Option<bool>,
}

impl ShellTool {
    /// A tool whose commands `launcher` starts, and ends after `timeout` at the latest.
    pub fn new(launcher: Arc<dyn Launcher>, timeout: Duration) -> Self {
        Self {
            launcher,
            jobs: None,
            timeout,
            names_writers_file: Box::new(|_| false),
        }
    }

    /// The same, with `starter` to run a command in the background as one of `jobs`.
    #[must_use]
    pub fn with_jobs(mut self, jobs: Arc<Jobs>, starter: Arc<dyn Starter>) -> Self {
        self.jobs = Some((jobs, starter));
        self
    }

    /// The same, with a test of whether a line names what a writer has left in `$TMPDIR`. If such
    /// a line writes there it is a change, since a reader could not carry it out.
    #[must_use]
    pub fn with_shared_tmpdir(
        mut self,
        names_writers_file: impl Fn(&str) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.names_writers_file = Box::new(names_writers_file);
        self
    }

    fn process(&self, args: &Args) -> Process {
        // On the command's own first line, so that the line numbers in bash's errors stay true.
        let script = match args.cd() {
            Some(cd) => format!("{cd} || exit; {}", args.command),
            None => args.command.clone(),
        };
        // `--` keeps a line that starts with a dash from being taken for an option.
        let argv = ["bash", "--noprofile", "--norc", "-c", "--", &script]
            .map(String::from)
            .into();
        let asked = args
            .timeout_secs
            .map(|secs| Duration::from_secs(secs.get()));
        if args.is_job() {
            let timeout = asked.unwrap_or(Duration::MAX);
            return Process::new(argv, timeout, tollgate_jobs::TIMEOUT_SETTING);
        }
        match asked.filter(|asked| *asked < self.timeout) {
            Some(asked) => Process::new(argv, asked, "the call's timeout_secs"),
            None => Process::new(argv, self.timeout, "shell.timeout_secs"),
        }
    }
}

impl Toolset for ShellTool {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        let description = format!(
            "Run a bash line afresh in cwd or the workspace, with no input, for at most {} seconds \
             or as a background job.",
            self.timeout.as_secs()
        );
        let mut specs = vec![Spec::new(NAME, description, schema_of::<Args>())];
        specs.extend(jobs::specs());
        specs
    }

    fn owns(&self, tool: &str) -> bool {
        [NAME, jobs::READ, jobs::STOP].contains(&tool)
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        if call.tool != NAME {
            return jobs::plan(call);
        }
        let args: Args = call.parse()?;
        let mut line = Analysis::parse_after(&args.cd().unwrap_or_default(), &args.command);
        line.count_private_writes(|| (self.names_writers_file)(&args.shown()));
        let (risk, action) = if line.only_reads() {
            (Risk::Low, Action::Read)
        } else {
            (Risk::Medium, Action::Write)
        };
        let effects = vec![
            Effect::new(COMMAND, action, args.shown()).with_detail(line),
            Effect::new(Kind::PROCESS, action, "bash").with_detail(self.process(&args)),
        ];
        Ok(Plan::new(risk, effects))
    }

    fn preview(&self, call: &Call) -> Option<String> {
        let args: Args = call.parse().ok()?;
        let manner = if args.is_job() { IN_BACKGROUND } else { "" };
        Some(format!("{manner}{}", args.shown()))
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        let starts_job = permit.effects().iter().any(tollgate_jobs::starts_job);
        if permit.call().tool == NAME && !starts_job {
            return self.launcher.launch(permit, cancel);
        }
        match &self.jobs {
            Some((jobs, starter)) if starts_job => jobs.start(&permit, Arc::clone(starter)),
            Some((jobs, _)) => jobs::run(jobs, &permit, cancel),
            None => Err(Error::new("this program runs no jobs in the background")),
        }
    }
}

/// A halt leaves the jobs alone, since the Ctrl-C that stops a turn must not take its server down.
impl Drop for ShellTool {
    fn drop(&mut self) {
        if let Some((jobs, _)) = &self.jobs {
            jobs.end_all();
        }
    }
}

impl Args {
    fn is_job(&self) -> bool {
        self.background == Some(true)
    }

    /// The command that enters `cwd`, unless that is the workspace. Only a leading `~` is expanded.
    fn cd(&self) -> Option<String> {
        let folder = match self.cwd.as_deref()? {
            "" | "." => return None,
            "~" => "~".into(),
            dashed if dashed.starts_with('-') => quoted(&format!("./{dashed}")),
            folder => match folder.strip_prefix("~/") {
                Some(rest) => format!("~/{}", quoted(rest)),
                None => quoted(folder),
            },
        };
        Some(format!("cd {folder}"))
    }

    /// The line as a question, the footer and the audit log name it.
    fn shown(&self) -> String {
        match self.cd() {
            Some(cd) => format!("{cd} && {}", self.command),
            None => self.command.clone(),
        }
    }
}

/// `text` as one word that bash takes literally.
fn quoted(text: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "/._-".contains(letter);
    if text.chars().all(is_plain) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
