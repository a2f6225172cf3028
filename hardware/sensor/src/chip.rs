//! A chip that a kernel driver reads, through its folder in sysfs.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::one_wire;
use crate::quantity::{self, Attribute, MILLI, Quantity};
use crate::value::parse_number;

/// The kernel's limit on one attribute.
const MAX_ATTRIBUTE_BYTES: u64 = 4096;

/// A class of kernel driver.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Class {
    Iio,
    Hwmon,
    OneWire,
    Thermal,
}

/// Why a chip gave no number.
pub(crate) enum Fault {
    /// To try again will not help.
    Lasting(String),
    /// Such as a failed checksum.
    Passing(String),
}

#[derive(Clone)]
pub(crate) struct Chip {
    pub(crate) class: Class,
    /// As the config gives it.
    pub(crate) name: String,
    /// Tells it from others of that name, such as `1-0076`.
    pub(crate) address: Option<String>,
    pub(crate) sysfs: PathBuf,
}

impl Class {
    /// Its key in the config.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Iio => "iio",
            Self::Hwmon => "hwmon",
            Self::OneWire => "w1",
            Self::Thermal => "thermal",
        }
    }

    /// How it reports this quantity, if it does.
    pub(crate) fn attribute(self, quantity: &Quantity) -> Option<Attribute> {
        match self {
            Self::Iio => quantity.iio,
            Self::Hwmon => quantity.hwmon,
            Self::OneWire | Self::Thermal => {
                (quantity.name == "temperature").then_some(("temp", MILLI))
            }
        }
    }

    fn folder(self) -> &'static str {
        match self {
            Self::Iio => "bus/iio/devices",
            Self::Hwmon => "class/hwmon",
            Self::OneWire => "bus/w1/devices",
            Self::Thermal => "class/thermal",
        }
    }

    /// The name of the chip in this folder. The folder's own number can change at each boot.
    fn name_in(self, folder: &Path) -> Option<String> {
        match self {
            Self::Iio | Self::Hwmon => read_text(&folder.join("name")).ok(),
            Self::Thermal if folder.join("temp").exists() => read_text(&folder.join("type")).ok(),
            Self::OneWire if folder.join(one_wire::FILE).exists() => {
                Some(folder.file_name()?.to_str()?.into())
            }
            _ => None,
        }
    }
}

impl Chip {
    /// The values of a well-known chip.
    pub(crate) fn usual_values(&self) -> &'static [&'static str] {
        match (self.class, self.driver_name()) {
            (Class::OneWire | Class::Thermal, _) => &["temperature"],
            (_, "bme280") => &["temperature", "humidity", "pressure"],
            (_, "bmp280" | "bmp180") => &["temperature", "pressure"],
            (_, "dht11" | "sht3x" | "sht4x") => &["temperature", "humidity"],
            _ => &[],
        }
    }

    /// The wait before a failed read is tried again.
    pub(crate) fn pause(&self) -> Duration {
        match self.driver_name() {
            "dht11" => Duration::from_secs(2),
            _ => Duration::from_millis(100),
        }
    }

    /// Its folder. It is looked for at each read, since a chip may come and go.
    pub(crate) fn find(&self) -> Result<PathBuf, String> {
        let parent = self.sysfs.join(self.class.folder());
        let (mut found, mut present) = (Vec::new(), Vec::new());
        for entry in std::fs::read_dir(&parent).into_iter().flatten().flatten() {
            let folder = entry.path();
            let Some(name) = self.class.name_in(&folder) else {
                continue;
            };
            let address = address_of(&folder);
            present.push(match self.class {
                Class::Iio | Class::Hwmon => format!("{name} at {address}"),
                _ => name.clone(),
            });
            if self.is_called(&name) && self.address.as_ref().is_none_or(|it| *it == address) {
                found.push(folder);
            }
        }
        let (name, parent) = (&self.name, parent.display());
        let present = match present.is_empty() {
            true => "none".into(),
            false => present.join(", "),
        };
        match (found.pop(), found.is_empty()) {
            (Some(folder), true) => Ok(folder),
            (Some(_), false) => Err(format!(
                "several chips in {parent} are called {name} ({present}); choose one with `address`"
            )),
            (None, _) => Err(format!(
                "{name} is not in {parent} (found: {present}); check the wiring, and its dtoverlay \
                 line in config.txt"
            )),
        }
    }

    /// One channel, in its quantity's unit.
    pub(crate) fn read(&self, channel: &str) -> Result<f64, Fault> {
        let folder = self.find().map_err(Fault::Lasting)?;
        let absent = || Fault::Lasting(format!("{} has no channel {channel}", self.name));
        let (quantity, index) = quantity::of_channel(channel).ok_or_else(absent)?;
        let (stem, factor) = self.class.attribute(quantity).ok_or_else(absent)?;
        let number = match self.class {
            Class::Iio => read_iio(&folder, stem, index)?,
            Class::Hwmon => read_hwmon(&folder, stem, index)?,
            Class::Thermal => read_number(&folder, "temp")?,
            Class::OneWire => match read_attribute(&folder, one_wire::FILE)? {
                Some(text) => Some(one_wire::millidegrees(&text).map_err(Fault::passing)?),
                None => None,
            },
        };
        let number = number.ok_or_else(absent)? * factor;
        check_humidity(channel, number).map_err(Fault::passing)?;
        Ok(number)
    }

    /// One driver serves several chips, and gives them all its own name.
    fn driver_name(&self) -> &str {
        match self.name.as_str() {
            "dht22" | "am2302" => "dht11",
            "ads1115" => "ads1015",
            "sht30" | "sht31" | "sht35" => "sht3x",
            name => name,
        }
    }

    /// A name from the device tree has its pin after it, as in `dht11@4`.
    fn is_called(&self, name: &str) -> bool {
        let is_any_probe = self.class == Class::OneWire && self.name == "ds18b20";
        name == self.name
            || name.split('@').next() == Some(self.driver_name())
            || (is_any_probe && name.starts_with(one_wire::DS18B20_FAMILY))
    }
}

