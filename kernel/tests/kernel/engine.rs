//! The cascade, approvals, receipts and the journal.

use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;

use serde_json::json;
use tollgate_kernel::*;
use tollgate_text::Secrets;

use crate::parts::{Fixed, Notes, call, engine, pass, session};

struct Person(Answer, Mutex<Vec<Question>>);

impl Approver for Person {
    fn ask(&self, question: &Question, _: &Cancel) -> Answer {
        self.1.lock().unwrap().push(question.clone());
        self.0.clone()
    }
}

fn person(answer: Answer) -> Person {
    Person(answer, Mutex::default())
}

fn ask(number: u8, reason: &str) -> Fixed {
    Fixed(number, Ok(Verdict::Ask(reason.into())))
}

fn block(number: u8, reason: &str) -> Fixed {
    Fixed(number, Ok(Verdict::Block(reason.into())))
}

/// The layer and message of each reason.
fn reasons(question: &Question) -> Vec<(u8, &str)> {
    let reasons = question.reasons.iter();
    reasons
        .map(|reason| (reason.layer, reason.message.as_str()))
        .collect()
}

fn blocking_rule(record: &Record) -> Option<(u8, &str)> {
    match &record.outcome {
        Outcome::Blocked(reason) => Some((reason.layer, &reason.rule)),
        _ => None,
    }
}

fn run(engine: &Engine, session: &mut Session, call: &Call) -> Record {
    engine.call(session, call, &Nobody, &Cancel::default())
}

#[test]
fn the_first_block_in_layer_order_wins_and_nobody_is_asked() {
    let (engine, notes) = engine([block(5, "late"), ask(2, "sure?"), block(3, "early")]);
    let person = person(Answer::Once("op".into()));
    let record = engine.call(
        &mut session(),
        &call("put", "x"),
        &person,
        &Cancel::default(),
    );
    assert_eq!(
        record.reply(),
        json!({ "tool": "put", "ok": false, "layer": 3, "error": "LAYER 3 BLOCK: early" })
    );
    assert!(person.1.lock().unwrap().is_empty() && notes.runs.lock().unwrap().is_empty());
}

#[test]
fn an_error_in_a_layer_is_a_block() {
    let (engine, _) = engine([Fixed(4, Err(Error::new("broken")))]);
    assert_eq!(
        engine
            .check(&session(), &call("echo", "x"), &Cancel::default())
            .unwrap()
            .block(),
        Some((4, "broken"))
    );
}

#[test]
fn an_effect_that_no_layer_guards_is_blocked() {
    assert_eq!(
        blocking_rule(&run(&engine([]).0, &mut session(), &call("echo", "x"))),
        Some((3, "effect.unguarded"))
    );
    for cites in [json!(["tg-1"]), json!("tg-1"), json!(7)] {
        let citing = Call::new("put", json!({ "text": "x", "cites": cites }));
        assert_eq!(
            run(&engine([pass(3)]).0, &mut session(), &citing).layer,
            Some(6)
        );
    }
}

#[test]
fn a_caller_can_raise_risk_but_not_lower_it() {
    let risk = |tool, given| {
        let mut call = call(tool, "x");
        call.risk = given;
        engine([pass(3)])
            .0
            .check(&session(), &call, &Cancel::default())
            .unwrap()
            .plan
            .risk
    };
    assert_eq!(risk("echo", Risk::High), Risk::High);
    assert_eq!(risk("put", Risk::Low), Risk::Medium);
    assert_eq!(risk("unheard_of", Risk::Low), Risk::High);
}

#[test]
fn a_stranger_learns_nothing_about_the_arguments() {
    let mut session = Session::new("s", Sender::remote("test", "mallory", None));
    let record = run(
        &engine([pass(1)]).0,
        &mut session,
        &Call::new("echo", json!({})),
    );
    assert_eq!(record.error().unwrap(), "LAYER 1 BLOCK: a stranger");
}

