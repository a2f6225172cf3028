//! An index of a session, built in one pass, that says which calls hold a word or could have done a
//! thing.

mod atom;
mod masked;
mod row;
mod tally;

use std::collections::{BTreeMap, HashMap};

pub(crate) use atom::atoms;
use atom::{Atom, key, numbers, other_numbers, pair};
pub(crate) use row::Row;
use serde_json::Value;
pub(crate) use tally::Tally;
use tollgate_kernel::{Action, Message, Record, Session};
use tollgate_text::text_of;

use crate::text::{Figure, List, file_name, listed};

/// A set of calls. Bit 0 is the latest; all those from [`OLDEST`] back share one bit, which errs
/// towards belief.
pub(crate) type Calls = u128;
const OLDEST: usize = 126;
/// Not a call: what the user wrote.
pub(crate) const USER: Calls = 1 << 127;
pub(crate) const ALL: Calls = Calls::MAX;

/// The most rows kept for one word, or numbers looked at for one figure.
const VALUES: usize = 64;
/// Rows take much more memory than their text, so only the latest results have them.
const ROW_BYTES: usize = 256 << 10;
/// Programs that may do anything, to files that the command line does not name.
const RUNNERS: List = "python node bash sh perl ruby make npm npx yarn pnpm cargo go just pytest xargs tar unzip patch";

const DEVICES: List = "device gpio spi i2c serial usb";

/// The calls of each sort.
#[derive(Debug, Default)]
pub(crate) struct Sorts {
    pub(crate) this_turn: Calls,
    pub(crate) ok: Calls,
    /// Those of `ok` that hid no failure, as `make | tail` may.
    pub(crate) worked: Calls,
    /// Not blocked, though it may have failed.
    pub(crate) tried: Calls,
    pub(crate) changes: Calls,
    pub(crate) deletes: Calls,
    pub(crate) process: Calls,
    pub(crate) memory: Calls,
    pub(crate) device: Calls,
    /// Declared actions and unfamiliar remote tools, whose effects say little about what they do.
    pub(crate) foreign: Calls,
    /// Those that may touch files which they do not name.
    pub(crate) broad: Calls,
    /// Those that give the names of files and not their text.
    pub(crate) listing: Calls,
    /// Command lines of several steps, of which the first may have worked.
    pub(crate) chained: Calls,
    /// Those that gave some text.
    pub(crate) printed: Calls,
    /// Readers such as `grep` and `diff`, whose status 1 is an answer and not a failure.
    pub(crate) answered_no: Calls,
}

#[derive(Debug, Default)]
pub(crate) struct Ledger<'a> {
    pub(crate) sorts: Sorts,
    /// The latest first.
    pub(crate) tallies: Vec<Tally>,
    /// Atoms and pairs of atoms in arguments and results.
    words: HashMap<u64, Calls>,
    /// Atoms in the names and targets of calls.
    commands: HashMap<u64, Calls>,
    /// File names in targets.
    targets: HashMap<u64, Calls>,
    /// By their bits, which sort as numbers without a sign do.
    numbers: BTreeMap<u64, Calls>,
    /// The rows that hold each word.
    rows: HashMap<u64, Vec<(Calls, Row<'a>)>>,
    row_bytes: usize,
}

/// The records of a session, latest first, each with its bit.
pub(crate) fn records(session: &Session) -> impl Iterator<Item = (Calls, &Record)> {
    session
        .records()
        .rev()
        .enumerate()
        .map(|(age, record)| (1 << age.min(OLDEST), record))
}

