//! The schedules, for the console.
#![cfg(feature = "schedule")]

use tollgate_gateway::sources::{Run, Schedule, Schedules, Sources};
use tollgate_inbox::{Inbox, Queue, Reply};
use tollgate_kernel::Error;
use tollgate_schedule::{Last, Scheduler, Status};

use crate::places;
use crate::runtime::Runtime;
use crate::wiring::schedule::scheduler;

const RUNS_SHOWN: u32 = 14;

pub(super) fn add(runtime: &Runtime, sources: &mut Sources) -> Result<(), Error> {
    if !runtime.sections().schedule.is_empty() {
        sources.schedules = Some(Box::new(Timetables {
            scheduler: scheduler(runtime)?,
            queue: Queue::new(&places::state()?),
        }));
    }
    Ok(())
}

struct Timetables {
    scheduler: Scheduler,
    queue: Queue,
}

impl Schedules for Timetables {
    fn list(&self) -> Result<Vec<Schedule>, Error> {
        let statuses = self.scheduler.list()?.into_iter();
        statuses.map(|status| self.show(status)).collect()
    }

    fn run_now(&self, name: &str, inbox: &Inbox) -> Result<(), Error> {
        self.scheduler.run_now(name, inbox)
    }
}

impl Timetables {
    fn show(&self, status: Status) -> Result<Schedule, Error> {
        let conversation = format!("schedule:{}", status.name);
        let stored = self.queue.recent(&conversation, RUNS_SHOWN)?.into_iter();
        let mut runs = Vec::from_iter(stored.map(|entry| run(entry.into())));
        // A run in the terminal, or one that was refused, never reached the queue.
        let last = status.last.map(run);
        let is_newer = |last: &Run| runs.first().is_none_or(|first| last.time > first.time);
        if let Some(last) = last.filter(is_newer) {
            runs.insert(0, last);
        }
        Ok(Schedule {
            name: status.name,
            when: status.when,
            reports_to: status.chat.map(|chat| chat.channel().into()),
            next: status.next.map(|next| next.timestamp().as_millisecond()),
            conversation,
            runs,
        })
    }
}

fn run(last: Last) -> Run {
    let mut reply = Reply::notice(last.text);
    reply.footer = last.footer;
    reply.failed = matches!(last.outcome.as_str(), "failed" | "refused");
    Run {
        time: last.time.saturating_mul(1000),
        outcome: last.outcome,
        reply,
    }
}
