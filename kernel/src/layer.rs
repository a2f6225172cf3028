//! What a layer implements, and what the layers decide together.

use crate::{Call, Cancel, Effect, Error, Kind, Plan, Risk, Sender, Session};

/// A layer's answer. A reason names the offending word or path, and the setting that governs it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// No objection.
    Pass,
    /// Only if a person agrees.
    Ask(String),
    /// Never.
    Block(String),
}

impl Verdict {
    /// The strictest of several verdicts: the first block, else all the questions as one.
    pub fn strictest(verdicts: impl IntoIterator<Item = Self>) -> Self {
        let mut questions: Vec<String> = Vec::new();
        for verdict in verdicts {
            match verdict {
                Self::Block(_) => return verdict,
                Self::Ask(reason) if !questions.contains(&reason) => questions.push(reason),
                Self::Ask(_) | Self::Pass => {}
            }
        }
        if questions.is_empty() {
            Self::Pass
        } else {
            Self::Ask(questions.join("; "))
        }
    }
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

/// One step of the cascade.
pub trait Layer: Send + Sync {
    /// Its place in the cascade, from 1 to 6. Layers may share a number.
    fn number(&self) -> u8;

    /// Whether it takes charge of this kind of effect. An effect that no layer guards is blocked.
    fn guards(&self, _kind: &Kind) -> bool {
        false
    }

    /// Refuses a sender, with the reason. Asked before each request to the model, and for each
    /// call.
    fn admit(&self, _sender: &Sender) -> Result<(), Error> {
        Ok(())
    }

    /// Judges one call. An error is a block. It is asked again after an approval, so it must not
    /// count calls.
    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error>;
}

/// What was said under one layer number.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ruling {
    /// The layer's number.
    pub layer: u8,
    /// Its answer.
    pub verdict: Verdict,
}

/// A call's way through the cascade.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Decision {
    /// What was judged.
    pub plan: Plan,
    /// The rulings in layer order. A block is always the last.
    pub rulings: Vec<Ruling>,
}

impl Decision {
    /// The layer that blocks the call, with its reason.
    pub fn block(&self) -> Option<(u8, &str)> {
        self.rulings
            .iter()
            .find_map(|ruling| match &ruling.verdict {
                Verdict::Block(reason) => Some((ruling.layer, reason.as_str())),
                _ => None,
            })
    }

    /// The layers that want a person's approval, with their reasons.
    pub fn questions(&self) -> Vec<(u8, &str)> {
        let questions = self
            .rulings
            .iter()
            .filter_map(|ruling| match &ruling.verdict {
                Verdict::Ask(reason) => Some((ruling.layer, reason.as_str())),
                _ => None,
            });
        questions.collect()
    }
}
