//! The results of starting, reading and stopping a job.

use std::time::Duration;

use tollgate_kernel::{Cancel, Error, Exit, Output, Permit};
use tollgate_sync::lock;

use crate::output::Unread;
use crate::{Ending, Job};

/// `tee` prints a new secret just before it writes it to the file that makes it known.
const SETTLING: Duration = Duration::from_millis(50);

impl Job {
    /// Waits up to `wait` for it to end, and gives its output since the last read.
    pub fn read(
        &self,
        permit: &Permit<'_>,
        wait: Duration,
        cancel: &Cancel,
    ) -> Result<Output, Error> {
        let limit = cancel.or_after(wait);
        // That the time is up is no error, and a cancellation is found just below.
        let wait = || _ = self.wait_for_end(&limit);
        self.runner.attend(permit, cancel, &wait);
        cancel.check()?;
        Ok(self.report())
    }

    /// Ends it and all that it started, and gives the rest of its output.
    pub fn end(&self, cancel: &Cancel) -> Result<Output, Error> {
        self.stop("was stopped");
        self.wait_for_end(cancel)?;
        Ok(self.report())
    }

    fn report(&self) -> Output {
        // Asked first: once it has ended, all of its output is there.
        let ending = lock(&self.state).ending.clone();
        let mut text = self.take_output(ending.is_some());
        if ending.is_none() {
            self.catch_up();
        }
        let by_itself = ending
            .as_ref()
            .filter(|it| it.stopped.is_none() && it.failure.is_none());
        let notes = self.runner.notes(&text, by_itself.map(|it| it.exit_code));
        text += &lines(&notes);
        let status = match &ending {
            Some(ending) => ending.describe(),
            None => format!("is still running after {:.1?}", self.started.elapsed()),
        };
        let mut output = Output::new(format!("{text}[job {} {status}]", self.number));
        output.facts = std::mem::take(&mut lock(&self.state).facts);
        add_facts(&mut output, self, ending.is_none());
        add_notes(&mut output, &notes);
        if let Some(ending) = ending {
            add_ending(&mut output, self, ending);
        }
        output
    }

    fn take_output(&self, has_ended: bool) -> String {
        let (limits, has_news) = {
            let streams = &lock(&self.state).output;
            let has_news = streams.iter().any(|stream| stream.waiting() > 0);
            (streams.each_ref().map(Unread::total), has_news)
        };
        if !has_news {
            return String::new();
        }
        if !has_ended {
            std::thread::sleep(SETTLING);
        }
        let secrets = self.runner.secrets();
        let unfinished: &dyn Fn(&[u8]) -> _ = &|text| self.runner.unfinished_secret(text);
        let unfinished = (!has_ended).then_some(unfinished);
        let mut text = String::new();
        let streams = &mut lock(&self.state).output;
        for ((stream, limit), title) in streams.iter_mut().zip(limits).zip(["", "[stderr]\n"]) {
            let part = stream.take(limit, &secrets, unfinished);
            if !part.is_empty() {
                let line_end = if part.ends_with('\n') { "" } else { "\n" };
                text += &format!("{title}{part}{line_end}");
            }
        }
        text
    }
}

pub(crate) fn started(job: &Job, notes: &[String]) -> Output {
    let mut output = Output::new(format!(
        "Started job {}. job_read gives its output, and job_stop ends it.\n{}",
        job.number,
        lines(notes)
    ));
    add_facts(&mut output, job, true);
    add_notes(&mut output, notes);
    output
}

fn lines(notes: &[String]) -> String {
    let lines = notes
        .iter()
        .map(|note| format!("[tollgate: {}]\n", note.trim_end()));
    lines.collect()
}

/// For the footer, since a person does not see the result.
fn add_notes(output: &mut Output, notes: &[String]) {
    if !notes.is_empty() {
        output.facts.insert("hints".into(), notes.into());
    }
}

fn add_facts(output: &mut Output, job: &Job, is_running: bool) {
    output.facts.insert("job".into(), job.number.into());
    output.facts.insert("running".into(), is_running.into());
}

/// A status other than 0 is news that the read has brought, and no failure of the read.
fn add_ending(output: &mut Output, job: &Job, ending: Ending) {
    output.error = ending
        .failure
        .map(|failure| format!("job {} {failure}", job.number));
    let mut exit = Exit::default();
    exit.exit_code = ending.exit_code;
    exit.sandbox = ending.sandbox;
    output.exit = Some(exit);
}
