//! Adds the files up. This is also the shape of `--json`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;

use super::features::{self, Conditional, Feature};
use super::modules::Placed;
use super::workspace::Workspace;

const MAX_LARGEST_FILES: usize = 10;

#[derive(Serialize)]
pub(super) struct Report {
    pub(super) total: Counts,
    pub(super) crates: Vec<Member>,
    pub(super) ratio: Ratio,
    pub(super) kernel: Option<Kernel>,
    pub(super) largest_files: Vec<LargeFile>,
    pub(super) feature_lines: Vec<Feature>,
    pub(super) unparsed: Vec<Unparsed>,
    pub(super) left_out: Vec<LeftOut>,
}

#[derive(Default, Serialize)]
pub(super) struct Counts {
    pub(super) files: usize,
    /// All that are not blank: source and tests together.
    pub(super) lines: usize,
    pub(super) source_lines: usize,
    pub(super) test_lines: usize,
    /// The source lines that hold more than comments.
    pub(super) code_lines: usize,
    /// The tokens on those lines, less trailing commas.
    pub(super) tokens: usize,
    pub(super) public_items: usize,
    pub(super) traits: usize,
    /// Trait and inherent impls together, outside macros.
    pub(super) impls: usize,
    pub(super) trait_impls: usize,
    pub(super) inherent_impls: usize,
    pub(super) impls_in_macros: usize,
    pub(super) features: usize,
    pub(super) cfg_features: usize,
}

#[derive(Serialize)]
pub(super) struct Member {
    pub(super) name: String,
    path: String,
    #[serde(flatten)]
    pub(super) counts: Counts,
}

#[derive(Serialize)]
pub(super) struct Ratio {
    pub(super) impls_per_trait: Option<f64>,
    /// The traits declared outside tests, and their impls outside tests: the workspace's real
    /// points of extension.
    pub(super) own_traits: usize,
    pub(super) own_trait_impls: usize,
}

#[derive(Serialize)]
pub(super) struct Kernel {
    pub(super) name: String,
    pub(super) guessed: bool,
    pub(super) code_lines: usize,
    pub(super) tokens: usize,
    pub(super) public_items: usize,
    /// The code lines of all the other members.
    pub(super) breadth_lines: usize,
    pub(super) share: Option<f64>,
}

#[derive(Serialize)]
pub(super) struct LargeFile {
    pub(super) path: String,
    pub(super) lines: usize,
}

#[derive(Serialize)]
pub(super) struct Unparsed {
    #[serde(rename = "crate")]
    pub(super) package: String,
    pub(super) path: String,
    pub(super) error: String,
}

#[derive(Serialize)]
pub(super) struct LeftOut {
    pub(super) path: String,
    pub(super) reason: String,
}

impl Report {
    pub(super) fn new(
        workspace: &Workspace,
        files: &BTreeMap<PathBuf, Placed>,
        kernel: Option<(String, bool)>,
    ) -> Self {
        let crates = members(workspace, files);
        let features = crates.iter().map(|member| member.counts.features).sum();
        let total = Counts::of(files.values(), features);
        Self {
            ratio: Ratio::of(files, &total),
            kernel: kernel.and_then(|(name, guessed)| Kernel::of(name, guessed, &crates, &total)),
            largest_files: largest_files(workspace, files),
            feature_lines: features::weigh(workspace, &lines_by_condition(files)),
            unparsed: unparsed(workspace, files),
            left_out: left_out(workspace, files),
            total,
            crates,
        }
    }
}

/// The largest first.
fn members(workspace: &Workspace, files: &BTreeMap<PathBuf, Placed>) -> Vec<Member> {
    let mut members = Vec::new();
    for (name, member) in &workspace.crates {
        let own_files = files.values().filter(|file| file.owner == *name);
        members.push(Member {
            name: name.clone(),
            path: workspace.show(&member.folder),
            counts: Counts::of(own_files, member.package.features.len()),
        });
    }
    members.sort_by_key(|member| Reverse(member.counts.lines));
    members
}

