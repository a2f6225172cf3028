//! `tollgate schedule`: shows the schedules and their runs, or tries one now.
#![cfg(feature = "schedule")]

use std::process::ExitCode;
use std::sync::Arc;

use jiff::{Timestamp, ZonedDateTime};
use serde_json::json;
use tollgate_inbox::{Reply, send_now};
use tollgate_kernel::Error;
use tollgate_schedule::Status;
use tollgate_stop::Switch;

use super::turn::{Person, status};
use super::{Command, CommandResult, Options};
use crate::failure::Failure;
use crate::interrupt::Interrupt;
use crate::runtime::{Runtime, new_session};
use crate::terminal::{self, Terminal};
use crate::wiring::schedule::scheduler;

const TIME_FORMAT: &str = "%a %Y-%m-%d %H:%M %Z";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Subcommand>,
}

#[derive(clap::Subcommand)]
enum Subcommand {
    /// Show each schedule's last result and next time
    List,
    /// Show the runs of the last 7 days, oldest first
    History {
        /// Only this schedule's
        name: Option<String>,
        #[command(flatten)]
        span: super::span::Args,
    },
    /// Run one now, show the result, and report to its chat
    Run {
        /// The schedule's name
        name: String,
    },
}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        let runtime = options.runtime()?;
        match self.command {
            Some(Subcommand::Run { name }) => try_now(&runtime, &name, options),
            Some(Subcommand::History { name, span }) => {
                history(&runtime, name.as_deref(), &span, options.json)
            }
            Some(Subcommand::List) | None => list(&runtime, options.json),
        }
    }

    fn listed_as(&self) -> Option<&'static str> {
        matches!(self.command, Some(Subcommand::Run { .. })).then_some("schedule run")
    }
}

