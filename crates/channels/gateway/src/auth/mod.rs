//! Who a request comes from.

mod caller;
mod keys;
#[cfg(test)]
mod tests;
mod throttle;

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use argon2::Argon2;
use argon2::password_hash::PasswordVerifier;
use argon2::password_hash::phc::PasswordHash;
use axum::http::StatusCode;
pub(crate) use caller::Caller;
pub use keys::Keys;
use subtle::ConstantTimeEq;
use throttle::Throttle;
use tollgate_kernel::{Error, Sender, digest};

use crate::settings::Mode;
use crate::{Fault, Settings, locked};

const CHANNEL: &str = "gateway";
/// With no auth, whoever is not on this machine.
pub(crate) const ANONYMOUS: &str = "anonymous";
/// A right credential of this many bytes gets in even while its address is slowed down.
const UNGUESSABLE: usize = 32;

/// Whether another machine can connect.
pub(crate) fn reachable(bind: SocketAddr) -> bool {
    !bind.ip().to_canonical().is_loopback()
}

/// Who holds the token of this name.
pub(crate) fn bearer(name: Option<&str>) -> Sender {
    name.map_or(Sender::operator(CHANNEL), |name| {
        Sender::remote(CHANNEL, name, None)
    })
}

/// What shows that a request is from its sender.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Proof {
    /// A token or the password.
    Credential,
    /// Only its address and headers. Any local program can send the same, and so can whoever a TCP
    /// proxy lets in.
    Address,
}

impl Proof {
    /// Guards what lets a call run that otherwise would not: an answer to a question, and the end
    /// of a stop.
    pub(crate) fn require_credential(self) -> Result<(), Fault> {
        let refusal = "approving and resuming need a token even with gateway.auth = \"none\"; \
            send it as `Authorization: Bearer TOKEN` (`tollgate doctor` says where it is)";
        if self == Self::Credential {
            Ok(())
        } else {
            Err(Fault::forbidden(refusal))
        }
    }
}

/// All that the decision depends on.
struct Facts {
    mode: Mode,
    allow_tailscale: bool,
    local_direct: bool,
    has_user: bool,
    has_proxy_headers: bool,
    has_credential: bool,
}

fn authorize(request: &Facts) -> bool {
    match request.mode {
        Mode::Token | Mode::Password => request.has_credential,
        Mode::None if request.allow_tailscale && !request.local_direct => {
            request.has_user && request.has_proxy_headers
        }
        Mode::None => true,
    }
}

/// The credentials. They are compared as digests, so that not even their length shows in the time
/// taken.
pub(crate) struct Auth {
    tokens: Vec<(String, Sender)>,
    password: Option<PasswordHash>,
    /// The password's digest once it has been seen, so that Argon2 is paid for once and not on
    /// every request.
    verified: OnceLock<String>,
    /// Held for each run of Argon2, which bounds both its memory and the rate of guesses.
    hashing: Arc<tokio::sync::Mutex<()>>,
    throttle: Mutex<Throttle>,
}

impl Auth {
    pub(crate) fn new(settings: &Settings, keys: &Keys) -> Result<Self, Error> {
        Self::load(settings, keys, true)
    }

    /// Judges the credentials that exist.
    pub(crate) fn examine(settings: &Settings, keys: &Keys) -> Result<(), Error> {
        Self::load(settings, keys, false).map(drop)
    }

    fn load(settings: &Settings, keys: &Keys, make_missing: bool) -> Result<Self, Error> {
        let mut tokens: Vec<(String, Sender)> = Vec::new();
        let used = settings
            .token_sources()
            .filter(|(name, _)| name.is_some() || settings.auth != Mode::Password);
        for (name, variable) in
            used.filter(|&(name, variable)| make_missing || !keys.is_missing(name, variable))
        {
            let bearer = bearer(name);
            let token = digest(keys.token(name, variable)?);
            if let Some((_, other)) = tokens.iter().find(|(known, _)| *known == token) {
                let (one, other) = (bearer.identity(), other.identity());
                return Err(Error::new(format!(
                    "{one} and {other} have the same token; give each its own"
                )));
            }
            tokens.push((token, bearer));
        }
        let password = (settings.auth == Mode::Password)
            .then(|| keys.password())
            .transpose()?;
        Ok(Self {
            tokens,
            password,
            verified: OnceLock::new(),
            hashing: Arc::default(),
            throttle: Mutex::default(),
        })
    }

