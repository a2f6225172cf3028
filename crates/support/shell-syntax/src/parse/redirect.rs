//! Redirections and here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{ParseError, Parsed, Parser};
use crate::tree::{Redirect, Target, Word, in_name};

/// Each comes before those that it starts with.
const OPERATORS: [&str; 12] = [
    "&>>", "&>", "<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">",
];

/// A here-document whose body is still to come.
pub(super) struct Pending {
    delimiter: String,
    quoted: bool,
    strip_tabs: bool,
    body: Rc<OnceCell<Word>>,
}

impl Parser<'_> {
    /// A redirection, if one starts here.
    pub(super) fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        self.blanks();
        if !matches!(self.peek(), Some('<' | '>' | '&' | '{' | '0'..='9')) {
            return Ok(None);
        }
        let start = self.rest;
        let Some((mut descriptor, operator)) = self.descriptor_and_operator() else {
            self.rest = start;
            return Ok(None);
        };
        if operator.starts_with('&') {
            self.bashism = Some(operator);
        }
        if descriptor.is_empty() {
            descriptor.push(if operator.starts_with('<') { '0' } else { '1' });
        }
        self.blanks();
        let target = match operator {
            // The dash is a token of its own: `>&-ls` runs ls.
            "<&" | ">&" if self.eat("-") => Target::Copy(Word::default()),
            "<&" | ">&" => Target::Copy(self.word()?),
            "<" => Target::Read(self.word()?),
            "<<<" => Target::Text(Rc::new(self.word()?.into())),
            "<<" | "<<-" => self.begin_document(operator == "<<-")?,
            _ => Target::Write(self.word()?),
        };
        Ok(Some(Redirect { descriptor, target }))
    }

    /// The start of a redirection, as in `2>` or `{name}<`. The descriptor may be empty.
    fn descriptor_and_operator(&mut self) -> Option<(String, &'static str)> {
        let descriptor = self.descriptor()?;
        if self.at_word() || (!descriptor.is_empty() && self.at("&")) {
            return None;
        }
        let operator = OPERATORS.into_iter().find(|operator| self.eat(operator))?;
        Some((descriptor, operator))
    }

    fn descriptor(&mut self) -> Option<String> {
        if self.eat("{") {
            let name = self.take_while(in_name);
            return (!name.is_empty() && self.eat("}")).then_some(name);
        }
        let number = self.take_while(|letter| letter.is_ascii_digit());
        // Bash takes a number too large for a descriptor as a word.
        (number.len() < 10).then_some(number)
    }

    fn begin_document(&mut self, strip_tabs: bool) -> Parsed<Target> {
        self.quirk_if_counting("a here-document inside an expansion or index");
        let word = self.word()?;
        if word.expands {
            return Err(ParseError::Syntax(format!(
                "the delimiter {:?} is not a plain word",
                word.source
            )));
        }
        let body = Rc::default();
        self.pending.push(Pending {
            delimiter: word.text(),
            quoted: word.quoted,
            strip_tabs,
            body: Rc::clone(&body),
        });
        Ok(Target::Text(body))
    }

    pub(super) fn read_documents(&mut self) -> Parsed<()> {
        for pending in std::mem::take(&mut self.pending) {
            let text = self.document_text(&pending)?;
            let mut body = Word::default();
            if pending.quoted {
                body.push_quoted(&text);
            } else {
                body = self.reread(&text, |parser| parser.document())?;
            }
            pending.body.get_or_init(|| body);
        }
        Ok(())
    }

    fn document_text(&mut self, pending: &Pending) -> Parsed<String> {
        let mut text = String::new();
        while !self.rest.is_empty() {
            let whole = self.document_line(pending.quoted);
            let line = if pending.strip_tabs {
                whole.trim_start_matches('\t')
            } else {
                &whole
            };
            if line == pending.delimiter || whole == pending.delimiter {
                break;
            }
            // Some versions of bash end the document and the substitution there, and some read on.
            if self.in_substitution && line.starts_with(&pending.delimiter) && line.contains(')') {
                return Err(ParseError::Syntax(format!(
                    "{:?} needs a line of its own",
                    pending.delimiter
                )));
            }
            text.extend([line, "\n"]);
        }
        Ok(text)
    }

    /// Unless the delimiter is quoted, a backslash joins two lines before they are compared with
    /// it.
    fn document_line(&mut self, quoted: bool) -> String {
        let mut line = String::new();
        loop {
            let letter = if quoted { self.next_raw() } else { self.next() };
            let Some(letter) = letter.filter(|&letter| letter != '\n') else {
                return line;
            };
            line.push(letter);
            if letter == '\\' && !quoted {
                line.extend(self.next_raw());
            }
        }
    }
}
