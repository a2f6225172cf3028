//! For a channel whose client calls tools itself, with no turn and no stored session.

use std::sync::Arc;

use tollgate_kernel::{Answer, Approver, Cancel, Engine, Question, Sender};

use crate::{Inbox, Route};

impl Inbox {
    /// The engine that the turns use.
    pub fn engine(&self) -> Arc<Engine> {
        Arc::clone(&self.agent.engine)
    }

    /// Whether this person's own client may be asked about their calls. It may if they could give
    /// the same answer on the console.
    pub fn answers_own_questions(&self, person: &Sender) -> bool {
        let goes_elsewhere = self.routing.channel.is_some() || self.routing.approver.is_some();
        !goes_elsewhere && self.roles().of(person).is_none() && self.check_approver(person).is_ok()
    }

    /// Puts a call's question to its own `client`. With none, or one that cannot ask, it goes to
    /// the approvers.
    pub fn ask_for_call(
        &self,
        session: &str,
        question: &Question,
        client: Option<&dyn Approver>,
        cancel: &Cancel,
    ) -> Answer {
        let asker = question.sender.identity();
        let answer = match client.map(|client| client.ask(question, cancel)) {
            Some(Answer::Once(_)) => Answer::Once(asker),
            Some(Answer::ForSession(_)) => Answer::ForSession(asker),
            Some(Answer::Offer(_, index)) => Answer::Offer(asker, index),
            None | Some(Answer::Nobody) => {
                let origin = Route::new(&question.sender.channel, session);
                self.ask(&origin, None, question, cancel)
            }
            Some(refusal) => refusal,
        };
        self.lease(session, question, answer)
    }

    /// Ends such a session's jobs, and takes away its private files.
    pub fn end_session(&self, session: &str) {
        self.open_sessions.end(session);
    }
}
