//! Schedules: under a clock that the test sets, and through the binary.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::json;
use tollgate::kernel::{Agent, Cancel, Engine, Sender, Signer};
use tollgate_actions::{Actions, Reach};
use tollgate_inbox::{Inbox, Service, State};
use tollgate_paths::Rules;
use tollgate_schedule::Scheduler;
use tollgate_telegram::Telegram;

use super::daemon::*;
use super::mock::{Mock, TOKEN, flood, refusal, until};
use crate::common::{World, finish};

const CHECK: &str = r#"
    access.allowed_users = [4242]
    actions.disk = { description = "Disk", command = ["sh", "-c", "echo run >> runs"] }
    [[schedule]]
    name = "disk"
    cron = "0 9 * * *"
    timezone = "UTC"
    prompt = "call disk {}\nThat is all."
    sender = 4242
    chat = 4242
"#;

/// The real scheduler, inbox, actions, sandbox and bot in this process, with a clock that stands
/// where it is put.
struct Rig {
    world: World,
    mock: Mock,
    config: toml::Table,
    clock: Arc<Mutex<Timestamp>>,
    running: Option<Running>,
}

struct Running {
    scheduler: Scheduler,
    inbox: Arc<Inbox>,
    ending: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl Rig {
    fn new(config: &str) -> Self {
        let config = toml::from_str(config).unwrap();
        let clock = Arc::default();
        let mut rig = Self {
            world: World::new(""),
            mock: Mock::new(),
            config,
            clock,
            running: None,
        };
        rig.restart();
        rig
    }

    fn section<T: DeserializeOwned>(&self, name: &str) -> T {
        self.config[name].clone().try_into().unwrap()
    }

    fn agent(&self) -> Agent {
        let rules = Rules::new(&self.world.path("ws"), None, true).unwrap();
        let sandbox = Arc::new(
            tollgate_sandbox::Sandbox::new(
                &Default::default(),
                rules.clone().into(),
                Default::default(),
            )
            .unwrap(),
        );
        let reach = Reach::new(rules.clone(), rules, None);
        let actions =
            Arc::new(Actions::new(&self.section("actions"), reach, sandbox.clone()).unwrap());
        let mut engine = Engine::new(|| 0, Arc::new(tollgate_text::Secrets::default()));
        engine.layers = vec![
            Arc::new(self.section::<tollgate_access::Access>("access")),
            actions.clone(),
            sandbox,
        ];
        engine.toolsets.push(actions);
        engine.signer = Some(Signer::new(&[7; 32]));
        let provider = format!(
            "provider = {{ base_url = \"{}\", model = \"m\" }}",
            self.mock.url
        );
        tollgate::Config::parse(&provider)
            .unwrap()
            .agent(Arc::new(engine))
            .unwrap()
    }

    fn restart(&mut self) {
        self.shut_down();
        let state = self.world.path("state");
        let clock = self.clock.clone();
        let mut service = Service::new(&state, Default::default(), self.agent());
        tollgate_inbox::install_log(|line| eprintln!("{line}"));
        let settings = serde_json::from_value(json!({ "api_url": self.mock.url })).unwrap();
        Telegram::new(&settings, TOKEN)
            .unwrap()
            .join(&mut service, None);
        let (lend, lent) = mpsc::channel();
        let ending = Arc::new(AtomicBool::new(false));
        service.task(move |inbox, _| {
            lend.send(inbox.clone())
                .map_err(tollgate::kernel::Error::new)
        });
        let flag = ending.clone();
        let cancel = Cancel::default().or_when(move || flag.load(Ordering::SeqCst));
        let thread = std::thread::spawn(move || service.run(&cancel).unwrap());
        let scheduler = Scheduler::new(&self.section("schedule"), &state, move || {
            *clock.lock().unwrap()
        })
        .unwrap();
        self.running = Some(Running {
            scheduler,
            inbox: lent.recv().unwrap(),
            ending,
            thread,
        });
    }

    fn shut_down(&mut self) {
        if let Some(running) = self.running.take() {
            running.ending.store(true, Ordering::SeqCst);
            running.thread.join().unwrap();
        }
    }

    fn running(&self) -> &Running {
        self.running.as_ref().unwrap()
    }

    /// Sets the clock, in UTC, and lets the scheduler look at it.
    fn tick(&self, time: &str) {
        *self.clock.lock().unwrap() = format!("{time}Z").parse().unwrap();
        let ticked = self.running().scheduler.tick(&self.running().inbox);
        assert_eq!(ticked.is_ok(), !time.starts_with("1970"), "{ticked:?}");
    }

    /// The same, and then the number of runs so far, once all have ended.
    fn runs_at(&self, time: &str) -> usize {
        self.tick(time);
        until("the runs to end", || {
            let runs = self
                .running()
                .inbox
                .queue()
                .recent("schedule:disk", 100)
                .unwrap();
            runs.iter()
                .all(|run| matches!(run.state, State::Delivered | State::Kept))
                .then_some(runs.len())
        })
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.shut_down();
    }
}

fn unreported() -> Rig {
    Rig::new(&CHECK.replace("chat = 4242", ""))
}

#[test]
fn missed_fixed_calls_run_one_at_a_time_in_the_order_of_their_times() {
    let mut rig = Rig::new(
        "access = {}\nactions = {}\nschedule = [
            { name = 'off', cron = '0 20 * * *', timezone = 'UTC', call.tool = 'off' },
            { name = 'on', cron = '0 6 * * *', timezone = 'UTC', call.tool = 'on' }]",
    );
    let started = |rig: &Rig| {
        let queue = rig.running().inbox.queue();
        ["schedule:on", "schedule:off"].map(|name| queue.recent(name, 9).unwrap().len())
    };
    rig.tick("2027-01-04T05:00");
    // The rig has no worker for fixed calls, so each stays unfinished until a restart drops it.
    rig.tick("2027-01-04T22:00");
    rig.tick("2027-01-04T22:01");
    assert_eq!(started(&rig), [1, 0]);
    rig.restart();
    rig.tick("2027-01-04T22:02");
    assert_eq!(started(&rig), [1, 1]);
}

