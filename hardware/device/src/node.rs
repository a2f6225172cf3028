//! Turns a failure to open a device file into its cause and its fix.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;

use rustix::fs::Access;

/// A file under `/dev`.
pub struct Node {
    path: String,
    group: &'static str,
    absent: String,
}

impl Node {
    /// `group` usually owns the file. `absent` says why it may be missing, and what to do then.
    pub fn new(path: String, group: &'static str, absent: String) -> Self {
        Self {
            path,
            group,
            absent,
        }
    }

    /// The file of an interface that `raspi-config` switches on: `spi` or `i2c`, which is also its
    /// group.
    pub fn of_interface(path: String, interface: &'static str, on_a_pi: bool) -> Self {
        let absent = match on_a_pi {
            true => format!(
                "the interface is absent or disabled; run `sudo raspi-config nonint \
                 do_{interface} 0` and reboot"
            ),
            false => "this machine is no Raspberry Pi, and has no such interface enabled".into(),
        };
        Self::new(path, interface, absent)
    }

    /// Whether this user could open it. It is not opened, since that alone resets some boards.
    pub fn check_access(&self) -> io::Result<()> {
        Ok(rustix::fs::access(
            self.path.as_str(),
            Access::READ_OK | Access::WRITE_OK,
        )?)
    }

    /// The cause of `error`, and the fix.
    pub fn explain(&self, error: &io::Error) -> String {
        let path = &self.path;
        match error.kind() {
            ErrorKind::NotFound => format!("{path} does not exist: {}", self.absent),
            ErrorKind::ResourceBusy => {
                format!("{path} is in use by another program or driver; stop that first")
            }
            ErrorKind::PermissionDenied => {
                let usual = self.group;
                let fix = match self.owner().as_deref().unwrap_or(usual) {
                    "root" => format!(
                        "only root may use it; give it to the group {usual} with a udev rule"
                    ),
                    group => format!(
                        "join the group {group} with `sudo usermod -aG {group} $USER`, and log in \
                         again"
                    ),
                };
                format!("permission denied for {path}: {fix}")
            }
            _ => format!("{path}: {error}"),
        }
    }

    /// The group that really owns the file.
    fn owner(&self) -> Option<String> {
        let id = std::fs::metadata(&self.path).ok()?.gid().to_string();
        let groups = std::fs::read_to_string("/etc/group").ok()?;
        groups
            .lines()
            .find(|line| line.split(':').nth(2) == Some(&id))?
            .split(':')
            .next()
            .map(String::from)
    }
}

/// The name of this board, if it is a Raspberry Pi.
pub fn pi_model() -> Option<String> {
    let model = std::fs::read_to_string("/sys/firmware/devicetree/base/model").ok()?;
    model
        .starts_with("Raspberry Pi")
        .then(|| model.trim_end_matches('\0').into())
}
