//! A recursive-descent parser for bash. It may accept a line that bash rejects, but what bash
//! accepts it must read as bash does, or reject.

mod command;
mod compound;
mod escape;
mod expansion;
mod redirect;
mod word;

use std::cell::Cell;

use crate::doubt::Limit;
use crate::tree::{Node, Word};

pub(crate) const MAX_BYTES: usize = 100 << 10;
const MAX_DEPTH: usize = 64;
const MAX_REREAD: usize = 1 << 20;

/// Why parsing stopped.
pub(crate) enum ParseError {
    /// Bash would not take it, or might read it in another way.
    Syntax(String),
    /// It is over a limit.
    Limit(Limit),
}

pub(crate) type Parsed<T> = Result<T, ParseError>;

/// Counts the text that is read a second time, so that no line takes more than linear time.
#[derive(Default)]
pub(crate) struct Budget(Cell<usize>);

impl Budget {
    pub(crate) fn spend(&self, bytes: usize) -> Parsed<()> {
        self.0.set(self.0.get().saturating_add(bytes));
        if self.0.get() > MAX_REREAD {
            return Err(ParseError::Limit(Limit::Expansion(MAX_REREAD)));
        }
        Ok(())
    }
}

/// The depth one level further in.
pub(crate) fn deeper(depth: usize) -> Parsed<usize> {
    if depth >= MAX_DEPTH {
        return Err(ParseError::Limit(Limit::Depth(MAX_DEPTH)));
    }
    Ok(depth + 1)
}

/// The start of a text, short enough for a message.
pub fn excerpt(text: &str) -> &str {
    let start = text.get(..text.floor_char_boundary(80)).unwrap_or_default();
    // Redaction comes later and needs a secret whole, so the cut falls between words.
    if start == text {
        text
    } else {
        start.trim_end_matches(|letter: char| letter.is_alphanumeric() || "-_+/".contains(letter))
    }
}

