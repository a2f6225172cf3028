//! The container backend: each command is a container of Docker's or Podman's.

mod engine;
mod files;
mod mounts;
mod network;
mod remover;
mod seccomp;
mod settings;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::process::{Resource, getegid, geteuid, getrlimit};
use tollgate_kernel::Error;
use tollgate_process::{Child, Command, Environment, Stdio};

use self::engine::Engine;
use self::files::Files;
use self::network::Holder;
use self::remover::Remover;
use self::seccomp::Sockets;
pub(crate) use self::settings::Settings;
use super::Backend;
use crate::host::{Host, Mode};
use crate::policy::view::View;
use crate::policy::{Network, Policy};
use crate::space::Space;
use crate::{environment, os, spawn};

/// What every container is started with.
const FIXED_OPTIONS: [&str; 8] = [
    "--rm",
    "--pull=never",
    "--read-only",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    // Otherwise SELinux would need the user's files to be labelled anew.
    "--security-opt=label=disable",
    // A log would hold the output with its secrets.
    "--log-driver=none",
    "--no-healthcheck",
];

/// An engine's own start needs some, and a command must be seen to pass its limit to be ended.
const SPARE_PROCESSES: u64 = 16;
/// What the engines and the kernel accept.
const MAX_PROCESSES: u64 = 1 << 22;
const MIN_MEMORY_BYTES: u64 = 16 << 20;
const MAX_LIMIT: u64 = 1 << 52;

/// Where Podman's packages put the program that `--init` runs.
const PODMAN_INITS: [&str; 3] = [
    "/usr/libexec/podman/catatonit",
    "/usr/lib/podman/catatonit",
    "/usr/local/libexec/podman/catatonit",
];

pub(super) struct Container {
    engine: Engine,
    root: Root,
}

/// Where a command's programs come from.
#[derive(Debug)]
enum Root {
    Image(String),
    Folder(PathBuf),
    /// This machine's own, mounted in an empty folder.
    Machine,
}

impl Container {
    pub(super) fn find(host: &Host) -> Result<Self, Error> {
        let engine = Engine::find(host)?;
        let root = Root::choose(host, &engine)?;
        Ok(Self { engine, root })
    }

    /// Starts `command` on the engine's network of this name.
    fn start(
        &self,
        host: &Host,
        policy: &Policy,
        space: &Space,
        network: &str,
        mut command: Command,
    ) -> Result<Started, Error> {
        let store = space.scratch()?;
        let stem = store.path().file_name().unwrap_or_default();
        let name = format!("tollgate-{}", stem.to_string_lossy());
        let files = Files::prepare(host, policy, space, &self.root, &command.argv, store.path())?;
        let unprepared = |error| Error::new(format!("cannot prepare the container: {error}"));

        let mut words = vec!["run".into(), format!("--name={name}")];
        words.extend(FIXED_OPTIONS.map(String::from));
        words.push(format!("--network={network}"));
        words.extend(self.process_options(space, &command));
        words.extend(self.limit_options(host));
        words.push(filter_option(policy, &files.view, store.path()).map_err(unprepared)?);
        let variables = self.variables(host, files.environment);
        words.extend(variable_options(&variables, store.path()).map_err(unprepared)?);
        words.extend(files.options);
        words.extend_from_slice(&host.settings.container.run_options);

        let mut argv: Vec<OsString> = vec![self.engine.program.clone().into()];
        argv.extend(self.engine.options.iter().chain(&words).map(Into::into));
        argv.extend(files.root);
        argv.append(&mut command.argv);
        command.program = self.engine.program.clone();
        command.argv = argv;
        command.environment = self.engine.environment.clone();
        command.folder = "/".into();
        command.keep(files.kept);
        command.keep(store);
        command.keep(Remover::start(&self.engine, &name).map_err(unprepared)?);
        let child = spawn::run(command)?;
        Ok(Started { child, name })
    }

