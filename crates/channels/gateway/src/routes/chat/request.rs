//! A Chat Completions request, as a prompt and the history that the client claims.

use std::sync::Arc;

use axum::extract::FromRequest;
use axum::http::StatusCode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::sync::Semaphore;
use tollgate_executor::unblock;
use tollgate_text::json;

use super::history::History;
use super::message::{Message, Role};
use super::split::{CUT, MAX_MESSAGE_BYTES, MAX_STRING_BYTES, Splitter, mended};
use crate::app::App;
use crate::error::ApiError;
use crate::routes::body::{Text, Upload, too_large};

const EXAMPLE: &str = r#"{"messages":[{"role":"user","content":"…"}]}"#;
/// This much is collected, and then parsed off the async thread.
const BATCH_BYTES: usize = 256 << 10;

/// Bounds the memory of the uploads that are past `gateway.max_body_bytes`.
static LARGE_UPLOADS: Semaphore = Semaphore::const_new(2);

/// What a request says.
pub(crate) struct Chat {
    pub(super) history: History,
    pub(super) prompt: Message,
    pub(super) is_streamed: bool,
    pub(super) with_usage: bool,
}

/// Other fields, such as `model`, `tools`, `temperature` and `user`, are the operator's to choose,
/// and are ignored.
#[derive(Deserialize)]
struct Options {
    #[serde(rename = "messages")]
    _messages: Vec<IgnoredAny>,
    stream: Option<bool>,
    stream_options: Option<StreamOptions>,
    n: Option<u32>,
}

#[derive(Deserialize)]
struct StreamOptions {
    include_usage: Option<bool>,
}

impl FromRequest<Arc<App>> for Chat {
    type Rejection = ApiError;

    async fn from_request(
        request: axum::extract::Request,
        app: &Arc<App>,
    ) -> Result<Self, ApiError> {
        let max_bytes = app.settings.max_body_bytes();
        let mut upload = Upload::begin(request, app.settings.max_chat_bytes())?;
        let mut reader = Reader {
            max_bytes,
            ..Reader::default()
        };
        let mut batch = Vec::new();
        let mut permit = None;
        while let Some(piece) = upload.next().await? {
            if upload.received() > max_bytes && permit.is_none() {
                permit = Some(upload.wait_for(LARGE_UPLOADS.acquire()).await);
            }
            batch.extend_from_slice(&piece);
            if batch.len() >= BATCH_BYTES {
                let batch = std::mem::take(&mut batch);
                reader = unblock(move || reader.read(&batch)).await??;
            }
        }
        unblock(move || reader.read(&batch)?.finish()).await?
    }
}

#[derive(Default)]
struct Reader {
    /// Of the prompt's text, and of the fields beside the messages.
    max_bytes: usize,
    splitter: Splitter,
    history: History,
    /// The prompt, unless another message follows.
    last: Option<Message>,
}

impl Reader {
    fn read(mut self, bytes: &[u8]) -> Result<Self, ApiError> {
        for &byte in bytes {
            if let Some(message) = self.splitter.push(byte) {
                self.add(parse(message)?);
            }
        }
        if self.splitter.rest.len() > self.max_bytes {
            return Err(too_large("the body", self.max_bytes));
        }
        Ok(self)
    }

    fn add(&mut self, message: Message) {
        match message.role {
            Role::System => self.history.instruct(&message.text),
            // Some clients send the empty message in which the answer is to go.
            Role::Assistant if message.is_empty() && !message.has_calls => {}
            _ => {
                if let Some(earlier) = self.last.replace(message) {
                    self.history.push(earlier);
                }
            }
        }
    }

    fn finish(mut self) -> Result<Chat, ApiError> {
        let options: Options = Text::new(&self.splitter.rest)?.json(EXAMPLE)?;
        if options.n.is_some_and(|n| n != 1) {
            return Err(ApiError::bad_request(
                "n must be 1, since each answer would run its own tool calls",
            ));
        }
        let prompt = self.last.filter(|last| last.role == Role::User);
        let prompt = prompt.ok_or_else(|| {
            ApiError::bad_request(
                "the last of the messages must be the user's; tools run on the gateway",
            )
        })?;
        check_prompt(&prompt, self.max_bytes)?;
        self.history.make_room_for(&prompt.images);
        let stream_options = options.stream_options;
        Ok(Chat {
            history: self.history,
            prompt,
            is_streamed: options.stream == Some(true),
            with_usage: stream_options.is_some_and(|it| it.include_usage == Some(true)),
        })
    }
}

fn parse(message: Vec<u8>) -> Result<Message, ApiError> {
    if message.len() > MAX_MESSAGE_BYTES {
        let cause = format!("a message may have {} MiB", MAX_MESSAGE_BYTES >> 20);
        return Ok(Message::unreadable(cause, true));
    }
    match json::parse::<Value>(&mended(message)) {
        Ok(value) => Ok(Message::read(&value)),
        Err(json::Error::OverLimit(limit)) => {
            let is_too_large = !matches!(limit, json::OverLimit::Depth);
            Ok(Message::unreadable(limit.to_string(), is_too_large))
        }
        Err(json::Error::Invalid(error)) => Err(ApiError::bad_request(format!(
            "{error} of a message; the body must be JSON such as {EXAMPLE}"
        ))),
    }
}

/// No turn runs on a part of what was asked.
fn check_prompt(prompt: &Message, max_bytes: usize) -> Result<(), ApiError> {
    if prompt.text.len() > max_bytes {
        return Err(too_large("the last message's text", max_bytes));
    }
    if prompt.text.contains(CUT) {
        let message = format!("the last message's text is over {MAX_STRING_BYTES} bytes of JSON");
        return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
    }
    if let Some(cause) = prompt.left_out.first() {
        let status = match prompt.is_too_large {
            true => StatusCode::PAYLOAD_TOO_LARGE,
            false => StatusCode::BAD_REQUEST,
        };
        let message = format!("{cause}. Nothing was run, and the chat can go on");
        return Err(ApiError::new(status, message));
    }
    if prompt.is_empty() {
        return Err(ApiError::bad_request("the user's last message is empty"));
    }
    Ok(())
}
