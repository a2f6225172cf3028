//! Project chores: `cargo xtask TASK`.

mod arm64;
mod bench;
mod dist;
mod images;
mod injection;
mod live;
mod load;
mod pi;
mod thickness;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

const USAGE: &str = "usage: cargo xtask TASK
  bench [NAME…]      measure speed and memory beside baselines
  dist [--hardware]  make a tarball and a .deb
  dist --greenhouse  the same for a Raspberry Pi, with the build that its guide uses
  features           check that each feature builds alone, and the kernel image stays light
  images [NAME…]     build the named images, and report their sizes
  injection [--binary FILE] [--help]
                     measure the defence against prompt injection on AgentDojo
  live [--port N] [--binary FILE]
                     give a task to a real small model, through each live provider
  load               run 10,000 events through `serve`, with failing deliveries and kill -9
  pi                 run the aarch64 binary on an emulated Raspberry Pi
  thickness [PATH]   measure this or any Cargo workspace";

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let Some((task, args)) = args.split_first() else {
        bail!(USAGE)
    };
    match task.as_str() {
        "bench" => bench::run(args),
        "dist" => dist::run(args),
        "features" => images::features(),
        "images" => images::run(args),
        "injection" => injection::run(args),
        "live" => live::run(args),
        "load" => load::run(args),
        "pi" => pi::run(args),
        "thickness" => thickness::run(args),
        _ => bail!(USAGE),
    }
}

/// The workspace's root folder.
fn root() -> PathBuf {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask).into()
}

/// The folder that cargo builds in.
fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Cargo, to be run at the root.
fn cargo(args: &[&str]) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root()).args(args);
    // `cargo run` sets these for us. Some build scripts watch them, and would be run again.
    let own = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| own(&name.to_string_lossy())) {
        cargo.env_remove(name);
    }
    cargo
}

/// Builds the binary with these features, and returns its path.
fn build(features: &str, release: bool) -> Result<PathBuf> {
    let status = cargo(&["build", "--features", features])
        .args(release.then_some("--release"))
        .status()?;
    ensure!(
        status.success(),
        "the build with --features {features} failed"
    );
    Ok(target()
        .join(if release { "release" } else { "debug" })
        .join("tollgate"))
}

/// What a command prints. It must succeed.
fn output(command: &mut Command) -> Result<String> {
    let done = command
        .output()
        .with_context(|| format!("cannot run {:?}; is it installed?", command.get_program()))?;
    ensure!(
        done.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&done.stderr)
    );
    Ok(String::from_utf8(done.stdout)?)
}
