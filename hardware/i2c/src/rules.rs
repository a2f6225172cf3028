//! The rules by which a call to an I2C bus is refused.

use tollgate_device::Declaration;
use tollgate_kernel::Reason;

/// The address is not among the device's `addresses`.
pub(crate) fn undeclared_address(device: &Declaration, address: u8, declared: &str) -> Reason {
    let setting = device.setting("addresses");
    let address = format!("{address:#04x}");
    let message = format!("the address {address} is not in {setting}, which holds {declared}");
    Reason::block("i2c.undeclared_address", address, message).with_setting(setting)
}

/// The call gives a register, and the device's `register_bytes` is 0.
pub(crate) fn no_registers(device: &Declaration) -> Reason {
    let name = device.name();
    let setting = device.setting("register_bytes");
    let message = format!(
        "{name}: no registers are declared, and a chip without them would take the number for a \
         write ({setting})"
    );
    Reason::block("i2c.no_registers", name, message).with_setting(setting)
}

/// The register's number needs two bytes, and the device's `register_bytes` is 1.
pub(crate) fn register_too_large(device: &Declaration, register: u16) -> Reason {
    let name = device.name();
    let setting = device.setting("register_bytes");
    let message =
        format!("{name}: the register {register:#x} does not fit in one byte ({setting})");
    Reason::block("i2c.register_too_large", name, message).with_setting(setting)
}
