//! Builds images as the manual says, and asks them what they know.
#![allow(clippy::unwrap_used, reason = "tests")]

use std::path::Path;
use std::process::Command;

const RECORDING: &str = r#"{"calls":[{"tool":"file_read"}]}
{"text":"I could not read it."}"#;

/// Builds the image, and returns a way to run it with a config. That gives all that it printed.
fn image(features: &str) -> impl Fn(&str, &[&str]) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    assert!(
        cargo
            .current_dir(root)
            .args(["build", "--release", "--features", features])
            .status()
            .unwrap()
            .success()
    );
    let binary = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("release/tollgate");
    move |config, args| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("config.toml"), config).unwrap();
        std::fs::write(folder.path().join("model.jsonl"), RECORDING).unwrap();
        let mut command = Command::new(&binary);
        command
            .current_dir(&folder)
            .env_clear()
            .env("HOME", folder.path())
            .env("TOLLGATE_CONFIG", "config.toml");
        let output = command.args(args).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }
}

#[test]
#[ignore = "makes two release builds"]
fn the_kernel_image_knows_no_gpio_tool_and_hardware_brings_gpio_spi_and_usb() {
    let gpio_read = ["check", r#"{"tool":"gpio_read","args":{"pin":"door"}}"#];
    let kernel = image("kernel");
    assert!(
        kernel("", &["--version"]).ends_with("(kernel)\n")
            && kernel("", &["doctor"]).contains("tools      none")
    );
    assert!(kernel("", &gpio_read).contains("build with --features gpio"));
    assert!(
        kernel("[sandbox]", &["doctor"])
            .contains("config.toml:1: the section [sandbox] needs the feature")
    );
    assert!(kernel("", &["mcp"]).contains("build with --features mcp"));
    assert!(
        kernel("", &["run", "--provider", "openai", "Hello."])
            .contains("build with --features openai")
    );
    let turn = kernel("", &["run", "--replay", "model.jsonl", "Read it."]);
    assert!(
        turn.contains("I could not read it.") && turn.contains("blocked at layer 2: file_read"),
        "{turn}"
    );

    let hardware = image("kernel,hardware");
    let found = hardware("", &["doctor"]);
    assert!(
        ["gpio_", "spi_", "usb_"]
            .iter()
            .all(|family| found.contains(family))
            && !found.contains("file_"),
        "{found}"
    );
    assert!(hardware("", &gpio_read).contains("blocked at layer 3"));
}
