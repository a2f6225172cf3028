//! One node: connects when it must, applies the policy, and makes calls.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rmcp::model::{CallToolRequestParams, CallToolResult, RequestMetaObject, Tool};
use tollgate_kernel::{Answer, Call, Cancel, Error, Output, Permit, Redactor, Spec};
use tollgate_link::Dialer;
use tollgate_sync::{Notifier, lock, wait_for};
use tollgate_text::{Clip, Secrets};

use crate::carrier::Carrier;
use crate::confinement::Confinement;
use crate::connection::Connection;
use crate::pins::{Pinned, Pins};
use crate::policy::{Policy, Refusal};
use crate::settings::NodeSettings;
use crate::{Surroundings, command, listing, offer, result, rules, schema};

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
    pub(crate) confinement: Option<Arc<dyn Confinement>>,
    /// It has one if it is a URL.
    pub(crate) dialer: Option<Box<dyn Dialer>>,
    pub(crate) tools_changed: Notifier,
    /// The allowed tools that it declared last time.
    last_declared: Mutex<Option<Vec<String>>>,
    /// Set while the node is asked for its tools, so that it is started only once.
    is_listing: AtomicBool,
    outage: Mutex<Option<Outage>>,
    /// Held only for an instant, so that `halt` never waits.
    connection: Mutex<Option<Arc<Connection>>>,
    carriers: Mutex<Vec<Carrier>>,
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
        pins: &Arc<Pins>,
        surroundings: &Surroundings<'_>,
    ) -> Result<Self, Error> {
        settings.validate(name)?;
        let dialer = settings.address(name).map(surroundings.dial).transpose()?;
        let confinement = settings.grants(name).map(surroundings.confine);
        let mut secrets = surroundings.secrets.clone();
        secrets.add(command::secrets(settings));
        if let Some(dialer) = &dialer {
            secrets.watch(dialer.credentials());
        }
        Ok(Self {
            name: name.into(),
            settings: settings.clone(),
            policy: settings.policy(),
            pinned: Pinned::new(name, Arc::clone(pins), secrets.clone(), surroundings.warn),
            folder: surroundings.folder.into(),
            secrets,
            confinement: confinement.transpose()?.flatten(),
            dialer,
            tools_changed: surroundings.tools_changed.clone(),
            last_declared: Mutex::default(),
            is_listing: AtomicBool::new(false),
            outage: Mutex::default(),
            connection: Mutex::default(),
            carriers: Mutex::default(),
            halts: Arc::default(),
            changed: Notifier::default(),
        })
    }

    /// Whether it runs on this machine with no sandbox.
    pub(crate) fn has_users_rights(&self) -> bool {
        self.confinement.is_none() && self.dialer.is_none()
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

    /// Makes the call. `approved` holds the node's questions to which a person has said yes.
    pub(crate) fn call(
        &self,
        command: &str,
        permit: &Permit<'_>,
        approved: &[String],
        cancel: &Cancel,
    ) -> Result<Output, Error> {
        // A second try happens only if nothing ran. Its new session's tools are checked as well.
        for _ in 0..2 {
            // Again, since the list may have changed while a person thought it over.
            let (connection, tool) = self.admit(command, cancel)?;
            self.pinned.settle(&tool, permit.shown())?;
            let mut params = params(&tool, permit.call());
            if !approved.is_empty() {
                params
                    .meta
                    .get_or_insert_with(RequestMetaObject::new)
                    .insert("tollgate/approved".into(), approved.into());
            }
            let deadline = cancel.or_after(self.settings.timeout());
            let result = connection
                .call(params, &|line| permit.print(line), &deadline)
                .map_err(|error| self.call_failed(error, cancel))?;
            match result {
                Some(result) => return self.output(&result, &connection),
                None => drop(lock(&self.connection).take_if(|it| Arc::ptr_eq(it, &connection))),
            }
        }
        Err(self.unavailable(Error::new("it forgets each session before the call")))
    }

    fn output(&self, result: &CallToolResult, connection: &Connection) -> Result<Output, Error> {
        let mut text = self.text_of(result);
        if result.is_error != Some(true) {
            let mut output = Output::new(text);
            output.images = result::images(result);
            return Ok(output);
        }
        text += &connection.carrier.sandbox_clause(&text);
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
        let listed = self.list(cancel);
        if cancel.check().is_ok() {
            self.note_declared(listed.as_ref().map_or(&[], |(_, tools)| tools));
        }
        listed
    }

    /// Passes on a change that the node has not announced.
    fn note_declared(&self, tools: &[Tool]) {
        let allowed = self.policy.allowlist().iter();
        let declared = allowed.filter(|name| tools.iter().any(|tool| tool.name == **name));
        let declared = Vec::from_iter(declared.cloned());
        let before = lock(&self.last_declared).replace(declared.clone());
        if before.is_some_and(|before| before != declared) {
            self.tools_changed.notify();
        }
    }

    fn list(&self, cancel: &Cancel) -> Result<(Arc<Connection>, Vec<Tool>), Error> {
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
        lock(&self.carriers).retain(|carrier| !carrier.has_ended());
        lock(&self.carriers).push(connection.carrier.clone());
        let tools = connection.tools(cancel)?;
        *lock(&self.connection) = Some(Arc::clone(&connection));
        Ok((connection, tools))
    }

    fn unavailable(&self, error: Error) -> Error {
        let cause = match error {
            Error::TimedOut => Error::new(self.settings.no_answer(&self.name)),
            error => error,
        };
        rules::unavailable(&self.name, self.settings.location_key(), &cause).into()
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
        for carrier in lock(&self.carriers).iter() {
            carrier.wait();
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
