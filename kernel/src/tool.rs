//! What a family of tools implements.

use serde_json::{Map, Value};

use crate::{Call, Cancel, Effect, Error, Exit, Image, Permit, Risk, Source};

/// A tool as a model sees it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Spec {
    /// The name to call it by.
    pub name: String,
    /// One or two short sentences: every request carries them.
    pub description: String,
    /// A JSON Schema for the arguments.
    pub schema: Value,
    /// True only if no call to it can change anything.
    pub read_only: bool,
    /// False only if no call to it can overwrite or remove anything.
    pub destructive: bool,
    /// True only if making the same call again changes nothing more.
    pub idempotent: bool,
}

impl Spec {
    /// A tool that may change things.
    pub fn new(name: impl Into<String>, description: impl Into<String>, schema: Value) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            schema,
            read_only: false,
            destructive: true,
            idempotent: false,
        }
    }

    /// Marks a tool that only reads.
    pub fn read_only(self) -> Self {
        Self {
            read_only: true,
            destructive: false,
            idempotent: true,
            ..self
        }
    }
}

/// What a call would do.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Plan {
    /// How much harm it could do.
    pub risk: Risk,
    /// Everything that it would touch.
    pub effects: Vec<Effect>,
    /// Who will have written its output.
    pub source: Source,
}

impl Plan {
    /// A plan whose output counts as outside text.
    pub fn new(risk: Risk, effects: Vec<Effect>) -> Self {
        Self {
            risk,
            effects,
            source: Source::Outside,
        }
    }

    /// Marks a plan whose output holds only the tool's own words.
    pub fn own_words(self) -> Self {
        Self {
            source: Source::Runtime,
            ..self
        }
    }
}

/// What a tool gave back.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Output {
    /// The result; for a process, its standard output.
    pub value: String,
    /// Pictures to show the model with it.
    pub images: Vec<Image>,
    /// Set when it failed but has output worth keeping.
    pub error: Option<String>,
    /// Set when a process ran.
    pub exit: Option<Exit>,
    /// What the runtime itself can vouch for, by name. The model is not shown these.
    pub facts: Map<String, Value>,
}

impl Output {
    /// A success.
    pub fn new(value: impl Into<String>) -> Self {
        Self {
            value: value.into(),
            ..Self::default()
        }
    }
}

/// One or more tools that share their state and settings.
pub trait Toolset: Send + Sync {
    /// The tools to offer the model.
    fn specs(&self, cancel: &Cancel) -> Vec<Spec>;

    /// The schema of one tool's arguments.
    fn schema(&self, tool: &str, cancel: &Cancel) -> Option<Value> {
        self.specs(cancel)
            .into_iter()
            .find(|spec| spec.name == tool)
            .map(|spec| spec.schema)
    }

    /// Whether calls to `tool` belong here.
    fn owns(&self, tool: &str) -> bool;

    /// Says what the call would do. It must be pure: it runs before any layer has admitted the
    /// caller.
    fn plan(&self, call: &Call) -> Result<Plan, Error>;

    /// What to show an approver in place of the raw arguments. Asked only when no layer blocks, so
    /// it may read.
    fn preview(&self, _call: &Call) -> Option<String> {
        None
    }

    /// Does what the permit allows.
    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error>;

    /// Puts whatever outlasts a call, such as a pin that is on, in its safe state. Later calls must
    /// still work.
    fn halt(&self) {}
}
