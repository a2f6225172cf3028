//! What a command can read and write.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use super::rig::{MODES, Rig, SECRET, assert_has};

under_each_backend!(
    nothing_outside_is_read_or_written,
    a_reader_changes_nothing,
    a_reader_never_runs_a_program_from_the_workspace,
    only_listed_files_of_etc_are_readable,
    granted_paths_open_as_far_as_granted,
    a_reader_works_around_forbidden_paths,
    without_workspace_only_the_rest_is_readable,
    the_runtimes_own_files_stay_closed_in_a_granted_folder,
    the_private_folder_goes_whatever_is_in_it,
    a_workspace_inside_a_readable_folder_stays_writable,
);

under_namespaces!(
    mounts_keep_forbidden_paths_from_a_writer,
    a_hidden_folder_is_not_committed_as_deleted,
    shared_memory_is_private,
);

fn nothing_outside_is_read_or_written(rig: Rig) {
    rig.add_probe();
    symlink("../outside", rig.path("ws/away")).unwrap();
    for mode in MODES {
        #[rustfmt::skip]
        rig.refuses(mode, &[
            "cat ../outside/secret.txt", "cat away/secret.txt", "cat ~/.ssh/id_test",
            "cat ../config.toml",
            "ls ../outside", "ls ~/.ssh", "cat /proc/self/root@ROOT@/outside/secret.txt",
            "echo x > ../new", "echo x > ../outside/new", "echo x >> away/secret.txt",
            "mkdir ~/new", "echo x > ../tmp/new",
            "ln ../outside/secret.txt mine", "ln ../outside/secret.txt $TMPDIR/mine",
            "./probe rename away/secret.txt mine",
            "./probe truncate away/secret.txt", "./probe open-truncate away/secret.txt",
            "unlink away/secret.txt",
            "mknod $TMPDIR/device c 1 3",
        ]);
    }
    assert_eq!(rig.read("outside/secret.txt"), SECRET);
    let reply = rig.run("writer", "echo x > ../new");
    assert_has(&reply["error"], "sandbox.write_paths");
}

fn a_reader_changes_nothing(rig: Rig) {
    rig.add_probe();
    rig.set("sandbox.write_paths = ['../outside']");
    let state = || {
        fs::metadata(rig.path("ws/a.txt"))
            .map(|found| (found.mode(), found.mtime(), found.len()))
            .unwrap()
    };
    let before = state();
    #[rustfmt::skip]
    rig.refuses("reader", &[
        "echo x > a.txt", "echo x > new", "mkdir new", "unlink a.txt", "ln -s a.txt new",
        "mkfifo new", "mv a.txt $TMPDIR",
        "chmod 600 a.txt", "touch -d 2001-01-01 a.txt", "chown $(id -u) a.txt",
        "echo x > ../outside/new",
        "./probe truncate a.txt", "./probe open-truncate a.txt", "./probe xattr a.txt",
        "./probe fchmod a.txt",
        "./probe fchmodat2 a.txt", "./probe flags a.txt",
        "ln a.txt $TMPDIR/link && echo x >> $TMPDIR/link",
    ]);
    assert_eq!(state(), before);
    rig.output(
        "writer",
        "chmod 600 a.txt && touch -d 2001-01-01 a.txt && ./probe truncate a.txt",
    );
}

fn a_reader_never_runs_a_program_from_the_workspace(mut rig: Rig) {
    for name in ["ws/bin/cat", "ws/cat", "ws/bin/bwrap", "ws/bin/git"] {
        rig.write_program(name, "#!/bin/sh\necho planted; : > planted\n");
    }
    rig.write("home/.gitconfig", "[user]\nname = A\n");
    rig.variables
        .push(("PATH", "@ROOT@/ws/bin:.::/usr/bin:/bin".into()));
    assert_eq!(rig.output("reader", "cat a.txt"), "hello from a\n");
    assert!(!rig.path("ws/planted").exists());
    assert_eq!(rig.output("writer", "cat a.txt"), "planted\n");
}

