//! The message that makes a chip safe.

use std::sync::Arc;

use tollgate_device::{Actuator, Bytes, Declaration, hex};
use tollgate_kernel::Error;

use crate::Driver;

pub(crate) struct SafeMessage {
    pub(crate) declaration: Declaration,
    pub(crate) driver: Arc<dyn Driver>,
    pub(crate) bus: u8,
    pub(crate) address: u8,
    pub(crate) data: Bytes,
}

impl Actuator for SafeMessage {
    /// It opens the bus anew, so it waits for no call that is using it.
    fn make_safe(&self) -> Result<(), Error> {
        let link = self.driver.open(self.bus);
        let sent = link.and_then(|mut link| link.transfer(self.address, &self.data, &mut []));
        sent.map_err(|error| {
            let problem = format!("its safe bytes {} were not sent: {error}", hex(&self.data));
            self.declaration.error(&problem)
        })
    }
}
