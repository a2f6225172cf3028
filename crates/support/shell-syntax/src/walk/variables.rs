//! The ways in which a variable can decide what runs.

use super::Walk;
use super::private::starts_private;
use crate::arg::Arg;
use crate::parse::{ParseError, Parsed, Parser, excerpt};
use crate::tree::{HOLE, in_name};

/// These choose a program or its libraries, or change what a path in the line means.
const STEERING: &str = "PATH HOME PWD OLDPWD CDPATH EXECIGNORE SHELL SHELLOPTS BASHOPTS PS4 PROMPT_COMMAND ZDOTDIR \
    GCONV_PATH PAGER MANPAGER EDITOR VISUAL LESSOPEN LESSCLOSE SSH_ASKPASS TAR_OPTIONS RIPGREP_CONFIG_PATH \
    XDG_CONFIG_HOME";
const STEERING_PREFIXES: [&str; 4] = ["LD_", "DYLD_", "BASH_", "GIT_"];
const HARMLESS_PREFIXES: [&str; 6] = [
    "GIT_AUTHOR_",
    "GIT_COMMITTER_",
    "GIT_TERMINAL_PROMPT",
    "GIT_OPTIONAL_LOCKS",
    "BASH_REMATCH",
    "BASH_SOURCE",
];

fn steers(name: &str) -> bool {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    name.starts_with(|first: char| first.is_ascii_uppercase())
        && (STEERING.split_whitespace().any(|it| it == name)
            || (starts(&STEERING_PREFIXES) && !starts(&HARMLESS_PREFIXES)))
}

/// Quoted text such as `a[$(ls)]`, which runs a command if bash ever takes it for a number or a
/// variable.
#[derive(Default)]
pub(super) struct Lurking {
    texts: Vec<String>,
    /// Whether anything in the line could take it so.
    pub(super) evaluates: bool,
}

impl Lurking {
    pub(super) fn note(&mut self, text: &str) {
        let opens = |(before, letter): (char, char)| {
            (in_name(before) && letter == '[') || (before, letter) == ('=', '(')
        };
        let mut inside = text.chars();
        if text.contains(['$', '`']) && text.chars().zip(inside.by_ref().skip(1)).any(opens) {
            let inside = inside.as_str();
            let inside = inside
                .rsplit_once([']', ')'])
                .map_or(inside, |(inside, _)| inside);
            if inside.contains("$(") || inside.contains('`') {
                self.texts.push(text.into());
            }
        }
    }
}

impl Walk<'_> {
    /// A variable that is set or unset: `name`, `name=value` or `name[index]=value`.
    pub(super) fn variable(&mut self, text: &str) {
        let name = text
            .split(|letter| !in_name(letter))
            .next()
            .unwrap_or_default();
        self.private.assign(name, false);
        self.judge_variable(text);
    }

    /// The same for an argument, whose value may be a private path.
    pub(super) fn assignment(&mut self, arg: &Arg) {
        match arg
            .text
            .split_once('=')
            .filter(|(name, _)| name.chars().all(in_name))
        {
            Some((name, value)) if starts_private(&arg.part(value)) => {
                self.private.assign(name, true);
                self.judge_variable(&arg.text);
            }
            _ => self.variable(&arg.text),
        }
    }

    /// Doubts a variable that can decide what runs.
    pub(super) fn judge_variable(&mut self, text: &str) {
        self.lurking.evaluates = true;
        let (target, value) = text
            .split_once('=')
            .map_or((text, None), |(target, value)| (target, Some(value)));
        let name = target.split(['[', '+']).next().unwrap_or_default();
        let idle = (name.ends_with("PAGER") || name.ends_with("EDITOR"))
            && matches!(value, Some("" | "cat" | "true"));
        // To sh, ENV is a file to run; to most people, it is "test" or "production".
        let start_up_file =
            name == "ENV" && value.is_some_and(|value| value.contains(['/', '.', HOLE]));
        if name.contains([HOLE, '*', '?']) {
            self.doubt(excerpt(text), "sets a variable whose name is computed");
        } else if (steers(name) && !idle) || start_up_file {
            self.doubt(
                excerpt(name),
                "is a variable that can change which program runs",
            );
        } else if target.contains('[') {
            self.expression(text);
        }
    }

    /// Arithmetic, or the inside of `${ }`.
    pub(super) fn expression(&mut self, text: &str) {
        self.lurking.evaluates = true;
        if text.ends_with("@P") {
            self.doubt(excerpt(text), "runs the commands in a variable's value");
        }
        if text.contains('=') || text.contains("++") || text.contains("--") {
            for name in text.split(|letter| !in_name(letter)) {
                self.private.may_assign(name);
                if steers(name) {
                    self.judge_variable(name);
                }
            }
        }
    }

    pub(super) fn wake_lurking(&mut self) -> Parsed<()> {
        while let Some(text) = self.lurking.texts.pop().filter(|_| self.lurking.evaluates) {
            self.budget.spend(text.len())?;
            self.doubt(
                excerpt(&text),
                "runs a command if bash takes it for a number or a variable",
            );
            match Parser::new(&text, 0, self.budget).document() {
                Ok(word) => self.nodes(&word.inner)?,
                Err(ParseError::Syntax(_)) => {}
                Err(limit) => return Err(limit),
            }
        }
        Ok(())
    }
}