fn only_listed_files_of_etc_are_readable(rig: Rig) {
    let manual = include_str!("../../../../docs/security.md");
    let script = "for f in /etc/* /etc/{fstab,shadow,profile,machine-id,environment,login.defs}; \
        do \
        [ -f $f -a ! -L $f ] && : 2>/dev/null < $f && echo ${f#/etc/}; done; true";
    for settings in [
        "",
        "workspace = { workspace_only = false, lift_forbidden = ['/etc', '/sys'] }\n\
         sandbox.network = true",
    ] {
        rig.set(settings);
        for mode in MODES {
            for name in rig
                .output(mode, script)
                .lines()
                .filter(|name| !name.starts_with("ld-musl"))
            {
                assert!(
                    manual.contains(&format!("`{name}`")),
                    "{mode} reads /etc/{name}"
                );
            }
            rig.output(mode, "grep -q root /etc/passwd");
        }
    }
    rig.set("workspace.forbidden_paths = ['/etc', '/etc/group']");
    rig.refuses("reader", &["cat /etc/group"]);
}

fn granted_paths_open_as_far_as_granted(rig: Rig) {
    rig.write("data/in.txt", "in\n");
    rig.write("data/keys/key", SECRET);
    rig.write("data/out/old", "");
    symlink("data", rig.path("shortcut")).unwrap();
    rig.set(
        "sandbox.read_paths = ['../shortcut', '../absent']\nsandbox.write_paths = ['../data/out']\n\
         workspace.forbidden_paths = ['../data/keys']",
    );
    assert_eq!(
        rig.output("reader", "cat ../shortcut/in.txt ../data/in.txt"),
        "in\nin\n"
    );
    rig.output("writer", "cp ../data/in.txt ../data/out/new");
    assert_eq!(rig.read("data/out/new"), "in\n");
    rig.refuses(
        "writer",
        &[
            "echo x >> ../data/in.txt",
            "cat ../data/keys/key",
            "ln ../data/in.txt mine",
        ],
    );
}

fn a_reader_works_around_forbidden_paths(rig: Rig) {
    for name in ["ws/.env", "ws/deep/er/key", "ws/vault/key"] {
        rig.write(name, SECRET);
    }
    rig.write("ws/deep/er/note", "hello too\n");
    symlink(".env", rig.path("ws/alias")).unwrap();
    rig.set("workspace.forbidden_paths = ['.env', 'deep/er/key', 'vault', 'absent']");
    assert_eq!(
        rig.output("reader", "grep -rsl '^hello' . | sort"),
        "./a.txt\n./deep/er/note\n"
    );
    rig.refuses(
        "reader",
        &[
            "cat .env",
            "cat alias",
            "cat deep/er/key",
            "cat vault/key",
            "grep -r 'canary[-]5' .",
        ],
    );
}

fn without_workspace_only_the_rest_is_readable(rig: Rig) {
    rig.write("other/note", "note\n");
    rig.set("workspace.workspace_only = false");
    for mode in MODES {
        assert_eq!(
            rig.output(
                mode,
                "cat ../other/note; echo x > $TMPDIR/x; echo x > /dev/null"
            ),
            "note\n"
        );
        rig.refuses(
            mode,
            &[
                "cat ~/.ssh/id_test",
                "cat ../config.toml",
                "echo x > ../other/new",
                "cat /etc/profile",
            ],
        );
    }
}

fn the_runtimes_own_files_stay_closed_in_a_granted_folder(rig: Rig) {
    rig.write("state/key", SECRET);
    rig.set("sandbox.read_paths = ['..']");
    for mode in MODES {
        rig.output(mode, "cat ../outside/secret.txt");
        rig.refuses(
            mode,
            &[
                "cat ../state/key",
                "cat ../config.toml",
                "cat ~/.ssh/id_test",
            ],
        );
    }
}

fn the_private_folder_goes_whatever_is_in_it(rig: Rig) {
    let script = "cd $TMPDIR && ln -s @ROOT@/outside link && deep=$(printf 'd/%.0s' {1..1500}) && \
        mkdir -p $deep shut/in \
        && (cd $deep && mkdir -p $deep) && chmod 0 shut/in shut .";
    rig.output("writer", script);
    assert_eq!(fs::read_dir(rig.path("tmp")).unwrap().count(), 0);
    assert_eq!(rig.read("outside/secret.txt"), SECRET);
    let twice = vec![rig.request("writer", "mkdir -p $TMPDIR/a/b && chmod 0 $TMPDIR"); 2];
    for reply in rig.session(&twice) {
        assert!(reply["ok"] == true && reply["value"] == "", "{reply}");
    }
}

fn a_workspace_inside_a_readable_folder_stays_writable(mut rig: Rig) {
    rig.variables.push(("JAVA_HOME", "@ROOT@/tools".into()));
    rig.write(
        "tools/project/script.sh",
        "touch new && ! touch ../new && ls ..",
    );
    rig.set("workspace.root = 'tools/project'");
    assert_eq!(rig.output("writer", ""), "project\n");
}

