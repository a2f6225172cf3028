//! One node: connects when it must, applies the policy, and makes calls.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rmcp::model::{CallToolRequestParams, CallToolResult, RequestMetaObject, Tool};
use tollgate_kernel::{Answer, Call, Cancel, Error, Output, Redactor, Spec};
use tollgate_sync::{Notifier, lock, wait_for};
use tollgate_text::{Clip, Secrets};

use crate::confinement::{Confine, Confinement};
use crate::connection::Connection;
use crate::pins::{Pinned, Pins};
use crate::policy::{Policy, Refusal};
use crate::process::Process;
use crate::settings::NodeSettings;
use crate::{command, listing, offer, rules, schema};

/// After a failed start a node is left alone for this many times as long as the attempt took, up to
/// a limit.
const BACKOFF_FACTOR: u32 = 4;
const MAX_BACKOFF: Duration = Duration::from_secs(60);

pub(crate) struct Node {
    pub(crate) name: String,
    pub(crate) settings: NodeSettings,
    pub(crate) policy: Policy,
    pub(crate) pinned: Pinned,
    pub(crate) folder: PathBuf,
    pub(crate) secrets: Secrets,
    /// Without one, it has the user's rights.
    pub(crate) confinement: Option<Arc<dyn Confinement>>,
    /// Set while the node is asked for its tools, so that it is started only once.
    is_listing: AtomicBool,
    outage: Mutex<Option<Outage>>,
    /// Held only for an instant, so that `halt` never waits.
    connection: Mutex<Option<Arc<Connection>>>,
    processes: Mutex<Vec<Arc<Process>>>,
    halts: Arc<AtomicU64>,
    /// Tells of each halt, and of the end of each listing.
    changed: Notifier,
}

struct Outage {
    error: Error,
    until: Instant,
}

/// The right to ask a node for its tools. Unlike for a mutex, the wait for it can be cancelled.
struct ListingGuard<'a>(&'a Node);

impl Drop for ListingGuard<'_> {
    fn drop(&mut self) {
        self.0.is_listing.store(false, Ordering::SeqCst);
        self.0.changed.notify();
    }
}

impl Node {
    pub(crate) fn new(
        name: &str,
        settings: &NodeSettings,
        folder: PathBuf,
        mut secrets: Secrets,
        pins: Arc<Pins>,
        warn: fn(&str),
        confine: Confine<'_>,
    ) -> Result<Self, Error> {
        settings.validate(name)?;
        secrets.add(command::secrets(settings));
        Ok(Self {
            name: name.into(),
            settings: settings.clone(),
            policy: settings.policy(),
            pinned: Pinned::new(name, pins, secrets.clone(), warn),
            folder,
            secrets,
            confinement: settings.grants(name).map(confine).transpose()?.flatten(),
            is_listing: AtomicBool::new(false),
            outage: Mutex::default(),
            connection: Mutex::default(),
            processes: Mutex::default(),
            halts: Arc::default(),
            changed: Notifier::default(),
        })
    }

    /// The command that `tool` stands for, if it is one of this node's.
    pub(crate) fn command<'a>(&'a self, tool: &'a str) -> Option<&'a str> {
        let plain = tool.strip_prefix(&self.name)?.strip_prefix("__")?;
        let mut named = self.settings.named().map(|(_, command)| command.as_str());
        Some(
            named
                .find(|command| offer::name(&self.name, command) == tool)
                .unwrap_or(plain),
        )
    }

    /// The tools that the policy allows now, as they are pinned.
    pub(crate) fn specs(&self, cancel: &Cancel) -> Result<Vec<Spec>, Error> {
        if self.policy.allowlist().is_empty() {
            return Ok(Vec::new());
        }
        let (_, tools) = self.declared(cancel)?;
        self.pinned.pin_once(&tools)?;
        // In the allowlist's order: a name declared twice is shown once, and the prompt stays the
        // same.
        let mut specs = Vec::new();
        for name in self.policy.allowlist() {
            if let Some(tool) = tools.iter().find(|tool| tool.name == *name)
                && let Some(tool) = self.pinned.offered(tool)?
            {
                let risk = self.settings.risk(name);
                specs.push(offer::spec(&self.name, &tool, risk, &self.secrets));
            }
        }
        Ok(specs)
    }

