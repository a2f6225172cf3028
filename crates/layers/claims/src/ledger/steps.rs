//! A command line has the status of its last step. The shell tool records those of the others.

use tollgate_kernel::Record;

use super::text_argument;
use crate::text::{List, listed};

/// What these do not find, or find to be there already, is no failure.
const PROBES: List =
    "grep egrep rg diff cmp test [ [[ which command type ls stat find du pgrep read mkdir";
/// The status of a step whose reader, such as `head`, had seen enough.
const BROKEN_PIPE: i64 = 141;

/// Each command of the call's line with its exit status, where those are known.
pub(crate) fn steps(record: &Record) -> impl DoubleEndedIterator<Item = (&str, i64)> {
    let steps = record.facts.get("steps").and_then(|steps| steps.as_array());
    steps.into_iter().flatten().filter_map(|step| {
        let status = step
            .get("status")?
            .as_i64()
            .filter(|status| *status != BROKEN_PIPE)?;
        Some((step.get("command")?.as_str()?, status))
    })
}

/// The step that failed though the line may have succeeded, as `make` in `make | tail`.
pub(crate) fn failed_step(record: &Record) -> Option<(&str, i64)> {
    // Any other command after `||` is a fallback, whose own status stands.
    let mut fallbacks = text_argument(record, "command")?.split("||").skip(1);
    let shrugs = fallbacks.all(|rest| listed("true : echo printf exit", program(rest)));
    steps(record)
        .find(|(command, status)| shrugs && *status != 0 && !listed(PROBES, program(command)))
}

fn program(command: &str) -> &str {
    command
        .trim_start()
        .split([' ', ';', ')', '\n'])
        .next()
        .unwrap_or_default()
}
