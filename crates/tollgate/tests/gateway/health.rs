//! Damaged stores, as `doctor`, `/health` and a turn meet them.

use std::fs::{self, File};

use serde_json::{Value, json};

use super::rig::{Client, Serve, eventually};
use crate::common::World;

const STORES: [(&str, &[u8]); 6] = [
    ("sessions.db", include_bytes!("../fixtures/v1/sessions.db")),
    ("memory.db", include_bytes!("../fixtures/v1/memory.db")),
    ("pairings.db", include_bytes!("../fixtures/pairings-1.db")),
    ("schedules.db", include_bytes!("../fixtures/schedules-1.db")),
    (
        "inbox.db",
        include_bytes!("../../../support/inbox/tests/fixtures/inbox-1.db"),
    ),
    (
        "approvals.db",
        include_bytes!("../../../support/inbox/tests/fixtures/approvals-1.db"),
    ),
];

fn stores_finding(world: &World) -> Value {
    let report = world.tollgate(&["--json", "doctor"]).json();
    let finding = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["topic"] == "stores")
        .unwrap();
    assert!(finding["ok"] == true || report["ok"] == false, "{report}");
    finding.clone()
}

fn wait_for_health(client: &Client, status: u16) -> Value {
    eventually("/health", || {
        Some(client.get("/health")).filter(|response| response.status == status)
    })
    .json()
}

fn turn(serve: &Serve, id: &str) -> Value {
    serve.operator().submit("home", id, "hello");
    serve.operator().reply("home", id)
}

#[test]
fn doctor_names_each_store_that_is_truncated_emptied_or_overwritten() {
    let world = World::new("");
    let write_all = |damage: fn(&[u8]) -> Vec<u8>| {
        for (name, bytes) in STORES {
            world.write(&format!("state/{name}"), damage(bytes));
        }
    };
    write_all(<[u8]>::to_vec);
    assert_eq!(stores_finding(&world)["ok"], true);

    type Damage = fn(&[u8]) -> Vec<u8>;
    let damages: [Damage; 3] = [
        |bytes| bytes[..bytes.len() / 2].to_vec(),
        |_| Vec::new(),
        |bytes| [&bytes[..bytes.len() / 2], &vec![0xff; bytes.len() / 2]].concat(),
    ];
    for damage in damages {
        write_all(damage);
        let finding = stores_finding(&world);
        let lines = finding["lines"].to_string();
        assert!(
            finding["ok"] == false && STORES.iter().all(|(name, _)| lines.contains(name)),
            "{finding}"
        );
    }
}

#[test]
fn doctor_names_the_index_of_the_checkpoints_once_it_is_cut() {
    let world = World::new("");
    let write = r#"{"tool":"file_write","args":{"path":"new.txt","content":"x"}}"#;
    world.tollgate(&["--autonomy", "auto", "call", write]);
    assert_eq!(stores_finding(&world)["ok"], true);
    let index = world.path("state/checkpoints/index.db");
    let length = index.metadata().unwrap().len();
    for length in [length / 2, 0] {
        let file = File::options().write(true).open(&index).unwrap();
        file.set_len(length).unwrap();
        let finding = stores_finding(&world);
        assert!(
            finding["ok"] == false && finding["lines"].to_string().contains("index.db"),
            "{finding}"
        );
    }
}

#[test]
fn a_store_that_is_damaged_at_start_up_is_logged_and_reported_until_it_is_moved_away() {
    let (name, bytes) = STORES[0];
    for length in [bytes.len() / 2, 0] {
        let serve = Serve::prepared("", |world| {
            world.write("state/sessions.db", &bytes[..length])
        });
        assert!(serve.world.read("serve.log").contains("start afresh"));
        assert_eq!(
            wait_for_health(&serve.nobody(), 503),
            json!({ "status": "failing", "failing": [name] })
        );
        assert!(turn(&serve, "1")["answer"].as_str().unwrap().contains(name));
        assert_eq!(
            fs::read(serve.world.path("state/sessions.db")).unwrap(),
            &bytes[..length]
        );

        fs::rename(
            serve.world.path("state/sessions.db"),
            serve.world.path("damaged"),
        )
        .unwrap();
        assert_eq!(
            wait_for_health(&serve.nobody(), 200),
            json!({ "status": "ok" })
        );
        assert_eq!(turn(&serve, "2")["answer"], "Echo: hello");
    }
}

#[test]
fn a_store_that_is_emptied_under_a_running_service_is_reported() {
    for name in ["sessions.db", "inbox.db", "approvals.db"] {
        let serve = Serve::start("");
        turn(&serve, "1");
        wait_for_health(&serve.nobody(), 200);
        File::create(serve.world.path("state").join(name)).unwrap();
        assert_eq!(
            wait_for_health(&serve.nobody(), 503)["failing"],
            json!([name])
        );
    }
}
