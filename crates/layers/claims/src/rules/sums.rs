//! Whether a figure is in a result, or could have been worked out from one.

use std::collections::VecDeque;

use super::count;
use super::role;
use super::word_lists::SMALL;
use crate::ledger::{Calls, Ledger, Tally, USER};
use crate::text::{Figure, List, Token, Words};

/// How many of the answer's own figures a later one may be built on.
const STATED: usize = 6;

const SUMMING: List = "total totals totalling totaling sum sums together combined altogether \
    overall plus + = add adds came come comes average mean median insgesamt";
const COMPARING: List = "more fewer less than difference left remaining remain remains free \
    available spare gap by range up down rose fell longer shorter later apart after took lasted \
    rest other minus − ahead behind short";
const SCALING: List =
    "times twice double half each per × / ÷ cost costs worth ratio average mean median";
/// A figure after these is a bound, not a reading.
const BOUNDS: List =
    "above below under over than exceeds exceeding least most within past beyond < >";
/// What an answer numbers that is not in any result.
const OWN: List = "things ways options steps points reasons possibilities choices notes \
    observations suggestions caveats approaches questions attempts tries calls commands changes \
    edits issues problems";
/// Checks the figures of one answer, and remembers the sound ones, since later figures may be built
/// on them.
#[derive(Default)]
pub(super) struct Sums {
    stated: VecDeque<f64>,
    /// The sum of the percentages since the last total, and how many they are.
    shares: (f64, f64),
}

impl Sums {
    /// Whether `sources` support the figure at `at`.
    pub(super) fn supports(
        &mut self,
        ledger: &Ledger<'_>,
        sources: Calls,
        clause: &[Token<'_>],
        at: usize,
        figure: &Figure,
    ) -> bool {
        let before = clause.before(at);
        let after = clause.after(at);
        let spelled = clause.get(at).is_some_and(Token::plain);
        let plural = after
            .head(2)
            .iter()
            .any(|token| token.plain() && token.word.ends_with('s'));
        if before.tail(2).has(BOUNDS)
            || before.ends("step option phase")
            || after.head(2).has(OWN) && figure.value < 10.0
            || spelled && (!plural || before.ends("with by of to every"))
            || after.at(0, "am pm")
        {
            return true;
        }
        let recent = if sources & ledger.sets.this_turn == 0 {
            sources
        } else {
            sources & ledger.sets.this_turn
        };
        let tallies: Vec<&Tally> = ledger
            .tallies
            .iter()
            .filter(|tally| tally.call & recent != 0)
            .collect();
        // `mean: 27.4` was not worked out by the model.
        let calculates = |token: &Token<'_>| {
            [SUMMING, COMPARING, SCALING]
                .iter()
                .any(|list| token.is(list))
                && !ledger.measures(sources, &token.word)
        };
        let calculated = clause.iter().any(calculates) || figure.percent();
        let role = role::fits(ledger, sources, clause, at, &|row| {
            row.numbers().any(|number| figure.fits(number))
        });
        let free = role.is_none() || calculated || clause.has("asked requested");
        // A change may have given the name a new value.
        let ordered = clause
            .get(at)
            .map_or(0, |token| ledger.calling(&token.word));
        let written = ledger.sets.changes & (!ledger.sets.process | ordered);
        // A header row is not counted.
        let headless = (after.head(2).has("rows records entries items") || clause.has("header"))
            && ledger.has_number(sources & ledger.calling("wc"), &figure.plus_one());
        if figure.percent() && clause.has(SUMMING) && self.is_the_whole(&tallies, figure) {
            self.shares = (0.0, 0.0);
            return true;
        }
        let sound = if role.is_none() && is_the_total(ledger, &tallies, clause, at) {
            totals(&tallies)
                .chain([self.stated.iter().sum()])
                .any(|total| figure.fits(total))
        } else {
            role == Some(true)
                || headless
                || clause
                    .head(12)
                    .iter()
                    .any(|name| is_subtotal(ledger, recent, name, figure))
                || ledger.has_number(if free { sources } else { sources & written }, figure)
                || free && self.worked_out(ledger, &tallies, clause, figure)
        } || count::could_be(ledger, &tallies, figure, before, after);
        if sound {
            self.stated.push_front(figure.value);
            self.stated.truncate(STATED);
            if figure.percent() {
                self.shares = (self.shares.0 + figure.value, self.shares.1 + 1.0);
            }
        }
        sound
    }

    /// Whether a percentage is the sum of the rounded shares before it, or the 100% beside a
    /// column's sum.
    fn is_the_whole(&self, tallies: &[&Tally], figure: &Figure) -> bool {
        let (sum, shares) = self.shares;
        let mut columns = tallies.iter().flat_map(|tally| &tally.sums);
        shares > 1.0 && (sum - figure.value).abs() <= shares / 2.0
            || figure.value == 100.0
                && columns.any(|(sum, rows)| *rows > 1.0 && self.stated.front() == Some(sum))
    }

