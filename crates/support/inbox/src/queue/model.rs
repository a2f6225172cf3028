//! Explores the real queue under every order of success, failure and crash.
//!
//! A state is the table's rows. A step loads them, runs the production code, and reads them back.

use std::collections::BTreeSet;
use std::time::Duration;

use stateright::{Checker, Model, Property};
use tollgate_kernel::Sender;

use super::*;
use crate::{Event, Failure, Sent};

/// Each event's id and chat. The first and the last share a route, and so have an order.
const EVENTS: [(&str, &str); 3] = [("e1", "r1"), ("e2", "r2"), ("e3", "r1")];
/// Waits are left out of the state, so one more failure leads nowhere new and every number of them
/// is covered.
const COLUMNS: &str = "seq, channel, chat, id, conversation, time, state, event, reply, part";

#[derive(Debug, Clone, Default, Hash, PartialEq)]
struct World {
    rows: String,
    /// The ids whose turn has started, once for each start.
    started: Vec<String>,
    /// Each try: whose reply it was, and the chat and id that it was sent under.
    tries: BTreeSet<(String, String, String)>,
    /// Whether a part was offered again after it was recorded as sent, or before an earlier reply
    /// had ended.
    disorder: bool,
    parts: BTreeSet<(String, u32)>,
}

#[derive(Debug, Clone, PartialEq)]
enum Step {
    Start,
    Finish(Key),
    Take,
    Record(Key, Result<Sent, Failure>),
    Crash,
}

struct Delivery {
    queue: Queue,
    /// The mutation: a retry goes out on the other route.
    swaps_routes: bool,
    _folder: tempfile::TempDir,
}

impl Delivery {
    fn new(swaps_routes: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let queue = Queue::new(folder.path());
        queue
            .0
            .with(|db| db.execute_batch("PRAGMA synchronous = off; PRAGMA journal_mode = memory"))
            .unwrap();
        Self {
            queue,
            swaps_routes,
            _folder: folder,
        }
    }

    fn save(&self) -> String {
        let sql =
            format!("SELECT json_group_array(json_array({COLUMNS}) ORDER BY seq) FROM events");
        self.queue
            .0
            .with(|db| db.prepare_cached(&sql)?.query_row([], |row| row.get(0)))
            .unwrap()
    }

    fn load(&self, world: &World) {
        let values = Vec::from_iter(
            (0..COLUMNS.split(',').count()).map(|place| format!("value ->> {place}")),
        )
        .join(",");
        let sql = format!("REPLACE INTO events ({COLUMNS}) SELECT {values} FROM json_each(?)");
        self.queue
            .0
            .with(|db| db.prepare_cached(&sql)?.execute([&world.rows]))
            .unwrap();
    }

    fn select<T>(&self, state: &str, read: fn(&Row<'_>) -> rusqlite::Result<T>) -> Vec<T> {
        let sql = "SELECT * FROM events WHERE state = ?";
        self.queue
            .0
            .with(|db| db.prepare_cached(sql)?.query_map([state], read)?.collect())
            .unwrap()
    }

    /// Whose reply this is. One that reports a crash has only its heading to show it.
    fn owner(reply: &Reply) -> String {
        reply.heading.clone().unwrap()
    }

    fn has_ended(&self, id: &str) -> bool {
        ["delivered", "undeliverable"]
            .iter()
            .any(|state| self.select(state, key).iter().any(|key| key.id() == id))
    }

    /// The table refuses to change a key, so the mutation has to write the row anew.
    fn swap_route(&self, world: &mut World, key: &Key) {
        let row = |chat: &str| format!("\"{chat}\",\"{}\"", key.id());
        let other = if key.route().chat() == "r1" {
            "r2"
        } else {
            "r1"
        };
        world.rows = world.rows.replace(&row(key.route().chat()), &row(other));
    }
}

impl Model for Delivery {
    type State = World;
    type Action = Step;

    fn init_states(&self) -> Vec<World> {
        self.queue
            .0
            .with(|db| db.execute("DELETE FROM events", []))
            .unwrap();
        for (id, chat) in EVENTS {
            let mut event = Event::new(
                Key::new(Route::new("chat", chat), id),
                Sender::operator("chat"),
                "",
            );
            event.heading = Some(id.into());
            self.queue.push(&event, 9, 0).unwrap();
        }
        vec![World {
            rows: self.save(),
            ..World::default()
        }]
    }

