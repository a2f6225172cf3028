//! Layer 2: once a session holds outside text, a sink runs unasked only if the user chose it.
//!
//! The guard keeps no account of its own. For each sink it gathers the evidence afresh from the
//! session, and makes a case that every value in the call is vouched for. So whatever a session has
//! lost, by compaction or otherwise, can only cause a question.

mod case;
mod evidence;
mod prompt;
mod rules;
mod settings;
mod sinks;
mod text;

use std::sync::{Arc, Mutex};

use tollgate_kernel::{Effect, Error, Layer, Reason, Redactor, Request, Sender, Verdict};
use tollgate_sink::{Class, Label, Sink};
use tollgate_sync::lock;

use crate::case::{Case, Finding};
use crate::evidence::Evidence;
use crate::prompt::Prompt;
pub use crate::prompt::{OwnPrompt, Watching};
pub use crate::settings::Settings;

/// A question that gives more reasons than this is not read.
const MAX_REASONS: usize = 3;

/// What the guard needs to know about files.
pub trait Workspace: Send + Sync {
    /// Whether the path that this effect changes lies in the workspace.
    fn holds(&self, effect: &Effect) -> bool;

    /// Whether the agent may have written this file, or one in this folder, in any session.
    fn was_written(&self, path: &str) -> bool;

    /// Whether `path` may be `file`, or a folder that holds it.
    fn covers(&self, path: &str, file: &str) -> bool;
}

type OwnPrompts = dyn Fn(&Sender) -> Option<OwnPrompt> + Send + Sync;

/// The guard. Push it onto an engine as a layer, and wrap an agent's context policy in [`Watching`].
pub struct Guard {
    settings: Settings,
    workspace: Box<dyn Workspace>,
    redactor: Arc<dyn Redactor>,
    prompt: Mutex<Arc<Prompt>>,
    own_prompts: Option<Box<OwnPrompts>>,
}

impl Guard {
    /// A guard whose questions hold nothing that `redactor` would take out.
    pub fn new(
        settings: Settings,
        workspace: Box<dyn Workspace>,
        redactor: Arc<dyn Redactor>,
    ) -> Self {
        Self {
            settings,
            workspace,
            redactor,
            prompt: Mutex::default(),
            own_prompts: None,
        }
    }

    /// The same, where some senders have a system prompt of their own.
    #[must_use]
    pub fn with_own_prompts(
        mut self,
        of_sender: impl Fn(&Sender) -> Option<OwnPrompt> + Send + Sync + 'static,
    ) -> Self {
        self.own_prompts = Some(Box::new(of_sender));
        self
    }

    /// Notes the operator's standing instructions, which vouch as the rest of the config does.
    pub fn add_instructions(&self, text: &str) {
        Arc::make_mut(&mut lock(&self.prompt)).instructions = text.into();
    }

    /// Notes a file of the workspace that the system prompt holds, which is outside text.
    pub fn add_project_notes(&self, path: &str, text: &str) {
        Arc::make_mut(&mut lock(&self.prompt)).notes = Some((path.into(), text.into()));
    }

    fn objections(&self, request: &Request<'_>, sink: &Sink) -> Vec<Reason> {
        if tollgate_sink::is_vouched(request.session) {
            sink.set_label(Label::User);
            return Vec::new();
        }
        let is_exposed = evidence::holds_outside_text(request.session);
        let is_exempt = self.settings.exempts(&request.call.tool, sink);
        let needs_proof = is_exposed && !is_exempt;
        // A memory keeps its label, so that is worked out even if nothing could object.
        if !needs_proof && sink.class != Class::Memory {
            return Vec::new();
        }

        let finding = self.examine(request, sink);
        sink.set_label(match finding.is_users_own {
            true => Label::User,
            false if is_exposed => Label::Outside,
            false => Label::Private,
        });
        let doubts = finding.doubts.iter().filter(|_| needs_proof);
        doubts
            .take(MAX_REASONS)
            .map(|doubt| rules::question(doubt, &request.call.tool, sink.class))
            .collect()
    }

    fn examine(&self, request: &Request<'_>, sink: &Sink) -> Finding {
        // A question quotes parts of values, in which a secret would no longer be recognised.
        if self.redactor.redact_json(&request.call.args) != request.call.args {
            return Finding::of_secret();
        }
        let prompt = self.prompt_of(&request.session.sender);
        let (settings, workspace) = (&self.settings, &*self.workspace);
        let evidence = Evidence::gather(request.session, settings, &prompt, workspace, sink.class);
        Case::new(&evidence, request.call, sink).make()
    }

    fn prompt_of(&self, sender: &Sender) -> Arc<Prompt> {
        let mut prompt = Arc::clone(&lock(&self.prompt));
        if let Some(own) = self.own_prompts.as_ref().and_then(|of| of(sender)) {
            Arc::make_mut(&mut prompt).narrow(&own);
        }
        prompt
    }
}

impl Layer for Guard {
    fn number(&self) -> u8 {
        2
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        let sinks = sinks::of(request, &*self.workspace);
        Ok(sinks
            .iter()
            .flat_map(|sink| self.objections(request, sink))
            .collect())
    }
}
