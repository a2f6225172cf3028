//! What may be fetched. Everything here is pure: even a DNS query would carry a name off the
//! machine.

use std::net::IpAddr;

use tollgate_hosts::{Endpoint, Private, host, special};
use tollgate_kernel::{Error, Reason};
use tollgate_sink::{Class, Sink};
use ureq::http::Method;
use url::Url;

use crate::rules;
use crate::settings::{Settings, Unlisted};

const MAX_URL_BYTES: usize = 8 << 10;

/// A URL that can be requested. Parsing turns every numeric form of a host into the plain one.
pub(crate) fn parse(text: &str, base: Option<&Url>) -> Result<Url, Error> {
    if text.len() > MAX_URL_BYTES {
        return Err(Error::new(format!(
            "the URL is over the limit of {MAX_URL_BYTES} bytes"
        )));
    }
    let bad = |cause: &dyn std::fmt::Display| {
        Error::new(format!(
            "bad URL ({cause}); give one like https://example.com/page"
        ))
    };
    let mut url = Url::options()
        .base_url(base)
        .parse(text)
        .map_err(|error| bad(&error))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(bad(&format_args!(
            "{:.20}: is not http: or https:",
            url.scheme()
        )));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(bad(
            &"a user or password before the @ can disguise the host",
        ));
    }
    url.set_fragment(None);
    Ok(url)
}

impl Settings {
    /// Layer 3's objection, from the URL alone.
    pub(crate) fn objection(&self, url: &Url) -> Option<Reason> {
        let host = host(url);
        let address = Endpoint::of(url).known_address();
        if let Some(refusal) = address.and_then(|address| self.refusal(url, address)) {
            return Some(refusal);
        }
        if self.lists(url) {
            return None;
        }
        match self.unlisted_domains {
            Unlisted::Allow => None,
            Unlisted::Ask => Some(rules::unlisted_domain(host)),
            Unlisted::Block => Some(rules::blocked_domain(host)),
        }
    }

    /// Describes a request to the provenance guard.
    pub(crate) fn sink(&self, class: Class, url: &Url) -> Sink {
        Sink::new(class)
            .to("url", url.as_str())
            .on_listed_host(self.lists(url) || self.has_credential(url))
    }

    /// Each host that the config gives by name, with the port that it is limited to.
    pub fn named_hosts(&self) -> Vec<String> {
        let with_port = |name: &str, port: Option<u16>| match port {
            None | Some(80 | 443) => name.to_string(),
            Some(port) => format!("{name}:{port}"),
        };
        let public = self.allowed_domains.iter().map(|it| it.name().into());
        let private = self.allowed_private.iter().filter_map(|it| match it {
            Private::Name(name, port) => Some(with_port(name, *port)),
            _ => None,
        });
        let origins = self.credentials.all().iter().map(|it| &it.origin);
        let origins = origins.map(|origin| with_port(host(origin), origin.port()));
        public.chain(private).chain(origins).collect()
    }

    /// A link that outside text gave was let through for its host, so it may lead to no stranger's.
    pub(crate) fn follow_from_outside(&self, first: &Url, next: &Url) -> Result<(), Error> {
        if self.lists(next) || site(next) == site(first) {
            return Ok(());
        }
        Err(Error::new(format!(
            "a redirect was not followed: the link came from outside text, and leads to a host \
             that is not in http.allowed_domains. To go on, call http_get with {next}"
        )))
    }

    /// How a question starts: the URL as it will be sent, in which a look-alike name shows as
    /// punycode, and the credentials by name.
    pub(crate) fn request_line(&self, method: &Method, url: &Url) -> String {
        let mut text = format!("{method} {url}");
        for it in self.credentials.of(url) {
            text += &format!("\n{}: [the credential {}]", it.header, it.name);
        }
        text
    }

    pub(crate) fn has_credential(&self, url: &Url) -> bool {
        !self.credentials.of(url).is_empty()
    }

    /// Whether the config allows the URL's host.
    fn lists(&self, url: &Url) -> bool {
        let mut domains = self.allowed_domains.iter();
        domains.any(|domain| domain.covers(host(url)))
            || self.allows_private(url, Endpoint::of(url).known_address())
    }

