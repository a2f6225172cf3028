//! The part of OpenAI's API that chat clients use.

mod footer;
mod history;
mod message;
mod request;
mod response;
mod split;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use footer::{with_footer, without_footer};
use futures_util::{StreamExt, stream};
use history::identity;
use message::{Message, Role};
use request::Chat;
use response::{Completion, MODEL};
use serde_json::{Value, json};

use tollgate_inbox::{Accepted, Command, Event, Inbox, Key, Reply, Route, random_id};
use tollgate_kernel::Sender;

use crate::app::App;
use crate::error::ApiError;
use crate::routes::names::idempotency_key;
use crate::threads::Fingerprint;

const KEEP_ALIVE: Duration = Duration::from_secs(5);

pub(crate) async fn models() -> Json<Value> {
    Json(json!({ "object": "list", "data": [the_model()] }))
}

pub(crate) async fn model(Path(id): Path<String>) -> Result<Json<Value>, ApiError> {
    if id != MODEL {
        return Err(ApiError::not_found(format!("the only model is {MODEL:?}")));
    }
    Ok(Json(the_model()))
}

fn the_model() -> Value {
    json!({ "id": MODEL, "object": "model", "created": 0, "owned_by": "tollgate" })
}

pub(crate) async fn complete(
    State(app): State<Arc<App>>,
    Extension(sender): Extension<Sender>,
    headers: HeaderMap,
    chat: Chat,
) -> Result<Response, ApiError> {
    let (streamed, with_usage) = (chat.is_streamed, chat.with_usage);
    let turn = Turn::start(app, sender, chat, idempotency_key(&headers)?).await?;
    let completion = Completion::new(turn.key.id());
    if streamed {
        return Ok(stream_reply(turn, completion, with_usage));
    }
    let reply = turn.reply().await?;
    Ok(Json(completion.whole(&reply)).into_response())
}

/// No text goes out before it is checked, so a stream is its opening, keep-alives, and then all the
/// rest.
fn stream_reply(turn: Turn, completion: Completion, with_usage: bool) -> Response {
    let opening = stream::iter([completion.opening()]);
    let rest = stream::once(async move {
        stream::iter(match turn.reply().await {
            Ok(reply) => completion.chunks(&reply, with_usage),
            Err(error) => vec![error.body()],
        })
    });
    let chunks = opening.chain(rest.flatten()).map(|chunk| chunk.to_string());
    let events = chunks
        .chain(stream::iter(["[DONE]".to_owned()]))
        .map(|data| Ok::<_, Infallible>(sse::Event::default().data(data)));
    Sse::new(events)
        .keep_alive(KeepAlive::new().interval(KEEP_ALIVE))
        .into_response()
}

/// A turn that a client waits for.
struct Turn {
    app: Arc<App>,
    key: Key,
    /// The history up to the prompt, and its conversation. A repeated request has none: the first
    /// one has it.
    thread: Option<(Fingerprint, String)>,
    on_drop: CancelOnDrop,
}

/// Cancels a turn if it is dropped first, which is what a chat client's stop button comes to.
struct CancelOnDrop(Option<(Arc<Inbox>, Key)>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let Some((inbox, key)) = self.0.take() {
            inbox.abandon(&key);
        }
    }
}

impl Turn {
    async fn start(
        app: Arc<App>,
        sender: Sender,
        chat: Chat,
        id: Option<String>,
    ) -> Result<Self, ApiError> {
        // A client that gave a key may come back for the answer, so its turn goes on without it.
        let attended = id.is_none();
        let key = Key::new(
            Route::new("api", sender.identity()),
            id.map_or_else(random_id, Ok)?,
        );
        let Chat {
            mut history,
            prompt,
            ..
        } = chat;
        let before = Fingerprint::new(&sender, history.instructions.as_deref(), &history.chain);
        let with_prompt = before.then(&identity(&prompt));
        let conversation = match app.threads.take(&before) {
            Some(conversation) => {
                // A session that goes on without an answer is one whose model declined.
                history.drop_unanswered();
                conversation
            }
            None => format!("api:{}", random_id()?),
        };

        let mut event = Event::new(key.clone(), sender, prompt.text);
        event.images = prompt.images;
        // A chat client would send a diff back as the model's own words, so it gets only these.
        event.command = Command::in_message(&event.text)
            .filter(|command| matches!(command, Command::Continue | Command::Compact));
        event.instructions = history.instructions.clone();
        event.history = history.into_messages();
        event.conversation = conversation.clone();
        event.attended = attended;
        event.disposable = true;
        let on_drop = CancelOnDrop(attended.then(|| (Arc::clone(&app.inbox), key.clone())));
        let (accepted, on_drop) = app
            .with_inbox(move |inbox| Ok((inbox.submit(&event)?, on_drop)))
            .await?;
        let thread = (accepted == Accepted::New).then_some((with_prompt, conversation));
        Ok(Self {
            app,
            key,
            thread,
            on_drop,
        })
    }

    async fn reply(mut self) -> Result<Reply, ApiError> {
        let reply = loop {
            if let Some(reply) = self
                .app
                .wait_for(&self.key, Duration::from_secs(3600))
                .await?
                .reply
            {
                break reply;
            }
        };
        self.on_drop.0 = None;
        let has_answer = !reply.failed || reply.paused;
        if let Some((mut fingerprint, conversation)) = self.thread
            // A new session would start with the declined message, and be declined again.
            && (has_answer || reply.declined)
        {
            if has_answer {
                let answer = without_footer(&with_footer(&reply)).into();
                fingerprint = fingerprint.then(&identity(&Message::new(Role::Assistant, answer)));
            }
            self.app.threads.keep(fingerprint, conversation);
        }
        if !has_answer {
            return Err(ApiError::new(
                StatusCode::BAD_GATEWAY,
                format!("{}\n{}", reply.answer, reply.footer.join("\n")),
            ));
        }
        Ok(reply)
    }
}
