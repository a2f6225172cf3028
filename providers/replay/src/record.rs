//! Writes another provider's replies to a recording.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tollgate_context::is_summary_request;
use tollgate_kernel::{Cancel, Error, Event, Prompt, Provider, Reply};

use crate::format;

/// A provider that passes each reply on and writes it down. Reasoning is left out.
pub struct Recorder {
    provider: Arc<dyn Provider>,
    path: PathBuf,
    file: File,
}

impl Recorder {
    /// Starts a recording at `path`, which must not exist yet.
    pub fn create(path: &Path, provider: Arc<dyn Provider>) -> Result<Self, Error> {
        let file = File::create_new(path).map_err(|error| write_error(path, &error))?;
        let recorder = Self {
            provider,
            path: path.into(),
            file,
        };
        recorder.append(format::header())?;
        Ok(recorder)
    }

    fn append(&self, line: serde_json::Result<String>) -> Result<(), Error> {
        let written = line
            .map_err(io::Error::from)
            .and_then(|line| (&self.file).write_all((line + "\n").as_bytes()));
        written.map_err(|error| write_error(&self.path, &error))
    }
}

fn write_error(path: &Path, error: &io::Error) -> Error {
    Error::new(format!(
        "cannot record to {path:?}: {error}; name a new file in a folder that you can write"
    ))
}

impl Provider for Recorder {
    fn complete(
        &self,
        prompt: &Prompt<'_>,
        show: &dyn Fn(Event<'_>),
        cancel: &Cancel,
    ) -> Result<Reply, Error> {
        let reply = self.provider.complete(prompt, show, cancel)?;
        // A replay may compact at other steps, and must not take a summary for one of them.
        if !is_summary_request(prompt) {
            self.append(format::write(&reply))?;
        }
        Ok(reply)
    }

    fn context_window(&self) -> Option<usize> {
        self.provider.context_window()
    }
}
