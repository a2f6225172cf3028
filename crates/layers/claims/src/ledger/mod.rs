//! An index of a session, built in one pass, that says which calls hold a word or could have done a
//! thing.

mod calls;
mod changed;
mod steps;
mod table;
mod versions;

use std::collections::{BTreeMap, HashMap};

pub(crate) use calls::{ALL, CallSets, Calls, OLDEST, USER, text_argument};
pub(crate) use changed::changed_paths;
use serde_json::Value;
pub(crate) use steps::{failed_step, steps};
pub(crate) use table::{Cell, Row};
use tollgate_kernel::{Block, Message, Record, Session, Source};
use tollgate_text::text_of;
pub(crate) use versions::{Version, versions};

use crate::text::{
    Figure, Moment, Term, file_name, is_titled, key, mentions, numbers, other_numbers, pair, terms,
    word_key,
};

/// Rows take much more memory than their text, so only the latest results have them.
const MAX_ROW_BYTES: usize = 256 << 10;
/// An index is many times the size of its text, and one is built for every answer.
const MAX_RECENT_BYTES: usize = 64 << 10;
/// Stands in a pair of terms for any capitalised word.
const NAME: u64 = 1;
/// Stands in a pair for all of a long term but its end.
const ENDING: u64 = 2;
/// What the runtime puts around a result, which the model may quote with it.
const WRAPPING: &str = "Error stderr receipt";

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    pub(crate) sets: CallSets,
    pub(crate) changed: changed::Changed,
    /// The latest first.
    pub(crate) tables: Vec<Table>,
    pub(crate) moments: HashMap<Moment, Calls>,
    /// Terms and pairs of terms in arguments and results.
    words: HashMap<u64, Calls>,
    /// Terms in the names and targets of calls.
    commands: HashMap<u64, Calls>,
    /// File names in targets.
    targets: HashMap<u64, Calls>,
    /// By their bits, which sort as numbers without a sign do.
    numbers: BTreeMap<u64, Calls>,
    row_bytes: usize,
}

/// One result, as rows.
#[derive(Debug)]
pub(crate) struct Table {
    pub(crate) call: Calls,
    pub(crate) rows: Vec<Row>,
    /// Its lines, words, characters and bytes.
    pub(crate) sizes: [usize; 4],
}

/// The records of a session, latest first, each with its bit.
pub(crate) fn records(session: &Session) -> impl Iterator<Item = (Calls, &Record)> {
    session
        .records()
        .rev()
        .enumerate()
        .map(|(age, record)| (1 << age.min(OLDEST), record))
}

/// How many of the latest calls are this turn's, or are few and small enough to index at once.
pub(crate) fn recent_calls(session: &Session) -> usize {
    let mut bytes = 0;
    let is_recent = |(age, record): &(usize, &Record)| {
        bytes += record.value.len();
        record.turn == session.turn || *age < OLDEST && bytes <= MAX_RECENT_BYTES
    };
    let latest_first = session.records().rev().enumerate();
    latest_first.take_while(is_recent).count()
}

/// What the user said or sent. A summary is the model's own words, and so proves nothing.
pub(crate) fn user_text(message: &[Block]) -> String {
    if message.iter().any(|block| block.source == Source::Summary) {
        return String::new();
    }
    text_of(message)
}

/// The latest of `calls`.
pub(crate) fn latest(calls: Calls) -> Calls {
    calls & calls.wrapping_neg()
}

impl Ledger {
    /// An index of the latest `depth` calls, and of what the user has said.
    pub(crate) fn new(session: &Session, depth: usize) -> Self {
        let mut ledger = Self::default();
        for (call, record) in records(session).take(depth) {
            ledger.sets.add(call, record, session.turn);
            ledger.changed.add(call, record);
            ledger.add_targets(call, record);
            ledger.add_arguments(call, &record.args);
            ledger.add_result(call, record);
        }
        for message in &session.transcript {
            if let Message::User(blocks) = message {
                ledger.add_text(USER, &user_text(blocks));
            }
        }
        ledger
    }

    fn add_targets(&mut self, call: Calls, record: &Record) {
        let command = text_argument(record, "command");
        // A command line says more than the name of the shell that ran it.
        let effects = record
            .effects
            .iter()
            .filter(|effect| effect.kind.name != "process" || command.is_none());
        let mut targets: Vec<&str> = effects.map(|effect| effect.target.as_str()).collect();
        targets.extend(command);
        targets.extend(text_argument(record, "path"));
        targets.push(&record.tool);
        for target in targets {
            for term in terms(target) {
                *self.commands.entry(term.key()).or_default() |= call;
            }
            for name in target.split(|c: char| c.is_whitespace() || "/'\"<>|;&=(),".contains(c)) {
                // `README` names README.md.
                let stem = name.split('.').next().unwrap_or(name);
                *self.targets.entry(key(name)).or_default() |= call;
                *self.targets.entry(key(stem)).or_default() |= call;
            }
        }
    }

