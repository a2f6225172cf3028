//! What a request's address and headers say about where it came from.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};

use crate::error::ApiError;
use crate::settings::Mode;
use crate::settings::Settings;

/// Only Tailscale can say where a name under this leads.
const TAILNET_SUFFIX: &str = ".ts.net";

/// One request's peer and headers.
pub(crate) struct Caller<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) peer: IpAddr,
    pub(crate) headers: &'a HeaderMap,
}

impl Caller<'_> {
    /// Refuses a name that a web page could have pointed at this machine, as in DNS rebinding.
    pub(crate) fn check_host(&self) -> Result<(), ApiError> {
        let name = self.host_name().unwrap_or_default();
        let is_listed = self
            .settings
            .allowed_hosts
            .iter()
            .any(|allowed| allowed.eq_ignore_ascii_case(&name));
        if name == "localhost"
            || name.parse::<IpAddr>().is_ok()
            || is_listed
            || self.is_tailnet_name(&name)
        {
            return Ok(());
        }
        let could_be_allowed =
            name.ends_with(TAILNET_SUFFIX) || self.is_short_name_behind_proxy(&name);
        let hint = if could_be_allowed {
            "; behind `tailscale serve`, set gateway.allow_tailscale = true"
        } else {
            ""
        };
        Err(ApiError::forbidden(format!(
            "the host name {name:?} is not in gateway.allowed_hosts{hint}"
        )))
    }

    /// Whether this is a name that `tailscale serve` passes on, and that the settings let through.
    fn is_tailnet_name(&self, name: &str) -> bool {
        if name.ends_with(TAILNET_SUFFIX) {
            return self.settings.allow_tailscale || self.is_proxied_with_auth();
        }
        self.settings.allow_tailscale && self.is_short_name_behind_proxy(name)
    }

    /// With `--http`, a machine also answers to its bare name. Anyone on the local network could
    /// claim such a name for a page that forges a proxy's headers, so it counts only where a
    /// credential is needed as well.
    fn is_short_name_behind_proxy(&self, name: &str) -> bool {
        !name.is_empty() && !name.contains('.') && self.is_proxied_with_auth()
    }

    fn is_proxied_with_auth(&self) -> bool {
        self.settings.auth != Mode::None && self.has_proxy_headers()
    }

    /// Refuses a page from another site. Returns the origin if it is a listed one, which needs CORS
    /// headers.
    pub(crate) fn check_origin(&self) -> Result<Option<HeaderValue>, ApiError> {
        let Some(value) = self.headers.get("origin") else {
            return Ok(None);
        };
        let origin = self.header("origin").unwrap_or_default();
        if self
            .settings
            .allowed_origins
            .iter()
            .any(|allowed| allowed.eq_ignore_ascii_case(origin))
        {
            return Ok(Some(value.clone()));
        }
        let site = origin
            .strip_prefix("http://")
            .or_else(|| origin.strip_prefix("https://"));
        let mut own = [self.header("host"), self.forwarded("x-forwarded-host")]
            .into_iter()
            .flatten();
        if site.is_some_and(|site| own.any(|own| own.eq_ignore_ascii_case(site))) {
            return Ok(None);
        }
        Err(ApiError::new(
            StatusCode::FORBIDDEN,
            format!("the origin {origin:?} is not in gateway.allowed_origins"),
        ))
    }

    /// From this machine, under a local name, with no sign of a proxy, whether trusted or not.
    pub(super) fn is_local_direct(&self) -> bool {
        let relayed = |name: &str| {
            matches!(name, "forwarded" | "via" | "x-real-ip")
                || name.starts_with("x-forwarded-")
                || name.starts_with("tailscale-")
        };
        let local = |name: String| {
            name == "localhost"
                || name
                    .parse()
                    .is_ok_and(|ip: IpAddr| ip.is_loopback() || ip.is_unspecified())
        };
        self.peer.is_loopback()
            && self.host_name().is_some_and(local)
            && !self.headers.keys().any(|name| relayed(name.as_str()))
    }

    pub(super) fn tailscale_user(&self) -> Option<&str> {
        self.forwarded("tailscale-user-login")
    }

    /// `tailscale serve` adds `X-Forwarded-Proto` only for HTTPS, so that one is not asked for.
    pub(super) fn has_proxy_headers(&self) -> bool {
        ["x-forwarded-for", "x-forwarded-host"]
            .iter()
            .all(|name| self.forwarded(name).is_some())
    }

    /// The address to hold failures against. Only the last entry is the proxy's own word.
    pub(super) fn address(&self) -> IpAddr {
        let line = self
            .headers
            .get_all("x-forwarded-for")
            .iter()
            .next_back()
            .filter(|_| self.is_trusted_proxy());
        let last = line.and_then(|line| {
            line.to_str()
                .ok()?
                .rsplit(',')
                .next()?
                .trim()
                .parse::<IpAddr>()
                .ok()
        });
        last.map_or(self.peer, |address| address.to_canonical())
    }

    /// As bytes, since a password need not be ASCII.
    pub(super) fn bearer(&self) -> Option<&[u8]> {
        let (scheme, credential) = self
            .headers
            .get("authorization")?
            .as_bytes()
            .split_at_checked("bearer ".len())?;
        scheme
            .eq_ignore_ascii_case(b"bearer ")
            .then_some(credential.trim_ascii())
    }

    fn host_name(&self) -> Option<String> {
        let authority: Authority = self
            .header("host")
            .filter(|host| !host.contains('@'))?
            .parse()
            .ok()?;
        Some(
            authority
                .host()
                .trim_matches(['[', ']'])
                .to_ascii_lowercase(),
        )
    }

    fn is_trusted_proxy(&self) -> bool {
        self.settings
            .trusted_proxies
            .as_ref()
            .map_or(self.peer.is_loopback(), |list| list.contains(&self.peer))
    }

    /// A header that counts only from a trusted proxy.
    fn forwarded(&self, name: &str) -> Option<&str> {
        self.header(name).filter(|_| self.is_trusted_proxy())
    }

    /// A header that came exactly once and is not empty.
    fn header(&self, name: &str) -> Option<&str> {
        let mut values = self.headers.get_all(name).iter();
        values
            .next()?
            .to_str()
            .ok()
            .filter(|value| !value.is_empty() && values.next().is_none())
    }
}
