//! What is under way in a turn, and how the live area shows it.

use std::collections::VecDeque;
use std::time::Instant;

use tollgate_kernel::{Event, Record};
use tollgate_text::visible_line;

use super::area;
use super::reply::Reply;
use super::row::{Row, end_of};
use crate::terminal::typed::Typed;
use crate::terminal::{DIM, PLAIN, Styled, WARN, draw};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const MAX_OUTPUT_LINES: usize = 5;
const MAX_QUEUED_ROWS: usize = 4;

#[derive(Default)]
pub(super) struct View {
    reply: Option<Reply>,
    /// When the request to the model began.
    asked: Option<Instant>,
    calls: Vec<Running>,
}

struct Running {
    /// A call that is made outside a turn is the only one, and needs no number.
    seq: Option<u64>,
    title: String,
    started: Instant,
    last_lines: VecDeque<String>,
}

impl View {
    pub(super) fn update(&mut self, event: Event<'_>) {
        match event {
            Event::Text(text) => {
                let reply = self.reply.get_or_insert_with(|| Reply::new(area::size().0));
                reply.push(text);
            }
            Event::Printed(record, lines) => {
                if let Some(call) = self.calls.iter_mut().find(|call| call.is(record)) {
                    call.add(lines);
                }
            }
            Event::Waiting => {
                self.end_reply();
                self.asked = Some(Instant::now());
            }
            Event::Calling(record) => {
                self.begin_call(Some(record.seq), tollgate_report::title(record));
            }
            Event::Called(record) => self.calls.retain(|call| !call.is(record)),
            _ => self.end_reply(),
        }
    }

    pub(super) fn begin_call(&mut self, seq: Option<u64>, title: String) {
        self.end_reply();
        self.asked = None;
        self.calls.push(Running {
            seq,
            title,
            started: Instant::now(),
            last_lines: VecDeque::new(),
        });
    }

    /// The time that a person took to answer is not a call's.
    pub(super) fn restart_clocks(&mut self) {
        for call in &mut self.calls {
            call.started = Instant::now();
        }
    }

    /// Prints what is left of the reply.
    pub(super) fn end_reply(&mut self) {
        if let Some(reply) = self.reply.take() {
            print(&reply.rest());
        }
    }

    /// Prints what has settled, and draws the rest. `typed` is given if the person can type.
    pub(super) fn draw(&mut self, typed: Option<&Typed>) {
        let (width, height) = area::size();
        let mut rows = Vec::new();
        if let Some(reply) = &mut self.reply {
            print(&reply.take_settled());
            rows = reply.rest();
        }
        for call in &self.calls {
            rows.push(status(&call.title, call.started, width));
            let lines = call.last_lines.iter();
            rows.extend(lines.map(|line| Row::of(DIM, draw::GUTTER).add(DIM, line)));
        }
        if let (Some(asked), []) = (self.asked, &*self.calls) {
            let doing = match self.reply {
                Some(_) => "writing",
                None => "waiting for the model",
            };
            rows.push(status(doing, asked, width));
        }
        rows.extend(typed.into_iter().flat_map(|typed| input(typed, width)));
        let shown = rows.iter().skip(rows.len().saturating_sub(height));
        area::set(&Vec::from_iter(shown.map(|row| row.cut(width).styled())));
    }
}

impl Running {
    fn is(&self, record: &Record) -> bool {
        self.seq.is_none_or(|seq| seq == record.seq)
    }

    fn add(&mut self, lines: &str) {
        let last: Vec<&str> = lines.lines().rev().take(MAX_OUTPUT_LINES).collect();
        self.last_lines
            .extend(last.into_iter().rev().map(draw::output_line));
        let extra = self.last_lines.len().saturating_sub(MAX_OUTPUT_LINES);
        self.last_lines.drain(..extra);
    }
}

/// The rows for what is queued, and for the line that is being typed.
pub(super) fn input(typed: &Typed, width: usize) -> Vec<Row> {
    let one_line = |text: &str| visible_line(&text.replace('\n', " ↵ "));
    let earlier = typed.queue.len().saturating_sub(MAX_QUEUED_ROWS);
    let mut rows = Vec::new();
    if earlier > 0 {
        rows.push(Row::of(WARN, &format!("queued: {earlier} more, and then")));
    }
    for line in typed.queue.iter().skip(earlier) {
        rows.push(Row::of(WARN, "queued: ").add(PLAIN, &one_line(line)));
    }
    let draft = end_of(&one_line(&typed.draft), width.saturating_sub(2));
    rows.push(Row::of(DIM, "» ").add(PLAIN, &draft));
    rows
}

/// A spinner, what is being done, and for how long. On a narrow screen, the time is what stays.
fn status(doing: &str, since: Instant, width: usize) -> Row {
    let elapsed = since.elapsed();
    let frame = SPINNER.get(elapsed.subsec_millis() as usize / 100);
    let time = Row::of(DIM, &format!(" ({})", draw::duration(elapsed)));
    let row = Row::of(WARN, frame.unwrap_or(&" "))
        .add(PLAIN, " ")
        .add(PLAIN, doing);
    row.cut(width.saturating_sub(time.width())).join(&time)
}

fn print(rows: &[Row]) {
    if rows.is_empty() {
        return;
    }
    // The area still holds these rows as they looked before.
    area::set(&[]);
    let lines = rows.iter().map(|row| row.styled().add(PLAIN, "\n"));
    // If the output has closed, the end of the turn reports it.
    _ = lines.fold(Styled::default(), Styled::join).print();
}
