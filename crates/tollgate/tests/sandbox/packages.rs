//! Real package managers, against registries on loopback, and the caches that they keep.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::hosts::site;
use super::rig::{Rig, SECRET};
use crate::common::site::Site;

under_each_backend!(
    a_cache_lasts_for_its_workspace_and_opens_nothing_beside_it,
    a_cache_works_where_the_state_folder_lies_in_the_workspace,
    no_link_in_a_cache_or_a_lockfile_leads_the_runtime_outside,
    pip_installs_into_a_virtualenv needs "needs python3-venv",
    git_clones needs "needs git",
);

fn a_cache_lasts_for_its_workspace_and_opens_nothing_beside_it(rig: Rig) {
    rig.write("home/.cache/own", "mine");
    rig.output(
        "writer",
        "mkdir -p $XDG_CACHE_HOME && echo kept > $XDG_CACHE_HOME/file",
    );
    assert_eq!(rig.output("writer", "cat $XDG_CACHE_HOME/file"), "kept\n");
    let cache = rig.output("writer", "printf %s $XDG_CACHE_HOME");
    rig.refuses(
        "writer",
        &[
            "echo x >> ~/.cache/own",
            "cat @ROOT@/state/receipts.key",
            "mv ${XDG_CACHE_HOME%/*} ${XDG_CACHE_HOME%/*}.old",
            "cat ${XDG_CACHE_HOME%/*}.lease",
        ],
    );
    rig.refuses("reader", &[&format!("echo x >> {cache}/file")]);
    rig.write(
        "other/script.sh",
        format!("cat $XDG_CACHE_HOME/file || cat {cache}/file"),
    );
    rig.set("workspace.root = '@ROOT@/other'");
    let reply = rig
        .session(&[json!({ "tool": "writer", "args": {} })])
        .remove(0);
    assert_eq!(reply["exit_code"], 1, "{reply}");
}

fn a_cache_works_where_the_state_folder_lies_in_the_workspace(mut rig: Rig) {
    rig.variables
        .push(("TOLLGATE_STATE_DIR", "@ROOT@/ws/own/state".into()));
    rig.output(
        "writer",
        "mkdir -p $XDG_CACHE_HOME && echo kept > $XDG_CACHE_HOME/file",
    );
    assert_eq!(rig.output("writer", "cat $XDG_CACHE_HOME/file"), "kept\n");
    rig.refuses(
        "writer",
        &[
            "cat own/state/receipts.key",
            "mv own/state/caches own/state/old",
        ],
    );
}

fn no_link_in_a_cache_or_a_lockfile_leads_the_runtime_outside(rig: Rig) {
    for file in [
        "cache/r/dep-1.0.0.crate",
        "index/r/config.json",
        "index/r/.cache/3/d/dep",
    ] {
        rig.write(&format!("home/.cargo/registry/{file}"), "x");
    }
    rig.write("home/.cargo/secret-1.0.0.crate", SECRET);
    rig.output("writer", "ln -s @ROOT@/outside $CARGO_HOME/registry");
    let package =
        |name| format!("[[package]]\nname = {name:?}\nversion = \"1.0.0\"\nsource = \"r\"\n");
    rig.write(
        "ws/Cargo.lock",
        package("dep") + &package("../../../secret"),
    );
    rig.output("writer", "rm $CARGO_HOME/registry");
    assert_eq!(rig.bash("ls ../outside"), "secret.txt\n");
    let crates = rig.output("writer", "cd $CARGO_HOME; find . -name '*.crate'");
    assert_eq!(crates, "./registry/cache/r/dep-1.0.0.crate\n");

    rig.write("home/go/pkg/mod/cache/download/a.test/!b/@v/v1.zip", "x");
    rig.write("home/go/pkg/mod/cache/@v/v1.zip", SECRET);
    rig.write("ws/go.sum", "a.test/B v1 h1:x\r\n.. v1 h1:x\n");
    let modules = rig.output("writer", "cd $GOPATH/pkg/mod/cache; find . -name '*.zip'");
    assert_eq!(modules, "./download/a.test/!b/@v/v1.zip\n");
}

