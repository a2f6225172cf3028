//! Posts the reply to a webhook's event to the address that the operator gave for its token.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::http::Uri;
use serde_json::json;
use tollgate_inbox::{Failure, Key, Outlet, Reply, Sent};

use crate::settings::Settings;
use crate::webhook::owner_and_conversation;

const TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Callbacks {
    /// By the sender's identity. No request can name an address.
    urls: BTreeMap<String, Uri>,
    http: ureq::Agent,
}

impl Callbacks {
    /// `None` if no token has a callback.
    pub(crate) fn new(settings: &Settings) -> Option<Self> {
        let named = settings
            .tokens
            .iter()
            .map(|(name, token)| (format!("gateway:{name}"), &token.callback_url));
        let all = named.chain([("operator".into(), &settings.callback_url)]);
        let urls: BTreeMap<_, _> = all
            .filter_map(|(owner, url)| Some((owner, url.clone()?.0)))
            .collect();
        let config = tollgate_net::config(None)
            .timeout_global(Some(TIMEOUT))
            .input_buffer_size(16 << 10)
            .output_buffer_size(16 << 10);
        (!urls.is_empty()).then(|| Self {
            urls,
            http: tollgate_net::agent(config.build()),
        })
    }
}

impl Outlet for Callbacks {
    fn reaches(&self, key: &Key) -> bool {
        self.urls.contains_key(owner_and_conversation(key).0)
    }

    fn is_chat(&self) -> bool {
        false
    }

    fn deliver(&self, key: &Key, reply: &Reply, _: usize) -> Result<Sent, Failure> {
        let (sender, conversation) = owner_and_conversation(key);
        let url = self
            .urls
            .get(sender)
            .ok_or_else(|| Failure::Never("its callback_url was removed".into()))?;
        let body = json!({
            "id": key.id(),
            "conversation": conversation,
            "sender": sender,
            "reply": reply,
        });
        let request = self
            .http
            .post(url)
            .header("idempotency-key", format!("{conversation}:{}", key.id()));
        let sent = request
            .content_type("application/json")
            .send(body.to_string());
        let response =
            sent.map_err(|error| Failure::Again(format!("the callback failed: {error}")))?;
        let reason = format!("the callback answered {}", response.status());
        let retry_after = response.headers().get("retry-after");
        let retry_after = retry_after.and_then(|value| value.to_str().ok());
        Sent::by_status(response.status().as_u16(), retry_after, reason)
    }
}
