//! The open sessions, whose they are, and the limits on them.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use tokio::io::DuplexStream;
use tollgate_sync::Sender;

use crate::Owner;
use crate::refusal::Refusal;
use crate::request::{SESSION_HEADER, header};
use crate::session::Session;

pub(crate) const MAX_SESSIONS: usize = 256;
const MAX_SESSIONS_EACH: usize = 16;
/// Each call takes one of the runtime's 512 blocking threads, which the stop switch needs too.
const MAX_REQUESTS: usize = 256;
const MAX_REQUESTS_EACH: usize = 64;
const MAX_IDLE: Duration = Duration::from_secs(8 * 3600);

pub(crate) struct Sessions {
    open: Vec<Arc<Session>>,
    arrive: Sender<(Owner, DuplexStream)>,
}

impl Sessions {
    pub(crate) fn new(arrive: Sender<(Owner, DuplexStream)>) -> Self {
        Self {
            open: Vec::new(),
            arrive,
        }
    }

    /// A new session with an id, after a handshake.
    pub(crate) fn open(&mut self, owner: &Owner) -> Result<Arc<Session>, Refusal> {
        let id = tollgate_inbox::random_id()
            .map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
        self.add(owner, Some(id))
    }

    /// The one session of all of an owner's requests that have no handshake.
    pub(crate) fn shared(&mut self, owner: &Owner) -> Result<Arc<Session>, Refusal> {
        self.get(owner, None)
            .map_or_else(|| self.add(owner, None), Ok)
    }

    /// The session that the headers name. Another's is refused just as one that has ended is.
    pub(crate) fn find(
        &mut self,
        owner: &Owner,
        headers: &HeaderMap,
    ) -> Result<Arc<Session>, Refusal> {
        let id = header(headers, SESSION_HEADER).ok_or_else(|| {
            let words = "send `initialize` first, and then its Mcp-Session-Id with each message";
            Refusal::new(StatusCode::BAD_REQUEST, words)
        })?;
        self.get(owner, Some(id)).ok_or_else(|| {
            let words = "there is no such session; send `initialize` for a new one";
            Refusal::new(StatusCode::NOT_FOUND, words)
        })
    }

    /// Fails if there is no room for another request.
    pub(crate) fn check_load(&self, owner: &Owner) -> Result<(), Refusal> {
        let own: usize = self.of(owner).map(|session| session.load()).sum();
        let all: usize = self.open.iter().map(|session| session.load()).sum();
        match (own >= MAX_REQUESTS_EACH, all >= MAX_REQUESTS) {
            (false, false) => Ok(()),
            (true, _) => Err(full(own, "requests of this sender")),
            (false, true) => Err(full(all, "requests")),
        }
    }

    fn get(&mut self, owner: &Owner, id: Option<&str>) -> Option<Arc<Session>> {
        self.prune();
        let session = self.of(owner).find(|session| session.id.as_deref() == id);
        session.cloned()
    }

    /// Many clients never end their session, so an owner's oldest idle one makes room.
    fn add(&mut self, owner: &Owner, id: Option<String>) -> Result<Arc<Session>, Refusal> {
        self.prune();
        if self.of(owner).count() >= MAX_SESSIONS_EACH {
            let idle = self.of(owner).filter_map(|it| Some((it.idle_for()?, it)));
            let oldest = idle.max_by_key(|(time, _)| *time);
            let (_, oldest) =
                oldest.ok_or_else(|| full(MAX_SESSIONS_EACH, "sessions of this sender"))?;
            oldest.close();
            self.prune();
        }
        if self.open.len() >= MAX_SESSIONS {
            return Err(full(MAX_SESSIONS, "sessions"));
        }
        let (session, stream) = Session::start(owner.clone(), id);
        // After shutdown the stream is dropped, which closes the session.
        _ = self.arrive.send((owner.clone(), stream));
        self.open.push(Arc::clone(&session));
        Ok(session)
    }

    fn of(&self, owner: &Owner) -> impl Iterator<Item = &Arc<Session>> {
        self.open
            .iter()
            .filter(move |session| session.owner == *owner)
    }

    fn prune(&mut self) {
        for session in &self.open {
            if session.idle_for().is_some_and(|time| time > MAX_IDLE) {
                session.close();
            }
        }
        self.open.retain(|session| !session.is_closed());
    }
}

fn full(limit: usize, what: &str) -> Refusal {
    let words = format!("nothing ran: {limit} {what} are in use, which is the limit");
    Refusal::new(StatusCode::TOO_MANY_REQUESTS, words)
}
