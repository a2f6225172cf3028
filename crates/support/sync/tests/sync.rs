//! No wait here has a time limit, so one that is never woken hangs its test.
#![allow(clippy::unwrap_used, reason = "tests")]

use std::io::Write;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;
use std::thread;
use std::time::Duration;

use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{
    Flag, Notifier, Poller, Subscription, channel, in_background, sleep, wait_for,
};

const FOR_EVER: Duration = Duration::from_secs(1 << 30);

fn cancelled_soon() -> Cancel {
    let flag = Flag::default();
    let cancel = Cancel::default().or_when(flag.clone());
    thread::spawn(move || {
        thread::sleep(Duration::from_millis(20));
        flag.set()
    });
    cancel
}

#[test]
fn only_a_closure_or_a_deadline_needs_a_timer() {
    let timeout = |cancel: &Cancel| Subscription::new(cancel, Waker::noop().clone()).timeout();
    let cancel = Cancel::default()
        .or_when(Flag::default())
        .or_when(Notifier::default().when(|| false));
    assert_eq!(timeout(&cancel), None);
    assert!(timeout(&cancel.or_after(FOR_EVER)).is_some_and(|left| left > FOR_EVER / 2));
    assert!(timeout(&cancel.or_when(|| false)).is_some_and(|left| left.as_secs() == 0));
}

#[test]
fn a_flag_ends_every_kind_of_wait() {
    assert_eq!(sleep(FOR_EVER, &cancelled_soon()), Err(Error::Cancelled));
    let (_sender, receiver) = channel::<()>(1);
    assert_eq!(receiver.receive(&cancelled_soon()), Err(Error::Cancelled));
    assert_eq!(
        in_background(&cancelled_soon(), || thread::sleep(FOR_EVER)),
        Err(Error::Cancelled)
    );

    let (reader, _writer) = std::io::pipe().unwrap();
    let cancel = cancelled_soon();
    let poller = Poller::new(&cancel).unwrap();
    while cancel.check().is_ok() {
        assert_eq!(poller.wait(&[reader.as_fd()]).unwrap(), [false]);
    }
}

#[test]
fn a_closure_ends_a_wait_too() {
    let done = Arc::new(AtomicBool::new(false));
    let seen = Arc::clone(&done);
    let cancel = Cancel::default().or_when(move || seen.load(Ordering::SeqCst));
    let result = wait_for(&Notifier::default(), &cancel, || {
        let done = Arc::clone(&done);
        thread::spawn(move || done.store(true, Ordering::SeqCst));
        None::<()>
    });
    assert_eq!(result, Err(Error::Cancelled));
}

#[test]
fn a_sleep_ends_well_unless_the_token_times_out_first() {
    let short = Duration::from_millis(5);
    assert_eq!(sleep(short, &Cancel::default()), Ok(()));
    assert_eq!(
        sleep(FOR_EVER, &Cancel::default().or_after(short)),
        Err(Error::TimedOut)
    );
}

#[test]
fn a_receiver_gets_each_value_and_then_the_end() {
    let (sender, receiver) = channel(2);
    thread::spawn(move || (0..100).try_for_each(|number| sender.send(number)));
    let received = std::iter::from_fn(|| receiver.receive(&Cancel::default()).unwrap());
    assert!(received.eq(0..100));
}

#[test]
fn a_poller_says_which_file_is_ready() {
    let (quiet, _open) = std::io::pipe().unwrap();
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"x").unwrap();
    let poller = Poller::new(&Cancel::default()).unwrap();
    assert_eq!(
        poller.wait(&[quiet.as_fd(), reader.as_fd()]).unwrap(),
        [false, true]
    );
}