    fn process_options(&self, space: &Space, command: &Command) -> Vec<String> {
        // Either way, a new file belongs to the user.
        let (user, group) = if self.engine.facts.is_rootless {
            (0, 0)
        } else {
            (geteuid().as_raw(), getegid().as_raw())
        };
        let mut options = vec![
            format!("--user={user}:{group}"),
            format!("--workdir={}", command.folder.display()),
            "--entrypoint=".into(),
        ];
        let flags = [
            ("--cap-add=DAC_OVERRIDE", space.is_privileged),
            ("--init", self.has_init()),
            ("--http-proxy=false", self.engine.facts.is_podman),
            ("--interactive", !matches!(command.stdio, Stdio::Captured)),
            ("--tty", matches!(command.stdio, Stdio::Terminal(_))),
            ("--detach-keys=", self.engine.facts.is_podman),
        ];
        let wanted = flags.into_iter().filter(|(_, is_wanted)| *is_wanted);
        options.extend(wanted.map(|(flag, _)| flag.into()));
        options
    }

    fn limit_options(&self, host: &Host) -> Vec<String> {
        let (limits, facts) = (host.limits.values(), &self.engine.facts);
        let own_file_limit = getrlimit(Resource::Fsize).current.unwrap_or(MAX_LIMIT);
        let file_bytes = limits.file_bytes.min(own_file_limit).min(MAX_LIMIT);
        let mut options = vec![
            "--ulimit=core=0:0".into(),
            format!("--ulimit=fsize={file_bytes}:{file_bytes}"),
            "--oom-score-adj=1000".into(),
        ];
        if facts.limits_memory {
            let bytes = limits.memory_bytes.clamp(MIN_MEMORY_BYTES, MAX_LIMIT);
            options.push(format!("--memory={bytes}"));
            options.push(format!("--memory-swap={bytes}"));
        }
        if facts.limits_processes {
            let most = limits.processes.saturating_add(SPARE_PROCESSES);
            options.push(format!("--pids-limit={}", most.min(MAX_PROCESSES)));
        }
        // Podman's own defaults may be more than it is allowed to set.
        if facts.is_podman && facts.is_local {
            let pid_max = std::fs::read_to_string("/proc/sys/kernel/pid_max");
            let pid_max = pid_max.ok().and_then(|text| text.trim().parse().ok());
            for (name, resource, most) in [
                ("nofile", Resource::Nofile, 1 << 20),
                ("nproc", Resource::Nproc, pid_max.unwrap_or(1 << 15)),
            ] {
                let limit = getrlimit(resource).maximum.unwrap_or(most).min(most);
                options.push(format!("--ulimit={name}={limit}:{limit}"));
            }
        }
        options
    }

    /// An image has its own toolchains, so it keeps the variables that locate them.
    fn variables(&self, host: &Host, mut variables: Environment) -> Environment {
        if !matches!(self.root, Root::Machine) {
            let is_named = |name: &&str| host.settings.pass_env.iter().any(|pass| pass == name);
            for name in environment::locating_programs().filter(|name| !is_named(name)) {
                variables.remove(std::ffi::OsStr::new(name));
            }
        }
        variables
    }

    /// Without one, the command is process 1, which ignores any signal that it does not handle.
    fn has_init(&self) -> bool {
        let facts = &self.engine.facts;
        !facts.is_podman
            || !facts.is_local
            || PODMAN_INITS.iter().any(|path| Path::new(path).exists())
    }
}

struct Started {
    child: Child,
    name: String,
}

