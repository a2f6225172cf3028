//! Shows the open questions of every process in their chats, and later how each ended.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tollgate_kernel::{Cancel, Error, Sender};

use super::{Address, CONSOLE, Outcome, Pending};
use crate::{Inbox, Outlet, now};

const LOOK_EVERY: Duration = Duration::from_millis(150);

/// One question's messages.
struct Posted<'a> {
    outlet: Option<&'a dyn Outlet>,
    expires: i64,
    chats: Vec<(String, Message)>,
}

enum Message {
    Due { at: Instant, failures: u32 },
    Shown(String),
    Failed,
}

pub(crate) fn post(inbox: &Inbox, shutdown: &Cancel) -> Result<(), Error> {
    let (board, mut posted) = (&inbox.routing.board, HashMap::<String, Posted<'_>>::new());
    loop {
        let open = inbox.insist(shutdown, || board.open())?;
        for (id, ended) in
            posted.extract_if(|id, _| !open.iter().any(|question| question.id == *id))
        {
            ended.settle(board.outcome(&id).ok().flatten());
            inbox.changed();
        }
        for question in &open {
            let Address { channel, chat } = &question.address;
            let in_console = inbox.routing.console && (channel == CONSOLE || chat.is_some());
            let posted = posted.entry(question.id.clone()).or_insert_with(|| {
                let (new, sender) = (Posted::new(inbox, question), question.sender.identity());
                let state = match (new.chats.is_empty(), in_console) {
                    (false, _) => &format!("waits for approval on {channel}"),
                    (true, true) => "waits for approval on the gateway's console",
                    (true, false) => "needs approval, and there is nobody to ask",
                };
                inbox.log(&format!("{:?} for {sender} {state}", question.tool));
                inbox.changed();
                new
            });
            posted.show(inbox, question);
            if !in_console
                && posted
                    .chats
                    .iter()
                    .all(|(_, message)| matches!(message, Message::Failed))
            {
                inbox.insist(shutdown, || board.end(&question.id, &Outcome::Nobody))?;
            }
        }
        shutdown.check()?;
        std::thread::sleep(LOOK_EVERY);
    }
}

impl<'a> Posted<'a> {
    fn new(inbox: &'a Inbox, question: &Pending) -> Self {
        let Address { channel, chat } = &question.address;
        let outlet = inbox
            .exits
            .get(channel)
            .map(|exit| &*exit.outlet)
            .filter(|outlet| outlet.asks());
        let (listed, sender) = (inbox.settings.approvers_on(channel), &question.sender);
        // It goes back to its own chat only if someone there can answer; else to each approver's
        // private chat.
        let asker_may = sender.channel == *channel && inbox.settings.is_approver(sender);
        // A pairing may have been revoked since start-up.
        let is_admitted = |user: &String| {
            inbox
                .admit(&Sender::remote(channel, user, Some(user.clone())))
                .is_ok()
        };
        let chats = match chat {
            _ if outlet.is_none() => Vec::new(),
            Some(chat) if !inbox.settings.has_approvers() || asker_may || listed.contains(chat) => {
                vec![chat.clone()]
            }
            _ => listed.into_iter().filter(is_admitted).collect(),
        };
        let due = |chat| {
            (
                chat,
                Message::Due {
                    at: Instant::now(),
                    failures: 0,
                },
            )
        };
        Self {
            outlet,
            expires: question.expires,
            chats: chats.into_iter().map(due).collect(),
        }
    }

    fn show(&mut self, inbox: &Inbox, question: &Pending) {
        for (chat, message) in &mut self.chats {
            let (Some(outlet), &Message::Due { at, failures }) = (self.outlet, &*message) else {
                continue;
            };
            if at > Instant::now() {
                continue;
            }
            *message = outlet
                .ask(chat, question)
                .map(Message::Shown)
                .unwrap_or_else(|failure| {
                    inbox.log(&format!(
                        "cannot ask in the chat {chat}: {}",
                        failure.reason()
                    ));
                    let at = failure
                        .wait(failures)
                        .and_then(|wait| Instant::now().checked_add(wait));
                    at.map_or(Message::Failed, |at| Message::Due {
                        at,
                        failures: failures + 1,
                    })
                });
        }
    }

    /// An asker that died, or that has not yet seen its time run out, has left no outcome.
    fn settle(&self, outcome: Option<Outcome>) {
        let outcome = outcome.unwrap_or(if now() >= self.expires {
            Outcome::TimedOut
        } else {
            Outcome::Withdrawn
        });
        for (chat, message) in &self.chats {
            if let (Some(outlet), Message::Shown(message)) = (self.outlet, message) {
                outlet.settle(chat, message, &outcome.describe());
            }
        }
    }
}
