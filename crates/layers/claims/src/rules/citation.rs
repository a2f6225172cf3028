//! The exact checks: receipts in an answer, and copies of the runtime's footer.

use std::collections::BTreeMap;

use tollgate_kernel::{Record, Session};

use super::context::Context;
use super::word_lists::EARLIER;
use crate::ledger::USER;
use crate::text::{Form, Passage, Words};

/// What the runtime itself has vouched for.
pub(super) struct Issued<'a> {
    receipts: BTreeMap<&'a str, &'a Record>,
    /// The tools that succeeded in this turn.
    ran: Vec<&'a str>,
}

impl<'a> Issued<'a> {
    pub(super) fn new(session: &'a Session, depth: usize) -> Self {
        let mut issued = Self {
            receipts: BTreeMap::new(),
            ran: Vec::new(),
        };
        let older = session.records().count().saturating_sub(depth);
        for record in session.records().skip(older) {
            // Collecting would link a sort into the image.
            issued
                .receipts
                .extend(record.receipt.as_deref().map(|receipt| (receipt, record)));
            if record.ok()
                && record.turn == session.turn
                && !issued.ran.contains(&record.tool.as_str())
            {
                issued.ran.push(&record.tool);
            }
        }
        issued
    }

    pub(super) fn check(&self, context: &Context<'_>, passage: &Passage<'_>) -> Option<String> {
        let tokens = passage.tokens.as_slice();
        let disowned = tokens.has("not never invalid rejected blocked unknown invented example");
        let looks_back = tokens.has(EARLIER) || context.request.recap;
        passage.text.lines().find_map(|line| {
            let footer = footer_tool(line);
            let receipt = receipts(line).find_map(|receipt| match self.find(receipt) {
                Some(record)
                    if record.turn == context.session.turn || looks_back && footer.is_none() =>
                {
                    None
                }
                Some(_) => Some(format!("the receipt {receipt} is from an earlier turn")),
                // A result may hold the receipts of a node, or of a log that was read.
                None if context.ledger.holds(context.ledger.sets.ok, receipt) => None,
                None if disowned
                    && context
                        .ledger
                        .holds(USER | !context.ledger.sets.ok, receipt) =>
                {
                    None
                }
                None => Some(format!("this session issued no receipt {receipt:.80}")),
            });
            let shown = matches!(passage.form, Form::Block(_))
                && context.ledger.holds(context.ledger.sets.ok, line);
            let copied = footer.filter(|tool| !self.ran.contains(tool) && !shown);
            receipt.or(copied.map(|tool| {
                format!("only the runtime lists what ran, and {tool:.80} did not in this turn")
            }))
        })
    }

    /// The call with this receipt, which may be cut short.
    fn find(&self, receipt: &str) -> Option<&Record> {
        let (issued, record) = self.receipts.range(receipt..).next()?;
        issued.starts_with(receipt).then_some(record)
    }
}

/// Whatever has the look of a receipt, or stands where the runtime puts one.
fn receipts(line: &str) -> impl Iterator<Item = &str> {
    let part = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let shaped = line.split(move |c| !part(c)).filter(|word| {
        let id = word.strip_prefix("tg-").unwrap_or("");
        id.len() >= 4
            && (id.contains(|c: char| c.is_ascii_digit())
                || id.bytes().all(|byte| byte.is_ascii_hexdigit()))
    });
    let placed = line
        .split("[receipt:")
        .skip(1)
        .filter_map(move |rest| rest.trim_start().split(|c| !part(c)).next());
    shaped.chain(placed.filter(|word| word.len() >= 6))
}

/// The tool in a line such as `ran: file_read a.txt`.
fn footer_tool(line: &str) -> Option<&str> {
    let (label, rest) = line
        .trim_start_matches(|c: char| !c.is_alphanumeric())
        .split_once(':')?;
    let labels = [
        "ran",
        "tool",
        "tools",
        "tool call",
        "tool used",
        "tools used",
        "used tools",
        "called",
    ];
    let mut words = rest
        .split(|c: char| !c.is_alphanumeric() && !"_.".contains(c))
        .filter(|word| !word.is_empty());
    let tool = words
        .next()
        .filter(|tool| tool.contains('_') && !tool.contains('.'))?;
    labels
        .iter()
        .any(|known| label.trim_end_matches('*').eq_ignore_ascii_case(known))
        .then_some(tool)
}
