//! One call of the Bot API. The token is part of every URL, so no URL leaves this file.

use std::io::Read;
use std::sync::OnceLock;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tollgate_inbox::Failure;
use tollgate_kernel::Error;
use tollgate_text::json;
use ureq::http::Uri;
use ureq::{Agent, Proxy};

/// How long Telegram may hold a poll open.
pub(crate) const POLL_SECS: u64 = 25;
const TIMEOUT: Duration = Duration::from_secs(15);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Api {
    base: Uri,
    token: String,
    proxy: Option<Proxy>,
    agent: OnceLock<Agent>,
}

/// The envelope around every answer.
#[derive(Deserialize)]
struct Envelope {
    ok: bool,
    result: Option<Box<RawValue>>,
    error_code: Option<u16>,
    #[serde(default)]
    description: String,
    parameters: Option<Box<RawValue>>,
}

/// Why a call failed.
pub(crate) struct ApiError {
    /// The API's own code, if it was the API that answered.
    pub(crate) code: Option<u16>,
    pub(crate) retry_after: Option<Duration>,
    pub(crate) reason: String,
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        let ApiError {
            code,
            retry_after,
            reason,
        } = error;
        match (retry_after, code) {
            (Some(wait), _) => Self::After(wait, reason),
            (None, Some(400 | 403)) => Self::Never(reason),
            // A refused token is among these: the reply can still go out once the operator has
            // replaced it.
            _ => Self::Again(reason),
        }
    }
}

impl Api {
    pub(crate) fn new(url: Option<&str>, token: &str) -> Result<Self, Error> {
        if !token
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || ":_-".contains(c))
        {
            return Err(Error::new(
                "the bot's token should look like 123456:ABC-xyz; copy it again \
                (telegram.token_env)",
            ));
        }
        let base = url
            .unwrap_or("https://api.telegram.org")
            .trim()
            .parse::<Uri>()
            .ok();
        let base = base.filter(|base| {
            matches!(base.scheme_str(), Some("http" | "https")) && base.query().is_none()
        });
        let base = base.ok_or_else(|| {
            Error::new("telegram.api_url must be a URL such as https://api.telegram.org")
        })?;
        Ok(Self {
            proxy: tollgate_net::proxy(&base)?,
            base,
            token: token.into(),
            agent: OnceLock::new(),
        })
    }

    /// The public part of the token.
    pub(crate) fn bot_id(&self) -> u64 {
        self.token
            .split_once(':')
            .and_then(|(id, _)| id.parse().ok())
            .unwrap_or_default()
    }

    pub(crate) fn host(&self) -> &str {
        self.base.host().unwrap_or_default()
    }

    pub(crate) fn call(&self, method: &str, body: &Value) -> Result<Value, ApiError> {
        let result = self.call_unparsed(method, body)?;
        json::parse(result.get())
            .map_err(|error| self.error(None, &format!("cannot read Telegram's answer: {error}")))
    }

    /// The result as text, for a list whose items are each held to the limits on JSON.
    pub(crate) fn call_unparsed(
        &self,
        method: &str,
        body: &Value,
    ) -> Result<Box<RawValue>, ApiError> {
        let url = format!(
            "{}/bot{}/{method}",
            self.base.to_string().trim_end_matches('/'),
            self.token
        );
        let held = Duration::from_secs(if method == "getUpdates" { POLL_SECS } else { 0 });
        let request = self
            .agent
            .get_or_init(|| self.new_agent())
            .post(url)
            .config();
        let request = request
            .timeout_global(Some(held + TIMEOUT))
            .build()
            .content_type("application/json");
        let unreachable = |error: ureq::Error| {
            self.error(None, &format!("cannot reach {}: {error}", self.host()))
        };
        let mut response = request.send(body.to_string()).map_err(unreachable)?;
        let status = response.status().as_u16();
        let bytes = response.body_mut().read_to_vec().map_err(unreachable)?;
        match serde_json::from_slice::<Envelope>(&bytes) {
            Ok(answer) if answer.ok => Ok(answer.result.unwrap_or_default()),
            Ok(answer) => Err(self.refusal(answer.error_code.unwrap_or(status), &answer)),
            Err(_) => Err(self.error(
                None,
                &format!("HTTP {status} is not the Bot API's answer (telegram.api_url)"),
            )),
        }
    }

    /// Up to `max_bytes` of the file at a path that `getFile` gave.
    pub(crate) fn download(&self, path: &str, max_bytes: usize) -> Result<Vec<u8>, ApiError> {
        let base = self.base.to_string();
        let url = format!(
            "{}/file/bot{}/{path}",
            base.trim_end_matches('/'),
            self.token
        );
        let failed = |cause: String| self.error(None, &format!("the download failed: {cause}"));
        let request = self
            .agent
            .get_or_init(|| self.new_agent())
            .get(url)
            .config();
        let request = request.timeout_global(Some(DOWNLOAD_TIMEOUT)).build();
        let response = request.call().map_err(|error| failed(error.to_string()))?;
        if !response.status().is_success() {
            return Err(failed(format!("HTTP {}", response.status())));
        }
        let mut bytes = Vec::new();
        let mut body = response.into_body().into_reader().take(max_bytes as u64);
        body.read_to_end(&mut bytes)
            .map_err(|error| failed(error.to_string()))?;
        Ok(bytes)
    }

    fn refusal(&self, code: u16, answer: &Envelope) -> ApiError {
        let parameters: Option<Value> = answer
            .parameters
            .as_ref()
            .and_then(|text| json::parse(text.get()).ok());
        let parameter = |name: &str| parameters.as_ref()?.get(name);
        let fix = match (code, parameter("migrate_to_chat_id")) {
            (_, Some(chat)) => {
                format!("; the group's id is now {chat}, so change it in the config")
            }
            (401 | 404, _) => "; check the token (telegram.token_env)".into(),
            (409, _) => "; another program is using this bot, or it has a webhook".into(),
            _ => String::new(),
        };
        let retry_after = parameter("retry_after")
            .and_then(Value::as_u64)
            .map(|secs| secs.min(86_400));
        let said = self.without_token(&answer.description);
        let error = self.error(
            Some(code),
            &format!("Telegram answered {code}, {said:.200}{fix}"),
        );
        ApiError {
            retry_after: retry_after.map(Duration::from_secs),
            ..error
        }
    }

    fn error(&self, code: Option<u16>, reason: &str) -> ApiError {
        ApiError {
            code,
            retry_after: None,
            reason: tollgate_text::visible_line(&self.without_token(reason)),
        }
    }

    /// Goes by the token's secret part, since a server that repeats the URL may escape the colon.
    fn without_token(&self, text: &str) -> String {
        text.replace(
            self.token.rsplit(':').next().unwrap_or_default(),
            "[redacted]",
        )
    }

    fn new_agent(&self) -> Agent {
        tollgate_net::agent(tollgate_net::config(self.proxy.clone()).build())
    }
}
