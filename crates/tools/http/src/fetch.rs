//! One fetch or change, hop by hop. Each hop looks its host up once, and dials only addresses that
//! it has judged.

use std::io::{self, Read};
use std::net::SocketAddr;

use encoding_rs::{Encoding, UTF_8};
use percent_encoding::percent_decode_str;
use tollgate_hosts::{Endpoint, Lookup};
use tollgate_kernel::{Cancel, Error, Redactor};
use tollgate_sink::Label;
use tollgate_text::Secrets;
use ureq::config::Config;
use ureq::http::{Method, Request, Response, StatusCode, Uri};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;
use ureq::{Agent, Body};
use url::Url;

use crate::change::Change;
use crate::settings::Settings;
use crate::{html, policy};

/// Ends the error of a change that got no reply.
pub(crate) const UNKNOWN_OUTCOME: &str = ". It may have been carried out, and was not sent again";

const MAX_LOCATION_CHARS: usize = 2048;
const MAX_REDIRECTS: usize = 10;
/// As many as ureq takes.
const MAX_ADDRESSES: usize = 16;

/// What a server gave, as text.
pub(crate) struct Page {
    /// Where the redirects ended.
    pub(crate) url: Url,
    pub(crate) status: StatusCode,
    /// Already redacted, so that it can be cut anywhere.
    pub(crate) text: String,
    /// Whether the download stopped at its limit.
    pub(crate) cut: bool,
}

/// What a server said to a change.
pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) location: Option<String>,
    pub(crate) page: Result<Page, Error>,
}

pub(crate) struct Fetcher {
    pub(crate) settings: Settings,
    pub(crate) lookup: Box<Lookup>,
    pub(crate) secrets: Secrets,
}

