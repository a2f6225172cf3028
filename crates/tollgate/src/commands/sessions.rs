//! `tollgate sessions`.
#![cfg(feature = "sessions")]

use std::process::ExitCode;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use tollgate_sessions::Listed;
use tollgate_text::visible_line;

use super::{Command, CommandResult, Options};
use crate::terminal::{self, DIM, PLAIN, Styled, styled};
use crate::wiring;

/// The key of a terminal's session is this and its workspace.
pub(super) const TERMINAL_KEY: &str = "terminal:";

#[derive(clap::Args)]
pub(super) struct Args {}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        let sessions = wiring::sessions::open()?.list()?;
        for session in &sessions {
            if options.json {
                terminal::print_json(&to_json(session))?;
            } else {
                describe(session).print()?;
            }
        }
        if sessions.is_empty() {
            terminal::note("There are no sessions yet. `tollgate run` starts one.");
        } else if !options.json {
            terminal::note("To go on with one: tollgate run --resume ID");
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn to_json(session: &Listed) -> Value {
    json!({
        "id": session.id,
        "time": session.time,
        "key": session.key,
        "workspace": session.key.strip_prefix(TERMINAL_KEY),
        "model": model(session),
        "prompt": session.first_words,
    })
}

fn describe(session: &Listed) -> Styled {
    let time = session
        .time
        .and_then(|time| Timestamp::from_millisecond(time).ok());
    let local = |time: Timestamp| {
        time.to_zoned_datetime(TimeZone::system())
            .strftime("%F %R")
            .to_string()
    };
    let time = time.map(local);
    let place = session
        .key
        .strip_prefix(TERMINAL_KEY)
        .unwrap_or(&session.key);
    let facts = [time.as_deref(), Some(place), model(session)];
    let facts: Vec<String> = facts.into_iter().flatten().map(visible_line).collect();
    styled(PLAIN.bold(), &format!("{:.8}", session.id))
        .add(DIM, &format!("  {}", facts.join("  ")))
        .add(
            PLAIN,
            &format!("\n  {}\n", visible_line(&session.first_words)),
        )
}

fn model(session: &Listed) -> Option<&str> {
    let model = session.model.as_ref()?;
    Some(model.name.as_deref().unwrap_or(&model.kind))
}
