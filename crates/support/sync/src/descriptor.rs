//! Waits for input on file descriptors.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::task::Wake;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tollgate_kernel::Cancel;

use crate::Subscription;

/// Polls descriptors, and is woken through a pipe when its token is cancelled.
pub struct Poller {
    wakeups: PipeReader,
    subscription: Subscription,
}

impl Poller {
    /// Subscribes to `cancel`. Check the token after this, and after each wait.
    pub fn new(cancel: &Cancel) -> io::Result<Self> {
        let (wakeups, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&writer, true)?;
        let subscription = Subscription::new(cancel, Arc::new(PipeWaker(writer)).into());
        Ok(Self {
            wakeups,
            subscription,
        })
    }

    /// Waits until one of `files` can be read or has closed, and says which. It may be none of
    /// them, if the token needs checking.
    pub fn wait(&self, files: &[BorrowedFd<'_>]) -> io::Result<Vec<bool>> {
        let all = files.iter().copied().chain([self.wakeups.as_fd()]);
        let mut polled: Vec<PollFd<'_>> = all
            .map(|file| PollFd::from_borrowed_fd(file, PollFlags::IN))
            .collect();
        let timeout = self
            .subscription
            .timeout()
            .and_then(|timeout| Timespec::try_from(timeout).ok());
        match poll(&mut polled, timeout.as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let mut ready: Vec<bool> = polled
            .iter()
            .map(|file| !file.revents().is_empty())
            .collect();
        if ready.pop() == Some(true) {
            _ = (&self.wakeups).read(&mut [0; 64])?;
        }
        Ok(ready)
    }
}

struct PipeWaker(PipeWriter);

impl Wake for PipeWaker {
    fn wake(self: Arc<Self>) {
        // A full pipe already has a wake-up waiting.
        _ = (&self.0).write(&[0]);
    }
}