fn largest_files(workspace: &Workspace, files: &BTreeMap<PathBuf, Placed>) -> Vec<LargeFile> {
    let mut largest = Vec::new();
    for (path, placed) in files {
        largest.push(LargeFile {
            path: workspace.show(path),
            lines: placed.file.lines.values().map(|lines| lines.all).sum(),
        });
    }
    largest.sort_by_key(|file| Reverse(file.lines));
    largest.truncate(MAX_LARGEST_FILES);
    largest
}

fn lines_by_condition(files: &BTreeMap<PathBuf, Placed>) -> Conditional<'_> {
    let mut crates = Conditional::new();
    for placed in files.values() {
        let groups = crates.entry(&placed.owner).or_default();
        for (conditions, lines) in &placed.file.lines {
            *groups.entry(placed.condition(conditions)).or_default() += lines.all;
        }
    }
    crates
}

fn unparsed(workspace: &Workspace, files: &BTreeMap<PathBuf, Placed>) -> Vec<Unparsed> {
    let mut unparsed = Vec::new();
    for (path, placed) in files {
        if let Some(error) = &placed.file.error {
            unparsed.push(Unparsed {
                package: placed.owner.clone(),
                path: workspace.show(path),
                error: error.clone(),
            });
        }
    }
    unparsed
}

fn left_out(workspace: &Workspace, files: &BTreeMap<PathBuf, Placed>) -> Vec<LeftOut> {
    let mut left_out = Vec::new();
    for (path, reason) in &workspace.left_out {
        left_out.push(LeftOut {
            path: workspace.show(path),
            reason: reason.clone(),
        });
    }
    for path in workspace.files.keys() {
        if !files.contains_key(path) {
            left_out.push(LeftOut {
                path: workspace.show(path),
                reason: "in no crate".into(),
            });
        }
    }
    left_out
}

impl Kernel {
    fn of(name: String, guessed: bool, crates: &[Member], total: &Counts) -> Option<Self> {
        let counts = &crates.iter().find(|member| member.name == name)?.counts;
        Some(Self {
            name,
            guessed,
            code_lines: counts.code_lines,
            tokens: counts.tokens,
            public_items: counts.public_items,
            breadth_lines: total.code_lines - counts.code_lines,
            share: divide(counts.code_lines, total.code_lines),
        })
    }
}

impl Counts {
    fn of<'a>(files: impl Iterator<Item = &'a Placed>, features: usize) -> Self {
        let mut sum = Self {
            features,
            ..Self::default()
        };
        for placed @ Placed { file, .. } in files {
            for (conditions, lines) in &file.lines {
                if placed.condition(conditions).needs_test() {
                    sum.test_lines += lines.all;
                } else {
                    sum.source_lines += lines.all;
                    sum.code_lines += lines.code;
                    sum.tokens += lines.tokens;
                }
            }
            let public_items = file.syntax.public_items.iter();
            sum.public_items += public_items.filter(|&&line| placed.is_source(line)).count();
            sum.files += 1;
            sum.traits += file.syntax.traits.len();
            sum.impls += file.syntax.impls.len();
            sum.trait_impls += file
                .syntax
                .impls
                .iter()
                .filter(|(_, name)| name.is_some())
                .count();
            sum.impls_in_macros += file.syntax.impls_in_macros;
            sum.cfg_features += file.cfg_features;
        }
        Self {
            lines: sum.source_lines + sum.test_lines,
            inherent_impls: sum.impls - sum.trait_impls,
            ..sum
        }
    }
}

impl Ratio {
    fn of(files: &BTreeMap<PathBuf, Placed>, total: &Counts) -> Self {
        let mut traits = Vec::new();
        let mut impls = Vec::new();
        for placed in files.values() {
            let syntax = &placed.file.syntax;
            traits.extend(
                syntax
                    .traits
                    .iter()
                    .filter(|(line, _)| placed.is_source(*line))
                    .map(|(_, name)| name),
            );
            impls.extend(
                syntax
                    .impls
                    .iter()
                    .filter(|(line, _)| placed.is_source(*line))
                    .filter_map(|(_, name)| name.as_ref()),
            );
        }
        let names = BTreeSet::from_iter(&traits);
        let own_trait_impls = impls.iter().filter(|name| names.contains(name)).count();
        Self {
            impls_per_trait: divide(total.impls, total.traits),
            own_traits: traits.len(),
            own_trait_impls,
        }
    }
}

pub(super) fn divide(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
