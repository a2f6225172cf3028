//! Git's rows of the table. A subcommand with no row is a change.

use super::Role::*;
use super::{Options, Program, changes, reads};
use crate::tree::HOLE;

#[rustfmt::skip]
const HISTORY: Options = &[
    (Text, "-G -L -n -S -I --grep --author --committer --since --until --after --before \
            --max-count"),
    (Suffix, "--format --pretty --date --word-diff --word-diff-regex --src-prefix --dst-prefix"),
    (Read, "-O --contents"),
    (Write, "--output"),
    (Alters, "--ext-diff"),
];

#[rustfmt::skip]
pub(super) const ROWS: &[Program] = &[
    changes("git", &[Verb], &[
        (Folder, "-C"),
        (Setting, "-c"),
        (Runs, "--config-env"),
        (Hides, "--exec-path"),
        (Read, "--git-dir --work-tree"),
        (Text, "--namespace --attr-source"),
    ]),
    reads("git:log git:show git:diff git:shortlog git:whatchanged git:rev-list git:blame \
           git:annotate git:diff-tree git:diff-files git:diff-index git:range-diff \
           git:stash:list git:stash:show git:reflog:show git:reflog:HEAD", &[Object], HISTORY),
    reads("git:status git:ls-files git:ls-tree git:cat-file git:check-ignore git:check-attr \
           git:worktree:list git:submodule:status", &[Object], &[
        (Text, "-x --exclude"),
        (Read, "-X --exclude-from"),
    ]),
    reads("git:rev-parse git:describe git:merge-base git:name-rev git:show-ref git:show-branch \
           git:for-each-ref git:cherry git:count-objects git:var git:version git:remote:get-url \
           git:config:get git:config:list git:check-ref-format git:patch-id git:stripspace \
           git:notes:list git:notes:show git:bisect:log", &[Text], &[
        (Read, "--file"),
    ]),
    reads("git:hash-object", &[Read], &[(Alters, "-w"), (Text, "-t")]),
    reads("git:fsck", &[Text], &[(Alters, "--lost-found")]),
    reads("git:grep", &[Pattern, Read], &[
        (Pattern, "-e"),
        (Source, "-f"),
        (Text, "-A -B -C -m --max-depth"),
        (Hides, "-O --open-files-in-pager"),
    ]),
    reads("git:branch", &[Subject], &[
        (Lists, "-l --list --contains --no-contains --merged --no-merged --points-at"),
        (Text, "--sort --format"),
        (Alters, "-c -C -d -D -f -m -M -u --copy --delete --force --move --set-upstream-to \
                  --unset-upstream --edit-description"),
    ]),
    reads("git:tag", &[Subject], &[
        (Lists, "-l -n --list --contains --no-contains --merged --no-merged --points-at"),
        (Text, "-m --message --sort --format"),
        (Read, "-F --file"),
        (Alters, "-a -d -f -s --annotate --delete --force --sign"),
    ]),
    reads("git:config", &[Key, Subject], &[
        (Lists, "-l --list --get --get-all --get-regexp"),
        (Read, "-f --file"),
        (Text, "--type --default"),
        (Alters, "-e --edit --add --replace-all --unset --unset-all --rename-section \
                  --remove-section"),
    ]),
    reads("git:symbolic-ref", &[Text, Subject], &[(Alters, "-d --delete")]),
    reads("git:remote git:reflog git:submodule", &[Verb], &[(Text, "-n")]),
    reads("git:archive", &[Read], &[
        (Write, "-o --output"),
        (Text, "--format --prefix"),
        (Runs, "--exec --remote"),
    ]),
    changes("git:format-patch", &[Guess], &[
        (Lists, "--stdout"),
        (Write, "-o --output --output-directory"),
    ]),
    changes("git:apply", &[Read], &[
        (Lists, "--check --stat --numstat --summary"),
        (Alters, "--apply"),
    ]),
    changes("git:stash git:worktree git:bisect git:notes", &[Verb], &[(Text, "-m --message")]),
    changes("git:commit git:merge git:stash:push git:notes:add", &[Guess], &[
        (Text, "-m --message --author --date --trailer"),
        (Read, "-F --file"),
    ]),
    changes("git:clean", &[Read], &[(Lists, "-n --dry-run"), (Text, "-e --exclude")]),
    changes("git:bisect:run", &[Command], &[]),
    changes("git:submodule:foreach", &[Joined], &[]),
    changes("git:rebase git:difftool", &[Guess], &[(Script, "-x --exec --extcmd")]),
    changes("git:filter-branch git:for-each-repo", &[Runs], &[
        (Macro, "--tree-filter --index-filter --env-filter --msg-filter"),
    ]),
    changes("git:clone", &[Guess], &[
        (Setting, "-c --config"),
        (Runs, "-u --upload-pack --template"),
        (Text, "-b"),
    ]),
    changes("git:fetch git:pull git:push git:ls-remote", &[Guess], &[
        (Runs, "--upload-pack --receive-pack --exec"),
    ]),
];

/// Whether `git config` may store this setting unasked. The review after a command goes by the same
/// list.
pub(crate) fn is_harmless_to_store(key: &str, value: &str) -> bool {
    // A computed value could be anything, so the key must be harmless even with one that names a
    // program.
    let value = if value.contains(HOLE) {
        "ext::program"
    } else {
        value
    };
    tollgate_git::is_harmless(key, value) && !key.contains(HOLE)
}

/// Whether `git -c` with this `key=value` is known to name no program.
pub(crate) fn is_harmless_setting(setting: &str) -> bool {
    const KEYS: &str = "user. author. committer. color. advice. status. log. grep. i18n. column. \
        init.defaultbranch core.quotepath core.autocrlf core.filemode core.abbrev \
        core.whitespace commit.gpgsign tag.gpgsign pull.rebase pull.ff merge.ff \
        merge.conflictstyle diff.renames diff.algorithm diff.context safe.directory gc.auto";
    const HARMLESS_VALUES: [&str; 5] = ["", "true", "false", "cat", "/dev/null"];
    let setting = setting.to_ascii_lowercase();
    let has_harmless_value = setting
        .split_once('=')
        .is_some_and(|(_, value)| HARMLESS_VALUES.contains(&value));
    has_harmless_value || KEYS.split_whitespace().any(|key| setting.starts_with(key))
}
