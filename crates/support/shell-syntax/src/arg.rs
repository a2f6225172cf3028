//! From a word to the arguments that a program gets: braces, `~` and patterns.

use std::rc::Rc;

use crate::parse::{Budget, Parsed, deeper};
use crate::tree::{HOLE, HOME, Letter, Word, name_length, text_of};

#[derive(Clone, Default)]
pub(crate) struct Arg {
    /// With a [`HOLE`] for each part that is computed.
    pub(crate) text: String,
    /// Whether it is a pattern of file names.
    pub(crate) glob: bool,
    /// Whether it may turn into any number of arguments.
    pub(crate) splits: bool,
    /// Whether its first [`HOLE`] stands for the command's private folder, or a path in it.
    pub(crate) private: bool,
    /// How its word starts in the line, for messages.
    pub(crate) source: Rc<str>,
}

impl Arg {
    /// An argument of which nothing is known, such as one that `xargs` adds.
    pub(crate) fn unknown(source: &str) -> Self {
        Self {
            text: HOLE.into(),
            glob: false,
            splits: true,
            private: false,
            source: source.into(),
        }
    }

    /// The word as one argument, with no braces expanded.
    pub(crate) fn whole(word: &Word) -> Self {
        Self::new(&word.letters, word)
    }

    /// The arguments that a word turns into.
    pub(crate) fn expand(word: &Word, budget: &Budget) -> Parsed<Vec<Self>> {
        if !word.letters.iter().any(|letter| letter.is_bare('{')) {
            return Ok(vec![Self::whole(word)]);
        }
        let words = braces(&word.letters, 0, budget)?;
        Ok(words
            .iter()
            .filter(|one| !one.is_empty())
            .map(|one| Self::new(one, word))
            .collect())
    }

    fn new(letters: &[Letter], word: &Word) -> Self {
        let bare = || letters.iter().filter_map(Letter::bare);
        let glob = bare().any(|letter| {
            matches!(letter, '*' | '?' | '(') || (letter == '[' && letters.len() > 1)
        });
        let splits = glob || bare().any(|letter| letter == HOLE);
        Self {
            text: with_tilde(letters),
            glob,
            splits,
            private: false,
            source: Rc::clone(&word.source),
        }
    }

    /// A part of this argument, such as the value in `--file=x`.
    pub(crate) fn part(&self, text: impl Into<String>) -> Self {
        let text: String = text.into();
        let private = self.private && text.matches(HOLE).count() == self.holes();
        Self {
            text,
            private,
            source: Rc::clone(&self.source),
            ..*self
        }
    }

    /// How many of its parts are computed.
    pub(crate) fn holes(&self) -> usize {
        self.text.matches(HOLE).count()
    }

    pub(crate) fn is_computed(&self) -> bool {
        self.glob || self.text.contains(HOLE)
    }

    /// The text as a person would write it, with `~` for the home folder.
    pub(crate) fn shown(&self) -> String {
        self.text.replace(HOME, "~")
    }
}

/// The name in `name=value`, and the value if there is one.
pub(crate) fn split_assignment(text: &str) -> (&str, Option<&str>) {
    match text.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (text, None),
    }
}

/// The text, with a `~` expanded at its start or after `name=`.
fn with_tilde(letters: &[Letter]) -> String {
    let name = name_length(letters);
    let start = if name > 0 && letters.get(name).is_some_and(|letter| letter.is_bare('=')) {
        name + 1
    } else {
        0
    };
    let (before, rest) = letters.split_at(start);
    let slash = rest.iter().position(|letter| letter.is_bare('/'));
    let (first, after) = rest.split_at(slash.unwrap_or(rest.len()));
    let folder = match first {
        [tilde, user @ ..]
            if tilde.is_bare('~') && user.iter().all(|letter| letter.bare().is_some()) =>
        {
            text_of(user)
        }
        _ => return text_of(letters),
    };
    let folder = match folder.as_str() {
        "" => HOME.into(),
        "+" => ".".into(),
        "root" => "/root".into(),
        user if user.starts_with(char::is_alphabetic) => format!("/home/{user}"),
        _ => HOLE.into(),
    };
    text_of(before) + &folder + &text_of(after)
}

