//! The limits on JSON from outside.
#![allow(clippy::unwrap_used, reason = "tests")]

use serde_json::{Value, json};
use tollgate_text::json::{self, Budget, MAX_DEPTH, MAX_OBJECTS, MAX_VALUES, OverLimit};

fn list(item: &str, count: usize) -> String {
    format!("[{}]", vec![item; count].join(", "))
}

#[test]
fn each_limit_is_exact() {
    for item in ["-1.5e3", "null", r#""a\"b\\""#, "[]"] {
        assert_eq!(json::check(list(item, MAX_VALUES - 1)), Ok(()), "{item}");
        assert_eq!(
            json::check(list(item, MAX_VALUES)),
            Err(OverLimit::Values),
            "{item}"
        );
    }
    assert_eq!(json::check(list(r#"{"a":0}"#, MAX_OBJECTS)), Ok(()));
    assert_eq!(
        json::check(list(r#"{"a":0}"#, MAX_OBJECTS + 1)),
        Err(OverLimit::Objects)
    );
    assert_eq!(json::check("[".repeat(MAX_DEPTH)), Ok(()));
    assert_eq!(
        json::check("[".repeat(MAX_DEPTH + 1)),
        Err(OverLimit::Depth)
    );
}

#[test]
fn json_inside_a_string_is_only_text() {
    let args = json!({ "content": list(r#"{"a":"\\"}"#, MAX_VALUES) });
    assert_eq!(json::parse::<Value>(&args.to_string()).unwrap(), args);
}

#[test]
fn a_budget_adds_texts_up() {
    let half = list("{}", MAX_OBJECTS / 2 + 1);
    let mut budget = Budget::default();
    assert_eq!(budget.spend(&half), Ok(()));
    assert_eq!(budget.spend(&half), Err(OverLimit::Objects));
}
