//! The settings that are known to make git run no program of their author's choice.
//!
//! This is a list of what is allowed, because git and its extensions keep adding keys that name
//! programs.

/// Keys that are harmless with any value. `*` stands for a subsection, or for any name.
const ANY_VALUE: &str = "
    add.ignoreerrors advice.* am.keepcr am.threeway apply.ignorewhitespace apply.whitespace
    author.* blame.* branch.autosetupmerge branch.autosetuprebase branch.sort branch.*.description
    branch.*.merge branch.*.rebase branch.*.gh-merge-base branch.*.vscode-merge-base
    checkout.defaultremote checkout.guess checkout.workers clean.requireforce color.* color.*.*
    column.* commit.cleanup commit.gpgsign commit.status commit.template commit.verbose
    committer.* core.abbrev core.attributesfile core.autocrlf core.bare core.bigfilethreshold
    core.checkstat core.commentchar core.commitgraph core.compression core.eol core.excludesfile
    core.filemode core.fscache core.fsync core.ignorecase core.logallrefupdates core.longpaths
    core.multipackindex core.precomposeunicode core.preloadindex core.quotepath
    core.repositoryformatversion core.safecrlf core.sharedrepository core.sparsecheckout
    core.sparsecheckoutcone core.splitindex core.symlinks core.trustctime core.untrackedcache
    core.whitespace credential.username credential.usehttppath credential.*.username
    credential.*.usehttppath diff.algorithm diff.colormoved diff.colormovedws diff.context
    diff.ignoresubmodules diff.indentheuristic diff.interhunkcontext diff.mnemonicprefix
    diff.noprefix diff.relative diff.renamelimit diff.renames diff.submodule diff.wserrorhighlight
    diff.*.binary diff.*.wordregex diff.*.xfuncname extensions.objectformat
    extensions.preciousobjects extensions.refstorage extensions.relativeworktrees
    extensions.worktreeconfig feature.* fetch.all fetch.fsckobjects fetch.parallel fetch.prune
    fetch.prunetags fetch.recursesubmodules fetch.writecommitgraph format.numbered format.pretty
    format.signoff format.subjectprefix gc.auto gc.autodetach gc.autopacklimit gc.pruneexpire
    gc.reflogexpire gc.reflogexpireunreachable grep.* gui.encoding http.lowspeedlimit
    http.lowspeedtime http.postbuffer http.version i18n.* index.* init.defaultbranch
    lfs.repositoryformatversion lfs.*.access lfs.*.locksverify log.* maintenance.auto
    maintenance.strategy merge.autostash merge.conflictstyle merge.directoryrenames merge.ff
    merge.log merge.renamelimit merge.renames merge.renormalize merge.stat merge.verbosity
    merge.*.name snapshot.displayref snapshot.rewriteref pack.* pretty.* protocol.version
    pull.autostash pull.ff pull.rebase push.autosetupremote push.default push.followtags
    push.recursesubmodules push.useforceifincludes rebase.abbreviatecommands rebase.autosquash
    rebase.autostash rebase.forkpoint rebase.missingcommitscheck rebase.rebasemerges rebase.stat
    rebase.updaterefs receive.denycurrentbranch receive.denydeletes receive.denynonfastforwards
    receive.fsckobjects remote.*.fetch remote.*.followremotehead remote.*.gh-resolved
    remote.*.mirror remote.*.partialclonefilter remote.*.promisor remote.*.prune
    remote.*.prunetags remote.*.push remote.*.skipdefaultupdate remote.*.skipfetchall
    remote.*.tagopt rerere.* safe.directory sparse.* stash.* status.* submodule.active
    submodule.fetchjobs submodule.recurse submodule.*.active submodule.*.branch
    submodule.*.fetchrecursesubmodules submodule.*.ignore submodule.*.shallow tag.gpgsign tag.sort
    transfer.fsckobjects uploadpack.allowanysha1inwant uploadpack.allowfilter user.* versionsort.*
    worktree.guessremote worktree.userelativepaths";

/// Keys whose value is an address, or the name of a remote, which may be an address too.
const ADDRESSES: &str = "
    branch.*.pushremote branch.*.remote extensions.partialclone remote.pushdefault
    remote.*.pushurl remote.*.url submodule.*.url";

