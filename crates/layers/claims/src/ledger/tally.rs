//! What could be counted or added up in one result.

use super::calls::Calls;
use super::term::numbers;

/// A result with more numbers than this has too many sums to try.
const FEW: usize = 12;
/// Columns are counted from the right, since a row's label may hold digits.
const COLUMNS: usize = 6;

#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(crate) call: Calls,
    /// Those that are not blank.
    pub(crate) lines: f64,
    /// The most things that one could count in it: lines, the items of a line, or those of JSON.
    pub(crate) things: f64,
    /// Its lines, words, characters and bytes.
    pub(crate) sizes: [f64; 6],
    /// All its numbers, if they are few.
    pub(crate) numbers: Option<Vec<f64>>,
    /// The sum of each column, from the right, and then of the whole, with how many numbers went
    /// into it.
    pub(crate) sums: Vec<(f64, f64)>,
    /// The sum of quantity times price, if those are its last two columns.
    pub(crate) products: f64,
    /// The sum of all its numbers.
    pub(crate) sum: f64,
}

impl Tally {
    pub(crate) fn new(call: Calls, text: &str) -> Self {
        let mut few = Vec::new();
        let mut count = 0_u32;
        let mut sum = 0.0;
        let mut products = 0.0;
        let mut columns = [(0.0, 0.0); COLUMNS];
        for line in text.lines() {
            let row: Vec<f64> = numbers(line).collect();
            for ((total, rows), number) in columns.iter_mut().zip(row.iter().rev()) {
                (*total, *rows) = (*total + number, *rows + 1.0);
            }
            if let [.., quantity, price] = row.as_slice() {
                products += quantity * price;
            }
            count = count.saturating_add(row.len() as u32);
            sum += row.iter().sum::<f64>();
            few.extend(row.iter().take((FEW + 1).saturating_sub(few.len())));
        }
        let sums = columns
            .into_iter()
            .chain([(sum, f64::from(count))])
            .filter(|&(sum, _)| sum > 0.0)
            .collect();
        let lines = text.lines().filter(|line| !line.trim().is_empty()).count();
        let words = text.split_whitespace().count();
        let json = text.trim_start().starts_with(['[', '{']);
        let items = if json {
            text.split(',').count()
        } else {
            text.lines()
                .next()
                .map_or(0, |line| line.split(',').count())
        };
        let sizes = [
            text.lines().count(),
            lines,
            words,
            text.trim_end().chars().count(),
            text.chars().count(),
            text.len(),
        ];
        let things = lines.max(items) as f64;
        let numbers = (few.len() <= FEW).then_some(few);
        Self {
            call,
            lines: lines as f64,
            things,
            sizes: sizes.map(|size| size as f64),
            numbers,
            sums,
            products,
            sum,
        }
    }
}
