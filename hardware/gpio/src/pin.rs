//! The tools, and what each asks of a pin.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tollgate_device::Param::{Number, State};
use tollgate_device::{Args, Catalogue, Device, MOST_WAIT, Seconds, Terms, Tool, Weight};
use tollgate_kernel::{Cancel, Error, Kind};

use crate::board::{Board, explain};
use crate::input::Input;
use crate::output::{Output, Pulses};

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

/// Where a pin is, and which level means on.
pub(crate) struct Wiring {
    pub(crate) terms: Terms,
    pub(crate) board: Arc<dyn Board>,
    pub(crate) pin: u8,
    pub(crate) active_high: bool,
}

impl Wiring {
    pub(crate) fn fault(&self, error: &io::Error) -> Error {
        self.terms
            .fault(&explain(self.board.as_ref(), self.pin, error))
    }

    /// Whether `high` means on. It is its own inverse, so it also gives the level for a state.
    pub(crate) fn translate(&self, high: bool) -> bool {
        high == self.active_high
    }

    /// Such as `pump is on`.
    pub(crate) fn tell(&self, on: bool) -> String {
        format!("{} is {}", self.terms.name(), word(on))
    }
}

pub(crate) fn word(on: bool) -> &'static str {
    if on { "on" } else { "off" }
}

pub(crate) enum Pin {
    Input(Input),
    Output(Arc<Output>),
}

pub(crate) enum Order {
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

    fn wrong_way(&self) -> Error {
        let fault = match self {
            Self::Input(_) => "is an input, so it cannot be switched",
            Self::Output(_) => "is an output, so there is no edge to wait for",
        };
        Error::new(format!(
            "{} {fault} ({})",
            self.terms().name(),
            self.terms().setting("direction")
        ))
    }
}

impl Device for Pin {
    type Order = Order;

    fn terms(&self) -> &Terms {
        &self.wiring().terms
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

    fn order(&self, args: &Args<'_>) -> Result<(Order, Weight), Error> {
        Ok(match args.tool() {
            "gpio_write" => {
                let on = args.need("state", Args::state)?;
                let free = matches!(self, Self::Output(output) if output.is_safe(on));
                (Order::Write(on), self.terms().write(u32::from(!free)))
            }
            "gpio_pulse" => {
                let (on, times) = (
                    args.need("ms", Args::millis)?,
                    args.number("times", 1..=10_000)?.unwrap_or(1),
                );
                let gap = args.millis("gap_ms")?.unwrap_or(on);
                if on * times + gap * (times - 1) > MOST_WAIT {
                    return Err(args.fault(&format!(
                        "the pulses and gaps must take at most {}",
                        Seconds(MOST_WAIT)
                    )));
                }
                (
                    Order::Pulse(Pulses { on, gap, times }),
                    self.terms().write(times),
                )
            }
            "gpio_wait" => {
                let timeout = args
                    .millis("timeout_ms")?
                    .unwrap_or(Duration::from_secs(10));
                (Order::Wait(args.state("state")?, timeout), Weight::READ)
            }
            _ => (Order::Read, Weight::READ),
        })
    }

    fn judge(&self, order: &Order) -> Result<(), Error> {
        match (self, order) {
            (_, Order::Read)
            | (Self::Input(_), Order::Wait(..))
            | (Self::Output(_), Order::Write(false)) => Ok(()),
            (Self::Output(output), Order::Write(true)) => output.may_switch_on(),
            (Self::Output(output), Order::Pulse(pulses)) => output.may_pulse(pulses),
            _ => Err(self.wrong_way()),
        }
    }

    fn run(&self, order: &Order, cancel: &Cancel) -> Result<String, Error> {
        match (self, order) {
            (Self::Input(input), Order::Read) => input.read(),
            (Self::Input(input), Order::Wait(state, timeout)) => {
                input.wait(*state, *timeout, cancel)
            }
            (Self::Output(output), Order::Read) => output.read(),
            (Self::Output(output), Order::Write(on)) => output.write(*on, cancel),
            (Self::Output(output), Order::Pulse(pulses)) => output.pulse(pulses, cancel),
            _ => Err(self.wrong_way()),
        }
    }

    fn probe(&self) -> Result<(), Error> {
        let wiring = self.wiring();
        wiring
            .board
            .probe(wiring.pin)
            .map_err(|error| wiring.fault(&error))
    }

    fn halt(&self) {
        if let Self::Output(output) = self {
            output.halt();
        }
    }
}
