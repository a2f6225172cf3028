//! The tools, and what each asks of a pin.

use std::sync::Arc;
use std::time::Duration;

use tollgate_device::Param::{Number, State};
use tollgate_device::{Args, Catalogue, Cost, Declaration, Device, MAX_WAIT, Seconds, Tool};
use tollgate_kernel::{Cancel, Error, Kind};

use crate::input::Input;
use crate::output::{Output, Pulses};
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
            required: &[State("state")],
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
            optional: &[State("state"), Number("timeout_ms")],
        },
    ],
};

pub(crate) enum Pin {
    Input(Input),
    Output(Arc<Output>),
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
            Self::Input(input) => &input.wiring,
            Self::Output(output) => &output.wiring,
        }
    }

    fn wrong_direction(&self) -> Error {
        match self {
            Self::Input(_) => rules::not_an_output(self.declaration()).into(),
            Self::Output(_) => rules::not_an_input(self.declaration()).into(),
        }
    }
}

impl Device for Pin {
    type Operation = Operation;

    fn declaration(&self) -> &Declaration {
        &self.wiring().declaration
    }

    fn summary(&self) -> String {
        match self {
            Self::Input(input) => format!("input on BCM {}", input.wiring.pin),
            Self::Output(output) => {
                format!("output on BCM {}, {}", output.wiring.pin, output.limits())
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
                let free = matches!(self, Self::Output(output) if output.is_safe(on));
                (
                    Operation::Write(on),
                    self.declaration().write(u32::from(!free)),
                )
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
                    Operation::Pulse(Pulses { on, gap, times }),
                    self.declaration().write(times),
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
            (_, Operation::Read)
            | (Self::Input(_), Operation::Wait(..))
            | (Self::Output(_), Operation::Write(false)) => Ok(()),
            (Self::Output(output), Operation::Write(true)) => output.may_switch_on(),
            (Self::Output(output), Operation::Pulse(pulses)) => output.may_pulse(pulses),
            _ => Err(self.wrong_direction()),
        }
    }

    fn run(&self, operation: &Operation, cancel: &Cancel) -> Result<String, Error> {
        match (self, operation) {
            (Self::Input(input), Operation::Read) => input.read(),
            (Self::Input(input), Operation::Wait(state, timeout)) => {
                input.wait(*state, *timeout, cancel)
            }
            (Self::Output(output), Operation::Read) => output.read(),
            (Self::Output(output), Operation::Write(on)) => output.write(*on, cancel),
            (Self::Output(output), Operation::Pulse(pulses)) => output.pulse(pulses, cancel),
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

    fn halt(&self) {
        if let Self::Output(output) = self {
            output.halt();
        }
    }
}
