//! `tollgate approvals`: lists and revokes standing approvals.
#![cfg(feature = "approvals")]

use std::process::ExitCode;

use jiff::Timestamp;
use serde_json::json;
use tollgate_approvals::{Approval, Store};
use tollgate_kernel::Error;
use tollgate_text::visible_line;

use super::{Command, CommandResult, Options};
use crate::{terminal, wiring};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List those that are in force, in every workspace (the default)
    List,
    /// End approvals at once, also in running processes
    Revoke {
        /// The numbers that `tollgate approvals` lists
        #[arg(value_name = "ID", required_unless_present = "all")]
        ids: Vec<i64>,
        /// End every one, in every workspace
        #[arg(long, conflicts_with = "ids")]
        all: bool,
    },
}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        // The store needs no setting, but a bad config is reported as by any other command.
        options.settings()?;
        let store = wiring::approvals::store()?;
        match self.verb.unwrap_or(Verb::List) {
            Verb::List => list(&store, options.json)?,
            Verb::Revoke { ids, all } => revoke(&store, &ids, all, options.json)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn list(store: &Store, json: bool) -> Result<(), Error> {
    let approvals = store.list()?;
    if approvals.is_empty() && !json {
        terminal::note("There is no standing approval. A question offers one where it can.");
    }
    for approval in &approvals {
        if json {
            print_json(approval, false)?;
        } else {
            print(approval)?;
        }
    }
    Ok(())
}

/// A wrong number does not keep the others from being revoked.
fn revoke(store: &Store, ids: &[i64], all: bool, json: bool) -> Result<(), Error> {
    let revoked = store.revoke(|approval| all || ids.contains(&approval.id))?;
    for approval in &revoked {
        if json {
            print_json(approval, true)?;
        } else {
            let Approval { id, rule, .. } = approval;
            terminal::print(&visible_line(&format!("Revoked {id}: {rule}")))?;
        }
    }
    if all && revoked.is_empty() && !json {
        terminal::note("There was no standing approval.");
    }
    let is_unknown = |id: &&i64| revoked.iter().all(|approval| approval.id != **id);
    match ids.iter().find(is_unknown) {
        Some(id) => Err(Error::new(format!(
            "there is no standing approval {id}; `tollgate approvals` lists them"
        ))),
        None => Ok(()),
    }
}

fn print(approval: &Approval) -> Result<(), Error> {
    let Approval {
        id,
        rule,
        workspace,
        sender,
        channel,
        by,
        ..
    } = approval;
    let span = match approval.expires() {
        Some(time) => format!("for one session, until {} at most", format_time(time)?),
        None => "always".into(),
    };
    let given = format_time(approval.time)?;
    for line in [
        format!("{id:<4} {rule}, {span}"),
        format!("     in {workspace}, for {sender} on {channel}; given by {by} at {given}"),
    ] {
        terminal::print(&visible_line(&line))?;
    }
    Ok(())
}

fn print_json(approval: &Approval, revoked: bool) -> Result<(), Error> {
    terminal::print_json(&json!({
        "id": approval.id,
        "covers": approval.rule.to_string(),
        "rule": approval.rule,
        "scope": if approval.session().is_some() { "session" } else { "workspace" },
        "session": approval.session(),
        "workspace": approval.workspace,
        "sender": approval.sender,
        "channel": approval.channel,
        "by": approval.by,
        "time": approval.time,
        "expires": approval.expires(),
        "revoked": revoked,
    }))
}

fn format_time(millis: i64) -> Result<String, Error> {
    let time = Timestamp::from_millisecond(millis).map_err(Error::new)?;
    Ok(format!("{time:.0}"))
}
