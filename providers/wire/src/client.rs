//! Gets one reply from a server, however many requests that takes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use tollgate_kernel::{Call, Cancel, Error, Event, Message, Prompt, Reply};
use tollgate_sync::lock;

use crate::address::Address;
use crate::error::{Kind, MORE_CONTEXT, OLLAMA_CONTEXT, RequestError};
use crate::http::Http;
use crate::live_text::{LiveText, Show};
use crate::parse::{MAX_PARTS, text_at};
use crate::progress::Progress;
use crate::refused::Refused;
use crate::sizes::Sizes;
use crate::sse::{Item, Parser};
use crate::window::Window;
use crate::{Conversation, Dialect, Draft, Ending, Endpoint, Kept, binding, text_call, wording};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// A server that asks for more than this is reported, not waited for.
const MAX_WAIT: Duration = Duration::from_secs(120);
const MAX_ADAPTATIONS: u32 = 6;
const OLLAMA_PORT: u16 = 11434;
const QUOTED_CHARACTERS: usize = 400;
/// They are taken from well before the place where a long error body was cut.
const QUOTED_FROM_BYTES: usize = 16 << 10;
/// A shorter key is a placeholder, and would match ordinary words.
const MIN_KEY_BYTES: usize = 4;

/// An endpoint that speaks the dialect `D`.
pub struct Client<D> {
    dialect: D,
    endpoint: Endpoint,
    http: Arc<Http>,
    /// Marks the reasoning that this server and model may have back.
    origin: String,
    /// Set once the server has refused a request for its tools.
    tools_as_text: AtomicBool,
    /// Set once a reply has closed reasoning that it never opened.
    begins_in_reasoning: AtomicBool,
    refused: Mutex<Refused>,
    window: Mutex<Window>,
}

impl<D: Dialect> Client<D> {
    /// Checks the URL, the key and the proxy variables. It opens nothing.
    pub fn new(mut endpoint: Endpoint, dialect: D) -> Result<Self, Error> {
        endpoint.api_key = endpoint
            .api_key
            .map(|key| key.trim().to_owned())
            .filter(|key| !key.is_empty());
        let address = Address::new(&endpoint.base_url, D::PATH, D::ALWAYS_V1)?;
        let origin = format!("{address} {}", endpoint.model);
        let mut refused = Refused::default();
        refused.all_images = !endpoint.images;
        let mut window = Window::default();
        window.is_ollama = address.0.port_u16() == Some(OLLAMA_PORT);
        let http = Arc::new(Http::new(
            address,
            D::headers(endpoint.api_key.as_deref()),
            endpoint.timeout,
        )?);
        Ok(Self {
            dialect,
            endpoint,
            http,
            origin,
            tools_as_text: false.into(),
            begins_in_reasoning: false.into(),
            refused: refused.into(),
            window: window.into(),
        })
    }

    /// Does the work of [`Provider::context_window`](tollgate_kernel::Provider::context_window).
    /// It sends nothing, and knows nothing before the first reply.
    pub fn context_window(&self) -> Option<usize> {
        lock(&self.window).tokens
    }

