//! Real bash in a temporary folder, with nothing on its PATH but stubs and a few wrappers.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::generate::STUBS;

pub(crate) struct Oracle(tempfile::TempDir);

impl Oracle {
    pub(crate) fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let bin = root.path().join("bin");
        fs::create_dir(&bin).unwrap();
        for stub in STUBS {
            fs::write(
                bin.join(stub),
                format!("#!/bin/sh\nprintf '%s\\0' {stub} >> \"$STARTED_LOG\"\n"),
            )
            .unwrap();
            fs::set_permissions(bin.join(stub), fs::Permissions::from_mode(0o755)).unwrap();
        }
        for real in ["bash", "sh", "env", "nice", "timeout", "xargs", "find"] {
            let mut places = ["/usr/bin", "/bin"]
                .iter()
                .map(|folder| Path::new(folder).join(real));
            symlink(places.find(|place| place.exists()).unwrap(), bin.join(real)).unwrap();
        }
        Self(root)
    }

    /// The stubs that ran, and every other name that bash looked for.
    pub(crate) fn started(&self, line: &str) -> Vec<String> {
        assert!(
            !line.contains('/'),
            "with no slash, a line has no way to name a file outside its folder"
        );
        let bin = self.0.path().join("bin");
        let work = tempfile::tempdir_in(self.0.path()).unwrap();
        let log = work.path().join("log");
        let inner = work.path().join("inner");
        fs::create_dir(&inner).unwrap();
        let mut bash = Command::new(bin.join("timeout"));
        // The substitution waits for the jobs in the background too, so the time limit covers them.
        let waiting = r#": "$(exec bash --norc -c -- "$0" name 2>&1)""#;
        bash.args(["-s", "KILL", "5", "bash", "--norc", "-c", waiting, line])
            .current_dir(&inner)
            .env_clear();
        bash.env("PATH", &bin)
            .env("HOME", &inner)
            .env("STARTED_LOG", &log)
            .env("FUNCNEST", "4");
        // Bash flushes at a newline, which would let two names mingle. A slash stands in for it.
        bash.env(
            "BASH_FUNC_command_not_found_handle%%",
            r#"() { printf '%s\0' "${1//$'\n'//}" >> "$STARTED_LOG"; }"#,
        );
        bash.stdin(Stdio::null()).output().unwrap();
        let names = String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).replace('/', "\n");
        names.split_terminator('\0').map(String::from).collect()
    }
}
