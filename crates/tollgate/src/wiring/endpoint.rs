//! Which server, model and key a live provider uses.
#![cfg(any(feature = "openai", feature = "anthropic"))]

use std::num::NonZeroU32;
use std::time::Duration;

use tollgate_kernel::Error;
use tollgate_wire::Endpoint;

use crate::runtime::{Runtime, secret_in};

/// How long a small machine may take to read a long prompt, while its server keeps the connection
/// alive.
const SLOW_PROMPT: Duration = Duration::from_secs(30 * 60);

/// The defaults of the hosted service whose API a provider speaks.
pub(super) struct Vendor {
    pub(super) url: &'static str,
    pub(super) model: &'static str,
    pub(super) key_variable: &'static str,
}

pub(super) fn endpoint(runtime: &Runtime, vendor: &Vendor) -> Result<Endpoint, Error> {
    let settings = &runtime.sections().provider;
    let url = settings.base_url.as_deref().unwrap_or(vendor.url);
    let is_vendor = tollgate_wire::is_service(url, vendor.url);
    let model = match settings.model.as_deref() {
        Some(model) => model,
        None if is_vendor => vendor.model,
        None => {
            return Err(Error::new(
                "name the model that this server should use: --model, or provider.model",
            ));
        }
    };
    let mut endpoint = Endpoint::new(url.into(), model.into());
    endpoint.api_key = api_key(settings.api_key_env.as_deref(), url, vendor)?;
    endpoint.max_output_tokens = settings.max_output_tokens.map(NonZeroU32::get);
    endpoint.text_calls = settings.text_calls;
    endpoint.images = settings.images.unwrap_or(endpoint.images);
    match settings.timeout_secs {
        Some(seconds) => endpoint.timeout = Duration::from_secs(seconds.get()),
        None if !is_vendor => endpoint.first_output_timeout = Some(SLOW_PROMPT),
        None => {}
    }
    endpoint.max_retries = settings.max_retries.unwrap_or(endpoint.max_retries);
    endpoint.secrets = runtime.secrets()?;
    Ok(endpoint)
}

/// Unless the operator names its variable, a vendor's key goes only to that vendor or to this
/// machine. A server on this machine may do without one.
fn api_key(named: Option<&str>, url: &str, vendor: &Vendor) -> Result<Option<String>, Error> {
    let variable = named.unwrap_or(vendor.key_variable);
    let is_vendor = tollgate_wire::is_service(url, vendor.url);
    if !is_vendor && tollgate_wire::is_local(url) {
        return Ok(secret_in(variable));
    }
    if !is_vendor && named.is_none() {
        return Ok(None);
    }
    match secret_in(variable) {
        Some(key) => Ok(Some(key)),
        None => Err(Error::new(format!(
            "set {variable} to the API key (provider.api_key_env)"
        ))),
    }
}
