//! Layer 2: how much the agent may do without asking.

mod level;
mod rules;

use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tollgate_coverage::{Coverage, explain};
use tollgate_kernel::{Effect, Error, Kind, Layer, Reason, Request, Risk, Verdict};

pub use crate::level::Level;

/// The `[autonomy]` section, which is also a layer for which no call can be undone.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Autonomy {
    /// How much runs unasked.
    pub level: Level,
    medium_risk: MediumRisk,
    high_risk: HighRisk,
    /// Where questions go. Unset, to the channel that the request came from.
    pub approver_channel: Option<String>,
    approval_timeout_secs: Option<NonZeroU64>,
    /// The level that was given for this one run, which no role exceeds.
    #[serde(skip)]
    ceiling: Option<Level>,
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

    /// Sets the level for this one run, over the config's and as the most that a role can have.
    pub fn override_level(&mut self, level: Level) {
        self.level = level;
        self.ceiling = Some(level);
    }

    /// The same settings at a role's level.
    #[must_use]
    pub fn at(&self, level: Level) -> Self {
        Self {
            level: self.ceiling.map_or(level, |ceiling| level.min(ceiling)),
            ..self.clone()
        }
    }

    /// The same settings for the calls that a role may make unasked. Only a run that was told to
    /// change nothing holds those back.
    #[must_use]
    pub fn for_unasked_calls(&self) -> Self {
        let readonly = self.ceiling.filter(|level| *level == Level::Readonly);
        Self {
            level: readonly.unwrap_or(Level::Full),
            ..self.clone()
        }
    }

    /// The layer, knowing which calls can be undone.
    pub fn with_coverage(self, coverage: Arc<dyn Coverage>) -> impl Layer {
        WithCoverage {
            settings: self,
            coverage,
        }
    }

    /// Whether a call that can be undone is to run unasked.
    pub fn runs_what_is_covered(&self) -> bool {
        matches!(self.level, Level::Auto | Level::Full)
    }

    /// Whether this layer tells the person why a change is not covered, so that no other need.
    pub fn explains_gaps(&self) -> bool {
        self.level == Level::Auto && !matches!(self.medium_risk, MediumRisk::Allow)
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
            Level::Supervised | Level::Auto => self.judge_supervised(request),
            Level::Full => None,
        };
        Ok(objection.into_iter().collect())
    }
}

struct WithCoverage {
    settings: Autonomy,
    coverage: Arc<dyn Coverage>,
}

impl Layer for WithCoverage {
    fn number(&self) -> u8 {
        self.settings.number()
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        if self.settings.level != Level::Auto {
            return self.settings.judge(request);
        }
        let Some(mut objection) = self.settings.judge_supervised(request) else {
            return Ok(Verdict::Pass);
        };
        let gaps = self.coverage.gaps(request.effects, request.cancel);
        if gaps.is_empty() {
            return Ok(Verdict::Pass);
        }
        explain(&mut objection.message, &gaps);
        Ok(Verdict::Because(vec![objection]))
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
