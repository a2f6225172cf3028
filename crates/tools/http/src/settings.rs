//! The `[http]` section.

use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use serde::Deserialize;
use tollgate_hosts::{Domain, Private};
use tollgate_kernel::Error;

use crate::credential::{Credential, Credentials};

/// The `[http]` section.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    pub(crate) allowed_domains: Vec<Domain>,
    pub(crate) unlisted_domains: Unlisted,
    pub(crate) allowed_private: Vec<Private>,
    pub(crate) proxy: Option<Proxy>,
    pub(crate) credentials: Credentials,
    timeout_secs: Option<NonZeroU32>,
    max_body_bytes: Option<NonZeroUsize>,
    max_download_bytes: Option<NonZeroU32>,
    max_output_bytes: Option<NonZeroUsize>,
}

impl Settings {
    /// The values of the credentials, which no result, record or prompt may hold.
    pub fn secrets(&self) -> Vec<String> {
        let credentials = self.credentials.all().iter();
        credentials.flat_map(Credential::secrets).collect()
    }

    /// A line for each credential. It fails if one could not be sent.
    pub fn describe_credentials(&self) -> Result<Vec<String>, Error> {
        let describe = |credential: &Credential| {
            credential.value()?;
            let line = format!("{}, for {}", credential.name, credential.origin_text());
            match self.objection(&credential.origin) {
                Some(reason) if reason.blocks => {
                    Err(Error::new(format!("{line}: {}", reason.message)))
                }
                _ => Ok(format!("{line} (not contacted)")),
            }
        };
        self.credentials.all().iter().map(describe).collect()
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_secs.map_or(30, NonZeroU32::get).into())
    }

    pub(crate) fn max_body_bytes(&self) -> usize {
        self.max_body_bytes.map_or(256 << 10, NonZeroUsize::get)
    }

    /// The end of a text whose download stopped at its limit.
    pub(crate) fn download_notice(&self) -> String {
        format!(
            "\n[the download stopped at {} bytes (http.max_download_bytes)]",
            self.max_download_bytes()
        )
    }

    pub(crate) fn max_download_bytes(&self) -> u64 {
        self.max_download_bytes
            .map_or(2 << 20, NonZeroU32::get)
            .into()
    }

    pub(crate) fn max_output_bytes(&self) -> usize {
        self.max_output_bytes.map_or(32 << 10, NonZeroUsize::get)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Unlisted {
    Allow,
    #[default]
    Ask,
    Block,
}

/// The value of `proxy`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Proxy(pub(crate) ureq::Proxy);

impl TryFrom<String> for Proxy {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        tollgate_net::parse_proxy(&url)
            .map(Self)
            .ok_or("http.proxy must be like \"http://proxy:3128\"")
    }
}
