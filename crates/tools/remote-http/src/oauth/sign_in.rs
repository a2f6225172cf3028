//! One sign-in, from discovery to the stored tokens.

use std::io::BufRead;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::json;
use sha2::{Digest, Sha256};
use tollgate_kernel::{Cancel, Error};
use ureq::http::header::CONTENT_TYPE;
use ureq::http::{HeaderMap, HeaderValue, Method};
use url::Url;

use super::discovery::{self, Issuer, Resource};
use super::redirect::{Listener, Query};
use super::store::{Client, Grant};
use super::tokens;
use super::web::Web;
use crate::credentials;
use crate::server::{Server, origin};

const PATIENCE: Duration = Duration::from_secs(600);
const POSTS_SECRET: &str = "client_secret_post";
const SENDS_BASIC: &str = "client_secret_basic";

/// A sign-in that waits for a person to visit [`address`](Self::address).
pub struct SignIn<'a> {
    web: Web<'a>,
    resource: Resource,
    issuer: Issuer,
    client: Client,
    listener: Listener,
    scope: String,
    state: String,
    verifier: String,
}

impl<'a> SignIn<'a> {
    pub(crate) fn begin(server: &'a Server) -> Result<Self, Error> {
        if let Some(setting) = server.credentials.fixed_token() {
            return Err(Error::new(format!(
                "the node {} has its token from {setting}; remove that to sign in",
                server.name
            )));
        }
        let web = Web::new(server);
        let resource = discovery::resource(&web)?;
        let issuer = discovery::issuer(&web, &resource.issuer)?;
        let listener = Listener::bind(server)?;
        let scope = scope(server, &resource, &issuer);
        let client = match &server.oauth.client_id {
            Some(id) => given_client(server, id, &issuer)?,
            None => register(&web, &issuer, &listener.address, &scope)?,
        };
        Ok(Self {
            web,
            resource,
            issuer,
            client,
            listener,
            scope,
            state: random()?,
            verifier: random()?,
        })
    }

    /// The site at which the person will sign in.
    pub fn site(&self) -> String {
        origin(&self.issuer.authorization)
    }

    /// The page to open in a browser, on any machine.
    pub fn address(&self) -> Url {
        let challenge = URL_SAFE_NO_PAD.encode(Sha256::digest(&self.verifier));
        let parameters = [
            ("response_type", "code"),
            ("client_id", &self.client.id),
            ("redirect_uri", &self.listener.address),
            ("state", &self.state),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
            ("resource", &self.resource.id),
            ("scope", &self.scope),
        ];
        let given = parameters.iter().filter(|(_, value)| !value.is_empty());
        let mut address = self.issuer.authorization.clone();
        address.query_pairs_mut().extend_pairs(given);
        address
    }

    /// Waits for the browser to come back, or for a line of `pasted` to hold the address that it
    /// was sent to. Then gets the tokens and stores them. `warn` is told of a line that is wrong.
    pub fn finish(
        self,
        pasted: impl BufRead + Send + 'static,
        warn: fn(&str),
    ) -> Result<(), Error> {
        let deadline = Cancel::default().or_after(PATIENCE);
        let query = self.listener.wait(&self.state, pasted, warn, &deadline)?;
        let code = self.code_in(&query)?.to_owned();
        let server = self.web.server;
        server.credentials.sent.remember(vec![code.clone()]);
        let mut grant = Grant {
            url: server.url.to_string(),
            resource: self.resource.id,
            token_endpoint: self.issuer.token.into(),
            revocation_endpoint: self.issuer.revocation.map(String::from),
            is_private: self.web.is_private,
            client: self.client,
            ..Grant::default()
        };
        let proof = [
            ("code", code.as_str()),
            ("code_verifier", &self.verifier),
            ("redirect_uri", &self.listener.address),
        ];
        tokens::redeem(&self.web, &mut grant, &proof)?;
        server.credentials.store.lock()?.save(&grant)
    }

