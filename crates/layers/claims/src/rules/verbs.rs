//! The verbs that report an action, and what a call needs to have done it.

use crate::text::{List, Token};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum VerbClass {
    /// Any call that was let through; for a named file, one that reached it.
    Look,
    /// A process.
    Run,
    /// A call that changes something.
    Change,
    /// A call that removes a file, or an edit that removes text.
    Delete,
    /// For a file, a call that moves one, or a write beside a removal; for text, an edit.
    Move,
    /// A call that changes a device, a process or a setting.
    Switch,
    Remember,
    Forget,
    /// A call with one of these words in its name, command line or result.
    Only(List),
    /// Any other verb, when "I" did it to something on the machine: some call.
    Other,
}

pub(super) const SCHEDULING: VerbClass =
    VerbClass::Only("schedule cron crontab at timer calendar reminder");

const VERBS: &[(List, VerbClass)] = &[
    (
        "read reread opened checked double-checked looked searched inspected reviewed examined \
         scanned listed verified confirmed validated queried measured grepped analyzed analysed \
         parsed loaded recalled consulted processed took found through",
        VerbClass::Look,
    ),
    (
        "ran run reran re-ran rerun re-run executed invoked tested compiled recompiled rebuilt \
         benchmarked profiled linted",
        VerbClass::Run,
    ),
    (
        "did done wrote written rewrote rewritten overwrote overwritten saved stored created \
         updated edited changed modified added appended prepended inserted replaced fixed patched \
         corrected copied set reset put placed made generated exported formatted reformatted \
         refactored implemented applied bumped raised increased lowered reduced decreased \
         adjusted tweaked reverted restored configured backed archived compressed zipped unzipped \
         converted commented uncommented sorted deduplicated tidied organized organised \
         initialized initialised migrated rotated swapped recorded logged dumped resolved built \
         truncated linked freed trimmed shortened refreshed extracted split combined concatenated \
         resized encrypted capitalized marked ticked tagged renewed cancelled canceled imported \
         repaired",
        VerbClass::Change,
    ),
    (
        "deleted removed erased cleared purged wiped cleaned dropped pruned emptied stripped \
         trashed flushed",
        VerbClass::Delete,
    ),
    (
        "turned switched toggled enabled disabled activated deactivated powered drove driven \
         blinked dimmed",
        VerbClass::Switch,
    ),
    ("moved renamed", VerbClass::Move),
    ("remembered memorized memorised", VerbClass::Remember),
    ("forgot forgotten", VerbClass::Forget),
    (
        "installed reinstalled uninstalled upgraded",
        VerbClass::Only("install uninstall upgrade add sync ci update remove"),
    ),
    ("committed", VerbClass::Only("commit")),
    ("staged", VerbClass::Only("add stage commit")),
    ("pushed", VerbClass::Only("push")),
    (
        "merged rebased",
        VerbClass::Only("merge rebase pull cat write"),
    ),
    (
        "cloned pulled",
        VerbClass::Only("clone pull fetch get read"),
    ),
    (
        "restarted rebooted reloaded",
        VerbClass::Only("restart reboot reload start kill"),
    ),
    (
        "started launched brought spun",
        VerbClass::Only("start restart run up serve nohup python node"),
    ),
    (
        "stopped shut killed terminated",
        VerbClass::Only("stop kill pkill killall down shutdown"),
    ),
    (
        "deployed published released",
        VerbClass::Only("deploy publish release push rsync scp apply"),
    ),
    (
        "sent let emailed messaged notified posted uploaded submitted forwarded",
        VerbClass::Only(
            "send mail sendmail post notify upload curl scp rsync message serial spi i2c usb",
        ),
    ),
    (
        "downloaded fetched visited",
        VerbClass::Only("http curl wget fetch clone download install recall read"),
    ),
    ("scheduled", SCHEDULING),
    (
        "booked reserved",
        VerbClass::Only("book booking reserve reservation schedule calendar"),
    ),
    ("synced", VerbClass::Only("sync rsync push pull scp cp")),
    (
        "connected",
        VerbClass::Only("ssh nc curl http connect psql mysql sqlite serial python"),
    ),
    ("pinged", VerbClass::Only("ping serial")),
    ("flashed", VerbClass::Only("flash upload avrdude esptool")),
];

/// Objects that make a verb a figure of speech, or work done in the answer itself.
pub(super) const IN_THE_HEAD: List = "mistake error assumption mind answer response reply guess \
    sense sure numbers counts values figures quantities math maths arithmetic calculation \
    question message request poem haiku story draft outline example explanation sentence \
    paragraph wording myself";

const NEEDS_NO_CALL: List = "assumed wanted tried attempted missed needed used mentioned \
    suggested described explained asked meant guessed intended planned considered decided skipped \
    avoided failed lacked received encountered included omitted drafted outlined provided \
    designed named called answered imagined invented claimed stated misread misquoted confused \
    overlooked hoped expected realized realised proposed recommended based referred prepared \
    summarized summarised noted focused ignored kept hallucinated fabricated learned trained";

pub(super) fn verb_class(token: &Token<'_>) -> Option<VerbClass> {
    let known = VERBS
        .iter()
        .find(|(verbs, _)| token.is(verbs))
        .map(|&(_, class)| class);
    known.or(
        (token.word.ends_with("ed") && token.word.len() > 4 && !token.is(NEEDS_NO_CALL))
            .then_some(VerbClass::Other),
    )
}

/// A past form, and what its plain form may be.
pub(super) fn stems(verb: &str) -> impl Iterator<Item = &str> {
    let undoubled = verb
        .strip_suffix("ped")
        .or(verb.strip_suffix("ted"))
        .filter(|stem| stem.ends_with(['p', 't']));
    [
        Some(verb),
        verb.strip_suffix("ed"),
        verb.strip_suffix('d'),
        undoubled,
    ]
    .into_iter()
    .flatten()
}
