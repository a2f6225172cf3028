//! `tollgate init`: writes a commented config, and makes the keys.

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::process::ExitCode;

use serde_json::{Value, json};
use tollgate_kernel::Error;

#[cfg(feature = "remote")]
use super::import::Import;
use super::{Command, CommandResult, Options};
use crate::failure::Failure;
use crate::runtime::Credential;
use crate::{features, places, terminal, wiring};

/// Sections are set apart by blank lines, so that those of absent features can be left out.
const TEMPLATE: &str = include_str!("../settings/template.toml");

#[derive(clap::Args)]
pub(super) struct Args {
    /// Add the servers in an MCP host's JSON file to the config, as nodes
    #[cfg(feature = "remote")]
    #[arg(long, value_name = "FILE")]
    import: Option<std::path::PathBuf>,
}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        let named = places::named_config(options.config.as_deref());
        let Some(file) = named.or_else(places::user_config) else {
            return Err(Failure::usage(
                "there is no config folder; set HOME, or give --config",
            ));
        };
        #[cfg(feature = "remote")]
        if let Some(list) = &self.import {
            return import(list, &file, options.json);
        }
        if file.symlink_metadata().is_ok() {
            let message =
                format!("{file:?} exists and was left as it is; move it away to start afresh");
            return Err(Error::new(message).into());
        }
        let credentials = create(&file)?;
        if options.json {
            terminal::print_json(&to_json(&file, &credentials))?;
        } else {
            terminal::print(&describe(&file, &credentials))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Writes the config first if there is none, and nothing at all if the list cannot be used.
#[cfg(feature = "remote")]
fn import(list: &Path, file: &Path, json: bool) -> CommandResult {
    let exists = file.symlink_metadata().is_ok();
    let import = Import::prepare(list, exists.then_some(file)).map_err(Failure::Usage)?;
    let credentials = if exists { Vec::new() } else { create(file)? };
    import.append_to(file)?;
    if json {
        let mut reply = to_json(file, &credentials);
        if let Value::Object(fields) = &mut reply {
            fields.insert("nodes".into(), import.to_json());
        }
        terminal::print_json(&reply)?;
        return Ok(ExitCode::SUCCESS);
    }
    if !exists {
        terminal::print(&describe(file, &credentials))?;
    }
    terminal::print(&import.describe(file))?;
    Ok(ExitCode::SUCCESS)
}

fn create(file: &Path) -> Result<Vec<Credential>, Error> {
    let mut credentials = Vec::new();
    for component in wiring::COMPONENTS {
        credentials.extend(component.make_credential()?);
    }
    write_new(file, &config_text())?;
    Ok(credentials)
}

/// It names no path, so it stays right when the state folder moves.
fn config_text() -> String {
    let sections = TEMPLATE.split_inclusive("\n\n");
    sections.filter(|section| is_built(section)).collect()
}

fn is_built(section: &str) -> bool {
    let heading = section.trim_start_matches(['#', ' ', '[']);
    let name = heading.split([']', '.']).next().unwrap_or_default();
    features::absent_for_section(name).is_none()
}

fn write_new(file: &Path, text: &str) -> Result<(), Error> {
    let folder = file.parent().unwrap_or(file);
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.map_err(|error| Error::new(format!("cannot make the folder {folder:?}: {error}")))?;
    let written = File::create_new(file).and_then(|mut new| new.write_all(text.as_bytes()));
    written.map_err(|error| Error::new(format!("cannot write {file:?}: {error}")))
}

fn to_json(file: &Path, credentials: &[Credential]) -> Value {
    let mut reply =
        json!({ "config": file.to_string_lossy(), "key_file": null, "token_file": null });
    if let Value::Object(fields) = &mut reply {
        for Credential { field, file, .. } in credentials {
            fields.insert(field.to_string(), file.to_string_lossy().into());
        }
    }
    reply
}

fn describe(file: &Path, credentials: &[Credential]) -> String {
    let mut text = format!("Wrote {}.\n", file.display());
    for credential in credentials {
        let file = credential.file.display();
        text += &format!("{} is in {file}.\n", credential.description);
    }
    text + "Choose a model under [provider], then run `tollgate doctor`."
}