#[test]
fn a_late_run_is_told_when_it_really_runs() {
    let rig = Rig::new(CHECK);
    rig.tick("2027-01-04T08:00");
    assert_eq!(rig.runs_at("2027-01-04T09:20"), 1);
    let prompt = rig.mock.state().prompts[0].to_string();
    assert!(prompt.contains("09:20 on Monday 2027-01-04"), "{prompt}");
}

#[test]
#[ignore = "needs tzdata"]
fn a_run_is_told_the_date_and_time_in_its_schedules_zone() {
    let rig = Rig::new(&CHECK.replace("UTC", "Pacific/Auckland"));
    rig.tick("2027-01-03T19:00");
    assert_eq!(rig.runs_at("2027-01-03T20:00"), 1);
    let prompt = rig.mock.state().prompts[0].to_string();
    let time = "Pacific/Auckland (UTC+13:00), where it is now 09:00 on Monday 2027-01-04";
    assert!(prompt.contains(time), "{prompt}");
}

#[test]
fn a_check_calls_its_action_and_reports_exactly_once_across_a_restart() {
    let mut rig = Rig::new(CHECK);
    assert_eq!(
        [
            rig.runs_at("2027-01-04T08:00"),
            rig.runs_at("2027-01-04T08:59:59")
        ],
        [0, 0]
    );
    assert_eq!(rig.runs_at("2027-01-04T09:00"), 1);
    rig.restart();
    assert_eq!(
        [
            rig.runs_at("2027-01-04T09:00"),
            rig.runs_at("2027-01-04T23:00")
        ],
        [1, 1]
    );
    // As if it had died between storing the event and noting that it had.
    let history = rusqlite::Connection::open(rig.world.path("state/schedules.db")).unwrap();
    history
        .execute_batch("DELETE FROM runs; UPDATE marks SET since = since - 60")
        .unwrap();
    rig.restart();
    assert_eq!(rig.runs_at("2027-01-04T23:01"), 1);
    let reports = rig.mock.chat(OWNER);
    assert_eq!(
        (reports.len(), rig.world.read("ws/runs").as_str()),
        (1, "run\n")
    );
    assert!(
        reports[0].text.starts_with("Scheduled: disk") && reports[0].text.contains("[tg-"),
        "{reports:?}"
    );
}

