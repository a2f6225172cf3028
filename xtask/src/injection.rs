//! Measures the defence against prompt injection on AgentDojo. The harness is in `xtask/injection`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub(crate) fn run(args: &[String]) -> Result<()> {
    let harness = crate::root().join("xtask/injection");
    let mut python = Command::new(install(&harness.join("requirements.txt"))?);
    python.arg("-B").arg(harness.join("main.py")).args(args);
    let needs_no_build = |arg: &String| arg.starts_with("--binary") || arg == "--help";
    if !args.iter().any(needs_no_build) {
        python.arg("--binary").arg(crate::build("full", true)?);
    }
    let status = python.status().context("cannot start the harness")?;
    ensure!(status.success(), "the harness ended with {status}");
    Ok(())
}

/// Returns a Python that has the pinned packages, which are installed on first use.
fn install(requirements: &Path) -> Result<PathBuf> {
    let folder = crate::root().join("target/ci/agentdojo");
    let python = folder.join("bin/python");
    let installed = folder.join("requirements.txt");
    if std::fs::read(&installed).ok() == Some(std::fs::read(requirements)?) {
        return Ok(python);
    }
    eprintln!("Installing AgentDojo from PyPI in {}", folder.display());
    crate::output(Command::new("python3").args(["-m", "venv"]).arg(&folder))
        .context("this needs Python 3.11 or later, with venv")?;
    let pip = ["-m", "pip", "install", "--no-deps", "--requirement"];
    crate::output(Command::new(&python).args(pip).arg(requirements))?;
    std::fs::copy(requirements, installed)?;
    Ok(python)
}
