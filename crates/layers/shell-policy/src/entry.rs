//! An entry of a command list, such as `git push`. It allows narrowly and forbids widely.

use std::fmt;

use tollgate_kernel::Error;
use tollgate_shell_syntax::{Command, system_name};

pub(crate) struct Entry {
    pub(crate) program: String,
    pub(crate) args: Vec<String>,
}

/// Whether a command is the one that an entry forbids.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Match {
    No,
    /// It depends on a computed argument.
    Maybe,
    Yes,
}

impl Entry {
    pub(crate) fn list(entries: &[String], setting: &str) -> Result<Vec<Self>, Error> {
        entries
            .iter()
            .map(|text| Self::parse(text, setting))
            .collect()
    }

    fn parse(text: &str, setting: &str) -> Result<Self, Error> {
        // A pattern would match nothing, and its author would not learn of it.
        let has_pattern = text.contains(['*', '|', ';', '\'', '"']);
        let mut words = text.split_whitespace();
        match words.next() {
            Some(program) if !has_pattern => Ok(Self {
                program: system_name(program).into(),
                args: words.map(String::from).collect(),
            }),
            _ => Err(Error::new(format!(
                "cannot use {text:?} in shell.{setting}: an entry is a program and perhaps its \
                 first words, such as \"git push\", with no pattern"
            ))),
        }
    }

    /// Whether the command starts with exactly these words.
    pub(crate) fn is_prefix_of(&self, command: &Command) -> bool {
        let given = command
            .args
            .iter()
            .take(self.args.len())
            .map(Option::as_ref);
        self.program == command.program && self.args.iter().map(Some).eq(given)
    }

    /// Whether the command is this one, from any folder, in any version and with its options in any
    /// place.
    pub(crate) fn covers(&self, command: &Command) -> Match {
        if !is_version_of(file_name(&command.program), file_name(&self.program)) {
            return Match::No;
        }
        let (options, verbs): (Vec<&str>, Vec<&str>) = self
            .args
            .iter()
            .map(String::as_str)
            .partition(|word| word.starts_with('-'));
        let mut weakest = has_verbs(&verbs, &command.args);
        for option in options {
            weakest = weakest.min(has_option(option, &command.args));
        }
        weakest
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.program)?;
        self.args.iter().try_for_each(|arg| write!(out, " {arg}"))
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `pip`, `pip3` and `pip-3.11` are all versions of `pip`.
fn is_version_of(given: &str, name: &str) -> bool {
    let in_version = |letter: char| letter.is_ascii_digit() || ".-".contains(letter);
    given
        .strip_prefix(name)
        .is_some_and(|rest| rest.chars().all(in_version))
}

/// Whether the verbs come first, apart from options and what may be their values.
fn has_verbs(verbs: &[&str], args: &[Option<String>]) -> Match {
    let mut verbs = verbs.iter().peekable();
    let mut after_option = false;
    let mut otherwise = Match::No;
    for arg in args.iter().map(Option::as_deref) {
        let is_option = arg.is_some_and(|arg| arg.starts_with(['-', '+']));
        match (verbs.peek(), arg) {
            (None, _) => break,
            (_, None) => otherwise = Match::Maybe,
            (Some(&&verb), Some(arg)) if verb == arg => _ = verbs.next(),
            _ if is_option || after_option => {}
            _ => break,
        }
        after_option = is_option;
    }
    if verbs.peek().is_none() {
        Match::Yes
    } else {
        otherwise
    }
}

/// `-rf` is found in `-fr` and in `-r -f`, and `--force` in `--force=yes` and `--for`.
fn has_option(option: &str, args: &[Option<String>]) -> Match {
    let mut known = args.iter().flatten();
    let found = if option.starts_with("--") {
        known.any(|arg| is_long_option(arg, option))
    } else {
        let clusters = known.filter(|arg| arg.starts_with('-') && !arg.starts_with("--"));
        let letters: String = clusters.map(String::as_str).collect();
        option.chars().all(|letter| letters.contains(letter))
    };
    if found {
        Match::Yes
    } else if args.contains(&None) {
        Match::Maybe
    } else {
        Match::No
    }
}

fn is_long_option(arg: &str, option: &str) -> bool {
    let name = arg.split('=').next().unwrap_or(arg);
    let abbreviates = name.len() > 2 && !option.contains('=') && option.starts_with(name);
    arg == option || abbreviates
}
