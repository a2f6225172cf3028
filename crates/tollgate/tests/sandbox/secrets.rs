//! Secret files in the workspace, with no setting that names them.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::rig::{Rig, assert_has};

under_each_backend!(
    a_reader_gets_names_and_harmless_values,
    a_reader_gets_no_value_in_any_spelling,
    a_secret_file_made_during_the_session_is_masked,
    a_writer_loads_the_real_file_and_prints_none_of_it,
    no_cut_in_the_output_splits_a_secret,
    copies_and_archives_hold_the_real_file,
    the_mark_is_not_written_over_a_value,
    git_stages_and_stashes_the_real_file needs "needs git",
    git_reports_only_real_changes_to_a_tracked_secret_file needs "needs git",
    a_plain_diff_shows_the_real_change_to_a_secret_file needs "needs git",
    a_value_in_a_legacy_encoding_is_redacted,
    disguising_a_committed_secret_asks needs "needs git",
    git_passes_over_a_forbidden_file needs "needs git",
);

const KEY: &str = "qz7Lw2Xv9Kp4Rt8Ym3Nc6Bd1Hf5Gj0SaUeWo7TiVx4";
const COMMIT: &str = "git -c user.name=A -c user.email=a@example.org commit -q";

fn dotenv() -> String {
    format!("PORT=3000\nAPI_KEY={KEY}\n")
}

fn with_dotenv(rig: Rig) -> Rig {
    rig.write("ws/.env", dotenv());
    rig
}

fn shell(command: &str) -> Value {
    json!({ "tool": "shell_exec", "args": { "command": command } })
}

#[track_caller]
fn run(rig: &Rig, command: &str) -> String {
    let reply = rig.session(&[shell(command)]).remove(0);
    assert_eq!(reply["ok"], true, "{command}: {reply}");
    assert_no_part_of_key(&reply.to_string());
    reply["value"].as_str().unwrap().into()
}

#[track_caller]
fn assert_no_part_of_key(text: &str) {
    let reversed: String = KEY.chars().rev().collect();
    for key in [KEY, &reversed] {
        assert!(
            (0..KEY.len() - 5).all(|start| !text.contains(key.get(start..start + 6).unwrap())),
            "{text}"
        );
    }
}

fn a_reader_gets_names_and_harmless_values(rig: Rig) {
    let rig = with_dotenv(rig);
    rig.write("ws/.env.example", "API_KEY=put-your-key-here\n");
    assert_eq!(
        run(&rig, "cat .env .env.example"),
        "PORT=3000\nAPI_KEY=[redacted]\nAPI_KEY=put-your-key-here\n"
    );
    assert_eq!(run(&rig, "grep -r PORT ."), "./.env:PORT=3000\n");
    assert_eq!(run(&rig, "cut -d= -f1 < .env"), "PORT\nAPI_KEY\n");
}

fn a_reader_gets_no_value_in_any_spelling(rig: Rig) {
    rig.write("ws/deep/er/.env.local", dotenv());
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{KEY}{KEY}\n-----END PRIVATE KEY-----\n");
    rig.write("ws/deploy/server.pem", pem);
    symlink("deep/er/.env.local", rig.path("ws/alias")).unwrap();
    std::fs::hard_link(rig.path("ws/deep/er/.env.local"), rig.path("ws/twin")).unwrap();
    for file in [
        "deep/er/.env.local",
        "alias",
        "twin",
        "deploy/server.pem",
        "deep/*/.e*",
    ] {
        let lines = [
            format!("rev {file}"),
            format!("tr -d '\\n' < <(fold -w1 {file}) | rev"),
            format!("grep -c '=qz7L\\|^qz7L' {file} || true"),
        ];
        let replies = rig.session(&lines.map(|line| shell(&line)));
        assert_has(&replies[0]["value"], "]detcader[");
        assert_has(&replies[1]["value"], "]detcader[");
        assert_eq!(replies[2]["value"], "0\n", "{}", replies[2]);
        replies
            .iter()
            .for_each(|reply| assert_no_part_of_key(&reply.to_string()));
    }
    let script = "cd deep; rev /proc/self/cwd/er/.env.local; exec 3< er/.env.local; \
        rev /proc/self/fd/3; ln er/.env.local $TMPDIR/x; rev $TMPDIR/x";
    assert_no_part_of_key(&rig.run("reader", script).to_string());
}

