//! Words and their quotes.

use super::escape::unescape;
use super::{Parsed, Parser, deeper, excerpt};
use crate::tree::{Letter, Word, in_name};

impl Parser<'_> {
    pub(super) fn at_word(&mut self) -> bool {
        match self.peek() {
            None | Some(' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')') => false,
            Some('<' | '>') => self.at("<(") || self.at(">("),
            Some(_) => true,
        }
    }

    /// Whether `name[` starts here.
    fn at_indexed_name(&mut self) -> bool {
        self.ahead(|parser| {
            std::iter::from_fn(|| parser.next_if(in_name)).count() > 0 && parser.eat("[")
        })
    }

    pub(super) fn word(&mut self) -> Parsed<Word> {
        self.blanks();
        if !self.at_word() {
            return self.unexpected();
        }
        let start = self.rest;
        let mut word = Word::default();
        let outer = self.counting;
        self.counting |= self.at_indexed_name();
        while self.at_word() {
            self.piece(&mut word)?;
            match word.letters.last().and_then(Letter::bare) {
                Some('=') if self.eat("(") => self.nested(|parser| parser.array(&mut word))?,
                Some('?' | '*' | '+' | '@' | '!') if self.eat("(") => self.group(&mut word)?,
                _ => {}
            }
        }
        self.counting = outer;
        let source = self.since(start);
        // Bash expands braces first, and takes each `"` to open or close: `"${u:-"{a,b}"}"` is two
        // words.
        if word.has_nested_quoting && may_hold_braces(source) {
            self.quirk = Some("braces in a word that has quotes or braces inside ${ }");
        }
        word.source = excerpt(source).into();
        Ok(word)
    }

    /// What follows `=~`, where `|` and parentheses belong to the word.
    pub(super) fn regex(&mut self) -> Parsed<Word> {
        self.blanks();
        let mut word = Word::default();
        loop {
            if self.eat("(") {
                self.group(&mut word)?;
            } else if self.at_word() || self.at("|") {
                self.piece(&mut word)?;
            } else {
                return Ok(word);
            }
        }
    }

    fn group(&mut self, word: &mut Word) -> Parsed<()> {
        word.push('(', false);
        self.enclosed(word, ')', false)
    }

    fn array(&mut self, word: &mut Word) -> Parsed<()> {
        let mut elements = Vec::new();
        self.newlines()?;
        while !self.eat(")") {
            let start = self.rest;
            let element = self.word()?;
            // Bash reads an index up to its bracket, through spaces and `#`.
            let count = |bracket| {
                element
                    .letters
                    .iter()
                    .filter(|letter| letter.is_bare(bracket))
                    .count()
            };
            if count('[') > count(']') {
                return self.missing("]");
            }
            // Bash rejects these, and then goes on at the next line, even if that is in a
            // here-document.
            if count('(') > 0 || element.text().contains("=(") {
                self.quirk = Some("a parenthesis in an array's element");
            } else if self.in_substitution && self.since(start).contains('\\') {
                self.quirk = Some("a backslash in an array inside a substitution");
            }
            elements.push(element.text());
            word.inner.extend(element.inner);
            self.newlines()?;
        }
        word.push_quoted(&format!("({})", elements.join(" ")));
        Ok(())
    }

    /// One character, quoted string or expansion, outside quotes.
    fn piece(&mut self, word: &mut Word) -> Parsed<()> {
        let before = word.letters.len();
        match self.next() {
            Some('\\') if self.rest.is_empty() && self.depth > 0 => {
                // After `eval 'a\'`, bash does not know the keyword that starts the next line.
                self.quirk = Some("what follows a script that ends in a backslash");
                word.push_quoted("\\");
            }
            Some('\\') => {
                let letter = self.next_raw().unwrap_or('\\');
                word.push_quoted(&letter.to_string());
            }
            Some('\'') => word.push_quoted(&self.single_quoted()?),
            Some('$') if self.eat("'") => word.push_quoted(&self.escaped_string()?),
            Some('$') if self.at("\"") => {}
            Some('"') => self.double_quoted(word, Some('"'))?,
            Some('$') => self.dollar(word, false)?,
            Some('`') => self.backquoted(word, false, false)?,
            Some('<' | '>') if self.eat("(") => self.process_substitution(word)?,
            Some(letter) => word.push(letter, false),
            None => return self.unexpected(),
        }
        if word.letters.len() == before {
            word.letters.push(Letter::EmptyQuotes);
        }
        Ok(())
    }

    /// The text up to the bracket `close`. Spaces and operators mean nothing in it.
    pub(super) fn enclosed(&mut self, word: &mut Word, close: char, quoted: bool) -> Parsed<()> {
        let brackets: &[char] = match close {
            ')' => &['(', ')'],
            ']' => &['[', ']'],
            _ => &[],
        };
        let mut depth = 0;
        let outer = self.counting;
        self.counting = true;
        while let Some(letter) = self.peek().filter(|&letter| letter != close || depth > 0) {
            match letter {
                _ if letter == close => depth -= 1,
                _ if brackets.contains(&letter) => depth = deeper(depth)?,
                '(' | ')' if outer => self.quirk = Some("a bracket in ${ } inside other brackets"),
                _ => {}
            }
            if quoted && let Some(letter) = self.next_if(|letter| letter == '<' || letter == '>') {
                word.push(letter, false);
            } else if self.at("'") || self.at("$'") {
                // Single quotes hide the bracket here, but not always a substitution.
                let mut string = Word::default();
                self.piece(&mut string)?;
                let text = string.text();
                word.push_quoted(&text);
                word.inner
                    .extend(self.reread(&text, |parser| parser.document())?.inner);
            } else {
                let start = self.rest;
                let variable = self.at("${");
                self.piece(word)?;
                let piece = self.since(start);
                if piece.contains('`') && piece.contains('\\') {
                    self.quirk = Some("a backslash in backquotes inside an expansion");
                } else if variable && piece.contains(brackets) {
                    self.quirk = Some("a bracket in ${ } inside other brackets");
                }
            }
        }
        self.counting = outer;
        self.close(&close.to_string())
    }

    fn single_quoted(&mut self) -> Parsed<String> {
        let Some((text, rest)) = self.rest.split_once('\'') else {
            self.rest = "";
            return self.missing("a closing '");
        };
        self.rest = rest;
        Ok(text.into())
    }

    /// The text up to `close`, or to the end for a here-document.
    pub(super) fn double_quoted(&mut self, word: &mut Word, close: Option<char>) -> Parsed<()> {
        word.quoted = true;
        loop {
            match self.next() {
                letter if letter == close => return Ok(()),
                None => return self.missing("a closing \""),
                Some('\\') => {
                    let escapes = |next| "$`\\".contains(next) || Some(next) == close;
                    word.push(self.escaped(escapes), true);
                }
                Some('$') => self.dollar(word, true)?,
                Some('`') => self.backquoted(word, true, close.is_some())?,
                Some(letter) => word.push(letter, true),
            }
        }
    }

    /// The value of `$'…'`.
    fn escaped_string(&mut self) -> Parsed<String> {
        let mut raw = String::new();
        loop {
            match self.next_raw() {
                None => return self.missing("a closing '"),
                Some('\'') => break,
                Some('\\') => {
                    raw.push('\\');
                    raw.extend(self.next_raw());
                }
                Some(letter) => raw.push(letter),
            }
        }
        if raw.contains('\'') {
            self.bashism = Some("$'");
        }
        Ok(unescape(&raw))
    }
}

/// Whether a word as it is written could hold `{a,b}` or `{a..c}`, however its quotes are read.
fn may_hold_braces(source: &str) -> bool {
    let mut plain = source.to_owned();
    for part in ["\\\n", "\\$", "$$", "${"] {
        plain = plain.replace(part, "");
    }
    plain
        .split_once('{')
        .is_some_and(|(_, after)| after.contains(',') || after.contains(".."))
}
