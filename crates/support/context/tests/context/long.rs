//! Turns that outgrow the window, on a server that counts tokens and caches prompts.

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use serde_json::json;
use tollgate_context::{Clock, Compacting, Guidance, LocalTime, compact, is_summary_request};
use tollgate_kernel::*;
use tollgate_text::{Secrets, text_of};

use crate::parts::{NOTE, call, calls, engine, pass, says, session};

const TASK: &str = "Find the needle.";
const SECRET: &str = "sk-12345678s";

/// Reads `steps` results of `bytes` each, and then answers.
#[derive(Default)]
struct Server {
    steps: usize,
    bytes: usize,
    bytes_per_token: usize,
    /// In tokens.
    window: Option<usize>,
    states_window: bool,
    fails_summaries: bool,
    declines: Option<&'static str>,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    /// The prompts that were answered, but for summaries.
    prompts: Vec<Vec<Message>>,
    refused: Vec<String>,
    summaries: usize,
    last: String,
    input: u64,
    cached: u64,
}

impl Server {
    fn new(steps: usize, bytes: usize) -> Self {
        Self {
            steps,
            bytes,
            bytes_per_token: 4,
            ..Self::default()
        }
    }

    fn last_prompt(&self) -> Vec<Message> {
        self.log.lock().unwrap().prompts.last().unwrap().clone()
    }
}

impl Provider for Server {
    fn complete(
        &self,
        prompt: &Prompt<'_>,
        _: &dyn Fn(Event<'_>),
        _: &Cancel,
    ) -> Result<Reply, Error> {
        let mut log = self.log.lock().unwrap();
        let text = json!(prompt.messages).to_string();
        let tokens = text.len() / self.bytes_per_token;
        if self.window.is_some_and(|window| tokens > window) {
            assert!(!log.refused.contains(&text), "a refused request came again");
            log.refused.push(text);
            return Err(Error::ContextFull("too long".into()));
        }
        if self.declines.is_some_and(|word| text.contains(word)) {
            return Err(Error::Declined("refusal".into()));
        }
        let mut reply = if is_summary_request(prompt) {
            log.summaries += 1;
            if self.fails_summaries {
                return Err(Error::new("overloaded"));
            }
            says(&format!("Half is read. The key is {SECRET}."))
        } else {
            log.prompts.push(prompt.messages.to_vec());
            let step = log.prompts.len();
            let args = json!({ "text": format!("{step:09} "), "times": self.bytes / 10 });
            if step > self.steps {
                says("Done.")
            } else {
                calls([Call::new("echo", args)])
            }
        };
        // A prompt is read from the cache only if all of the one before is its start.
        let start = log.last.strip_suffix(']').unwrap_or_default();
        let cached = if text.starts_with(start) {
            start.len()
        } else {
            0
        };
        reply.input_tokens = tokens as u64;
        reply.cached_tokens = (cached / self.bytes_per_token) as u64;
        reply.tokens = Some(reply.input_tokens);
        log.input += reply.input_tokens;
        log.cached += reply.cached_tokens;
        log.last = text;
        Ok(reply)
    }

    fn context_window(&self) -> Option<usize> {
        self.window.filter(|_| self.states_window)
    }
}

/// Notes what it is shown, and says `input` before the request with that number.
#[derive(Default)]
struct Person {
    input: Option<(usize, String)>,
    requests: Mutex<usize>,
    replies: Mutex<usize>,
    notes: Mutex<Vec<String>>,
}

impl Approver for Person {
    fn ask(&self, _: &Question, _: &Cancel) -> Answer {
        Answer::Nobody
    }
}

impl Channel for Person {
    fn show(&self, event: Event<'_>) {
        match event {
            Event::Note(note) => self.notes.lock().unwrap().push(note.into()),
            Event::Replied(_) => *self.replies.lock().unwrap() += 1,
            _ => {}
        }
    }

