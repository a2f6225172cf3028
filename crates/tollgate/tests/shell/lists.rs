//! The settings of `[shell]`, and the path settings as a command meets them.

use crate::{UNASKED, expect, world};

#[test]
fn a_forbidden_prefix_is_found_behind_options_and_wrappers() {
    let world = world(&format!(
        "{UNASKED}shell.forbidden_commands = ['git push', 'npm publish', \
         'git reset --hard', 'git clean -fd']"
    ));
    let blocked = [
        "git push",
        "git 'pu'sh origin",
        "/usr/bin/git -C src -c user.name=a --no-pager --git-dir .git push",
        "env git push",
        "git {push,origin}",
        "npm --silent --registry x publish",
        "git reset HEAD --hard",
        "git clean -d -xf",
    ];
    expect(&world, &blocked, "block 4", "shell.forbidden_commands");
    let passed = [
        "git commit -m push",
        "git log push",
        "git stash push",
        "git reset --soft",
        "git clean -n",
    ];
    expect(&world, &passed, "allow", "");
    let unsure = [
        "git \"$verb\"",
        "echo push | xargs git",
        "git pus?",
        "git -C $d status",
    ];
    expect(&world, &unsure, "ask 4", "may make this \"git push\"");
}

#[test]
fn forbidden_commands_add_to_the_defaults_and_one_is_lifted_by_name() {
    let with = |lists: &str| {
        world(&format!(
            "{UNASKED}[shell]\nunlisted_commands = 'allow'\n{lists}"
        ))
    };
    for lists in [
        "forbidden_commands = []",
        "forbidden_commands = ['git push']",
    ] {
        expect(
            &with(lists),
            &["sudo ls", "rm a.txt", "systemctl reboot"],
            "block 4",
            "shell.lift_forbidden",
        );
    }
    let lifted = with(
        "lift_forbidden = ['rm', 'curl', 'systemctl reboot']\n\
         forbidden_commands = ['rm -r', 'curl']",
    );
    expect(&lifted, &["rm a.txt", "systemctl reboot"], "allow", "");
    expect(
        &lifted,
        &["rm -rf src", "curl a.test", "sudo ls", "systemctl halt"],
        "block 4",
        "forbidden_commands",
    );
}

#[test]
fn an_allowed_prefix_allows_no_more_than_it_says() {
    let world = world(&format!(
        "{UNASKED}shell.allowed_commands = ['git status', 'ls', './build.sh']"
    ));
    expect(
        &world,
        &[
            "git status -s",
            "git -C src status",
            "/bin/ls",
            "./build.sh all",
        ],
        "allow",
        "",
    );
    let asked = [
        "git",
        "git statusx",
        "git $x",
        "git log status",
        "./git status",
        "env ls",
        "build.sh",
        "cat a.txt",
    ];
    expect(&world, &asked, "ask 4", "is not in shell.allowed_commands");
}

#[test]
fn also_allowed_adds_to_the_default_and_forbidden_still_wins() {
    let world = world(&format!(
        "{UNASKED}shell.also_allowed = ['terraform plan', 'rm']"
    ));
    expect(&world, &["terraform plan | head"], "allow", "");
    expect(&world, &["terraform apply"], "ask 4", "\"terraform apply\"");
    expect(&world, &["rm a.txt"], "block 4", "\"rm\"");
}

#[test]
fn a_listed_program_that_is_no_known_reader_is_still_medium_risk() {
    expect(
        &world("shell.also_allowed = ['terraform', './ls']"),
        &["terraform plan", "./ls"],
        "ask 2",
        "medium",
    );
}

#[test]
fn a_refusal_says_what_would_work() {
    let world = world(UNASKED);
    expect(
        &world,
        &["./run.sh"],
        "ask 4",
        "to allow a command, add it to shell.also_allowed",
    );
    expect(&world, &["ls > /var/tmp/list"], "block 4", "$TMPDIR");
    expect(&world, &["xargs -P $(nproc) ls"], "ask 4", "double quotes");
}

