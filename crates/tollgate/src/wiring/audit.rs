//! The audit log, and which key and which file it uses.
#![cfg(feature = "audit")]

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tollgate_audit::{Control, Key, Log, Reader};
use tollgate_kernel::{Engine, Error};
use tollgate_stop::Change;

use crate::places;
use crate::runtime::{Component, Credential, Finding, Resolve, Runtime, StopRecorder};
use crate::settings::Purpose;

const KEY_NAME: &str = "receipts.key";

pub(super) struct Audit;

impl Component for Audit {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        let Some(key) = recording_key(runtime)? else {
            return Ok(());
        };
        if runtime.sections().receipts.enabled {
            engine.signer = Some(key.signer());
        }
        engine.journals.push(Arc::new(log(runtime, &key)?));
        Ok(())
    }

    #[cfg(feature = "undo")]
    fn configure_checkpoints(
        &self,
        runtime: &Runtime,
        checkpoints: &mut tollgate_undo::Checkpoints,
    ) -> Result<(), Error> {
        if let Some(key) = recording_key(runtime)? {
            let log = log(runtime, &key)?;
            checkpoints.journal = Some(Box::new(move |id, undo| record_undo(&log, id, undo)));
        }
        Ok(())
    }

    #[cfg(feature = "sandbox")]
    fn configure_proxy(
        &self,
        runtime: &Runtime,
        proxy: &mut tollgate_proxy::Proxy,
    ) -> Result<(), Error> {
        if let Some(key) = recording_key(runtime)? {
            proxy.record_in(super::connections::Audited(log(runtime, &key)?));
        }
        Ok(())
    }

    #[cfg(feature = "sandbox")]
    fn job_journal(&self, runtime: &Runtime) -> Result<Option<tollgate_jobs::Journal>, Error> {
        let Some(key) = recording_key(runtime)? else {
            return Ok(None);
        };
        let (log, secrets) = (log(runtime, &key)?, runtime.secrets()?);
        Ok(Some(Arc::new(move |job, ending| {
            let outcome = tollgate_kernel::Redactor::redact(&secrets, &ending.describe());
            if let Err(error) = record_job_end(&log, job, ending.exit_code, &outcome) {
                crate::terminal::complain(&error.to_string());
            }
        })))
    }

    fn secrets(&self, runtime: &Runtime) -> Result<Vec<String>, Error> {
        let mut secrets = Vec::new();
        if let Some(key) = recording_key(runtime)? {
            secrets.extend(key.secrets());
        }
        Ok(secrets)
    }

    fn protected_paths(
        &self,
        runtime: &Runtime,
        resolve: &Resolve<'_>,
    ) -> Result<Vec<PathBuf>, Error> {
        let Some(log) = &runtime.sections().receipts.audit_log else {
            return Ok(Vec::new());
        };
        let log = resolve(&runtime.settings.locate(log))?;
        Ok(vec![tollgate_audit::archive_folder(&log)])
    }

    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        let Some(key) = key(runtime)? else {
            let line = format!("{}, from the first call", log_file(runtime)?.display());
            return Ok(Some(Finding::good("audit log", line)));
        };
        let log = log(runtime, &key)?;
        let line = format!("{}, public key {}", log.path().display(), key.public());
        let found = log.check().map(|()| vec![line]);
        Ok(Some(Finding::of("audit log", found)))
    }

    fn make_credential(&self) -> Result<Option<Credential>, Error> {
        let file = default_key_file()?;
        Key::load_or_create(&file)?;
        Ok(Some(Credential {
            field: "key_file",
            description: "The audit log's key",
            file,
        }))
    }

    fn stop_recorder(&self, runtime: &Runtime) -> Result<Option<StopRecorder>, Error> {
        let Some(key) = recording_key(runtime)? else {
            return Ok(None);
        };
        // A stop is for every workspace.
        let log = log(runtime, &key)?.with_workspace(None);
        Ok(Some(Box::new(move |change| record_stop(&log, change))))
    }
}

/// The durable key, if one is configured or has been made.
pub(crate) fn key(runtime: &Runtime) -> Result<Option<Key>, Error> {
    let file = key_file(runtime)?;
    if runtime.sections().receipts.key_file.is_none() && file.symlink_metadata().is_err() {
        return Ok(None);
    }
    Key::load(&file).map(Some)
}

pub(crate) fn key_file(runtime: &Runtime) -> Result<PathBuf, Error> {
    let Some(file) = &runtime.sections().receipts.key_file else {
        return default_key_file();
    };
    let named = runtime.settings.locate(file);
    if file.is_absolute() && has_moved_with_the_state(runtime, &named) {
        return default_key_file();
    }
    Ok(named)
}

/// `init` used to write the default key's whole path into the config, which is wrong once the state
/// folder has moved. A key that was lost is told from that by its log, which is still here.
fn has_moved_with_the_state(runtime: &Runtime, named: &Path) -> bool {
    if !named.ends_with(KEY_NAME) || named.symlink_metadata().is_ok() {
        return false;
    }
    let (Ok(state), Ok(key)) = (
        places::state(),
        default_key_file().and_then(|it| Key::load(&it)),
    ) else {
        return false;
    };
    let named_log = runtime.sections().receipts.audit_log.iter();
    let files = state.read_dir().into_iter().flatten().flatten();
    let mut logs = named_log
        .map(|log| runtime.settings.locate(log))
        .chain(files.map(|entry| entry.path()).filter(|path| is_log(path)));
    !logs.any(|log| Reader::open(&log).is_ok_and(|log| log.is_foreign_to(&key)))
}

