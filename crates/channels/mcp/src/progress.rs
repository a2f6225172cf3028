//! Tells the host that a call still runs or waits, since hosts give up after a minute of silence.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tollgate_kernel::{Answer, Approver, Cancel, Channel, Event, Question};
use tollgate_text::visible_line;

const HEARTBEAT: Duration = Duration::from_secs(10);
/// Of the lines that a call prints within this time, the host gets the last.
const MIN_INTERVAL: Duration = Duration::from_millis(200);
const MAX_CHARS: usize = 200;

const RUNNING: &str = "running";
const WAITING: &str = "waiting for approval";

/// One call's approver and channel, which notes what the call is doing.
pub(crate) struct Progress<'a> {
    pub(crate) state: &'a watch::Sender<String>,
    pub(crate) ask: &'a (dyn Fn(&Question, &Cancel) -> Answer + Sync),
}

pub(crate) fn channel() -> (watch::Sender<String>, watch::Receiver<String>) {
    watch::channel(RUNNING.into())
}

/// Reports each change of `state`, and repeats it while there is none. It never returns.
pub(crate) async fn report(
    mut state: watch::Receiver<String>,
    context: &RequestContext<RoleServer>,
) {
    if let Some(token) = context.meta.get_progress_token() {
        // The number must grow with each report, so it can only count them.
        for count in 1..u32::MAX {
            if let Ok(Err(_ended)) = timeout(HEARTBEAT, state.changed()).await {
                break;
            }
            let mut progress = ProgressNotificationParam::new(token.clone(), count.into());
            progress.message = Some(state.borrow_and_update().clone());
            _ = context.peer.notify_progress(progress).await;
            sleep(MIN_INTERVAL).await;
        }
    }
    std::future::pending().await
}

impl Approver for Progress<'_> {
    fn ask(&self, question: &Question, cancel: &Cancel) -> Answer {
        self.state.send_replace(WAITING.into());
        let answer = (self.ask)(question, cancel);
        // The next heartbeat says so soon enough.
        self.state.send_if_modified(|state| {
            *state = RUNNING.into();
            false
        });
        answer
    }
}

impl Channel for Progress<'_> {
    fn show(&self, event: Event<'_>) {
        if let Event::Printed(_, lines) = event
            && let Some(last) = lines.lines().rfind(|line| !line.trim().is_empty())
        {
            let last = visible_line(&format!("{last:.MAX_CHARS$}"));
            self.state.send_replace(last);
        }
    }
}
