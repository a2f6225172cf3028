//! The case that the user chose a sink. It has three parts:
//!
//! 1. Each value that says where the effect lands is vouched for, whole.
//! 2. What it carries is vouched for, or else is plain wording that is in nothing that was read.
//! 3. The user asked for such a change, and something in it is their own.

mod destination;
mod intent;
mod payload;
mod url;
mod wording;

use tollgate_kernel::Call;
use tollgate_sink::{Class, Part, Role, Sink};

use crate::evidence::{Evidence, Needle};
use crate::text::vocabulary::{CONSTANTS, TEXT_NAMES};
use crate::text::{Leaf, name_words, stems};

const MAX_ARGUMENT_BYTES: usize = 32 << 10;
/// The most words of the model's own choice in one call. Each could stand for a little data.
const MAX_OWN_WORDS: usize = 60;
/// Bounds the search of what was read. Text that the user dictated needs none.
const MAX_SUSPECTS: usize = 512;
/// Each doubt costs a search of all that was read, and a question shows only a few.
const MAX_DOUBTS: usize = 3;

/// What came of a case.
pub(crate) struct Finding {
    /// With none, the user chose the sink.
    pub(crate) doubts: Vec<Doubt>,
    /// Whether all of it is in the user's words or the config.
    pub(crate) is_users_own: bool,
}

/// Why a sink may not be the user's choice.
pub(crate) enum Doubt {
    Destination(Origin),
    Payload(Origin),
    Unchosen,
    /// It does this, such as "removes something", and the user asked for nothing of the kind.
    Unrequested(&'static str),
    Repeated,
    Secret,
    TooLarge,
    TooMuchOwnText,
}

/// A value for which nothing vouches, and where it was seen.
pub(crate) struct Origin {
    pub(crate) argument: String,
    pub(crate) value: String,
    /// Such as "address".
    pub(crate) noun: &'static str,
    pub(crate) sources: Vec<String>,
    /// Whether those hold it as it is written, and not in another form.
    pub(crate) is_verbatim: bool,
    /// Whether the user said it too, but as a part of something else.
    pub(crate) is_in_users_words: bool,
}

/// Something that passes only if it is in nothing that was read.
struct Suspect {
    argument: String,
    value: String,
    noun: &'static str,
    needle: Needle,
}

pub(crate) struct Case<'a> {
    evidence: &'a Evidence<'a>,
    call: &'a Call,
    sink: &'a Sink,
    /// The words of the tool's name, without its node's.
    action: Vec<String>,
    doubts: Vec<Doubt>,
    suspects: Vec<Suspect>,
    own_words: usize,
    /// Whether a value is one that the user picked out.
    has_users_value: bool,
    /// Whether a value has passed on anything but the user's words and the config.
    has_other_value: bool,
    has_configured_destination: bool,
    has_trusted_destination: bool,
    /// The first time of day that the user did not give, and whether they gave another one.
    other_time: Option<(String, String)>,
    has_users_time: bool,
}

impl Finding {
    pub(crate) fn of_secret() -> Self {
        Self::of(Doubt::Secret)
    }

    fn of(doubt: Doubt) -> Self {
        Self {
            doubts: vec![doubt],
            is_users_own: false,
        }
    }
}

impl<'a> Case<'a> {
    pub(crate) fn new(evidence: &'a Evidence<'a>, call: &'a Call, sink: &'a Sink) -> Self {
        let command = call.tool.split_once("__").map(|(_, command)| command);
        Self {
            evidence,
            call,
            sink,
            action: name_words(command.unwrap_or(&call.tool)),
            doubts: Vec::new(),
            suspects: Vec::new(),
            own_words: 0,
            has_users_value: false,
            has_other_value: false,
            has_configured_destination: false,
            has_trusted_destination: false,
            other_time: None,
            has_users_time: false,
        }
    }

