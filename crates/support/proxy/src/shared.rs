//! A value that the processes of one session share, for as long as any of them needs it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use tollgate_sync::lock;

pub(crate) struct BySession<T>(Mutex<HashMap<String, Weak<Mutex<Counted<T>>>>>);

/// One user's share. The last to go resets the value.
pub(crate) struct Share<T: Default>(Arc<Mutex<Counted<T>>>);

#[derive(Default)]
struct Counted<T> {
    value: T,
    users: usize,
}

impl<T: Default> BySession<T> {
    pub(crate) fn share(&self, session: &str) -> Share<T> {
        let mut all = lock(&self.0);
        all.retain(|_, counted| counted.strong_count() > 0);
        let counted = all.get(session).and_then(Weak::upgrade).unwrap_or_default();
        all.insert(session.into(), Arc::downgrade(&counted));
        drop(all);
        lock(&counted).users += 1;
        Share(counted)
    }
}

impl<T> Default for BySession<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Default> Share<T> {
    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut lock(&self.0).value)
    }
}

impl<T: Default> Drop for Share<T> {
    fn drop(&mut self) {
        // Under the lock, so that the next user finds the old value's ports free.
        let mut counted = lock(&self.0);
        counted.users -= 1;
        if counted.users == 0 {
            counted.value = T::default();
        }
    }
}
