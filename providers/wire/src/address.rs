//! From a base URL, as a person typed it, to the address of the API.

use std::fmt;

use tollgate_kernel::Error;
use ureq::http::Uri;

/// The full URL of an API.
#[derive(Clone)]
pub(crate) struct Address(pub(crate) Uri);

impl Address {
    pub(crate) fn new(base_url: &str, api_path: &str, always_v1: bool) -> Result<Self, Error> {
        // The URL is not quoted, since it may hold a password.
        let bad = || {
            Error::new(
                "provider.base_url (--base-url) must be a URL such as http://127.0.0.1:11434/v1",
            )
        };
        let has_scheme = base_url.contains("://");
        let assumed = if has_scheme { "" } else { "http://" };
        let base = format!("{assumed}{}", base_url.trim());
        let base: Uri = base.parse().map_err(|_| bad())?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (base.scheme_str(), base.authority())
        else {
            return Err(bad());
        };
        let path = base.path().trim_end_matches('/');
        let rest = match path {
            _ if path.ends_with(api_path) => String::new(),
            _ if path.is_empty() || (always_v1 && !path.ends_with("/v1")) => {
                format!("/v1{api_path}")
            }
            _ => api_path.into(),
        };
        let query = base
            .query()
            .map(|query| format!("?{query}"))
            .unwrap_or_default();
        let address = Self(
            format!("{scheme}://{authority}{path}{rest}{query}")
                .parse()
                .map_err(|_| bad())?,
        );
        let has_valid_port =
            authority.port_u16().is_some() || authority.as_str().ends_with(authority.host());
        // Plain HTTP is assumed only where the key cannot be overheard.
        let is_valid = has_valid_port
            && !authority.host().is_empty()
            && (has_scheme || tollgate_net::is_local(&address.0));
        if is_valid { Ok(address) } else { Err(bad()) }
    }

    /// The address of `path` beside the API's `/v1`, on the same server.
    pub(crate) fn beside_api(&self, path: &str) -> Option<Uri> {
        let (root, _) = self.0.path().rsplit_once("/v1/")?;
        let (scheme, authority) = (self.0.scheme_str()?, self.0.authority()?);
        format!("{scheme}://{authority}{root}{path}").parse().ok()
    }

    pub(crate) fn is_https(&self) -> bool {
        self.0.scheme_str() == Some("https")
    }
}

/// Whether a base URL names this machine.
pub fn is_local(base_url: &str) -> bool {
    Address::new(base_url, "", false).is_ok_and(|address| tollgate_net::is_local(&address.0))
}

/// Whether a base URL reaches the service at `home_url`, over TLS.
pub fn is_service(base_url: &str, home_url: &str) -> bool {
    let host = https_host(base_url);
    host.is_some() && host == https_host(home_url)
}

fn https_host(url: &str) -> Option<String> {
    let address = Address::new(url, "", false).ok()?;
    let host = address.0.host()?;
    address.is_https().then(|| host.to_ascii_lowercase())
}

/// Leaves out the user, the password and the query.
impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = self
            .0
            .authority()
            .and_then(|authority| authority.as_str().rsplit('@').next())
            .unwrap_or_default();
        write!(
            formatter,
            "{}://{host}{}",
            self.0.scheme_str().unwrap_or_default(),
            self.0.path()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn base_urls_are_taken_as_people_type_them() {
        for (typed, always_v1, full) in [
            ("http://pi:8080", false, "http://pi:8080/v1/api"),
            (" http://pi/v1// ", false, "http://pi/v1/api"),
            ("HTTPS://pi/v1/api/", true, "https://pi/v1/api"),
            (
                "https://pi/v1beta/openai",
                false,
                "https://pi/v1beta/openai/api",
            ),
            ("https://pi/anthropic", true, "https://pi/anthropic/v1/api"),
            (
                "https://pi/v1?version=2",
                true,
                "https://pi/v1/api?version=2",
            ),
            ("localhost:11434", false, "http://localhost:11434/v1/api"),
            ("[::1]:80/v1", true, "http://[::1]:80/v1/api"),
        ] {
            assert_eq!(
                Address::new(typed, "/api", always_v1)
                    .unwrap()
                    .0
                    .to_string(),
                full
            );
        }
        for typed in [
            "",
            "example.com/v1",
            "ftp://pi",
            "http://",
            "http://a b",
            "http://pi:99999",
            "http://:80",
        ] {
            assert!(Address::new(typed, "/api", false).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_service_is_its_host_over_tls() {
        let home = "https://api.example/v1";
        assert!(super::is_service("HTTPS://API.example:443/", home));
        for other in [
            "http://api.example/v1",
            "https://api.example.org",
            "https://api.example@other",
            "api.example",
        ] {
            assert!(
                !super::is_service(other, home) && !super::is_local(other),
                "{other}"
            );
        }
    }

    #[test]
    fn what_is_shown_holds_no_secret() {
        let address = Address::new("https://me:secret@pi:1/v1?key=secret", "/api", false).unwrap();
        assert_eq!(address.to_string(), "https://pi:1/v1/api");
    }
}