#[test]
fn questions_are_put_once_and_together() {
    let (engine, _) = engine([ask(4, "unlisted"), ask(2, "risky")]);
    let person = person(Answer::Once("op".into()));
    let record = engine.call(
        &mut session(),
        &call("put", "x"),
        &person,
        &Cancel::default(),
    );
    assert_eq!(
        (record.ok(), record.approved_by.as_deref()),
        (true, Some("op"))
    );
    let asked = person.1.into_inner().unwrap();
    assert_eq!(asked.len(), 1);
    assert_eq!(reasons(&asked[0]), [(2, "risky"), (4, "unlisted")]);
}

#[test]
fn the_three_refusals_differ() {
    let (engine, notes) = engine([ask(2, "risky")]);
    let error = |answer| {
        engine
            .call(
                &mut session(),
                &call("put", "x"),
                &person(answer),
                &Cancel::default(),
            )
            .error()
    };
    assert_eq!(
        error(Answer::Denied).unwrap(),
        "LAYER 2 BLOCK: approval was denied: risky"
    );
    assert_eq!(
        error(Answer::TimedOut).unwrap(),
        "LAYER 2 BLOCK: approval timed out: risky"
    );
    assert_eq!(
        error(Answer::Nobody).unwrap(),
        "LAYER 2 BLOCK: there is nobody to ask for approval: risky"
    );
    assert!(notes.runs.lock().unwrap().is_empty());
}

#[test]
fn an_approval_covers_only_what_was_shown() {
    let mut engine = engine([ask(2, "risky")]).0;
    let mut session = session();
    engine.call(
        &mut session,
        &call("put", "once"),
        &person(Answer::Once("op".into())),
        &Cancel::default(),
    );
    engine.call(
        &mut session,
        &call("put", "x"),
        &person(Answer::ForSession("op".into())),
        &Cancel::default(),
    );
    assert!(run(&engine, &mut session, &call("put", "x")).ok());
    assert!(!run(&engine, &mut session, &call("put", "once")).ok());
    assert!(!run(&engine, &mut session, &call("put", "x ")).ok());

    let mut other = session.clone();
    other.sender = Sender::remote("test", "bob", None);
    assert!(!run(&engine, &mut other, &call("put", "x")).ok());
    engine.layers.push(Arc::new(ask(5, "a new doubt")));
    assert!(!run(&engine, &mut session, &call("put", "x")).ok());
}

/// Says yes, and from then on blocks everything.
#[derive(Default)]
struct BlocksLater(std::sync::OnceLock<()>);

impl Approver for BlocksLater {
    fn ask(&self, _: &Question, _: &Cancel) -> Answer {
        self.0.set(()).unwrap();
        Answer::Once("ann".into())
    }
}

impl Layer for BlocksLater {
    fn number(&self) -> u8 {
        1
    }

    fn judge(&self, _: &Request<'_>) -> Result<Verdict, Error> {
        Ok(self
            .0
            .get()
            .map_or(Verdict::Pass, |()| Verdict::Block("no longer".into())))
    }
}

#[test]
fn a_block_that_arises_while_a_question_waits_still_holds() {
    let (mut engine, notes) = engine([ask(2, "sure?")]);
    let both = Arc::new(BlocksLater::default());
    engine.layers.push(both.clone());
    let record = engine.call(
        &mut session(),
        &call("put", "x"),
        &*both,
        &Cancel::default(),
    );
    assert_eq!(
        (record.layer, notes.runs.lock().unwrap().len()),
        (Some(1), 0)
    );
}

/// Asks a second question once the first has been answered, and only the first gets a yes.
#[derive(Default)]
struct AsksLater(Mutex<Vec<Question>>);

impl Approver for AsksLater {
    fn ask(&self, question: &Question, _: &Cancel) -> Answer {
        let mut asked = self.0.lock().unwrap();
        asked.push(question.clone());
        if asked.len() == 1 {
            Answer::Once("ann".into())
        } else {
            Answer::Denied
        }
    }
}

