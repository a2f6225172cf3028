//! `tollgate pair`: lists, accepts and revokes Telegram users.
#![cfg(feature = "telegram")]

use std::process::ExitCode;
use std::time::SystemTime;

use serde_json::json;
use tollgate_inbox::Queue;
use tollgate_kernel::Error;
use tollgate_telegram::{CHANNEL, Person};

use super::{Command, CommandResult, Options};
use crate::terminal;
use crate::{places, wiring};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The code that the bot gave the user
    code: Option<String>,
    /// Shut a paired user out again, or drop a request
    #[arg(long, value_name = "USER_ID", conflicts_with = "code", value_parser = user_id)]
    revoke: Option<i64>,
}

fn user_id(text: &str) -> Result<i64, &'static str> {
    text.trim_start_matches("telegram:")
        .parse()
        .map_err(|_| "give the numeric id that `tollgate pair` lists")
}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        // The pairings need no setting, but a bad config is reported as by any other command.
        options.settings()?;
        let pairings = wiring::telegram::pairings()?;
        let now = SystemTime::now();
        if let Some(code) = self.code {
            conclude(&pairings.accept(&code, now)?, "paired", options)?;
        } else if let Some(id) = self.revoke {
            conclude(&pairings.revoke(id)?, "revoked", options)?;
        } else {
            list(&pairings.list(now)?, options)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn list(people: &[Person], options: &Options) -> Result<(), Error> {
    if people.is_empty() {
        terminal::note(
            "Nobody is paired or waiting. \
            Whoever writes to the bot under `tollgate serve` gets a code.",
        );
    }
    for person in people {
        let state = match person.code {
            Some(_) => "waiting",
            None => "paired",
        };
        show(person, state, options)?;
    }
    Ok(())
}

/// What a person approved for the session does not carry over a change in their pairing.
fn conclude(person: &Person, state: &str, options: &Options) -> Result<(), Error> {
    let revoked =
        Queue::new(&places::state()?).revoke_approvals(&format!("{CHANNEL}:{}", person.id));
    show(person, state, options)?;
    #[cfg(feature = "approvals")]
    {
        let user = format!("{CHANNEL}:{}", person.id);
        wiring::approvals::store()?.revoke(|it| it.sender == user || it.by == user)?;
    }
    revoked.map_err(|error| {
        Error::new(format!(
            "{error}; restart `tollgate serve` to end this user's approvals"
        ))
    })
}

fn show(person: &Person, state: &str, options: &Options) -> Result<(), Error> {
    let Person {
        id,
        name,
        code,
        time,
        ..
    } = person;
    let user = format!("{CHANNEL}:{id}");
    if options.json {
        return terminal::print_json(
            &json!({ "user": user, "name": name, "state": state, "code": code, "time": time }),
        );
    }
    // The name is the user's own choice, so it comes last and in quotes.
    terminal::print(&format!(
        "{state:<8} {:<9} {user:<20} {name:?}",
        code.as_deref().unwrap_or_default()
    ))
}