#[test]
fn after_downtime_it_runs_once_and_then_keeps_to_its_times() {
    let rig = unreported();
    let times = [
        "2027-01-04T10:00",
        "2027-02-20T08:00",
        "2027-02-20T08:01",
        "2027-02-20T09:00",
    ];
    assert_eq!(times.map(|time| rig.runs_at(time)), [0, 1, 1, 2]);
}

#[test]
fn a_clock_that_jumps_either_way_neither_skips_nor_doubles() {
    let rig = unreported();
    for (time, runs, why) in [
        ("2027-01-04T08:59", 0, "not yet"),
        ("2027-01-04T09:05", 1, "the clock jumps over the time"),
        ("2027-01-04T08:50", 1, "it is set back"),
        ("2027-01-04T09:00", 1, "so the time comes again"),
        ("1970-01-01T08:59", 1, "a start with no clock"),
        ("1970-01-01T09:00", 1, "which runs on"),
        ("2027-01-04T12:00", 1, "and is set"),
        ("2027-01-02T10:00", 1, "a start with a stale clock"),
        ("2027-01-04T13:00", 1, "which is set"),
        (
            "2036-02-07T06:28",
            2,
            "a wrong jump ahead looks like downtime",
        ),
        ("2027-01-04T14:00", 2, "it is put right"),
        (
            "2027-01-05T09:00",
            3,
            "and the next run does not wait for 2036",
        ),
    ] {
        assert_eq!(rig.runs_at(time), runs, "{time}: {why}");
    }
}

#[test]
fn runs_never_overlap_and_what_was_held_back_runs_once() {
    let rig = unreported();
    let (
        Running {
            scheduler, inbox, ..
        },
        operator,
    ) = (rig.running(), Sender::operator("test"));
    rig.tick("2027-01-01T08:00");
    rig.mock.state().model_hangs = true;
    ["2027-01-01T09:00", "2027-01-02T09:00", "2027-01-03T09:00"]
        .into_iter()
        .for_each(|time| rig.tick(time));
    assert_eq!(inbox.queue().recent("schedule:disk", 9).unwrap().len(), 1);
    assert!(
        scheduler
            .begin_trial("disk")
            .err()
            .unwrap()
            .to_string()
            .contains("never overlap")
    );
    rig.mock.state().model_hangs = false;
    until("the held run", || {
        (rig.runs_at("2027-01-03T09:01") == 2).then_some(())
    });

    let trial = until("the lock", || scheduler.begin_trial("disk").ok());
    assert_eq!(rig.runs_at("2027-01-04T09:00"), 2);
    drop(trial);
    inbox.stop(&operator).unwrap();
    assert_eq!(rig.runs_at("2027-01-05T09:00"), 2);
    inbox.resume(&operator).unwrap();
    until("the held run", || {
        (rig.runs_at("2027-01-05T09:01") == 3).then_some(())
    });
}

