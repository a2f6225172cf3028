//! Keeps track of the workspace's secret files, and of every value that they have held.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use tollgate_git::ExternalRepository;
use tollgate_paths::{Index, Rules, Stamp};
use tollgate_text::{Detector, Secrets};

use crate::diff::in_diffs;
use crate::dump::in_dumps;
use crate::format::{Format, is_candidate, is_key_name};
use crate::matcher::{Extent, Matcher, SEED_BYTES};
use crate::private_key::{private_keys, unfinished_key};
use crate::spans::{self, Secret, mask, spans_of};
use crate::words::{is_option, is_readable, part};

/// Of a larger file of secrets, the rest is not read, and counts as secret.
pub const MAX_FILE_BYTES: u64 = 4 << 20;
/// A larger file is not opened just in case that it holds a key.
const MAX_KEY_FILE_BYTES: u64 = 32 << 10;
/// Bounds the memory for recognising values. A private key has about thirty.
const MAX_VALUES: usize = 20_000;
/// A scan that is quicker than this is made before every call.
const QUICK_SCAN: Duration = Duration::from_millis(10);
/// Between commands, a slower scan takes at most one part in this many of the time.
const SCAN_SHARE: u32 = 20;

/// Passwords that are also everyday words in code. They are redacted only after their names.
const COMMON: &[&str] = &[
    "password",
    "postgres",
    "secret",
    "changeme",
    "example",
    "development",
    "testing",
    "default",
    "docker",
    "localhost",
    "mariadb",
    "rabbitmq",
    "elastic",
    "minioadmin",
    "placeholder",
];

/// Finds the secret files of a workspace. As a [`Detector`], it recognises their values in any
/// text.
pub struct Scanner {
    rules: Arc<Rules>,
    index: Index,
    /// The config of a repository that lies outside the workspace, but that commands can read.
    git_config: Option<PathBuf>,
    state: Mutex<State>,
}

/// The secret files of a workspace at one time.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Scan {
    /// Each file that holds a secret, under each name that is no symbolic link.
    pub files: Vec<SecretFile>,
    /// The folders that could not be listed, though a file in them may still be opened by name.
    pub unlisted: Vec<PathBuf>,
}

/// A file that holds a secret.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SecretFile {
    /// Where it lies, with no link on the way.
    pub path: PathBuf,
    /// Its bytes, with each secret masked.
    pub masked: Arc<[u8]>,
}

/// The masked text of a file, if it holds a secret.
type Masked = Option<Arc<[u8]>>;

#[derive(Default)]
struct State {
    matcher: Matcher,
    values: BTreeSet<String>,
    /// Each file that was opened, as it was then.
    opened: BTreeMap<PathBuf, (Option<Stamp>, Masked)>,
    /// When the last scan ended, and how long it took.
    last: Option<(Instant, Duration)>,
    truncated: bool,
}

impl Scanner {
    /// A scanner of the workspace of `rules`, less its forbidden paths. Nothing is read yet.
    pub fn new(rules: Arc<Rules>) -> Self {
        let root_bytes = rules.root().as_os_str().len();
        let is_wanted = move |path: &Path| {
            // Each path starts with the root as it is spelled there, so it need not be parsed.
            let inside = path.as_os_str().as_bytes().get(root_bytes..);
            is_candidate(inside.map_or(path, |inside| Path::new(OsStr::from_bytes(inside))))
        };
        let index = Index::new(rules.root(), is_wanted)
            .without_folders()
            .skipping(skipped(&rules));
        let git_config = ExternalRepository::find(&rules)
            .and_then(|found| Some(found.granted_folder()?.join("config")));
        Self {
            rules,
            index,
            git_config,
            state: Mutex::default(),
        }
    }

    /// Also recognises these values, which come from elsewhere, in their encodings.
    pub fn add(&self, values: impl IntoIterator<Item = String>) {
        let mut state = self.state();
        for value in values
            .into_iter()
            .filter(|value| !is_readable(value.as_bytes()))
        {
            state.matcher.add(value.as_bytes());
        }
    }

