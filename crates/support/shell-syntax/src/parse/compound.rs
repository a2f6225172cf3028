//! Groups, conditions and loops.

use super::{Parsed, Parser};
use crate::tree::{Node, Word};

const OPENERS: [&str; 8] = ["{", "[[", "if", "while", "until", "for", "select", "case"];

impl Parser<'_> {
    pub(super) fn at_compound(&mut self) -> bool {
        self.ahead(|parser| parser.opener().is_some())
    }

    fn opener(&mut self) -> Option<&'static str> {
        self.blanks();
        let first = self.peek()?;
        if self.eat("(") {
            return Some("(");
        }
        OPENERS
            .into_iter()
            .find(|opener| opener.starts_with(first) && self.keyword(opener))
    }

    /// A compound command with its redirections, if one starts here.
    pub(super) fn compound(&mut self) -> Parsed<Option<Node>> {
        let Some(opener) = self.opener() else {
            return Ok(None);
        };
        let node = self.nested(|parser| match opener {
            "(" => parser.parenthesised(),
            "{" => parser.list_up_to("}"),
            "[[" => parser.test(),
            "if" => parser.condition(),
            "case" => parser.case(),
            "for" | "select" => parser.for_loop(),
            _ => Ok(Node::Sequence(vec![parser.list()?, parser.loop_body()?])),
        })?;
        let mut redirects = Vec::new();
        while let Some(redirect) = self.redirect()? {
            redirects.push(redirect);
        }
        Ok(Some(if redirects.is_empty() {
            node
        } else {
            Node::Redirected(node.into(), redirects)
        }))
    }

    fn list_up_to(&mut self, closer: &str) -> Parsed<Node> {
        let list = self.list()?;
        self.expect(closer)?;
        Ok(list)
    }

    fn parenthesised(&mut self) -> Parsed<Node> {
        if let Some(arithmetic) = self.arithmetic()? {
            self.bashism = Some("((");
            return Ok(arithmetic);
        }
        let list = self.list()?;
        self.close(")")?;
        Ok(Node::Subshell(list.into()))
    }

    fn condition(&mut self) -> Parsed<Node> {
        let mut nodes = vec![self.list_up_to("then")?, Node::Branch(self.list()?.into())];
        while self.keyword("elif") {
            nodes.push(Node::Branch(
                Node::Sequence(vec![self.list_up_to("then")?, self.list()?]).into(),
            ));
        }
        if self.keyword("else") {
            nodes.push(Node::Branch(self.list()?.into()));
        }
        self.expect("fi")?;
        Ok(Node::Sequence(nodes))
    }

    fn for_loop(&mut self) -> Parsed<Node> {
        self.blanks();
        let mut nodes = Vec::new();
        if self.eat("(") {
            let Some(header) = self.arithmetic()? else {
                return self.missing("))");
            };
            nodes.push(header);
        } else {
            nodes.push(Node::Sets(self.word()?.text()));
            self.newlines()?;
            if self.keyword("in") {
                nodes.push(Node::Words(self.words()?));
            }
        }
        self.blanks();
        self.eat(";");
        self.newlines()?;
        nodes.push(self.loop_body()?);
        Ok(Node::Sequence(nodes))
    }

    fn words(&mut self) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        self.blanks();
        while self.at_word() {
            words.push(self.word()?);
            self.blanks();
        }
        Ok(words)
    }

    fn loop_body(&mut self) -> Parsed<Node> {
        let closer = if self.keyword("{") {
            "}"
        } else {
            self.expect("do")?;
            "done"
        };
        Ok(Node::Branch(self.list_up_to(closer)?.into()))
    }

    fn case(&mut self) -> Parsed<Node> {
        self.quirk_if_counting("case inside an expansion or index");
        let mut words = vec![self.word()?];
        let mut branches = Vec::new();
        self.newlines()?;
        self.expect("in")?;
        self.newlines()?;
        while !self.keyword("esac") {
            self.eat("(");
            loop {
                words.push(self.word()?);
                self.blanks();
                if !self.eat("|") {
                    break;
                }
            }
            self.close(")")?;
            let mut body = Vec::new();
            self.list_into(&mut body)?;
            branches.push(Node::Branch(Node::Sequence(body).into()));
            if ![";;&", ";;", ";&"].iter().any(|end| self.eat(end)) {
                self.expect("esac")?;
                break;
            }
            self.newlines()?;
        }
        let expansions = words.into_iter().flat_map(|word| word.inner);
        Ok(Node::Sequence(expansions.chain(branches).collect()))
    }

    fn test(&mut self) -> Parsed<Node> {
        self.bashism = Some("[[");
        let mut words = Vec::new();
        loop {
            self.newlines()?;
            if self.keyword("]]") {
                return Ok(Node::Test(words));
            } else if self.keyword("=~") {
                words.push(self.regex()?);
            } else if self.keyword("!") {
                // `!(` is a negation here, not a pattern.
            } else if self.at_word() {
                words.push(self.word()?);
            } else if !["&&", "||", "(", ")", "<", ">"]
                .iter()
                .any(|operator| self.eat(operator))
            {
                return self.missing("]]");
            }
        }
    }
}
