//! Switches on what features imply together, and makes four savings in an image built for size.

use std::path::Path;
use std::process::Command;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(no_backtrace)");
    imply_features();
    save_size()
}

/// Cargo has no way to say that `full,hardware` has triggers, though neither has them alone.
fn imply_features() {
    let has = |feature: &str| std::env::var_os(format!("CARGO_FEATURE_{feature}")).is_some();
    if has("SERVE") && has("GPIO") && has("SENSOR") {
        println!(r#"cargo::rustc-cfg=feature="trigger""#);
    }
}

fn save_size() -> std::io::Result<()> {
    let for_size = setting("OPT_LEVEL") == "z" && setting("DEBUG") == "false";
    // GNU ld and lld understand both requests. A linker that someone has chosen, such as mold, may
    // not.
    let usual_linker =
        setting("RUSTC_LINKER").is_empty() && setting("CARGO_ENCODED_RUSTFLAGS").is_empty();
    if !(for_size && usual_linker && setting("CARGO_CFG_TARGET_OS") == "linux") {
        return Ok(());
    }

    // The image aborts on panic and has no symbols, so nothing reads its unwind tables, which are
    // an eighth of it. `-C force-unwind-tables=no` leaves them in under LTO.
    let script = Path::new(&setting("OUT_DIR")).join("no-unwind.ld");
    std::fs::write(
        &script,
        "SECTIONS { /DISCARD/ : { *(.eh_frame .gcc_except_table*) } } INSERT AFTER .text;",
    )?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());

    // Without those tables a backtrace is empty, so `main.rs` leaves out the code that prints one.
    // It replaces a function of the unwinder, which would clash with a static one such as musl's.
    if setting("CARGO_CFG_TARGET_ENV") == "gnu" {
        println!("cargo::rustc-cfg=no_backtrace");
    }

    // Packed relocations are smaller and quicker to load, but need glibc 2.36.
    if setting("HOST") == setting("TARGET")
        && glibc_minor_version().is_some_and(|minor| minor >= 36)
    {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }

    // Generic code has many copies that differ only in name. GNU ld cannot fold them.
    if links_with_lld() {
        println!("cargo::rustc-link-arg-bins=-Wl,--icf=all");
    }
    Ok(())
}

/// Whether rustc links with lld by itself, as its official builds do on x86-64.
fn links_with_lld() -> bool {
    let folder = Path::new(&setting("OUT_DIR")).to_owned();
    let source = folder.join("empty.rs");
    let mut rustc = Command::new(setting("RUSTC"));
    rustc.args([
        "--print",
        "link-args",
        "--target",
        &setting("TARGET"),
        "--out-dir",
    ]);
    rustc.args([&folder, &source]);
    let printed = std::fs::write(&source, "fn main() {}").and_then(|()| rustc.output());
    printed.is_ok_and(|done| String::from_utf8_lossy(&done.stdout).contains("-fuse-ld=lld"))
}

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

fn glibc_minor_version() -> Option<u32> {
    let version = Command::new("getconf")
        .arg("GNU_LIBC_VERSION")
        .output()
        .ok()?
        .stdout;
    str::from_utf8(&version)
        .ok()?
        .trim()
        .strip_prefix("glibc 2.")?
        .parse()
        .ok()
}