/// Expands `{a,b}` and `{a..c}`.
fn braces(letters: &[Letter], depth: usize, budget: &Budget) -> Parsed<Vec<Vec<Letter>>> {
    let mut words = vec![Vec::new()];
    let mut rest = letters;
    while let Some((&first, after)) = rest.split_first() {
        let mut endings = Vec::new();
        let empty_pair =
            rest.len() == letters.len() && after.first().is_some_and(|next| next.is_bare('}'));
        if first.is_bare('{')
            && !empty_pair
            && let Some((choices, after)) = choices(after, budget)?
        {
            for choice in choices {
                endings.extend(braces(&choice, deeper(depth)?, budget)?);
            }
            rest = after;
            words = product(&words, &endings, budget)?;
        } else {
            budget.spend(words.len())?;
            for word in &mut words {
                word.push(first);
            }
            rest = after;
        }
    }
    Ok(words)
}

/// Each of the words with each of the endings.
fn product(
    words: &[Vec<Letter>],
    endings: &[Vec<Letter>],
    budget: &Budget,
) -> Parsed<Vec<Vec<Letter>>> {
    let mut product = Vec::new();
    for word in words {
        for ending in endings {
            budget.spend(word.len() + ending.len() + 8)?;
            product.push([word.as_slice(), ending].concat());
        }
    }
    Ok(product)
}

type Choices<'a> = (Vec<Vec<Letter>>, &'a [Letter]);

/// After a `{`: what it offers, and what follows its `}`.
fn choices<'a>(letters: &'a [Letter], budget: &Budget) -> Parsed<Option<Choices<'a>>> {
    let mut choices = Vec::new();
    let mut choice = Vec::new();
    let mut open = 0_usize;
    let mut rest = letters;
    let mut dots = false;
    while let Some((&letter, after)) = rest.split_first() {
        budget.spend(1)?;
        rest = after;
        if open == 0 && letter.is_bare(',') {
            choices.push(std::mem::take(&mut choice));
        } else if open == 0 && letter.is_bare('}') && !choices.is_empty() {
            choices.push(choice);
            return Ok(Some((choices, rest)));
        } else if open == 0 && letter.is_bare('}') && dots {
            return Ok(Some((
                range(&choice).unwrap_or_else(|| vec![no_range(choice)]),
                rest,
            )));
        } else {
            let goes_on = rest.first().is_some_and(|next| !next.is_bare('}'));
            dots |= open == 0 && letter.is_bare('.') && choice.last() == Some(&letter) && goes_on;
            if letter.is_bare('{') {
                open += 1;
            } else if letter.is_bare('}') {
                open = open.saturating_sub(1);
            }
            choice.push(letter);
        }
    }
    Ok(None)
}

/// What has `..` but is no range stays as it is. With a comma at any depth it loses its braces:
/// `{../{a,b}}` is `../a`.
fn no_range(inside: Vec<Letter>) -> Vec<Letter> {
    if text_of(&inside).contains(',') {
        return inside;
    }
    let inert = |letter: Letter| {
        if letter.is_bare('{') {
            Letter::Quoted('{')
        } else {
            letter
        }
    };
    [Letter::Bare('{')]
        .into_iter()
        .chain(inside)
        .chain([Letter::Bare('}')])
        .map(inert)
        .collect()
}

fn range(letters: &[Letter]) -> Option<Vec<Vec<Letter>>> {
    let text = letters
        .iter()
        .map(Letter::bare)
        .collect::<Option<String>>()?;
    let (from, to, step) = match *text.split("..").collect::<Vec<_>>() {
        [from, to] => (from, to, 1),
        [from, to, step] => (from, to, step.parse::<isize>().ok()?.unsigned_abs().max(1)),
        _ => return None,
    };
    let mut values: Vec<String> = match (from.parse::<char>(), to.parse::<char>()) {
        // The numbers in between are judged as the ends are, and there may be millions.
        _ if from.parse::<i64>().is_ok() && to.parse::<i64>().is_ok() => {
            vec![from.into(), to.into()]
        }
        (Ok(from), Ok(to)) if from.is_ascii_alphabetic() && to.is_ascii_alphabetic() => {
            let run: Vec<char> = if from <= to {
                (from..=to).collect()
            } else {
                (to..=from).rev().collect()
            };
            run.into_iter().step_by(step).map(String::from).collect()
        }
        _ => return None,
    };
    if from == to {
        values.truncate(1);
    }
    let quoted = |value: &String| value.chars().map(Letter::Quoted).collect();
    Some(values.iter().map(quoted).collect())
}
