//! What a model is shown of a node's tools.

use rmcp::model::Tool;
use tollgate_kernel::{Redactor, Risk, Spec, digest};
use tollgate_text::{Secrets, visible};

use crate::identifier::{MAX_NAME_BYTES, fits_a_name};
use crate::{listing, schema};

const MAX_DESCRIPTION_CHARS: usize = 1024;

/// `node__command`. One that a model API would refuse is mended, and a digest keeps it apart from
/// its like.
pub(crate) fn name(node: &str, command: &str) -> String {
    let name = format!("{node}__{command}");
    if name.len() <= MAX_NAME_BYTES && name.chars().all(fits_a_name) {
        return name;
    }
    let mended = name.replace(|character| !fits_a_name(character), "_");
    format!("{mended:.55}_{:.8}", digest(command))
}

/// The hints come from `risk`, which is the operator's word. The node's own are not trusted.
pub(crate) fn spec(node: &str, tool: &Tool, risk: Risk, secrets: &Secrets) -> Spec {
    let description = secrets.redact(tool.description.as_deref().unwrap_or_default());
    let description = shorten(&visible(&description), MAX_DESCRIPTION_CHARS);
    let (schema, _) = schema::mend(listing::schema(tool));
    let spec = Spec::new(
        name(node, &tool.name),
        description,
        secrets.redact_json(&schema),
    );
    if risk == Risk::Low {
        spec.read_only()
    } else {
        spec
    }
}

pub(crate) fn shorten(text: &str, max_chars: usize) -> String {
    if text.chars().count() > max_chars {
        format!("{text:.0$}…", max_chars - 1)
    } else {
        text.into()
    }
}
