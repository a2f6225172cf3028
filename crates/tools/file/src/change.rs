//! `file_write`, `file_edit` and `file_delete`, and what an approver is shown of them.

use std::hash::RandomState;
use std::io::{self, ErrorKind};
use std::path::Path;

use cap_std::fs::MetadataExt;
use imara_diff::{Algorithm, BasicLineDiffPrinter, Diff, InternedInput, UnifiedDiffConfig};
use tollgate_kernel::Cancel;
use tollgate_text::Secrets;

use crate::document::{Document, Revision};
use crate::masking::{Mask, Masking};
use crate::place::Place;
use crate::request::{self, Request};
use crate::snapshot::{self, Snapshot};
use crate::{edit, text};

/// Starts the preview of a change that cannot be made. The cause follows.
pub(crate) const WILL_FAIL: &str = "nothing will change: ";

/// A change to one path. Where a method takes `shown`, that is the preview that a person approved.
pub(crate) struct Change<'a> {
    pub(crate) path: &'a Path,
    pub(crate) root: &'a Path,
    pub(crate) masking: &'a Masking<'a>,
    pub(crate) version_key: &'a RandomState,
    pub(crate) max_bytes: usize,
}

impl Change<'_> {
    pub(crate) fn write(
        &self,
        args: &request::Write,
        shown: Option<&str>,
        cancel: &Cancel,
    ) -> io::Result<String> {
        if args.path.ends_with('/') {
            return Err(io::Error::other(
                "it names a folder; add the name of a file",
            ));
        }
        let place = Place::make(self.path)?;
        let _lock = snapshot::lock(&place, cancel)?;
        let old = self.approved_snapshot(&place, "replace", shown)?;
        let (_, revision) = self.written(&old, &args.content)?;
        // A copy of a masked file must not pass for a backup.
        let is_literal = args.content.contains(Secrets::MARK) && revision.text == revision.view;
        let note = if is_literal {
            format!(" {} was written as plain text.", Secrets::MARK)
        } else {
            String::new()
        };
        self.save(&place, &old, revision)?;
        Ok(format!(
            "Wrote {} bytes to {}.{note}",
            args.content.len(),
            args.path
        ))
    }

    pub(crate) fn edit(
        &self,
        args: &request::Edit,
        shown: Option<&str>,
        cancel: &Cancel,
    ) -> io::Result<String> {
        let place = Place::find(self.path)?;
        let _lock = snapshot::lock(&place, cancel)?;
        let old = self.approved_snapshot(&place, "edit", shown)?;
        let (_, revision) = self.edited(&old, args)?;
        self.save(&place, &old, revision)?;
        Ok(format!("Edited {}.", args.path))
    }

    pub(crate) fn delete(
        &self,
        name: &str,
        shown: Option<&str>,
        cancel: &Cancel,
    ) -> io::Result<String> {
        if self.path == self.root {
            return Err(io::Error::other("it is the workspace itself"));
        }
        let place = Place::find(self.path)?;
        let _lock = snapshot::lock(&place, cancel)?;
        let old = self.approved_snapshot(&place, "delete", shown)?;
        if old.metadata.is_some_and(|metadata| metadata.is_dir()) {
            place.folder.remove_dir(place.name)
        } else {
            place.folder.remove_file(place.name)
        }?;
        Ok(format!("Deleted {name}."))
    }

    pub(crate) fn preview(&self, request: &Request) -> io::Result<String> {
        let old = match Place::find(self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Snapshot::default(),
            place => Snapshot::take(&place?, self.max_bytes)?,
        };
        let (verb, (document, revision)) = match request {
            Request::Write(args) => ("replace", self.written(&old, &args.content)?),
            Request::Edit(args) => ("edit", self.edited(&old, args)?),
            _ => return Ok(self.title("delete", &old)),
        };
        let note = old
            .text()
            .err()
            .map(|error| format!("[all of the old file goes, and is not shown: {error}]\n"));
        Ok(format!(
            "{}\n{}{}",
            self.title(verb, &old),
            note.unwrap_or_default(),
            diff(&document.view, &revision.view)
        ))
    }

    /// The first line of a preview. It names the state that the approval holds for.
    fn title(&self, verb: &str, old: &Snapshot) -> String {
        let name = self.path.strip_prefix(self.root).unwrap_or(self.path);
        match old.version(self.version_key) {
            Some(version) => format!("{verb} {name:?} (version {version:016x})"),
            None if verb == "replace" => format!("create {name:?}"),
            None => format!("{verb} {name:?}, which does not exist"),
        }
    }

    fn approved_snapshot(
        &self,
        place: &Place<'_>,
        verb: &str,
        shown: Option<&str>,
    ) -> io::Result<Snapshot> {
        let old = Snapshot::take(place, self.max_bytes)?;
        if let Some(cause) = shown.and_then(|shown| shown.strip_prefix(WILL_FAIL)) {
            return Err(io::Error::other(cause));
        }
        if shown.is_some_and(|shown| shown.lines().next() != Some(&self.title(verb, &old))) {
            let cause = "it changed while the approval was pending, so nothing was done";
            return Err(io::Error::other(format!(
                "{cause}; read it again, and retry"
            )));
        }
        Ok(old)
    }

    fn written(&self, old: &Snapshot, content: &str) -> io::Result<(Document<'_>, Revision)> {
        let text = match old.text() {
            Err(error) if content.contains(Secrets::MARK) => {
                let cause = format!(
                    "{} may stand for a value in it that would be lost",
                    Secrets::MARK
                );
                return Err(io::Error::other(format!("{cause}, since {error}")));
            }
            text => text.unwrap_or_default(),
        };
        let document = Document::new(text, self.mask(old));
        let revision = document.replace(0..document.view.len(), content)?;
        Ok((document, revision))
    }

    fn edited(&self, old: &Snapshot, args: &request::Edit) -> io::Result<(Document<'_>, Revision)> {
        if old.metadata.is_none() {
            return Err(rustix::io::Errno::NOENT.into());
        }
        let document = Document::new(old.text()?, self.mask(old));
        let (range, new) = edit::locate(&document.view, &args.old, &args.new)?;
        let revision = document.replace(range, &new)?;
        Ok((document, revision))
    }

    fn save(&self, place: &Place<'_>, old: &Snapshot, revision: Revision) -> io::Result<()> {
        let bytes = text::encode(revision.text, &old.bytes);
        // A new file would part the links, and leave the secrets under a name that does not mark
        // them.
        let has_links = old
            .metadata
            .as_ref()
            .is_some_and(|metadata| metadata.nlink() > 1);
        if has_links && self.mask(old).is_secret_file() {
            return old.overwrite(place, &bytes);
        }
        old.replace(place, &bytes)
    }

    fn mask(&self, old: &Snapshot) -> Mask<'_> {
        self.masking.of(self.path, old.metadata.as_ref())
    }
}

fn diff(old: &[u8], new: &[u8]) -> String {
    if old == new && !old.is_empty() {
        return "[the text stays the same]".into();
    }
    let old = String::from_utf8_lossy(old);
    let new = String::from_utf8_lossy(new);
    let input = InternedInput::new(old.as_ref(), new.as_ref());
    let diff = Diff::compute(Algorithm::Myers, &input);
    let printer = BasicLineDiffPrinter(&input.interner);
    diff.unified_diff(&printer, UnifiedDiffConfig::default(), &input)
        .to_string()
}
