//! Tollgate's `http_get` tool, and the layer 3 guard for the hosts that it reaches.

mod fetch;
mod html;
mod policy;
mod rules;
mod settings;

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
use tollgate_sink::{Class, Sink, detail};
use tollgate_sync::{Flag, in_background};
use tollgate_text::Secrets;
use url::Url;

use crate::fetch::{Fetcher, Page};

const NAME: &str = "http_get";
const HOST: Kind = Kind::new("host", 3);
/// How much of an error page is kept.
const MAX_ERROR_BYTES: usize = 2048;

/// The tool. Push it onto an engine both as a toolset and as a layer.
pub struct Http(Arc<Fetcher>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    url: String,
    offset: Option<usize>,
}

impl Http {
    /// The tool, with the system's name lookup.
    pub fn new(settings: &Settings, secrets: Secrets) -> Self {
        Self::with_lookup(settings, tollgate_hosts::system_lookup, secrets)
    }

    /// The tool, with another way to find a name's addresses. They are judged all the same.
    pub fn with_lookup(
        settings: &Settings,
        lookup: impl Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync + 'static,
        secrets: Secrets,
    ) -> Self {
        Self(Arc::new(Fetcher {
            settings: settings.clone(),
            lookup: Box::new(lookup),
            secrets,
        }))
    }

    /// Fetches on a thread of its own, so that the caller can give up during a lookup or a silence.
    fn fetch(&self, url: &Url, cancel: &Cancel) -> Result<Page, Error> {
        // A Ctrl-C is cleared for the next turn, so the thread gets a flag that stays set.
        let abandoned = Flag::default();
        let thread_cancel = cancel.or_when(abandoned.clone());
        let fetcher = Arc::clone(&self.0);
        let url = url.clone();
        let page = in_background(cancel, move || fetcher.fetch(&url, &thread_cancel));
        abandoned.set();
        cancel.check()?;
        page?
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
            shown += &format!(
                "\n[the download stopped at {} bytes (http.max_download_bytes)]",
                settings.max_download_bytes()
            );
        }
        Ok(shown)
    }
}

impl Toolset for Http {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        let schema = schema_of::<Args>();
        vec![Spec::new(NAME, "Fetch a web page as text.", schema).read_only()]
    }

    fn owns(&self, tool: &str) -> bool {
        tool == NAME
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        let url = policy::parse(&call.parse::<Args>()?.url, None)?;
        let effect = Effect::new(HOST, Action::Read, url.as_str());
        let sink = Sink::new(Class::Fetch)
            .to("url", url.as_str())
            .on_listed_host(self.0.settings.lists(&url));
        Ok(Plan::new(Risk::Low, vec![sink.attach(effect, url)]))
    }

    /// The URL as it will be sent, in which a look-alike name shows as punycode.
    fn preview(&self, call: &Call) -> Option<String> {
        let args: Args = call.parse().ok()?;
        let url = policy::parse(&args.url, None).ok()?;
        Some(format!("GET {url}"))
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        let url = permit
            .effects()
            .iter()
            .find_map(detail::<Url>)
            .ok_or_else(no_url)?;
        let timeout = self.0.settings.timeout();
        let page = self
            .fetch(url, &cancel.or_after(timeout))
            .map_err(|error| match error {
                Error::TimedOut if cancel.check().is_ok() => Error::new(format!(
                    "the page took over {} s (http.timeout_secs)",
                    timeout.as_secs()
                )),
                error => error,
            })?;
        if page.status.is_success() {
            let args: Args = permit.call().parse()?;
            let shown = self.show(&page, url, args.offset.unwrap_or(0))?;
            return Ok(Output::new(shown));
        }
        let mut text = page.text;
        text.truncate(text.floor_char_boundary(MAX_ERROR_BYTES));
        let mut output = Output::new(text);
        output.error = Some(format!("HTTP {} from {}", page.status, page.url));
        Ok(output)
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
            let url = detail(effect).ok_or_else(no_url)?;
            reasons.extend(self.0.settings.objection(url));
        }
        Ok(Verdict::Because(reasons))
    }
}

fn no_url() -> Error {
    Error::new("the call has no URL that was judged")
}
