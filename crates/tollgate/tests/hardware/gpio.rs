//! The GPIO tools on a fake board.

use std::io::{self, ErrorKind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tollgate::kernel::Cancel;
use tollgate_gpio::{Board, Edges, InputLine, OutputLine, Pull, Settings};

use super::bench::{Bench, eventually, holds, soon};

/// A board with one pin.
#[derive(Default)]
struct Wire {
    /// Every level that was driven, in order.
    driven: Mutex<Vec<bool>>,
    fault: Mutex<Option<ErrorKind>>,
    is_pi: AtomicBool,
    taken: AtomicBool,
    /// While set, driving the pin high does not return.
    stuck: AtomicBool,
    opens: AtomicUsize,
    pull: Mutex<Option<Pull>>,
    edges: Mutex<Edges>,
    looks: AtomicUsize,
}

#[derive(Clone, Default)]
struct Fake(Arc<Wire>);

impl Fake {
    /// Its levels, such as `010`, without repeats.
    fn history(&self) -> String {
        let mut driven = self.0.driven.lock().unwrap().clone();
        driven.dedup();
        driven
            .iter()
            .map(|high| if *high { '1' } else { '0' })
            .collect()
    }

    fn bench(&self, settings: &str) -> Bench {
        let direction = if settings.contains("pull") {
            "input"
        } else {
            "output"
        };
        let settings: Settings = toml::from_str(&format!(
            "[x]\npin = 23\ndirection = '{direction}'\n{settings}"
        ))
        .unwrap();
        Bench::new(|machine| settings.family_on(machine, Arc::new(self.clone())))
    }
}

impl Board for Fake {
    fn model(&self) -> Option<String> {
        self.0.is_pi.load(SeqCst).then(|| "Raspberry Pi 9".into())
    }
    fn chips(&self) -> Vec<String> {
        vec!["gpiochip4 [other]".into()]
    }
    fn probe(&self, _: u8) -> io::Result<()> {
        self.0.opens.fetch_add(1, SeqCst);
        self.0
            .fault
            .lock()
            .unwrap()
            .map_or(Ok(()), |kind| Err(kind.into()))
    }
    fn output(&self, pin: u8) -> io::Result<Box<dyn OutputLine>> {
        self.probe(pin)?;
        Ok(Box::new(self.clone()))
    }
    fn input(&self, pin: u8, pull: Pull) -> io::Result<Box<dyn InputLine>> {
        self.probe(pin)?;
        *self.0.pull.lock().unwrap() = Some(pull);
        Ok(Box::new(self.clone()))
    }
}

impl OutputLine for Fake {
    fn level(&self) -> io::Result<Option<bool>> {
        Ok(self.0.driven.lock().unwrap().last().copied())
    }
    fn claim(&self) -> io::Result<()> {
        if self.0.taken.load(SeqCst) {
            Err(ErrorKind::AddrInUse.into())
        } else {
            Ok(())
        }
    }
    fn drive(&self, high: bool) -> io::Result<()> {
        self.0.driven.lock().unwrap().push(high);
        eventually(|| !(high && self.0.stuck.load(SeqCst)));
        Ok(())
    }
}

impl InputLine for Fake {
    fn level(&self) -> io::Result<bool> {
        Ok(*self.0.pull.lock().unwrap() == Some(Pull::Up))
    }
    fn edges(&mut self, _: Duration) -> io::Result<Edges> {
        let edges = *self.0.edges.lock().unwrap();
        self.0.looks.fetch_add(1, SeqCst);
        Ok(edges)
    }
}

fn board(settings: &str) -> (Fake, Bench) {
    let fake = Fake::default();
    (fake.clone(), fake.bench(settings))
}

fn state(state: &str) -> Value {
    json!({ "pin": "x", "state": state })
}

#[test]
fn a_pin_stays_high_through_a_read_and_halt_makes_it_safe() {
    let (pin, bench) = board("");
    assert_eq!(
        bench.ok("gpio_read", json!({ "pin": "x" })),
        "x is not driven yet"
    );
    assert_eq!(
        bench.ok("gpio_write", state("on")),
        "x is on until tollgate exits"
    );
    assert_eq!(bench.ok("gpio_read", json!({ "pin": "x" })), "x is on");
    assert_eq!(
        (
            pin.history().as_str(),
            pin.0.opens.load(SeqCst),
            *pin.0.pull.lock().unwrap()
        ),
        ("1", 1, None)
    );
    bench.0.halt();
    bench.0.halt();
    bench.ok("gpio_write", state("on"));
    assert_eq!(pin.history(), "101");
}

#[test]
fn the_declared_levels_are_driven_and_no_other_on_the_way() {
    for (settings, written, history) in [
        ("active = 'low'", "off", "1"),
        ("active = 'low'", "on", "01"),
        ("safe = 'on'", "off", "01"),
        ("safe = 'on'\nactive = 'low'", "on", "0"),
        ("safe = 'hold'", "on", "1"),
    ] {
        let (pin, bench) = board(settings);
        bench.ok("gpio_write", state(written));
        bench.0.halt();
        assert_eq!(pin.history(), history, "{settings}");
    }
}

#[test]
fn the_on_time_holds_with_no_call_and_the_pin_then_rests() {
    let (pin, bench) = board("max_on_secs = 0.2\nrest_secs = 600");
    holds(&bench.ok("gpio_write", state("on")), &["on for at most"]);
    eventually(|| pin.history() == "10");
    bench.fails(
        "gpio_write",
        state("on"),
        &["LAYER 3", "gpio.x.max_on_secs", "rest_secs"],
    );
    bench.fails("gpio_pulse", json!({ "pin": "x", "ms": 1 }), &["LAYER 3"]);
    bench.ok("gpio_write", state("off"));
}

#[test]
fn neither_writing_again_nor_a_short_break_extends_the_on_time() {
    for pattern in [&["on"][..], &["off", "on"]] {
        let (pin, bench) = board("max_on_secs = 0.1\nrest_secs = 600\nmax_per_minute = 1000000");
        eventually(|| {
            !pattern.iter().all(|word| {
                bench
                    .call("gpio_write", state(word), &Cancel::default())
                    .ok()
            })
        });
        eventually(|| pin.history().ends_with('0'));
        bench.fails("gpio_write", state("on"), &["max_on_secs"]);
    }
}

#[test]
fn after_its_rest_the_pin_is_timed_again() {
    let (pin, bench) = board("max_on_secs = 0.05");
    for history in ["10", "1010"] {
        eventually(|| bench.allows("gpio_write", state("on")));
        bench.ok("gpio_write", state("on"));
        eventually(|| pin.history() == history);
    }
}

#[test]
fn the_rate_limit_never_refuses_the_safe_state_and_check_uses_none_up() {
    for (safe, other) in [("off", "on"), ("on", "off")] {
        let (pin, bench) = board(&format!("max_per_minute = 1\nsafe = '{safe}'"));
        assert!((0..5).all(|_| bench.allows("gpio_write", state(other))));
        assert_eq!(pin.0.opens.load(SeqCst), 0);
        bench.ok("gpio_write", state(other));
        bench.ok("gpio_write", state(safe));
        bench.fails(
            "gpio_write",
            state(other),
            &["LAYER 3", "gpio.x.max_per_minute", "try again in"],
        );
        bench.ok("gpio_write", state(safe));
    }
}

#[test]
fn calls_at_the_same_time_share_one_rate_limit() {
    let (pin, bench) = board("max_per_minute = 3");
    std::thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| bench.call("gpio_write", state("on"), &Cancel::default()));
        }
    });
    assert_eq!(pin.0.driven.lock().unwrap().len(), 3);
}

