//! Layers 3, 4 and 5, and the tools that they guard.

use std::sync::Arc;

use tollgate_kernel::{Engine, Error};
use tollgate_paths::Rules;

use crate::Config;
use crate::config::places;

impl Config {
    pub(super) fn add_files_and_shell(
        &self,
        engine: &mut Engine,
        rules: Arc<Rules>,
        scanner: Arc<tollgate_secrets::Scanner>,
    ) -> Result<(), Error> {
        engine
            .layers
            .push(Arc::new(tollgate_workspace::Workspace::new(Arc::clone(
                &rules,
            ))));
        #[cfg(feature = "file")]
        {
            let secrets = self.redactor();
            let tools = tollgate_file::FileTools::new(
                &self.sections.files,
                rules.clone(),
                scanner.clone(),
                secrets,
            );
            engine.toolsets.push(Arc::new(tools));
        }
        #[cfg(feature = "shell-policy")]
        {
            // A command may name what the sandbox is told to let it reach; the file tools may not.
            #[cfg_attr(
                not(feature = "sandbox"),
                expect(unused_mut, reason = "only the sandbox grants more")
            )]
            let mut wider = Rules::clone(&rules);
            #[cfg(feature = "sandbox")]
            self.sections.sandbox.grant(&mut wider)?;
            let policy =
                tollgate_shell_policy::ShellPolicy::new(&self.sections.shell, Arc::new(wider))?;
            engine.layers.push(Arc::new(policy));
        }
        #[cfg(feature = "sandbox")]
        {
            let sandbox = Arc::new(self.sandbox(Arc::clone(&rules))?.with_scanner(scanner));
            engine.layers.push(sandbox.clone());
            #[cfg(feature = "shell")]
            {
                let timeout = std::time::Duration::from_secs(self.sections.shell.timeout_secs);
                engine
                    .toolsets
                    .push(Arc::new(tollgate_shell::ShellTool::new(
                        sandbox.clone(),
                        timeout,
                    )));
            }
            #[cfg(feature = "actions")]
            self.add_actions(engine, sandbox, &rules)?;
        }
        Ok(())
    }

    /// Rules that open only the workspace, and what the sandbox is told to open.
    #[cfg(any(feature = "actions", feature = "remote"))]
    pub(super) fn writable(&self) -> Result<Rules, Error> {
        #[cfg_attr(
            not(feature = "sandbox"),
            expect(unused_mut, reason = "only the sandbox grants more")
        )]
        let mut rules = Rules::new(&self.root(), places::home(), true)?;
        #[cfg(feature = "sandbox")]
        self.sections.sandbox.grant(&mut rules)?;
        Ok(rules)
    }

    /// The sandbox, for a tool of your own that starts a [`Process`](tollgate_kernel::Process).
    #[cfg(feature = "sandbox")]
    pub fn launcher(&self) -> Result<Arc<dyn tollgate_kernel::Launcher>, Error> {
        Ok(Arc::new(self.sandbox(self.rules()?.into())?))
    }

    #[cfg(feature = "sandbox")]
    fn sandbox(&self, rules: Arc<Rules>) -> Result<tollgate_sandbox::Sandbox, Error> {
        let mut sandbox =
            tollgate_sandbox::Sandbox::new(&self.sections.sandbox, rules, self.redactor())?;
        if let Ok(state) = places::state() {
            sandbox.keep_state_in(&state);
        }
        Ok(sandbox)
    }

    /// The path rules, with the runtime's own controls out of reach wherever they lie.
    pub(crate) fn rules(&self) -> Result<Rules, Error> {
        let mut rules = self
            .sections
            .workspace
            .rules(&self.root(), places::home())?;
        let named: &[&Option<std::path::PathBuf>] = &[
            &self.file,
            &self.sections.agent.instructions_file,
            #[cfg(feature = "receipts")]
            &self.sections.receipts.key_file,
            #[cfg(feature = "receipts")]
            &self.sections.receipts.audit_log,
        ];
        let named = named
            .iter()
            .filter_map(|path| Some(self.locate(path.as_deref()?)));
        places::controls()
            .chain(named)
            .try_for_each(|control| rules.protect(&control))?;
        #[cfg(feature = "audit")]
        if let Some(log) = &self.sections.receipts.audit_log {
            let log = rules.resolve(&std::path::absolute(self.locate(log)).map_err(Error::new)?)?;
            rules.protect(&tollgate_audit::archive_folder(&log))?;
        }
        Ok(rules)
    }
}
