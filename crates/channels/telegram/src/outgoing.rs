//! Replies and questions, on their way to a chat.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde_json::{Value, json};
use tollgate_inbox::{Choice, Failure, Key, Outlet, Pending, Reply, Sent};
use tollgate_kernel::Error;
use tollgate_text::visible_line;

use crate::Settings;
use crate::api::{Api, Fault};
use crate::markup::{Style, Text};
use crate::pace::Pace;
use crate::split::Part;

/// The first line of the runtime's account of a turn.
pub(crate) const FOOTER: &str = "checked by tollgate";
/// Each button's label, the word that it sends back, and what that means.
pub(crate) const BUTTONS: [(&str, &str, Choice); 3] = [
    ("Allow once", "once", Choice::Once),
    ("For the session", "session", Choice::Session),
    ("Deny", "deny", Choice::Deny),
];
/// Nobody reads more than this on a phone before pressing "Allow".
const MOST_QUESTION_PARTS: usize = 3;
const MOST_ASIDES: usize = 16;

/// The bot.
pub struct Telegram {
    pub(crate) api: Arc<Api>,
    pace: Mutex<Pace>,
    asides: Arc<AtomicUsize>,
}

/// A chat, or one topic of a forum. A route spells it `chat` or `chat/topic`.
#[derive(Clone, Copy)]
struct Place {
    chat: i64,
    topic: Option<i64>,
}

impl Place {
    fn parse(route: &str) -> Result<Self, Failure> {
        let (chat, topic) = route
            .split_once('/')
            .map_or((route, None), |(chat, topic)| (chat, Some(topic)));
        match (chat.parse(), topic.map(str::parse).transpose()) {
            (Ok(chat), Ok(topic)) => Ok(Self { chat, topic }),
            _ => Err(Failure::Never(format!(
                "{route:?} is not the numeric id of a chat"
            ))),
        }
    }

    /// A request's body: this place, and each of `fields` that is not null.
    fn body<const N: usize>(self, fields: [(&str, Value); N]) -> Value {
        let place = [
            ("chat_id", self.chat.into()),
            ("message_thread_id", self.topic.into()),
        ];
        place
            .into_iter()
            .chain(fields)
            .filter(|(_, value)| !value.is_null())
            .collect()
    }
}

impl Telegram {
    /// Contacts nobody until first use.
    pub fn new(settings: &Settings, token: &str) -> Result<Self, Error> {
        let api = Arc::new(Api::new(settings.api_url.as_deref(), token)?);
        Ok(Self {
            api,
            pace: Mutex::default(),
            asides: Arc::default(),
        })
    }

    /// Which bot this is and where its API is, with no secret.
    pub fn describe(&self) -> String {
        format!("bot {} at {}", self.api.bot_id(), self.api.host())
    }

    /// Makes a call that nothing waits for and that may be lost, such as "typing".
    pub(crate) fn aside(&self, method: &'static str, body: Value) {
        let (api, running) = (Arc::clone(&self.api), Arc::clone(&self.asides));
        let call = move || {
            _ = api.call(method, &body);
            running.fetch_sub(1, Ordering::Relaxed);
        };
        if self.asides.fetch_add(1, Ordering::Relaxed) >= MOST_ASIDES
            || std::thread::Builder::new().spawn(call).is_err()
        {
            self.asides.fetch_sub(1, Ordering::Relaxed);
        }
    }

    fn pace(&self) -> MutexGuard<'_, Pace> {
        self.pace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends one message, as plain text if its markup is refused, and returns it as Telegram stored
    /// it.
    fn send(&self, place: Place, part: &Part, buttons: &Value) -> Result<Value, Failure> {
        let body = |text: &str, mode: Option<&str>| {
            // To show a preview, Telegram would fetch the address, and with it whatever a model had
            // put there.
            let no_preview = ("link_preview_options", json!({ "is_disabled": true }));
            place.body([
                ("text", text.into()),
                ("parse_mode", mode.into()),
                no_preview,
                ("reply_markup", buttons.clone()),
            ])
        };
        match self.paced(place.chat, &body(&part.html, Some("HTML"))) {
            Err(Fault {
                code: Some(400), ..
            }) => Ok(self.paced(place.chat, &body(&part.plain, None))?),
            sent => Ok(sent?),
        }
    }

