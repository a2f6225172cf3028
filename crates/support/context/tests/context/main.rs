//! What a model is shown, as a whole turn shows it: warnings, ids, compaction and streamed text.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "tests")]

mod long;
#[path = "../../../../../kernel/tests/kernel/parts.rs"]
mod parts;

use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tollgate_context::Compacting;
use tollgate_kernel::*;
use tollgate_report::answer;
use tollgate_text::{Secrets, text_of};

use crate::parts::{Model, agent, call, calls, exchanges, says, session, turn, user};

fn with_id(id: &str, text: &str) -> Call {
    let mut call = call("echo", text);
    call.id = id.into();
    call
}

fn long(times: usize) -> Call {
    Call::new("echo", json!({ "text": "雪", "times": times }))
}

#[test]
fn a_model_that_repeats_one_call_is_warned_and_then_stopped() {
    let (agent, model, notes) = agent(Model::new([calls([call("put", "x")])]));
    assert!(answer(&turn(&agent, &mut session())).contains("kept repeating one call: put x"));
    assert!(
        text_of(&exchanges(&model.last_seen()).last().unwrap().result)
            .contains("Do something else")
    );
    assert_eq!(notes.runs.lock().unwrap().len(), 4);
}

#[test]
fn a_change_that_adds_up_is_no_repeat_unless_it_fails() {
    let appends = std::iter::repeat_n(calls([call("append", "x")]), 12);
    let (adding, model, _) = agent(Model::new(appends.chain([says("Done.")])));
    assert_eq!(turn(&adding, &mut session()).answer, "Done.");
    assert!(
        exchanges(&model.last_seen())
            .iter()
            .all(|exchange| !text_of(&exchange.result).contains("Do something else"))
    );

    let (failing, ..) = agent(Model::new([calls([call("append", "fail")])]));
    assert!(answer(&turn(&failing, &mut session())).contains("kept repeating"));
}

#[test]
fn looking_again_after_each_change_is_no_repeat() {
    let rounds = (0..6).map(|round| calls([call("put", &round.to_string()), call("echo", "same")]));
    let (agent, ..) = agent(Model::new(rounds.chain([says("Done.")])));
    assert_eq!(turn(&agent, &mut session()).answer, "Done.");
}

#[test]
fn ids_end_up_distinct_and_an_exact_repeat_runs_once() {
    let first = calls([
        with_id("t7", "a"),
        with_id("t7", "a"),
        with_id("t7", "b"),
        with_id("", "c"),
        with_id("", "c"),
    ]);
    let (agent, model, notes) = agent(Model::new([
        first,
        calls([with_id("t7", "d")]),
        says("Done."),
    ]));
    turn(&agent, &mut session());
    let ids: std::collections::BTreeSet<String> = exchanges(&model.last_seen())
        .into_iter()
        .map(|e| e.call.id)
        .collect();
    assert_eq!((ids.len(), notes.runs.lock().unwrap().len()), (5, 5));
    assert!(ids.contains("t7") && !ids.contains(""));
}

#[test]
fn a_smaller_context_than_configured_is_found_by_trying() {
    let mut small = Model::new([calls([long(20_000)]), says("Done.")]);
    small.room = 9_000;
    let (agent, model, _) = agent(small);
    assert_eq!(turn(&agent, &mut session()).answer, "Done.");
    assert!(
        text_of(&exchanges(&model.last_seen())[0].result).contains("left out to fit the context")
    );
    let hopeless = agent.turn(
        &mut session(),
        &"x".repeat(10_000),
        &Nobody,
        &Cancel::default(),
    );
    assert!(matches!(hopeless.error, Some(Error::ContextFull(_))));
}

#[derive(Default)]
struct Screen(Mutex<Vec<String>>);

impl Approver for Screen {
    fn ask(&self, _: &Question, _: &Cancel) -> Answer {
        Answer::Nobody
    }
}

impl Channel for Screen {
    fn show(&self, event: Event<'_>) {
        if let Event::Text(text) = event {
            self.0.lock().unwrap().push(text.into());
        }
    }
}

#[test]
fn a_secret_that_is_streamed_in_pieces_is_not_shown() {
    let (mut agent, ..) = agent(Model::new([says("It is sk-12345678s, not sk-1")]));
    agent.context = Arc::new(Compacting::new(Secrets::new(["sk-12345678s".into()])));
    let screen = Screen::default();
    agent.turn(&mut session(), "go", &screen, &Cancel::default());
    let shown = screen.0.into_inner().unwrap();
    assert_eq!(shown[0], "I");
    assert_eq!(shown.concat(), "It is [redacted], not sk-1");
}

fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn compaction_keeps_the_task_and_the_last_step_within_budget(
        tokens in 400_usize..6000,
        sizes in prop::collection::vec(0_usize..2000, 1..6),
    ) {
        let step = |&size: &usize| calls([long(size), long(size + 2000)]);
        let one_turn = || sizes.iter().map(step).chain([says("Done.")]);
        let (mut agent, model, _) = agent(Model::new(one_turn().chain(one_turn())));
        agent.limits.context_tokens = tokens;
        let mut session = session();
        agent.turn(&mut session, "first", &Nobody, &Cancel::default());
        agent.turn(&mut session, "second", &Nobody, &Cancel::default());

        let seen = model.last_seen();
        prop_assert!(matches!(seen[0], Message::User(_)) && seen.contains(&user("second")));
        let sent = exchanges(&seen);
        prop_assert!(seen.contains(&user("first")));
        prop_assert_eq!(&sent.last().unwrap().call.args, &session.records().last().unwrap().args);
        prop_assert!(sent.len().is_multiple_of(2) && session.records().count() == sizes.len() * 4);
        let bytes: usize = sent.iter().map(|one| text_of(&one.result).len()).sum();
        prop_assert!(bytes <= tokens * 3);
    }
}
