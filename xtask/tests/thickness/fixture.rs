//! A workspace in a temporary folder.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

pub(super) struct Fixture(tempfile::TempDir);

#[derive(Debug)]
pub(super) struct Done {
    pub(super) ok: bool,
    pub(super) stdout: String,
    pub(super) stderr: String,
}

impl Fixture {
    /// A virtual workspace. `settings` is the body of its `[workspace]`.
    pub(super) fn workspace(settings: &str) -> Self {
        let fixture = Self(tempfile::tempdir().unwrap());
        fixture.write(
            "Cargo.toml",
            format!("[workspace]\nresolver = '2'\n{settings}"),
        );
        fixture
    }

    /// One crate at the root, with this `src/lib.rs`.
    pub(super) fn single(lib: impl AsRef<[u8]>) -> Self {
        let fixture = Self::workspace("");
        fixture.member(".", "one", "[workspace]", lib);
        fixture
    }

    pub(super) fn member(&self, folder: &str, name: &str, manifest: &str, lib: impl AsRef<[u8]>) {
        let package = format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
        self.write(&format!("{folder}/Cargo.toml"), package + manifest);
        self.write(&format!("{folder}/src/lib.rs"), lib);
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(super) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(super) fn run(&self, args: &[&str]) -> Done {
        thickness(&[&[self.0.path().to_str().unwrap()], args].concat())
    }

    pub(super) fn json(&self) -> Value {
        let done = self.run(&["--json"]);
        assert!(done.ok, "{done:?}");
        serde_json::from_str(&done.stdout).unwrap()
    }

    /// These figures of the total.
    pub(super) fn total<const N: usize>(&self, names: [&str; N]) -> [u64; N] {
        let report = self.json();
        names.map(|name| report["total"][name].as_u64().unwrap())
    }
}

pub(super) fn thickness(args: &[&str]) -> Done {
    let output = Command::new(env!("CARGO_BIN_EXE_xtask"))
        .arg("thickness")
        .args(args)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Done {
        ok: output.status.success(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// These fields of each object in a list.
pub(super) fn pick(list: &Value, names: &[&str]) -> Value {
    let row = |item: &Value| {
        names
            .iter()
            .map(|&name| item[name].clone())
            .collect::<Value>()
    };
    list.as_array().unwrap().iter().map(row).collect()
}

/// Source with this many lines of code.
pub(super) fn code(lines: usize) -> String {
    "const _: () = ();\n".repeat(lines)
}
