//! What the kernel's drivers measure, and in which units.
//!
//! The source is Linux's `Documentation/ABI/testing/sysfs-bus-iio` and
//! `Documentation/hwmon/sysfs-interface.rst`.

/// How one class of driver reports a quantity: the stem of its files, and the factor to our unit.
pub(crate) type Attribute = (&'static str, f64);

pub(crate) struct Quantity {
    pub(crate) name: &'static str,
    pub(crate) unit: &'static str,
    pub(crate) iio: Option<Attribute>,
    pub(crate) hwmon: Option<Attribute>,
}

pub(crate) const MILLI: f64 = 1e-3;

pub(crate) static QUANTITIES: [Quantity; 9] = [
    Quantity {
        name: "temperature",
        unit: "°C",
        iio: Some(("temp", MILLI)),
        hwmon: Some(("temp", MILLI)),
    },
    Quantity {
        name: "humidity",
        unit: "%",
        iio: Some(("humidityrelative", MILLI)),
        hwmon: Some(("humidity", MILLI)),
    },
    Quantity {
        name: "pressure",
        unit: "hPa",
        iio: Some(("pressure", 10.0)),
        hwmon: None,
    },
    Quantity {
        name: "voltage",
        unit: "V",
        iio: Some(("voltage", MILLI)),
        hwmon: Some(("in", MILLI)),
    },
    Quantity {
        name: "current",
        unit: "A",
        iio: Some(("current", MILLI)),
        hwmon: Some(("curr", MILLI)),
    },
    Quantity {
        name: "power",
        unit: "W",
        iio: Some(("power", MILLI)),
        hwmon: Some(("power", 1e-6)),
    },
    Quantity {
        name: "illuminance",
        unit: "lx",
        iio: Some(("illuminance", 1.0)),
        hwmon: None,
    },
    Quantity {
        name: "distance",
        unit: "m",
        iio: Some(("distance", 1.0)),
        hwmon: None,
    },
    Quantity {
        name: "fan",
        unit: "rpm",
        iio: None,
        hwmon: Some(("fan", 1.0)),
    },
];

/// The quantity of a channel such as `voltage0`, and what follows its name.
pub(crate) fn of_channel(channel: &str) -> Option<(&'static Quantity, &str)> {
    QUANTITIES.iter().find_map(|quantity| {
        let index = channel.strip_prefix(quantity.name)?;
        let starts_well = !index.starts_with(char::is_alphabetic);
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        (starts_well && index.chars().all(is_plain)).then_some((quantity, index))
    })
}
