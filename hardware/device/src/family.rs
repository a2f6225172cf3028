//! The declared devices of one family, as tools and as their guard.

use std::sync::Arc;

use serde_json::Value;
use tollgate_kernel::{
    Action, Call, Cancel, Effect, Error, Kind, Layer, Output, Permit, Plan, Request, Risk, Spec,
    Toolset, Verdict,
};
use tollgate_sink::{Class, Sink};

use crate::catalogue::spec_without_args;
use crate::device::{AnyDevice, AnyOperation, erase};
use crate::{
    Args, Catalogue, Cost, Declaration, Device, Left, Limiter, Machine, State, Status, Tool, rules,
};

/// Starts each result and error of a simulated device.
const SIMULATED: &str = "[simulated]";

/// A family of any type, as the commands see it.
pub trait Devices: Toolset + Layer {
    /// For each device, its declaration in one line, or why it cannot be used on this machine.
    fn diagnose(&self) -> Vec<Result<String, Error>>;

    /// Each device, its state and what is left of its limits. It changes nothing.
    fn statuses(&self) -> Vec<Status>;

    /// Whether it has a device of this name, which may start with the family.
    fn declares(&self, name: &str) -> bool;

    /// The tools that can do nothing, since no device is declared.
    fn unusable_tools(&self) -> Vec<&'static str>;

    /// Sets a simulated input or device.
    fn set(&self, name: &str, value: &str) -> Result<(), Error>;

    /// [`Device::read_lines`] of the device with this name, for a sensor that the config puts on it.
    fn read_lines(
        &self,
        name: &str,
        request: Option<&str>,
        take: &mut dyn FnMut(&str) -> bool,
        cancel: &Cancel,
    ) -> Result<(), Error>;
}

type List = Box<dyn Fn() -> Result<String, Error> + Send + Sync>;

/// The tools of one family, and their guard at layer 3.
pub struct Family {
    catalogue: &'static Catalogue,
    machine: Arc<Machine>,
    devices: Vec<Box<AnyDevice>>,
    /// The tool that says what is plugged in. It needs no declaration.
    list: Option<(Spec, List)>,
}

/// The detail of an effect.
struct Planned {
    name: String,
    /// None if no device has that name.
    operation: Option<AnyOperation>,
}

impl Family {
    /// Fails if a name is unfit, or if two declarations clash.
    pub fn new(
        catalogue: &'static Catalogue,
        machine: &Arc<Machine>,
        devices: Vec<impl Device>,
    ) -> Result<Self, Error> {
        for (index, device) in devices.iter().enumerate() {
            let declaration = device.declaration();
            check_name(catalogue.section, declaration.name())?;
            for other in devices.iter().take(index) {
                if let Some(clash) = device.clash(other) {
                    return Err(named_twice(other.declaration(), declaration, &clash));
                }
            }
        }
        Ok(Self {
            catalogue,
            machine: Arc::clone(machine),
            devices: devices.into_iter().map(erase).collect(),
            list: None,
        })
    }

    /// Adds a tool without arguments that says what is plugged in. It must open no device.
    pub fn listing(self, name: &str, about: &str, list: List) -> Self {
        Self {
            list: Some((spec_without_args(name, about.into()).read_only(), list)),
            ..self
        }
    }

    fn devices(&self) -> impl Iterator<Item = &AnyDevice> {
        self.devices.iter().map(Box::as_ref)
    }

    fn names(&self) -> Vec<&str> {
        self.devices()
            .map(|device| device.declaration().name())
            .collect()
    }

    fn device(&self, name: &str) -> Option<&AnyDevice> {
        self.devices()
            .find(|device| device.declaration().name() == name)
    }