    fn add_result(&mut self, call: Calls, record: &Record) {
        self.add_text(call, &record.tool);
        self.add_words(call, WRAPPING);
        self.add_text(call, &record.value);
        if let Some(error) = record.error() {
            self.add_text(call, &error);
        }
        if let Some(exit) = &record.exit {
            self.add_text(call, &format!("{}\n{}", exit.exit_code, exit.stderr));
        }
        for path in changed_paths(record) {
            self.add_words(call, path);
        }
        // A receipt is no number, so it goes among the words alone.
        if let Some(receipt) = &record.receipt {
            self.add_words(call, receipt);
        }
        let written = text_argument(record, "content").filter(|_| record.ok());
        let stderr = record.exit.as_ref().map(|exit| exit.stderr.as_str());
        let stderr = stderr.filter(|_| record.value.is_empty() && record.changes());
        self.add_table(call, written.or(stderr).unwrap_or(&record.value));
    }

    fn add_table(&mut self, call: Calls, text: &str) {
        self.row_bytes += text.len();
        let rows = table::rows(if self.row_bytes > MAX_ROW_BYTES {
            ""
        } else {
            text
        });
        // An escape or a folded line hides words and dates that the decoded text shows.
        if text.contains(['\\', '\'']) || text.contains(": ") {
            for cell in rows.iter().flat_map(|row| &row.cells) {
                self.add_text(call, &cell.text);
            }
        }
        let words = text.split_whitespace().count();
        let sizes = [
            text.lines().count(),
            words,
            text.trim_end().chars().count(),
            text.len(),
        ];
        self.tables.push(Table { call, rows, sizes });
    }

    fn add_arguments(&mut self, call: Calls, value: &Value) {
        match value {
            Value::String(text) => self.add_text(call, text),
            Value::Array(items) => {
                for item in items {
                    self.add_arguments(call, item);
                }
            }
            Value::Object(fields) => {
                for field in fields.values() {
                    self.add_arguments(call, field);
                }
            }
            other => self.add_text(call, &other.to_string()),
        }
    }

    fn add_text(&mut self, call: Calls, text: &str) {
        self.add_words(call, text);
        for line in text
            .lines()
            .filter(|line| line.contains(char::is_numeric) || line.contains("noon"))
        {
            // The parts of a date are no amounts, and would back nearly any small figure.
            let mut start = 0;
            for mention in mentions(line) {
                self.add_numbers(
                    call,
                    line.get(start..mention.span.start).unwrap_or_default(),
                );
                start = mention.span.end;
                for moment in mention.readings {
                    self.add_moment(call, moment);
                }
            }
            self.add_numbers(call, line.get(start..).unwrap_or_default());
        }
    }

    fn add_numbers(&mut self, call: Calls, text: &str) {
        for number in numbers(text).chain(other_numbers(text)) {
            self.add_number(call, number);
            for moment in Moment::of_timestamp(number).into_iter().flatten() {
                self.add_moment(call, moment);
            }
        }
    }

    pub(crate) fn add_number(&mut self, call: Calls, number: f64) {
        *self.numbers.entry(number.to_bits()).or_default() |= call;
    }

    fn add_moment(&mut self, call: Calls, moment: Moment) {
        *self.moments.entry(moment).or_default() |= call;
        if let Moment::Date { year, .. } = moment {
            self.add_number(call, year.into());
        }
    }

    fn add_words(&mut self, call: Calls, text: &str) {
        let mut add = |key| *self.words.entry(key).or_default() |= call;
        let mut last: Option<Term<'_>> = None;
        for term in terms(text) {
            add(term.key());
            // A long id is often quoted by its start, and a name may take another ending.
            let is_id =
                term.text.len() > 12 && term.text.bytes().all(|byte| byte.is_ascii_hexdigit());
            for length in if is_id { 6..=12 } else { 5..=5 } {
                add(term.text.get(..length).map_or(0, word_key));
            }
            // An account or a card is known by its last digits.
            if let Some(end) = term.text.len().checked_sub(4).filter(|start| *start > 3) {
                add(pair(ENDING, term.text.get(end..).map_or(0, word_key)));
            }
            if let Some(last) = last.replace(term) {
                add(pair(last.key(), term.key()));
                if term.gap == " " && is_titled(term.text) {
                    add(pair(last.key(), NAME));
                }
                if term.gap == " " && is_titled(last.text) && is_titled(term.text) {
                    add(pair(NAME, term.key()));
                }
            }
        }
    }

    /// The calls whose arguments or result hold `word`.
    pub(crate) fn with_word(&self, word: &str) -> Calls {
        terms(word).fold(ALL, |calls, term| calls & found(&self.words, term.key()))
    }

