//! Tools on other machines and servers.

use std::path::Path;
use std::sync::Arc;

use tollgate_kernel::{Engine, Error};
use tollgate_remote::Nodes;
use tollgate_text::Secrets;

use crate::Config;

impl Config {
    pub(super) fn add_nodes(&self, engine: &mut Engine) -> Result<(), Error> {
        let nodes = Arc::new(self.nodes(&self.redactor())?);
        if !nodes.is_empty() {
            #[cfg(feature = "workspace")]
            {
                let (rules, writable) = (self.rules()?, self.writable()?);
                let written = |file: &Path| writable.check(file, tollgate_kernel::Action::Write);
                nodes.refuse_exposed(&|file| {
                    written(file).is_ok_and(|resolved| !rules.forbids(&resolved))
                })?;
            }
            engine.layers.push(nodes.clone());
            engine.toolsets.push(nodes);
        }
        Ok(())
    }

    /// Lines for `doctor`; none if nothing is configured.
    pub(crate) fn describe_nodes(&self) -> Result<Vec<String>, Error> {
        #[cfg(feature = "workspace")]
        let rules = self.rules()?;
        #[cfg(feature = "workspace")]
        let writable = |path: &Path| rules.check(path, tollgate_kernel::Action::Write).is_ok();
        #[cfg(not(feature = "workspace"))]
        let writable = |_: &Path| false;
        self.nodes(&Secrets::default())?.describe(&writable)
    }

    /// Nodes start beside the config, not in the workspace: npx and python load code from the
    /// folder they start in.
    fn nodes(&self, secrets: &Secrets) -> Result<Nodes, Error> {
        let folder = self
            .file
            .as_deref()
            .and_then(Path::parent)
            .unwrap_or(Path::new("/"));
        Nodes::new(&self.sections.nodes, folder, secrets, crate::terminal::note)
    }
}
