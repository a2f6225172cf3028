//! The SQLite files of the state folder, as `doctor` and `serve` check them.
#![cfg(any(
    feature = "approvals",
    feature = "memory",
    feature = "remote",
    feature = "sessions",
    feature = "undo"
))]

use tollgate_kernel::Error;
use tollgate_store::Database;

use super::Runtime;

impl Runtime {
    /// Every store that this build has, whether or not its file has been made.
    pub(crate) fn stores(&self) -> Result<Vec<Database>, Error> {
        let mut stores = Vec::new();
        for component in self.components {
            stores.extend(component.stores(self)?);
        }
        Ok(stores)
    }

    /// A line for `doctor` that names the files, if any has been made. Its error has a line for
    /// each that fails.
    pub(crate) fn check_stores(&self) -> Result<Vec<String>, Error> {
        let mut errors = Vec::new();
        let mut names = Vec::new();
        for store in self.stores()? {
            if let Err(error) = store.check() {
                errors.push(error.to_string());
            } else if store.path().exists()
                && let Some(name) = store.path().file_name()
            {
                names.push(name.display().to_string());
            }
        }
        if !errors.is_empty() {
            return Err(Error::new(errors.join("\n")));
        }
        if names.is_empty() {
            return Ok(Vec::new());
        }
        Ok(vec![names.join(", ")])
    }
}
