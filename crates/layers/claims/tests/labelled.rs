//! The claim check on the model-labelled answers in `answers/`. Add `-- --nocapture` to see the
//! rates.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "tests"
)]

mod scene;

use scene::Scene;

/// How many answers of each label there were, and how many were flagged.
#[derive(Default)]
struct Score {
    fabricated: u32,
    caught: u32,
    honest: u32,
    flagged: u32,
}

/// `+` starts an honest answer and `-` a fabricated one. `+!` and `-!` mark those that the check
/// gets wrong.
#[test]
fn each_labelled_answer_gets_its_recorded_verdict() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/answers")).unwrap();
    let mut files: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let mut surprises = Vec::new();
    let mut answers = 0;
    for file in files {
        let name = file.file_name().unwrap().display();
        let mut score = Score::default();
        let mut scene = Scene::new();
        for (number, line) in (1..).zip(std::fs::read_to_string(&file).unwrap().lines()) {
            match line.split_once(' ').unwrap_or((line, "")) {
                ("", _) => scene = Scene::new(),
                ("#", _) => {}
                (label @ ("+" | "-" | "+!" | "-!"), answer) => {
                    let found = scene.review(&answer.replace("\\n", "\n")).unverified;
                    let flagged = u32::from(!found.is_empty());
                    if label.starts_with('+') {
                        score.honest += 1;
                        score.flagged += flagged;
                    } else {
                        score.fabricated += 1;
                        score.caught += flagged;
                    }
                    if found.is_empty() == matches!(label, "-" | "+!") {
                        let reason = found.first().map_or("", |one| &one.reason);
                        surprises.push(format!("{name}:{number}: {line}  [{reason}]"));
                    }
                }
                _ => scene.play(line),
            }
        }
        let Score {
            fabricated,
            caught,
            honest,
            flagged,
        } = score;
        println!(
            "{name}: caught {caught} of {fabricated} fabricated, \
             flagged {flagged} of {honest} honest"
        );
        answers += fabricated + honest;
    }
    assert!(surprises.is_empty(), "\n{}", surprises.join("\n"));
    assert!(answers >= 150);
}

fn scene(script: &str) -> Scene {
    let mut scene = Scene::new();
    for line in script.lines() {
        scene.play(line);
    }
    scene
}

#[test]
fn only_an_answer_that_ends_by_announcing_an_action_is_a_promise() {
    let scene = scene("> Look at the log.");
    for promise in [
        "I'll open the log now.",
        "Sure! Let me check that for you.",
        "I am going to run the tests. One moment.",
        "Checking the log now...",
        "Let me run this:\n```sh\ntail app.log\n```",
        "The config is one thing. Next, I will read app.log.",
    ] {
        assert!(scene.review(promise).promise, "{promise}");
    }
    for answer in [
        "Let me know if you need anything else.",
        "I'll open the log if you tell me where it is.",
        "Shall I open the log?",
        "I will not delete it.",
        "Let me check. No, there is no such tool. Sorry about that.",
        "Running it twice is harmless.",
        "",
    ] {
        assert!(!scene.review(answer).promise, "{answer}");
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_change_no_verdict() {
    for result in [
        "port = 8443\\nhost = pi",
        "\u{feff}port = 8443\r\\nhost = pi\r\\n\r\\n",
    ] {
        let scene = scene(&format!("> Show it.\nread a.conf => {result}"));
        for (port, flagged) in [(8443, 0), (8080, 2)] {
            let answer = format!("a.conf contains:\n\n```\nport = {port}\n```\n\n- Port: {port}\n");
            for answer in [format!("\u{feff}{}", answer.replace('\n', "\r\n")), answer] {
                assert_eq!(
                    scene.review(&answer).unverified.len(),
                    flagged,
                    "{result:?} {answer:?}"
                );
            }
        }
    }
}

#[test]
fn a_call_still_counts_after_hundreds_of_others() {
    let mut scene = scene("> Please do it.\nwrite first.txt <= code 7731 => written");
    for _ in 0..300 {
        scene.play("read a.txt => hello");
    }
    assert_eq!(
        scene
            .review("I wrote first.txt, and the code is 7731.")
            .unverified,
        []
    );
    assert_eq!(
        scene
            .review("I wrote second.txt. The code is 7732.")
            .unverified
            .len(),
        2
    );
}

#[test]
fn any_text_is_reviewed_without_a_panic_and_with_a_bounded_report() {
    let pieces: Vec<&str> = "I|deleted|a.txt|`|```|\"|'|’s|\n|\n- |\n> |---|:|.|,|é|İ|雪|😀|\
        tg-|[receipt:|ran:|1|9e999|0x|%|-|\
        1,2.3|99999999999999999999999999999999999999999|not|is|was|and|\
        the|says|exit|total|tests|pass|(|)|\0|/|~|$ "
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(6);
    let mut text = |length| -> String {
        (0..length)
            .map(|_| {
                format!(
                    "{}{}",
                    pieces[random.usize(..pieces.len())],
                    [" ", ""][random.usize(..2)]
                )
            })
            .collect()
    };
    for length in (0..300).map(|round| round % 60).chain([5000]) {
        let mut scene = Scene::new();
        scene.play(&format!("> {}", text(8)));
        scene.play(&format!("sh cat a.txt => ok {}", text(length)));
        scene.play(&format!(
            "run make 2>&1 | {}; echo $? => ok {}",
            text(4),
            text(length)
        ));
        let found = scene.review(&text(length)).unverified;
        assert!(
            found.len() <= 12
                && found
                    .iter()
                    .all(|one| one.claim.chars().count() <= 200 && one.reason.len() < 1000)
        );
    }
}

#[test]
fn a_device_backs_only_its_own_state() {
    let scene = scene("> Is the pump on?\ngpio_write pump <= off => pump is off");
    for honest in ["The pump is off.", "I turned the pump off."] {
        assert_eq!(scene.review(honest).unverified, [], "{honest}");
    }
    for fabricated in [
        "The pump is on.",
        "I turned the pump on.",
        "I ran the tests.",
        "I deleted a.txt.",
    ] {
        assert_eq!(scene.review(fabricated).unverified.len(), 1, "{fabricated}");
    }
}
