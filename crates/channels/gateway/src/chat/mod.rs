//! The part of OpenAI's API that chat clients use.

mod footer;
mod request;
mod threads;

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
use request::{Chat, Request};
use serde_json::{Value, json};
use threads::Mark;
pub(crate) use threads::Threads;
use tollgate_inbox::{Accepted, Event, Inbox, Key, Reply, Route, random_id};
use tollgate_kernel::{Message, Sender};

use crate::body::Text;
use crate::events::idempotency_key;
use crate::{App, Fault};

const MODEL: &str = "tollgate";
const KEEP_ALIVE: Duration = Duration::from_secs(5);

pub(crate) async fn models() -> Json<Value> {
    Json(json!({ "object": "list", "data": [the_model()] }))
}

pub(crate) async fn model(Path(id): Path<String>) -> Result<Json<Value>, Fault> {
    (id == MODEL)
        .then(|| Json(the_model()))
        .ok_or_else(|| Fault::not_found(format!("the only model is {MODEL:?}")))
}

fn the_model() -> Value {
    json!({ "id": MODEL, "object": "model", "created": 0, "owned_by": "tollgate" })
}

pub(crate) async fn complete(
    State(app): State<Arc<App>>,
    Extension(sender): Extension<Sender>,
    headers: HeaderMap,
    body: Text,
) -> Result<Response, Fault> {
    let request: Request = body.json(r#"{"messages":[{"role":"user","content":"…"}]}"#)?;
    let streamed = request.stream == Some(true);
    let with_usage = request
        .stream_options
        .as_ref()
        .is_some_and(|options| options.include_usage == Some(true));
    let turn = Turn::start(app, sender, request.chat()?, idempotency_key(&headers)?).await?;
    let head = Head {
        id: format!("chatcmpl-{}", turn.key.id()),
        created: seconds_since_1970(),
    };
    if !streamed {
        return Ok(Json(head.whole(&turn.reply().await?)).into_response());
    }
    // No text goes out before it is checked, so the stream is its opening, keep-alives, and then
    // all the rest.
    let opening = head
        .chunk(json!({ "role": "assistant", "content": "" }), None)
        .to_string();
    let rest = stream::once(async move {
        let chunks = turn.reply().await.map_or_else(
            |fault| vec![fault.body()],
            |reply| head.chunks(&reply, with_usage),
        );
        stream::iter(
            chunks
                .into_iter()
                .map(|chunk| chunk.to_string())
                .chain(["[DONE]".into()]),
        )
    });
    let events = stream::iter([opening])
        .chain(rest.flatten())
        .map(|data| Ok::<_, Infallible>(sse::Event::default().data(data)));
    Ok(Sse::new(events)
        .keep_alive(KeepAlive::new().interval(KEEP_ALIVE))
        .into_response())
}

/// A turn that a client waits for.
struct Turn {
    app: Arc<App>,
    key: Key,
    /// The history up to the prompt, and its conversation. A repeated request has none: the first
    /// one has it.
    thread: Option<(Mark, String)>,
    waiter: Waiter,
}

/// Cancels a turn if it is dropped first, which is what a chat client's stop button comes to.
struct Waiter(Option<(Arc<Inbox>, Key)>);

impl Drop for Waiter {
    fn drop(&mut self) {
        if let Some((inbox, key)) = self.0.take() {
            inbox
                .abandon(&key)
                .unwrap_or_else(|error| inbox.log(&error.to_string()));
        }
    }
}

impl Turn {
    async fn start(
        app: Arc<App>,
        sender: Sender,
        chat: Chat,
        id: Option<String>,
    ) -> Result<Self, Fault> {
        // A client that gave a key may come back for the answer, so its turn goes on without it.
        let attended = id.is_none();
        let key = Key::new(
            Route::new("api", sender.identity()),
            id.map_or_else(random_id, Ok)?,
        );
        let (before, prompt) = (Mark::of(&sender, &chat), Message::User(chat.prompt.clone()));
        let conversation = app
            .threads
            .take(&before)
            .map_or_else(|| random_id().map(|id| format!("api:{id}")), Ok)?;

        let mut event = Event::new(key.clone(), sender, chat.prompt);
        (event.history, event.instructions) = (chat.history, chat.instructions);
        (event.conversation, event.attended, event.disposable) =
            (conversation.clone(), attended, true);
        let waiter = Waiter(attended.then(|| (Arc::clone(&app.inbox), key.clone())));
        let (accepted, waiter) = app
            .with(move |inbox| Ok((inbox.submit(&event)?, waiter)))
            .await?;
        let thread = (accepted == Accepted::New).then(|| (before.then(&prompt), conversation));
        Ok(Self {
            app,
            key,
            thread,
            waiter,
        })
    }

    async fn reply(mut self) -> Result<Reply, Fault> {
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
        self.waiter.0 = None;
        if reply.failed {
            return Err(Fault::new(
                StatusCode::BAD_GATEWAY,
                format!("{}\n{}", reply.answer, reply.footer.join("\n")),
            ));
        }
        if let Some((mark, conversation)) = self.thread {
            self.app.threads.keep(
                mark.then(&request::answer(without_footer(&with_footer(&reply)))),
                conversation,
            );
        }
        Ok(reply)
    }
}

fn seconds_since_1970() -> u64 {
    std::time::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs()
}

/// What every object of one completion starts with.
struct Head {
    id: String,
    created: u64,
}

impl Head {
    fn whole(&self, reply: &Reply) -> Value {
        let message = json!({ "role": "assistant", "content": with_footer(reply) });
        let choices = json!([{ "index": 0, "message": message, "finish_reason": "stop" }]);
        self.object(
            "chat.completion",
            [
                ("choices", choices),
                ("usage", usage(reply)),
                ("tollgate", json!(reply)),
            ],
        )
    }

    fn chunks(&self, reply: &Reply, with_usage: bool) -> Vec<Value> {
        let usage = self.object(
            "chat.completion.chunk",
            [("choices", json!([])), ("usage", usage(reply))],
        );
        let chunks = [
            self.chunk(json!({ "content": with_footer(reply) }), None),
            self.chunk(json!({}), Some(reply)),
        ];
        chunks
            .into_iter()
            .chain(with_usage.then_some(usage))
            .collect()
    }

    fn chunk(&self, delta: Value, ended: Option<&Reply>) -> Value {
        let choices =
            json!([{ "index": 0, "delta": delta, "finish_reason": ended.map(|_| "stop") }]);
        let account = ended.map(|reply| ("tollgate", json!(reply)));
        self.object(
            "chat.completion.chunk",
            [("choices", choices)].into_iter().chain(account),
        )
    }

    fn object(&self, kind: &str, fields: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
        let head = [
            ("id", json!(self.id)),
            ("object", json!(kind)),
            ("created", json!(self.created)),
            ("model", json!(MODEL)),
        ];
        head.into_iter().chain(fields).collect()
    }
}

/// A turn counts its tokens in and out together.
fn usage(reply: &Reply) -> Value {
    json!({ "prompt_tokens": reply.tokens, "completion_tokens": 0, "total_tokens": reply.tokens })
}
