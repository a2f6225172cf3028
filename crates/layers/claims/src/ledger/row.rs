//! A line of a result, or a field of its JSON: the unit within which a value belongs to a name.

use super::term::{Term, numbers, other_numbers, terms};

/// A longer line is prose or packed data, whose words do not name its values.
const LONGEST: usize = 300;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Row<'a>(pub(crate) &'a str);

pub(super) fn rows(text: &str) -> impl Iterator<Item = Row<'_>> {
    let fields = text.lines().flat_map(|line| {
        let json = line.contains("\":");
        line.split(move |c| json && ",{".contains(c))
    });
    fields.filter(|field| field.len() <= LONGEST).map(Row)
}

impl Row<'_> {
    pub(crate) fn numbers(self) -> impl Iterator<Item = f64> {
        numbers(self.0).chain(other_numbers(self.0))
    }

    pub(crate) fn column(self, from_right: usize) -> Option<f64> {
        numbers(self.0)
            .collect::<Vec<_>>()
            .into_iter()
            .nth_back(from_right)
    }

    pub(crate) fn holds(self, word: &str) -> bool {
        terms(word).all(|wanted| terms(self.0).any(|term| term.key() == wanted.key()))
    }

    /// Whether it gives `word` a number, as `port = 8443`, `bolt,120` and `48 util.py` do.
    pub(crate) fn measures(self, word: &str) -> bool {
        let Some(number) = terms(self.0).find(Term::numeric) else {
            return false;
        };
        let name = || terms(self.0).take_while(|term| !term.numeric());
        let named = |term: Term<'_>| {
            terms(word)
                .last()
                .is_some_and(|word| word.key() == term.key())
        };
        match number.gap.contains([',', '=', ':', '\t', '|']) {
            true => name().next().into_iter().chain(name().last()).any(named),
            false => match *self.0.split_whitespace().take(3).collect::<Vec<_>>() {
                [name, value] | [value, name]
                    if value.starts_with(|c: char| c.is_ascii_digit()) =>
                {
                    name.ends_with(word)
                }
                _ => false,
            },
        }
    }

    /// Whether it gives `word` a value of one word, as `user: pi` does.
    pub(crate) fn assigns(self, word: &str) -> bool {
        self.0.split_once(['=', ':']).is_some_and(|(name, value)| {
            Row(name).holds(word)
                && value.split_whitespace().count() == 1
                && value.contains(char::is_alphabetic)
        })
    }
}
