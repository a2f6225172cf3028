//! What counts as a line, a trait, an impl, a test and a use of a feature.

use serde_json::json;

use super::fixture::{Fixture, code, pick};

#[test]
fn traits_and_impls_are_counted_from_syntax_and_not_by_pattern() {
    let fixture = Fixture::single(
        r##"
        // trait InComment {} impl InComment for u8 {}
        /** impl InDocs {} */
        const TEXT: &str = r#"
            impl InString for u8 {}
        "#;
        pub(crate) unsafe trait Shape { fn sides(&self) -> impl Copy; }
        unsafe impl<T> crate::Shape
            for Vec<T> { fn sides(&self) -> impl Copy {} }
        #[derive(Clone)] struct S; impl S {} impl Drop for S { fn drop(&mut self) {} }
        fn f(_: impl Shape) { trait Local {} let _ = || { impl Local for u8 {} }; }
        const _: () = { impl S {} };
        macro_rules! each { ($($t:ty)*) => {
            $(#[inline] unsafe impl Shape for $t { fn g(_: impl Copy) -> impl Copy {} })*
        }; }
        wrap! { impl S {} impl S {} }
        #[cfg(test)] mod tests { impl super::Shape for u8 {} }
        "##,
    );
    let names = [
        "traits",
        "impls",
        "trait_impls",
        "inherent_impls",
        "impls_in_macros",
    ];
    assert_eq!(fixture.total(names), [2, 6, 4, 2, 3]);
    assert_eq!(
        fixture.json()["ratio"],
        json!({ "impls_per_trait": 3.0, "own_traits": 2, "own_trait_impls": 2 })
    );
}

#[test]
fn each_condition_that_names_a_feature_is_one_use() {
    let fixture = Fixture::single(
        r##"
        #![cfg_attr(not(feature = "std"), no_std)]
        #[cfg(feature = "a")] struct A;
        #[cfg(any(feature = "a", all(unix, not(feature="b")),))] struct B { #[cfg(
            feature = "a"
        )] field: u8 }
        fn f() -> bool { println!("{}", cfg!(feature = "a"));
            if !(cfg!(feature = "b")) {} cfg!(unix) }
        macro_rules! m { ($name:literal) => { #[cfg(feature = $name)] struct C; } }

        #[cfg(target_feature = "avx")] #[cfg(target_os = "feature")] struct D;
        #[cfg_attr(docsrs, doc(cfg(feature = "a")))] #[unstable(feature = "a")] struct E;
        /// #[cfg(feature = "a")]
        const TEXT: &str = r#"#[cfg(feature = "a")]"#; // #[cfg(feature = "a")]
        "##,
    );
    assert_eq!(fixture.total(["cfg_features"]), [7]);
}

#[test]
fn comments_are_lines_but_not_code() {
    let lib = "//! Docs.\n\n \t\n/* one\n /* two */\n\n*/\n/** docs\n */\n/// More.\n\
        #[doc = \"code\"]\nfn f(\n) { // why\n    \
               let _ = \"\n// text\n\n\";\n}";
    assert_eq!(Fixture::single(lib).total(["lines", "code_lines"]), [14, 7]);
}

#[test]
fn test_code_is_told_from_source_wherever_it_stands() {
    let source = [
        "mod real;",
        "#[cfg(not(test))] fn a() {}",
        "#[cfg(any(test, feature = \"x\"))] fn b() {}",
        "fn c() {\n}",
    ];
    let tests = [
        "/// Docs.\n#[cfg(test)]\nmod inline {\n    // A comment.\n    mod deeper;\n}",
        "#[cfg(all(unix, test))]\nmod checks;",
        "#[test]\nfn d() {\n}",
        "#[tokio::test(flavor = \"x\")]\nasync fn e() {}",
        "#[cfg(test)] #[path = \"odd/place.rs\"] mod r#moved;",
    ];
    let mixed = "impl S {\n#[cfg(test)]\nfn f() {}\nfn g(\n#[cfg(test)] _: u8,\n) {\n\
        #[cfg(test)]\nlet _ = 1;\n}\n}";
    let fixture = Fixture::single([&source[..], &tests, &[mixed]].concat().join("\n"));
    fixture.write("src/real.rs", "mod tests;\nmod only;");
    fixture.write("src/real/tests.rs", code(100));
    fixture.write("src/real/only.rs", "#![cfg(test)]\nfn f() {}");
    fixture.write("src/checks/mod.rs", "mod more;");
    fixture.write("src/odd/place.rs", "mod beside;");
    let more = [
        "src/checks/more.rs",
        "src/inline/deeper.rs",
        "src/odd/beside.rs",
        "tests/a.rs",
        "tests/data/b.rs",
    ];
    more.iter()
        .chain(&["benches/c.rs", "examples/d.rs"])
        .for_each(|name| fixture.write(name, code(1000)));
    fixture.write("build.rs", code(200));
    assert_eq!(
        fixture.total(["source_lines", "test_lines"]),
        [5 + 5 + 2 + 100 + 200, 14 + 5 + 2 + 1 + 1 + 7000]
    );
}

