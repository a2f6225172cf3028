//! What a layer implements, and what the layers decide together.

use crate::{Call, Cancel, Effect, Error, Kind, Plan, Reason, Risk, Sender, Session};

/// One step of the cascade.
pub trait Layer: Send + Sync {
    /// Its place in the cascade, from 1 to 6. Layers may share a number.
    fn number(&self) -> u8;

    /// Whether it takes charge of this kind of effect. An effect that no layer guards is blocked.
    fn guards(&self, _kind: &Kind) -> bool {
        false
    }

    /// Refuses a sender. Asked before each request to the model, and for each call.
    fn admit(&self, _sender: &Sender) -> Result<(), Error> {
        Ok(())
    }

    /// Judges one call. An error is a block.
    ///
    /// It is asked again after an approval, so it must not count calls.
    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error>;
}

/// A call as the layers see it.
#[non_exhaustive]
pub struct Request<'a> {
    /// The sender, the ledger and the mark of outside text.
    pub session: &'a Session,
    /// The call itself.
    pub call: &'a Call,
    /// Whether any toolset owns the tool. An unknown tool has high risk.
    pub known: bool,
    /// The higher of the tool's own risk and the caller's.
    pub risk: Risk,
    /// Everything that the call would touch.
    pub effects: &'a [Effect],
    /// For a layer that has to wait for its answer.
    pub cancel: &'a Cancel,
}

impl Request<'_> {
    /// The effects of one kind.
    pub fn effects_of(&self, kind: Kind) -> impl Iterator<Item = &Effect> {
        self.effects
            .iter()
            .filter(move |effect| effect.kind == kind)
    }
}

/// A layer's answer. A layer with rule ids collects its [`Reason`]s into one.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// No objection.
    Pass,
    /// Only if a person agrees, for this reason in plain text.
    Ask(String),
    /// Never, for this reason in plain text.
    Block(String),
    /// The objections of the layer's rules. With none, the call passes.
    Because(Vec<Reason>),
}

impl Verdict {
    pub(crate) fn into_reasons(self) -> Vec<Reason> {
        match self {
            Self::Pass => Vec::new(),
            Self::Ask(text) => vec![Reason::ask("custom", &text, &text)],
            Self::Block(text) => vec![Reason::block("custom", &text, &text)],
            Self::Because(reasons) => reasons,
        }
    }
}

impl FromIterator<Reason> for Verdict {
    fn from_iter<Reasons: IntoIterator<Item = Reason>>(reasons: Reasons) -> Self {
        Self::Because(reasons.into_iter().collect())
    }
}

/// A call's way through the cascade.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Decision {
    /// What was judged.
    pub plan: Plan,
    /// The numbers of the layers that the call reached, in order.
    pub layers: Vec<u8>,
    /// Their objections, in order. The first block is the last entry.
    pub reasons: Vec<Reason>,
}

impl Decision {
    /// The reason that blocks the call, if one does.
    pub fn blocker(&self) -> Option<&Reason> {
        self.reasons.last().filter(|reason| reason.blocks)
    }

    /// The layer that blocks the call, and its message.
    pub fn block(&self) -> Option<(u8, &str)> {
        let reason = self.blocker()?;
        Some((reason.layer, &reason.message))
    }

    /// Adds one layer's reasons, up to the first block, and each only once.
    pub(crate) fn add(&mut self, layer: u8, reasons: Vec<Reason>) {
        for reason in reasons {
            let reason = Reason { layer, ..reason };
            if self.blocker().is_none() && !self.reasons.contains(&reason) {
                self.reasons.push(reason);
            }
        }
    }
}