    /// Does the work of [`Provider::complete`](tollgate_kernel::Provider::complete).
    pub fn complete(
        &self,
        prompt: &Prompt<'_>,
        show: Show<'_>,
        cancel: &Cancel,
    ) -> Result<Reply, Error> {
        let small_window = lock(&self.window).announcement();
        if let Some(tokens) = small_window {
            show(Event::Note(&format!(
                "the server keeps only {tokens} tokens of context. {OLLAMA_CONTEXT}"
            )));
        }
        let mut correction = Vec::new();
        let mut spent = 0;
        loop {
            let mut reply = self.send_with_retries(prompt, &correction, show, cancel)?;
            reply.tokens = reply.tokens.map(|tokens| tokens.saturating_add(spent));
            if !self.holds_back(&reply.text) {
                return Ok(reply);
            }
            let written = if reply.calls.is_empty() {
                text_call::parse(&reply.text, prompt.tools)
            } else {
                Ok(vec![])
            };
            let problem = match written {
                Ok(calls) => return Ok(release(reply, calls, show)),
                Err(problem) => self.quote(&problem),
            };
            if !correction.is_empty() {
                let fix = "Try a model that is better at calling tools (provider.model)";
                return Err(Error::new(format!(
                    "the model twice wrote a tool call that cannot run: {problem}. {fix}"
                )));
            }
            show(Event::Retrying(&format!(
                "the model wrote a tool call that cannot run: {problem}"
            )));
            let notice = format!(
                "That call did not run: {problem}. Reply with only {}, or answer.",
                text_call::FORM
            );
            spent = reply.tokens.unwrap_or(0);
            let attempt = Message::Assistant {
                text: reply.text,
                exchanges: Vec::new(),
                reasoning: reply.reasoning,
            };
            correction = vec![attempt, Message::Notice(notice)];
        }
    }

    /// Sends the prompt, with `more` after it, until there is a reply or no point in going on.
    fn send_with_retries(
        &self,
        prompt: &Prompt<'_>,
        more: &[Message],
        show: Show<'_>,
        cancel: &Cancel,
    ) -> Result<Reply, Error> {
        let mut retries = 0;
        let mut adaptations = 0;
        loop {
            cancel.check()?;
            let as_text = self.tools_as_text.load(Relaxed);
            let mut conversation = Conversation::new(prompt, more, &self.origin, as_text);
            lock(&self.refused).leave_out(&mut conversation);
            let binds = self.dialect.binds_reasoning(&self.endpoint);
            let prefix = binds.then(|| binding::drop_stale_reasoning(&mut conversation));
            let request = self.dialect.request(&self.endpoint, &conversation);
            let error = match self.receive(&request, &conversation, show, cancel) {
                Ok((mut reply, kept)) => {
                    let store = |data| Kept::store(data, &self.origin, prefix.as_deref());
                    reply.reasoning = kept.map(store);
                    return Ok(reply);
                }
                Err(error) => error,
            };
            cancel.check()?;
            if adaptations < MAX_ADAPTATIONS && self.adapt(&request, &conversation, &error, show) {
                adaptations += 1;
                show(Event::Retrying(
                    "the server wants the request in another form",
                ));
                continue;
            }
            let wait = self.retry_delay(&error, retries)?;
            show(Event::Retrying(&format!(
                "{}; trying again in {wait:.1?}",
                self.quote(&error.cause)
            )));
            tollgate_sync::sleep(wait, cancel)?;
            retries += 1;
        }
    }

    /// Changes later requests to meet the server's complaint. False if there is nothing to change.
    fn adapt(
        &self,
        request: &Value,
        conversation: &Conversation<'_>,
        error: &RequestError,
        show: Show<'_>,
    ) -> bool {
        match error.kind {
            Kind::ToolsRejected if self.endpoint.text_calls && request.get("tools").is_some() => {
                self.tools_as_text.store(true, Relaxed);
                true
            }
            Kind::ReasoningRejected => lock(&self.refused).add_reasoning(conversation),
            Kind::ImagesRejected | Kind::Rejected | Kind::ToolsRejected => {
                self.leave_out_images(conversation, error, show)
                    || self.dialect.adapt(request, &error.cause)
            }
            _ => false,
        }
    }

    fn leave_out_images(
        &self,
        conversation: &Conversation<'_>,
        error: &RequestError,
        show: Show<'_>,
    ) -> bool {
        let takes_none = error.kind == Kind::ImagesRejected;
        let blames_images =
            takes_none || wording::says(&error.cause.to_lowercase(), wording::ABOUT_IMAGES);
        if !blames_images || !lock(&self.refused).add_images(conversation) {
            return false;
        }
        lock(&self.refused).all_images |= takes_none;
        show(Event::Note(&format!(
            "the model gets a notice in the place of each image, since {}",
            self.quote(&error.cause)
        )));
        true
    }

