//! One session: the lines to and from its server.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::Notify;
use tokio::sync::mpsc::{Receiver, UnboundedReceiver, UnboundedSender, unbounded_channel};
use tollgate_sync::lock;

use crate::Owner;
use crate::request::Message;
use crate::routes::Routes;

const BUFFER_BYTES: usize = 64 << 10;

pub(crate) struct Session {
    pub(crate) owner: Owner,
    /// The session that an owner's stateless requests share has none.
    pub(crate) id: Option<String>,
    to_server: UnboundedSender<String>,
    /// `None` once it is closed.
    routes: Mutex<Option<Routes>>,
    last_used: Mutex<Instant>,
    closing: Notify,
}

/// The messages for one HTTP response.
pub(crate) struct Messages {
    pub(crate) receiver: Receiver<Value>,
    /// The request that hanging up cancels. With a session id, a lost connection cancels nothing.
    stateless: Option<(Arc<Session>, u64)>,
}

impl Session {
    /// The session, and the server's end of it.
    pub(crate) fn start(owner: Owner, id: Option<String>) -> (Arc<Self>, DuplexStream) {
        let (ours, theirs) = tokio::io::duplex(BUFFER_BYTES);
        let (to_server, lines) = unbounded_channel();
        let session = Arc::new(Self {
            owner,
            id,
            to_server,
            routes: Mutex::new(Some(Routes::default())),
            last_used: Mutex::new(Instant::now()),
            closing: Notify::new(),
        });
        tokio::spawn(Arc::clone(&session).run(ours, lines));
        (session, theirs)
    }

    /// Sends a request to the server.
    pub(crate) fn request(self: &Arc<Self>, mut message: Message) -> Messages {
        let added = self.with_routes(|routes| routes.add(&mut message));
        let Some((number, receiver)) = added else {
            return Messages::none();
        };
        self.send(&message.body);
        Messages {
            receiver,
            stateless: message.is_stateless.then(|| (Arc::clone(self), number)),
        }
    }

    /// Sends a notification, or the answer to a question.
    pub(crate) fn notice(&self, message: &Message) {
        if message.method() != Some("notifications/cancelled") {
            return self.send(&message.body);
        }
        let id = message.body.pointer("/params/requestId");
        if let Some(Some(number)) = self.with_routes(|routes| routes.number_of(id?)) {
            self.cancel(number);
        }
    }

    /// What the server says unasked. An earlier stream of that ends.
    pub(crate) fn listen(&self) -> Messages {
        let receiver = self.with_routes(Routes::listen);
        receiver.map_or_else(Messages::none, |receiver| Messages {
            receiver,
            stateless: None,
        })
    }

    /// How many of its requests are open.
    pub(crate) fn load(&self) -> usize {
        lock(&self.routes).as_ref().map_or(0, Routes::len)
    }

    /// `None` while a request or a stream is open.
    pub(crate) fn idle_for(&self) -> Option<Duration> {
        let is_idle = lock(&self.routes).as_ref().is_none_or(Routes::is_idle);
        is_idle.then(|| lock(&self.last_used).elapsed())
    }

    /// Hangs up on the server, which cancels the running calls.
    pub(crate) fn close(&self) {
        if let Some(routes) = lock(&self.routes).take() {
            routes.fail_all("the session has ended; the call may have run");
        }
        self.closing.notify_one();
    }

    pub(crate) fn is_closed(&self) -> bool {
        lock(&self.routes).is_none()
    }

    async fn run(self: Arc<Self>, stream: DuplexStream, mut lines: UnboundedReceiver<String>) {
        let (reader, mut writer) = tokio::io::split(stream);
        let writing = async {
            while let Some(line) = lines.recv().await {
                writer.write_all(line.as_bytes()).await?;
            }
            io::Result::Ok(())
        };
        let reading = async {
            let mut lines = BufReader::new(reader).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                let message = serde_json::from_str(&line).unwrap_or_default();
                self.with_routes(|routes| routes.deliver(message));
            }
        };
        tokio::select! {
            // What the server said before it left comes first.
            biased;
            () = reading => {}
            () = self.closing.notified() => {}
            _ = writing => {}
        }
        self.close();
    }

    fn cancel(&self, number: u64) {
        if self.with_routes(|routes| routes.remove(number)) == Some(true) {
            let (method, params) = ("notifications/cancelled", json!({ "requestId": number }));
            self.send(&json!({ "jsonrpc": "2.0", "method": method, "params": params }));
        }
    }

    fn send(&self, message: &Value) {
        _ = self.to_server.send(format!("{message}\n"));
    }

    fn with_routes<T>(&self, work: impl FnOnce(&mut Routes) -> T) -> Option<T> {
        *lock(&self.last_used) = Instant::now();
        lock(&self.routes).as_mut().map(work)
    }
}

impl Messages {
    pub(crate) fn is_stateless(&self) -> bool {
        self.stateless.is_some()
    }

    fn none() -> Self {
        Self {
            receiver: tokio::sync::mpsc::channel(1).1,
            stateless: None,
        }
    }
}

impl Drop for Messages {
    fn drop(&mut self) {
        if let Some((session, number)) = &self.stateless {
            session.cancel(*number);
        }
    }
}
