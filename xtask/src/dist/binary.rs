//! The binary that a package holds, which may be for another machine than this one.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::{arm64, build, output};

pub(super) struct Binary {
    pub(super) package: &'static str,
    pub(super) path: PathBuf,
    pub(super) features: &'static str,
    /// Rust's name for its system, unless that is this one.
    pub(super) target: Option<&'static str>,
    launcher: Vec<OsString>,
}

impl Binary {
    pub(super) fn for_this_machine(features: &'static str) -> Result<Self> {
        let path = build(features, true)?;
        Ok(Self {
            package: "tollgate",
            launcher: vec![path.clone().into()],
            path,
            features,
            target: None,
        })
    }

    pub(super) fn for_a_greenhouse(source: arm64::Source) -> Result<Self> {
        let features = "greenhouse";
        let path = source.binary(features)?;
        let binary = Self {
            package: "tollgate-greenhouse",
            launcher: arm64::launcher(&path),
            path,
            features,
            target: Some(arm64::TARGET),
        };
        binary.ask(&["--version"]).context(
            "the arm64 binary did not start; on another kind of machine, that needs Debian's \
             qemu-user",
        )?;
        Ok(binary)
    }

    /// What it prints with these arguments.
    pub(super) fn ask(&self, args: &[&str]) -> Result<String> {
        let (program, words) = self.launcher.split_first().context("no program")?;
        output(Command::new(program).args(words).args(args))
    }

    pub(super) fn has_feature(&self, feature: &str) -> Result<bool> {
        let version = self.ask(&["--version"])?;
        let mut words = version.split([' ', ',', '(', ')']);
        Ok(words.any(|word| word == feature))
    }

    /// Such as `aarch64-linux`.
    pub(super) fn system(&self) -> String {
        match self.target {
            Some(_) => "aarch64-linux".into(),
            None => format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS),
        }
    }

    pub(super) fn debian_architecture(&self) -> Result<String> {
        if self.target.is_some() {
            return Ok("arm64".into());
        }
        let name = output(Command::new("dpkg").arg("--print-architecture"));
        Ok(name.context("a .deb needs dpkg")?.trim().into())
    }

    /// The oldest glibc that it runs with, such as `2.34`.
    pub(super) fn glibc(&self) -> Result<String> {
        let mut readelf = Command::new("readelf");
        let needs = output(readelf.args(["--wide", "--version-info"]).arg(&self.path))?;
        let minor = glibc_minor_version(&needs).context("the binary names no version of glibc")?;
        Ok(format!("2.{minor}"))
    }
}

fn glibc_minor_version(needs: &str) -> Option<u32> {
    let minor = |name: &str| match name.strip_prefix("GLIBC_")? {
        // Packed relocations have a name of their own, and came with this version.
        "ABI_DT_RELR" => Some(36),
        version => version.split('.').nth(1)?.parse().ok(),
    };
    needs.split_whitespace().filter_map(minor).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_version_that_is_named_decides() {
        let needs = "Name: GLIBC_2.2.5 Name: GCC_4.2.0 Name: GLIBC_2.34 Name: GLIBC_2.9";
        assert_eq!(glibc_minor_version(needs), Some(34));
        let packed = format!("{needs} Name: GLIBC_ABI_DT_RELR");
        assert_eq!(glibc_minor_version(&packed), Some(36));
        assert_eq!(glibc_minor_version("No version information"), None);
    }
}
