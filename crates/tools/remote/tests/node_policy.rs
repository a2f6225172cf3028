//! The node command policy against its TLA+ model: the truth table that TLC computed, and the three
//! invariants.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tollgate_remote::{Policy, Refusal};

#[test]
fn every_row_of_the_truth_table_holds() {
    let mut lines = include_str!("node-policy.csv").lines();
    assert_eq!(
        lines.next(),
        Some("platform_default,extra_allow,deny,declared,allowed")
    );
    let rows: BTreeSet<Vec<bool>> = lines
        .map(|row| row.split(',').map(|cell| cell.parse().unwrap()).collect())
        .collect();
    assert_eq!(rows.len(), 16);
    for row in rows {
        let set = |member: bool| member.then(|| "command".to_owned()).into_iter().collect();
        let verdict =
            Policy::new(&set(row[0]), &set(row[1]), &set(row[2])).judge("command", || row[3]);
        assert_eq!(verdict.is_ok(), row[4], "{row:?}");
    }
}

/// Few enough that the sets overlap, and some are prefixes of others or differ only in case.
const COMMANDS: [&str; 6] = ["read", "Read", "read_file", "run", "system.run", ""];

fn commands() -> impl Strategy<Value = BTreeSet<String>> {
    prop::sample::subsequence(&COMMANDS, 0..=COMMANDS.len())
        .prop_map(|set| set.into_iter().map(Into::into).collect())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn inv_deny_wins(defaults in commands(), allow in commands(), deny in commands()) {
        let policy = Policy::new(&defaults, &allow, &deny);
        for command in &deny {
            prop_assert!(!policy.allowlist().contains(command));
            let verdict = policy.judge(command, || panic!("the node was asked"));
            prop_assert_eq!(verdict, Err(Refusal::Denied));
        }
    }

    #[test]
    fn inv_allowed_implies_declared(
        defaults in commands(), allow in commands(), deny in commands(), declared in commands(),
    ) {
        let policy = Policy::new(&defaults, &allow, &deny);
        for command in COMMANDS {
            let allowed = policy.judge(command, || declared.contains(command)).is_ok();
            let listed = policy.allowlist().contains(command);
            prop_assert_eq!(allowed, declared.contains(command) && listed);
        }
    }

    #[test]
    fn inv_must_be_allowlisted(defaults in commands(), allow in commands(), deny in commands()) {
        let policy = Policy::new(&defaults, &allow, &deny);
        for command in COMMANDS {
            let listed = (defaults.contains(command) || allow.contains(command))
                && !deny.contains(command);
            prop_assert_eq!(policy.allowlist().contains(command), listed);
            prop_assert!(listed || policy.judge(command, || panic!("the node was asked")).is_err());
        }
    }
}
