//! The one proxy, through which every confined process reaches a host.
#![cfg(feature = "sandbox")]

use std::sync::Arc;

use tollgate_kernel::Error;
use tollgate_proxy::{Proxy, Upstream};

use super::Runtime;

impl Runtime {
    pub(crate) fn proxy(&self) -> Result<Arc<Proxy>, Error> {
        self.shared.proxy.get_or_make(|| {
            let mut proxy = Proxy::new(Arc::new(self.secrets()?));
            proxy.dial_through(Upstream::from_variables(|name| std::env::var(name).ok()));
            for component in self.components {
                component.configure_proxy(self, &mut proxy)?;
            }
            Ok(Arc::new(proxy))
        })
    }
}
