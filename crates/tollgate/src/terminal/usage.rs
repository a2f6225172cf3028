//! What a turn has cost.

use std::time::Duration;

use serde_json::{Value, json};
use tollgate_kernel::{Reply, Report};

use super::draw::duration;

/// The tokens that the server counted, over all steps.
#[derive(Default)]
pub(super) struct Usage {
    input: u64,
    cached: u64,
    output: u64,
}

impl Usage {
    pub(super) fn add(&mut self, reply: &Reply) {
        let output = reply.tokens.unwrap_or(0).saturating_sub(reply.input_tokens);
        self.input = self.input.saturating_add(reply.input_tokens);
        self.cached = self.cached.saturating_add(reply.cached_tokens);
        self.output = self.output.saturating_add(output);
    }

    /// Such as `12.3k tokens in (91% cached), 410 out, 8s`.
    pub(super) fn line(&self, report: &Report, time: Duration) -> String {
        let time = duration(time);
        match self.cached.saturating_mul(100).checked_div(self.input) {
            Some(share) => format!(
                "{} tokens in ({share}% cached), {} out, {time}",
                short(self.input),
                short(self.output)
            ),
            None if report.tokens == 0 => time,
            None => format!("about {} tokens, {time}", short(report.tokens)),
        }
    }

    pub(super) fn to_json(&self, time: Duration) -> Value {
        json!({
            "input_tokens": self.input,
            "cached_tokens": self.cached,
            "output_tokens": self.output,
            "milliseconds": u64::try_from(time.as_millis()).unwrap_or(u64::MAX),
        })
    }
}

fn short(count: u64) -> String {
    match count {
        0..10_000 => count.to_string(),
        10_000..1_000_000 => format!("{}.{}k", count / 1000, count / 100 % 10),
        _ => format!("{}.{}M", count / 1_000_000, count / 100_000 % 10),
    }
}
