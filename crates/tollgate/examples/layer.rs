//! Adds a layer. It judges effects, so it also holds for tools that it has never heard of.

use std::sync::Arc;

use serde_json::json;
use tollgate::Config;
use tollgate::kernel::{Action, Call, Cancel, Error, Layer, Request, Sender, Session, Verdict};

struct NoDeleting;

impl Layer for NoDeleting {
    fn number(&self) -> u8 {
        2
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        Ok(
            match request
                .effects
                .iter()
                .find(|effect| effect.action == Action::Delete)
            {
                Some(effect) => Verdict::Block(format!("{:?} must be kept", effect.target)),
                None => Verdict::Pass,
            },
        )
    }
}

#[cfg_attr(test, test)]
fn main() -> Result<(), Error> {
    let mut engine = Config::parse("[autonomy]\nlevel = 'full'")?.engine()?;
    engine.layers.push(Arc::new(NoDeleting));

    let session = Session::new("a-unique-id", Sender::operator("my-program"));
    let check = |tool: &str| {
        engine.check(
            &session,
            &Call::new(tool, json!({ "path": "notes.txt" })),
            &Cancel::default(),
        )
    };
    println!("{:?}", check("file_delete")?.block());
    assert_eq!(
        check("file_delete")?.block(),
        Some((2, "\"notes.txt\" must be kept"))
    );
    assert_eq!(check("file_read")?.block(), None);
    Ok(())
}
