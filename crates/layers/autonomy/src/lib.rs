//! Layer 2: how much the agent may do without asking.

mod rules;

use std::num::NonZeroU64;
use std::time::Duration;

use serde::Deserialize;
use tollgate_kernel::{Effect, Error, Kind, Layer, Reason, Request, Risk, Verdict};

/// The `[autonomy]` section, which is also the layer.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Autonomy {
    level: Level,
    medium_risk: MediumRisk,
    high_risk: HighRisk,
    /// Where questions go. Unset, to the channel that the request came from.
    pub approver_channel: Option<String>,
    approval_timeout_secs: Option<NonZeroU64>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Readonly,
    #[default]
    Supervised,
    Full,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum MediumRisk {
    Allow,
    #[default]
    Ask,
    Block,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum HighRisk {
    Ask,
    #[default]
    Block,
}

impl Autonomy {
    /// How long a question waits for its answer.
    pub fn approval_timeout(&self) -> Duration {
        Duration::from_secs(self.approval_timeout_secs.map_or(300, NonZeroU64::get))
    }

    fn judge_supervised(&self, request: &Request<'_>) -> Option<Reason> {
        let tool = &request.call.tool;
        let blocks_high = matches!(self.high_risk, HighRisk::Block);
        match request.risk {
            Risk::Low => None,
            Risk::Medium => match self.medium_risk {
                MediumRisk::Allow => None,
                MediumRisk::Ask => Some(rules::medium_risk(tool, false)),
                MediumRisk::Block => Some(rules::medium_risk(tool, true)),
            },
            _ if request.known => Some(rules::high_risk(tool, blocks_high)),
            _ => Some(rules::unknown_tool(tool, blocks_high)),
        }
    }
}

impl Layer for Autonomy {
    fn number(&self) -> u8 {
        2
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        let objection = match self.level {
            Level::Readonly => judge_readonly(request),
            Level::Supervised => self.judge_supervised(request),
            Level::Full => None,
        };
        Ok(objection.into_iter().collect())
    }
}

fn judge_readonly(request: &Request<'_>) -> Option<Reason> {
    let tool = &request.call.tool;
    if request.effects_of(Kind::PROCESS).next().is_some() {
        return Some(rules::readonly_process(tool));
    }
    let may_change = request.risk > Risk::Low || request.effects.iter().any(Effect::changes);
    may_change.then(|| rules::readonly_change(tool))
}
