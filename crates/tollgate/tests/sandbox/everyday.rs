//! Ordinary work runs as it does in plain bash.

use serde_json::json;

use super::rig::{MODES, Rig, SECRET, assert_has};

under_each_backend!(
    the_harmless_devices_work,
    there_is_a_temporary_folder,
    files_move_and_link_across_folders,
    only_the_child_is_restricted,
    a_c_program_builds_and_runs,
    toolchains_in_the_home_folder_run_without_their_credentials,
    a_changed_machine_is_noticed,
    the_machine_can_be_asked_about needs "needs procps",
    git_has_the_users_identity_but_no_credentials needs "needs git",
    python_and_make_work needs "needs python3 and make",
);

fn the_harmless_devices_work(rig: Rig) {
    for mode in MODES {
        assert_eq!(
            rig.output(mode, "echo hi >/dev/null && head -c 4 /dev/urandom | wc -c"),
            "4\n"
        );
        let script = "echo a > /dev/stdout; echo b | cat /dev/stdin <(echo c); \
            echo d > /dev/stderr; id -un; date +%Z";
        assert_eq!(
            rig.output(mode, script),
            rig.bash(&format!("({script}) 2> >(cat > /dev/null) | cat"))
        );
    }
}

fn there_is_a_temporary_folder(rig: Rig) {
    for mode in MODES {
        assert_eq!(
            rig.output(mode, "t=$(mktemp) && echo ok > \"$t\" && cat \"$t\""),
            "ok\n"
        );
        rig.output(
            mode,
            "mkdir -p $XDG_CACHE_HOME/tool && seq 50000 | sort -S 10k > /dev/null",
        );
    }
}

fn files_move_and_link_across_folders(rig: Rig) {
    rig.add_probe();
    rig.output(
        "writer",
        "mkdir in out && touch in/f && ln in/f out/f && ./probe rename in/f out/g && \
         mv $(mktemp) out/h",
    );
    assert_eq!(rig.bash("ls out"), "f\ng\nh\n");
}

fn only_the_child_is_restricted(rig: Rig) {
    rig.set("memory.after_outside_text = 'allow'\nworkspace.workspace_only = false");
    let mut requests = vec![rig.request("reader", "true"); 20];
    requests.push(json!({ "tool": "memory_store", "args": { "key": "k", "value": "v" } }));
    requests.push(
        json!({ "tool": "file_write", "args": { "path": "../outside/new", "content": "x" } }),
    );
    requests.push(rig.request("writer", "true"));
    for reply in rig.session(&requests) {
        assert_eq!(reply["ok"], true, "{reply}");
    }
}

fn a_c_program_builds_and_runs(rig: Rig) {
    rig.write(
        "ws/main.c",
        "#include <stdio.h>\nint main(void) { puts(\"built\"); }\n",
    );
    assert_eq!(
        rig.output("writer", "cc main.c -o main && ./main"),
        "built\n"
    );
}

fn toolchains_in_the_home_folder_run_without_their_credentials(mut rig: Rig) {
    let tools = [
        (".cargo/bin/one", ".rustup/a"),
        (".pyenv/shims/two", ".pyenv/versions/b"),
        (".nvm/v1/bin/three", ".nvm/c"),
        ("sdk/bin/four", "sdk/lib/d"),
    ];
    for (program, library) in tools {
        rig.write_program(
            &format!("home/{program}"),
            format!("#!/bin/sh\ncat ~/{library}\n"),
        );
        rig.write(&format!("home/{library}"), "x");
    }
    let credentials = [
        ".cargo/credentials.toml",
        ".cargo/config.toml",
        ".npmrc",
        ".nvm/v1/etc/npmrc",
        "notes",
        "sdk/key",
        "lib/notes",
    ];
    credentials
        .iter()
        .for_each(|name| rig.write(&format!("home/{name}"), format!("token = '{SECRET}'")));
    let path = "~/.cargo/bin:~/.pyenv/shims:~/.nvm/v1/bin:~/sdk/bin:~/bin:~:/usr/bin:/bin"
        .replace('~', "@ROOT@/home");
    rig.variables.push(("PATH", path));
    rig.set("workspace.forbidden_paths = []");
    let reads = credentials.map(|name| format!("cat ~/{name}"));
    for mode in MODES {
        assert_eq!(rig.output(mode, "one && two && three && four"), "xxxx");
        rig.refuses(mode, &reads.each_ref().map(String::as_str));
    }
    rig.refuses(
        "writer",
        &["echo x >> ~/.cargo/bin/one", "touch ~/.pyenv/shims/new"],
    );
}

