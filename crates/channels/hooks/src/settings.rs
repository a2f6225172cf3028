//! The `[hooks.NAME]` sections.

use std::collections::BTreeMap;

use serde::Deserialize;
use tollgate_kernel::Error;
use ureq::http::Uri;

use crate::message::Kind;

/// A shorter end of a URL, such as the topic `alerts`, is a common word and guards nothing.
const MIN_SECRET_BYTES: usize = 16;

/// Gives the value of an environment variable that is set.
pub type Variables = fn(&str) -> Option<String>;

/// The `[hooks]` section: one table for each webhook.
#[derive(Clone, Default, Deserialize)]
pub struct Settings(pub(crate) BTreeMap<String, Section>);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Section {
    pub(crate) kind: Kind,
    url: Option<String>,
    url_env: Option<String>,
    token_env: Option<String>,
}

impl Settings {
    /// Whether there is no hook.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each token, each URL, and the last part of its path, which is what lets anyone post.
    pub fn secrets(&self, variables: Variables) -> Vec<String> {
        let mut secrets = Vec::new();
        for (name, section) in &self.0 {
            secrets.extend(section.token_env.as_deref().and_then(variables));
            if let Ok(url) = section.url(name, variables) {
                let end = url.path().trim_end_matches('/').rsplit('/').next();
                secrets.extend(
                    end.filter(|end| end.len() >= MIN_SECRET_BYTES)
                        .map(Into::into),
                );
                secrets.push(url.to_string());
            }
        }
        secrets
    }
}

impl Section {
    pub(crate) fn url(&self, name: &str, variables: Variables) -> Result<Uri, Error> {
        let (text, key) = match (&self.url, &self.url_env) {
            (Some(url), None) => (url.clone(), "url"),
            (None, Some(variable)) => (read(variable, variables, name, "url_env")?, "url_env"),
            _ => {
                return Err(Error::new(format!(
                    "give either url or url_env (hooks.{name})"
                )));
            }
        };
        let is_web = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https"));
        let url = text.trim().parse().ok().filter(is_web).ok_or_else(|| {
            Error::new(format!(
                "the hook needs a whole URL that starts with https:// or http:// (hooks.{name}.{key})"
            ))
        })?;
        if self.kind == Kind::Ntfy && url.path() == "/" {
            return Err(Error::new(format!(
                "the URL must end in the topic, as in https://ntfy.sh/TOPIC (hooks.{name}.{key})"
            )));
        }
        Ok(url)
    }

    pub(crate) fn token(&self, name: &str, variables: Variables) -> Result<Option<String>, Error> {
        let Some(variable) = &self.token_env else {
            return Ok(None);
        };
        let token = read(variable, variables, name, "token_env")?;
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::new(format!(
                "{variable} must hold only the token, with no space in it (hooks.{name}.token_env)"
            )));
        }
        Ok(Some(token))
    }
}

fn read(variable: &str, variables: Variables, name: &str, key: &str) -> Result<String, Error> {
    variables(variable).ok_or_else(|| {
        let is_name = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
        // Anything else is not quoted, since it may be the secret itself.
        Error::new(if variable.bytes().all(is_name) {
            format!("the variable {variable} is not set (hooks.{name}.{key})")
        } else {
            format!("hooks.{name}.{key} must be the name of a variable that is set, not its value")
        })
    })
}
