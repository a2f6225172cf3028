//! Gets, refreshes and revokes tokens.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde_json::Value;
use tollgate_kernel::Error;
use ureq::http::header::{AUTHORIZATION, CONTENT_TYPE};
use ureq::http::{HeaderMap, HeaderValue, Method};
use url::form_urlencoded::{Serializer, byte_serialize};

use super::store::Grant;
use super::web::{Reply, Web};
use crate::server::Server;
use crate::settings::header_value;

/// How long before its end a token is refreshed, unless that is more than half of its life.
const MARGIN_SECS: i64 = 30;
const MAX_TOKEN_BYTES: usize = 16 << 10;

/// What came of signing out.
#[derive(Debug)]
#[expect(clippy::exhaustive_enums, reason = "each has its own words")]
pub enum SignedOut {
    /// Nothing was stored.
    WasNotSignedIn,
    /// The tokens are removed, and the server has revoked them.
    Revoked,
    /// The tokens are removed, but for this reason the server may still accept them.
    NotRevoked(Error),
}

/// The token to send, if there is a sign-in. It is refreshed if it is about to expire, or is the
/// one that the server has `refused`.
pub(crate) fn access_token(
    server: &Server,
    refused: Option<&str>,
) -> Result<Option<String>, Error> {
    let is_stale = |grant: &Grant| {
        let is_due = |time| time <= Timestamp::now().as_second();
        grant.refresh_token.is_some()
            && (refused == Some(&grant.access_token) || grant.refresh_at.is_some_and(is_due))
    };
    let mut grant = load(server)?;
    if grant.as_ref().is_some_and(is_stale) {
        let locked = server.credentials.store.lock()?;
        // Someone else may have refreshed it meanwhile.
        grant = load(server)?;
        if let Some(grant) = grant.as_mut().filter(|grant| is_stale(grant)) {
            refresh(server, grant)?;
            locked.save(grant)?;
        }
    }
    let token = grant.map(|grant| grant.access_token);
    Ok(token.filter(|token| refused != Some(token)))
}

pub(crate) fn sign_out(server: &Server) -> Result<SignedOut, Error> {
    let store = &server.credentials.store;
    if !store.exists() {
        return Ok(SignedOut::WasNotSignedIn);
    }
    let locked = store.lock()?;
    let grant = store.load();
    locked.remove()?;
    let revoked = grant.and_then(|grant| grant.map_or(Ok(()), |grant| revoke(server, &grant)));
    Ok(revoked.map_or_else(SignedOut::NotRevoked, |()| SignedOut::Revoked))
}

/// Puts the tokens for an authorization `code` in `grant`.
pub(super) fn redeem(web: &Web<'_>, grant: &mut Grant, code: &[(&str, &str)]) -> Result<(), Error> {
    let kind = [
        ("grant_type", "authorization_code"),
        ("resource", &grant.resource),
    ];
    let reply = post(web, grant, &grant.token_endpoint, &[&kind, code].concat())?;
    take_tokens(web, grant, &reply)
}

/// The sign-in, unless it was for another URL.
fn load(server: &Server) -> Result<Option<Grant>, Error> {
    let grant = server.credentials.store.load()?;
    let grant = grant.filter(|grant| grant.url == server.url.as_str());
    let secrets = grant.iter().flat_map(Grant::secrets).collect();
    server.credentials.sent.remember(secrets);
    Ok(grant)
}

fn refresh(server: &Server, grant: &mut Grant) -> Result<(), Error> {
    let web = web_of(server, grant);
    let form = [
        ("grant_type", "refresh_token"),
        (
            "refresh_token",
            grant.refresh_token.as_deref().unwrap_or_default(),
        ),
        ("resource", &grant.resource),
    ];
    let failed = |error| Error::new(format!("its sign-in could not be refreshed: {error}"));
    let reply = post(&web, grant, &grant.token_endpoint, &form).map_err(failed)?;
    if matches!(reply.status.as_u16(), 400 | 401) {
        return Err(Error::new(format!(
            "its sign-in has ended ({}); run `tollgate login {}`",
            web.explain(&reply),
            server.name
        )));
    }
    take_tokens(&web, grant, &reply).map_err(failed)
}

fn revoke(server: &Server, grant: &Grant) -> Result<(), Error> {
    let endpoint = grant.revocation_endpoint.as_deref();
    let endpoint = endpoint.ok_or_else(|| Error::new("the server offers no way to do that"))?;
    let web = web_of(server, grant);
    let tokens = [
        ("refresh_token", grant.refresh_token.as_ref()),
        ("access_token", Some(&grant.access_token)),
    ];
    for (kind, token) in tokens {
        let Some(token) = token else { continue };
        let mut form = vec![("token", token.as_str()), ("token_type_hint", kind)];
        let mut reply = post(&web, grant, endpoint, &form)?;
        // The Python SDK's server wants this field even from a client that has no secret.
        if reply.status.as_u16() == 400 && !grant.client.posts_secret {
            form.push(("client_secret", ""));
            reply = post(&web, grant, endpoint, &form)?;
        }
        if !reply.status.is_success() {
            return Err(Error::new(web.explain(&reply)));
        }
    }
    Ok(())
}

fn web_of<'a>(server: &'a Server, grant: &Grant) -> Web<'a> {
    Web {
        server,
        is_private: grant.is_private,
    }
}

/// Sends a form as the grant's client.
fn post(
    web: &Web<'_>,
    grant: &Grant,
    endpoint: &str,
    fields: &[(&str, &str)],
) -> Result<Reply, Error> {
    let client = &grant.client;
    let kind = HeaderValue::from_static("application/x-www-form-urlencoded");
    let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, kind)]);
    let mut form = Serializer::new(String::new());
    form.extend_pairs(fields)
        .append_pair("client_id", &client.id);
    match &client.secret {
        Some(secret) if client.posts_secret => _ = form.append_pair("client_secret", secret),
        Some(secret) => {
            let encoded = |text: &str| String::from_iter(byte_serialize(text.as_bytes()));
            let pair = STANDARD.encode(format!("{}:{}", encoded(&client.id), encoded(secret)));
            headers.extend(header_value(&format!("Basic {pair}")).map(|it| (AUTHORIZATION, it)));
        }
        None => {}
    }
    web.send(&Method::POST, endpoint, headers, &form.finish())
}

fn take_tokens(web: &Web<'_>, grant: &mut Grant, reply: &Reply) -> Result<(), Error> {
    let is_usable = |token: &&str| {
        token.len() <= MAX_TOKEN_BYTES && token.bytes().all(|byte| byte.is_ascii_graphic())
    };
    let is_bearer = |kind: &str| kind.eq_ignore_ascii_case("bearer");
    let token = reply.text("access_token").filter(is_usable);
    let token = token
        .filter(|_| reply.status.is_success() && reply.text("token_type").is_none_or(is_bearer))
        .ok_or_else(|| Error::new(format!("no bearer token came back: {}", web.explain(reply))))?;
    grant.access_token = token.into();
    if let Some(token) = reply.text("refresh_token") {
        grant.refresh_token = Some(token.into());
    }
    let seconds = |it: &Value| it.as_i64().or_else(|| it.as_str()?.parse().ok());
    let life = reply.field("expires_in").and_then(seconds);
    grant.refresh_at = life.filter(|life| *life > 0).map(|life| {
        let usable = life - MARGIN_SECS.min(life / 2);
        Timestamp::now().as_second().saturating_add(usable)
    });
    web.server.credentials.sent.remember(grant.secrets());
    Ok(())
}
