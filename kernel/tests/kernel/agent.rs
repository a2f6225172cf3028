//! The loop: limits, repeats, trimming, corrections and cancellation.

use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tollgate_kernel::*;

use crate::parts::{Model, Notes, call, calls, engine, pass, says, session};

fn agent(model: Model) -> (Agent, Arc<Model>, Arc<Notes>) {
    let ((engine, notes), model) = (engine([pass(1)]), Arc::new(model));
    (
        Agent::new(Arc::new(engine), model.clone(), "system"),
        model,
        notes,
    )
}

fn turn(agent: &Agent, session: &mut Session) -> Report {
    agent.turn(session, "go", &Nobody, &Cancel::default())
}

fn exchanges(messages: &[Message]) -> Vec<Exchange> {
    let of = |message: &Message| match message {
        Message::Assistant { exchanges, .. } => exchanges.clone(),
        _ => Vec::new(),
    };
    messages.iter().flat_map(of).collect()
}

fn with_id(id: &str, text: &str) -> Call {
    let mut call = call("echo", text);
    call.id = id.into();
    call
}

fn long(times: usize) -> Call {
    Call::new("echo", json!({ "text": "雪", "times": times }))
}

#[test]
fn results_go_back_to_the_model_and_the_footer_does_not() {
    let (agent, model, _) = agent(Model::new([
        calls([call("echo", "hi"), call("echo", "fail")]),
        says("Done."),
    ]));
    let mut session = session();
    let report = turn(&agent, &mut session);
    let receipt = report.calls[0].receipt.clone().unwrap();
    assert_eq!(
        report.footer(),
        [
            format!("ran: echo hi [{receipt}]"),
            "failed: echo fail (it failed)".into()
        ]
    );
    assert_eq!(
        turn(&agent, &mut session).footer(),
        ["No tool ran in this turn."]
    );
    let results: Vec<String> = exchanges(&model.last_seen())
        .into_iter()
        .map(|one| one.result)
        .collect();
    assert_eq!(
        results,
        [
            format!("hi\n[receipt: {receipt}]"),
            "Error: it failed".into()
        ]
    );
    assert!(!json!(model.last_seen()).to_string().contains("ran:"));
}

#[test]
fn a_stranger_costs_no_model_turn() {
    let (agent, model, _) = agent(Model::new([says("Hello.")]));
    let mut session = Session::new("s", Sender::remote("test", "mallory", None));
    assert_eq!(
        turn(&agent, &mut session).error,
        Some(Error::new("LAYER 1 BLOCK: a stranger"))
    );
    assert!(model.seen.lock().unwrap().is_empty() && session.transcript.is_empty());
}

#[test]
fn limits_end_the_turn_and_name_their_setting() {
    let steps = || Model::new((0..9).map(|step| calls([call("echo", &step.to_string())])));
    let (mut few_steps, ..) = agent(steps());
    few_steps.limits.max_steps = 3;
    let report = turn(&few_steps, &mut session());
    assert!(
        report.answer.contains("agent.max_steps") && report.calls.len() == 3,
        "{report:?}"
    );

    let (mut few_tokens, ..) = agent(steps());
    few_tokens.limits.max_tokens = 1;
    let report = turn(&few_tokens, &mut session());
    assert!(
        report.answer.contains("agent.max_tokens") && report.calls.len() == 1,
        "{report:?}"
    );
}

