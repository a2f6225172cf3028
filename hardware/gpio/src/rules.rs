//! The rules by which a call to a pin is refused.

use std::time::Duration;

use tollgate_device::{Declaration, Seconds};
use tollgate_kernel::Reason;

/// The call would switch a pin that is declared as an input.
pub(crate) fn not_an_output(pin: &Declaration) -> Reason {
    let setting = pin.setting("direction");
    let message = format!(
        "{} is an input, so it cannot be switched ({setting})",
        pin.name()
    );
    Reason::block("gpio.not_an_output", pin.name(), message).with_setting(setting)
}

/// The call would wait for an edge on a pin that is declared as an output.
pub(crate) fn not_an_input(pin: &Declaration) -> Reason {
    let name = pin.name();
    let setting = pin.setting("direction");
    let message = format!("{name} is an output, so there is no edge to wait for ({setting})");
    Reason::block("gpio.not_an_input", name, message).with_setting(setting)
}

/// The call would pulse a pin whose safe state is on.
pub(crate) fn unsafe_pulse(pin: &Declaration) -> Reason {
    let name = pin.name();
    let setting = pin.setting("safe");
    let message = format!("a pulse would leave {name} off, but its safe state is on ({setting})");
    Reason::block("gpio.unsafe_pulse", name, message).with_setting(setting)
}

/// The call asks for more on-time than the pin's `max_on_secs`.
pub(crate) fn on_too_long(pin: &Declaration, limit: Duration, wanted: Duration) -> Reason {
    let message = format!(
        "{}; this call asks for {}",
        on_limit(pin, limit),
        Seconds(wanted)
    );
    Reason::block("gpio.on_too_long", pin.name(), message).with_setting(pin.setting("max_on_secs"))
}

/// The pin has too little on-time left for the call until it has rested.
pub(crate) fn needs_rest(
    pin: &Declaration,
    limit: Duration,
    left: Duration,
    rest: Duration,
) -> Reason {
    let message = format!(
        "{}; {} is left until it has been off for {} more (rest_secs)",
        on_limit(pin, limit),
        Seconds(left),
        Seconds::up(rest)
    );
    Reason::block("gpio.needs_rest", pin.name(), message).with_setting(pin.setting("max_on_secs"))
}

fn on_limit(pin: &Declaration, limit: Duration) -> String {
    let setting = pin.setting("max_on_secs");
    format!(
        "{} may be on for at most {} ({setting})",
        pin.name(),
        Seconds(limit)
    )
}