    /// Looks at the workspace as it is now, and learns the values in it.
    pub fn scan(&self) -> Scan {
        let mut state = self.state();
        let started = Instant::now();
        let found = self.index.files();
        let mut earlier = std::mem::take(&mut state.opened);
        let mut files = BTreeMap::new();
        let mut linked = BTreeMap::new();
        for name in found.paths.into_iter().chain(self.git_config.clone()) {
            let Some((path, metadata)) = self.locate(&name) else {
                continue;
            };
            let stamp = Stamp::of(&metadata);
            let masked = match earlier.remove(&name) {
                Some((then, masked)) if stamp.is_some() && then == stamp => masked,
                _ => state.learn_file(self.format(&name), &path, &metadata),
            };
            state.opened.insert(name, (stamp, masked.clone()));
            let Some(masked) = masked else { continue };
            if metadata.nlink() > 1 {
                linked.insert((metadata.dev(), metadata.ino()), Arc::clone(&masked));
            }
            files.insert(path, masked);
        }
        files.extend(self.other_names(linked));
        state.truncated = found.truncated;
        state.last = Some((Instant::now(), started.elapsed()));
        let files = files
            .into_iter()
            .map(|(path, masked)| SecretFile { path, masked })
            .collect();
        Scan {
            files,
            unlisted: found.unlisted,
        }
    }

    /// The entries whose names marked them as secret files in the last scan. Each may be a link.
    pub fn secret_names(&self) -> Vec<PathBuf> {
        self.state()
            .opened
            .keys()
            .filter(|name| self.format(name).is_some())
            .cloned()
            .collect()
    }

    /// A detector that also finds a large part of a value, as when a program shortens it. It is for
    /// the output of a command that could read the value anyway.
    pub fn parts(self: &Arc<Self>) -> Arc<dyn Detector> {
        Arc::new(Parts(Arc::clone(self)))
    }

    /// Where `text` ends in what may be the start of a secret. Of a stream, show only what comes
    /// before that, until more has arrived.
    pub fn unfinished(&self, text: &[u8]) -> Option<usize> {
        let value = self.state().matcher.unfinished(text);
        value.into_iter().chain(unfinished_key(text)).min()
    }

    /// Whether the workspace had more folders than are searched, when it was last scanned.
    pub fn is_truncated(&self) -> bool {
        self.state().truncated
    }

    fn format(&self, name: &Path) -> Option<Format> {
        if self.git_config.as_deref() == Some(name) {
            return Some(Format::GitConfig);
        }
        Format::of(name.strip_prefix(self.rules.root()).unwrap_or(name))
    }

    /// The regular file that `name` stands for. A link such as `.env` makes its target a secret
    /// file.
    fn locate(&self, name: &Path) -> Option<(PathBuf, Metadata)> {
        let mut path = name.to_owned();
        let mut metadata = path.symlink_metadata().ok()?;
        if metadata.is_symlink() && self.format(name).is_some() {
            path = self.rules.check(name, tollgate_kernel::Action::Read).ok()?;
            metadata = path.symlink_metadata().ok()?;
        }
        (metadata.is_file() && !self.rules.forbids(&path)).then_some((path, metadata))
    }

    /// The hard links to the `linked` files. Finding them takes a `stat` of every file, but they
    /// are rare.
    fn other_names(&self, linked: BTreeMap<(u64, u64), Arc<[u8]>>) -> Vec<(PathBuf, Arc<[u8]>)> {
        if linked.is_empty() {
            return Vec::new();
        }
        let everything = Index::new(self.rules.root(), |_| true).skipping(skipped(&self.rules));
        let with_text = |path: PathBuf| {
            let metadata = path.symlink_metadata().ok()?;
            Some((
                path,
                Arc::clone(linked.get(&(metadata.dev(), metadata.ino()))?),
            ))
        };
        everything
            .files()
            .paths
            .into_iter()
            .filter_map(with_text)
            .collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        tollgate_sync::lock(&self.state)
    }
}

fn skipped(rules: &Arc<Rules>) -> impl Fn(&Path) -> bool + Send + Sync + 'static {
    let rules = Arc::clone(rules);
    move |folder| folder.ends_with(".git/objects") || rules.forbids(folder)
}

