//! What carries a node's messages: its process, or a link to its URL.

use std::io::{self, PipeReader, PipeWriter};
use std::sync::Arc;
use std::time::Duration;

use tollgate_kernel::{Cancel, Error};
use tollgate_link::Dialer;
use tollgate_sync::{Flag, sleep};
use tollgate_text::Secrets;

use crate::node::Node;
use crate::process::Process;

/// How long a link has to end its session when Tollgate exits.
const LINK_GRACE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) enum Carrier {
    Process(Arc<Process>),
    /// It ends when its input closes, and then sets the flag.
    Link(Flag),
}

/// A carrier, with the lines that come from the node and those that go to it.
type Started = (Carrier, PipeReader, PipeWriter);

impl Carrier {
    pub(crate) fn start(node: &Node) -> Result<Started, Error> {
        if let Some(dialer) = &node.dialer {
            return Self::dial(dialer.as_ref());
        }
        let program = node.settings.command.first().map_or("", String::as_str);
        let (process, stdout, stdin) = Process::start(node)
            .map_err(|error| Error::new(format!("cannot start {program:?}: {error}")))?;
        Ok((Self::Process(process), stdout, stdin))
    }

    pub(crate) fn process(&self) -> Option<&Arc<Process>> {
        match self {
            Self::Process(process) => Some(process),
            Self::Link(_) => None,
        }
    }

    /// Returns at once.
    pub(crate) fn end(&self) {
        if let Self::Process(process) = self {
            process.end();
        }
    }

    pub(crate) fn has_ended(&self) -> bool {
        match self {
            Self::Process(process) => process.has_ended(),
            Self::Link(ended) => ended.is_set(),
        }
    }

    /// Waits until a carrier that was told to end has done so.
    pub(crate) fn wait(&self) {
        match self {
            Self::Process(process) => process.wait(),
            Self::Link(ended) => _ = sleep(LINK_GRACE, &Cancel::default().or_when(ended.clone())),
        }
    }

    /// See [`Process::exit_details`].
    pub(crate) fn exit_details(&self, secrets: &Secrets) -> String {
        let details = self.process().map(|it| it.exit_details(secrets));
        details.unwrap_or_default()
    }

    /// A clause to follow what a running node `said`, if its sandbox may have caused that.
    pub(crate) fn sandbox_clause(&self, said: &str) -> String {
        let clause = self.process().map(|it| it.sandbox_clause(said, false));
        clause.unwrap_or_default()
    }

    fn dial(dialer: &dyn Dialer) -> Result<Started, Error> {
        let (input, to_node) = io::pipe().map_err(Error::new)?;
        let (from_node, output) = io::pipe().map_err(Error::new)?;
        Ok((Self::Link(dialer.open(input, output)?), from_node, to_node))
    }
}
