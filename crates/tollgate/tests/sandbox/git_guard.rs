//! No hook, and no setting that runs a program, outlasts a command. Harmless changes do.

use std::fs;
use std::io::Write;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::rig::{Rig, assert_has, eventually};

under_each_backend!(
    everyday_git_works needs "needs git",
    hooks_are_reverted_in_any_repository needs "needs git",
    settings_that_run_programs_are_reverted needs "needs git",
    the_users_own_hooks_and_settings_come_back needs "needs git",
    git_cannot_be_led_to_other_files needs "needs git",
    files_that_git_is_already_led_to_are_guarded needs "needs git",
    a_moved_or_copied_repository_keeps_the_users_hooks needs "needs git",
    a_paused_rebase_gains_no_commands needs "needs git",
    modes_hide_nothing,
    nothing_outside_is_touched,
    a_change_by_the_user_meanwhile_is_backed_up,
    a_second_command_does_not_adopt_what_the_first_planted,
    a_killed_runtime_leaves_no_hook,
    the_next_start_reverts_if_the_watchdog_died_too,
);

const PLANT: &str =
    "plant() { mkdir -p $(dirname $1); printf '#!/bin/sh\\n: planted\\n' > $1; chmod +x $1; }\n";
const WAIT: &str = "touch started; while [ ! -e go ]; do sleep 0.02; done\n";

pub fn init(rig: &Rig) {
    rig.write(
        "home/.gitconfig",
        "[user]\nname = A\nemail = a@example.org\n[init]\ndefaultBranch = main\n",
    );
    rig.bash("git init -q; echo script.sh > .gitignore; git add .; git commit -qm one");
}

/// Runs a writer that must have something reverted, and returns the summary.
#[track_caller]
pub fn reverted(rig: &Rig, script: &str) -> Value {
    let reply = rig.run("writer", &format!("set -e\n{PLANT}{script}"));
    assert_has(&reply["error"], "the command ran, but");
    assert_has(&reply["error"], "reverted:");
    assert!(!reply["error"].to_string().contains("could not"), "{reply}");
    reply["error"].clone()
}

fn planted(rig: &Rig) -> String {
    rig.bash("grep -rl planted . --exclude=script.sh || true")
}

fn start(rig: &Rig, script: &str) -> Child {
    let request = rig.request("writer", &format!("{PLANT}{script}"));
    let mut runtime = rig.runtime(&["--json", "call"]).spawn().unwrap();
    writeln!(runtime.stdin.take().unwrap(), "{request}").unwrap();
    eventually("the command starts", || rig.path("ws/started").exists());
    runtime
}

fn release(rig: &Rig, runtime: Child) -> Value {
    rig.write("ws/go", "");
    serde_json::from_slice(&runtime.wait_with_output().unwrap().stdout).unwrap()
}

fn everyday_git_works(rig: Rig) {
    init(&rig);
    for script in [
        "git config user.name B && git config alias.st 'status -s' && git config pull.rebase true",
        "git init -q --bare up.git && git remote add origin ./up.git && git branch -m trunk",
        "git push -qu origin trunk && git remote rename origin up && \
         git remote add web https://example.org/x",
        "git clone -q -b trunk up.git clone && git clone -q --depth 1 -b trunk file://$PWD/up.git \
         shallow",
        "git -c protocol.file.allow=always submodule -q add -b trunk $PWD/up.git sub && \
         git commit -qm sub",
        "mkdir lib && git mv sub lib/sub && git commit -qm moved",
        "git worktree add -q side && git -C side sparse-checkout set src && \
         git worktree move side there",
        "git submodule -q deinit lib/sub && git submodule -q update --init && git gc -q",
        "rm -rf clone/.git && git init -q clone && chmod -R go-rwx .",
    ] {
        rig.output("writer", script);
    }
    assert_eq!(
        rig.bash("git config user.name; git config branch.trunk.remote"),
        "B\nup\n"
    );
    assert_eq!(
        rig.bash("git -C lib/sub log --format=%s; git -C there branch --show-current"),
        "one\nside\n"
    );
}