    fn take_input(&self) -> Vec<Block> {
        let mut requests = self.requests.lock().unwrap();
        *requests += 1;
        let input = self.input.iter().filter(|(when, _)| *when == *requests);
        Vec::from_iter(input.map(|(_, text)| Block::text(text, Source::User)))
    }
}

struct Rig {
    agent: Agent,
    server: Arc<Server>,
    session: Session,
    person: Person,
}

impl Rig {
    fn new(server: Server, context_tokens: usize) -> Self {
        let server = Arc::new(server);
        let secrets = Secrets::new([SECRET.into()]);
        let mut engine = engine([pass(3)]).0;
        engine.redactor = Arc::new(secrets.clone());
        let context = Arc::new(Compacting::new(secrets));
        let guidance = Arc::new(Guidance::default());
        let mut agent = Agent::new(
            Arc::new(engine),
            server.clone(),
            context,
            guidance,
            tollgate_context::DEFAULT_LIMITS,
        );
        agent.limits.context_tokens = context_tokens;
        Self {
            agent,
            server,
            session: session(),
            person: Person::default(),
        }
    }

    fn turn(&mut self, prompt: &str) -> Report {
        (self.agent).turn(&mut self.session, prompt, &self.person, &Cancel::default())
    }

    fn go_on(&mut self) -> Report {
        (self.agent).turn_with(&mut self.session, vec![], &self.person, &Cancel::default())
    }

