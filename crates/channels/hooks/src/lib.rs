//! Posts the reports of schedules and triggers to the webhooks that the operator has declared.
#![forbid(unsafe_code)]

mod message;
mod settings;

use std::collections::BTreeMap;
use std::time::Duration;

use tollgate_inbox::{Failure, Key, Outlet, Reply, Sent};
use tollgate_kernel::{Error, digest};
use ureq::http::Uri;

use crate::message::Kind;
pub use crate::settings::{Settings, Variables};

const TIMEOUT: Duration = Duration::from_secs(10);

/// The outlet for the channel `hook`. A URL may be a secret, so no error or log line holds one.
pub struct Hooks(BTreeMap<String, Hook>);

struct Hook {
    kind: Kind,
    url: Uri,
    token: Option<String>,
    http: ureq::Agent,
}

impl Hooks {
    /// Fails if a URL or a token is missing or malformed. It contacts nobody.
    pub fn new(settings: &Settings, variables: Variables) -> Result<Self, Error> {
        let mut hooks = BTreeMap::new();
        for (name, section) in &settings.0 {
            let url = section.url(name, variables)?;
            let config = tollgate_net::config(tollgate_net::proxy(&url)?)
                .timeout_global(Some(TIMEOUT))
                .input_buffer_size(16 << 10)
                .output_buffer_size(16 << 10);
            let hook = Hook {
                kind: section.kind,
                url,
                token: section.token(name, variables)?,
                http: tollgate_net::agent(config.build()),
            };
            hooks.insert(name.clone(), hook);
        }
        Ok(Self(hooks))
    }

    /// One line for each hook, with its host alone.
    pub fn describe(&self) -> Vec<String> {
        let line = |(name, hook): (&String, &Hook)| {
            let host = hook.url.host().unwrap_or_default();
            format!("{name}: {} at {host} (not contacted)", hook.kind.name())
        };
        self.0.iter().map(line).collect()
    }
}

impl Outlet for Hooks {
    fn reaches(&self, key: &Key) -> bool {
        self.0.contains_key(key.route().chat())
    }

    /// A report is one message, cut to fit, since each would ring a phone.
    fn deliver(&self, key: &Key, reply: &Reply, _: usize) -> Result<Sent, Failure> {
        let name = key.route().chat();
        let Some(hook) = self.0.get(name) else {
            return Err(Failure::Never(format!("there is no [hooks.{name}]")));
        };
        let message = hook.kind.message(key, reply);
        let mut request = hook.http.post(&hook.url);
        request = request.header("idempotency-key", digest(key.id()));
        for (header, value) in message.headers {
            request = request.header(header, value);
        }
        if let Some(token) = &hook.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let response = request.send(message.body).map_err(|error| {
            let host = hook.url.host().unwrap_or_default();
            Failure::Again(format!("cannot reach {host}: {}", cause(&error)))
        })?;
        let status = response.status();
        let retry_after = response.headers().get("retry-after");
        Sent::by_status(
            status.as_u16(),
            retry_after.and_then(|value| value.to_str().ok()),
            format!("the hook answered {status} (hooks.{name})"),
        )
    }
}

/// These two errors quote the URL.
fn cause(error: &ureq::Error) -> String {
    match error {
        ureq::Error::BadUri(_) | ureq::Error::RequireHttpsOnly(_) => "its URL is not valid".into(),
        error => error.to_string(),
    }
}