fn pip_installs_into_a_virtualenv(mut rig: Rig) {
    let site = site(&mut rig, &["pypi.test"]);
    let wheel = "dep-1.0-py3-none-any.whl";
    rig.write(
        "site/simple/dep/index.html",
        format!("<a href='{wheel}'>{wheel}</a>"),
    );
    rig.write("dep/dep.py", "print('from dep')");
    let metadata = "Metadata-Version: 2.1\nName: dep\nVersion: 1.0\n";
    rig.write("dep/dep-1.0.dist-info/METADATA", metadata);
    rig.write(
        "dep/dep-1.0.dist-info/WHEEL",
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    );
    rig.write("dep/dep-1.0.dist-info/RECORD", "");
    rig.bash(&format!(
        "cd ../dep; /usr/bin/python3 -m zipfile -c ../site/simple/dep/{wheel} *"
    ));
    let install = format!(
        ".venv/bin/pip install -q --force-reinstall dep \
         --trusted-host pypi.test -i http://pypi.test:{}/simple && .venv/bin/python -m dep",
        site.port
    );
    let first = format!("/usr/bin/python3 -m venv .venv && {install}");
    for (script, downloads) in [(first, true), (install, false)] {
        assert_eq!(rig.output("writer", &script), "from dep\n");
        assert_eq!(
            site.requests().iter().any(|path| path.ends_with(wheel)),
            downloads
        );
    }
    assert!(!rig.path("home/.cache").exists());
}

fn git_clones(mut rig: Rig) {
    let site = site(&mut rig, &["git.test"]);
    publish_repository(&rig, "dep");
    for host in ["git.test", "localhost"] {
        let clone = format!("git clone -q http://{host}:{}/dep.git {host}", site.port);
        rig.output("writer", &clone);
        let pull = format!("cd {host} && git pull -q && cat src/lib.rs");
        assert_eq!(rig.output("writer", &pull), "pub fn f() {}\n");
    }
}

#[test]
#[ignore = "needs npm"]
fn npm_installs_and_then_does_so_offline() {
    let mut rig = with_own_toolchains();
    let site = site(&mut rig, &["npm.test"]);
    let registry = format!("http://npm.test:{}", site.port);
    let mut version = json!({ "name": "dep", "version": "1.0.0" });
    rig.write("package/package.json", version.to_string());
    rig.write("package/index.js", "console.log('from dep')");
    let sum = rig.bash("cd ..; tar czf site/dep.tgz package; sha1sum site/dep.tgz | head -c 40");
    version["dist"] = json!({ "tarball": format!("{registry}/dep.tgz"), "shasum": sum });
    let tags = json!({ "latest": "1.0.0" });
    let versions = json!({ "name": "dep", "dist-tags": tags, "versions": { "1.0.0": version } });
    rig.write("site/dep", versions.to_string());
    rig.write("home/.npmrc", format!("//npm.test/:_authToken={SECRET}"));
    rig.write("ws/package.json", "{}");
    let flags = format!("--silent --no-audit --registry {registry}");
    for (verb, downloads) in [("install dep", true), ("ci --offline", false)] {
        let script = format!("npm {verb} {flags} && node -e 'require(\"dep\")'");
        assert_eq!(rig.output("writer", &script), "from dep\n");
        assert_eq!(site.requests().contains(&"/dep.tgz".into()), downloads);
    }
    assert!(!rig.path("home/.npm").exists());

    rig.write(
        "ws/package.json",
        r#"{"scripts":{"test":"sleep 1; exit 3"}}"#,
    );
    let reply = rig.run("writer", &format!("npm test --registry {registry}"));
    assert_eq!(reply["error"], "exited with status 3");
    assert!(site.requests().is_empty());
}

#[test]
fn cargo_fetches_once_and_leaves_the_users_folder_alone() {
    let (rig, site) = cargo_project("crates.test");
    rig.output("writer", "cargo fetch");
    assert!(site.requests().contains(&"/dl/dep/1.0.0/download".into()));
    rig.output("writer", "cargo fetch --offline");
    assert!(
        rig.output("reader", "cargo tree --offline")
            .contains("dep v1.0.0")
    );
    assert_eq!(
        rig.bash("ls -A ~/.cargo"),
        "config.toml\ncredentials.toml\n"
    );
    rig.refuses("writer", &["cat {~/.cargo,$CARGO_HOME}/credentials.toml"]);
}

#[test]
#[ignore = "needs git"]
fn what_the_user_has_fetched_needs_no_download() {
    let (rig, site) = cargo_project("localhost");
    publish_repository(&rig, "gitdep");
    let dependency = format!(
        "gitdep = {{ git = '{}' }}",
        rig.fill("file://@ROOT@/site/gitdep.git")
    );
    rig.write("ws/Cargo.toml", rig.read("ws/Cargo.toml") + &dependency);
    rig.bash("cargo fetch");
    site.requests();
    rig.output("writer", "cargo check --offline");
    assert!(site.requests().is_empty());
}

