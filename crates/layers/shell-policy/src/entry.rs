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
pub(crate) enum Fit {
    No,
    /// It depends on a computed argument.
    Perhaps,
    Sure,
}

impl Entry {
    pub(crate) fn list(entries: &[String], setting: &str) -> Result<Vec<Self>, Error> {
        let entry = |text: &String| {
            let mut words = text.split_whitespace();
            // A pattern would match nothing, and its author would not learn of it.
            let program = words.next().filter(|_| !text.contains(['*', '|', ';', '\'', '"'])).ok_or_else(|| {
                let fix = "an entry is a program and perhaps its first words, such as \"git push\", with no pattern";
                Error::new(format!("cannot use {text:?} in shell.{setting}: {fix}"))
            })?;
            Ok(Self {
                program: system_name(program).into(),
                args: words.map(String::from).collect(),
            })
        };
        entries.iter().map(entry).collect()
    }

    /// Whether the command starts with exactly these words.
    pub(crate) fn starts(&self, command: &Command) -> bool {
        let given = command
            .args
            .iter()
            .take(self.args.len())
            .map(Option::as_ref);
        self.program == command.program && self.args.iter().map(Some).eq(given)
    }

    /// Whether the command is this one, from any folder, in any version and with its options in any
    /// place.
    pub(crate) fn covers(&self, command: &Command) -> Fit {
        let [name, given] =
            [&self.program, &command.program].map(|path| path.rsplit('/').next().unwrap_or(path));
        let is_version = |rest: &str| {
            rest.chars()
                .all(|letter| letter.is_ascii_digit() || ".-".contains(letter))
        };
        if !given.strip_prefix(name).is_some_and(is_version) {
            return Fit::No;
        }
        let (options, verbs): (Vec<&str>, Vec<&str>) = self
            .args
            .iter()
            .map(String::as_str)
            .partition(|word| word.starts_with('-'));
        let options = options
            .into_iter()
            .map(|option| has_option(option, &command.args));
        options.fold(has_verbs(&verbs, &command.args), Fit::min)
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.program)?;
        self.args.iter().try_for_each(|arg| write!(out, " {arg}"))
    }
}

/// Whether the verbs come first, apart from options and what may be their values.
fn has_verbs(verbs: &[&str], args: &[Option<String>]) -> Fit {
    let (mut verbs, mut after_option, mut otherwise) = (verbs.iter().peekable(), false, Fit::No);
    for arg in args.iter().map(Option::as_deref) {
        let is_option = arg.is_some_and(|arg| arg.starts_with(['-', '+']));
        match (verbs.peek(), arg) {
            (None, _) => break,
            (_, None) => otherwise = Fit::Perhaps,
            (Some(&&verb), Some(arg)) if verb == arg => drop(verbs.next()),
            _ if is_option || after_option => {}
            _ => break,
        }
        after_option = is_option;
    }
    if verbs.peek().is_none() {
        Fit::Sure
    } else {
        otherwise
    }
}

/// `-rf` is found in `-fr` and in `-r -f`, and `--force` in `--force=yes` and `--for`.
fn has_option(option: &str, args: &[Option<String>]) -> Fit {
    let given = || args.iter().flatten();
    let found = if option.starts_with("--") {
        let mut names = given().filter_map(|arg| arg.split('=').next());
        given().any(|arg| arg == option)
            || names.any(|name| name.len() > 2 && !option.contains('=') && option.starts_with(name))
    } else {
        let clusters = || given().filter(|arg| arg.starts_with('-') && !arg.starts_with("--"));
        option
            .chars()
            .all(|letter| clusters().any(|cluster| cluster.contains(letter)))
    };
    match found {
        true => Fit::Sure,
        false if args.contains(&None) => Fit::Perhaps,
        false => Fit::No,
    }
}
