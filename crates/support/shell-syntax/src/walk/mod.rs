//! Visits every command of a tree, and notes what it would do.

mod command;
mod paths;
mod private;
mod special;
mod variables;

use std::collections::HashSet;

use paths::Place;

use crate::Analysis;
use crate::arg::Arg;
use crate::parse::{Budget, MAX_BYTES, ParseError, Parsed, Parser, deeper};
use crate::programs::{Class, Program, Role};
use crate::tree::{HOLE, Node, Redirect, Simple, Target, Word, in_name};

const NOT_FOR_SH: &str = "means one thing to bash and another to sh, so use bash -c";

struct Walk<'a> {
    line: Analysis,
    budget: &'a Budget,
    /// How many constructs and wrappers the current command is inside.
    depth: usize,
    place: Place,
    /// The functions that are sure to be defined here, and the order in which they came.
    functions: HashSet<String>,
    defined: Vec<String>,
    /// Every name that has been used as a command so far.
    called: HashSet<String>,
    /// Whether some function's body changes the folder.
    functions_move: bool,
    /// Whether the script is for a shell that may not be bash.
    plain_sh: bool,
    lurking: variables::Lurking,
    private: private::Private,
}

/// Where a command's standard input comes from.
#[derive(Clone)]
enum Input {
    Unknown,
    File(Arg),
    Text(Arg),
}

pub(crate) fn line(text: &str) -> Analysis {
    let budget = &Budget::default();
    let mut walk = Walk {
        line: Analysis::default(),
        budget,
        depth: 0,
        place: Place::workspace(),
        functions: HashSet::new(),
        defined: Vec::new(),
        called: HashSet::new(),
        functions_move: false,
        plain_sh: false,
        lurking: variables::Lurking::default(),
        private: private::Private::default(),
    };
    let walked = if text.len() > MAX_BYTES {
        Err(ParseError::Limit(format!(
            "has {} bytes, over the limit of {} KiB",
            text.len(),
            MAX_BYTES >> 10
        )))
    } else if text.contains(HOLE) {
        Err(ParseError::Limit(
            "holds a NUL character, which bash cannot be given".into(),
        ))
    } else {
        walk.script(text).and_then(|()| walk.wake_lurking())
    };
    if let Err(ParseError::Limit(limit) | ParseError::Syntax(limit)) = walked {
        (walk.line.refusal, walk.line.unparsed) = (Some(format!("the command line {limit}")), true);
    }
    walk.line.changes |= walk.private.is_in_doubt();
    walk.line
}

