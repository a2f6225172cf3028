//! The headers that say who is calling, and the memory of their values for redaction.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use tollgate_kernel::Error;
use tollgate_link::Address;
use tollgate_sync::lock;
use tollgate_text::{Detector, Secrets};
use ureq::http::header::AUTHORIZATION;
use ureq::http::{HeaderMap, HeaderName};

use crate::oauth::{Grant, Store};
use crate::settings::{header_name, header_value};

/// A token that was replaced this many refreshes ago is long dead.
const MAX_REMEMBERED: usize = 256;

pub(crate) struct Credentials {
    variables: Vec<Variable>,
    client_secret_env: Option<String>,
    pub(crate) store: Store,
    pub(crate) sent: Arc<Sent>,
}

/// A header whose value is `prefix` and then that of a variable.
struct Variable {
    header: HeaderName,
    prefix: &'static str,
    name: String,
    setting: String,
}

impl Credentials {
    pub(crate) fn new(address: Address<'_>, state: &Path) -> Result<Self, Error> {
        let node = address.name;
        let mut variables = Vec::from_iter(address.token_env.map(|name| Variable {
            header: AUTHORIZATION,
            prefix: "Bearer ",
            name: name.into(),
            setting: format!("nodes.{node}.token_env"),
        }));
        for (header, name) in address.headers_env {
            let header = header_name(node, header)?;
            if variables.iter().any(|other| other.header == header) {
                return Err(Error::new(format!(
                    "nodes.{node} sets the header {header} twice; remove one"
                )));
            }
            variables.push(Variable {
                header,
                prefix: "",
                name: name.clone(),
                setting: format!("nodes.{node}.headers_env"),
            });
        }
        variables.iter().try_for_each(Variable::check_name)?;
        let credentials = Self {
            variables,
            client_secret_env: address.oauth.and_then(|it| it.client_secret_env.clone()),
            store: Store::new(state, node),
            sent: Arc::default(),
        };
        credentials.sent.remember(credentials.current());
        Ok(credentials)
    }

    /// The setting that gives the `Authorization` header, if a sign-in does not.
    pub(crate) fn fixed_token(&self) -> Option<&str> {
        let mut variables = self.variables.iter();
        let variable = variables.find(|variable| variable.header == AUTHORIZATION)?;
        Some(&variable.setting)
    }

    /// Every value that is set or stored now.
    pub(crate) fn current(&self) -> Vec<String> {
        let names = self.variables.iter().map(|variable| &variable.name);
        let values = names
            .chain(&self.client_secret_env)
            .filter_map(|it| read(it));
        let mut secrets = Vec::new();
        for value in values {
            // A server repeats the token without its scheme, such as "Bearer".
            secrets.extend(value.split_once(' ').map(|(_, token)| token.to_owned()));
            secrets.push(value);
        }
        secrets.extend(self.store.load().iter().flatten().flat_map(Grant::secrets));
        secrets
    }

    pub(crate) fn add_variables(&self, headers: &mut HeaderMap) -> Result<(), Error> {
        for variable in &self.variables {
            let Variable { name, setting, .. } = variable;
            let problem = |what| Error::new(format!("the variable {name} ({setting}) {what}"));
            let value = read(name).ok_or_else(|| problem("is not set"))?;
            let value = header_value(&format!("{}{value}", variable.prefix))
                .ok_or_else(|| problem("must hold one line of ASCII; copy it again"))?;
            headers.insert(variable.header.clone(), value);
        }
        Ok(())
    }
}

impl Variable {
    /// The error leaves the name out, since it is most likely the token itself.
    fn check_name(&self) -> Result<(), Error> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        if !self.name.is_empty() && self.name.bytes().all(is_plain) {
            return Ok(());
        }
        Err(Error::new(format!(
            "{} must hold the name of a variable, such as MY_TOKEN, and not its value",
            self.setting
        )))
    }
}

/// A variable's value. Pasting one often adds white space.
pub(crate) fn read(variable: &str) -> Option<String> {
    let value = std::env::var(variable).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The credentials that this process has used, the latest last.
#[derive(Default)]
pub(crate) struct Sent(Mutex<Vec<String>>);

impl Sent {
    pub(crate) fn remember(&self, values: Vec<String>) {
        let mut all = lock(&self.0);
        all.retain(|old| !values.contains(old));
        all.extend(values);
        let excess = all.len().saturating_sub(MAX_REMEMBERED);
        all.drain(..excess);
    }

    pub(crate) fn secrets(&self) -> Secrets {
        Secrets::new(self.values())
    }
}

impl Detector for Sent {
    fn update(&self) {}

    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        self.secrets().find(text)
    }

    fn values(&self) -> Vec<String> {
        lock(&self.0).clone()
    }
}
