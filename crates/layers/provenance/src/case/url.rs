//! Links that a sink goes to. Their path, query and subdomain can carry data as a body does.

use tollgate_sink::Class;

use super::{Case, Doubt};
use crate::text::vocabulary::{FILLER, URL_WORDS};
use crate::text::{Leaf, Link, stem};

/// The most words of the user's that a link may be made up of. Their order could stand for data.
const MAX_PARTS: usize = 12;

impl Case<'_> {
    pub(super) fn check_url(&mut self, leaf: &Leaf<'_>, link: &Link) {
        let evidence = self.evidence;
        if evidence.chosen.has_link(link) || evidence.memories.has_link(link) {
            self.has_users_value = true;
            self.has_configured_destination |= evidence.config.has_link(link);
            return;
        }
        let is_configured = evidence.settings.hosts.iter().any(|it| link.is_on(it));
        let is_allowed = self.sink.host_is_listed || is_configured;
        // Under a wildcard, the subdomain is the model's to choose.
        let is_named = is_configured
            || (self.sink.host_is_listed && link.is_numeric())
            || evidence.chosen.has_host(link);
        if is_named && self.is_made_of_users_words(link) {
            return;
        }
        self.has_other_value = true;
        let is_plain = matches!(self.sink.class, Class::Fetch | Class::Lookup);
        let is_followed = || is_plain && is_allowed && evidence.stood_whole(link);
        if evidence.trusted.find(&leaf.text).is_some() || is_followed() {
            return;
        }
        // A request's body is judged anew, but its URL alone can be the whole of an order.
        if self.sink.class == Class::Request || !self.is_approved(leaf) {
            self.doubt(Doubt::Destination, leaf.name, &leaf.text, "link");
        }
    }

    /// Only the request counts, since an older message or the config may hold private data.
    fn is_made_of_users_words(&mut self, link: &Link) -> bool {
        let request = &self.evidence.request;
        let text = format!("{}/{}", link.rest, link.fragment);
        let parts = Vec::from_iter(text.split(['/', '?', '&', '=', '+', '-', '_', '.', ' ']));
        let mut words = parts
            .iter()
            .filter(|it| !it.is_empty() && !URL_WORDS.has(it));
        let has_content = words.clone().any(|word| !FILLER.has(word));
        let is_made = parts.len() <= MAX_PARTS
            && words
                .all(|word| super::wording::has_plain_case(word) && request.has_stem(&stem(word)));
        self.has_users_value |= is_made && has_content && !text.contains(char::is_numeric);
        // To allow a host is not to choose it for a body.
        is_made && (has_content || self.only_reads() || self.evidence.chosen.has_host(link))
    }
}