    fn actions(&self, world: &World, steps: &mut Vec<Step>) {
        self.load(world);
        steps.extend([Step::Start, Step::Take, Step::Crash]);
        steps.extend(self.select("running", key).into_iter().map(Step::Finish));
        for outgoing in self.select("sending", delivery::outgoing) {
            let failures = [
                Failure::Again(String::new()),
                Failure::After(Duration::MAX, String::new()),
                Failure::Never(String::new()),
            ];
            // The first event's reply has two parts.
            let success = if outgoing.part == 0 && outgoing.key.id() == "e1" {
                Sent::More
            } else {
                Sent::All
            };
            steps.extend(
                failures
                    .map(Err)
                    .into_iter()
                    .chain([Ok(success)])
                    .map(|result| Step::Record(outgoing.key.clone(), result)),
            );
        }
    }

    fn next_state(&self, world: &World, step: Step) -> Option<World> {
        self.load(world);
        let mut next = world.clone();
        let queue = &self.queue;
        match &step {
            Step::Start => next
                .started
                .push(queue.start(9).unwrap()?.key().id().into()),
            Step::Finish(key) => {
                queue
                    .finish(
                        key,
                        &Reply {
                            heading: Some(key.id().into()),
                            ..Reply::default()
                        },
                        true,
                    )
                    .unwrap();
            }
            Step::Take => {
                let outgoing = queue.take("chat", 0).unwrap()?;
                let owner = Self::owner(&outgoing.reply);
                next.disorder |= next.parts.contains(&(owner.clone(), outgoing.part))
                    || (owner == "e3" && !self.has_ended("e1"));
                next.tries.insert((
                    owner,
                    outgoing.key.route().chat().into(),
                    outgoing.key.id().into(),
                ));
            }
            Step::Record(key, result) => {
                let outgoing = self
                    .select("sending", delivery::outgoing)
                    .into_iter()
                    .find(|outgoing| outgoing.key == *key)?;
                queue.record(&outgoing, result, 0).unwrap();
                next.parts.extend(
                    result
                        .is_ok()
                        .then(|| (Self::owner(&outgoing.reply), outgoing.part)),
                );
            }
            Step::Crash => _ = queue.recover(|_| true).unwrap(),
        }
        next.started.sort();
        next.rows = self.save();
        if let (Step::Record(key, Err(Failure::Again(_))), true) = (&step, self.swaps_routes) {
            self.swap_route(&mut next, key);
        }
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("no cross-stream leakage", |_, world: &World| {
                world
                    .tries
                    .iter()
                    .all(|(owner, chat, id)| owner == id && EVENTS.contains(&(id, chat)))
            }),
            Property::always("no turn runs twice", |_, world: &World| {
                world.started.is_sorted_by(|a, b| a < b)
            }),
            Property::always("parts go once and in order", |_, world: &World| {
                !world.disorder
            }),
            Property::always("no event is stuck", |model: &Self, world| {
                let moves = model
                    .next_steps(world)
                    .iter()
                    .any(|(_, next)| next != world);
                model.load(world);
                moves || EVENTS.iter().all(|(id, _)| model.has_ended(id))
            }),
            Property::sometimes("all is delivered", |_, world: &World| {
                world.parts.len() == 4
            }),
        ]
    }
}

#[test]
fn no_order_of_failures_and_crashes_sends_a_reply_under_another_key() {
    let checker = Delivery::new(false).checker().spawn_bfs().join();
    checker.assert_properties();
    println!("{} states", checker.unique_state_count());
}

#[test]
fn the_check_fails_when_routes_are_swapped_on_retry() {
    let checker = Delivery::new(true)
        .checker()
        .target_max_depth(7)
        .spawn_bfs()
        .join();
    let steps = checker
        .assert_any_discovery("no cross-stream leakage")
        .into_actions();
    assert!(
        matches!(
            steps.as_slice(),
            [.., Step::Record(_, Err(Failure::Again(_))), Step::Take]
        ),
        "{steps:?}"
    );
}
