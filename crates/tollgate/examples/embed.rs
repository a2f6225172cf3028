//! Puts the cascade in another program: one read passes and gets a receipt, and another is blocked.

use serde_json::json;
use tollgate::Config;
use tollgate::kernel::{Call, Cancel, Nobody, Sender, Session};

#[cfg_attr(test, test)]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let workspace = tempfile::tempdir()?;
    std::fs::write(workspace.path().join("notes.txt"), "Water the ferns.\n")?;

    let engine = Config::parse("[autonomy]\nlevel = 'readonly'")?
        .in_workspace(workspace.path())
        .engine()?;
    let mut session = Session::new("a-unique-id", Sender::operator("my-program"));
    let mut read = |path: &str| {
        engine.call(
            &mut session,
            &Call::new("file_read", json!({ "path": path })),
            &Nobody,
            &Cancel::default(),
        )
    };

    let (inside, outside) = (read("notes.txt"), read("../other.txt"));
    println!("{}\n{}", inside.reply(), outside.reply());
    assert!(inside.value == "Water the ferns.\n" && inside.receipt.is_some());
    assert_eq!(outside.layer, Some(3));
    Ok(())
}
