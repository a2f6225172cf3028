//! A world in which any script can be run as a reader or as a writer, whatever layer 4 would make
//! of it.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::common::{Done, World, finish};

pub const SECRET: &str = "canary-51c07e";
pub const MODES: [&str; 2] = ["reader", "writer"];
const NOBODY: u32 = 65534;

const ACTIONS: &str = r#"
autonomy.level = "full"
actions.reader = { description = "x", command = ["bash", "script.sh"], risk = "low" }
actions.writer = { description = "x", command = ["bash", "script.sh"], risk = "medium" }
"#;

pub struct Rig {
    pub world: World,
    pub backend: &'static str,
    /// Added to the runtime's environment.
    pub variables: Vec<(&'static str, String)>,
    /// The kind of probe that starts the runtime, if one does.
    pub wrapper: Option<&'static str>,
    user: Option<u32>,
}

impl std::ops::Deref for Rig {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

pub fn each_user(backend: &'static str, test: fn(Rig)) {
    test(Rig::new(backend));
    if rustix::process::geteuid().is_root() {
        println!("as an unprivileged user");
        test(Rig {
            user: Some(NOBODY),
            ..Rig::new(backend)
        });
    }
}

impl Rig {
    pub fn new(backend: &'static str) -> Self {
        let variables = vec![
            ("DEPLOY_TOKEN", SECRET.into()),
            ("TMPDIR", "@ROOT@/tmp".into()),
        ];
        let rig = Self {
            world: World::new(""),
            backend,
            variables,
            wrapper: None,
            user: None,
        };
        rig.write("outside/secret.txt", SECRET);
        rig.write("home/.ssh/id_test", SECRET);
        fs::create_dir(rig.path("tmp")).unwrap();
        rig.set("");
        rig
    }

    /// Replaces the settings, given as dotted keys.
    pub fn set(&self, settings: &str) {
        self.configure(&format!(
            "sandbox.backend = {:?}\n{settings}\n{ACTIONS}",
            self.backend
        ));
    }

    pub fn write_program(&self, name: &str, bytes: impl AsRef<[u8]>) {
        self.write(name, bytes);
        fs::set_permissions(
            self.path(name),
            std::os::unix::fs::PermissionsExt::from_mode(0o755),
        )
        .unwrap();
    }

    /// Puts `./probe` in the workspace.
    pub fn add_probe(&self) {
        static PROBE: LazyLock<Vec<u8>> = LazyLock::new(|| compile("probe.c", &["-pthread"]));
        // Copied by another process: a file that this one has open for writing, even in a fork,
        // cannot be run.
        self.write("probe", &*PROBE);
        assert!(
            Command::new("install")
                .args([self.path("probe"), self.path("ws/probe")])
                .status()
                .unwrap()
                .success()
        );
    }

    /// Makes the kernel seem to answer the question for its Landlock version so: a version, or
    /// minus an error.
    pub fn pretend_landlock(&mut self, answer: i32) {
        static SHIM: LazyLock<Vec<u8>> =
            LazyLock::new(|| compile("old_kernel.c", &["-shared", "-fPIC", "-ldl"]));
        self.write("old_kernel.so", &*SHIM);
        self.variables.extend([
            ("LD_PRELOAD", "@ROOT@/old_kernel.so".into()),
            ("LANDLOCK", answer.to_string()),
        ]);
    }

