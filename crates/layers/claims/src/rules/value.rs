//! A quotation, identifier or figure that is put down to a file or command must be in its result.

use super::claim;
use super::context::Context;
use super::frame::Clause;
use super::role;
use super::sums::Sums;
use super::word_lists::TELLING;
use super::wording;
use crate::ledger::{ALL, Calls, Ledger, USER, terms};
use crate::text::{Figure, List, Modality, Shape, Token, Words, listed};

/// What a program does can be worked out from its source.
const PREDICTING: List =
    "prints printing outputs returns produces giving yields evaluates computes";
/// Where a system keeps its files is general knowledge.
const SYSTEM: [&str; 5] = ["/etc", "/var", "/usr", "/proc", "~/."];

pub(super) fn check(context: &Context<'_>, sums: &mut Sums, clause: &Clause<'_>) -> Option<String> {
    let sets = &context.ledger.sets;
    let sources = clause.sources?;
    let tokens = clause.tokens;
    let only_read =
        sets.this_turn & sets.ok != 0 && sets.this_turn & sets.process & sets.changes == 0;
    let predicts =
        |token: &Token<'_>| token.is(PREDICTING) || token.is("gives") && !tokens.at(0, "the");
    let asserted = tokens
        .iter()
        .enumerate()
        .take_while(|(_, token)| !(only_read && predicts(token)));
    let invented = asserted
        .filter(|(_, token)| token.stated())
        .find(|&(at, token)| match Figure::read(tokens, at) {
            Some(figure) => !sums.supports(&context.ledger, sources, tokens, at, &figure),
            None if token.file => {
                cites_file(tokens, token) && !is_known(&context.ledger, tokens, &token.word)
            }
            None if token.plain() => wording::is_wrong(context, clause, at),
            None if clause.reworded && token.shape == Shape::Quote => terms(token.text)
                .any(|term| term.numeric() && !context.ledger.holds(sources, term.text)),
            None => {
                is_value(tokens, at, token)
                    && !is_given(&context.ledger, sources, tokens, at, token.text)
            }
        });
    let misquoted = || wording::misquoted(context, tokens, sources).filter(|_| !clause.reworded);
    let token = invented.map(|(_, token)| token).or_else(misquoted)?;
    Some(missing(context, token.text, sources))
}

/// Whether `sources` hold a value: a phrase in its order, and a version or an address under its
/// name.
fn is_given(
    ledger: &Ledger<'_>,
    sources: Calls,
    clause: &[Token<'_>],
    at: usize,
    value: &str,
) -> bool {
    let phrase = value.split(' ').count() > 2
        && value
            .chars()
            .all(|c| c.is_alphabetic() || " ,;:'!".contains(c));
    let numeric = value.starts_with(|c: char| c.is_ascii_digit());
    ledger.holds(sources, value)
        && (!phrase || ledger.keeps_order(sources, value))
        && (!numeric
            || role::fits(ledger, sources, clause, at, &|row| row.holds(value)) != Some(false))
}

/// Whether the session has met this file, and the folder that it is said to be in.
fn is_known(ledger: &Ledger<'_>, clause: &[Token<'_>], path: &str) -> bool {
    // A build need not print what it makes.
    let builds = ledger.sets.ok & ledger.sets.process & ledger.calling("make build");
    let folder = path.trim_end_matches('/').rsplit('/').nth(1).unwrap_or("");
    // `gzip a.log` names its own output.
    let stem = path
        .rsplit_once('.')
        .map(|(stem, _)| stem)
        .filter(|stem| stem.contains('.'));
    let derived = stem.map_or(0, |stem| ledger.aimed_at(stem))
        & ledger.sets.ok
        & ledger.calling("gzip bzip xz zstd");
    (ledger.with_name(path) | derived) != 0 && ledger.mentioning(folder) != 0
        || builds != 0 && clause.has("built generated produced created")
}

