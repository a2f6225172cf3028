//! OpenAI's API, and the servers that speak it.
#![cfg(feature = "openai")]

use std::sync::Arc;

use tollgate_kernel::{Error, Provider};
use tollgate_openai::{BASE_URL, DEFAULT_MODEL, KEY_ENV, OpenAiResponses, prefers_responses};

use super::endpoint::{Vendor, endpoint};
use crate::runtime::{Component, Runtime};
use crate::settings::ProviderKind;

const VENDOR: Vendor = Vendor {
    url: BASE_URL,
    model: DEFAULT_MODEL,
    key_variable: KEY_ENV,
};

pub(super) struct OpenAi;

impl Component for OpenAi {
    fn provider(
        &self,
        runtime: &Runtime,
        kind: ProviderKind,
    ) -> Result<Option<Arc<dyn Provider>>, Error> {
        if !matches!(kind, ProviderKind::Openai | ProviderKind::OpenaiResponses) {
            return Ok(None);
        }
        let endpoint = endpoint(runtime, &VENDOR)?;
        if kind == ProviderKind::OpenaiResponses || prefers_responses(&endpoint.base_url) {
            return Ok(Some(Arc::new(OpenAiResponses::new(endpoint)?)));
        }
        let provider = tollgate_openai::OpenAi::new(endpoint)?;
        Ok(Some(Arc::new(provider)))
    }
}
