//! What an undo must never write, and what a diff must never show.

use std::fs;

use super::rig::{agent, changes, newest, person, undo, world};

#[test]
fn a_link_in_the_place_of_a_folder_leads_no_undo_outside() {
    let world = world("");
    person(
        &world,
        "mkdir d ../outside; echo old > d/f; echo theirs > ../outside/f",
    );
    agent(&world, "echo new > d/f");
    person(&world, "rm -r d; ln -s ../outside d");
    assert!(undo(&world, &["--force"], 1).contains("now a link"));
    assert_eq!(world.read("outside/f"), "theirs\n");
}

#[test]
fn a_hard_link_leads_no_undo_outside() {
    let world = world("");
    agent(&world, "echo new > a.txt");
    fs::hard_link(world.path("ws/a.txt"), world.path("outside")).unwrap();
    undo(&world, &[], 0);
    assert_eq!(world.read("outside"), "new\n");
}

#[test]
fn a_path_that_is_now_forbidden_is_neither_shown_nor_restored() {
    let world = world("");
    agent(&world, "echo private > a.txt");
    world.configure("workspace.forbidden_paths = ['a.txt']");
    assert!(
        !world
            .tollgate(&["changes", &newest(&world)])
            .stdout
            .contains("private")
    );
    assert!(undo(&world, &["--force"], 1).contains("forbidden"));
    assert_eq!(world.read("ws/a.txt"), "private\n");
}

#[test]
fn a_diff_shows_no_secret_even_of_a_file_that_is_gone() {
    let world = world("");
    world.write("ws/.env", "API_KEY=kq83hd72msl0v9x2\nDB_PASSWORD=pw71\n");
    world.call("file_delete", serde_json::json!({ "path": ".env" }));
    let diff = world.tollgate(&["changes", &newest(&world)]).stdout;
    assert!(
        diff.contains("-API_KEY=") && !diff.contains("kq83") && !diff.contains("pw71"),
        "{diff}"
    );
}

#[test]
#[ignore = "needs git"]
fn a_reverted_hook_never_comes_back() {
    let world = world("");
    person(&world, "git init -q");
    let hook = world.path("ws/.git/hooks/pre-commit");
    agent(&world, "echo planted > .git/hooks/pre-commit; echo 1 > b");
    assert!(!hook.exists() && !changes(&world)[0].to_string().contains("pre-commit"));
    // A checkpoint that is taken before a late revert holds the hook, as this one does.
    fs::write(&hook, "planted\n").unwrap();
    agent(&world, "rm -r .git");
    assert!(undo(&world, &["--force"], 1).contains("unapproved"));
    assert!(!hook.exists() && world.path("ws/.git/HEAD").exists());
}
