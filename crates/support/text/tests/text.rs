//! Clipping, and making text safe to show.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tollgate_text::Secrets;
use tollgate_text::{Clip, visible, visible_line};

#[test]
fn what_acts_on_a_screen_is_spelled_out() {
    assert_eq!(
        visible("a\u{1b}[2K\r\u{9b}\u{202e}\n\t雪👩‍🔧"),
        "a\\u{1b}[2K\\r\\u{9b}\\u{202e}\n\t雪👩‍🔧"
    );
    assert_eq!(visible_line("a\nb"), "a\\nb");
}

#[test]
fn a_clip_splits_no_secret() {
    let secret = "SECRET-KEY-VALUE";
    let secrets = Secrets::new([secret.into()]);
    for filler in [100, 3 * Secrets::REACH] {
        for before in 0..40 {
            let ends = "x".repeat(before);
            let mut clip = Clip::new(60);
            clip.push(format!("{ends}{secret}{}{secret}{ends}", "x".repeat(filler)).as_bytes());
            let clipped = clip.finish("why", &secrets);
            assert!(
                !clipped.contains(|letter| secret.contains(letter)),
                "{clipped}"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_clip_keeps_both_ends_and_counts_the_rest(
        text in "[aé雪🔧]{0,40}",
        half in 0_usize..40,
        piece in 1_usize..50,
    ) {
        let mut clip = Clip::new(half * 2);
        for chunk in text.as_bytes().chunks(piece) {
            clip.push(chunk);
        }
        let clipped = clip.finish("why", &Secrets::default());
        if text.len() <= half * 2 {
            prop_assert_eq!(clipped, text);
        } else {
            let [head, notice, tail] = clipped.split('\n').collect::<Vec<_>>()[..] else {
                panic!("{clipped}")
            };
            prop_assert!(text.starts_with(head) && text.ends_with(tail));
            prop_assert!([head, tail].iter().all(|end| end.len() <= half && end.len() + 4 > half));
            let left_out = text.len() - head.len() - tail.len();
            prop_assert_eq!(notice, format!("[{left_out} bytes left out: why]"));
        }
    }
}
