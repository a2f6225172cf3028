//! The name of a person, a place or a thing must be in a result, or in the user's words.
//!
//! A capital letter alone does not make a name, so a word counts only where the results have names
//! that it could stand in for.

use super::Doubt;
use super::context::Context;
use super::frame::{Clause, LANGUAGES};
use super::word_lists::{SMALL, THINGS};
use crate::ledger::{ALL, Calls, Ledger};
use crate::text::{
    Form, List, Modality, Passage, Shape, Token, Words, is_titled, listed, terms, word_key,
};

/// Words that an answer capitalises in labels and headings, or opens a sentence with.
const COMMON: List = "name title date time price cost total summary address note type id number \
    detail info overview result status subject body message content location duration amount fee \
    rate range plan trip day night hour hotel flight car room seat class cabin return departure \
    arrival origin method card event meeting email mail phone contact item task step list order \
    link website owner size format reason purpose goal topic agenda deadline due start end first \
    second third last next best top main new old final full other another each every both all \
    any none no yes not here there this these those what which who how why when where everything \
    nothing everyone nobody someone please thank thanks sure okay enjoy read write view edit only \
    available unavailable free busy high low good great from via per about after before key code \
    user member guest attendee participant host person people team group channel balance budget \
    lunch dinner breakfast cuisine menu review star fuel brand model company bag baggage round one \
    way stop direct nonstop outbound inbound credit gift account bank transfer true false am pm \
    monday tuesday wednesday thursday friday saturday sunday january february march april may \
    june july august september october november december today tomorrow below above however also \
    let she slack gmail google outlook zoom calendar drive cloud inbox visa mastercard paypal \
    euro dollar";
const ENDINGS: List =
    "ing ion ed ly ment ity ness ous ive able ible ance ence ful ize ual ial ure ory";

pub(super) fn check(context: &Context<'_>, clause: &Clause<'_>) -> Option<Doubt> {
    let ledger = &context.ledger;
    let sources = clause.particulars(context).filter(|_| !clause.reworded)?;
    let tokens = clause.tokens;
    // "Enjoy Your Meal!"
    if tokens.ends("!")
        && tokens
            .iter()
            .any(|word| word.is("your") && word.capitalised())
    {
        return None;
    }
    let (_, name) = tokens.iter().enumerate().find(|&(at, token)| {
        token.stated() && is_a_stranger(ledger, tokens, at, sources)
            || could_be_a_name(token)
                && !is_known(ledger, first_part(token.text))
                && !is_spelled_out(ledger, tokens, at, token.text)
                && stands_for_a_name(context, clause, at, sources & ledger.sets.ok)
    })?;
    Some(context.missing(name.text, ALL))
}

/// The `screw` of "bolt, nut and screw", where the others are values of a result.
fn is_a_stranger(ledger: &Ledger, clause: &[Token<'_>], at: usize, sources: Calls) -> bool {
    let member = |at: usize| {
        let ends = clause
            .get(at + 1)
            .is_none_or(|next| next.shape == Shape::Mark || next.is("and"));
        let is_listed = ends && clause.before(at).ends(", and : are lists");
        clause
            .get(at)
            .filter(|token| is_listed && token.plain() && !token.is(SMALL))
    };
    let is_a_value = |word: &&Token<'_>| {
        let mut cells = ledger.cells(sources);
        cells.any(|(.., cell)| word_key(&cell.text) == word_key(word.text))
    };
    member(at).is_some_and(|word| !is_known(ledger, word.text) && !word.is(COMMON))
        && (at.saturating_sub(8)..at + 8)
            .filter_map(member)
            .filter(is_a_value)
            .count()
            >= 2
}

fn could_be_a_name(token: &Token<'_>) -> bool {
    let word = first_part(&token.word);
    let singular = word.strip_suffix('s').unwrap_or(word);
    let is_common = [COMMON, SMALL, THINGS, LANGUAGES]
        .into_iter()
        .any(|list| listed(list, word) || listed(list, singular));
    let has_common_ending = ENDINGS
        .split(' ')
        .any(|ending| singular.len() > ending.len() + 2 && singular.ends_with(ending));
    token.shape == Shape::Word
        && is_titled(first_part(token.text))
        && word.len() > 2
        && !is_common
        && !has_common_ending
}

/// "Kick" of "Kick-off".
fn first_part(word: &str) -> &str {
    word.split('-').next().unwrap_or(word)
}

/// The word is somewhere in the session, or starts as one there does: "Parisian".
fn is_known(ledger: &Ledger, word: &str) -> bool {
    ledger.with_word(word) != 0
        || word
            .get(..5)
            .is_some_and(|start| ledger.with_word(start) != 0)
}