impl Backend for Container {
    fn name(&self) -> &'static str {
        "container"
    }

    fn describe(&self) -> Vec<String> {
        let Engine { program, facts, .. } = &self.engine;
        let root = match &self.root {
            Root::Image(image) => format!("the image {image}"),
            Root::Folder(folder) => format!("the root folder {}", folder.display()),
            Root::Machine => "this machine's programs".into(),
        };
        let (program, version) = (program.display(), &facts.version);
        let mut lines = vec![format!("container ({program} {version}) with {root}")];
        let gaps = [
            (
                "no host can be allowed and no port published, since tollgate cannot enter this \
                 engine's networks; Podman or rootless Docker on Linux allows that",
                !self.has_session_network(),
            ),
            (
                "a command ignores signals that it does not handle; install catatonit",
                !self.has_init(),
            ),
            (
                "this engine has no cgroup to limit memory and processes with",
                !facts.limits_memory || !facts.limits_processes,
            ),
        ];
        let present = gaps.into_iter().filter(|(_, is_present)| *is_present);
        lines.extend(present.map(|(gap, _)| gap.into()));
        lines
    }

    fn spawn(
        &self,
        host: &Host,
        policy: &Policy,
        space: &Space,
        mut command: Command,
    ) -> Result<Child, Error> {
        let network = match policy.network {
            Network::Host => "host".into(),
            Network::None => "none".into(),
            Network::Session => {
                let holder = Holder::of(self, host, space)?;
                command.keep(Arc::clone(&holder));
                format!("container:{}", holder.name)
            }
        };
        Ok(self.start(host, policy, space, &network, command)?.child)
    }

    fn program(&self) -> Option<&Path> {
        Some(&self.engine.program)
    }

    fn configuration(&self, host: &Host) -> String {
        let (engine, settings) = (&self.engine, &host.settings.container);
        format!("{:?}", (&engine.facts, &engine.environment, settings))
    }

    fn has_engine(&self) -> bool {
        true
    }

    fn has_session_network(&self) -> bool {
        let facts = &self.engine.facts;
        cfg!(target_os = "linux") && facts.is_local && (facts.is_rootless || geteuid().is_root())
    }

    fn open_session_network(&self, host: &Host, space: &Space) -> Result<(), Error> {
        Holder::of(self, host, space).map(drop)
    }

    fn has_private_tmp(&self) -> bool {
        true
    }
}

impl Root {
    fn choose(host: &Host, engine: &Engine) -> Result<Self, Error> {
        let settings = &host.settings.container;
        if let Some(image) = &settings.image {
            return Ok(Self::Image(image.clone()));
        }
        if !engine.facts.is_podman || !engine.facts.is_local {
            return Err(Error::new(
                "only a Podman on this machine runs without an image; name one that you have \
                 pulled, and that has bash (sandbox.container.image)",
            ));
        }
        let Some(named) = &settings.rootfs else {
            return Ok(Self::Machine);
        };
        let folder = host.writable.trusted(&host.rules.expand(named)?);
        // Podman takes what follows a colon for an option.
        let is_usable = |folder: &PathBuf| {
            folder.is_dir() && folder.parent().is_some() && !folder.to_string_lossy().contains(':')
        };
        folder.filter(is_usable).map(Self::Folder).ok_or_else(|| {
            Error::new(format!(
                "{named:?} must be the absolute path, with no colon, of a folder other than / \
                 that no command can write (sandbox.container.rootfs)"
            ))
        })
    }
}

fn filter_option(policy: &Policy, view: &View, store: &Path) -> io::Result<String> {
    let is_online = policy.network == Network::Host;
    let (any_listens, datagram_listens) = os::listeners_in_reach(view, is_online);
    // A reader can see the sockets that a job has made.
    let is_writer = policy.mode == Mode::Writer;
    let sockets = Sockets {
        internet: is_writer && policy.network != Network::None,
        // The host's network comes with its abstract sockets.
        unix: is_writer && !is_online && !any_listens,
        datagram_pairs: is_writer && !datagram_listens,
    };
    let file = store.join("seccomp.json");
    std::fs::write(&file, seccomp::profile(&sockets))?;
    Ok(format!("--security-opt=seccomp={}", file.display()))
}

/// Other users can read a command line, so a value goes in a file unless it has a line break.
fn variable_options(variables: &Environment, store: &Path) -> io::Result<Vec<String>> {
    let file = store.join("variables");
    let mut options = vec![format!("--env-file={}", file.display())];
    let mut lines = String::new();
    for (name, value) in variables {
        let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else {
            let cause = format!("the variable {name:?} is not UTF-8");
            return Err(io::Error::other(cause));
        };
        let assignment = format!("{name}={value}");
        if assignment.contains(['\n', '\r']) {
            options.push(format!("--env={assignment}"));
        } else {
            lines += &format!("{assignment}\n");
        }
    }
    std::fs::write(file, lines)?;
    Ok(options)
}
