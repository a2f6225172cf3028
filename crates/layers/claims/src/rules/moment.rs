//! A date or a time must be in a result, in whatever spelling.

use super::Doubt;
use super::context::Context;
use super::frame::Clause;
use crate::ledger::{Calls, USER};
use crate::text::{List, Modality, Moment, Words};

const NEXT_DAY: List = "tomorrow yesterday";

pub(super) fn check(context: &Context<'_>, clause: &Clause<'_>) -> Option<Doubt> {
    let sources = clause.particulars(context)?;
    let words = clause
        .tokens
        .iter()
        .filter(|token| token.modality != Modality::Supposed);
    let (_, text) = words.flat_map(|word| &word.moments).find(|(mention, _)| {
        let mut readings = mention.readings.iter();
        !readings.any(|moment| is_supported(context, clause, *moment, sources))
    })?;
    Some(context.missing(text, sources))
}

fn is_supported(
    context: &Context<'_>,
    clause: &Clause<'_>,
    moment: Moment,
    sources: Calls,
) -> bool {
    let ledger = &context.ledger;
    let known = ledger
        .moments
        .iter()
        .filter(|(_, calls)| *calls & sources != 0)
        .map(|(known, _)| *known);
    let has =
        |calls, number: i16| ledger.has_number_in(calls, number.into()..f64::from(number) + 0.5);
    let is_written_otherwise = match moment {
        // "The 2nd" is as often a place in a list.
        Moment::Date { month: 0, .. } => true,
        Moment::Date { .. } => false,
        // As in "at 8", in a line of cron, and in "01:30 until lunch".
        Moment::Time(minutes) => {
            let (hour, minute) = (minutes / 60, minutes % 60);
            let has_no_times = known.clone().all(|known| moment.since(known).is_none());
            // Asked for as HH:MM, it is the time from a moment that is spoken of to a known one.
            let is_a_length = ledger.with_word("hh") & USER != 0
                && context.operands.moments.iter().any(|start| {
                    let mut lengths = known.clone().filter_map(|end| end.since(*start));
                    *start != moment && lengths.any(|it| it == f64::from(minutes) * 60.0)
                });
            is_a_length
                || minute == 0 && has(USER, hour % 12)
                || has_no_times && has(sources, hour) && (minute == 0 || has(sources, minute))
                || context
                    .operands
                    .intervals()
                    .any(|seconds| seconds == f64::from(minutes) * 60.0)
        }
    };
    let next_day = clause.tokens.has(NEXT_DAY)
        || clause.tokens.pair("next following previous", "day morning")
        || ledger.with_any(NEXT_DAY) & USER != 0;
    let is_reached = |known: Moment| {
        let is_away =
            |offset: f64| [moment.since(known), known.since(moment)].contains(&Some(offset));
        // Only a moment that is spoken of is counted from.
        let is_mentioned = context.operands.moments.iter().any(|it| it.matches(known));
        next_day && is_away(86400.0)
            || is_mentioned && context.operands.durations.iter().copied().any(is_away)
    };
    if has_another_year(moment, known.clone()) {
        return false;
    }
    is_written_otherwise
        || known
            .clone()
            .any(|known| known.matches(moment) || is_reached(known))
}

/// A date that was given with no year matches any, so the year is held to those of the others.
fn has_another_year(moment: Moment, known: impl Iterator<Item = Moment>) -> bool {
    let year_of = |moment| match moment {
        Moment::Date { year, .. } if year != 0 => Some(year),
        _ => None,
    };
    let distances = known.filter_map(|known| Some(year_of(known)?.abs_diff(year_of(moment)?)));
    distances.min().is_some_and(|years| years > 1)
}
