//! The HTTP channel of `tollgate serve`: chat completions, webhooks, approvals and the web console.

mod app;
mod auth;
mod callback;
mod calls;
mod connections;
mod error;
mod routes;
mod senders;
mod server;
mod settings;
pub mod sources;
mod stores;
mod tally;
mod threads;
mod tls;
mod webhook;

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::sync::Arc;

pub use auth::Keys;
use axum::http::Request;

pub use routes::mounted::Responding;
pub use settings::Settings;
use sources::Sources;
use tokio::sync::watch;
use tollgate_inbox::{Inbox, Service};
use tollgate_kernel::{Cancel, Error, Journal, Sender};
use tollgate_store::Database;

/// Why a gateway did not start.
#[derive(Debug)]
#[expect(
    clippy::exhaustive_enums,
    reason = "the two cases have different exit statuses"
)]
pub enum StartError {
    /// A setting or a credential is wrong, and will be until someone changes it.
    Config(Error),
    /// The address cannot be had now. It may be later, as when an interface comes up.
    Listen(Error),
}

/// A gateway that has its port, and does not answer yet.
pub struct Gateway {
    settings: Settings,
    listener: TcpListener,
    keys: Keys,
    auth: auth::Auth,
    tls: Option<Arc<tls::Tls>>,
    tally: Arc<tally::Tally>,
    calls: Arc<calls::Calls>,
    changes: watch::Sender<u64>,
    stores: Vec<Database>,
    sources: Sources,
    mounted: routes::mounted::Mounted,
}

impl Gateway {
    /// Checks the settings, loads the credentials from the environment and the folder `state`, and
    /// takes the port.
    ///
    /// `/health` reports on `stores`.
    pub fn bind(
        settings: &Settings,
        state: &Path,
        stores: Vec<Database>,
    ) -> Result<Self, StartError> {
        settings.check().map_err(StartError::Config)?;
        let tls = tls::Tls::load(settings).map_err(StartError::Config)?;
        let keys = Keys::new(state);
        let auth = auth::Auth::new(settings, &keys).map_err(StartError::Config)?;
        let (listener, address) =
            listen(settings.bind).map_err(|error| cannot_listen(settings.bind, &error))?;
        let mut settings = settings.clone();
        settings.bind = address;
        let changes = watch::Sender::new(0);
        let calls = Arc::new(calls::Calls::new(changes.clone()));
        Ok(Self {
            settings,
            listener,
            keys,
            auth,
            tls,
            tally: Arc::new(tally::Tally::new(calls.clone())),
            calls,
            changes,
            stores,
            sources: Sources::default(),
            mounted: Vec::new(),
        })
    }

    /// Fails as [`bind`](Self::bind) would, but makes no token and takes no port.
    pub fn check(settings: &Settings, keys: &Keys) -> Result<(), Error> {
        settings.check()?;
        tls::Tls::load(settings)?;
        auth::Auth::examine(settings, keys)
    }

    /// Gives the console a page for each of these.
    pub fn show(&mut self, sources: Sources) {
        self.sources = sources;
    }

    /// Push this on the engine, so that the console can show the calls as they run.
    pub fn journal(&self) -> Arc<dyn Journal> {
        self.tally.clone()
    }

    /// Has `answer` take the requests to `path` that pass the gateway's checks and layer 1. It is
    /// given the sender, and whether a credential shows who that is. It must not block.
    pub fn mount(
        &mut self,
        path: &'static str,
        answer: impl Fn(Sender, bool, Request<String>) -> Responding + Clone + Send + Sync + 'static,
    ) {
        self.mounted.push((path, routes::mounted::route(answer)));
    }

    /// Makes it a channel of `service`.
    pub fn join(self, service: &mut Service) {
        if let Some(callbacks) = callback::Callbacks::new(&self.settings) {
            service.outlet(webhook::CHANNEL, Arc::new(callbacks));
        }
        service.add_console();
        let changes = self.changes.clone();
        service.on_change(move || changes.send_modify(|count| *count += 1));
        service.task(move |inbox, shutdown| self.serve(inbox, shutdown));
    }

    fn serve(self, inbox: &Arc<Inbox>, shutdown: &Cancel) -> Result<(), Error> {
        let description = self.settings.describe(&self.keys);
        inbox.log(&format!("The gateway and its console are at {description}"));
        for name in self.settings.tokens.keys() {
            if let Err(refusal) = inbox.admit(&senders::bearer(Some(name))) {
                inbox.warn(&format!(
                    "A token of gateway.tokens will be refused: {refusal}"
                ));
            }
        }
        let app = app::App {
            inbox: Arc::clone(inbox),
            settings: self.settings,
            auth: Arc::new(self.auth),
            tls: self.tls,
            tally: self.tally,
            calls: self.calls,
            changes: self.changes,
            threads: threads::Threads::default(),
            stores: Arc::new(stores::Stores::new(self.stores)),
            sources: Arc::new(self.sources),
            boot: tollgate_inbox::random_id()?,
            jobs: app::Jobs::default(),
            mounted: self.mounted,
        };
        server::run(self.listener, Arc::new(app), shutdown)
    }
}

/// Takes the port, and returns the address with it, since port 0 becomes a real one.
fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}

fn cannot_listen(address: SocketAddr, error: &io::Error) -> StartError {
    let fix = match error.kind() {
        ErrorKind::AddrNotAvailable => {
            "try again once an interface has that address, or change gateway.bind"
        }
        _ => {
            "change gateway.bind, or set gateway.enabled = false if only chats and schedules are \
            wanted"
        }
    };
    StartError::Listen(Error::new(format!(
        "cannot listen on {address}: {error}; {fix}"
    )))
}
