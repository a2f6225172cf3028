//! What a file's name says about the secrets in it.

use std::path::{Component, Path};

/// How to find the secrets in a file. A private key is found in any file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    /// Names and values, of which only the plainly harmless are shown.
    Dotenv,
    /// Names and values in INI, JSON, TOML or YAML, or one bare token.
    Credentials,
    /// A repository's config, whose remotes may hold passwords.
    GitConfig,
    /// `password VALUE`, among other words.
    Netrc,
    /// Lines that end in `:VALUE`.
    PasswordList,
    /// Free text, in which only what looks random is secret.
    Notes,
    /// A key in some form: a bare token, or binary data.
    Key,
}

const TEMPLATES: &[&str] = &[
    "example", "sample", "template", "tmpl", "tpl", "dist", "schema",
];
const BACKUPS: &[&str] = &["~", ".bak", ".backup", ".old", ".orig", ".save"];
const DATA_EXTENSIONS: &[&str] = &[
    "",
    "json",
    "yaml",
    "yml",
    "toml",
    "ini",
    "conf",
    "cfg",
    "properties",
    "csv",
    "xml",
    "plist",
];
const KEY_EXTENSIONS: &[&str] = &["key", "p8", "p12", "pfx", "jks", "keystore", "ppk", "priv"];
const CREDENTIAL_EXTENSIONS: &[&str] = &[
    "tfvars",
    "tfstate",
    "kubeconfig",
    "secret",
    "secrets",
    "token",
];
const CREDENTIAL_NAMES: &[&str] = &[
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".pypirc",
    "pip.conf",
    ".s3cfg",
    ".boto",
    ".my.cnf",
    ".dockercfg",
    ".terraformrc",
    "kubeconfig",
    "auth.json",
    "rclone.conf",
    "wg0.conf",
    "wpa_supplicant.conf",
    "local.settings.json",
];
/// A folder, and a file in it whose own name says nothing.
const CREDENTIAL_PLACES: &[(&str, &str)] = &[
    (".docker", "config.json"),
    (".kube", "config"),
    (".aws", "config"),
    ("gh", "hosts.yml"),
];
/// The last word of a name such as `gcp-credentials.json`.
const CREDENTIAL_WORDS: &[&str] = &[
    "credentials",
    "credential",
    "creds",
    "secrets",
    "secret",
    "token",
    "password",
    "passwords",
    "apikey",
];
const CREDENTIAL_PHRASES: &[&str] = &[
    "client_secret",
    "service-account",
    "service_account",
    "api_key",
    "api-key",
];

/// Whether the name alone marks a file that holds secrets, as `.env` and `id_rsa` do.
pub fn is_secret_name(path: &Path) -> bool {
    Format::of(path).is_some()
        || path
            .file_name()
            .is_some_and(|name| is_ssh_key(&name.to_string_lossy()))
}

/// Whether a file is worth opening to look for secrets. It is asked of every file in the workspace.
pub(crate) fn is_candidate(path: &Path) -> bool {
    Named::new(path).is_some_and(|file| Format::of_named(&file).is_some() || may_hold_key(&file))
}

/// A path, with its last two parts taken out once.
struct Named<'a> {
    path: &'a Path,
    /// In lower case.
    name: String,
    folder: &'a str,
}

impl<'a> Named<'a> {
    fn new(path: &'a Path) -> Option<Self> {
        let mut parts = path.components().rev();
        let Component::Normal(name) = parts.next()? else {
            return None;
        };
        let folder = parts.next().and_then(|part| part.as_os_str().to_str());
        Some(Self {
            path,
            name: name.to_string_lossy().to_ascii_lowercase(),
            folder: folder.unwrap_or_default(),
        })
    }
}