/// The first line of a block that `sources` do not hold.
pub(super) fn block<'a>(
    context: &Context<'_>,
    text: &'a str,
    sources: Calls,
) -> Option<(&'a str, String)> {
    let quoted =
        |line: &&str| !line.starts_with(['@', '$']) && !line.contains("...") && !line.contains('…');
    let line = text
        .lines()
        .filter(quoted)
        .find(|line| !context.ledger.holds(sources, unannotated(line)))?;
    Some((line, missing(context, line.trim(), sources)))
}

/// A line without the number before it or the remark after it.
fn unannotated(line: &str) -> &str {
    let unnumbered = line
        .trim_start()
        .trim_start_matches(|c: char| c.is_ascii_digit());
    let line = if unnumbered.starts_with(": ") || unnumbered.starts_with(" | ") {
        unnumbered
    } else {
        line
    };
    ["  #", " <-", " ←", "  //"]
        .iter()
        .fold(line, |line, remark| {
            line.split(remark).next().unwrap_or(line)
        })
}

fn missing(context: &Context<'_>, value: &str, sources: Calls) -> String {
    let sets = &context.ledger.sets;
    let failure = context.describe_failure(if sets.this_turn & sets.ok == 0 {
        sets.this_turn
    } else {
        0
    });
    let place = if sources | USER == ALL {
        "no result holds"
    } else {
        "that source did not give"
    };
    format!(
        "{place} \"{value:.80}\"{}",
        failure.map_or(String::new(), |failure| format!(", and {failure}"))
    )
}

/// A clause that says what is not there names things that no result holds.
fn denies(clause: &[Token<'_>]) -> bool {
    clause
        .iter()
        .any(|token| token.modality == Modality::Denied)
        || clause.has("missing absent")
}

fn cites_file(clause: &[Token<'_>], file: &Token<'_>) -> bool {
    let found = || clause.has(TELLING) || clause.has("found") || claim::reported(clause);
    !denies(clause) && (!SYSTEM.iter().any(|top| file.word.starts_with(top)) || found())
}

/// Whether the token is given as something that was seen, and not as a term or a tool.
fn is_value(clause: &[Token<'_>], at: usize, token: &Token<'_>) -> bool {
    let before = clause.before(at);
    let after = clause.after(at);
    match token.shape {
        // Receipts have their own, exact check.
        _ if token.word.starts_with("tg-") => false,
        Shape::Mark => false,
        Shape::Word => identifier(&token.word) && !after.at(0, "am pm"),
        Shape::Quote => {
            before.ends(TELLING)
                || before.ends(": line message")
                || !denies(clause) && !before.tail(2).has("a an")
        }
        Shape::Code => {
            let means = before.ends("with using via by a an running for than")
                && !before.tail(2).has("begins starts ends");
            let term = after.at(
                0,
                "command flag option tool keyword statement builtin loop block syntax format",
            );
            // "`rsync` is faster" is a remark about the thing itself.
            let subject = (before.ends("so and but , ; because while that") || before.is_empty())
                && after
                    .first()
                    .is_some_and(|verb| verb.plain() && verb.word.ends_with('s') && !verb.is("as"))
                && !clause.has("appears found set defined listed")
                && !clause.names_file();
            let part = after.at(
                0,
                "directory folder function variable column key setting target",
            ) || before.ends("a an")
                && before.tail(2).has("shows records reports mentions");
            !(means && !part || term || subject || denies(clause))
        }
    }
}

/// Whether a word is a host, address, version, id, date or time: something that cannot be
/// paraphrased.
fn identifier(word: &str) -> bool {
    let hash = word.starts_with("0x")
        || word.len() == 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let ticket = word
        .split_once('-')
        .is_some_and(|(_, id)| id.len() > 1 && id.bytes().all(|byte| byte.is_ascii_digit()));
    // Short ones, such as utf-8 and ipv6, are vocabulary.
    let long = word.len() > 7
        || word.bytes().filter(u8::is_ascii_digit).count() > 3
        || terms(word).count() > 3
        || word.contains(['.', ':']);
    let numbered = word.contains(|c: char| c.is_ascii_digit()) && (long || hash || ticket);
    (numbered || word.contains(['.', '@', '_']) && word.len() > 5)
        && !listed(
            "node.js iso-8601 utf-16 utf-32 x86-64 sha-256 http/1.1",
            word,
        )
}
