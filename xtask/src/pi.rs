//! Runs the aarch64 binary on an emulated Raspberry Pi, and checks what the guest's kernel saw.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

const TARGET: &str = "aarch64-unknown-linux-gnu";
const LINKER: &str = "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER";

pub(crate) fn run(args: &[String]) -> Result<()> {
    let binary = match args {
        [] => cross_build(None)?,
        [flag, folder] if flag == "--toolchain" => cross_build(Some(std::path::absolute(folder)?))?,
        [flag, file] if flag == "--binary" => file.into(),
        _ => bail!("usage: cargo xtask pi [--toolchain FOLDER | --binary FILE]"),
    };
    let (root, folder) = (crate::root(), tempfile::tempdir()?);
    std::fs::copy(&binary, folder.path().join("tollgate"))
        .with_context(|| format!("cannot read {binary:?}"))?;
    for source in ["xtask/rigs/emulated-pi-checks", "docs/examples/pi"] {
        for file in std::fs::read_dir(root.join(source))? {
            let file = file?;
            std::fs::copy(file.path(), folder.path().join(file.file_name()))?;
        }
    }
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

/// Builds the hardware image as it ships. `toolchain` holds `bin/cargo` and `bin/rustc`, if not the
/// usual ones.
fn cross_build(toolchain: Option<PathBuf>) -> Result<PathBuf> {
    // Its own folder, so that another toolchain does not undo the everyday build.
    let target = crate::root()
        .join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
        .join("pi");
    let mut cargo = Command::new(
        toolchain
            .as_ref()
            .map_or_else(|| env!("CARGO").into(), |it| it.join("bin/cargo")),
    );
    cargo.envs(toolchain.map(|toolchain| ("RUSTC", toolchain.join("bin/rustc"))));
    cargo.env(
        LINKER,
        std::env::var_os(LINKER).unwrap_or_else(|| "aarch64-linux-gnu-gcc".into()),
    );
    cargo.current_dir(crate::root()).args([
        "build",
        "--release",
        "--features",
        "kernel,hardware",
        "--target",
        TARGET,
    ]);
    let built = cargo
        .arg("--target-dir")
        .arg(&target)
        .status()
        .context("cannot start cargo")?;
    ensure!(
        built.success(),
        "the cross-build failed; it needs `rustup target add {TARGET}`, \
        and Debian's gcc-aarch64-linux-gnu and \
         libc6-dev-arm64-cross"
    );
    Ok(target.join(TARGET).join("release/tollgate"))
}
