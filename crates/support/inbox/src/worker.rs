//! Runs the turns.

use std::sync::Mutex;
use std::time::Duration;

use tollgate_kernel::{
    Answer, Approver, Call, Cancel, Channel, Error, Question, Record, Report, Session,
};

use crate::{Event, Inbox, Key, Reply, budget, locked, now, random_id};

pub(crate) fn run(inbox: &Inbox, shutdown: &Cancel) -> Result<(), Error> {
    let start = || {
        shutdown
            .check()
            .and_then(|()| inbox.queue.start(inbox.settings.shared_workers()))
    };
    loop {
        // Asked first, so that a turn which is released in between is either started or waited for.
        let release = inbox.insist(shutdown, || inbox.queue.next_release(now()))?;
        let Some(event) = inbox.insist(shutdown, start)? else {
            inbox
                .work
                .wait(release.unwrap_or(Duration::from_secs(3600)));
            continue;
        };
        inbox.work.ring();
        inbox.changed();
        let (reply, silent) = match turn(inbox, &event, shutdown) {
            Ok(report) => (
                Reply::from(&report),
                event.is_silent(&report) || is_old_news(inbox, &event, &report),
            ),
            Err(error) => (
                Reply::failure(format!("The turn did not start: {error}")),
                false,
            ),
        };
        let reply = event.headed(reply);
        if reply.failed {
            inbox.log(&format!("{}: {}", event.conversation, reply.answer));
        }
        let exit = inbox.exit(event.key()).filter(|_| !silent);
        inbox.insist(shutdown, || {
            inbox.queue.finish(event.key(), &reply, exit.is_some())
        })?;
        exit.inspect(|exit| exit.bell.ring());
        inbox.changed();
    }
}

fn turn(inbox: &Inbox, event: &Event, shutdown: &Cancel) -> Result<Report, Error> {
    let cancel = inbox
        .switch
        .or_cancel(&inbox.or_abandoned(event.key(), shutdown));
    inbox.switch.check().and_then(|()| cancel.check())?;
    let mut agent = event.agent(inbox.agent.clone());
    if !event.fresh {
        agent.store = Some(inbox.sessions.clone());
    }
    let mut session = open_session(inbox, event)?;
    let arrived = inbox
        .queue
        .entry(event.key())?
        .map_or_else(now, |entry| entry.time);
    let _stale = event
        .stale_since(arrived, inbox.started)
        .map(|sent| inbox.stale_guard.begin(&session, sent));
    let channel = Turn {
        inbox,
        event,
        session: session.id.clone(),
        done: Mutex::default(),
    };
    let mut report = agent.turn(&mut session, &event.text, &channel, &cancel);
    if report.error == Some(Error::Cancelled) {
        let restart = shutdown
            .check()
            .map_err(|_| Error::new("tollgate was shut down"));
        if let Err(cause) = inbox.switch.check().and(restart) {
            report.answer = format!("The turn was interrupted, and will not be run again: {cause}");
        }
    }
    Ok(report)
}

/// Whether all that a report has to say is that the budget is spent, which a chat is told once a
/// day.
fn is_old_news(inbox: &Inbox, event: &Event, report: &Report) -> bool {
    let Some(spent) = inbox.settings.daily_tokens().map(budget::spent) else {
        return false;
    };
    let exit = inbox.exit(event.key()).filter(|exit| exit.outlet.is_chat());
    let Some(exit) = exit.filter(|_| report.error.as_ref() == Some(&spent)) else {
        return false;
    };
    // A turn that made calls has to report them, and so tells the chat itself.
    let (key, bare) = (
        Key::new(event.key().route().clone(), budget::today() + "-budget"),
        report.calls.is_empty(),
    );
    let told = inbox.queue.push_reply(
        &key,
        &Reply::notice(format!("Paused: {spent}.")),
        bare,
        now(),
    );
    exit.bell.ring();
    told.is_ok() && bare
}

fn open_session(inbox: &Inbox, event: &Event) -> Result<Session, Error> {
    let (sessions, sender) = (&inbox.sessions, event.sender.clone());
    inbox
        .queue
        .on_reset(&event.conversation, || sessions.forget(&event.conversation))?;
    let mut session = match event.fresh {
        true => Session::new(random_id()?, sender),
        false => sessions
            .latest(&event.conversation)?
            .map_or_else(|| sessions.start(&event.conversation, sender), Ok)?,
    };
    inbox.expire_approvals(&mut session);
    // In a group, each turn is for whoever spoke, and what the others said is not that person's
    // word.
    session.outside_text |=
        event.outside_text || session.sender.identity() != event.sender.identity();
    session.sender = event.sender.clone();
    if session.transcript.is_empty() && !event.history.is_empty() {
        (session.transcript, session.outside_text) = (event.history.clone(), true);
    }
    Ok(session)
}

/// The side of one turn that faces people.
struct Turn<'a> {
    inbox: &'a Inbox,
    event: &'a Event,
    /// The session's id.
    session: String,
    /// The footer's line for each call that has ended.
    done: Mutex<Vec<String>>,
}

impl Turn<'_> {
    /// What the footer will call this call. It is only planned, since judging may wait for a node.
    fn title(&self, call: &Call) -> String {
        let (engine, mut record) = (&self.inbox.agent.engine, Record::default());
        let mut bare = call.clone();
        bare.args.as_object_mut().map(|args| args.remove("cites"));
        let plan = engine
            .toolsets
            .iter()
            .find(|toolset| toolset.owns(&call.tool))
            .and_then(|it| it.plan(&bare).ok());
        record.tool = engine.secrets.redact(call.tool.clone());
        record.effects = plan.map(|plan| plan.effects).unwrap_or_default();
        for effect in &mut record.effects {
            effect.target = engine.secrets.redact(std::mem::take(&mut effect.target));
        }
        record.title()
    }

    fn note(&self, lines: &[String]) {
        if let Err(error) = self.inbox.queue.note_progress(self.event.key(), lines) {
            self.inbox.log(&error.to_string());
        }
    }
}

impl Approver for Turn<'_> {
    fn ask(&self, question: &Question, cancel: &Cancel) -> Answer {
        let answer = self.inbox.ask(self.event.key().route(), question, cancel);
        if let Answer::ForSession(by) = &answer
            && let Err(error) = self
                .inbox
                .lease_approvals(&self.session, [&question.sender.identity(), by])
        {
            self.inbox.log(&format!(
                "an approval for the session counts only once: {error}"
            ));
            return Answer::Once(by.clone());
        }
        answer
    }
}

impl Channel for Turn<'_> {
    fn show(&self, progress: tollgate_kernel::Event<'_>) {
        use tollgate_kernel::Event::{Called, Calling, Waiting};
        let (route, mut done) = (self.event.key().route(), locked(&self.done));
        match progress {
            Waiting if self.event.silent_on.is_none() => {
                self.inbox
                    .exits
                    .get(route.channel())
                    .inspect(|exit| exit.outlet.working(route.chat()));
            }
            Calling(call) => self.note(
                &[
                    done.as_slice(),
                    &[format!("outcome unknown: {}", self.title(call))],
                ]
                .concat(),
            ),
            Called(record) => {
                let mut report = Report::default();
                report.calls.push(record.clone());
                done.extend(report.footer());
                self.note(&done);
            }
            _ => {}
        }
    }
}
