//! Tollgate's `http_get` and `http_request`, and the layer 3 guard for the hosts that they reach.

mod change;
mod credential;
mod fetch;
mod headers;
mod html;
mod policy;
mod rules;
mod settings;

use std::collections::BTreeSet;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
pub use settings::Settings;
use tollgate_kernel::{
    Action, Call, Cancel, Effect, Error, Kind, Layer, Output, Permit, Plan, Request, Risk, Spec,
    Toolset, Verdict,
};
use tollgate_schema::schema_of;
use tollgate_sink::{Class, Label, Sink, detail};
use tollgate_sync::{Flag, in_background};
use tollgate_text::Secrets;
use ureq::http::Method;
use url::Url;

use crate::change::Change;
use crate::credential::Credential;
use crate::fetch::{Fetcher, Page, UNKNOWN_OUTCOME};

const GET: &str = "http_get";
const REQUEST: &str = "http_request";
const HOST: Kind = Kind::new("host", 3);
/// How much of an error page is kept.
const MAX_ERROR_BYTES: usize = 2048;

/// The tools. Push this onto an engine both as a toolset and as a layer.
pub struct Http(Arc<Fetcher>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    url: String,
    offset: Option<usize>,
}

impl Http {
    /// The tools, with the system's name lookup.
    pub fn new(settings: &Settings, secrets: Secrets) -> Self {
        Self::with_lookup(settings, tollgate_hosts::system_lookup, secrets)
    }

    /// The tools, with another way to find a name's addresses. They are judged all the same.
    pub fn with_lookup(
        settings: &Settings,
        lookup: impl Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync + 'static,
        mut secrets: Secrets,
    ) -> Self {
        secrets.add(settings.secrets());
        Self(Arc::new(Fetcher {
            settings: settings.clone(),
            lookup: Box::new(lookup),
            secrets,
        }))
    }

    fn get(
        &self,
        url: &Url,
        label: Option<Label>,
        offset: usize,
        cancel: &Cancel,
    ) -> Result<Output, Error> {
        let first = url.clone();
        let page = self.exchange(cancel, "", move |it, cancel| {
            it.fetch(&first, label, cancel)
        })?;
        if page.status.is_success() {
            return self.show(&page, url, offset).map(Output::new);
        }
        let mut text = page.text;
        text.truncate(text.floor_char_boundary(MAX_ERROR_BYTES));
        let mut output = Output::new(text);
        output.error = Some(format!("HTTP {} from {}", page.status, page.url));
        Ok(output)
    }

    fn request(&self, change: &Change, cancel: &Cancel) -> Result<Output, Error> {
        let sent = change.clone();
        let reply = self.exchange(cancel, UNKNOWN_OUTCOME, move |it, cancel| {
            it.send(&sent, cancel)
        })?;
        Ok(change.output(reply, &self.0.settings))
    }

    /// Works on a thread of its own, so that the caller can give up during a lookup or a silence.
    /// `advice` ends the error of a timeout.
    fn exchange<T: Send + 'static>(
        &self,
        cancel: &Cancel,
        advice: &str,
        work: impl FnOnce(&Fetcher, &Cancel) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let timeout = self.0.settings.timeout();
        let timed = cancel.or_after(timeout);
        // A Ctrl-C is cleared for the next turn, so the thread gets a flag that stays set.
        let abandoned = Flag::default();
        let thread_cancel = timed.or_when(abandoned.clone());
        let fetcher = Arc::clone(&self.0);
        let done = in_background(&timed, move || work(&fetcher, &thread_cancel));
        abandoned.set();
        cancel.check()?;
        match timed.check().and(done).flatten() {
            Err(Error::TimedOut) => Err(Error::new(format!(
                "the page took over {} s (http.timeout_secs){advice}",
                timeout.as_secs()
            ))),
            done => done,
        }
    }

    /// The part of the page that starts at `offset`, with a notice of whatever was left out.
    fn show(&self, page: &Page, asked: &Url, offset: usize) -> Result<String, Error> {
        let settings = &self.0.settings;
        let text = &page.text;
        if offset > text.len() {
            return Err(Error::new(format!(
                "offset {offset} is past the end of the page's {} bytes",
                text.len()
            )));
        }
        let start = text.floor_char_boundary(offset);
        let end = text.ceil_char_boundary(start.saturating_add(settings.max_output_bytes()));
        let mut shown = if page.url == *asked {
            String::new()
        } else {
            format!("[redirected to {}]\n", page.url)
        };
        shown += text.get(start..end).unwrap_or_default();
        if end < text.len() {
            shown += &format!(
                "\n[{} bytes left out (http.max_output_bytes): go on with offset {end}]",
                text.len() - end
            );
        } else if page.cut {
            shown += &settings.download_notice();
        }
        Ok(shown)
    }
}

