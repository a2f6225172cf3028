//! `tollgate audit`: verifies and searches the audit log.
#![cfg(feature = "audit")]

mod answer;
mod show;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_audit::{Claim, Head, Key, Reader, Summary, Trust};
use tollgate_kernel::{Error, Redactor};

use super::{Command, CommandResult, Options, status};
use crate::failure::Failure;
use crate::runtime::Runtime;
use crate::terminal::{self, BAD, GOOD, PLAIN, Progress, WARN, styled};
use crate::text_file::read_bounded;
use crate::wiring::audit;

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// Check that no record was edited, removed, reordered or inserted
    Verify(Source),
    /// List the calls, oldest first
    Show(show::Args),
    /// Say whether a call really gave a result
    Claim {
        /// Such as '{"tool":"file_read","args":{"path":"a.txt"},"value":"hello\n"}'; with none or
        /// -, standard input
        claim: Option<String>,
        #[command(flatten)]
        source: Source,
    },
    /// Check the claims in the answers of any agent's transcripts
    #[cfg(feature = "transcripts")]
    Answer(answer::Args),
    /// End the log with a checkpoint, so that the public key vouches for all of it, and print its
    /// head
    Seal,
    /// Print the public key, with which anyone can verify the log
    Key {
        /// Make a new key first [default: at receipts.key_file, else in the state folder]
        #[arg(long, value_name = "FILE")]
        create: Option<Option<PathBuf>>,
    },
}

/// Which log to read, and what to hold it against.
#[derive(clap::Args)]
pub(crate) struct Source {
    /// The log [default: receipts.audit_log, else audit.jsonl in the state folder]
    log: Option<PathBuf>,
    /// Verify with this public key alone, in place of receipts.key_file
    #[arg(long, value_name = "HEX")]
    public_key: Option<String>,
    /// A head that an earlier check printed; the log must still hold it
    #[arg(long, value_name = "LINE:HASH")]
    head: Option<Head>,
}

impl Source {
    /// The log, and what verifies it if anything does.
    fn open(&self, runtime: &Runtime) -> Result<(Reader, Option<Trust>), Failure> {
        let trust = match &self.public_key {
            Some(key) => Trust::public(key).map(Some),
            None => audit::key(runtime).map(|key| key.as_ref().map(Trust::secret)),
        };
        let trust = trust.map_err(Failure::Usage)?;
        let path = match &self.log {
            Some(path) => path.clone(),
            None => audit::log_file(runtime)?,
        };
        if self.log.is_none() && matches!(path.try_exists(), Ok(false)) {
            let missing = format!(
                "there is no audit log at {path:?}: no call has been made yet, or it was removed"
            );
            return Err(Error::new(missing).into());
        }
        let reader = if self.log.is_some() {
            Reader::open_copy(&path)
        } else {
            Reader::open(&path)
        };
        Ok((reader?, trust))
    }

    fn open_trusted(&self, runtime: &Runtime) -> Result<(Reader, Trust), Failure> {
        let (reader, trust) = self.open(runtime)?;
        Ok((
            reader,
            trust.ok_or_else(|| no_key(", or give --public-key"))?,
        ))
    }

    fn verify(&self, reader: &Reader, trust: &Trust) -> Result<Summary, Error> {
        let bar = Progress::bar(reader.size().unwrap_or(0));
        reader.verify(trust, self.head, &|bytes| bar.set(bytes))
    }
}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        let runtime = &options.runtime_to_inspect()?;
        match self {
            #[cfg(feature = "transcripts")]
            Self::Answer(args) => answer::run(&args, options.json),
            Self::Verify(source) => verify(&source, runtime, options.json),
            Self::Show(args) => show::run(&args, runtime, options.json),
            Self::Claim {
                claim: text,
                source,
            } => claim(text, &source, runtime, options.json),
            Self::Seal => {
                let head = audit::log(runtime, &own_key(runtime)?)?.seal()?;
                print_field("head", &head.to_string(), options.json)
            }
            Self::Key { create: None } => {
                print_field("public_key", &own_key(runtime)?.public(), options.json)
            }
            Self::Key { create: Some(file) } => {
                let configured = audit::key_file(runtime);
                let file = file.map_or_else(|| configured.clone(), Ok)?;
                let key = Key::create(&file)?;
                if configured.as_ref() != Ok(&file) {
                    terminal::note(&format!(
                        "Made {file:?}. To use it, name it in receipts.key_file."
                    ));
                }
                print_field("public_key", &key.public(), options.json)
            }
        }
    }
}

