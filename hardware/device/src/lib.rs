//! What Tollgate's device families share.
//!
//! The operator declares each device by name. A family implements [`Device`] for one declaration,
//! and [`Family`] makes its devices into tools and into the layer 3 guard of those tools.
#![forbid(unsafe_code)]

mod args;
mod catalogue;
mod declaration;
mod exclusive;
mod family;
mod node;
mod rules;
mod seconds;
mod section;

pub use args::{Args, MAX_BYTES, MAX_WAIT, hex};
pub use catalogue::{Catalogue, Param, Tool};
pub use declaration::{Cost, Declaration};
pub use exclusive::{Exclusive, ExclusiveGuard};
pub use family::{Device, Family};
pub use node::{Node, pi_model};
pub use seconds::Seconds;
pub use section::Section;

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
