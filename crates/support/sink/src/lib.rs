//! How a tool describes a *sink*: an effect that leaves the reach of undo.
//!
//! The provenance guard reads the description. One that is missing allows nothing: an effect that
//! changes something outside the workspace is then a sink of which every argument must be the
//! user's own.
//!
//! ```
//! use tollgate_kernel::{Action, Effect, Kind};
//! use tollgate_sink::{Class, Sink};
//!
//! let effect = Effect::new(Kind::new("lamp", 3), Action::Write, "porch");
//! let sink = Sink::new(Class::Device).to("lamp", "porch").carrying("level", 80);
//! let effect = sink.attach(effect, 80_u8);
//!
//! assert_eq!(Sink::of(&effect).map(|sink| sink.class), Some(Class::Device));
//! assert_eq!(tollgate_sink::detail(&effect), Some(&80_u8));
//! ```

mod label;
mod vouch;

use std::any::Any;
use std::sync::OnceLock;

use serde_json::Value;
use tollgate_kernel::Effect;

pub use crate::label::{Label, Recalled};
pub use crate::vouch::{is_vouched, vouching};

/// Where an effect lands, and what it takes there.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Sink {
    /// What sort of effect it is.
    pub class: Class,
    /// The values that the caller has given it.
    pub parts: Vec<Part>,
    /// Whether the config names the host that it reaches. A wildcard for all hosts names none.
    pub host_is_listed: bool,
    /// Whether it needs nobody's choice: it makes a device safe, or the operator always allows it.
    pub is_exempt: bool,
    label: OnceLock<Label>,
}

/// What sort of effect a sink is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Class {
    /// A request that sends nothing but its URL, which is the destination.
    Fetch,
    /// The same with the user's credential, so that a page's link is no reason to make it.
    SignedInFetch,
    /// Any other request to a URL.
    Request,
    /// A call that only reads, made to another program. It is a sink if it names an address.
    Lookup,
    /// A call to another program that may change something.
    Change,
    /// A write to a device, whose name is the destination.
    Device,
    /// Storing or forgetting a memory.
    Memory,
}

/// One value that a sink is given. It may be a list or an object.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Part {
    /// The name of the argument that holds it.
    pub name: String,
    /// The value, as it will be sent.
    pub value: Value,
    /// What the value does.
    pub role: Role,
}

/// What a value does in a sink.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It says where the effect lands.
    Destination,
    /// It is taken there.
    Payload,
    /// Nobody has said, so it may do either.
    Unknown,
}

/// An effect has room for one detail, so this holds the tool's own beside the sink.
struct Described {
    sink: Sink,
    detail: Box<dyn Any + Send + Sync>,
}

/// The tool's own detail of an effect, whether or not a sink was attached with it.
pub fn detail<T: Any>(effect: &Effect) -> Option<&T> {
    match effect.detail::<Described>() {
        Some(described) => described.detail.downcast_ref(),
        None => effect.detail(),
    }
}

impl Sink {
    /// A sink with no values yet.
    pub fn new(class: Class) -> Self {
        Self {
            class,
            parts: Vec::new(),
            host_is_listed: false,
            is_exempt: false,
            label: OnceLock::new(),
        }
    }

    /// The description of an effect, if its tool gave one.
    pub fn of(effect: &Effect) -> Option<&Self> {
        Some(&effect.detail::<Described>()?.sink)
    }

    /// Adds a value that says where the effect lands.
    pub fn to(self, name: &str, value: impl Into<Value>) -> Self {
        self.with_part(name, value.into(), Role::Destination)
    }

    /// Adds a value that the effect takes there.
    pub fn carrying(self, name: &str, value: impl Into<Value>) -> Self {
        self.with_part(name, value.into(), Role::Payload)
    }

    /// Adds all of a call's arguments. If `destinations` is known, the others are payload.
    pub fn with_arguments(mut self, args: &Value, destinations: Option<&[String]>) -> Self {
        for (name, value) in args.as_object().into_iter().flatten() {
            let role = match destinations {
                Some(names) if names.contains(name) => Role::Destination,
                Some(_) => Role::Payload,
                None => Role::Unknown,
            };
            self = self.with_part(name, value.clone(), role);
        }
        self
    }

    /// Says whether the config names the host.
    pub fn on_listed_host(self, host_is_listed: bool) -> Self {
        Self {
            host_is_listed,
            ..self
        }
    }

    /// Says whether it needs nobody's choice, as a write to a device's safe state does not.
    pub fn exempt_if(self, is_exempt: bool) -> Self {
        Self { is_exempt, ..self }
    }

    /// Puts the description on an effect, with the tool's own detail, which [`detail`] gives back.
    ///
    /// A process keeps its detail to itself, so describe another effect of the same call.
    pub fn attach(self, effect: Effect, detail: impl Any + Send + Sync) -> Effect {
        effect.with_detail(Described {
            sink: self,
            detail: Box::new(detail),
        })
    }

    /// What the guard found, if it had reason to look. A tool reads this from its permit.
    pub fn label(&self) -> Option<Label> {
        self.label.get().copied()
    }

    /// For the guard. The first label stands.
    pub fn set_label(&self, label: Label) {
        self.label.get_or_init(|| label);
    }

    fn with_part(mut self, name: &str, value: Value, role: Role) -> Self {
        let name = name.into();
        self.parts.push(Part { name, value, role });
        self
    }
}
