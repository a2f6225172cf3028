//! The operator's conversations in a terminal or an editor, in the shape of the service's own.
//!
//! They never pass through the queue, so they are read from the sessions that they saved.

use tollgate_kernel::{Content, Error, Message, Session, Source};

use crate::{Conversation, Entry, Inbox, Reply, Search, State, Turn};

/// The channels that keep their sessions beside the service's.
const CHANNELS: [&str; 2] = ["terminal", "acp"];

impl Inbox {
    /// Lists them, the latest first. A search looks only at how each begins.
    pub fn local_conversations(&self, search: &Search) -> Result<Vec<Conversation>, Error> {
        let wanted = search.text.to_ascii_lowercase();
        let mut found = Vec::new();
        for listed in self.sessions.list()? {
            let channel = Conversation::channel_of(&listed.key);
            if CHANNELS.contains(&channel)
                && listed.time.unwrap_or(0) >= search.since
                && listed.first_words.to_ascii_lowercase().contains(&wanted)
            {
                found.push(Conversation {
                    id: format!("{channel}:{}", listed.id),
                    channel: channel.into(),
                    sender: "operator".into(),
                    title: self.agent.engine.redactor.redact(&listed.first_words),
                    time: listed.time,
                    ..Conversation::default()
                });
            }
        }
        Ok(found)
    }

    /// All that the model still keeps of one, oldest first. `None` if the id is not such a one's.
    pub fn local_turns(&self, conversation: &str) -> Result<Option<Vec<Turn>>, Error> {
        let local = conversation
            .split_once(':')
            .filter(|(channel, _)| CHANNELS.contains(channel));
        let Some((_, id)) = local else {
            return Ok(None);
        };
        let Some(session) = self.sessions.read(id)? else {
            return Ok(None);
        };
        let turns = session
            .transcript
            .chunk_by(|_, next| !matches!(next, Message::User(_)))
            .zip(1..)
            .map(|(messages, number)| self.local_turn(&session, messages, number));
        Ok(Some(turns.collect()))
    }

    fn local_turn(&self, session: &Session, messages: &[Message], number: i64) -> Turn {
        let redactor = &self.agent.engine.redactor;
        let records = Vec::from_iter(
            messages
                .iter()
                .flat_map(Message::exchanges)
                .filter_map(|exchange| session.records().rfind(|it| it.id == exchange.call.id)),
        );
        let answer = match messages.last() {
            Some(Message::Assistant {
                text, exchanges, ..
            }) if exchanges.is_empty() => text,
            _ => "No answer is kept of this turn.",
        };
        let reply = Reply {
            footer: Vec::from_iter(records.iter().map(|it| tollgate_report::call_line(it))),
            ..Reply::notice(redactor.redact(answer))
        };
        Turn {
            number,
            sender: session.sender.identity(),
            entry: Entry {
                id: number.to_string(),
                time: records.first().map_or(0, |it| it.time.cast_signed()),
                text: redactor.redact(&messages.first().map(words).unwrap_or_default()),
                state: State::Kept,
                reply: Some(reply),
            },
            progress: Vec::new(),
        }
    }
}

fn words(message: &Message) -> String {
    let Message::User(blocks) = message else {
        return String::new();
    };
    let parts = blocks
        .iter()
        .filter_map(|block| match (&block.content, block.source) {
            (_, Source::Runtime) => None,
            (Content::Text(text), _) => Some(text.as_str()),
            (Content::Image(_), _) => Some("[image]"),
        });
    Vec::from_iter(parts).join("\n\n")
}
