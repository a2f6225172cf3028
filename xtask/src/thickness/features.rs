//! The lines that each feature pulls in, from its own crate and from the other members that it
//! switches on.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::cfg::Cfg;
use super::workspace::Workspace;

/// For each crate, its source lines by the condition on which they are built.
pub(super) type Conditional<'a> = BTreeMap<&'a str, BTreeMap<Cfg, usize>>;

/// The members in a build, each with its features.
type Build<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

#[derive(Serialize)]
pub(super) struct Feature {
    #[serde(rename = "crate")]
    pub(super) package: String,
    pub(super) name: String,
    /// Source lines that are built with this feature alone, and not with no feature.
    pub(super) lines: usize,
    /// Source lines of its own crate that need it, even when every other feature is on.
    pub(super) gated_lines: usize,
    /// The members that it adds to the build.
    pub(super) crates: Vec<String>,
}

/// Every feature of every member, the heaviest first.
pub(super) fn weigh(workspace: &Workspace, conditional: &Conditional<'_>) -> Vec<Feature> {
    let mut features = Vec::new();
    for (package, member) in &workspace.crates {
        let without = resolve(workspace, package, None);
        let all: BTreeSet<&str> = member.package.features.keys().map(String::as_str).collect();
        for name in member.package.features.keys() {
            let with = resolve(workspace, package, Some(name));
            let mut lines = 0;
            for (used, on) in with
                .iter()
                .filter(|(used, on)| without.get(*used) != Some(on))
            {
                lines += added(conditional, used, on, without.get(used));
            }
            let others = all.iter().copied().filter(|other| other != name).collect();
            let gated_lines = added(conditional, package, &all, Some(&others));
            let crates = with
                .keys()
                .filter(|used| !without.contains_key(*used))
                .map(|&used| used.into())
                .collect();
            features.push(Feature {
                package: package.clone(),
                name: name.clone(),
                lines,
                gated_lines,
                crates,
            });
        }
    }
    features.sort_by_key(|feature| std::cmp::Reverse(feature.lines));
    features
}

/// The lines of `package` that one set of features builds and another, if the crate is built at
/// all, does not.
fn added(
    conditional: &Conditional<'_>,
    package: &str,
    with: &BTreeSet<&str>,
    without: Option<&BTreeSet<&str>>,
) -> usize {
    let groups = conditional.get(package).into_iter().flatten();
    let new = groups
        .filter(|(cfg, _)| cfg.allows(with) && !without.is_some_and(|without| cfg.allows(without)));
    new.map(|(_, lines)| lines).sum()
}

/// What Cargo would build for `package` with `--no-default-features` and this feature.
fn resolve<'a>(workspace: &'a Workspace, package: &'a str, feature: Option<&'a str>) -> Build<'a> {
    let mut build = Build::from([(package, BTreeSet::from_iter(feature))]);
    let mut changed = BTreeSet::from([package]);
    while let Some(name) = changed.pop_first() {
        let (Some(member), Some(on)) = (workspace.crates.get(name), build.get(name)) else {
            continue;
        };
        let declared = &member.package.features;
        let implied: Vec<&str> = on
            .iter()
            .filter_map(|&on| declared.get(on))
            .flatten()
            .map(String::as_str)
            .collect();
        // `serde/std` also switches on the feature `serde`, if there is one; `serde?/std` does not.
        let own = implied
            .iter()
            .filter_map(|value| value.split('/').next())
            .filter(|own| declared.contains_key(*own));
        let mut wanted = vec![(name, own.collect::<Vec<_>>())];

        for dependency in workspace.dependencies(member) {
            let key = dependency.rename.as_deref().unwrap_or(&dependency.name);
            let names = |value: &&str| {
                value
                    .strip_prefix("dep:")
                    .or_else(|| Some(value.split_once('/')?.0))
                    .is_some_and(|used| used == key)
            };
            if !dependency.optional || implied.iter().any(names) {
                let passed = implied.iter().filter_map(|value| value.split_once('/'));
                let passed = passed
                    .filter(|(used, _)| used.trim_end_matches('?') == key)
                    .map(|(_, feature)| feature);
                let fixed = dependency.features.iter().map(String::as_str);
                let default = dependency.uses_default_features.then_some("default");
                wanted.push((
                    &dependency.name,
                    passed.chain(fixed).chain(default).collect(),
                ));
            }
        }
        for (name, features) in wanted {
            let before = build.get(name).map(BTreeSet::len);
            let on = build.entry(name).or_default();
            on.extend(features);
            changed.extend((before != Some(on.len())).then_some(name));
        }
    }
    build
}
