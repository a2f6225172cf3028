//! Reasoning between tags.

use tollgate_text::{ReasoningFilter, without_reasoning};

#[test]
fn reasoning_is_taken_out_and_never_shown_on_the_way() {
    for (reply, answer) in [
        ("<think>The user may be wrong.</think>It is 4.", "It is 4."),
        ("\n<THINKING> é ``` </Thinking>\n\nIt is 4.", "It is 4."),
        (
            "<think>Is `</think>` the end?</think><thought>No.</thought>4",
            "4",
        ),
        ("It is <think>or 5?</think>4.", "It is 4."),
        ("A ` alone.\n<think>\nHm.\n</think>4", "A ` alone.\n4"),
        (
            "```\ncode\n```\n<reasoning>Hm.</reasoning>4",
            "```\ncode\n```\n4",
        ),
        ("<think>It never ends", ""),
    ] {
        let mut filter = ReasoningFilter::default();
        for character in reply.chars() {
            filter.push(&character.to_string());
            assert!(
                answer.starts_with(filter.answer()),
                "{reply:?} showed {:?}",
                filter.answer()
            );
        }
        assert_eq!(filter.finish(false), answer);
    }
}

#[test]
fn a_lone_closing_tag_ends_reasoning_that_the_prompt_opened() {
    assert_eq!(
        without_reasoning("The user may be wrong.\n</think>\n\nIt is 4.", false),
        "It is 4."
    );
}

#[test]
fn reasoning_that_was_cut_off_is_not_the_answer() {
    assert_eq!(without_reasoning("One.\n<think>And th", true), "One.\n");
}

#[test]
fn a_tag_in_code_data_or_a_sentence_stays() {
    for reply in [
        "```xml\n<think>a</think>\n```",
        "````\n```\n<think>a</think>\n```\n````",
        "~~~\n</think>\n~~~",
        "So:\n\n    <think>a</think>",
        "Write `<think>a</think>` or ``a ` <think>b</think>``.",
        "It goes between <think> and </think> tags.",
        "The tag is <think>",
        "1 < 2 <<thin and <thinker>",
        r#"{"text":"<think>a</think>"}"#,
        r#"<tool_call>{"text":"<think>a</think>"}</tool_call>"#,
    ] {
        assert_eq!(without_reasoning(reply, false), reply);
    }
}
