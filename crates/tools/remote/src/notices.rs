//! What a node says unasked: how far a call has got, and that its tool list has changed.

use std::sync::{Arc, Mutex};

use rmcp::model::{
    ClientCapabilities, ClientConfig, Implementation, ProgressNotificationParam, ProgressToken,
    ProtocolVersion,
};
use rmcp::service::NotificationContext;
use rmcp::{ClientHandler, RoleClient};
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tollgate_sync::{Notifier, lock};

/// Progress that comes faster than it can be shown is dropped past this.
const MAX_UNSHOWN: usize = 16;

/// The client's side of one connection.
#[derive(Clone)]
pub(crate) struct Notices {
    tools_changed: Notifier,
    calls: Arc<Mutex<Vec<Followed>>>,
}

type Followed = (ProgressToken, Sender<String>);

impl Notices {
    pub(crate) fn new(tools_changed: Notifier) -> Self {
        Self {
            tools_changed,
            calls: Arc::default(),
        }
    }

    /// The progress of one call, a line each. Another sender's call gets none of it.
    pub(crate) fn follow(&self, token: ProgressToken) -> Receiver<String> {
        let (sender, lines) = channel(MAX_UNSHOWN);
        let mut calls = lock(&self.calls);
        calls.retain(|(_, sender)| !sender.is_closed());
        calls.push((token, sender));
        lines
    }
}

impl ClientHandler for Notices {
    fn get_info(&self) -> ClientConfig {
        let name = Implementation::new("tollgate", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), name)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_progress(
        &self,
        progress: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let calls = lock(&self.calls);
        let call = calls
            .iter()
            .find(|(token, _)| *token == progress.progress_token);
        if let Some((_, lines)) = call {
            _ = lines.try_send(line(progress));
        }
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify();
    }
}

/// Such as `3/10 copying`.
fn line(progress: ProgressNotificationParam) -> String {
    let done = progress.progress;
    match (progress.total, progress.message) {
        (Some(total), Some(message)) => format!("{done}/{total} {message}"),
        (Some(total), None) => format!("{done}/{total}"),
        (None, Some(message)) => message,
        (None, None) => done.to_string(),
    }
}