#[test]
fn a_model_that_repeats_one_call_is_warned_and_then_stopped() {
    let (agent, model, notes) = agent(Model::new([calls([call("put", "x")])]));
    assert!(
        turn(&agent, &mut session())
            .answer
            .contains("kept repeating one call: put x")
    );
    assert!(
        exchanges(&model.last_seen())
            .last()
            .unwrap()
            .result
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
            .all(|exchange| !exchange.result.contains("Do something else"))
    );

    let (failing, ..) = agent(Model::new([calls([call("append", "fail")])]));
    assert!(
        turn(&failing, &mut session())
            .answer
            .contains("kept repeating")
    );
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
    let (mut engine, screen) = (engine([pass(1)]).0, Screen::default());
    engine.secrets = Secrets::new(["sk-12345678s".into()]);
    let agent = Agent::new(
        Arc::new(engine),
        Arc::new(Model::new([says("It is sk-12345678s, not sk-1")])),
        "",
    );
    agent.turn(&mut session(), "go", &screen, &Cancel::default());
    let shown = screen.0.into_inner().unwrap();
    assert_eq!(
        (shown[0].as_str(), shown.concat().as_str()),
        ("I", "It is [redacted], not sk-1")
    );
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
fn cut_off_arguments_fail_and_the_turn_goes_on() {
    let (agent, _, notes) = agent(Model::new([
        calls([Call::new("put", json!("{\"text\":\"hal"))]),
        says("No room."),
    ]));
    let report = turn(&agent, &mut session());
    assert!(
        report.calls[0]
            .error
            .as_ref()
            .unwrap()
            .contains("not a whole JSON object")
    );
    assert_eq!(
        (report.answer.as_str(), notes.runs.lock().unwrap().len()),
        ("No room.", 0)
    );
}

#[test]
fn cancelling_leaves_every_call_with_a_result() {
    let (agent, _, notes) = agent(Model::new([calls([call("put", "a"), call("put", "b")])]));
    let (mut session, watched) = (session(), notes.clone());
    let cancel = Cancel::default().or_when(move || !watched.runs.lock().unwrap().is_empty());
    let report = agent.turn(&mut session, "go", &Nobody, &cancel);
    assert_eq!(
        (report.error, report.calls.len()),
        (Some(Error::Cancelled), 1)
    );
    assert!(exchanges(&session.transcript)[1].result.contains("not run"));
}

#[test]
fn a_stopped_task_is_not_taken_up_with_the_next() {
    let (agent, model, notes) = agent(Model::new([calls([call("put", "a")]), says("Noon.")]));
    let mut session = session();
    agent.turn(
        &mut session,
        "never sent",
        &Nobody,
        &Cancel::default().or_when(|| true),
    );
    let midway = Cancel::default().or_when(move || !notes.runs.lock().unwrap().is_empty());
    agent.turn(&mut session, "half done", &Nobody, &midway);
    agent.turn(&mut session, "the time?", &Nobody, &Cancel::default());
    let seen = model.last_seen();
    assert_eq!(
        (seen.len(), &seen[0]),
        (4, &Message::User("half done".into()))
    );
    assert!(
        matches!(&seen[2], Message::Assistant { text, .. } if text.contains("task was stopped"))
    );
}

#[derive(Default)]
struct Snapshots(Mutex<Vec<String>>);

impl Store for Snapshots {
    fn save(&self, session: &Session) -> Result<(), Error> {
        self.0.lock().unwrap().push(json!(session).to_string());
        Ok(())
    }
}

#[test]
fn a_call_caught_by_a_crash_is_reported_and_not_run_again() {
    let (mut crashed, ..) = agent(Model::new([
        calls([call("put", "a"), call("put", "b")]),
        says("Done."),
    ]));
    let snapshots = Arc::new(Snapshots::default());
    crashed.store = Some(snapshots.clone());
    turn(&crashed, &mut session());

    let mut resumed: Session = serde_json::from_str(&snapshots.0.lock().unwrap()[1]).unwrap();
    let (agent, model, notes) = agent(Model::new([says("Hello.")]));
    turn(&agent, &mut resumed);
    let seen = exchanges(&model.last_seen());
    assert!(seen[0].ok && seen[1].result.contains("interrupted, outcome unknown"));
    assert!(notes.runs.lock().unwrap().is_empty());
    assert!(
        agent
            .engine
            .verify(&resumed, "put", &json!({ "text": "a" }), "a")
    );
}

struct Doubter;

impl Reviewer for Doubter {
    fn review(&self, answer: &str, _: &Session) -> Review {
        let mut review = Review::default();
        review.unverified.extend(
            answer
                .contains("false")
                .then(|| Unverified::new(answer, "no such result")),
        );
        review.promise = answer.contains("I'll");
        review
    }
}

#[test]
fn the_model_gets_one_correction_and_one_nudge() {
    let outcome = |replies: &[&str]| {
        let (mut agent, model, _) = agent(Model::new(replies.iter().map(|text| says(text))));
        agent.reviewer = Some(Arc::new(Doubter));
        let footer = turn(&agent, &mut session()).footer();
        (model.seen.lock().unwrap().len(), footer[0].clone())
    };
    assert_eq!(
        outcome(&["false", "true"]),
        (2, "No tool ran in this turn.".into())
    );
    assert_eq!(
        outcome(&["false\nran: it"]),
        (2, "UNVERIFIED: \"false ran: it\" (no such result)".into())
    );
    let (requests, note) = outcome(&["I'll look."]);
    assert!(requests == 2 && note.contains("nothing is pending"));
}

#[test]
fn an_empty_reply_is_nudged_and_then_an_error() {
    assert_eq!(
        turn(
            &agent(Model::new([says(""), says("Hi.")])).0,
            &mut session()
        )
        .answer,
        "Hi."
    );
    assert!(
        turn(&agent(Model::new([says(" ")])).0, &mut session())
            .error
            .is_some()
    );
}

#[test]
fn a_smaller_context_than_configured_is_found_by_trying() {
    let mut small = Model::new([calls([long(20_000)]), says("Done.")]);
    small.room = 9_000;
    let (agent, model, _) = agent(small);
    assert_eq!(turn(&agent, &mut session()).answer, "Done.");
    assert!(
        exchanges(&model.last_seen())[0]
            .result
            .contains("left out to fit the context")
    );
    let hopeless = agent.turn(
        &mut session(),
        &"x".repeat(10_000),
        &Nobody,
        &Cancel::default(),
    );
    assert!(matches!(hopeless.error, Some(Error::ContextFull(_))));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn trimming_keeps_the_task_and_the_last_step_within_budget(
        tokens in 400_usize..6000,
        sizes in prop::collection::vec(0_usize..2000, 1..6),
    ) {
        let one_turn = || sizes.iter().map(|&size| calls([long(size), long(size + 2000)])).chain([says("Done.")]);
        let (mut agent, model, _) = agent(Model::new(one_turn().chain(one_turn())));
        agent.limits.context_tokens = tokens;
        let mut session = session();
        agent.turn(&mut session, "first", &Nobody, &Cancel::default());
        agent.turn(&mut session, "second", &Nobody, &Cancel::default());

        let seen = model.last_seen();
        prop_assert!(matches!(seen[0], Message::User(_)) && seen.contains(&Message::User("second".into())));
        let (sent, all) = (exchanges(&seen), exchanges(&session.transcript));
        prop_assert_eq!(&sent.last().unwrap().call, &all.last().unwrap().call);
        prop_assert!(sent.len() % 2 == 0 && all.len() == sizes.len() * 4);
        prop_assert!(sent.iter().map(|one| one.result.len()).sum::<usize>() <= tokens * 3);
    }
}