/// Keys that name a program, unless their value switches it off.
const SWITCHES: &str =
    "core.editor core.fsmonitor core.pager credential.helper pager.* sequence.editor";

/// Subcommands for which an alias may stand. None takes a command as an argument.
const ALIASED: &str = "
    add blame branch checkout cherry-pick commit describe diff log ls-files reflog restore
    rev-parse shortlog show stash status switch tag";

const SCHEMES: [&str; 6] = ["file", "git", "git+ssh", "http", "https", "ssh"];
const STRATEGIES: [&str; 6] = ["octopus", "ort", "ours", "recursive", "resolve", "subtree"];

/// Whether storing this setting is known to make git run no program of its author's choice.
pub fn is_harmless(key: &str, value: &str) -> bool {
    let Some(key) = Key::parse(key) else {
        return false;
    };
    if key.is_in(ANY_VALUE) {
        true
    } else if key.is_in(ADDRESSES) {
        is_plain_address(value)
    } else if key.is_in(SWITCHES) {
        matches!(value, "" | "false") || key.is_in("core.pager pager.*") && value == "cat"
    } else if key.is_in("alias.*") {
        is_plain_alias(value)
    } else if key.is_in("submodule.*.update") {
        matches!(value, "checkout" | "merge" | "none" | "rebase")
    } else if key.is_in("protocol.*.allow") {
        value == "never"
            || key
                .subsection
                .is_some_and(|scheme| SCHEMES.contains(&scheme))
    } else if key.is_in("url.*.insteadof url.*.pushinsteadof") {
        // The rest of an address is added to this start, so the start must already settle the
        // transport.
        key.subsection
            .is_some_and(|start| start.contains(['/', '@']) && is_plain_address(start))
    } else if key.is_in("options.*") {
        // A paused cherry-pick keeps its options in this section.
        !key.is_in("options.strategy") || is_builtin_strategy(value)
    } else {
        key.is_in("core.hookspath") && value == "/dev/null"
    }
}

/// Any other merge strategy is the name of a program.
pub(crate) fn is_builtin_strategy(name: &str) -> bool {
    STRATEGIES.contains(&name)
}

/// Whether git reaches an address by itself. `ext::…`, and an unknown scheme, name a helper
/// program.
fn is_plain_address(address: &str) -> bool {
    let rest = address.trim_start_matches(|letter: char| {
        letter.is_ascii_alphanumeric() || "+-.".contains(letter)
    });
    let scheme = address.strip_suffix(rest).unwrap_or_default();
    let names_helper =
        rest.starts_with("::") || rest.starts_with("://") && !SCHEMES.contains(&scheme);
    !names_helper && !address.starts_with('-')
}

fn is_plain_alias(value: &str) -> bool {
    let subcommand = value.split(' ').next().unwrap_or_default();
    // `--output` could write a hook and `--strategy` names a program, however they are quoted or
    // abbreviated.
    let unquoted = value.replace(['"', '\'', '\\'], "");
    let has_risky_option = ["--ou", "--ext", "--str"]
        .iter()
        .any(|option| unquoted.contains(option));
    ALIASED.split_whitespace().any(|known| known == subcommand) && !has_risky_option
}

struct Key<'a> {
    section: &'a str,
    subsection: Option<&'a str>,
    name: &'a str,
}

impl<'a> Key<'a> {
    fn parse(key: &'a str) -> Option<Self> {
        let (section, rest) = key.split_once('.')?;
        Some(match rest.rsplit_once('.') {
            Some((subsection, name)) => Self {
                section,
                subsection: Some(subsection),
                name,
            },
            None => Self {
                section,
                subsection: None,
                name: rest,
            },
        })
    }

    fn is_in(&self, patterns: &str) -> bool {
        patterns
            .split_whitespace()
            .filter_map(Key::parse)
            .any(|pattern| {
                pattern.section.eq_ignore_ascii_case(self.section)
                    && pattern.subsection.is_some() == self.subsection.is_some()
                    && (pattern.name == "*" || pattern.name.eq_ignore_ascii_case(self.name))
            })
    }
}
