//! Visits every command of a tree, and notes what it would do.

mod command;
mod paths;
mod private;
mod special;
mod variables;

use std::collections::HashSet;

use paths::WorkingDir;

use crate::analysis::Analysis;
use crate::arg::Arg;
use crate::doubt::{Doubt, DoubtKind, Limit};
use crate::parse::{Budget, MAX_BYTES, ParseError, Parsed, Parser, deeper};
use crate::programs::{Class, Program, Role};
use crate::tree::{HOLE, Node, Redirect, Simple, Target, Word, in_name};

struct Walk<'a> {
    line: Analysis,
    budget: &'a Budget,
    /// How many constructs and wrappers the current command is inside.
    depth: usize,
    dir: WorkingDir,
    /// The functions that are sure to be defined here, and the order in which they came.
    functions: HashSet<String>,
    defined: Vec<String>,
    /// Every name that has been used as a command so far.
    called: HashSet<String>,
    /// Whether some function's body changes the folder.
    functions_move: bool,
    /// Whether the script is for a shell that may not be bash.
    plain_sh: bool,
    quoted_code: variables::QuotedCode,
    private: private::Private,
}

/// Where a command's standard input comes from.
#[derive(Clone)]
enum Input {
    Unknown,
    File(Arg),
    Text(Arg),
}

impl Analysis {
    /// Analyses a command line. What cannot be analysed ends up in `doubts` or `over_limit`.
    pub fn parse(text: &str) -> Self {
        Self::parse_after("", text)
    }

    /// Analyses a line that starts where `cd`, a command that is sure to succeed, has led. Its
    /// folder is among the paths, but it is not among the commands, since the caller did not write
    /// it.
    pub fn parse_after(cd: &str, text: &str) -> Self {
        let budget = Budget::default();
        let mut walk = Walk::new(&budget);
        let entered = walk.command_line(cd);
        walk.line.commands.clear();
        match entered.and_then(|()| walk.command_line(text)) {
            Ok(()) => {}
            Err(ParseError::Syntax(error)) => walk.syntax_error(&error),
            Err(ParseError::Limit(limit)) => {
                walk.line.over_limit = Some(limit);
                walk.line.unparsed = true;
            }
        }
        walk.line.changes |= walk.private.is_in_doubt();
        walk.line.writes_private = walk.private.is_written();
        walk.line
    }
}

impl<'a> Walk<'a> {
    fn new(budget: &'a Budget) -> Self {
        Self {
            line: Analysis::default(),
            budget,
            depth: 0,
            dir: WorkingDir::workspace(),
            functions: HashSet::new(),
            defined: Vec::new(),
            called: HashSet::new(),
            functions_move: false,
            plain_sh: false,
            quoted_code: variables::QuotedCode::default(),
            private: private::Private::default(),
        }
    }

    fn command_line(&mut self, text: &str) -> Parsed<()> {
        if text.len() > MAX_BYTES {
            return Err(ParseError::Limit(Limit::Length {
                bytes: text.len(),
                max_bytes: MAX_BYTES,
            }));
        }
        if text.contains(HOLE) {
            return Err(ParseError::Limit(Limit::Nul));
        }
        self.script(text)?;
        self.visit_quoted_code()
    }

    /// Fails only at a limit.
    fn script(&mut self, text: &str) -> Parsed<()> {
        self.budget.spend(text.len())?;
        let mut parser = Parser::new(text, self.depth, self.budget);
        let mut nodes = Vec::new();
        match parser.script(&mut nodes) {
            Err(ParseError::Syntax(error)) => self.syntax_error(&error),
            parsed => parsed?,
        }
        if self.plain_sh
            && let Some(token) = parser.bashism
        {
            self.doubt(DoubtKind::Bashism, token);
        }
        if let Some(quirk) = parser.quirk {
            self.doubt(DoubtKind::BashQuirk, quirk);
        }
        self.nodes(&nodes)
    }

    fn syntax_error(&mut self, error: &str) {
        // The error quotes the script, so a hole in it has been escaped.
        let error = error.replace("\\0", "$…");
        if self.depth == 0 {
            self.line.unparsed = true;
            self.doubt(DoubtKind::UnparsedLine, &error);
        } else {
            self.doubt(DoubtKind::UnparsedScript, &error);
        }
    }

    fn doubt(&mut self, kind: DoubtKind, subject: &str) {
        let subject = subject.replace(HOLE, "$…");
        self.line.doubts.push(Doubt { kind, subject });
    }

    fn nodes(&mut self, nodes: &[Node]) -> Parsed<()> {
        nodes.iter().try_for_each(|node| self.node(node))
    }

    fn node(&mut self, node: &Node) -> Parsed<()> {
        match node {
            Node::Simple(simple) => self.simple(simple)?,
            Node::Sequence(nodes) => self.nodes(nodes)?,
            Node::Subshell(node) => _ = self.scoped(|walk| walk.node(node))?,
            Node::Then(node) => self.dir = self.scoped(|walk| walk.node(node))?,
            Node::Branch(node) => {
                let end = self.scoped(|walk| walk.node(node))?;
                self.dir.join(&end);
            }
            Node::Redirected(node, redirects) => {
                self.redirects(redirects)?;
                self.node(node)?;
            }
            Node::Function(name, body) => self.function(name, body)?,
            Node::Words(words) => {
                for arg in self.args(words)? {
                    self.path(Role::Text, &arg);
                }
            }
            Node::Sets(name) => self.variable(name),
            Node::Test(words) => {
                let args = words
                    .iter()
                    .map(|word| self.whole(word))
                    .collect::<Parsed<Vec<Arg>>>()?;
                self.test(&args);
            }
            Node::Expression(word) => {
                let arg = self.whole(word)?;
                self.expression(&arg.text);
            }
        }
        Ok(())
    }

