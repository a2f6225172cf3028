//! An undo leaves a repository whole, whatever a person has done in it since.

use super::rig::{agent, assert_tree, person, tree, undo, world};
use crate::common::World;

const INIT: &str = "git init -q; echo job.sh > .gitignore";
const COMMIT: &str = "git add -A; git -c user.name=A -c user.email=a@example.org commit -qm next";

fn repository() -> World {
    let world = world("");
    person(&world, &format!("{INIT}; {COMMIT}"));
    world
}

#[test]
#[ignore = "needs git"]
fn later_work_keeps_the_objects_that_it_needs() {
    let commit = format!("echo 1 > b; {COMMIT}");
    let later_commit = format!("echo 2 > c; {COMMIT}");
    for (agents, persons) in [
        (commit.as_str(), later_commit.as_str()),
        (&commit, "git branch objects"),
        ("echo 1 > b; git add b", COMMIT),
    ] {
        for args in [&["undo"][..], &["undo", "--force"]] {
            let world = repository();
            agent(&world, agents);
            person(&world, persons);
            let said = world.tollgate(args).stdout;
            assert!(said.contains("objects are kept"), "{said}");
            assert!(!world.path("ws/b").exists());
            person(&world, "git fsck --no-dangling");
        }
    }
}

#[test]
#[ignore = "needs git"]
fn a_new_repository_that_has_been_used_stays_whole() {
    let world = world("");
    agent(&world, &format!("{INIT}; {COMMIT}"));
    person(&world, "git branch mine");
    assert!(undo(&world, &[], 1).contains("left alone: .git (the repository has been used"));
    person(
        &world,
        "git --git-dir=.git fsck; git cat-file -e mine:a.txt",
    );
}

#[test]
#[ignore = "needs git"]
fn a_look_at_the_status_is_no_edit_but_staging_is() {
    let world = repository();
    let before = tree(&world);
    agent(&world, &format!("echo 1 > a.txt; {COMMIT}"));
    let index = || std::fs::read(world.path("ws/.git/index")).unwrap();
    let agents = index();
    person(&world, "touch -t 200101010000 a.txt; git status -s");
    assert_ne!(index(), agents);
    undo(&world, &[], 0);
    assert_tree(&world, &before, "after git status");

    agent(&world, "echo 1 > a.txt; git add a.txt");
    person(&world, "echo 1 > mine; git add mine");
    assert!(undo(&world, &[], 1).contains("left alone: .git/index"));
    person(&world, "git fsck");
}
