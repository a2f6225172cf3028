//! The rules of docs/architecture.md that the compiler does not enforce.
#![allow(clippy::unwrap_used, reason = "tests")]

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cargo_metadata::{DependencyKind, MetadataCommand, Package};

const LEAF_FOLDERS: [&str; 5] = [
    "crates/layers",
    "crates/tools",
    "crates/channels",
    "providers",
    "hardware",
];
/// Support crates that lie beside the leaves which share them.
const SUPPORT: [&str; 2] = ["tollgate-wire", "tollgate-device"];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn packages() -> Vec<Package> {
    let packages = MetadataCommand::new()
        .current_dir(root())
        .no_deps()
        .exec()
        .unwrap()
        .packages;
    packages
        .into_iter()
        .filter(|package| package.name != "xtask")
        .collect()
}

fn dependencies(package: &Package) -> Vec<&str> {
    let linked = package
        .dependencies
        .iter()
        .filter(|dependency| dependency.kind != DependencyKind::Development);
    linked.map(|dependency| dependency.name.as_str()).collect()
}

fn is_leaf(package: &Package) -> bool {
    let inside = |folder: &&str| package.manifest_path.starts_with(root().join(folder));
    LEAF_FOLDERS.iter().any(inside) && !SUPPORT.contains(&package.name.as_str())
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                files(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// The package's source without its comments.
fn code(package: &Package) -> String {
    let sources = files(package.manifest_path.with_file_name("src").as_std_path());
    let text: String = sources
        .iter()
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect();
    text.lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect()
}

#[test]
fn the_kernel_has_six_dependencies_and_does_no_io() {
    let kernel = packages()
        .into_iter()
        .find(|package| package.name == "tollgate-kernel")
        .unwrap();
    assert_eq!(
        dependencies(&kernel),
        ["hex", "hmac", "serde", "serde_json", "sha2", "thiserror"]
    );
    let code = code(&kernel);
    for word in [
        "std::fs",
        "std::io",
        "std::net",
        "std::env",
        "std::process",
        "SystemTime",
        "print!",
        "println!",
        "async ",
    ] {
        assert!(!code.contains(word), "the kernel uses {word}");
    }
}

#[test]
fn only_the_facade_depends_on_a_leaf_and_each_leaf_is_one_feature() {
    let packages = packages();
    let facade = packages
        .iter()
        .find(|package| package.name == "tollgate")
        .unwrap();
    let leaves: Vec<&str> = packages
        .iter()
        .filter(|package| is_leaf(package))
        .map(|leaf| leaf.name.as_str())
        .collect();
    assert!(leaves.contains(&"tollgate-file"));
    for package in packages.iter().filter(|&package| package != facade) {
        let wrong = dependencies(package)
            .into_iter()
            .find(|name| leaves.contains(name) || *name == "tollgate");
        assert_eq!(wrong, None, "in {}", package.name);
    }
    for leaf in leaves.into_iter().filter(|&leaf| leaf != "tollgate-replay") {
        let feature = facade.features.get(leaf.trim_start_matches("tollgate-"));
        assert!(
            feature.is_some_and(|brings| brings.contains(&format!("dep:{leaf}"))),
            "{leaf} has no feature"
        );
    }
}

#[test]
fn only_the_facade_has_features() {
    for package in packages()
        .iter()
        .filter(|package| package.name != "tollgate")
    {
        assert!(
            package.features.is_empty() && !code(package).contains("feature = \""),
            "{}",
            package.name
        );
    }
}

#[test]
fn async_stays_at_the_edge() {
    let packages = packages();
    let users = packages
        .iter()
        .filter(|package| dependencies(package).contains(&"tokio"));
    let mut users: Vec<&str> = users.map(|package| package.name.as_str()).collect();
    users.sort_unstable();
    assert_eq!(
        users,
        [
            "tollgate-executor",
            "tollgate-gateway",
            "tollgate-mcp",
            "tollgate-mcp-http",
            "tollgate-remote"
        ]
    );
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let pages = files(&root().join("docs"))
        .into_iter()
        .chain(["README.md", "answers.md"].map(|name| root().join(name)));
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next());
        for link in links.filter(|link| !link.contains(':')) {
            assert!(
                page.parent().unwrap().join(link).exists(),
                "{link} in {}",
                page.display()
            );
        }
    }
}

#[test]
fn every_test_that_the_table_of_sources_names_exists() {
    let table = std::fs::read_to_string(root().join("docs/sources.md")).unwrap();
    let sources = ["kernel", "crates", "hardware", "xtask"]
        .into_iter()
        .flat_map(|folder| files(&root().join(folder)));
    let code: String = sources
        .filter_map(|path| std::fs::read_to_string(path).ok())
        .collect();
    let cells = table
        .lines()
        .filter_map(|row| row.trim_end_matches('|').rsplit_once('|'));
    let names: Vec<&str> = cells
        .flat_map(|(_, tests)| tests.split('`').skip(1).step_by(2))
        .collect();
    assert!(!names.is_empty());
    for name in names {
        assert!(
            code.contains(&format!("fn {name}(")),
            "there is no test {name}"
        );
    }
}

#[test]
fn the_manual_lists_exactly_the_rules_that_the_code_has() {
    let code: String = packages().iter().map(code).collect();
    let mut defined = BTreeSet::new();
    for constructor in ["Reason::ask(", "Reason::block("] {
        let calls = code.split(constructor).skip(1);
        let literals = calls.filter_map(|rest| rest.trim_start().strip_prefix('"'));
        defined.extend(literals.filter_map(|rest| rest.split('"').next()));
    }
    let page = std::fs::read_to_string(root().join("docs/rules.md")).unwrap();
    let rows = page.lines().filter_map(|row| row.strip_prefix("| `"));
    let listed: BTreeSet<&str> = rows.filter_map(|row| row.split('`').next()).collect();
    let differing: Vec<_> = defined.symmetric_difference(&listed).collect();
    assert!(differing.is_empty() && !listed.is_empty(), "{differing:?}");
}
