//! The cases in `lines.txt`.

use crate::{UNASKED, expect, world};

#[track_caller]
fn section(name: &str, config: &str, verdict: &str, reason: &str) {
    let section = include_str!("lines.txt")
        .split("\n== ")
        .find_map(|section| section.strip_prefix(name))
        .unwrap();
    let lines: Vec<String> = section
        .trim()
        .lines()
        .map(|line| line.replace('⏎', "\n"))
        .collect();
    expect(&world(config), &lines, verdict, reason);
}

#[test]
fn what_only_reads_passes_unasked() {
    section("reads", "", "allow", "");
}

#[test]
fn an_everyday_change_is_medium_risk_and_layer_4_has_nothing_against_it() {
    section("changes", "", "ask 2", "medium risk");
    section("changes", UNASKED, "allow", "");
}

#[test]
fn what_is_unlisted_or_cannot_be_analysed_follows_unlisted_commands() {
    section(
        "unlisted",
        UNASKED,
        "ask 4",
        "shell.unlisted_commands = \"ask\"",
    );
    section(
        "unlisted",
        "shell.unlisted_commands = 'block'",
        "block 4",
        "shell.unlisted_commands = \"block\"",
    );
    section(
        "unlisted",
        &format!("{UNASKED}shell.unlisted_commands = 'allow'"),
        "allow",
        "",
    );
}

#[test]
fn a_forbidden_command_is_found_wherever_it_stands() {
    section(
        "forbidden",
        &format!("{UNASKED}shell.unlisted_commands = 'allow'"),
        "block 4",
        "shell.forbidden_commands",
    );
}

#[test]
fn a_path_that_the_rules_refuse_is_found_wherever_it_stands() {
    section(
        "outside",
        &format!(
            "{UNASKED}shell = {{ unlisted_commands = 'allow', \
             lift_forbidden = ['rm', 'curl', 'wget', 'sudo'] }}"
        ),
        "block 4",
        "",
    );
}
