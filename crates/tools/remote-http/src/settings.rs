//! Checks a node's address and headers.

use tollgate_hosts::Endpoint;
use tollgate_kernel::Error;
use tollgate_link::Address;
use ureq::http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

/// The transport sets these itself, and all that start with `mcp-`.
const OWN_HEADERS: &str = "accept accept-encoding connection content-length content-type host \
    last-event-id transfer-encoding";
const SECRET_WORDS: [&str; 6] = ["authorization", "cookie", "key", "token", "secret", "pass"];

/// No error repeats the URL, which may hold a key.
pub(crate) fn url(address: Address<'_>) -> Result<Url, Error> {
    let name = address.name;
    let refuse = |problem: &str| Err(Error::new(format!("nodes.{name}.url {problem}")));
    let url = Url::parse(address.url).ok();
    let Some(mut url) = url.filter(|url| matches!(url.scheme(), "http" | "https")) else {
        return refuse("must be an address such as https://example.com/mcp");
    };
    if !url.username().is_empty() || url.password().is_some() {
        return refuse("must not hold a user or a password; use token_env or headers_env");
    }
    if url.scheme() == "http" && !is_loopback(&url) && !address.allow_http {
        return refuse(&format!(
            "would send calls and tokens to another machine unencrypted; use https://, or on a \
             network that you trust set nodes.{name}.allow_http = true"
        ));
    }
    url.set_fragment(None);
    Ok(url)
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let address = Endpoint::of(url).known_address();
    address.is_some_and(|address| address.to_canonical().is_loopback())
}

/// The headers that are written in the config.
pub(crate) fn plain_headers(address: Address<'_>) -> Result<HeaderMap, Error> {
    let node = address.name;
    let mut headers = HeaderMap::new();
    for (name, value) in address.headers {
        let header = header_name(node, name)?;
        if SECRET_WORDS.iter().any(|it| header.as_str().contains(it)) {
            return Err(Error::new(format!(
                "nodes.{node}.headers holds {name:?}, which looks like a credential; put its \
                 value in a variable, and name that in nodes.{node}.headers_env"
            )));
        }
        let value = header_value(value).ok_or_else(|| {
            Error::new(format!(
                "nodes.{node}.headers: the value of {name:?} must be one line of ASCII"
            ))
        })?;
        headers.insert(header, value);
    }
    Ok(headers)
}

pub(crate) fn header_name(node: &str, name: &str) -> Result<HeaderName, Error> {
    let is_own = |header: &HeaderName| {
        header.as_str().starts_with("mcp-") || OWN_HEADERS.split(' ').any(|own| own == header)
    };
    let header = HeaderName::from_bytes(name.as_bytes()).ok();
    header.filter(|header| !is_own(header)).ok_or_else(|| {
        Error::new(format!(
            "nodes.{node}: {name:?} is not a header that can be set; remove it"
        ))
    })
}

pub(crate) fn header_value(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text).ok()?;
    value.set_sensitive(true);
    text.is_ascii().then_some(value)
}

pub(crate) fn check_oauth(address: Address<'_>, has_fixed_token: bool) -> Result<(), Error> {
    let Some(oauth) = address.oauth else {
        return Ok(());
    };
    let name = address.name;
    if has_fixed_token {
        return Err(Error::new(format!(
            "nodes.{name} has both oauth and a token from a variable; remove one"
        )));
    }
    // Otherwise the node could name a server of its own, and be sent the secret.
    if oauth.client_secret_env.is_some() && (oauth.client_id.is_none() || oauth.issuer.is_none()) {
        return Err(Error::new(format!(
            "nodes.{name}.oauth.client_secret_env needs client_id, and issuer: the address of the \
             authorization server that the secret is for"
        )));
    }
    Ok(())
}
