//! One message of a request, whatever its shape.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use serde_json::Value;
use tollgate_image::{ImageFile, MAX_BYTES};
use tollgate_kernel::Image;

use super::split::CUT;

/// The images that a model gets with one request.
pub(super) const MAX_IMAGES: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    System,
    User,
    Assistant,
    /// A result of the client's own tools, or a role that is not known.
    Other,
}

pub(super) struct Message {
    pub(super) role: Role,
    pub(super) text: String,
    pub(super) images: Vec<Image>,
    /// Why each of its other parts cannot go to a model.
    pub(super) left_out: Vec<String>,
    /// Whether it calls a tool of the client's.
    pub(super) has_calls: bool,
    /// Whether it was too large to be parsed.
    pub(super) is_too_large: bool,
}

impl Message {
    pub(super) fn new(role: Role, text: String) -> Self {
        Self {
            role,
            text,
            images: Vec::new(),
            left_out: Vec::new(),
            has_calls: false,
            is_too_large: false,
        }
    }

    /// A message of which nothing is known, not even its role.
    pub(super) fn unreadable(cause: String, is_too_large: bool) -> Self {
        Self {
            is_too_large,
            left_out: vec![cause],
            ..Self::new(Role::User, String::new())
        }
    }

    pub(super) fn read(value: &Value) -> Self {
        let role = match value.get("role").and_then(Value::as_str) {
            Some("system" | "developer") => Role::System,
            Some("user") => Role::User,
            Some("assistant") => Role::Assistant,
            _ => Role::Other,
        };
        let mut message = Self::new(role, String::new());
        message.has_calls = ["/tool_calls/0", "/function_call/name"]
            .iter()
            .any(|call| value.pointer(call).is_some());
        let parts = match value.get("content") {
            Some(Value::Array(parts)) => parts.as_slice(),
            content => content.map(std::slice::from_ref).unwrap_or_default(),
        };
        let mut texts = Vec::new();
        for part in parts {
            match read_part(part) {
                Ok(Part::Text(text)) => texts.push(text),
                Ok(Part::Image(image)) if message.images.len() < MAX_IMAGES => {
                    message.images.push(image);
                }
                Ok(Part::Image(_)) => {
                    let cause = format!("a message may have {MAX_IMAGES} images");
                    message.left_out.push(cause);
                }
                Ok(Part::Nothing) => {}
                Err(cause) => message.left_out.push(cause),
            }
        }
        message.text = texts.join("\n");
        message.left_out.dedup();
        message
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.images.is_empty() && self.left_out.is_empty()
    }
}

enum Part<'a> {
    Text(&'a str),
    Image(Image),
    Nothing,
}

fn read_part(part: &Value) -> Result<Part<'_>, String> {
    // Some clients give a string where others give an object that holds it.
    let string = |name: &str, inner: &str| {
        let value = part.get(name)?;
        value.get(inner).unwrap_or(value).as_str()
    };
    if let Some(text) = part.as_str().or_else(|| string("text", "value")) {
        return Ok(Part::Text(text));
    }
    match part.get("type").and_then(Value::as_str) {
        Some("image_url" | "input_image") => {
            let image = read_image(string("image_url", "url").unwrap_or_default());
            let refusal = |cause| format!("an image_url cannot be used, since {cause}");
            image.map(Part::Image).map_err(refusal)
        }
        Some("text") => Ok(Part::Nothing),
        Some(kind) => Err(format!(
            "only text and images are read, not {:?}",
            format!("{kind:.40}")
        )),
        None if part.is_null() => Ok(Part::Nothing),
        None => Err("a message's content must be a string or a list of parts".into()),
    }
}

/// The type that the URL states is often wrong, so the bytes decide.
fn read_image(url: &str) -> Result<Image, String> {
    let data = url
        .strip_prefix("data:")
        .and_then(|url| url.split_once(";base64,"));
    let (_, data) = data.ok_or(
        "it is not a data URL such as data:image/png;base64,…, and the gateway fetches nothing",
    )?;
    if url.ends_with(CUT) {
        return Err(format!(
            "it has over {MAX_BYTES} bytes; send a smaller copy"
        ));
    }
    let data: String = data.split_ascii_whitespace().collect();
    let bytes = STANDARD_PAD_INDIFFERENT.decode(data);
    let bytes = bytes.map_err(|_| "its base64 is damaged")?;
    let file = ImageFile::read(bytes.as_slice()).map_err(|error| error.to_string())?;
    Ok(file.encode())
}
