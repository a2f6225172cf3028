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
        let (mut descriptor, mut operator) = (String::new(), None);
        self.attempt(|parser| {
            let variable = parser.eat("{");
            descriptor = parser.take_while(|letter| {
                if variable {
                    in_name(letter)
                } else {
                    letter.is_ascii_digit()
                }
            });
            // Bash takes a number too large for a descriptor as a word.
            let fits = if variable {
                !descriptor.is_empty() && parser.eat("}")
            } else {
                descriptor.len() < 10
            };
            if fits && !parser.at_word() && (descriptor.is_empty() || !parser.at("&")) {
                operator = OPERATORS.into_iter().find(|operator| parser.eat(operator));
            }
            operator.is_some()
        });
        let Some(operator) = operator else {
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
            "<<" | "<<-" => self.await_document(operator == "<<-")?,
            _ => Target::Write(self.word()?),
        };
        Ok(Some(Redirect { descriptor, target }))
    }

    fn await_document(&mut self, strip_tabs: bool) -> Parsed<Target> {
        self.upsets_count("a here-document inside an expansion or index");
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
        while let Some(letter) =
            (if quoted { self.next_raw() } else { self.next() }).filter(|&letter| letter != '\n')
        {
            line.push(letter);
            if letter == '\\' && !quoted {
                line.extend(self.next_raw());
            }
        }
        line
    }
}
