//! Shows a turn as it happens.

use std::io::{IsTerminal, stderr, stdout};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tollgate_kernel::{
    Answer, Approver, Block, Cancel, Channel, Error, Event, Question, Record, Report, Source,
};
use tollgate_sync::lock;
use tollgate_text::visible_line;

use super::input::{Stdin, is_ready};
use super::live::{Hidden, Live};
use super::output::{self, DIM, PLAIN, WARN, styled};
use super::spool::Spool;
use super::typed::Typed;
use super::usage::Usage;
use super::{approval, draw, events};

const FAILURE_LINES: usize = 12;
const SUCCESS_LINES: usize = 3;

/// What goes to standard output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    /// The answer and the footer.
    Text,
    /// One object at the end.
    Json,
    /// One object for each event, and then the same.
    Events,
}

/// The person at the terminal, or the pipe in their place.
pub(crate) struct Terminal {
    format: Format,
    /// A pipe gets only the final answer; a person sees the text as it comes.
    streams: bool,
    approval_timeout: Duration,
    live: Option<Live>,
    /// Only a chat listens during a turn.
    pub(super) typed: Option<Arc<Mutex<Typed>>>,
    turn: Mutex<Turn>,
}

#[derive(Default)]
struct Turn {
    started: Option<Instant>,
    usage: Usage,
    calls: Spool,
    /// Whether streamed text has left the cursor inside a line.
    mid_line: bool,
}

impl Terminal {
    pub(crate) fn new(json: bool, approval_timeout: Duration) -> Self {
        let format = if json { Format::Json } else { Format::Text };
        Self::with_format(format, false, approval_timeout)
    }

    pub(crate) fn with_format(format: Format, is_chat: bool, approval_timeout: Duration) -> Self {
        let typed = is_chat.then(Arc::default);
        Self {
            format,
            streams: format == Format::Text && stdout().is_terminal(),
            approval_timeout,
            // Events may be piped to a program that writes on the same screen.
            live: Live::new(typed.clone()).filter(|_| format != Format::Events),
            typed,
            turn: Mutex::default(),
        }
    }

    /// Prints the answer, unless it has been streamed, and the runtime's own account under it.
    pub(crate) fn finish(&self, report: &Report) -> Result<(), Error> {
        let turn = self.take_turn();
        let time = turn.started.map_or(Duration::ZERO, |start| start.elapsed());
        // A turn that the stop switch ended has been given that explanation in place of an answer.
        let answer = match report.answer.as_str() {
            "" => tollgate_report::answer(report),
            answer => answer.into(),
        };
        if self.format != Format::Text {
            let mut fields = vec![("answer", answer.into())];
            if self.format == Format::Events {
                fields.extend([
                    ("type", "report".into()),
                    ("usage", turn.usage.to_json(time)),
                ]);
            }
            let reply = events::with(tollgate_report::to_json(report), fields);
            return output::print_with(|output| turn.calls.write(reply, output));
        }
        if report.error.is_some() {
            output::complain(&answer);
        } else if !self.streams {
            output::print(&answer)?;
        }
        draw::footer(report).print()?;
        output::note(&turn.usage.line(report, time));
        Ok(())
    }

    /// Ends what was shown outside a turn, such as a compaction.
    pub(crate) fn settle(&self) {
        self.take_turn();
    }

    /// Shows that a command which the person typed is running.
    pub(crate) fn begin_call(&self, command: &str) {
        if let Some(live) = &self.live {
            live.begin_call(command);
        }
    }

    /// Ends that call, and shows all of its output.
    pub(crate) fn finish_call(&self, record: &Record) {
        if let Some(live) = &self.live {
            live.show(Event::Called(record));
        }
        self.settle();
        draw::call(record)
            .join(draw::output(record, usize::MAX))
            .say();
    }

    /// Puts what is queued back in the person's hands, to be changed or sent.
    pub(crate) fn unqueue(&self) {
        if let Some(mut typed) = self.typed.as_deref().map(lock) {
            while !typed.queue.is_empty() && self.live.is_some() {
                typed.take_back();
            }
        }
    }

    fn take_turn(&self) -> Turn {
        self.pause();
        std::mem::take(&mut *lock(&self.turn))
    }

