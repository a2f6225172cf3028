//! Gives one task to a real, very small model through each live provider.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

const TASK: &str = "read notes.txt and tell me the number in it";
/// The first start downloads llama.cpp and the model.
const START_LIMIT: Duration = Duration::from_secs(30 * 60);

pub(crate) fn run(args: &[String]) -> Result<()> {
    let (mut port, mut binary) = (None, None);
    for option in args.chunks(2) {
        match option {
            [flag, number] if flag == "--port" => {
                let not_a_port = || format!("{number} is not a port number");
                port = Some(number.parse().with_context(not_a_port)?);
            }
            [flag, path] if flag == "--binary" => binary = Some(std::path::absolute(path)?),
            _ => bail!("usage: cargo xtask live [--port N] [--binary FILE]"),
        }
    }
    let port = match port {
        Some(port) => port,
        None => TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?
            .local_addr()?
            .port(),
    };
    let binary = binary.map_or_else(|| crate::build("full", false), Ok)?;
    let _rig = serve(port)?;
    let mut failed = Vec::new();
    for kind in ["openai", "openai-responses", "anthropic"] {
        if let Err(error) = ask(&binary, kind, port) {
            println!("{kind}: FAILED: {error:#}");
            failed.push(kind);
        }
    }
    ensure!(
        failed.is_empty(),
        "the task failed through {}",
        failed.join(" and ")
    );
    Ok(())
}

/// The rig's server, stopped when this is dropped.
struct Rig(Child);

impl Drop for Rig {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Starts the rig unless something listens on `port` already, and waits for the model to load.
fn serve(port: u16) -> Result<Option<Rig>> {
    let log = tempfile::NamedTempFile::new()?;
    let mut rig = None;
    if TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
        eprintln!(
            "Starting xtask/rigs/live-model on port {port}; its log is {}",
            log.path().display()
        );
        let mut script = Command::new(crate::root().join("xtask/rigs/live-model"));
        script.arg(port.to_string()).stdin(Stdio::null());
        script
            .stdout(log.as_file().try_clone()?)
            .stderr(log.as_file().try_clone()?);
        rig = Some(Rig(script
            .spawn()
            .context("cannot start xtask/rigs/live-model")?));
    }
    let start = Instant::now();
    while !loaded(port).unwrap_or(false) {
        if let Some(Rig(child)) = &mut rig
            && let Some(status) = child.try_wait()?
        {
            bail!(
                "the rig ended with {status}:\n{}",
                std::fs::read_to_string(log.path())?
            );
        }
        ensure!(
            start.elapsed() < START_LIMIT,
            "the server on port {port} did not become ready"
        );
        std::thread::sleep(Duration::from_millis(250));
    }
    Ok(rig)
}

/// llama.cpp answers 503 while it loads the model.
fn loaded(port: u16) -> Result<bool> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    stream.write_all(b"GET /health HTTP/1.0\r\n\r\n")?;
    let mut status = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut status)?;
    Ok(!status.ends_with(b"503"))
}

/// Runs the task in a fresh folder, with a number that the model cannot have learnt.
fn ask(binary: &Path, kind: &str, port: u16) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (workspace, config) = (
        folder.path().join("workspace"),
        folder.path().join("config.toml"),
    );
    let number = (1000 + std::time::UNIX_EPOCH.elapsed()?.subsec_micros() % 9000).to_string();
    std::fs::create_dir(&workspace)?;
    std::fs::write(
        workspace.join("notes.txt"),
        format!("The number is {number}.\n"),
    )?;
    let provider = format!("kind = '{kind}'\nbase_url = 'http://127.0.0.1:{port}'\nmodel = 'live'");
    std::fs::write(
        &config,
        format!("[provider]\n{provider}\nmax_output_tokens = 100\n[agent]\nmax_steps = 4\n"),
    )?;

    let mut tollgate = Command::new(binary);
    tollgate
        .args(["--json", "run", TASK])
        .current_dir(&workspace)
        .stderr(Stdio::inherit());
    tollgate
        .env("TOLLGATE_CONFIG", &config)
        .env("TOLLGATE_STATE_DIR", folder.path().join("state"));
    tollgate.env("HOME", folder.path());
    let start = Instant::now();
    let output = tollgate
        .env_remove("OPENAI_API_KEY")
        .env_remove("ANTHROPIC_API_KEY")
        .output()?;
    let report: Value =
        serde_json::from_slice(&output.stdout).context("tollgate printed no report")?;
    println!("{kind}: {report}");

    let holds_number = |value: &Value| value.as_str().is_some_and(|text| text.contains(&number));
    let mut calls = report
        .get("calls")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    let read = calls.any(|call| {
        call["tool"] == "file_read" && call["ok"] == true && holds_number(&call["value"])
    });
    ensure!(read, "no file_read returned {number}");
    ensure!(
        report.get("answer").is_some_and(holds_number),
        "the answer does not hold {number}"
    );
    ensure!(
        output.status.success(),
        "tollgate ended with {}",
        output.status
    );
    println!(
        "{kind}: read the file and answered {number} in {:.0?}",
        start.elapsed()
    );
    Ok(())
}
