//! The rules that hold for a device of any family.

use std::fmt::Display;
use std::time::Duration;

use tollgate_kernel::Reason;

use crate::{Catalogue, Declaration, Seconds};

/// The call names no device, or one that the config does not declare.
pub(crate) fn undeclared(catalogue: &Catalogue, name: &str, declared: &[&str]) -> Reason {
    let Catalogue { section, key, .. } = catalogue;
    let problem = match name {
        "" => format!("no `{key}` is given"),
        name => format!("{name:?} is not a declared {key}"),
    };
    let declared = match declared {
        [] => "none yet".into(),
        names => names.join(", "),
    };
    let message = format!(
        "{problem}; the operator declares each in the config as [{section}.NAME] \
         (declared: {declared})"
    );
    Reason::block("device.undeclared", name, message).with_setting(*section)
}

/// The call's writes would take the device over its `max_per_minute`.
pub(crate) fn rate_limit(
    device: &Declaration,
    limit: u32,
    writes: u32,
    wait: Option<Duration>,
) -> Reason {
    let (name, setting) = (device.name(), device.setting("max_per_minute"));
    let advice = match wait {
        Some(wait) => format!("try again in {}", Seconds::up(wait)),
        None => format!("this call makes {writes}"),
    };
    let message = format!("{name} takes at most {limit} writes a minute ({setting}); {advice}");
    Reason::block("device.rate_limit", name, message).with_setting(setting)
}

/// The call asks for more on-time than the device's `max_on_secs`.
pub(crate) fn on_too_long(device: &Declaration, limit: Duration, wanted: Duration) -> Reason {
    let limit = on_limit(device, limit);
    let message = format!("{limit}; this call asks for {}", Seconds(wanted));
    Reason::block("device.on_too_long", device.name(), message)
        .with_setting(device.setting("max_on_secs"))
}

/// The device has too little on-time left for the call until it has rested.
pub(crate) fn needs_rest(
    device: &Declaration,
    limit: Duration,
    left: Duration,
    rest: Duration,
) -> Reason {
    let message = format!(
        "{}; {} is left until it has been off for {} more (rest_secs)",
        on_limit(device, limit),
        Seconds(left),
        Seconds::up(rest)
    );
    Reason::block("device.needs_rest", device.name(), message)
        .with_setting(device.setting("max_on_secs"))
}

/// The call would take the device over its `max_on_secs_per_day`.
pub(crate) fn daily_limit(
    device: &Declaration,
    limit: Duration,
    left: Duration,
    wait: Option<Duration>,
) -> Reason {
    let (name, setting) = (device.name(), device.setting("max_on_secs_per_day"));
    let advice = match wait {
        Some(wait) => format!("try again in {} minutes", wait.as_secs() / 60 + 1),
        None => "this call asks for more than a day's total".into(),
    };
    let message = format!(
        "{name} may be on for at most {} in any 24 hours ({setting}), and {} is left; {advice}",
        Seconds(limit),
        Seconds(left)
    );
    Reason::block("device.daily_limit", name, message).with_setting(setting)
}

/// A condition of the output does not hold, or cannot be read.
pub(crate) fn condition_unmet(
    device: &Declaration,
    condition: &dyn Display,
    finding: &dyn Display,
) -> Reason {
    let (name, setting) = (device.name(), device.setting("requires"));
    let message = format!("{name} may be on only while {condition} ({setting}), and {finding}");
    Reason::block("device.condition_unmet", name, message).with_setting(setting)
}

/// An output that must never be on together with this one is on.
pub(crate) fn excluded(device: &Declaration, other: &Declaration, setting: &str) -> Reason {
    let (name, other) = (device.name(), other.name());
    let message = format!("{name} is never on together with {other} ({setting}), which is on");
    Reason::block("device.excluded", name, message).with_setting(setting)
}

/// Another process has the device on, or keeps it off for an output that excludes it.
pub(crate) fn in_use(device: &Declaration) -> Reason {
    let name = device.name();
    let message = format!(
        "another tollgate process drives {name}, or an output that excludes it; switch that off \
         first"
    );
    Reason::block("device.in_use", name, message)
}

/// The record of the device's limits cannot be read or stored.
pub(crate) fn record_unusable(device: &Declaration, cause: &dyn Display) -> Reason {
    let name = device.name();
    Reason::block("device.record_unusable", name, format!("{name}: {cause}"))
}

fn on_limit(device: &Declaration, limit: Duration) -> String {
    let (name, setting) = (device.name(), device.setting("max_on_secs"));
    format!(
        "{name} may be on for at most {} ({setting})",
        Seconds(limit)
    )
}
