//! Layer 5, through the binary. Every target is a file, listener or process that the test made.
#![cfg(target_os = "linux")]
#![allow(
    missing_docs,
    unreachable_pub,
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "tests"
)]

mod common;

/// Makes each function two tests, one for each backend. Under root, each also runs as an
/// unprivileged user.
macro_rules! under_each_backend {
    ($($name:ident $(needs $why:literal)?),* $(,)?) => {
        mod landlock {
            $(#[test] $(#[ignore = $why])?
            fn $name() { crate::sandbox::rig::each_user("landlock", super::$name); })*
        }
        mod bubblewrap {
            $(#[test] #[ignore = "needs bubblewrap"]
            fn $name() { crate::sandbox::rig::each_user("bubblewrap", super::$name); })*
        }
    };
}

mod sandbox {
    mod backends;
    mod everyday;
    mod explained;
    mod files;
    mod git_approvals;
    mod git_guard;
    mod git_outside;
    mod hosts;
    mod job_changes;
    mod jobs;
    mod limits;
    mod nodes;
    mod open_session;
    mod packages;
    mod processes;
    mod python;
    mod rig;
    mod secrets;
    mod sockets;
}
