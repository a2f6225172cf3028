//! The declared devices of one family, as tools and as their guard.

use serde_json::Value;
use tollgate_kernel::{
    Action, Call, Cancel, Effect, Error, Kind, Layer, Output, Permit, Plan, Request, Risk, Spec,
    Toolset, Verdict,
};

use crate::catalogue::spec_without_args;
use crate::{Args, Catalogue, Cost, Declaration, Tool, rules};

/// One declared device. Only [`probe`](Self::probe), [`run`](Self::run) and [`halt`](Self::halt)
/// may do I/O.
pub trait Device: Send + Sync + 'static {
    /// What a call asks of it.
    type Operation: Send + Sync + 'static;

    /// Its name, risk and rate limit.
    fn declaration(&self) -> &Declaration;

    /// What it is and what its limits are, in a few words.
    fn summary(&self) -> String;

    /// Why it cannot be declared beside `other`, such as that both are one pin.
    fn clash(&self, other: &Self) -> Option<String>;

    /// Reads a call's arguments.
    fn parse(&self, args: &Args<'_>) -> Result<(Self::Operation, Cost), Error>;

    /// Refuses an operation that its declaration does not allow.
    fn judge(&self, _order: &Self::Operation) -> Result<(), Error> {
        Ok(())
    }

    /// Carries out an operation, and opens the device if it is not open yet.
    fn run(&self, operation: &Self::Operation, cancel: &Cancel) -> Result<String, Error>;

    /// Whether it could be used on this machine. It changes nothing.
    fn probe(&self) -> Result<(), Error>;

    /// Goes to its safe state, without waiting for any call.
    fn halt(&self) {}
}

type List = Box<dyn Fn() -> Result<String, Error> + Send + Sync>;

/// The tools of one family, and their guard at layer 3.
pub struct Family<D> {
    catalogue: &'static Catalogue,
    devices: Vec<D>,
    /// The tool that says what is plugged in. It needs no declaration.
    list: Option<(Spec, List)>,
}

/// The detail of an effect on a declared device.
struct Planned<O> {
    operation: O,
    writes: u32,
}

impl<D: Device> Family<D> {
    /// Fails if a name is unfit, or if two declarations clash.
    pub fn new(catalogue: &'static Catalogue, devices: Vec<D>) -> Result<Self, Error> {
        for (index, device) in devices.iter().enumerate() {
            let declaration = device.declaration();
            check_name(catalogue.section, declaration.name())?;
            for other in devices.iter().take(index) {
                if let Some(clash) = device.clash(other) {
                    let other = other.declaration();
                    return Err(Error::new(format!(
                        "{other} and {declaration} are both {clash}; give it one name"
                    )));
                }
            }
        }
        Ok(Self {
            catalogue,
            devices,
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

    /// For each device, its declaration in one line, or why it cannot be used on this machine.
    pub fn diagnose(&self) -> Vec<Result<String, Error>> {
        let section = self.catalogue.section;
        let diagnose = |device: &D| match device.probe() {
            Ok(()) => Ok(format!(
                "{section}.{}",
                describe(device.declaration(), device.summary())
            )),
            Err(error) => Err(Error::new(format!("{section}.{error}"))),
        };
        self.devices.iter().map(diagnose).collect()
    }

    fn names(&self) -> Vec<&str> {
        self.devices
            .iter()
            .map(|device| device.declaration().name())
            .collect()
    }

    fn device(&self, name: &str) -> Option<&D> {
        self.devices
            .iter()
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
    fn planned<'a>(&self, effect: &'a Effect) -> Result<(&D, &'a Planned<D::Operation>), Error> {
        let found = self.device(&effect.target).zip(effect.detail());
        found.ok_or_else(|| rules::undeclared(self.catalogue, &effect.target, &self.names()).into())
    }
}

impl<D: Device> Toolset for Family<D> {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        let devices: Vec<String> = self
            .devices
            .iter()
            .map(|one| describe(one.declaration(), one.summary()))
            .collect();
        let mut specs = specs(self.catalogue, &self.names(), &devices.join("\n"));
        specs.extend(self.list.as_ref().map(|(spec, _)| spec.clone()));
        specs
    }

    fn owns(&self, tool: &str) -> bool {
        self.tool(tool).is_some() || self.list(tool).is_some()
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        let Catalogue {
            kind,
            key,
            section,
            own_words,
            ..
        } = self.catalogue;
        let effect = |changes, target: &str| {
            Effect::new(
                kind.clone(),
                if changes { Action::Write } else { Action::Read },
                target,
            )
        };
        let Some(tool) = self.tool(&call.tool) else {
            return Ok(Plan::new(Risk::Low, vec![effect(false, section)]));
        };
        let name = match call.args.get(key) {
            Some(Value::String(name)) => name.clone(),
            Some(other) => other.to_string(),
            None => String::new(),
        };
        let Some(device) = self.device(&name) else {
            // Layer 3 will refuse it, and can say more than layer 2 could.
            let risk = if tool.changes {
                Risk::Medium
            } else {
                Risk::Low
            };
            return Ok(Plan::new(risk, vec![effect(tool.changes, &name)]));
        };
        tool.refuse_unknown(key, &Args(call))?;
        let (operation, Cost { risk, writes }) = device.parse(&Args(call))?;
        let planned = Planned {
            operation,
            writes: writes.unwrap_or(0),
        };
        let plan = Plan::new(
            risk,
            vec![effect(writes.is_some(), &name).with_detail(planned)],
        );
        Ok(if *own_words { plan.own_words() } else { plan })
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        if let Some(list) = self.list(&permit.call().tool) {
            return list().map(Output::new);
        }
        let effect = permit
            .effects()
            .first()
            .ok_or_else(|| Error::new("the permit names no device"))?;
        let (device, planned) = self.planned(effect)?;
        // An approval may have taken minutes, and other calls may have run since.
        device.judge(&planned.operation)?;
        device.run(&planned.operation, cancel).map(Output::new)
    }

    fn halt(&self) {
        for device in &self.devices {
            device.halt();
        }
    }
}

impl<D: Device> Layer for Family<D> {
    fn number(&self) -> u8 {
        self.catalogue.kind.layer
    }

    fn guards(&self, kind: &Kind) -> bool {
        *kind == self.catalogue.kind
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        if self.list(&request.call.tool).is_none() {
            for effect in request.effects_of(self.catalogue.kind.clone()) {
                let (device, planned) = self.planned(effect)?;
                device.judge(&planned.operation)?;
                device.declaration().allows(planned.writes)?;
            }
        }
        Ok(Verdict::Pass)
    }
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

/// A device in one line, for the model and for `doctor`.
fn describe(declaration: &Declaration, summary: String) -> String {
    let mut line = format!("{}: {summary}", declaration.name());
    line.extend(declaration.rate().map(|rate| format!(", {rate}")));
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
