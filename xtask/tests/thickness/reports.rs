//! The kernel's budget, the weight of features, and the tables.

use serde_json::json;

use super::fixture::{Fixture, code, pick, thickness};

#[test]
fn lab_phase_4_this_workspace_is_measured_and_its_kernel_is_within_budget() {
    let done = thickness(&["--check", "--json"]);
    assert!(done.ok, "{}", done.stderr);
    let report: serde_json::Value = serde_json::from_str(&done.stdout).unwrap();
    assert_eq!(
        [&report["kernel"]["name"], &report["unparsed"]],
        [&json!("tollgate-kernel"), &json!([])]
    );
    for name in [
        "files",
        "lines",
        "traits",
        "impls",
        "features",
        "cfg_features",
    ] {
        let sum: u64 = report["crates"]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| one[name].as_u64().unwrap())
            .sum();
        assert!(sum > 0 && report["total"][name] == sum, "{name}");
    }
}

#[test]
fn check_fails_one_token_or_one_public_item_past_the_budget() {
    let fixture = Fixture::workspace("members = ['k', 'leaf']");
    let free = "/// Docs.\n\n// A comment.\n#[cfg(test)]\npub mod tests {\npub fn t() {}\n}\n";
    // Each line of `code` has 7 tokens, and the struct has 4.
    fixture.member("k", "x-kernel", "", code(99) + "pub struct A;\n" + free);
    fixture.member("leaf", "leaf", "", code(300));
    fixture.write("k/tests/a.rs", code(50));
    let check = || fixture.run(&["--check", "--max-tokens", "697", "--max-items", "1"]);
    assert!(check().ok);
    let kernel = json!({
        "name": "x-kernel", "guessed": false, "tokens": 697, "public_items": 1,
        "code_lines": 100, "breadth_lines": 300, "share": 0.25,
    });
    assert_eq!(fixture.json()["kernel"], kernel);

    for (source, error) in [
        (code(99) + "pub struct A();", "698 tokens, 1 over"),
        (
            "pub struct A; pub struct B;".into(),
            "2 public items, 1 over",
        ),
        ("fn".into(), "k/src/lib.rs does not parse"),
    ] {
        fixture.write("k/src/lib.rs", source);
        let done = check();
        assert!(!done.ok && done.stderr.contains(error), "{done:?}");
        assert!(fixture.run(&[]).ok);
    }
}

#[test]
fn layout_comments_and_long_names_cost_no_tokens() {
    let packed = "fn f<T>(a: T, b: u8) -> [u8; 2] { [b, b] }";
    let spread = "
        //! The crate.

        /// A function.
        fn a_good_name<
            Anything,
        >(
            ignored: Anything, // A comment.
            byte: u8,
        ) -> [u8; 2] {
            [
                byte, /* Another. */
                byte,
            ]
        }";
    for source in [packed, spread] {
        assert_eq!(Fixture::single(source).total(["tokens"]), [24], "{source}");
    }
}

#[test]
fn public_items_are_those_that_another_crate_could_name() {
    let source = "
        pub use inner::Kind;
        mod inner { pub enum Kind { A, B } }
        pub struct Thing { pub field: u8 }
        impl Thing {
            pub const ZERO: u8 = 0;
            pub fn open() {}
            pub(crate) fn shared() {}
            fn private() {}
            #[cfg(test)]
            pub fn for_tests() {}
        }
        pub trait Open { fn method(); }
        trait Closed { fn method(); }
        impl Open for Thing { fn method() {} }";
    // Kind, Thing, ZERO, open, Open and its method.
    assert_eq!(Fixture::single(source).total(["public_items"]), [6]);
}

#[test]
fn a_guessed_kernel_is_called_a_guess_and_is_not_checked() {
    let fixture = Fixture::workspace("members = ['a', 'b', 'c']");
    fixture.member("a", "a", "", code(1));
    fixture.member("b", "b", "[dependencies]\na.path = '../a'", code(1));
    fixture.member(
        "c",
        "c",
        "[dependencies]\na.path = '../a'\nb.path = '../b'",
        code(1),
    );
    assert!(fixture.run(&[]).stdout.contains("Kernel a (a guess"));
    let done = fixture.run(&["--check"]);
    assert!(!done.ok && done.stderr.contains("--kernel"), "{done:?}");
    assert!(fixture.run(&["--check", "--kernel", "b"]).ok);
}

#[test]
fn a_feature_weighs_its_items_its_modules_and_the_members_that_it_switches_on() {
    let fixture = Fixture::workspace("members = ['app', 'base', 'extra', 'dev']");
    let manifest = "
        [features]
        item = []
        module = []
        both = ['item', 'module']
        member = ['dep:renamed']
        strong = ['renamed/more']
        weak = ['renamed?/more']
        passed = ['base/big']
        [dependencies]
        base = { path = '../base', default-features = false }
        renamed = { package = 'extra', path = '../extra', optional = true }
        [dev-dependencies]
        dev.path = '../dev'";
    let lib = r#"
        #[cfg(all(unix, feature = "item"))]
        fn a() {}
        #[cfg(not(feature = "item"))] fn a() {}
        #[cfg(all(test, feature = "item"))] fn t() {}
        #[cfg(feature = "module")] mod m;
        #[cfg(all(feature = "item", feature = "module"))] fn both() {}"#;
    fixture.member("app", "app", manifest, lib);
    fixture.write("app/src/m.rs", "mod n;");
    fixture.write("app/src/m/n.rs", code(10));
    let gated = |feature| format!("#[cfg(feature = \"{feature}\")] fn {feature}() {{}}\n");
    fixture.member(
        "base",
        "base",
        "[features]\nbig = []",
        gated("big").repeat(30) + &code(500),
    );
    let extra = "[features]\ndefault = ['usual']\nusual = []\nmore = []";
    fixture.member(
        "extra",
        "extra",
        extra,
        code(100) + &gated("usual") + &gated("more").repeat(1000),
    );
    fixture.member("dev", "dev", "", code(7));

    let mut weights = fixture.json()["feature_lines"].clone();
    weights
        .as_array_mut()
        .unwrap()
        .retain(|feature| feature["crate"] == "app");
    let expected = json!([
        ["strong", 1101, ["extra"]],
        ["member", 101, ["extra"]],
        ["passed", 30, []],
        ["both", 15, []],
        ["module", 12, []],
        ["item", 2, []],
        ["weak", 0, []],
    ]);
    assert_eq!(pick(&weights, &["name", "lines", "crates"]), expected);
    // `both` gates nothing itself, and the line that needs two features counts for each.
    assert_eq!(
        pick(&weights, &["gated_lines"]),
        json!([[0], [0], [0], [0], [13], [3], [0]])
    );
}

#[test]
fn the_tables_have_bars_and_keep_strange_names_as_text() {
    let fixture = Fixture::single(code(2000));
    fixture.write("src/a|b\n\u{1b}.rs", code(1000));
    let table = fixture.run(&[]).stdout;
    let markdown = fixture.run(&["--markdown"]).stdout;
    let files: Vec<&str> = table
        .lines()
        .skip_while(|line| !line.starts_with("largest files"))
        .collect();
    let expected = [
        "largest files       lines",
        "src/lib.rs          2,000  ████████████████",
        r"src/a|b\n\u{1b}.rs  1,000  ████████",
    ];
    assert_eq!(files, expected);
    assert!(
        markdown.contains("| total | 2 | 3,000 | 3,000 | 0 |"),
        "{markdown}"
    );
    assert!(
        markdown.contains(r"| src/a\|b\\n\\u{1b}.rs | 1,000 | ████████ |"),
        "{markdown}"
    );
}