impl Layer for AsksLater {
    fn number(&self) -> u8 {
        5
    }

    fn judge(&self, _: &Request<'_>) -> Result<Verdict, Error> {
        Ok(if self.0.lock().unwrap().is_empty() {
            Verdict::Pass
        } else {
            Verdict::Ask("and this?".into())
        })
    }
}

#[test]
fn a_question_that_arises_while_another_waits_is_asked() {
    let (mut engine, notes) = engine([ask(2, "sure?")]);
    let both = Arc::new(AsksLater::default());
    engine.layers.push(both.clone());
    let record = engine.call(
        &mut session(),
        &call("put", "x"),
        &*both,
        &Cancel::default(),
    );
    assert!(!record.ok() && notes.runs.lock().unwrap().is_empty());
    assert_eq!(
        reasons(&both.0.lock().unwrap()[1]),
        [(2, "sure?"), (5, "and this?")]
    );
}

#[test]
fn approvals_for_the_session_can_be_ended() {
    let engine = engine([ask(2, "risky")]).0;
    let mut session = session();
    engine.call(
        &mut session,
        &call("put", "x"),
        &person(Answer::ForSession("op".into())),
        &Cancel::default(),
    );
    session.forget_approvals();
    assert_eq!(run(&engine, &mut session, &call("put", "x")).layer, Some(2));
}

#[test]
fn a_citation_does_not_make_a_call_read_only() {
    let citing = Call::new("undeclared", json!({ "text": "x", "cites": ["tg-1"] }));
    let record = run(&engine([pass(6)]).0, &mut session(), &citing);
    assert!(record.ok() && !record.only_reads());
    assert_eq!(record.target(), None);
}

#[test]
fn a_receipt_goes_with_success_and_binds_call_and_value() {
    let engine = engine([pass(3)]).0;
    let mut session = session();
    let receipt = run(&engine, &mut session, &call("echo", "x"))
        .receipt
        .unwrap();
    assert_ne!(
        run(&engine, &mut session, &call("echo", "x"))
            .receipt
            .unwrap(),
        receipt
    );
    assert_eq!(
        run(&engine, &mut session, &call("echo", "fail")).receipt,
        None
    );
    let first = session.records().next().unwrap();
    assert_eq!(
        (&first.receipt, first.value.as_str()),
        (&Some(receipt.clone()), "x")
    );
    assert!(engine.verify(&session, "echo", &json!({ "text": "x" }), "x"));
    assert!(!engine.verify(&session, "echo", &json!({ "text": "x" }), "y"));
    assert!(!engine.verify(&session, "put", &json!({ "text": "x" }), "x"));
    assert!(!engine.verify(&session, "echo", &json!({ "text": "fail" }), ""));
}

#[test]
fn a_receipt_is_the_documented_hmac() {
    // The expected value was computed with Python's hmac module.
    let receipt =
        Signer::new(&[1; 32]).sign("s1", 1, "echo", &json!({ "b": 1, "a": "é" }), &digest("x"));
    assert_eq!(receipt, "tg-0cd0a97cd5870e876cf191853baa8427");
}

#[test]
fn known_secrets_reach_the_tool_but_not_the_record() {
    let (mut engine, notes) = engine([pass(3)]);
    engine.redactor = Arc::new(Secrets::new(["sk-12345678".into(), "key".into()]));
    let record = run(&engine, &mut session(), &call("echo", "key sk-12345678"));
    assert_eq!(record.value, "key [redacted]");
    assert!(!json!(record).to_string().contains("sk-1"));
    assert_eq!(notes.runs.lock().unwrap()[0]["text"], "key sk-12345678");
}

#[test]
fn only_outside_text_marks_the_session() {
    let engine = engine([pass(3)]).0;
    let mut session = session();
    run(&engine, &mut session, &call("put", "x"));
    assert!(!session.outside_text);
    run(&engine, &mut session, &call("echo", "fail"));
    assert!(session.outside_text);
}

