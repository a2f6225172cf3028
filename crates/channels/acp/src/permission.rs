//! Puts a layer's question to the person at the editor.

use tollgate_kernel::{Answer, Approver, Cancel, Error, Question};
use tollgate_sync::lock;
use tollgate_text::visible_line;

use crate::connection::result;
use crate::diff::Preview;
use crate::markdown::code_block;
use crate::view::View;
use crate::{acp, call};

const OPERATOR: &str = "operator";

impl Approver for View {
    fn ask(&self, question: &Question, cancel: &Cancel) -> Answer {
        if let Some(approver) = self.conversation.workspace.approver() {
            return approver.ask(question, cancel);
        }
        if let Some(entry) = self.waiting_call(question) {
            return self.request(question, entry, cancel);
        }
        // The call runs, and an update with its output would take the question off the screen. So
        // the question gets an entry of its own.
        let id = self.conversation.connection.new_id("question");
        let cause = question.reasons.first().map_or("", |it| &it.message);
        let entry = acp::ToolCall::new(id, call::title(cause)).content(in_full(question));
        self.add(entry.clone());
        let answer = self.request(question, entry.clone(), cancel);
        let is_yes = matches!(
            answer,
            Answer::Once(_) | Answer::ForSession(_) | Answer::Offer(..)
        );
        let ended = acp::ToolCallUpdateFields::new().status(call::status(is_yes));
        self.change(entry.tool_call_id, ended);
        answer
    }
}

impl View {
    /// The call that the question is about, with all that it would do, unless it already runs.
    fn waiting_call(&self, question: &Question) -> Option<acp::ToolCall> {
        let calls = lock(&self.calls);
        let waiting = calls.get(&question.call_id).filter(|it| !it.is_running)?;
        let root = &self.conversation.root;
        let entry = call::describe(&waiting.record, root);
        let file = call::written_file(&waiting.record, root);
        let Some((path, preview)) = file.zip(Preview::parse(&question.preview)) else {
            return Some(entry.content(in_full(question)));
        };
        let mut content = vec![code_block("text", &preview.head).into()];
        content.extend(preview.diffs(&path));
        content.push(reasons(question));
        Some(entry.content(content).locations(preview.locations(&path)))
    }

    fn request(&self, question: &Question, entry: acp::ToolCall, cancel: &Cancel) -> Answer {
        let conversation = &self.conversation;
        let (options, answers): (Vec<_>, Vec<_>) = choices(question).into_iter().unzip();
        let session = conversation.id.clone();
        let request = acp::RequestPermissionRequest::new(session, entry.into(), options.clone());
        let Ok(params) = result(request) else {
            return Answer::Nobody;
        };
        let cancel = cancel.or_after(conversation.workspace.approval_timeout());
        let connection = &conversation.connection;
        let response = match connection.request("session/request_permission", params, &cancel) {
            Ok(response) => response,
            Err(Error::TimedOut) => return Answer::TimedOut,
            Err(_) => return Answer::Denied,
        };
        let field = |name: &str| response.get("outcome")?.get(name)?.as_str();
        match field("outcome") {
            Some("selected") => {
                let mut choices = options.iter().zip(answers);
                let choice = choices.find(|(it, _)| Some(&*it.option_id.0) == field("optionId"));
                choice.map_or(Answer::Denied, |(_, answer)| answer)
            }
            // This may arrive before the editor's own `session/cancel`.
            Some("cancelled") => {
                self.over.set();
                Answer::Denied
            }
            _ => Answer::Nobody,
        }
    }
}

/// Each button, with the answer that it gives. The narrowest comes first of its kind, since an
/// editor binds its keys to those.
fn choices(question: &Question) -> Vec<(acp::PermissionOption, Answer)> {
    use acp::PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};

    let option = acp::PermissionOption::new;
    let scope = tollgate_report::session_scope(question);
    let for_session = format!("Allow {scope} for the session");
    let mut choices = vec![
        (
            option("once".to_owned(), "Allow once".to_owned(), AllowOnce),
            Answer::Once(OPERATOR.into()),
        ),
        (
            option("session".into(), for_session, AllowAlways),
            Answer::ForSession(OPERATOR.into()),
        ),
    ];
    for (index, offer) in question.offers.iter().enumerate() {
        let name = match visible_line(offer).strip_prefix("allow ") {
            Some(rest) => format!("Allow {rest}"),
            None => visible_line(offer),
        };
        choices.push((
            option(format!("offer-{}", index + 1), name, AllowAlways),
            Answer::Offer(OPERATOR.into(), index),
        ));
    }
    choices.push((option("no".into(), "No".into(), RejectOnce), Answer::Denied));
    choices
}

fn in_full(question: &Question) -> Vec<acp::ToolCallContent> {
    let preview = code_block("text", &question.preview);
    vec![preview.into(), reasons(question)]
}

fn reasons(question: &Question) -> acp::ToolCallContent {
    let reasons = question.reasons.iter();
    let lines = reasons.map(|it| format!("layer {}: {}", it.layer, visible_line(&it.message)));
    code_block("text", &Vec::from_iter(lines).join("\n")).into()
}
