//! Whether a figure could have been worked out from figures that have a source.
//!
//! The more sums are tried, the more wrong figures fit one by chance. So a sentence that does not
//! say that it calculates gets only one step from the figures beside it.

use std::cell::RefCell;
use std::collections::BTreeMap;

use tollgate_kernel::{Message, Session};

use super::context::Context;
use super::frame::Clause;
use super::request::request_text;
use crate::ledger::{ALL, Calls, Ledger, Row, Table};
use crate::text::{
    Figure, List, Moment, Passage, Token, Words, mentions, numbers, other_numbers, tokens,
};

const SUMMING: List = "total totals totalling totaling subtotal sum sums together combined altogether \
    overall plus + = add adds came come comes spent spending refund refunded insgesamt";
const OTHER_STEPS: List = "average mean median more fewer less than difference left remaining remain \
    remains free available spare gap by range spread up down rose fell longer shorter later apart \
    after took lasted rest other minus − ahead behind short times twice double half × / ÷ \
    cost costs worth ratio so balance increase decrease saving savings extra additional cheaper \
    expensive higher lower earlier faster slower larger smaller bigger expense expenses";
/// How many figures of the answer, of the user and of a column are tried together.
const MAX_OPERANDS: usize = 8;
/// A small number of days or people needs no source to be multiplied by.
const MAX_MULTIPLIER: f64 = 12.0;

/// What the model may have calculated with.
#[derive(Default)]
pub(super) struct Operands {
    /// The answer's figures that have a source, by the index of their passage.
    stated: RefCell<BTreeMap<usize, Vec<f64>>>,
    /// The user's latest figures.
    pub(super) given: Vec<f64>,
    /// The figures of earlier answers, whose own working is not looked at again.
    earlier: Vec<f64>,
    /// The dates and times of the answer and of the user, and the lengths of time, in seconds.
    pub(super) moments: Vec<Moment>,
    pub(super) durations: Vec<f64>,
}

