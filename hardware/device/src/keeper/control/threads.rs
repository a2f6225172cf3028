//! The two threads of a run. One keeps its time, and the other watches what else can end it, so an
//! input that is slow to read never delays a time limit.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{Notifier, sleep, wait_for};

use super::{Control, Ending};

/// A condition that takes longer than this to read counts as ended.
const MAX_READ_TIME: Duration = Duration::from_secs(3);

impl Control {
    /// The caller holds `live`. Both threads wait for that, and end if the run has not begun then.
    pub(super) fn start_threads(self: &Arc<Self>, number: u64) -> Result<(), Error> {
        for work in [Self::keep_time, Self::keep_watch] {
            let this = Arc::clone(self);
            let thread = std::thread::Builder::new().spawn(move || work(&this, number));
            thread.map_err(|error| {
                let problem = format!("not switched on, as no timer started: {error}");
                self.output.declaration.error(&problem)
            })?;
        }
        Ok(())
    }

    /// Does whatever is due, until the run is over.
    fn keep_time(&self, number: u64) {
        loop {
            let mut live = self.live.lock();
            if !live.is_running(Some(number)) {
                break;
            }
            let version = self.progress.version();
            let until_due = match live.time_until_due() {
                Some(Duration::ZERO) => {
                    live.step();
                    continue;
                }
                Some(time) => Cancel::default().or_after(time),
                None => Cancel::default(),
            };
            drop(live);
            self.progress.wait_for_change(version, &until_due);
        }
        self.settle();
    }

    /// Ends the run for a condition, the stop switch or another process.
    fn keep_watch(&self, number: u64) {
        drop(self.live.lock());
        let cancel = self
            .switch
            .or_cancel(&Cancel::default())
            .or_when(self.progress.end_of(number))
            .or_when(self.output.ledger.off_request());
        let ending = match self.watch_conditions(number, &cancel) {
            Err(Error::Cancelled) | Ok(()) => Ending::Cancelled,
            Err(error) => Ending::Cut(error.to_string()),
        };
        _ = self.end(Some(number), ending, false);
    }

    /// Inputs are polled, since most give no event, and none says that it can no longer be read.
    fn watch_conditions(&self, number: u64, cancel: &Cancel) -> Result<(), Error> {
        let conditions = &self.output.interlocks()?.conditions;
        let mut due = vec![Instant::now(); conditions.len()];
        while let Some((condition, next)) = conditions.iter().zip(&mut due).min_by_key(|it| *it.1) {
            sleep(next.saturating_duration_since(Instant::now()), cancel)?;
            let overdue = Instant::now() + MAX_READ_TIME;
            self.live.lock().expect_reading(number, Some(overdue));
            condition.check(&self.output.declaration)?;
            self.live.lock().expect_reading(number, None);
            *next = Instant::now() + condition.input.interval();
        }
        wait_for(&Notifier::default(), cancel, || None)
    }
}
