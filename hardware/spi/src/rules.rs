//! The rules by which an SPI transfer is refused.

use tollgate_device::Declaration;
use tollgate_kernel::{Error, Reason};

/// The transfer is longer than the chip's `max_bytes`, and may not be split.
pub(crate) fn over_max_bytes(chip: &Declaration, length: usize, limit: usize) -> Reason {
    let setting = chip.setting("max_bytes");
    let message = too_long(chip, length, limit, &setting);
    Reason::block("spi.over_max_bytes", chip.name(), message).with_setting(setting)
}

/// The same for the kernel's limit. That is known only once the device is open, so the call fails.
pub(crate) fn over_kernel_buffer(chip: &Declaration, length: usize, limit: usize) -> Error {
    Error::new(too_long(chip, length, limit, "the kernel's spidev.bufsiz"))
}

fn too_long(chip: &Declaration, length: usize, limit: usize, setting: &str) -> String {
    format!(
        "{}: {length} bytes is over the limit of {limit} ({setting}); nothing was sent; with \
         `split` it goes in parts, but the chip is released between them",
        chip.name()
    )
}