fn a_changed_machine_is_noticed(rig: Rig) {
    let install = "['sh', '-c', 'mkdir ~/.pyenv && echo new > ~/.pyenv/version']";
    rig.set(&format!(
        "actions.install = {{ description = 'x', command = {install}, risk = 'medium', sandbox = \
         false }}"
    ));
    let read = rig.request("writer", "cat ~/.pyenv/version");
    let replies = rig.session(&[read.clone(), json!({ "tool": "install", "args": {} }), read]);
    assert_eq!(
        (&replies[0]["ok"], &replies[1]["sandbox"]),
        (&json!(false), &json!("none")),
        "{replies:?}"
    );
    assert_eq!(replies[2]["value"], "new\n");

    // An editor saves a file by replacing it.
    let save = "['sh', '-c', 'cd ~/../outside && echo x >> new && cp new saved && mv saved note']";
    rig.set(&format!(
        "sandbox.read_paths = ['../outside/note']\n\
         actions.save = {{ description = 'x', command = {save}, risk = 'medium', sandbox = false }}"
    ));
    let (read, save) = (
        rig.request("reader", "cat ../outside/note"),
        json!({ "tool": "save", "args": {} }),
    );
    let replies = rig.session(&[read.clone(), save.clone(), read.clone(), save, read]);
    assert_eq!(
        (&replies[2]["value"], &replies[4]["value"]),
        (&json!("x\n"), &json!("x\nx\n")),
        "{replies:?}"
    );
}

fn the_machine_can_be_asked_about(rig: Rig) {
    let script = "df . > /dev/null && uptime > /dev/null && ps -e | grep -c ' ps$' > /dev/null && \
        nproc && uname -a && \
        free | awk '/Mem/ { print $2 }' && df --output=size . && cat /etc/os-release";
    for mode in MODES {
        assert_eq!(rig.output(mode, script), rig.bash(script));
    }
}

fn git_has_the_users_identity_but_no_credentials(rig: Rig) {
    let config = format!(
        "[include]\npath = extra.inc\n[includeIf \"gitdir:@ROOT@/ws/\"]\npath = ~/work.inc\n\
         [includeIf \"gitdir:/elsewhere/\"]\npath = ~/other.inc\n[commit]\ngpgSign\n[core]\n\
         excludesFile = ~/ignored\n\
         [url \"https://me:{SECRET}@example.org/\"]\ninsteadOf = x:\n[http]\n\
         extraHeader = {SECRET}\n"
    );
    rig.write("home/.config/git/config", rig.fill(&config));
    rig.write(
        "home/.config/git/extra.inc",
        "[user]\nname = \"Zoë \\\"Z\\\" #1 Ray\"\nemail = home@example.org\n",
    );
    rig.write("home/work.inc", "[user]\nemail = work@example.org\n");
    rig.write("home/other.inc", "[user]\nemail = other@example.org\n");
    rig.write("home/ignored", "*.sh\n");
    rig.write("home/.git-credentials", SECRET);
    let log = rig.output(
        "writer",
        "git init -q && git add . && git commit -qm one && git log --format='%an %ae'",
    );
    assert_eq!(log, "Zoë \"Z\" #1 Ray work@example.org\n");
    for mode in MODES {
        let reply = rig.run(mode, "git status --short");
        assert_eq!(
            (&reply["ok"], &reply["value"]),
            (&json!(true), &json!("")),
            "{reply}"
        );
        assert!(
            reply["stderr"].as_str().unwrap_or_default().is_empty(),
            "{reply}"
        );
        rig.refuses(
            mode,
            &[
                "git config --list | grep canary",
                "cat ~/.git-credentials",
                "cat ~/.config/git/config",
            ],
        );
    }
}

fn python_and_make_work(rig: Rig) {
    rig.write("ws/Makefile", "all: a b\na b:\n\t@cp a.txt $@\n");
    rig.output("writer", "make -j2 && cmp a b");
    let script = "python3 -m venv --without-pip v && v/bin/python -c '
import asyncio, getpass, mimetypes, sqlite3, ssl, subprocess, multiprocessing as m
ssl.create_default_context(); mimetypes.init(); getpass.getuser()
subprocess.run([\"true\"], start_new_session=True, check=True)
here, there = m.Pipe()
m.get_context(\"fork\").Process(target=there.send, args=[3]).start()
print(here.recv(), asyncio.run(asyncio.to_thread(lambda: 7)))'";
    assert_eq!(rig.output("writer", script), "3 7\n");
    let pool = "python3 -c 'import multiprocessing as m; \
        print(m.get_context(\"fork\").Pool(2).map(abs, [-1, -2]))'";
    if rig.backend == "landlock" {
        assert_has(&rig.run("writer", pool)["error"], "/dev/shm");
        rig.set("sandbox.write_paths = ['/dev/shm']");
    }
    assert_eq!(rig.output("writer", pool), "[1, 2]\n");
}

#[test]
fn the_users_own_cargo_builds_a_project() {
    let mut rig = Rig::new("landlock");
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    // A folder of programs on PATH is open, and so is the toolchain that a variable names.
    rig.variables
        .push(("PATH", format!("{}:/usr/bin:/bin", toolchain.display())));
    rig.variables.push((
        "RUSTUP_HOME",
        toolchain.parent().unwrap().display().to_string(),
    ));
    assert_eq!(
        rig.output(
            "writer",
            "cargo new -q --vcs none app && cd app && cargo run -q"
        ),
        "Hello, world!\n"
    );
}
