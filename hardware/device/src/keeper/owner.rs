//! The keeper's work, apart from the process that it runs in.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{Flag, channel};

use super::control::{Control, Ending};
use super::protocol::{Reply, Request};
use crate::Machine;

/// How long a halt waits for the slowest device.
const HALT_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a device that cannot be made safe is tried, once the runtime has gone. Its record then
/// stays open, so the next process tries again.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);

/// Owns the outputs of one machine.
pub(super) struct Owner {
    controls: Vec<Arc<Control>>,
    closing: Flag,
}

impl Owner {
    pub(super) fn new(machine: &Machine) -> Arc<Self> {
        let control = |output| Control::new(output, machine.switch.clone());
        Arc::new(Self {
            controls: machine.outputs().into_iter().map(control).collect(),
            closing: Flag::default(),
        })
    }

    /// Any number of threads may be in here at once.
    pub(super) fn handle(&self, request: Request, port: Option<OwnedFd>) -> Result<Reply, Error> {
        let control = |index: usize| {
            let control = self.controls.get(index);
            control.ok_or_else(|| Error::new("the keeper knows no such output"))
        };
        let end = |index, run, is_safe| {
            let control = control(index)?;
            let was_on = control.end(run, Ending::Cancelled, is_safe);
            control.settle();
            was_on
        };
        let mut reply = Reply::default();
        match request {
            Request::Start { output, order } => {
                let closing = Cancel::default().or_when(self.closing.clone());
                reply = control(output)?.start(order, port, &closing)?;
            }
            Request::Written { output } => {
                control(output)?.written();
                control(output)?.settle();
            }
            Request::Wait { output, run } => control(output)?.wait(run)?,
            Request::End { output, run } => reply.was_on = end(output, Some(run), false)?,
            Request::Stop { output, is_safe } => reply.was_on = end(output, None, is_safe)?,
            Request::Halt => self.for_each_busy(HALT_TIMEOUT, |control| control.halt()),
            Request::Check => self.controls.iter().try_for_each(|it| it.check_health())?,
        }
        Ok(reply)
    }

    /// Makes every output safe, for good.
    pub(super) fn close(&self) {
        self.closing.set();
        self.for_each_busy(CLOSE_TIMEOUT, |control| {
            control.written();
            control.halt();
            control.wait_until_safe(&Cancel::default().or_after(CLOSE_TIMEOUT));
        });
    }

    /// Works on each output in a thread of its own, so that no device waits for another.
    fn for_each_busy(&self, timeout: Duration, work: fn(&Control)) {
        let (running, all_done) = channel::<()>(1);
        for control in self.controls.iter().filter(|control| control.is_busy()) {
            let (own, running) = (Arc::clone(control), running.clone());
            let thread = std::thread::Builder::new().spawn(move || {
                work(&own);
                drop(running);
            });
            if thread.is_err() {
                work(control);
            }
        }
        drop(running);
        _ = all_done.receive(&Cancel::default().or_after(timeout));
    }
}