impl Walk<'_> {
    /// Fails only at a limit.
    fn script(&mut self, text: &str) -> Parsed<()> {
        self.budget.spend(text.len())?;
        let (mut parser, mut nodes) = (Parser::new(text, self.depth, self.budget), Vec::new());
        match parser.script(&mut nodes) {
            Err(ParseError::Syntax(fault)) => {
                self.line.unparsed |= self.depth == 0;
                let what = if self.depth == 0 {
                    "the command line"
                } else {
                    "a script in the command line"
                };
                self.line.doubts.push(format!(
                    "{what} cannot be parsed: {}",
                    fault.replace("\\0", "$…")
                ));
            }
            parsed => parsed?,
        }
        if let Some(token) = parser.bashism.filter(|_| self.plain_sh) {
            self.doubt(token, NOT_FOR_SH);
        }
        self.line.doubts.extend(
            parser
                .quirk
                .map(|quirk| format!("bash may misread {quirk}")),
        );
        self.nodes(&nodes)
    }

    fn doubt(&mut self, word: &str, reason: &str) {
        self.line
            .doubts
            .push(format!("{:?} {reason}", word.replace(HOLE, "$…")));
    }

    fn nodes(&mut self, nodes: &[Node]) -> Parsed<()> {
        nodes.iter().try_for_each(|node| self.node(node))
    }

    fn node(&mut self, node: &Node) -> Parsed<()> {
        match node {
            Node::Simple(simple) => self.simple(simple)?,
            Node::Sequence(nodes) => self.nodes(nodes)?,
            Node::Subshell(node) => self.apart(|walk| walk.node(node)).map(drop)?,
            Node::Then(node) => self.place = self.apart(|walk| walk.node(node))?,
            Node::Branch(node) => {
                let end = self.apart(|walk| walk.node(node))?;
                self.place.join(&end);
            }
            Node::Redirected(node, redirects) => {
                self.redirects(redirects).and_then(|_| self.node(node))?
            }
            Node::Function(name, body) => self.function(name, body)?,
            Node::Words(words) => self
                .args(words)?
                .iter()
                .for_each(|arg| self.path(Role::Text, arg)),
            Node::Sets(name) => self.variable(name),
            Node::Test(words) => {
                let args = words
                    .iter()
                    .map(|word| self.whole(word))
                    .collect::<Parsed<Vec<Arg>>>()?;
                self.test(&args);
            }
            Node::Expression(word) => self.whole(word).map(|arg| self.expression(&arg.text))?,
        }
        Ok(())
    }

    /// Visits something whose functions and folder do not outlast it, and returns where it ended.
    fn apart(&mut self, visit: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<Place> {
        let (place, defined) = (self.place.clone(), self.defined.len());
        visit(self)?;
        for name in self.defined.drain(defined..) {
            self.functions.remove(&name);
        }
        Ok(std::mem::replace(&mut self.place, place))
    }

    /// Visits what a command runs in its turn.
    fn nested(&mut self, visit: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<()> {
        let outer = self.depth;
        self.depth = deeper(outer)?;
        visit(self).map(|()| self.depth = outer)
    }

    /// The body is judged where it is defined, whether or not it is called.
    fn function(&mut self, name: &Word, body: &Node) -> Parsed<()> {
        // It may be called after the line has left the private folder.
        let start = if self.place.is_private() {
            Place::default()
        } else {
            self.place.clone()
        };
        let end = self.apart(|walk| {
            walk.place = start.clone();
            walk.node(body)
        })?;
        self.functions_move |= end != start;
        let text = name.text();
        if self.called.contains(&text) {
            self.doubt(
                &text,
                "is called before its definition as a function ends, so it may never return",
            );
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
            self.whole(assignment).map(|arg| self.assignment(&arg))?;
        }
        let input = self.redirects(&simple.redirects)?;
        self.private.printed = false;
        self.called
            .extend(args.first().map(|name| name.text.clone()));
        if args
            .first()
            .is_some_and(|name| self.functions.contains(&name.text))
        {
            if self.functions_move {
                self.place = Place::default();
            }
            return Ok(());
        }
        let outer = std::mem::replace(&mut self.depth, simple.depth);
        self.command(&args, &input).map(|()| self.depth = outer)
    }

    fn args(&mut self, words: &[Word]) -> Parsed<Vec<Arg>> {
        let mut args = Vec::new();
        for word in words {
            let is_private = self.expansions(word)?;
            let mut expanded = Arg::expand(word, self.budget)?;
            if is_private {
                // Braces may leave the first expansion out, as in `{$t,$u}`.
                let holes = word.text().matches(HOLE).count();
                expanded
                    .iter_mut()
                    .for_each(|arg| arg.private = arg.holes() == holes);
            }
            // `{Z..a}` passes the backquote, and bash goes on to expand it.
            if expanded.len() > 1 && expanded.iter().any(|arg| arg.text.contains('`')) {
                self.doubt(&word.source, "may expand to a substitution");
            }
            if self.plain_sh
                && !matches!(expanded.as_slice(), [only] if only.text == Arg::whole(word).text)
            {
                self.doubt(&word.source, NOT_FOR_SH);
            }
            args.extend(expanded);
        }
        args.iter().for_each(|arg| self.lurking.note(&arg.text));
        Ok(args)
    }

    fn whole(&mut self, word: &Word) -> Parsed<Arg> {
        let private = self.expansions(word)?;
        let arg = Arg {
            private,
            ..Arg::whole(word)
        };
        self.lurking.note(&arg.text);
        Ok(arg)
    }

    fn redirects(&mut self, redirects: &[Redirect]) -> Parsed<Input> {
        let mut input = Input::Unknown;
        for Redirect { descriptor, target } in redirects {
            if descriptor.starts_with(|first: char| !first.is_ascii_digit()) {
                self.variable(descriptor);
            }
            let given = match target {
                Target::Text(body) => Input::Text(
                    body.get()
                        .map_or(Ok(Arg::default()), |body| self.whole(body))?,
                ),
                Target::Read(word) => self
                    .open(Role::Read, word)?
                    .map_or(Input::Unknown, Input::File),
                Target::Copy(word)
                    if word
                        .text()
                        .chars()
                        .all(|it| it.is_ascii_digit() || it == '-') =>
                {
                    Input::Unknown
                }
                Target::Write(word) | Target::Copy(word) => {
                    if matches!(target, Target::Copy(_)) && word.text().contains(['$', '`', '(']) {
                        self.doubt(&word.source, "is expanded twice after >&");
                    }
                    self.open(Role::Write, word).map(|_| Input::Unknown)?
                }
            };
            if descriptor.parse() == Ok(0) {
                input = given;
            }
        }
        Ok(input)
    }

    fn open(&mut self, role: Role, word: &Word) -> Parsed<Option<Arg>> {
        let mut files = self.args(std::slice::from_ref(word))?;
        for file in &files {
            if file.text.starts_with("/dev/tcp/") || file.text.starts_with("/dev/udp/") {
                self.doubt(&file.source, "opens a network connection");
            }
            self.path(role, file);
        }
        Ok(files.pop())
    }
}
