//! The `[agent]` and `[provider]` sections, which belong to no one leaf.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use serde::Deserialize;
use tollgate_kernel::Limits;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AgentSettings {
    max_steps: Option<NonZeroU32>,
    max_tokens: Option<NonZeroU64>,
    context_tokens: Option<NonZeroUsize>,
    /// The operator's standing instructions, which go into every system prompt.
    pub(crate) instructions_file: Option<PathBuf>,
    /// Environment variables whose values are redacted, beside the runtime's own secrets.
    pub(crate) redact_env: Vec<String>,
}

impl AgentSettings {
    pub(crate) fn limits(&self) -> Limits {
        let mut limits = tollgate_context::DEFAULT_LIMITS;
        limits.max_steps = self.max_steps.map_or(limits.max_steps, NonZeroU32::get);
        limits.max_tokens = self.max_tokens.map_or(limits.max_tokens, NonZeroU64::get);
        limits.context_tokens = self
            .context_tokens
            .map_or(limits.context_tokens, NonZeroUsize::get);
        limits
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ProviderKind {
    Openai,
    OpenaiResponses,
    Anthropic,
    Replay,
}

impl ProviderKind {
    /// Its name in the config.
    pub(crate) fn name(self) -> String {
        match self {
            Self::OpenaiResponses => "openai-responses".into(),
            _ => self.feature().into(),
        }
    }

    /// The feature that provides it.
    pub(crate) fn feature(self) -> &'static str {
        match self {
            Self::Openai | Self::OpenaiResponses => "openai",
            Self::Anthropic => "anthropic",
            Self::Replay => "replay",
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ProviderSettings {
    pub(crate) kind: Option<ProviderKind>,
    pub(crate) base_url: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) api_key_env: Option<String>,
    pub(crate) max_output_tokens: Option<NonZeroU32>,
    pub(crate) text_calls: bool,
    pub(crate) images: Option<bool>,
    pub(crate) timeout_secs: Option<NonZeroU64>,
    pub(crate) max_retries: Option<u32>,
    /// The recording that `replay` plays.
    pub(crate) file: Option<PathBuf>,
}