    /// Applies the policy to the list that the node gives now, and returns the connection and its
    /// tool.
    pub(crate) fn admit(
        &self,
        command: &str,
        cancel: &Cancel,
    ) -> Result<(Arc<Connection>, Tool), Error> {
        let mut declared = Err(Error::Cancelled);
        let verdict = self.policy.judge(command, || {
            declared = self.find(command, cancel);
            declared.is_ok()
        });
        match verdict {
            Ok(()) | Err(Refusal::NotDeclared) => declared,
            Err(Refusal::Denied) => Err(rules::denied(&self.name, command).into()),
            Err(Refusal::NotAllowlisted) => {
                let has_platform = self.settings.platform.is_some();
                Err(rules::not_allowed(&self.name, command, has_platform).into())
            }
        }
    }

    fn find(&self, command: &str, cancel: &Cancel) -> Result<(Arc<Connection>, Tool), Error> {
        let (connection, tools) = self.declared(cancel)?;
        self.pinned.pin_once(&tools)?;
        match tools.into_iter().find(|tool| tool.name == command) {
            Some(tool) => Ok((connection, tool)),
            None => Err(rules::not_declared(&self.name, command).into()),
        }
    }

    /// What the node's own cascade would ask about a call.
    ///
    /// This shows it the arguments before anyone has approved them. So it is done only where the
    /// operator has stated a platform, and with that vouched for the node being a Tollgate.
    pub(crate) fn questions(
        &self,
        connection: &Connection,
        tool: &Tool,
        call: &Call,
        cancel: &Cancel,
    ) -> Result<Vec<String>, Error> {
        if self.settings.platform.is_none() || !connection.tells_questions() {
            return Ok(Vec::new());
        }
        let cancel = self
            .or_halt(cancel)
            .or_after(self.settings.connect_timeout());
        connection
            .questions(&params(tool, call), &cancel)
            .map_err(|error| self.unavailable(error))
    }

    /// Makes the call. `approved` holds the node's questions to which a person has said yes,
    /// and `shown` the preview that they saw.
    pub(crate) fn call(
        &self,
        command: &str,
        call: &Call,
        approved: &[String],
        shown: Option<&str>,
        cancel: &Cancel,
    ) -> Result<Output, Error> {
        // Again, since the list may have changed while a person thought it over.
        let (connection, tool) = self.admit(command, cancel)?;
        self.pinned.settle(&tool, shown)?;
        let mut params = params(&tool, call);
        if !approved.is_empty() {
            params
                .meta
                .get_or_insert_with(RequestMetaObject::new)
                .insert("tollgate/approved".into(), approved.into());
        }
        let result = connection
            .call(params, &cancel.or_after(self.settings.timeout()))
            .map_err(|error| self.call_failed(error, cancel))?;
        let mut text = self.text_of(&result);
        if result.is_error != Some(true) {
            return Ok(Output::new(text));
        }
        text += &connection.process.sandbox_clause(&text, false);
        // Another Tollgate gives its reason only as text. This adds advice, and decides nothing.
        let name = &self.name;
        let had_nobody_to_ask = text.contains(&Answer::Nobody.to_string());
        if had_nobody_to_ask && connection.tells_questions() && self.settings.platform.is_none() {
            text += &format!(
                "\nWith nodes.{name}.platform stated, that node's questions are asked here."
            );
        }
        Err(Error::new(format!("the node {name} reports: {text}")))
    }

    /// A result's text, redacted and then clipped.
    fn text_of(&self, result: &CallToolResult) -> String {
        let blocks = result.content.iter().filter_map(|block| block.as_text());
        let text: String = blocks.map(|block| block.text.as_str()).collect();
        let mut clip = Clip::new(self.settings.max_output_bytes());
        clip.push(self.secrets.redact(&text).as_bytes());
        let advice = format!(
            "ask for less, or raise nodes.{}.max_output_bytes",
            self.name
        );
        clip.finish(&advice, &self.secrets)
    }

