//! `tollgate devices`.
#![cfg(feature = "devices")]

use std::process::ExitCode;

use tollgate_device::Status;
use tollgate_kernel::Error;
use tollgate_text::visible_line;

use super::{Command, CommandResult, Options};
use crate::failure::Failure;
use crate::terminal::{self, BAD, DIM, PLAIN, WARN, styled};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// With --simulate, set what an input reads or a device answers
    Set {
        /// The device's name in the config
        name: String,
        /// on or off, bytes in hex, a serial line, a number, or unplugged
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Add one entry to the log of each sensor that has log_secs, as `serve` does by itself
    #[cfg(feature = "sensor")]
    Log,
}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        let runtime = options.runtime_to_inspect()?;
        let hardware = runtime.hardware_alone().map_err(Failure::Usage)?;
        let statuses = match self.verb {
            None => hardware.statuses(),
            #[cfg(feature = "sensor")]
            Some(Verb::Log) => return log(&hardware.sensors),
            Some(Verb::Set { .. }) if !runtime.settings.simulate => {
                return Err(Failure::usage(
                    "`devices set` changes only the simulated board; add --simulate",
                ));
            }
            Some(Verb::Set { name, value }) => {
                Vec::from_iter(hardware.set(&name, &value).map_err(Failure::Usage)?)
            }
        };
        if statuses.is_empty() && !options.json {
            terminal::print("No device is declared. Add a section such as [gpio.led].")?;
        }
        if options.json {
            let print = |status: &Status| terminal::print_json(&status.to_json());
            statuses.iter().try_for_each(print)?;
        } else {
            print_all(&statuses)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// One sensor's failure does not cost the others their entries.
#[cfg(feature = "sensor")]
fn log(sensors: &[std::sync::Arc<tollgate_sensor::Sensor>]) -> CommandResult {
    let logged = Vec::from_iter(sensors.iter().filter(|it| it.log_interval().is_some()));
    if logged.is_empty() {
        return Err(Failure::usage("no [sensor.NAME] section has log_secs"));
    }
    let mut is_complete = true;
    for sensor in logged {
        if let Err(error) = sensor.record(&tollgate_kernel::Cancel::default()) {
            terminal::complain(&error.to_string());
            is_complete = false;
        }
    }
    Ok(super::status(is_complete))
}

pub(super) fn print_all(statuses: &[Status]) -> Result<(), Error> {
    let width = statuses.iter().map(|it| it.name.chars().count()).max();
    let print = |status| print(status, width.unwrap_or(0));
    statuses.iter().try_for_each(print)
}

fn print(status: &Status, width: usize) -> Result<(), Error> {
    let state = &status.state;
    let style = if state.is_on == Some(true) {
        WARN
    } else {
        PLAIN
    };
    let head = match &state.value {
        // A sensor is neither on nor off.
        Some(value) if state.is_on.is_none() => value.clone(),
        Some(value) => format!("{} ({value:.60})", state.name()),
        None => state.name().into(),
    };
    let mark = if status.is_simulated {
        "  [simulated]"
    } else {
        ""
    };
    let below = |text: &str| format!("\n{:width$}  {}", "", visible_line(text));
    let mut text = styled(PLAIN.bold(), &format!("{:width$}  ", status.name))
        .add(style, &visible_line(&head))
        .add(DIM, mark)
        .add(
            DIM,
            &below(&format!("{}: {}", status.family, status.summary)),
        );
    let left = status.left.describe();
    if !left.is_empty() {
        text = text.add(PLAIN, &below(&format!("left: {left}")));
    }
    if let Some(cause) = &status.last_cut {
        text = text.add(PLAIN, &below(&format!("cut off: {cause}")));
    }
    for error in &status.errors {
        text = text.add(BAD, &below(error));
    }
    text.add(PLAIN, "\n").print()
}
