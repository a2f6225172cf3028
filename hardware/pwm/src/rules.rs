//! The rules by which a PWM write is refused.

use tollgate_device::Declaration;
use tollgate_kernel::Reason;

use crate::entry::Scale;

/// The duty cycle or the angle lies outside the declared range.
pub(crate) fn out_of_range(device: &Declaration, scale: &Scale, value: f64) -> Reason {
    let (name, unit) = (device.name(), scale.unit());
    let (min, max) = (scale.range.start(), scale.range.end());
    let end = if value < *min { "min" } else { "max" };
    let setting = device.setting(&format!("{end}_{unit}"));
    let message = format!("the {unit} of {name} must be from {min} to {max} ({setting})");
    Reason::block("pwm.out_of_range", name, message).with_setting(setting)
}

/// The call gives a servo a duty cycle, or another channel an angle.
pub(crate) fn wrong_unit(device: &Declaration, scale: &Scale) -> Reason {
    let (name, unit, setting) = (device.name(), scale.unit(), device.setting("max_angle"));
    let kind = if scale.is_servo { "a" } else { "no" };
    let message = format!("{name} is {kind} servo ({setting}), so give `{unit}`");
    Reason::block("pwm.wrong_unit", name, message).with_setting(setting)
}