    /// Leaves the cursor at the start of a line, and says whether the live view was running.
    fn pause(&self) -> bool {
        self.end_line();
        self.collect_lines();
        self.live.as_ref().is_some_and(Live::pause)
    }

    fn end_line(&self) {
        if std::mem::take(&mut lock(&self.turn).mid_line) {
            _ = styled(PLAIN, "\n").print();
        }
    }

    /// With no live view, the terminal itself has echoed and kept what was typed.
    fn collect_lines(&self) {
        let (None, Some(typed)) = (&self.live, &self.typed) else {
            return;
        };
        while is_ready()
            && let Ok(Some(line)) = Stdin(Cancel::default()).line()
        {
            if !line.trim().is_empty() {
                output::note(&format!("queued: {}", line.trim()));
            }
            let mut typed = lock(typed);
            typed.draft = line;
            typed.enter();
        }
    }

    fn account_for(&self, event: Event<'_>) {
        let mut turn = lock(&self.turn);
        turn.started.get_or_insert_with(Instant::now);
        match event {
            Event::Replied(reply) => turn.usage.add(reply),
            Event::Called(record) if self.format != Format::Text => turn.calls.add(record),
            _ => {}
        }
    }

    /// What takes the place of the live view. If the output has closed, `finish` reports it.
    fn show_plainly(&self, event: Event<'_>) {
        match event {
            Event::Text(text) => {
                lock(&self.turn).mid_line = !text.ends_with('\n');
                _ = styled(PLAIN, text).print();
            }
            Event::Calling(call) if stderr().is_terminal() => {
                self.end_line();
                output::note(&visible_line(&tollgate_report::title(call)));
            }
            _ => self.end_line(),
        }
    }

    /// Prints what stays on the screen.
    fn log(event: Event<'_>) {
        let warn = |text: &str| styled(WARN, &visible_line(text)).add(PLAIN, "\n").say();
        match event {
            Event::Retrying(reason) => warn(&format!("! {reason}")),
            Event::Note(note) => output::note(&visible_line(note)),
            Event::Called(record) => {
                let lines = match record.exit {
                    _ if !record.ok() => FAILURE_LINES,
                    Some(_) if stderr().is_terminal() => SUCCESS_LINES,
                    _ => return draw::call(record).say(),
                };
                draw::call(record).join(draw::output(record, lines)).say();
            }
            Event::Correcting([]) => warn("! the model stopped short, and is asked to finish"),
            Event::Correcting(claims) => {
                for claim in claims {
                    warn(&format!("! sent back for correction: {}", claim.reason));
                }
            }
            _ => {}
        }
    }
}

impl Approver for Terminal {
    fn ask(&self, question: &Question, cancel: &Cancel) -> Answer {
        if !approval::is_possible() {
            return Answer::Nobody;
        }
        // Calls that run side by side may each have a question.
        static ASKING: Mutex<()> = Mutex::new(());
        let _only_question = lock(&ASKING);
        let cancel = cancel.or_after(self.approval_timeout);
        if let Some(live) = &self.live {
            live.hold(true);
        }
        let was_running = self.pause();
        approval::show(question);
        if let Some(live) = &self.live {
            live.finish_draft(&cancel);
        }
        self.collect_lines();
        // The turn may be drawn by another `Terminal`, if this one only asks.
        let answer = {
            let _hidden = Hidden::new();
            approval::read_answer(question, &cancel)
        };
        if let Some(live) = &self.live {
            live.hold(false);
            if was_running {
                live.resume();
            }
        }
        answer
    }
}

impl Channel for Terminal {
    fn show(&self, event: Event<'_>) {
        self.account_for(event);
        if self.format == Format::Events {
            if let Some(line) = events::to_json(event) {
                _ = output::print_json(&line);
            }
            return;
        }
        if matches!(event, Event::Text(text) if text.is_empty() || !self.streams) {
            return;
        }
        match &self.live {
            Some(live) => live.show(event),
            None => self.show_plainly(event),
        }
        Self::log(event);
    }

    fn take_input(&self) -> Vec<Block> {
        self.collect_lines();
        let Some(typed) = &self.typed else {
            return Vec::new();
        };
        let messages = lock(typed).take_messages();
        let mut blocks = Vec::new();
        for message in messages {
            draw::said(&message).add(DIM, "  (sent)\n").say();
            blocks.push(Block::text(message.trim(), Source::User));
        }
        blocks
    }
}