    /// Why `address` may not be dialled for `url`, if it may not.
    pub(crate) fn refusal(&self, url: &Url, address: IpAddr) -> Option<Reason> {
        let endpoint = Endpoint::of(url);
        if special(address).is_none() {
            return self.exposure(url);
        }
        let kind = endpoint.refusal(address, &self.allowed_private)?;
        let resolved = endpoint.literal().is_none().then_some(address);
        Some(rules::private_address(
            &endpoint.to_string(),
            resolved,
            kind,
        ))
    }

    /// Why `url` may not be requested over a public network, if it may not.
    pub(crate) fn exposure(&self, url: &Url) -> Option<Reason> {
        let credential = self.credentials.of(url).into_iter().next()?;
        (url.scheme() == "http").then(|| rules::credential_in_clear(&credential.name))
    }

    /// Whether a redirect may lead on to `next`, given that `first` has passed the cascade.
    pub(crate) fn follow(&self, first: &Url, from: &Url, next: &Url) -> Result<(), Error> {
        let leaves_https = from.scheme() == "https" && next.scheme() == "http";
        let cause = match self.objection(next) {
            Some(reason) if reason.blocks => {
                let message = format!("a redirect was not followed: {}", reason.message);
                return Err(Error::new(message));
            }
            Some(reason) if site(next) != site(first) => reason.message,
            _ if leaves_https => "it leaves https".into(),
            // Otherwise a server could choose what is requested in the user's name.
            _ if self.has_credential(next) => "no credential is sent after a redirect".into(),
            _ => return Ok(()),
        };
        Err(Error::new(format!(
            "a redirect was not followed: {cause}. To go on, call http_get with {next}"
        )))
    }

    fn allows_private(&self, url: &Url, address: Option<IpAddr>) -> bool {
        self.allowed_private
            .iter()
            .any(|entry| entry.covers(&Endpoint::of(url), address))
    }
}

