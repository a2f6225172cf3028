//! A copy of the user's git config for commands: the identity and habits, without the credentials.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use tollgate_process::Environment;

use super::readable::variable;
use crate::host::Host;

const NAME: &str = ".gitconfig";
const EXCLUDES: &str = ".gitconfig-excludes";
const MAX_FILES: usize = 32;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Not among them are `credential`, `http`, `url`, `remote`, `sendemail` and whatever other
/// programs keep there.
#[rustfmt::skip]
const SECTIONS: &[&str] = &[
    "advice", "alias", "apply", "author", "blame", "branch", "checkout", "color", "column",
    "commit", "committer", "core", "diff", "fetch", "filter", "format", "grep", "i18n", "init",
    "log", "merge", "pretty", "pull", "push", "rebase", "rerere", "safe", "stash", "status", "tag",
    "user",
];
/// These need keys, programs or files that a command cannot reach.
#[rustfmt::skip]
const UNUSABLE: &[&str] = &[
    "gpgsign", "forcesignannotated", "signingkey", "sshcommand", "askpass", "gitproxy", "hookspath",
    "fsmonitor", "template", "templatedir",
];

#[derive(Default)]
pub(crate) struct GitConfig {
    /// Names and texts, to be put side by side in one folder.
    files: Vec<(String, String)>,
    /// The user's own list of ignored files.
    ignore_list: Option<PathBuf>,
    /// That list and the forbidden paths, if the workspace has any, so that `git add -A` passes
    /// over them.
    excludes: Option<String>,
    /// The lists of ignored files and of attributes, which git reads where they are.
    pub(crate) lists: Vec<PathBuf>,
    /// What was read, or looked for.
    pub(crate) sources: Vec<PathBuf>,
}

impl GitConfig {
    pub(crate) fn read(host: &Host) -> Self {
        let home = host.rules.home();
        let folder = variable("XDG_CONFIG_HOME")
            .or_else(|| Some(home?.join(".config")))
            .map(|base| base.join("git"));
        let users = match variable("GIT_CONFIG_GLOBAL") {
            Some(file) => [Some(file), None],
            None => [
                folder.as_ref().map(|folder| folder.join("config")),
                home.map(|home| home.join(NAME)),
            ],
        };
        let lists = folder
            .iter()
            .flat_map(|folder| ["ignore", "attributes"].map(|name| folder.join(name)))
            .collect();
        let mut config = Self {
            lists,
            ignore_list: folder.map(|folder| folder.join("ignore")),
            ..Self::default()
        };
        let files = [PathBuf::from("/etc/gitconfig")]
            .into_iter()
            .chain(users.into_iter().flatten());
        let text: String = files.map(|file| config.copy(host, &file)).collect();
        if !text.is_empty() {
            config.files.push((NAME.into(), text));
        }
        config.excludes = config.excludes(host);
        config
    }

    /// The names and texts of the files to put in `folder`.
    pub(crate) fn files_in(&self, folder: &Path) -> BTreeMap<String, String> {
        let mut files: BTreeMap<String, String> = self.files.iter().cloned().collect();
        if let Some(excludes) = &self.excludes {
            let path = quote(&folder.join(EXCLUDES).to_string_lossy());
            *files.entry(NAME.into()).or_default() += &format!("[core]\nexcludesFile = {path}\n");
            files.insert(EXCLUDES.into(), excludes.clone());
        }
        files
    }

    fn excludes(&mut self, host: &Host) -> Option<String> {
        let names = host.forbidden_in_workspace().filter_map(Path::to_str);
        let patterns: String = names
            .map(|name| format!("/{}\n", escape_pattern(name)))
            .collect();
        if patterns.is_empty() {
            return None;
        }
        self.sources.extend(self.ignore_list.clone());
        let list = self
            .ignore_list
            .as_ref()
            .and_then(|list| host.writable.trusted(list));
        let own = list
            .and_then(|list| std::fs::read_to_string(list).ok())
            .unwrap_or_default();
        Some(format!("{own}\n{patterns}"))
    }

    /// Adds settings that count only where `folder` is the git folder.
    pub(crate) fn add_for_git_folder(&mut self, folder: &Path, settings: &str) {
        let pattern = format!("gitdir:{}", escape_pattern(&folder.to_string_lossy()));
        let name = format!("{NAME}-{}", self.files.len());
        let include = format!("[includeIf {}]\npath = {name}\n", quote(&pattern));
        self.files.push((name, settings.into()));
        match self.files.iter_mut().find(|(name, _)| name == NAME) {
            Some((_, text)) => *text += &include,
            None => self.files.push((NAME.into(), include)),
        }
    }

    /// Points git at the copy in `folder`.
    pub(crate) fn point_git_at(environment: &mut Environment, folder: &Path) {
        environment.insert("GIT_CONFIG_GLOBAL".into(), folder.join(NAME).into());
        environment.insert("GIT_CONFIG_NOSYSTEM".into(), "1".into());
    }

    /// The harmless part of one file. An include becomes a file of its own, so its condition still
    /// counts.
    fn copy(&mut self, host: &Host, file: &Path) -> String {
        self.sources.push(file.to_owned());
        if self.sources.len() > MAX_FILES || !file.is_file() {
            return String::new();
        }
        let listing = list(file).unwrap_or_default();
        // A file that a command can change must not choose what else is opened.
        let trusted = host.writable.trusted(file).is_some();
        let locate = |value: &str| {
            let path = file.with_file_name(host.rules.expand(value).ok()?);
            (trusted || host.writable.holds(&path.canonicalize().ok()?)).then_some(path)
        };
        let mut text = String::new();
        for (name, value) in &listing {
            let Some((header, key)) = name.rsplit_once('.') else {
                continue;
            };
            let (section, subsection) = match header.split_once('.') {
                Some((section, name)) => (section, format!(" {}", quote(name))),
                None => (header, String::new()),
            };
            let value = match (section, key) {
                ("include" | "includeif", "path") => {
                    let Some(included) = locate(value).map(|path| self.copy(host, &path)) else {
                        continue;
                    };
                    let name = format!("{NAME}-{}", self.files.len());
                    self.files.push((name.clone(), included));
                    name
                }
                _ if !SECTIONS.contains(&section) || UNUSABLE.contains(&key) => continue,
                (_, "excludesfile" | "attributesfile") => {
                    let list = locate(value).filter(|list| list.is_file());
                    if key == "excludesfile" {
                        self.ignore_list.clone_from(&list);
                    }
                    self.lists.extend(list);
                    value.into()
                }
                _ => value.into(),
            };
            text += &format!("[{section}{subsection}]\n{key} = {}\n", quote(&value));
        }
        text
    }
}

/// The file's keys and values. Starting git for them would slow every cold start.
fn list(file: &Path) -> Option<Vec<(String, String)>> {
    // A command may have put a FIFO there just now.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(file, flags, Mode::empty()).ok()?);
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(tollgate_git::list_config(&bytes))
}

fn quote(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('\n', "\\n")
    )
}

fn escape_pattern(name: &str) -> String {
    let mut escaped = String::new();
    for character in name.chars() {
        if matches!(character, '\\' | '*' | '?' | '[' | ' ') {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
