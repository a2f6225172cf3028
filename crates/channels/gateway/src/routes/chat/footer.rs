//! Puts the runtime's account under an answer, so that in Markdown the answer can neither hide it
//! nor pose as it.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use tollgate_inbox::Reply;

/// Opens the account. In a fence, a client shows it as plain text.
const OPENING: &str = "```tollgate";
const LABEL: &str = "tollgate";
/// The extensions that change where code starts and ends. Clients differ on them.
const GITHUB: Options = Options::ENABLE_TABLES.union(Options::ENABLE_FOOTNOTES);
/// A repair can bring more to light, such as a fence that was inside HTML.
const MAX_REPAIRS: usize = 4;

/// The answer and the footer.
pub(super) fn with_footer(reply: &Reply) -> String {
    let footer = format!("{OPENING}\n{}\n```", reply.footer.join("\n"));
    let plain = normalised(&reply.answer).replace(OPENING, "```text");
    let mut answer = plain.clone();
    for _ in 0..MAX_REPAIRS {
        let whole = format!("{answer}\n\n{footer}");
        let mut found = [GITHUB, Options::empty()]
            .into_iter()
            .map(|dialect| repairs(&whole, answer.len(), dialect));
        let Some(repairs) =
            found.find(|repairs| repairs.as_ref().is_none_or(|list| !list.is_empty()))
        else {
            return whole;
        };
        let Some(repaired) = repairs.and_then(|repairs| apply(&answer, repairs)) else {
            break;
        };
        answer = repaired;
    }
    let longest = plain
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{plain}\n{fence}\n\n{footer}")
}

/// An answer up to the first thing that looks like our footer, so that the model never learns to
/// write one.
pub(super) fn without_footer(content: &str) -> &str {
    content.split(OPENING).next().unwrap_or_default().trim()
}

/// Parsers disagree on a lone carriage return, and on which blanks may follow a closing fence.
fn normalised(answer: &str) -> String {
    let lines = answer.trim_end().lines().flat_map(|line| line.split('\r'));
    let mut normalised = Vec::new();
    for line in lines {
        let trimmed = line.trim_end();
        let is_fence = trimmed.ends_with("```") || trimmed.ends_with("~~~");
        normalised.push(if is_fence { trimmed } else { line });
    }
    normalised.join("\n")
}

/// A part of the answer, and the text to take its place.
type Repair = (Range<usize>, String);

/// What must change, in order, in the answer that is `whole` up to `end`. `None` if no repair is
/// known.
fn repairs(whole: &str, end: usize, dialect: Options) -> Option<Vec<Repair>> {
    let mut repairs = Vec::new();
    let mut code_ends = 0;
    for (event, Range { start, end: stop }) in Parser::new_ext(whole, dialect).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(_)) if start > end => return Some(repairs),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(label))) => {
                let line = whole.get(start..)?.lines().next()?;
                let marker = line
                    .chars()
                    .next()
                    .filter(|marker| matches!(marker, '`' | '~'))?;
                let fence = line.strip_suffix(line.trim_start_matches(marker))?;
                if !is_harmless(&label) {
                    repairs.push((start + fence.len()..start + line.len(), "text".into()));
                }
                if stop > end + "\n\n".len() {
                    repairs.push((end..end, format!("\n{fence}")));
                    return Some(repairs);
                }
                code_ends = stop;
            }
            Event::Start(Tag::CodeBlock(_)) => code_ends = stop,
            // Any tag could draw a footer, or stay open over ours. What is text to this parser may
            // be a tag to another.
            Event::Html(_) | Event::InlineHtml(_) | Event::Text(_)
                if (code_ends..end).contains(&start) =>
            {
                let places = whole
                    .get(start..stop.min(end))?
                    .match_indices('<')
                    .map(|(place, _)| start + place);
                repairs.extend(
                    places
                        .filter(|&place| opens_tag(whole, place))
                        .map(|at| (at..at, "\\".into())),
                );
            }
            _ => {}
        }
    }
    (!repairs.is_empty()).then_some(repairs)
}

/// Whether the `<` at `place` is not escaped, and is followed by what could be a tag.
fn opens_tag(text: &str, place: usize) -> bool {
    let (before, after) = text.split_at_checked(place).unwrap_or_default();
    let backslashes = before.len() - before.trim_end_matches('\\').len();
    let named = after
        .chars()
        .nth(1)
        .is_some_and(|next| next.is_ascii_alphabetic() || "/!?".contains(next));
    named && backslashes.is_multiple_of(2)
}

/// Other scripts have letters that look like ours, and with a `|` some parsers take the fence for a
/// table's head.
fn is_harmless(label: &str) -> bool {
    let letters: String = label
        .split_whitespace()
        .take(1)
        .flat_map(str::chars)
        .filter(|c| c.is_alphabetic())
        .collect();
    label.is_ascii() && !label.contains('|') && !letters.to_lowercase().contains(LABEL)
}

fn apply(answer: &str, repairs: Vec<Repair>) -> Option<String> {
    let mut repaired = String::new();
    let mut done = 0;
    for (part, text) in repairs {
        repaired.extend([answer.get(done..part.start)?, &text]);
        done = part.end;
    }
    Some(repaired + answer.get(done..)?)
}
