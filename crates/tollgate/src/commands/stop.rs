//! `tollgate stop` and `tollgate resume`. Both act before they read the config, so a broken one
//! cannot get in the way.

use std::process::ExitCode;

use serde_json::json;
use tollgate_kernel::{Error, Sender};
use tollgate_stop::{Change, Process};

use super::{Command, CommandResult, Options, status};
use crate::settings::Settings;
use crate::terminal;
use crate::{places, wiring};

#[derive(clap::Args)]
pub(super) struct Stop {}

#[derive(clap::Args)]
pub(super) struct Resume {}

impl Command for Stop {
    fn run(self, options: &Options) -> CommandResult {
        let switch = places::stop_switch()?;
        // A process may end as soon as it is stopped, so the list is taken first.
        let running = switch.running();
        let change = switch.stop(&Sender::operator("terminal"))?;
        #[cfg(feature = "devices")]
        halt_abandoned_outputs(options);
        let unreached = switch.unreached();
        let reached = if unreached.is_empty() {
            running
        } else {
            switch.reached()
        };
        if options.json {
            terminal::print_json(&json!({ "stopped": true, "reached": reached }))?;
        } else {
            terminal::print(
                "Stopped. Running calls end, and every call is blocked until `tollgate resume`.",
            )?;
            terminal::print(&describe(&reached))?;
        }
        for folder in &unreached {
            terminal::complain(&format!(
                "cannot write in {folder:?}, so a tollgate that looks only there is not stopped"
            ));
        }
        record(&change, options);
        Ok(status(unreached.is_empty()))
    }
}

impl Command for Resume {
    fn run(self, options: &Options) -> CommandResult {
        if let Some(change) = places::stop_switch()?.resume(&Sender::operator("terminal"))? {
            record(&change, options);
        }
        if options.json {
            terminal::print_json(&json!({ "stopped": false }))?;
        } else {
            terminal::print("Resumed.")?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A crash may have left an output on with no process to see the stop. The simulated board is
/// always stopped too.
#[cfg(feature = "devices")]
fn halt_abandoned_outputs(options: &Options) {
    let Ok(mut runtime) = options.runtime() else {
        return;
    };
    for simulate in [runtime.settings.simulate, true] {
        runtime.settings.simulate = simulate;
        if let Ok(hardware) = runtime.hardware_alone() {
            hardware.halt();
        }
    }
}

fn describe(reached: &[Process]) -> String {
    if reached.is_empty() {
        return "No running tollgate was found.".into();
    }
    let mut text = String::from("It reached:");
    for process in reached {
        let Process {
            command,
            pid,
            state,
            ..
        } = process;
        text += &format!("\n  tollgate {command}, process {pid}, with its state in {state:?}");
    }
    text
}

/// The switch has already moved, so a failure here is only mentioned.
fn record(change: &Change, options: &Options) {
    if cfg!(feature = "audit")
        && let Err(error) = try_to_record(change, options)
    {
        let verb = change.verb();
        terminal::note(&format!("The {verb} is not in the audit log: {error}"));
    }
}

fn try_to_record(change: &Change, options: &Options) -> Result<(), Error> {
    let runtime = wiring::runtime(Settings::load(options.config.as_deref())?);
    match runtime.stop_recorder()? {
        Some(record) => record(change),
        None => Ok(()),
    }
}
