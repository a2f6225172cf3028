//! What Tollgate's device families share.
//!
//! The operator declares each device by name. A family implements [`Device`] for one declaration,
//! and [`Family`] makes its devices into tools and into the layer 3 guard of those tools.
//!
//! The families of one config share a [`Machine`]. It gives each device that can be written a
//! [`Limiter`], and has the [`keeper`] process switch outputs on, so that they are switched off
//! again whatever becomes of the runtime.

mod args;
mod catalogue;
mod declaration;
mod device;
mod exclusive;
mod family;
mod gauge;
mod interlock;
pub mod keeper;
mod limiter;
mod limits;
mod machine;
mod node;
mod output;
mod rules;
mod seconds;
mod section;
mod simulation;
mod status;

pub use args::{Args, Bytes, MAX_BYTES, MAX_WAIT, hex};
pub use catalogue::{Catalogue, Param, Tool};
pub use declaration::{Cost, Declaration};
pub use device::Device;
pub use exclusive::{Exclusive, ExclusiveGuard};
pub use family::{Devices, Family};
pub use gauge::{Gauge, Reading, Threshold};
pub use interlock::{Changes, Conditions, Input, Names};
pub use keeper::protocol::Pulses;
pub use limiter::{Limiter, SAFE_BYTES_NEEDED};
pub use limits::{LimitKeys, Limits, Stamp, replace_file};
pub use machine::Machine;
pub use node::{Node, pi_model};
pub use output::Actuator;
pub use seconds::Seconds;
pub use section::Section;
pub use simulation::{SimulatedPart, Simulation, Step, Trace};
pub use status::{Left, State, Status};

/// What is in `slot`, which `open` fills the first time. A failure leaves it empty, for the next
/// call to try again.
pub fn opened<T, E>(
    slot: &mut Option<T>,
    open: impl FnOnce() -> Result<T, E>,
) -> Result<&mut T, E> {
    let handle = match slot.take() {
        Some(handle) => handle,
        None => open()?,
    };
    Ok(slot.insert(handle))
}

/// `on` or `off`.
pub fn state_name(on: bool) -> &'static str {
    if on { "on" } else { "off" }
}
