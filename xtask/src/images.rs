//! Builds the named images, and holds them to their budgets.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use crate::{build, cargo, output};

/// Each image's features, and its budget in bytes: stripped, on x86-64 Linux.
const IMAGES: [(&str, Option<u64>); 6] = [
    ("kernel", Some(750_000)),
    ("kernel,hardware", Some(1_600_000)),
    ("kernel,hardware,mcp", None),
    ("kernel,hardware,openai", None),
    ("file,shell,openai", None),
    ("full", Some(13_000_000)),
];

/// An async runtime, TLS, SQLite, and the tools by which a crate builds or finds C code.
const NOT_IN_KERNEL: [&str; 9] = [
    "tokio",
    "rustls",
    "openssl-sys",
    "ring",
    "libsqlite3-sys",
    "cc",
    "cmake",
    "pkg-config",
    "bindgen",
];

/// Builds those that are named, or else all, and fails if one is over its budget.
pub(crate) fn run(names: &[String]) -> Result<()> {
    let known = IMAGES.map(|(features, _)| features);
    ensure!(
        names.iter().all(|name| known.contains(&name.as_str())),
        "usage: cargo xtask images [{}]…",
        known.join("|")
    );
    let mut table = String::from("| Features | Bytes | Budget | Dependencies |\n|---|--:|--:|--:|");
    let mut over = Vec::new();
    for (features, budget) in IMAGES
        .into_iter()
        .filter(|(features, _)| names.is_empty() || names.iter().any(|name| name == features))
    {
        let bytes = build(features, true)?.metadata()?.len();
        let others = crates(features, "normal,no-proc-macro")?
            .iter()
            .filter(|name| !name.starts_with("tollgate"))
            .count();
        let shown = budget.map_or(String::new(), |budget| budget.to_string());
        table += &format!("\n| `{features}` | {bytes} | {shown} | {others} |");
        over.extend(budget.filter(|&budget| bytes > budget).map(|_| features));
    }
    println!("{table}");
    let budgeted = cfg!(all(target_arch = "x86_64", target_os = "linux"));
    ensure!(
        over.is_empty() || !budgeted,
        "over budget: {}",
        over.join("; ")
    );
    Ok(())
}

/// Checks that the kernel image links nothing heavy, and that each feature builds alone on top of
/// it.
pub(crate) fn features() -> Result<()> {
    let linked = crates("kernel", "normal,build")?;
    let heavy: Vec<&str> = NOT_IN_KERNEL
        .into_iter()
        .filter(|&name| linked.contains(name))
        .collect();
    ensure!(
        heavy.is_empty(),
        "the kernel image depends on {}",
        heavy.join(", ")
    );

    let metadata = cargo_metadata::MetadataCommand::new()
        .current_dir(crate::root())
        .no_deps()
        .exec()?;
    let facade = metadata
        .packages
        .iter()
        .find(|package| package.name == "tollgate")
        .context("no tollgate package")?;
    let mut broken = Vec::new();
    for feature in facade
        .features
        .keys()
        .filter(|&feature| feature != "default")
    {
        eprintln!("kernel,{feature}");
        if !cargo(&[
            "clippy",
            "--quiet",
            "--features",
            feature,
            "--",
            "-D",
            "warnings",
        ])
        .status()?
        .success()
        {
            broken.push(feature.as_str());
        }
    }
    ensure!(
        broken.is_empty(),
        "these features do not build cleanly alone: {}",
        broken.join(", ")
    );
    Ok(())
}

/// The crates that an image reaches over these kinds of edge.
fn crates(features: &str, edges: &str) -> Result<BTreeSet<String>> {
    let tree = output(&mut cargo(&[
        "tree",
        "--prefix",
        "none",
        "--edges",
        edges,
        "--features",
        features,
    ]))?;
    Ok(tree
        .lines()
        .filter_map(|line| line.split(' ').next())
        .map(String::from)
        .collect())
}