impl Format {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        Self::of_named(&Named::new(path)?)
    }

    fn of_named(file: &Named<'_>) -> Option<Self> {
        let (path, name, folder) = (file.path, &file.name, file.folder);
        let original = BACKUPS.iter().find_map(|suffix| name.strip_suffix(suffix));
        let name = original.unwrap_or(name);
        let (stem, extension) = split_extension(name);
        let format = match name {
            _ if is_dotenv(name) => Self::Dotenv,
            // A backup often loses its dot.
            "env" | "dotenv" if original.is_some() => Self::Dotenv,
            "config" if path.iter().any(|part| part == ".git") => Self::GitConfig,
            ".netrc" | "_netrc" => Self::Netrc,
            ".pgpass" | ".htpasswd" => Self::PasswordList,
            _ if KEY_EXTENSIONS.contains(&extension) => Self::Key,
            _ if CREDENTIAL_NAMES.contains(&name) || CREDENTIAL_EXTENSIONS.contains(&extension) => {
                Self::Credentials
            }
            _ if CREDENTIAL_PLACES.contains(&(folder, name)) => Self::Credentials,
            // Docker's secrets are such files, with one value in each.
            _ if matches!(folder, "secrets" | ".secrets") && is_text_or_data(extension) => {
                Self::Credentials
            }
            _ if !is_text_or_data(extension) || !names_credentials(stem) => return None,
            // Git names its own files after branches, and a branch may be called `fix-token`.
            _ if path.iter().any(|part| part == ".git") || is_translation(path) => return None,
            _ if extension == "txt" => Self::Notes,
            _ => Self::Credentials,
        };
        (!words(name).any(|word| TEMPLATES.contains(&word))).then_some(format)
    }
}

/// Whether it is worth opening a file to see if it holds a private key. Opening every file would be
/// too slow.
fn may_hold_key(file: &Named<'_>) -> bool {
    const HINTS: &[&str] = &["key", "priv", "adminsdk"];
    let (stem, extension) = split_extension(&file.name);
    // Google names a service account's key after its project and twelve hex digits.
    let is_key_id =
        |word: &str| word.len() == 12 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let hinted = || HINTS.iter().any(|hint| stem.contains(hint)) || words(stem).any(is_key_id);
    let generated = |part| {
        [".git", "node_modules", "target", "site-packages"]
            .iter()
            .any(|name| part == *name)
    };
    names_key(&file.name)
        || (extension.is_empty() || is_text_or_data(extension) && hinted())
            && !file.path.iter().any(generated)
}

/// Whether the name is one that keys usually have.
pub(crate) fn is_key_name(path: &Path) -> bool {
    Named::new(path).is_some_and(|file| names_key(&file.name))
}

fn names_key(name: &str) -> bool {
    const EXTENSIONS: &[&str] = &["pem", "asc", "ovpn", "rsa", "pkcs8"];
    is_ssh_key(name) || EXTENSIONS.contains(&split_extension(name).1)
}

fn is_dotenv(name: &str) -> bool {
    let variant = name
        .strip_prefix(".env")
        .is_some_and(|rest| rest.starts_with(['.', '-', '_']));
    let undotted = name
        .strip_prefix("env.")
        .is_some_and(|rest| matches!(rest, "local" | "prod" | "production"));
    let infix = name.contains(".env.") && !name.ends_with(".js") && !name.ends_with(".ts");
    variant
        || undotted
        || infix
        || name.ends_with(".env")
        || matches!(name, ".envrc" | ".flaskenv" | ".dev.vars")
}

fn is_ssh_key(name: &str) -> bool {
    let kinds = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
    kinds.iter().any(|kind| name.starts_with(kind)) && !name.ends_with(".pub")
}

fn is_text_or_data(extension: &str) -> bool {
    extension == "txt" || DATA_EXTENSIONS.contains(&extension)
}

/// `locales/en/password.json` holds the labels of a form.
fn is_translation(path: &Path) -> bool {
    const FOLDERS: &[&str] = &["locale", "locales", "i18n", "l10n", "translations"];
    path.iter()
        .any(|part| FOLDERS.iter().any(|folder| part == *folder))
}

fn names_credentials(stem: &str) -> bool {
    let is_last_word = |part: &str| {
        words(part)
            .next_back()
            .is_some_and(|word| CREDENTIAL_WORDS.contains(&word))
    };
    stem.split('.').any(is_last_word)
        || CREDENTIAL_PHRASES
            .iter()
            .any(|phrase| stem.contains(phrase))
}

/// The dot that hides a file does not start an extension.
fn split_extension(name: &str) -> (&str, &str) {
    name.rsplit_once('.')
        .filter(|(stem, _)| !stem.is_empty())
        .unwrap_or((name, ""))
}

fn words(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(['.', '-', '_'])
}
