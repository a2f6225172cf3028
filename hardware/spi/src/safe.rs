//! The transfer that makes a chip safe.

use std::sync::Arc;

use tollgate_device::{Actuator, Bytes, Declaration, hex};
use tollgate_kernel::Error;

use crate::{Driver, Wiring};

pub(crate) struct SafeTransfer {
    pub(crate) declaration: Declaration,
    pub(crate) driver: Arc<dyn Driver>,
    pub(crate) wiring: Wiring,
    pub(crate) data: Bytes,
}

impl Actuator for SafeTransfer {
    /// It opens the device anew, so it waits for no call that is using it.
    fn make_safe(&self) -> Result<(), Error> {
        let mut received = vec![0; self.data.len()];
        let link = self.driver.open(self.wiring);
        let sent = link.and_then(|mut link| link.transfer(&self.data, &mut received));
        sent.map_err(|error| {
            let problem = format!("its safe bytes {} were not sent: {error}", hex(&self.data));
            self.declaration.error(&problem)
        })
    }
}
