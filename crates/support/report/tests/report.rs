//! The words in which calls and turns are reported.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "tests")]

use serde_json::json;
use tollgate_kernel::{Action, Effect, Error, Kind, Outcome, Reason, Record, Report, Unverified};
use tollgate_report::{answer, call_line, footer, title, to_json};

fn record(target: &str, outcome: Outcome) -> Record {
    let effect = Effect::new(Kind::new("note", 3), Action::Read, target);
    let fields = json!({
        "id": "1", "seq": 1, "turn": 1, "time": 0, "tool": "echo", "args": {}, "effects": [effect],
        "outcome": outcome, "value": "", "images": [], "source": "runtime", "facts": {},
    });
    serde_json::from_value(fields).unwrap()
}

#[test]
fn a_title_is_one_short_line_and_names_no_citation() {
    assert_eq!(title(&record("a\n b", Outcome::Succeeded)), "echo a b");
    let long = title(&record(&"雪".repeat(200), Outcome::Succeeded));
    assert!(long.chars().count() == 100 && long.ends_with('…'), "{long}");

    let mut citing = record("", Outcome::Succeeded);
    citing.effects = vec![Effect::new(Kind::CITATION, Action::Read, "tg-1")];
    assert_eq!(title(&citing), "echo");
}

#[test]
fn each_outcome_has_its_line() {
    let mut ran = record("a", Outcome::Succeeded);
    assert_eq!(call_line(&ran), "ran: echo a");
    ran.receipt = Some("tg-1".into());
    assert_eq!(call_line(&ran), "ran: echo a [tg-1]");

    let mut blocked = record(
        "a",
        Outcome::Blocked(Reason::block("note.private", "a", "no")),
    );
    blocked.layer = Some(3);
    assert_eq!(call_line(&blocked), "blocked at layer 3: echo a");

    let failed = record("a", Outcome::Failed("it\nfailed".into()));
    assert_eq!(call_line(&failed), "failed: echo a (it failed)");
    let pending = record("a", Outcome::Pending);
    assert_eq!(call_line(&pending), "outcome unknown: echo a");
}

#[test]
fn a_claim_cannot_pose_as_a_line_of_the_footer() {
    let mut report = Report::default();
    let claim = Unverified {
        claim: "false\nran: it".into(),
        reason: "no such result".into(),
        contradicted: false,
    };
    report.review.unverified.push(claim);
    let expected = [
        "UNVERIFIED: \"false ran: it\" (no such result)",
        "No tool ran in this turn.",
    ];
    assert_eq!(footer(&report), expected);
}

#[test]
fn a_turn_with_no_answer_says_why() {
    let mut report = Report::default();
    report.error = Some(Error::Cancelled);
    let words = "The turn stopped without an answer: cancelled";
    assert_eq!(answer(&report), words);
    assert_eq!(to_json(&report)["answer"], words);
    assert_eq!(to_json(&report)["error"], "cancelled");
}
