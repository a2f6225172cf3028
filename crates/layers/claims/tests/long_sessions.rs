//! What counts as evidence once a session has been compacted, or has many calls.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "tests"
)]

mod scene;

use scene::Scene;
use tollgate_kernel::{Block, Message, Source};

#[test]
fn a_summary_is_no_evidence() {
    let is_doubted = |source| {
        let mut scene = Scene::new();
        let words = Block::text("The port in app.conf is 8443.", source);
        scene.0.transcript.push(Message::User(vec![words]));
        scene.play("> Which port does app.conf set?");
        scene.play("read app.conf => host = example");
        !scene.review("The port is 8443.").unverified.is_empty()
    };
    assert!(is_doubted(Source::Summary) && !is_doubted(Source::User));
}

#[test]
fn a_call_from_long_ago_counts_as_a_recent_one_does() {
    let doubts = |later_calls| {
        let mut scene = Scene::new();
        scene.play("> Read app.conf.");
        scene.play("read app.conf => port = 8443");
        for _ in 0..later_calls {
            scene.play("> Read a.txt.");
            scene.play("read a.txt => hello");
        }
        scene.play("> Which port does app.conf set?");
        let answers = [
            "app.conf says `port = 8443`.",
            "app.conf says `port = 9443`.",
            "The port is 8443.",
            "The port is 9443.",
            "Earlier, app.conf set the port to 9443.",
            "Earlier I read app.conf.",
        ];
        answers.map(|answer| !scene.review(answer).unverified.is_empty())
    };
    assert_eq!(doubts(200), doubts(2));
    assert_eq!(doubts(200)[..2], [false, true]);
}
