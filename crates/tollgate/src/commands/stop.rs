//! `tollgate stop` and `tollgate resume`. Both act before they read the config, so a broken one
//! cannot get in the way.

use std::process::ExitCode;

use serde_json::json;
use tollgate_kernel::Sender;
use tollgate_stop::{Change, Process};

use super::{Outcome, status};
use crate::cli::Options;
use crate::terminal;
use crate::wiring::switch;

pub(crate) fn stop(options: &Options) -> Outcome {
    let switch = switch()?;
    // A process may end as soon as it is stopped, so the list is taken first.
    let running = switch.running();
    let change = switch.stop(&Sender::operator("terminal"))?;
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

pub(crate) fn resume(options: &Options) -> Outcome {
    if let Some(change) = switch()?.resume(&Sender::operator("terminal"))? {
        record(&change, options);
    }
    if options.json {
        terminal::print_json(&json!({ "stopped": false }))?;
    } else {
        terminal::print("Resumed.")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(reached: &[Process]) -> String {
    if reached.is_empty() {
        return "No tollgate was running.".into();
    }
    let line = |Process {
                    command,
                    pid,
                    state,
                    ..
                }: &Process| {
        format!("\n  tollgate {command}, process {pid}, with its state in {state:?}")
    };
    format!("It reached:{}", String::from_iter(reached.iter().map(line)))
}

#[cfg(feature = "audit")]
fn record(change: &Change, options: &Options) {
    let recorder =
        crate::Config::load(options.config.as_deref()).and_then(|config| config.stop_recorder());
    if let Err(error) = recorder.and_then(|record| record(change)) {
        terminal::note(&format!(
            "The {} is not in the audit log: {error}",
            change.verb()
        ));
    }
}

#[cfg(not(feature = "audit"))]
fn record(_: &Change, _: &Options) {}