    /// How long to wait before the next try, or the error to give up with.
    fn retry_delay(&self, error: &RequestError, retries: u32) -> Result<Duration, Error> {
        let describe = |fix: &str| {
            let text = format!(
                "{}: {}. {fix}",
                self.http.address,
                self.quote(&error.cause).trim_end_matches('.')
            );
            text.trim_end().to_owned()
        };
        let asked = error.wait.unwrap_or_default();
        let fix = match error.kind {
            Kind::ContextFull => return Err(Error::ContextFull(describe(error.fix))),
            Kind::Declined => return Err(Error::Declined(self.quote(&error.cause))),
            Kind::Permanent
            | Kind::Rejected
            | Kind::ToolsRejected
            | Kind::ImagesRejected
            | Kind::ReasoningRejected => error.fix.into(),
            // At first, most likely a wrong address; after another error, a server that is
            // restarting.
            Kind::Unreachable if retries == 0 || retries >= self.endpoint.max_retries => {
                error.fix.into()
            }
            _ if asked > MAX_WAIT => format!(
                "It asks for a wait of {} seconds; try again then",
                asked.as_secs()
            ),
            _ if retries >= self.endpoint.max_retries => {
                format!(
                    "Gave up after try {} (provider.max_retries); try again later",
                    retries.saturating_add(1)
                )
            }
            _ => return Ok(backoff(retries, asked)),
        };
        Err(Error::Failed(describe(&fix)))
    }

    /// One request, with its text shown as it arrives. Gives the reply and its reasoning.
    fn receive(
        &self,
        request: &Value,
        conversation: &Conversation<'_>,
        show: Show<'_>,
        cancel: &Cancel,
    ) -> Result<(Reply, Option<Value>), RequestError> {
        let mut text = LiveText::new(
            show,
            self.endpoint.text_calls,
            self.begins_in_reasoning.load(Relaxed),
        );
        let draft = self.read(request, &mut text, cancel)?;
        let ending = draft.ending();
        let (mut reply, kept) = accept(draft)?.finish()?;
        self.begins_in_reasoning
            .fetch_or(text.began_in_reasoning(), Relaxed);
        reply.text = text.finish(reply.cut_off);
        if let Some(window) = self.overflow(conversation, &reply, cancel) {
            show(Event::Retrying(
                "the server cut the prompt, so its reply is void",
            ));
            let cause = format!("the server cuts a prompt to {window} tokens");
            return Err(RequestError::new(Kind::ContextFull, cause, OLLAMA_CONTEXT));
        }
        if reply.cut_off && reply.calls.is_empty() && reply.text.trim().is_empty() {
            return Err(self.no_room_to_answer(ending, &reply));
        }
        Ok((reply, kept))
    }

    /// The size of the server's window, if it has cut this prompt to that without saying so.
    fn overflow(
        &self,
        conversation: &Conversation<'_>,
        reply: &Reply,
        cancel: &Cancel,
    ) -> Option<usize> {
        // A hosted service refuses what is too long.
        if self.http.address.is_https() && !lock(&self.window).is_ollama {
            return None;
        }
        let sizes = Sizes::new(conversation, reply.input_tokens);
        let known = self.context_window();
        if lock(&self.window).should_ask(&sizes) {
            let loaded = self.http.look_up("/api/ps", cancel).unwrap_or_default();
            lock(&self.window).learn(&loaded, &self.endpoint.model);
        }
        lock(&self.window).overflow(sizes, known)
    }

    /// The error for a reply that was cut off before it had any text or call.
    fn no_room_to_answer(&self, ending: Option<Ending>, reply: &Reply) -> RequestError {
        let used = reply.tokens.unwrap_or(0);
        let fills = |window: usize| used >= window as u64;
        if ending == Some(Ending::WindowFull) || self.context_window().is_some_and(fills) {
            let cause = "the context window filled up before the model answered";
            return RequestError::new(Kind::ContextFull, cause, MORE_CONTEXT);
        }
        RequestError::new(
            Kind::Permanent,
            "the model used up its output limit (max_tokens) on thinking, before it answered",
            "Raise provider.max_output_tokens, or ask for a smaller step",
        )
    }

