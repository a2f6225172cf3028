//! The path rules against real folders and links.
#![allow(clippy::unwrap_used, reason = "tests")]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tollgate_kernel::Action::{self, Delete, Read, Write};
use tollgate_kernel::Error;
use tollgate_paths::Rules;

struct World {
    _folder: tempfile::TempDir,
    root: PathBuf,
    rules: Rules,
}

fn world(workspace_only: bool) -> World {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for name in [
        "ws/data/logs",
        "ws/vault",
        "ws/settings",
        "ws-backup",
        "outside/deep",
        "dotfiles/ssh",
        "home",
    ] {
        fs::create_dir_all(root.join(name)).unwrap();
    }
    fs::write(root.join("ws/settings/config.toml"), "").unwrap();
    let links = [
        ("ws-link", "ws"),
        ("ws/logs", "data/logs"),
        ("ws/deep", "../outside/deep"),
        ("ws/dangling", "../outside/new.txt"),
        ("ws/loop", "loop"),
        ("ws/current", "settings"),
        ("ws/vault/out", "../data"),
        ("home/.ssh", "../dotfiles/ssh"),
    ];
    for (link, target) in links {
        symlink(target, root.join(link)).unwrap();
    }
    symlink(root.join("ws/data"), root.join("ws/absolute")).unwrap();
    let mut rules = Rules::new(
        &root.join("ws-link"),
        Some(root.join("home")),
        workspace_only,
    )
    .unwrap();
    for entry in ["~/.ssh", ".env", "vault/"] {
        rules.forbid(entry).unwrap();
    }
    rules.protect(&root.join("ws/current/config.toml")).unwrap();
    World {
        _folder: folder,
        root,
        rules,
    }
}

impl World {
    fn check(&self, path: &str, action: Action) -> Result<PathBuf, Error> {
        let resolved = self
            .rules
            .check(&self.rules.expand(path).unwrap(), action)?;
        Ok(resolved.strip_prefix(&self.root).unwrap().into())
    }

    fn refuses(&self, paths: &[&str], action: Action, rule: &str) {
        for path in paths {
            let result = self.check(path, action);
            assert!(
                matches!(&result, Err(Error::Forbidden(reason)) if reason.rule == rule),
                "{path}: {result:?}"
            );
        }
    }
}

#[test]
fn paths_that_stay_inside_resolve() {
    let world = world(true);
    let cases = [
        ("", "ws"),
        ("./data/../a", "ws/a"),
        ("logs/new/a", "ws/data/logs/new/a"),
        ("logs/../a", "ws/data/a"),
        ("absolute/a", "ws/data/a"),
        ("../ws-link/a", "ws/a"),
        ("~draft", "ws/~draft"),
        (".env.example", "ws/.env.example"),
    ];
    for (path, resolved) in cases {
        assert_eq!(world.check(path, Write).unwrap(), Path::new(resolved));
    }
}

#[test]
fn paths_that_lead_out_are_refused() {
    let paths = [
        "..",
        "../ws-backup/a",
        "deep/a",
        "deep/../a",
        "dangling",
        "absent/../deep/a",
        "~",
    ];
    world(true).refuses(&paths, Write, "path.outside_workspace");
}

#[test]
fn a_forbidden_path_is_refused_by_every_name() {
    let paths = [
        "~/.ssh/id",
        "../dotfiles/ssh/id",
        ".env",
        "data/..//.env",
        "vault/a",
        "vault/out/a",
    ];
    world(false).refuses(&paths, Read, "path.forbidden");
    world(false).refuses(
        &["settings/config.toml", "current/config.toml"],
        Read,
        "path.control",
    );
    world(false).refuses(&["/proc/self/environ"], Read, "path.process_memory");
    assert!(world(false).check("../ws-backup/a", Read).is_ok());
}

#[test]
fn deleting_a_link_is_about_the_link_unless_a_control_lies_behind_it() {
    assert_eq!(
        world(true).check("deep", Delete).unwrap(),
        Path::new("ws/deep")
    );
    world(true).refuses(&["current", "settings"], Delete, "path.leads_to_forbidden");
}

#[test]
fn a_grant_opens_only_what_it_says() {
    let mut world = world(true);
    world.rules.grant(&world.root.clone(), false).unwrap();
    assert!(world.check("deep/a", Read).is_ok());
    world.refuses(&["deep/a"], Write, "path.outside_workspace");
    world.refuses(&["~/.ssh/id"], Read, "path.forbidden");
}

#[test]
fn impossible_paths_say_why() {
    world(true).refuses(&["loop/a"], Read, "path.link_loop");
    world(true).refuses(&["a\0b"], Read, "path.nul");
    world(true).refuses(&[&"a/".repeat(3000)], Read, "path.too_long");
}

#[test]
fn a_refusal_names_its_cause_and_where_a_link_leads() {
    let world = world(true);
    let long = "a/".repeat(3000);
    for (path, action, words) in [
        ("..", Write, "is outside the workspace"),
        ("..", Write, "workspace.workspace_only"),
        ("deep/a", Read, "\"deep/a\", which leads to"),
        (".env", Read, "\".env\" (workspace.forbidden_paths)"),
        ("settings/config.toml", Read, "tollgate's own"),
        ("/proc/self/environ", Read, "memory and environment"),
        ("settings", Delete, "on the way to a forbidden path"),
        ("loop/a", Read, "loop of links"),
        ("a\0b", Read, "NUL"),
        (&long, Read, "4096 bytes"),
    ] {
        let message = world.check(path, action).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}
