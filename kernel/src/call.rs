//! A tool call, and who it comes from.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Error;

/// Who a request comes from. A channel takes this from a credential, never from a message's text.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sender {
    /// The channel that the request arrived on.
    pub channel: String,
    /// The user's id on that channel, or `None` for the operator.
    pub user: Option<String>,
    /// The conversation on that channel, if it has more than one.
    pub chat: Option<String>,
}

impl Sender {
    /// The person who owns this installation.
    pub fn operator(channel: impl Into<String>) -> Self {
        Self {
            channel: channel.into(),
            user: None,
            chat: None,
        }
    }

    /// Anyone else.
    pub fn remote(
        channel: impl Into<String>,
        user: impl Into<String>,
        chat: Option<String>,
    ) -> Self {
        Self {
            channel: channel.into(),
            user: Some(user.into()),
            chat,
        }
    }

    /// `operator`, or `channel:user`. Equal ids on two channels are two people.
    pub fn identity(&self) -> String {
        match &self.user {
            Some(user) => format!("{}:{user}", self.channel),
            None => "operator".into(),
        }
    }
}

/// How much harm a call could do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Risk {
    /// It only reads.
    #[default]
    Low,
    /// It changes something.
    Medium,
    /// It may do lasting damage, or nothing is known about it.
    High,
}

/// A request to run one tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// Follows the call through its events, its question and its record. An empty one is filled in.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// A JSON object. A provider hands over anything else as it came, and the call then fails.
    pub args: Value,
    /// Raises the tool's own risk; it never lowers it.
    pub risk: Risk,
    /// Receipts that the call relies on. A model gives them as the argument `cites`.
    pub cites: Vec<String>,
}

impl Call {
    /// A call with no id that cites nothing.
    pub fn new(tool: impl Into<String>, args: Value) -> Self {
        Self {
            id: String::new(),
            tool: tool.into(),
            args,
            risk: Risk::Low,
            cites: Vec::new(),
        }
    }

    /// The arguments as a tool's own type, or an error that tells the model what is wrong with
    /// them.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        T::deserialize(&self.args)
            .map_err(|error| Error::new(format!("bad arguments for {}: {error}", self.tool)))
    }
}
