//! Packs the binary as a tarball and a Debian package, under `target/dist`.

mod binary;
mod manual;
mod notices;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use self::binary::Binary;
use crate::arm64::Source;
use crate::{output, root};

const VERSION: &str = env!("CARGO_PKG_VERSION");

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/tollgate"),
    ("zsh", "share/zsh/vendor-completions/_tollgate"),
    ("fish", "share/fish/vendor_completions.d/tollgate.fish"),
];

const COPIED: [(&str, &str); 5] = [
    (
        "xtask/dist/apparmor-profile",
        "share/tollgate/apparmor/tollgate",
    ),
    (
        "xtask/dist/tollgate.service",
        "lib/systemd/user/tollgate.service",
    ),
    ("README.md", "share/doc/tollgate/README.md"),
    ("LICENSE-MIT", "share/doc/tollgate/LICENSE-MIT"),
    ("LICENSE-APACHE", "share/doc/tollgate/LICENSE-APACHE"),
];

/// They load and unload the AppArmor profile.
const MAINTAINER_SCRIPTS: [&str; 2] = ["postinst", "postrm"];

pub(crate) fn run(args: &[String]) -> Result<()> {
    let usage = format!(
        "usage: cargo xtask dist [--hardware | --greenhouse {}]",
        Source::USAGE
    );
    let binary = match args {
        [] => Binary::for_this_machine("full")?,
        [flag] if flag == "--hardware" => Binary::for_this_machine("full,hardware")?,
        [flag, rest @ ..] if flag == "--greenhouse" => {
            Binary::for_a_greenhouse(Source::parse(rest).context(usage)?)?
        }
        _ => bail!(usage),
    };
    let (stage, dist) = (tempfile::tempdir()?, crate::target().join("dist"));
    fs::create_dir_all(&dist)?;
    let name = format!("{}-{VERSION}-{}", binary.package, binary.system());
    let prefix = stage.path().join(&name);
    lay_out(&prefix, &binary)?;
    output(
        Command::new("chmod")
            .args(["-R", "u+rwX,go+rX,go-w"])
            .arg(stage.path()),
    )?;
    println!("{}", pack_tarball(stage.path(), &name, &dist)?.display());
    fs::rename(prefix, stage.path().join("usr"))?;
    println!("{}", pack_deb(stage.path(), &binary, &dist)?.display());
    Ok(())
}

fn pack_tarball(stage: &Path, name: &str, dist: &Path) -> Result<PathBuf> {
    let tarball = dist.join(format!("{name}.tar.gz"));
    output(
        Command::new("tar")
            .args(["--owner=0", "--group=0", "-czf"])
            .arg(&tarball)
            .arg("-C")
            .arg(stage)
            .arg(name),
    )?;
    Ok(tarball)
}

fn pack_deb(stage: &Path, binary: &Binary, dist: &Path) -> Result<PathBuf> {
    let (architecture, folder) = (binary.debian_architecture()?, stage.join("DEBIAN"));
    put(&folder.join("control"), control(&architecture, binary)?)?;
    for name in MAINTAINER_SCRIPTS {
        let script = folder.join(name);
        put(&script, fs::read(root().join("xtask/dist").join(name))?)?;
        fs::set_permissions(script, Permissions::from_mode(0o755))?;
    }
    fs::set_permissions(folder, Permissions::from_mode(0o755))?;
    let package = dist.join(format!("{}_{VERSION}_{architecture}.deb", binary.package));
    output(
        Command::new("dpkg-deb")
            .args(["--root-owner-group", "--build"])
            .arg(stage)
            .arg(&package),
    )?;
    Ok(package)
}

/// The files as they lie under `/usr` or `/usr/local`.
fn lay_out(prefix: &Path, binary: &Binary) -> Result<()> {
    put(&prefix.join("bin/tollgate"), fs::read(&binary.path)?)?;
    fs::set_permissions(prefix.join("bin/tollgate"), Permissions::from_mode(0o755))?;
    if binary.has_feature("interactive")? {
        for (shell, path) in COMPLETIONS {
            put(&prefix.join(path), binary.ask(&["completions", shell])?)?;
        }
    }
    for (from, to) in COPIED {
        put(&prefix.join(to), fs::read(root().join(from))?)?;
    }
    put(
        &prefix.join("share/doc/tollgate/copyright"),
        notices::notices(binary)?,
    )?;
    output(
        Command::new("cp")
            .arg("-RL")
            .arg(root().join("docs"))
            .arg(prefix.join("share/doc/tollgate")),
    )?;
    let page = prefix.join("share/man/man1/tollgate.1");
    put(&page, manual::page(binary)?)?;
    output(Command::new("gzip").arg("-9n").arg(page)).map(drop)
}

fn put(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

fn control(architecture: &str, binary: &Binary) -> Result<String> {
    let (package, glibc) = (binary.package, binary.glibc()?);
    let size = binary.path.metadata()?.len() >> 10;
    let relations = match package {
        "tollgate" => "Suggests: bubblewrap, podman",
        // Both hold /usr/bin/tollgate.
        _ => "Provides: tollgate\nConflicts: tollgate\nReplaces: tollgate",
    };
    let maintainer = std::env::var("DEBEMAIL").unwrap_or_else(|_| "The Tollgate project".into());
    Ok(format!(
        "Package: {package}
Version: {VERSION}
Architecture: {architecture}
Maintainer: {maintainer}
Installed-Size: {size}
Depends: libc6 (>= {glibc}), libgcc-s1
{relations}
Section: utils
Priority: optional
Description: AI-agent runtime whose every tool call passes six layers
 Runs an agent over your files, shell and devices. Each call is judged, confined
 and given a receipt, and the runtime, not the model, says what really ran.
"
    ))
}
