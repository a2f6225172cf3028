//! Shows the open questions of every process in their chats, and later how each ended.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::{Duration, Instant};

use tollgate_kernel::{Cancel, Error, Sender};

use super::CONSOLE;
use super::store::{Address, HEARTBEAT, Outcome, Pending};
use crate::{Failure, Inbox, Key, Outlet, local_time, now};

/// Runs until shutdown. With no question open, it sleeps until one is asked.
pub(crate) fn show_questions(inbox: &Inbox, shutdown: &Cancel) -> Result<(), Error> {
    let store = &inbox.routing.store;
    let watch = store.watch(shutdown);
    let mut shown: HashMap<String, Messages<'_>> = HashMap::new();
    loop {
        let open = inbox.retry(shutdown, || store.open())?;
        let is_open = |id: &String| open.iter().any(|question| question.id == *id);
        for (id, messages) in shown.extract_if(|id, _| !is_open(id)) {
            messages.settle(store.outcome(&id).ok().flatten());
            inbox.changed();
        }
        for question in &open {
            let messages = match shown.entry(question.id.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(Messages::announce(inbox, question)),
            };
            messages.send_due(inbox, question);
            if messages.reach_nobody() {
                inbox.retry(shutdown, || store.end(&question.id, &Outcome::Nobody))?;
            }
        }
        shutdown.check()?;
        watch.wait(shown.values().map(Messages::next_check).min());
    }
}

/// One question's messages.
struct Messages<'a> {
    outlet: Option<&'a dyn Outlet>,
    in_console: bool,
    expires: i64,
    chats: Vec<(String, Delivery)>,
}

enum Delivery {
    Due {
        at: Instant,
        failures: u32,
    },
    /// Holds what the outlet needs to find the message again.
    Shown(String),
    Failed,
}

impl<'a> Messages<'a> {
    /// Decides where a new question goes, and logs that.
    fn announce(inbox: &'a Inbox, question: &Pending) -> Self {
        let Address { channel, chat } = &question.address;
        let outlet = inbox.outboxes.get(channel).map(|outbox| &*outbox.outlet);
        let outlet = outlet.filter(|outlet| outlet.asks());
        let in_console = inbox.routing.console && (channel == CONSOLE || chat.is_some());
        let mut chats = Vec::new();
        if outlet.is_some() {
            for chat in chats_for(inbox, question) {
                chats.push((
                    chat,
                    Delivery::Due {
                        at: Instant::now(),
                        failures: 0,
                    },
                ));
            }
        }
        let state = match (chats.is_empty(), in_console) {
            (false, _) => &format!("waits for approval on {channel}"),
            (true, true) => "waits for approval on the gateway's console",
            (true, false) => "needs approval, and there is nobody to ask",
        };
        let sender = question.sender.identity();
        inbox.log(&format!("{:?} for {sender} {state}", question.tool));
        if in_console || !chats.is_empty() {
            tell_asker(inbox, question, &chats);
        }
        inbox.changed();
        Self {
            outlet,
            in_console,
            expires: question.expires,
            chats,
        }
    }

    fn send_due(&mut self, inbox: &Inbox, question: &Pending) {
        let Some(outlet) = self.outlet else {
            return;
        };
        for (chat, delivery) in &mut self.chats {
            if let Delivery::Due { at, failures } = *delivery
                && at <= Instant::now()
            {
                *delivery = match outlet.ask(chat, question) {
                    Ok(message) => Delivery::Shown(message),
                    Err(failure) => {
                        let reason = failure.reason();
                        inbox.warn(&format!("cannot ask in the chat {chat}: {reason}"));
                        Delivery::after(&failure, failures)
                    }
                };
            }
        }
    }

    fn reach_nobody(&self) -> bool {
        !self.in_console
            && self
                .chats
                .iter()
                .all(|(_, delivery)| matches!(delivery, Delivery::Failed))
    }

    /// Nothing reports that a retry is due, or that an asker has died.
    fn next_check(&self) -> Duration {
        let mut wait = HEARTBEAT;
        for (_, delivery) in &self.chats {
            if let Delivery::Due { at, .. } = delivery {
                wait = wait.min(at.saturating_duration_since(Instant::now()));
            }
        }
        wait
    }

    /// An asker that died, or that has not yet seen its time run out, has left no outcome.
    fn settle(&self, outcome: Option<Outcome>) {
        let outcome = match outcome {
            Some(outcome) => outcome,
            None if now() >= self.expires => Outcome::TimedOut,
            None => Outcome::Withdrawn,
        };
        for (chat, delivery) in &self.chats {
            if let (Some(outlet), Delivery::Shown(message)) = (self.outlet, delivery) {
                outlet.settle(chat, message, &outcome.describe());
            }
        }
    }
}

impl Delivery {
    fn after(failure: &Failure, earlier_failures: u32) -> Self {
        let wait = failure.wait(earlier_failures);
        match wait.and_then(|wait| Instant::now().checked_add(wait)) {
            Some(at) => Self::Due {
                at,
                failures: earlier_failures + 1,
            },
            None => Self::Failed,
        }
    }
}

/// A question goes back to its own chat if someone there can answer; else to each approver's
/// private chat.
fn chats_for(inbox: &Inbox, question: &Pending) -> Vec<String> {
    let Address { channel, chat } = &question.address;
    let (settings, asker) = (&inbox.settings, &question.sender);
    let in_private = |user: &String| Sender::remote(channel, user, Some(user.clone()));
    let role_allows = |person: &Sender| inbox.check_role_may_answer(person, asker).is_ok();
    let mut approvers = settings.approvers_on(channel);
    approvers.retain(|user| role_allows(&in_private(user)));
    if let Some(chat) = chat {
        let is_asker_there = asker.channel == *channel;
        let may_answer_there = if settings.has_approvers() {
            (is_asker_there && settings.is_approver(asker)) || approvers.contains(chat)
        } else {
            role_allows(&in_private(chat)) && (!is_asker_there || role_allows(asker))
        };
        if may_answer_there {
            return vec![chat.clone()];
        }
    }
    // A pairing may have been revoked since start-up.
    approvers.retain(|user| inbox.admit(&in_private(user)).is_ok());
    approvers
}

/// Tells a person whose question went elsewhere why there is no answer yet.
fn tell_asker(inbox: &Inbox, question: &Pending, shown_in: &[(String, Delivery)]) {
    let Some(event) = &question.event else {
        return;
    };
    let route = event.route();
    let wrote_there = question.sender.channel == route.channel();
    let is_chat = inbox.outbox(event).is_some_and(|it| it.outlet.is_chat());
    let sees_it = question.address.channel == route.channel()
        && shown_in.iter().any(|(chat, _)| chat == route.chat());
    if !wrote_there || !is_chat || sees_it {
        return;
    }
    let text = format!(
        "Your request waits for someone to approve {}. It is denied if nobody answers by {}.",
        question.tool,
        local_time(question.expires)
    );
    // Once for each message, however many questions its turn asks.
    let key = Key::new(route.clone(), format!("waits:{}", event.id()));
    if let Err(error) = inbox.notify(&key, &text) {
        inbox.warn(&error.to_string());
    }
}
