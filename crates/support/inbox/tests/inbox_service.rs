//! The service with a chat channel, in one process.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "tests")]

use std::sync::{Arc, mpsc};
use std::time::Duration;

use serde_json::{Value, json};
use tollgate_context::{Clock, Compacting, Guidance, LocalTime};
use tollgate_inbox::*;
use tollgate_kernel::{self as kernel, Agent, Cancel, Engine, Error, Prompt, Provider, Sender};
use tollgate_sync::Flag;
use tollgate_text::Secrets;

/// The day on which each service here is taken to have started.
const START_DATE: &str = "Monday 2001-01-01";

/// Answers with the number of messages that it was shown, for 100 tokens and 500 more that
/// were read from the cache. That counts as 150. It fails if the date is out of date.
struct Counter;

impl Provider for Counter {
    fn complete(
        &self,
        prompt: &Prompt<'_>,
        _: &dyn Fn(kernel::Event<'_>),
        _: &Cancel,
    ) -> Result<kernel::Reply, Error> {
        if prompt.system.contains(START_DATE) || !prompt.system.ends_with(" (time zone UTC).") {
            return Err(Error::new(format!("not today's prompt: {}", prompt.system)));
        }
        let mut reply = kernel::Reply::default();
        reply.text = prompt.messages.len().to_string();
        reply.tokens = Some(600);
        reply.cached_tokens = 500;
        Ok(reply)
    }
}

struct Chat(mpsc::Sender<String>);

impl Outlet for Chat {
    fn deliver(&self, key: &Key, reply: &Reply, _: usize) -> Result<Sent, Failure> {
        self.0
            .send(format!("{}: {}", key.route().chat(), reply.answer))
            .unwrap();
        Ok(Sent::All)
    }
}

/// Runs `test` against a service. Its second argument gives the next message that is delivered.
fn serve(settings: Value, test: impl FnOnce(&Inbox, &dyn Fn() -> String)) {
    let folder = tempfile::tempdir().unwrap();
    let engine = Arc::new(Engine::new(|| 0, Arc::new(Secrets::default())));
    let context = Arc::new(Compacting::new(Secrets::default()));
    let mut agent = Agent::new(
        engine,
        Arc::new(Counter),
        context,
        Arc::new(Guidance::default()),
        tollgate_context::DEFAULT_LIMITS,
    );
    let clock = Clock::new(|| LocalTime {
        seconds: 0,
        date: START_DATE.into(),
        time: "00:00".into(),
        zone: "UTC".into(),
    });
    agent.system = clock.statement();
    let mut service = Service::new(
        folder.path(),
        serde_json::from_value(settings).unwrap(),
        agent,
    );
    let (deliver, delivered) = mpsc::channel();
    let (lend, lent) = mpsc::channel();
    service.outlet("chat", Arc::new(Chat(deliver)));
    service.task(move |inbox, _| lend.send(Arc::clone(inbox)).map_err(Error::new));
    let done = Flag::default();
    let cancel = Cancel::default().or_when(done.clone());
    let running = std::thread::spawn(move || service.run(&cancel));
    test(&lent.recv().unwrap(), &|| {
        delivered.recv_timeout(Duration::from_secs(60)).unwrap()
    });
    done.set();
    assert_eq!(running.join().unwrap(), Ok(()));
}

fn event(chat: &str, id: &str) -> Event {
    Event::new(
        Key::new(Route::new("chat", chat), id),
        Sender::operator("chat"),
        "hello",
    )
}

#[test]
fn a_conversation_keeps_its_history_until_it_is_reset_and_a_fresh_event_has_none() {
    serve(json!({}), |inbox, next| {
        let turn = |event: Event| inbox.submit(&event).map(|_| next()).unwrap();
        let mut fresh = event("a", "3");
        fresh.fresh = true;
        let events = [
            event("a", "1"),
            event("a", "2"),
            event("b", "1"),
            fresh,
            event("a", "4"),
        ];
        assert_eq!(events.map(turn), ["a: 1", "a: 3", "b: 1", "a: 1", "a: 5"]);
        inbox.reset("chat:a", Sender::operator("chat")).unwrap();
        assert_eq!(
            [event("a", "5"), event("a", "6")].map(turn),
            ["a: 1", "a: 3"]
        );
    });
}

#[test]
fn each_chat_is_told_once_that_the_budget_is_spent() {
    let day = || jiff::ZonedDateTime::now().date();
    let began = day();
    serve(
        json!({ "daily_tokens": 250, "workers": 1 }),
        |inbox, next| {
            for (chat, id) in [
                ("a", "1"),
                ("a", "2"),
                ("a", "3"),
                ("a", "4"),
                ("a", "5"),
                ("b", "1"),
            ] {
                inbox.submit(&event(chat, id)).unwrap();
            }
            let mut told = [(); 4].map(|()| next());
            told.sort();
            inbox.notify(event("a", "end").key(), "end").unwrap();
            let spent = "Paused: today's 250 tokens are spent (serve.daily_tokens); there are \
                more at midnight.";
            let expected = (
                [
                    "a: 1".into(),
                    "a: 3".into(),
                    format!("a: {spent}"),
                    format!("b: {spent}"),
                ],
                "a: end".into(),
            );
            assert!(
                (told.clone(), next()) == expected || day() != began,
                "{told:?}"
            );
        },
    );
}