#[test]
fn a_bad_setting_stops_start_up_and_is_named() {
    for (config, named) in [
        (
            "shell.forbidden_commands = ['git push *']",
            "shell.forbidden_commands",
        ),
        ("shell.allowed_commands = [' ']", "shell.allowed_commands"),
        ("shell.timeout_secs = 0", "shell.timeout_secs"),
        ("shell.unlisted_commands = 'deny'", "block"),
        ("shell.alowed_commands = []", "allowed_commands"),
    ] {
        let done = world(config).tollgate(&["check", "--", "ls"]);
        assert!(
            done.status == Some(2) && done.stderr.contains(named),
            "{config}: {done:?}"
        );
    }
}

#[test]
fn forbidden_paths_hold_when_the_workspace_is_no_boundary() {
    let world = world("workspace.workspace_only = false");
    expect(
        &world,
        &["cat ../outside/secret.txt", "cd ~ && ls", "ls /"],
        "allow",
        "",
    );
    let blocked = [
        "cd / && cat etc/passwd",
        "cd; cat .ssh/id_test",
        "cd ~/x/.. && ls .ssh",
        "cat ~/.ssh/$key",
    ];
    expect(&world, &blocked, "block 4", "workspace.forbidden_paths");
    expect(
        &world,
        &["cat < /dev/tcp/127.0.0.1/9"],
        "ask 2",
        "opens a network connection",
    );
}

#[test]
fn a_path_granted_for_reading_cannot_be_written() {
    let world = world(&format!("{UNASKED}sandbox.read_paths = ['@ROOT@/outside']"));
    expect(
        &world,
        &["cat ../outside/secret.txt", "cp ../outside/secret.txt ."],
        "allow",
        "",
    );
    let blocked = [
        "cp a.txt ../outside",
        "sed -i s/a/b/ away/secret.txt",
        "echo x > away/b",
        "gzip away/b",
        "tar cf away/b src",
    ];
    expect(&world, &blocked, "block 4", "workspace.workspace_only");
}

#[test]
fn a_write_to_what_git_runs_is_asked_about_under_any_setting() {
    let world = world(&format!("{UNASKED}shell.unlisted_commands = 'allow'"));
    expect(
        &world,
        &[
            "echo x > .git/hooks/pre-commit",
            "cd .git && cp ../a.txt config",
        ],
        "ask 4",
        "what git runs",
    );
    let stored = [
        "git config core.fsmonitor ./x",
        "git -C src config set --local alias.a '!x'",
        "git config a.b \"$x\"",
    ];
    expect(&world, &stored, "ask 4", "what git runs");
    let harmless = [
        "git config user.name A",
        "git config core.pager",
        "git config -f .gitmodules a.b c",
    ];
    expect(&world, &harmless, "allow", "");
    expect(
        &world,
        &["cat .git/config", "echo x >> .gitignore"],
        "allow",
        "",
    );
}

#[test]
fn a_forbidden_entry_covers_versioned_names_and_shortened_options() {
    let world = world(&format!(
        "{UNASKED}shell.forbidden_commands = ['pip install', 'python3', 'git reset --hard', 'sha']"
    ));
    expect(
        &world,
        &["pip3 install x", "python3.11 -c 1", "git reset --har"],
        "block 4",
        "shell.forbidden_commands",
    );
    expect(
        &world,
        &["pip3 list", "sha256sum a.txt", "git reset -- a.txt"],
        "allow",
        "",
    );
}

#[test]
fn a_link_from_the_workspace_to_a_system_program_can_be_looked_at() {
    let world = world(UNASKED);
    std::os::unix::fs::symlink("/usr/bin/env", world.path("ws/python")).unwrap();
    expect(
        &world,
        &[
            "ls -l python",
            "test -x src/../python && readlink @ROOT@/ws/python",
        ],
        "allow",
        "",
    );
    expect(
        &world,
        &["cp a.txt python", "cp a.txt /usr/bin/env", "ls away"],
        "block 4",
        "workspace.workspace_only",
    );
}
