//! The jobs of every session, and what ends with a session.

#[cfg(feature = "sandbox")]
use std::sync::Arc;

use tollgate_kernel::Error;

use super::Runtime;

impl Runtime {
    #[cfg(feature = "sandbox")]
    pub(crate) fn jobs(&self) -> Result<Arc<tollgate_jobs::Jobs>, Error> {
        self.shared.jobs.get_or_make(|| {
            let stop = self.switch()?.or_cancel(&Default::default());
            let mut jobs = tollgate_jobs::Jobs::new(stop);
            jobs.journal = self.first(|component| component.job_journal(self))?;
            Ok(Arc::new(jobs))
        })
    }

    /// Ends the jobs of the session with a given id, and removes its private files and network. It
    /// says how many jobs were running.
    #[cfg(feature = "sandbox")]
    pub(crate) fn session_ender(&self) -> Result<impl Fn(&str) -> usize + use<>, Error> {
        let (jobs, sandbox) = (self.jobs()?, self.sandbox()?);
        Ok(move |session: &str| {
            let ended = jobs.end_session(session);
            sandbox.end_session(session);
            ended
        })
    }

    /// Without the sandbox, nothing of a session outlasts its calls.
    #[cfg(not(feature = "sandbox"))]
    pub(crate) fn session_ender(&self) -> Result<impl Fn(&str) -> usize + use<>, Error> {
        Ok(|_: &str| 0)
    }
}
