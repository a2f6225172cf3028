//! Gives the console its view of each other part that this build has.
#![cfg(feature = "gateway")]

mod approvals;
mod audit;
mod changes;
mod devices;
mod schedules;
mod sensors;

use tollgate_gateway::sources::Sources;
use tollgate_kernel::Error;

use crate::runtime::Runtime;

#[allow(unused_variables, reason = "a build may have none of these parts")]
pub(super) fn sources(runtime: &Runtime) -> Result<Sources, Error> {
    #[allow(unused_mut, reason = "a build may have none of these parts")]
    let mut sources = Sources::default();
    #[cfg(feature = "audit")]
    audit::add(runtime, &mut sources)?;
    #[cfg(feature = "undo")]
    changes::add(runtime, &mut sources)?;
    #[cfg(feature = "schedule")]
    schedules::add(runtime, &mut sources)?;
    #[cfg(feature = "devices")]
    devices::add(runtime, &mut sources)?;
    #[cfg(feature = "sensor")]
    sensors::add(runtime, &mut sources)?;
    #[cfg(feature = "approvals")]
    approvals::add(&mut sources)?;
    Ok(sources)
}
