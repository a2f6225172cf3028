//! What another agent's call did, as far as its name, arguments and result say.

use serde_json::{Value, json};
use tollgate_kernel::{Action, Effect, Exit, Kind, Output};
use tollgate_shell_syntax::{Analysis, COMMAND};

use crate::field;

const PATH: Kind = Kind::new("path", 3);
const SHELLS: &str = "shell_exec bash shell shell_command exec_command local_shell run_shell_command execute_bash run_command terminal";
const WRITERS: &str = "file_write file_edit write edit multiedit notebookedit write_file edit_file";
const READERS: &str =
    "file_read file_list file_search read grep glob ls read_file list_dir grep_files";
/// A word of the name of an unknown tool that only reads, or that removes something.
const READING: &str = "get list search read find fetch webfetch websearch check query lookup look show view describe recall think calculate todowrite plan";
const REMOVING: &str = "delete remove cancel forget";
/// How agents introduce a command's exit status.
const STATUS_LABELS: [&str; 5] = [
    "Error: exited with status ",
    "Exit code: ",
    "Exit code ",
    "Error: Exit code ",
    "Process exited with code ",
];

/// The call's effects. It also gives `args` the names that Tollgate's own tools have.
pub(crate) fn effects(tool: &str, args: &mut Value) -> Vec<Effect> {
    let name = tool.to_lowercase();
    let is_in = |list: &str, word: &str| list.split(' ').any(|entry| entry == word);
    let says = |list| name.split(['_', '-', '.']).any(|word| is_in(list, word));
    let patched: Vec<Effect> = args
        .as_object()
        .into_iter()
        .flatten()
        .flat_map(|(_, text)| patched_files(&command_line(text)))
        .collect();
    if !patched.is_empty() && (name == "apply_patch" || is_in(SHELLS, &name)) {
        return patched;
    }
    if is_in(SHELLS, &name)
        && let Some(line) = args.get("command").or(args.get("cmd")).map(command_line)
    {
        let action = if Analysis::parse(&line).only_reads() {
            Action::Read
        } else {
            Action::Write
        };
        set(args, "command", &line);
        return vec![
            Effect::new(COMMAND, action, line),
            Effect::new(Kind::PROCESS, action, "bash"),
        ];
    }
    let action = match () {
        () if says(REMOVING) => Action::Delete,
        () if is_in(READERS, &name) || says(READING) => Action::Read,
        () => Action::Write,
    };
    if is_in(WRITERS, &name) || is_in(READERS, &name) || name == "file_delete" {
        let names = ["path", "file_path", "notebook_path"].map(|name| field(args, name));
        let path = names
            .into_iter()
            .find(|path| !path.is_empty())
            .unwrap_or(".")
            .to_owned();
        set(args, "path", &path);
        return vec![Effect::new(PATH, action, path)];
    }
    let kind = match name.split('_').next() {
        Some("memory") => "memory",
        Some("http" | "webfetch") => "host",
        Some("gpio" | "pwm" | "sensor" | "serial" | "spi" | "i2c" | "usb") => "device",
        _ => "node command",
    };
    vec![Effect::new(Kind::new(kind, 3), action, "")]
}

/// What the call gave, with the exit status that its text states.
pub(crate) fn output(text: &str, is_error: bool, is_process: bool) -> Output {
    let json: Value = serde_json::from_str(text).unwrap_or_default();
    let stated = ["/metadata/exit_code", "/exit_code"]
        .iter()
        .find_map(|place| json.pointer(place)?.as_i64());
    let labelled = text.lines().take(6).find_map(|line| {
        STATUS_LABELS.iter().find_map(|label| {
            line.strip_prefix(label)?
                .split([' ', ';'])
                .next()?
                .parse()
                .ok()
        })
    });
    let status = stated.or(labelled);
    let streams = ["output", "stdout", "stderr"].map(|name| field(&json, name));
    let mut output = Output::new(if stated.is_some() {
        streams.join("\n").trim().to_owned()
    } else {
        text.into()
    });
    let says_error = [
        "Error:",
        "Error ",
        "ERROR:",
        "apply_patch verification failed",
    ]
    .iter()
    .any(|start| text.starts_with(start));
    let has_error_field = json
        .get("error")
        .is_some_and(|error| ![json!(null), json!(false), json!("")].contains(error));
    output.error = match status {
        Some(0) => None,
        Some(status) => Some(format!("exited with status {status}")),
        None => (is_error || says_error || has_error_field).then(|| "it failed".into()),
    };
    if is_process && (status.is_some() || output.error.is_none()) {
        let mut exit = Exit::default();
        exit.exit_code = status
            .and_then(|status| status.try_into().ok())
            .unwrap_or(0);
        output.exit = Some(exit);
    }
    output
}

/// A line, or the words of one such as `["bash", "-lc", "ls"]`.
fn command_line(command: &Value) -> String {
    let words: Vec<&str> = command
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect();
    match words.as_slice() {
        [] => command.as_str().unwrap_or_default().into(),
        [_, "-c" | "-lc", line] => (*line).into(),
        words => words.join(" "),
    }
}

/// The files of one of Codex's patches.
fn patched_files(patch: &str) -> Vec<Effect> {
    let file = |line: &str| {
        let (verb, path) = line.strip_prefix("*** ")?.split_once(": ")?;
        let action = if verb == "Delete File" {
            Action::Delete
        } else {
            Action::Write
        };
        Some(Effect::new(PATH, action, path.trim()))
    };
    patch.lines().filter_map(file).collect()
}

fn set(args: &mut Value, name: &str, text: &str) {
    if let Some(args) = args.as_object_mut() {
        args.insert(name.into(), text.into());
    }
}