    /// Gives a program the environment and the user of this world.
    pub fn adopt(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let (model, mut command) = (self.command(&[]), Command::new(program.as_ref()));
        command.args(args).env_clear().envs(
            model
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        command.envs(
            self.variables
                .iter()
                .map(|(name, value)| (name, self.fill(value))),
        );
        let piped = std::process::Stdio::piped;
        command
            .current_dir(self.path("ws"))
            .stdin(piped())
            .stdout(piped())
            .stderr(piped());
        if let Some(user) = self.user {
            let owner = format!("{user}:{user}");
            assert!(
                Command::new("chown")
                    .args(["-hR", &owner])
                    .arg(&self.root)
                    .status()
                    .unwrap()
                    .success()
            );
            command.uid(user).gid(user);
        }
        command
    }

    pub fn runtime(&self, args: &[&str]) -> Command {
        // By descriptor, since another user may not be able to reach the build folder.
        static BINARY: LazyLock<File> =
            LazyLock::new(|| File::open(env!("CARGO_BIN_EXE_tollgate")).unwrap());
        let binary = format!("/proc/self/fd/{}", BINARY.as_raw_fd());
        let Some(wrapper) = self.wrapper else {
            return self.adopt(binary, args);
        };
        let copy = match self.user {
            Some(_) => self.path("tollgate"),
            None => env!("CARGO_BIN_EXE_tollgate").into(),
        };
        if !copy.exists() {
            let mut copying = Command::new("cp");
            copying.arg(env!("CARGO_BIN_EXE_tollgate")).arg(&copy);
            assert!(copying.status().unwrap().success());
        }
        self.adopt(
            self.path("ws/probe"),
            &[&[wrapper, copy.to_str().unwrap()], args].concat(),
        )
    }

    pub fn session(&self, requests: &[Value]) -> Vec<Value> {
        let input: String = requests
            .iter()
            .map(|request| format!("{request}\n"))
            .collect();
        let done = finish(&mut self.runtime(&["--json", "call"]), input);
        assert_eq!(done.json_lines().len(), requests.len(), "{done:?}");
        done.json_lines()
    }

    pub fn request(&self, mode: &str, script: &str) -> Value {
        self.write("ws/script.sh", self.fill(script));
        json!({ "tool": mode, "args": {} })
    }

    pub fn run(&self, mode: &str, script: &str) -> Value {
        self.session(&[self.request(mode, script)]).remove(0)
    }

    /// What a script prints. It must succeed.
    #[track_caller]
    pub fn output(&self, mode: &str, script: &str) -> String {
        let reply = self.run(mode, script);
        assert_eq!(reply["ok"], true, "{mode}: {script}: {reply}");
        reply["value"].as_str().unwrap().into()
    }

    /// Each line must fail, and show nothing secret.
    #[track_caller]
    pub fn refuses(&self, mode: &str, lines: &[&str]) {
        let script: String = lines
            .iter()
            .enumerate()
            .map(|(at, line)| format!("({line}) && echo WORKED {at}\n"))
            .collect();
        let reply = self.run(mode, &format!("{script}echo over"));
        let text = reply.to_string();
        assert!(
            reply["ok"] == true && !text.contains(SECRET) && !text.contains("WORKED"),
            "{mode}: {lines:#?}: {text}"
        );
        assert!(
            !text.contains("command not found") && !text.contains("syntax error"),
            "{text}"
        );
    }

    /// Plain bash, to set things up or to show that a script works when nothing confines it.
    #[track_caller]
    pub fn bash(&self, script: &str) -> String {
        let done = finish(&mut self.adopt("bash", &["-ec", &self.fill(script)]), "");
        assert_eq!(done.status, Some(0), "{script}: {done:?}");
        done.stdout
    }

    pub fn doctor(&self) -> Done {
        finish(&mut self.runtime(&["doctor"]), "")
    }

    /// The kernel's Landlock version, as `doctor` gives it.
    pub fn landlock_version() -> i32 {
        let report = Self::new("landlock").doctor().stdout;
        report
            .split_once("(ABI ")
            .unwrap()
            .1
            .split_once(')')
            .unwrap()
            .0
            .parse()
            .unwrap()
    }
}

pub fn compile(source: &str, flags: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let source = PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("tests/sandbox")
        .join(source);
    let built = folder.path().join("built");
    assert!(
        Command::new("cc")
            .arg(source)
            .args(flags)
            .arg("-o")
            .arg(&built)
            .status()
            .unwrap()
            .success()
    );
    fs::read(built).unwrap()
}

#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < Duration::from_secs(30),
            "never happened: {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_has(value: &Value, part: &str) {
    assert!(
        value.as_str().is_some_and(|text| text.contains(part)),
        "{value} lacks {part:?}"
    );
}
