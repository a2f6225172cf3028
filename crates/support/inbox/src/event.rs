//! A message that has arrived, and the key that it is bound to.

use serde::{Deserialize, Serialize};
use tollgate_kernel::{Agent, Block, Content, Image, Message, Report, Sender, Source};

use crate::{Command, FixedCall, Reply};

const SILENCE: &str = "NOTHING_TO_REPORT";

/// A program can send far more than a person reads, and each event is kept for days.
const MAX_KEPT_OUTSIDE_BYTES: usize = 32 << 10;

/// Where a reply goes.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Route {
    channel: String,
    chat: String,
}

impl Route {
    /// One chat on one channel.
    pub fn new(channel: impl Into<String>, chat: impl Into<String>) -> Self {
        Self {
            channel: channel.into(),
            chat: chat.into(),
        }
    }

    /// Picks the outlet. With none of this name, the reply is only kept.
    pub fn channel(&self) -> &str {
        &self.channel
    }

    /// The chat, as its channel names it.
    pub fn chat(&self) -> &str {
        &self.chat
    }
}

/// What an event is bound to when it arrives. Nothing can change it, and every delivery of its
/// reply uses it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key {
    route: Route,
    id: String,
}

impl Key {
    /// A second event with the same route and id is a duplicate.
    pub fn new(route: Route, id: impl Into<String>) -> Self {
        Self {
            route,
            id: id.into(),
        }
    }

    /// Where the reply goes.
    pub fn route(&self) -> &Route {
        &self.route
    }

    /// The event's id on that route.
    pub fn id(&self) -> &str {
        &self.id
    }
}

/// One message of the history that a client claims. This is its stored form, which does not follow
/// changes to the kernel's [`Message`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(clippy::exhaustive_enums, reason = "channels build it")]
pub enum HistoryMessage {
    /// What the user is said to have written.
    User(String),
    /// The same, with images.
    Illustrated {
        /// It may be empty.
        text: String,
        /// They go before the text.
        images: Vec<Image>,
    },
    /// What the model is said to have answered.
    Assistant {
        /// The answer, without its footer.
        text: String,
    },
}

impl From<&HistoryMessage> for Message {
    fn from(message: &HistoryMessage) -> Self {
        match message {
            HistoryMessage::User(text) => Self::User(vec![Block::text(text, Source::Outside)]),
            HistoryMessage::Illustrated { text, images } => {
                let text = (!text.is_empty()).then(|| Block::text(text, Source::Outside));
                Self::User(images.iter().map(image_block).chain(text).collect())
            }
            HistoryMessage::Assistant { text } => Self::Assistant {
                text: text.clone(),
                exchanges: Vec::new(),
                reasoning: None,
            },
        }
    }
}

/// Whoever sent an image may not have made it, so it is outside text.
pub(crate) fn image_block(image: &Image) -> Block {
    Block {
        content: Content::Image(image.clone()),
        source: Source::Outside,
    }
}

/// A request for one turn. Its key cannot be replaced:
///
/// ```compile_fail,E0616
/// # use tollgate_inbox::{Event, Key};
/// fn reroute(event: &mut Event, other: Key) {
///     event.key = other;
/// }
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    key: Key,
    /// Who the calls are for.
    pub sender: Sender,
    /// What the sender calls themselves, which proves nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sender_name: Option<String>,
    /// The prompt.
    pub text: String,
    /// The files that came with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<crate::Attachment>,
    /// The images that were part of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// What is done in place of a turn on the prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<Command>,
    /// The same for a call from the config. See [`Event::of_call`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<FixedCall>,
    /// Events of one conversation share a session, and run in order. By default, `channel:chat`.
    pub conversation: String,
    /// Runs in an empty session that is not stored.
    pub fresh: bool,
    /// Refused while the conversation has an unfinished event. The last such event is kept however
    /// old it is.
    pub exclusive: bool,
    /// Its sender waits on a connection, so after a restart it is reported and not run.
    pub attended: bool,
    /// Its conversation's session is removed along with the last of its events.
    pub disposable: bool,
    /// In place of the agent's own limit.
    pub max_steps: Option<u32>,
    /// In place of the agent's own limit.
    pub max_tokens: Option<u64>,
    /// An answer of only this word is not delivered, provided that the turn read, did no more, and
    /// all went well.
    pub silent_on: Option<String>,
    /// Goes above the reply.
    pub heading: Option<String>,
    /// Whether someone other than the sender may have written part of the text.
    pub outside_text: bool,
    /// If so, the start or the end of the text that the sender or the config did write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_words: Option<String>,
    /// Starts the transcript, if that is empty. Nothing vouches for it, so it counts as outside
    /// text.
    pub history: Vec<HistoryMessage>,
    /// Follows the system prompt, for this turn.
    pub instructions: Option<String>,
    /// When its sender sent it, in milliseconds since 1970. By default, when it arrived.
    pub sent: Option<i64>,
    /// It is meant to run however late, so its turn never asks on that account.
    #[serde(default)]
    pub never_stale: bool,
    /// Set if the channel may have cut the message here. The turn waits a moment, and a next part
    /// joins on with this.
    pub continues_with: Option<String>,
}