fn site(url: &Url) -> &str {
    host(url).strip_prefix("www.").unwrap_or(host(url))
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::{Value, json};

    use super::*;

    fn expect(settings: Value, wanted: &str, urls: &str) {
        let settings = Settings::deserialize(settings).unwrap();
        for url in urls.split_whitespace() {
            match parse(url, None).map(|url| settings.objection(&url)) {
                Ok(Some(reason)) => assert_eq!(reason.rule, wanted, "{url}"),
                Ok(None) => assert_eq!("pass", wanted, "{url}"),
                Err(error) => assert!(error.to_string().contains(wanted), "{url}: {error}"),
            }
        }
    }

    #[test]
    fn every_spelling_of_a_special_address_is_blocked() {
        let urls = "http://127.0.0.1 http://127.1 http://2130706433 http://0x7f000001 \
            http://0177.0.0.1 \
            http://0x7f.1 http://127.0.0.1. http://0 http://１２７。０。０。１ http://%31%32%37.0.0.1 \
            http://[::1] \
            http://[::ffff:7f00:1] http://[64:ff9b::a00:1] http://[2002:a00:1::] http://100.64.0.1 \
            http://localhost http://LOCALHOST.:80 http://app.localhost http:127.0.0.1 \
            http://10.1\\@example.com";
        expect(
            json!({ "unlisted_domains": "allow", "allowed_domains": ["127.0.0.1", "localhost"] }),
            "http.private_address",
            urls,
        );
    }

    #[test]
    fn only_plain_http_urls_parse() {
        let urls = "file:///etc/passwd ftp://example.com example.com http:// \
            http://example.com@other.test \
            https://user:pass@example.com http://:pass@example.com http://1.2.3.4.5 \
            http://[fe80::1%25eth0]";
        expect(json!({}), "bad URL", urls);
        expect(
            json!({}),
            "limit",
            &format!("http://example.com/{}", "a".repeat(MAX_URL_BYTES)),
        );
    }

    #[test]
    fn a_domain_matches_whole_labels_only() {
        let settings = json!({ "allowed_domains": ["Example.com", "*.docs.test.", "bücher.test"] });
        let listed = "https://example.com/a https://EXAMPLE.COM.:8443 https://www.example.com \
            https://docs.test \
            https://a.b.docs.test https://xn--bcher-kva.test https://bücher.test";
        expect(settings.clone(), "pass", listed);
        let others = "https://notexample.com https://example.com.other.test https://a.example.com \
            https://xdocs.test https://other.test/example.com https://other.test#@example.com \
            https://еxample.com";
        expect(settings, "http.unlisted_domain", others);
        expect(
            json!({ "unlisted_domains": "block" }),
            "http.blocked_domain",
            listed,
        );
    }

    #[test]
    fn a_private_entry_opens_only_its_own_addresses_and_port() {
        let settings = json!({
            "allowed_private": ["192.168.1.0/24", "[::1]:81", "localhost:3000", "nas.local"],
        });
        let open = "http://192.168.1.9:5 http://[::ffff:192.168.1.9] http://[::1]:81 \
            http://localhost:3000 http://nas.local.";
        expect(settings.clone(), "pass", open);
        expect(
            settings,
            "http.private_address",
            "http://192.168.2.1 http://[::1]:82 http://localhost http://127.0.0.1:3000",
        );
    }

    #[test]
    fn an_entry_that_could_never_match_is_an_error() {
        for entry in [
            "https://example.com",
            "example.com/a",
            "example.com:80",
            "*",
            "a*.test",
            ".test",
            "",
            "a,b",
        ] {
            assert!(
                Settings::deserialize(json!({ "allowed_domains": [entry] })).is_err(),
                "{entry}"
            );
        }
        for entry in ["http://nas", "10.0.0.0/33", "nas:port", "*", ""] {
            assert!(
                Settings::deserialize(json!({ "allowed_private": [entry] })).is_err(),
                "{entry}"
            );
        }
    }

    #[test]
    fn a_credential_belongs_to_one_scheme_host_and_port() {
        let home = json!({ "origin": "https://API.example.com", "token_env": "TOKEN" });
        let settings = Settings::deserialize(json!({ "credentials": { "home": home } })).unwrap();
        let has_credential = |url| settings.has_credential(&parse(url, None).unwrap());
        assert!(has_credential("https://api.example.com/a?b"));
        assert!(has_credential("https://api.example.com.:443"));
        let others = "http://api.example.com http://api.example.com:443 https://example.com \
            https://api.example.com:8443 https://www.api.example.com \
            https://api.example.com.other.test https://other.test/https://api.example.com";
        for url in others.split_whitespace() {
            assert!(!has_credential(url), "{url}");
        }
    }

    #[test]
    fn a_credential_crosses_no_public_network_unencrypted() {
        let public = IpAddr::from([93, 184, 216, 34]);
        let private = IpAddr::from([192, 168, 1, 9]);
        for (origin, address, rule) in [
            ("http://nas.test", public, Some("http.credential_in_clear")),
            ("http://nas.test", private, None),
            ("https://nas.test", public, None),
        ] {
            let settings = Settings::deserialize(json!({
                "allowed_private": ["nas.test"],
                "credentials": { "nas": { "origin": origin, "token_env": "TOKEN" } },
            }));
            let url = parse(origin, None).unwrap();
            let refusal = settings.unwrap().refusal(&url, address);
            assert_eq!(refusal.map(|it| it.rule).as_deref(), rule, "{origin}");
        }
    }

    #[test]
    fn a_link_from_outside_text_redirects_only_to_a_listed_host() {
        let settings =
            json!({ "allowed_domains": ["a.test", "b.test"], "unlisted_domains": "allow" });
        let settings = Settings::deserialize(settings).unwrap();
        let [first, listed, other] = ["https://a.test", "https://b.test", "https://c.test"]
            .map(|it| parse(it, None).unwrap());
        assert!(settings.follow(&first, &first, &other).is_ok());
        assert!(settings.follow_from_outside(&first, &listed).is_ok());
        assert!(settings.follow_from_outside(&first, &other).is_err());
    }

    #[test]
    fn a_redirect_may_not_leave_https() {
        let [secure, plain] =
            ["https://example.com", "http://example.com"].map(|url| parse(url, None).unwrap());
        assert!(Settings::default().follow(&plain, &plain, &secure).is_ok());
        assert!(
            Settings::default()
                .follow(&plain, &secure, &plain)
                .unwrap_err()
                .to_string()
                .contains("leaves https")
        );
    }
}
