//! Many events, failing deliveries and `kill -9`. `cargo xtask load` runs this at full size.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::sync::{Arc, Mutex, RwLock};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::mocks::{calls, has_result, listen, prompts, says, status};
use super::rig::{Client, Daemon, Response, eventually, world};
use crate::common::World;

const SENDERS: [&str; 2] = ["ann", "bob"];
const CLIENTS: usize = 4;

/// Event number `n` belongs to conversation `n % conversations`. Both senders use the same names
/// and ids.
#[derive(Clone, Copy)]
struct Plan {
    events: usize,
    conversations: usize,
    kills: usize,
}

impl Plan {
    fn sender(self, n: usize) -> &'static str {
        SENDERS[n % self.conversations % 2]
    }

    fn conversation(self, n: usize) -> String {
        format!("c{}", n % self.conversations / 2)
    }

    fn id(self, n: usize) -> String {
        (n / self.conversations).to_string()
    }

    /// The event that a callback is addressed to.
    fn addressee(self, path: &str, body: &Value) -> usize {
        let number = |field: &str| {
            body[field]
                .as_str()
                .unwrap()
                .trim_start_matches('c')
                .parse::<usize>()
                .unwrap()
        };
        let sender = SENDERS
            .iter()
            .position(|name| path == format!("/{name}"))
            .unwrap();
        number("id") * self.conversations + number("conversation") * 2 + sender
    }
}

#[derive(Default)]
struct Tally {
    /// Each accepted callback in order of arrival: the event it was addressed to, and the reply.
    delivered: Vec<(usize, Value)>,
    answered: BTreeSet<usize>,
    failed: usize,
    /// Requests to the model whose history held another conversation's prompt.
    mixed: usize,
    turns: BTreeMap<usize, usize>,
}

/// Appends each event's number to its conversation's file, and answers with the number.
fn model(plan: Plan, tally: Arc<Mutex<Tally>>) -> String {
    listen(move |_, request| {
        let history: Vec<usize> = prompts(&request)
            .iter()
            .map(|prompt| prompt.parse().unwrap())
            .collect();
        let n = *history.last().unwrap();
        let mut tally = tally.lock().unwrap();
        tally.mixed += usize::from(
            history
                .iter()
                .any(|other| other % plan.conversations != n % plan.conversations),
        );
        if has_result(&request) {
            return says(&n.to_string());
        }
        *tally.turns.entry(n).or_default() += 1;
        calls(
            "file_edit",
            &json!({ "path": format!("{}.log", n % plan.conversations), "old": "end",
                "new": format!("{n}\nend") }),
        )
    })
}

/// Fails one callback in five, by a 500 or by hanging up.
fn receiver(plan: Plan, tally: Arc<Mutex<Tally>>) -> String {
    let dice = Mutex::new(fastrand::Rng::with_seed(7));
    listen(move |path, mut body| {
        let roll = dice.lock().unwrap().u8(..10);
        let mut tally = tally.lock().unwrap();
        if roll < 2 {
            tally.failed += 1;
            return if roll == 0 {
                status(500, "")
            } else {
                String::new()
            };
        }
        let n = plan.addressee(path, &body);
        tally.answered.insert(n);
        tally.delivered.push((n, body["reply"].take()));
        status(204, "")
    })
}

/// Sends an event until it is acknowledged.
fn send(plan: Plan, n: usize, world: &World, daemon: &RwLock<Daemon>) {
    let token = format!(
        "Bearer {}",
        world
            .read(&format!("state/gateway-{}.token", plan.sender(n)))
            .trim()
    );
    let body = json!({ "conversation": plan.conversation(n), "text": n.to_string() }).to_string();
    eventually("an acknowledgement", || {
        // The lock keeps a request from going to a port that is no longer the gateway's.
        let running = daemon.read().unwrap();
        let client = Client::new(&running.address).header("authorization", &token);
        let stream = client
            .header("idempotency-key", &plan.id(n))
            .open("POST /v1/events", &body);
        drop(running);
        Response::read(stream).filter(|response| matches!(response.status, 200 | 202))
    });
}

