//! Picks the model.

use std::sync::Arc;

use tollgate_kernel::{Error, Provider};
use tollgate_replay::Replay;

use super::Runtime;
use super::secrets::{ANTHROPIC_KEY, OPENAI_KEY, secret_in};
use crate::features;
use crate::settings::ProviderKind;
use crate::text_file::read_text;

const NO_MODEL: &str =
    "no model is chosen. Set ANTHROPIC_API_KEY or OPENAI_API_KEY to use a hosted one,
or name a local server: tollgate run --base-url http://127.0.0.1:11434/v1 --model NAME,
or fill in [provider] in the config, which `tollgate init` writes if there is none.";

impl Runtime {
    pub(crate) fn provider(&self) -> Result<Arc<dyn Provider>, Error> {
        let kind = self.provider_kind()?;
        if kind == ProviderKind::Replay {
            return Ok(Arc::new(self.replay()?));
        }
        let provider = self.first(|component| component.provider(self, kind))?;
        provider.ok_or_else(|| features::lacks("this provider", kind.feature()))
    }

    /// Whether neither the config nor the environment says anything of a model.
    #[cfg(feature = "serve")]
    pub(crate) fn has_no_model(&self) -> bool {
        self.provider_kind() == Err(Error::new(NO_MODEL))
    }

    /// The kind that was named, else the one that the other settings or a key in the environment
    /// point to.
    pub(crate) fn provider_kind(&self) -> Result<ProviderKind, Error> {
        let settings = &self.sections().provider;
        let anthropic_key = secret_in(ANTHROPIC_KEY).is_some();
        let openai_key = secret_in(OPENAI_KEY).is_some();
        match settings.kind {
            Some(kind) => Ok(kind),
            None if settings.file.is_some() => Ok(ProviderKind::Replay),
            None if settings.base_url.is_some() => Ok(ProviderKind::Openai),
            // A key that the operator named could be anybody's; guessing would send it to the wrong
            // service.
            None if settings.api_key_env.is_some() => {
                Err(Error::new("provider.api_key_env needs provider.kind"))
            }
            None if anthropic_key && (features::has("anthropic") || !openai_key) => {
                Ok(ProviderKind::Anthropic)
            }
            None if openai_key => Ok(ProviderKind::Openai),
            None => Err(Error::new(NO_MODEL)),
        }
    }

    fn replay(&self) -> Result<Replay, Error> {
        let Some(file) = &self.sections().provider.file else {
            return Err(Error::new(
                "the replay provider needs a recording: provider.file, or --replay FILE",
            ));
        };
        let file = self.settings.locate(file);
        let recording = read_text(&file, "the recording")?;
        Replay::parse(&file.display().to_string(), &recording)
    }
}
