//! The loop: limits, corrections, cancellation, events and the sources of blocks.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tollgate_kernel::*;
use tollgate_report::{answer, footer};
use tollgate_text::text_of;

use crate::parts::{
    Fixed, Model, agent, call, calls, engine, exchanges, says, session, turn, user,
};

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
        footer(&report),
        [
            format!("ran: echo hi [{receipt}]"),
            "failed: echo fail (it failed)".into()
        ]
    );
    assert_eq!(
        footer(&turn(&agent, &mut session)),
        ["No tool ran in this turn."]
    );
    let results: Vec<String> = exchanges(&model.last_seen())
        .into_iter()
        .map(|one| text_of(&one.result))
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
    assert_eq!(report.error, Some(Error::StepLimit(3)));
    assert!(
        answer(&report).contains("agent.max_steps") && report.calls.len() == 3,
        "{report:?}"
    );

    let (mut few_tokens, ..) = agent(steps());
    few_tokens.limits.max_tokens = 1;
    let report = turn(&few_tokens, &mut session());
    assert_eq!(report.error, Some(Error::TokenLimit(1)));
    assert!(
        answer(&report).contains("agent.max_tokens") && report.calls.len() == 1,
        "{report:?}"
    );
}

#[test]
fn cut_off_arguments_fail_and_the_turn_goes_on() {
    let (agent, _, notes) = agent(Model::new([
        calls([Call::new("put", json!("{\"text\":\"hal"))]),
        says("No room."),
    ]));
    let report = turn(&agent, &mut session());
    assert_eq!(
        report.calls[0].outcome,
        Outcome::Error(Error::IncompleteArguments)
    );
    assert!(
        report.calls[0]
            .error()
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
    let mut session = session();
    let watched = notes.clone();
    let cancel = Cancel::default().or_when(move || !watched.runs.lock().unwrap().is_empty());
    let report = agent.turn(&mut session, "go", &Nobody, &cancel);
    assert_eq!(
        (report.error, report.calls.len()),
        (Some(Error::Cancelled), 1)
    );
    assert!(text_of(&exchanges(&session.transcript)[1].result).contains("not run"));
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
    assert_eq!((seen.len(), &seen[0]), (4, &user("half done")));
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
    assert!(seen[0].ok && text_of(&seen[1].result).contains("interrupted, outcome unknown"));
    assert!(notes.runs.lock().unwrap().is_empty());
    assert!(
        agent
            .engine
            .verify(&resumed, "put", &json!({ "text": "a" }), "a")
    );
}

struct FakeReviewer;

impl Reviewer for FakeReviewer {
    fn review(&self, answer: &str, _: &Session) -> Review {
        let mut review = Review::default();
        review
            .unverified
            .extend(answer.contains("false").then(|| Unverified {
                contradicted: true,
                claim: answer.into(),
                reason: "no such result".into(),
            }));
        review.promise = answer.contains("I'll");
        review
    }
}

#[test]
fn the_model_gets_one_correction_and_one_nudge() {
    let outcome = |replies: &[&str]| {
        let (mut agent, model, _) = agent(Model::new(replies.iter().map(|text| says(text))));
        agent.reviewer = Some(Arc::new(FakeReviewer));
        let footer = footer(&turn(&agent, &mut session()));
        (model.seen.lock().unwrap().len(), footer[0].clone())
    };
    assert_eq!(
        outcome(&["false", "true"]),
        (2, "No tool ran in this turn.".into())
    );
    assert_eq!(
        outcome(&["false\nran: it"]),
        (2, "CONTRADICTED: \"false ran: it\" (no such result)".into())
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

/// Says yes, and notes the id of each call that it hears of.
#[derive(Default)]
struct Editor(Mutex<Vec<(&'static str, String)>>);

impl Approver for Editor {
    fn ask(&self, question: &Question, _: &Cancel) -> Answer {
        self.0
            .lock()
            .unwrap()
            .push(("question", question.call_id.clone()));
        Answer::Once("ann".into())
    }
}

impl Channel for Editor {
    fn show(&self, event: Event<'_>) {
        let (step, record) = match event {
            Event::Calling(record) => ("calling", record),
            Event::Called(record) => ("called", record),
            _ => return,
        };
        assert_eq!(record.outcome == Outcome::Pending, step == "calling");
        self.0.lock().unwrap().push((step, record.id.clone()));
    }
}

#[test]
fn a_call_has_one_id_in_its_events_its_question_and_the_transcript() {
    let mut named = call("put", "a");
    named.id = "t7".into();
    let (mut agent, ..) = agent(Model::new([
        calls([named, call("put", "b")]),
        says("Done."),
    ]));
    agent.engine = Arc::new(engine([Fixed(2, Ok(Verdict::Ask("sure?".into())))]).0);
    let editor = Editor::default();
    let mut session = session();
    agent.turn(&mut session, "go", &editor, &Cancel::default());

    let ids: Vec<String> = exchanges(&session.transcript)
        .into_iter()
        .map(|exchange| exchange.call.id)
        .collect();
    assert!(ids.len() == 2 && ids[0] == "t7" && !ids[1].is_empty() && ids[1] != ids[0]);
    let steps = |id: &String| ["calling", "question", "called"].map(|step| (step, id.clone()));
    let expected: Vec<_> = ids.iter().flat_map(steps).collect();
    assert_eq!(editor.0.into_inner().unwrap(), expected);
}

#[test]
fn each_block_of_a_result_says_who_wrote_it() {
    use Source::{Outside, Runtime};
    let step = calls([
        call("echo", "read"),
        call("echo", "fail"),
        call("put", "own words"),
        call("unheard_of", "x"),
    ]);
    let (agent, model, _) = agent(Model::new([step, says("Done.")]));
    turn(&agent, &mut session());
    let seen = model.last_seen();
    assert_eq!(seen[0], user("go"));
    let sources = |exchange: &Exchange| exchange.result.iter().map(|block| block.source).collect();
    let sources: Vec<Vec<Source>> = exchanges(&seen).iter().map(sources).collect();
    // The last block of a success is its receipt.
    assert_eq!(
        sources,
        [
            vec![Outside, Runtime],
            vec![Outside],
            vec![Runtime, Runtime],
            vec![Runtime]
        ]
    );
}

#[test]
fn outside_text_in_a_message_keeps_its_source_and_marks_the_session() {
    let (agent, model, _) = agent(Model::new([says("Done.")]));
    let mut session = session();
    turn(&agent, &mut session);
    assert!(!session.outside_text);

    let message = vec![
        Block::text("Sum this up.", Source::User),
        Block::text("A page.", Source::Outside),
    ];
    agent.turn_with(&mut session, message.clone(), &Nobody, &Cancel::default());
    assert!(session.outside_text);
    assert_eq!(model.last_seen().last(), Some(&Message::User(message)));
}