impl Event {
    /// An event in its route's own conversation.
    pub fn new(key: Key, sender: Sender, text: impl Into<String>) -> Self {
        Self {
            conversation: format!("{}:{}", key.route.channel, key.route.chat),
            key,
            sender,
            sender_name: None,
            text: text.into(),
            attachments: Vec::new(),
            images: Vec::new(),
            command: None,
            call: None,
            fresh: false,
            exclusive: false,
            attended: false,
            disposable: false,
            max_steps: None,
            max_tokens: None,
            silent_on: None,
            heading: None,
            outside_text: false,
            own_words: None,
            history: Vec::new(),
            instructions: None,
            sent: None,
            never_stale: false,
            continues_with: None,
        }
    }

    /// What it is bound to.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// The prompt, as the message that opens its turn.
    pub fn message(&self) -> Vec<Block> {
        let mut message = self.prompt();
        // These are not the user's words, and must not pass for a request to change something.
        if let Some(word) = &self.silent_on {
            let offer = format!(
                "\nIf you have checked and there is nothing to report, answer only {word}."
            );
            message.push(Block::text(offer, Source::Runtime));
        }
        message
    }

    fn prompt(&self) -> Vec<Block> {
        if !self.outside_text {
            return vec![Block::text(&self.text, Source::User)];
        }
        let outside = |text: &str| Block::text(text.trim_matches('\n'), Source::Outside);
        let Some(own) = self.own_words.as_deref().filter(|it| !it.is_empty()) else {
            return vec![Block::text(&self.text, Source::Outside)];
        };
        match (self.text.strip_prefix(own), self.text.strip_suffix(own)) {
            (Some(after), _) => vec![Block::text(own, Source::User), outside(after)],
            (_, Some(before)) => vec![outside(before), Block::text(own, Source::User)],
            _ => vec![Block::text(&self.text, Source::Outside)],
        }
    }

    /// The prompt, as it is kept once the turn has ended.
    pub(crate) fn kept_text(&self) -> String {
        let end = self.text.floor_char_boundary(MAX_KEPT_OUTSIDE_BYTES);
        match self.text.split_at_checked(end) {
            Some((start, rest)) if self.outside_text && !rest.is_empty() => {
                let more = rest.chars().count();
                format!(
                    "{start}\n[The model was given {more} more characters, which are not kept.]"
                )
            }
            _ => self.text.clone(),
        }
    }

    /// `agent`, with this event's limits and instructions.
    pub fn agent(&self, mut agent: Agent) -> Agent {
        agent.limits.max_steps = self.max_steps.unwrap_or(agent.limits.max_steps);
        agent.limits.max_tokens = self.max_tokens.unwrap_or(agent.limits.max_tokens);
        if let Some(instructions) = &self.instructions {
            agent.system = format!("{}\n\n{instructions}", agent.system);
        }
        agent
    }

    /// `reply`, under this event's heading.
    pub fn headed(&self, reply: Reply) -> Reply {
        Reply {
            heading: self.heading.clone(),
            ..reply
        }
    }

    /// Lets the model say that there is nothing to report. A fixed call then reports only a failure.
    pub fn allow_silence(&mut self) {
        self.silent_on = Some(SILENCE.into());
    }

    /// Whether this report is to go undelivered. The model's word alone cannot hide a change, a
    /// failure or a doubt, nor that it never looked.
    pub fn is_silent(&self, report: &Report) -> bool {
        if self.call.is_some() {
            return self.silent_on.is_some() && report.error.is_none();
        }
        let bare = |text: &str| {
            text.trim_matches(|character: char| !character.is_alphanumeric())
                .to_lowercase()
        };
        self.silent_on
            .as_ref()
            .is_some_and(|word| bare(word) == bare(&report.answer))
            && report.error.is_none()
            && report.review.unverified.is_empty()
            && tollgate_report::notes(report).is_empty()
            && !report.calls.is_empty()
            && report
                .calls
                .iter()
                .all(|call| call.ok() && call.only_reads())
    }
}