fn verify(source: &Source, runtime: &Runtime, json: bool) -> CommandResult {
    let (reader, trust) = source.open_trusted(runtime)?;
    let Summary {
        records,
        first,
        head,
        signed,
        torn_bytes,
        fault,
        ..
    } = source.verify(&reader, &trust)?;
    match (&fault, json) {
        (Some(fault), true) => terminal::print_json(&json!({
            "ok": false, "line": fault.line, "problem": fault.problem, "error": fault.to_string(),
        }))?,
        (Some(fault), false) => {
            styled(BAD.bold(), "✗ The log does not verify.\n")
                .add(PLAIN, &format!("  {fault}\n"))
                .print()?;
        }
        (None, true) => terminal::print_json(&json!({
            "ok": true, "records": records, "first": first, "head": head.to_string(),
            "signed": signed, "torn_bytes": torn_bytes,
        }))?,
        (None, false) => {
            let covered = signed.saturating_sub(first - 1);
            let facts = format!(
                "  records  {records}, of which a checkpoint covers {covered}\n  head     {head}\n"
            );
            let mut text = styled(GOOD.bold(), "✓ The log verifies.\n").add(PLAIN, &facts);
            if first > 1 {
                text = text.add(
                    PLAIN,
                    &format!("  It was rotated, and starts at record {first}.\n"),
                );
            }
            if torn_bytes > 0 {
                text = text.add(
                    WARN,
                    &format!("  It ends in {torn_bytes} bytes of a line that was cut short.\n"),
                );
            }
            text.print()?;
        }
    }
    Ok(status(fault.is_none()))
}

fn claim(text: Option<String>, source: &Source, runtime: &Runtime, json: bool) -> CommandResult {
    let mut claim = read_claim(text).map_err(Failure::Usage)?;
    let (reader, trust) = source.open_trusted(runtime)?;
    if source.public_key.is_none() {
        claim.args = runtime
            .secrets()
            .map_err(Failure::Usage)?
            .redact_json(&claim.args);
    }
    let found = {
        let bar = Progress::bar(reader.size().unwrap_or(0));
        reader.claim(&claim, &trust, source.head, &|bytes| bar.set(bytes))?
    };
    match (&found, json) {
        (Ok((line, call)), true) => {
            terminal::print_json(&json!({ "verified": true, "call": show::json(*line, call) }))?
        }
        (Ok((line, call)), false) => {
            styled(GOOD.bold(), "verified\n").print()?;
            show::draw(*line, call).print()?;
        }
        (Err(reason), true) => {
            terminal::print_json(&json!({ "verified": false, "reason": reason }))?
        }
        (Err(reason), false) => styled(BAD.bold(), "not verified: ")
            .add(PLAIN, reason)
            .add(PLAIN, "\n")
            .print()?,
    }
    Ok(status(found.is_ok()))
}

/// Takes the claim bare, or wrapped as `tollgate call` takes it.
fn read_claim(text: Option<String>) -> Result<Claim, Error> {
    let text = match text.filter(|text| text != "-") {
        Some(text) => text,
        None => {
            if std::io::stdin().is_terminal() {
                terminal::note("Reading one claim in JSON. Ctrl-D ends.");
            }
            let text = read_bounded(std::io::stdin());
            text.map_err(|error| {
                Error::new(format!(
                    "cannot read the claim from standard input: {error}"
                ))
            })?
        }
    };
    tollgate_text::json::check(&text).map_err(Error::new)?;
    let claim = serde_json::from_str(&text).and_then(|value: Value| {
        let wrapped = value
            .as_object()
            .filter(|fields| fields.len() == 1)
            .and_then(|fields| fields.get("claim"));
        Claim::deserialize(wrapped.unwrap_or(&value))
    });
    claim.map_err(|error| {
        Error::new(format!(
            r#"a claim is {{"tool":…,"args":…,"value":…}} in JSON: {error}"#
        ))
    })
}

fn own_key(runtime: &Runtime) -> Result<Key, Failure> {
    audit::key(runtime)
        .map_err(Failure::Usage)?
        .ok_or_else(|| no_key(""))
}

fn no_key(or: &str) -> Failure {
    let fix = "the first call makes one, as does `tollgate audit key --create`; \
        name another in receipts.key_file";
    Failure::Usage(Error::new(format!("there is no key yet; {fix}{or}")))
}

fn print_field(name: &str, value: &str, json: bool) -> CommandResult {
    if json {
        terminal::print_json(&json!({ name: value }))?;
    } else {
        terminal::print(value)?;
    }
    Ok(ExitCode::SUCCESS)
}
