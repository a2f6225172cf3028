//! Credentials that the runtime adds to requests for their own origin, and the model never sees.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use tollgate_hosts::Endpoint;
use tollgate_kernel::Error;
use ureq::http::header::AUTHORIZATION;
use ureq::http::{HeaderName, HeaderValue};
use url::Url;

use crate::{headers, policy};

/// A shorter token could not be told from ordinary text, and so is not redacted.
const MIN_TOKEN_BYTES: usize = 8;
/// What RFC 3986 has a server escape in a query.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// The `[http.credentials.NAME]` sections.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Section>")]
pub(crate) struct Credentials(Vec<Credential>);

/// One credential. It holds the name of its token's variable, and never the token.
#[derive(Debug, Clone)]
pub(crate) struct Credential {
    pub(crate) name: String,
    pub(crate) origin: Url,
    pub(crate) header: HeaderName,
    form: Form,
    token_env: String,
}

/// How the token becomes the header's value.
#[derive(Debug, Clone)]
enum Form {
    Bearer,
    Basic { user: String },
    Bare,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    origin: String,
    token_env: String,
    header: Option<String>,
    user: Option<String>,
}

impl Credentials {
    pub(crate) fn all(&self) -> &[Credential] {
        &self.0
    }

    /// Those whose scheme, host and port are the URL's.
    pub(crate) fn of(&self, url: &Url) -> Vec<&Credential> {
        self.0.iter().filter(|it| it.is_for(url)).collect()
    }
}

impl TryFrom<BTreeMap<String, Section>> for Credentials {
    type Error = String;

    fn try_from(sections: BTreeMap<String, Section>) -> Result<Self, String> {
        let mut all: Vec<Credential> = Vec::new();
        for (name, section) in sections {
            let new = Credential::new(&name, section)
                .map_err(|cause| format!("http.credentials.{name}: {cause}"))?;
            let clashes = |old: &&Credential| old.is_for(&new.origin) && old.header == new.header;
            if let Some(old) = all.iter().find(clashes) {
                return Err(format!(
                    "the credentials {} and {name} set the same header for the same origin; \
                     remove one",
                    old.name
                ));
            }
            all.push(new);
        }
        Ok(Self(all))
    }
}

impl Credential {
    /// The value of its header.
    pub(crate) fn value(&self) -> Result<HeaderValue, Error> {
        let token = self.token().ok_or_else(|| self.unusable("is not set"))?;
        if token.len() < MIN_TOKEN_BYTES {
            return Err(self.unusable(&format!(
                "holds under {MIN_TOKEN_BYTES} bytes, too few to be redacted from a reply"
            )));
        }
        let text = match &self.form {
            Form::Bearer => format!("Bearer {token}"),
            Form::Basic { user } => format!("Basic {}", basic(user, &token)),
            Form::Bare => token,
        };
        let mut value = headers::value(&text)
            .ok_or_else(|| self.unusable("holds a character that a header cannot"))?;
        value.set_sensitive(true);
        Ok(value)
    }

    /// The token, in each form in which a server is likely to echo it.
    pub(crate) fn secrets(&self) -> Vec<String> {
        let mut sent = Vec::from_iter(self.token());
        if let (Form::Basic { user }, Some(token)) = (&self.form, sent.first()) {
            sent.push(basic(user, token));
        }
        let mut forms: Vec<String> = sent.iter().flat_map(|text| echoes(text)).collect();
        forms.sort();
        forms.dedup();
        forms
    }

    /// Its scheme, host and port, as text.
    pub(crate) fn origin_text(&self) -> String {
        self.origin.origin().ascii_serialization()
    }

    fn new(name: &str, section: Section) -> Result<Self, &'static str> {
        let origin = policy::parse(&section.origin, None)
            .ok()
            .filter(|url| url.path() == "/" && url.query().is_none())
            .filter(|url| Endpoint::parse(&Endpoint::of(url).to_string()).is_some())
            .ok_or("origin must be like \"https://api.example.com\", with no path or wildcard")?;
        let fits_a_variable = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        if section.token_env.is_empty() || !section.token_env.chars().all(fits_a_variable) {
            return Err("token_env takes the name of a variable, not the token");
        }
        let (header, form) = match (section.header, section.user) {
            (None, None) => (AUTHORIZATION, Form::Bearer),
            (None, Some(user)) if user.contains(':') => return Err("user cannot hold a colon"),
            (None, Some(user)) => (AUTHORIZATION, Form::Basic { user }),
            (Some(header), None) => {
                let header = header.parse().ok().filter(|it| !headers::is_reserved(it));
                let header = header.ok_or("header must be a name like \"X-Api-Key\"")?;
                (header, Form::Bare)
            }
            (Some(_), Some(_)) => return Err("give header or user, not both"),
        };
        Ok(Self {
            name: name.into(),
            origin,
            header,
            form,
            token_env: section.token_env,
        })
    }

    fn is_for(&self, url: &Url) -> bool {
        url.scheme() == self.origin.scheme() && Endpoint::of(url) == Endpoint::of(&self.origin)
    }

    /// Pasting a token often adds white space.
    fn token(&self) -> Option<String> {
        let token = std::env::var(&self.token_env).ok()?;
        Some(token.trim().to_owned()).filter(|token| !token.is_empty())
    }

    /// The variable is not quoted, since the operator may have written the token there.
    fn unusable(&self, cause: &str) -> Error {
        Error::new(format!(
            "the variable that http.credentials.{}.token_env names {cause}",
            self.name
        ))
    }
}

fn basic(user: &str, password: &str) -> String {
    BASE64_STANDARD.encode(format!("{user}:{password}"))
}

/// `text` as it is, and as JSON and URLs escape it.
fn echoes(text: &str) -> [String; 6] {
    let in_json = text.replace('\\', "\\\\").replace('"', "\\\"");
    let in_query = utf8_percent_encode(text, RESERVED).to_string();
    [
        text.into(),
        in_json.replace('/', "\\/"),
        in_json,
        in_query.replace("%2F", "/"),
        in_query.replace("%20", "+"),
        in_query,
    ]
}
