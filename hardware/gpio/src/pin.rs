//! The tools, and what each asks of a pin.

use std::sync::Arc;
use std::time::Duration;

use tollgate_device::Param::{self, Number};
use tollgate_device::{
    Args, Catalogue, Cost, Declaration, Device, Limiter, MAX_WAIT, Pulses, Seconds, SimulatedPart,
    State, Tool, state_name,
};
use tollgate_kernel::{Cancel, Error, Kind};

use crate::input::Input;
use crate::output::{Output, Safe};
use crate::rules;
use crate::wiring::Wiring;

pub(crate) static CATALOGUE: Catalogue = Catalogue {
    section: "gpio",
    kind: Kind::new("gpio device", 3),
    key: "pin",
    own_words: true,
    tools: &[
        Tool {
            name: "gpio_read",
            about: "Whether a pin is on or off.",
            changes: false,
            required: &[],
            optional: &[],
        },
        Tool {
            name: "gpio_write",
            about: "Switch an output.",
            changes: true,
            required: &[Param::State("state")],
            optional: &[],
        },
        Tool {
            name: "gpio_pulse",
            about: "Switch an output on for ms, then off. Give times to blink.",
            changes: true,
            required: &[Number("ms")],
            optional: &[Number("times"), Number("gap_ms")],
        },
        Tool {
            name: "gpio_wait",
            about: "Wait for an input to change, to state if given.",
            changes: false,
            required: &[],
            optional: &[Param::State("state"), Number("timeout_ms")],
        },
    ],
};

pub(crate) enum Pin {
    Input(Arc<Input>, Option<SimulatedPart>),
    Output(Arc<Output>, Limiter),
}

pub(crate) enum Operation {
    Read,
    Write(bool),
    Pulse(Pulses),
    Wait(Option<bool>, Duration),
}

impl Pin {
    fn wiring(&self) -> &Wiring {
        match self {
            Self::Input(input, _) => &input.wiring,
            Self::Output(output, _) => &output.wiring,
        }
    }

    fn wrong_direction(&self) -> Error {
        match self {
            Self::Input(..) => rules::not_an_output(self.declaration()).into(),
            Self::Output(..) => rules::not_an_input(self.declaration()).into(),
        }
    }
}

impl Device for Pin {
    type Operation = Operation;

    fn declaration(&self) -> &Declaration {
        &self.wiring().declaration
    }

    fn limiter(&self) -> Option<&Limiter> {
        match self {
            Self::Input(..) => None,
            Self::Output(_, limiter) => Some(limiter),
        }
    }

    fn summary(&self) -> String {
        let pin = self.wiring().pin;
        let Self::Output(output, _) = self else {
            return format!("input on BCM {pin}");
        };
        match output.safe {
            Safe::Hold => format!("output on BCM {pin}, keeps its state"),
            safe => {
                let safe = state_name(safe == Safe::On);
                format!("output on BCM {pin}, {safe} when tollgate exits")
            }
        }
    }

    fn clash(&self, other: &Self) -> Option<String> {
        (self.wiring().pin == other.wiring().pin).then(|| format!("BCM {}", self.wiring().pin))
    }

    fn parse(&self, args: &Args<'_>) -> Result<(Operation, Cost), Error> {
        Ok(match args.tool() {
            "gpio_write" => {
                let on = args.required("state", Args::state)?;
                // A pin that holds its level has no safe state, so either write has its risk.
                let makes_safe = matches!(self, Self::Output(output, _)
                    if output.is_safe(on) && output.safe != Safe::Hold);
                (Operation::Write(on), self.declaration().write(makes_safe))
            }
            "gpio_pulse" => {
                let on = args.required("ms", Args::millis)?;
                let times = args.number("times", 1..=10_000)?.unwrap_or(1);
                let gap = args.millis("gap_ms")?.unwrap_or(on);
                if on * times + gap * (times - 1) > MAX_WAIT {
                    return Err(args.error(&format!(
                        "the pulses and gaps must take at most {}",
                        Seconds(MAX_WAIT)
                    )));
                }
                (
                    Operation::Pulse(Pulses::new(on, gap, times)),
                    self.declaration().write(false),
                )
            }
            "gpio_wait" => {
                let timeout = args
                    .millis("timeout_ms")?
                    .unwrap_or(Duration::from_secs(10));
                (Operation::Wait(args.state("state")?, timeout), Cost::READ)
            }
            _ => (Operation::Read, Cost::READ),
        })
    }

    fn judge(&self, operation: &Operation) -> Result<(), Error> {
        match (self, operation) {
            (_, Operation::Read) | (Self::Input(..), Operation::Wait(..)) => Ok(()),
            (Self::Output(output, _), Operation::Write(on)) if output.is_safe(*on) => Ok(()),
            (Self::Output(_, limiter), Operation::Write(_)) => limiter.judge(None),
            (Self::Output(output, _), Operation::Pulse(_)) if output.safe == Safe::On => {
                Err(rules::unsafe_pulse(self.declaration()).into())
            }
            (Self::Output(_, limiter), Operation::Pulse(pulses)) => limiter.judge(Some(*pulses)),
            _ => Err(self.wrong_direction()),
        }
    }

    fn run(&self, operation: &Operation, cancel: &Cancel) -> Result<String, Error> {
        match (self, operation) {
            (Self::Input(input, _), Operation::Read) => input.read(),
            (Self::Input(input, _), Operation::Wait(state, timeout)) => {
                input.wait(*state, *timeout, cancel)
            }
            (Self::Output(output, limiter), Operation::Read) => read_output(output, limiter),
            (Self::Output(output, limiter), Operation::Write(on)) => {
                let until = match output.is_safe(*on) {
                    true => limiter.make_safe().map(|()| String::new())?,
                    false => limiter.drive(1, cancel)?,
                };
                Ok(output.wiring.describe(*on) + &until)
            }
            (Self::Output(_, limiter), Operation::Pulse(pulses)) => {
                limiter.pulse(1, *pulses, cancel)?;
                let repeats = match pulses.times() {
                    1 => String::new(),
                    times => format!(", {times} times,"),
                };
                let (name, on) = (self.declaration().name(), Seconds(pulses.on()));
                Ok(format!("{name} was on for {on}{repeats} and is off"))
            }
            _ => Err(self.wrong_direction()),
        }
    }

    fn probe(&self) -> Result<(), Error> {
        let wiring = self.wiring();
        wiring
            .board
            .probe(wiring.pin)
            .map_err(|error| wiring.error(&error))
    }

    fn state(&self) -> Result<State, Error> {
        match self {
            Self::Input(input, _) => input.is_on().map(State::of),
            Self::Output(output, _) => output.state(),
        }
    }

    fn set(&self, value: &str) -> Result<(), Error> {
        match self {
            Self::Input(input, Some(part)) => input.set(part, value),
            _ => {
                let problem = "it is an output, which only the tools switch";
                Err(self.declaration().error(&problem))
            }
        }
    }
}

fn read_output(output: &Output, limiter: &Limiter) -> Result<String, Error> {
    let Some(on) = output.is_on()? else {
        return Ok(format!(
            "{} is not driven yet",
            limiter.declaration().name()
        ));
    };
    let cut = limiter.last_cut().filter(|_| output.is_safe(on));
    let cut = cut.map(|cause| format!("; it was cut off: {cause}"));
    Ok(output.wiring.describe(on) + &cut.unwrap_or_default())
}
