//! Says what happened to the first line that does not fit.

use std::{fmt, io};

use serde::Serialize;

use crate::crypto::HmacKey;
use crate::line::{self, Head, LogLine, MAX_LINE_BYTES};
use crate::reader::{Ending, Lines};

/// The kind of a [`LogFault`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Problem {
    /// The line is not as it was written.
    Edited,
    /// The record that belongs here is gone.
    Removed,
    /// The record that belongs here stands later.
    Reordered,
    /// The line does not belong here.
    Inserted,
    /// The log ends before the known head.
    Cut,
    /// The known head is older than the oldest record that is kept.
    Rotated,
    /// Only the public key was given, and no checkpoint covers the line.
    Unsigned,
    /// The log was written with another key.
    Foreign,
    /// The line has a format version that this build does not know.
    Newer,
}

/// The first thing wrong with a log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LogFault {
    /// Where, counting from 1.
    pub line: u64,
    /// What kind of thing.
    pub problem: Problem,
    /// How that is known.
    pub reason: String,
}

impl LogFault {
    pub(crate) fn new(line: u64, problem: Problem, reason: impl Into<String>) -> Self {
        Self {
            line,
            problem,
            reason: reason.into(),
        }
    }
}

impl fmt::Display for LogFault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let problem = format!("{:?}", self.problem).to_lowercase();
        write!(out, "line {}, {problem}: {}", self.line, self.reason)
    }
}

/// The current line does not follow `head`. The lines after it tell why.
pub(crate) fn diagnose(
    lines: &mut Lines<'_>,
    head: &Head,
    key: Option<&HmacKey>,
) -> io::Result<LogFault> {
    let here = lines.number;
    let fault = |problem, reason: &str| Ok(LogFault::new(here, problem, reason));
    if lines.ending == Ending::TooLong {
        return fault(
            Problem::Edited,
            &format!("it is over {} MiB, and no record is", MAX_LINE_BYTES >> 20),
        );
    }
    let bytes = std::mem::take(&mut lines.line);
    let own = Head::of(here, &bytes);
    let authentic = |line: &LogLine<'_>| key.is_none_or(|key| line.is_authentic(key));
    lines.advance()?;
    let next = LogLine::parse(&lines.line);
    let displaces = next.as_ref().is_some_and(|next| next.follows(head));
    // Whether the next line shows that this one is as it was written.
    let attested = next.as_ref().is_some_and(|next| *next.prev == own.hash);
    let next_authentic = next.as_ref().is_some_and(authentic);

    let Some(line) = LogLine::parse(&bytes) else {
        return match line::version(&bytes) {
            _ if displaces => fault(Problem::Inserted, shape(&bytes)),
            Some((newer, _)) if newer > line::VERSION && (attested || next.is_none()) => fault(
                Problem::Newer,
                &format!("it has format version {newer}; upgrade tollgate to verify it"),
            ),
            _ => fault(Problem::Edited, shape(&bytes)),
        };
    };
    if !authentic(&line) {
        if displaces {
            return fault(Problem::Inserted, "it was not written with this key");
        }
        if here == lines.first && attested && !next_authentic {
            let reason = "the log was written with another key, or rewritten from the start";
            return fault(Problem::Foreign, reason);
        }
        return fault(Problem::Edited, "its HMAC does not match");
    }
    match line.n {
        _ if *line.prev == head.hash => fault(Problem::Edited, "its number is wrong"),
        n if n == here && displaces => fault(Problem::Inserted, "it belongs to another chain"),
        n if n == here && here > lines.first && (attested || next.is_none()) => {
            let reason = format!("its hash is not the one that line {here} holds");
            Ok(LogFault::new(here - 1, Problem::Edited, reason))
        }
        n if n == here => fault(
            Problem::Edited,
            "it does not hold the hash of the line before",
        ),
        n if n < here => fault(Problem::Inserted, &format!("it is a second record {n}")),
        n => match (find(lines, here)?, find(lines, n)?) {
            (Some(_), Some(_)) => fault(Problem::Inserted, &format!("it is a copy of record {n}")),
            (Some(at), None) => fault(
                Problem::Reordered,
                &format!("record {n} is here, and record {here} at line {at}"),
            ),
            (None, _) if n == here + 1 => {
                fault(Problem::Removed, &format!("record {here} is missing"))
            }
            (None, _) => fault(
                Problem::Removed,
                &format!("records {here} to {} are missing", n - 1),
            ),
        },
    }
}

/// Reads on, from the current line, to the one that holds record `n`.
fn find(lines: &mut Lines<'_>, n: u64) -> io::Result<Option<u64>> {
    while LogLine::parse(&lines.line).is_none_or(|line| line.n != n) {
        if !lines.advance()? {
            return Ok(None);
        }
    }
    Ok(Some(lines.number))
}

/// Why a line is no record. An editor's doing is named, since it is the likeliest cause.
fn shape(bytes: &[u8]) -> &'static str {
    match bytes {
        [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            "it starts with a byte-order mark; \
             a log must be copied byte for byte, not saved as text"
        }
        [.., b'\r'] => "it ends in CR LF; a log must be copied byte for byte, not saved as text",
        _ if bytes.trim_ascii().is_empty() => "it is blank",
        _ => "it is not an audit record",
    }
}
