//! Shows a stored session again, as far as the model still has it.

use tollgate_kernel::{Block, Channel, Content, Event, Exchange, Message, Report, Session, Source};
use tollgate_text::text_of;

use crate::view::View;
use crate::{acp, call, prompt};

pub(crate) fn replay(view: &View, session: &Session) {
    for message in &session.transcript {
        match message {
            Message::User(blocks) => show_message(view, blocks),
            Message::Notice(notice) => {
                let lines = notice.lines().map(|line| format!("to the model: {line}"));
                view.say(&Vec::from_iter(lines));
            }
            Message::Assistant {
                text, exchanges, ..
            } => {
                view.show(Event::Text(text));
                for exchange in exchanges {
                    view.add(past_call(view, session, exchange));
                }
            }
        }
    }
    match session.transcript.last() {
        Some(_) if is_unfinished(session) => {
            view.say(&["That turn has no answer yet. /continue goes on with it.".into()]);
        }
        Some(Message::Assistant { text, .. }) => view.finish(&last_report(view, session, text)),
        _ => {}
    }
}

/// Whether the last turn ended before the model had answered.
pub(crate) fn is_unfinished(session: &Session) -> bool {
    let last = session.transcript.last();
    last.is_some_and(
        |last| !matches!(last, Message::Assistant { exchanges, .. } if exchanges.is_empty()),
    )
}

fn show_message(view: &View, blocks: &[Block]) {
    view.end_text();
    if blocks.iter().any(|block| block.source == Source::Summary) {
        return view.say(&["Earlier steps were summarised here.".into()]);
    }
    for block in prompt::as_typed(blocks) {
        let content = match &block.content {
            Content::Text(text) if block.source == Source::User => text.into(),
            Content::Text(name) => call::title(name).into(),
            Content::Image(image) => {
                acp::ContentBlock::Image(acp::ImageContent::new(&image.data, &image.media_type))
            }
        };
        let chunk = acp::ContentChunk::new(content);
        view.conversation
            .update(acp::SessionUpdate::UserMessageChunk(chunk));
    }
}

/// The ledger forgets its oldest records. For those, the transcript has to do.
fn past_call(view: &View, session: &Session, exchange: &Exchange) -> acp::ToolCall {
    let conversation = &view.conversation;
    let Some(record) = session.records().rfind(|it| it.id == exchange.call.id) else {
        let title = conversation
            .agent
            .engine
            .redactor
            .redact(&exchange.call.tool);
        return acp::ToolCall::new(conversation.connection.new_id("past"), call::title(&title))
            .status(call::status(exchange.ok))
            .content(vec![call::output(&text_of(&exchange.result))]);
    };
    call::describe(record, &conversation.root)
        .status(call::status(record.ok()))
        .content(call::outcome(record))
}

/// A review is not stored, so the last answer is checked again.
fn last_report(view: &View, session: &Session, answer: &str) -> Report {
    let mut report = Report::default();
    let calls = session.records().filter(|it| it.turn == session.turn);
    report.calls = calls.cloned().collect();
    if let Some(reviewer) = &view.conversation.agent.reviewer {
        report.review = reviewer.review(answer, session);
    }
    report
}
