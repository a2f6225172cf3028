//! Draws decisions, calls and reports for people.

use tollgate_kernel::{Decision, Record, Report, Status, Verdict};
use tollgate_text::visible_line;

use super::{BAD, DIM, GOOD, PLAIN, Styled, WARN, styled};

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
    let target = decision
        .plan
        .effects
        .first()
        .map_or("", |effect| &effect.target);
    let risk = format!("{:?}", decision.plan.risk).to_ascii_lowercase();
    let title = visible_line(format!("{tool} {target:.200}").trim_end());
    let mut text = styled(PLAIN.bold(), &title).add(DIM, &format!("  ({risk} risk)\n"));
    let blocked_at = decision.block().map(|(layer, _)| layer);
    for (number, name) in (1..).zip(LAYERS) {
        // A device, a host or a node has its own guard at layer 3.
        let guarded = decision
            .plan
            .effects
            .iter()
            .find(|effect| effect.kind.layer == 3 && effect.kind.name != "path");
        let name = guarded
            .filter(|_| number == 3)
            .map_or(name, |effect| &effect.kind.name);
        let verdict = decision
            .rulings
            .iter()
            .find(|ruling| ruling.layer == number)
            .map(|ruling| &ruling.verdict);
        let (style, mark, said) = match verdict {
            Some(Verdict::Pass) => (GOOD, '✓', "pass".into()),
            Some(Verdict::Ask(reason)) => (WARN, '?', format!("ask: {reason}")),
            Some(Verdict::Block(reason)) => (BAD, '✗', format!("block: {reason}")),
            _ if blocked_at.is_some_and(|layer| layer < number) => (DIM, '·', "not reached".into()),
            _ => (DIM, '·', "not in this build".into()),
        };
        text = text.add(
            style,
            &format!("  {mark} {number} {name:<12} {}\n", visible_line(&said)),
        );
    }
    match blocked_at {
        Some(layer) => text.add(BAD.bold(), &format!("blocked at layer {layer}\n")),
        None if decision.questions().is_empty() => text.add(GOOD.bold(), "allowed\n"),
        None => text.add(WARN.bold(), "needs approval\n"),
    }
}

/// One call that has ended: its receipt, or where and why it stopped.
pub(crate) fn call(record: &Record) -> Styled {
    let (style, mark) = match record.status {
        Status::Ok => (GOOD, "✓ "),
        Status::Blocked => (BAD, "✗ "),
        _ => (WARN, "! "),
    };
    let sandbox = record
        .exit
        .as_ref()
        .map(|exit| format!("sandbox: {}", exit.sandbox));
    let facts: Vec<String> = [sandbox, record.receipt.clone()]
        .into_iter()
        .flatten()
        .collect();
    let mut text = styled(style, mark).add(PLAIN, &record.title());
    if !facts.is_empty() {
        text = text.add(DIM, &format!("  [{}]", facts.join(", ")));
    }
    if let Some(error) = &record.error {
        text = text.add(style, &format!("\n    {}", visible_line(error)));
    }
    text.add(PLAIN, "\n")
}

/// The runtime's account of a turn. It always comes last, so a look-alike in the answer is seen for
/// what it is.
pub(crate) fn footer(report: &Report) -> Styled {
    let mut text = styled(DIM, "\n── checked by tollgate ──\n");
    for (index, line) in report.footer().iter().enumerate() {
        text = text
            .add(
                if index < report.unverified.len() {
                    BAD.bold()
                } else {
                    DIM
                },
                line,
            )
            .add(PLAIN, "\n");
    }
    text
}
