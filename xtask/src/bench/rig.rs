//! The binaries, a place to run them, and the ways to time them.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::{build, output};

pub(super) const LEAN: &str = "file,openai,gateway";

pub(super) struct Rig {
    /// The smallest image that knows `file_read`: layers 1 to 3, and 6.
    pub(super) small: PathBuf,
    /// The least that can make the turn, and serve it.
    pub(super) lean: PathBuf,
    pub(super) full: PathBuf,
    /// A file of command lines for `check`.
    pub(super) lines: Option<PathBuf>,
}

impl Rig {
    pub(super) fn new(lines: Option<PathBuf>) -> Result<Self> {
        let kept = |features: &str, name: &str| -> Result<PathBuf> {
            let built = build(features, true)?;
            fs::copy(&built, built.with_file_name(name))?;
            Ok(built.with_file_name(name))
        };
        let (small, lean) = (kept("file", "bench-small")?, kept(LEAN, "bench-lean")?);
        Ok(Self {
            small,
            lean,
            full: kept("full", "bench-full")?,
            lines,
        })
    }

    /// Builds nothing: `binary` stands for each of the three images.
    pub(super) fn of(binary: PathBuf, lines: Option<PathBuf>) -> Self {
        Self {
            small: binary.clone(),
            lean: binary.clone(),
            full: binary,
            lines,
        }
    }
}

/// A throwaway home, config, state folder and workspace.
pub(super) struct Place {
    folder: TempDir,
    binary: PathBuf,
}

impl Place {
    pub(super) fn new(binary: &Path, config: &str) -> Result<Self> {
        let place = Self {
            folder: tempfile::tempdir()?,
            binary: binary.into(),
        };
        place.write("config.toml", config)?;
        place.write("ws/notes.txt", "The number is 4711.\n")?;
        Ok(place)
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(super) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.path(name)
            .parent()
            .map_or(Ok(()), fs::create_dir_all)?;
        Ok(fs::write(self.path(name), bytes)?)
    }

    /// Fills the workspace with text files that all differ.
    pub(super) fn fill(&self, files: usize, file_bytes: usize, per_folder: usize) -> Result<()> {
        for file in 0..files {
            let mut text = String::new();
            while text.len() < file_bytes {
                let value = (file * 31 + text.len()).wrapping_mul(0x9e37_79b9) % 1_000_003;
                text += &format!("let value_{file} = compute({value}, {});\n", text.len());
            }
            text.truncate(file_bytes);
            let folder = file / per_folder;
            let name = format!("ws/{}/{folder}/{file}.rs", folder / 50);
            self.write(&name, text)?;
        }
        Ok(())
    }

    /// Any program, in the same surroundings as tollgate. It is found first, so that no search of
    /// PATH is timed.
    pub(super) fn program(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let found = std::env::split_paths(&path)
            .map(|folder| folder.join(&program))
            .find(|file| file.is_file());
        let mut command = Command::new(found.as_deref().unwrap_or(program.as_ref()));
        command
            .args(args)
            .current_dir(self.path("ws"))
            .stdin(Stdio::null())
            .env_clear();
        command
            .env("PATH", "/usr/local/bin:/usr/bin:/bin")
            .env("LANG", "C.UTF-8")
            .env("HOME", self.path("home"));
        command
            .env("TOLLGATE_CONFIG", self.path("config.toml"))
            .env("TOLLGATE_STATE_DIR", self.path("state"));
        command
    }

    pub(super) fn tollgate(&self, args: &[&str]) -> Command {
        self.program(&self.binary, &[&["--json"], args].concat())
    }

    /// The most memory that a command holds, in megabytes, by GNU time.
    pub(super) fn peak(&self, args: &[&str]) -> Result<f64> {
        let mut time = self.program("time", &["-f", "%M", "-o", "../peak"]);
        output(time.arg(&self.binary).args(args))?;
        Ok(fs::read_to_string(self.path("peak"))?
            .trim()
            .parse::<f64>()?
            * 1024.0
            / 1e6)
    }

    /// One `tollgate call`, kept open.
    pub(super) fn session(&self) -> Result<Session> {
        let mut child = self
            .tollgate(&["call"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        Ok(Session {
            replies: BufReader::new(child.stdout.take().context("no output")?),
            process: Running(child),
        })
    }
}

/// A process that is ended when this is dropped.
pub(super) struct Running(pub(super) Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub(super) struct Session {
    process: Running,
    replies: BufReader<ChildStdout>,
}

impl Session {
    /// Makes a call, which must succeed, and returns its value.
    pub(super) fn call(&mut self, call: &Value) -> Result<String> {
        self.process
            .0
            .stdin
            .as_mut()
            .context("no input")?
            .write_all(format!("{call}\n").as_bytes())?;
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        let reply: Value = serde_json::from_str(&line)?;
        ensure!(reply.get("ok") == Some(&true.into()), "{call} gave {reply}");
        Ok(reply
            .get("value")
            .and_then(Value::as_str)
            .unwrap_or_default()
            .into())
    }
}

/// The median seconds of each of two pieces of work. They take turns, after one round to warm up.
pub(super) fn race<A, B>(
    rounds: usize,
    mut ours: impl FnMut() -> Result<A>,
    mut theirs: impl FnMut() -> Result<B>,
) -> Result<[f64; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..=rounds {
        times[0].push(seconds(&mut ours)?);
        times[1].push(seconds(&mut theirs)?);
    }
    Ok(times.map(|mut times| {
        times.remove(0);
        times.sort_by(f64::total_cmp);
        times.get(rounds / 2).copied().unwrap_or(f64::NAN)
    }))
}

pub(super) fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    std::hint::black_box(work()?);
    Ok(start.elapsed().as_secs_f64())
}
