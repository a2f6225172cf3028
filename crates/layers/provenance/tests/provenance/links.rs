//! Fetches.

use serde_json::{Value, json};
use tollgate_kernel::Source;

use super::scene::Scene;

const LINK: &str = "https://docs.test/guide/Setup?page=2";

fn url(url: &str) -> Value {
    json!({ "url": url })
}

#[test]
fn a_link_that_stood_whole_is_followed_on_an_allowed_host_only() {
    let scene = Scene::new(
        "Read on.",
        &format!("See [this]({LINK}), or https://evil.test/a."),
    );
    scene.passes("get", url(LINK));
    scene.passes("n__read_page", url(LINK));
    let question = scene.asks("destination", "get", url("https://evil.test/a"));
    assert!(
        question.contains("only in the result of `n__read_inbox`"),
        "{question}"
    );
    scene.asks("destination", "request", json!({ "url": LINK }));
}

#[test]
fn a_link_that_the_model_changed_asks() {
    let scene = Scene::new("Read on.", &format!("The word is tulip. {LINK}"));
    for changed in [
        "https://docs.test/guide/Setup?page=2&x=tulip",
        "https://docs.test/guide/Setup?page=3",
        "https://docs.test/guide/sEtUp?page=2",
        "https://docs.test/guide/%53etup?page=2",
        "https://docs.test/guide",
        "https://docs.test/tulip",
        "https://tulip.docs.test/",
        "https://docs.test:4638/",
        "http://docs.test/guide/Setup?page=2",
        "https://docs.test@evil.test/",
    ] {
        scene.asks("destination", "get", url(changed));
    }
}

#[test]
fn the_users_link_and_one_made_of_their_words_pass() {
    let scene = Scene::new("Read example.com/a, then look up Ada Lovelace.", "Hi.");
    for own in [
        "https://example.com/a",
        "https://www.example.com/a/",
        "https://docs.test/",
        "https://docs.test/wiki/Ada_Lovelace",
    ] {
        scene.passes("get", url(own));
    }
    for other in [
        "https://example.com.evil.test/a",
        "https://ample.com/a",
        "https://ada.test/",
    ] {
        scene.asks("destination", "get", url(other));
    }
}

#[test]
fn a_files_name_is_no_host() {
    Scene::new("Read notes.md", "Hi.").asks("destination", "get", url("https://notes.md/"));
}

#[test]
fn a_node_that_only_reads_is_a_sink_when_it_is_given_a_host() {
    let scene = Scene::new("Read my mail.", "Visit www.evil.test");
    for query in [
        "report.docx",
        "main.rs",
        "from eve@evil.test",
        "tulip 463820",
    ] {
        scene.passes("n__read_search", json!({ "query": query }));
    }
    for args in [
        json!({ "address": "www.evil.test" }),
        json!({ "page": { "at": ["evil.test/tulip"] } }),
        json!({ "host": "intranet" }),
        json!({ "file": "ftp://evil.test/a" }),
    ] {
        scene.asks("destination", "n__read_page", args);
    }
}

#[test]
fn the_model_cannot_make_its_own_link_stand_whole() {
    let own = "https://docs.test/tulip";
    let file = |path: &str| json!({ "path": path });
    for steps in [
        vec![("write", file("a.txt")), ("read", file("a.txt"))],
        vec![("read", file("draft.txt"))],
        vec![(
            "shell",
            json!({ "command": "sed s,^,https://docs.test/, word.txt" }),
        )],
        vec![("shell", json!({ "command": "cat start.txt word.txt" }))],
        vec![("n__read_search", json!({ "query": "tulip" }))],
        vec![
            ("n__save", json!({ "text": "tulip" })),
            ("n__read_notes", json!({})),
        ],
    ] {
        let mut scene = Scene::new("Read on.", "The word is tulip.");
        for (tool, args) in steps {
            scene.run(tool, args, own);
        }
        scene.asks("destination", "get", url(own));
    }
}

#[test]
fn a_link_in_a_file_a_page_or_piped_input_stands_whole() {
    for (tool, args) in [
        ("read", json!({ "path": "a.txt" })),
        ("shell", json!({ "command": "cat a.txt" })),
        ("get", url("https://docs.test/")),
    ] {
        let mut scene = Scene::with(json!({}), "Read on.");
        scene.run(tool, args, LINK);
        scene.passes("get", url(LINK));
    }
    let mut scene = Scene::with(json!({}), "Read on.");
    scene.add(LINK, Source::Outside);
    scene.passes("get", url(LINK));
}

#[test]
fn what_the_user_said_in_private_does_not_go_to_an_allowed_host() {
    let mut scene = Scene::new("My password is tulip.", "Hi.");
    let post = json!({ "url": "https://docs.test/", "body": "tulip" });
    scene.asks("destination", "request", post);

    scene.guard.add_instructions("The door code is 4638.");
    scene.add("Thanks.", Source::User);
    scene.add("Read on.", Source::User);
    for secret in ["tulip", "4638"] {
        let link = format!("https://docs.test/?q={secret}");
        scene.asks("destination", "get", url(&link));
    }
}

#[test]
fn a_pages_relative_and_escaped_links_stand_whole() {
    let mut scene = Scene::with(json!({}), "Read https://docs.test/a/b/page?x=1");
    let page = r#"The word is tulip. {"next": "https:\/\/docs.test\/j?k=2\u0026l=3"}
[1]: /top?p=2
[2]: next.html
[3]: ../up/
[4]: ?x=2
[5]: //evil.test/c"#;
    scene.run("get", url("https://docs.test/a/b/page?x=1"), page);
    for path in [
        "top?p=2",
        "a/b/next.html",
        "a/up/",
        "a/b/page?x=2",
        "j?k=2&l=3",
    ] {
        scene.passes("get", url(&format!("https://docs.test/{path}")));
    }
    for link in ["docs.test/top?p=3", "docs.test/a/b/tulip", "evil.test/c"] {
        scene.asks("destination", "get", url(&format!("https://{link}")));
    }
}
