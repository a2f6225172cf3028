//! Which HTTP response each of the server's messages goes to.
//!
//! The server sees a number of ours in place of each request's id and progress token, since clients
//! that share a session pick theirs without regard to each other.

use std::collections::BTreeMap;
use std::mem::replace;

use serde_json::Value;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use crate::refusal::{self, INTERNAL_ERROR};
use crate::request::Message;

/// A client that does not read loses progress past this. The last place is kept for the answer.
const MAX_UNREAD: usize = 64;

const ID: &str = "/id";
const PROGRESS_WANTED: &str = "/params/_meta/progressToken";
const PROGRESS: &str = "/params/progressToken";
const SUBSCRIPTION: &str = "/params/_meta/io.modelcontextprotocol~1subscriptionId";
const SUBSCRIPTION_ENDED: &str = "/result/_meta/io.modelcontextprotocol~1subscriptionId";
/// In a question: the request of the call that waits for its answer.
const ASKED_FOR: &str = "/params/_meta/tollgate~1request";

#[derive(Default)]
pub(crate) struct Routes {
    requests: BTreeMap<u64, Route>,
    last_number: u64,
    /// The response to a GET, for what belongs to no request.
    listener: Option<Sender<Value>>,
}

struct Route {
    id: Value,
    progress_token: Value,
    takes_stream: bool,
    response: Sender<Value>,
}

impl Routes {
    /// Gives the request its number, and returns that with the messages for its response.
    pub(crate) fn add(&mut self, request: &mut Message) -> (u64, Receiver<Value>) {
        self.last_number += 1;
        let number = self.last_number;
        let (response, messages) = channel(MAX_UNREAD);
        let route = Route {
            id: swap(&mut request.body, ID, &number.into()),
            progress_token: swap(&mut request.body, PROGRESS_WANTED, &number.into()),
            takes_stream: request.takes_stream,
            response,
        };
        self.requests.insert(number, route);
        (number, messages)
    }

    pub(crate) fn listen(&mut self) -> Receiver<Value> {
        let (listener, messages) = channel(MAX_UNREAD);
        self.listener = Some(listener);
        messages
    }

    pub(crate) fn number_of(&self, id: &Value) -> Option<u64> {
        let (number, _) = self.requests.iter().find(|(_, route)| route.id == *id)?;
        Some(*number)
    }

    /// Returns whether the request was still open.
    pub(crate) fn remove(&mut self, number: u64) -> bool {
        self.requests.remove(&number).is_some()
    }

    pub(crate) fn len(&self) -> usize {
        self.requests.len()
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.requests.is_empty() && self.listener.as_ref().is_none_or(Sender::is_closed)
    }

    pub(crate) fn deliver(&mut self, mut message: Value) {
        if message.get("method").is_none() {
            return self.deliver_answer(message);
        }
        let mut places = [PROGRESS, SUBSCRIPTION, ASKED_FOR].into_iter();
        let Some(place) = places.find(|place| message.pointer(place).is_some()) else {
            // With no listener, any open stream will do.
            let streams = self.requests.values().filter_map(Route::stream);
            return offer(self.listener.iter().chain(streams), message);
        };
        let Some(route) = number_at(&message, place).and_then(|it| self.requests.get(&it)) else {
            return;
        };
        let own = match place {
            PROGRESS => &route.progress_token,
            _ => &route.id,
        };
        swap(&mut message, place, own);
        offer(route.stream().into_iter().chain(&self.listener), message);
    }

    pub(crate) fn fail_all(self, words: &str) {
        for route in self.requests.into_values() {
            let error = refusal::error(Some(&route.id), INTERNAL_ERROR, words);
            _ = route.response.try_send(error);
        }
    }

    fn deliver_answer(&mut self, mut answer: Value) {
        if let Some(route) = number_at(&answer, ID).and_then(|it| self.requests.remove(&it)) {
            swap(&mut answer, ID, &route.id);
            swap(&mut answer, SUBSCRIPTION_ENDED, &route.id);
            _ = route.response.try_send(answer);
        }
    }
}

impl Route {
    fn stream(&self) -> Option<&Sender<Value>> {
        self.takes_stream.then_some(&self.response)
    }
}

/// Gives a message that is no answer to the first of `streams` that is still read.
fn offer<'a>(mut streams: impl Iterator<Item = &'a Sender<Value>>, message: Value) {
    if let Some(stream) = streams.find(|stream| !stream.is_closed() && stream.capacity() > 1) {
        _ = stream.try_send(message);
    }
}

fn number_at(message: &Value, place: &str) -> Option<u64> {
    message.pointer(place)?.as_u64()
}

/// Replaces the value at `place`, if there is one, and returns it.
fn swap(message: &mut Value, place: &str, new: &Value) -> Value {
    let old = message.pointer_mut(place);
    old.map(|old| replace(old, new.clone())).unwrap_or_default()
}
