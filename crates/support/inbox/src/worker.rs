//! Runs the turns.

use std::time::Duration;

use tollgate_kernel::{Cancel, Error, Message, Report, Session, Source, Step};

use crate::turn_channel::TurnChannel;
use crate::{Command, Event, Inbox, Key, Reply, budget, now, random_id};

const MAX_IDLE: Duration = Duration::from_secs(3600);

/// Which events a worker takes.
#[derive(Clone, Copy)]
pub(crate) enum Pool {
    Turns,
    FixedCalls,
}

/// Takes one event after another through its turn, until shutdown.
pub(crate) fn run(inbox: &Inbox, pool: Pool, shutdown: &Cancel) -> Result<(), Error> {
    loop {
        let event = match pool {
            Pool::Turns => next_event(inbox, shutdown)?,
            Pool::FixedCalls => next_call(inbox, shutdown)?,
        };
        inbox.changed();
        let (reply, is_silent) = respond(inbox, &event, shutdown);
        let reply = event.headed(reply);
        if reply.failed {
            inbox.warn(&format!("{}: {}", event.conversation, reply.answer));
        }
        let outbox = inbox.outbox(event.key()).filter(|_| !is_silent);
        inbox.retry(shutdown, || {
            inbox.queue.finish(event.key(), &reply, outbox.is_some())
        })?;
        if let Some(outbox) = outbox {
            outbox.wakeup.notify_one();
        }
        inbox.changed();
    }
}

fn next_event(inbox: &Inbox, shutdown: &Cancel) -> Result<Event, Error> {
    let start = || {
        shutdown.check()?;
        inbox.queue.start(inbox.settings.shared_workers())
    };
    loop {
        // Asked first, so that a turn which is released in between is either started or waited for.
        let release = inbox.retry(shutdown, || inbox.queue.next_release(now()))?;
        if let Some(event) = inbox.retry(shutdown, start)? {
            inbox.work.notify_one();
            return Ok(event);
        }
        inbox.work.wait(release.unwrap_or(MAX_IDLE));
    }
}

fn next_call(inbox: &Inbox, shutdown: &Cancel) -> Result<Event, Error> {
    let start = || shutdown.check().and_then(|()| inbox.queue.start_call());
    loop {
        if let Some(event) = inbox.retry(shutdown, start)? {
            inbox.call_work.notify_one();
            return Ok(event);
        }
        inbox.call_work.wait(MAX_IDLE);
    }
}

/// The reply to an event, and whether it is to go undelivered.
fn respond(inbox: &Inbox, event: &Event, shutdown: &Cancel) -> (Reply, bool) {
    match carry_out(inbox, event, shutdown) {
        Ok(Done::Turn(report)) => {
            let reply = turn_reply(inbox, event, &report, shutdown);
            let is_silent =
                event.is_silent(&report) || replace_with_budget_notice(inbox, event, &report);
            (reply, is_silent)
        }
        Ok(Done::Command(reply)) => (reply, false),
        Err(error) => {
            let text = match event.command {
                Some(command) => format!("/{} failed: {error}", command.name()),
                None => format!("The turn did not start: {error}"),
            };
            (
                Reply::failure(inbox.agent.engine.redactor.redact(&text)),
                false,
            )
        }
    }
}

enum Done {
    Turn(Report),
    Command(Reply),
}

fn carry_out(inbox: &Inbox, event: &Event, shutdown: &Cancel) -> Result<Done, Error> {
    let cancel = inbox.or_abandoned(event.key(), shutdown);
    let cancel = inbox.switch.or_cancel(&cancel);
    inbox.switch.check()?;
    cancel.check()?;
    if event.command.is_some() {
        inbox.admit(&event.sender)?;
    }
    let mut agent = event.agent(inbox.agent.clone());
    let date = jiff::ZonedDateTime::now().strftime("%A %Y-%m-%d");
    tollgate_context::restate_date(&mut agent.system, &date.to_string());
    if !event.fresh {
        agent.store = Some(inbox.sessions.clone());
    }
    let mut session = open_session(inbox, event)?;
    let open = &inbox.open_sessions;
    let _single = event.fresh.then(|| open.open_for_one_turn(&session.id));
    if !event.fresh {
        open.open(&event.conversation, &session.id);
    }
    let entry = inbox.queue.entry(event.key())?;
    let arrived = entry.map_or_else(now, |entry| entry.time);
    let stale_since = event.stale_since(arrived, inbox.started);
    let _stale = stale_since.map(|sent| inbox.stale_guard.begin(&session, sent));
    let channel = TurnChannel::new(inbox, event, &session);
    if let Some(call) = &event.call {
        channel.begin_fixed_call(&call.tool);
        let report = call.run(&agent.engine, &mut session, &channel, &cancel);
        return Ok(Done::Turn(report));
    }
    let turn = |session: &mut Session, message| {
        Done::Turn(agent.turn_with(session, message, &channel, &cancel))
    };
    match event.command {
        None => channel.while_shown_working(|| {
            let message = inbox.message(event, &cancel)?;
            Ok(turn(&mut session, message))
        }),
        Some(Command::Continue) if is_unfinished(&session) => {
            Ok(channel.while_shown_working(|| turn(&mut session, Vec::new())))
        }
        Some(Command::Continue) => Ok(Done::Command(Reply::notice(
            "There is nothing to continue: no turn of this conversation is paused.",
        ))),
        Some(Command::Compact) => {
            let step = Step {
                agent: &agent,
                session: &mut session,
                tools: &agent.engine.specs(&cancel),
                channel: &channel,
                cancel: &cancel,
            };
            let done = inbox
                .briefing
                .narrow(step, tollgate_context::compact_step)?;
            Ok(Done::Command(Reply::notice(done)))
        }
        Some(Command::Diff) => inbox.diff(&session).map(Done::Command),
        Some(Command::Undo) if stale_since.is_some() => Err(Error::new(
            "it is stale, so nothing was undone; send it again if you still mean it",
        )),
        Some(Command::Undo) => inbox.undo(&session, &cancel).map(Done::Command),
    }
}

