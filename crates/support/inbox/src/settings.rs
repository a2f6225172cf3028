//! The `[serve]` section.

use std::num::{NonZeroU8, NonZeroU32, NonZeroU64};

use serde::Deserialize;
use tollgate_kernel::{Error, Sender};

use crate::CONSOLE;

/// The `[serve]` section.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    workers: Option<NonZeroU8>,
    max_queued: Option<NonZeroU32>,
    daily_tokens: Option<NonZeroU64>,
    approvers: Vec<Person>,
}

/// Someone on one channel. A bare id would make an approver of whoever has that id on any other.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "serde_json::Value")]
struct Person {
    channel: String,
    user: String,
}

impl TryFrom<serde_json::Value> for Person {
    type Error = String;

    fn try_from(entry: serde_json::Value) -> Result<Self, String> {
        match entry.as_str().and_then(|text| text.split_once(':')) {
            Some((channel, user)) if !channel.is_empty() && !user.is_empty() => Ok(Self {
                channel: channel.into(),
                user: user.into(),
            }),
            _ => Err(format!(
                "the approver {entry} needs a channel, as in \"telegram:4242\" or \"gateway:alice\""
            )),
        }
    }
}

impl Settings {
    pub(crate) fn workers(&self) -> u8 {
        self.workers.map_or(8, NonZeroU8::get)
    }

    /// The workers that one sender may fill. The rest are kept for senders with no turn running.
    pub(crate) fn shared_workers(&self) -> u8 {
        self.workers() - self.workers().div_ceil(4)
    }

    pub(crate) fn max_queued(&self) -> u32 {
        self.max_queued.map_or(256, NonZeroU32::get)
    }

    pub(crate) fn daily_tokens(&self) -> Option<u64> {
        self.daily_tokens.map(NonZeroU64::get)
    }

    pub(crate) fn has_approvers(&self) -> bool {
        !self.approvers.is_empty()
    }

    /// The ids of the listed approvers on one channel.
    pub fn approvers_on(&self, channel: &str) -> Vec<String> {
        self.approvers
            .iter()
            .filter(|person| person.channel == channel)
            .map(|person| person.user.clone())
            .collect()
    }

    /// Fails unless every question can go to `channel`.
    pub fn check_channel(&self, channel: &str, switched_on: bool) -> Result<(), Error> {
        let problem = if !switched_on {
            "is not switched on".into()
        } else if channel != CONSOLE && self.approvers_on(channel).is_empty() {
            format!("has no approver; add \"{channel}:ID\" to serve.approvers")
        } else {
            return Ok(());
        };
        Err(Error::new(format!(
            "autonomy.approver_channel is {channel:?}, which {problem}"
        )))
    }

    pub(crate) fn is_approver(&self, sender: &Sender) -> bool {
        sender
            .user
            .as_ref()
            .is_none_or(|user| self.approvers_on(&sender.channel).contains(user))
    }
}