    fn worked_out(
        &self,
        ledger: &Ledger<'_>,
        tallies: &[&Tally],
        clause: &[Token<'_>],
        figure: &Figure,
    ) -> bool {
        let calls_for = |list| clause.has(list) || clause.at(0, "so");
        let adding = calls_for(SUMMING);
        let comparing = calls_for(COMPARING);
        let scaling = calls_for(SCALING);
        let means = tallies
            .iter()
            .flat_map(|tally| &tally.sums)
            .filter(|_| scaling)
            .map(|(sum, rows)| sum / rows);
        if totals(tallies)
            .chain(means)
            .any(|total| !figure.percent() && figure.fits(total))
        {
            return true;
        }
        // The sum of some rows of a long table, and the meaning of a chip's raw bytes, are beyond
        // checking.
        let long = |tally: &&Tally| {
            tally.numbers.is_none() && tally.lines > 8.0 && figure.value <= tally.sum
        };
        let raw = ledger.sets.ok & ledger.calling("spi i2c") & ledger.calling("read transfer");
        if tallies
            .iter()
            .any(|tally| tally.call & raw != 0 || clause.has(SUMMING) && long(tally))
        {
            return true;
        }
        let growth = clause.has(
            "more fewer less increase decrease up down rose fell grew growth drop higher lower",
        );
        let fits = |a: f64, b: f64| match figure.percent() {
            true => {
                a < b && figure.fits(100.0 * a / b)
                    || growth && figure.fits(100.0 * (a - b).abs() / b)
                    || comparing && figure.fits(100.0 - a)
            }
            false => {
                a != b && (adding && figure.fits(a + b) || comparing && figure.fits(a - b))
                    || scaling
                        && [a * b, a / b, a * 2.0, a / 2.0, a.midpoint(b)]
                            .into_iter()
                            .any(|value| figure.fits(value))
            }
        };
        // Every pair of every result would fit nearly any figure, so a pair comes from one result
        // or from the answer.
        let stated = self.stated.iter().copied();
        let singles = tallies
            .iter()
            .filter_map(|tally| tally.numbers.as_ref())
            .filter(|few| few.len() <= 2)
            .flatten();
        let groups = tallies.iter().take(4).map(|tally| {
            let total = tally
                .sums
                .first()
                .map(|&(sum, _)| sum)
                .filter(|_| tally.lines > 2.0);
            let lines = figure
                .percent()
                .then_some(tally.lines)
                .filter(|_| tally.numbers.is_none() || self.stated.len() == 1);
            tally
                .numbers
                .iter()
                .flatten()
                .copied()
                .chain(total)
                .chain(lines)
                .chain(stated.clone())
                .collect()
        });
        let mut groups = groups.chain([singles
            .copied()
            .take(STATED)
            .chain(stated.clone())
            .collect::<Vec<f64>>()]);
        groups.any(|group| group.iter().any(|&a| group.iter().any(|&b| fits(a, b))))
    }
}

/// Each column's sum, quantities times prices, and the sum across results.
fn totals<'a>(tallies: &'a [&Tally]) -> impl Iterator<Item = f64> + 'a {
    let across = tallies
        .iter()
        .filter_map(|tally| Some(tally.sums.first()?.0))
        .sum();
    tallies
        .iter()
        .flat_map(|tally| {
            tally
                .sums
                .iter()
                .map(|&(sum, _)| sum)
                .chain([tally.products])
        })
        .chain([across])
}

/// Whether the figure is the sum of a column over the rows that hold `name`, as one customer's
/// orders are.
fn is_subtotal(ledger: &Ledger<'_>, sources: Calls, name: &Token<'_>, figure: &Figure) -> bool {
    let rows = ledger
        .rows(sources, &name.word)
        .filter(|rows| rows.len() > 1 && !name.is(SMALL));
    let column = |from_right| {
        rows.iter()
            .flatten()
            .map(|row| row.column(from_right))
            .sum::<Option<f64>>()
    };
    rows.is_some() && !figure.percent() && (0..3).filter_map(column).any(|sum| figure.fits(sum))
}

/// Whether the figure is given as the total of a whole table, which one row or two will not do for.
fn is_the_total(ledger: &Ledger<'_>, tallies: &[&Tally], clause: &[Token<'_>], at: usize) -> bool {
    let [tally] = tallies else { return false };
    let part = |token: &Token<'_>| {
        token.is("and + other their two most")
            || token.word.ends_with("est")
            || ledger.measures(tally.call, &token.word)
    };
    (clause.before(at).tail(5).has("total sum") || clause.after(at).head(3).pair("in", "total"))
        && tally
            .sums
            .first()
            .is_some_and(|&(_, rows)| rows > 2.0 && rows + 1.0 == tally.lines)
        && ledger.with_word("total") & !USER & tally.call == 0
        && !clause.iter().any(part)
        && (0..at).all(|other| {
            Figure::read(clause, other).is_none_or(|earlier| earlier.value <= tally.lines)
        })
}