    fn tool(&self, name: &str) -> Option<&'static Tool> {
        self.catalogue.tools.iter().find(|tool| tool.name == name)
    }

    fn list(&self, tool: &str) -> Option<&List> {
        self.list
            .as_ref()
            .filter(|(spec, _)| spec.name == tool)
            .map(|(_, list)| list)
    }

    /// The device and the operation behind an effect, if the device is declared.
    fn planned<'a>(&self, effect: &'a Effect) -> Result<(&AnyDevice, &'a AnyOperation), Error> {
        let planned = tollgate_sink::detail::<Planned>(effect);
        let name = planned.map_or(&effect.target, |planned| &planned.name);
        let operation = planned.and_then(|planned| planned.operation.as_ref());
        let found = self.device(name).zip(operation);
        found.ok_or_else(|| rules::undeclared(self.catalogue, name, &self.names()).into())
    }

    fn is_simulated(&self) -> bool {
        self.machine.simulation().is_some()
    }

    /// Questions, the footer and the audit log all show the target, so it says what is simulated.
    fn effect(&self, changes: bool, name: &str) -> Effect {
        let action = if changes { Action::Write } else { Action::Read };
        let mark = if self.is_simulated() {
            " (simulated)"
        } else {
            ""
        };
        Effect::new(self.catalogue.kind.clone(), action, format!("{name}{mark}"))
    }

    fn mark_error(&self, error: Error) -> Error {
        match error {
            _ if !self.is_simulated() => error,
            Error::Forbidden(mut reason) => {
                reason.message = format!("{SIMULATED} {}", reason.message);
                Error::Forbidden(reason)
            }
            error => Error::new(format!("{SIMULATED} {error}")),
        }
    }

    fn plan_call(&self, call: &Call) -> Result<Plan, Error> {
        let Catalogue { key, section, .. } = self.catalogue;
        let Some(tool) = self.tool(&call.tool) else {
            return Ok(Plan::new(Risk::Low, vec![self.effect(false, section)]));
        };
        let name = match call.args.get(key) {
            Some(Value::String(name)) => name.clone(),
            Some(other) => other.to_string(),
            None => String::new(),
        };
        let (operation, cost) = match self.device(&name) {
            Some(device) => {
                tool.refuse_unknown(key, &Args(call))?;
                let (operation, cost) = device.parse(&Args(call))?;
                (Some(operation), cost)
            }
            // Layer 3 will refuse it, and can say more than layer 2 could.
            None if tool.changes => {
                let unknown = Declaration::new(section, &name, "", Risk::Medium);
                (None, unknown.write(false))
            }
            None => (None, Cost::READ),
        };
        let is_own = operation.is_some() && self.catalogue.own_words;
        let effect = self.effect(cost.writes, &name);
        let planned = Planned { name, operation };
        let effect = if cost.writes {
            let sink = Sink::new(Class::Device).with_arguments(&call.args, Some(&[(*key).into()]));
            sink.exempt_if(cost.makes_safe).attach(effect, planned)
        } else {
            effect.with_detail(planned)
        };
        let plan = Plan::new(cost.risk, vec![effect]);
        Ok(if is_own { plan.own_words() } else { plan })
    }

    fn run_call(&self, permit: &Permit<'_>, cancel: &Cancel) -> Result<String, Error> {
        if let Some(list) = self.list(&permit.call().tool) {
            return list();
        }
        let effect = permit.effects().first();
        let effect = effect.ok_or_else(|| Error::new("the permit names no device"))?;
        let (device, operation) = self.planned(effect)?;
        device.run(operation, cancel)
    }

    fn status(&self, device: &AnyDevice) -> Status {
        let mut status = Status {
            name: device.declaration().name().into(),
            family: self.catalogue.section,
            summary: summarise(device),
            is_simulated: self.is_simulated(),
            state: State::unknown(),
            left: Left::default(),
            last_cut: None,
            errors: Vec::new(),
        };
        let state = device.state().map(|state| status.state = state);
        let limits = device.limiter().map(|it| it.fill_in(&mut status));
        let errors = state.err().into_iter().chain(limits.and_then(Result::err));
        status.errors = errors.map(|error| error.to_string()).collect();
        status
    }
}

