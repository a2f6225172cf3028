//! What this build holds, and what to say when it is asked for something that it lacks.

mod rules;

use tollgate_kernel::{Error, Layer, Request, Verdict};

use crate::components::with_components;

struct Feature {
    name: &'static str,
    is_built: bool,
    /// The config section that it brings, or else empty.
    section: &'static str,
    /// How the names of its tools start, or else empty.
    tool_prefix: &'static str,
}

macro_rules! define_features {
    ($(
        $feature:literal $([$section:ident: $type:ty])? $(tools $prefix:literal)?
        $(=> $component:expr)?;
    )*) => {
        const FEATURES: &[Feature] = &[$(Feature {
            name: $feature,
            is_built: cfg!(feature = $feature),
            section: concat!($(stringify!($section))?),
            tool_prefix: concat!($($prefix)?),
        }),*];
    };
}
with_components!(define_features);

/// The features that are compiled in.
pub(crate) fn built() -> Vec<&'static str> {
    let built = FEATURES.iter().filter(|feature| feature.is_built);
    let names = built.map(|feature| feature.name);
    std::iter::once("kernel").chain(names).collect()
}

/// Whether this feature is compiled in.
pub(crate) fn has(name: &str) -> bool {
    built().contains(&name)
}

/// The absent feature that would bring this config section.
pub(crate) fn absent_for_section(section: &str) -> Option<&'static str> {
    find_absent(|feature| !section.is_empty() && feature.section == section)
}

/// The error for `what`, which this build lacks.
pub(crate) fn lacks(what: &str, feature: &str) -> Error {
    Error::new(format!(
        "{what} needs the feature \"{feature}\", which this build lacks; \
        build with --features {feature}"
    ))
}

/// Blocks a tool that this build lacks, and names its feature.
pub(crate) struct AbsentTools;

impl Layer for AbsentTools {
    fn number(&self) -> u8 {
        2
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        if request.known {
            return Ok(Verdict::Pass);
        }
        let tool = &request.call.tool;
        match absent_for_tool(tool) {
            Some(feature) => Err(rules::tool_not_built(tool, feature).into()),
            // The autonomy layer knows what to do with an unknown tool.
            None if has("autonomy") => Ok(Verdict::Pass),
            None => Err(rules::tool_unknown(tool).into()),
        }
    }
}

fn absent_for_tool(tool: &str) -> Option<&'static str> {
    find_absent(|feature| !feature.tool_prefix.is_empty() && tool.starts_with(feature.tool_prefix))
}

fn find_absent(is_wanted: impl Fn(&Feature) -> bool) -> Option<&'static str> {
    let mut absent = FEATURES.iter().filter(|feature| !feature.is_built);
    Some(absent.find(|feature| is_wanted(feature))?.name)
}