fn start(world: &World) -> Daemon {
    let usual = world.command(&[]);
    let mut command = Command::new(
        std::env::var_os("TOLLGATE_LOAD_BINARY").unwrap_or(usual.get_program().into()),
    );
    command.env_clear().envs(
        usual
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    Daemon::start(world, command.arg("serve").current_dir(world.path("ws")))
}

fn resident(daemon: &RwLock<Daemon>) -> String {
    let about = std::fs::read_to_string(format!(
        "/proc/{}/status",
        daemon.read().unwrap().child.id()
    ))
    .unwrap_or_default();
    let lines = about
        .lines()
        .filter(|line| line.starts_with("VmRSS") || line.starts_with("RssAnon"));
    lines
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn under_load_and_crashes_nothing_is_lost_repeated_or_misrouted() {
    let plan = match std::env::var("TOLLGATE_LOAD_EVENTS") {
        Ok(events) => Plan {
            events: events.parse().unwrap(),
            conversations: 200,
            kills: 10,
        },
        Err(_) => Plan {
            events: 120,
            conversations: 40,
            kills: 2,
        },
    };
    let tally = Arc::<Mutex<Tally>>::default();
    let hook = receiver(plan, tally.clone());
    let tokens = SENDERS
        .map(|name| format!("gateway.tokens.{name}.callback_url = '{hook}/{name}'\n"))
        .concat();
    let config =
        format!("{tokens}access.allowed_users = {SENDERS:?}\nautonomy.medium_risk = 'allow'");
    let world = world(&model(plan, tally.clone()), &config);
    (0..plan.conversations).for_each(|file| world.write(&format!("ws/{file}.log"), "end"));
    let daemon = RwLock::new(start(&world));
    let began = Instant::now();
    std::thread::sleep(Duration::from_millis(300));
    println!("idle: {}", resident(&daemon));

    let reach = |goal: usize| {
        let answered = || tally.lock().unwrap().answered.len();
        while let before = answered()
            && before < goal
        {
            eventually("another reply", || (answered() > before).then_some(()));
        }
    };
    std::thread::scope(|scope| {
        for client in 0..CLIENTS {
            // One event in ten is sent twice.
            let events = (client..plan.events)
                .step_by(CLIENTS)
                .flat_map(|n| vec![n; 1 + usize::from(n % 10 == 0)]);
            scope.spawn(|| events.for_each(|n| send(plan, n, &world, &daemon)));
        }
        // The second half runs undisturbed, to show whether memory grows.
        for kill in 1..=plan.kills {
            reach(plan.events / 2 * kill / plan.kills);
            let mut daemon = daemon.write().unwrap();
            daemon.kill();
            *daemon = start(&world);
        }
        for tenths in 6..=10 {
            reach(plan.events * tenths / 10);
            println!(
                "after {} events: {}",
                plan.events * tenths / 10,
                resident(&daemon)
            );
        }
    });
    judge(plan, &world, &tally.lock().unwrap());
    println!("took {:.0?}", began.elapsed());
}

fn judge(plan: Plan, world: &World, tally: &Tally) {
    let mut ran = BTreeSet::new();
    for file in 0..plan.conversations {
        let lines: Vec<usize> = world
            .read(&format!("ws/{file}.log"))
            .lines()
            .filter_map(|n| n.parse().ok())
            .collect();
        assert!(
            lines.is_sorted_by(|a, b| a < b),
            "a call ran twice or out of order: {lines:?}"
        );
        ran.extend(lines);
        let replies = tally
            .delivered
            .iter()
            .map(|(n, _)| n)
            .filter(|&n| n % plan.conversations == file);
        assert!(
            replies.is_sorted(),
            "the replies of conversation {file} came out of order"
        );
    }
    let mut interrupted = BTreeSet::new();
    for (n, reply) in &tally.delivered {
        let answer = reply["answer"].as_str().unwrap();
        if answer.contains("interrupted by a restart") {
            interrupted.insert(n);
            assert!(
                !ran.contains(n) || reply["footer"][0].as_str().unwrap().contains("file_edit"),
                "{n} hid its call"
            );
        } else {
            assert!(
                answer == n.to_string() && ran.contains(n),
                "event {n} was given {reply}"
            );
        }
    }
    assert!(
        tally.answered.iter().copied().eq(0..plan.events),
        "an acknowledged event was lost"
    );
    assert!(
        tally.turns.values().all(|&turns| turns == 1),
        "a turn ran twice"
    );
    assert!(tally.mixed == 0 && tally.failed > 0 && interrupted.len() <= plan.kills * 8);
    let Plan {
        events,
        conversations,
        kills,
    } = plan;
    println!(
        "{events} events in {conversations} conversations, {kills} kills: none lost, run twice or \
        misrouted"
    );
    println!(
        "deliveries: {} failed, {} repeated after a kill",
        tally.failed,
        tally.delivered.len() - events
    );
    println!("turns reported as interrupted: {}", interrupted.len());
}
