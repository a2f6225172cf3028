//! Pins a node's tool list at first use, since a description is text that the model obeys and that
//! the node can rewrite at any time.

mod definition;
mod review;
mod store;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use definition::Definition;
pub use review::Review;
use rmcp::model::Tool;
pub use store::Pins;
use tollgate_kernel::{Error, Reason};
use tollgate_sync::lock;
use tollgate_text::{Secrets, visible_line};

use crate::rules;

/// The longest diff that is put in a question or a notice. It is shown whole or not at all.
const MAX_DIFF_BYTES: usize = 16 << 10;

/// How one tool differs from its pin.
#[derive(Debug, Clone)]
pub struct Change {
    node: String,
    old: Option<Definition>,
    new: Definition,
    diff: String,
}

impl Change {
    /// The tool's name on its node.
    pub fn tool(&self) -> &str {
        &self.new.tool
    }

    /// Whether the pinned list lacks the tool.
    pub fn is_new(&self) -> bool {
        self.old.is_none()
    }

    /// A unified diff of the definition as JSON, redacted, with hidden characters spelled out.
    pub fn diff(&self) -> &str {
        &self.diff
    }

    /// The diff under a heading. It is for a person, and must not reach the model.
    pub fn describe(&self) -> String {
        let heading = rules::change(&self.node, self.tool(), self.is_new());
        format!("{}:\n{}", visible_line(&heading), self.diff)
    }

    fn fits_a_question(&self) -> bool {
        self.diff.len() <= MAX_DIFF_BYTES
    }

    fn reason(&self) -> Reason {
        let (node, tool) = (&self.node, self.tool());
        if self.fits_a_question() {
            rules::tool_changed(node, tool, self.is_new(), &self.new.digest)
        } else {
            rules::change_too_long(node, tool, self.is_new())
        }
    }
}

/// One node's pins, as one process goes by them.
pub(crate) struct Pinned {
    node: String,
    pins: Arc<Pins>,
    secrets: Secrets,
    warn: fn(&str),
    /// By tool, the change that was seen last and has not been accepted.
    pending: Mutex<BTreeMap<String, Change>>,
}

impl Pinned {
    /// `warn` is shown each change once.
    pub(crate) fn new(node: &str, pins: Arc<Pins>, secrets: Secrets, warn: fn(&str)) -> Self {
        Self {
            node: node.into(),
            pins,
            secrets,
            warn,
            pending: Mutex::default(),
        }
    }

    /// Pins the node's whole list, if this is its first use.
    pub(crate) fn pin_once(&self, tools: &[Tool]) -> Result<(), Error> {
        self.pins.pin_once(&self.node, || self.definitions(tools))
    }

    /// What the model may be shown of a tool: its pinned form, and so nothing if it is new.
    pub(crate) fn offered(&self, tool: &Tool) -> Result<Option<Tool>, Error> {
        Ok(match self.notice(tool)? {
            Some(change) => change.old.and_then(|old| old.to_tool()),
            None => Some(tool.clone()),
        })
    }

    /// Layer 3's objection to calling the tool as it is now.
    pub(crate) fn objection(&self, tool: &Tool) -> Result<Option<Reason>, Error> {
        Ok(self.notice(tool)?.map(|change| change.reason()))
    }

    /// Whether a change has been seen, and not accepted.
    pub(crate) fn has_pending(&self) -> bool {
        !lock(&self.pending).is_empty()
    }

    /// What a question about `tool` starts with.
    pub(crate) fn preview(&self, tool: &str) -> String {
        let pending = lock(&self.pending);
        let change = pending.get(tool).filter(|it| it.fits_a_question());
        change.map(preview).unwrap_or_default()
    }

    /// Before a call: fails unless the tool is as pinned, or a person said yes on being `shown`
    /// just this change, which is then pinned.
    pub(crate) fn settle(&self, tool: &Tool, shown: Option<&str>) -> Result<(), Error> {
        let Some(change) = self.notice(tool)? else {
            return Ok(());
        };
        if !shown.is_some_and(|shown| shown.starts_with(&preview(&change))) {
            return Err(Error::new(format!(
                "the call was not sent: {}",
                change.reason().message
            )));
        }
        lock(&self.pending).remove(change.tool());
        self.pins.replace(&self.node, &[change.new])
    }

    /// Compares a tool with its pin, and tells the operator of a change that is news.
    fn notice(&self, tool: &Tool) -> Result<Option<Change>, Error> {
        let Some(change) = self.compare(tool)? else {
            lock(&self.pending).remove(tool.name.as_ref());
            return Ok(None);
        };
        let last = lock(&self.pending).insert(change.tool().into(), change.clone());
        if last.is_none_or(|last| last.new.digest != change.new.digest) {
            let mut notice = visible_line(&change.reason().message);
            if change.fits_a_question() {
                notice = format!("{notice}\n{}", change.diff.trim_end());
            }
            (self.warn)(&notice);
        }
        Ok(Some(change))
    }

    fn compare(&self, tool: &Tool) -> Result<Option<Change>, Error> {
        if !self.pins.has(&self.node)? {
            return Ok(None);
        }
        let new = Definition::of(tool, &self.secrets);
        let old = self.pins.get(&self.node, &new.tool)?;
        if old.as_ref().is_some_and(|old| old.digest == new.digest) {
            return Ok(None);
        }
        Ok(Some(Change {
            node: self.node.clone(),
            diff: new.diff_from(old.as_ref()),
            old,
            new,
        }))
    }

    fn definitions(&self, tools: &[Tool]) -> Vec<Definition> {
        let define = |tool| Definition::of(tool, &self.secrets);
        tools.iter().map(define).collect()
    }
}

/// The last line keeps one diff from being the start of another.
fn preview(change: &Change) -> String {
    format!("{}A yes accepts this, and calls\n", change.describe())
}