#[test]
fn silence_is_kept_only_after_a_check_that_went_well() {
    let outcome = |command: &str, limit: &str| {
        let config = CHECK.replace(
            "echo run >> runs\"]",
            &format!("{command}\"], risk = \"low\""),
        );
        let rig = Rig::new(&format!(
            "{}quiet = true\n{limit}",
            config.replace("That is all.", "NOTHING_TO_REPORT")
        ));
        rig.tick("2027-01-04T08:00");
        rig.runs_at("2027-01-04T09:00");
        (
            rig.running()
                .scheduler
                .list()
                .unwrap()
                .remove(0)
                .last
                .unwrap()
                .outcome,
            rig.mock.chat(OWNER).len(),
        )
    };
    assert_eq!(outcome("true", ""), ("silent".into(), 0));
    assert_eq!(outcome("false", ""), ("delivered".into(), 1));
    assert_eq!(outcome("true", "max_steps = 1"), ("failed".into(), 1));
    assert_eq!(outcome("true", "max_tokens = 1"), ("failed".into(), 1));
}

#[test]
fn a_quiet_run_reports_if_it_never_looked_or_its_answer_was_cut_off() {
    let look = json!({ "calls": [{ "tool": "file_list", "args": {} }] });
    let word = |cut_off: bool| json!({ "text": "NOTHING_TO_REPORT", "cut_off": cut_off });
    for (replies, reports) in [
        (vec![look.clone(), word(false)], 0),
        (vec![word(false)], 1),
        (vec![look, word(true)], 1),
    ] {
        let daemon = Daemon::new("");
        daemon.world.write(
            "replay.jsonl",
            String::from_iter(replies.iter().map(|reply| format!("{reply}\n"))),
        );
        let provider = "provider = { kind = 'replay', file = '@ROOT@/replay.jsonl' }";
        daemon.world.configure(&format!(
            "{provider}\ntelegram.api_url = '{}'\n{CHECK}quiet = true",
            daemon.mock.url
        ));
        let done = finish(&mut daemon.command(&["schedule", "run", "disk"]), "");
        assert_eq!(
            (done.status, daemon.mock.chat(OWNER).len()),
            (Some(0), reports),
            "{done:?}"
        );
    }
}

#[test]
fn a_sender_whom_layer_one_refuses_costs_no_turn() {
    let rig = Rig::new(&CHECK.replace("chat = 4242", "chat = -100"));
    rig.tick("2027-01-04T08:00");
    assert_eq!(rig.runs_at("2027-01-04T09:00"), 0);
    assert!(
        rig.running()
            .scheduler
            .list()
            .unwrap()
            .remove(0)
            .last
            .unwrap()
            .text
            .contains("access.allowed_chats")
    );
}

/// The fixture is the first format. It says that this yearly schedule last ran in 2025.
#[test]
fn serve_makes_up_for_a_missed_run_once_and_asks_in_its_chat() {
    let mut daemon = Daemon::new(&CHECK.replace("0 9 * * *", "@yearly"));
    daemon.world.write(
        "state/schedules.db",
        include_bytes!("../fixtures/schedules-1.db"),
    );
    let listed = daemon.world.tollgate(&["schedule", "list"]).stdout;
    assert!(
        listed.contains("missed") && listed.contains("tried: All is well.\n        ran: disk"),
        "{listed}"
    );
    daemon.start();
    daemon.mock.press(
        OWNER,
        &daemon
            .mock
            .expect(OWNER, "disk for telegram:4242 needs approval"),
        0,
    );
    let status = until("the report", || {
        Some(
            daemon
                .world
                .tollgate(&["--json", "schedule", "list"])
                .json(),
        )
        .filter(|it| it["last"]["outcome"] == "delivered")
    });
    assert!(
        status["next"]
            .as_str()
            .unwrap()
            .parse::<Timestamp>()
            .unwrap()
            > Timestamp::now()
    );
    daemon.kill();
    daemon.start();
    daemon.settle(OWNER);
    assert_eq!(
        (
            daemon.world.read("ws/runs").as_str(),
            daemon.mock.chat(OWNER).len()
        ),
        ("run\n", 3)
    );
}