#[test]
#[ignore = "needs Go and Python"]
fn go_downloads_into_the_workspaces_cache_and_reuses_what_the_user_has() {
    let mut rig = with_own_toolchains();
    let site = site(&mut rig, &["go.test"]);
    for (name, escaped) in [("Old", "%21old"), ("new", "new")] {
        let (module, versions) = (
            format!("go.test/{name}"),
            format!("site/go.test/{escaped}/@v"),
        );
        let code = format!("package dep\nfunc init() {{ print({name:?}) }}\n");
        rig.write(&format!("{module}@v1.0.0/dep.go"), code);
        rig.write(
            &format!("{versions}/v1.0.0.mod"),
            format!("module {module}\n"),
        );
        rig.write(
            &format!("{versions}/v1.0.0.info"),
            r#"{"Version":"v1.0.0"}"#,
        );
        rig.bash(&format!(
            "cd ..; /usr/bin/python3 -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], \"w\") as it: it.write(sys.argv[2])' \
             '{versions}/v1.0.0.zip' {module}@v1.0.0/dep.go"
        ));
    }
    let program =
        |name: &str| format!("package main\nimport _ \"go.test/{name}\"\nfunc main() {{}}\n");
    let get = |host: &str, name: &str| {
        let proxy = format!("GOPROXY=http://{host}:{}", site.port);
        format!("{proxy} GOSUMDB=off go get -modcacherw go.test/{name}@v1.0.0")
    };
    let run = "GOPROXY=off go run . 2>&1 | tail -n 1";
    rig.write("ws/go.mod", "module app\ngo 1.19\n");
    rig.write("ws/main.go", program("Old"));
    rig.bash(&get("127.0.0.1", "Old"));
    assert_eq!(rig.output("writer", run), "Old");

    rig.write("ws/main.go", program("new"));
    rig.output("writer", &get("go.test", "new"));
    assert_eq!(rig.output("writer", run), "new");
    assert_eq!(rig.bash("ls ~/go/pkg/mod/go.test"), "!old@v1.0.0\n");
}

/// A project that depends on `dep`, and a user whose settings name a registry at `host`.
fn cargo_project(host: &str) -> (Rig, Site) {
    let mut rig = with_own_toolchains();
    let site = site(&mut rig, &[host]);
    let url = format!("http://{host}:{}", site.port);
    write_crate(&rig, "dep-1.0.0", "dep", "");
    let sum = rig.bash(
        "cd ..; mkdir -p site/dl/dep/1.0.0; tar cz dep-1.0.0 | tee site/dl/dep/1.0.0/download \
         | sha256sum | head -c 64",
    );
    let entry = json!({ "name": "dep", "vers": "1.0.0", "deps": [], "cksum": sum, "features": {} });
    rig.write("site/3/d/dep", entry.to_string());
    rig.write(
        "site/config.json",
        json!({ "dl": format!("{url}/dl") }).to_string(),
    );
    let source = format!("crates-io.replace-with = 'own'\nown.registry = 'sparse+{url}/'");
    rig.write("home/.cargo/config.toml", format!("[source]\n{source}"));
    rig.write(
        "home/.cargo/credentials.toml",
        format!("registry.token = '{SECRET}'"),
    );
    write_crate(&rig, "ws", "app", "dep = '1'\n");
    (rig, site)
}

fn write_crate(rig: &Rig, folder: &str, name: &str, dependencies: &str) {
    let package = format!("name = '{name}'\nversion = '1.0.0'\nedition = '2021'");
    let manifest = format!("[package]\n{package}\n[dependencies]\n{dependencies}");
    rig.write(&format!("{folder}/Cargo.toml"), manifest);
    rig.write(&format!("{folder}/src/lib.rs"), "pub fn f() {}\n");
}

fn publish_repository(rig: &Rig, name: &str) {
    write_crate(rig, name, name, "");
    rig.bash(&format!(
        "cd ../{name}; git init -q; git add .; git -c user.name=a -c user.email=a@a.test commit -qm a
         git clone -q --bare . ../site/{name}.git; git -C ../site/{name}.git update-server-info"
    ));
}

/// The `PATH` of the tests, led by the toolchain itself, which needs no rustup.
fn with_own_toolchains() -> Rig {
    let mut rig = Rig::new("auto");
    let sysroot = Command::new("rustc")
        .args(["--print", "sysroot"])
        .output()
        .unwrap()
        .stdout;
    let programs = Path::new(str::from_utf8(&sysroot).unwrap().trim()).join("bin");
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    rig.variables.push(("PATH", path));
    rig
}