    fn notes(&self) -> Vec<String> {
        self.person.notes.lock().unwrap().clone()
    }
}

fn said_by(source: Source, messages: &[Message]) -> Vec<String> {
    let blocks = messages.iter().flat_map(|message| match message {
        Message::User(blocks) => blocks.as_slice(),
        _ => &[],
    });
    let chosen = blocks.filter(|block| block.source == source);
    Vec::from_iter(chosen.map(|block| text_of(std::slice::from_ref(block))))
}

#[test]
fn a_long_turn_is_mostly_cached_and_keeps_the_users_words_and_the_ledger() {
    let mut rig = Rig::new(Server::new(300, 1_000), 25_000);
    rig.person.input = Some((5, format!("Skip b.txt, {SECRET}.")));
    let report = rig.turn(TASK);
    assert_eq!(report.answer, "Done.");
    assert_eq!(rig.session.records().count(), 300);
    assert!(rig.session.outside_text);

    let last = rig.server.last_prompt();
    assert_eq!(
        said_by(Source::User, &last),
        [TASK, "Skip b.txt, [redacted]."]
    );
    let summary = said_by(Source::Summary, &last);
    assert_eq!(summary, ["Half is read. The key is [redacted]."]);

    let log = rig.server.log.lock().unwrap();
    assert!(
        log.cached * 10 >= log.input * 9,
        "{} of {}",
        log.cached,
        log.input
    );
    let rewrites = log
        .prompts
        .windows(2)
        .filter(|two| !two[1].starts_with(&two[0]));
    assert_eq!(rewrites.count(), rig.notes().len());
    assert!((2..10).contains(&rig.notes().len()), "{:?}", rig.notes());
    assert_eq!(*rig.person.replies.lock().unwrap(), 301 + log.summaries);
    let cost = log.input - log.cached + log.cached / 10;
    assert!(
        report.tokens.abs_diff(cost) < 400,
        "{} {cost}",
        report.tokens
    );
}

#[test]
fn no_summary_is_asked_for_while_clearing_is_enough() {
    let mut rig = Rig::new(Server::new(40, 10_000), 100_000);
    assert_eq!(rig.turn(TASK).answer, "Done.");
    assert_eq!(rig.server.log.lock().unwrap().summaries, 0);
    assert!(rig.notes()[0].ends_with("old tool output was cleared."));
    let first = text_of(&rig.server.last_prompt()[1].exchanges()[0].result);
    assert!(first.contains("was cleared") && first.contains("[receipt: "));
}

#[test]
fn a_summary_that_fails_does_not_end_the_task() {
    let mut server = Server::new(60, 1_000);
    server.fails_summaries = true;
    let mut rig = Rig::new(server, 6_000);
    assert_eq!(rig.turn(TASK).answer, "Done.");
    let last = rig.server.last_prompt();
    assert_eq!(said_by(Source::User, &last), [TASK]);
    assert!(said_by(Source::Summary, &last)[0].contains("- ran: echo"));
    assert!(rig.notes().concat().contains("no summary (overloaded)"));
}

#[test]
fn a_stated_window_and_real_counts_keep_every_request_within_the_window() {
    let mut server = Server::new(60, 1_000);
    server.window = Some(10_000);
    server.states_window = true;
    server.bytes_per_token = 1;
    let mut rig = Rig::new(server, 100_000);
    assert_eq!(rig.turn(TASK).answer, "Done.");
    assert_eq!(rig.server.log.lock().unwrap().refused.len(), 0);
}

#[test]
fn a_window_that_was_found_by_a_refusal_is_remembered() {
    let mut server = Server::new(100, 2_000);
    server.window = Some(8_000);
    let mut rig = Rig::new(server, 100_000);
    assert_eq!(rig.turn(TASK).answer, "Done.");
    assert_eq!(rig.server.log.lock().unwrap().refused.len(), 1);
    assert!(rig.notes().len() > 3);
}

#[test]
fn a_message_that_can_never_fit_costs_none_of_the_history() {
    let mut server = Server::new(5, 2_000);
    server.window = Some(8_000);
    let mut rig = Rig::new(server, 100_000);
    rig.turn(TASK);
    let before = rig.session.transcript.clone();
    let report = rig.turn(&"x".repeat(50_000));
    assert!(matches!(report.error, Some(Error::ContextFull(_))));
    assert_eq!(rig.session.transcript, before);
    assert_eq!(rig.turn("And now?").answer, "Done.");
    assert!(rig.server.last_prompt().starts_with(&before));
}

#[test]
fn a_long_conversation_stays_small_and_keeps_its_first_and_latest_messages() {
    let mut rig = Rig::new(Server::new(0, 0), 4_000);
    rig.turn(TASK);
    for number in 0..400 {
        rig.turn(&format!("Question {number}"));
        assert!(rig.session.transcript.len() < 200);
    }
    let said = said_by(Source::User, &rig.server.last_prompt());
    assert!(said[0] == TASK && said.ends_with(&["Question 398".into(), "Question 399".into()]));
    assert!(rig.notes().len() < 12);
}

#[test]
fn what_the_model_declined_to_read_is_taken_out() {
    let mut server = Server::new(3, 100);
    server.declines = Some("000000003 000000003");
    let mut rig = Rig::new(server, 100_000);
    assert!(matches!(rig.turn(TASK).error, Some(Error::Declined(_))));
    assert!(rig.notes()[0].contains("Took the last tool output out of the history"));
    assert_eq!(rig.turn("Try another way.").answer, "Done.");
    assert!(
        json!(rig.server.last_prompt())
            .to_string()
            .contains("000000002 000000002")
    );

    assert!(rig.turn("000000003 000000003").error.is_some());
    assert!(rig.notes()[1].contains("Took your last message out"));
    assert_eq!(rig.turn("Never mind.").answer, "Done.");
}

#[test]
fn a_paused_turn_goes_on_where_it_stopped() {
    let mut rig = Rig::new(Server::new(5, 100), 100_000);
    assert!(rig.go_on().error.is_some());
    rig.agent.limits.max_steps = 3;
    let paused = rig.turn(TASK);
    assert!(tollgate_report::is_paused(&paused));
    assert!(tollgate_report::answer(&paused).contains("`tollgate run --continue`"));
    assert_eq!(rig.go_on().answer, "Done.");
    assert_eq!((rig.session.turn, rig.session.records().count()), (1, 5));
}

#[test]
fn compacting_by_hand_leaves_the_users_words_a_summary_and_the_last_answer() {
    let mut rig = Rig::new(Server::new(5, 1_000), 100_000);
    let by_hand =
        |rig: &mut Rig| compact(&rig.agent, &mut rig.session, &Nobody, &Cancel::default()).unwrap();
    assert_eq!(by_hand(&mut rig), "There is nothing to compact yet.");
    rig.turn(TASK);
    assert!(by_hand(&mut rig).ends_with("earlier steps were summarised."));
    let transcript = &rig.session.transcript;
    assert_eq!(said_by(Source::User, transcript), [TASK]);
    assert_eq!(said_by(Source::Summary, transcript).len(), 1);
    assert_eq!(
        transcript[2..],
        [Message::Assistant {
            text: "Done.".into(),
            exchanges: Vec::new(),
            reasoning: None
        }]
    );
    assert!(rig.session.outside_text && rig.session.records().count() == 5);
}

#[test]
fn the_time_is_told_at_the_end_of_the_history_once_it_has_moved_on() {
    let hours = Arc::new(Mutex::new(23));
    let source = hours.clone();
    let clock = Clock::new(move || {
        let hours = *source.lock().unwrap();
        LocalTime {
            seconds: hours * 3600,
            date: format!("day {}", hours / 24),
            time: format!("{}:00", hours % 24),
            zone: "UTC".into(),
        }
    });
    assert!(clock.statement().contains("today is day 0 (time zone UTC)"));
    let mut rig = Rig::new(Server::new(3, 100), 100_000);
    rig.agent.context = Arc::new(Compacting::new(Secrets::default()).with_clock(clock));
    rig.agent.limits.max_steps = 1;
    rig.turn(TASK);
    *hours.lock().unwrap() = 25;
    rig.agent.limits.max_steps = 10;
    rig.go_on();
    *hours.lock().unwrap() = 30;
    rig.turn("What time is it?");

    let last = json!(rig.server.last_prompt()).to_string();
    assert_eq!(last.matches("The time is now").count(), 2);
    assert!(last.contains("now 1:00 on day 1") && last.contains("now 6:00 on day 1"));
    let log = rig.server.log.lock().unwrap();
    assert!(
        log.prompts
            .windows(2)
            .all(|two| two[1].starts_with(&two[0]))
    );
}

/// Each of three calls waits for all to have begun, and then for the next one to have ended.
#[derive(Default)]
struct Rendezvous {
    arrivals: Mutex<u64>,
    changed: Condvar,
}

impl Toolset for Rendezvous {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        vec![Spec::new("meet", "", json!({ "type": "object" })).read_only()]
    }

