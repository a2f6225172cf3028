//! The devices, for the console.
#![cfg(feature = "devices")]

use serde_json::Value;
use tollgate_device::Status;
use tollgate_gateway::sources::{Devices, Sources};
use tollgate_kernel::Error;

use crate::runtime::{Hardware, Runtime};

pub(super) fn add(runtime: &Runtime, sources: &mut Sources) -> Result<(), Error> {
    sources.devices = Some(Box::new(runtime.hardware()?));
    Ok(())
}

impl Devices for Hardware {
    fn list(&self) -> Result<Vec<Value>, Error> {
        Ok(self.statuses().iter().map(show).collect())
    }
}

fn show(status: &Status) -> Value {
    let mut device = status.to_json();
    if let Value::Object(fields) = &mut device {
        fields.insert("left".into(), status.left.describe().into());
    }
    device
}
