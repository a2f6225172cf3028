//! The rules that hold for a device of any family.

use std::time::Duration;

use tollgate_kernel::Reason;

use crate::{Catalogue, Seconds};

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
    name: &str,
    setting: String,
    limit: u32,
    writes: u32,
    wait: Option<Duration>,
) -> Reason {
    let advice = match wait {
        Some(wait) => format!("try again in {}", Seconds::up(wait)),
        None => format!("this call makes {writes}"),
    };
    let message = format!("{name} takes at most {limit} writes a minute ({setting}); {advice}");
    Reason::block("device.rate_limit", name, message).with_setting(setting)
}
