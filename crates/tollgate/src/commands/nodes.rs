//! `tollgate nodes`: shows and accepts changes to the nodes' tool lists.
#![cfg(feature = "remote")]

use std::process::ExitCode;

use serde_json::{Value, json};
use tollgate_kernel::Error;
use tollgate_remote::{Change, Nodes, Review};

use super::{Command, CommandResult, Options, status};
use crate::failure::Failure;
use crate::{terminal, wiring};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Start each node, and show how its tools differ from those pinned (the default)
    List,
    /// Pin a node's tools as they are now, also for running processes
    Accept {
        /// The node's name in the config
        name: String,
        /// The id that `tollgate nodes` gave; nothing is accepted if the list has changed since
        id: Option<String>,
    },
}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        let runtime = options.runtime_to_inspect()?;
        let nodes = wiring::remote::guarded_nodes(&runtime).map_err(Failure::Usage)?;
        match self.verb.unwrap_or(Verb::List) {
            Verb::List => Ok(status(list(&nodes, options.json)?)),
            Verb::Accept { name, id } => {
                accept(&nodes, &name, id.as_deref(), options.json)?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

/// Returns whether every node answered, and has no change.
fn list(nodes: &Nodes, json: bool) -> Result<bool, Error> {
    if nodes.names().next().is_none() && !json {
        terminal::note("The config has no [nodes.NAME] section.");
    }
    let mut is_settled = true;
    for name in nodes.names() {
        let review = nodes.review(name);
        is_settled &= review.as_ref().is_ok_and(|it| it.changes().is_empty());
        match review {
            Ok(review) if json => terminal::print_json(&to_json(name, &review, false))?,
            Ok(review) => print(name, &review)?,
            Err(error) if json => {
                terminal::print_json(&json!({ "node": name, "error": error.to_string() }))?;
            }
            Err(error) => terminal::complain(&error.to_string()),
        }
    }
    Ok(is_settled)
}

fn accept(nodes: &Nodes, name: &str, id: Option<&str>, json: bool) -> Result<(), Error> {
    let review = nodes.review(name)?;
    if id.is_some_and(|id| id != review.id()) {
        return Err(Error::new(format!(
            "that is not the id of the tool list that {name} has now, so nothing was accepted; \
             read it again with `tollgate nodes`"
        )));
    }
    review.accept()?;
    if json {
        return terminal::print_json(&to_json(name, &review, true));
    }
    print_changes(&review)?;
    terminal::print(&format!("Pinned the tools of {name} as they are now."))
}

fn print(name: &str, review: &Review<'_>) -> Result<(), Error> {
    print_changes(review)?;
    terminal::print(&if !review.is_pinned() {
        format!("{name}: not used yet; its tools will be pinned at first use")
    } else if review.changes().is_empty() {
        format!("{name}: its tools are as pinned")
    } else {
        let id = review.id();
        format!("{name}: to accept this, run `tollgate nodes accept {name} {id}`")
    })
}

fn print_changes(review: &Review<'_>) -> Result<(), Error> {
    for change in review.changes() {
        terminal::print(change.describe().trim_end())?;
    }
    Ok(())
}

fn to_json(name: &str, review: &Review<'_>, accepted: bool) -> Value {
    let change = |it: &Change| json!({ "tool": it.tool(), "new": it.is_new(), "diff": it.diff() });
    json!({
        "node": name,
        "id": review.id(),
        "pinned": review.is_pinned() || accepted,
        "changes": Value::from_iter(review.changes().iter().map(change)),
        "accepted": accepted,
    })
}
