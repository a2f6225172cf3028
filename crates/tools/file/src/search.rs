//! `file_search`.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use cap_std::fs::{File, FileExt};
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use tollgate_kernel::Cancel;
use tollgate_paths::Rules;
use tollgate_sync::lock;
use tollgate_text::Secrets;

use crate::masked::Masked;
use crate::masking::Masking;
use crate::place::{self, Place};
use crate::request;
use crate::text::{self, Text};
use crate::walk::{Found, Walk, shown_name};

const MAX_THREADS: usize = 4;
/// Each thread may hold one line of this size.
const MAX_LINE_BYTES: usize = 2 << 20;
/// A file up to about this size is first searched in one read.
const MAX_ONE_READ_BYTES: usize = 256 << 10;
const PAGE_BYTES: usize = 4 << 10;
/// Asking whether the call is cancelled costs about as much as searching a small file.
const FILES_BETWEEN_CHECKS: usize = 16;
/// How much of a long line is shown on each side of where its match starts.
const CONTEXT_BYTES: usize = 200;
const MAX_CONTEXT_LINES: usize = 100;
/// Stands between two groups of lines that have context, as in grep.
const SEPARATOR: &str = "--\n";

type Files<'a> = dyn Iterator<Item = (usize, Result<Found, (PathBuf, io::Error)>)> + Send + 'a;

struct Search<'a> {
    matcher: RegexMatcher,
    /// Whether masking can only take matches away. A file with none then need not be masked, which
    /// is slow.
    ignores_marks: bool,
    masking: &'a Masking<'a>,
    root: &'a Path,
    context_lines: usize,
    max_bytes: usize,
    cancel: &'a Cancel,
    files: Mutex<Box<Files<'a>>>,
    /// The lines for each file by its place in the walk, and their total size.
    results: Mutex<(BTreeMap<usize, String>, usize)>,
}

/// The matching lines as `path:number:text`, in the order of their paths, up to `max_bytes` bytes.
/// A line of context is `path-number-text`.
pub(crate) fn search(
    path: &Path,
    args: &request::Search,
    rules: &Rules,
    max_bytes: usize,
    masking: &Masking<'_>,
    cancel: &Cancel,
) -> io::Result<String> {
    let pattern = &args.pattern;
    let matcher = matcher(pattern)?;
    let place = Place::find(path)?;
    let (files, threads): (Box<Files<'_>>, usize) = if place.metadata()?.is_dir() {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        (
            Box::new(Walk::new(path, args.glob.as_deref(), rules, cancel)?.enumerate()),
            cores.min(MAX_THREADS),
        )
    } else {
        let file = place.open_file()?;
        // A binary file that is named outright gets an error, where a walk would pass over it.
        let mut start = Text::new(&file, 0, cancel)?.take(1 << 10);
        io::copy(&mut start, &mut io::sink())?;
        let found = Found {
            folder: Arc::new(place.folder),
            path: path.into(),
        };
        (Box::new([Ok(found)].into_iter().enumerate()), 1)
    };
    let ignores_marks = ignores_marks(&matcher, pattern);
    let search = Search {
        matcher,
        ignores_marks,
        masking,
        root: rules.root(),
        context_lines: args.context.unwrap_or(0).min(MAX_CONTEXT_LINES),
        max_bytes,
        cancel,
        files: files.into(),
        results: Mutex::default(),
    };
    std::thread::scope(|scope| {
        // If no more threads can be started, this one does all the work.
        for _ in 1..threads {
            _ = std::thread::Builder::new().spawn_scoped(scope, || search.work());
        }
        search.work();
    });
    cancel.check().map_err(io::Error::other)?;
    Ok(search.finish())
}

fn matcher(pattern: &str) -> io::Result<RegexMatcher> {
    let mut builder = RegexMatcherBuilder::new();
    builder
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .size_limit(4 << 20)
        .dfa_size_limit(2 << 20);
    let advice = "put \\ before any of ( ) [ ] { } * + ? that is meant as text";
    builder.build(pattern).map_err(|error| {
        io::Error::other(format!(
            "the pattern is not a usable regex; {advice}\n{error}"
        ))
    })
}

/// Whether no match can cover part of a [`Secrets::MARK`], or depend on having one beside it.
fn ignores_marks(matcher: &RegexMatcher, pattern: &str) -> bool {
    let avoids_brackets = matcher
        .non_matching_bytes()
        .is_some_and(|bytes| bytes.contains(b'[') && bytes.contains(b']'));
    let tests_word_ends = [r"\b", r"\B", r"\<", r"\>"]
        .iter()
        .any(|assertion| pattern.contains(assertion));
    avoids_brackets
        && !tests_word_ends
        && matcher
            .is_match(Secrets::MARK.as_bytes())
            .is_ok_and(|found| !found)
}

