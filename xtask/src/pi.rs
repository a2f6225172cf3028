//! Runs the aarch64 binary on an emulated Raspberry Pi, and checks what the guest's kernel saw.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::arm64::Source;

/// The build of the Pi guide, with the shell that its last step adds.
const FEATURES: &str = "greenhouse,shell";

pub(crate) fn run(args: &[String]) -> Result<()> {
    let usage = || format!("usage: cargo xtask pi {}", Source::USAGE);
    let binary = Source::parse(args).with_context(usage)?.binary(FEATURES)?;
    let (root, folder) = (crate::root(), tempfile::tempdir()?);
    std::fs::copy(&binary, folder.path().join("tollgate"))
        .with_context(|| format!("cannot read {binary:?}"))?;
    for source in ["xtask/rigs/emulated-pi-checks", "docs/examples/pi"] {
        for file in std::fs::read_dir(root.join(source))? {
            let file = file?;
            std::fs::copy(file.path(), folder.path().join(file.file_name()))?;
        }
    }
    let unit = root.join("xtask/dist/tollgate.service");
    std::fs::copy(unit, folder.path().join("tollgate.service"))?;
    let rig = Command::new(root.join("xtask/rigs/emulated-pi"))
        .arg(folder.path())
        .status();
    ensure!(
        rig.context("cannot start xtask/rigs/emulated-pi")?
            .success(),
        "the run on the emulated Pi failed"
    );
    Ok(())
}
