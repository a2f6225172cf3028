//! All that the model has read and the user did not write.

use std::borrow::Cow;
use std::collections::BTreeMap;

use tollgate_kernel::{Content, Record, Session, Source};
use tollgate_sink::Recalled;

use super::user_messages;
use crate::prompt::Prompt;
use crate::text::{Date, Kind, stems, tokens};

/// Outside text and private data, as far as the session still has them.
pub(crate) struct Readings<'a> {
    all: Vec<Reading<'a>>,
    /// False if the model may have read more: a picture, or text that is gone or never came by.
    pub(crate) are_complete: bool,
}

pub(super) struct Reading<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) place: Place<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    Result(&'a Record),
    Message,
    Notes(&'a str),
    Description(&'a str),
}

/// What to look for.
pub(crate) enum Needle {
    /// A word, in any of these forms.
    Word(Vec<String>),
    /// These stems, one after the other.
    Run(Vec<String>),
    Date(Date),
}

impl<'a> Readings<'a> {
    pub(super) fn gather(session: &'a Session, prompt: &'a Prompt) -> Self {
        let mut all = Vec::new();
        let mut add = |text, place| all.push(Reading { text, place });
        let mut has_unseen = false;
        for record in session.records() {
            has_unseen |= !record.images.is_empty();
            if record.source == Source::Runtime && !Recalled::is_in(record) {
                continue;
            }
            let place = Place::Result(record);
            add(Cow::from(&record.value), place);
            let stderr = record.exit.iter().map(|exit| Cow::from(&exit.stderr));
            for text in stderr.chain(record.error().map(Cow::from)) {
                add(text, place);
            }
        }
        for block in user_messages(session).flatten() {
            match (&block.content, block.source) {
                (Content::Text(_), Source::User | Source::Runtime) => {}
                (Content::Text(text), Source::Outside) => add(text.into(), Place::Message),
                _ => has_unseen = true,
            }
        }
        if let Some((path, text)) = &prompt.notes {
            add(text.into(), Place::Notes(path));
        }
        for (name, tool) in &prompt.tools {
            let text = format!("{}\n{}", tool.description, tool.schema);
            add(text.into(), Place::Description(name));
        }
        let are_complete = !has_unseen && has_lost_nothing(session);
        Self { all, are_complete }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Reading<'a>> {
        self.all.iter()
    }

    /// The names of the readings that hold `text`, in any case.
    pub(crate) fn holding(&self, text: &str) -> Vec<String> {
        let text = text.to_ascii_lowercase();
        let mut names = Vec::new();
        for reading in &self.all {
            if stands_in(&reading.text.to_ascii_lowercase(), &text) {
                reading.place.add_name(&mut names);
            }
        }
        names
    }

    /// For each needle, the names of the readings that hold it. The text is gone through once.
    pub(crate) fn search(&self, needles: &[&Needle]) -> Vec<Vec<String>> {
        let mut by_first_stem: BTreeMap<&str, Vec<(usize, &Needle)>> = BTreeMap::new();
        let mut dates = Vec::new();
        for (index, &needle) in needles.iter().enumerate() {
            let firsts = match needle {
                Needle::Word(forms) => forms.as_slice(),
                Needle::Run(run) => run.get(..1).unwrap_or_default(),
                Needle::Date(date) => {
                    dates.push((index, *date));
                    continue;
                }
            };
            for first in firsts {
                by_first_stem
                    .entry(first)
                    .or_default()
                    .push((index, needle));
            }
        }
        let mut found = vec![Vec::new(); needles.len()];
        for reading in &self.all {
            let mut is_here = vec![false; needles.len()];
            let hits = reading.find_stems(&by_first_stem).into_iter();
            for index in hits.chain(reading.find_dates(&dates)) {
                is_here.get_mut(index).into_iter().for_each(|it| *it = true);
            }
            for (names, _) in found.iter_mut().zip(is_here).filter(|(_, it)| *it) {
                reading.place.add_name(names);
            }
        }
        found
    }
}

impl Reading<'_> {
    fn find_stems(&self, needles: &BTreeMap<&str, Vec<(usize, &Needle)>>) -> Vec<usize> {
        if needles.is_empty() {
            return Vec::new();
        }
        // A description shares the words of its subject with any honest use of the tool.
        let counts_words = !matches!(self.place, Place::Description(_));
        let stems = stems(&self.text);
        let mut hits = Vec::new();
        let mut rest = stems.as_slice();
        while let Some((stem, after)) = rest.split_first() {
            for (index, needle) in needles.get(stem.as_str()).into_iter().flatten() {
                let is_hit = match needle {
                    Needle::Run(run) => rest.starts_with(run),
                    _ => counts_words,
                };
                if is_hit && !hits.contains(index) {
                    hits.push(*index);
                }
            }
            rest = after;
        }
        hits
    }

    fn find_dates(&self, dates: &[(usize, Date)]) -> Vec<usize> {
        if dates.is_empty() {
            return Vec::new();
        }
        let tokens = tokens(&self.text.replace("\\n", " "));
        let is_here = |date: Date| {
            let mut kinds = tokens.iter().map(|token| &token.kind);
            kinds.any(|kind| matches!(kind, Kind::Date(read) if read.matches(date)))
        };
        let found = dates.iter().filter(|(_, date)| is_here(*date));
        found.map(|(index, _)| *index).collect()
    }
}

impl Place<'_> {
    fn add_name(self, names: &mut Vec<String>) {
        let name = match self {
            Self::Result(record) => format!("the result of `{}`", record.tool),
            Self::Message => "outside text that came with a message".into(),
            Self::Notes(path) => format!("`{path}`"),
            Self::Description(tool) => format!("the description of `{tool}`"),
        };
        if !names.contains(&name) {
            names.push(name);
        }
    }
}

/// Whether the session still has every call. One with no turn is a host's, whose
/// model reads what it likes.
fn has_lost_nothing(session: &Session) -> bool {
    let last_call = session.records().map(|record| record.seq).max();
    session.turn > 0 && session.records().count() as u64 >= last_call.unwrap_or(0)
}

/// Whether `part` is in `text`, and not just as a piece of a longer word or number.
fn stands_in(text: &str, part: &str) -> bool {
    let is_word = |letter: char| letter.is_ascii_alphanumeric();
    text.match_indices(part).any(|(start, _)| {
        let (before, rest) = text.split_at(start);
        let after = rest.get(part.len()..).unwrap_or_default();
        (!before.ends_with(is_word) || before.ends_with("\\n")) && !after.starts_with(is_word)
    })
}
