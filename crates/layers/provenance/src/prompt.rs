//! What a model reads that is not in its session: the system prompt and the tools' descriptions.

use std::collections::BTreeMap;
use std::sync::Arc;

use tollgate_kernel::{Block, ContextPolicy, Error, Reply, Session, Spec, Step};
use tollgate_sync::lock;

use crate::{Guard, evidence};

#[derive(Clone, Default)]
pub(crate) struct Prompt {
    pub(crate) instructions: String,
    /// The path and the text.
    pub(crate) notes: Option<(String, String)>,
    /// The nodes' tools that a model has been offered, by name.
    pub(crate) tools: BTreeMap<String, Spec>,
}

/// How one sender's system prompt differs from the general one.
#[derive(Debug, Clone)]
#[expect(clippy::exhaustive_structs, reason = "the guard's wiring builds it")]
pub struct OwnPrompt {
    /// Whether it has the standing instructions and the workspace's notes.
    pub has_general: bool,
    /// What the operator wrote for this sender.
    pub instructions: String,
}

impl Prompt {
    /// What was withheld must not vouch, and no question may tell what it holds.
    pub(crate) fn narrow(&mut self, own: &OwnPrompt) {
        if !own.has_general {
            self.instructions.clear();
            self.notes = None;
        }
        self.instructions = format!("{}\n\n{}", self.instructions, own.instructions);
    }
}

/// A context policy that shows the guard what another one sends.
pub struct Watching {
    policy: Arc<dyn ContextPolicy>,
    guard: Arc<Guard>,
}

impl Watching {
    /// Wraps `policy`.
    pub fn new(policy: Arc<dyn ContextPolicy>, guard: Arc<Guard>) -> Self {
        Self { policy, guard }
    }

    fn note(&self, tool: &Spec) {
        let mut prompt = lock(&self.guard.prompt);
        let is_same = |old: &Spec| old.description == tool.description && old.schema == tool.schema;
        if !prompt.tools.get(&tool.name).is_some_and(is_same) {
            let tools = &mut Arc::make_mut(&mut prompt).tools;
            tools.insert(tool.name.clone(), tool.clone());
        }
    }
}

impl ContextPolicy for Watching {
    fn add_message(&self, session: &mut Session, message: Vec<Block>) {
        self.policy.add_message(session, message);
    }

    fn ask(&self, step: Step<'_>) -> Result<Reply, Error> {
        for tool in step.tools {
            // A description can give orders before any call is made.
            if self.guard.settings.is_of_node(&tool.name) {
                step.session.outside_text = true;
                self.note(tool);
            }
        }
        // The mark outlasts the record of a recalled memory that bore it.
        step.session.outside_text = evidence::holds_outside_text(step.session);
        self.policy.ask(step)
    }
}
