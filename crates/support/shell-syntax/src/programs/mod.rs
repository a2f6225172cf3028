//! What is known about programs: a table, and the sorting of arguments by it.

pub(crate) mod awk;
mod git;
pub(crate) mod sed;
mod sort;
mod table;

use std::collections::HashMap;
use std::sync::LazyLock;

pub(crate) use git::{is_harmless_setting, is_harmless_to_store};
pub(crate) use sort::Sorted;

/// A row of the table.
pub(crate) struct Program {
    /// Parted by spaces. A subcommand is written `git:log`.
    names: &'static str,
    pub(crate) class: Class,
    /// The roles of its operands in order. The last one repeats.
    pub(crate) operands: &'static [Role],
    /// The options that matter. Any other is taken to have no value, unless one is attached.
    options: Options,
    pub(crate) grammar: Grammar,
}

type Options = &'static [(Role, &'static str)];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Class {
    /// Allowed by default, and only reads unless an argument says otherwise.
    Reads,
    /// Allowed by default.
    Changes,
    /// Not allowed by default. Its row is there to show what it runs and touches.
    Unlisted,
}

/// How a program's arguments are read, where their roles do not say it all.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Grammar {
    /// Options and operands, as getopt reads them.
    Plain,
    /// The same, but what it runs shares the shell's functions and folder.
    InShell,
    /// The same, and it hands its input to the command that it runs.
    Xargs,
    /// The first word may be options with no dash.
    Tar,
    /// Each `key=value` is an option.
    Dd,
    /// A relative target starts at the link's folder.
    Ln,
    /// From here on, the walk reads the arguments itself.
    Cd,
    Test,
    Mktemp,
    Find,
    Shell,
    Source,
}

/// What an operand, an option's value or an option by itself means.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Text,
    /// An option with two values that are text.
    Pair,
    /// An option with a name and then a path to read.
    NamedFile,
    /// Text that makes the command a change, as a new branch's name does, unless an option `Lists`.
    Subject,

    Read,
    Write,
    /// Read, except for the last operand, which is written.
    Copied,
    /// Written, unless an option `Lists`.
    Replaced,
    /// Read, unless an option `Packs`. A dash is the standard input or output.
    Archive,
    /// A path to read, or git's `revision:path`.
    Object,
    /// Perhaps a path.
    Guess,
    /// The folder that the rest of this command works in.
    Folder,

    /// As the first operand, these four are left out if an option gives the same, or gives a
    /// `Source`.
    Pattern,
    Sed,
    Awk,
    /// A program in a language that is not analysed.
    Code,
    /// A file to read in place of the first operand.
    Source,

    /// A variable that is set or unset, perhaps with `=value`.
    Variable,
    /// Arithmetic.
    Arithmetic,
    /// Any number of `name=value` before a `Command`.
    Environment,
    /// A setting of git's.
    Setting,
    /// The name of one of git's settings, which is stored if there is a `Subject`.
    Key,
    /// An option of the shell's, a few of which change how it reads a command.
    ShellOption,

    /// This operand and all after it are a command.
    Command,
    /// This operand and all after it are joined into a shell script.
    Joined,
    /// This operand is a subcommand, with a row of its own or else none.
    Verb,
    /// A shell script.
    Script,
    /// Commands that will run in a way that cannot be followed, as an alias will.
    Macro,
    /// Names a program, or a file of them, that is not judged.
    Runs,
    /// The text that `xargs` replaces.
    Placeholder,

    /// From here on, options with no value unless one is attached. This one has no meaning.
    Flag,
    /// Has no meaning, and nor has the rest of its word.
    Suffix,
    /// A `Placeholder` that is `{}` if none is attached.
    Braces,
    /// The files that would be read are written.
    InPlace,
    /// The command changes something.
    Alters,
    /// The command only reports, and runs no other.
    Lists,
    /// The command changes nothing but its `Archive`.
    Packs,
    /// There is no pattern among the operands.
    NoPattern,
    /// The command makes the shell run what cannot be seen.
    Hides,
}

impl Program {
    /// A program that is not in the table.
    pub(crate) const UNKNOWN: Self = unlisted("", &[Role::Guess], &[]);

    const fn with(self, grammar: Grammar) -> Self {
        Self { grammar, ..self }
    }

    /// Whether `word`, as its only argument, just asks for its version or its help.
    pub(crate) fn is_version_or_help(&self, name: &str, word: &str) -> bool {
        let among = |names: &str| {
            names
                .split(' ')
                .any(|listed| listed == name || listed == stem(name))
        };
        let its_own = table::VERSION_WORDS
            .iter()
            .any(|&(words, names)| words.split(' ').any(|it| it == word) && among(names));
        self.class != Class::Unlisted && (matches!(word, "--version" | "--help") || its_own)
    }

    /// The row for a bare name. Tools such as `python3.12` and `gcc-14` may have a version after
    /// it.
    pub(crate) fn find(name: &str) -> Option<&'static Self> {
        static INDEX: LazyLock<HashMap<&str, &Program>> = LazyLock::new(|| {
            rows()
                .flat_map(|row| row.names.split_whitespace().map(move |name| (name, row)))
                .collect()
        });
        if let Some(row) = INDEX.get(name) {
            return Some(row);
        }
        let row = INDEX.get(stem(name))?;
        (row.class == Class::Changes).then_some(row)
    }
}

fn stem(name: &str) -> &str {
    name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.' || letter == '-')
}

/// Whether a program is among the everyday readers, file utilities, interpreters and build tools.
pub fn is_everyday(name: &str) -> bool {
    Program::find(name).is_some_and(|row| row.class != Class::Unlisted)
        && (name == ":" || !name.contains(':'))
}

fn rows() -> impl Iterator<Item = &'static Program> {
    [
        table::BUILTINS,
        table::WRAPPERS,
        table::READERS,
        table::WRITERS,
        git::ROWS,
    ]
    .into_iter()
    .flatten()
}

const fn reads(names: &'static str, operands: &'static [Role], options: Options) -> Program {
    Program {
        names,
        class: Class::Reads,
        operands,
        options,
        grammar: Grammar::Plain,
    }
}

const fn changes(names: &'static str, operands: &'static [Role], options: Options) -> Program {
    Program {
        class: Class::Changes,
        ..reads(names, operands, options)
    }
}

const fn unlisted(names: &'static str, operands: &'static [Role], options: Options) -> Program {
    Program {
        class: Class::Unlisted,
        ..reads(names, operands, options)
    }
}

/// What a sed or awk program does beyond printing.
#[derive(Default)]
pub(crate) struct ScriptEffects {
    /// The files that it names, each with [`Role::Read`] or [`Role::Write`].
    pub(crate) files: Vec<(Role, String)>,
    /// Whether it runs a command, writes a computed file, or could not be read.
    pub(crate) changes: bool,
}

#[test]
fn no_name_and_no_option_is_in_the_table_twice() {
    let mut names = std::collections::HashSet::new();
    for row in rows() {
        assert!(!row.operands.is_empty(), "{}", row.names);
        for name in row.names.split_whitespace() {
            assert!(names.insert(name), "{name}");
        }
        let mut options = std::collections::HashSet::new();
        for option in row
            .options
            .iter()
            .flat_map(|(_, options)| options.split_whitespace())
        {
            assert!(
                option.starts_with('-') && options.insert(option),
                "{} {option}",
                row.names
            );
        }
    }
}