struct FullDisk {
    from_the_start: bool,
}

impl Journal for FullDisk {
    fn begin(&self, _: &Session, _: &Record) -> Result<(), Error> {
        if self.from_the_start {
            Err(Error::new("the disk is full"))
        } else {
            Ok(())
        }
    }

    fn end(&self, _: &Session, _: &Record) -> Result<(), Error> {
        Err(Error::new("the disk is full"))
    }
}

#[test]
fn what_cannot_be_journalled_does_not_run_or_is_not_shown() {
    let (mut engine, notes) = engine([pass(3)]);
    engine.journals = vec![Arc::new(FullDisk {
        from_the_start: true,
    })];
    assert_eq!(
        blocking_rule(&run(&engine, &mut session(), &call("put", "x"))),
        Some((6, "journal.unavailable"))
    );
    assert!(notes.runs.lock().unwrap().is_empty());

    engine.journals = vec![Arc::new(FullDisk {
        from_the_start: false,
    })];
    let read = run(&engine, &mut session(), &call("echo", "x"));
    assert_eq!(
        (read.ok(), read.value.as_str(), read.receipt),
        (false, "", None)
    );
    let change = run(&engine, &mut session(), &call("put", "x"));
    assert_eq!(
        (change.ok(), change.error().unwrap().as_str()),
        (true, "it succeeded, but the disk is full")
    );
    let failed = run(&engine, &mut session(), &call("put", "fail"));
    assert_eq!(failed.error().unwrap(), "it failed; also, the disk is full");
}

#[test]
fn a_cancelled_or_late_call_does_not_run() {
    let (engine, notes) = engine([pass(3)]);
    let late = Cancel::default()
        .or_after(Duration::ZERO)
        .or_after(Duration::MAX);
    for (cancel, error) in [
        (Cancel::default().or_when(|| true), "cancelled"),
        (late, "timed out"),
    ] {
        assert_eq!(
            engine
                .call(&mut session(), &call("put", "x"), &Nobody, &cancel)
                .error()
                .unwrap(),
            error
        );
    }
    assert!(notes.runs.lock().unwrap().is_empty());
}

#[test]
fn the_ledger_is_bounded_and_keeps_counting() {
    let engine = engine([pass(3)]).0;
    let mut session = session();
    for _ in 0..20 {
        run(
            &engine,
            &mut session,
            &Call::new("echo", json!({ "text": "x", "times": 1 << 20 })),
        );
    }
    assert_eq!(
        (
            session.records().count(),
            session.records().last().unwrap().seq
        ),
        (4, 20)
    );
}

#[test]
fn arguments_are_coerced_before_they_are_recorded_or_verified() {
    let engine = engine([pass(3)]).0;
    let mut session = session();
    let sent = json!({ "text": "7", "times": " 2" });
    let record = run(&engine, &mut session, &Call::new("echo", sent.clone()));
    assert_eq!(record.args, json!({ "text": "7", "times": 2 }));
    assert!(engine.verify(&session, "echo", &sent, "77"));
}

#[test]
fn an_approval_survives_new_wording_but_not_another_rule_or_subject() {
    let asking = |rule, subject, message| {
        let verdict = Verdict::Because(vec![Reason::ask(rule, subject, message)]);
        engine([Fixed(2, Ok(verdict))]).0
    };
    let put = call("put", "x");
    let mut session = session();
    let ann = person(Answer::ForSession("ann".into()));
    asking("note.new", "x", "sure?").call(&mut session, &put, &ann, &Cancel::default());

    let reworded = run(&asking("note.new", "x", "really?"), &mut session, &put);
    assert!(reworded.ok());
    assert_eq!(reworded.approved_by.as_deref(), Some("ann"));
    for (rule, subject) in [("note.long", "x"), ("note.new", "y")] {
        let record = run(&asking(rule, subject, "sure?"), &mut session, &put);
        let is_unapproved = matches!(record.outcome, Outcome::Unapproved { .. });
        assert!(is_unapproved, "{rule} {subject}");
    }
}

