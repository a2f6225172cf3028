//! `tollgate memory`: the operator's view of everything that is remembered.

use std::process::ExitCode;

use serde_json::json;
use tollgate_kernel::Error;
use tollgate_memory::Entry;
use tollgate_text::visible_line;

use super::Outcome;
use crate::cli::Options;
use crate::terminal::{self, DIM, PLAIN, styled};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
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

pub(crate) fn run(command: Command, options: &Options) -> Outcome {
    let memory = options.load()?.memory()?;
    let find =
        |One { key, whose }: &One| only(key, memory.entries(whose.sender.as_deref(), Some(key))?);
    match command {
        Command::List(whose) => list(
            &memory.entries(whose.sender.as_deref(), None)?,
            options.json,
        )?,
        Command::Show(one) if options.json => terminal::print_json(&json!(find(&one)?))?,
        Command::Show(one) => show(&find(&one)?)?,
        Command::Forget(one) => {
            let Entry { key, sender, .. } = find(&one)?;
            let forgotten = memory.forget(&sender, &key)?;
            match options.json {
                true => terminal::print_json(
                    &json!({ "key": key, "sender": sender, "forgotten": forgotten }),
                )?,
                false => terminal::print(&format!("Forgot {key:?} of {sender}."))?,
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn only(key: &str, entries: Vec<Entry>) -> Result<Entry, Error> {
    <[Entry; 1]>::try_from(entries)
        .map(|[entry]| entry)
        .map_err(|entries| {
            let senders: Vec<&str> = entries.iter().map(|entry| entry.sender.as_str()).collect();
            Error::new(match senders.as_slice() {
                [] => format!(
                    "nothing is remembered under {key:?}; `tollgate memory list` shows the keys"
                ),
                _ => format!(
                    "{key:?} is remembered for {}; pick one with --sender",
                    senders.join(" and ")
                ),
            })
        })
}

fn list(entries: &[Entry], json: bool) -> Result<(), Error> {
    if json {
        return entries
            .iter()
            .try_for_each(|entry| terminal::print_json(&json!(entry)));
    }
    if entries.is_empty() {
        terminal::note("Nothing is remembered.");
    }
    entries.iter().try_for_each(
        |Entry {
             key, value, sender, ..
         }| {
            let value = visible_line(&format!(
                "  {value:.80}{}  ",
                if value.chars().nth(80).is_some() {
                    "…"
                } else {
                    ""
                }
            ));
            styled(PLAIN.bold(), key)
                .add(PLAIN, &value)
                .add(DIM, &visible_line(&format!("({sender})")))
                .add(PLAIN, "\n")
                .print()
        },
    )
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