    fn paced(&self, chat: i64, message: &Value) -> Result<Value, Fault> {
        loop {
            let (mut pace, now) = (self.pace(), Instant::now());
            if let retry_after @ Some(_) = pace.held(chat, now) {
                return Err(Fault {
                    code: Some(429),
                    retry_after,
                    reason: "Telegram asked for a pause".into(),
                });
            }
            let Err(wait) = pace.take(chat, now) else {
                break;
            };
            drop(pace);
            std::thread::sleep(wait);
        }
        let sent = self.api.call("sendMessage", message);
        if let Err(Fault {
            retry_after: Some(wait),
            ..
        }) = sent
        {
            self.pace().hold(chat, wait, Instant::now());
        }
        sent
    }
}

fn reply_text(reply: &Reply) -> Text {
    let mut text = Text::default();
    text.push(Style::BOLD, reply.heading.as_deref().unwrap_or_default());
    text.break_lines(2);
    if reply.footer.is_empty() {
        text.push(Style::Runtime, &reply.answer);
        return text;
    }
    if reply.failed {
        text.push(Style::PLAIN, &reply.answer)
    } else {
        text.push_markdown(&reply.answer)
    }
    text.break_lines(2);
    text.push(
        Style::Runtime,
        &format!("{FOOTER}\n{}", reply.footer.join("\n")),
    );
    text
}

fn question_text(question: &Pending) -> Text {
    let (mut text, whose) = (Text::default(), question.sender.identity());
    let reasons = question
        .reasons
        .iter()
        .map(|(layer, reason)| format!("layer {layer}: {}", visible_line(reason)));
    text.push(
        Style::Runtime,
        &visible_line(&format!("{} for {whose} needs approval", question.tool)),
    );
    text.break_lines(1);
    text.push(Style::Block(String::new()), &question.preview);
    text.break_lines(1);
    text.push(Style::Runtime, &reasons.collect::<Vec<_>>().join("\n"));
    text
}

impl Outlet for Telegram {
    fn deliver(&self, key: &Key, reply: &Reply, part: usize) -> Result<Sent, Failure> {
        let parts = reply_text(reply).split();
        if let Some(part) = parts.get(part) {
            self.send(Place::parse(key.route().chat())?, part, &Value::Null)?;
        }
        Ok(if part + 1 < parts.len() {
            Sent::More
        } else {
            Sent::All
        })
    }

    fn asks(&self) -> bool {
        true
    }

    fn ask(&self, chat: &str, question: &Pending) -> Result<String, Failure> {
        let (place, parts) = (Place::parse(chat)?, question_text(question).split());
        let Some((last, earlier)) = parts
            .split_last()
            .filter(|_| parts.len() <= MOST_QUESTION_PARTS)
        else {
            let reason = format!(
                "a call is too long to show in {MOST_QUESTION_PARTS} messages, so it cannot be approved here"
            );
            let notice = reply_text(&Reply::notice(format!("{}: {reason}.", question.tool)));
            notice
                .split()
                .first()
                .map(|part| self.send(place, part, &Value::Null))
                .transpose()?;
            return Err(Failure::Never(reason));
        };
        for part in earlier {
            self.send(place, part, &Value::Null)?;
        }
        let row = BUTTONS
            .map(|(label, word, _)| json!({ "text": label, "callback_data": format!("{word}:{}", question.id) }));
        let message = self.send(place, last, &json!({ "inline_keyboard": [row] }))?;
        Ok(message
            .get("message_id")
            .map(Value::to_string)
            .unwrap_or_default())
    }

    /// The outcome takes the buttons' place, which costs no further message.
    fn settle(&self, chat: &str, message: &str, outcome: &str) {
        if let (Ok(Place { chat, .. }), Ok(message)) = (Place::parse(chat), message.parse::<i64>())
        {
            let label =
                json!({ "inline_keyboard": [[{ "text": outcome, "callback_data": "settled" }]] });
            self.aside(
                "editMessageReplyMarkup",
                json!({ "chat_id": chat, "message_id": message, "reply_markup": label }),
            );
        }
    }

    fn working(&self, chat: &str) {
        if let Ok(place) = Place::parse(chat)
            && self.pace().held(place.chat, Instant::now()).is_none()
        {
            self.aside("sendChatAction", place.body([("action", "typing".into())]));
        }
    }
}
