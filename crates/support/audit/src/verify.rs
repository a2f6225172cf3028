//! Checks the chain, the HMACs and the checkpoints in one reading.

use std::io;

use tollgate_kernel::Error;

use crate::archive::Rotation;
use crate::fault::{self, LogFault, Problem};
use crate::line::{CHECKPOINT, LogLine, ROTATION};
use crate::reader::{Ending, Lines};
use crate::{Head, Reader, Trust};

/// A signature costs as much as a hundred records, and a good one vouches for all before it. So
/// this many bytes of checkpoints are collected and only the last is checked; the others serve to
/// place a fault.
const BATCH_BYTES: usize = 256 << 10;
const ANOTHER_HEAD: &str =
    "it is not the known head: this is another log, or it was rewritten at or before here";

/// What verifying found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Summary {
    /// How many records were read and found in order.
    pub records: u64,
    /// The number of the first of them, which is 1 until rotation has removed a file.
    pub first: u64,
    /// The last of them. Keep it elsewhere, and a later check can tell that the tail was cut.
    pub head: Head,
    /// The line of the last good checkpoint, or 0.
    pub signed: u64,
    /// The size of a last line that a crash cut short. It was never acknowledged, and is no fault.
    pub torn_bytes: u64,
    /// The first thing wrong. The log verifies if there is none.
    pub fault: Option<LogFault>,
}

impl Reader {
    /// Verifies the log, which must still hold the `known` head. `progress` is told how many bytes
    /// are done.
    pub fn verify(
        &self,
        trust: &Trust,
        known: Option<Head>,
        progress: &dyn Fn(u64),
    ) -> Result<Summary, Error> {
        self.walk(trust, known, progress, &mut |_, _| {})
    }

    /// Verifies, and shows `each` line on the way. They count only if the summary has no fault.
    pub(crate) fn walk(
        &self,
        trust: &Trust,
        known: Option<Head>,
        progress: &dyn Fn(u64),
        each: &mut dyn FnMut(&LogLine<'_>, &[u8]),
    ) -> Result<Summary, Error> {
        let mut walk = Walk {
            trust,
            known,
            start: Head::EMPTY,
            head: Head::EMPTY,
            oldest: 1,
            signed: 0,
            torn_bytes: 0,
            batch: Vec::new(),
        };
        let fault = self
            .lines()
            .and_then(|mut lines| walk.follow(&mut lines, progress, each));
        let fault = fault.map_err(|error| self.failed(&error))?;
        // A bad checkpoint lies before whatever stopped the walk.
        let fault = walk.check_batch().or(fault);
        let fault = fault
            .or_else(|| walk.check_start(self.expects_all))
            .or_else(|| walk.check_end());
        Ok(Summary {
            records: walk.head.n - walk.start.n,
            first: walk.first(),
            head: walk.head,
            signed: walk.signed,
            torn_bytes: walk.torn_bytes,
            fault,
        })
    }
}

struct Walk<'a> {
    trust: &'a Trust,
    known: Option<Head>,
    /// The head that the first line follows.
    start: Head,
    head: Head,
    /// The oldest record that the last rotation kept.
    oldest: u64,
    signed: u64,
    torn_bytes: u64,
    /// The checkpoints whose signatures are not checked yet, each after a newline.
    batch: Vec<u8>,
}

