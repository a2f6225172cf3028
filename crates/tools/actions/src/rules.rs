//! The rules of layer 4 for declared actions: their ids and their wording.

use std::path::PathBuf;

use tollgate_kernel::{Error, Reason};

/// The call gives a parameter that the action does not declare.
pub(crate) fn unknown_parameter(action: &str, parameter: &str) -> Reason {
    let setting = format!("actions.{action}.params");
    let message = format!("there is no parameter {parameter:?} ({setting})");
    Reason::block("action.unknown_parameter", parameter, message).with_setting(setting)
}

/// A parameter's value is missing or out of bounds.
pub(crate) fn bad_value(action: &str, parameter: &str, problem: &BadValue) -> Reason {
    let setting = format!("actions.{action}.params.{parameter}");
    let message = format!("{problem} ({setting})");
    Reason::block("action.bad_value", parameter, message).with_setting(setting)
}

/// The program of an action outside the sandbox was not found at start-up.
pub(crate) fn program_missing(action: &str, program: &str) -> Reason {
    let setting = format!("actions.{action}.command");
    let fix = "install it or name its full path, then start tollgate again";
    let message = format!("the program {program:?} was not found; {fix} ({setting})");
    Reason::block("action.program_missing", program, message).with_setting(setting)
}

/// An action outside the sandbox would run a file that the agent may be able to change.
pub(crate) fn writable_program(action: &str, file: &UnsafeFile) -> Reason {
    let path = &file.path;
    let lies_at = |place: &PathBuf, why: &str| {
        if place == path {
            format!("{path:?} lies where the agent can write: {why}")
        } else {
            format!("{path:?}, by way of {place:?}, lies where the agent can write: {why}")
        }
    };
    let problem = match &file.cause {
        Cause::Unresolved(error) => error.to_string(),
        Cause::ProcessFolder(place) => lies_at(place, "a process's current folder may be anywhere"),
        Cause::Writable(place) => lies_at(place, "in the workspace or sandbox.write_paths"),
        Cause::NotForbidden(place) => lies_at(
            place,
            "with workspace_only = false, anywhere but under workspace.forbidden_paths",
        ),
    };
    let setting = format!("actions.{action}.sandbox");
    let message = format!("{problem}, so it may not run outside the sandbox ({setting})");
    Reason::block("action.writable_program", path.to_string_lossy(), message).with_setting(setting)
}

/// Why a parameter does not admit a value.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BadValue {
    #[error("a value is missing")]
    Missing,
    #[error("a value must be one string or number")]
    WrongType,
    #[error("a value may have {max_bytes} bytes, and this one has {bytes}")]
    TooLong { bytes: usize, max_bytes: usize },
    #[error("{0:?} holds a NUL character")]
    Nul(String),
    #[error("{word:?} is not one of {choices:?}")]
    NotAChoice { word: String, choices: Vec<String> },
    #[error("{word:?} is not a whole number from {min} to {max}")]
    OutOfRange { word: String, min: i64, max: i64 },
    #[error("{0:?} starts with a dash, so the program could take it for an option")]
    LikeAnOption(String),
    #[error("{word:?} does not match the pattern {pattern}")]
    NoMatch { word: String, pattern: String },
}

/// A file that must not run outside the sandbox.
pub(crate) struct UnsafeFile {
    pub(crate) path: PathBuf,
    pub(crate) cause: Cause,
}

/// Why the agent may be able to change a file. A path here is the file, or a link on the way to it.
pub(crate) enum Cause {
    Unresolved(Error),
    ProcessFolder(PathBuf),
    Writable(PathBuf),
    NotForbidden(PathBuf),
}
