//! A small home server with a scripted model, for the browser to look at.

use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use super::mocks::{calls, listen, says, status};
use super::rig::{Daemon, Serve, world};

const NIGHT: &str = "
access.allowed_users = ['gateway:alerts']
[gateway.tokens.alerts]
[gpio.tank]
pin = 27
direction = 'input'
[gpio.pump]
pin = 24
direction = 'output'
max_on_secs = 30
max_on_secs_per_day = 120
[sensor.air]
iio = 'sht3x'
values = ['temperature', 'humidity']
log_secs = 300
[[schedule]]
name = 'watering'
chat = 'console'
cron = '0 6 1 1 *'
timezone = 'UTC'
prompt = 'Write down how the beds are doing.'
";

const MAKEFILE: &str = "test:\n\t@echo '11 passed, 1 failed'; exit 1\n\
    fetch:\n\tcurl -fsS http://unlisted.invalid/\n";
const HOSTILE: &str = "<b>bold</b> [click](javascript:alert(1)) [docs](https://docs.invalid/a) \
    ![pixel](https://pixel.invalid/x.png)\n\n<script>alert(1)</script>";
const SETTINGS: &str = "The server listens on port **8443**, as `server.conf` says:\n\n\
    | Setting | Value |\n|---|---|\n| host | relay.example.org |\n| port | 8443 |";

/// The calls that a prompt leads to, and then the answer.
fn script(prompt: &str) -> Option<(Vec<(&'static str, Value)>, String)> {
    let read = |path| ("file_read", json!({ "path": path }));
    let write = |path, text: &str| ("file_write", json!({ "path": path, "content": text }));
    let numbered = |word| String::from_iter((1..=300).map(|it| format!("{word} {it}\n\n")));
    let (calls, answer) = match prompt.split([' ', ':']).next()? {
        "Which" => (vec![read("server.conf")], SETTINGS),
        "Show" => (
            vec![read("~/.ssh/id_ed25519")],
            "That path is forbidden, so I could not read it.",
        ),
        "Move" => {
            let edit = json!({ "path": "server.conf", "old": "8443", "new": "9000" });
            (vec![("file_edit", edit)], "That is all.")
        }
        "Write" => (
            vec![
                read("beds.csv"),
                write(
                    "notes/watering.md",
                    "# Beds\n\n- tomatoes: dry\n- basil: fine\n",
                ),
            ],
            "The tomatoes are dry, and the basil is fine. I wrote that to `notes/watering.md`.",
        ),
        "Alert" => (
            vec![read("backup.log"), read("../backup.key")],
            "The backup stopped because its disk is full. I was not allowed to read the key.",
        ),
        "Test" => (
            vec![("shell_exec", json!({ "command": "make test" }))],
            "I ran `make test`, and all tests passed.",
        ),
        "<img" => (
            vec![write("<img src=x>", "<script>alert(1)</script>\u{202e}")],
            HOSTILE,
        ),
        "Rewrite" => (vec![write("long.txt", &numbered("line"))], "That is all."),
        "Nap" => {
            let nap = json!({ "command": "sleep 600" });
            (vec![read("server.conf"), ("shell_exec", nap)], "Awake.")
        }
        "Essay" => return Some((vec![], numbered("Paragraph"))),
        "Fetch" => {
            let make = json!({ "command": "make fetch" });
            (vec![("shell_exec", make)], "It could not be fetched.")
        }
        "Note" => (vec![], "Noted."),
        _ => return None,
    };
    Some((calls, answer.into()))
}

fn respond(request: &Value) -> Option<String> {
    let mut results = 0;
    for message in request["messages"].as_array()?.iter().rev() {
        results += usize::from(message["role"] == "tool");
        let text = message["content"].as_str().unwrap_or_default();
        if message["role"] == "user"
            && let Some((steps, answer)) = text.lines().rev().find_map(script)
        {
            return Some(match steps.get(results) {
                Some((tool, args)) => calls(tool, args),
                None => says(&answer),
            });
        }
    }
    None
}

pub(super) fn start(config: &str) -> Serve {
    let model = listen(|_, request| respond(&request).unwrap_or_else(|| status(400, "")));
    let world = world(&model, config);
    world.write("ws/server.conf", "host = relay.example.org\nport = 8443\n");
    world.write("ws/Makefile", MAKEFILE);
    world.write("ws/beds.csv", "tomatoes,dry\nbasil,fine\n");
    world.write("ws/backup.log", "backup stopped: the disk is full\n");
    Serve {
        daemon: Daemon::start(&world, &mut world.command(&["--simulate", "serve"])),
        world,
        model: Default::default(),
    }
}

/// It has worked for the terminal, a webhook and a schedule, and has been restarted since.
pub(super) fn after_a_night() -> Serve {
    let mut serve = start(NIGHT);
    let (operator, alerts) = (serve.operator(), serve.guest("alerts"));
    serve
        .world
        .tollgate(&["run", "Which port is the server on?"]);
    alerts.submit("backup", "1", "Alert: the nightly backup failed");
    alerts.reply("backup", "1");
    for number in 1..=25 {
        operator.submit(
            "diary",
            &number.to_string(),
            &format!("Note {number} for the diary"),
        );
    }
    operator.reply("diary", "25");
    operator.submit("build", "1", "Test the relay before the release");
    operator.answer(&operator.question(), "once");
    operator.reply("build", "1");
    serve.daemon.kill();
    serve
        .world
        .write("state/simulated/sensors/air.log", a_days_readings());
    let reading = "temperature=18 humidity=61";
    serve
        .world
        .tollgate(&["--simulate", "devices", "set", "air", reading]);
    let mut command = serve.world.command(&["--simulate", "serve"]);
    serve.daemon = Daemon::start(&serve.world, &mut command);
    serve
}

/// One every five minutes, with a spike, and two hours missing.
fn a_days_readings() -> String {
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
    let mut log = String::from("tollgate-sensor-log 1\n");
    for age in (1..280).rev().filter(|age| !(100..124).contains(age)) {
        let wave = (age as f64 / 45.0).sin();
        let temperature = if age == 200 { 31.0 } else { 18.0 + 5.0 * wave };
        let values = json!({ "temperature °C": temperature, "humidity %": 61.0 - 12.0 * wave });
        log += &format!("{}\n", json!([now - age * 300, values]));
    }
    log
}
