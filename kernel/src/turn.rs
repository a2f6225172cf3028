//! The agent loop.

use crate::{
    Agent, Block, Call, Cancel, Channel, Error, Event, Exchange, Message, Notice, Record, Reply,
    Report, Session, Source, Spec, Step,
};

const MAX_PARALLEL_CALLS: usize = 8;

impl Agent {
    /// Answers the user's words. However it ends, the report says what ran.
    pub fn turn(
        &self,
        session: &mut Session,
        prompt: &str,
        channel: &dyn Channel,
        cancel: &Cancel,
    ) -> Report {
        let message = vec![Block::text(prompt, Source::User)];
        self.turn_with(session, message, channel, cancel)
    }

    /// The same for a message that also holds pictures or outside text. With an empty message,
    /// the last turn goes on where it stopped.
    pub fn turn_with(
        &self,
        session: &mut Session,
        message: Vec<Block>,
        channel: &dyn Channel,
        cancel: &Cancel,
    ) -> Report {
        if !message.is_empty() {
            self.context.add_message(session, message);
            session.turn += 1;
        }
        let mut turn = Turn {
            agent: self,
            session,
            channel,
            cancel,
            report: Report::default(),
            tools: Vec::new(),
            steps: 0,
        };
        let result = turn.run();
        turn.close(result)
    }
}

struct Turn<'a> {
    agent: &'a Agent,
    session: &'a mut Session,
    channel: &'a dyn Channel,
    cancel: &'a Cancel,
    report: Report,
    tools: Vec<Spec>,
    steps: u32,
}

impl Turn<'_> {
    /// Asks the model and runs its calls, until it gives an answer that stands.
    fn run(&mut self) -> Result<(), Error> {
        self.admit_sender()?;
        self.tools = self.agent.engine.specs(self.cancel);
        loop {
            let reply = self.ask_model()?;
            self.add_to_transcript(&reply)?;
            if reply.calls.is_empty() {
                let Some(correction) = self.review(&reply.text) else {
                    return self.accept(reply);
                };
                self.send_back(correction);
            } else {
                self.run_calls(&reply.calls)?;
            }
            self.check_limits()?;
            self.admit_sender()?;
        }
    }

    fn close(mut self, result: Result<(), Error>) -> Report {
        if let Err(mut error) = result {
            // A message that got no reply would otherwise be carried out along with the next.
            self.session
                .transcript
                .pop_if(|last| matches!(last, Message::User(_)));
            self.agent.engine.redactor.redact_error(&mut error);
            self.report.error = Some(error);
        }
        self.report
    }

    fn admit_sender(&self) -> Result<(), Error> {
        self.agent.engine.admit(&self.session.sender)
    }

    fn ask_model(&mut self) -> Result<Reply, Error> {
        let mut reply = self.agent.context.ask(Step {
            agent: self.agent,
            session: self.session,
            tools: &self.tools,
            channel: self.channel,
            cancel: self.cancel,
        })?;
        self.steps += 1;
        self.report.tokens = self.report.tokens.saturating_add(reply.tokens.unwrap_or(0));
        reply.text = self.agent.engine.redactor.redact(&reply.text);
        Ok(reply)
    }

    /// Saves the calls before they run, so that a crash leaves each with an unknown outcome.
    fn add_to_transcript(&mut self, reply: &Reply) -> Result<(), Error> {
        let unfinished = |call: &Call| Exchange {
            call: call.clone(),
            result: vec![self.notice(Notice::OutcomeUnknown)],
            ok: false,
        };
        let message = Message::Assistant {
            text: reply.text.clone(),
            exchanges: reply.calls.iter().map(unfinished).collect(),
            reasoning: reply.reasoning.clone(),
        };
        self.session.transcript.push(message);
        self.save()
    }

    /// Once the turn has to stop, the remaining calls are answered without being run.
    fn run_calls(&mut self, calls: &[Call]) -> Result<(), Error> {
        let engine = &self.agent.engine;
        let batches = calls
            .chunk_by(|one, next| engine.only_reads(one) && engine.only_reads(next))
            .flat_map(|reads| reads.chunks(MAX_PARALLEL_CALLS));
        let mut status = Ok(());
        for batch in batches {
            status = status.and_then(|()| self.cancel.check());
            if status.is_ok() {
                status = self.run_batch(batch);
            } else {
                for call in batch {
                    self.set_result(call, vec![self.notice(Notice::NotRun)], false);
                }
            }
            self.save()?;
        }
        status
    }

    /// Authorizes the calls in order, runs them side by side, and commits them in order.
    fn run_batch(&mut self, calls: &[Call]) -> Result<(), Error> {
        let engine = &self.agent.engine;
        let mut decided = Vec::new();
        for call in calls {
            let attempt = engine.receive(self.session, call, self.cancel);
            self.channel.show(Event::Calling(&attempt.record));
            decided.push(engine.decide(self.session, attempt, self.channel, self.cancel));
        }
        let finished = engine.execute_all(decided, self.channel, self.cancel);
        let mut status = Ok(());
        for (call, finished) in calls.iter().zip(finished) {
            let record = engine.commit(self.session, finished);
            self.channel.show(Event::Called(&record));
            status = status.and(self.add_result(call, record));
        }
        status
    }

    fn add_result(&mut self, call: &Call, record: Record) -> Result<(), Error> {
        let ok = record.ok();
        self.report.add_call(record);
        let feedback = &self.agent.feedback;
        self.set_result(call, feedback.result(&self.report, &self.tools), ok);
        feedback.check_progress(&self.report, &self.tools)
    }

    fn set_result(&mut self, call: &Call, result: Vec<Block>, ok: bool) {
        if let Some(Message::Assistant { exchanges, .. }) = self.session.transcript.last_mut()
            && let Some(exchange) = exchanges
                .iter_mut()
                .find(|exchange| exchange.call.id == call.id)
        {
            exchange.result = result;
            exchange.ok = ok;
        }
    }

    /// Checks an answer, and returns what to tell the model if it gets another try.
    fn review(&mut self, answer: &str) -> Option<String> {
        if let Some(reviewer) = &self.agent.reviewer {
            self.report.review = reviewer.review(answer, self.session);
        }
        // With no step left, the answer stands as it is.
        self.check_limits().ok()?;
        self.agent.feedback.correction(answer, &self.report)
    }

    fn send_back(&mut self, correction: String) {
        let review = std::mem::take(&mut self.report.review);
        self.channel.show(Event::Correcting(&review.unverified));
        self.report.sent_back.push(review);
        self.session.transcript.push(Message::Notice(correction));
    }

    fn accept(&mut self, reply: Reply) -> Result<(), Error> {
        if reply.text.trim().is_empty() {
            return Err(Error::EmptyReply);
        }
        self.report.answer = reply.text;
        self.report.cut_off = reply.cut_off;
        Ok(())
    }

    fn check_limits(&self) -> Result<(), Error> {
        let limits = self.agent.limits;
        if self.report.tokens >= limits.max_tokens {
            return Err(Error::TokenLimit(limits.max_tokens));
        }
        if self.steps >= limits.max_steps {
            return Err(Error::StepLimit(limits.max_steps));
        }
        Ok(())
    }

    fn notice(&self, notice: Notice) -> Block {
        Block::text(self.agent.feedback.notice(notice), Source::Runtime)
    }

    fn save(&self) -> Result<(), Error> {
        match &self.agent.store {
            Some(store) => store.save(self.session),
            None => Ok(()),
        }
    }
}
