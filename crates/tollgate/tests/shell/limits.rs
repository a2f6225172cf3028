//! Lines that are too long or too deep, and lines that are nearly so.

use crate::{UNASKED, ask, expect, world};

const OPEN: &str = "shell.unlisted_commands = 'allow'";

#[test]
fn a_line_may_have_100_kib() {
    let world = world(&format!("{UNASKED}{OPEN}"));
    let line = format!("echo {}", "a".repeat((100 << 10) - 5));
    expect(&world, &[&line], "allow", "");
    expect(&world, &[&(line + "a")], "block 4", "limit of 100 KiB");
}

#[test]
fn a_line_may_be_nested_64_deep_in_any_way() {
    let world = world(&format!("{UNASKED}{OPEN}"));
    let mut deep = Vec::new();
    let mut too_deep = Vec::new();
    for (open, close) in [
        ("( ", " )"),
        ("{ ", "; }"),
        ("echo $(", ")"),
        ("echo \"$(", ")\""),
        ("cat <(", ")"),
        ("echo ${x:-", "}"),
        ("if ls; then ", "; fi"),
        ("env ", ""),
        ("eval ", ""),
    ] {
        let nest = |depth: usize| format!("{}ls{}", open.repeat(depth), close.repeat(depth));
        deep.push(nest(64));
        too_deep.extend([nest(65), nest(1000)]);
    }
    expect(&world, &deep, "allow", "");
    expect(&world, &too_deep, "block 4", "limit of 64");
    expect(
        &world,
        &[
            &"(".repeat(100_000),
            &format!("echo {}", "{a,".repeat(99) + &"}".repeat(99)),
        ],
        "block 4",
        "of 64",
    );
}

#[test]
fn a_line_that_would_explode_is_refused() {
    let braces = format!("echo {}", "{a,b}".repeat(40));
    let backtracking = format!("echo {}ls{}", "$((".repeat(30), ") )".repeat(30));
    expect(
        &world(OPEN),
        &[&braces, &backtracking],
        "block 4",
        "limit of 1 MiB",
    );
}

#[test]
fn a_nul_is_refused() {
    expect(&world(OPEN), &["ls\0; ls"], "block 4", "NUL");
}

#[test]
fn the_end_of_a_long_flat_line_is_still_judged() {
    let lines = ["ls | ", "ls && ", "cd src; ", "cat <<E\n$a\nE\n"]
        .map(|part| part.repeat(3000) + "rm a.txt");
    expect(&world(OPEN), &lines, "block 4", "\"rm\"");
}

#[test]
fn check_says_when_it_could_not_parse_a_line() {
    let replies = ask(&world(""), "check", &["echo 'open", "$EDITOR a.txt"]);
    assert_eq!(replies[0]["parsed"], false);
    assert!(
        replies[0]["reason"]
            .as_str()
            .unwrap()
            .contains("a closing ' is missing")
    );
    assert_eq!(replies[1].get("parsed"), None);
}
