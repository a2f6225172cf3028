//! A command line has the status of its last step, so the failure of an earlier one shows only in
//! what it printed.

use tollgate_kernel::Record;

use super::term::terms;
use crate::text::{List, listed};

/// How the reason starts in `cp: cannot stat`. A `|` stands between each two.
const REASONS: &str = "*** |cannot |can't |could not |unable to |failed|\
    no such file|no module named|command not found|permission denied|\
    operation not permitted|read-only file system|unrecognized option";
/// How a line starts that tells of a failure by itself.
const VERDICTS: &str =
    "Traceback (most|FAIL|BUILD FAIL|Build FAIL|[ERROR]|npm error|npm ERR!|Segmentation fault";
/// Beside a change, these look before or after it, and what they do not find may be the proof of
/// it.
const PROBES: List = "ls stat which find grep du";
/// The most steps of a line whose programs are known by name, which keeps the time linear.
const STEPS: usize = 32;

/// Whether `line` hid a failure. It `runs` a program that may report one on either stream.
pub(super) fn hides_a_failure(record: &Record, line: &str, runs: bool) -> bool {
    // Any other command after `||` is a fallback, whose own status stands.
    let shrugs = line
        .split("||")
        .skip(1)
        .any(|rest| listed("true : echo printf exit", program(rest)));
    if !shrugs
        && !line
            .trim()
            .split("||")
            .any(|part| part.contains(['|', ';', '\n']))
    {
        return false;
    }
    let changes = record.changes();
    let merged = line.contains("2>&1") || line.contains("|&");
    let stderr = record.exit.as_ref().map_or("", |exit| exit.stderr.as_str());
    // What a reader prints is data, unless a program of the line has put its name to it.
    let programs: Vec<&str> = line
        .split([';', '|', '&', '\n'])
        .take(STEPS)
        .map(program)
        .collect();
    let signed = |text: &str| {
        text.split_once(": ")
            .is_some_and(|(name, _)| programs.contains(&name))
    };
    let stdout = record
        .value
        .lines()
        .filter(|text| changes && (merged || runs) || merged && signed(text));
    let echoes_success = terms(line).any(|term| is_good(term.text));
    // The last word stands, since a run that passes may print errors on its way.
    let verdict =
        stderr
            .lines()
            .chain(stdout)
            .rev()
            .find_map(|text| match complains(text.trim()) {
                true => (!changes || !listed(PROBES, text.split(':').next().unwrap_or(text)))
                    .then_some(true),
                false => (!echoes_success && reassures(text)).then_some(false),
            });
    let shows_status = changes
        && line
            .trim()
            .rsplit([';', '\n'])
            .next()
            .is_some_and(|last| last.contains("$?"));
    let status = terms(record.value.lines().next_back().unwrap_or(""))
        .last()
        .filter(|_| shows_status);
    verdict == Some(true) || status.is_some_and(|status| status.numeric() && status.text != "0")
}

fn program(step: &str) -> &str {
    step.trim_start()
        .split([' ', ';', ')', '\n'])
        .next()
        .unwrap_or("")
}

fn starts(text: &str, openings: &str) -> bool {
    openings.split('|').any(|opening| text.starts_with(opening))
}

/// Whether a line has the form of an error message. A warning, a count of errors and "it exists
/// already" do not.
fn complains(line: &str) -> bool {
    let lower = line.to_lowercase();
    let mut fields = lower
        .split(": ")
        .zip(lower.split(": ").skip(1))
        .take_while(|(label, _)| !label.contains("warn"));
    let error = |(label, reason): (&str, &str)| {
        let named = !label.contains([' ', '_'])
            && (label.ends_with("error") || label.ends_with("exception"));
        let labelled = named || label == "fatal" || starts(label, "fatal error|error[|error ts");
        labelled && !starts(reason, "0|none|null|false")
            || starts(reason, REASONS)
            || reason == "not found"
    };
    (starts(line, VERDICTS) || fields.any(error))
        && !lower.ends_with("exists")
        && !lower.ends_with(" 0")
}

/// "12 passed", "OK", "Successfully installed".
fn reassures(line: &str) -> bool {
    let mut good = false;
    let mut last = "";
    for term in terms(line) {
        if starts(&term.text.to_lowercase(), "fail|error") && last != "0" {
            return false;
        }
        good |= is_good(term.text) && (last.is_empty() || term.text.len() > 2);
        last = term.text;
    }
    good
}

fn is_good(word: &str) -> bool {
    listed(
        "ok passed passing succeeded successful successfully",
        &word.to_lowercase(),
    )
}
