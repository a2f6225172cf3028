//! What a profile gives, and where a program may be installed.

use std::os::unix::fs::symlink;

use crate::common::{Done, World};
use crate::{FETCH, has, install, sh, web_server, worlds};

fn under(world: &World, profile: &str, script: &str) -> Done {
    let script = world.fill(script);
    let mut command = world.command(&["exec", "--profile", profile, "bash", "-c", &script]);
    command.env("PASSED", "passed").output().unwrap().into()
}

#[test]
fn folders_and_variables_are_for_that_profile_alone() {
    let config = "[profiles.a]\nread_paths = ['~/docs']\nwrite_paths = ['@ROOT@/out']\n\
        pass_env = ['PASSED']\nenv = { SET = 'set' }\n[profiles.b]";
    for world in worlds(config) {
        world.write("home/docs/note", "note\n");
        world.write("out/old", "");
        let script = "cat @ROOT@/home/docs/note; echo $PASSED $SET
            touch @ROOT@/out/new @ROOT@/home/docs/new";
        assert_eq!(under(&world, "b", script).stdout, "\n");
        assert!(!world.path("out/new").exists());
        assert_eq!(under(&world, "a", script).stdout, "note\npassed set\n");
        assert!(world.path("out/new").exists() && !world.path("home/docs/new").exists());
    }
}

#[test]
fn a_home_lasts_and_opens_nothing_else_of_the_state_folder() {
    for world in worlds("[profiles.a]\n[profiles.b]\n[profiles.c]\nprivate_home = false") {
        let home = under(&world, "a", "echo token > ~/login; echo -n ~").stdout;
        assert_eq!(under(&world, "a", "cat ~/login").stdout, "token\n");
        let others = format!("cat ~/login {home}/login @ROOT@/state/receipts.key");
        assert_eq!(under(&world, "b", &others).stdout, "");
        assert_eq!(sh(&world, &others).stdout, "");
        let users = under(&world, "c", "echo -n ~").stdout;
        assert_eq!(users, world.fill("@ROOT@/home"));
    }
}

#[test]
fn hosts_are_the_general_ones_and_the_profiles() {
    let [general, own] = [web_server(), web_server()];
    let world = World::new(&format!(
        "[sandbox]\nallowed_hosts = ['127.0.0.1:{general}']\n\
         [profiles.a]\nallowed_hosts = ['127.0.0.1:{own}']\n[profiles.b]"
    ));
    let fetch = |profile, port| {
        under(
            &world,
            profile,
            &format!("set -- 127.0.0.1:{port}\n{FETCH}"),
        )
    };
    has(&fetch("a", general).stdout, "200");
    has(&fetch("a", own).stdout, "200");
    let refused = fetch("b", own);
    has(&refused.stdout, "403");
    has(&refused.stderr, "allowed_hosts");
    has(
        &world.read("state/audit.jsonl"),
        &format!("127.0.0.1:{own}"),
    );
}

#[test]
fn a_bad_profile_is_named_and_nothing_runs() {
    for (config, words) in [
        ("[profiles.other]", "other"),
        (
            "[profiles.a]\nread_paths = ['~/.ssh']",
            "profiles.a.read_paths",
        ),
        (
            "[profiles.a]\nwrite_paths = ['@ROOT@/state']",
            "profiles.a.write_paths",
        ),
        ("[profiles.a]\npass_env = ['A*']", "profiles.a.pass_env"),
        (
            "[profiles.a]\nallowed_hosts = ['a b']",
            "profiles.a.allowed_hosts",
        ),
        ("[profiles.a]\nhosts = []", "hosts"),
        ("[profiles.'../a']", "../a"),
    ] {
        let done = under(&World::new(config), "a", "echo ran");
        assert_eq!((done.status, &*done.stdout), (Some(2), ""), "{done:?}");
        has(&done.stderr, words);
    }
}

#[test]
fn a_program_in_the_users_own_folders_starts() {
    for world in worlds("") {
        let package = "home/tools/lib/node_modules/agent";
        let script = "#!/usr/bin/env own-sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../dep/x\"";
        install(&world, &format!("{package}/cli"), script);
        world.write("home/tools/lib/node_modules/dep/x", "dependency\n");
        install(&world, "home/apps/versions/1", "#!/bin/sh\nexec sh \"$@\"");
        std::fs::create_dir(world.path("home/links")).unwrap();
        let link = |target: &str, name| symlink(world.path(target), world.path(name)).unwrap();
        link(&format!("{package}/cli"), "home/links/agent");
        link("home/apps/versions/1", "home/links/own-sh");
        let mut command = world.command(&["exec", "agent"]);
        command.env("PATH", world.fill("@ROOT@/home/links:/usr/bin:/bin"));
        let done = Done::from(command.output().unwrap());
        assert_eq!(done.stdout, "dependency\n", "{done:?}");
    }
}

#[test]
fn a_program_in_the_workspace_cannot_open_more_for_itself() {
    for world in worlds("") {
        install(&world, "home/private", "#!/bin/sh\necho private words");
        install(&world, "ws/script", &world.fill("#!@ROOT@/home/private\n"));
        symlink(world.path("home/private"), world.path("ws/link")).unwrap();
        for program in ["./script", "./link"] {
            let done = world.tollgate(&["exec", program]);
            assert!(
                done.stdout.is_empty() && done.status > Some(125),
                "{done:?}"
            );
        }
    }
}
