use std::time::Duration;

use tollgate_kernel::{Block, Message, Sender, Source};

use super::*;
use crate::{Event, Failure};

const DAY: i64 = 24 * 3600 * 1000;

fn queue() -> (Queue, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (Queue::new(folder.path()), folder)
}

fn event(chat: &str, id: &str) -> Event {
    Event::new(
        Key::new(Route::new("chat", chat), id),
        Sender::operator("chat"),
        "text",
    )
}

#[test]
fn a_failing_reply_backs_off_honours_a_stated_wait_and_is_given_up_after_a_day() {
    let (queue, _folder) = queue();
    queue
        .push_reply(event("a", "1").key(), &Reply::notice("hello"), true, 0)
        .unwrap();
    let mut now = 0;
    let mut waits = Vec::new();
    let mut failure = Failure::After(Duration::from_secs(30), String::new());
    while queue
        .record(
            &queue.take("chat", now).unwrap().unwrap(),
            &Err(failure),
            now,
        )
        .unwrap()
    {
        let wait = crate::millis(queue.next_due("chat", now).unwrap().unwrap());
        assert!(queue.take("chat", now + wait - 1).unwrap().is_none());
        waits.push(wait);
        now += wait;
        failure = Failure::Again(String::new());
    }
    assert_eq!(
        (&waits[..4], waits.last()),
        (&[30_000, 500, 1000, 2000][..], Some(&300_000))
    );
    assert!((DAY..DAY + 300_000).contains(&now));
    assert_eq!(
        queue.entry(event("a", "1").key()).unwrap().unwrap().state,
        State::Undeliverable
    );
}

#[test]
fn old_events_go_but_not_unfinished_ones_or_a_schedule_s_last() {
    let (queue, _folder) = queue();
    let mut events = [
        event("job", "1"),
        event("job", "2"),
        event("hook", "1"),
        event("person", "1"),
        event("late", "1"),
    ];
    events[0].exclusive = true;
    events[1].exclusive = true;
    events[2].disposable = true;
    for event in &events {
        queue.push(event, 9, 0).unwrap();
        queue
            .finish(
                event.key(),
                &Reply::default(),
                event.conversation == "chat:late",
            )
            .unwrap();
    }
    assert!(queue.prune(6 * DAY).unwrap().is_empty());
    assert_eq!(queue.push(&events[3], 9, 0), Ok(Accepted::Duplicate));
    assert_eq!(queue.prune(8 * DAY).unwrap(), ["chat:hook".into()].into());
    assert_eq!(
        events.map(|event| queue.entry(event.key()).unwrap().is_some()),
        [false, true, false, false, true]
    );
}

#[test]
fn an_exclusive_event_never_overlaps_and_an_attended_one_does_not_outlive_a_restart() {
    let (queue, _folder) = queue();
    let [mut first, mut second] = [event("a", "1"), event("a", "2")];
    first.attended = true;
    second.exclusive = true;
    queue.push(&first, 9, 0).unwrap();
    assert_eq!(queue.push(&second, 9, 0), Err(Refusal::Overlap));
    assert_eq!(queue.recover(|_| false), Ok(1));
    assert_eq!(queue.push(&second, 9, 0), Ok(Accepted::New));
    assert_eq!(queue.start(9).unwrap().unwrap().key(), second.key());
}

#[test]
fn a_spare_worker_goes_to_someone_else_but_never_out_of_a_conversation_s_order() {
    let (queue, _folder) = queue();
    for (id, chat, user) in [
        ("1", "a", "ann"),
        ("2", "group", "ann"),
        ("3", "group", "bob"),
        ("4", "c", "cy"),
    ] {
        let mut event = event(chat, id);
        event.sender = Sender::remote("chat", user, None);
        queue.push(&event, 9, 0).unwrap();
    }
    let started = std::iter::from_fn(|| Some(queue.start(1).unwrap()?.key().id().to_owned()));
    assert_eq!(Vec::from_iter(started), ["1", "4"]);
}

#[test]
fn the_table_refuses_to_change_a_key() {
    let (queue, _folder) = queue();
    queue.push(&event("a", "1"), 9, 0).unwrap();
    let refusal = queue
        .0
        .with(|db| db.execute("UPDATE events SET chat = 'b'", []))
        .unwrap_err();
    assert!(refusal.to_string().contains("cannot change"));
}

#[test]
fn an_inbox_of_version_1_is_taken_up_where_it_was_left() {
    let (queue, folder) = queue();
    std::fs::write(
        folder.path().join("inbox.db"),
        include_bytes!("../../tests/fixtures/inbox-1.db"),
    )
    .unwrap();
    assert_eq!(queue.recover(|_| true), Ok(1));
    assert_eq!(queue.cursor("chat").unwrap().unwrap(), "3");
    assert_eq!(
        queue.take("chat", 0).unwrap().unwrap().reply.footer,
        ["outcome unknown: file_write"]
    );
    let delivery::Outgoing { reply, part, .. } = queue.take("chat", 0).unwrap().unwrap();
    assert_eq!(
        (reply.heading.unwrap().as_str(), reply.answer.as_str(), part),
        ("Scheduled: disk", "Full.", 1)
    );
    assert_eq!(
        (
            reply.footer.len(),
            reply.calls.len(),
            queue.spend("2026-01-01", 0)
        ),
        (1, 1, Ok(reply.tokens))
    );
    assert_eq!(
        queue.start(9).unwrap().unwrap().key(),
        event("a", "2").key()
    );
}

/// The file is of a service that was killed with one chat client's turn running and one queued.
#[test]
fn events_of_version_1_keep_the_history_that_their_client_sent() {
    let (queue, folder) = queue();
    let fixture = include_bytes!("../../tests/fixtures/inbox-1-history.db");
    std::fs::write(folder.path().join("inbox.db"), fixture).unwrap();
    assert_eq!(queue.recover(|_| false), Ok(1));
    let event = queue.start(9).unwrap().unwrap();
    assert_eq!(event.key().id(), "second");
    assert_eq!(event.instructions.as_deref(), Some("Be brief."));
    let transcript: Vec<Message> = event.history.iter().map(Message::from).collect();
    let greeting = Message::User(vec![Block::text("Hello.", Source::Outside)]);
    assert_eq!(
        transcript,
        [
            greeting,
            Message::Assistant {
                text: "Hi.".into(),
                exchanges: Vec::new(),
                reasoning: None
            }
        ]
    );
}

#[test]
fn a_command_in_a_file_of_version_2_is_still_one_and_holds_off_a_second_undo() {
    let (queue, folder) = queue();
    let fixture = include_bytes!("../../tests/fixtures/inbox-2.db");
    std::fs::write(folder.path().join("inbox.db"), fixture).unwrap();
    let mut second = event("a", "again");
    second.command = Some(crate::Command::Undo);
    assert_eq!(queue.push(&second, 9, 0), Err(Refusal::Repeated));
    let first = queue.start(9).unwrap().unwrap();
    assert_eq!(first.command, second.command);
    assert_eq!(queue.recover(|_| false), Ok(1));
    let reply = queue.entry(first.key()).unwrap().unwrap().reply.unwrap();
    assert!(reply.answer.starts_with("This undo was interrupted"));
    assert_eq!(queue.push(&second, 9, 0), Ok(Accepted::New));
}
