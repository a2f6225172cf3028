//! The ways between the runtime and blocking code.
#![allow(clippy::unwrap_used, reason = "tests")]

use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use tollgate_executor::{block_on, cancelled, handle, unblock};
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::Flag;

#[test]
fn a_flag_wakes_the_task_that_waits_for_it() {
    struct Count(AtomicUsize);
    impl Wake for Count {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Ordering::SeqCst);
        }
    }
    let flag = Flag::default();
    let cancel = Cancel::default().or_when(flag.clone());
    let wakeups = Arc::new(Count(AtomicUsize::new(0)));
    let waker = Waker::from(Arc::clone(&wakeups));
    let mut context = Context::from_waker(&waker);
    // Outside the runtime, setting a timer would panic. So this also shows that it does not poll.
    let mut waiting = pin!(cancelled(&cancel));
    assert_eq!(waiting.as_mut().poll(&mut context), Poll::Pending);
    flag.set();
    assert_eq!(wakeups.0.load(Ordering::SeqCst), 1);
    assert_eq!(waiting.poll(&mut context), Poll::Ready(Error::Cancelled));
}

#[test]
fn a_deadline_or_a_closure_ends_the_wait() {
    let deadline = Cancel::default().or_after(Duration::from_millis(5));
    assert_eq!(block_on(cancelled(&deadline)), Ok(Error::TimedOut));
    let checks = AtomicUsize::new(0);
    let closure = Cancel::default().or_when(move || checks.fetch_add(1, Ordering::SeqCst) > 0);
    assert_eq!(block_on(cancelled(&closure)), Ok(Error::Cancelled));
}

#[test]
fn blocking_work_does_not_hold_up_other_tasks() {
    let (sender, receiver) = mpsc::channel();
    let runtime = handle().unwrap();
    let blocked = runtime.spawn(unblock(move || receiver.recv()));
    runtime.spawn(async move { sender.send(7) });
    assert_eq!(block_on(blocked).unwrap().unwrap(), Ok(Ok(7)));
}
