//! The licences of everything in a binary, which must go with it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::Binary;
use crate::{cargo, output, root};

const HEAD: &str = "Tollgate is under the MIT licence or the Apache License 2.0, at your choice.
This binary also holds the crates below, and SQLite, which is in the public domain.";

const LIBUSB: &str =
    "It is statically linked with libusb, which is under the GNU LGPL 2.1 or later.
To relink it with another libusb, build Tollgate from its source.";

/// Each distinct licence text once, under the crates that it covers.
pub(super) fn notices(binary: &Binary) -> Result<String> {
    let mut tree = cargo(&["tree", "--prefix", "none", "--features", binary.features]);
    tree.args(["--edges", "normal,no-proc-macro"]);
    tree.args(binary.target.iter().flat_map(|target| ["--target", target]));
    let linked = output(&mut tree)?;
    let mut metadata = cargo_metadata::MetadataCommand::new();
    let metadata = metadata
        .current_dir(root())
        .features(cargo_metadata::CargoOpt::AllFeatures)
        .exec()?;
    let mut texts: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for package in metadata
        .packages
        .iter()
        .filter(|package| package.source.is_some())
    {
        let name = format!("{} v{}", package.name, package.version);
        let (Some(folder), true) = (
            package.manifest_path.parent(),
            linked.lines().any(|line| line == name),
        ) else {
            continue;
        };
        let mut found = licence_texts(folder.as_std_path());
        found.extend(licence_texts(&folder.as_std_path().join("libusb")));
        if found.is_empty() {
            found.push(format!(
                "Licence: {}",
                package.license.as_deref().unwrap_or("not stated")
            ));
        }
        found
            .into_iter()
            .for_each(|text| texts.entry(text).or_default().push(name.clone()));
    }
    let head = if linked.contains("libusb1-sys") {
        format!("{HEAD}\n{LIBUSB}")
    } else {
        HEAD.into()
    };
    let sections = texts
        .iter()
        .map(|(text, names)| format!("\n\n==== {}\n\n{text}", names.join(", ")));
    Ok(head + &String::from_iter(sections) + "\n")
}

fn licence_texts(folder: &Path) -> Vec<String> {
    let is_licence = |name: &str| {
        ["LICENSE", "LICENCE", "COPYING", "NOTICE"]
            .iter()
            .any(|start| name.starts_with(start))
    };
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let licences =
        files.filter(|file| is_licence(&file.file_name().to_string_lossy().to_uppercase()));
    licences
        .filter_map(|file| Some(fs::read_to_string(file.path()).ok()?.trim().to_owned()))
        .collect()
}
