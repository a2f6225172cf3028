//! Anthropic's API.
#![cfg(feature = "anthropic")]

use std::sync::Arc;

use tollgate_anthropic::{BASE_URL, DEFAULT_MODEL, KEY_ENV};
use tollgate_kernel::{Error, Provider};

use super::endpoint::{Vendor, endpoint};
use crate::runtime::{Component, Runtime};
use crate::settings::ProviderKind;

const VENDOR: Vendor = Vendor {
    url: BASE_URL,
    model: DEFAULT_MODEL,
    key_variable: KEY_ENV,
};

pub(super) struct Anthropic;

impl Component for Anthropic {
    fn provider(
        &self,
        runtime: &Runtime,
        kind: ProviderKind,
    ) -> Result<Option<Arc<dyn Provider>>, Error> {
        if kind != ProviderKind::Anthropic {
            return Ok(None);
        }
        let provider = tollgate_anthropic::Anthropic::new(endpoint(runtime, &VENDOR)?)?;
        Ok(Some(Arc::new(provider)))
    }
}