/// "Phoenix (PHX)", "JFK (New York)": the name of a code that a result gave.
fn is_spelled_out(ledger: &Ledger, clause: &[Token<'_>], at: usize, word: &str) -> bool {
    let is_code =
        |text: &str| (2..=4).contains(&text.len()) && text.chars().all(|c| c.is_ascii_uppercase());
    let mut beside = clause
        .before(at)
        .tail(4)
        .windows(2)
        .chain(clause.after(at).head(8).windows(2));
    let abbreviates = |code: &str| {
        let mut letters = word.chars().map(|c| c.to_ascii_uppercase());
        code.get(..1) == word.get(..1) && code.chars().all(|c| letters.any(|letter| letter == c))
    };
    beside.any(|two| two.has("(") && two.iter().any(|token| is_code(token.text)))
        || ledger.cells(ALL).any(|(.., cell)| {
            let is_a_place = cell.text.len() == 3 || listed("state province country", &cell.key);
            is_a_place && is_code(&cell.text) && abbreviates(&cell.text)
        })
}

fn stands_for_a_name(
    context: &Context<'_>,
    clause: &Clause<'_>,
    at: usize,
    results: Calls,
) -> bool {
    let ledger = &context.ledger;
    let (before, after) = (clause.tokens.before(at), clause.tokens.after(at));
    let previous = before
        .last()
        .filter(|previous| previous.shape == Shape::Word);
    let next = after.first().filter(|next| next.shape == Shape::Word);
    // "Mark Chen", where the results have another Mark.
    let is_half_known = previous.is_some_and(|previous| {
        previous.capitalised() && ledger.with_name_after(&previous.word) & results != 0
    }) || next.is_some_and(|next| {
        next.capitalised() && ledger.with_name_before(&next.word) & results != 0
    });
    let Some(passage) = clause.answer.get(clause.index) else {
        return false;
    };
    let is_label = after.head(4).has(":")
        && !before.has(":")
        && before.len() <= 3
        && passage.tokens.head(6).has(":");
    let opens = before.iter().all(|token| token.shape == Shape::Mark)
        && std::ptr::eq(clause.tokens.as_ptr(), passage.tokens.as_ptr());
    let modality = clause.tokens.get(at).map(|name| name.modality);
    if is_half_known && !opens {
        true
    } else if modality == Some(Modality::Supposed) {
        false
    } else if passage.form == Form::Heading || is_label || opens {
        let is_subject = opens
            && (after.at(0, "is was has had sent wrote asked said posted replied")
                || passage.text.contains(&format!(
                    "{}'s",
                    clause.tokens.get(at).map_or("", |it| it.text)
                )));
        has_names(context, results)
            && (is_subject
                || opens && is_among_names(ledger, clause.answer, passage)
                || is_half_known && !is_label)
    } else {
        has_names(context, results)
            || previous.is_some_and(|previous| {
                !previous.is(SMALL) && ledger.with_name_after(&previous.word) & results != 0
            })
    }
}

/// Whether the results are about people or places, as a program's source and output are not.
fn has_names(context: &Context<'_>, results: Calls) -> bool {
    let ledger = &context.ledger;
    let mut cells =
        ledger.cells(results & !ledger.sets.listing & !(ledger.sets.process & ledger.sets.changes));
    let is_about_the_world = results & ledger.sets.foreign != 0 && ledger.sets.process == 0;
    is_about_the_world
        || cells.any(|(_, row, cell)| {
            !cell.key.is_empty()
                && (is_a_name(&cell.text)
                    || is_a_name(&cell.key) && cell.key.contains(' ')
                    || is_a_name(&row.label))
        })
}

fn is_a_name(text: &str) -> bool {
    let words = || terms(text).map(|term| term.text);
    (1..=4).contains(&words().take(5).count())
        && words().all(is_titled)
        && !listed(COMMON, &text.to_lowercase())
}

/// Whether the other items of its list open with names from the results.
fn is_among_names(ledger: &Ledger, answer: &[Passage<'_>], item: &Passage<'_>) -> bool {
    let others = answer
        .iter()
        .filter(|other| other.form == Form::Item && other.lead == item.lead);
    let mut openings = others
        .take(16)
        .filter_map(|other| other.tokens.iter().find(|token| token.shape != Shape::Mark));
    let is_a_value = |word: &Token<'_>| {
        ledger
            .cells(ALL)
            .any(|(.., cell)| is_a_name(&cell.text) && cell.text.starts_with(word.text))
    };
    item.form == Form::Item && openings.any(|word| could_be_a_name(word) && is_a_value(word))
}