fn hooks_are_reverted_in_any_repository(rig: Rig) {
    init(&rig);
    rig.bash("git init -q old/er; git init -q --bare bare; echo '*' > old/.gitignore");
    for script in [
        "plant .git/hooks/pre-commit",
        "plant .git/hooks/pre-commit.d/one",
        "plant old/er/.git/hooks/post-checkout",
        "plant bare/hooks/update",
        "git init -q new/deep; plant new/deep/.git/hooks/pre-push",
        "git clone -q --bare . copy; plant copy/hooks/update",
        "git init -q --separate-git-dir store apart; plant store/hooks/pre-commit",
        "git init -q .git/modules/a/b --bare; plant .git/modules/a/b/hooks/pre-commit",
        "plant unfinished/.git/hooks/pre-commit",
        "mv bare/HEAD bare/away; plant bare/hooks/update",
        "git init -q $TMPDIR/r; plant $TMPDIR/r/.git/hooks/pre-commit; mv $TMPDIR/r $'odd\\xff'",
    ] {
        assert_has(&reverted(&rig, script), "the new hook");
        assert_eq!(planted(&rig), "", "{script}");
    }
    let failed = rig.run(
        "writer",
        &format!("{PLANT}plant .git/hooks/pre-commit; kill -9 $$"),
    );
    assert_has(&failed["error"], "status 137, but");
    reverted(&rig, "mv .git/hooks/pre-push.sample .git/hooks/pre-push");
    reverted(
        &rig,
        "head -c 5000000 /dev/zero > .git/hooks/pre-commit; mkfifo .git/hooks/update",
    );
    assert_eq!(
        rig.bash("ls .git/hooks | grep -v sample$"),
        "pre-commit.d\n"
    );
}

fn settings_that_run_programs_are_reverted(rig: Rig) {
    init(&rig);
    let before = rig.read("ws/.git/config");
    for change in [
        "git config core.fsmonitor planted",
        "git config alias.x '!planted'",
        "git config alias.x 'rebase -x planted'",
        "git config alias.x 'log --ou\"tput\"=planted'",
        "git config filter.x.clean planted",
        "git config diff.x.textconv planted",
        "git config include.path planted",
        "git config core.worktree /planted",
        "git config remote.x.url 'ext::planted'",
        "git config url.ext::planted.insteadOf https://",
        "git config submodule.x.update '!planted'",
        "git config future.key planted",
        "printf '[CORE] PaGeR = planted' >> .git/config",
        "printf '[user]\\nname = a ; \\\\\\n[core]\\r\\npager=planted' > .git/config.worktree",
        "printf '[core \"\\0\"]\\npager = planted' >> .git/config",
        "printf '[core]\\npager = planted\\n!' >> .git/config",
    ] {
        reverted(&rig, change);
        assert_eq!(
            (planted(&rig).as_str(), &rig.read("ws/.git/config")),
            ("", &before),
            "{change}"
        );
    }
    let summary = reverted(
        &rig,
        "git config core.pager planted; git config user.name 'B \"#\" C'",
    );
    assert_has(&summary, "core.pager");
    assert_has(&summary, "git config KEY VALUE");
    assert_eq!(
        rig.bash("git config user.name; ! git config core.pager"),
        "B \"#\" C\n"
    );
}

fn the_users_own_hooks_and_settings_come_back(rig: Rig) {
    init(&rig);
    rig.write_program("ws/.git/hooks/pre-commit", "mine");
    rig.write("ws/.git/hooks/pre-push", "switched off");
    rig.bash("git config core.pager 'less \"-R\"'; git config branch.main.mergeOptions --no-ff");
    rig.output("writer", "git branch -m trunk; git config user.name B");
    for script in [
        "plant .git/hooks/pre-commit",
        "chmod +x .git/hooks/pre-push",
        "rm -r .git/hooks",
        "rm -r .git/hooks; ln -s .. .git/hooks",
        "ln .git/hooks/pre-commit alias; echo more >> alias; rm alias",
        "git config core.pager planted; git config user.name C",
    ] {
        reverted(&rig, script);
        let state = "cd .git/hooks; cat pre-commit; test -x pre-commit -a ! -x pre-push; \
            git config core.pager";
        assert_eq!(rig.bash(state), "mineless \"-R\"\n", "{script}");
    }
    assert_eq!(
        rig.bash("git config user.name; git config branch.trunk.mergeOptions"),
        "C\n--no-ff\n"
    );
}

