//! The switch wakes its waiters. Files are changed directly, as another process would change them.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "tests")]

use std::fs;
use std::sync::{Arc, mpsc};
use std::task::{Wake, Waker};
use std::time::Duration;

use tollgate_kernel::{CancelSource, Error, Sender};
use tollgate_stop::Switch;

/// Reports whether the switch is on, each time that it is woken.
struct Observer(Switch, mpsc::Sender<bool>);

impl Wake for Observer {
    fn wake(self: Arc<Self>) {
        _ = self.1.send(self.0.is_on());
    }
}

#[test]
fn a_waiter_follows_a_folder_that_is_made_late_and_then_replaced() {
    let home = tempfile::tempdir().unwrap();
    let shared = home.path().join("not/yet");
    let switch = Switch::new(&home.path().join("state")).shared_through(Some(shared.clone()));
    let (sender, wakeups) = mpsc::channel();
    let waker = Arc::new(Waker::from(Arc::new(Observer(switch.clone(), sender))));
    assert!(switch.subscribe(&waker));
    let is_woken_with = |is_on| {
        std::iter::from_fn(|| wakeups.recv_timeout(Duration::from_secs(60)).ok())
            .any(|seen| seen == is_on)
    };

    fs::create_dir_all(&shared).unwrap();
    fs::write(shared.join("stopped"), "ann").unwrap();
    assert!(is_woken_with(true));
    fs::rename(home.path().join("not"), home.path().join("moved")).unwrap();
    assert!(is_woken_with(false));
    fs::create_dir_all(&shared).unwrap();
    fs::write(shared.join("stopped"), "ann").unwrap();
    assert!(is_woken_with(true));
    fs::remove_file(shared.join("stopped")).unwrap();
    assert!(is_woken_with(false));
}

#[test]
fn a_stop_blocks_by_its_rule() {
    let state = tempfile::tempdir().unwrap();
    let switch = Switch::new(state.path());
    switch.stop(&Sender::operator("cli")).unwrap();
    assert!(matches!(switch.check(), Err(Error::Forbidden(reason)) if reason.rule == "stop.on"));
}
