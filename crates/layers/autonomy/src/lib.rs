//! Layer 2: how much the agent may do without asking.

use std::num::NonZeroU64;
use std::time::Duration;

use serde::Deserialize;
use tollgate_kernel::{Error, Kind, Layer, Request, Risk, Verdict};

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

    fn supervise(&self, request: &Request<'_>) -> Verdict {
        let tool = &request.call.tool;
        let high = if request.known {
            "is high risk"
        } else {
            "is not a known tool, so it counts as high risk"
        };
        let medium = |rule: &str| {
            format!("this {tool} call is medium risk (autonomy.medium_risk = \"{rule}\")")
        };
        let high = |rule: &str| format!("{tool:?} {high} (autonomy.high_risk = \"{rule}\")");
        match (request.risk, self.medium_risk, self.high_risk) {
            (Risk::Low, ..) | (Risk::Medium, MediumRisk::Allow, _) => Verdict::Pass,
            (Risk::Medium, MediumRisk::Ask, _) => Verdict::Ask(medium("ask")),
            (Risk::Medium, MediumRisk::Block, _) => Verdict::Block(medium("block")),
            (.., HighRisk::Ask) => Verdict::Ask(high("ask")),
            (.., HighRisk::Block) => Verdict::Block(high("block")),
        }
    }
}

fn only_read(request: &Request<'_>) -> Verdict {
    let fault = if request.effects_of(Kind::PROCESS).next().is_some() {
        "starts a program"
    } else if request.risk > Risk::Low || request.effects.iter().any(|effect| effect.changes()) {
        "may do more than read"
    } else {
        return Verdict::Pass;
    };
    Verdict::Block(format!(
        "{:?} {fault} (autonomy.level = \"readonly\")",
        request.call.tool
    ))
}

impl Layer for Autonomy {
    fn number(&self) -> u8 {
        2
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        Ok(match self.level {
            Level::Readonly => only_read(request),
            Level::Supervised => self.supervise(request),
            Level::Full => Verdict::Pass,
        })
    }
}