impl Operands {
    pub(super) fn new(session: &Session, answer: &[Passage<'_>], ledger: &Ledger) -> Self {
        let mut operands = Self::default();
        for (index, passage) in answer.iter().enumerate() {
            let has_source = |figure: &Figure| {
                ledger.has_number(ALL, figure)
                    || figure.value.fract() == 0.0 && figure.value <= MAX_MULTIPLIER
            };
            let stated = operands
                .read(&passage.tokens)
                .into_iter()
                .filter(has_source)
                .flat_map(factors);
            operands.stated.get_mut().insert(index, stated.collect());
        }
        let mut has_passed_the_request = false;
        for message in session.transcript.iter().rev().take(32) {
            match message {
                Message::User(blocks) => {
                    has_passed_the_request = true;
                    let text = request_text(blocks).unwrap_or_default();
                    let words = tokens(
                        text.get(..text.floor_char_boundary(2000))
                            .unwrap_or_default(),
                    );
                    let given = operands.read(&words).into_iter().flat_map(factors);
                    operands.given.extend(given);
                }
                Message::Assistant { text, .. } if has_passed_the_request => {
                    operands
                        .earlier
                        .extend(numbers(text).chain(other_numbers(text)));
                }
                _ => {}
            }
        }
        operands.given.truncate(MAX_OPERANDS);
        operands.moments.truncate(64);
        operands.durations.truncate(64);
        operands
    }

    /// Keeps the moments and durations among `words`, and returns their figures.
    fn read(&mut self, words: &[Token<'_>]) -> Vec<Figure> {
        let figures: Vec<Figure> = (0..words.len())
            .filter_map(|at| Figure::read(words, at))
            .collect();
        let mentioned = words.iter().flat_map(|word| &word.moments);
        self.moments
            .extend(mentioned.flat_map(|(mention, _)| &mention.readings));
        self.durations
            .extend(figures.iter().filter_map(Figure::seconds));
        figures
    }

    /// The figures of a passage and of those around it, the nearest first.
    fn near(&self, index: usize, passages: usize, except: &Figure) -> Vec<f64> {
        let stated = self.stated.borrow();
        let before = stated.range(..=index).rev().take(passages + 1);
        let after = stated.range(index + 1..).take(passages);
        let mut near: Vec<(usize, f64)> = before
            .chain(after)
            .flat_map(|(at, figures)| {
                figures
                    .iter()
                    .map(move |figure| (at.abs_diff(index) + usize::from(*at > index) * 2, *figure))
            })
            .collect();
        near.sort_by_key(|(distance, _)| *distance);
        near.into_iter()
            .map(|(_, figure)| figure)
            .filter(|figure| *figure != except.value)
            .take(MAX_OPERANDS)
            .collect()
    }

    /// The lengths of time between two moments that were mentioned, in seconds.
    pub(super) fn intervals(&self) -> impl Iterator<Item = f64> {
        let later = self.moments.iter();
        later.flat_map(|later| {
            self.moments
                .iter()
                .filter_map(|earlier| later.since(*earlier))
        })
    }
}

/// A figure as it enters a calculation. 10% is a tenth, or a tenth more or less.
fn factors(figure: Figure) -> Vec<f64> {
    let share = figure.value / 100.0;
    if figure.percent() {
        vec![figure.value, share, 1.0 + share, 1.0 - share]
    } else {
        vec![figure.value]
    }
}

/// What a price for a day or a month is multiplied by.
fn periods(words: &[Token<'_>]) -> Vec<f64> {
    let periods = [
        ("week weekly week-long", 7.0),
        ("year yearly annual annually", 12.0),
        ("both twice double", 2.0),
    ];
    let named = periods.into_iter().filter(|(names, _)| words.has(names));
    named.map(|(_, times)| times).collect()
}

fn is_a_multiplier(number: &f64) -> bool {
    (2.0..=MAX_MULTIPLIER).contains(number) && number.fract() == 0.0
}

/// Whether the words say that something is calculated.
pub(super) fn is_announced(words: &[Token<'_>]) -> bool {
    words.has(SUMMING) || words.has(OTHER_STEPS)
}

/// Whether `figure` follows from others. If so, later ones may follow from it.
pub(super) fn follows(
    context: &Context<'_>,
    clause: &Clause<'_>,
    figure: &Figure,
    sources: Calls,
) -> bool {
    let ledger = &context.ledger;
    // What a chip's raw bytes mean is beyond checking.
    let is_decoded =
        ledger.sets.ok & ledger.calling("spi i2c") & ledger.calling("read transfer") != 0;
    let follows = is_decoded
        || figure.seconds().is_some() && is_an_interval(context, figure, sources)
        || is_calculated(context, clause, figure, sources);
    if follows {
        let mut stated = context.operands.stated.borrow_mut();
        stated
            .entry(clause.index)
            .or_default()
            .insert(0, figure.value);
    }
    follows
}

/// The time between two moments: all of it, a part such as the minutes, or days with both ends.
fn is_an_interval(context: &Context<'_>, figure: &Figure, sources: Calls) -> bool {
    let tables = context.ledger.tables_of(sources);
    let in_tables = tables.flat_map(|table| {
        let in_rows: Vec<Vec<f64>> = table.rows.iter().map(intervals_in).collect();
        // A time may have two readings, so a row's own length is the shortest.
        let lengths = in_rows.iter().filter_map(|row| {
            let positive = row.iter().copied().filter(|seconds| *seconds > 0.0);
            positive.reduce(f64::min)
        });
        let total: f64 = lengths.sum();
        in_rows.into_iter().flatten().chain([total])
    });
    let mut intervals = context.operands.intervals().chain(in_tables);
    intervals.any(|seconds| {
        [seconds, seconds % 3600.0, seconds + 86400.0]
            .into_iter()
            .any(|it| figure.fits(it))
    })
}

/// The lengths of time between the moments of a row, in seconds.
fn intervals_in(row: &Row) -> Vec<f64> {
    let mentioned = row
        .cells
        .iter()
        .take(32)
        .flat_map(|cell| mentions(&cell.text));
    let moments: Vec<Moment> = mentioned.flat_map(|it| it.readings).take(8).collect();
    let since_each = |later: Moment| moments.iter().filter_map(move |it| later.since(*it));
    moments.iter().copied().flat_map(since_each).collect()
}

fn is_calculated(
    context: &Context<'_>,
    clause: &Clause<'_>,
    figure: &Figure,
    sources: Calls,
) -> bool {
    let operands = &context.operands;
    let passage = clause.answer.get(clause.index);
    let words = passage.map_or(clause.tokens, |passage| &passage.tokens);
    let lead = passage
        .and_then(|passage| clause.answer.get(passage.lead?))
        .map_or(&[][..], |lead| &lead.tokens);
    let is_sum = words.has(SUMMING) || lead.has(SUMMING);
    let sets = &context.ledger.sets;
    let recent = if sources & sets.this_turn == 0 {
        sources
    } else {
        sources & sets.this_turn
    };
    let mut columns = context.ledger.tables_of(recent).take(16).flat_map(columns);
    let mut figures = (0..words.len()).filter_map(|at| Figure::read(words, at));
    let has_a_rate = figure.percent() || figure.is_amount() && figures.any(|it| it.percent());
    if !is_sum && !is_announced(words) && !has_a_rate {
        let own = [operands.near(clause.index, 0, figure), periods(words)].concat();
        // The user has said for how many days or people.
        let mut multipliers = operands.given.iter().copied().filter(is_a_multiplier);
        return in_one_step(&own, figure)
            || multipliers.any(|times| own.iter().any(|each| figure.is_outcome(times * each)))
            || is_a_multiple(context, &own, figure, sources)
            || columns.any(|column| column.len() > 1 && figure.is_outcome(column.iter().sum()));
    }
    let near = operands.near(clause.index, 12, figure);
    let days = operands
        .intervals()
        .map(|seconds| seconds / 86400.0)
        .filter(is_a_multiplier);
    let days: Vec<f64> = days.take(2).flat_map(|days| [days, days + 1.0]).collect();
    let pool = [near.as_slice(), &operands.given, &periods(words), &days].concat();
    let is_the_rest =
        |part: &f64| *part > MAX_MULTIPLIER && has_exactly(context, sources, figure.value + part);
    let own = operands.near(clause.index, 0, figure);
    let is_for_each = |each: &f64| is_a_multiplier(&(figure.value / each));
    let is_the_excess =
        |price: &f64| *price > figure.value && has_exactly(context, sources, price - figure.value);
    in_one_step(&pool, figure)
        || is_sum && words.has("per each") && own.iter().any(is_for_each)
        || words.has("more extra") && figure.is_amount() && near.iter().any(is_the_excess)
        || is_a_multiple(context, &pool, figure, sources)
        || words.has("remaining remain remains left difference") && near.iter().any(is_the_rest)
        || operands
            .earlier
            .iter()
            .any(|earlier| figure.is_outcome(*earlier))
        || is_sum
            && (subset_sums(&near).any(|sum| figure.is_outcome(sum)) || in_two_steps(&pool, figure))
        || columns.any(|column| is_of_a_column(&column, &near, figure, is_sum))
}

fn in_one_step(operands: &[f64], figure: &Figure) -> bool {
    let fits = |a: f64, b: f64| {
        if figure.percent() {
            return [100.0 * a / b, 100.0 * (a - b).abs() / b, 100.0 - a, a + b]
                .into_iter()
                .any(|it| figure.is_outcome(it));
        }
        // Nearly any small figure is some quotient, rounded.
        let quotient = Some(a / b)
            .filter(|quotient| !figure.whole() || quotient.fract() == 0.0 || *quotient > 20.0);
        let mut outcomes = [a + b, a - b, a * b, a.midpoint(b)]
            .into_iter()
            .chain(quotient);
        outcomes.any(|outcome| figure.is_outcome(outcome))
    };
    let mut each = operands.iter().enumerate();
    each.any(|(one, &a)| {
        operands
            .iter()
            .enumerate()
            .any(|(other, &b)| one != other && fits(a, b))
    })
}

/// A price for some days or people, and another beside it.
fn in_two_steps(operands: &[f64], figure: &Figure) -> bool {
    let multipliers = || operands.iter().copied().filter(is_a_multiplier);
    let amounts = || operands.iter().filter(|it| **it > MAX_MULTIPLIER);
    let fits = |times: f64, a: f64, b: f64| {
        [times * a + b, times * (a + b), times * (a - b)]
            .into_iter()
            .any(|it| figure.is_outcome(it))
    };
    multipliers().any(|times| amounts().any(|&a| amounts().any(|&b| fits(times, a, b))))
}

/// "144 for three", where a result has 48.
fn is_a_multiple(context: &Context<'_>, operands: &[f64], figure: &Figure, sources: Calls) -> bool {
    let mut multipliers = operands.iter().copied().filter(is_a_multiplier);
    multipliers.any(|times| {
        let each = figure.value / times;
        each > MAX_MULTIPLIER && has_exactly(context, sources, each)
    })
}

/// To the cent.
fn has_exactly(context: &Context<'_>, sources: Calls, number: f64) -> bool {
    context
        .ledger
        .has_number_in(sources, number - 0.004..number + 0.004)
}

/// The numbers under each key, and all of them together if they are few.
fn columns(table: &Table) -> Vec<Vec<f64>> {
    let mut columns: BTreeMap<(&str, usize), Vec<f64>> = BTreeMap::new();
    for row in &table.rows {
        let numbered = row
            .cells
            .iter()
            .filter_map(|cell| Some((cell.key.as_str(), cell.number()?)));
        let numbered: Vec<_> = numbered.collect();
        for (from_right, &(key, number)) in numbered.iter().rev().enumerate() {
            columns
                .entry((key, if key.is_empty() { from_right } else { 0 }))
                .or_default()
                .push(number);
            columns.entry(("all", usize::MAX)).or_default().push(number);
        }
        // A quantity and its price.
        if let [.., (_, quantity), (_, price)] = numbered.as_slice() {
            columns
                .entry(("product", usize::MAX))
                .or_default()
                .push(quantity * price);
        }
    }
    columns.into_values().collect()
}

fn is_of_a_column(column: &[f64], near: &[f64], figure: &Figure, is_sum: bool) -> bool {
    if column.len() < 2 {
        return false;
    }
    let total: f64 = column.iter().sum();
    let count = column.len() as f64;
    let is_short = column.len() <= MAX_OPERANDS;
    let is_part = |column| match is_short {
        true => subset_sums(column).any(|sum| figure.is_outcome(sum)),
        // The sum of some rows of a long table is beyond checking.
        false => column.len() > 16 && figure.value < total,
    };
    let is_share = |part: &f64| {
        figure.percent()
            && [total, count]
                .iter()
                .any(|whole| figure.is_outcome(100.0 * part / whole))
    };
    !figure.percent()
        && (figure.fits(total) || figure.is_outcome(total / count) || is_sum && is_part(column))
        || is_short && in_one_step(column, figure)
        || near
            .iter()
            .chain(column.iter().filter(|_| is_short))
            .any(is_share)
}

fn subset_sums(numbers: &[f64]) -> impl Iterator<Item = f64> {
    let numbers = numbers.get(..MAX_OPERANDS).unwrap_or(numbers);
    (1_u32..1 << numbers.len())
        .filter(|subset| !subset.is_power_of_two())
        .map(|subset| {
            let chosen = numbers
                .iter()
                .enumerate()
                .filter(|(at, _)| subset >> at & 1 == 1);
            chosen.map(|(_, number)| number).sum()
        })
}
