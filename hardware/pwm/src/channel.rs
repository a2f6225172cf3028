//! One declared channel, and the tool that sets it.

use std::path::Path;
use std::sync::Arc;

use tollgate_device::Param::Decimal;
use tollgate_device::{
    Args, Catalogue, Cost, Declaration, Device, Limiter, Machine, State, Tool, limit_keys,
};
use tollgate_kernel::{Cancel, Error, Kind, Risk};

use crate::driver::{Driver, Sysfs};
use crate::entry::{Entry, Level};
use crate::rules;
use crate::signal::Signal;

pub(crate) static CATALOGUE: Catalogue = Catalogue {
    section: "pwm",
    kind: Kind::new("pwm device", 3),
    key: "pin",
    own_words: true,
    tools: &[Tool {
        name: "pwm_write",
        about: "Set a PWM pin's duty, from 0 (off) to 1, or a servo's angle in degrees.",
        changes: true,
        required: &[],
        optional: &[Decimal("duty"), Decimal("angle")],
    }],
};

pub(crate) struct Channel {
    /// Such as `pwmchip0/pwm1`.
    place: String,
    signal: Arc<Signal>,
    limiter: Limiter,
}

#[derive(Clone, Copy)]
pub(crate) enum Setting {
    Duty(f64),
    Angle(f64),
}

impl Channel {
    pub(crate) fn new(
        name: &str,
        entry: &Entry,
        machine: &Arc<Machine>,
        chips: &Path,
    ) -> Result<Self, Error> {
        let risk = entry.risk.unwrap_or(Risk::Medium);
        let declaration = Declaration::new(CATALOGUE.section, name, &entry.description, risk);
        let scale = entry.scale(&declaration)?;
        let mut keys = limit_keys!(entry);
        keys.max_per_minute.get_or_insert(60);
        let limits = keys.check(&declaration, None)?;

        let &Entry { chip, channel, .. } = entry;
        let id = format!("pwm-{chip}-{channel}");
        let driver: Box<dyn Driver> = match machine.simulation() {
            Some(board) => Box::new(board.part(&id)),
            None => Box::new(Sysfs {
                chip: chips.join(format!("pwmchip{chip}")),
                channel,
            }),
        };
        let signal = Arc::new(Signal {
            declaration: declaration.clone(),
            driver,
            scale,
            active_high: entry.active != Some(Level::Low),
        });
        Ok(Self {
            place: format!("pwmchip{chip}/pwm{channel}"),
            limiter: machine.add_output(declaration, &id, limits, Some(signal.clone())),
            signal,
        })
    }

    /// The pulse for a setting that the declaration allows.
    fn pulse(&self, setting: Setting) -> Result<u64, Error> {
        let scale = &self.signal.scale;
        let value = match (setting, scale.is_servo) {
            (Setting::Duty(0.0), _) if scale.safe.is_none() => return Ok(0),
            (Setting::Duty(value), false) | (Setting::Angle(value), true) => value,
            _ => return Err(rules::wrong_unit(self.declaration(), scale).into()),
        };
        if !scale.range.contains(&value) {
            return Err(rules::out_of_range(self.declaration(), scale, value).into());
        }
        Ok(scale.pulse(value))
    }

    fn is_safe(&self, pulse: u64) -> bool {
        pulse == self.signal.scale.safe_pulse()
    }
}

impl Device for Channel {
    type Operation = Setting;

    fn declaration(&self) -> &Declaration {
        self.limiter.declaration()
    }

    fn limiter(&self) -> Option<&Limiter> {
        Some(&self.limiter)
    }

    fn summary(&self) -> String {
        let scale = &self.signal.scale;
        let (unit, min, max) = (scale.unit(), scale.range.start(), scale.range.end());
        let safe = match scale.safe {
            Some(value) => format!("{unit} {value}"),
            None => "duty 0".into(),
        };
        format!("{}, {unit} {min} to {max}, safe at {safe}", self.place)
    }

    fn clash(&self, other: &Self) -> Option<String> {
        (self.place == other.place).then(|| self.place.clone())
    }

    fn parse(&self, args: &Args<'_>) -> Result<(Setting, Cost), Error> {
        let setting = match (args.decimal("duty")?, args.decimal("angle")?) {
            (Some(duty), None) => Setting::Duty(duty),
            (None, Some(angle)) => Setting::Angle(angle),
            _ => return Err(args.error("give either `duty` or `angle`")),
        };
        let makes_safe = self.pulse(setting).is_ok_and(|pulse| self.is_safe(pulse));
        Ok((setting, self.declaration().write(makes_safe)))
    }

    fn judge(&self, setting: &Setting) -> Result<(), Error> {
        if self.is_safe(self.pulse(*setting)?) {
            return Ok(());
        }
        self.limiter.judge(None)
    }

    fn run(&self, setting: &Setting, cancel: &Cancel) -> Result<String, Error> {
        let pulse = self.pulse(*setting)?;
        let until = match self.is_safe(pulse) {
            true => self.limiter.make_safe().map(|()| String::new())?,
            false => self.limiter.drive(pulse, cancel)?,
        };
        let (name, state) = (self.declaration().name(), self.signal.scale.describe(pulse));
        Ok(format!("{name} is {state}{until}"))
    }

    fn probe(&self) -> Result<(), Error> {
        let signal = &self.signal;
        signal.driver.probe().map_err(|error| signal.error(&error))
    }

    /// A servo that rests at its safe angle counts as off.
    fn state(&self) -> Result<State, Error> {
        let scale = &self.signal.scale;
        Ok(match self.signal.read()? {
            None => State::of(false).with_value("not driven yet"),
            Some(0) => State::of(false),
            Some(pulse) => {
                let is_parked = scale.is_servo && self.is_safe(pulse);
                State::of(!is_parked).with_value(scale.describe(pulse))
            }
        })
    }

    fn set(&self, _: &str) -> Result<(), Error> {
        let problem = "it is an output, which only pwm_write sets";
        Err(self.declaration().error(&problem))
    }
}
