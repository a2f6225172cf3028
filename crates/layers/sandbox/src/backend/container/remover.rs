//! Removes a container however its command, or the runtime, ends.
//!
//! A container belongs to its engine, so killing the program that started it is not enough.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Stdio};

use super::engine::Engine;

/// Its arguments are the command that removes the container. If its input ends without a line, the
/// runtime has died, and the engine may still be creating the container or removing one that
/// depends on it.
const SCRIPT: &str = r#"
trap '' HUP INT TERM
read -r _ && exec "$@"
"$@"; sleep 1; "$@"; sleep 4; "$@"
"#;

/// When it has been dropped, the container is gone.
pub(super) struct Remover(Child);

impl Remover {
    pub(super) fn start(engine: &Engine, container: &str) -> io::Result<Self> {
        let mut command = engine.outside(Path::new("/bin/sh"));
        command.args(["-c", SCRIPT, "tollgate-remover"]);
        command.arg(&engine.program).args(&engine.options);
        command.args(["rm", "--force", "--volumes"]);
        if engine.facts.is_podman {
            command.arg("--time=0");
        }
        command.arg(container).stdin(Stdio::piped());
        command.stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().map(Self)
    }
}

impl Drop for Remover {
    fn drop(&mut self) {
        if let Some(mut input) = self.0.stdin.take() {
            _ = input.write_all(b"\n");
        }
        _ = self.0.wait();
    }
}
