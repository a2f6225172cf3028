//! The result of analysing a command line.

use tollgate_kernel::{Action, Kind};

use crate::doubt::{Doubt, Limit};

/// Running the command line that is the effect's target. The detail is an [`Analysis`].
pub const COMMAND: Kind = Kind::new("command", 4);

/// All that a command line would do, as far as its text says.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Analysis {
    /// Every command, with those inside wrappers, substitutions and scripts.
    pub commands: Vec<Command>,
    /// The paths that it names, less the harmless devices.
    pub paths: Vec<Named>,
    /// Why it may run something that is not among `commands`.
    pub doubts: Vec<Doubt>,
    /// The limit that it is over, if any. The rest is then incomplete.
    pub over_limit: Option<Limit>,
    pub(crate) unparsed: bool,
    pub(crate) changes: bool,
    pub(crate) writes_private: bool,
}

/// A program or builtin, and what it is given.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Command {
    /// Its name, without quotes. A system folder such as `/usr/bin/` is left off; any other stays.
    pub program: String,
    /// Its arguments, from the subcommand on if it is known to have one. `None` is computed when
    /// the line runs.
    pub args: Vec<Option<String>>,
}

/// A path in a command line. In both of its parts, a leading `~` is the home folder.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Named {
    /// Where `cd` has led by then, from the workspace.
    pub folder: String,
    /// The path, from that folder.
    pub path: String,
    /// What is done to it.
    pub action: Action,
    /// How sure it is that this is the path.
    pub certainty: Certainty,
}

/// How sure it is that a word is a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Certainty {
    /// The program is known to take it for one.
    Known,
    /// It may as well be text, such as `/api/users`.
    Guessed,
    /// It is the folder at the start of a path whose end is computed.
    Start,
}

impl Analysis {
    /// Whether all of it could be parsed.
    pub fn parsed(&self) -> bool {
        !self.unparsed
    }

    /// Whether it is known to change nothing. The sandbox holds it to that.
    pub fn only_reads(&self) -> bool {
        !self.changes && self.doubts.is_empty() && self.over_limit.is_none()
    }

    /// Counts its writes to `$TMPDIR` as changes if `is_shared` says so, which is asked only if it
    /// has any.
    pub fn count_private_writes(&mut self, is_shared: impl FnOnce() -> bool) {
        self.changes = self.changes || (self.writes_private && is_shared());
    }
}

/// A program's name without its folder, if that is one of the system's.
pub fn system_name(program: &str) -> &str {
    match program.rsplit_once('/') {
        Some((
            "/bin" | "/sbin" | "/usr/bin" | "/usr/sbin" | "/usr/local/bin" | "/usr/local/sbin",
            name,
        )) => name,
        _ => program,
    }
}