impl Fault {
    fn passing(cause: &str) -> Self {
        Self::Passing(cause.into())
    }
}

/// The device that a class's folder belongs to, such as `1-0076` on I2C or `spi0.0`.
fn address_of(folder: &Path) -> String {
    let real = std::fs::canonicalize(folder).unwrap_or_default();
    let mut parents = real.iter().rev().skip(1);
    let device = parents.find(|name| *name != "hwmon").unwrap_or_default();
    device.to_string_lossy().into()
}

pub(crate) fn check_humidity(channel: &str, number: f64) -> Result<(), &'static str> {
    if channel.starts_with("humidity") && !(0.0..=100.0).contains(&number) {
        return Err("the chip gave a humidity outside 0 to 100 %");
    }
    Ok(())
}

/// A driver gives either the finished value, or a raw one with what converts it.
fn read_iio(folder: &Path, stem: &str, index: &str) -> Result<Option<f64>, Fault> {
    let indexes: &[&str] = if index.is_empty() {
        &["", "0"]
    } else {
        &[index]
    };
    for index in indexes {
        let own = format!("in_{stem}{index}");
        if let Some(number) = read_number(folder, &format!("{own}_input"))? {
            return Ok(Some(number));
        }
        let Some(raw) = read_number(folder, &format!("{own}_raw"))? else {
            continue;
        };
        // Channels of one type may share these, under a name with no numbers.
        let shared = own.replace(|c: char| c.is_ascii_digit(), "");
        let setting = |key: &str| {
            for name in [&own, &shared, &format!("in_{stem}")] {
                if let Some(number) = read_number(folder, &format!("{name}_{key}"))? {
                    return Ok(Some(number));
                }
            }
            Ok(None)
        };
        let no_scale = || Fault::Lasting(format!("the driver gives no scale for {own}_raw"));
        let scale = setting("scale")?.ok_or_else(no_scale)?;
        return Ok(Some((raw + setting("offset")?.unwrap_or(0.0)) * scale));
    }
    Ok(None)
}

fn read_hwmon(folder: &Path, stem: &str, index: &str) -> Result<Option<f64>, Fault> {
    let index = if index.is_empty() { "1" } else { index };
    if read_number(folder, &format!("{stem}{index}_fault"))?.is_some_and(|flag| flag != 0.0) {
        return Err(Fault::passing("the chip reports a fault on this channel"));
    }
    read_number(folder, &format!("{stem}{index}_input"))
}

fn read_number(folder: &Path, file: &str) -> Result<Option<f64>, Fault> {
    let parse = |text: String| {
        parse_number(&text).ok_or_else(|| Fault::Passing(format!("{file} holds no number")))
    };
    read_attribute(folder, file)?.map(parse).transpose()
}

/// None if the driver has no such attribute.
fn read_attribute(folder: &Path, file: &str) -> Result<Option<String>, Fault> {
    match read_text(&folder.join(file)) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(Fault::Lasting(format!(
            "permission denied for {file} in {}; allow it with a udev rule",
            folder.display()
        ))),
        Err(error) => Err(Fault::Passing(format!(
            "the chip did not answer, or its checksum failed ({file}: {error}); check the wiring"
        ))),
    }
}

fn read_text(file: &Path) -> io::Result<String> {
    let mut text = String::new();
    let mut file = std::fs::File::open(file)?.take(MAX_ATTRIBUTE_BYTES);
    file.read_to_string(&mut text)?;
    Ok(text.trim().into())
}
