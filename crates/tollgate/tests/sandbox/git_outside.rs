//! A workspace whose repository lies outside it.

use serde_json::json;

use super::git_guard::{init, reverted};
use super::rig::{MODES, Rig, SECRET, assert_has};

under_each_backend!(
    a_linked_work_tree_works_with_no_setting needs "needs git",
    a_linked_work_tree_opens_no_other_and_gains_no_hook needs "needs git",
    a_token_in_the_shared_config_stays_secret needs "needs git",
    a_hidden_work_tree_is_not_pruned needs "needs git",
    a_forbidden_file_is_not_reported_as_changed needs "needs git",
    a_gitfile_that_is_not_confirmed_opens_nothing needs "needs git",
    a_submodule_works_with_no_setting needs "needs git",
    a_folder_of_a_larger_repository_gets_no_wrong_answer needs "needs git",
);

const WORK: &str =
    "git status -s && git diff --name-only && git commit -qam two && git log --format=%s";

/// Moves the repository to `main`, and makes the workspace a linked work tree of it.
fn link(rig: &Rig) {
    init(rig);
    rig.bash("cd ..; mv ws main; git -C main worktree add -q ../ws; echo more >> ws/a.txt");
}

fn a_linked_work_tree_works_with_no_setting(rig: Rig) {
    link(&rig);
    assert_eq!(
        rig.output("reader", "git status -s && git log --format=%s"),
        " M a.txt\none\n"
    );
    assert_eq!(rig.output("writer", WORK), " M a.txt\na.txt\ntwo\none\n");
    rig.output(
        "writer",
        "git switch -qc other HEAD~ && git cherry-pick ws && echo x > a.txt && git stash -q",
    );
    assert_eq!(
        rig.bash("git status"),
        "On branch other\nnothing to commit, working tree clean\n"
    );

    let more = "git stash pop -q && git commit -qam three && git branch -qD ws && \
        git branch -m last && \
        git config user.name B && git remote add web https://example.org/x && git gc -q";
    let reply = rig.run("writer", more);
    assert_eq!(
        (
            reply["ok"].as_bool(),
            reply["stderr"].as_str().unwrap_or_default()
        ),
        (Some(true), ""),
        "{reply}"
    );
    assert_eq!(
        rig.bash("git -C ../main config user.name; git branch --show-current"),
        "B\nlast\n"
    );
}

fn a_linked_work_tree_opens_no_other_and_gains_no_hook(rig: Rig) {
    link(&rig);
    rig.write("main/untracked", SECRET);
    rig.refuses(
        "writer",
        &[
            "cat ../main/untracked",
            "echo x > ../main/a.txt",
            "git -C ../main commit -am wrong",
        ],
    );
    for mode in MODES {
        let reply = rig.run(mode, "git -C ../main status -s");
        assert_has(&reply["stderr"], "sandbox.read_paths");
    }
    for script in [
        "plant ../main/.git/hooks/pre-commit",
        "git config core.pager x",
        "echo 'gitdir: /tmp/elsewhere' > .git",
        "echo $PWD/fake > ../main/.git/worktrees/ws/commondir",
        "git config -f ../main/.git/worktrees/ws/config.worktree core.pager x",
    ] {
        reverted(&rig, script);
        assert_eq!(
            rig.output(
                "reader",
                "git log --format=%s main && ! git config core.pager"
            ),
            "one\n"
        );
    }
    assert!(!rig.path("main/.git/hooks/pre-commit").exists());

    rig.set("sandbox.read_paths = ['../main']");
    assert_eq!(
        rig.output("reader", "git -C ../main status -s"),
        "?? untracked\n"
    );
}

fn a_token_in_the_shared_config_stays_secret(rig: Rig) {
    link(&rig);
    rig.bash(&format!(
        "git remote add origin https://me:{SECRET}@example.org/x"
    ));
    let reversed = rig.output("reader", "git remote -v | rev");
    let listed =
        reversed.chars().rev().collect::<String>() + &rig.output("writer", "git remote -v");
    assert!(
        listed.contains("@example.org/x") && !listed.contains(SECRET),
        "{listed}"
    );
}

