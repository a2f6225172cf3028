//! Variables, arithmetic and substitutions.

use super::{Parsed, Parser};
use crate::tree::{HOLE, HOME, Node, Origin, Word, in_name};

impl Parser<'_> {
    /// What follows a `$`.
    pub(super) fn dollar(&mut self, word: &mut Word, quoted: bool) -> Parsed<()> {
        if self.eat("(") {
            self.parenthesised_expansion(word, quoted)?;
        } else if self.eat("[") {
            self.bashism = Some("$[");
            let inside = self.nested(|parser| parser.inside(']', true))?;
            word.push_expansion(HOLE, true, Some(Node::Expression(inside)));
        } else if self.eat("{") {
            self.braced_expansion(word, quoted)?;
        } else if let Some(name) =
            self.next_if(|letter| "@*#?-$!".contains(letter) || letter.is_ascii_digit())
        {
            if name == '$' && matches!(self.peek(), Some('{' | '(')) {
                self.quirk_if_counting("$$ before a bracket inside an expansion or index");
            }
            push_variable(word, &name.to_string(), quoted, None);
        } else {
            match self.take_while(in_name).as_str() {
                "" => word.push('$', true),
                name => push_variable(word, name, quoted, None),
            }
        }
        Ok(())
    }

    /// What follows `$(`: arithmetic, or a command substitution.
    fn parenthesised_expansion(&mut self, word: &mut Word, quoted: bool) -> Parsed<()> {
        let node = self.nested(|parser| match parser.arithmetic()? {
            Some(arithmetic) => Ok(arithmetic),
            None => parser.substitution().map(Node::subshell),
        })?;
        let is_number = matches!(node, Node::Expression(_));
        if !is_number {
            word.note_origin(Origin::Output);
        }
        // A number cannot split into more words.
        word.push_expansion(HOLE, quoted || is_number, Some(node));
        Ok(())
    }

    /// What follows `${`.
    fn braced_expansion(&mut self, word: &mut Word, quoted: bool) -> Parsed<()> {
        // From bash 5.3 on, `${ ls; }` runs a command.
        if matches!(self.peek(), Some(' ' | '\t' | '\n' | '|')) {
            return self.unexpected();
        }
        let start = self.rest;
        let inside = self.nested(|parser| parser.inside('}', quoted))?;
        word.has_nested_quoting |= self.since(start).contains(['"', '{']);
        let text = inside.text();
        let is_plain = text.chars().all(in_name);
        let expression = (!is_plain).then_some(Node::Expression(inside));
        push_variable(word, &text, quoted, expression);
        Ok(())
    }

    fn inside(&mut self, close: char, quoted: bool) -> Parsed<Word> {
        let mut inside = Word::default();
        self.enclosed(&mut inside, close, quoted)?;
        // Bash drops inner quotes before it expands: `"${x:-"$"(ls)}"` runs ls.
        if quoted
            && inside
                .text()
                .split_once('$')
                .is_some_and(|(_, after)| after.contains(['(', '[', '{']))
        {
            self.quirk = Some("a quoted $ inside an expansion");
        }
        Ok(inside)
    }

    /// After one `(`: the rest of `(( … ))`, unless the parentheses close apart, as in `((ls) )`.
    pub(super) fn arithmetic(&mut self) -> Parsed<Option<Node>> {
        let start = self.rest;
        if !self.eat("(") {
            return Ok(None);
        }
        let inside = self.inside(')', true)?;
        if self.eat(")") {
            return Ok(Some(Node::Expression(inside)));
        }
        self.quirk = Some("(( where it opens two subshells, so put a space between them");
        self.budget.spend(self.since(start).len())?;
        self.rest = start;
        Ok(None)
    }

    /// The commands up to `)`.
    fn substitution(&mut self) -> Parsed<Vec<Node>> {
        let outer_pending = std::mem::take(&mut self.pending);
        let was_in_substitution = self.in_substitution;
        self.in_substitution = true;
        let mut nodes = Vec::new();
        self.list_into(&mut nodes)?;
        if !self.pending.is_empty() {
            return self.missing("the body of a here-document");
        }
        self.pending = outer_pending;
        self.in_substitution = was_in_substitution;
        self.close(")")?;
        Ok(nodes)
    }

    pub(super) fn process_substitution(&mut self, word: &mut Word) -> Parsed<()> {
        // In an index it is only text, in which single quotes hide nothing.
        self.quirk_if_counting("<( ) inside an expansion or index");
        let nodes = self.nested(Self::substitution)?;
        if nodes.is_empty() {
            // It leaves no word behind: `rm<() a` runs rm.
            self.quirk = Some("an empty <( )");
        }
        word.inner.push(Node::subshell(nodes));
        word.push_quoted("/dev/fd/63");
        word.expands = true;
        Ok(())
    }

    /// What follows a backquote. Bash finds its end first, drops a level of backslashes, and then
    /// parses it.
    pub(super) fn backquoted(
        &mut self,
        word: &mut Word,
        quoted: bool,
        in_string: bool,
    ) -> Parsed<()> {
        let mut text = String::new();
        loop {
            match self.next() {
                None => return self.missing("a closing `"),
                Some('`') => break,
                Some('\\') => {
                    let escapes = |next| "$`\\".contains(next) || (in_string && next == '"');
                    text.push(self.escaped(escapes));
                }
                Some(letter) => text.push(letter),
            }
        }
        let mut nodes = Vec::new();
        self.nested(|parser| parser.reread(&text, |parser| parser.script(&mut nodes)))?;
        word.note_origin(Origin::Output);
        word.push_expansion(HOLE, quoted, Some(Node::subshell(nodes)));
        Ok(())
    }
}

fn push_variable(word: &mut Word, name: &str, quoted: bool, inner: Option<Node>) {
    // With a value in `t`, each of `${t:-x}`, `${t:?}` and `${t%/}` names the same file as `$t`.
    let operator = name.trim_start_matches(in_name);
    let has_default = [":-", "-", ":?", "?"]
        .iter()
        .any(|start| operator.starts_with(start));
    if operator.is_empty() || operator == "%/" || has_default {
        let variable = name.strip_suffix(operator).unwrap_or(name);
        word.note_origin(Origin::Variable(variable.into()));
    }
    match name {
        "HOME" => word.push_expansion(HOME, true, inner),
        "PWD" => word.push_expansion('.', true, inner),
        // `"$@"` and `"${list[@]}"` are many words in spite of their quotes.
        _ => word.push_expansion(HOLE, quoted && !name.contains('@'), inner),
    }
}
