//! Tools on MCP servers and other Tollgate nodes, and the layer 3 guard that applies the node
//! command policy.

mod carrier;
mod command;
mod confinement;
mod connection;
mod describe;
mod identifier;
mod incoming;
mod listing;
mod node;
mod notices;
mod offer;
mod pins;
mod policy;
mod process;
mod result;
mod rules;
mod schema;
mod settings;
mod tail;
mod target;

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

pub use confinement::{Confine, Confinement, Explain, Grants};
pub use pins::{Change, Pins, Review};
pub use policy::{Policy, Refusal};
use serde_json::Value;
pub use settings::Settings;
use tollgate_kernel::{
    Action, Call, Cancel, Effect, Error, Kind, Layer, Output, Permit, Plan, Redactor, Request,
    Risk, Spec, Toolset, Verdict,
};
pub use tollgate_link::{Address, Dial, Dialer};
pub use tollgate_process::{Child, Command};
use tollgate_sink::detail;
use tollgate_sync::{Flag, Notifier, lock};
use tollgate_text::Secrets;

use crate::describe::describe;
use crate::node::Node;

const NODE_COMMAND: Kind = Kind::new("node command", 3);
/// Nothing announces that a node has come up, or that another process has accepted a change.
const RECHECK_AFTER: Duration = Duration::from_secs(30);

/// The nodes. Push it onto an engine both as a toolset and as a layer.
pub struct Nodes {
    nodes: Vec<Node>,
    warn: fn(&str),
    /// The errors that `warn` has been told of, and that have not cleared since.
    reported: Mutex<Vec<Error>>,
    tools_changed: Notifier,
    will_recheck: Flag,
}

/// What the nodes need from the rest of the runtime.
#[expect(clippy::exhaustive_structs, reason = "the caller sets each one")]
pub struct Surroundings<'a> {
    /// Where commands start.
    pub folder: &'a Path,
    /// Redacted from a node's words before those are shortened.
    pub secrets: &'a Secrets,
    /// Is told when a node's tools cannot be offered, or differ from their pins.
    pub warn: fn(&str),
    /// Is notified when the tools on offer may have changed.
    pub tools_changed: Notifier,
    /// Makes the sandbox of each node that is to have one.
    pub confine: Confine<'a>,
    /// Makes the way to each node that has a URL.
    pub dial: Dial<'a>,
}

/// The detail of an effect: the node's own questions, which the guard notes as it passes them on.
/// A permit that carries them is proof that a person said yes.
#[derive(Default)]
struct Relayed(OnceLock<Vec<String>>);

impl Nodes {
    /// Starts nothing yet.
    pub fn new(
        settings: &Settings,
        pins: Pins,
        surroundings: &Surroundings<'_>,
    ) -> Result<Self, Error> {
        let pins = Arc::new(pins);
        let node = |(name, settings): (&String, _)| Node::new(name, settings, &pins, surroundings);
        Ok(Self {
            nodes: settings.0.iter().map(node).collect::<Result<_, _>>()?,
            warn: surroundings.warn,
            reported: Mutex::default(),
            tools_changed: surroundings.tools_changed.clone(),
            will_recheck: Flag::default(),
        })
    }

    /// The names of the nodes.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().map(|node| node.name.as_str())
    }

    /// Starts the node called `name`, and compares its tool list with its pins.
    pub fn review(&self, name: &str) -> Result<Review<'_>, Error> {
        let node = self.nodes.iter().find(|node| node.name == name);
        let node = node.ok_or_else(|| settings::unknown(name))?;
        let (_, tools) = node.declared(&Cancel::default())?;
        Review::new(&node.pinned, &tools)
    }

    /// Whether `tool` belongs to a confined node that may change the workspace.
    pub fn writes_workspace(&self, tool: &str) -> bool {
        let node = self.find(tool).ok().map(|(node, _)| node);
        let sandbox = node.and_then(|node| node.confinement.as_ref());
        sandbox.is_some_and(|sandbox| sandbox.writes_workspace())
    }

    /// Fails if a node's command names a file that is `writable` by the agent, unless the operator
    /// allows that.
    pub fn refuse_exposed(&self, writable: &dyn Fn(&Path) -> bool) -> Result<(), Error> {
        for node in &self.nodes {
            let mut files = command::named_files(&node.settings, &node.folder);
            if !node.settings.allow_writable
                && let Some(file) = files.find(|file| writable(file))
            {
                let name = &node.name;
                return Err(Error::new(format!(
                    "the node {name} has rights that the agent lacks, and the agent could rewrite \
                     {file:?}; move it out of the workspace or, if it holds only data, set \
                     nodes.{name}.allow_writable = true"
                )));
            }
        }
        Ok(())
    }

    /// Starts each node, and says what it offers. Fails, with the same lines, if any is
    /// unavailable.
    ///
    /// It warns of a node whose code may come from a path that is `writable` by the agent.
    pub fn describe(
        &self,
        writable: &(dyn Fn(&Path) -> bool + Sync),
    ) -> Result<Vec<String>, Error> {
        let found = self.each(|node| describe(node, writable));
        let healthy = found.iter().all(Result::is_ok);
        let lines = found
            .into_iter()
            .flat_map(|lines| lines.unwrap_or_else(|error| vec![error.to_string()]));
        let lines: Vec<String> = lines.collect();
        if healthy {
            Ok(lines)
        } else {
            Err(Error::new(lines.join("\n")))
        }
    }

    /// Does `work` for all nodes at once, so that the slow ones do not add up.
    fn each<T: Send>(
        &self,
        work: impl Fn(&Node) -> Result<T, Error> + Sync,
    ) -> Vec<Result<T, Error>> {
        std::thread::scope(|scope| {
            let work = &work;
            let start = |node| {
                std::thread::Builder::new()
                    .spawn_scoped(scope, move || work(node))
                    .map_err(Error::new)
            };
            let threads: Vec<_> = self.nodes.iter().map(start).collect();
            threads
                .into_iter()
                .map(|thread| {
                    thread?
                        .join()
                        .map_err(|_| Error::new("a node's thread broke off"))?
                })
                .collect()
        })
    }

    /// Has whoever watches the tool list ask for it again in a while.
    fn recheck_later(&self) {
        let (pending, tools_changed) = (self.will_recheck.clone(), self.tools_changed.clone());
        if let Ok(runtime) = tollgate_executor::handle()
            && !pending.set()
        {
            runtime.spawn(async move {
                tokio::time::sleep(RECHECK_AFTER).await;
                pending.clear();
                tools_changed.notify();
            });
        }
    }

    fn find<'a>(&'a self, tool: &'a str) -> Result<(&'a Node, &'a str), Error> {
        let found = self
            .nodes
            .iter()
            .find_map(|node| Some((node, node.command(tool)?)));
        found.ok_or_else(|| Error::new(format!("no node has a tool named {tool:?}")))
    }
}

