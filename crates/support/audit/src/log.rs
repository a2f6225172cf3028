//! Writes the log.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use serde_json::json;
use tollgate_kernel::{Error, Journal, Outcome, Record, Session, digest};
use tollgate_sync::lock;
use tollgate_system::now;

use crate::archive::{self, MAX_FILES, Rotation};
use crate::file::{self, Lock, Tail};
use crate::line::{
    BEGIN, CHECKPOINT, CLOSE, CONTROL, END, Head, LogLine, MAX_LINE_BYTES, OPEN, RECOVERY, ROTATION,
};
use crate::{Call, Connection, Control, Key, Status, process};

/// A checkpoint follows a change. Among calls that change nothing, it follows this many records or
/// this much time.
const MAX_UNSIGNED_RECORDS: u32 = 256;
const MAX_UNSIGNED_TIME: Duration = Duration::from_secs(10);
const DEFAULT_MAX_BYTES: u64 = 64 << 20;
/// A smaller file would be full with its opening lines.
const MIN_FILE_BYTES: u64 = 4 << 10;
/// How far back a control is looked for. The processes that see one all record it within moments.
const RECENT_BYTES: u64 = 64 << 10;

/// The audit log, as a journal for the engine. Any number of threads and processes may share its
/// file.
pub struct Log {
    path: PathBuf,
    key: Key,
    max_bytes: u64,
    workspace: Option<String>,
    process: OnceLock<String>,
    state: Mutex<State>,
}

struct State {
    /// The session and number of each call that is running.
    running: BTreeSet<(String, u64)>,
    /// How many records this writer has added since its last checkpoint, and when that was.
    unsigned: u32,
    signed_at: Instant,
}

/// What follows a write.
#[derive(Clone, Copy)]
struct Finish {
    /// A checkpoint.
    seal: bool,
    /// A wait for the disk.
    sync: bool,
}

impl Finish {
    const SEAL_AND_SYNC: Self = Self {
        seal: true,
        sync: true,
    };
}

impl Log {
    /// A log at `path`. Nothing is opened or made until the first call.
    pub fn new(path: PathBuf, key: &Key) -> Self {
        let state = State {
            running: BTreeSet::new(),
            unsigned: 0,
            signed_at: Instant::now(),
        };
        Self {
            path,
            key: key.clone(),
            workspace: None,
            max_bytes: DEFAULT_MAX_BYTES,
            process: OnceLock::new(),
            state: Mutex::new(state),
        }
    }

    /// Sets the space that the log and its earlier files may take. The default is 64 MiB.
    pub fn with_max_bytes(mut self, max_bytes: Option<u64>) -> Self {
        self.max_bytes = max_bytes.unwrap_or(DEFAULT_MAX_BYTES);
        self
    }

    /// Names this workspace in each record.
    pub fn with_workspace(mut self, workspace: Option<String>) -> Self {
        self.workspace = workspace;
        self
    }

    /// Where the current file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Records a control, unless another process just has.
    pub fn control(&self, control: &Control<'_>) -> Result<(), Error> {
        self.control_with(control, serde_json::json!({}))
    }

    /// The same for a control that has a few short arguments.
    pub fn control_with(
        &self,
        control: &Control<'_>,
        args: serde_json::Value,
    ) -> Result<(), Error> {
        let call = self.placed(Call::control(self.process(), control, args));
        self.write(Some((CONTROL, &call)), Finish::SEAL_AND_SYNC)?;
        Ok(())
    }

    /// Records that a connection opens, or that it has closed.
    pub fn connection(&self, connection: &Connection<'_>) -> Result<(), Error> {
        let kind = match connection.status {
            Status::Running => OPEN,
            _ => CLOSE,
        };
        let call = self.placed(Call::connection(self.process(), connection));
        let finish = Finish {
            seal: false,
            sync: false,
        };
        self.write(Some((kind, &call)), finish).map(drop)
    }

    /// Ends the log with a checkpoint, unless it has one there, so that the public key vouches for
    /// all of it.
    pub fn seal(&self) -> Result<Head, Error> {
        self.write(None, Finish::SEAL_AND_SYNC)
    }

    /// Fails if the log is there and could not be added to. It changes nothing.
    pub fn check(&self) -> Result<(), Error> {
        let tail = File::options()
            .read(true)
            .append(true)
            .open(&self.path)
            .and_then(|file| {
                let _lock = Lock::take(&file, File::try_lock_shared)?;
                Tail::read(&file, &self.key.records())
            });
        match tail {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(self.write_error(&error)),
            _ => Ok(()),
        }
    }

    fn write_error(&self, error: &io::Error) -> Error {
        Error::new(format!(
            "cannot write the audit log {:?} (receipts.audit_log): {error}",
            self.path
        ))
    }

    fn describe(&self, session: &Session, record: &Record, begun: bool) -> Call {
        self.placed(Call::new(self.process(), session, record, begun))
    }

    fn placed(&self, call: Call) -> Call {
        let workspace = self.workspace.clone();
        Call { workspace, ..call }
    }

    fn process(&self) -> &str {
        self.process
            .get_or_init(|| process::name(std::process::id()))
    }

    fn write(&self, call: Option<(&str, &Call)>, finish: Finish) -> Result<Head, Error> {
        let failed = |error| self.write_error(&error);
        let (file, head) = self.append(call, finish.seal).map_err(failed)?;
        // Outside the locks, so that other writers do not wait for the disk.
        if finish.sync {
            file.sync_data().map_err(failed)?;
        }
        Ok(head)
    }