#[test]
fn pulses_end_off_and_each_counts() {
    let (pin, bench) = board("max_per_minute = 4");
    let pulses = json!({ "pin": "x", "ms": 5, "times": 3 });
    assert_eq!(
        bench.ok("gpio_pulse", pulses.clone()),
        "x was on for 0.005 s, 3 times, and is off"
    );
    bench.fails("gpio_pulse", pulses.clone(), &["max_per_minute"]);
    assert_eq!(pin.history(), "101010");
    board("safe = 'on'")
        .1
        .fails("gpio_pulse", pulses, &["gpio.x.safe"]);
}

#[test]
fn a_cancel_a_halt_or_a_write_ends_pulses() {
    for (settings, ending) in [("safe = 'hold'", "cancel"), ("", "halt"), ("", "off")] {
        let (pin, bench) = board(settings);
        let cancelled = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&cancelled);
        let cancel = Cancel::default().or_when(move || flag.load(SeqCst));
        std::thread::scope(|scope| {
            let pulses = scope.spawn(|| {
                bench.call(
                    "gpio_pulse",
                    json!({ "pin": "x", "ms": 99_000, "times": 2 }),
                    &cancel,
                )
            });
            eventually(|| pin.history() == "1");
            match ending {
                "cancel" => cancelled.store(true, SeqCst),
                "halt" => bench.0.halt(),
                _ => drop(bench.ok("gpio_write", state("off"))),
            }
            holds(
                &pulses.join().unwrap().error().unwrap(),
                &["cut short at pulse 1 of 2"],
            );
        });
        assert_eq!(pin.history(), "10", "{ending}");
    }
}

