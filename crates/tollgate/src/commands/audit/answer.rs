//! `tollgate audit answer`: the claim check on another agent's transcripts.
#![cfg(feature = "transcripts")]

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Deserialize;
use serde_json::json;
use tollgate_claims::ClaimCheck;
use tollgate_kernel::{Error, Review, Reviewer};
use tollgate_report::review_lines;
use tollgate_text::visible_line;
use tollgate_transcripts::Transcript;

use crate::commands::CommandResult;
use crate::commands::turn::UNVERIFIED;
use crate::terminal;
use crate::text_file::{read_bounded, read_up_to};

const MAX_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Lines of {"messages":[…]}, or a session file of Claude Code or Codex; - is standard input
    #[arg(required_unless_present = "hook")]
    file: Option<PathBuf>,
    /// Run as Claude Code's Stop hook, which names the file on standard input
    #[arg(long, conflicts_with = "file")]
    hook: bool,
}

/// What Claude Code tells a Stop hook.
#[derive(Deserialize)]
struct Stop {
    transcript_path: PathBuf,
    /// Whether this answer is already the reply to a hook.
    #[serde(default)]
    stop_hook_active: bool,
    last_assistant_message: Option<String>,
}

pub(super) fn run(args: &Args, json: bool) -> CommandResult {
    match &args.file {
        Some(file) => check_file(file, json),
        None => Ok(answer_hook().map(|()| ExitCode::SUCCESS)?),
    }
}

fn check_file(file: &Path, json: bool) -> CommandResult {
    let transcripts = tollgate_transcripts::read(&read(file)?);
    if transcripts.is_empty() {
        return Err(Error::new(format!("{file:?} holds no transcript")).into());
    }
    let (mut has_failed, mut has_marked) = (false, false);
    for (number, transcript) in (1..).zip(transcripts) {
        let review = transcript.map(|transcript| review(&transcript));
        has_failed |= review.is_err();
        has_marked |= review.as_ref().is_ok_and(|it| !it.unverified.is_empty());
        match review {
            Ok(review) if json => terminal::print_json(
                &json!({ "unverified": review.unverified, "verdicts": review.verdicts }),
            )?,
            Ok(review) => print(number, &review)?,
            Err(error) if json => terminal::print_json(&json!({ "error": error.to_string() }))?,
            Err(error) => terminal::complain(&format!("{file:?}, {error}")),
        }
    }
    Ok(match (has_failed, has_marked) {
        (true, _) => ExitCode::FAILURE,
        (false, true) => ExitCode::from(UNVERIFIED),
        (false, false) => ExitCode::SUCCESS,
    })
}

fn print(number: usize, review: &Review) -> Result<(), Error> {
    let mut lines = review_lines(review);
    if review.unverified.is_empty() {
        lines.insert(0, "no claim is marked".into());
    }
    let line = |line: &String| format!("answer {number}: {}\n", visible_line(line));
    terminal::print(&lines.iter().map(line).collect::<String>())
}

/// As in a live turn, the model gets one chance to correct itself, and then the user sees the marks.
fn answer_hook() -> Result<(), Error> {
    let input = read_bounded(io::stdin()).map_err(Error::new)?;
    let stop: Stop = serde_json::from_str(&input).map_err(|error| {
        Error::new(format!(
            "standard input is not the JSON of a Stop hook: {error}"
        ))
    })?;
    let text = read(&stop.transcript_path)?;
    let transcript = match &stop.last_assistant_message {
        Some(answer) => Some(tollgate_transcripts::read_with_answer(&text, answer)),
        None => tollgate_transcripts::read(&text).pop(),
    };
    // A turn that was interrupted has no answer to check.
    let review = transcript
        .and_then(Result::ok)
        .map(|it| review(&it))
        .unwrap_or_default();
    let lines = review_lines(&review).join("\n");
    terminal::print_json(
        &if !review.unverified.is_empty() && !stop.stop_hook_active {
            json!({ "decision": "block", "reason": tollgate_context::unsupported(&review.unverified) })
        } else if lines.is_empty() {
            json!({})
        } else {
            json!({ "systemMessage": tollgate_text::visible(&lines) })
        },
    )
}

fn review(transcript: &Transcript) -> Review {
    ClaimCheck::default().review(&transcript.answer, &transcript.session)
}

fn read(file: &Path) -> Result<String, Error> {
    let text = if file == "-" {
        read_up_to(io::stdin(), MAX_BYTES)
    } else {
        File::open(file).and_then(|file| read_up_to(file, MAX_BYTES))
    };
    text.map_err(|error| Error::new(format!("cannot read the transcript {file:?}: {error}")))
}