fn a_secret_file_made_during_the_session_is_masked(rig: Rig) {
    rig.write("ws/plain", dotenv());
    let replies = rig.session(&[
        shell("cat a.txt"),
        shell("mv plain .env"),
        shell("rev .env"),
    ]);
    assert_eq!(
        replies[2]["value"], "0003=TROP\n]detcader[=YEK_IPA\n",
        "{replies:?}"
    );
}

fn a_writer_loads_the_real_file_and_prints_none_of_it(rig: Rig) {
    let rig = with_dotenv(rig);
    let script = ". ./.env; printf %s $API_KEY > seen; echo $API_KEY >&2; echo $API_KEY; \
        printf %s $API_KEY | base64; \
        printf %s $API_KEY | od -An -tx1 -w99 | tr -d ' '";
    let reply = rig.run("writer", script);
    assert_eq!(rig.read("ws/seen"), KEY);
    assert_eq!(reply["value"], "[redacted]\n".repeat(3), "{reply}");
    assert_no_part_of_key(&reply.to_string());
}

fn no_cut_in_the_output_splits_a_secret(rig: Rig) {
    let rig = with_dotenv(rig);
    for inside in [1, 7, 41] {
        let padding = 16_384 - inside;
        let script =
            format!(". ./.env; printf \"%{padding}s$API_KEY%40000s$API_KEY%{padding}s\" '' '' ''");
        let output = rig.output("writer", &script);
        assert_eq!(output.matches("[redacted]").count(), 2);
        assert_no_part_of_key(&output);
    }
}

fn copies_and_archives_hold_the_real_file(rig: Rig) {
    rig.write("ws/app/.env", dotenv());
    run(
        &rig,
        "cp -r app copy && tar czf app.tgz app && mkdir out && tar xzf app.tgz -C out && \
         cp copy/.env app/.env",
    );
    for name in ["ws/app/.env", "ws/copy/.env", "ws/out/app/.env"] {
        assert_eq!(rig.read(name), dotenv());
    }
}

fn the_mark_is_not_written_over_a_value(rig: Rig) {
    let rig = with_dotenv(rig);
    let reply = rig
        .session(&[shell("printf 'PORT=1\\nAPI_KEY=[redacted]\\n' > .env")])
        .remove(0);
    assert_has(&reply["error"], "stands for a secret");
    assert_eq!(rig.read("ws/.env"), dotenv());
}

fn git_stages_and_stashes_the_real_file(rig: Rig) {
    let rig = with_dotenv(rig);
    rig.bash(&format!(
        "git init -q --template=; git add a.txt; {COMMIT} -m one"
    ));
    run(
        &rig,
        "git add -A && git -c user.name=A -c user.email=a@example.org stash -q && \
         git stash pop -q --index",
    );
    assert_eq!(rig.bash("git show :.env"), dotenv());
    assert_eq!(rig.read("ws/.env"), dotenv());
    assert!(run(&rig, "git diff --cached").contains("+PORT=3000\n+API_KEY=[redacted]\n"));
}

