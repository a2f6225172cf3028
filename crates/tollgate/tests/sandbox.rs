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

/// Makes each function three tests, one for each backend. Under root, each also runs as an
/// unprivileged user.
macro_rules! under_each_backend {
    ($($name:ident $(needs $why:literal)?),* $(,)?) => {
        mod landlock {
            $(#[test] $(#[ignore = $why])?
            fn $name() { crate::sandbox::rig::each_user("landlock", super::$name); })*
        }
        mod namespaces {
            $(#[test] #[ignore = "needs user namespaces"]
            fn $name() { crate::sandbox::rig::each_user("namespaces", super::$name); })*
        }
        mod bubblewrap {
            $(#[test] #[ignore = "needs bubblewrap"]
            fn $name() { crate::sandbox::rig::each_user("bubblewrap", super::$name); })*
        }
    };
}

/// The same for the two backends that mount.
macro_rules! under_namespaces {
    ($($name:ident),* $(,)?) => {
        mod own_namespaces {
            $(#[test] #[ignore = "needs user namespaces and git"]
            fn $name() { crate::sandbox::rig::each_user("namespaces", super::$name); })*
        }
        mod bubblewraps_namespaces {
            $(#[test] #[ignore = "needs bubblewrap and git"]
            fn $name() { crate::sandbox::rig::each_user("bubblewrap", super::$name); })*
        }
    };
}

mod sandbox {
    mod backends;
    mod containers;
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
    mod metadata;
    mod nodes;
    mod open_session;
    mod packages;
    mod processes;
    mod python;
    mod reuse;
    mod rig;
    mod secrets;
    mod self_test;
    mod sockets;
    mod space;
}
