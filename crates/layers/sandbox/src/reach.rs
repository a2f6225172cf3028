//! What a process could change besides the workspace.

use std::path::Path;

use tollgate_coverage::Gap;
use tollgate_git::ExternalRepository;
use tollgate_kernel::{Effect, Process};

use crate::Sandbox;
use crate::host::Mode;
use crate::settings::Choice;

impl Sandbox {
    /// The ways in which the process of `effect` could change something outside the workspace.
    pub fn gaps(&self, effect: &Effect) -> Vec<Gap> {
        if !effect.detail().is_some_and(|it: &Process| it.confined) {
            return vec![Gap::new("unconfined", "it runs outside the sandbox")];
        }
        if self.host.settings.backend == Choice::None {
            let message = "no sandbox confines it (sandbox.backend = \"none\")";
            return vec![Gap::new("no_sandbox", message)];
        }
        if Mode::of(effect) == Mode::Reader {
            return Vec::new();
        }
        let mut gaps = Vec::new();
        if self.host.has_network(Mode::Writer) {
            gaps.push(Gap::new("network", "it has the network (sandbox.network)"));
        }
        for grant in &self.host.grants {
            if grant.writable && !grant.resolved.starts_with(self.host.rules.root()) {
                gaps.push(self.writable_folder(&grant.resolved));
            }
        }
        gaps
    }

    fn writable_folder(&self, folder: &Path) -> Gap {
        let repository = self.host.repository.as_ref();
        let message = if repository.and_then(ExternalRepository::granted_folder) == Some(folder) {
            format!("it can change the repository {folder:?}, which is outside the workspace")
        } else {
            format!("it can write to {folder:?} (sandbox.write_paths)")
        };
        Gap::new(format!("writes {}", folder.display()), message)
    }
}
