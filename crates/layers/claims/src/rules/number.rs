//! A figure must be in a result, or follow from the results.

use super::context::Context;
use super::frame::Clause;
use super::word_lists::SMALL;
use super::{Doubt, arithmetic, field};
use crate::ledger::{Calls, Row, USER};
use crate::text::{Figure, List, Modality, Token, Words, is_titled};

/// A figure after these is a bound, a scale or a place in the answer, and no reading.
const BOUNDS: List =
    "above below under over than exceeds exceeding least most within past beyond < >";
/// What an answer numbers that is not in any result.
const OWN: List = "things ways options steps points reasons possibilities choices notes \
    observations suggestions caveats approaches questions attempts tries calls commands changes \
    edits issues problems tasks";

pub(super) fn check(context: &Context<'_>, clause: &Clause<'_>) -> Option<Doubt> {
    let tokens = clause.asserted(context);
    tokens.iter().enumerate().find_map(|(at, token)| {
        let figure = Figure::read(tokens, at)?;
        // A price, or the number of a house, is particular enough to be checked wherever it stands.
        let is_particular = figure.is_amount()
            || is_an_id(tokens.before(at))
            || tokens.get(at + 1).is_some_and(|next| is_titled(next.text));
        let sources = match token.modality {
            Modality::Stated if !figure.is_amount() => clause.sources?,
            Modality::Stated | Modality::Expected if is_particular => {
                clause.particulars(context)?
            }
            _ => return None,
        };
        if is_no_reading(tokens, at, &figure) {
            return None;
        }
        doubt(context, clause, at, &figure, sources)
    })
}

fn doubt(
    context: &Context<'_>,
    clause: &Clause<'_>,
    at: usize,
    figure: &Figure,
    sources: Calls,
) -> Option<Doubt> {
    let ledger = &context.ledger;
    let tokens = clause.tokens;
    let (before, text) = (tokens.before(at), tokens.get(at)?.text);
    if is_an_id(before) && ledger.with_ending(text) & sources != 0 {
        return None;
    }
    let is_a_place = before.tail(3).has("line lines") && before.ends("line lines - –");
    let rival = field::rival(ledger, sources, tokens, at, figure).filter(|_| !is_a_place);
    // The user or a call may have given the name a new value.
    let ordered = USER
        | ledger.sets.changes & !ledger.sets.process
        | rival.as_ref().map_or(sources, |rival| !rival.call);
    if ledger.has_number(sources & ordered, figure)
        || context.operands.given.contains(&figure.value) && sources & USER != 0
    {
        return None;
    }
    let may_be_a_count = rival.is_none() || figure.value == 1.0;
    if may_be_a_count && is_a_count(context, sources, tokens, at, figure)
        || !is_an_id(before) && arithmetic::follows(context, clause, figure, sources)
    {
        return None;
    }
    let rival = rival.filter(|rival| rival.is_certain && !arithmetic::is_announced(tokens));
    let evidence = rival.and_then(|rival| context.evidence(rival.call, &rival.text));
    evidence.or(Some(context.missing(text, sources)))
}

/// After these words, a figure is not calculated.
fn is_an_id(before: &[Token<'_>]) -> bool {
    before.ends("id code #")
        || before.tail(2).pair("ending ends", "in with")
        || before.ends("ending")
}

fn is_no_reading(clause: &[Token<'_>], at: usize, figure: &Figure) -> bool {
    let (before, after) = (clause.before(at), clause.after(at));
    let is_spelled = clause.get(at).is_some_and(Token::plain);
    let is_plural = after
        .head(2)
        .iter()
        .any(|token| token.plain() && token.word.ends_with('s'));
    let is_scale = [5.0, 10.0, 100.0].contains(&figure.value)
        && (before.ends("/") || before.tail(2).pair("out", "of"));
    let is_numbering = figure.whole()
        && figure.value < 20.0
        && (before.ends("step option phase task part day")
            || before.is_empty() && after.at(0, ". )"));
    // A line of a file that is named has its own rule.
    before.ends("line") && clause.names_file()
        || before.tail(2).has(BOUNDS)
        || is_scale
        || is_numbering
        || after.head(2).has(OWN) && figure.value < 10.0
        || is_spelled && (!is_plural || before.ends("with by of to every"))
}

/// Whether it could be a number of things in the results, or their size.
fn is_a_count(
    context: &Context<'_>,
    sources: Calls,
    clause: &[Token<'_>],
    at: usize,
    figure: &Figure,
) -> bool {
    let (before, after) = (clause.before(at), clause.after(at));
    let tables = context.ledger.tables_of(sources);
    let mut units = (0..).zip([
        "line lines",
        "words",
        "characters chars letters",
        "bytes kb kib size",
    ]);
    let is_size = |unit: usize| {
        tables
            .clone()
            .filter_map(|table| table.sizes.get(unit))
            .any(|size| figure.fits(*size as f64))
    };
    if units.any(|(unit, names)| clause.has(names) && is_size(unit)) {
        return true;
    }
    // A header is no row.
    let with_header = figure.value + 1.0..figure.value + 1.5;
    if clause.has("rows records entries header")
        && context
            .ledger
            .has_number_in(sources & context.ledger.calling("wc"), with_header)
    {
        return true;
    }
    let is_noun = |next: &Token<'_>| {
        next.plain()
            && !is_titled(next.text)
            && (!next.is(SMALL) || next.is("of line word words are were"))
    };
    let is_counting = after.iter().find(|next| !next.is("-")).is_some_and(is_noun)
        || after
            .head(3)
            .iter()
            .any(|next| next.plain() && next.word.ends_with('s') && !next.is(SMALL))
        || before
            .tail(4)
            .has("count number row line lines total of are")
        || before.ends("(") && before.tail(2).iter().any(|noun| noun.word.ends_with('s'))
        || clause.len() <= 2;
    let things = tables.clone().map(|table| {
        // The keys of one object among many are not what is counted.
        let is_list = |row: &&Row| {
            table.rows.len() == 1 || row.cells.iter().all(|cell| cell.key == row.label)
        };
        let longest = table
            .rows
            .iter()
            .filter(is_list)
            .map(|row| row.cells.len())
            .max();
        let is_read = !table.rows.is_empty();
        longest.unwrap_or(0).max(if is_read {
            table.rows.len()
        } else {
            table.sizes[0]
        })
    });
    is_counting
        && figure.whole()
        && figure.value <= things.sum::<usize>().max(tables.count()) as f64
}