/// Runs a note only while another is running too.
struct Rendezvous {
    notes: Notes,
    barrier: Barrier,
}

impl Toolset for Rendezvous {
    fn specs(&self, cancel: &Cancel) -> Vec<Spec> {
        self.notes.specs(cancel)
    }

    fn owns(&self, tool: &str) -> bool {
        self.notes.owns(tool)
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        self.notes.plan(call)
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        self.barrier.wait();
        self.notes.run(permit, cancel)
    }
}

#[test]
fn calls_that_run_side_by_side_get_distinct_numbers_and_valid_receipts() {
    let mut engine = engine([pass(3)]).0;
    engine.toolsets = vec![Arc::new(Rendezvous {
        notes: Notes::default(),
        barrier: Barrier::new(2),
    })];
    let mut session = session();
    let [first, second] = ["a", "b"].map(|text| {
        let clone = session.clone();
        let result = engine.authorize(&clone, &call("echo", text), &Nobody, &Cancel::default());
        result.ok().unwrap()
    });
    let (first, second) = std::thread::scope(|scope| {
        let first = scope.spawn(|| engine.execute(first, &Nobody, &Nobody, &Cancel::default()));
        let second = engine.execute(second, &Nobody, &Nobody, &Cancel::default());
        (first.join().unwrap(), second)
    });
    assert_eq!(session.records().count(), 0);

    for (finished, seq, text) in [(second, 2, "b"), (first, 1, "a")] {
        let record = engine.commit(&mut session, finished);
        let args = json!({ "text": text });
        let receipt = Signer::new(&[1; 32]).sign("s1", seq, "echo", &args, &digest(text));
        assert_eq!(record.seq, seq);
        assert_eq!(record.id, seq.to_string());
        assert_eq!(record.receipt, Some(receipt));
        assert!(engine.verify(&session, "echo", &args, text));
    }

    // The ledger now ends with call 1, and the count still goes on from 2 once it is stored.
    let mut stored: Session = serde_json::from_value(json!(session)).unwrap();
    assert_eq!(run(&engine, &mut stored, &call("unheard_of", "x")).seq, 3);
}

#[test]
fn a_secret_in_the_subject_of_an_error_is_not_recorded() {
    struct Refuses;

    impl Toolset for Refuses {
        fn specs(&self, _: &Cancel) -> Vec<Spec> {
            Vec::new()
        }

        fn owns(&self, _: &str) -> bool {
            true
        }

        fn plan(&self, _: &Call) -> Result<Plan, Error> {
            Ok(Plan::new(Risk::Low, Vec::new()))
        }

        fn run(&self, _: Permit<'_>, _: &Cancel) -> Result<Output, Error> {
            Err(Reason::block("note.private", "sk-12345678", "it is private").into())
        }
    }

    let mut engine = Engine::new(|| 7, Arc::new(Secrets::new(["sk-12345678".into()])));
    engine.toolsets.push(Arc::new(Refuses));
    let record = run(&engine, &mut session(), &call("put", "x"));
    assert_eq!(record.error().unwrap(), "it is private");
    assert!(!json!(record).to_string().contains("sk-1"));
}

#[test]
fn a_running_tool_can_ask_the_approver_of_its_call() {
    let (engine, _) = engine([pass(3)]);
    let person = person(Answer::Offer("ann".into(), 0));
    let record = engine.call(
        &mut session(),
        &call("put", "ask"),
        &person,
        &Cancel::default(),
    );
    assert_eq!(record.value, "approved with an offer");
    let questions = person.1.lock().unwrap();
    assert_eq!(questions[0].call_id, record.id);
    assert_eq!(questions[0].reasons[0].rule, "note.late");
    assert_eq!(questions[0].offers, ["always"]);
}
