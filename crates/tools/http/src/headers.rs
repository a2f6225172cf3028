//! The headers that a model may set.

use std::collections::BTreeMap;

use tollgate_kernel::Error;
use ureq::http::header::AUTHORIZATION;
use ureq::http::{HeaderMap, HeaderName, HeaderValue};

use crate::credential::Credential;

const MAX_HEADERS: usize = 32;
const MAX_BYTES: usize = 8 << 10;

/// With one of these, a server would act on another host, path, method or body than was judged, or
/// answer in a form in which a secret cannot be found.
const RESERVED: &str = "host forwarded x-forwarded-host x-host x-original-url x-rewrite-url \
    x-http-method x-http-method-override x-method-override \
    content-length content-encoding transfer-encoding te trailer expect \
    connection keep-alive upgrade proxy-authorization proxy-connection \
    accept-charset accept-encoding range";

/// Checks the model's headers for a request that will carry `credentials`.
pub(crate) fn parse(
    given: &BTreeMap<String, String>,
    credentials: &[&Credential],
) -> Result<HeaderMap, Error> {
    let bytes: usize = given.iter().map(|(name, it)| name.len() + it.len()).sum();
    if given.len() > MAX_HEADERS || bytes > MAX_BYTES {
        return Err(Error::new(format!(
            "the headers are over the limit of {MAX_HEADERS}, or of {MAX_BYTES} bytes in all"
        )));
    }
    let mut headers = HeaderMap::new();
    for (name, text) in given {
        let refuse = |cause: &str| Error::new(format!("the header {name:?} {cause}"));
        let name: HeaderName = name.parse().map_err(|_| refuse("has no valid name"))?;
        let value = value(text).ok_or_else(|| refuse("may hold only printable ASCII"))?;
        if is_reserved(&name) {
            return Err(refuse("cannot be set; leave it out"));
        }
        let is_replaced =
            |it: &&&Credential| name == AUTHORIZATION || plain(&name) == plain(&it.header);
        if let Some(credential) = credentials.iter().find(is_replaced) {
            return Err(refuse(&format!(
                "cannot be set, since the runtime adds the credential {}; leave it out",
                credential.name
            )));
        }
        if headers.insert(name, value).is_some() {
            return Err(refuse("is given twice"));
        }
    }
    Ok(headers)
}

/// A value that stays on its own line, and means the same to every server.
pub(crate) fn value(text: &str) -> Option<HeaderValue> {
    let is_printable = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    text.trim().parse().ok().filter(|_| is_printable)
}

pub(crate) fn is_reserved(name: &HeaderName) -> bool {
    let name = plain(name);
    RESERVED.split_whitespace().any(|reserved| reserved == name)
}

/// Servers that follow CGI do not tell `_` from `-`.
fn plain(name: &HeaderName) -> String {
    name.as_str().replace('_', "-")
}
