//! The list of a turn's calls, at a size that does not grow with the turn.

use std::collections::VecDeque;

use tollgate_kernel::Record;
use tollgate_report::{call_line, changed_lines};

/// The ended calls that get a line each. Those before them are only counted.
const MAX_LISTED_CALLS: usize = 40;

/// What a running turn has done so far.
#[derive(Default)]
pub(crate) struct CallList {
    earlier: Tally,
    ended: VecDeque<(Ending, String)>,
    /// By their numbers in the session. Reads run side by side, so there may be several.
    under_way: Vec<(u64, String)>,
    /// The last calls that could change something, without their arguments and output.
    writers: VecDeque<Record>,
}

impl CallList {
    pub(crate) fn begin(&mut self, pending: &Record) {
        self.under_way.push((pending.seq, call_line(pending)));
    }

    pub(crate) fn end(&mut self, record: &Record) {
        self.under_way.retain(|(seq, _)| *seq != record.seq);
        self.ended
            .push_back((Ending::of(record), call_line(record)));
        if self.ended.len() > MAX_LISTED_CALLS
            && let Some((ending, _)) = self.ended.pop_front()
        {
            self.earlier.add(ending);
        }
        if record.changes() {
            self.keep_writer(record.clone());
        }
    }

    pub(crate) fn lines(&mut self) -> Vec<String> {
        let mut lines = Vec::from_iter(self.earlier.line());
        lines.extend(self.ended.iter().map(|(_, line)| line.clone()));
        lines.extend(self.under_way.iter().map(|(_, line)| line.clone()));
        lines.extend(changed_lines(self.writers.make_contiguous()));
        lines
    }

    fn keep_writer(&mut self, mut record: Record) {
        record.args.take();
        record.value = String::new();
        record.exit = None;
        if self.writers.len() == MAX_LISTED_CALLS {
            self.writers.pop_front();
        }
        self.writers.push_back(record);
    }
}

/// `footer`, with one line in place of those for all but the last of `calls`.
pub(crate) fn shorten(footer: Vec<String>, calls: &[Record]) -> Vec<String> {
    let earlier = calls
        .iter()
        .take(calls.len().saturating_sub(MAX_LISTED_CALLS));
    let mut earlier = earlier
        .map(|call| (Ending::of(call), call_line(call)))
        .peekable();
    let mut tally = Tally::default();
    let mut place = 0;
    let mut kept = Vec::new();
    for line in footer {
        match earlier.next_if(|(_, next)| *next == line) {
            Some((ending, _)) => {
                tally.add(ending);
                place = kept.len();
            }
            None => kept.push(line),
        }
    }
    kept.splice(place..place, tally.line());
    kept
}

#[derive(Clone, Copy)]
enum Ending {
    Ran,
    Failed,
    Blocked,
}

impl Ending {
    fn of(record: &Record) -> Self {
        match record.layer {
            Some(_) => Self::Blocked,
            None if record.ok() => Self::Ran,
            None => Self::Failed,
        }
    }
}

#[derive(Default)]
struct Tally {
    ran: u64,
    failed: u64,
    blocked: u64,
}

impl Tally {
    fn add(&mut self, ending: Ending) {
        match ending {
            Ending::Ran => self.ran += 1,
            Ending::Failed => self.failed += 1,
            Ending::Blocked => self.blocked += 1,
        }
    }

    fn line(&self) -> Option<String> {
        let Self {
            ran,
            failed,
            blocked,
        } = self;
        (ran + failed + blocked > 0).then(|| {
            format!("earlier calls, not listed: {ran} ran, {failed} failed, {blocked} blocked")
        })
    }
}