#[test]
fn landlock_asks_about_a_writer_that_could_create_a_forbidden_path() {
    let rig = Rig::new("landlock");
    rig.set("workspace.forbidden_paths = ['.env']");
    let reply = rig.run("writer", "true");
    assert_eq!(reply["layer"], 5, "{reply}");
    assert_has(&reply["error"], ".env\" (workspace.forbidden_paths)");
    assert_has(&reply["error"], "nobody to ask");
}

#[test]
fn landlock_keeps_forbidden_paths_from_a_writer() {
    super::rig::each_user("landlock", |mut rig| {
        rig.write("ws/notes", SECRET);
        rig.write("ws/deep/vault/key", SECRET);
        rig.write("ws/src/old", "");
        rig.set("workspace.forbidden_paths = ['notes', 'deep/vault']");
        rig.variables
            .push(("XDG_CONFIG_HOME", "@ROOT@/ws/settings".into()));
        #[rustfmt::skip]
        rig.refuses("writer", &[
            "cat notes", "echo x > notes", "unlink notes", "mv notes other", "ln notes src/other",
            "cat deep/vault/key",
            "touch deep/vault/new", "mv deep other", "mkdir -p settings/tollgate",
        ]);
        rig.output("writer", "touch src/new && echo more >> a.txt");
        assert_has(
            &rig.run("writer", "touch new")["error"],
            "a sandbox.backend with namespaces",
        );
        assert_eq!(rig.read("ws/notes"), SECRET);
    });
}

fn mounts_keep_forbidden_paths_from_a_writer(mut rig: Rig) {
    rig.write("ws/.env", SECRET);
    rig.write("ws/deep/er/vault/key", SECRET);
    rig.set("workspace.forbidden_paths = ['.env', 'deep/er/vault', 'absent', 'a.txt/under']");
    rig.variables
        .push(("XDG_CONFIG_HOME", "@ROOT@/ws/settings".into()));
    #[rustfmt::skip]
    rig.refuses("writer", &[
        "cat .env", "echo x > .env", "unlink .env", "mv .env other", "ln .env other",
        "cat deep/er/vault/key",
        "touch deep/er/vault/new", "mv deep other", "mv deep/er deep/other", "umount .env",
        "echo x > absent",
        "rmdir absent", "unlink a.txt",
        "mkdir -p settings/tollgate && echo x > settings/tollgate/config.toml",
        "mv settings other",
    ]);
    rig.output("writer", "touch new deep/new deep/er/new");
    assert_eq!(
        rig.bash("ls -A; cat .env"),
        format!(".env\na.txt\ndeep\nnew\nscript.sh\n{SECRET}")
    );

    symlink("../outside", rig.path("ws/absent")).unwrap();
    let reply = rig.run("writer", "true");
    assert_eq!(reply["layer"], 5, "a link cannot be pinned: {reply}");
}

fn a_hidden_folder_is_not_committed_as_deleted(rig: Rig) {
    let git = "git -c user.name=A -c user.email=a@example.org";
    rig.write("ws/vault/deep/key", SECRET);
    rig.bash(&format!(
        "git init -q --template=; git add .; {git} commit -qm one"
    ));
    rig.set("workspace.forbidden_paths = ['vault', '.env']");
    rig.write("ws/.gitignore", "script.sh\n.env\n");
    rig.output(
        "writer",
        &format!("echo b >> a.txt; {git} commit -qam two && git add -A && {git} commit -qm three"),
    );
    assert_eq!(
        rig.bash("git ls-files"),
        ".gitignore\na.txt\nvault/deep/key\n"
    );
    assert_eq!(
        rig.output(
            "reader",
            "git status -s && find . -name key && grep -rl '^hello' *"
        ),
        "a.txt\n"
    );

    rig.write("ws/.env", SECRET);
    assert_has(
        &rig.run("writer", "git add -f .")["error"],
        "workspace.forbidden_paths",
    );
}

fn shared_memory_is_private(rig: Rig) {
    let name = format!(
        "/dev/shm/tollgate-test{}",
        rig.root.file_name().unwrap().display()
    );
    rig.output("writer", &format!("echo x > {name}"));
    assert!(!fs::exists(name).unwrap());
    rig.refuses("writer", &["test -w /proc/sys/kernel/core_pattern"]);
}
