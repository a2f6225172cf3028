//! Shows one prompt's work in the editor, as it happens.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tollgate_kernel::{Call, Channel, Error, Event, Journal, Record, Report, Session};
use tollgate_sync::{Flag, lock};
use tollgate_text::visible_line;

use crate::conversation::Conversation;
use crate::diff::Preview;
use crate::markdown::{LABEL, Stream, code_block};
use crate::{acp, call};

pub(crate) struct View {
    pub(crate) conversation: Arc<Conversation>,
    /// Cancels the prompt.
    pub(crate) over: Flag,
    text: Mutex<Stream>,
    /// The calls that have not ended, by their records' ids.
    pub(crate) calls: Mutex<HashMap<String, OpenCall>>,
}

pub(crate) struct OpenCall {
    pub(crate) record: Record,
    pub(crate) is_running: bool,
    diffs: Vec<acp::ToolCallContent>,
    printed: String,
}

impl View {
    pub(crate) fn new(conversation: Arc<Conversation>, over: Flag) -> Self {
        Self {
            conversation,
            over,
            text: Mutex::default(),
            calls: Mutex::default(),
        }
    }

    /// Shows the runtime's own words.
    pub(crate) fn say(&self, lines: &[String]) {
        if !lines.is_empty() {
            let lines = Vec::from_iter(lines.iter().map(|line| visible_line(line)));
            self.show_code(LABEL, &lines.join("\n"));
        }
    }

    /// An editor starts its Markdown afresh after a call. So if the model's text could hide or
    /// imitate the block, an entry that no model can make goes between them.
    pub(crate) fn show_code(&self, label: &str, text: &str) {
        if !self.end_text().leaves_room() {
            self.mark("Tollgate's own account follows", true);
        }
        self.send_text(format!("\n\n{}\n\n", code_block(label, text)));
    }

    /// Shows the runtime's account of a turn.
    pub(crate) fn finish(&self, report: &Report) {
        let marks = tollgate_report::review_lines(&report.review);
        for mark in marks.iter().take(report.review.unverified.len()) {
            self.mark(&format!("{mark:.300}"), false);
        }
        let mut lines = tollgate_report::footer(report);
        match &report.error {
            Some(limit) if tollgate_report::is_paused(report) => {
                let paused = format!("The turn is paused: {limit}. To go on, send /continue.");
                lines.insert(0, paused);
            }
            Some(_) => lines.insert(0, tollgate_report::answer(report)),
            None => {}
        }
        self.say(&lines);
    }

    /// Adds an entry to the editor's list of calls.
    pub(crate) fn add(&self, call: acp::ToolCall) {
        self.end_text();
        self.conversation.update(acp::SessionUpdate::ToolCall(call));
    }

    pub(crate) fn change(&self, id: acp::ToolCallId, fields: acp::ToolCallUpdateFields) {
        let update = acp::ToolCallUpdate::new(id, fields);
        self.conversation
            .update(acp::SessionUpdate::ToolCallUpdate(update));
    }

    /// Sends what is held back, and returns the text that has now ended.
    pub(crate) fn end_text(&self) -> Stream {
        let mut text = std::mem::take(&mut *lock(&self.text));
        self.send_text(text.flush());
        text
    }

    fn send_text(&self, text: String) {
        if !text.is_empty() {
            let chunk = acp::ContentChunk::new(text.into());
            self.conversation
                .update(acp::SessionUpdate::AgentMessageChunk(chunk));
        }
    }

    fn mark(&self, title: &str, is_fine: bool) {
        let id = self.conversation.connection.new_id("mark");
        self.add(acp::ToolCall::new(id, call::title(title)).status(call::status(is_fine)));
    }

    fn calling(&self, record: &Record) {
        self.add(call::describe(record, &self.conversation.root));
        let call = OpenCall {
            record: record.clone(),
            is_running: false,
            diffs: Vec::new(),
            printed: String::new(),
        };
        lock(&self.calls).insert(record.id.clone(), call);
    }

    /// The call has passed the cascade. Only now may a file be read for its diff.
    fn running(&self, record: &Record) {
        let mut fields = acp::ToolCallUpdateFields::new().status(acp::ToolCallStatus::InProgress);
        let mut diffs = Vec::new();
        if let Some(path) = call::written_file(record, &self.conversation.root)
            && let Some(preview) = self.preview(record)
        {
            diffs = preview.diffs(&path);
            fields.locations = Some(preview.locations(&path));
        }
        fields.content = Some(diffs.clone());
        if let Some(call) = lock(&self.calls).get_mut(&record.id) {
            call.is_running = true;
            call.diffs = diffs;
        }
        self.change(call::id(record), fields);
    }

    fn preview(&self, record: &Record) -> Option<Preview> {
        let engine = &self.conversation.agent.engine;
        let tools = engine.toolsets.iter().find(|it| it.owns(&record.tool))?;
        let preview = tools.preview(&Call::new(&record.tool, record.args.clone()))?;
        Preview::parse(&engine.redactor.redact(&preview))
    }

    /// An update replaces a call's content, so each carries the end of all its output.
    fn printed(&self, record: &Record, text: &str) {
        if let Some(call) = lock(&self.calls).get_mut(&record.id) {
            call.printed = call::end_of(&format!("{}{text}", call.printed)).into();
            let content = vec![call::output(&call.printed)];
            let fields = acp::ToolCallUpdateFields::new().content(content);
            self.change(call::id(record), fields);
        }
    }

    fn called(&self, record: &Record) {
        let call = lock(&self.calls).remove(&record.id);
        let content = match call {
            Some(call) if record.ok() && !call.diffs.is_empty() => call.diffs,
            _ => call::outcome(record),
        };
        let fields = acp::ToolCallUpdateFields::new().status(call::status(record.ok()));
        self.change(call::id(record), fields.content(content));
    }
}

impl Channel for View {
    fn show(&self, event: Event<'_>) {
        match event {
            Event::Text(piece) => self.send_text(lock(&self.text).push(piece)),
            Event::Retrying(reason) => self.say(&[reason.into()]),
            Event::Note(note) => self.say(&[note.into()]),
            Event::Calling(record) => self.calling(record),
            Event::Printed(record, text) => self.printed(record, text),
            Event::Called(record) => self.called(record),
            Event::Correcting([]) => {
                self.say(&["The model stopped short, and is asked to finish.".into()]);
            }
            Event::Correcting(claims) => {
                let reasons = claims.iter().map(|claim| &claim.reason);
                let lines = reasons.map(|reason| format!("sent back for correction: {reason}"));
                self.say(&Vec::from_iter(lines));
            }
            _ => {}
        }
    }
}

/// The view of each session that is at work. No event says that a call has passed the cascade and
/// is about to run, but a journal is told.
#[derive(Default)]
pub(crate) struct Views(Mutex<HashMap<String, Arc<View>>>);

impl Views {
    pub(crate) fn during<T>(&self, view: &Arc<View>, work: impl FnOnce() -> T) -> T {
        let session = &view.conversation.id;
        lock(&self.0).insert(session.clone(), Arc::clone(view));
        let result = work();
        lock(&self.0).remove(session);
        result
    }
}

impl Journal for Views {
    fn begin(&self, session: &Session, record: &Record) -> Result<(), Error> {
        let view = lock(&self.0).get(&session.id).cloned();
        if let Some(view) = view {
            view.running(record);
        }
        Ok(())
    }

    fn end(&self, _: &Session, _: &Record) -> Result<(), Error> {
        Ok(())
    }
}
