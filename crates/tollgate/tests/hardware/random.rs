//! Seeded random calls, kills, freezes and restarts, judged from the board's own history.
//!
//! A busy machine can make any cut late, so one may be late by `LATENESS`. What decides is exact,
//! and does not depend on that: when an output may go on.

use std::time::Duration;

use rustix::process::Signal;

use super::rig::{Caller, Rig, pulse, switch};
use crate::common::wait_until;

const MAX_ON: f64 = 0.3;
const REST: f64 = 0.5;
const PER_DAY: f64 = 1.5;
const PER_MINUTE: usize = 12;
const LATENESS: f64 = 2.0;
/// The keeper reads its clock just before it drives the pin.
const CLOCK_ERROR: f64 = 0.002;

#[test]
fn no_limit_is_ever_exceeded() {
    let runs = std::thread::scope(|scope| {
        let seeds = [1, 2, 3, 4].map(|seed| scope.spawn(move || run(seed)));
        seeds.map(|thread| thread.join().unwrap())
    });
    assert!(runs.iter().sum::<usize>() >= 12, "too little ran: {runs:?}");
}

/// Returns how often an output was on.
fn run(seed: u64) -> usize {
    let limits = format!(
        "direction = 'output'\nmax_on_secs = {MAX_ON}\nrest_secs = {REST}
         max_on_secs_per_day = {PER_DAY}\nmax_per_minute = {PER_MINUTE}"
    );
    let rig = Rig::new(&format!(
        "[gpio.tank]\npin = 5\ndirection = 'input'
         [gpio.pump]\npin = 4\nrequires = 'tank'\nexcludes = 'drain'\n{limits}
         [gpio.drain]\npin = 6\n{limits}"
    ));
    rig.set("tank", "on");
    let mut random = fastrand::Rng::with_seed(seed);
    let mut callers = [rig.start(), rig.start()];
    for _ in 0..50 {
        let caller = &mut callers[random.usize(..2)];
        act(&rig, caller, &mut random);
        std::thread::sleep(Duration::from_millis(random.u64(..80)));
    }
    drop(callers);
    // The last steps may have killed a runtime and its keeper together, which needs a restart.
    let _restarted = rig.start();
    for file in ["gpio-4.out", "gpio-6.out"] {
        wait_until("the keepers have closed", || {
            rig.trace(file).pop().is_none_or(|last| last.1 == "low")
        });
    }

    let [pump, drain] = ["gpio-4.out", "gpio-6.out"].map(|file| judge(seed, &rig.trace(file)));
    for (start, end) in &pump {
        let overlaps = drain.iter().any(|other| other.0 < *end && *start < other.1);
        assert!(!overlaps, "seed {seed}: both were on at {start}");
        for (dry, wet) in spans(&rig.trace("gpio-5.in"), "low") {
            let on_while_dry = end.min(wet) - start.max(dry);
            assert!(on_while_dry < LATENESS, "seed {seed}: it ran dry at {dry}");
        }
    }
    pump.len() + drain.len()
}

fn act(rig: &Rig, caller: &mut Caller, random: &mut fastrand::Rng) {
    let pin = if random.bool() { "pump" } else { "drain" };
    let call = match random.u8(..4) {
        0 => switch(pin, "off"),
        1 => pulse(pin, random.u64(1..200), random.u32(1..4)),
        _ => switch(pin, "on"),
    };
    let moment = Duration::from_millis(random.u64(..30));
    match random.u8(..13) {
        0 | 1 => {
            caller.send(&call);
            std::thread::sleep(moment);
            caller.signal(Signal::KILL);
            *caller = rig.start();
        }
        2 => {
            caller.send(&call);
            std::thread::sleep(moment);
            caller.freeze();
            std::thread::sleep(moment * 20);
            caller.signal(Signal::CONT);
            caller.reply();
        }
        3 => {
            caller.call(&call);
            caller.signal_keeper(if random.bool() {
                Signal::KILL
            } else {
                Signal::STOP
            });
        }
        4 => drop(rig.once(&call)),
        5 => rig.set("tank", if random.u8(..3) == 0 { "off" } else { "on" }),
        6 => {
            caller.call(&call);
            caller.freeze();
            caller.signal_keeper(Signal::KILL);
            caller.signal(Signal::KILL);
            *caller = rig.start();
        }
        _ => drop(caller.call(&call)),
    }
}

/// Checks one output's history against its limits, and gives the times for which it was on.
fn judge(seed: u64, trace: &[(f64, String)]) -> Vec<(f64, f64)> {
    let spans = spans(trace, "high");
    let (mut since_rest, mut total, mut last_end) = (0.0, 0.0, f64::MIN);
    for &(start, end) in &spans {
        if start - last_end >= REST - CLOCK_ERROR {
            since_rest = 0.0;
        }
        let left = f64::min(MAX_ON - since_rest, PER_DAY - total);
        assert!(left > 0.0, "seed {seed}: on with no time left: {spans:?}");
        assert!(
            end - start < left + LATENESS,
            "seed {seed}: on for too long: {spans:?}"
        );
        since_rest += end - start;
        total += end - start;
        last_end = end;
    }
    let writes: Vec<f64> = trace
        .iter()
        .filter(|it| it.1 == "high")
        .map(|it| it.0)
        .collect();
    for window in writes.windows(PER_MINUTE + 1) {
        assert!(
            window[PER_MINUTE] - window[0] > 60.0 - LATENESS,
            "seed {seed}: {writes:?}"
        );
    }
    spans
}

/// The times for which a wire had this value.
fn spans(trace: &[(f64, String)], value: &str) -> Vec<(f64, f64)> {
    let (mut spans, mut start) = (Vec::new(), None);
    for (time, now) in trace {
        if now == value {
            start.get_or_insert(*time);
        } else {
            spans.extend(start.take().map(|start| (start, *time)));
        }
    }
    spans.extend(start.map(|start| (start, f64::MAX)));
    spans
}
