//! The rules of layer 5, with their ids and wording.

use std::path::Path;

use tollgate_kernel::Reason;
use tollgate_paths::MAX_FOLDERS;
use tollgate_text::Secrets;

/// A process effect does not say what to run.
pub(crate) fn process_undefined(target: &str) -> Reason {
    let message = format!("the process {target:?} does not say what to run");
    Reason::block("sandbox.process_undefined", target, message)
}

/// A command is to be confined by a backend that this system does not have.
pub(crate) fn unsupported_system() -> Reason {
    let message = "this system has no such sandbox; set sandbox.backend to \"container\", to \
        \"auto\" on Linux or macOS, or to \"none\" to run commands unconfined";
    Reason::block("sandbox.unsupported_system", std::env::consts::OS, message)
        .with_setting("sandbox.backend")
}

pub(crate) const NO_BACKEND: &str = "no sandbox works here, so no command runs";
pub(crate) const NO_BACKEND_ADVICE: &str =
    "Mend that, or set sandbox.backend = \"none\" to run commands unconfined";

/// No backend passes its self-test.
pub(crate) fn no_backend(failures: &[String]) -> Reason {
    let message = format!(
        "{NO_BACKEND}. {}. {NO_BACKEND_ADVICE}; `tollgate doctor` says more",
        failures.join("; ")
    );
    Reason::block("sandbox.no_backend", "", message).with_setting("sandbox.backend")
}

/// The workspace lies in a forbidden path.
pub(crate) fn workspace_forbidden(root: &Path) -> Reason {
    let message = format!("the workspace {root:?} is itself forbidden (workspace.forbidden_paths)");
    Reason::block("sandbox.workspace_forbidden", subject(root), message)
        .with_setting("workspace.forbidden_paths")
}

/// A writer could replace the system's programs.
pub(crate) fn system_writable(programs: &Path) -> Reason {
    let message = "the workspace or sandbox.write_paths holds the system's programs, so no sandbox \
        could last; choose a smaller folder (workspace.root)";
    Reason::block("sandbox.system_writable", subject(programs), message)
        .with_setting("workspace.root")
}

/// A writer could replace a link that leads to a forbidden path.
pub(crate) fn replaceable_link(link: &Path) -> Reason {
    let message = format!(
        "the link {link:?} leads to a forbidden path or to tollgate's own files, and the command \
         could replace it; name the real path instead (workspace.forbidden_paths)"
    );
    Reason::ask("sandbox.replaceable_link", subject(link), message)
        .with_setting("workspace.forbidden_paths")
}

/// Under Landlock, a writer could create a forbidden path that does not exist yet.
pub(crate) fn creatable_path(missing: &Path) -> Reason {
    let message = format!(
        "Landlock cannot keep this command from creating {missing:?} (workspace.forbidden_paths); \
         bubblewrap can (sandbox.backend)"
    );
    Reason::ask("sandbox.creatable_path", subject(missing), message)
        .with_setting("workspace.forbidden_paths")
}

/// A reader runs in a workspace that is too large to search for secret files.
pub(crate) fn workspace_unsearched(root: &Path) -> Reason {
    let message = format!(
        "the workspace has over {MAX_FOLDERS} folders, too many to search for secret files, so \
         this command may read one; choose a smaller folder (workspace.root)"
    );
    Reason::ask("sandbox.workspace_unsearched", subject(root), message)
        .with_setting("workspace.root")
}

/// A writer's command holds the mark that the model was shown in place of a secret.
pub(crate) fn redaction_mark(command: &str) -> Reason {
    let message = format!(
        "the command holds {}, which stands for a secret, and could write it over the real value; \
         change the other lines with file_edit, which keeps that value",
        Secrets::MARK
    );
    Reason::block("sandbox.redaction_mark", command, message)
}

/// A reader could get a secret file out of git's history in a form that is not redacted.
pub(crate) fn secret_in_history(file: &Path) -> Reason {
    let message = format!(
        "git has stored the secret file {file:?}, and this command could print its values in a \
         form that is not redacted; git diff, log and show on their own need no approval"
    );
    Reason::ask("sandbox.secret_in_history", subject(file), message)
}

/// A command line openly changes git's hooks, or a setting that names a program.
pub(crate) fn git_change(keys: &[&str], paths: &[&Path]) -> Reason {
    let mut names: Vec<String> = paths.iter().map(|path| format!("{path:?}")).collect();
    names.extend(keys.iter().map(|key| format!("the setting {key:?}")));
    names.sort();
    let names = names.join(", ");
    let message =
        format!("a yes lets this line change what git runs outside the sandbox, through {names}");
    let quoted_keys = keys.iter().map(|key| format!("{key:?}"));
    let quoted_paths = paths.iter().map(|path| format!("{path:?}"));
    let changed: Vec<String> = quoted_keys.chain(quoted_paths).collect();
    Reason::ask("sandbox.git_change", changed.join(" "), message)
}

fn subject(path: &Path) -> String {
    path.display().to_string()
}
