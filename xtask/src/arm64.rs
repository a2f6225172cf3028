//! Builds and runs the binary for a 64-bit Raspberry Pi, on a Pi or on any Debian machine.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub(crate) const TARGET: &str = "aarch64-unknown-linux-gnu";
const LINKER: &str = "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER";
/// Where Debian's `libc6-arm64-cross` puts the C library.
const LIBRARIES: &str = "/usr/aarch64-linux-gnu";
const IS_NATIVE: bool = cfg!(all(target_arch = "aarch64", target_os = "linux"));

/// Where the binary comes from.
pub(crate) enum Source {
    /// A build, with the `bin/cargo` and `bin/rustc` of this folder if not the usual ones.
    Build(Option<PathBuf>),
    File(PathBuf),
}

impl Source {
    pub(crate) const USAGE: &str = "[--toolchain FOLDER | --binary FILE]";

    pub(crate) fn parse(args: &[String]) -> Option<Self> {
        let absolute = |path| std::path::absolute(path).ok();
        match args {
            [] => Some(Self::Build(None)),
            [flag, folder] if flag == "--toolchain" => Some(Self::Build(Some(absolute(folder)?))),
            [flag, file] if flag == "--binary" => absolute(file).map(Self::File),
            _ => None,
        }
    }

    pub(crate) fn binary(self, features: &str) -> Result<PathBuf> {
        match self {
            Self::Build(None) if IS_NATIVE => crate::build(features, true),
            Self::Build(toolchain) => cross_build(features, toolchain),
            Self::File(file) => Ok(file),
        }
    }
}

/// The words that run such a binary on this machine.
pub(crate) fn launcher(binary: &Path) -> Vec<OsString> {
    let emulator = ["qemu-aarch64", "-L", LIBRARIES].map(OsString::from);
    let emulator = emulator.into_iter().filter(|_| !IS_NATIVE);
    emulator.chain([binary.into()]).collect()
}

fn cross_build(features: &str, toolchain: Option<PathBuf>) -> Result<PathBuf> {
    // Its own folder, so that another toolchain does not undo the everyday build.
    let folder = crate::target().join("pi");
    let program = toolchain.as_ref().map(|it| it.join("bin/cargo"));
    let linker = std::env::var_os(LINKER).unwrap_or_else(|| "aarch64-linux-gnu-gcc".into());
    let built = Command::new(program.unwrap_or_else(|| env!("CARGO").into()))
        .envs(toolchain.map(|toolchain| ("RUSTC", toolchain.join("bin/rustc"))))
        .env(LINKER, linker)
        .current_dir(crate::root())
        .args(["build", "--release", "--features", features])
        .args(["--target", TARGET, "--target-dir"])
        .arg(&folder)
        .status()
        .context("cannot start cargo")?;
    ensure!(
        built.success(),
        "the cross-build failed; it needs `rustup target add {TARGET}`, and Debian's \
         gcc-aarch64-linux-gnu and libc6-dev-arm64-cross"
    );
    Ok(folder.join(TARGET).join("release/tollgate"))
}
