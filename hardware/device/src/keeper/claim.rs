//! The locks under which an output is on.

use tollgate_kernel::{Cancel, Error};

use crate::limits::{Lock, Usage};
use crate::output::{Output, patiently};
use crate::rules;

/// While this is held, no other process can switch the output on, and no process at all one that it
/// excludes, whatever that process's config says.
pub(super) struct Claim {
    /// Whether the record says, or may say, that the output is on.
    pub(super) has_reserved: bool,
    _own: Lock,
    _excluded: Vec<Lock>,
}

impl Claim {
    /// Takes the locks, and reads what the output has used.
    pub(super) fn take(output: &Output, cancel: &Cancel) -> Result<(Self, Usage), Error> {
        let excluded = output.excluded()?;
        let refusal = |other: &Output, setting| {
            Error::from(rules::excluded(
                &output.declaration,
                &other.declaration,
                setting,
            ))
        };
        output.recover(false);
        for (other, _) in &excluded {
            other.recover(false);
        }
        // All are let go between two attempts, so two processes never wait for each other.
        let (own, others) = patiently(cancel, || {
            let mut others = Vec::new();
            for (other, setting) in &excluded {
                let lock = other.ledger.try_keep_off();
                let lock = lock.map_err(|it| other.unusable(it))?;
                others.push(lock.ok_or_else(|| refusal(other, setting))?);
            }
            Ok((output.try_claim()?, others))
        })?;
        for ((other, setting), lock) in excluded.iter().zip(&others) {
            let account = other.ledger.load(lock).map_err(|it| other.unusable(it))?;
            if account.is_abandoned || other.actuator()?.is_active() {
                return Err(refusal(other, setting));
            }
        }
        let load = || output.ledger.load(&own).map_err(|it| output.unusable(it));
        let mut account = load()?;
        if account.is_abandoned {
            // Its on-time lasts until this is done.
            output.make_safe_here(Some(&own))?;
            account = load()?;
        }
        output.ledger.forget_off_request();
        let claim = Self {
            has_reserved: false,
            _own: own,
            _excluded: others,
        };
        Ok((claim, account.usage))
    }
}
