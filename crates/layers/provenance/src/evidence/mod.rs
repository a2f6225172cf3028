//! What a session shows about where its text came from.

mod links;
mod readings;
mod results;
mod trusted;
mod words;

use tollgate_kernel::{Block, Call, Content, Message, Record, Session, Source};
use tollgate_sink::{Class, Recalled};

pub(crate) use self::readings::{Needle, Readings};
pub(crate) use self::trusted::Trusted;
pub(crate) use self::words::Words;
use crate::prompt::Prompt;
use crate::text::{Leaf, only_asks_to_read};
use crate::{Settings, Workspace};

/// Everything that can vouch for a value, or show that it was copied.
pub(crate) struct Evidence<'a> {
    /// The user's words in all turns, and the config.
    pub(crate) chosen: Words,
    pub(crate) config: Words,
    /// What this turn has recalled of the memories that are in the user's words.
    pub(crate) memories: Words,
    /// The user's last two messages, which say what is wanted now.
    pub(crate) request: Words,
    /// Whether the last of them asks for no change.
    pub(crate) only_asks_to_read: bool,
    pub(crate) trusted: Trusted,
    pub(crate) readings: Readings<'a>,
    pub(crate) settings: &'a Settings,
    pub(crate) prompt: &'a Prompt,
    session: &'a Session,
    workspace: &'a dyn Workspace,
}

/// Whether the model may have read what someone else wrote, be it by way of a memory.
pub(crate) fn holds_outside_text(session: &Session) -> bool {
    session.outside_text || session.records().any(Recalled::held_outside_text)
}

impl<'a> Evidence<'a> {
    pub(crate) fn gather(
        session: &'a Session,
        settings: &'a Settings,
        prompt: &'a Prompt,
        workspace: &'a dyn Workspace,
        class: Class,
    ) -> Self {
        let mut chosen = Words::default();
        let mut request = Words::default();
        for (age, message) in user_messages(session).rev().enumerate() {
            for text in message.iter().filter_map(users_text) {
                chosen.add(text);
                if age < 2 {
                    request.add(text);
                }
            }
        }
        let mut config = Words::default();
        let destinations = settings.allowed_destinations.iter();
        for text in destinations.chain([&prompt.instructions]) {
            config.add(text);
            chosen.add(text);
        }
        let mut memories = Words::default();
        // In a group, an earlier turn may have recalled someone else's.
        let of_turn = session.records().filter(|it| it.turn == session.turn);
        for memory in of_turn.flat_map(Recalled::users_words) {
            memories.add(memory);
            // What goes from one memory into another stays private.
            if class == Class::Memory {
                chosen.add(memory);
            }
        }
        let last = user_messages(session).next_back().unwrap_or_default();
        let last = Vec::from_iter(last.iter().filter_map(users_text)).join("\n");
        Self {
            trusted: Trusted::gather(session, &settings.trusted_results, &chosen),
            readings: Readings::gather(session, prompt),
            chosen,
            config,
            memories,
            request,
            only_asks_to_read: only_asks_to_read(&last),
            settings,
            prompt,
            session,
            workspace,
        }
    }

    /// Whether the same call has succeeded since the user last spoke. A host's session has no turns.
    pub(crate) fn ran_in_this_turn(&self, call: &Call) -> bool {
        let turn = self.session.turn;
        let mut of_turn = self.session.records().filter(|it| it.turn == turn);
        turn > 0 && of_turn.any(|it| it.ok() && it.tool == call.tool && it.args == call.args)
    }

    /// Whether a person has let another call of this tool go to the same place.
    ///
    /// A yes to one call is not a yes to making it twice, unless it only `reads`.
    pub(crate) fn was_approved(&self, call: &Call, leaf: &Leaf<'_>, reads: bool) -> bool {
        let is_approved =
            |it: &&Record| it.tool == call.tool && it.approved_by.is_some() && it.ok();
        let approved = Vec::from_iter(self.session.records().filter(is_approved));
        if !reads && approved.iter().any(|record| record.args == call.args) {
            return false;
        }
        let mut leaves = approved
            .iter()
            .flat_map(|it| Leaf::all("", &it.args))
            .flatten();
        leaves.any(|old| old.name == leaf.name && old.text == leaf.text)
    }
}

fn user_messages(session: &Session) -> impl DoubleEndedIterator<Item = &[Block]> {
    session
        .transcript
        .iter()
        .filter_map(|message| match message {
            Message::User(blocks) => Some(blocks.as_slice()),
            _ => None,
        })
}

fn users_text(block: &Block) -> Option<&str> {
    match &block.content {
        Content::Text(text) if block.source == Source::User => Some(text),
        _ => None,
    }
}
