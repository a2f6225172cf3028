//! Draws decisions, calls and reports for people.

use std::time::Duration;

use anstyle::Style;
use tollgate_kernel::{Decision, Outcome, Record, Report};
use tollgate_text::visible_line;

use super::output::{BAD, DIM, GOOD, PLAIN, Styled, WARN, styled};

/// Marks each line of a call's output, so that none of it can pass for the runtime's.
pub(crate) const GUTTER: &str = "  │ ";
const MAX_LINE_CHARS: usize = 400;

const LAYERS: [&str; 6] = [
    "access",
    "autonomy",
    "workspace",
    "shell policy",
    "sandbox",
    "receipts",
];

/// A call's way through the six layers.
pub(crate) fn decision(tool: &str, decision: &Decision) -> Styled {
    let effects = &decision.plan.effects;
    let target = effects.first().map_or("", |effect| &effect.target);
    let risk = format!("{:?}", decision.plan.risk).to_ascii_lowercase();
    let title = visible_line(format!("{tool} {target:.200}").trim_end());
    let mut text = styled(PLAIN.bold(), &title).add(DIM, &format!("  ({risk} risk)\n"));
    for (number, usual_name) in (1..).zip(LAYERS) {
        let name = guard_name(decision, number).unwrap_or(usual_name);
        let (style, mark, verdict) = verdict_of(decision, number);
        let verdict = visible_line(&verdict);
        text = text.add(style, &format!("  {mark} {number} {name:<12} {verdict}\n"));
    }
    match decision.block() {
        Some((layer, _)) => text.add(BAD.bold(), &format!("blocked at layer {layer}\n")),
        None if decision.reasons.is_empty() => text.add(GOOD.bold(), "allowed\n"),
        None => text.add(WARN.bold(), "needs approval\n"),
    }
}

/// One call that has ended: its receipt, or where and why it stopped.
pub(crate) fn call(record: &Record) -> Styled {
    let (style, mark) = match record.outcome {
        Outcome::Succeeded => (GOOD, "✓ "),
        Outcome::Blocked(_) | Outcome::Unapproved { .. } => (BAD, "✗ "),
        _ => (WARN, "! "),
    };
    let mut facts = Vec::new();
    if let Some(exit) = &record.exit {
        facts.push(format!("sandbox: {}", exit.sandbox));
    }
    facts.extend(record.receipt.clone());
    let mut text = styled(style, mark).add(PLAIN, &tollgate_report::title(record));
    if !facts.is_empty() {
        text = text.add(DIM, &format!("  [{}]", facts.join(", ")));
    }
    if let Some(error) = record.error() {
        text = text.add(style, &format!("\n    {}", visible_line(&error)));
    } else {
        for error in tollgate_report::connection_errors(record) {
            text = text.add(WARN, &format!("\n    {}", visible_line(error)));
        }
    }
    text.add(PLAIN, "\n")
}

/// The last lines of what a call printed, up to `max_lines` for each of its two streams.
pub(super) fn output(record: &Record, max_lines: usize) -> Styled {
    let stderr = record.exit.as_ref().map_or("", |exit| &exit.stderr);
    let mut text = Styled::default();
    for stream in [record.value.trim_end(), stderr.trim_end()] {
        let earlier = stream.lines().count().saturating_sub(max_lines);
        if earlier > 0 {
            let noun = if earlier == 1 { "line" } else { "lines" };
            text = text.add(DIM, &format!("  … {earlier} earlier {noun}\n"));
        }
        for line in stream.lines().skip(earlier) {
            text = text
                .add(DIM, GUTTER)
                .add(PLAIN, &output_line(line))
                .add(PLAIN, "\n");
        }
    }
    text
}

/// One line of a program's output, without its colours or the earlier states of a progress bar.
pub(super) fn output_line(line: &str) -> String {
    let last_state = line.trim_end_matches('\r').rsplit('\r').next();
    let line = anstream::adapter::strip_str(last_state.unwrap_or_default()).to_string();
    match line.chars().nth(MAX_LINE_CHARS) {
        Some(_) => format!("{line:.MAX_LINE_CHARS$}…"),
        None => line,
    }
}

/// A unified diff, in colour.
pub(crate) fn diff(diff: &str) -> Styled {
    let add = |text: Styled, line| text.add(diff_style(line), line).add(PLAIN, "\n");
    diff.lines().fold(Styled::default(), add)
}

pub(super) fn diff_style(line: &str) -> Style {
    match line.chars().next() {
        Some('+') => GOOD,
        Some('-') => BAD,
        _ => PLAIN,
    }
}

/// What the person said, as it would have looked at the prompt.
pub(crate) fn said(message: &str) -> Styled {
    styled(
        PLAIN.bold(),
        &format!("> {}", message.trim().replace('\n', "\n  ")),
    )
}

/// Such as `0.4s`, `12s` or `3m 05s`.
pub(super) fn duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ 0..10 => format!("{seconds}.{}s", time.subsec_millis() / 100),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}

/// The runtime's account of a turn. It always comes last, so a look-alike in the answer is seen for
/// what it is.
pub(crate) fn footer(report: &Report) -> Styled {
    let mut text = styled(DIM, "\n── checked by tollgate ──\n");
    for (index, line) in tollgate_report::footer(report).iter().enumerate() {
        let style = match report.review.unverified.get(index) {
            Some(claim) if claim.contradicted => BAD.bold(),
            Some(_) => WARN,
            None => DIM,
        };
        text = text.add(style, line).add(PLAIN, "\n");
    }
    text
}

/// A device, a host or a node has its own guard at layer 3.
fn guard_name(decision: &Decision, layer: u8) -> Option<&str> {
    if layer != 3 {
        return None;
    }
    let mut kinds = decision.plan.effects.iter().map(|effect| &effect.kind);
    let kind = kinds.find(|kind| kind.layer == layer && kind.name != "path")?;
    Some(&kind.name)
}

/// What one layer said, with a style and a mark to match.
fn verdict_of(decision: &Decision, layer: u8) -> (Style, char, String) {
    match decision.block() {
        Some((at, message)) if at == layer => return (BAD, '✗', format!("block: {message}")),
        Some((at, _)) if at < layer => return (DIM, '·', "not reached".into()),
        _ => {}
    }
    let questions = decision
        .reasons
        .iter()
        .filter(|reason| reason.layer == layer);
    let questions: Vec<&str> = questions.map(|reason| &*reason.message).collect();
    if !questions.is_empty() {
        (WARN, '?', format!("ask: {}", questions.join("; ")))
    } else if decision.layers.contains(&layer) {
        (GOOD, '✓', "pass".into())
    } else {
        (DIM, '·', "not in this build".into())
    }
}
