//! The HTTP channel of `tollgate serve`: chat completions, webhooks, approvals and the web console.

mod auth;
mod body;
mod callback;
mod calls;
mod chat;
mod connections;
mod console;
mod controls;
mod events;
mod fault;
mod health;
mod routes;
mod server;
mod settings;

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use auth::Keys;
use fault::Fault;
pub use settings::Settings;
use tokio::sync::watch;
use tollgate_inbox::{Entry, Inbox, Key, Service};
use tollgate_kernel::{Error, Journal};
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
    calls: Arc<calls::Calls>,
    changes: watch::Sender<u64>,
    stores: Vec<Database>,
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
            calls,
            changes,
            stores,
        })
    }

    /// Fails as [`bind`](Self::bind) would, but makes no token and takes no port.
    pub fn check(settings: &Settings, keys: &Keys) -> Result<(), Error> {
        settings
            .check()
            .and_then(|()| auth::Auth::examine(settings, keys))
    }

    /// Push this on the engine, so that the console can list the calls.
    pub fn journal(&self) -> Arc<dyn Journal> {
        self.calls.clone()
    }

    /// Makes it a channel of `service`.
    pub fn join(self, service: &mut Service) {
        let Self {
            settings,
            listener,
            keys,
            auth,
            calls,
            changes,
            stores,
        } = self;
        if let Some(callbacks) = callback::Callbacks::new(&settings) {
            service.outlet(events::CHANNEL, Arc::new(callbacks));
        }
        service.add_console();
        let announce = changes.clone();
        service.on_change(move || announce.send_modify(|count| *count += 1));
        service.task(move |inbox, shutdown| {
            inbox.log(&format!(
                "The gateway and its console are at {}",
                settings.describe(&keys)
            ));
            for (name, _) in settings.token_sources() {
                if let Some(Err(refusal)) = name.map(|name| inbox.admit(&auth::bearer(Some(name))))
                {
                    inbox.log(&format!(
                        "A token of gateway.tokens will be refused: {refusal}"
                    ));
                }
            }
            let (inbox, threads, boot) = (
                Arc::clone(inbox),
                Default::default(),
                tollgate_inbox::random_id()?,
            );
            let stores = Arc::new(health::Stores::new(stores));
            let app = App {
                inbox,
                settings,
                auth: Arc::new(auth),
                calls,
                changes,
                threads,
                stores,
                boot,
            };
            server::run(listener, Arc::new(app), shutdown)
        });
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
            "change gateway.bind, or set gateway.enabled = false if only chats and schedules are wanted"
        }
    };
    StartError::Listen(Error::new(format!(
        "cannot listen on {address}: {error}; {fix}"
    )))
}

/// What the handlers share.
struct App {
    inbox: Arc<Inbox>,
    settings: Settings,
    auth: Arc<auth::Auth>,
    calls: Arc<calls::Calls>,
    /// Counts everything that someone may be waiting for.
    changes: watch::Sender<u64>,
    threads: chat::Threads,
    stores: Arc<health::Stores>,
    /// Differs from run to run, as the count starts again.
    boot: String,
}

impl App {
    /// Uses the inbox off the runtime's one thread, since it waits for the disk.
    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Inbox) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let inbox = Arc::clone(&self.inbox);
        tokio::task::spawn_blocking(move || work(&inbox))
            .await
            .map_err(Error::new)?
    }

    /// An event, once its turn has ended or `most` has passed.
    async fn wait_for(&self, key: &Key, most: Duration) -> Result<Entry, Fault> {
        let (mut changes, deadline) =
            (self.changes.subscribe(), tokio::time::Instant::now() + most);
        loop {
            let key = key.clone();
            let entry = self
                .with(move |inbox| Ok(inbox.queue().entry(&key)?))
                .await?;
            let entry = entry.ok_or_else(|| {
                Fault::not_found("there is no such event; finished ones are kept for a week")
            })?;
            let over = entry.reply.is_some() || tokio::time::Instant::now() >= deadline;
            if over
                || tokio::time::timeout_at(deadline, changes.changed())
                    .await
                    .is_err()
            {
                return Ok(entry);
            }
        }
    }
}

fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