impl Toolset for Nodes {
    fn specs(&self, cancel: &Cancel) -> Vec<Spec> {
        let mut specs = Vec::new();
        let mut errors = Vec::new();
        let listings = self.each(|node| node.specs(cancel));
        let awaits_acceptance = |node: &Node| node.pinned.has_pending();
        if listings.iter().any(Result::is_err) || self.nodes.iter().any(awaits_acceptance) {
            self.recheck_later();
        }
        for found in listings {
            match found {
                Ok(found) => specs.extend(found),
                Err(Error::Cancelled) => {}
                Err(error) => errors.push(error),
            }
        }
        let mut reported = lock(&self.reported);
        for error in errors.iter().filter(|error| !reported.contains(error)) {
            (self.warn)(&error.to_string());
        }
        *reported = errors;
        specs
    }

    /// Starts only the node that has the tool, and only if the policy allows the tool.
    fn schema(&self, tool: &str, cancel: &Cancel) -> Option<Value> {
        let (node, command) = self.find(tool).ok()?;
        let (_, tool) = node.admit(command, cancel).ok()?;
        let (schema, _) = schema::mend(listing::schema(&tool));
        Some(schema)
    }

    fn owns(&self, tool: &str) -> bool {
        self.find(tool).is_ok()
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        let (node, command) = self.find(&call.tool)?;
        let risk = node.settings.risk(command);
        let action = if risk == Risk::Low {
            Action::Read
        } else {
            Action::Write
        };
        let target = format!(
            "{}: {command} {}",
            node.name,
            target::arguments(&call.args, &node.secrets)
        );
        let effect = Effect::new(NODE_COMMAND, action, target.trim_end());
        let sink = node.settings.sink(command, &call.args);
        Ok(Plan::new(
            risk,
            vec![sink.attach(effect, Relayed::default())],
        ))
    }

    fn preview(&self, call: &Call) -> Option<String> {
        let (node, command) = self.find(&call.tool).ok()?;
        let args = node.secrets.redact_json(&call.args);
        let name = &node.name;
        let place = match node.has_users_rights() {
            true => ", OUTSIDE THE SANDBOX",
            false => "",
        };
        let changed = node.pinned.preview(command);
        Some(format!(
            "{changed}{command} on the node {name}{place}\n{args:#}"
        ))
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        let (node, command) = self.find(&permit.call().tool)?;
        let approved = permit
            .effects()
            .iter()
            .find_map(|effect| detail::<Relayed>(effect)?.0.get());
        let approved = approved.map_or(&[][..], Vec::as_slice);
        let call = || node.call(command, &permit, approved, cancel);
        match &node.confinement {
            Some(sandbox) => sandbox.watch(&call),
            None => call(),
        }
    }

    fn halt(&self) {
        for node in &self.nodes {
            node.halt();
        }
    }
}

impl Layer for Nodes {
    fn number(&self) -> u8 {
        3
    }

    fn guards(&self, kind: &Kind) -> bool {
        *kind == NODE_COMMAND
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        let Some(effect) = request.effects_of(NODE_COMMAND).next() else {
            return Ok(Verdict::Pass);
        };
        let (node, command) = self.find(&request.call.tool)?;
        let (connection, tool) = node.admit(command, request.cancel)?;
        let mut reasons = Vec::from_iter(node.pinned.objection(&tool)?);
        let questions = node.questions(&connection, &tool, request.call, request.cancel)?;
        if questions.is_empty() {
            return Ok(Verdict::Because(reasons));
        }
        reasons.push(rules::question(&node.name, &questions));
        if let Some(relayed) = detail::<Relayed>(effect) {
            relayed.0.get_or_init(|| questions);
        }
        Ok(Verdict::Because(reasons))
    }
}

impl Drop for Nodes {
    fn drop(&mut self) {
        self.halt();
        for node in &self.nodes {
            node.wait();
        }
    }
}