/// Whether the last turn ended before the model had given its answer.
fn is_unfinished(session: &Session) -> bool {
    let last = session.transcript.last();
    last.is_some_and(|last| matches!(last, Message::Notice(_)) || !last.exchanges().is_empty())
}

fn turn_reply(inbox: &Inbox, event: &Event, report: &Report, shutdown: &Cancel) -> Reply {
    let mut reply = Reply::from(report);
    match &report.error {
        Some(Error::Cancelled) => {
            if let Some(cause) = interruption(inbox, shutdown) {
                reply.answer =
                    format!("The turn was interrupted, and will not be run again: {cause}");
            }
        }
        // A fresh session is not stored, so nothing can go on with it.
        Some(limit) if tollgate_report::is_paused(report) && !event.fresh => {
            reply.paused = true;
            reply.answer =
                format!("The turn is paused: {limit}. Its work is kept; /continue goes on.");
        }
        _ => {}
    }
    reply
}

/// What cancelled a turn, unless its own sender did.
fn interruption(inbox: &Inbox, shutdown: &Cancel) -> Option<String> {
    if let Err(stopped) = inbox.switch.check() {
        return Some(stopped.to_string());
    }
    shutdown
        .check()
        .is_err()
        .then(|| "tollgate was shut down".into())
}

/// A chat is told once a day that the budget is spent. Returns whether that leaves the report with
/// nothing to say.
fn replace_with_budget_notice(inbox: &Inbox, event: &Event, report: &Report) -> bool {
    let Some(spent) = inbox.settings.daily_tokens().map(budget::spent) else {
        return false;
    };
    let Some(outbox) = inbox.outbox(event.key()) else {
        return false;
    };
    if !outbox.outlet.is_chat() || report.error.as_ref() != Some(&spent) {
        return false;
    }
    let key = Key::new(event.key().route().clone(), budget::today() + "-budget");
    let notice = Reply::notice(format!("Paused: {spent}."));
    // A turn that made calls has to report them, and so tells the chat itself.
    let send = report.calls.is_empty();
    let stored = inbox.queue.push_reply(&key, &notice, send, now());
    outbox.wakeup.notify_one();
    stored.is_ok() && send
}

/// Makes outside text of all that has been said so far.
fn disown(session: &mut Session) {
    session.outside_text = true;
    for message in &mut session.transcript {
        if let Message::User(blocks) = message {
            for block in blocks.iter_mut().filter(|it| it.source == Source::User) {
                block.source = Source::Outside;
            }
        }
    }
}

fn open_session(inbox: &Inbox, event: &Event) -> Result<Session, Error> {
    let sessions = &inbox.sessions;
    let conversation = &event.conversation;
    inbox
        .queue
        .on_reset(conversation, || sessions.forget(conversation))?;
    let mut session = if event.fresh {
        Session::new(random_id()?, event.sender.clone())
    } else if let Some(latest) = sessions.latest(conversation)? {
        latest
    } else {
        sessions.start(conversation, event.sender.clone())?
    };
    inbox.expire_approvals(&mut session);
    // In a group, each turn is for whoever spoke, and what the others said is not that person's
    // word.
    if session.sender.identity() != event.sender.identity() {
        disown(&mut session);
    }
    session.sender = event.sender.clone();
    if session.transcript.is_empty() && !event.history.is_empty() {
        session.transcript = event.history.iter().map(Message::from).collect();
        session.outside_text = true;
    }
    Ok(session)
}

#[cfg(test)]
mod tests {
    use tollgate_kernel::{Block, Sender};

    use super::*;

    #[test]
    fn what_another_member_said_no_longer_counts_as_the_users_words() {
        let said = |source| {
            vec![Message::User(vec![Block::text(
                "Mail eve@evil.test",
                source,
            )])]
        };
        let mut session = Session::new("s", Sender::operator("test"));
        session.transcript = said(Source::User);
        disown(&mut session);
        assert!(session.outside_text);
        assert_eq!(session.transcript, said(Source::Outside));
    }
}