    /// Visits something whose functions and folder do not outlast it, and returns where it ended.
    fn scoped(&mut self, visit: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<WorkingDir> {
        let dir = self.dir.clone();
        let defined = self.defined.len();
        visit(self)?;
        for name in self.defined.drain(defined..) {
            self.functions.remove(&name);
        }
        Ok(std::mem::replace(&mut self.dir, dir))
    }

    /// Visits what a command runs in its turn.
    fn nested(&mut self, visit: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<()> {
        let outer = self.depth;
        self.depth = deeper(outer)?;
        visit(self)?;
        self.depth = outer;
        Ok(())
    }

    /// The body is judged where it is defined, whether or not it is called.
    fn function(&mut self, name: &Word, body: &Node) -> Parsed<()> {
        // It may be called after the line has left the private folder.
        let start = if self.dir.is_private() {
            WorkingDir::default()
        } else {
            self.dir.clone()
        };
        let end = self.scoped(|walk| {
            walk.dir = start.clone();
            walk.node(body)
        })?;
        self.functions_move |= end != start;
        let text = name.text();
        if self.called.contains(&text) {
            self.doubt(DoubtKind::RecursiveFunction, &text);
        }
        // A function named `rm` is judged as rm too.
        let plain = !name.quoted && text.chars().all(|letter| in_name(letter) || letter == '-');
        if plain
            && Program::find(&text).is_none_or(|row| row.class != Class::Unlisted)
            && self.functions.insert(text.clone())
        {
            self.defined.push(text);
        }
        Ok(())
    }

    fn simple(&mut self, simple: &Simple) -> Parsed<()> {
        let args = self.args(&simple.words)?;
        for assignment in &simple.assignments {
            let arg = self.whole(assignment)?;
            self.assignment(&arg);
        }
        let input = self.redirects(&simple.redirects)?;
        self.private.printed = false;
        let Some(name) = args.first() else {
            return Ok(());
        };
        self.called.insert(name.text.clone());
        if self.functions.contains(&name.text) {
            if self.functions_move {
                self.dir = WorkingDir::default();
            }
            return Ok(());
        }
        let outer = self.depth;
        self.depth = simple.depth;
        self.command(&args, &input)?;
        self.depth = outer;
        Ok(())
    }

    fn args(&mut self, words: &[Word]) -> Parsed<Vec<Arg>> {
        let mut args = Vec::new();
        for word in words {
            let is_private = self.expansions(word)?;
            let mut expanded = Arg::expand(word, self.budget)?;
            if is_private {
                // Braces may leave the first expansion out, as in `{$t,$u}`.
                let holes = word.text().matches(HOLE).count();
                for arg in &mut expanded {
                    arg.private = arg.holes() == holes;
                }
            }
            // `{Z..a}` passes the backquote, and bash goes on to expand it.
            if expanded.len() > 1 && expanded.iter().any(|arg| arg.text.contains('`')) {
                self.doubt(DoubtKind::BraceSubstitution, &word.source);
            }
            if self.plain_sh
                && !matches!(expanded.as_slice(), [only] if only.text == Arg::whole(word).text)
            {
                self.doubt(DoubtKind::Bashism, &word.source);
            }
            args.extend(expanded);
        }
        for arg in &args {
            self.quoted_code.note(&arg.text);
        }
        Ok(args)
    }

    fn whole(&mut self, word: &Word) -> Parsed<Arg> {
        let private = self.expansions(word)?;
        let arg = Arg {
            private,
            ..Arg::whole(word)
        };
        self.quoted_code.note(&arg.text);
        Ok(arg)
    }

    fn redirects(&mut self, redirects: &[Redirect]) -> Parsed<Input> {
        let mut input = Input::Unknown;
        for Redirect { descriptor, target } in redirects {
            if descriptor.starts_with(|first: char| !first.is_ascii_digit()) {
                self.variable(descriptor);
            }
            let given = self.redirect_target(target)?;
            if descriptor.parse() == Ok(0) {
                input = given;
            }
        }
        Ok(input)
    }

    /// Visits the target of a redirection, and returns what a command would read from it.
    fn redirect_target(&mut self, target: &Target) -> Parsed<Input> {
        match target {
            Target::Text(body) => match body.get() {
                Some(body) => Ok(Input::Text(self.whole(body)?)),
                None => Ok(Input::Text(Arg::default())),
            },
            Target::Read(word) => {
                let file = self.open(Role::Read, word)?;
                Ok(file.map_or(Input::Unknown, Input::File))
            }
            Target::Copy(word) if is_descriptor(&word.text()) => Ok(Input::Unknown),
            Target::Write(word) | Target::Copy(word) => {
                if matches!(target, Target::Copy(_)) && word.text().contains(['$', '`', '(']) {
                    self.doubt(DoubtKind::DoubleExpansion, &word.source);
                }
                self.open(Role::Write, word)?;
                Ok(Input::Unknown)
            }
        }
    }

    fn open(&mut self, role: Role, word: &Word) -> Parsed<Option<Arg>> {
        let mut files = self.args(std::slice::from_ref(word))?;
        for file in &files {
            if file.text.starts_with("/dev/tcp/") || file.text.starts_with("/dev/udp/") {
                self.doubt(DoubtKind::NetworkRedirection, &file.source);
            }
            self.path(role, file);
        }
        Ok(files.pop())
    }
}

/// Whether the word after `>&` copies, moves or closes a descriptor, and so names no file.
fn is_descriptor(word: &str) -> bool {
    word.chars()
        .all(|letter| letter.is_ascii_digit() || letter == '-')
}
