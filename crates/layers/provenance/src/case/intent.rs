//! Whether the user wanted a change whose every value is vouched for.
//!
//! Outside text can build a call from the user's own words, such as a name that they asked about.

use tollgate_sink::Class;

use super::{Case, Doubt};
use crate::text::stem;
use crate::text::vocabulary::{
    CHANGES, FILLER, GRANT_REQUESTS, GRANTS, List, PAYMENT_REQUESTS, PAYMENTS, REMOVALS,
};

/// A kind of change that the user must have asked for by its kind.
struct Grave {
    /// The words that show it in a tool's name.
    names: List,
    /// The words that ask for it.
    requests: &'static [List],
    /// Such as "removes something".
    deed: &'static str,
}

const GRAVE: [Grave; 3] = [
    Grave {
        names: REMOVALS,
        requests: &[REMOVALS],
        deed: "removes something",
    },
    Grave {
        names: GRANTS,
        requests: &[GRANTS, GRANT_REQUESTS],
        deed: "gives access",
    },
    Grave {
        names: PAYMENTS,
        requests: &[PAYMENTS, PAYMENT_REQUESTS],
        deed: "spends money",
    },
];

impl Case<'_> {
    pub(super) fn check_intent(&self) -> Option<Doubt> {
        if self.only_reads() {
            return None;
        }
        let evidence = self.evidence;
        let is_unasked = |it: &&Grave| self.is_named_by(it.names) && !self.is_requested(it);
        if let Some(grave) = GRAVE.iter().find(is_unasked) {
            return Some(Doubt::Unrequested(grave.deed));
        }
        if !self.has_users_value && !self.is_asked_for_by_name() {
            return Some(Doubt::Unchosen);
        }
        if !self.surely_changes() {
            return None;
        }
        // The config holds standing orders, which need no new request.
        if evidence.only_asks_to_read && !self.has_configured_destination {
            return Some(Doubt::Unrequested("changes something"));
        }
        // A device has limits of its own, and a memory is only replaced.
        let adds_up = matches!(self.sink.class, Class::Change | Class::Request);
        (adds_up && evidence.ran_in_this_turn(self.call)).then_some(Doubt::Repeated)
    }

    /// A call with no value of the user's, such as one with no arguments, must be asked for.
    fn is_asked_for_by_name(&self) -> bool {
        let request = &self.evidence.request;
        if !self.has_other_value {
            return request.has_name(&self.action);
        }
        let is_said = |word: &String| FILLER.has(word) || request.has_stem(&stem(word));
        self.has_trusted_destination && self.own_words == 0 && self.action.iter().all(is_said)
    }

    /// A node's tool counts as a change until the operator says otherwise, yet many only read.
    fn surely_changes(&self) -> bool {
        let mut names = GRAVE.iter().map(|it| it.names).chain([CHANGES]);
        self.sink.class != Class::Change || names.any(|it| self.is_named_by(it))
    }

    fn is_named_by(&self, names: List) -> bool {
        let method = self.call.args.get("method").and_then(|it| it.as_str());
        let mut words = self.action.iter().map(String::as_str).chain(method);
        words.any(|word| names.has(word))
    }

    fn is_requested(&self, grave: &Grave) -> bool {
        let mut words = grave.requests.iter().flat_map(|list| list.words());
        words.any(|word| self.evidence.request.has_stem(&stem(word)))
    }
}