fn a_forbidden_file_is_not_reported_as_changed(rig: Rig) {
    rig.write("ws/docs/notes", SECRET);
    rig.write("ws/docs/vault/key", SECRET);
    init(&rig);
    rig.set("workspace.forbidden_paths = ['docs/notes', 'docs/vault']");
    // With other times than the index has, git wants to read them.
    rig.bash("echo more >> a.txt; touch -d yesterday docs/notes docs/vault/key");
    let line = json!({ "tool": "shell_exec",
        "args": { "command": "git status -s && git diff --name-only" } });
    let reply = rig.session(&[line]).remove(0);
    assert_eq!(reply["value"], " M a.txt\na.txt\n", "{reply}");

    // A writer has the real index, so it is told.
    assert_has(
        &rig.run("writer", "git status -s")["stderr"],
        "workspace.forbidden_paths",
    );
}

fn a_hidden_work_tree_is_not_pruned(rig: Rig) {
    init(&rig);
    rig.bash("git worktree add -q ../side; git worktree add -q ../gone; rm -r ../gone");
    assert_eq!(
        rig.output("reader", "git worktree list | grep -c prunable"),
        "1\n"
    );
    rig.refuses(
        "writer",
        &["git -C ../side commit -am wrong", "cat ../side/a.txt"],
    );
    rig.output("writer", "git worktree prune");
    assert_eq!(
        rig.bash("ls .git/worktrees; git -C ../side status -s"),
        "side\n"
    );
}

fn a_gitfile_that_is_not_confirmed_opens_nothing(rig: Rig) {
    link(&rig);
    rig.bash("git worktree add -q ../third");
    for target in ["main/.git", "main/.git/worktrees/third"] {
        rig.write("ws/.git", format!("gitdir: ../{target}\n"));
        for mode in MODES {
            assert_has(&rig.run(mode, "git log")["error"], "does not point back");
            rig.refuses(mode, &["cat ../main/.git/config"]);
        }
    }
}

fn a_submodule_works_with_no_setting(rig: Rig) {
    init(&rig);
    rig.bash(
        "cd ..; mv ws lib; git init -q ws; cd ws; git -c protocol.file.allow=always submodule -q \
         add ../lib; \
         echo more >> lib/a.txt; ln -s lib/script.sh script.sh",
    );
    rig.set("workspace.root = '@ROOT@/ws/lib'");
    assert_eq!(rig.output("writer", WORK), " M a.txt\na.txt\ntwo\none\n");
    rig.output("writer", "git config user.name B");
    reverted(&rig, "plant ../.git/modules/lib/hooks/pre-commit");
    rig.refuses("writer", &["cat ../.git/config", "cat ../.gitmodules"]);
}

fn a_folder_of_a_larger_repository_gets_no_wrong_answer(rig: Rig) {
    rig.write("ws/part/b.txt", "b\n");
    rig.write("ws/other/c.txt", "c\n");
    init(&rig);
    rig.bash(
        "echo more >> part/b.txt; ln -s part/script.sh script.sh; \
        git config core.hooksPath part/hooks",
    );
    let root = "workspace.root = '@ROOT@/ws/part'";
    for settings in ["", "sandbox.write_paths = ['../.git']"] {
        rig.set(&format!("{root}\n{settings}"));
        assert_has(
            &rig.run("reader", "git status -s")["error"],
            "sandbox.read_paths",
        );
        assert_has(
            &rig.run("writer", "git commit -qam wrong")["error"],
            "sandbox.write_paths",
        );
    }
    reverted(&rig, "plant hooks/pre-commit");

    rig.set(&format!("{root}\nsandbox.read_paths = ['..']"));
    assert_eq!(rig.output("reader", "git status -s"), " M b.txt\n");
    assert_has(
        &rig.run("writer", "git commit -qam two")["error"],
        "sandbox.write_paths",
    );
    rig.set(&format!(
        "{root}\nsandbox.read_paths = ['..']\nsandbox.write_paths = ['../.git']"
    ));
    rig.output("writer", "git commit -qam two");
    assert_eq!(
        rig.bash("git show --format=%s --name-status"),
        "two\n\nM\tpart/b.txt\n"
    );
}
