//! One node: connects when it must, applies the policy, and makes calls.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};

use rmcp::model::{CallToolRequestParams, RequestMetaObject, Tool};
use tollgate_kernel::{Call, Cancel, Error, Output, Redactor, Spec};
use tollgate_text::{Clip, Secrets};

use crate::link::Link;
use crate::process::{self, Process};
use crate::settings::NodeSettings;
use crate::{Policy, Refusal, listing, lock, offer, schema};

/// After a failed start a node is left alone for this many times as long as the attempt took, up to
/// a limit.
const PAUSE_FACTOR: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub(crate) struct Node {
    pub(crate) name: String,
    pub(crate) settings: NodeSettings,
    pub(crate) policy: Policy,
    pub(crate) folder: PathBuf,
    pub(crate) secrets: Secrets,
    /// Held while the node is asked for its tools, so that it is started only once.
    outage: Mutex<Option<Outage>>,
    /// Held only for an instant, so that `halt` never waits.
    link: Mutex<Option<Arc<Link>>>,
    processes: Mutex<Vec<Arc<Process>>>,
    halts: Arc<AtomicU64>,
}

struct Outage {
    error: Error,
    until: Instant,
}

impl Node {
    pub(crate) fn new(
        name: &str,
        settings: &NodeSettings,
        folder: PathBuf,
        mut secrets: Secrets,
    ) -> Result<Self, Error> {
        settings.validate(name)?;
        let (outage, link, processes, halts) = Default::default();
        secrets.add(process::secrets(settings));
        let (name, policy) = (name.into(), settings.policy());
        Ok(Self {
            name,
            settings: settings.clone(),
            policy,
            folder,
            secrets,
            outage,
            link,
            processes,
            halts,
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

    /// The tools that the policy allows now.
    pub(crate) fn specs(&self, cancel: &Cancel) -> Result<Vec<Spec>, Error> {
        if self.policy.allowlist().is_empty() {
            return Ok(Vec::new());
        }
        let (_, tools) = self.declared(cancel)?;
        // In the allowlist's order: a name declared twice is shown once, and the prompt stays the
        // same.
        let allowed = self
            .policy
            .allowlist()
            .iter()
            .filter_map(|name| tools.iter().find(|tool| tool.name == *name));
        Ok(allowed
            .map(|tool| {
                offer::spec(
                    &self.name,
                    tool,
                    self.settings.risk(&tool.name),
                    &self.secrets,
                )
            })
            .collect())
    }

    /// Applies the policy to the list that the node gives now, and returns the connection and its
    /// tool.
    pub(crate) fn admit(&self, command: &str, cancel: &Cancel) -> Result<(Arc<Link>, Tool), Error> {
        let mut declared = Err(Error::Cancelled);
        let verdict = self.policy.judge(command, || {
            declared = self.find(command, cancel);
            declared.is_ok()
        });
        let name = &self.name;
        Err(Error::new(match verdict {
            Ok(()) | Err(Refusal::NotDeclared) => return declared,
            Err(Refusal::Denied) => format!("{command:?} is in nodes.{name}.deny_commands"),
            Err(Refusal::NotAllowlisted) if self.settings.platform.is_none() => {
                format!(
                    "{command:?} is not in nodes.{name}.allow_commands, and with no platform there are no defaults"
                )
            }
            Err(Refusal::NotAllowlisted) => {
                format!(
                    "{command:?} is not in nodes.{name}.allow_commands, nor a default of nodes.{name}.platform"
                )
            }
        }))
    }

    fn find(&self, command: &str, cancel: &Cancel) -> Result<(Arc<Link>, Tool), Error> {
        let (link, tools) = self.declared(cancel)?;
        let missing = || {
            Error::new(format!(
                "the node {} has not declared {command:?} in its tool list",
                self.name
            ))
        };
        Ok((
            link,
            tools
                .into_iter()
                .find(|tool| tool.name == command)
                .ok_or_else(missing)?,
        ))
    }

    /// What the node's own cascade would ask about a call.
    ///
    /// This shows it the arguments before anyone has approved them. So it is done only where the
    /// operator has stated a platform, and with that vouched for the node being a Tollgate.
    pub(crate) fn questions(
        &self,
        link: &Link,
        tool: &Tool,
        call: &Call,
        cancel: &Cancel,
    ) -> Result<Vec<String>, Error> {
        if self.settings.platform.is_none() || !link.tells_questions() {
            return Ok(Vec::new());
        }
        let cancel = self
            .or_halt(cancel)
            .or_after(self.settings.connect_timeout());
        link.questions(&params(tool, call), &cancel)
            .map_err(|error| self.unavailable(error))
    }

    /// Makes the call. `approved` holds the node's questions to which a person has said yes.
    pub(crate) fn call(
        &self,
        command: &str,
        call: &Call,
        approved: &[String],
        cancel: &Cancel,
    ) -> Result<Output, Error> {
        // Again, since the list may have changed while a person thought it over.
        let (link, tool) = self.admit(command, cancel)?;
        let (name, mut params) = (&self.name, params(&tool, call));
        if !approved.is_empty() {
            params
                .meta
                .get_or_insert_with(RequestMetaObject::new)
                .insert("tollgate/approved".into(), approved.into());
        }
        let result = link.call(params, &cancel.or_after(self.settings.timeout())).map_err(|error| {
            let cause = match (error, cancel.check()) {
                (_, Err(cancelled)) => return cancelled,
                (Error::TimedOut, _) => {
                    format!("no answer in {} s (nodes.{name}.timeout_secs)", self.settings.timeout().as_secs())
                }
                (error, _) => error.to_string(),
            };
            Error::new(format!("the call to the node {name} failed: {cause}. It may have run, and was not sent again"))
        })?;
        let text: String = result
            .content
            .iter()
            .filter_map(|block| Some(block.as_text()?.text.as_str()))
            .collect();
        let mut clip = Clip::new(self.settings.max_output_bytes());
        clip.push(self.secrets.redact(&text).as_bytes());
        let mut text = clip.finish(
            &format!("ask for less, or raise nodes.{name}.max_output_bytes"),
            &self.secrets,
        );
        if result.is_error != Some(true) {
            return Ok(Output::new(text));
        }
        if link.tells_questions()
            && self.settings.platform.is_none()
            && text.contains("nobody to ask")
        {
            text += &format!(
                "\nWith nodes.{name}.platform stated, that node's questions are asked here."
            );
        }
        Err(Error::new(format!("the node {name} reports: {text}")))
    }

    /// The node's tool list as it is now. It is never kept: not every server says when its list
    /// changes.
    pub(crate) fn declared(&self, cancel: &Cancel) -> Result<(Arc<Link>, Vec<Tool>), Error> {
        let cancel = self.or_halt(cancel);
        let attempt = || cancel.or_after(self.settings.connect_timeout());
        let mut outage = self.turn(&cancel)?;
        let link = lock(&self.link).clone();
        if let Some(link) = link {
            // Listing does no harm, so it may be tried again on a new connection.
            if let Ok(tools) = link.tools(&attempt()) {
                return Ok((link, tools));
            }
            cancel.check()?;
            lock(&self.link).take();
        }
        if let Some(outage) = outage
            .as_ref()
            .filter(|outage| Instant::now() < outage.until)
        {
            return Err(outage.error.clone());
        }
        let start = Instant::now();
        self.connect(&attempt()).or_else(|error| {
            cancel.check()?;
            let (error, pause) = (
                self.unavailable(error),
                LONGEST_PAUSE.min(start.elapsed() * PAUSE_FACTOR),
            );
            *outage = Some(Outage {
                error: error.clone(),
                until: Instant::now() + pause,
            });
            Err(error)
        })
    }

    fn turn(&self, cancel: &Cancel) -> Result<MutexGuard<'_, Option<Outage>>, Error> {
        loop {
            match self.outage.try_lock() {
                Ok(turn) => return Ok(turn),
                Err(TryLockError::Poisoned(turn)) => return Ok(turn.into_inner()),
                Err(TryLockError::WouldBlock) => {
                    tollgate_sync::sleep(Duration::from_millis(2), cancel)?
                }
            }
        }
    }

    fn connect(&self, cancel: &Cancel) -> Result<(Arc<Link>, Vec<Tool>), Error> {
        let link = Arc::new(Link::open(
            &self.name,
            &self.settings,
            &self.folder,
            &self.secrets,
            cancel,
        )?);
        lock(&self.processes).retain(|process| !process.has_ended());
        lock(&self.processes).push(Arc::clone(&link.process));
        let tools = link.tools(cancel)?;
        *lock(&self.link) = Some(Arc::clone(&link));
        Ok((link, tools))
    }

    fn unavailable(&self, error: Error) -> Error {
        let name = &self.name;
        let cause = if error == Error::TimedOut {
            self.settings.no_answer(name)
        } else {
            error.to_string()
        };
        Error::new(format!(
            "the node {name} (nodes.{name}.command) is unavailable: {cause}"
        ))
    }

    /// `cancel`, also cancelled by the next halt.
    fn or_halt(&self, cancel: &Cancel) -> Cancel {
        let (halts, before) = (Arc::clone(&self.halts), self.halts.load(Ordering::SeqCst));
        cancel.or_when(move || halts.load(Ordering::SeqCst) != before)
    }

    /// Hangs up, which puts a Tollgate node's hardware in its safe state. The next call connects
    /// again.
    pub(crate) fn halt(&self) {
        self.halts.fetch_add(1, Ordering::SeqCst);
        if let Some(link) = lock(&self.link).take() {
            link.close();
        }
    }

    /// After a halt, waits for the node to end, so that it has closed its files by the time we
    /// exit.
    pub(crate) fn wait(&self) {
        lock(&self.processes)
            .iter()
            .for_each(|process| process.wait());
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