impl Devices for Family {
    fn unusable_tools(&self) -> Vec<&'static str> {
        let names = self.catalogue.tools.iter().map(|tool| tool.name);
        names.filter(|_| self.devices().next().is_none()).collect()
    }

    fn diagnose(&self) -> Vec<Result<String, Error>> {
        let section = self.catalogue.section;
        let diagnose = |device: &AnyDevice| {
            let record = || device.limiter().map_or(Ok(()), Limiter::check_record);
            match device.probe().and_then(|()| record()) {
                Ok(()) => Ok(format!(
                    "{section}.{}",
                    describe(device, self.is_simulated())
                )),
                Err(error) => Err(Error::new(format!("{section}.{error}"))),
            }
        };
        self.devices().map(diagnose).collect()
    }

    fn statuses(&self) -> Vec<Status> {
        self.devices().map(|it| self.status(it)).collect()
    }

    fn declares(&self, name: &str) -> bool {
        let mut devices = self.devices();
        devices.any(|device| device.declaration().is_named(name))
    }

    fn set(&self, name: &str, value: &str) -> Result<(), Error> {
        let mut devices = self.devices().filter(|_| self.is_simulated());
        let device = devices.find(|device| device.declaration().is_named(name));
        let device = device.ok_or_else(|| Error::new(format!("{name:?} is not simulated")))?;
        device.set(value)
    }

    fn read_lines(
        &self,
        name: &str,
        request: Option<&str>,
        take: &mut dyn FnMut(&str) -> bool,
        cancel: &Cancel,
    ) -> Result<(), Error> {
        let mut devices = self.devices();
        let device = devices.find(|device| device.declaration().is_named(name));
        let device = device.ok_or_else(|| Error::new(format!("{name:?} is not declared")))?;
        device.read_lines(request, take, cancel)
    }
}

impl Toolset for Family {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        let describe = |device| describe(device, self.is_simulated());
        let devices: Vec<String> = self.devices().map(describe).collect();
        let mut specs = specs(self.catalogue, &self.names(), &devices.join("\n"));
        specs.extend(self.list.as_ref().map(|(spec, _)| spec.clone()));
        specs
    }

    fn owns(&self, tool: &str) -> bool {
        self.tool(tool).is_some() || self.list(tool).is_some()
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        self.plan_call(call).map_err(|error| self.mark_error(error))
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        let value = self.run_call(&permit, cancel);
        let mut output = Output::new(value.map_err(|error| self.mark_error(error))?);
        if self.is_simulated() {
            output.value = format!("{SIMULATED} {}", output.value);
            output.facts.insert("simulated".into(), true.into());
        }
        Ok(output)
    }

    fn halt(&self) {
        self.machine.halt(self.catalogue.section);
    }
}

impl Layer for Family {
    fn number(&self) -> u8 {
        self.catalogue.kind.layer
    }

    fn guards(&self, kind: &Kind) -> bool {
        *kind == self.catalogue.kind
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        if self.list(&request.call.tool).is_none() {
            for effect in request.effects_of(self.catalogue.kind.clone()) {
                self.planned(effect)
                    .and_then(|(device, operation)| device.judge(operation))
                    .map_err(|error| self.mark_error(error))?;
            }
        }
        Ok(Verdict::Pass)
    }
}

fn named_twice(one: &Declaration, other: &Declaration, clash: &str) -> Error {
    Error::new(format!(
        "{one} and {other} are both {clash}; give it one name"
    ))
}

fn check_name(section: &str, name: &str) -> Result<(), Error> {
    let plain = name
        .chars()
        .all(|character| character.is_alphanumeric() || matches!(character, '_' | '-'));
    if plain && (1..=64).contains(&name.len()) {
        return Ok(());
    }
    Err(Error::new(format!(
        "[{section}.{name:?}]: a name is 1 to 64 bytes of letters, digits, _ and -"
    )))
}

/// What a device is, and its limits.
fn summarise(device: &AnyDevice) -> String {
    let mut parts = vec![device.summary()];
    if let Some(limiter) = device.limiter() {
        parts.extend(limiter.output.limits.describe());
    }
    parts.join(", ")
}

/// A device in one line, for the model and for `doctor`.
fn describe(device: &AnyDevice, is_simulated: bool) -> String {
    let declaration = device.declaration();
    let mark = if is_simulated { "simulated " } else { "" };
    let mut line = format!("{}: {mark}{}", declaration.name(), summarise(device));
    if !declaration.description.is_empty() {
        line += &format!(". {}", declaration.description);
    }
    line
}

fn specs(catalogue: &Catalogue, names: &[&str], devices: &str) -> Vec<Spec> {
    let spec = |(index, tool): (usize, &Tool)| {
        let spec = if names.is_empty() {
            spec_without_args(
                tool.name,
                format!("Needs a [{}.NAME] setting.", catalogue.section),
            )
        } else {
            let about = if index == 0 {
                format!("{}\n{devices}", tool.about)
            } else {
                tool.about.into()
            };
            Spec::new(tool.name, about, tool.schema(catalogue.key, names))
        };
        if tool.changes { spec } else { spec.read_only() }
    };
    catalogue.tools.iter().enumerate().map(spec).collect()
}