#[test]
fn halt_does_not_wait_for_a_thread_that_holds_the_pin() {
    let (pin, bench) = board("");
    pin.0.stuck.store(true, SeqCst);
    std::thread::scope(|scope| {
        scope.spawn(|| bench.ok("gpio_write", state("on")));
        eventually(|| pin.history() == "1");
        bench.0.halt();
        assert_eq!(pin.history(), "10");
        pin.0.stuck.store(false, SeqCst);
    });
}

#[test]
fn halt_rescues_a_pin_from_a_dead_process_and_leaves_it_to_a_live_one() {
    let (pin, killed) = board("");
    pin.bench("").0.halt();
    assert_eq!(pin.history(), "");
    killed.ok("gpio_write", state("on"));
    pin.0.taken.store(true, SeqCst);
    let second = pin.bench("");
    second.fails(
        "gpio_write",
        state("on"),
        &["another tollgate process drives BCM 23"],
    );
    second.0.halt();
    assert_eq!(pin.history(), "1");
    pin.0.taken.store(false, SeqCst);
    second.0.halt();
    killed.ok("gpio_write", state("on"));
    pin.bench("").0.halt();
    assert_eq!(pin.history(), "1010");
}

#[test]
fn an_input_has_its_pull_and_a_wait_sees_a_press_that_is_already_over() {
    let (pin, bench) = board("pull = 'up'\nactive = 'low'");
    pin.0.edges.lock().unwrap().falling = 7;
    let brief = json!({ "pin": "x", "state": "on", "timeout_ms": 20 });
    assert_eq!(
        bench.ok("gpio_wait", brief),
        "no change to on in 0.02 s; x is off"
    );
    let long = json!({ "pin": "x", "state": "on", "timeout_ms": 600_000 });
    assert_eq!(
        bench
            .call("gpio_wait", long.clone(), &soon())
            .error()
            .unwrap(),
        "cancelled"
    );
    pin.0.looks.store(0, SeqCst);
    std::thread::scope(|scope| {
        let wait = scope.spawn(|| bench.ok("gpio_wait", long));
        eventually(|| pin.0.looks.load(SeqCst) > 0);
        assert_eq!(bench.ok("gpio_read", json!({ "pin": "x" })), "x is off");
        *pin.0.edges.lock().unwrap() = Edges {
            rising: 1,
            falling: 8,
        };
        holds(&wait.join().unwrap(), &["x went on after"]);
    });
}

#[test]
fn each_fault_has_its_own_message_and_the_pin_works_once_it_is_fixed() {
    let (pin, bench) = board("max_per_minute = 1");
    let fails = |fault, words: &[&str]| {
        *pin.0.fault.lock().unwrap() = Some(fault);
        bench.fails("gpio_write", state("on"), words);
    };
    fails(
        ErrorKind::NotFound,
        &["no Raspberry Pi", "gpiochip4 [other]"],
    );
    pin.0.is_pi.store(true, SeqCst);
    fails(
        ErrorKind::NotFound,
        &[
            "is a Raspberry Pi 9",
            "chip was not found",
            "gpiochip4 [other]",
        ],
    );
    fails(ErrorKind::PermissionDenied, &["/dev/gpiomem", "group gpio"]);
    fails(ErrorKind::ResourceBusy, &["BCM 23 is in use"]);
    *pin.0.fault.lock().unwrap() = None;
    bench.ok("gpio_write", state("on"));
}

#[test]
fn a_pin_that_has_used_some_of_its_time_is_refused_by_the_rule_on_rest() {
    let (_pin, bench) = board("max_on_secs = 60\nrest_secs = 600");
    bench.ok("gpio_pulse", json!({ "pin": "x", "ms": 5 }));
    assert_eq!(
        bench.rule("gpio_pulse", json!({ "pin": "x", "ms": 60_000 })),
        ["device.needs_rest", "gpio.x.max_on_secs"]
    );
}
