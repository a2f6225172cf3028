//! `tollgate serve`, joined to the mock.

use std::fs::File;
use std::process::{Child, Command, Stdio};

use super::mock::{Mock, SECRET, TOKEN, until};
use crate::common::World;

pub const OWNER: i64 = 4242;
pub const OWNER_ONLY: &str = "access.allowed_users = [4242]\n";
/// Adds a line to `ws/lines`, so that each run can be counted.
pub const APPEND: &str = "call shell_exec {\"command\":\"echo line >> lines\"}\nThat is all.";

pub struct Daemon {
    pub world: World,
    pub mock: Mock,
    child: Option<Child>,
}

impl Daemon {
    /// Not yet started. `settings` may use dotted keys for every section but `provider`.
    pub fn new(settings: &str) -> Self {
        let mock = Mock::new();
        let provider = format!(
            "provider = {{ base_url = \"{}\", model = \"m\" }}",
            mock.url
        );
        let config = format!(
            "{provider}\ntelegram.api_url = \"{}\"\ngateway.bind = \"127.0.0.1:0\"\n{settings}",
            mock.url
        );
        Self {
            world: World::new(&config),
            mock,
            child: None,
        }
    }

    pub fn started(settings: &str) -> Self {
        let mut daemon = Self::new(settings);
        daemon.start();
        daemon
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.world.command(args);
        command.env("TELEGRAM_BOT_TOKEN", TOKEN);
        command
    }

    pub fn start(&mut self) {
        self.spawn(&mut self.command(&["serve"]));
    }

    pub fn spawn(&mut self, command: &mut Command) {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.world.path("log"))
            .unwrap();
        self.child = Some(
            command
                .stdin(Stdio::null())
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        );
    }

    /// With SIGKILL.
    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.world.path("log")).unwrap_or_default()
    }

    pub fn expect_log(&self, text: &str) {
        until(text, || self.log().contains(text).then_some(()));
    }

    /// Waits until everything that was written to this private chat before has been answered.
    pub fn settle(&self, user: i64) {
        let word = format!("ping {}", self.mock.state().last_update);
        self.mock.write(user, &word);
        self.mock.expect(user, &word);
    }
}

/// Every test also shows that the bot kept to Telegram's limits, and kept its token to itself.
impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
        let log = self.log();
        let state = self.mock.state();
        if std::thread::panicking() {
            return eprintln!("{log}\n{:#?}", state.messages);
        }
        assert_eq!(state.breaches, [""; 0]);
        assert!(
            !format!("{log} {:?} {:?}", state.messages, state.prompts).contains(SECRET),
            "{log}"
        );
        assert!(
            state
                .messages
                .iter()
                .all(|message| message.body["link_preview_options"]["is_disabled"] == true)
        );
    }
}