impl Search<'_> {
    fn work(&self) {
        let mut searchers = Searchers::new(self.context_lines);
        while let Some((index, file)) = self.next_file() {
            let mut lines = String::new();
            let searched = file.and_then(|file| {
                self.search(&mut searchers, &file, &mut lines)
                    .map_err(|error| (file.path, error))
            });
            if let Err((path, error)) = searched
                && !text::is_binary(&error)
            {
                lines.push_str(&format!(
                    "[{} was not fully searched: {error}]\n",
                    shown_name(&path, self.root)
                ));
            }
            if !lines.is_empty() {
                if self.context_lines > 0 {
                    lines.push_str(SEPARATOR);
                }
                let (results, size) = &mut *lock(&self.results);
                *size += lines.len();
                results.insert(index, lines);
            }
        }
    }

    /// Files are handed out in order and each is finished, so the first `max_bytes` bytes are the
    /// same in every run.
    fn next_file(&self) -> Option<<Files<'_> as Iterator>::Item> {
        if lock(&self.results).1 > self.max_bytes {
            return None;
        }
        let (index, file) = lock(&self.files).next()?;
        if index % FILES_BETWEEN_CHECKS == 0 && self.cancel.check().is_err() {
            // The other threads end too.
            *lock(&self.files) = Box::new(std::iter::empty());
            return None;
        }
        Some((index, file))
    }

    fn search(
        &self,
        searchers: &mut Searchers,
        file: &Found,
        lines: &mut String,
    ) -> io::Result<()> {
        let name = file.path.file_name().unwrap_or_default();
        let (opened, metadata) = place::open_file(&file.folder, name)?;
        let mask = self.masking.of(&file.path, Some(&metadata));
        // A secret file may be too large to mask, and that error must not depend on the pattern.
        let may_skip = self.ignores_marks && !mask.is_secret_file();
        if may_skip && self.has_no_match(searchers, &opened, metadata.len()) {
            return Ok(());
        }
        let sink = Lines {
            search: self,
            name: shown_name(&file.path, self.root),
            text: lines,
        };
        searchers.for_lines.search_reader(
            &self.matcher,
            Masked::new(Text::new(&opened, 0, self.cancel)?, &mask),
            sink,
        )
    }

    /// This looks at the secrets too, so it may only save work: neither a match nor an error is
    /// reported from here.
    fn has_no_match(&self, searchers: &mut Searchers, file: &File, size: u64) -> bool {
        let mut sink = FirstMatch::default();
        let searcher = &mut searchers.for_any_match;
        let searched = match read_at_once(file, size, &mut searchers.buffer) {
            Some(bytes) => searcher.search_slice(&self.matcher, bytes, &mut sink),
            None => Text::new(file, 0, self.cancel)
                .and_then(|text| searcher.search_reader(&self.matcher, text, &mut sink)),
        };
        searched.is_ok() && !sink.is_found
    }

    fn excerpt(&self, line: &str) -> String {
        let line = line.trim_end_matches(['\r', '\n']);
        if line.len() <= 2 * CONTEXT_BYTES {
            return line.into();
        }
        let at = self
            .matcher
            .find(line.as_bytes())
            .ok()
            .flatten()
            .map_or(0, |found| found.start());
        let [from, to] = [at.saturating_sub(CONTEXT_BYTES), at + CONTEXT_BYTES]
            .map(|end| line.floor_char_boundary(end));
        let dots = |cut: bool| if cut { "…" } else { "" };
        format!(
            "{}{}{}",
            dots(from > 0),
            line.get(from..to).unwrap_or_default(),
            dots(to < line.len())
        )
    }

    fn finish(self) -> String {
        let (results, size) = std::mem::take(&mut *lock(&self.results));
        let mut text: String = results.into_values().collect();
        if size > self.max_bytes {
            text.truncate(text.floor_char_boundary(self.max_bytes));
            text.truncate(text.rfind('\n').map_or(0, |end| end + 1));
            text.push_str(
                "[more matches left out: over files.max_output_bytes; narrow the \
                pattern or the path]",
            );
        } else if size == 0 {
            text.push_str(
                "[no matches; links, binary files and what .gitignore names are not searched]",
            );
        } else if self.context_lines > 0 {
            text.truncate(size - SEPARATOR.len());
        }
        text
    }
}

/// All of a small file, if one read gives just its `size`. The buffer's spare room shows whether it
/// has grown.
fn read_at_once<'a>(file: &File, size: u64, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let size = usize::try_from(size).ok()?;
    // On AMD processors a copy takes twice as long if its target lies just after the start of a
    // page, which is where a large allocation begins.
    let start = buffer.as_ptr().align_offset(PAGE_BYTES);
    let buffer = buffer.get_mut(start..)?.get_mut(..=size)?;
    let count = file.read_at(buffer, 0).ok()?;
    buffer.get(..count).filter(|_| count == size)
}

/// Each keeps its buffer from file to file.
struct Searchers {
    buffer: Vec<u8>,
    /// It counts no lines, which would cost more than the search.
    for_any_match: Searcher,
    for_lines: Searcher,
}

impl Searchers {
    fn new(context_lines: usize) -> Self {
        let mut builder = SearcherBuilder::new();
        builder.heap_limit(Some(MAX_LINE_BYTES));
        Self {
            buffer: vec![0; MAX_ONE_READ_BYTES + PAGE_BYTES],
            for_any_match: builder.clone().line_number(false).build(),
            for_lines: builder
                .before_context(context_lines)
                .after_context(context_lines)
                .build(),
        }
    }
}

/// Ends the search at a match.
#[derive(Default)]
struct FirstMatch {
    is_found: bool,
}

impl Sink for FirstMatch {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, _: &SinkMatch<'_>) -> io::Result<bool> {
        self.is_found = true;
        Ok(false)
    }
}

/// Collects what is found in one file.
struct Lines<'a, 'b> {
    search: &'a Search<'b>,
    name: String,
    text: &'a mut String,
}

impl Lines<'_, '_> {
    /// Returns whether there is room for more.
    fn add(&mut self, mark: char, number: Option<u64>, line: &[u8]) -> bool {
        self.text.push_str(&format!(
            "{}{mark}{}{mark}{}\n",
            self.name,
            number.unwrap_or_default(),
            self.search.excerpt(&String::from_utf8_lossy(line))
        ));
        self.text.len() <= self.search.max_bytes
    }
}

impl Sink for Lines<'_, '_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        Ok(self.add(':', line.line_number(), line.bytes()))
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        Ok(self.add('-', line.line_number(), line.bytes()))
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        self.text.push_str(SEPARATOR);
        Ok(true)
    }
}
