//! Finds a node's authorization server (RFC 9728 and RFC 8414), and checks what it is told.

use std::time::Duration;

use tollgate_kernel::Error;
use ureq::Body;
use ureq::http::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use ureq::http::{HeaderMap, HeaderValue, Method, Response};
use url::Url;

use super::web::{Reply, Web};
use crate::server::{Outgoing, Server, origin};

const PROBE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#;
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

/// What the node says about itself.
pub(super) struct Resource {
    /// What the tokens are to be good for.
    pub(super) id: String,
    pub(super) issuer: String,
    /// The scopes that it suggests, with spaces between them.
    pub(super) scope: String,
}

/// What the authorization server says about itself.
pub(super) struct Issuer {
    pub(super) authorization: Url,
    pub(super) token: Url,
    pub(super) revocation: Option<Url>,
    pub(super) metadata: Reply,
}

pub(super) fn resource(web: &Web<'_>) -> Result<Resource, Error> {
    let Server { url, name, .. } = web.server;
    let refusal = probe(web.server)?;
    let mut places = Vec::from_iter(challenge(&refusal, "resource_metadata"));
    let root = format!("{}/.well-known/oauth-protected-resource", origin(url));
    places.extend([format!("{root}{}", path(url)), root]);
    let scope = challenge(&refusal, "scope");
    let Some(metadata) = first_with("resource", web, places)? else {
        // Before protocol 2025-06-18, a server was its own authorization server.
        return Ok(Resource {
            id: format!("{}{}", origin(url), path(url)),
            issuer: web.server.oauth.issuer.clone().unwrap_or(origin(url)),
            scope: scope.unwrap_or_default(),
        });
    };

    // Otherwise a node could have tokens for another service made out, and be sent them.
    let id = metadata.text("resource").unwrap_or_default();
    if !Url::parse(id).is_ok_and(|id| covers(&id, url)) {
        return Err(Error::new(format!(
            "the node asks for a sign-in to {:?}, which nodes.{name}.url is no part of",
            web.server.quote(id)
        )));
    }
    Ok(Resource {
        id: id.into(),
        issuer: choose(web.server, &metadata.list("authorization_servers"))?,
        scope: scope.unwrap_or_else(|| metadata.list("scopes_supported").join(" ")),
    })
}

pub(super) fn issuer(web: &Web<'_>, address: &str) -> Result<Issuer, Error> {
    let url = web.admit(address)?;
    let (site, path) = (origin(&url), path(&url));
    let refuse = |problem: &str| Error::new(format!("the authorization server {site} {problem}"));
    let places = vec![
        format!("{site}/.well-known/oauth-authorization-server{path}"),
        format!("{site}/.well-known/openid-configuration{path}"),
        format!("{site}{path}/.well-known/openid-configuration"),
    ];
    let metadata = first_with("issuer", web, places)?.ok_or_else(|| {
        Error::new(format!(
            "{site} offers no OAuth sign-in; if the node needs a token, name its variable in \
             nodes.{}.token_env",
            web.server.name
        ))
    })?;
    if !is_same_issuer(metadata.text("issuer").unwrap_or_default(), address) {
        return Err(refuse("goes by the name of another"));
    }
    if !metadata
        .list("code_challenge_methods_supported")
        .contains(&"S256")
    {
        return Err(refuse("does not offer PKCE with S256"));
    }
    let endpoint = |name| metadata.text(name).map(|it| web.admit(it)).transpose();
    let required = |name| endpoint(name)?.ok_or_else(|| refuse(&format!("names no {name}")));
    let authorization = required("authorization_endpoint")?;
    let token = required("token_endpoint")?;

    // A server could send the browser to a site that the person trusts, and take the code or the
    // tokens itself. So these go only to that site, or to where that very site says.
    let is_vouched_for = |endpoint: &Url| {
        authorization.origin() == url.origin() || authorization.origin() == endpoint.origin()
    };
    if !is_vouched_for(&token) {
        return Err(refuse(&format!(
            "would have you sign in at {}, and send the code to {}",
            origin(&authorization),
            origin(&token)
        )));
    }
    Ok(Issuer {
        revocation: endpoint("revocation_endpoint")?.filter(is_vouched_for),
        authorization,
        token,
        metadata,
    })
}

pub(super) fn is_same_issuer(one: &str, other: &str) -> bool {
    one.trim_end_matches('/') == other.trim_end_matches('/')
}

/// A parameter of the response's `WWW-Authenticate` header.
pub(crate) fn challenge(response: &Response<Body>, name: &str) -> Option<String> {
    let mut headers = response.headers().get_all(WWW_AUTHENTICATE).iter();
    headers.find_map(|header| parameter(header.to_str().ok()?, name))
}

fn parameter(mut header: &str, name: &str) -> Option<String> {
    loop {
        let (before, after) = header.split_once('=')?;
        let (value, rest) = match after.trim_start().strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => after.split_once(',').unwrap_or((after, "")),
        };
        let key = before.trim_end().rsplit([' ', ',']).next()?;
        if key.eq_ignore_ascii_case(name) {
            return Some(value.trim().into());
        }
        header = rest;
    }
}

/// A request with no token, for the refusal that says where to get one.
fn probe(server: &Server) -> Result<Response<Body>, Error> {
    let accepted = HeaderValue::from_static("application/json, text/event-stream");
    let json = HeaderValue::from_static("application/json");
    let request = Outgoing {
        method: Method::POST,
        headers: HeaderMap::from_iter([(ACCEPT, accepted), (CONTENT_TYPE, json)]),
        body: PROBE,
    };
    server.send_with(None, &server.agent(Some(PROBE_TIMEOUT))?, &request)
}

/// The first of these documents that exists, and has `field`.
fn first_with(field: &str, web: &Web<'_>, mut places: Vec<String>) -> Result<Option<Reply>, Error> {
    places.dedup();
    for place in places {
        let reply = web.get(&place)?;
        if reply.status.is_success() && reply.text(field).is_some() {
            return Ok(Some(reply));
        }
    }
    Ok(None)
}

fn choose(server: &Server, offered: &[&str]) -> Result<String, Error> {
    let wanted = server.oauth.issuer.as_deref();
    let is_wanted = |issuer: &&&str| wanted.is_none_or(|wanted| is_same_issuer(wanted, issuer));
    match (offered.iter().find(is_wanted), offered) {
        (Some(issuer), _) => Ok((*issuer).into()),
        (None, []) => Err(Error::new("the node names no authorization server")),
        (None, _) => Err(Error::new(format!(
            "the node wants a sign-in at {}, which is not nodes.{}.oauth.issuer",
            server.quote(&offered.join(" or ")),
            server.name
        ))),
    }
}

fn covers(resource: &Url, url: &Url) -> bool {
    let folder = |url| format!("{}/", path(url));
    resource.origin() == url.origin() && folder(url).starts_with(&folder(resource))
}

fn path(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_found_by_its_whole_name_and_never_inside_a_value() {
        let header = r#"Bearer error_description="no scope=x, sorry", my_scope=y,scope="a b", z=1"#;
        assert_eq!(parameter(header, "scope").as_deref(), Some("a b"));
        assert_eq!(parameter(header, "z").as_deref(), Some("1"));
        assert_eq!(parameter(header, "error"), None);
    }
}