    /// The file is opened anew each time, so a log that was moved away is followed by a new one.
    fn append(&self, call: Option<(&str, &Call)>, seal: bool) -> io::Result<(File, Head)> {
        let mut state = lock(&self.state);
        let due = state.unsigned >= MAX_UNSIGNED_RECORDS
            || state.signed_at.elapsed() >= MAX_UNSIGNED_TIME;
        let seal = seal || (due && matches!(call, Some((END | CLOSE, _))));
        let written = loop {
            let file = file::open(&self.path)?;
            if let Some(head) = self.append_to(&file, call, seal)? {
                break (file, head);
            }
        };
        if seal {
            state.unsigned = 0;
            state.signed_at = Instant::now();
        } else {
            state.unsigned = state.unsigned.saturating_add(1);
        }
        Ok(written)
    }

    /// Returns nothing if the file has been rotated, by another process or here, and must be opened
    /// again.
    fn append_to(
        &self,
        file: &File,
        call: Option<(&str, &Call)>,
        seal: bool,
    ) -> io::Result<Option<Head>> {
        let _lock = Lock::take(file, File::try_lock)?;
        if file::is_replaced(file, &self.path)? {
            return Ok(None);
        }
        let tail = Tail::read(file, &self.key.records())?;
        if let Some((CONTROL, control)) = call
            && has_control(file, &tail, control)?
        {
            return Ok(Some(tail.head));
        }
        if call.is_some() && tail.length >= MIN_FILE_BYTES.max(self.max_bytes / MAX_FILES as u64) {
            self.rotate(file, &tail)?;
            return Ok(None);
        }
        self.extend(file, &tail, call, seal).map(Some)
    }

    /// Both files end in a checkpoint, so that the public key vouches for each by itself.
    fn rotate(&self, file: &File, tail: &Tail) -> io::Result<()> {
        let head = self.extend(file, tail, None, true)?;
        // If the log's name is a link, it must go on leading to the log.
        archive::rotate(&self.path.canonicalize()?, file, &head, |oldest| {
            let rotation = serde_json::to_string(&Rotation {
                time: now(),
                oldest,
            })?;
            let (lines, _) = self.chain(head, vec![(ROTATION, rotation), checkpoint()])?;
            Ok(lines)
        })
    }

    fn extend(
        &self,
        file: &File,
        tail: &Tail,
        call: Option<(&str, &Call)>,
        seal: bool,
    ) -> io::Result<Head> {
        let mut records = Vec::new();
        if !tail.torn.is_empty() {
            let fields =
                json!({ "time": now(), "bytes": tail.torn.len(), "digest": digest(&tail.torn) });
            records.push((RECOVERY, fields.to_string()));
        }
        if let Some((kind, call)) = call {
            records.push((kind, serde_json::to_string(call)?));
        }
        if seal && !(tail.sealed && records.is_empty()) {
            records.push(checkpoint());
        }
        let (lines, head) = self.chain(tail.head, records)?;
        tail.append(file, lines)?;
        Ok(head)
    }

    /// The lines that put `records` after `head`, and the head after them.
    fn chain(&self, mut head: Head, records: Vec<(&str, String)>) -> io::Result<(String, Head)> {
        let key = self.key.records();
        let mut lines = String::new();
        for (kind, fields) in records {
            let signer = (kind == CHECKPOINT).then(|| self.key.checkpoints());
            let line = head.next_line(kind, &fields, &key, signer.as_ref()) + "\n";
            if line.len() as u64 > MAX_LINE_BYTES {
                return Err(io::Error::other(format!(
                    "the record is over the limit of {} MiB",
                    MAX_LINE_BYTES >> 20
                )));
            }
            head = Head::of(head.n.saturating_add(1), line.trim_end().as_bytes());
            lines += &line;
        }
        Ok((lines, head))
    }
}

impl Journal for Log {
    fn begin(&self, session: &Session, record: &Record) -> Result<(), Error> {
        let call = self.describe(session, record, true);
        let finish = Finish {
            seal: false,
            sync: !record.only_reads(),
        };
        self.write(Some((BEGIN, &call)), finish)?;
        lock(&self.state)
            .running
            .insert((session.id.clone(), record.seq));
        Ok(())
    }

    fn end(&self, session: &Session, record: &Record) -> Result<(), Error> {
        let begun = lock(&self.state)
            .running
            .remove(&(session.id.clone(), record.seq));
        let changed = begun && !record.only_reads();
        let call = self.describe(session, record, begun);
        let finish = Finish {
            seal: changed,
            sync: changed,
        };
        let written = self.write(Some((END, &call)), finish);
        match &record.outcome {
            // The call's error already says that the log cannot be written.
            Outcome::Blocked(reason) if reason.rule == "journal.unavailable" => Ok(()),
            _ => written.map(drop),
        }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        // If this fails the records still stand, and the next checkpoint covers them.
        if lock(&self.state).unsigned > 0 {
            _ = self.write(
                None,
                Finish {
                    seal: true,
                    sync: false,
                },
            );
        }
    }
}

fn checkpoint() -> (&'static str, String) {
    (CHECKPOINT, json!({ "time": now() }).to_string())
}

fn has_control(file: &File, tail: &Tail, control: &Call) -> io::Result<bool> {
    let recent = file::last_bytes(file, tail.length, RECENT_BYTES)?;
    let lines = recent.split(|&byte| byte == b'\n');
    let mut controls =
        lines.filter(|bytes| LogLine::parse(bytes).is_some_and(|line| line.is(CONTROL)));
    Ok(controls.any(|bytes| {
        serde_json::from_slice::<Call>(bytes).is_ok_and(|known| known.session == control.session)
    }))
}
