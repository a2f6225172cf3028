//! Replies and questions, on their way to a chat.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use serde_json::{Value, json};
use tollgate_inbox::{Attachment, Failure, Key, Outlet, Pending, Reply, Sent};
use tollgate_kernel::{Block, Cancel, Error};

use crate::Settings;
use crate::api::{Api, ApiError};
use crate::markup::{Style, Text};
use crate::question::{self, ShownQuestions};
use crate::rate_limit::RateLimiter;
use crate::split::Part;

/// The first line of the runtime's account of a turn.
pub(crate) const FOOTER: &str = "checked by tollgate";
/// Nobody reads more than this on a phone before pressing "Allow".
const MAX_QUESTION_PARTS: usize = 3;
/// With the list of files, this fills about three messages.
const MAX_DIFF_BYTES: usize = 10_000;
const MAX_BACKGROUND_CALLS: usize = 16;

/// The bot.
pub struct Telegram {
    pub(crate) api: Arc<Api>,
    pub(crate) questions: ShownQuestions,
    limiter: Mutex<RateLimiter>,
    background_calls: Arc<AtomicUsize>,
}

/// A chat, or one topic of a forum. A route spells it `chat` or `chat/topic`.
#[derive(Clone, Copy)]
struct Destination {
    chat: i64,
    topic: Option<i64>,
}

impl Destination {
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
            questions: ShownQuestions::default(),
            limiter: Mutex::default(),
            background_calls: Arc::default(),
        })
    }

    /// Which bot this is and where its API is, with no secret.
    pub fn describe(&self) -> String {
        format!("bot {} at {}", self.api.bot_id(), self.api.host())
    }

    /// Makes a call that nothing waits for and that may be lost, such as "typing".
    pub(crate) fn call_in_background(&self, method: &'static str, body: Value) {
        let api = Arc::clone(&self.api);
        let running = Arc::clone(&self.background_calls);
        let call = move || {
            _ = api.call(method, &body);
            running.fetch_sub(1, Ordering::Relaxed);
        };
        let has_room = self.background_calls.fetch_add(1, Ordering::Relaxed) < MAX_BACKGROUND_CALLS;
        let has_started = has_room && std::thread::Builder::new().spawn(call).is_ok();
        if !has_started {
            self.background_calls.fetch_sub(1, Ordering::Relaxed);
        }
    }

    fn limiter(&self) -> MutexGuard<'_, RateLimiter> {
        tollgate_sync::lock(&self.limiter)
    }

    /// Sends one message, as plain text if its markup is refused, and returns it as Telegram stored
    /// it.
    fn send(&self, place: Destination, part: &Part, buttons: &Value) -> Result<Value, Failure> {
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
        match self.send_within_limits(place.chat, &body(&part.html, Some("HTML"))) {
            Err(ApiError {
                code: Some(400), ..
            }) => Ok(self.send_within_limits(place.chat, &body(&part.plain, None))?),
            sent => Ok(sent?),
        }
    }

    fn send_within_limits(&self, chat: i64, message: &Value) -> Result<Value, ApiError> {
        loop {
            let mut limiter = self.limiter();
            let now = Instant::now();
            if let retry_after @ Some(_) = limiter.held(chat, now) {
                return Err(ApiError {
                    code: Some(429),
                    retry_after,
                    reason: "Telegram asked for a pause".into(),
                });
            }
            let Err(wait) = limiter.take(chat, now) else {
                break;
            };
            drop(limiter);
            std::thread::sleep(wait);
        }
        let sent = self.api.call("sendMessage", message);
        if let Err(ApiError {
            retry_after: Some(wait),
            ..
        }) = sent
        {
            self.limiter().hold(chat, wait, Instant::now());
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
        if let Some(diff) = &reply.diff {
            push_diff(&mut text, diff);
        }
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

fn push_diff(text: &mut Text, diff: &str) {
    // It is measured as it is shown, and a hidden character grows when it is spelled out.
    let diff = tollgate_text::visible(diff);
    let shown = diff
        .get(..diff.floor_char_boundary(MAX_DIFF_BYTES))
        .unwrap_or_default();
    text.break_lines(1);
    if shown.len() == diff.len() {
        return text.push(Style::Block("diff".into()), shown);
    }
    let whole_lines = shown.rsplit_once('\n').map_or(shown, |(lines, _)| lines);
    text.push(Style::Block("diff".into()), whole_lines);
    text.break_lines(1);
    let count = whole_lines.lines().count();
    let note = format!(
        "The diff is too long for a chat, and is cut after {count} lines. \
        `tollgate changes` shows all of it."
    );
    text.push(Style::Runtime, &note);
}

impl Outlet for Telegram {
    fn deliver(&self, key: &Key, reply: &Reply, part: usize) -> Result<Sent, Failure> {
        let parts = reply_text(reply).split();
        if let Some(part) = parts.get(part) {
            self.send(Destination::parse(key.route().chat())?, part, &Value::Null)?;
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
        let place = Destination::parse(chat)?;
        let parts = question::text(question).split();
        let Some((last, earlier)) = parts
            .split_last()
            .filter(|_| parts.len() <= MAX_QUESTION_PARTS)
        else {
            let reason = format!(
                "a call is too long to show in {MAX_QUESTION_PARTS} messages, so it cannot be \
                approved here"
            );
            let notice = reply_text(&Reply::notice(format!("{}: {reason}.", question.tool)));
            if let Some(part) = notice.split().first() {
                self.send(place, part, &Value::Null)?;
            }
            return Err(Failure::Never(reason));
        };
        let mut messages = Vec::new();
        for part in earlier {
            messages.push(self.send(place, part, &Value::Null)?);
        }
        messages.push(self.send(place, last, &question::keyboard(question))?);
        let mut last_id = String::new();
        for id in messages
            .iter()
            .filter_map(|sent| sent.get("message_id")?.as_i64())
        {
            self.questions.add(place.chat, id, &question.id);
            last_id = id.to_string();
        }
        Ok(last_id)
    }

    /// The outcome takes the buttons' place, which costs no further message.
    fn settle(&self, chat: &str, message: &str, outcome: &str) {
        if let (Ok(Destination { chat, .. }), Ok(message)) =
            (Destination::parse(chat), message.parse::<i64>())
        {
            self.questions.remove(chat, message);
            let label =
                json!({ "inline_keyboard": [[{ "text": outcome, "callback_data": "settled" }]] });
            self.call_in_background(
                "editMessageReplyMarkup",
                json!({ "chat_id": chat, "message_id": message, "reply_markup": label }),
            );
        }
    }

    fn open(&self, attachment: &Attachment, cancel: &Cancel) -> Result<Vec<Block>, Error> {
        let (api, attachment) = (Arc::clone(&self.api), attachment.clone());
        tollgate_sync::in_background(cancel, move || crate::files::open(&api, &attachment))?
    }

    fn working(&self, chat: &str) {
        if let Ok(place) = Destination::parse(chat)
            && self.limiter().held(place.chat, Instant::now()).is_none()
        {
            self.call_in_background("sendChatAction", place.body([("action", "typing".into())]));
        }
    }
}
