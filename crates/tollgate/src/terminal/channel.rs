//! Shows a turn as it happens.

use std::io::{IsTerminal, stdout};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use tollgate_kernel::{Answer, Approver, Cancel, Channel, Error, Event, Question, Report};
use tollgate_text::visible_line;

use super::output::{self, PLAIN, WARN, styled};
use super::progress::Progress;
use super::{approval, draw};

/// The person at the terminal, or the pipe in their place.
pub(crate) struct Terminal {
    json: bool,
    /// A pipe gets only the final answer; a person sees the text as it comes.
    streams: bool,
    approval_timeout: Duration,
    screen: Mutex<Screen>,
}

#[derive(Default)]
struct Screen {
    spinner: Option<Progress>,
    /// Whether streamed text has left the cursor inside a line.
    mid_line: bool,
}

impl Terminal {
    pub(crate) fn new(json: bool, approval_timeout: Duration) -> Self {
        Self {
            json,
            streams: !json && stdout().is_terminal(),
            approval_timeout,
            screen: Mutex::default(),
        }
    }

    /// Prints the answer, unless it has been streamed, and the runtime's own account under it.
    pub(crate) fn finish(&self, report: &Report) -> Result<(), Error> {
        drop(self.clear());
        // A turn that the stop switch ended has been given that explanation in place of an answer.
        let answer = match report.answer.as_str() {
            "" => tollgate_report::answer(report),
            answer => answer.into(),
        };
        if self.json {
            let mut reply = tollgate_report::to_json(report);
            if let Some(field) = reply.get_mut("answer") {
                *field = answer.into();
            }
            return output::print_json(&reply);
        }
        if report.error.is_some() {
            output::complain(&answer);
        } else if !self.streams {
            output::print(&answer)?;
        }
        draw::footer(report).print()
    }

    /// Takes the spinner away and ends an open line.
    fn clear(&self) -> MutexGuard<'_, Screen> {
        let mut screen = self.screen();
        if screen.mid_line {
            screen.mid_line = false;
            _ = styled(PLAIN, "\n").print();
        }
        screen
    }

    fn screen(&self) -> MutexGuard<'_, Screen> {
        let mut screen = tollgate_sync::lock(&self.screen);
        screen.spinner = None;
        screen
    }

    fn spin(&self, message: &str) {
        // The old one goes first, or it would wipe the line of the new.
        let mut screen = self.clear();
        screen.spinner = Some(Progress::spinner(visible_line(message)));
    }

    fn warn(&self, message: &str) {
        drop(self.clear());
        styled(WARN, &visible_line(message)).add(PLAIN, "\n").say();
    }
}

impl Approver for Terminal {
    fn ask(&self, question: &Question, cancel: &Cancel) -> Answer {
        let _screen = self.clear();
        approval::ask(question, &cancel.or_after(self.approval_timeout))
    }
}

impl Channel for Terminal {
    fn show(&self, event: Event<'_>) {
        match event {
            Event::Waiting => self.spin("waiting for the model"),
            Event::Text(text) if self.streams && !text.is_empty() => {
                self.screen().mid_line = !text.ends_with('\n');
                // If the output has closed, `finish` reports it.
                _ = styled(PLAIN, text).print();
            }
            Event::Retrying(reason) => {
                self.warn(&format!("! {reason}"));
                self.spin("trying again");
            }
            Event::Calling(call) => self.spin(&call.tool),
            Event::Called(record) => {
                drop(self.clear());
                draw::call(record).say();
            }
            Event::Correcting([]) => self.warn("! the model stopped short, and is asked to finish"),
            Event::Correcting(claims) => {
                for claim in claims {
                    self.warn(&format!("! sent back for correction: {}", claim.reason));
                }
            }
            _ => {}
        }
    }
}
