//! Lists, pipelines and simple commands.

use super::{Parsed, Parser};
use crate::tree::{Node, Simple, Word, in_name};

const CLOSERS: [&str; 8] = ["}", "then", "elif", "else", "fi", "do", "done", "esac"];

impl Parser<'_> {
    /// Commands up to whatever closes them. There may be none.
    pub(super) fn list_into(&mut self, nodes: &mut Vec<Node>) -> Parsed<()> {
        loop {
            self.newlines()?;
            if matches!(self.peek(), None | Some(')' | ';')) || self.at_closer() {
                return Ok(());
            }
            let first = nodes.len();
            self.chain(nodes)?;
            if self.eat("&") {
                let job = nodes.split_off(first);
                nodes.push(Node::subshell(job));
            } else if self.at(";;") || self.at(";&") || !(self.eat(";") || self.at("\n")) {
                return Ok(());
            }
        }
    }

    /// At least one command.
    pub(super) fn list(&mut self) -> Parsed<Node> {
        let mut nodes = Vec::new();
        self.list_into(&mut nodes)?;
        if nodes.is_empty() {
            self.unexpected()
        } else {
            Ok(Node::Sequence(nodes))
        }
    }

    fn at_closer(&mut self) -> bool {
        matches!(self.peek(), Some('}' | 't' | 'e' | 'f' | 'd'))
            && self.ahead(|parser| CLOSERS.iter().any(|closer| parser.keyword(closer)))
    }

    /// Pipelines joined by `&&` and `||`.
    fn chain(&mut self, nodes: &mut Vec<Node>) -> Parsed<()> {
        nodes.push(self.pipeline()?);
        loop {
            let link = if self.eat("&&") {
                Node::Then
            } else if self.eat("||") {
                Node::Branch
            } else {
                return Ok(());
            };
            self.newlines()?;
            nodes.push(link(self.pipeline()?.into()));
        }
    }

    fn pipeline(&mut self) -> Parsed<Node> {
        let mut prefixed = false;
        loop {
            if self.keyword("time") {
                self.keyword("-p");
                self.keyword("--");
            } else if !self.keyword("!") {
                break;
            }
            prefixed = true;
        }
        if prefixed && matches!(self.peek(), None | Some(';' | '\n')) {
            return Ok(Node::Sequence(Vec::new()));
        }
        let first = self.command()?;
        if !self.eat_pipe() {
            return Ok(first);
        }
        let mut parts = vec![Node::Subshell(first.into())];
        loop {
            self.newlines()?;
            parts.push(Node::Subshell(self.command()?.into()));
            if !self.eat_pipe() {
                return Ok(Node::Sequence(parts));
            }
        }
    }

    fn eat_pipe(&mut self) -> bool {
        !self.at("||") && (self.eat("|&") || self.eat("|"))
    }

    fn command(&mut self) -> Parsed<Node> {
        if self.keyword("function") {
            self.bashism = Some("function");
            let name = self.word()?;
            self.empty_parentheses();
            return self.function(name);
        }
        if self.keyword("coproc") {
            return self.coprocess();
        }
        match self.compound()? {
            Some(node) => Ok(node),
            None if self.at_closer() => self.unexpected(),
            None => self.simple(),
        }
    }

    fn coprocess(&mut self) -> Parsed<Node> {
        if self.in_substitution {
            self.quirk = Some("coproc inside a substitution");
        }
        self.blanks();
        let mut name = String::new();
        let named = !self.at_compound()
            && self.attempt(|parser| {
                name = parser.take_while(in_name);
                !parser.at_word() && parser.at_compound()
            });
        let body = match self.compound()? {
            Some(compound) => compound,
            None => self.simple()?,
        };
        let job = Node::Subshell(body.into());
        Ok(if named {
            Node::Sequence(vec![Node::Sets(name), job])
        } else {
            job
        })
    }

    fn empty_parentheses(&mut self) -> bool {
        self.attempt(|parser| {
            parser.blanks();
            if !parser.eat("(") {
                return false;
            }
            parser.blanks();
            parser.eat(")")
        })
    }

    fn function(&mut self, name: Word) -> Parsed<Node> {
        self.newlines()?;
        let Some(body) = self.compound()? else {
            return self.missing("the function's body");
        };
        Ok(Node::Function(name, body.into()))
    }

    fn simple(&mut self) -> Parsed<Node> {
        let mut simple = Simple {
            depth: self.depth,
            ..Simple::default()
        };
        let mut empty = true;
        loop {
            if let Some(redirect) = self.redirect()? {
                simple.redirects.push(redirect);
            } else if self.at_word() {
                let word = self.word()?;
                if simple.words.is_empty() && word.is_assignment() {
                    simple.assignments.push(word);
                } else if empty && self.empty_parentheses() {
                    return self.function(word);
                } else {
                    simple.words.push(word);
                }
            } else if empty {
                return self.unexpected();
            } else {
                return Ok(Node::Simple(simple));
            }
            empty = false;
        }
    }
}
