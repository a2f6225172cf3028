//! A parsed command line. It keeps only what decides which commands run, and in which folder.

use std::cell::OnceCell;
use std::rc::Rc;

/// Stands for text that is computed when the line runs. No command line can hold this character.
pub(crate) const HOLE: char = '\0';
/// Stands for the home folder. Unicode keeps this code for a program's own use.
pub(crate) const HOME: char = '\u{fdd0}';

pub(crate) enum Node {
    Simple(Simple),
    Sequence(Vec<Node>),
    /// Runs in a copy of the shell, as a substitution or a part of a pipeline does.
    Subshell(Box<Node>),
    /// Follows `&&`, so it runs if all goes well.
    Then(Box<Node>),
    /// May or may not run.
    Branch(Box<Node>),
    Redirected(Box<Node>, Vec<Redirect>),
    Function(Word, Box<Node>),
    /// The words that a `for` goes through.
    Words(Vec<Word>),
    /// The name of a variable that is given a value.
    Sets(String),
    /// The inside of `[[ ]]`.
    Test(Vec<Word>),
    /// Arithmetic or the inside of `${ }`, either of which can assign variables and evaluate their
    /// values.
    Expression(Word),
}

impl Node {
    pub(crate) fn subshell(nodes: Vec<Self>) -> Self {
        Self::Subshell(Self::Sequence(nodes).into())
    }
}

#[derive(Default)]
pub(crate) struct Simple {
    pub(crate) assignments: Vec<Word>,
    pub(crate) words: Vec<Word>,
    pub(crate) redirects: Vec<Redirect>,
    /// How many constructs it is inside.
    pub(crate) depth: usize,
}

pub(crate) struct Redirect {
    /// The number of the descriptor, or the name in `{variable}`.
    pub(crate) descriptor: String,
    pub(crate) target: Target,
}

pub(crate) enum Target {
    Read(Word),
    Write(Word),
    /// After `>&` or `<&`: another descriptor, or else a file to write.
    Copy(Word),
    /// A here-string, or a here-document, whose body comes after the end of its line.
    Text(Rc<OnceCell<Word>>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Letter {
    Bare(char),
    Quoted(char),
    /// It spells nothing, but it keeps its neighbours apart, as in `a""=b`, and keeps an empty
    /// argument.
    EmptyQuotes,
}

impl Letter {
    /// Its character, if bash may give that a meaning.
    pub(crate) fn bare(&self) -> Option<char> {
        if let Self::Bare(value) = *self {
            Some(value)
        } else {
            None
        }
    }

    pub(crate) fn is_bare(self, value: char) -> bool {
        self == Self::Bare(value)
    }
}

pub(crate) fn text_of(letters: &[Letter]) -> String {
    let value = |letter: &Letter| match *letter {
        Letter::Bare(value) | Letter::Quoted(value) => Some(value),
        Letter::EmptyQuotes => None,
    };
    letters.iter().filter_map(value).collect()
}

/// How many letters at the start could be a variable's name.
pub(crate) fn name_length(letters: &[Letter]) -> usize {
    letters
        .iter()
        .take_while(|letter| letter.bare().is_some_and(in_name))
        .count()
}

/// Where the value of an expansion comes from.
pub(crate) enum Origin {
    Variable(String),
    /// What the first of the word's inner nodes prints.
    Output,
}

#[derive(Default)]
pub(crate) struct Word {
    /// Without quotes, and with a [`HOLE`] for each expansion.
    pub(crate) letters: Vec<Letter>,
    /// Whether it had quotes, even empty ones.
    pub(crate) quoted: bool,
    /// Whether it had an expansion, even one whose value is known.
    pub(crate) expands: bool,
    /// The origin of its first expansion, if that is a variable or a command substitution.
    pub(crate) origin: Option<Origin>,
    /// Whether it had a `"` or a `{` inside `${ }`.
    pub(crate) has_nested_quoting: bool,
    /// What runs when it is expanded.
    pub(crate) inner: Vec<Node>,
    /// How it starts in the line, for messages.
    pub(crate) source: Rc<str>,
}

impl Word {
    pub(crate) fn push(&mut self, value: char, quoted: bool) {
        self.letters.push(if quoted {
            Letter::Quoted(value)
        } else {
            Letter::Bare(value)
        });
    }

    pub(crate) fn push_quoted(&mut self, text: &str) {
        self.quoted = true;
        self.letters.extend(text.chars().map(Letter::Quoted));
    }

    /// Notes the origin of the expansion that is pushed next, if it is the first.
    pub(crate) fn note_origin(&mut self, origin: Origin) {
        if !self.expands {
            self.origin = Some(origin);
        }
    }

    pub(crate) fn push_expansion(&mut self, value: char, quoted: bool, inner: Option<Node>) {
        self.expands = true;
        self.push(value, quoted);
        self.inner.extend(inner);
    }

    pub(crate) fn text(&self) -> String {
        text_of(&self.letters)
    }

    /// Whether it starts with `name=`, `name+=` or `name[index]=`.
    pub(crate) fn is_assignment(&self) -> bool {
        let name = name_length(&self.letters);
        let mut rest = self.letters.iter().skip(name).peekable();
        let mut open = usize::from(rest.next_if(|letter| letter.is_bare('[')).is_some());
        while let Some(letter) = rest.next_if(|_| open > 0) {
            open = open + usize::from(letter.is_bare('[')) - usize::from(letter.is_bare(']'));
        }
        rest.next_if(|letter| letter.is_bare('+'));
        let named = name > 0
            && !self
                .source
                .starts_with(|first: char| first.is_ascii_digit());
        named && rest.next().is_some_and(|letter| letter.is_bare('='))
    }
}

/// Whether a variable's name may hold this character.
pub(crate) fn in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}