impl Toolset for Http {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        let credentials = self.0.settings.credentials.all().iter();
        let origins: BTreeSet<String> = credentials.map(Credential::origin_text).collect();
        let mut description = String::from("POST, PUT, PATCH or DELETE.");
        if !origins.is_empty() {
            let origins = Vec::from_iter(origins).join(", ");
            description += &format!(" Here and in {GET}, credentials are added for {origins}");
        }
        vec![
            Spec::new(GET, "Fetch a web page as text.", schema_of::<Args>()).read_only(),
            Spec::new(REQUEST, description, schema_of::<change::Args>()),
        ]
    }

    fn owns(&self, tool: &str) -> bool {
        [GET, REQUEST].contains(&tool)
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        let settings = &self.0.settings;
        if call.tool == REQUEST {
            let (change, sink) = Change::parse(call, settings)?;
            let target = format!("{} {}", change.method, change.url);
            let effect = Effect::new(HOST, change.action(), target);
            return Ok(Plan::new(Risk::Medium, vec![sink.attach(effect, change)]));
        }
        let url = policy::parse(&call.parse::<Args>()?.url, None)?;
        let class = if settings.has_credential(&url) {
            Class::SignedInFetch
        } else {
            Class::Fetch
        };
        let effect = Effect::new(HOST, Action::Read, url.as_str());
        let effect = settings.sink(class, &url).attach(effect, url);
        Ok(Plan::new(Risk::Low, vec![effect]))
    }

    fn preview(&self, call: &Call) -> Option<String> {
        let settings = &self.0.settings;
        if call.tool == REQUEST {
            let (change, _) = Change::parse(call, settings).ok()?;
            return Some(change.preview(settings));
        }
        let url = policy::parse(&call.parse::<Args>().ok()?.url, None).ok()?;
        Some(settings.request_line(&Method::GET, &url))
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        let mut effects = permit.effects().iter();
        let effect = effects.find(|it| it.kind == HOST).ok_or_else(no_url)?;
        if let Some(change) = detail(effect) {
            return self.request(change, cancel);
        }
        let args: Args = permit.call().parse()?;
        let label = Sink::of(effect).and_then(Sink::label);
        self.get(url_of(effect)?, label, args.offset.unwrap_or(0), cancel)
    }
}

impl Layer for Http {
    fn number(&self) -> u8 {
        3
    }

    fn guards(&self, kind: &Kind) -> bool {
        *kind == HOST
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        let mut reasons = Vec::new();
        for effect in request.effects_of(HOST) {
            reasons.extend(self.0.settings.objection(url_of(effect)?));
        }
        Ok(Verdict::Because(reasons))
    }
}

fn url_of(effect: &Effect) -> Result<&Url, Error> {
    let of_change = detail::<Change>(effect).map(|change| &change.url);
    of_change.or_else(|| detail(effect)).ok_or_else(no_url)
}

fn no_url() -> Error {
    Error::new("the call has no URL that was judged")
}