impl Walk<'_> {
    fn follow(
        &mut self,
        lines: &mut Lines<'_>,
        progress: &dyn Fn(u64),
        each: &mut dyn FnMut(&LogLine<'_>, &[u8]),
    ) -> io::Result<Option<LogFault>> {
        let key = self.trust.records.as_ref();
        while lines.advance()? {
            if self.head.n == 0
                && lines.first > 1
                && let Some(opening) = LogLine::parse(&lines.line)
            {
                self.start = opening.head_before();
                self.head = self.start;
            }
            if lines.ending == Ending::EndOfFile && self.head.is_torn(&lines.line) {
                self.torn_bytes = lines.line.len() as u64;
                break;
            }
            let sound = |line: &LogLine<'_>| {
                line.follows(&self.head) && key.is_none_or(|key| line.is_authentic(key))
            };
            let Some(line) = LogLine::parse(&lines.line)
                .filter(|line| lines.ending != Ending::TooLong && sound(line))
            else {
                return fault::diagnose(lines, &self.head, key).map(Some);
            };
            self.head = Head::of(line.n, &lines.line);
            if self
                .known
                .is_some_and(|known| known.n == line.n && known != self.head)
            {
                return Ok(Some(LogFault::new(line.n, Problem::Edited, ANOTHER_HEAD)));
            }
            if line.is(ROTATION)
                && let Ok(rotation) = serde_json::from_slice::<Rotation>(&lines.line)
            {
                self.oldest = rotation.oldest;
            }
            if line.is(CHECKPOINT) {
                self.batch.push(b'\n');
                self.batch.extend(&lines.line);
                if self.batch.len() >= BATCH_BYTES
                    && let Some(fault) = self.check_batch()
                {
                    return Ok(Some(fault));
                }
            }
            each(&line, &lines.line);
            if line.n % 4096 == 0 {
                progress(lines.offset);
            }
        }
        Ok(None)
    }

    fn check_batch(&mut self) -> Option<LogFault> {
        let batch = std::mem::take(&mut self.batch);
        let mut checkpoints = batch
            .split(|&byte| byte == b'\n')
            .filter_map(LogLine::parse);
        let last = checkpoints.next_back()?;
        if last.is_signed(&self.trust.checkpoints) {
            self.signed = last.n;
            return None;
        }
        let mut bad = last.n;
        for checkpoint in checkpoints {
            if !checkpoint.is_signed(&self.trust.checkpoints) {
                bad = checkpoint.n;
                break;
            }
            self.signed = checkpoint.n;
        }
        Some(self.bad_checkpoint(bad))
    }

    fn bad_checkpoint(&self, bad: u64) -> LogFault {
        // Where every record has shown its HMAC, only the signature itself can be wrong.
        if self.trust.records.is_some() {
            return LogFault::new(bad, Problem::Edited, "its signature is wrong");
        }
        let first = self.first().max(self.signed + 1);
        let mut reason = format!(
            "the checkpoint at line {bad} fails: one of lines {first} to {bad} was changed"
        );
        if self.signed == 0 {
            reason += ", or the log belongs to another key";
        }
        LogFault::new(first, Problem::Edited, reason)
    }

    fn first(&self) -> u64 {
        self.start.n + 1
    }

    /// Whether the records before the first may be missing.
    fn check_start(&self, expects_all: bool) -> Option<LogFault> {
        let oldest = self.oldest;
        let first = self.first();
        if expects_all && oldest < first {
            let reason = format!(
                "records {oldest} to {} are missing, and rotation did not remove them",
                self.start.n
            );
            return Some(LogFault::new(oldest, Problem::Removed, reason));
        }
        let known = self
            .known
            .filter(|known| (1..first).contains(&known.n) && *known != self.start)?;
        if known.n == self.start.n {
            return Some(LogFault::new(known.n, Problem::Edited, ANOTHER_HEAD));
        }
        let reason = format!(
            "the log now starts at record {first}, so this head cannot be checked; give a later one"
        );
        Some(LogFault::new(known.n, Problem::Rotated, reason))
    }

    fn check_end(&self) -> Option<LogFault> {
        let last = self.head.n;
        let known = self.known.map_or(0, |known| known.n);
        if last < known {
            let reason =
                format!("the log has {last} records, but the known head is record {known}");
            return Some(LogFault::new(last + 1, Problem::Cut, reason));
        }
        // Anyone can extend a chain, so without the HMACs these lines prove nothing.
        let vouched = self.signed.max(known).max(self.start.n);
        let reason = "no checkpoint follows, so the public key cannot vouch for the log \
                      from here on; its owner can add one with `tollgate audit seal`";
        (self.trust.records.is_none() && vouched < last)
            .then(|| LogFault::new(vouched + 1, Problem::Unsigned, reason))
    }
}
