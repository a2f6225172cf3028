//! Puts each writer under the guard of git's hooks and settings, whichever backend confines it.

mod beside_jobs;
mod declared;
mod forbidden;

use tollgate_git::{Approvals, Guard, Scope};
use tollgate_kernel::{Effect, Error, Output};

pub use self::beside_jobs::BesideJobs;
pub(crate) use self::declared::Declared;
pub(crate) use self::forbidden::forbidden_files;
pub(crate) use self::forbidden::may_track;
use crate::host::Host;

/// A guard over all that a writer can change.
pub(crate) fn guard(host: &Host) -> Guard {
    let granted = host
        .grants
        .iter()
        .filter(|grant| grant.writable)
        .map(|grant| grant.resolved.clone());
    Guard::new(Scope::new(&host.rules, granted))
}

/// Runs a writer whose `effects` were permitted. If anything has to be reverted, it counts as
/// failed.
pub(crate) fn run_watched(
    host: &Host,
    guard: &Guard,
    effects: &[Effect],
    run: impl FnOnce() -> Result<Output, Error>,
) -> Result<Output, Error> {
    let approvals = Declared::by(effects, &host.rules, guard).approvals;
    run_approved(guard, approvals, run)
}

fn run_approved(
    guard: &Guard,
    approvals: Approvals,
    run: impl FnOnce() -> Result<Output, Error>,
) -> Result<Output, Error> {
    let mut watch = guard.watch(approvals)?;
    let earlier_summary = watch.earlier_summary.take();
    let result = run();
    let summary = watch.finish();

    let mut output = match (result, &summary) {
        (Err(error), Some(summary)) => return Err(Error::new(format!("{error}; {summary}"))),
        (result, _) => result?,
    };
    if let Some(summary) = summary {
        let outcome = output
            .error
            .take()
            .unwrap_or_else(|| "the command ran".into());
        output.error = Some(format!("{outcome}, but {summary}"));
    }
    if let (Some(exit), Some(earlier_summary)) = (&mut output.exit, earlier_summary) {
        exit.stderr += &earlier_summary;
    }
    Ok(output)
}
