//! Adds the files up. This is also the shape of `--json`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;

use super::features::{self, Conditional, Feature};
use super::modules::Placed;
use super::workspace::Workspace;

const LARGEST: usize = 10;

#[derive(Serialize)]
pub(super) struct Report {
    pub(super) total: Counts,
    pub(super) crates: Vec<Member>,
    pub(super) ratio: Ratio,
    pub(super) kernel: Option<Kernel>,
    pub(super) largest_files: Vec<Large>,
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
    /// The code lines of all the other members.
    pub(super) breadth_lines: usize,
    pub(super) share: Option<f64>,
}

#[derive(Serialize)]
pub(super) struct Large {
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
        let member = |(name, member): (&String, &super::workspace::Crate)| {
            let counts = Counts::of(
                files.values().filter(|file| file.owner == *name),
                member.package.features.len(),
            );
            Member {
                name: name.clone(),
                path: workspace.show(&member.folder),
                counts,
            }
        };
        let mut crates: Vec<Member> = workspace.crates.iter().map(member).collect();
        crates.sort_by_key(|member| Reverse(member.counts.lines));
        let total = Counts::of(
            files.values(),
            crates.iter().map(|member| member.counts.features).sum(),
        );

        let kernel = kernel.and_then(|(name, guessed)| {
            let code_lines = crates
                .iter()
                .find(|member| member.name == name)?
                .counts
                .code_lines;
            let (breadth_lines, share) = (
                total.code_lines - code_lines,
                divide(code_lines, total.code_lines),
            );
            Some(Kernel {
                name,
                guessed,
                code_lines,
                breadth_lines,
                share,
            })
        });

        let (mut largest_files, mut unparsed, mut conditional) =
            (Vec::new(), Vec::new(), Conditional::new());
        for (path, placed) in files {
            let (path, groups) = (
                workspace.show(path),
                conditional.entry(&placed.owner).or_default(),
            );
            for (conditions, lines) in &placed.file.lines {
                *groups.entry(placed.condition(conditions)).or_default() += lines.all;
            }
            if let Some(error) = placed.file.error.clone() {
                unparsed.push(Unparsed {
                    package: placed.owner.clone(),
                    path: path.clone(),
                    error,
                });
            }
            largest_files.push(Large {
                path,
                lines: placed.file.lines.values().map(|lines| lines.all).sum(),
            });
        }
        largest_files.sort_by_key(|file| Reverse(file.lines));
        largest_files.truncate(LARGEST);

        let loose = workspace
            .files
            .keys()
            .filter(|path| !files.contains_key(*path))
            .map(|path| (path, "in no crate"));
        let left_out = workspace
            .left_out
            .iter()
            .map(|(path, reason)| (path, reason.as_str()))
            .chain(loose);
        let left_out = left_out
            .map(|(path, why)| LeftOut {
                path: workspace.show(path),
                reason: why.into(),
            })
            .collect();
        let (ratio, feature_lines) = (
            Ratio::of(files, &total),
            features::weigh(workspace, &conditional),
        );
        Self {
            total,
            crates,
            ratio,
            kernel,
            largest_files,
            feature_lines,
            unparsed,
            left_out,
        }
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
                }
            }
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
        let (mut traits, mut impls) = (Vec::new(), Vec::new());
        for placed in files.values() {
            let syntax = &placed.file.syntax;
            let in_source = |line: usize| !placed.condition(syntax.conditions(line)).needs_test();
            traits.extend(
                syntax
                    .traits
                    .iter()
                    .filter(|(line, _)| in_source(*line))
                    .map(|(_, name)| name),
            );
            impls.extend(
                syntax
                    .impls
                    .iter()
                    .filter(|(line, _)| in_source(*line))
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
