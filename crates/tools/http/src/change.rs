//! A call of `http_request`: what is sent, and what the caller is told of the reply.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_kernel::{Action, Call, Error, Output};
use tollgate_sink::{Class, Sink};
use ureq::http::header::CONTENT_TYPE;
use ureq::http::{HeaderMap, HeaderValue, Method, StatusCode};
use url::Url;

use crate::fetch::{Page, Reply};
use crate::settings::Settings;
use crate::{headers, policy};

const METHODS: [Method; 4] = [Method::POST, Method::PUT, Method::PATCH, Method::DELETE];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Args {
    method: String,
    url: String,
    #[schemars(extend("type" = ["string", "object"]))]
    body: Option<Value>,
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    headers: Option<BTreeMap<String, Value>>,
}

/// A request that may change something, exactly as it will be sent but for its credentials.
#[derive(Clone)]
pub(crate) struct Change {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Option<String>,
}

impl Change {
    /// The request, and its description for the provenance guard.
    pub(crate) fn parse(call: &Call, settings: &Settings) -> Result<(Self, Sink), Error> {
        let args: Args = call.parse()?;
        let method = method(&args.method)?;
        let url = policy::parse(&args.url, None)?;
        let given = args.headers.unwrap_or_default().into_iter();
        let given = given.map(|(name, value)| (name, text(&value))).collect();
        let mut headers = headers::parse(&given, &settings.credentials.of(&url))?;
        let body = args.body.as_ref().map(text);
        if let Some(body) = &body {
            let limit = settings.max_body_bytes();
            if body.len() > limit {
                return Err(Error::new(format!(
                    "the body is over the limit of {limit} bytes (http.max_body_bytes)"
                )));
            }
            let is_json = !args.body.as_ref().is_some_and(Value::is_string) || spells_json(body);
            headers.entry(CONTENT_TYPE).or_insert(content_type(is_json));
        }

        let mut sink = settings.sink(Class::Request, &url);
        if let Some(body) = args.body {
            sink = sink.carrying("body", body);
        }
        if !given.is_empty() {
            sink = sink.carrying("headers", json!(given));
        }
        let change = Self {
            method,
            url,
            headers,
            body,
        };
        Ok((change, sink))
    }

    pub(crate) fn action(&self) -> Action {
        if self.method == Method::DELETE {
            Action::Delete
        } else {
            Action::Write
        }
    }

    /// The whole request, for a person to approve.
    pub(crate) fn preview(&self, settings: &Settings) -> String {
        let mut text = settings.request_line(&self.method, &self.url);
        for (name, value) in &self.headers {
            text += &format!("\n{name}: {}", value.to_str().unwrap_or_default());
        }
        match &self.body {
            Some(body) => format!("{text}\n\n{body}"),
            None => text,
        }
    }

    /// The status alone decides success. Were an unreadable body an error, a model would make the
    /// change again.
    pub(crate) fn output(&self, reply: Reply, settings: &Settings) -> Output {
        let status = reply.status;
        let body = match reply.page {
            Ok(page) => shorten(page, settings),
            Err(error) => format!("[the reply's body is left out: {error}]"),
        };
        let mut output = Output::new(match reply.location {
            Some(location) if body.is_empty() => format!("[HTTP {status}, location: {location}]"),
            Some(location) => format!("[HTTP {status}, location: {location}]\n{body}"),
            None if body.is_empty() => format!("[HTTP {status}]"),
            None => body,
        });
        let fact = status.as_u16().into();
        output.facts.insert("http_status".into(), fact);
        // With 303 a server says that it has acted, and where the result is.
        if !status.is_success() && status != StatusCode::SEE_OTHER {
            let advice = if status.is_redirection() {
                "; a change is not redirected, so check whether it was made before you go on"
            } else {
                ""
            };
            output.error = Some(format!("HTTP {status} from {}{advice}", self.url));
        }
        output
    }
}

fn method(name: &str) -> Result<Method, Error> {
    let mut methods = METHODS.into_iter();
    methods
        .find(|method| method.as_str().eq_ignore_ascii_case(name))
        .ok_or_else(|| {
            Error::new("the method must be POST, PUT, PATCH or DELETE; to read, call http_get")
        })
}

/// A string as it is, and anything else as JSON.
fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn spells_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

fn content_type(is_json: bool) -> HeaderValue {
    HeaderValue::from_static(if is_json {
        "application/json"
    } else {
        "text/plain; charset=utf-8"
    })
}

fn shorten(page: Page, settings: &Settings) -> String {
    let mut text = page.text;
    let kept = text.floor_char_boundary(settings.max_output_bytes());
    let left_out = text.len() - kept;
    text.truncate(kept);
    if left_out > 0 {
        text += &format!("\n[{left_out} bytes left out (http.max_output_bytes)]");
    }
    if page.cut {
        text += &settings.download_notice();
    }
    text
}
