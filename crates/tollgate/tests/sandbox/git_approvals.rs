//! An approval keeps the change that its question named, and no other. Through the library, which
//! takes an approver.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tollgate_kernel::*;
use tollgate_sandbox::Sandbox;
use tollgate_text::Secrets;

use super::rig::Rig;

#[derive(Default)]
struct Yes(Mutex<String>);

impl Approver for Yes {
    fn ask(&self, question: &Question, _: &Cancel) -> Answer {
        let mut own = question.reasons.iter().filter(|reason| reason.layer == 5);
        assert!(own.all(|reason| reason.rule == "sandbox.git_change"));
        let messages = question.reasons.iter().map(|reason| &reason.message);
        *self.0.lock().unwrap() = format!("{:?}", messages.collect::<Vec<_>>());
        Answer::Once("test".into())
    }
}

/// Runs a line with a yes to any question. Returns the question, and the error if there is one.
fn approve(rig: &Rig, line: &str) -> (String, String) {
    let rules = Arc::new(tollgate_paths::Rules::new(&rig.path("ws"), None, true).unwrap());
    let settings = toml::from_str(&format!("backend = {:?}", rig.backend)).unwrap();
    let sandbox = Arc::new(Sandbox::new(&settings, rules.clone(), Secrets::default()).unwrap());
    let mut engine = Engine::new(|| 0, Arc::new(Secrets::default()));
    engine.layers.push(Arc::new(
        tollgate_shell_policy::ShellPolicy::new(&Default::default(), rules).unwrap(),
    ));
    engine.layers.push(sandbox.clone());
    engine
        .toolsets
        .push(Arc::new(tollgate_shell::ShellTool::new(
            sandbox,
            Duration::from_secs(60),
        )));
    let yes = Yes::default();
    let mut session = Session::new("s", Sender::operator("test"));
    let call = Call::new("shell_exec", json!({ "command": line }));
    let record = engine.call(&mut session, &call, &yes, &Cancel::default());
    (
        yes.0.into_inner().unwrap(),
        record.error().unwrap_or_default(),
    )
}

fn an_approval_keeps_only_what_it_named(backend: &'static str) {
    let rig = Rig::new(backend);
    rig.bash("git init -q; mkdir .githooks; echo mine > .githooks/pre-push");
    for (line, named, check) in [
        (
            "echo a > .git/hooks/pre-commit",
            "pre-commit",
            "grep a .git/hooks/pre-commit",
        ),
        (
            "cp a.txt .git/hooks/",
            ".git/hooks",
            "test -e .git/hooks/a.txt",
        ),
        (
            "mv .git/hooks/a.txt b.txt",
            "a.txt",
            "test ! -e .git/hooks/a.txt",
        ),
        (
            "ln -s ../../a.txt .git/hooks/update",
            "update",
            "grep hello .git/hooks/update",
        ),
        (
            "git config --local core.Pager less",
            "core.Pager",
            "git config core.pager",
        ),
        ("git -C . config alias.hi '!echo hi'", "alias.hi", "git hi"),
        (
            "git config core.hooksPath .githooks",
            "core.hooksPath",
            "grep mine .githooks/pre-push",
        ),
        (
            "echo b > .githooks/pre-commit",
            ".githooks/pre-commit",
            "grep b .githooks/pre-commit",
        ),
    ] {
        let (question, error) = approve(&rig, line);
        assert!(
            question.contains("what git runs") && question.contains(named),
            "{line}: {question}"
        );
        assert_eq!(error, "", "{line}");
        rig.bash(check);
    }

    rig.write(
        "ws/x.sh",
        "echo x > .git/hooks/post-merge; git config core.editor x; git config core.pager x",
    );
    for line in [
        "unlisted; sh x.sh",
        "mkdir -p .git/hooks; chmod +x x.sh; sh x.sh",
        "git config core.pager more; sh x.sh",
    ] {
        let (question, error) = approve(&rig, line);
        assert!(
            !question.is_empty() && error.contains("reverted"),
            "{line}: {question}: {error}"
        );
        assert_eq!(
            rig.bash("test ! -e .git/hooks/post-merge; git config -l | grep -E 'pager|editor'"),
            "core.pager=less\n"
        );
    }

    let harmless = "git config remote.x.url git@example.org:x && git config alias.co checkout && \
        git config user.name \"$USER\"";
    assert_eq!(approve(&rig, harmless), (String::new(), String::new()));
}

#[test]
#[ignore = "needs git"]
fn an_approval_keeps_only_what_it_named_under_landlock() {
    an_approval_keeps_only_what_it_named("landlock");
}

#[test]
#[ignore = "needs bubblewrap and git"]
fn an_approval_keeps_only_what_it_named_under_bubblewrap() {
    an_approval_keeps_only_what_it_named("bubblewrap");
}
