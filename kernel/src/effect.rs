//! What a call would do. Layers judge this, not the names of arguments.

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Redactor;

/// A kind of effect. Any crate may define one; it is blocked unless some layer guards it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kind {
    /// What is affected, such as `path` or `host`.
    pub name: Cow<'static, str>,
    /// The layer at which the call stops when no guard is present.
    pub layer: u8,
}

impl Kind {
    /// Starting a process. The detail is a [`Process`](crate::Process).
    pub const PROCESS: Self = Self::new("process", 5);
    /// Relying on the receipt that is the target. The engine adds one for each entry of `cites`.
    pub const CITATION: Self = Self::new("citation", 6);

    /// A kind whose guard belongs at `layer`.
    pub const fn new(name: &'static str, layer: u8) -> Self {
        Self {
            name: Cow::Borrowed(name),
            layer,
        }
    }
}

/// What an effect does to its target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Action {
    /// Changes nothing.
    Read,
    /// May create or change it.
    Write,
    /// Removes it.
    Delete,
}

/// One thing that a call would do.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Effect {
    /// Decides which layer guards it.
    pub kind: Kind,
    /// Whether it changes anything.
    pub action: Action,
    /// The path, command line, host or device, as a person would name it.
    pub target: String,
    #[serde(skip)]
    detail: Option<Arc<dyn Any + Send + Sync>>,
}

impl Effect {
    /// An effect with no detail.
    pub fn new(kind: Kind, action: Action, target: impl Into<String>) -> Self {
        Self {
            kind,
            action,
            target: target.into(),
            detail: None,
        }
    }

    /// Attaches what the guard needs beyond the target, such as a parsed command line.
    pub fn with_detail(self, detail: impl Any + Send + Sync) -> Self {
        Self {
            detail: Some(Arc::new(detail)),
            ..self
        }
    }

    /// The detail, if there is one of this type.
    pub fn detail<T: Any>(&self) -> Option<&T> {
        self.detail.as_deref()?.downcast_ref()
    }

    /// Whether it does more than read.
    pub fn changes(&self) -> bool {
        self.action != Action::Read
    }

    /// A copy for the record. Of the details only a process's is kept, so that a journal sees if it
    /// is confined.
    pub(crate) fn for_record(&self, redactor: &dyn Redactor) -> Self {
        let detail = self
            .detail
            .clone()
            .filter(|detail| detail.is::<crate::Process>());
        Self {
            detail,
            ..Self::new(
                self.kind.clone(),
                self.action,
                redactor.redact(&self.target),
            )
        }
    }
}
