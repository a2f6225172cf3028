//! Where a sensor's measurements come from.

use std::sync::Arc;

use tollgate_device::{Devices, Exclusive};
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{in_background, sleep};

use crate::chip::{Chip, Class, Fault};
use crate::line;
use crate::quantity::{self, QUANTITIES};

/// A DHT22 fails some of its reads even when all is well.
const ATTEMPTS: u32 = 3;
const TOO_SLOW: &str = "it did not answer in time";

/// A number, or why there is none.
pub(crate) type Measured = Result<f64, String>;

pub(crate) enum Source {
    /// It is read on a thread of its own, since a driver can hang. The lock keeps that to one.
    Chip(Arc<Exclusive<Chip>>, Chip),
    Serial {
        ports: Arc<dyn Devices>,
        port: String,
        request: Option<String>,
    },
}

impl Source {
    pub(crate) fn of_chip(chip: Chip) -> Self {
        Self::Chip(Arc::new(Exclusive::new(chip.clone())), chip)
    }

    pub(crate) fn chip(&self) -> Option<&Chip> {
        match self {
            Self::Chip(_, chip) => Some(chip),
            Self::Serial { .. } => None,
        }
    }

    /// Such as `iio bme280`.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Chip(_, chip) => format!("{} {}", chip.class.key(), chip.name),
            Self::Serial { port, .. } => format!("serial {port}"),
        }
    }

    /// The unit of a channel. A serial device does not tell its units.
    pub(crate) fn unit_of(&self, channel: &str) -> Result<&'static str, String> {
        let Some(Chip { class, .. }) = self.chip() else {
            return Ok("");
        };
        let has_indexes = matches!(class, Class::Iio | Class::Hwmon);
        let found = quantity::of_channel(channel).filter(|(it, index)| {
            class.attribute(it).is_some() && (has_indexes || index.is_empty())
        });
        found.map(|(quantity, _)| quantity.unit).ok_or_else(|| {
            let known = QUANTITIES.iter().filter(|it| class.attribute(it).is_some());
            let known: Vec<&str> = known.map(|it| it.name).collect();
            format!("its channel must be one of {}", known.join(", "))
        })
    }

    /// Each channel's measurement.
    pub(crate) fn measure(&self, channels: &[&str], cancel: &Cancel) -> Vec<Measured> {
        match self {
            Self::Chip(chip, _) => {
                let measure = |channel: &&str| measure_chip(chip, channel, cancel);
                channels.iter().map(measure).collect()
            }
            Self::Serial {
                ports,
                port,
                request,
            } => measure_lines(&**ports, port, request.as_deref(), channels, cancel),
        }
    }
}

fn measure_chip(chip: &Arc<Exclusive<Chip>>, channel: &str, cancel: &Cancel) -> Measured {
    let mut cause = String::from(TOO_SLOW);
    for attempt in 1..=ATTEMPTS {
        let (chip, channel, patience) = (Arc::clone(chip), channel.to_owned(), cancel.clone());
        let read = move || {
            let chip = chip.acquire(&patience)?;
            Ok::<_, Error>((chip.read(&channel), chip.pause()))
        };
        let Ok(Ok((outcome, pause))) = in_background(cancel, read) else {
            break;
        };
        match outcome {
            Ok(number) => return Ok(number),
            Err(Fault::Lasting(cause)) => return Err(cause),
            Err(Fault::Passing(this)) => cause = this,
        }
        if attempt < ATTEMPTS && sleep(pause, cancel).is_err() {
            break;
        }
    }
    Err(cause)
}

/// Reads until each channel has been seen, since some devices send one value a line.
fn measure_lines(
    ports: &dyn Devices,
    port: &str,
    request: Option<&str>,
    channels: &[&str],
    cancel: &Cancel,
) -> Vec<Measured> {
    let mut found: Vec<Option<Measured>> = vec![None; channels.len()];
    let mut take = |line: &str| {
        for (slot, channel) in found.iter_mut().zip(channels) {
            *slot = slot.take().or_else(|| line::field(line, channel));
        }
        found.iter().all(Option::is_some)
    };
    let ending = ports.read_lines(port, request, &mut take, cancel);
    let finish = |(measured, channel): (Option<Measured>, &&str)| {
        measured.unwrap_or_else(|| match &ending {
            Ok(()) | Err(Error::TimedOut) => Err(format!(
                "{port} sent no line with the field {channel} in time; serial_read shows what it sends"
            )),
            Err(error) => Err(error.to_string()),
        })
    };
    found.into_iter().zip(channels).map(finish).collect()
}
