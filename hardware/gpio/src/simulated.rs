//! A pin of the simulated board. Its traces hold levels, `high` and `low`, as a wire does.

use std::io;
use std::time::Duration;

use tollgate_device::{SimulatedPart, Step};

use crate::{Board, Edges, InputLine, OutputLine, Pull};

#[derive(Clone)]
pub(crate) struct Simulated {
    pub(crate) part: SimulatedPart,
    /// The level of an input that has no resistor and has not been set.
    pub(crate) floats_high: bool,
}

pub(crate) fn level_name(high: bool) -> &'static str {
    if high { "high" } else { "low" }
}

fn is_high(step: &Step) -> bool {
    step.value == level_name(true)
}

impl Board for Simulated {
    fn model(&self) -> Option<String> {
        Some("simulated board".into())
    }

    fn chips(&self) -> Vec<String> {
        Vec::new()
    }

    fn probe(&self, _: u8) -> io::Result<()> {
        self.part.setting().map(drop)
    }

    fn output(&self, _: u8) -> io::Result<Box<dyn OutputLine>> {
        Ok(Box::new(self.clone()))
    }

    fn input(&self, _: u8, pull: Pull) -> io::Result<Box<dyn InputLine>> {
        let idles_high = pull == Pull::Up || (pull == Pull::None && self.floats_high);
        Ok(Box::new(Input {
            part: self.part.clone(),
            idles_high,
            counted: None,
        }))
    }
}

impl OutputLine for Simulated {
    fn level(&self) -> io::Result<Option<bool>> {
        Ok(self.part.output.last()?.as_ref().map(is_high))
    }

    fn drive(&self, high: bool) -> io::Result<()> {
        self.part.output.append(level_name(high))
    }
}

struct Input {
    part: SimulatedPart,
    idles_high: bool,
    /// The edges so far, and the last step that was taken for a level.
    counted: Option<(Edges, Option<Step>)>,
}

impl InputLine for Input {
    fn level(&self) -> io::Result<bool> {
        let step = self.part.setting()?;
        Ok(step.as_ref().map_or(self.idles_high, is_high))
    }

    fn edges(&mut self, debounce: Duration) -> io::Result<Edges> {
        let now = self.part.setting()?;
        let (edges, seen) = self.counted.get_or_insert((Edges::default(), now));
        let mut steps = self.part.input.after(seen.as_ref())?.into_iter().peekable();
        while let Some(step) = steps.next() {
            let lasted = match steps.peek() {
                Some(next) => next.time.abs_diff(step.time),
                None => step.age(),
            };
            if lasted < debounce {
                continue;
            }
            match (
                seen.as_ref().map_or(self.idles_high, is_high),
                is_high(&step),
            ) {
                (false, true) => edges.rising += 1,
                (true, false) => edges.falling += 1,
                _ => {}
            }
            *seen = Some(step);
        }
        Ok(*edges)
    }
}
