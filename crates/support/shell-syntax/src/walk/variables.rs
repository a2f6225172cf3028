//! The ways in which a variable can decide what runs.

use super::Walk;
use super::private::starts_private;
use crate::arg::{Arg, split_assignment};
use crate::doubt::DoubtKind;
use crate::parse::{ParseError, Parsed, Parser, excerpt};
use crate::tree::{HOLE, in_name};

/// These choose a program or its libraries, or change what a path in the line means.
const PROGRAM_VARIABLES: &str = "PATH HOME PWD OLDPWD CDPATH EXECIGNORE SHELL SHELLOPTS BASHOPTS \
    PS4 PROMPT_COMMAND ZDOTDIR GCONV_PATH PAGER MANPAGER EDITOR VISUAL LESSOPEN LESSCLOSE \
    SSH_ASKPASS TAR_OPTIONS RIPGREP_CONFIG_PATH XDG_CONFIG_HOME";
const PROGRAM_VARIABLE_PREFIXES: [&str; 4] = ["LD_", "DYLD_", "BASH_", "GIT_"];
const HARMLESS_PREFIXES: [&str; 6] = [
    "GIT_AUTHOR_",
    "GIT_COMMITTER_",
    "GIT_TERMINAL_PROMPT",
    "GIT_OPTIONAL_LOCKS",
    "BASH_REMATCH",
    "BASH_SOURCE",
];

fn selects_program(name: &str) -> bool {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    name.starts_with(|first: char| first.is_ascii_uppercase())
        && (PROGRAM_VARIABLES.split_whitespace().any(|it| it == name)
            || (starts(&PROGRAM_VARIABLE_PREFIXES) && !starts(&HARMLESS_PREFIXES)))
}

/// Quoted text such as `a[$(ls)]`, which runs a command if bash ever takes it for a number or a
/// variable.
#[derive(Default)]
pub(super) struct QuotedCode {
    texts: Vec<String>,
    /// Whether anything in the line could take it so.
    pub(super) evaluates: bool,
}

impl QuotedCode {
    pub(super) fn note(&mut self, text: &str) {
        if holds_indexed_command(text) {
            self.texts.push(text.into());
        }
    }
}

/// Whether there is a command substitution inside `name[…]` or `=(…)`.
fn holds_indexed_command(text: &str) -> bool {
    if !text.contains(['$', '`']) {
        return false;
    }
    let mut letters = text.chars();
    let mut before = ' ';
    while let Some(letter) = letters.next() {
        if (in_name(before) && letter == '[') || (before == '=' && letter == '(') {
            let rest = letters.as_str();
            let inside = rest
                .rsplit_once([']', ')'])
                .map_or(rest, |(inside, _)| inside);
            return inside.contains("$(") || inside.contains('`');
        }
        before = letter;
    }
    false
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
        self.quoted_code.evaluates = true;
        let (target, value) = split_assignment(text);
        let name = target.split(['[', '+']).next().unwrap_or_default();
        let is_harmless = (name.ends_with("PAGER") || name.ends_with("EDITOR"))
            && matches!(value, Some("" | "cat" | "true"));
        // To sh, ENV is a file to run; to most people, it is "test" or "production".
        let start_up_file =
            name == "ENV" && value.is_some_and(|value| value.contains(['/', '.', HOLE]));
        if name.contains([HOLE, '*', '?']) {
            self.doubt(DoubtKind::ComputedVariable, excerpt(text));
        } else if (selects_program(name) && !is_harmless) || start_up_file {
            self.doubt(DoubtKind::ProgramVariable, excerpt(name));
        } else if target.contains('[') {
            self.expression(text);
        }
    }

    /// Arithmetic, or the inside of `${ }`.
    pub(super) fn expression(&mut self, text: &str) {
        self.quoted_code.evaluates = true;
        if text.ends_with("@P") {
            self.doubt(DoubtKind::PromptExpansion, excerpt(text));
        }
        if text.contains('=') || text.contains("++") || text.contains("--") {
            for name in text.split(|letter| !in_name(letter)) {
                self.private.may_assign(name);
                if selects_program(name) {
                    self.judge_variable(name);
                }
            }
        }
    }

    /// Visits the commands in quoted text, if anything in the line could evaluate that text.
    pub(super) fn visit_quoted_code(&mut self) -> Parsed<()> {
        while self.quoted_code.evaluates
            && let Some(text) = self.quoted_code.texts.pop()
        {
            self.budget.spend(text.len())?;
            self.doubt(DoubtKind::CodeInValue, excerpt(&text));
            match Parser::new(&text, 0, self.budget).document() {
                Ok(word) => self.nodes(&word.inner)?,
                Err(ParseError::Syntax(_)) => {}
                Err(limit) => return Err(limit),
            }
        }
        Ok(())
    }
}