fn list(runtime: &Runtime, json: bool) -> CommandResult {
    let schedules = scheduler(runtime).map_err(Failure::Usage)?.list()?;
    if schedules.is_empty() {
        terminal::note("There are no schedules. Add a [[schedule]] section to the config.");
    }
    let switch = runtime.switch()?;
    if !json {
        print_stop(&switch)?;
    }
    for schedule in &schedules {
        if json {
            print_json(schedule, &switch)?;
        } else {
            print(schedule, &switch)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn history(
    runtime: &Runtime,
    name: Option<&str>,
    span: &super::span::Args,
    json: bool,
) -> CommandResult {
    let scheduler = scheduler(runtime).map_err(Failure::Usage)?;
    let runs = scheduler.runs(name, &span.resolve()?)?;
    if runs.is_empty() {
        terminal::note("No run is on record for that. Runs are kept for 7 days.");
    }
    for (name, run) in runs {
        let time = Timestamp::from_second(run.time).unwrap_or_default();
        if json {
            terminal::print_json(&json!({
                "name": name, "time": time.to_string(), "outcome": run.outcome,
                "text": run.text, "footer": run.footer,
            }))?;
            continue;
        }
        let time = time.to_zoned_datetime(jiff::tz::TimeZone::system());
        let mut shown = format!("{}  {name}  {}", time.strftime(TIME_FORMAT), run.outcome);
        // The bar marks the model's lines, so none of them can pass for the runtime's.
        shown.extend(run.text.lines().map(|line| format!("\n  │ {line}")));
        shown.extend(run.footer.iter().map(|line| format!("\n  {line}")));
        terminal::print(&shown)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print_stop(switch: &Switch) -> Result<(), Error> {
    let Err(stopped) = switch.check() else {
        return Ok(());
    };
    let since =
        stopped_since(switch).map(|time| time.to_zoned_datetime(jiff::tz::TimeZone::system()));
    let since = since
        .map(|time| format!(" since {}", time.strftime(TIME_FORMAT)))
        .unwrap_or_default();
    terminal::print(&format!("STOPPED{since}, so no schedule runs: {stopped}"))
}

fn stopped_since(switch: &Switch) -> Option<Timestamp> {
    Timestamp::from_millisecond(switch.current()?.time.try_into().ok()?).ok()
}

fn print_json(status: &Status, switch: &Switch) -> Result<(), Error> {
    let Status {
        name,
        when,
        chat,
        next,
        last,
        ..
    } = status;
    let chat = chat
        .as_ref()
        .map(|chat| format!("{}:{}", chat.channel(), chat.chat()));
    let next = next.as_ref().map(|next| next.timestamp().to_string());
    let last = last.as_ref().map(|last| {
        let time = Timestamp::from_second(last.time)
            .unwrap_or_default()
            .to_string();
        json!({ "time": time, "outcome": last.outcome, "text": last.text, "footer": last.footer })
    });
    terminal::print_json(&json!({
        "name": name, "when": when, "chat": chat, "next": next, "last": last,
        "stopped": switch.is_on(),
        "stopped_by": switch.current().map(|stop| stop.by),
        "stopped_since": stopped_since(switch).map(|time| time.to_string()),
    }))
}

fn print(status: &Status, switch: &Switch) -> Result<(), Error> {
    let Status {
        name,
        when,
        next,
        last,
        ..
    } = status;
    let shown = |time: &ZonedDateTime| time.strftime(TIME_FORMAT).to_string();
    let zone = next
        .as_ref()
        .map_or(jiff::tz::TimeZone::UTC, |next| next.time_zone().clone());
    let next = next.as_ref().map_or("never".into(), |next| {
        let is_missed = next.timestamp() < Timestamp::now();
        let remark = match (switch.is_on(), is_missed) {
            (true, true) => ", missed while stopped: it runs once after `tollgate resume`",
            (true, false) => ", but not while stopped",
            (false, true) => ", missed: `tollgate serve` will run it once",
            (false, false) => "",
        };
        format!("{}{remark}", shown(next))
    });
    let footer: String = last
        .iter()
        .flat_map(|last| &last.footer)
        .map(|line| format!("\n        {line}"))
        .collect();
    let last = last.as_ref().map_or("never".into(), |last| {
        let time = Timestamp::from_second(last.time)
            .unwrap_or_default()
            .to_zoned_datetime(zone);
        let text = last.text.split_whitespace().collect::<Vec<_>>().join(" ");
        format!("{}, {}: {text:.200}", shown(&time), last.outcome)
    });
    terminal::print(&format!(
        "{name}  {when}\n  next  {next}\n  last  {}{footer}",
        last.trim_end_matches(": ")
    ))
}

/// The same sender, prompt and limits as under `serve`, but in this process, where the operator can
/// watch.
fn try_now(runtime: &Runtime, name: &str, options: &Options) -> CommandResult {
    let scheduler = scheduler(runtime).map_err(Failure::Usage)?;
    let engine = Arc::new(runtime.engine().map_err(Failure::Usage)?);
    let approver = runtime.approver().map_err(Failure::Usage)?;
    runtime.switch()?.check()?;
    let trial = scheduler.begin_trial(name)?;
    let outlet = trial
        .chat
        .as_ref()
        .map(|chat| runtime.outlet(chat))
        .transpose()
        .map_err(Failure::Usage)?;
    let event = trial.event.clone();
    engine.admit(&event.sender)?;

    let terminal = Terminal::new(options.json, runtime.approval_timeout());
    let interrupt = Interrupt::watch(&engine, runtime.switch()?)?;
    let channel = Person {
        terminal: &terminal,
        approver: approver.as_deref().unwrap_or(&terminal),
    };
    let (mut session, cancel) = (new_session(event.sender.clone())?, interrupt.cancel());
    let report = match &event.call {
        Some(call) => call.run(&engine, &mut session, &channel, &cancel),
        None => {
            let agent = runtime.agent(Arc::clone(&engine)).map_err(Failure::Usage)?;
            event
                .agent(agent)
                .turn_with(&mut session, event.message(), &channel, &cancel)
        }
    };
    terminal.finish(&report)?;
    let reply = event.headed(Reply::from(&report));
    scheduler.end_trial(trial, &reply)?;
    let sent = match outlet {
        Some(_) if event.is_silent(&report) => {
            terminal::note("There is nothing to report, so the chat is not told.");
            None
        }
        Some(outlet) if report.error != Some(Error::Cancelled) => {
            tollgate_inbox::install_log(terminal::note);
            Some(send_now(&*outlet, event.key(), &reply, &interrupt.cancel()))
        }
        _ => None,
    };
    scheduler.enter_trial(&event, &reply, sent == Some(Ok(())))?;
    sent.transpose()?;
    Ok(status(&report))
}