impl Fetcher {
    pub(crate) fn fetch(
        &self,
        first: &Url,
        label: Option<Label>,
        cancel: &Cancel,
    ) -> Result<Page, Error> {
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.get(&url, cancel)?;
            let location = location(&response).filter(|_| response.status().is_redirection());
            let Some(location) = location else {
                return self.read(url, response, cancel);
            };
            if self.holds_credential(&location) {
                let message = "a redirect was not followed: its URL holds a credential";
                return Err(Error::new(message));
            }
            let next = policy::parse(&location, Some(&url));
            let next =
                next.map_err(|error| Error::new(format!("a redirect was not followed: {error}")))?;
            self.settings.follow(first, &url, &next)?;
            if label == Some(Label::Outside) {
                self.settings.follow_from_outside(first, &next)?;
            }
            url = next;
        }
        Err(Error::new(format!(
            "gave up after {MAX_REDIRECTS} redirects"
        )))
    }

    /// Sends a change once, on a connection of its own, and follows no redirect.
    pub(crate) fn send(&self, change: &Change, cancel: &Cancel) -> Result<Reply, Error> {
        let url = &change.url;
        let (agent, mut request) = self.prepare(url, cancel)?;
        *request.method_mut() = change.method.clone();
        request.headers_mut().extend(change.headers.clone());
        let sent = match change.body.as_deref() {
            None if change.method == Method::DELETE => agent.run(request),
            body => agent.run(request.map(|()| body.unwrap_or_default())),
        };
        let response = sent.map_err(|error| match self.failure(url, &error) {
            Error::TimedOut => Error::TimedOut,
            failure if never_connected(&error) => failure,
            failure => Error::new(format!("{failure}{UNKNOWN_OUTCOME}")),
        })?;
        let location = location(&response).map(|text| self.secrets.redact(&text));
        Ok(Reply {
            status: response.status(),
            location: location.map(|text| format!("{text:.MAX_LOCATION_CHARS$}")),
            page: self.read(url.clone(), response, cancel),
        })
    }

    fn get(&self, url: &Url, cancel: &Cancel) -> Result<Response<Body>, Error> {
        let (agent, request) = self.prepare(url, cancel)?;
        agent
            .run(request)
            .map_err(|error| self.failure(url, &error))
    }

    /// A client that dials only what has been judged, and a GET with the URL's own credentials.
    fn prepare(&self, url: &Url, cancel: &Cancel) -> Result<(Agent, Request<()>), Error> {
        let mut request = Request::get(url.as_str());
        for credential in self.settings.credentials.of(url) {
            request = request.header(&credential.header, credential.value()?);
        }
        let request = request.body(()).map_err(Error::new)?;
        // Never from the environment: a proxy picks the address that is dialled, so using one is
        // the operator's choice.
        let proxy = self.settings.proxy.as_ref().map(|proxy| proxy.0.clone());
        let addresses = self.addresses(url)?;
        if addresses.is_empty()
            && let Some(refusal) = self.settings.exposure(url)
        {
            return Err(refusal.into());
        }
        cancel.check()?;
        let config = tollgate_net::config(proxy.clone())
            .timeout_global(Some(self.settings.timeout()))
            .build();
        let agent = match proxy {
            Some(_) => tollgate_net::agent(config),
            None => tollgate_net::agent_with_resolver(config, Pinned(addresses)),
        };
        Ok((agent, request))
    }

    /// The addresses of the URL's host that may be dialled.
    fn addresses(&self, url: &Url) -> Result<Vec<SocketAddr>, Error> {
        let name = url.host_str().unwrap_or_default();
        let port = url.port_or_known_default().unwrap_or_default();
        let found = match Endpoint::of(url).literal() {
            Some(address) => Ok(vec![address]),
            None => (self.lookup)(name),
        };
        let found = match found {
            Ok(found) => found,
            // Behind a proxy there is often no DNS for the outside.
            Err(_) if self.settings.proxy.is_some() => Vec::new(),
            Err(error) => return Err(self.failure(url, &error.into())),
        };
        let mut allowed = Vec::new();
        let mut first_refusal = None;
        for address in found {
            match self.settings.refusal(url, address) {
                None => allowed.push(SocketAddr::new(address, port)),
                Some(refusal) => first_refusal = first_refusal.or(Some(refusal)),
            }
        }
        match first_refusal {
            // A proxy might pick any of them.
            Some(refusal) if allowed.is_empty() || self.settings.proxy.is_some() => {
                Err(refusal.into())
            }
            _ => Ok(allowed),
        }
    }

    fn read(&self, url: Url, response: Response<Body>, cancel: &Cancel) -> Result<Page, Error> {
        let secrets = &self.secrets;
        let (head, body) = response.into_parts();
        let header = |name| {
            // Redaction comes first, since it would not know a secret in lower case.
            let text = secrets.redact(head.headers.get(name)?.to_str().ok()?);
            Some(text.to_ascii_lowercase())
        };
        let content_type = header("content-type").unwrap_or_else(|| "text/plain".into());
        let mut parts = content_type.split(';').map(str::trim);
        let kind = parts.next().unwrap_or_default();
        let not_text = |what: &str| {
            Error::new(format!(
                "HTTP {}, but the body is not text: {what:.80}",
                head.status
            ))
        };
        if let Some(packing) = header("content-encoding")
            .filter(|packing| !matches!(&**packing, "gzip" | "identity" | ""))
        {
            return Err(not_text(&format!("it is packed with {packing}")));
        }
        if ["image/", "audio/", "video/", "font/", "application/pdf"]
            .iter()
            .any(|start| kind.starts_with(start))
            && !kind.ends_with("+xml")
        {
            return Err(not_text(kind));
        }
        let charset = parts.find_map(|part| {
            Encoding::for_label(part.strip_prefix("charset=")?.trim_matches('"').as_bytes())
        });
        // The limit counts unpacked bytes, so a small download cannot swell past it.
        let limit = self.settings.max_download_bytes();
        let mut reader = Cancellable(body.into_reader(), cancel)
            .take(limit.saturating_add(Secrets::REACH as u64));
        let mut bytes = Vec::new();
        reader
            .read_to_end(&mut bytes)
            .map_err(|error| self.failure(&url, &error.into()))?;
        let kept = usize::try_from(limit).unwrap_or(usize::MAX);
        let cut = bytes.len() > kept;
        let text = decode_start(&bytes, kept, charset.unwrap_or(UTF_8), secrets);
        let text = match kind {
            "text/html" | "application/xhtml+xml" => secrets.redact(&html::to_text(&text, cancel)?),
            _ if text.contains('\0') => return Err(not_text(kind)),
            _ => text,
        };
        Ok(Page {
            url,
            status: head.status,
            text,
            cut,
        })
    }

    /// Case is ignored, since parsing lowers that of a host, which would defeat redaction.
    fn holds_credential(&self, location: &str) -> bool {
        let decoded = percent_decode_str(location).decode_utf8_lossy();
        let texts = [location.to_lowercase(), decoded.to_lowercase()];
        let mut secrets = self.settings.secrets().into_iter();
        secrets.any(|secret| texts.iter().any(|it| it.contains(&secret.to_lowercase())))
    }

    fn failure(&self, url: &Url, error: &ureq::Error) -> Error {
        if matches!(error, ureq::Error::Timeout(_)) {
            return Error::TimedOut;
        }
        let hint = match self.settings.proxy {
            Some(_) => ", through http.proxy",
            None if ureq::Proxy::try_from_env().is_some() => {
                "; proxy variables are ignored, so set http.proxy to use one"
            }
            None => "",
        };
        Error::new(format!(
            "cannot fetch from {}: {error}{hint}",
            url.host_str().unwrap_or_default()
        ))
    }
}

fn location(response: &Response<Body>) -> Option<String> {
    let header = response.headers().get("location")?;
    Some(String::from_utf8_lossy(header.as_bytes()).into_owned())
}

fn never_connected(error: &ureq::Error) -> bool {
    match error {
        ureq::Error::Io(error) => error.kind() == io::ErrorKind::ConnectionRefused,
        error => matches!(
            error,
            ureq::Error::HostNotFound | ureq::Error::ConnectionFailed
        ),
    }
}

/// The first `kept` bytes as redacted text. The rest serves to recognise a secret that the cut
/// would split.
fn decode_start(
    bytes: &[u8],
    kept: usize,
    charset: &'static Encoding,
    secrets: &Secrets,
) -> String {
    let (text, ..) = charset.decode(bytes);
    let end = bytes.get(..kept).map_or(text.len(), |start| {
        text.floor_char_boundary(charset.decode(start).0.len())
    });
    String::from_utf8_lossy(&secrets.redact_part(text.as_bytes(), 0..end)).into_owned()
}

/// Gives ureq the addresses that were judged, so that there is no second lookup to answer
/// differently.
#[derive(Debug)]
struct Pinned(Vec<SocketAddr>);

impl Resolver for Pinned {
    fn resolve(
        &self,
        _: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let mut addresses = self.empty();
        for &address in self.0.iter().take(MAX_ADDRESSES) {
            addresses.push(address);
        }
        if addresses.is_empty() {
            Err(ureq::Error::HostNotFound)
        } else {
            Ok(addresses)
        }
    }
}

/// A reader that stops once nobody waits for it.
struct Cancellable<'a, R>(R, &'a Cancel);

impl<R: Read> Read for Cancellable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}