    fn code_in<'q>(&self, query: &'q Query) -> Result<&'q str, Error> {
        // RFC 9207: an answer that names its issuer shows a mix-up between two servers.
        let promise = self
            .issuer
            .metadata
            .field("authorization_response_iss_parameter_supported");
        let is_from_issuer = match query.get("iss") {
            Some(issuer) => discovery::is_same_issuer(issuer, &self.resource.issuer),
            None => promise != Some(&json!(true)),
        };
        if !is_from_issuer {
            return Err(Error::new(
                "the answer does not come from the node's authorization server, so its code was \
                 not used",
            ));
        }
        query.get("code").map(String::as_str).ok_or_else(|| {
            let words = ["error", "error_description"].map(|name| query.get(name).cloned());
            let words = Vec::from_iter(words.into_iter().flatten()).join(": ");
            let words = self.web.server.quote(&words);
            Error::new(format!("the sign-in was refused: {words}"))
        })
    }
}

/// An OpenID server gives a refresh token only to a client that asks for `offline_access`.
fn scope(server: &Server, resource: &Resource, issuer: &Issuer) -> String {
    const OFFLINE: &str = "offline_access";
    if !server.oauth.scopes.is_empty() {
        return server.oauth.scopes.join(" ");
    }
    let mut scopes = Vec::from_iter(resource.scope.split_whitespace());
    let is_offered = issuer.metadata.list("scopes_supported").contains(&OFFLINE);
    if is_offered && !scopes.is_empty() && !scopes.contains(&OFFLINE) {
        scopes.push(OFFLINE);
    }
    scopes.join(" ")
}

fn given_client(server: &Server, id: &str, issuer: &Issuer) -> Result<Client, Error> {
    let secret = server.oauth.client_secret_env.as_ref().map(|variable| {
        let setting = format!("nodes.{}.oauth.client_secret_env", server.name);
        let missing = || Error::new(format!("the variable that {setting} names is not set"));
        credentials::read(variable).ok_or_else(missing)
    });
    Ok(Client {
        id: id.into(),
        secret: secret.transpose()?,
        posts_secret: auth_methods(issuer).contains(&POSTS_SECRET),
    })
}

/// Dynamic client registration (RFC 7591).
fn register(web: &Web<'_>, issuer: &Issuer, redirect: &str, scope: &str) -> Result<Client, Error> {
    let refused = |cause: &str| {
        Error::new(format!(
            "{} {cause}; register a client there with a redirect to \
             http://127.0.0.1:PORT/callback, and set client_id and port in nodes.{}.oauth",
            origin(&issuer.authorization),
            web.server.name
        ))
    };
    let endpoint = issuer.metadata.text("registration_endpoint");
    let endpoint = endpoint.ok_or_else(|| refused("does not register clients by itself"))?;
    let offered = auth_methods(issuer);
    let method = ["none", POSTS_SECRET, SENDS_BASIC]
        .into_iter()
        .find(|method| offered.contains(method))
        .unwrap_or("none");
    let mut request = json!({
        "client_name": "Tollgate",
        "application_type": "native",
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    if let Some(fields) = request.as_object_mut().filter(|_| !scope.is_empty()) {
        fields.insert("scope".into(), scope.into());
    }
    let kind = HeaderValue::from_static("application/json");
    let headers = HeaderMap::from_iter([(CONTENT_TYPE, kind)]);
    let reply = web.send(&Method::POST, endpoint, headers, &request.to_string())?;
    let id = reply
        .text("client_id")
        .filter(|_| reply.status.is_success());
    let id =
        id.ok_or_else(|| refused(&format!("refused to register ({})", web.explain(&reply))))?;
    Ok(Client {
        id: id.into(),
        secret: reply.text("client_secret").map(String::from),
        posts_secret: reply.text("token_endpoint_auth_method").unwrap_or(method) != SENDS_BASIC,
    })
}

fn auth_methods(issuer: &Issuer) -> Vec<&str> {
    issuer
        .metadata
        .list("token_endpoint_auth_methods_supported")
}

/// 256 random bits, in the characters that PKCE allows.
fn random() -> Result<String, Error> {
    Ok(URL_SAFE_NO_PAD.encode(tollgate_system::random::<32>()?))
}
