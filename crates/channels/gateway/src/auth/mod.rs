//! Who a request comes from.

mod caller;
mod keys;
#[cfg(test)]
mod tests;
mod throttle;

use std::net::IpAddr;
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

use crate::error::ApiError;
use crate::senders::{ANONYMOUS, CHANNEL, bearer};
use crate::settings::Mode;
use crate::settings::Settings;
use tollgate_sync::lock;

/// A right credential of this many bytes gets in even while its address is slowed down.
const UNGUESSABLE_BYTES: usize = 32;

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
    pub(crate) fn require_credential(self) -> Result<(), ApiError> {
        let refusal = "approving, resuming, diff and undo need a token even with \
            gateway.auth = \"none\"; \
            send it as `Authorization: Bearer TOKEN` (`tollgate doctor` says where it is)";
        if self == Self::Credential {
            Ok(())
        } else {
            Err(ApiError::forbidden(refusal))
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
        for (name, variable) in settings.token_sources() {
            let is_replaced_by_password = name.is_none() && settings.auth == Mode::Password;
            if is_replaced_by_password || (!make_missing && keys.is_missing(name, variable)) {
                continue;
            }
            let bearer = bearer(name);
            let token = digest(keys.token(name, variable)?);
            if let Some((_, other)) = tokens.iter().find(|(known, _)| *known == token) {
                let one = bearer.identity();
                let other = other.identity();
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
    ) -> Result<(Sender, Proof), ApiError> {
        let Settings {
            auth: mode,
            allow_tailscale,
            ..
        } = *caller.settings;
        let bearer = match caller.bearer() {
            None => None,
            // Chat clients always send some key, even where none is needed.
            Some(credential) if mode == Mode::None => {
                self.check(caller.address(), credential).await.ok()
            }
            Some(credential) => Some(self.check(caller.address(), credential).await?),
        };
        let local_direct = caller.is_local_direct();
        let user = caller.tailscale_user();
        let facts = Facts {
            mode,
            allow_tailscale,
            local_direct,
            has_user: user.is_some(),
            has_proxy_headers: caller.has_proxy_headers(),
            has_credential: bearer.is_some(),
        };
        if !authorize(&facts) {
            let needed = match mode {
                Mode::Token => "send the token, as `Authorization: Bearer TOKEN`",
                Mode::Password => "send the password, as `Authorization: Bearer PASSWORD`",
                Mode::None => {
                    "come through `tailscale serve` as a user, not by Funnel or from a tagged \
                    device, and from an address in gateway.trusted_proxies"
                }
            };
            return Err(ApiError::new(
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

    async fn check(
        self: &Arc<Self>,
        address: IpAddr,
        credential: &[u8],
    ) -> Result<Sender, ApiError> {
        let given = digest(credential);
        let bearer = self.bearer_of(&given);
        // All local programs share one address, so any of them could otherwise keep the operator
        // from `/v1/stop`.
        if bearer.is_none() || credential.len() < UNGUESSABLE_BYTES {
            lock(&self.throttle).check(address, &given, Instant::now())?;
        }
        if let Some(bearer) = bearer {
            return Ok(bearer);
        }
        if self.password.is_none() || self.verified.get().is_some() {
            return Err(self.refuse(address, given));
        }
        let guard = self.hashing.clone().lock_owned().await;
        let auth = Arc::clone(self);
        let credential = credential.to_vec();
        // This goes on if the caller hangs up, so the guess is counted all the same.
        let verify = move || {
            let _guard = guard;
            lock(&auth.throttle).check(address, &given, Instant::now())?;
            let right = |hash| Argon2::default().verify_password(&credential, hash).is_ok();
            if auth.verified.get().is_none() && auth.password.as_ref().is_some_and(right) {
                _ = auth.verified.set(given.clone());
            }
            auth.bearer_of(&given)
                .ok_or_else(|| auth.refuse(address, given))
        };
        tollgate_executor::unblock(verify).await?
    }

    fn bearer_of(&self, given: &str) -> Option<Sender> {
        let operator = Sender::operator(CHANNEL);
        let tokens = self.tokens.iter().map(|(token, bearer)| (token, bearer));
        let mut known = tokens.chain(self.verified.get().map(|password| (password, &operator)));
        known
            .find(|(known, _)| known.as_bytes().ct_eq(given.as_bytes()).into())
            .map(|(_, bearer)| bearer.clone())
    }

    fn refuse(&self, address: IpAddr, given: String) -> ApiError {
        lock(&self.throttle).fail(address, given, Instant::now());
        ApiError::wrong_credential()
    }
}
