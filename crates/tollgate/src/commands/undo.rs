//! `tollgate changes` and `tollgate undo`.
#![cfg(feature = "undo")]

use std::path::PathBuf;
use std::process::ExitCode;

use jiff::tz::TimeZone;
use serde_json::{Value, json};
use tollgate_kernel::{Cancel, Error, Redactor, Sender};
use tollgate_text::{Secrets, visible_line};
use tollgate_undo::{Checkpoint, Which};

use super::{Command, CommandResult, Options, status};
use crate::terminal::{self, BAD, DIM, GOOD, PLAIN, styled};

const MAX_DIFF_BYTES: usize = 64 << 20;

#[derive(clap::Args)]
pub(super) struct Changes {
    /// Show this checkpoint's diff
    id: Option<String>,
}

#[derive(clap::Args)]
pub(super) struct Undo {
    /// The checkpoint, as `tollgate changes` lists it [default: the newest]
    id: Option<String>,
    /// Restore only this file or folder; a relative path starts at the workspace
    #[arg(long, value_name = "P")]
    path: Option<PathBuf>,
    /// Also restore what has been edited since; undoing the undo brings the edit back
    #[arg(long)]
    force: bool,
}

impl Command for Changes {
    fn run(self, options: &Options) -> CommandResult {
        let runtime = options.runtime_to_inspect()?;
        let (checkpoints, secrets) = (runtime.checkpoints()?, runtime.secrets()?);
        secrets.update();
        if let Some(id) = &self.id {
            let diff = checkpoints.diff(Which::Id(id), MAX_DIFF_BYTES)?;
            if options.json {
                let mut object = to_json(&checkpoints.find(Which::Id(id))?, &secrets);
                if let Value::Object(fields) = &mut object {
                    fields.insert("diff".into(), diff.into());
                }
                terminal::print_json(&object)?;
            } else {
                print_diff(&diff)?;
            }
            return Ok(ExitCode::SUCCESS);
        }
        let all = checkpoints.list(None, usize::MAX)?;
        if all.is_empty() && !options.json {
            terminal::note("No changes to this workspace are on record.");
        }
        for checkpoint in &all {
            if options.json {
                terminal::print_json(&to_json(checkpoint, &secrets))?;
            } else {
                print_summary(checkpoint, &secrets)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Command for Undo {
    fn run(self, options: &Options) -> CommandResult {
        let checkpoints = options.runtime()?.checkpoints()?;
        let sender = Sender::operator("terminal");
        let which = self.id.as_deref().map_or(Which::Newest, Which::Id);
        let mut undo = tollgate_undo::Undo::new(which, &sender);
        undo.path = self.path;
        undo.force = self.force;
        let undone = checkpoints.undo(&undo, &Cancel::default())?;
        if options.json {
            terminal::print_json(&json!(undone))?;
        } else {
            terminal::print(&undone.to_string())?;
        }
        Ok(status(undone.left_alone.is_empty()))
    }
}

fn to_json(checkpoint: &Checkpoint, secrets: &Secrets) -> Value {
    secrets.redact_json(&json!(checkpoint))
}

fn print_summary(checkpoint: &Checkpoint, secrets: &Secrets) -> Result<(), Error> {
    let time = jiff::Timestamp::from_millisecond(checkpoint.time.cast_signed());
    let time = time
        .map_err(Error::new)?
        .to_zoned_datetime(TimeZone::system());
    let state = if checkpoint.undone { " (undone)" } else { "" };
    let mut text = format!("  {}{state}\n", visible_line(&checkpoint.title));
    for line in checkpoint.lines() {
        text += &format!("  {line}\n");
    }
    styled(PLAIN.bold(), &checkpoint.id)
        .add(DIM, &format!("  {}", time.strftime("%F %T")))
        .add(PLAIN, &secrets.redact(&text))
        .print()
}

fn print_diff(diff: &str) -> Result<(), Error> {
    let mut text = styled(PLAIN, "");
    for line in diff.lines() {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => PLAIN.bold(),
            [b'+', ..] => GOOD,
            [b'-', ..] => BAD,
            [b'@' | b'[', ..] => DIM,
            _ => PLAIN,
        };
        text = text.add(style, line).add(PLAIN, "\n");
    }
    text.print()
}