pub(crate) struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    budget: &'a Budget,
    /// The here-documents whose bodies start after the next newline.
    pending: Vec<redirect::Pending>,
    in_substitution: bool,
    /// Whether this is inside an expansion or an index, whose end bash finds by counting brackets
    /// and quotes.
    counting: bool,
    /// The last construct seen that a plain `sh` would split into other commands than bash does.
    pub(crate) bashism: Option<&'static str>,
    /// The last construct seen that bash itself is known to misread.
    pub(crate) quirk: Option<&'static str>,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(text: &'a str, depth: usize, budget: &'a Budget) -> Self {
        Self {
            rest: text,
            depth,
            budget,
            pending: Vec::new(),
            in_substitution: false,
            counting: false,
            bashism: None,
            quirk: None,
        }
    }

    /// Parses all the text. The commands before an error are kept, since bash may run them before
    /// it sees the error.
    pub(crate) fn script(&mut self, nodes: &mut Vec<Node>) -> Parsed<()> {
        self.list_into(nodes)?;
        if self.peek().is_some() {
            self.unexpected()
        } else {
            Ok(())
        }
    }

    /// Parses all the text as the body of a here-document.
    pub(crate) fn document(&mut self) -> Parsed<Word> {
        let mut word = Word::default();
        self.double_quoted(&mut word, None)?;
        Ok(word)
    }

    /// Runs `parse` one level further in.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth = deeper(self.depth)?;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Runs `parse` on a text that was cut out of this one.
    fn reread<T>(
        &mut self,
        text: &str,
        parse: impl FnOnce(&mut Parser<'_>) -> Parsed<T>,
    ) -> Parsed<T> {
        self.budget.spend(text.len())?;
        let mut parser = Parser {
            counting: self.counting,
            ..Parser::new(text, self.depth, self.budget)
        };
        let parsed = parse(&mut parser);
        self.bashism = self.bashism.or(parser.bashism);
        self.quirk = self.quirk.or(parser.quirk);
        parsed
    }

    /// Notes a construct that can upset bash's count: `$((rm $(case a in a) ;; esac)))` runs rm.
    fn quirk_if_counting(&mut self, quirk: &'static str) {
        if self.counting {
            self.quirk = Some(quirk);
        }
    }

    /// The next character. A backslash before a newline vanishes with it, even inside a word or an
    /// operator.
    fn peek(&mut self) -> Option<char> {
        while let [b'\\', b'\n', ..] = self.rest.as_bytes() {
            self.rest = self.rest.get(2..)?;
        }
        self.rest.chars().next()
    }

    fn next(&mut self) -> Option<char> {
        self.next_if(|_| true)
    }

    fn next_if(&mut self, wanted: impl FnOnce(char) -> bool) -> Option<char> {
        let letter = self.peek()?;
        if wanted(letter) {
            self.next_raw()
        } else {
            None
        }
    }

    fn next_raw(&mut self) -> Option<char> {
        let mut letters = self.rest.chars();
        let letter = letters.next();
        self.rest = letters.as_str();
        letter
    }

    /// After a backslash: the next character if the backslash `escapes` it, or else the backslash.
    fn escaped(&mut self, escapes: impl Fn(char) -> bool) -> char {
        if self.rest.starts_with(escapes)
            && let Some(letter) = self.next_raw()
        {
            return letter;
        }
        '\\'
    }

    /// What has been taken since the rest was `start`.
    fn since(&self, start: &'a str) -> &'a str {
        start
            .get(..start.len() - self.rest.len())
            .unwrap_or_default()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.next_if(&wanted)).collect()
    }

    /// Keeps what `attempt` took only if it succeeds.
    fn attempt(&mut self, attempt: impl FnOnce(&mut Self) -> bool) -> bool {
        self.peek();
        let start = self.rest;
        let found = attempt(self);
        if !found {
            self.rest = start;
        }
        found
    }

    /// Whether `attempt` would succeed here.
    fn ahead(&mut self, attempt: impl FnOnce(&mut Self) -> bool) -> bool {
        let start = self.rest;
        let found = attempt(self);
        self.rest = start;
        found
    }

    fn eat(&mut self, token: &str) -> bool {
        self.attempt(|parser| token.chars().all(|letter| parser.next() == Some(letter)))
    }

    fn at(&mut self, token: &str) -> bool {
        self.ahead(|parser| parser.eat(token))
    }

    /// Takes `keyword` if it is the whole of the next word.
    fn keyword(&mut self, keyword: &str) -> bool {
        self.blanks();
        self.attempt(|parser| parser.eat(keyword) && !parser.at_word())
    }

    fn expect(&mut self, keyword: &str) -> Parsed<()> {
        if self.keyword(keyword) {
            Ok(())
        } else {
            self.missing(keyword)
        }
    }

    fn close(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) {
            Ok(())
        } else {
            self.missing(token)
        }
    }

    /// Skips spaces and a comment, where a word could start.
    fn blanks(&mut self) {
        while matches!(self.peek(), Some(' ' | '\t')) {
            self.next_raw();
        }
        if self.rest.starts_with('#') {
            self.quirk_if_counting("a comment inside an expansion or index");
            self.rest = self.rest.trim_start_matches(|letter| letter != '\n');
        }
    }

    /// Skips blanks and newlines, and reads the here-documents that they start.
    fn newlines(&mut self) -> Parsed<()> {
        self.blanks();
        while self.eat("\n") {
            self.read_documents()?;
            self.blanks();
        }
        Ok(())
    }

    fn missing<T>(&self, token: &str) -> Parsed<T> {
        let place = if self.rest.is_empty() {
            String::new()
        } else {
            format!(" before {:?}", excerpt(self.rest))
        };
        Err(ParseError::Syntax(format!("{token} is missing{place}")))
    }

    fn unexpected<T>(&self) -> Parsed<T> {
        Err(ParseError::Syntax(match self.rest {
            "" => "it ends too early".into(),
            rest => format!("{:?} is out of place", excerpt(rest)),
        }))
    }
}