    fn owns(&self, tool: &str) -> bool {
        tool == "meet"
    }

    fn plan(&self, _: &Call) -> Result<Plan, Error> {
        Ok(Plan::new(
            Risk::Low,
            vec![Effect::new(NOTE, Action::Read, "")],
        ))
    }

    fn run(&self, permit: Permit<'_>, _: &Cancel) -> Result<Output, Error> {
        let name = permit.call().args["text"].as_str().unwrap();
        let my_turn = 5 - name.parse::<u64>().unwrap();
        let mut arrivals = self.arrivals.lock().unwrap();
        *arrivals += 1;
        self.changed.notify_all();
        // The limit only turns a hang into a failure.
        let limit = Duration::from_secs(60);
        let waited = (self.changed).wait_timeout_while(arrivals, limit, |count| *count < my_turn);
        let (mut arrivals, wait) = waited.unwrap();
        assert!(!wait.timed_out(), "the calls did not overlap");
        *arrivals += 1;
        self.changed.notify_all();
        Ok(Output::new(name))
    }
}

#[test]
fn the_reads_of_one_reply_overlap_and_their_results_keep_their_order() {
    let (mut agent, model, _) = crate::agent(crate::parts::Model::new([
        calls(["0", "1", "2"].map(|name| call("meet", name))),
        says("Done."),
    ]));
    let toolsets = &mut Arc::get_mut(&mut agent.engine).unwrap().toolsets;
    toolsets.push(Arc::new(Rendezvous::default()));
    let mut session = session();
    crate::turn(&agent, &mut session);
    let sent = crate::exchanges(&model.last_seen());
    let results = Vec::from_iter(sent.iter().map(|one| text_of(&one.result[..1])));
    assert_eq!(results, ["0", "1", "2"]);
    assert!(session.records().map(|one| &one.value).eq(&results));
}
