//! What this build holds, and what to say when it is asked for something that it lacks.

use tollgate_kernel::{Error, Layer, Request, Verdict};

struct Feature {
    name: &'static str,
    built: bool,
    /// The config sections and commands that it brings.
    words: &'static [&'static str],
    /// How the names of its tools start.
    tools: Option<&'static str>,
}

macro_rules! features {
    ($($name:literal: $words:expr, $tools:expr;)*) => {
        &[$(Feature { name: $name, built: cfg!(feature = $name), words: &$words, tools: $tools }),*]
    };
}

const FEATURES: &[Feature] = features! {
    "access": ["access"], None;
    "autonomy": ["autonomy"], None;
    "workspace": ["workspace"], None;
    "shell-policy": ["shell"], None;
    "sandbox": ["sandbox"], None;
    "receipts": ["receipts"], None;
    "claims": [], None;
    "file": ["files"], Some("file_");
    "shell": [], Some("shell_");
    "memory": ["memory"], Some("memory_");
    "http": ["http"], Some("http_");
    "actions": ["actions"], None;
    "remote": ["nodes"], None;
    "gpio": ["gpio"], Some("gpio_");
    "spi": ["spi"], Some("spi_");
    "i2c": ["i2c"], Some("i2c_");
    "serial": ["serial"], Some("serial_");
    "usb": ["usb"], Some("usb_");
    "mcp": ["mcp"], None;
    "serve": ["serve"], None;
    "gateway": ["gateway"], None;
    "telegram": ["telegram", "pair"], None;
    "schedule": ["schedule"], None;
    "openai": [], None;
    "anthropic": [], None;
    "audit": ["audit"], None;
    "sessions": [], None;
    "interactive": ["completions"], None;
    "demo": ["demo"], None;
};

/// The features that are compiled in.
pub(crate) fn features() -> Vec<&'static str> {
    let built = FEATURES
        .iter()
        .filter(|feature| feature.built)
        .map(|feature| feature.name);
    std::iter::once("kernel").chain(built).collect()
}

/// The absent feature that would bring this config section or command.
pub(crate) fn absent_feature(word: &str) -> Option<&'static str> {
    FEATURES
        .iter()
        .find(|feature| !feature.built && feature.words.contains(&word))
        .map(|feature| feature.name)
}

/// The error for `what`, which this build lacks.
pub(crate) fn lacks(what: &str, feature: &str) -> Error {
    Error::new(format!(
        "{what} needs the feature \"{feature}\", which this build lacks; build with --features {feature}"
    ))
}

/// Blocks a tool that this build lacks, and names its feature.
pub(crate) struct AbsentTools;

impl Layer for AbsentTools {
    fn number(&self) -> u8 {
        2
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        let tool = &request.call.tool;
        let brings = |feature: &&Feature| {
            !feature.built && feature.tools.is_some_and(|start| tool.starts_with(start))
        };
        match FEATURES.iter().find(brings) {
            _ if request.known => Ok(Verdict::Pass),
            Some(feature) => Err(lacks(&format!("the tool {tool:?}"), feature.name)),
            // The autonomy layer knows what to do with an unknown tool.
            None if cfg!(feature = "autonomy") => Ok(Verdict::Pass),
            None => Ok(Verdict::Block(format!("there is no tool named {tool:?}"))),
        }
    }
}