    /// The sender of a request. It still has to meet layer 1.
    pub(crate) async fn identify(
        self: &Arc<Self>,
        caller: &Caller<'_>,
    ) -> Result<(Sender, Proof), Fault> {
        let Settings {
            auth: mode,
            allow_tailscale,
            ..
        } = *caller.settings;
        let bearer = match caller.bearer() {
            None => None,
            // Chat clients insist on sending some key, even where none is needed.
            Some(credential) if mode == Mode::None => {
                self.check(caller.address(), credential).await.ok()
            }
            Some(credential) => Some(self.check(caller.address(), credential).await?),
        };
        let (local_direct, user) = (caller.is_local_direct(), caller.tailscale_user());
        let (has_user, has_proxy_headers, has_credential) =
            (user.is_some(), caller.has_proxy_headers(), bearer.is_some());
        if !authorize(&Facts {
            mode,
            allow_tailscale,
            local_direct,
            has_user,
            has_proxy_headers,
            has_credential,
        }) {
            let needed = match mode {
                Mode::Token => "send the token, as `Authorization: Bearer TOKEN`",
                Mode::Password => "send the password, as `Authorization: Bearer PASSWORD`",
                Mode::None => {
                    "come through `tailscale serve` as a user, not by Funnel or from a tagged device, \
                    and from an address in gateway.trusted_proxies"
                }
            };
            return Err(Fault::new(
                StatusCode::UNAUTHORIZED,
                format!("{needed} (gateway.auth)"),
            ));
        }
        if let Some(bearer) = bearer {
            return Ok((bearer, Proof::Credential));
        }
        let sender = match user {
            _ if local_direct => Sender::operator(CHANNEL),
            Some(user) if allow_tailscale => Sender::remote("tailscale", user, None),
            _ => Sender::remote(CHANNEL, ANONYMOUS, None),
        };
        Ok((sender, Proof::Address))
    }

    async fn check(self: &Arc<Self>, address: IpAddr, credential: &[u8]) -> Result<Sender, Fault> {
        let given = digest(credential);
        let bearer = self.bearer_of(&given);
        // All local programs share one address, so any of them could otherwise keep the operator
        // from `/v1/stop`.
        if bearer.is_none() || credential.len() < UNGUESSABLE {
            locked(&self.throttle).check(address, &given, Instant::now())?;
        }
        if let Some(bearer) = bearer {
            return Ok(bearer);
        }
        if self.password.is_none() || self.verified.get().is_some() {
            return Err(self.refuse(address, given));
        }
        let (turn, auth, credential) = (
            self.hashing.clone().lock_owned().await,
            self.clone(),
            credential.to_vec(),
        );
        // This goes on if the caller hangs up, so the guess is counted all the same.
        let verify = move || {
            let _turn = turn;
            locked(&auth.throttle).check(address, &given, Instant::now())?;
            let right = |hash| Argon2::default().verify_password(&credential, hash).is_ok();
            if auth.verified.get().is_none() && auth.password.as_ref().is_some_and(right) {
                _ = auth.verified.set(given.clone());
            }
            auth.bearer_of(&given)
                .ok_or_else(|| auth.refuse(address, given))
        };
        tokio::task::spawn_blocking(verify)
            .await
            .map_err(Error::new)?
    }

    fn bearer_of(&self, given: &str) -> Option<Sender> {
        let operator = Sender::operator(CHANNEL);
        let tokens = self.tokens.iter().map(|(token, bearer)| (token, bearer));
        let mut known = tokens.chain(self.verified.get().map(|password| (password, &operator)));
        known
            .find(|(known, _)| known.as_bytes().ct_eq(given.as_bytes()).into())
            .map(|(_, bearer)| bearer.clone())
    }

    fn refuse(&self, address: IpAddr, given: String) -> Fault {
        locked(&self.throttle).fail(address, given, Instant::now());
        Fault::wrong_credential()
    }
}
