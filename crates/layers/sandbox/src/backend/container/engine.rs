//! The Docker or Podman program.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;
use tollgate_kernel::Error;
use tollgate_process::Environment;

use crate::host::{Host, Mode};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

/// The starts of the names of the variables that tell the program where its engine and store are.
#[rustfmt::skip]
const VARIABLES: [&str; 8] = [
    "HOME", "USER", "XDG_", "DOCKER_", "CONTAINER", "STORAGE_", "DBUS_SESSION_BUS_ADDRESS",
    "SSH_AUTH_SOCK",
];

pub(super) struct Engine {
    pub(super) program: PathBuf,
    pub(super) options: Vec<String>,
    /// The program's own variables. None of them reaches a container.
    pub(super) environment: Environment,
    pub(super) facts: Facts,
}

/// What `info` says.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Facts {
    pub(super) is_podman: bool,
    pub(super) version: String,
    /// Root in a container is then the user outside.
    pub(super) is_rootless: bool,
    /// Whether containers run on this kernel, rather than in a virtual machine.
    pub(super) is_local: bool,
    pub(super) limits_memory: bool,
    pub(super) limits_processes: bool,
}

impl Engine {
    pub(super) fn find(host: &Host) -> Result<Self, Error> {
        let settings = &host.settings.container;
        let inherited = |name: &OsString| {
            let name = name.to_string_lossy();
            VARIABLES.iter().any(|start| name.starts_with(start))
        };
        let mut environment: Environment = std::env::vars_os().collect();
        environment.retain(|name, _| inherited(name));
        let path = std::env::join_paths(host.path(Mode::Outside)).unwrap_or_default();
        environment.insert("PATH".into(), path);
        let mut engine = Self {
            program: find_program(host)?,
            options: settings.options.clone(),
            environment,
            facts: Facts::default(),
        };
        // This also starts the process that rootless Podman keeps, which no supervisor must adopt.
        let info = engine.ask(&["info", "--format", "{{json .}}"])?;
        let kernel = rustix::system::uname();
        let facts = Facts::parse(&info, &kernel.release().to_string_lossy());
        engine.facts = facts.ok_or_else(|| {
            let program = &engine.program;
            Error::new(format!(
                "{program:?} does not answer `info` as Docker and Podman do \
                 (sandbox.container.program)"
            ))
        })?;
        Ok(engine)
    }

    /// What a subcommand prints.
    pub(super) fn ask(&self, words: &[&str]) -> Result<String, Error> {
        let failed = |cause: &str| {
            let (program, name) = (self.program.display(), words.first().unwrap_or(&""));
            Error::new(format!("`{program} {name}` failed: {cause}"))
        };
        let mut command = self.outside(&self.program);
        command.args(&self.options).args(words);
        let done = output_in_time(command).map_err(|error| failed(&error.to_string()))?;
        if done.status.success() {
            return Ok(String::from_utf8_lossy(&done.stdout).into_owned());
        }
        let stderr = String::from_utf8_lossy(&done.stderr);
        Err(failed(stderr.trim().lines().last().unwrap_or("no reason")))
    }

    /// A process with the engine's variables, which shares no signal with the runtime's group.
    pub(super) fn outside(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.environment);
        command.current_dir("/").process_group(0);
        command
    }
}

impl Facts {
    fn parse(info: &str, kernel: &str) -> Option<Self> {
        let info: Value = serde_json::from_str(info).ok()?;
        let text = |pointer| info.pointer(pointer).and_then(Value::as_str);
        let is_true = |pointer| info.pointer(pointer) == Some(&Value::Bool(true));
        let lists = |pointer, item: &str| {
            let list = info.pointer(pointer).and_then(Value::as_array);
            list.is_some_and(|list| list.iter().any(|found| found == item))
        };
        if let Some(version) = text("/version/Version") {
            return Some(Self {
                is_podman: true,
                version: version.into(),
                is_rootless: is_true("/host/security/rootless"),
                is_local: !is_true("/host/serviceIsRemote"),
                limits_memory: lists("/host/cgroupControllers", "memory"),
                limits_processes: lists("/host/cgroupControllers", "pids"),
            });
        }
        let is_desktop = text("/OperatingSystem") == Some("Docker Desktop");
        Some(Self {
            is_podman: false,
            version: text("/ServerVersion")
                .filter(|text| !text.is_empty())?
                .into(),
            is_rootless: lists("/SecurityOptions", "name=rootless"),
            is_local: text("/KernelVersion") == Some(kernel) && !is_desktop,
            limits_memory: is_true("/MemoryLimit"),
            limits_processes: is_true("/PidsLimit"),
        })
    }
}

/// The program runs with the user's rights, so it is never one that a command could have written.
fn find_program(host: &Host) -> Result<PathBuf, Error> {
    let on_path = |name: &str| host.find(name, Mode::Outside).ok();
    let found = match host.settings.container.program.as_deref() {
        None => on_path("podman").or_else(|| on_path("docker")),
        Some(name) if !name.contains('/') => on_path(name),
        Some(path) => Some(host.rules.expand(path)?),
    };
    let trusted = found.filter(|program| host.writable.trusted(program).is_some());
    trusted.ok_or_else(|| {
        Error::new(
            "found no Podman or Docker outside the folders that commands write; install one, or \
             give its absolute path (sandbox.container.program)",
        )
    })
}

/// An engine that hangs must not hang the runtime.
fn output_in_time(mut command: Command) -> io::Result<std::process::Output> {
    command.stdin(Stdio::null());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn()?;
    let group = rustix::process::Pid::from_child(&child);
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(child.wait_with_output()))?;
    receiver.recv_timeout(ANSWER_TIMEOUT).unwrap_or_else(|_| {
        _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        Err(io::ErrorKind::TimedOut.into())
    })
}

#[cfg(test)]
mod tests {
    use super::Facts;

    #[test]
    fn docker_is_local_only_on_this_kernel() {
        let info = r#"{"ServerVersion": "28.2.2", "KernelVersion": "6.8.0", "MemoryLimit": true,
            "SecurityOptions": ["name=seccomp,profile=builtin", "name=rootless"]}"#;
        let expected = Facts {
            is_podman: false,
            version: "28.2.2".into(),
            is_rootless: true,
            is_local: true,
            limits_memory: true,
            limits_processes: false,
        };
        assert_eq!(Facts::parse(info, "6.8.0"), Some(expected));
        assert!(!Facts::parse(info, "24.1.0").unwrap().is_local);
        assert_eq!(Facts::parse(r#"{"ServerVersion": ""}"#, "6.8.0"), None);
    }
}
