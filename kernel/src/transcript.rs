//! The model's history, and how it is cut to fit.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Call, Reasoning};

/// A call and its result. They are one value, so no trimming or crash can part them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exchange {
    /// The call as the model made it, with an id that is unique in the transcript.
    pub call: Call,
    /// What the model is told. Until the call ends, that its outcome is unknown.
    pub result: String,
    /// Whether the call succeeded.
    pub ok: bool,
}

/// One entry of a transcript.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Message {
    /// What the person said. It opens a turn.
    User(String),
    /// What the runtime told the model, such as a correction. Providers send it in the user's role.
    Notice(String),
    /// One reply of the model.
    #[non_exhaustive]
    Assistant {
        /// Its text, which may be empty.
        text: String,
        /// Its calls, with their results.
        exchanges: Vec<Exchange>,
        /// What its provider wants back.
        reasoning: Option<Reasoning>,
    },
}

impl Message {
    /// A reply of the model's that makes no call.
    pub fn assistant(text: impl Into<String>, reasoning: Option<Reasoning>) -> Self {
        Self::Assistant {
            text: text.into(),
            exchanges: Vec::new(),
            reasoning,
        }
    }

    fn bytes(&self) -> usize {
        const FRAMING: usize = 64;
        match self {
            Self::User(text) | Self::Notice(text) => FRAMING + text.len(),
            Self::Assistant {
                text,
                exchanges,
                reasoning,
            } => {
                let calls = exchanges
                    .iter()
                    .map(|one| FRAMING + text_bytes(&one.call.args) + one.result.len());
                let reasoning = reasoning
                    .as_ref()
                    .map_or(0, |reasoning| text_bytes(&reasoning.data));
                FRAMING + text.len() + reasoning + calls.sum::<usize>()
            }
        }
    }

    pub(crate) fn exchanges_mut(&mut self) -> &mut [Exchange] {
        if let Self::Assistant { exchanges, .. } = self {
            exchanges
        } else {
            &mut []
        }
    }
}

/// About the size of a JSON value, without writing it out.
pub(crate) fn text_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(text_bytes).sum(),
        Value::Object(map) => map
            .iter()
            .map(|(key, item)| key.len() + text_bytes(item))
            .sum(),
        _ => 8,
    }
}

pub(crate) fn bytes(messages: &[Message]) -> usize {
    messages.iter().map(Message::bytes).sum()
}

/// Drops the oldest whole turns while the rest is over `budget` bytes. The last turn always stays.
pub(crate) fn recent_turns(mut messages: &[Message], budget: usize) -> &[Message] {
    let mut size = bytes(messages);
    while size > budget {
        let Some(next) = messages
            .iter()
            .skip(1)
            .position(|message| matches!(message, Message::User(_)))
        else {
            break;
        };
        let (dropped, rest) = messages.split_at(next + 1);
        (size, messages) = (size - bytes(dropped), rest);
    }
    messages
}

/// The most useful part that fits `budget` bytes: old turns go first, then old steps, then the ends
/// of results.
pub(crate) fn fit(transcript: &[Message], budget: usize) -> Vec<Message> {
    let mut kept = recent_turns(transcript, budget).to_vec();
    let last_step = kept
        .iter()
        .rposition(|message| matches!(message, Message::Assistant { .. }))
        .unwrap_or(0);
    for _ in 1..last_step {
        if bytes(&kept) > budget {
            kept.remove(1);
        }
    }
    let excess = bytes(&kept).saturating_sub(budget);
    let results: Vec<&mut Exchange> = kept.iter_mut().flat_map(Message::exchanges_mut).collect();
    let room = results
        .iter()
        .map(|one| one.result.len())
        .sum::<usize>()
        .saturating_sub(excess);
    let share = (room / results.len().max(1)).max(256);
    for Exchange { result, .. } in results
        .into_iter()
        .filter(|one| excess > 0 && one.result.len() > share)
    {
        const NOTICE: &str = "\n[the rest was left out to fit the context; ask for less at a time]";
        result.truncate(result.floor_char_boundary(share - NOTICE.len()));
        result.push_str(NOTICE);
    }
    kept
}

/// Gives each call an id that the transcript does not hold yet. An exact repeat under one id counts
/// once.
pub(crate) fn open_exchanges(transcript: &mut [Message], calls: &[Call]) -> Vec<Exchange> {
    let earlier = transcript.iter_mut().flat_map(Message::exchanges_mut);
    let mut taken: std::collections::BTreeSet<String> =
        earlier.map(|one| one.call.id.clone()).collect();
    let mut exchanges = Vec::new();
    for (index, call) in calls.iter().enumerate() {
        if !call.id.is_empty() && calls.iter().take(index).any(|earlier| earlier == call) {
            continue;
        }
        // Nine letters and digits is the one form that every known server accepts.
        let spare = (taken.len()..).map(|number| format!("tg{number:07}"));
        let id = std::iter::once(call.id.clone())
            .chain(spare)
            .find(|id| !id.is_empty() && !taken.contains(id));
        let call = Call {
            id: id.unwrap_or_default(),
            ..call.clone()
        };
        taken.insert(call.id.clone());
        exchanges.push(Exchange {
            call,
            result: "Error: interrupted, outcome unknown".into(),
            ok: false,
        });
    }
    exchanges
}
