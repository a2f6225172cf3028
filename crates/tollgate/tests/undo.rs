//! Checkpoints and undo, through the binary.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a test may panic"
)]

mod common;

mod undo {
    mod crashes;
    mod git;
    mod guards;
    mod random;
    mod rig;
    mod store;
    mod surroundings;
    mod turns;
    mod using;
}
