//! `serve` under a stand-in for systemd: a socket that the test has made.

use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use serde_json::json;

use super::rig::Rig;

#[test]
fn the_watchdog_is_fed_only_while_every_output_can_be_made_safe() {
    let rig = Rig::new(
        "provider = { kind = 'replay', file = '@ROOT@/turn.jsonl' }
         gateway = { enabled = false }
         provenance.always_allow = ['relays']
         schedule = [{ name = 'now', cron = '* * * * * *', prompt = 'Start the relays.' }]
         [i2c.relays]\nbus = 1\naddresses = [9]\nsafe_data = '00'",
    );
    let call = json!({ "tool": "i2c_write", "args": { "device": "relays", "data": "01" } });
    let turn = format!(
        "{}\n{}\n",
        json!({ "calls": [call] }),
        json!({ "text": "Done." })
    );
    rig.0.write("turn.jsonl", turn);
    let systemd = UnixDatagram::bind(rig.0.path("notify")).unwrap();
    let next = || {
        let mut message = [0; 64];
        let length = systemd.recv(&mut message).ok()?;
        Some(String::from_utf8_lossy(&message[..length]).into_owned())
    };
    systemd
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    let mut command = rig.0.command(&["--simulate", "serve"]);
    command.env("NOTIFY_SOCKET", rig.0.path("notify"));
    let mut serve = Killed(command.env("WATCHDOG_USEC", "600000").spawn().unwrap());
    assert_eq!(
        [next().unwrap(), next().unwrap()],
        ["READY=1", "WATCHDOG=1"]
    );

    std::thread::scope(|scope| {
        let log = BufReader::new(serve.0.stderr.as_mut().unwrap());
        let mut lines = log.lines().map_while(Result::ok);
        let warned = scope.spawn(move || lines.any(|line| line.contains("no longer fed")));
        systemd.set_nonblocking(true).unwrap();
        let drain = || while next().is_some() {};
        crate::common::wait_until("the relays are on", || {
            drain();
            !rig.trace("i2c-1-0x09.out").is_empty()
        });
        rig.set("relays", "unplugged");
        rig.0.tollgate(&["stop"]);
        crate::common::wait_until("the feed stops", || {
            drain();
            warned.is_finished()
        });
        drain();
        assert!(warned.join().unwrap());
    });
    rig.set("relays", "00");
    systemd.set_nonblocking(false).unwrap();
    assert_eq!(next().unwrap(), "WATCHDOG=1");
    assert_eq!(rig.device("relays")["state"], "off");
}

struct Killed(std::process::Child);

impl Drop for Killed {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
