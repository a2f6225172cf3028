//! Packs the binary as a tarball and a Debian package, under `target/dist`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::{build, output, root};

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
    let features = match args {
        [] => "full",
        [flag] if flag == "--hardware" => "full,hardware",
        _ => bail!("usage: cargo xtask dist [--hardware]"),
    };
    let (binary, stage, dist) = (
        build(features, true)?,
        tempfile::tempdir()?,
        crate::target().join("dist"),
    );
    fs::create_dir_all(&dist)?;
    let name = format!(
        "tollgate-{VERSION}-{}-{}",
        std::env::consts::ARCH,
        std::env::consts::OS
    );
    let (prefix, tarball) = (
        stage.path().join(&name),
        dist.join(format!("{name}.tar.gz")),
    );
    lay_out(&prefix, &binary, features)?;
    output(
        Command::new("chmod")
            .args(["-R", "u+rwX,go+rX,go-w"])
            .arg(stage.path()),
    )?;
    output(
        Command::new("tar")
            .args(["--owner=0", "--group=0", "-czf"])
            .arg(&tarball)
            .arg("-C")
            .arg(stage.path())
            .arg(&name),
    )?;
    println!("{}", tarball.display());

    fs::rename(prefix, stage.path().join("usr"))?;
    let architecture =
        output(Command::new("dpkg").arg("--print-architecture")).context("a .deb needs dpkg")?;
    put(
        &stage.path().join("DEBIAN/control"),
        control(architecture.trim(), &binary)?,
    )?;
    for name in MAINTAINER_SCRIPTS {
        let script = stage.path().join("DEBIAN").join(name);
        put(&script, fs::read(root().join("xtask/dist").join(name))?)?;
        fs::set_permissions(script, Permissions::from_mode(0o755))?;
    }
    fs::set_permissions(stage.path().join("DEBIAN"), Permissions::from_mode(0o755))?;
    let package = dist.join(format!("tollgate_{VERSION}_{}.deb", architecture.trim()));
    output(
        Command::new("dpkg-deb")
            .args(["--root-owner-group", "--build"])
            .arg(stage.path())
            .arg(&package),
    )?;
    println!("{}", package.display());
    Ok(())
}

/// The files as they lie under `/usr` or `/usr/local`.
fn lay_out(prefix: &Path, binary: &Path, features: &str) -> Result<()> {
    put(&prefix.join("bin/tollgate"), fs::read(binary)?)?;
    fs::set_permissions(prefix.join("bin/tollgate"), Permissions::from_mode(0o755))?;
    for (shell, path) in COMPLETIONS {
        put(
            &prefix.join(path),
            output(Command::new(binary).args(["completions", shell]))?,
        )?;
    }
    for (from, to) in COPIED {
        put(&prefix.join(to), fs::read(root().join(from))?)?;
    }
    put(
        &prefix.join("share/doc/tollgate/copyright"),
        crate::notices::notices(features)?,
    )?;
    output(
        Command::new("cp")
            .arg("-RL")
            .arg(root().join("docs"))
            .arg(prefix.join("share/doc/tollgate")),
    )?;
    let page = prefix.join("share/man/man1/tollgate.1");
    put(&page, crate::manual::page(binary)?)?;
    output(Command::new("gzip").arg("-9n").arg(page)).map(drop)
}

fn put(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

fn control(architecture: &str, binary: &Path) -> Result<String> {
    // The binary needs the C library that it was built against, or a later one.
    let glibc = output(Command::new("getconf").arg("GNU_LIBC_VERSION"))?;
    let (glibc, size) = (
        glibc.trim().trim_start_matches("glibc "),
        binary.metadata()?.len() >> 10,
    );
    let maintainer = std::env::var("DEBEMAIL").unwrap_or_else(|_| "The Tollgate project".into());
    Ok(format!(
        "Package: tollgate
Version: {VERSION}
Architecture: {architecture}
Maintainer: {maintainer}
Installed-Size: {size}
Depends: libc6 (>= {glibc}), libgcc-s1
Suggests: bubblewrap, podman
Section: utils
Priority: optional
Description: AI-agent runtime whose every tool call passes six layers
 Runs an agent over your files, shell and devices. Each call is judged, confined
 and given a receipt, and the runtime, not the model, says what really ran.
"
    ))
}
