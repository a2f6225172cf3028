//! A Chat Completions request, as a prompt and the history that the client claims.

use std::fmt;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use tollgate_inbox::HistoryMessage;

use super::footer::without_footer;
use crate::error::ApiError;

/// Other fields, such as `model`, `tools`, `temperature` and `user`, are the operator's to choose,
/// and are ignored.
#[derive(Deserialize)]
pub(super) struct Request {
    messages: Vec<RequestMessage>,
    pub(super) stream: Option<bool>,
    pub(super) stream_options: Option<StreamOptions>,
    n: Option<u32>,
}

#[derive(Deserialize)]
pub(super) struct StreamOptions {
    pub(super) include_usage: Option<bool>,
}

#[derive(Deserialize)]
struct RequestMessage {
    role: Role,
    content: Option<Content>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    #[serde(alias = "developer")]
    System,
    User,
    Assistant,
    #[serde(alias = "function")]
    Tool,
}

enum Content {
    Text(String),
    Parts(Vec<Part>),
}

/// `#[serde(untagged)]` would first build a tree of whatever was sent, at many times its size.
impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a message's content, which must be a string or a list of parts")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Content, E> {
        Ok(Content::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, parts: A) -> Result<Content, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(parts)).map(Content::Parts)
    }
}

#[derive(Deserialize)]
struct Part {
    r#type: String,
    text: Option<String>,
}

/// What a request says.
pub(super) struct Chat {
    pub(super) instructions: Option<String>,
    pub(super) history: Vec<HistoryMessage>,
    pub(super) prompt: String,
}

impl Request {
    pub(super) fn chat(self) -> Result<Chat, ApiError> {
        if self.n.is_some_and(|n| n != 1) {
            return Err(ApiError::bad_request(
                "n must be 1, since each answer would run its own tool calls",
            ));
        }
        let mut instructions = Vec::new();
        let mut history = Vec::new();
        for RequestMessage { role, content } in self.messages {
            let text = content.map_or(Ok(String::new()), Content::text)?;
            match role {
                Role::System => instructions.push(text),
                Role::User if !text.trim().is_empty() => history.push(HistoryMessage::User(text)),
                Role::User => return Err(ApiError::bad_request("a user's message is empty")),
                // A transcript starts with the user, so a client's greeting is left out.
                Role::Assistant if history.is_empty() || without_footer(&text).is_empty() => {}
                Role::Assistant => history.push(answer(without_footer(&text))),
                Role::Tool => {
                    return Err(ApiError::bad_request(
                        "tools run on the gateway, so it takes no tool results",
                    ));
                }
            }
        }
        let Some(HistoryMessage::User(prompt)) = history.pop() else {
            return Err(ApiError::bad_request(
                "the last of the messages must be the user's",
            ));
        };
        Ok(Chat {
            instructions: (!instructions.is_empty()).then(|| instructions.join("\n\n")),
            history,
            prompt,
        })
    }
}

impl Content {
    fn text(self) -> Result<String, ApiError> {
        let text = |part: Part| {
            part.text.ok_or_else(|| {
                ApiError::bad_request(format!("only text is supported, not {:?}", part.r#type))
            })
        };
        match self {
            Self::Text(text) => Ok(text),
            Self::Parts(parts) => Ok(parts
                .into_iter()
                .map(text)
                .collect::<Result<Vec<_>, _>>()?
                .join("\n")),
        }
    }
}

pub(super) fn answer(text: &str) -> HistoryMessage {
    HistoryMessage::Assistant { text: text.into() }
}
