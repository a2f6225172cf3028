//! `tollgate memory`: the operator's view of everything that is remembered.
#![cfg(feature = "memory")]

use std::process::ExitCode;

use serde_json::json;
use tollgate_kernel::Error;
use tollgate_memory::{Entry, Memory};
use tollgate_text::visible_line;

use super::{Command, CommandResult, Options};
use crate::terminal::{self, DIM, PLAIN, styled};
use crate::wiring;

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// List every entry
    List(Whose),
    /// Show one entry whole, with its receipt, sender and time
    Show(One),
    /// Remove one entry
    Forget(One),
}

#[derive(clap::Args)]
pub(crate) struct Whose {
    /// Only this sender's, such as operator or telegram:4242
    #[arg(long)]
    sender: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct One {
    /// The entry's key
    key: String,
    #[command(flatten)]
    whose: Whose,
}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        let memory = wiring::memory::open(&options.runtime()?)?;
        match self {
            Self::List(whose) => {
                let entries = memory.entries(whose.sender.as_deref(), None)?;
                list(&entries, options.json)?;
            }
            Self::Show(one) if options.json => terminal::print_json(&json!(one.find(&memory)?))?,
            Self::Show(one) => show(&one.find(&memory)?)?,
            Self::Forget(one) => forget(&memory, one.find(&memory)?, options.json)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl One {
    /// Fails unless exactly one entry matches.
    fn find(&self, memory: &Memory) -> Result<Entry, Error> {
        let key = &self.key;
        let mut entries = memory.entries(self.whose.sender.as_deref(), Some(key))?;
        if entries.len() > 1 {
            let senders: Vec<&str> = entries.iter().map(|entry| entry.sender.as_str()).collect();
            return Err(Error::new(format!(
                "{key:?} is remembered for {}; pick one with --sender",
                senders.join(" and ")
            )));
        }
        entries.pop().ok_or_else(|| {
            Error::new(format!(
                "nothing is remembered under {key:?}; `tollgate memory list` shows the keys"
            ))
        })
    }
}

fn list(entries: &[Entry], json: bool) -> Result<(), Error> {
    if entries.is_empty() && !json {
        terminal::note("Nothing is remembered.");
    }
    for entry in entries {
        if json {
            terminal::print_json(&json!(entry))?;
        } else {
            print_summary(entry)?;
        }
    }
    Ok(())
}

fn print_summary(entry: &Entry) -> Result<(), Error> {
    let is_cut = entry.value.chars().nth(80).is_some();
    let ellipsis = if is_cut { "…" } else { "" };
    let value = visible_line(&format!("  {:.80}{ellipsis}  ", entry.value));
    let sender = visible_line(&format!("({})", entry.sender));
    styled(PLAIN.bold(), &entry.key)
        .add(PLAIN, &value)
        .add(DIM, &sender)
        .add(PLAIN, "\n")
        .print()
}

fn forget(memory: &Memory, entry: Entry, json: bool) -> Result<(), Error> {
    let Entry { key, sender, .. } = entry;
    let forgotten = memory.forget(&sender, &key)?;
    if json {
        terminal::print_json(&json!({ "key": key, "sender": sender, "forgotten": forgotten }))
    } else {
        terminal::print(&format!("Forgot {key:?} of {sender}."))
    }
}

fn show(entry: &Entry) -> Result<(), Error> {
    let time = jiff::Timestamp::from_millisecond(entry.time).map_err(Error::new)?;
    let receipt = entry.receipt.as_deref().unwrap_or("none");
    let facts = format!(
        "\nsender:  {}\nstored:  {time:.0}\nreceipt: {receipt}\n\n",
        visible_line(&entry.sender)
    );
    styled(PLAIN.bold(), &entry.key).add(DIM, &facts).print()?;
    terminal::print(&entry.value)
}
