//! Workspaces as others lay them out.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::fixture::{Fixture, code, pick, thickness};

#[test]
fn each_file_counts_once_for_the_nearest_member() {
    let fixture = Fixture::workspace("");
    let members =
        "[workspace]\nmembers = ['crates/*', 'crates/a/inner', 'skip/deep']\nexclude = ['skip']";
    fixture.member(".", "root", members, code(10_000));
    fixture.member("crates/a", "a", "", code(1000));
    fixture.member("crates/a/inner", "inner", "", code(100));
    fixture.member("skip/deep", "deep", "", code(10));
    fixture.member("skip", "skip", "", code(1));
    fixture.member("crates/a/fuzz", "fuzz", "[workspace]", code(1));
    let report = fixture.json();
    let expected = json!([
        ["root", 1, 10_000],
        ["a", 1, 1000],
        ["inner", 1, 100],
        ["deep", 1, 10]
    ]);
    assert_eq!(
        pick(&report["crates"], &["name", "files", "lines"]),
        expected
    );
    assert_eq!(report["total"]["lines"], 11_110);
    assert_eq!(
        pick(&report["left_out"], &["path"]),
        json!([["crates/a/fuzz"], ["skip"]])
    );

    for path in ["Cargo.toml", "crates/a"] {
        assert_eq!(
            thickness(&[fixture.path(path).to_str().unwrap(), "--json"]).stdout,
            fixture.run(&["--json"]).stdout
        );
    }
}

#[test]
fn build_output_and_vendored_code_are_not_counted_but_modules_of_those_names_are() {
    let fixture = Fixture::single("");
    let others = [
        "target/debug/out.rs",
        "vendor/x/lib.rs",
        ".git/x.rs",
        "web/node_modules/x.rs",
        "out/x.rs",
    ];
    others
        .iter()
        .for_each(|name| fixture.write(name, code(100)));
    fixture.write("out/CACHEDIR.TAG", "");
    [
        "src/target/mod.rs",
        "src/vendor/mod.rs",
        "src/folder.rs/x.rs",
    ]
    .iter()
    .for_each(|name| fixture.write(name, code(1)));
    assert_eq!(fixture.total(["files", "lines"]), [4, 3]);
}

#[test]
fn nothing_is_fetched_built_or_written() {
    let fixture = Fixture::single("");
    let manifest = "[workspace]\n[dependencies]\n\
        not-published = { version = '99', optional = true }\n[features]\nx = []";
    fixture.member(".", "one", manifest, "compile_error!(\"no\");");
    fixture.write("rust-toolchain.toml", "[toolchain]\nchannel = 'absent'");
    assert_eq!(fixture.total(["lines", "features"]), [1, 2]);
    assert!(!fixture.path("Cargo.lock").exists() && !fixture.path("target").exists());
}

#[test]
fn links_and_modules_that_loop_end_and_count_once() {
    let fixture = Fixture::workspace("members = ['a']");
    fixture.member(
        "a",
        "a",
        "",
        "mod linked; mod again; mod absent; #[path = \"lib.rs\"] mod myself;",
    );
    fixture.write("shared/mod.rs", code(10) + "mod up;");
    fixture.write("scripts/loose.rs", code(100));
    let links = [
        ("../../shared", "linked"),
        ("lib.rs", "again.rs"),
        ("..", "parent"),
        ("x.rs", "x.rs"),
        ("no", "y.rs"),
    ];
    links
        .iter()
        .for_each(|(to, name)| symlink(to, fixture.path("a/src").join(name)).unwrap());
    symlink(".", fixture.path("shared/up")).unwrap();
    assert_eq!(fixture.total(["files", "lines"]), [2, 12]);
    assert_eq!(
        fixture.json()["left_out"],
        json!([{ "path": "scripts/loose.rs", "reason": "in no crate" }])
    );
}

#[test]
fn a_folder_that_is_no_workspace_and_bad_options_are_refused_with_the_cause() {
    let fixture = Fixture::single("");
    let cases: [(&[&str], &str); 5] = [
        (&["--jsno"], "usage"),
        (&["second"], "usage"),
        (&["--json", "--markdown"], "not both"),
        (&["--max-tokens", "many"], "number"),
        (&["--kernel", "two"], "members: one"),
    ];
    for (args, said) in cases {
        let done = fixture.run(args);
        assert!(!done.ok && done.stderr.contains(said), "{done:?}");
    }
    assert!(
        thickness(&[fixture.path("src").to_str().unwrap()])
            .stderr
            .contains("give the folder of a Cargo workspace")
    );
    fixture.write("Cargo.toml", "[package");
    assert!(fixture.run(&[]).stderr.contains("cargo cannot read"));
}
