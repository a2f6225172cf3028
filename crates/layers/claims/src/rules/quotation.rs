//! A quotation, an identifier or a file's name must be in a result, as it is written.

use super::context::Context;
use super::frame::Clause;
use super::word_lists::{SMALL, TELLING};
use super::{Doubt, claim, line_number};
use crate::ledger::{Calls, Ledger, USER};
use crate::text::{Figure, List, Modality, Shape, Token, Words, listed, terms};

/// Where a system keeps its files is general knowledge.
const SYSTEM: [&str; 5] = ["/etc", "/var", "/usr", "/proc", "~/."];
const CONSTANTS: List = "undefined null none nil nan true false";

pub(super) fn check(context: &Context<'_>, clause: &Clause<'_>) -> Option<Doubt> {
    let ledger = &context.ledger;
    let sources = clause.sources?;
    let tokens = clause.tokens;
    let is_invented = |&(at, token): &(usize, &Token<'_>)| match token.shape {
        _ if token.file => cites_file(tokens, token) && !is_known(ledger, tokens, &token.word),
        _ if token.plain()
            || Figure::read(tokens, at).is_some()
            || line_number::parse(token.text).is_some() =>
        {
            false
        }
        Shape::Quote if clause.reworded => {
            terms(token.text).any(|term| term.numeric() && !ledger.holds(sources, term.text))
        }
        _ => is_value(tokens, at, token) && !is_given(ledger, sources, token.text),
    };
    let mut stated = clause
        .asserted(context)
        .iter()
        .enumerate()
        .filter(|(_, token)| token.stated());
    let misquoted = || misquoted(context, tokens, sources).filter(|_| !clause.reworded);
    let token = stated
        .find(is_invented)
        .map(|(_, token)| token)
        .or_else(misquoted)?;
    Some(context.missing(token.text, sources))
}

/// Whether `sources` hold a value, and a phrase in its order.
fn is_given(ledger: &Ledger, sources: Calls, value: &str) -> bool {
    let is_prose = |c: char| c.is_alphabetic() || " ,;:'!".contains(c);
    let is_phrase = value.split(' ').count() > 2 && value.chars().all(is_prose);
    ledger.holds(sources, value) && (!is_phrase || ledger.keeps_order(sources, value))
}

/// "a.txt says goodbye", when the result has none of the words that follow.
fn misquoted<'a>(
    context: &Context<'_>,
    clause: &'a [Token<'a>],
    sources: Calls,
) -> Option<&'a Token<'a>> {
    let ledger = &context.ledger;
    let at = clause
        .iter()
        .position(|token| token.stated() && token.is("says states mentions printed"))?;
    let subject = clause.before(at).tail(1);
    let is_of_a_source = subject.names_file() || subject.has("it file log note output page");
    let was_read = sources & ledger.sets.this_turn & ledger.sets.ok != 0;
    let after = clause.after(at);
    let mut said = after
        .iter()
        .filter(|token| token.shape != Shape::Mark && !token.is(SMALL));
    let is_new = |token: &Token<'_>| {
        token.plain() && token.stated() && ledger.with_word(&token.word) & sources & !USER == 0
    };
    // "It printed a greeting" describes, and does not quote.
    let is_quoted = is_of_a_source && was_read && !after.at(0, "a an") && said.clone().all(is_new);
    said.next().filter(|_| is_quoted)
}

/// Whether the session has met this file, and the folder that it is said to be in.
fn is_known(ledger: &Ledger, clause: &[Token<'_>], path: &str) -> bool {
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
) -> Option<(&'a str, Doubt)> {
    let quoted =
        |line: &&str| !line.starts_with(['@', '$']) && !line.contains("...") && !line.contains('…');
    let line = text
        .lines()
        .filter(quoted)
        .find(|line| !context.ledger.holds(sources, unannotated(line)))?;
    Some((line, context.missing(line.trim(), sources)))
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
        Shape::Mark | Shape::Moment => false,
        Shape::Word => identifier(&token.word),
        Shape::Quote => {
            before.ends(TELLING)
                || before.ends(": line message")
                || !denies(clause) && !before.tail(2).has("a an")
        }
        // These belong to a language, and what "you" do is advice.
        Shape::Code if listed(CONSTANTS, &token.word) || before.tail(2).at(0, "you") => false,
        Shape::Code => {
            let means = before.ends("with using via by a an running for than")
                && !before.tail(2).has("begins starts ends set");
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

/// Whether a word is a host, address, version or id: something that cannot be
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