    /// Reads events until the reply has ended.
    fn read(
        &self,
        request: &Value,
        text: &mut LiveText<'_>,
        cancel: &Cancel,
    ) -> Result<D::Draft, RequestError> {
        let mut progress = Progress::start(&self.endpoint, cancel);
        let mut body = self.http.post(request.to_string())?;
        let mut parser = Parser::default();
        let mut draft = D::Draft::default();
        loop {
            let mut items = Vec::new();
            let ended = match body.next(progress.deadline()) {
                Ok(bytes) => parser.push(&bytes, &mut items).map(|()| bytes.is_empty()),
                Err(error) => Err(progress.explain(error)),
            };
            for item in items {
                let Item::Event(event) = item else {
                    return Ok(draft);
                };
                if let Some(error) = RequestError::in_event(&event) {
                    return Err(error);
                }
                if text_at(&event, "/system_fingerprint") == "fp_ollama" {
                    lock(&self.window).is_ollama = true;
                }
                let last = draft.take(&event)?;
                if draft.parts() > MAX_PARTS {
                    return Err(RequestError::too_large(format_args!(
                        "over {MAX_PARTS} calls or blocks in one reply"
                    )));
                }
                progress.note(&event);
                text.update(draft.text());
                if last {
                    return Ok(draft);
                }
            }
            match ended {
                Ok(false) => {}
                // Only the count of tokens can follow the ending.
                _ if draft.ending().is_some() && cancel.check().is_ok() => return Ok(draft),
                Ok(true) => return Err(parser.unfinished()),
                Err(error) => return Err(error),
            }
        }
    }

    fn holds_back(&self, text: &str) -> bool {
        self.endpoint.text_calls && text_call::may_start(text)
    }

    /// A server's words as one short line, without the key or any other secret.
    fn quote(&self, text: &str) -> String {
        let mut text = text.to_owned();
        if let Some(key) = self
            .endpoint
            .api_key
            .as_deref()
            .filter(|key| key.len() >= MIN_KEY_BYTES)
        {
            text = text
                .replace(key, "[redacted]")
                .replace(&key.replace('/', "\\/"), "[redacted]");
        }
        let text = self
            .endpoint
            .secrets
            .redact_part(text.as_bytes(), 0..text.len().min(QUOTED_FROM_BYTES));
        let text = String::from_utf8_lossy(&text);
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        tollgate_text::visible_line(&line.chars().take(QUOTED_CHARACTERS).collect::<String>())
    }
}

/// Doubles with each retry, is at least what the server `asked` for, and has random jitter added.
fn backoff(retries: u32, asked: Duration) -> Duration {
    let factor = 2_u32.saturating_pow(retries);
    let delay = FIRST_WAIT.saturating_mul(factor).min(MAX_BACKOFF);
    let jitter = delay.mul_f64(fastrand::f64() / 2.0);
    asked.max(delay) + jitter
}

fn accept<D: Draft>(draft: D) -> Result<D, RequestError> {
    match draft.ending() {
        Some(Ending::Broken) => Err(RequestError::new(
            Kind::Transient,
            "the server failed in the middle of the reply",
            "",
        )),
        Some(Ending::Filtered) => {
            let cause = match draft.refusal() {
                "" => "the service's content filter stopped the reply",
                words => words,
            };
            Err(RequestError::new(Kind::Declined, cause, ""))
        }
        _ => Ok(draft),
    }
}

/// Text that was held back becomes the calls that it spells, or else is shown after all.
fn release(mut reply: Reply, calls: Vec<Call>, show: Show<'_>) -> Reply {
    if !calls.is_empty() {
        reply.text.clear();
        reply.calls = calls;
    } else if !reply.text.is_empty() {
        show(Event::Text(&reply.text));
    }
    reply
}