#[test]
fn a_file_that_the_product_uses_is_source_even_under_tests() {
    let fixture = Fixture::single("#[path = \"../tests/shared/mod.rs\"] mod shared;");
    fixture.write("tests/a.rs", "mod shared;");
    fixture.write("tests/shared/mod.rs", "mod inner;");
    fixture.write("tests/shared/inner.rs", code(10));
    assert_eq!(
        fixture.total(["files", "source_lines", "test_lines"]),
        [4, 12, 1]
    );
}

#[test]
fn a_bom_crlf_and_blank_lines_change_nothing_and_a_shebang_is_one_line() {
    let lib = "#![allow(unused)]\n/// Docs.\ntrait T {}\n#[cfg(test)]\nimpl T for u8 {\n}\n\
        const S: &str = \"é\n\";\n";
    let clean = Fixture::single(lib).json();
    assert_eq!(
        Fixture::single(format!("\u{feff}\n{lib}\n").replace('\n', "\r\n\r\n")).json(),
        clean
    );
    let script = Fixture::single(format!("#!/usr/bin/env run-it's\n{lib}"));
    assert_eq!(
        script.total(["lines", "code_lines", "test_lines", "impls"]),
        [9, 4, 3, 1]
    );
}

#[test]
fn a_file_that_does_not_parse_is_reported_and_its_lines_still_count() {
    let fixture = Fixture::single("trait T {}");
    fixture.write("src/a.rs", "trait U {}\n\nfn fn;\n");
    fixture.write("src/b.rs", "\nfn f() {\n");
    fixture.write("src/c.rs", b"// caf\xe9\n\ntrait V {}\n");
    fixture.write("src/empty.rs", "");
    assert_eq!(fixture.total(["files", "lines", "traits"]), [5, 6, 1]);
    let unparsed = &fixture.json()["unparsed"];
    assert_eq!(
        pick(unparsed, &["path"]),
        json!([["src/a.rs"], ["src/b.rs"], ["src/c.rs"]])
    );
    for (index, said) in ["line 3", "line 2", "UTF-8"].into_iter().enumerate() {
        assert!(
            unparsed[index]["error"].as_str().unwrap().contains(said),
            "{unparsed}"
        );
    }
    assert!(fixture.run(&[]).stdout.contains("src/c.rs"));
}

#[test]
fn nesting_of_any_kind_and_depth_is_parsed_or_reported() {
    let kinds = [
        ("(", "1", ")"),
        ("{", "1", "}"),
        ("!", "x", ""),
        ("", "1", "+1"),
        ("", "x", ".f()"),
        ("|a, b| ", "1", ""),
        ("if a {} else ", "{}", ""),
        ("if !(", "x", ") {}"),
        ("return ", "1", ""),
        ("m![", "1", "]"),
    ];
    let types = [
        ("A<B, ", "C", ">"),
        ("&", "u8", ""),
        ("fn() -> ", "u8", ""),
        ("[", "u8", "]"),
        ("A<<B as C<", "D", ">>::E, F>"),
    ];
    let fixture = Fixture::single("");
    let cases = kinds
        .iter()
        .map(|kind| ("const X: u8 =", kind))
        .chain(types.iter().map(|kind| ("type X =", kind)));
    for (number, (start, (open, middle, close))) in cases.enumerate() {
        // The middle depths lie about the limit, where the parser needs the most stack.
        for depth in [100, 1000, 2000, 4000, 10_000] {
            let text = format!(
                "{start} {}{middle}{};",
                open.repeat(depth),
                close.repeat(depth)
            );
            fixture.write(&format!("src/k{number}_{depth}.rs"), text);
        }
    }
    let report = fixture.json();
    assert_eq!(report["total"]["lines"], 75);
    let unparsed = report["unparsed"].as_array().unwrap();
    let at = |depth: &str| {
        unparsed
            .iter()
            .filter(|file| file["path"].as_str().unwrap().ends_with(depth))
            .count()
    };
    assert_eq!([at("_100.rs"), at("_10000.rs")], [0, 15]);
    assert!(
        unparsed
            .iter()
            .all(|file| file["error"].as_str().unwrap().contains("nests")),
        "{unparsed:?}"
    );
}

#[test]
fn long_flat_code_is_not_taken_for_deep() {
    let table = "1 << 2 | 1, ".repeat(3000);
    let arms = "A | B if x < 1 => {} ".repeat(2000);
    let items =
        "#[inline] fn f() -> A<B> {} ".repeat(900) + &"/** Docs. */ fn g() {} ".repeat(1500);
    let input = "<p> a ".repeat(3000);
    let fixture = Fixture::single(format!(
        "const T: A = [{table}]; fn f() {{ match x {{ {arms} }} }} {items} m!({input});"
    ));
    assert_eq!(fixture.json()["unparsed"], json!([]));
}
