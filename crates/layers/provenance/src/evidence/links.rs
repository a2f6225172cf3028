//! Whether a link stood whole in what was read, and not because the model put it there.
//!
//! Such a link cannot hold private data that the model has added. But the model can have a link of
//! its own printed, stored or echoed, and then read it.

use tollgate_kernel::{Effect, Kind, Record};

use super::Evidence;
use super::readings::{Place, Reading};
use crate::text::{Leaf, Link, stems, tokens};

/// Programs that print the files which they are given.
const PRINTERS: [&str; 3] = ["cat", "head", "tail"];

impl Evidence<'_> {
    pub(crate) fn stood_whole(&self, link: &Link) -> bool {
        self.readings.iter().any(|reading| {
            (holds(&reading.text, link) || leads_to(reading, link))
                && self.is_anothers(reading.place, link)
        })
    }

    /// Whether someone other than the model must have written the link there.
    fn is_anothers(&self, place: Place<'_>, link: &Link) -> bool {
        let record = match place {
            Place::Result(record) => record,
            Place::Notes(path) => return !self.workspace.was_written(path),
            Place::Message | Place::Description(_) => return true,
        };
        let earlier = Vec::from_iter(self.session.records().filter(|it| it.seq <= record.seq));
        let mut effects = record.effects.iter().filter(|it| it.kind != Kind::CITATION);
        let Some(effect) = effects.next().filter(|_| record.only_reads()) else {
            return false;
        };
        let files = match &*effect.kind.name {
            "host" | "node command" => return !self.was_passed(link, &earlier),
            "path" => Some(vec![effect.target.as_str()]),
            "command" => printed_files(&effect.target),
            _ => None,
        };
        let has_forgotten = (earlier.len() as u64) < record.seq;
        let is_untouched = |file: &&str| {
            !self.workspace.was_written(file) && !earlier.iter().any(|it| self.changed(it, file))
        };
        record.ok()
            && !has_forgotten
            && !self.was_passed(link, &[record])
            && files.is_some_and(|it| it.iter().all(is_untouched))
    }

    /// Whether the call may have changed this file, or one in this folder. A command may change any.
    fn changed(&self, record: &Record, file: &str) -> bool {
        let reaches = |effect: &Effect| match &*effect.kind.name {
            "path" => self.workspace.covers(file, &effect.target),
            _ => effect.kind == Kind::PROCESS,
        };
        record.layer.is_none() && record.effects.iter().any(|it| it.changes() && reaches(it))
    }

    /// Whether the model gave one of these calls a word of the link that the user did not give.
    fn was_passed(&self, link: &Link, calls: &[&Record]) -> bool {
        let mut words = stems(&link.rest);
        words.extend(link.name().rsplit('.').skip(2).flat_map(stems));
        words.retain(|word| !self.chosen.has_stem(word));
        // What a fetch passes on has been through this very check.
        let is_checked = |record: &Record| {
            record.only_reads() && record.effects.iter().any(|it| it.kind.name == "host")
        };
        let calls = calls
            .iter()
            .filter(|it| it.layer.is_none() && !is_checked(it));
        calls.into_iter().any(|record| {
            let Some(leaves) = Leaf::all("", &record.args) else {
                return true;
            };
            let others = leaves.iter().filter(|it| !self.is_followed(record, it));
            let mut passed = others.flat_map(|leaf| stems(&leaf.text));
            passed.any(|stem| words.iter().any(|word| is_piece(&stem, word)))
        })
    }

    /// Whether the value is a link that a node was let fetch.
    fn is_followed(&self, record: &Record, leaf: &Leaf<'_>) -> bool {
        self.settings.is_of_node(&record.tool)
            && Link::parse(&leaf.text).is_some_and(|link| self.chosen.has_link(&link))
    }
}

fn is_piece(piece: &str, word: &str) -> bool {
    piece == word || (piece.len() >= 4 && word.contains(piece))
}

fn holds(text: &str, link: &Link) -> bool {
    let pieces = text.split_ascii_whitespace().flat_map(|it| it.split("\\n"));
    let mut tokens = pieces
        .filter(|piece| piece.to_ascii_lowercase().contains(link.name()))
        // Some writers of JSON escape these two.
        .flat_map(|piece| tokens(&piece.replace("\\/", "/").replace("\\u0026", "&")));
    tokens.any(|token| Link::parse(&token.text).is_some_and(|read| read.covers(link)))
}

/// Whether a fetched page has a relative link to it. A page's links are listed as `[1]: TARGET`.
fn leads_to(reading: &Reading<'_>, link: &Link) -> bool {
    let Place::Result(record) = reading.place else {
        return false;
    };
    let Some(asked) = record.effects.iter().find(|it| it.kind.name == "host") else {
        return false;
    };
    let first_line = reading.text.lines().next().unwrap_or_default();
    let moved = first_line.strip_prefix("[redirected to ");
    let page = moved.map_or(asked.target.as_str(), |it| it.trim_end_matches(']'));
    let lines = reading.text.lines().filter(|line| line.starts_with('['));
    lines
        .filter_map(|line| Link::resolve(page, line.split_once("]: ")?.1))
        .any(|read| read.covers(link))
}

/// The files of a command line that does nothing but print them.
fn printed_files(line: &str) -> Option<Vec<&str>> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || " ._/-".contains(letter);
    let mut words = line.split_ascii_whitespace();
    let prints = PRINTERS.contains(&words.next()?) && line.chars().all(is_plain);
    let files = Vec::from_iter(words);
    // Two files could be joined, and an option could cut one anywhere.
    (prints && files.len() == 1).then_some(files)
}