fn git_reports_only_real_changes_to_a_tracked_secret_file(rig: Rig) {
    for (folder, options) in [("one", ""), ("two", "--object-format=sha256")] {
        rig.write(&format!("ws/{folder}/a/.env"), dotenv());
        rig.write(&format!("ws/{folder}/b/.env"), dotenv());
        rig.bash(&format!(
            "cd {folder}; git init -q --template= {options}; git add .; \
            {COMMIT} -m one; touch a/.env"
        ));
        rig.bash(&format!(
            "cd {folder}; git remote add origin https://me:{KEY}@example.org/x"
        ));
        assert_eq!(
            run(&rig, &format!("cd {folder} && git status -s && git diff")),
            ""
        );
        rig.write(&format!("ws/{folder}/b/.env"), dotenv() + "DEBUG=1\n");
        assert_eq!(
            run(&rig, &format!("git -C {folder} status -s")),
            " M b/.env\n"
        );
        assert!(
            run(&rig, &format!("git -C {folder} remote -v | rev"))
                .contains("gro.elpmaxe@]detcader[")
        );
    }
}

fn a_plain_diff_shows_the_real_change_to_a_secret_file(rig: Rig) {
    let rig = with_dotenv(rig);
    rig.bash(&format!(
        "git init -q --template=; git add .; {COMMIT} -m one"
    ));
    rig.write("ws/.env", dotenv() + "DB_PASSWORD=Tr0ub4dor\n");
    for line in [
        "git diff",
        "git status -s && git diff HEAD -- .env | head -20",
    ] {
        let diff = run(&rig, line);
        assert!(
            diff.ends_with(" API_KEY=[redacted]\n+DB_PASSWORD=[redacted]\n"),
            "{diff}"
        );
    }
    assert!(run(&rig, "git diff --numstat").starts_with("1\t0\t"));

    // Any other reader beside it and a value of two lines keep the copy.
    let beside = run(&rig, "git diff a.txt; tail +20c .env");
    assert_eq!(beside, "redacted]\nDB_PASSWORD=[redacted]\n");
    rig.write("ws/.env", "MULTI_SECRET=\"first half\nsecond half\"\n");
    let reply = rig.session(&[shell("git diff")]).remove(0);
    assert!(!reply.to_string().contains("half"), "{reply}");
}

fn a_value_in_a_legacy_encoding_is_redacted(rig: Rig) {
    rig.write("ws/.env", b"DB_PASSWORD=gr\xfcne Wiese 7\n");
    assert_eq!(rig.output("writer", "cat .env"), "DB_PASSWORD=[redacted]\n");
}

fn disguising_a_committed_secret_asks(rig: Rig) {
    let rig = with_dotenv(rig);
    rig.bash(&format!(
        "git init -q --template=; git add a.txt; {COMMIT} -m one"
    ));
    assert_eq!(run(&rig, "git show HEAD:a.txt | rev"), "a morf olleh\n");
    rig.bash(&format!(
        "git add .env; {COMMIT} -m two; git rm -q --cached .env; {COMMIT} -m three"
    ));
    #[rustfmt::skip]
    let disguises = [
        "git show HEAD~:.env", "git log -p | rev", "git show HEAD~ | head -c 250",
        "git grep -c KEY=q HEAD~",
        "git log -GKEY=q --oneline", "git show HEAD~ --word-diff-regex=.",
        "x=$(git show HEAD~); echo \"${x: -5}\"",
        "git archive --format=tgz HEAD~", "git cat-file --batch-all-objects --batch",
    ];
    for reply in rig.session(&disguises.map(shell)) {
        assert_has(&reply["error"], "git has stored the secret file \".env\"");
    }
    for line in [
        "git log -p",
        "git show HEAD~ | head -20",
        "git log --oneline -3 | sort",
        "git status -sb | grep env",
    ] {
        run(&rig, line);
    }
}

fn git_passes_over_a_forbidden_file(rig: Rig) {
    rig.write("ws/sub/my [notes]", KEY);
    rig.write("ws/junk.tmp", "");
    rig.write("home/.config/git/ignore", "*.tmp");
    rig.bash("git init -q --template=");
    rig.set("workspace.forbidden_paths = ['sub/my [notes]']");
    run(&rig, "git add -A");
    assert_eq!(rig.bash("git ls-files"), "a.txt\n");
}