impl State {
    /// Learns the values in a file, and returns it masked if it has any.
    fn learn_file(
        &mut self,
        format: Option<Format>,
        path: &Path,
        metadata: &Metadata,
    ) -> Option<Arc<[u8]>> {
        if format.is_none() && !is_key_name(path) && metadata.len() > MAX_KEY_FILE_BYTES {
            return None;
        }
        // What we cannot read, no command can.
        let bytes = read_regular(path, MAX_FILE_BYTES).ok()?;
        let text = from_utf16(&bytes).unwrap_or(bytes);
        let secrets = spans::find(format, &text);
        let mut masked = mask(&text, &spans_of(&secrets, &text));
        for secret in &secrets {
            self.learn(secret, &text, &masked);
        }
        let is_cut = metadata.len() > MAX_FILE_BYTES;
        if is_cut {
            masked.truncate(memchr::memrchr(b'\n', &masked).map_or(0, |end| end + 1));
            masked.extend(Secrets::MARK.as_bytes());
        }
        (is_cut || !secrets.is_empty()).then(|| masked.into())
    }

    fn learn(&mut self, secret: &Secret, text: &[u8], masked: &[u8]) {
        if self.matcher.len() >= MAX_VALUES {
            return;
        }
        let value = part(text, secret.value.clone());
        let name = part(text, secret.name.clone().unwrap_or_default());
        if value.len() >= SEED_BYTES
            && !is_everyday_word(value, masked)
            && !is_option(&String::from_utf8_lossy(name), value)
        {
            self.matcher.add(value);
            // A value in a legacy encoding may be decoded before it is redacted.
            if !value.contains(&0) {
                self.matcher.add(String::from_utf8_lossy(value).as_bytes());
            }
            self.values
                .extend(str::from_utf8(value).ok().map(String::from));
            return;
        }
        // Such a value is recognised only after its name, or after the user's name in a URL.
        let line_start =
            memchr::memrchr(b'\n', part(text, 0..secret.value.start)).map_or(0, |end| end + 1);
        let unnamed = line_start.max(secret.value.start.saturating_sub(12));
        let start = secret.name.as_ref().map_or(unnamed, |name| name.start);
        if start < secret.value.start && !name.eq_ignore_ascii_case(value) {
            self.matcher.add_named(
                part(text, start..secret.value.end),
                secret.value.start - start,
            );
        }
    }
}

/// Whether redacting `value` everywhere would hide ordinary text: it is common, or its own file
/// shows it anyway.
fn is_everyday_word(value: &[u8], masked: &[u8]) -> bool {
    let is_common = COMMON
        .iter()
        .any(|word| value.eq_ignore_ascii_case(word.as_bytes()));
    is_common
        || value.len() < 20 && is_readable(value) && memchr::memmem::find(masked, value).is_some()
}

/// The first `limit` bytes of a file. It neither follows a link nor waits on a FIFO that has taken
/// its place.
pub fn read_regular(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// PowerShell's `>` writes UTF-16, with a byte-order mark.
fn from_utf16(bytes: &[u8]) -> Option<Vec<u8>> {
    let (mark, units) = bytes.split_first_chunk()?;
    let unit = match mark {
        [0xff, 0xfe] => u16::from_le_bytes,
        [0xfe, 0xff] => u16::from_be_bytes,
        _ => return None,
    };
    let units: Vec<u16> = units.as_chunks().0.iter().copied().map(unit).collect();
    Some(String::from_utf16_lossy(&units).into_bytes())
}

impl Detector for Scanner {
    fn update(&self) {
        let last = self.state().last;
        let is_fresh = last
            .is_some_and(|(ended, took)| took > QUICK_SCAN && ended.elapsed() < took * SCAN_SHARE);
        if !is_fresh {
            self.scan();
        }
    }

    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        if self.state().last.is_none() {
            self.scan();
        }
        let mut found = self.state().matcher.find(text, Extent::Whole);
        found.extend(in_dumps(text, &self.state().matcher));
        found.extend(private_keys(text));
        found.extend(in_diffs(text));
        found
    }

    fn values(&self) -> Vec<String> {
        self.state().values.iter().cloned().collect()
    }
}

struct Parts(Arc<Scanner>);

impl Detector for Parts {
    fn update(&self) {}

    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        self.0.state().matcher.find(text, Extent::Part)
    }

    fn values(&self) -> Vec<String> {
        Vec::new()
    }
}
