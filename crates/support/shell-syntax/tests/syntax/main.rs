//! Seeded lines, with real bash as the oracle. `SHELL_CASES=100000 SHELL_SEED=2` makes a longer and
//! different run.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "helpers of tests"
)]

mod generate;
mod oracle;

use fastrand::Rng;
use oracle::Oracle;
use tollgate_shell_syntax::{Analysis, Certainty};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Runs the lines that count as analysed. Returns the share of all lines in which bash then started
/// a program.
fn compare(cases: u64, mut make: impl FnMut(&mut Rng) -> String) -> f64 {
    let mut rng = Rng::with_seed(setting("SHELL_SEED", 1));
    let oracle = Oracle::new();
    let mut started_any = 0;
    let mut missed = String::new();
    for _ in 0..cases {
        let text = make(&mut rng);
        let line = Analysis::parse(&text);
        if line.doubts.is_empty() && line.over_limit.is_none() {
            let started = oracle.started(&text);
            started_any += u32::from(!started.is_empty());
            // In `bash pa`, the stub is a script file, and the policy sees its path.
            let files = line
                .paths
                .iter()
                .filter(|path| path.certainty == Certainty::Known)
                .map(|path| &path.path);
            let seen: Vec<&String> = line
                .commands
                .iter()
                .map(|command| &command.program)
                .chain(files)
                .collect();
            if let Some(name) = started.iter().find(|name| !seen.contains(name)) {
                missed += &format!("\n{name:?} in {text:?}");
            }
        }
    }
    assert!(
        missed.is_empty(),
        "bash started a program that was not seen:{missed}"
    );
    println!("bash started a program in {started_any} of {cases} lines");
    f64::from(started_any) / cases as f64
}

#[test]
fn every_program_that_bash_starts_was_seen() {
    let started_any = compare(setting("SHELL_CASES", 300), generate::line);
    assert!(
        started_any > 0.6,
        "calling a line unanalysable must stay the exception: {started_any}"
    );
}

#[test]
fn nor_does_a_damaged_line_hide_one() {
    let started_any = compare(setting("SHELL_CASES", 600), generate::damaged);
    assert!(started_any > 0.15, "{started_any}");
}

#[test]
fn no_damaged_line_crashes_the_walk_or_only_reads_without_being_parsed() {
    let mut rng = Rng::with_seed(setting("SHELL_SEED", 1));
    for _ in 0..setting("SHELL_CASES", 500) * 10 {
        let text = generate::garbled(&mut rng);
        let line = Analysis::parse(&text);
        assert!(line.parsed() || !line.only_reads(), "{text:?}");
    }
}