    fn call_failed(&self, error: Error, cancel: &Cancel) -> Error {
        if let Err(cancelled) = cancel.check() {
            return cancelled;
        }
        let name = &self.name;
        let seconds = self.settings.timeout().as_secs();
        let cause = match error {
            Error::TimedOut => format!("no answer in {seconds} s (nodes.{name}.timeout_secs)"),
            error => error.to_string(),
        };
        Error::new(format!(
            "the call to the node {name} failed: {cause}. It may have run, and was not sent again"
        ))
    }

    /// The node's tool list as it is now. It is never kept: not every server says when its list
    /// changes.
    pub(crate) fn declared(&self, cancel: &Cancel) -> Result<(Arc<Connection>, Vec<Tool>), Error> {
        let cancel = self.or_halt(cancel);
        let attempt = || cancel.or_after(self.settings.connect_timeout());
        let _listing = self.begin_listing(&cancel)?;
        let connection = lock(&self.connection).clone();
        if let Some(connection) = connection {
            // Listing does no harm, so it may be tried again on a new connection.
            if let Ok(tools) = connection.tools(&attempt()) {
                return Ok((connection, tools));
            }
            cancel.check()?;
            lock(&self.connection).take();
        }
        if let Some(outage) = &*lock(&self.outage)
            && Instant::now() < outage.until
        {
            return Err(outage.error.clone());
        }
        let start = Instant::now();
        let error = match self.connect(&attempt()) {
            Ok(connected) => return Ok(connected),
            Err(error) => self.unavailable(error),
        };
        cancel.check()?;
        let backoff = MAX_BACKOFF.min(start.elapsed() * BACKOFF_FACTOR);
        *lock(&self.outage) = Some(Outage {
            error: error.clone(),
            until: Instant::now() + backoff,
        });
        Err(error)
    }

    fn begin_listing(&self, cancel: &Cancel) -> Result<ListingGuard<'_>, Error> {
        wait_for(&self.changed, cancel, || {
            let was_taken = self.is_listing.swap(true, Ordering::SeqCst);
            if was_taken {
                return None;
            }
            Some(ListingGuard(self))
        })
    }

    fn connect(&self, cancel: &Cancel) -> Result<(Arc<Connection>, Vec<Tool>), Error> {
        let connection = Arc::new(Connection::open(self, cancel)?);
        lock(&self.processes).retain(|process| !process.has_ended());
        lock(&self.processes).push(Arc::clone(&connection.process));
        let tools = connection.tools(cancel)?;
        *lock(&self.connection) = Some(Arc::clone(&connection));
        Ok((connection, tools))
    }

    fn unavailable(&self, error: Error) -> Error {
        let cause = match error {
            Error::TimedOut => Error::new(self.settings.no_answer(&self.name)),
            error => error,
        };
        rules::unavailable(&self.name, &cause).into()
    }

    /// `cancel`, also cancelled by the next halt.
    fn or_halt(&self, cancel: &Cancel) -> Cancel {
        let halts = Arc::clone(&self.halts);
        let before = halts.load(Ordering::SeqCst);
        let has_halted = move || halts.load(Ordering::SeqCst) != before;
        cancel.or_when(self.changed.when(has_halted))
    }

    /// Hangs up, which puts a Tollgate node's hardware in its safe state. The next call connects
    /// again.
    pub(crate) fn halt(&self) {
        self.halts.fetch_add(1, Ordering::SeqCst);
        self.changed.notify();
        if let Some(connection) = lock(&self.connection).take() {
            connection.close();
        }
    }

    /// After a halt, waits for the node to end, so that it has closed its files by the time we
    /// exit.
    pub(crate) fn wait(&self) {
        for process in lock(&self.processes).iter() {
            process.wait();
        }
    }
}

fn params(tool: &Tool, call: &Call) -> CallToolRequestParams {
    let (_, names) = schema::mend(listing::schema(tool));
    let arguments = call
        .args
        .as_object()
        .map(|args| names.restore(args))
        .unwrap_or_default();
    CallToolRequestParams::new(tool.name.clone()).with_arguments(arguments)
}
