//! How the runtime reports a call or a turn to a person. Every channel uses these words.
#![forbid(unsafe_code)]

mod changed;

pub use changed::changed_lines;
use serde_json::{Value, json};
use tollgate_kernel::{Error, Outcome, Question, Record, Report, Review};

const MAX_TITLE_CHARS: usize = 100;

/// The model's answer, or else why there is none.
pub fn answer(report: &Report) -> String {
    match &report.error {
        Some(limit) if is_paused(report) => format!(
            "The turn is paused: {limit}. Its work is kept. To go on, use /continue in a chat, \
            or `tollgate run --continue`."
        ),
        Some(error) => format!("The turn stopped without an answer: {error}"),
        None => report.answer.clone(),
    }
}

/// Whether the turn stopped at one of its limits. A turn with an empty message goes on from there.
pub fn is_paused(report: &Report) -> bool {
    matches!(
        report.error,
        Some(Error::StepLimit(_) | Error::TokenLimit(_))
    )
}

/// The lines that go under every answer: marked claims, verdicts, notes, what ran, failed or was
/// blocked, and the files that changed.
pub fn footer(report: &Report) -> Vec<String> {
    let mut lines = review_lines(&report.review);
    lines.extend(notes(report).into_iter().map(String::from));
    lines.extend(report.calls.iter().map(call_line));
    if report.calls.is_empty() {
        lines.push("No tool ran in this turn.".into());
    }
    for error in report
        .calls
        .iter()
        .flat_map(|call| connection_errors(call).chain(texts(call, "hints")))
        .map(one_line)
    {
        if !lines.contains(&error) {
            lines.push(error);
        }
    }
    lines.extend(changed_lines(&report.calls));
    lines
}

/// A line for each marked claim, and then the verdicts on tests and builds.
pub fn review_lines(review: &Review) -> Vec<String> {
    let marks = review.unverified.iter().map(|claim| {
        let mark = if claim.contradicted {
            "CONTRADICTED"
        } else {
            "UNVERIFIED"
        };
        format!("{mark}: \"{}\" ({})", claim.claim, claim.reason)
    });
    let lines = marks.chain(review.verdicts.iter().cloned());
    lines.map(|line| one_line(&line)).collect()
}

/// What else the runtime has to say about the answer.
pub fn notes(report: &Report) -> Vec<&'static str> {
    let mut notes = Vec::new();
    if report.review.promise {
        notes.push(
            "The model announced an action and stopped. It did not run, and nothing is pending.",
        );
    }
    if report.cut_off {
        notes.push("The answer was cut off at the model's output limit.");
    }
    notes
}

/// The footer's line for one call.
pub fn call_line(record: &Record) -> String {
    let title = title(record) + &job_state(record).unwrap_or_default();
    let line = match (&record.outcome, record.layer, &record.receipt) {
        (Outcome::Pending, ..) => format!("outcome unknown: {title}"),
        (Outcome::Succeeded, _, Some(receipt)) => format!("ran: {title} [{receipt}]"),
        (Outcome::Succeeded, _, None) => format!("ran: {title}"),
        (_, Some(layer), _) => format!("blocked at layer {layer}: {title}"),
        (_, None, _) => format!(
            "failed: {title} ({:.200})",
            record.error().unwrap_or_default()
        ),
    };
    one_line(&line)
}

/// The connections of a call's process that were refused, or could not be made.
pub fn connection_errors(record: &Record) -> impl Iterator<Item = &str> {
    texts(record, "connection_errors")
}

/// What a yes for the session would cover.
pub fn session_scope(question: &Question) -> &'static str {
    match host_in_question(question) {
        Some(_) => "this host",
        None => "this exact call",
    }
}

/// The host that a running command waits to reach, if that is what the question is about.
pub fn host_in_question(question: &Question) -> Option<&str> {
    match question.reasons.as_slice() {
        [reason] if reason.rule == "sandbox.unlisted_host" => Some(&reason.subject),
        _ => None,
    }
}

/// The tool and its first target, such as `file_read a.txt`, on one short line.
pub fn title(record: &Record) -> String {
    let title = one_line(&format!(
        "{} {}",
        record.tool,
        record.target().unwrap_or_default()
    ));
    if title.chars().count() <= MAX_TITLE_CHARS {
        return title;
    }
    title
        .chars()
        .take(MAX_TITLE_CHARS - 1)
        .chain(['…'])
        .collect()
}

/// The object that `tollgate call --json` prints. A call to a simulated device says so even if it
/// did not run, and so has no facts.
pub fn reply(record: &Record) -> Value {
    let mut reply = record.reply();
    let is_simulated = record.effects.iter().any(|effect| {
        effect.kind.name.ends_with(" device") && effect.target.ends_with(" (simulated)")
    });
    if let (true, Value::Object(fields)) = (is_simulated, &mut reply) {
        fields.insert("simulated".into(), true.into());
    }
    reply
}

/// The object that `tollgate run --json` prints.
pub fn to_json(report: &Report) -> Value {
    let calls: Vec<Value> = report.calls.iter().map(reply).collect();
    let mut object = json!({
        "answer": answer(report),
        "calls": calls,
        "changed": changed::files(&report.calls),
        "unverified": report.review.unverified,
        "verdicts": report.review.verdicts,
        "notes": notes(report),
    });
    if let (Some(error), Value::Object(fields)) = (&report.error, &mut object) {
        fields.insert("error".into(), error.to_string().into());
        if is_paused(report) {
            fields.insert("paused".into(), true.into());
        }
    }
    object
}

/// The texts of a fact that is a list.
fn texts<'a>(record: &'a Record, fact: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let list = record.facts.get(fact).and_then(Value::as_array);
    list.into_iter().flatten().filter_map(Value::as_str)
}

/// That a call about a job succeeded does not mean that the job has.
fn job_state(record: &Record) -> Option<String> {
    let job = record.facts.get("job").filter(|_| record.ok())?;
    Some(match &record.exit {
        Some(exit) => format!(" (job {job} ended with status {})", exit.exit_code),
        None => format!(" (job {job} runs in the background)"),
    })
}

/// With no line break in them, a model's words cannot pose as a line of ours.
fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