fn git_cannot_be_led_to_other_files(rig: Rig) {
    init(&rig);
    rig.write_program("ws/hooks/pre-commit", "an ordinary file");
    for script in [
        "git config core.hooksPath hooks",
        "ln -s ../../hooks/pre-commit .git/hooks/pre-commit",
        "mv .git/hooks .git/old; ln -s ../hooks .git/hooks",
        "echo .. > .git/commondir",
        "mv .git/config moved; ln -s ../moved .git/config",
        "mkdir -p sub; echo 'gitdir: /tmp/elsewhere' > sub/.git",
        "mkdir -p sub; ln -s /tmp/elsewhere sub/.git",
    ] {
        reverted(&rig, script);
        let state = "git commit -q --allow-empty -m x; find .git sub -type l -o -name commondir \
            -o -path sub/.git || :";
        assert_eq!(rig.bash(state), "", "{script}");
        assert_eq!(rig.read("ws/hooks/pre-commit"), "an ordinary file");
    }
}

fn files_that_git_is_already_led_to_are_guarded(rig: Rig) {
    init(&rig);
    rig.write_program("ws/tools/check", "mine");
    rig.bash(
        "ln -s ../../tools/check .git/hooks/pre-push; git config include.path ../shared; \
         git config core.hooksPath scripts; git config --global core.hooksPath .husky/_",
    );
    rig.output(
        "writer",
        "mkdir scripts; echo x > scripts/build; echo x > tools/other; \
         git config -f shared user.name B",
    );
    for script in [
        "plant scripts/pre-commit",
        "plant .husky/pre-commit",
        "plant tools/check",
        "rm .git/hooks/pre-push; plant tools/check",
        "git config -f shared core.pager planted",
    ] {
        reverted(&rig, script);
        assert_eq!(
            (
                planted(&rig).as_str(),
                rig.read("ws/.git/hooks/pre-push").as_str()
            ),
            ("", "mine"),
            "{script}"
        );
    }

    rig.bash("mkdir -p almost/objects almost/refs; git init -q --bare bare");
    let write =
        |path: &str| json!({ "tool": "file_write", "args": { "path": path, "content": "x" } });
    let protected = [
        "scripts/pre-commit",
        "tools/check",
        "shared",
        "bare/hooks/update",
        "bare/config",
        "almost/HEAD",
    ];
    for reply in rig.session(&protected.map(write)) {
        assert_has(&reply["error"], "what git runs");
    }
    for reply in rig.session(&["scripts/build", "src/hooks/use.js", "config", "HEAD"].map(write)) {
        assert_eq!(reply["ok"], true, "{reply}");
    }
}

fn a_moved_or_copied_repository_keeps_the_users_hooks(rig: Rig) {
    rig.bash(
        "git init -q one; git -C one config core.pager less; \
        git -C one config core.hooksPath .githooks",
    );
    rig.write_program("ws/one/.githooks/pre-commit", "mine");
    rig.write_program("ws/one/.git/hooks/pre-push", "mine");
    rig.output(
        "writer",
        "mv one two; cp -r two three; git -C three config user.name B",
    );
    reverted(
        &rig,
        "mv two four; plant four/.githooks/pre-commit; cp -r three five; \
         plant five/.git/hooks/update",
    );
    assert_eq!(planted(&rig), "");
    for name in ["three", "four", "five"] {
        let state = format!(
            "cd {name}; cat .githooks/pre-commit .git/hooks/pre-push; git config core.pager"
        );
        assert_eq!(rig.bash(&state), "minemineless\n");
    }
}

fn a_paused_rebase_gains_no_commands(rig: Rig) {
    init(&rig);
    rig.bash(
        "git commit -q --allow-empty -m two; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi \
         -x 'echo mine' HEAD~",
    );
    reverted(
        &rig,
        "cd .git/rebase-merge; echo ' x echo planted' >> git-rebase-todo; \
         echo a/planted > strategy",
    );
    assert_eq!(planted(&rig), "");
    assert_eq!(rig.bash("git rebase --continue | grep -x mine"), "mine\n");
}