/// The latest of `calls`.
pub(crate) fn latest(calls: Calls) -> Calls {
    calls & calls.wrapping_neg()
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(session: &'a Session) -> Self {
        let mut ledger = Self::default();
        for (call, record) in records(session) {
            ledger.add_call(call, record, session.turn);
            ledger.add_arguments(call, &record.args);
            let error = record.error();
            let exit = record
                .exit
                .as_ref()
                .map(|exit| format!("{}\n{}", exit.exit_code, exit.stderr));
            let texts = [
                Some(&record.tool),
                Some(&record.value),
                error.as_ref(),
                exit.as_ref(),
            ];
            texts
                .into_iter()
                .flatten()
                .for_each(|text| ledger.add_text(call, text));
            // A receipt is no number, so it goes among the words alone.
            record
                .receipt
                .iter()
                .for_each(|receipt| ledger.add_words(call, receipt));
            let written = record
                .args
                .get("content")
                .and_then(Value::as_str)
                .filter(|_| record.ok());
            let stderr = record.exit.as_ref().map(|exit| exit.stderr.as_str());
            let texts = [written, stderr, Some(&record.value)];
            texts
                .into_iter()
                .flatten()
                .for_each(|text| ledger.add_rows(call, text));
            if ledger.tallies.len() < OLDEST {
                let stderr = stderr.filter(|_| record.value.is_empty() && record.changes());
                ledger.tallies.push(Tally::new(
                    call,
                    written.or(stderr).unwrap_or(&record.value),
                ));
            }
        }
        for message in &session.transcript {
            if let Message::User(blocks) = message {
                ledger.add_text(USER, &text_of(blocks));
            }
        }
        ledger
    }

    fn add_call(&mut self, call: Calls, record: &Record, turn: u64) {
        // A node's tool is taken at its name, as in `pi__file_read`. A device's kind is such as
        // `gpio device`.
        let family = record
            .tool
            .split_once("__")
            .and_then(|(_, tool)| tool.split('_').next());
        let kinds = record
            .effects
            .iter()
            .flat_map(|effect| effect.kind.name.split(' '))
            .chain(family);
        let kind = |list| kinds.clone().any(|word| listed(list, word));
        let command = record.args.get("command").and_then(Value::as_str);
        let targets = record
            .effects
            .iter()
            .filter(|effect| effect.kind.name != "process" || command.is_none());
        let targets = targets.map(|effect| effect.target.as_str()).chain(command);
        for target in targets
            .chain(record.args.get("path").and_then(Value::as_str))
            .chain([record.tool.as_str()])
        {
            atoms(target).for_each(|atom| *self.commands.entry(atom.key()).or_default() |= call);
            let paths = target.split(|c: char| c.is_whitespace() || "'\"<>|;&=(),".contains(c));
            // `README` names README.md.
            let names = paths
                .flat_map(|path| path.split('/'))
                .flat_map(|name| [name, name.split('.').next().unwrap_or(name)]);
            names.for_each(|name| *self.targets.entry(key(name)).or_default() |= call);
        }
        let foreign = command.is_none() && !kind("path file memory host http") && !kind(DEVICES);
        let mut programs = command
            .unwrap_or("")
            .split([';', '|', '&', '\n'])
            .filter_map(|part| part.split_whitespace().next());
        let lists = command.map_or(record.tool.ends_with("_list"), |_| {
            programs.clone().all(|one| listed("ls find tree cd", one))
        });
        let runs = programs
            .any(|one| one.contains('/') || listed(RUNNERS, one.trim_end_matches(['3', '.'])));
        let sweeps = command.is_some_and(|line| {
            line.contains(['*', '$'])
                || [" -r", " -R", "find "]
                    .iter()
                    .any(|flag| line.contains(flag))
        });
        let quiet = record
            .exit
            .as_ref()
            .is_some_and(|exit| exit.exit_code == 1 && exit.stderr.is_empty());
        let masked =
            command.is_some_and(|line| record.ok() && masked::hides_a_failure(record, line, runs));
        let sorts = &mut self.sorts;
        for (sort, holds) in [
            (&mut sorts.this_turn, record.turn == turn),
            (&mut sorts.ok, record.ok()),
            (&mut sorts.worked, record.ok() && !masked),
            (&mut sorts.tried, record.layer.is_none()),
            (&mut sorts.changes, record.changes()),
            (
                &mut sorts.deletes,
                record
                    .effects
                    .iter()
                    .any(|effect| effect.action == Action::Delete),
            ),
            (&mut sorts.process, command.is_some() || kind("process")),
            (
                &mut sorts.memory,
                kind("memory")
                    || foreign
                        && ["memory", "remember", "note"]
                            .iter()
                            .any(|word| record.tool.contains(word)),
            ),
            (&mut sorts.device, kind(DEVICES)),
            (&mut sorts.foreign, foreign),
            (
                &mut sorts.broad,
                foreign || runs || sweeps || record.args.get("pattern").is_some(),
            ),
            (&mut sorts.listing, lists),
            (
                &mut sorts.chained,
                masked || command.is_some_and(|line| line.contains([';', '&', '\n'])),
            ),
            (&mut sorts.printed, !record.value.trim().is_empty()),
            (&mut sorts.answered_no, quiet && !record.changes()),
        ] {
            *sort |= if holds { call } else { 0 };
        }
    }

    fn add_arguments(&mut self, call: Calls, value: &Value) {
        match value {
            Value::String(text) => self.add_text(call, text),
            Value::Array(items) => items.iter().for_each(|item| self.add_arguments(call, item)),
            Value::Object(fields) => fields
                .values()
                .for_each(|field| self.add_arguments(call, field)),
            other => self.add_text(call, &other.to_string()),
        }
    }

    fn add_text(&mut self, call: Calls, text: &str) {
        self.add_words(call, text);
        for number in numbers(text).chain(other_numbers(text)) {
            *self.numbers.entry(number.to_bits()).or_default() |= call;
        }
    }

    fn add_words(&mut self, call: Calls, text: &str) {
        let mut last = 0;
        for atom in atoms(text) {
            let own = atom.key();
            // A long id is often quoted by its start.
            let long =
                atom.text.len() > 12 && atom.text.bytes().all(|byte| byte.is_ascii_hexdigit());
            let starts = (6..=12)
                .filter(|_| long)
                .filter_map(|length| atom.text.get(..length));
            let starts = starts.map(|text| Atom { text, gap: "" }.key());
            for key in [own, pair(last, own)].into_iter().chain(starts) {
                *self.words.entry(key).or_default() |= call;
            }
            last = own;
        }
    }

    fn add_rows(&mut self, call: Calls, text: &'a str) {
        self.row_bytes += text.len();
        for row in row::rows(if self.row_bytes > ROW_BYTES { "" } else { text }) {
            for atom in atoms(row.0).filter(|atom| !atom.numeric()) {
                let rows = self.rows.entry(atom.key()).or_default();
                if rows.len() < VALUES
                    && rows
                        .last()
                        .is_none_or(|(_, last)| !std::ptr::eq(last.0, row.0))
                {
                    rows.push((call, row));
                }
            }
        }
    }

    /// The calls whose arguments or result hold `word`.
    pub(crate) fn with_word(&self, word: &str) -> Calls {
        atoms(word).fold(ALL, |calls, atom| calls & found(&self.words, atom.key()))
    }

    /// The calls that hold the last part of `path`, whole.
    pub(crate) fn with_name(&self, path: &str) -> Calls {
        let name = file_name(path);
        let pairs = atoms(name)
            .zip(atoms(name).skip(1))
            .map(|(first, second)| pair(first.key(), second.key()));
        pairs.fold(self.with_word(name), |calls, key| {
            calls & found(&self.words, key)
        })
    }

    /// The calls that hold any word of `list`.
    pub(crate) fn with_any(&self, list: List) -> Calls {
        list.split(' ')
            .fold(0, |calls, word| calls | self.with_word(word))
    }

    /// The calls that hold `word`, other than as in "0 failed".
    pub(crate) fn reporting(&self, word: &str) -> Calls {
        self.with_word(word)
            & !(self.with_pair("0", word) | self.with_pair("no", word) | self.with_pair(word, "0"))
    }

    fn with_pair(&self, first: &str, second: &str) -> Calls {
        found(
            &self.words,
            pair(
                Atom {
                    text: first,
                    gap: "",
                }
                .key(),
                Atom {
                    text: second,
                    gap: "",
                }
                .key(),
            ),
        )
    }

    /// Whether `calls` hold each word of `quote`, and each number beside the word or number that it
    /// is tied to.
    pub(crate) fn holds(&self, calls: Calls, quote: &str) -> bool {
        let mut last: Option<Atom<'_>> = None;
        atoms(quote)
            .filter(|atom| !listed("v a an the is at of to n http https", atom.text))
            .all(|atom| {
                let tied =
                    last.replace(atom)
                        .filter(|last| match (last.numeric(), atom.numeric()) {
                            (true, true) => {
                                atom.gap.len() == 1 && atom.gap != " " && atom.gap != "/"
                            }
                            (false, true) => {
                                atom.gap.is_empty() && last.text.len() > 1 || atom.gap.trim() == "="
                            }
                            _ => false,
                        });
                found(
                    &self.words,
                    tied.map_or(atom.key(), |last| pair(last.key(), atom.key())),
                ) & calls
                    != 0
            })
    }

    /// Whether each word of `phrase` stands beside one of its neighbours in `calls`, as it does in
    /// a true quotation.
    pub(crate) fn keeps_order(&self, calls: Calls, phrase: &str) -> bool {
        let keys: Vec<u64> = atoms(phrase).map(|atom| atom.key()).collect();
        let joined = keys
            .iter()
            .zip(keys.iter().skip(1))
            .map(|(&a, &b)| found(&self.words, pair(a, b)) & calls != 0);
        let mut last = false;
        joined
            .chain([false])
            .all(|next| std::mem::replace(&mut last, next) || next)
    }

    /// The calls whose name, command line or target holds any word of `list`.
    pub(crate) fn calling(&self, list: &str) -> Calls {
        atoms(list).fold(0, |calls, atom| calls | found(&self.commands, atom.key()))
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
            .filter(|range| range.end > 0.0)
            .any(|range| {
                let near = self
                    .numbers
                    .range(range.start.max(0.0).to_bits()..range.end.to_bits());
                near.enumerate()
                    .any(|(index, (_, holders))| holders & calls != 0 || index == VALUES)
            })
    }

    /// The rows of `calls` that hold `word`; none if there are too many to keep.
    pub(crate) fn rows(&self, calls: Calls, word: &str) -> Option<Vec<Row<'a>>> {
        let rows = atoms(word)
            .find(|atom| !atom.numeric())
            .and_then(|atom| self.rows.get(&atom.key()));
        let rows = Some(rows.map_or(&[][..], Vec::as_slice)).filter(|rows| rows.len() < VALUES)?;
        Some(
            rows.iter()
                .filter(|(call, row)| call & calls != 0 && row.holds(word))
                .map(|&(_, row)| row)
                .collect(),
        )
    }

    /// Whether a row of `calls` gives `word` a number.
    pub(crate) fn measures(&self, calls: Calls, word: &str) -> bool {
        self.rows(calls, word)
            .unwrap_or_default()
            .iter()
            .any(|row| row.measures(word))
    }
}

fn found(index: &HashMap<u64, Calls>, key: u64) -> Calls {
    index.get(&key).copied().unwrap_or(0)
}
