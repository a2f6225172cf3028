//! `tollgate init`: writes a commented config, and makes the keys.

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;
use tollgate_kernel::Error;

use super::{Fault, Outcome};
use crate::cli::Options;
use crate::config::places;
use crate::{image, terminal};

/// Sections are set apart by blank lines, so that those of absent features can be left out.
const TEMPLATE: &str = include_str!("../config/template.toml");

pub(crate) fn run(options: &Options) -> Outcome {
    let file = places::named_config(options.config.as_deref()).or_else(places::user_config);
    let file = file.ok_or_else(|| {
        Fault::Usage(Error::new(
            "there is no config folder; set HOME, or give --config",
        ))
    })?;
    if file.symlink_metadata().is_ok() {
        return Err(Error::new(format!(
            "{file:?} exists and was left as it is; move it away to start afresh"
        ))
        .into());
    }
    let mut text = TEMPLATE
        .split_inclusive("\n\n")
        .filter(|section| is_built(section))
        .collect::<String>();
    let (key_file, token_file) = (make_key()?, make_token()?);
    if let Some(key_file) = &key_file {
        // A JSON string is a TOML string too.
        text = text.replacen(
            "# key_file = \"...\"",
            &format!("key_file = {}", json!(key_file.to_string_lossy())),
            1,
        );
    }
    make_parent(&file)?;
    let written = File::create_new(&file).and_then(|mut new| new.write_all(text.as_bytes()));
    written.map_err(|error| Error::new(format!("cannot write {file:?}: {error}")))?;

    let (file, key_file) = (
        file.to_string_lossy(),
        key_file.as_deref().map(Path::to_string_lossy),
    );
    let token_file = token_file.as_deref().map(Path::to_string_lossy);
    if options.json {
        terminal::print_json(
            &json!({ "config": file, "key_file": key_file, "token_file": token_file }),
        )?;
    } else {
        let key = key_file
            .map(|key| format!("The audit log's key is in {key}.\n"))
            .unwrap_or_default();
        let token = token_file
            .map(|token| format!("The gateway's token is in {token}.\n"))
            .unwrap_or_default();
        terminal::print(&format!(
            "Wrote {file}.\n{key}{token}Choose a model under [provider], then run `tollgate doctor`."
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn is_built(section: &str) -> bool {
    let name = section
        .trim_start_matches(['#', ' ', '['])
        .split([']', '.'])
        .next()
        .unwrap_or_default();
    image::absent_feature(name).is_none()
}

fn make_parent(file: &Path) -> Result<(), Error> {
    let folder = file.parent().unwrap_or(file);
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.map_err(|error| Error::new(format!("cannot make the folder {folder:?}: {error}")))
}

/// A key that is already there is kept, since an audit log may depend on it.
fn make_key() -> Result<Option<PathBuf>, Error> {
    #[cfg(feature = "audit")]
    {
        let file = crate::wiring::default_key_file()?;
        tollgate_audit::Key::load_or_create(&file)?;
        Ok(Some(file))
    }
    #[cfg(not(feature = "audit"))]
    Ok(None)
}

/// A token that is already there is kept, since clients may hold it.
fn make_token() -> Result<Option<PathBuf>, Error> {
    #[cfg(feature = "gateway")]
    return tollgate_gateway::Keys::new(&places::state()?)
        .make_token()
        .map(Some);
    #[cfg(not(feature = "gateway"))]
    Ok(None)
}
