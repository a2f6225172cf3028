//! One node's server, and the only code that sends its credentials.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use tollgate_kernel::{Error, Redactor};
use tollgate_link::{Address, OAuth};
use tollgate_text::visible_line;
use ureq::config::ConfigBuilder;
use ureq::http::header::{AUTHORIZATION, LOCATION};
use ureq::http::{HeaderMap, Method, Request, Response, StatusCode};
use ureq::typestate::AgentScope;
use ureq::{Agent, Body, Proxy};
use url::Url;

use crate::credentials::Credentials;
use crate::{oauth, settings};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 3;
const MAX_QUOTED_CHARS: usize = 300;

pub(crate) struct Server {
    pub(crate) name: String,
    pub(crate) url: Url,
    pub(crate) oauth: OAuth,
    pub(crate) credentials: Credentials,
    headers: HeaderMap,
}

/// A request before the node's own headers are added.
pub(crate) struct Outgoing<'a> {
    pub(crate) method: Method,
    pub(crate) headers: HeaderMap,
    pub(crate) body: &'a str,
}

impl Server {
    pub(crate) fn new(address: Address<'_>, state: &Path) -> Result<Self, Error> {
        let credentials = Credentials::new(address, state)?;
        settings::check_oauth(address, credentials.fixed_token().is_some())?;
        Ok(Self {
            name: address.name.into(),
            url: settings::url(address)?,
            oauth: address.oauth.cloned().unwrap_or_default(),
            headers: settings::plain_headers(address)?,
            credentials,
        })
    }

    /// A client for this server. With no `limit` on a whole request, its owner must shut it down.
    pub(crate) fn agent(&self, limit: Option<Duration>) -> Result<Agent, Error> {
        let config = config(proxy(&self.url)?).timeout_global(limit);
        Ok(tollgate_net::agent(config.build()))
    }

    /// Sends a request with the credentials. A request that gets 401 was not carried out, so it is
    /// sent once more after a refresh.
    pub(crate) fn send(
        &self,
        agent: &Agent,
        request: &Outgoing<'_>,
    ) -> Result<Response<Body>, Error> {
        let token = self.access_token(None)?;
        let mut response = self.send_with(token.as_deref(), agent, request)?;
        if response.status() == StatusCode::UNAUTHORIZED
            && token.is_some()
            && let Some(fresh) = self.access_token(token.as_deref())?
        {
            response = self.send_with(Some(&fresh), agent, request)?;
        }
        Ok(response)
    }

    /// Follows a redirect only within the origin, as from `/mcp` to `/mcp/`.
    pub(crate) fn send_with(
        &self,
        token: Option<&str>,
        agent: &Agent,
        request: &Outgoing<'_>,
    ) -> Result<Response<Body>, Error> {
        let mut headers = self.headers.clone();
        headers.extend(request.headers.clone());
        self.credentials.add_variables(&mut headers)?;
        if let Some(token) = token.and_then(|it| settings::header_value(&format!("Bearer {it}"))) {
            headers.insert(AUTHORIZATION, token);
        }
        let mut url = self.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = run(agent, &request.method, &url, &headers, request.body)?;
            if !matches!(response.status().as_u16(), 307 | 308) {
                return Ok(response);
            }
            url = self.redirected(&url, &response)?;
        }
        Err(Error::new(format!(
            "it redirects more than {MAX_REDIRECTS} times"
        )))
    }

    /// A server's words, fit for an error message.
    pub(crate) fn quote(&self, words: &str) -> String {
        let words = self.credentials.sent.secrets().redact(words);
        let words = Vec::from_iter(words.split_whitespace()).join(" ");
        visible_line(&format!("{words:.MAX_QUOTED_CHARS$}"))
    }

    fn access_token(&self, refused: Option<&str>) -> Result<Option<String>, Error> {
        match self.credentials.fixed_token() {
            Some(_) => Ok(None),
            None => oauth::access_token(self, refused),
        }
    }

    fn redirected(&self, from: &Url, response: &Response<Body>) -> Result<Url, Error> {
        let location = header(response, LOCATION.as_str()).and_then(|to| from.join(to).ok());
        let to = location.ok_or_else(|| Error::new("it redirects, and does not say where to"))?;
        if to.origin() != self.url.origin() {
            return Err(Error::new(format!(
                "it redirects to another site, {}, which was not sent anything; if you trust that \
                 one, put it in nodes.{}.url",
                self.quote(&origin(&to)),
                self.name
            )));
        }
        Ok(to)
    }
}

pub(crate) fn proxy(url: &Url) -> Result<Option<Proxy>, Error> {
    tollgate_net::proxy(&url.as_str().parse().map_err(Error::new)?)
}

pub(crate) fn config(proxy: Option<Proxy>) -> ConfigBuilder<AgentScope> {
    tollgate_net::config(proxy)
        // A server that compresses a stream holds its pieces back.
        .accept_encoding("identity")
        .timeout_connect(Some(CONNECT_TIMEOUT))
}

/// One request. Its error names only the origin, since the rest of a URL may hold a key.
pub(crate) fn run(
    agent: &Agent,
    method: &Method,
    url: &Url,
    headers: &HeaderMap,
    body: &str,
) -> Result<Response<Body>, Error> {
    let request = Request::builder().method(method).uri(url.as_str());
    let mut request = request.body(()).map_err(Error::new)?;
    request.headers_mut().clone_from(headers);
    let response = match *method {
        Method::POST => agent.run(request.map(|()| body)),
        _ => agent.run(request),
    };
    response.map_err(|error| {
        let cause = error.to_string();
        let fix = match cause.contains("certificate") {
            true => "; name a private authority's certificate in SSL_CERT_FILE",
            false => "",
        };
        Error::new(format!("no answer from {}: {cause}{fix}", origin(url)))
    })
}

pub(crate) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

pub(crate) fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// The body up to `limit` bytes, or as much as arrives before it breaks off.
pub(crate) fn start_of(response: Response<Body>, limit: usize) -> String {
    let mut bytes = Vec::new();
    let mut reader = response.into_body().into_reader().take(limit as u64);
    _ = reader.read_to_end(&mut bytes);
    tollgate_text::without_bom(&String::from_utf8_lossy(&bytes)).into()
}