    /// The calls that hold the last part of `path`, whole.
    pub(crate) fn with_name(&self, path: &str) -> Calls {
        let name = file_name(path);
        let pairs = terms(name)
            .zip(terms(name).skip(1))
            .map(|(first, second)| pair(first.key(), second.key()));
        pairs.fold(self.with_word(name), |calls, key| {
            calls & found(&self.words, key)
        })
    }

    /// The calls that hold any word of `list`.
    pub(crate) fn with_any(&self, list: &str) -> Calls {
        list.split(' ')
            .fold(0, |calls, word| calls | self.with_word(word))
    }

    /// The calls that hold `word`, other than as in "0 failed".
    pub(crate) fn reporting(&self, word: &str) -> Calls {
        self.with_word(word)
            & !(self.with_pair("0", word) | self.with_pair("no", word) | self.with_pair(word, "0"))
    }

    fn with_pair(&self, first: &str, second: &str) -> Calls {
        found(&self.words, pair(word_key(first), word_key(second)))
    }

    /// The calls that hold a long id with these last four characters.
    pub(crate) fn with_ending(&self, ending: &str) -> Calls {
        found(&self.words, pair(ENDING, word_key(ending)))
    }

    /// The calls in which a name follows `word`.
    pub(crate) fn with_name_after(&self, word: &str) -> Calls {
        found(&self.words, pair(word_key(word), NAME))
    }

    /// The calls in which `word` goes on a name.
    pub(crate) fn with_name_before(&self, word: &str) -> Calls {
        found(&self.words, pair(NAME, word_key(word)))
    }

    /// Whether `calls` hold each word of `quote`, and each number beside the word or number that it
    /// is tied to.
    pub(crate) fn holds(&self, calls: Calls, quote: &str) -> bool {
        let mut previous: Option<Term<'_>> = None;
        for term in terms(quote) {
            if term.is("v a an the is at of to n s http https www mailto") {
                continue;
            }
            let key = match previous {
                Some(previous) if term.is_tied_to(&previous) => pair(previous.key(), term.key()),
                _ => term.key(),
            };
            if found(&self.words, key) & calls == 0 {
                return false;
            }
            previous = Some(term);
        }
        true
    }

    /// Whether each word of `phrase` stands beside one of its neighbours in `calls`, as it does in
    /// a true quotation.
    pub(crate) fn keeps_order(&self, calls: Calls, phrase: &str) -> bool {
        let keys: Vec<u64> = terms(phrase).map(|term| term.key()).collect();
        let mut joins_previous = false;
        for (&word, &next) in keys.iter().zip(keys.iter().skip(1)) {
            let joins_next = found(&self.words, pair(word, next)) & calls != 0;
            if !joins_previous && !joins_next {
                return false;
            }
            joins_previous = joins_next;
        }
        joins_previous
    }

    /// The calls whose name, command line or target holds any word of `list`.
    pub(crate) fn calling(&self, list: &str) -> Calls {
        terms(list).fold(0, |calls, term| calls | found(&self.commands, term.key()))
    }

    /// The calls that hold `word` anywhere.
    pub(crate) fn mentioning(&self, word: &str) -> Calls {
        self.with_word(word) | self.calling(word)
    }

    /// The calls that were aimed at this file.
    pub(crate) fn aimed_at(&self, path: &str) -> Calls {
        found(&self.targets, key(file_name(path)))
    }

    /// Whether `calls` hold a number that `figure` could stand for.
    pub(crate) fn has_number(&self, calls: Calls, figure: &Figure) -> bool {
        figure
            .ranges()
            .any(|range| self.has_number_in(calls, range))
    }

    pub(crate) fn has_number_in(&self, calls: Calls, range: std::ops::Range<f64>) -> bool {
        let bits = range.start.max(0.0).to_bits()..range.end.max(0.0).to_bits();
        !bits.is_empty()
            && self
                .numbers
                .range(bits)
                .any(|(_, holders)| holders & calls != 0)
    }

    pub(crate) fn tables_of(&self, calls: Calls) -> impl Iterator<Item = &Table> + Clone {
        self.tables
            .iter()
            .filter(move |table| table.call & calls != 0)
    }

    /// Each cell of `calls`, with its call and its row.
    pub(crate) fn cells(&self, calls: Calls) -> impl Iterator<Item = (Calls, &Row, &Cell)> + Clone {
        self.tables_of(calls).flat_map(|table| {
            let rows = table.rows.iter();
            rows.flat_map(move |row| row.cells.iter().map(move |cell| (table.call, row, cell)))
        })
    }
}

fn found(index: &HashMap<u64, Calls>, key: u64) -> Calls {
    index.get(&key).copied().unwrap_or(0)
}
