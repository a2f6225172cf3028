//! The little that the tool needs from a driver: the kernel's, and the simulated board's. Times are
//! in nanoseconds.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use tollgate_device::{Node, SimulatedPart};

/// How long udev may take to give a new channel's files to their group. It sends no word of that.
const EXPORT_TIMEOUT: Duration = Duration::from_secs(1);
const EXPORT_INTERVAL: Duration = Duration::from_millis(10);

pub(crate) trait Driver: Send + Sync {
    /// Whether the channel could be used. It changes nothing.
    fn probe(&self) -> io::Result<()>;

    /// Makes it ready to be written. Its signal stays as it is.
    fn open(&self) -> io::Result<()>;

    /// The time for which it is high and its period, if it gives a signal.
    fn read(&self) -> io::Result<Option<(u64, u64)>>;

    fn write(&self, high: u64, period: u64) -> io::Result<()>;

    /// The cause of `error`, and the fix.
    fn explain(&self, error: &io::Error) -> String {
        error.to_string()
    }
}

/// A channel under `/sys/class/pwm`.
pub(crate) struct Sysfs {
    /// The chip's folder.
    pub(crate) chip: PathBuf,
    pub(crate) channel: u8,
}

impl Sysfs {
    fn file(&self, name: &str) -> PathBuf {
        self.chip.join(format!("pwm{}/{name}", self.channel))
    }

    fn node(&self) -> Node {
        let absent = "add `dtoverlay=pwm-2chan` to /boot/firmware/config.txt and reboot, or set \
                      `chip` to a number that /sys/class/pwm shows";
        let path = self.chip.join("export").display().to_string();
        Node::new(path, "gpio", absent.into())
    }
}

impl Driver for Sysfs {
    fn probe(&self) -> io::Result<()> {
        let count = read_number(self.chip.join("npwm"))?;
        if u64::from(self.channel) >= count {
            let problem = format!("the chip has {count} channels, numbered from 0");
            return Err(io::Error::other(problem));
        }
        open_to_write(self.chip.join("export")).map(drop)
    }

    fn open(&self) -> io::Result<()> {
        let mut exported = Ok(());
        if !self.file("enable").exists() {
            self.probe()?;
            // This also fails if another process has just done the same.
            exported = write_number(self.chip.join("export"), self.channel.into());
        }
        let start = Instant::now();
        loop {
            let files = ["period", "duty_cycle", "enable"].map(|name| self.file(name));
            match files
                .into_iter()
                .try_for_each(|it| open_to_write(it).map(drop))
            {
                Ok(()) => return Ok(()),
                Err(error) if start.elapsed() > EXPORT_TIMEOUT => return exported.and(Err(error)),
                Err(_) => std::thread::sleep(EXPORT_INTERVAL),
            }
        }
    }

    fn read(&self) -> io::Result<Option<(u64, u64)>> {
        match read_number(self.file("enable")) {
            Ok(0) => Ok(None),
            Ok(_) => Ok(Some((
                read_number(self.file("duty_cycle"))?,
                read_number(self.file("period"))?,
            ))),
            Err(error) if error.kind() == ErrorKind::NotFound => self.probe().map(|()| None),
            Err(error) => Err(error),
        }
    }

    /// The channel stays enabled even with no pulse, as a disabled one may keep either level.
    fn write(&self, high: u64, period: u64) -> io::Result<()> {
        // The kernel refuses a pulse that is longer than the period, even for a moment.
        let old_period = read_number(self.file("period"))?;
        if old_period < period {
            write_number(self.file("period"), period)?;
        }
        write_number(self.file("duty_cycle"), high)?;
        if old_period > period {
            write_number(self.file("period"), period)?;
        }
        // Another program may have left it inverted. Not every chip has the file.
        let polarity = std::fs::read_to_string(self.file("polarity"));
        if polarity.is_ok_and(|polarity| polarity.trim() == "inversed") {
            write_number(self.file("enable"), 0)?;
            open_to_write(self.file("polarity"))?.write_all(b"normal")?;
        }
        write_number(self.file("enable"), 1)
    }

    fn explain(&self, error: &io::Error) -> String {
        match error.kind() {
            ErrorKind::InvalidInput => {
                let chip = self.chip.display();
                format!("{chip} refuses this signal; try another frequency_hz")
            }
            _ => self.node().explain(error),
        }
    }
}

fn read_number(path: PathBuf) -> io::Result<u64> {
    let text = std::fs::read_to_string(path)?;
    text.trim().parse().map_err(io::Error::other)
}

fn write_number(path: PathBuf, number: u64) -> io::Result<()> {
    let mut file = File::options().write(true).truncate(true).open(path)?;
    file.write_all(number.to_string().as_bytes())
}

fn open_to_write(path: PathBuf) -> io::Result<File> {
    File::options().write(true).open(path)
}

/// Its trace holds values such as `1500000/20000000`.
impl Driver for SimulatedPart {
    fn probe(&self) -> io::Result<()> {
        self.setting().map(drop)
    }

    fn open(&self) -> io::Result<()> {
        Ok(())
    }

    fn read(&self) -> io::Result<Option<(u64, u64)>> {
        Ok(self.output.last()?.and_then(|step| {
            let (high, period) = step.value.split_once('/')?;
            high.parse().ok().zip(period.parse().ok())
        }))
    }

    fn write(&self, high: u64, period: u64) -> io::Result<()> {
        self.output.append(&format!("{high}/{period}"))
    }
}
