//! The rules by which a call to a pin is refused.

use tollgate_device::Declaration;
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
