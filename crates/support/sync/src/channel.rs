//! A channel whose receiver can be cancelled.

use std::sync::mpsc::{self, SendError, TryRecvError};
use std::thread;

use tollgate_kernel::{Cancel, Error};

use crate::{Notifier, wait_for};

/// A channel that holds up to `capacity` values, and at least one.
pub fn channel<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let (values, received) = mpsc::sync_channel(capacity.max(1));
    let notifier = Notifier::default();
    let sender = Sender {
        values,
        notifier: NotifyOnDrop(notifier.clone()),
    };
    (
        sender,
        Receiver {
            values: received,
            notifier,
        },
    )
}

/// Runs blocking `work` on a thread of its own, and waits for it unless cancelled.
///
/// Cancelled work goes on until it ends by itself, so it should have a time limit.
pub fn in_background<T: Send + 'static>(
    cancel: &Cancel,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    let (sender, receiver) = channel(1);
    thread::Builder::new()
        .spawn(move || _ = sender.send(work()))
        .map_err(Error::new)?;
    receiver
        .receive(cancel)?
        .ok_or_else(|| Error::new("a background thread failed"))
}

/// The sending end of a [`channel`].
pub struct Sender<T> {
    // Fields are dropped in order, so the receiver is woken after the channel has closed.
    values: mpsc::SyncSender<T>,
    notifier: NotifyOnDrop,
}

impl<T> Sender<T> {
    /// Waits while the channel is full, and fails once the receiver is gone.
    pub fn send(&self, value: T) -> Result<(), SendError<T>> {
        self.values.send(value)?;
        self.notifier.0.notify();
        Ok(())
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self {
            values: self.values.clone(),
            notifier: self.notifier.clone(),
        }
    }
}

/// The receiving end of a [`channel`].
pub struct Receiver<T> {
    values: mpsc::Receiver<T>,
    notifier: Notifier,
}

impl<T> Receiver<T> {
    /// The next value, or `None` once every sender is gone. A value that has arrived is taken even
    /// if cancelled.
    pub fn receive(&self, cancel: &Cancel) -> Result<Option<T>, Error> {
        wait_for(&self.notifier, cancel, || match self.values.try_recv() {
            Ok(value) => Some(Some(value)),
            Err(TryRecvError::Disconnected) => Some(None),
            Err(TryRecvError::Empty) => None,
        })
    }
}

#[derive(Clone)]
struct NotifyOnDrop(Notifier);

impl Drop for NotifyOnDrop {
    fn drop(&mut self) {
        self.0.notify();
    }
}