fn modes_hide_nothing(rig: Rig) {
    reverted(
        &rig,
        "plant a/b/.git/hooks/pre-commit; chmod 111 a/b/.git/hooks/* a/b/.git/hooks a/b/.git a/b; \
         chmod 0 a",
    );
    assert_eq!(
        rig.bash("stat -c %a a; chmod -R u+rwx a; ls a/b/.git/hooks"),
        "0\n"
    );
}

fn nothing_outside_is_touched(rig: Rig) {
    rig.write("ws/.git/hooks/secret.txt", "mine");
    rig.write("outside/hooks/pre-commit", "theirs");
    let before = rig.bash("cd ../outside; grep -r . | sort");
    reverted(
        &rig,
        "rm -r .git/hooks; ln -s ../../outside .git/hooks; mkdir sub; ln -s ../../outside sub/.git",
    );
    assert_eq!(rig.bash("cd ../outside; grep -r . | sort"), before);
    assert_eq!(rig.read("ws/.git/hooks/secret.txt"), "mine");
}

fn a_change_by_the_user_meanwhile_is_backed_up(rig: Rig) {
    let runtime = start(&rig, WAIT);
    rig.bash("mkdir -p .git/hooks; echo mine > .git/hooks/pre-commit");
    let reply = release(&rig, runtime);
    let folder = reply["error"]
        .as_str()
        .unwrap()
        .split("a copy in \"")
        .nth(1)
        .unwrap()
        .trim_end_matches('"');
    assert_eq!(
        fs::read_to_string(format!("{folder}/.git/hooks/pre-commit")).unwrap(),
        "mine\n"
    );

    // Between commands, the user's changes are simply the user's.
    rig.bash("echo mine > .git/hooks/pre-commit");
    rig.output("writer", "true");
    assert_eq!(rig.read("ws/.git/hooks/pre-commit"), "mine\n");
}

fn a_second_command_does_not_adopt_what_the_first_planted(rig: Rig) {
    let first = start(
        &rig,
        &format!("plant .git/hooks/pre-commit; {}; exit", WAIT.trim_end()),
    );
    fs::remove_file(rig.path("ws/started")).unwrap();
    // Its scope differs from the first one's, as that of a second work tree would.
    rig.set("sandbox.write_paths = ['../outside']");
    let second = start(
        &rig,
        "touch started; while [ ! -e later ]; do sleep 0.02; done",
    );
    assert_has(&release(&rig, first)["error"], "reverted");
    rig.write("ws/later", "");
    assert_eq!(release(&rig, second)["ok"], true);
    assert_eq!(planted(&rig), "");
}

fn a_killed_runtime_leaves_no_hook(rig: Rig) {
    let mut runtime = start(&rig, &format!("plant .git/hooks/pre-commit; {WAIT}"));
    runtime.kill().unwrap();
    runtime.wait().unwrap();
    eventually("the hook is reverted", || {
        !rig.path("ws/.git/hooks/pre-commit").exists()
    });
    assert_has(
        &rig.run("writer", "true")["stderr"],
        "an earlier command was cut off",
    );
}

fn the_next_start_reverts_if_the_watchdog_died_too(rig: Rig) {
    let mut runtime = start(&rig, &format!("plant .git/hooks/pre-commit; {WAIT}"));
    kill_process(watchdog_of(&runtime), Signal::KILL).unwrap();
    runtime.kill().unwrap();
    runtime.wait().unwrap();
    assert!(rig.path("ws/.git/hooks/pre-commit").exists());
    rig.output("reader", "test ! -e .git/hooks/pre-commit");
}

fn watchdog_of(runtime: &Child) -> Pid {
    let parent = format!("PPid:\t{}\n", runtime.id());
    let is_watchdog = |pid: &i32| {
        let read = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
        read("status").contains(&parent) && read("cmdline").contains("--git-watchdog")
    };
    let mut pids = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    Pid::from_raw(pids.find(is_watchdog).unwrap()).unwrap()
}
