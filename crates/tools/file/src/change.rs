//! `file_write`, `file_edit` and `file_delete`, and what an approver is shown of them.

use std::hash::RandomState;
use std::io::{self, ErrorKind};
use std::path::Path;

use cap_std::fs::MetadataExt;
use tollgate_kernel::Cancel;
use tollgate_paths::Rules;
use tollgate_text::{Secrets, counted};

use crate::document::{Document, Revision};
use crate::edit::{Edit, Splice};
use crate::masking::{Mask, Masking};
use crate::place::Place;
use crate::request::{self, Request};
use crate::snapshot::{self, Snapshot};
use crate::text;
use crate::tree::{Survey, Tree};

/// Starts the preview of a change that cannot be made. The cause follows.
pub(crate) const WILL_FAIL: &str = "nothing will change: ";

/// A change to one path. Where a method takes `shown`, that is the preview that a person approved.
pub(crate) struct Change<'a> {
    pub(crate) path: &'a Path,
    pub(crate) rules: &'a Rules,
    pub(crate) masking: &'a Masking<'a>,
    pub(crate) version_key: &'a RandomState,
    pub(crate) max_bytes: usize,
}

/// A file's text after a change that is not saved yet.
#[derive(Default)]
struct Changed {
    old_view: Vec<u8>,
    revision: Revision,
    places: usize,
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
        let revision = self.written(&old, &args.content)?.revision;
        // A copy of a masked file must not pass for a backup.
        let is_literal = args.content.contains(Secrets::MARK) && revision.text == revision.view;
        let note = if is_literal {
            format!(" {} was written as plain text.", Secrets::MARK)
        } else {
            String::new()
        };
        self.save(&place, &old, revision)?;
        Ok(format!(
            "Wrote {} to {}.{note}",
            counted(args.content.len() as u64, "byte"),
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
        let edited = self.edited(&old, args)?;
        self.save(&place, &old, edited.revision)?;
        Ok(match edited.places {
            1 => format!("Edited {}.", args.path),
            places => format!("Edited {} in {places} places.", args.path),
        })
    }

    pub(crate) fn delete(
        &self,
        args: &request::Delete,
        shown: Option<&str>,
        cancel: &Cancel,
    ) -> io::Result<String> {
        let place = Place::find(self.path)?;
        let _lock = snapshot::lock(&place, cancel)?;
        let Some(tree) = self.tree(&place, cancel) else {
            self.approved_snapshot(&place, "delete", shown)?;
            place.folder.remove_file(place.name)?;
            return Ok(format!("Deleted {}.", args.path));
        };
        let survey = self.survey(&tree, args)?;
        check_approved(shown, &self.title("delete", Some(survey.version)))?;
        tree.remove()?;
        Ok(if survey.is_empty() {
            format!("Deleted {}.", args.path)
        } else {
            format!("Deleted {}, which held {}.", args.path, survey.summary())
        })
    }

    pub(crate) fn preview(&self, request: &Request) -> io::Result<String> {
        let place = match Place::find(self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            place => Some(place?),
        };
        if let (Request::Delete(args), Some(place)) = (request, &place)
            && let Some(tree) = self.tree(place, &Cancel::default())
        {
            let survey = self.survey(&tree, args)?;
            let title = self.title("delete", Some(survey.version));
            return Ok(format!("{title}\n{}", survey.preview()));
        }
        let old = match &place {
            Some(place) => Snapshot::take(place, self.max_bytes)?,
            None => Snapshot::default(),
        };
        let version = old.version(self.version_key);
        let (verb, changed) = match request {
            Request::Write(args) => ("replace", self.written(&old, &args.content)?),
            Request::Edit(args) => ("edit", self.edited(&old, args)?),
            _ => return Ok(self.title("delete", version)),
        };
        let note = old
            .text()
            .err()
            .map(|error| format!("[all of the old file goes, and is not shown: {error}]\n"));
        Ok(format!(
            "{}\n{}{}",
            self.title(verb, version),
            note.unwrap_or_default(),
            diff(&changed.old_view, &changed.revision.view)
        ))
    }

    /// The first line of a preview. It names the state that the approval holds for.
    fn title(&self, verb: &str, version: Option<u64>) -> String {
        let name = self
            .path
            .strip_prefix(self.rules.root())
            .unwrap_or(self.path);
        match version {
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
        check_approved(shown, &self.title(verb, old.version(self.version_key)))?;
        Ok(old)
    }

    /// The folder at `place`, if that is what lies there.
    fn tree<'a>(&'a self, place: &'a Place<'a>, cancel: &'a Cancel) -> Option<Tree<'a>> {
        let is_folder = place.metadata().is_ok_and(|metadata| metadata.is_dir());
        is_folder.then_some(Tree {
            place,
            path: self.path,
            rules: self.rules,
            cancel,
        })
    }

    /// What deleting a folder would remove, unless it must stay.
    fn survey(&self, tree: &Tree<'_>, args: &request::Delete) -> io::Result<Survey> {
        if self.path == self.rules.root() {
            return Err(io::Error::other("it is the workspace itself"));
        }
        let is_empty = tree.place.open_folder()?.entries()?.next().is_none();
        // No checkpoint could bring it back, and it may even hold the workspace.
        if !is_empty && !self.path.starts_with(self.rules.root()) {
            return Err(io::Error::other(
                "it is not empty, and outside the workspace only an empty folder is deleted",
            ));
        }
        if !is_empty && args.recursive == Some(false) {
            return Err(io::Error::other("it is not empty, and recursive is false"));
        }
        tree.survey(self.version_key)
    }

    fn written(&self, old: &Snapshot, content: &str) -> io::Result<Changed> {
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
        let revision = document.replace(&[(0..document.view.len(), content)])?;
        Ok(Changed {
            old_view: document.view,
            revision,
            places: 1,
        })
    }

    /// Each edit works on the masked result of the one before it, as if it were a call of its own.
    fn edited(&self, old: &Snapshot, args: &request::Edit) -> io::Result<Changed> {
        if old.metadata.is_none() {
            return Err(rustix::io::Errno::NOENT.into());
        }
        let replacements = args.replacements().map_err(io::Error::other)?;
        let count = replacements.len();
        let mut changed = Changed::default();
        changed.revision.text = old.text()?;
        for (index, replacement) in replacements.iter().enumerate() {
            let document = Document::new(changed.revision.text, self.mask(old));
            let (revision, places) =
                self.apply(&document, replacement)
                    .map_err(|error| match count {
                        1 => error,
                        _ => io::Error::other(format!(
                            "edit {} of {count} fails, so none was made: {error}",
                            index + 1
                        )),
                    })?;
            changed.revision = revision;
            changed.places += places;
            if index == 0 {
                changed.old_view = document.view;
            }
        }
        Ok(changed)
    }

    /// The result of one edit, and how many matches it replaced.
    fn apply(
        &self,
        document: &Document<'_>,
        replacement: &request::Replacement,
    ) -> io::Result<(Revision, usize)> {
        let edit = Edit::new(replacement);
        let mut splices = edit.locate(&document.view)?;
        // The letters of a mark are no text of the file. With no other match, `replace` fails.
        let is_text = |(range, _): &Splice<'_>| !document.splits_mark(range.clone());
        if splices.iter().any(is_text) {
            splices.retain(is_text);
        }
        let size = splices
            .iter()
            .fold(document.view.len(), |size, (range, new)| {
                size.saturating_add(new.len()) - range.len()
            });
        if splices.len() > 1 && size > self.max_bytes {
            return Err(io::Error::other(format!(
                "replacing {} matches would take it over {} bytes (files.max_edit_bytes)",
                splices.len(),
                self.max_bytes
            )));
        }
        Ok((document.replace(&splices)?, splices.len()))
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

/// Fails if a person approved a preview with another `title` than the one that it would have now.
fn check_approved(shown: Option<&str>, title: &str) -> io::Result<()> {
    if let Some(cause) = shown.and_then(|shown| shown.strip_prefix(WILL_FAIL)) {
        return Err(io::Error::other(cause));
    }
    if shown.is_some_and(|shown| shown.lines().next() != Some(title)) {
        return Err(io::Error::other(
            "it changed while the approval was pending, so nothing was done; read it again, and \
             retry",
        ));
    }
    Ok(())
}

fn diff(old: &[u8], new: &[u8]) -> String {
    if old == new && !old.is_empty() {
        return "[the text stays the same]".into();
    }
    let old = String::from_utf8_lossy(old);
    let new = String::from_utf8_lossy(new);
    tollgate_diff::unified(&old, &new)
}
