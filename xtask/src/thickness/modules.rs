//! Follows `mod` declarations from each target, to learn which files are tests and which need a
//! feature.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::Target;

use super::cfg::Cfg;
use super::file::File;
use super::workspace::Workspace;

/// A file in its crate.
pub(super) struct Placed {
    pub(super) owner: String,
    pub(super) file: File,
    /// The conditions of each way that leads to it. Any one is enough to build it.
    ways: Vec<Cfg>,
}

impl Placed {
    /// Whether a line is built outside tests.
    pub(super) fn is_source(&self, line: usize) -> bool {
        !self
            .condition(self.file.syntax.conditions(line))
            .needs_test()
    }

    /// The whole condition for a part of the file that has `conditions` of its own.
    pub(super) fn condition<'a>(&self, conditions: impl IntoIterator<Item = &'a Cfg>) -> Cfg {
        Cfg::All(
            [Cfg::Any(self.ways.clone())]
                .into_iter()
                .chain(conditions.into_iter().cloned())
                .collect(),
        )
    }
}

/// A way to a file.
struct Way {
    owner: String,
    path: PathBuf,
    /// Whether its modules lie beside it, as those of `lib.rs` do, and not in a folder of its name.
    beside: bool,
    conditions: Vec<Cfg>,
}

/// Every file that belongs to a member, by its real path.
pub(super) fn place(workspace: &Workspace) -> Result<BTreeMap<PathBuf, Placed>> {
    let owned = || {
        workspace
            .files
            .iter()
            .filter_map(|(path, owner)| Some((path, owner.as_ref()?)))
    };
    let unplaced = File::read_all(&owned().map(|(path, _)| path.clone()).collect::<Vec<_>>())?;
    let mut tree = Tree {
        workspace,
        unplaced,
        placed: BTreeMap::new(),
    };

    // A file that both a test and the product use is the product's, and so are its modules.
    let mut targets: Vec<Way> = Vec::new();
    for (owner, member) in &workspace.crates {
        targets.extend(member.package.targets.iter().map(|target| Way {
            owner: owner.clone(),
            path: target.src_path.clone().into(),
            beside: true,
            conditions: needs(target),
        }));
    }
    targets.sort_by_key(|way| (way.conditions.contains(&Cfg::Test), way.conditions.len()));
    for way in targets {
        tree.follow(way)?;
    }

    // The rest are declared in macros, included as text, or unused. Parents go before their
    // modules.
    let mut rest: Vec<_> = owned().collect();
    rest.sort_by_key(|(path, _)| (path.components().count(), !path.ends_with("mod.rs")));
    for (path, owner) in rest {
        let within = workspace
            .crates
            .get(owner)
            .and_then(|member| path.strip_prefix(&member.folder).ok());
        let tests = within.is_some_and(|path| {
            ["tests", "benches", "examples"]
                .iter()
                .any(|top| path.starts_with(top))
        });
        if !tree.placed.contains_key(path) {
            let conditions = Vec::from_iter(tests.then_some(Cfg::Test));
            tree.follow(Way {
                owner: owner.clone(),
                path: path.clone(),
                beside: path.ends_with("mod.rs"),
                conditions,
            })?;
        }
    }
    Ok(tree.placed)
}

fn needs(target: &Target) -> Vec<Cfg> {
    let test = (target.is_test() || target.is_bench() || target.is_example()).then_some(Cfg::Test);
    target
        .required_features
        .iter()
        .cloned()
        .map(Cfg::Feature)
        .chain(test)
        .collect()
}

struct Tree<'a> {
    workspace: &'a Workspace,
    unplaced: BTreeMap<PathBuf, File>,
    placed: BTreeMap<PathBuf, Placed>,
}

impl Tree<'_> {
    /// Each file is entered once, which also ends a loop of modules or links.
    fn follow(&mut self, start: Way) -> Result<()> {
        let mut ways = VecDeque::from([start]);
        while let Some(way) = ways.pop_front() {
            let Some(real) = way.path.canonicalize().ok().filter(|real| real.is_file()) else {
                continue;
            };
            let owner = self
                .workspace
                .files
                .get(&real)
                .cloned()
                .flatten()
                .unwrap_or_else(|| way.owner.clone());
            let condition = Cfg::All(way.conditions.clone());
            match self.placed.entry(real) {
                Entry::Occupied(known) => known.into_mut().ways.push(condition),
                Entry::Vacant(new) => {
                    if !self.unplaced.contains_key(new.key()) {
                        self.unplaced
                            .extend(File::read_all(std::slice::from_ref(new.key()))?);
                    }
                    let file = self.unplaced.remove(new.key()).unwrap_or_default();
                    ways.extend(children(&way, &file));
                    new.insert(Placed {
                        owner,
                        file,
                        ways: vec![condition],
                    });
                }
            }
        }
        Ok(())
    }
}

fn children(parent: &Way, file: &File) -> Vec<Way> {
    let folder = parent.path.parent().unwrap_or(Path::new(""));
    let own_folder = if parent.beside {
        folder.into()
    } else {
        parent.path.with_extension("")
    };
    let child = |module: &super::syntax::Module| {
        let base = own_folder.join(&module.within);
        let plain = base.join(format!("{}.rs", module.name));
        let (path, beside) = match &module.path {
            Some(path) if module.within.as_os_str().is_empty() => (folder.join(path), true),
            Some(path) => (base.join(path), true),
            None if plain.is_file() => (plain, false),
            None => (base.join(&module.name).join("mod.rs"), true),
        };
        let conditions = parent
            .conditions
            .iter()
            .chain(file.syntax.conditions(module.line))
            .cloned()
            .collect();
        Way {
            owner: parent.owner.clone(),
            path,
            beside,
            conditions,
        }
    };
    file.syntax.modules.iter().map(child).collect()
}
