//! `index.js:15` and "line 15 of index.js" are held to the text of the file, as it was read or edited.

use serde_json::Value;
use tollgate_kernel::Record;

use super::Doubt;
use super::context::Context;
use super::frame::Clause;
use crate::ledger::{ALL, text_argument};
use crate::text::{Shape, Token, Words, file_name, terms};

/// A file's text at one time, from the line with the number `first`.
struct Version {
    first: usize,
    text: String,
    is_whole: bool,
}

/// The file and the first line of `index.js:15`, `index.js:15:3` or `index.js:15-20`.
pub(super) fn parse(text: &str) -> Option<(&str, usize)> {
    let (file, place) = text.split_once(':')?;
    let line = place.split([':', '-', '–']).next()?.parse().ok()?;
    crate::text::names_file(&file.to_lowercase()).then_some((file, line))
}

pub(super) fn check(context: &Context<'_>, clause: &Clause<'_>) -> Option<Doubt> {
    let sentence = &clause.answer.get(clause.index)?.tokens;
    let places = |words: &[Token<'_>]| {
        words
            .iter()
            .filter(|token| parse(token.text).is_some() || token.is("line lines"))
            .count()
    };
    clause
        .tokens
        .iter()
        .enumerate()
        .filter(|(_, token)| token.stated())
        .find_map(|(at, token)| {
            let (file, line) = parse(token.text).or_else(|| {
                let file = sentence.iter().find(|token| token.file)?;
                Some((
                    file.text,
                    token
                        .word
                        .parse()
                        .ok()
                        .filter(|_| clause.tokens.before(at).ends("line"))?,
                ))
            })?;
            // A search, a compiler and a traceback say themselves which line they mean.
            let ledger = &context.ledger;
            if ledger.with_name(&format!("{}:{line}", file_name(file))) != 0
                || ledger.with_name(&format!("line {line}")) & ledger.with_name(file) != 0
            {
                return None;
            }
            // With several places in a sentence, it is not clear which code is said to be at which.
            let quotes = sentence.iter().filter(|quote| {
                quote.shape == Shape::Code
                    && !quote.file
                    && parse(quote.text).is_none()
                    && places(sentence) == 1
            });
            let quotes: Vec<&str> = quotes
                .map(|quote| quote.text.trim_end_matches("()"))
                .collect();
            let versions = versions(context, file);
            let mut objections = versions
                .iter()
                .map(|version| version.objection(line, &quotes, sentence));
            match objections.next_back() {
                Some(latest) => latest
                    .filter(|_| objections.all(|older| older.is_some()))
                    .map(|why| Doubt::contradicted(format!("{file:.80} {why}"))),
                None => (ledger.aimed_at(file) == 0).then(|| context.missing(token.text, ALL)),
            }
        })
}

impl Version {
    /// Why the line cannot be the one that is meant.
    fn objection(&self, line: usize, quotes: &[&str], sentence: &[Token<'_>]) -> Option<String> {
        let lines: Vec<&str> = self.text.lines().collect();
        let index = line.checked_sub(self.first)?;
        let Some(text) = lines.get(index) else {
            return self.is_whole.then(|| format!("has {} lines", lines.len()));
        };
        if text.trim().is_empty() {
            return Some(format!("has nothing on line {line}"));
        }
        // A name may be that of the function or class around the line.
        let indent = |text: &str| text.len() - text.trim_start().len();
        let mut depth = indent(text);
        let mut meant = vec![*text];
        for above in lines
            .iter()
            .take(index)
            .rev()
            .filter(|above| !above.trim().is_empty())
        {
            if indent(above) < depth && !sentence.has("defined declared") {
                depth = indent(above);
                meant.push(above);
            }
        }
        let holds = |text: &str, quote: &str| {
            text.contains(quote)
                && terms(quote).all(|wanted| terms(text).any(|term| term.text == wanted.text))
        };
        if quotes
            .iter()
            .any(|quote| meant.iter().any(|text| holds(text, quote)))
        {
            return None;
        }
        quotes.iter().find_map(|quote| {
            let found = lines.iter().position(|text| holds(text, quote))? + self.first;
            Some(format!(
                "has `{quote:.60}` on line {found}, and line {line} is `{:.80}`",
                text.trim()
            ))
        })
    }
}

/// The file as each call has shown it or left it, oldest first.
fn versions(context: &Context<'_>, file: &str) -> Vec<Version> {
    let mut versions: Vec<Version> = Vec::new();
    for record in context.session.records().filter(|record| record.ok()) {
        let cat = text_argument(record, "command").and_then(|line| line.strip_prefix("cat "));
        let path = text_argument(record, "path").or(cat.filter(|path| !path.contains([' ', '|'])));
        if path.is_some_and(|path| file_name(path) == file_name(file)) {
            versions.extend(version_after(record, versions.last()));
        }
    }
    versions
}

fn version_after(record: &Record, last: Option<&Version>) -> Option<Version> {
    if let Some(text) = text_argument(record, "content") {
        return Some(Version {
            first: 1,
            text: text.into(),
            is_whole: true,
        });
    }
    if record.changes() {
        let last = last?;
        let edits = record
            .args
            .get("edits")
            .and_then(Value::as_array)
            .map_or(std::slice::from_ref(&record.args), Vec::as_slice);
        let mut text = last.text.clone();
        for edit in edits {
            let field = |name: &str| {
                edit.get(name)
                    .or(edit.get(format!("{name}_string")))?
                    .as_str()
            };
            text = text.replacen(field("old")?, field("new")?, 1);
        }
        return Some(Version { text, ..*last });
    }
    // After a cut, the numbers of the lines are not known.
    let is_cut = record.value.contains(" bytes left out: ") || record.args.get("pattern").is_some();
    let first = record
        .args
        .get("offset")
        .and_then(Value::as_u64)
        .unwrap_or(1)
        .max(1) as usize;
    let unnumbered = |line| {
        str::split_once(line, ['\t', '→'])
            .filter(|(number, _)| number.trim().parse::<usize>().is_ok())
            .map_or(line, |(_, rest)| rest)
    };
    let text = record
        .value
        .lines()
        .map(unnumbered)
        .collect::<Vec<_>>()
        .join("\n");
    let is_whole = first == 1 && record.args.get("limit").is_none();
    (!is_cut).then_some(Version {
        first,
        text,
        is_whole,
    })
}
