//! One `[serial.NAME]` section.

use serde::Deserialize;
use tollgate_device::{Bytes, Conditions, Names, Seconds};
use tollgate_kernel::Risk;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    pub(crate) path: String,
    pub(crate) baud: u32,
    pub(crate) format: Option<String>,
    pub(crate) dtr: Option<bool>,
    #[serde(default)]
    pub(crate) boot_wait_secs: Seconds,
    #[serde(default)]
    pub(crate) line_ending: String,
    #[serde(default)]
    pub(crate) description: String,
    pub(crate) risk: Option<Risk>,
    pub(crate) max_per_minute: Option<u32>,
    pub(crate) safe_text: Option<String>,
    pub(crate) safe_data: Option<Bytes>,
    pub(crate) max_on_secs: Option<Seconds>,
    pub(crate) rest_secs: Option<Seconds>,
    pub(crate) max_on_secs_per_day: Option<Seconds>,
    #[serde(default)]
    pub(crate) requires: Conditions,
    #[serde(default)]
    pub(crate) excludes: Names,
}
