//! What is kept of a turn, and delivered.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tollgate_kernel::{Record, Report};

use crate::call_list;

/// The most entries of [`Reply::calls`].
const MAX_CALLS: usize = 256;

/// A finished reply. All of its text is untrusted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reply {
    /// The event's heading.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heading: Option<String>,
    /// The model's answer; if there is none, why.
    pub answer: String,
    /// The runtime's own account, to go under the answer.
    pub footer: Vec<String>,
    /// Whether the turn ended without an answer, or the command was not carried out in full.
    pub failed: bool,
    /// Whether it ended at a limit, and [`Command::Continue`](crate::Command) goes on with it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    /// The model declined, and what it declined was taken out of the session.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub declined: bool,
    /// The unified diff, in the reply to [`Command::Diff`](crate::Command).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The last 256 calls as `tollgate call` prints them, without their output.
    pub calls: Vec<Value>,
    /// How many calls came before those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_calls: Option<usize>,
    /// The claims that no receipt supports.
    pub unverified: Vec<Value>,
    /// The runtime's own verdicts on tests and builds, which are also lines of the footer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub verdicts: Vec<String>,
    /// Tokens in and out.
    pub tokens: u64,
}

impl Reply {
    /// The runtime's own words, with no turn behind them.
    pub fn notice(text: impl Into<String>) -> Self {
        Self {
            answer: text.into(),
            ..Self::default()
        }
    }

    pub(crate) fn failure(text: impl Into<String>) -> Self {
        Self {
            failed: true,
            ..Self::notice(text)
        }
    }
}

impl From<&Report> for Reply {
    fn from(report: &Report) -> Self {
        let without_output = |call: &Record| {
            let mut reply = tollgate_report::reply(call);
            if let Some(fields) = reply.as_object_mut() {
                fields.retain(|name, _| name != "value" && name != "stderr");
            }
            reply
        };
        let answer = match &report.error {
            // Only the worker knows whether the session is kept, and so whether it can go on.
            Some(limit) if tollgate_report::is_paused(report) => {
                format!("The turn stopped without an answer: {limit}")
            }
            // A fixed call has put its failure in words.
            Some(_) if !report.answer.is_empty() => report.answer.clone(),
            _ => tollgate_report::answer(report),
        };
        let earlier_calls = report.calls.len().saturating_sub(MAX_CALLS);
        let calls = report.calls.iter().skip(earlier_calls);
        Self {
            heading: None,
            paused: false,
            declined: matches!(report.error, Some(tollgate_kernel::Error::Declined(_))),
            diff: None,
            answer,
            footer: call_list::shorten(tollgate_report::footer(report), &report.calls),
            failed: report.error.is_some(),
            calls: calls.map(without_output).collect(),
            earlier_calls: (earlier_calls > 0).then_some(earlier_calls),
            unverified: report
                .review
                .unverified
                .iter()
                .map(|claim| json!(claim))
                .collect(),
            verdicts: report.review.verdicts.clone(),
            tokens: report.tokens,
        }
    }
}