/// Whether a file of the state folder has the name of a log.
pub(crate) fn is_log(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("audit") && name.ends_with(".jsonl")
}

/// The log that there is to read.
pub(crate) fn log_file(runtime: &Runtime) -> Result<PathBuf, Error> {
    if let Some(file) = &runtime.sections().receipts.audit_log {
        return Ok(runtime.settings.locate(file));
    }
    if let Ok(Some(key)) = key(runtime) {
        let own = log_of(&key)?;
        if own.exists() {
            return Ok(own);
        }
    }
    first_log()
}

/// The log that `key` writes. Two configs may share a state folder and not a key, and a log has
/// only one key, so whichever comes second gets a file of its own.
pub(crate) fn log(runtime: &Runtime, key: &Key) -> Result<Log, Error> {
    let settings = &runtime.sections().receipts;
    let path = runtime.audit_file(|| {
        let path = log_file(runtime)?;
        if settings.audit_log.is_none() && path == first_log()? && is_taken(runtime, &path, key) {
            return log_of(key);
        }
        Ok(path)
    })?;
    let log = Log::new(path, key).with_max_bytes(settings.audit_max_bytes.map(u64::from));
    Ok(log.with_workspace(Some(workspace(runtime))))
}

/// The workspace as records name it. It need not exist any more.
pub(crate) fn workspace(runtime: &Runtime) -> String {
    let root = runtime.settings.root();
    let whole = root.canonicalize().or_else(|_| std::path::absolute(&root));
    let plain: PathBuf = whole.unwrap_or(root).components().collect();
    plain.to_string_lossy().into()
}

/// The key that calls are recorded with. The default one is made on first use; one that the config
/// names must exist, since its absence means that it was lost.
pub(super) fn recording_key(runtime: &Runtime) -> Result<Option<Key>, Error> {
    runtime.audit_key(|| load_recording_key(runtime))
}

fn load_recording_key(runtime: &Runtime) -> Result<Option<Key>, Error> {
    let settings = &runtime.sections().receipts;
    if settings.key_file.is_some() {
        return key(runtime);
    }
    match runtime.settings.purpose {
        Purpose::Inspect => key(runtime),
        Purpose::Embed if settings.audit_log.is_none() => Ok(None),
        Purpose::Run | Purpose::Embed => Key::load_or_create(&default_key_file()?).map(Some),
    }
}

fn record_stop(log: &Log, change: &Change) -> Result<(), Error> {
    log.control(&Control {
        id: &change.id,
        verb: change.verb(),
        sender: &change.by,
        channel: &change.channel,
        time: change.time,
    })
}

/// The call that started a job was recorded as ended long before the job is.
#[cfg(feature = "sandbox")]
fn record_job_end(
    log: &Log,
    job: &tollgate_jobs::Job,
    exit_code: i32,
    outcome: &str,
) -> Result<(), Error> {
    let now = jiff::Timestamp::now();
    let control = Control {
        id: &format!("job-{}-{}", job.number, now.as_microsecond()),
        verb: "job_end",
        sender: &job.sender.identity(),
        channel: &job.sender.channel,
        time: now.as_millisecond().cast_unsigned(),
    };
    let args = serde_json::json!({
        "session": job.session,
        "job": job.number,
        "exit_code": exit_code,
        "outcome": format!("{outcome:.500}"),
    });
    log.control_with(&control, args)
}

#[cfg(feature = "undo")]
fn record_undo(log: &Log, checkpoint: &str, undo: &tollgate_undo::Undo<'_>) -> Result<(), Error> {
    let now = jiff::Timestamp::now();
    let path = undo.path.as_deref().map(Path::to_string_lossy);
    let control = Control {
        id: &format!("undo-{checkpoint}-{}", now.as_microsecond()),
        verb: "undo",
        sender: &undo.by.identity(),
        channel: &undo.by.channel,
        time: now.as_millisecond().cast_unsigned(),
    };
    let args = serde_json::json!({ "checkpoint": checkpoint, "path": path, "force": undo.force });
    log.control_with(&control, args)
}

/// Whether the log is another config's. Between two keys that were both chosen, that is an error to
/// report.
fn is_taken(runtime: &Runtime, log: &Path, key: &Key) -> bool {
    let Ok(reader) = Reader::open(log) else {
        return false;
    };
    if !reader.is_foreign_to(key) {
        return false;
    }
    let default_key = default_key_file().and_then(|file| Key::load(&file));
    runtime.sections().receipts.key_file.is_none()
        || default_key.is_ok_and(|key| !reader.is_foreign_to(&key))
}

fn default_key_file() -> Result<PathBuf, Error> {
    Ok(places::state()?.join(KEY_NAME))
}

fn first_log() -> Result<PathBuf, Error> {
    Ok(places::state()?.join("audit.jsonl"))
}

fn log_of(key: &Key) -> Result<PathBuf, Error> {
    Ok(places::state()?.join(format!("audit-{:.8}.jsonl", key.public())))
}