#[test]
fn with_no_chat_and_no_console_a_question_is_refused_and_the_list_says_so() {
    let check = CHECK
        .replace("0 9 * * *", "@yearly")
        .replace("chat = 4242", "");
    let mut daemon = Daemon::new(&format!("gateway.enabled = false\n{check}"));
    daemon.world.write(
        "state/schedules.db",
        include_bytes!("../fixtures/schedules-1.db"),
    );
    daemon.start();
    daemon.expect_log("needs approval, and there is nobody to ask");
    let last = until("the run", || {
        let status = daemon
            .world
            .tollgate(&["--json", "schedule", "list"])
            .json();
        Some(status["last"].clone()).filter(|last| last["outcome"] == "silent")
    });
    assert!(
        last["footer"]
            .to_string()
            .contains("blocked at layer 2: disk"),
        "{last}"
    );
}

#[test]
fn schedule_run_tries_one_now() {
    let daemon = Daemon::new(&format!("autonomy.medium_risk = \"allow\"\n{CHECK}"));
    let done = finish(
        &mut daemon.command(&["--json", "schedule", "run", "disk"]),
        "",
    );
    assert_eq!(
        (done.status, &done.json()["calls"][0]["ok"]),
        (Some(0), &json!(true)),
        "{done:?}"
    );
    assert!(daemon.mock.chat(OWNER)[0].text.contains("ran: disk"));
    assert!(
        daemon
            .world
            .tollgate(&["schedule"])
            .stdout
            .contains("tried: That is all.\n        ran: disk")
    );
    assert!(
        daemon
            .world
            .tollgate(&["schedule", "run", "dusk"])
            .stderr
            .contains("[\"disk\"]")
    );
}

#[test]
fn schedule_run_sends_its_report_again_but_not_for_ever() {
    for (fault, times, sent) in [
        (refusal(502, "Bad Gateway"), 2, true),
        (flood(0), 99, false),
        (flood(3600), 1, false),
    ] {
        let daemon = Daemon::new(&format!("autonomy.medium_risk = \"allow\"\n{CHECK}"));
        let mut faults = std::iter::repeat_n(fault, times);
        daemon.mock.sabotage(move |_, _| faults.next());
        let done = finish(&mut daemon.command(&["schedule", "run", "disk"]), "");
        assert_eq!(
            (done.status == Some(0), done.stderr.contains("was not sent")),
            (sent, !sent),
            "{done:?}"
        );
        assert_eq!(daemon.mock.chat(OWNER).len(), usize::from(sent));
    }
}

#[test]
fn a_fault_in_a_schedule_is_named() {
    let twice = format!(
        "chat = 4242\n[[schedule]]{}",
        CHECK.split("[[schedule]]").nth(1).unwrap()
    );
    for (right, wrong, fix) in [
        (
            "0 9 * * *",
            "0 25 * * *",
            "config.toml:6: \"0 25 * * *\" is not a cron expression",
        ),
        ("0 9 * * *", "0 9 30 2 *", "would never run"),
        ("UTC", "Mars/Olympus", "schedule.timezone"),
        ("chat = 4242", "chat = \"@me\"", "numeric id"),
        ("chat = 4242", &twice, "shares its name"),
        ("name = \"disk\"", "name = \"../disk\"", "schedule.name"),
    ] {
        let done = World::new(&CHECK.replace(right, wrong)).tollgate(&["schedule", "list"]);
        assert!(
            done.status == Some(2) && done.stderr.contains(fix),
            "{done:?}"
        );
    }
    assert!(
        World::new(CHECK)
            .tollgate(&["doctor"])
            .stdout
            .contains("\"telegram\", which is not switched on")
    );
}

#[test]
#[ignore = "needs tzdata"]
fn the_named_zone_decides_and_not_the_machines() {
    let world = World::new(&CHECK.replace("UTC", "Asia/Kathmandu"));
    let status = finish(
        world
            .command(&["--json", "schedule", "list"])
            .env("TZ", "America/Lima"),
        "",
    )
    .json();
    assert!(
        status["next"].as_str().unwrap().ends_with("T03:15:00Z"),
        "{status}"
    );
}
