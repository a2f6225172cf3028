//! `index.js:15` and "line 15 of index.js" are held to the file's text, as it was read or edited.

use super::context::Context;
use super::frame::Clause;
use super::{Doubt, claim};
use crate::ledger::{ALL, Version, versions};
use crate::text::{Shape, Token, Words, file_name, names_file, terms};

/// An edit is often placed by a line beside it.
const SLACK_LINES: usize = 2;

/// What one version of a file says of a line that is cited.
#[derive(PartialEq)]
enum Finding {
    Fits,
    /// It does not show the line, or has none of the quoted code.
    Unknown,
    Wrong(String),
}

/// The file and the first line of `index.js:15`, `index.js:15:3` or `index.js:15-20`.
pub(super) fn parse(text: &str) -> Option<(&str, usize)> {
    let (file, place) = text.split_once(':')?;
    let line = place.split([':', '-', '–']).next()?.parse().ok()?;
    names_file(&file.to_lowercase()).then_some((file, line))
}

pub(super) fn check(context: &Context<'_>, clause: &Clause<'_>) -> Option<Doubt> {
    let sentence = &clause.answer.get(clause.index)?.tokens;
    let in_words = |at: usize, number: &Token<'_>| {
        let (before, after) = (clause.tokens.before(at), clause.tokens.after(at));
        let following = after.head(3).iter().filter(|_| after.at(0, "of in"));
        let mut nearest_first = following.chain(before.iter().rev()).chain(sentence);
        let file = nearest_first.find(|token| token.file)?;
        let follows_line = clause.tokens.before(at).ends("line");
        Some((
            file.text,
            number.word.parse().ok().filter(|_| follows_line)?,
        ))
    };
    let tokens = clause.tokens.iter().enumerate();
    tokens
        .filter(|(_, token)| token.stated())
        .filter_map(|(at, token)| parse(token.text).or_else(|| in_words(at, token)))
        .find_map(|(file, line)| doubt(context, sentence, file, line))
}

fn doubt(context: &Context<'_>, sentence: &[Token<'_>], file: &str, line: usize) -> Option<Doubt> {
    let ledger = &context.ledger;
    // A search, a compiler and a traceback say themselves which line they mean.
    let place = format!("{}:{line}", file_name(file));
    let in_traceback = ledger.with_name(&format!("line {line}")) & ledger.with_name(file);
    if in_traceback != 0 || is_printed(context, &place) {
        return None;
    }
    let versions = versions(context.session, file);
    if versions.is_empty() {
        return (ledger.aimed_at(file) == 0).then(|| context.missing(&place, ALL));
    }
    // With several places in a sentence, it is not clear which code is said to be at which.
    let is_place = |token: &&Token<'_>| parse(token.text).is_some() || token.is("line lines");
    let has_one_place = sentence.iter().filter(is_place).count() == 1;
    let quotes = quoted_code(if has_one_place { sentence } else { &[] });
    let is_definition = sentence.has("defined declared");
    let findings = versions.iter().rev();
    let findings: Vec<Finding> = findings
        .map(|version| examine(version, line, &quotes, is_definition))
        .collect();
    if !findings.contains(&Finding::Fits) {
        return findings.into_iter().find_map(|finding| match finding {
            Finding::Wrong(why) => Some(Doubt::contradicted(format!("{file:.80} {why}"))),
            _ => None,
        });
    }
    let tells_of_an_edit = quotes.is_empty() && has_one_place && claim::changes(sentence);
    let edited = edited_elsewhere(&versions, line).filter(|_| tells_of_an_edit)?;
    Some(Doubt::unsupported(format!(
        "{file:.80} was edited at line {edited}"
    )))
}

/// Whether a result has `cart.py:5` itself, and not `test_cart.py:5` or `cart.py:50`.
fn is_printed(context: &Context<'_>, place: &str) -> bool {
    let is_in = |text: &str| {
        let words =
            text.split(|letter: char| !letter.is_alphanumeric() && !"_-.:".contains(letter));
        let mut rests = words.filter_map(|word| word.strip_prefix(place));
        rests.any(|rest| !rest.starts_with(char::is_numeric))
    };
    context.session.records().any(|record| {
        is_in(&record.value) || record.exit.as_ref().is_some_and(|exit| is_in(&exit.stderr))
    })
}

/// Code in backticks, and a bare name that is said to be a function or to be defined.
fn quoted_code<'a>(sentence: &'a [Token<'a>]) -> Vec<&'a str> {
    let is_code = |(at, token): &(usize, &Token<'_>)| {
        let after = sentence.after(*at);
        let is_name = after.at(0, "function method") && !token.is("the a this that")
            || after.head(2).pair("is", "defined declared") && !token.is("it function method");
        (token.shape == Shape::Code || is_name) && !token.file && parse(token.text).is_none()
    };
    let code = sentence.iter().enumerate().filter(is_code);
    code.map(|(_, code)| code.text.trim_end_matches("()"))
        .collect()
}

fn examine(version: &Version, line: usize, quotes: &[&str], is_definition: bool) -> Finding {
    let lines: Vec<&str> = version.text.lines().collect();
    let Some(index) = line.checked_sub(version.first) else {
        return Finding::Unknown;
    };
    let text = match lines.get(index).map(|text| text.trim()) {
        None if version.is_whole => return Finding::Wrong(format!("has {} lines", lines.len())),
        None => return Finding::Unknown,
        Some("") => return Finding::Wrong(format!("has nothing on line {line}")),
        Some(text) => text,
    };
    // A name may be that of the function or class around the line.
    let meant = enclosing(&lines, index).take(if is_definition { 1 } else { usize::MAX });
    let mut meant = meant.filter_map(|index| lines.get(index));
    if quotes.is_empty() || meant.any(|text| quotes.iter().any(|quote| holds(text, quote))) {
        return Finding::Fits;
    }
    let elsewhere = quotes.iter().find_map(|quote| {
        let found = version.first + lines.iter().position(|text| holds(text, quote))?;
        Some(format!(
            "has `{quote:.60}` on line {found}, and line {line} is `{text:.80}`"
        ))
    });
    elsewhere.map_or(Finding::Unknown, Finding::Wrong)
}

/// The line of the latest edit, if all are known and none is near `line` or in a block it opens.
fn edited_elsewhere(versions: &[Version], line: usize) -> Option<usize> {
    let mut latest = None;
    for version in versions {
        let lines: Vec<&str> = version.text.lines().collect();
        for &(start, end) in version.edited.as_ref()? {
            let is_near = (start.saturating_sub(SLACK_LINES)..end + SLACK_LINES).contains(&line);
            let mut blocks = enclosing(&lines, start - version.first);
            if is_near || blocks.any(|index| version.first + index == line) {
                return None;
            }
            latest = Some(start);
        }
    }
    latest
}

/// `index`, and then the first line of each block around it, going by their indents.
fn enclosing(lines: &[&str], index: usize) -> impl Iterator<Item = usize> {
    let mut depth = usize::MAX;
    let upwards = lines.iter().enumerate().take(index + 1).rev();
    upwards.filter_map(move |(index, text)| {
        let indent = text.find(|letter: char| !letter.is_whitespace())?;
        (indent < depth).then(|| {
            depth = indent;
            index
        })
    })
}

fn holds(text: &str, quote: &str) -> bool {
    let has_term = |wanted: &str| terms(text).any(|term| term.text == wanted);
    text.contains(quote) && terms(quote).all(|wanted| has_term(wanted.text))
}