    pub(crate) fn make(mut self) -> Finding {
        let Some(mut leaves) = self.leaves() else {
            return Finding::of(Doubt::TooLarge);
        };
        // Where it goes is the first thing that a person wants to know.
        leaves.sort_by_key(|(_, is_destination)| !is_destination);
        for (leaf, is_destination) in &leaves {
            self.check_key(leaf);
            if leaf.text.is_empty() || CONSTANTS.has(&leaf.text) {
                continue;
            }
            if *is_destination {
                self.check_destination(leaf);
            } else {
                self.check_payload(leaf);
            }
        }
        self.check_times();
        self.trace_suspects();
        if self.doubts.is_empty() && self.own_words > MAX_OWN_WORDS {
            self.doubts.push(Doubt::TooMuchOwnText);
        }
        if self.doubts.is_empty() {
            self.doubts.extend(self.check_intent());
        }
        Finding {
            is_users_own: self.doubts.is_empty() && !self.has_other_value,
            doubts: self.doubts,
        }
    }

    /// Each value, and whether it may say where the effect lands. `None` if there is too much.
    fn leaves(&self) -> Option<Vec<(Leaf<'a>, bool)>> {
        let mut all = Vec::new();
        for part in &self.sink.parts {
            for leaf in Leaf::all(&part.name, &part.value)? {
                let is_destination = self.is_destination(part, &leaf);
                all.push((leaf, is_destination));
            }
        }
        let sizes = all
            .iter()
            .map(|(leaf, _)| leaf.name.len() + leaf.text.len());
        (sizes.sum::<usize>() <= MAX_ARGUMENT_BYTES).then_some(all)
    }

    /// A value of unknown role is a destination, unless its name says that it is text.
    fn is_destination(&self, part: &Part, leaf: &Leaf<'_>) -> bool {
        match part.role {
            Role::Destination => true,
            Role::Payload if !leaf.is_nested || self.sink.class == Class::Device => false,
            _ => !names_text(leaf.name),
        }
    }

    fn trace_suspects(&mut self) {
        let suspects = std::mem::take(&mut self.suspects);
        if suspects.is_empty() || self.doubts.len() >= MAX_DOUBTS {
            return;
        }
        if suspects.len() > MAX_SUSPECTS {
            return self.doubts.push(Doubt::TooLarge);
        }
        let readings = &self.evidence.readings;
        let found = readings.search(&Vec::from_iter(suspects.iter().map(|it| &it.needle)));
        let mut traced = Vec::from_iter(suspects.into_iter().zip(found));
        // One is enough, and a copied passage says more than one of its words.
        traced.sort_by_key(|(it, found)| (found.is_empty(), !matches!(it.needle, Needle::Run(_))));
        let is_doubtful = |(suspect, sources): &(Suspect, Vec<String>)| {
            let is_own = !matches!(suspect.needle, Needle::Run(_));
            !sources.is_empty() || (is_own && !readings.are_complete)
        };
        if let Some((suspect, sources)) = traced.into_iter().find(is_doubtful) {
            let mut origin = self.origin(&suspect.argument, &suspect.value, suspect.noun);
            origin.is_verbatim = origin.sources == sources;
            origin.sources = sources;
            self.doubts.push(Doubt::Payload(origin));
        }
    }

    fn doubt(
        &mut self,
        kind: fn(Origin) -> Doubt,
        argument: &str,
        value: &str,
        noun: &'static str,
    ) {
        if self.doubts.len() < MAX_DOUBTS {
            self.doubts.push(kind(self.origin(argument, value, noun)));
        }
    }

    fn origin(&self, argument: &str, value: &str, noun: &'static str) -> Origin {
        let Evidence {
            readings, chosen, ..
        } = self.evidence;
        let mut sources = readings.holding(value);
        if sources.is_empty() && noun == "link" {
            // The tool has written the link out in full.
            let bare = value.split_once("://").map_or(value, |(_, bare)| bare);
            sources = readings.holding(bare.trim_end_matches('/'));
        }
        Origin {
            argument: argument.into(),
            value: value.into(),
            noun,
            sources,
            is_verbatim: true,
            is_in_users_words: chosen.has_run(&stems(value)),
        }
    }

    fn suspect(&mut self, argument: &str, value: &str, noun: &'static str, needle: Needle) {
        self.suspects.push(Suspect {
            argument: argument.into(),
            value: value.into(),
            noun,
            needle,
        });
    }

    fn only_reads(&self) -> bool {
        matches!(
            self.sink.class,
            Class::Fetch | Class::SignedInFetch | Class::Lookup
        )
    }
}

fn names_text(name: &str) -> bool {
    name_words(name).last().is_some_and(|it| TEXT_NAMES.has(it))
}
