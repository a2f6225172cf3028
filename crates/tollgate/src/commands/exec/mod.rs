//! `tollgate exec`: any program, as one call through the cascade.
#![cfg(feature = "exec")]

mod attached;
mod tool;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use tollgate_autonomy::Level;
use tollgate_kernel::{Action, Approver, Cancel, Error, Record, Sender};
use tollgate_text::visible_line;

use self::attached::{Attached, Questions};
use self::tool::ExecTool;
use super::{Command, CommandResult, Options};
use crate::failure::Failure;
use crate::runtime::{Runtime, new_session};
use crate::terminal::{self, PLAIN, WARN, styled};
use crate::{places, wiring};

/// The status when Tollgate refuses or fails, as `env` and `timeout` give it.
const NOT_RUN: u8 = 125;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Give it the folders, hosts and variables of [profiles.NAME] in the config
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// The program and its arguments. No shell reads them
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    argv: Vec<OsString>,
}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        let runtime = self.runtime(options)?;
        let sandbox = runtime.sandbox().map_err(Failure::Usage)?;
        let current = std::env::current_dir().unwrap_or_default();
        let folder = start_folder(&runtime, &current)?;
        let guest = match sandbox.guest(self.argv.clone(), &current, folder) {
            Ok(guest) => guest,
            Err(error) => return Ok(self.cannot_run(&error)),
        };
        let action = match runtime.sections().autonomy.level {
            Level::Readonly => Action::Read,
            _ => Action::Write,
        };
        let attached = Attached::watch_signals()?;
        let tool = ExecTool::new(sandbox, guest, action, Arc::clone(&attached));
        let call = tool.call(self.profile.as_deref());
        let components = wiring::around_exec(action != Action::Read);
        let engine = runtime
            .engine_of(&components, vec![Arc::new(tool)])
            .map_err(Failure::Usage)?;
        let approver = approver(&runtime, &attached).map_err(Failure::Usage)?;
        let switch = runtime.switch()?;
        let cancel = switch.or_cancel(&attached.or_interrupted(&Cancel::default()));

        let mut session = new_session(Sender::operator("terminal"))?;
        let record = engine.call(&mut session, &call, &*approver, &cancel);

        if options.json {
            styled(PLAIN, &format!("{}\n", record.reply())).say();
        } else {
            let stopped = switch.check().err().filter(|_| !record.ok());
            report(&record, stopped);
        }
        let exited = record.exit.and_then(|exit| exit.exit_code.try_into().ok());
        let status = exited.or_else(|| attached.interrupted_status());
        Ok(status.unwrap_or(NOT_RUN).into())
    }

    fn listed_as(&self) -> Option<&'static str> {
        Some("exec")
    }
}

impl Args {
    fn runtime(&self, options: &Options) -> Result<Runtime, Failure> {
        let mut settings = options.settings()?;
        if let Some(name) = &self.profile {
            let sections = &mut settings.sections;
            sections
                .profiles
                .apply(name, &mut sections.sandbox, &places::state()?)
                .map_err(Failure::Usage)?;
        }
        Ok(wiring::runtime(settings))
    }

    fn cannot_run(&self, error: &io::Error) -> ExitCode {
        let name = self.argv.first().cloned().unwrap_or_default();
        terminal::complain(&format!("cannot run {name:?}: {error}"));
        tollgate_relay::status_for(error).into()
    }
}

fn start_folder(runtime: &Runtime, current: &Path) -> Result<PathBuf, Error> {
    let rules = runtime.rules()?;
    let is_inside = current.starts_with(rules.root()) && !rules.forbids(current);
    Ok(if is_inside { current } else { rules.root() }.into())
}

fn approver(runtime: &Runtime, attached: &Arc<Attached>) -> Result<Arc<dyn Approver>, Error> {
    if runtime.approver_channel()? != Some("terminal")
        && let Some(elsewhere) = runtime.approver()?
    {
        return Ok(elsewhere);
    }
    Ok(Arc::new(Questions {
        attached: Arc::clone(attached),
        timeout: runtime.approval_timeout(),
    }))
}

/// Says what the sandbox did, and what changed. A program's plain failure is its own to explain.
fn report(record: &Record, stopped: Option<Error>) {
    let notes = record.exit.iter().flat_map(|exit| exit.stderr.lines());
    for note in notes {
        styled(WARN, &visible_line(note)).add(PLAIN, "\n").say();
    }
    let plain = record.exit.as_ref().map(|exit| exit.exit_code);
    let plain = plain.map(|code| format!("exited with status {code}"));
    let error = stopped.map(|stopped| stopped.to_string());
    if let Some(error) = error.or(record.error().filter(|it| Some(it) != plain.as_ref())) {
        terminal::complain(&visible_line(&error));
    }
    for line in tollgate_report::changed_lines(std::slice::from_ref(record)) {
        styled(PLAIN, &format!("{line}\n")).say();
    }
    let changed = record.facts.get("changed");
    if let Some(id) = changed.and_then(|fact| fact.get("checkpoint")?.as_str()) {
        terminal::note(&format!(
            "To see it: tollgate changes {id}. To take it back: tollgate undo {id}"
        ));
    }
}
