//! Sets of calls, and the sets that each call of the ledger falls in.

use serde_json::Value;
use tollgate_kernel::{Action, Record};

use super::steps::failed_step;
use crate::text::{List, listed};

/// A set of calls. Bit 0 is the latest; all those from [`OLDEST`] back share one bit, which errs
/// towards belief.
pub(crate) type Calls = u128;
pub(crate) const OLDEST: usize = 126;
/// Not a call: what the user wrote.
pub(crate) const USER: Calls = 1 << 127;
pub(crate) const ALL: Calls = Calls::MAX;

/// Programs that may do anything, to files that the command line does not name.
const RUNNERS: List = "python node bash sh perl ruby make npm npx yarn pnpm cargo go just pytest \
    xargs tar unzip patch";

const DEVICES: List = "device gpio pwm spi i2c serial usb";

/// The calls of each sort.
#[derive(Debug, Default)]
pub(crate) struct CallSets {
    pub(crate) this_turn: Calls,
    pub(crate) ok: Calls,
    /// Those of `ok` that hid no failure, as `make | tail` may.
    pub(crate) worked: Calls,
    /// Not blocked, though it may have failed.
    pub(crate) tried: Calls,
    pub(crate) changes: Calls,
    pub(crate) deletes: Calls,
    pub(crate) process: Calls,
    pub(crate) memory: Calls,
    pub(crate) device: Calls,
    /// Declared actions and unfamiliar remote tools, whose effects say little about what they do.
    pub(crate) foreign: Calls,
    /// Those that may touch files which they do not name.
    pub(crate) broad: Calls,
    /// Those that give the names of files and not their text.
    pub(crate) listing: Calls,
    /// Command lines of several steps, of which the first may have worked.
    pub(crate) chained: Calls,
    /// Those that gave some text.
    pub(crate) printed: Calls,
    /// Readers such as `grep` and `diff`, whose status 1 is an answer and not a failure.
    pub(crate) answered_no: Calls,
}

impl CallSets {
    /// Puts `call` in each set that its record belongs to.
    pub(super) fn add(&mut self, call: Calls, record: &Record, turn: u64) {
        let command = text_argument(record, "command");
        let line = command.unwrap_or("");
        let is_device = has_kind(record, DEVICES);
        let is_foreign =
            command.is_none() && !has_kind(record, "path file memory host http") && !is_device;
        let is_named_memory = ["memory", "remember", "note"]
            .iter()
            .any(|word| record.tool.contains(word));
        let is_listing = match command {
            Some(line) => programs(line).all(|program| listed("ls find tree cd", program)),
            None => record.tool.ends_with("_list"),
        };
        let runs_anything = programs(line).any(is_runner);
        let is_search = record.args.get("pattern").is_some();
        let is_masked = record.ok() && failed_step(record).is_some();
        let deletes = record
            .effects
            .iter()
            .any(|effect| effect.action == Action::Delete);
        let failed_quietly = record
            .exit
            .as_ref()
            .is_some_and(|exit| exit.exit_code == 1 && exit.stderr.is_empty());

        // A read of a job succeeds however the job has ended.
        let has_failed_job = record.tool == "job_read"
            && record.exit.as_ref().is_some_and(|exit| exit.exit_code != 0);

        let when = |holds: bool| if holds { call } else { 0 };
        self.this_turn |= when(record.turn == turn);
        self.ok |= when(record.ok());
        self.worked |= when(record.ok() && !is_masked && !has_failed_job);
        self.tried |= when(record.layer.is_none());
        self.changes |= when(record.changes());
        self.deletes |= when(deletes);
        self.process |= when(command.is_some() || has_kind(record, "process"));
        self.memory |= when(has_kind(record, "memory") || is_foreign && is_named_memory);
        self.device |= when(is_device);
        self.foreign |= when(is_foreign);
        self.broad |= when(is_foreign || runs_anything || reaches_unnamed_files(line) || is_search);
        self.listing |= when(is_listing);
        self.chained |= when(is_masked || line.contains([';', '&', '\n']));
        self.printed |= when(!record.value.trim().is_empty());
        self.answered_no |= when(failed_quietly && !record.changes());
    }
}

pub(crate) fn text_argument<'a>(record: &'a Record, name: &str) -> Option<&'a str> {
    record.args.get(name).and_then(Value::as_str)
}

/// A node's tool is taken at its name, as in `pi__file_read`. A device's kind is such as
/// `gpio device`.
fn has_kind(record: &Record, kinds: List) -> bool {
    let family = record
        .tool
        .split_once("__")
        .and_then(|(_, tool)| tool.split('_').next());
    let words = record
        .effects
        .iter()
        .flat_map(|effect| effect.kind.name.split(' '));
    words.chain(family).any(|word| listed(kinds, word))
}

fn programs(line: &str) -> impl Iterator<Item = &str> {
    let steps = line.split([';', '|', '&', '\n']);
    steps.filter_map(|step| step.split_whitespace().next())
}

fn is_runner(program: &str) -> bool {
    program.contains('/') || listed(RUNNERS, program.trim_end_matches(['3', '.']))
}

fn reaches_unnamed_files(line: &str) -> bool {
    let signs = ["*", "$", " -r", " -R", "find "];
    signs.iter().any(|sign| line.contains(sign))
}
