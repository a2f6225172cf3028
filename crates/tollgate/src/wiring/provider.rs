//! Picks the model.

use std::sync::Arc;

use tollgate_kernel::{Error, Provider};
use tollgate_replay::Replay;
use tollgate_text::Secrets;

use super::secret_in;
use crate::Config;
use crate::config::{ProviderKind, read_text};

pub(super) const KEY_VARIABLES: [&str; 2] = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"];

/// How long a small machine may take to read a long prompt, while its server keeps the connection
/// alive.
#[cfg(any(feature = "openai", feature = "anthropic"))]
const SLOW_PROMPT: std::time::Duration = std::time::Duration::from_secs(30 * 60);

const NO_MODEL: &str =
    "no model is chosen. Set ANTHROPIC_API_KEY or OPENAI_API_KEY to use a hosted one,
or name a local server: tollgate run --base-url http://127.0.0.1:11434/v1 --model NAME,
or fill in [provider] in the config, which `tollgate init` writes if there is none.";

impl Config {
    #[cfg_attr(
        not(any(feature = "openai", feature = "anthropic")),
        expect(unused_variables, reason = "no server")
    )]
    pub(crate) fn provider(&self, secrets: &Secrets) -> Result<Arc<dyn Provider>, Error> {
        match self.provider_kind()? {
            #[cfg(feature = "openai")]
            ProviderKind::Openai => {
                use tollgate_openai::{BASE_URL, DEFAULT_MODEL, KEY_ENV, OpenAi};
                Ok(Arc::new(OpenAi::new(self.endpoint(
                    BASE_URL,
                    DEFAULT_MODEL,
                    KEY_ENV,
                    secrets,
                )?)?))
            }
            #[cfg(feature = "anthropic")]
            ProviderKind::Anthropic => {
                use tollgate_anthropic::{Anthropic, BASE_URL, DEFAULT_MODEL, KEY_ENV};
                Ok(Arc::new(Anthropic::new(self.endpoint(
                    BASE_URL,
                    DEFAULT_MODEL,
                    KEY_ENV,
                    secrets,
                )?)?))
            }
            #[cfg(not(feature = "openai"))]
            ProviderKind::Openai => Err(crate::image::lacks("this provider", "openai")),
            #[cfg(not(feature = "anthropic"))]
            ProviderKind::Anthropic => Err(crate::image::lacks("this provider", "anthropic")),
            ProviderKind::Replay => {
                let missing = || {
                    Error::new(
                        "the replay provider needs a recording: provider.file, or --replay FILE",
                    )
                };
                let file = self.locate(self.sections.provider.file.as_deref().ok_or_else(missing)?);
                Ok(Arc::new(Replay::parse(
                    &file.display().to_string(),
                    &read_text(&file, "the recording")?,
                )?))
            }
        }
    }

    /// The kind that was named, else the one that the other settings or a key in the environment
    /// point to.
    pub(crate) fn provider_kind(&self) -> Result<ProviderKind, Error> {
        let settings = &self.sections.provider;
        let [anthropic_key, openai_key] =
            KEY_VARIABLES.map(|variable| secret_in(variable).is_some());
        match settings.kind {
            Some(kind) => Ok(kind),
            None if settings.file.is_some() => Ok(ProviderKind::Replay),
            None if settings.base_url.is_some() => Ok(ProviderKind::Openai),
            // A key that the operator named could be anybody's; guessing would send it to the wrong
            // service.
            None if settings.api_key_env.is_some() => {
                Err(Error::new("provider.api_key_env needs provider.kind"))
            }
            None if anthropic_key && (cfg!(feature = "anthropic") || !openai_key) => {
                Ok(ProviderKind::Anthropic)
            }
            None if openai_key => Ok(ProviderKind::Openai),
            None => Err(Error::new(NO_MODEL)),
        }
    }

    #[cfg(any(feature = "openai", feature = "anthropic"))]
    fn endpoint(
        &self,
        home_url: &str,
        home_model: &str,
        home_key: &str,
        secrets: &Secrets,
    ) -> Result<tollgate_wire::Endpoint, Error> {
        let settings = &self.sections.provider;
        let url = settings.base_url.as_deref().unwrap_or(home_url);
        let (at_home, is_local) = (
            tollgate_wire::is_service(url, home_url),
            tollgate_wire::is_local(url),
        );
        let no_model =
            || Error::new("name the model that this server should use: --model, or provider.model");
        let model = settings
            .model
            .as_deref()
            .or(at_home.then_some(home_model))
            .ok_or_else(no_model)?;
        let required = |variable: &str| {
            secret_in(variable).ok_or_else(|| {
                Error::new(format!(
                    "set {variable} to the API key (provider.api_key_env)"
                ))
            })
        };

        let mut endpoint = tollgate_wire::Endpoint::new(url.into(), model.into());
        // Unless the operator names it, a service's key goes only to that service or to this
        // machine.
        endpoint.api_key = match settings.api_key_env.as_deref() {
            _ if at_home => Some(required(
                settings.api_key_env.as_deref().unwrap_or(home_key),
            )?),
            Some(variable) if is_local => secret_in(variable),
            Some(variable) => Some(required(variable)?),
            None => secret_in(home_key).filter(|_| is_local),
        };
        endpoint.max_output_tokens = settings.max_output_tokens.map(std::num::NonZeroU32::get);
        endpoint.text_calls = settings.text_calls;
        match settings.timeout_secs {
            Some(seconds) => endpoint.timeout = std::time::Duration::from_secs(seconds.get()),
            None if !at_home => endpoint.first_output_timeout = Some(SLOW_PROMPT),
            None => {}
        }
        endpoint.max_retries = settings.max_retries.unwrap_or(endpoint.max_retries);
        endpoint.secrets = secrets.clone();
        Ok(endpoint)
    }
}
