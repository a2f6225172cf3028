//! What a model is shown of a node's tools.

use rmcp::model::Tool;
use tollgate_kernel::{Redactor, Risk, Spec, digest};
use tollgate_text::{Secrets, visible};

use crate::{listing, schema};

/// The longest name of a tool or a parameter that the model APIs take.
pub(crate) const NAME_BYTES: usize = 64;
const DESCRIPTION_CHARS: usize = 1024;

pub(crate) fn fits_a_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// `node__command`. One that a model API would refuse is mended, and a digest keeps it apart from
/// its like.
pub(crate) fn name(node: &str, command: &str) -> String {
    let name = format!("{node}__{command}");
    if name.len() <= NAME_BYTES && name.chars().all(fits_a_name) {
        return name;
    }
    let mended = name.replace(|character| !fits_a_name(character), "_");
    format!("{mended:.55}_{:.8}", digest(command))
}

/// The hints come from `risk`, which is the operator's word. The node's own are not trusted.
pub(crate) fn spec(node: &str, tool: &Tool, risk: Risk, secrets: &Secrets) -> Spec {
    let description = secrets.redact(tool.description.as_deref().unwrap_or_default());
    let description = shorten(&visible(&description), DESCRIPTION_CHARS);
    let (schema, _) = schema::mend(listing::schema(tool));
    let spec = Spec::new(name(node, &tool.name), description, schema);
    if risk == Risk::Low {
        spec.read_only()
    } else {
        spec
    }
}

pub(crate) fn shorten(text: &str, most: usize) -> String {
    if text.chars().count() > most {
        format!("{text:.0$}…", most - 1)
    } else {
        text.into()
    }
}
