//! The SQLite files of the state folder, as `doctor` and `serve` check them.

use tollgate_kernel::Error;
use tollgate_store::Database;

use crate::Config;

impl Config {
    /// Every store that this build has, whether or not its file has been made.
    pub(crate) fn stores(&self) -> Result<Vec<Database>, Error> {
        #[cfg(feature = "serve")]
        let state = crate::config::places::state()?;
        Ok(vec![
            #[cfg(feature = "memory")]
            self.memory()?.into_database(),
            #[cfg(feature = "sessions")]
            self.sessions()?.into_database(),
            #[cfg(feature = "serve")]
            tollgate_inbox::Queue::new(&state).into_database(),
            #[cfg(feature = "serve")]
            tollgate_inbox::questions_database(&state),
            #[cfg(feature = "telegram")]
            self.pairings()?.into_database(),
            #[cfg(feature = "schedule")]
            tollgate_schedule::database(&state),
        ])
    }

    /// A line for `doctor` that names the files, if any has been made. Its error has a line for
    /// each that fails.
    pub(crate) fn check_stores(&self) -> Result<Vec<String>, Error> {
        let stores = self.stores()?;
        let faults: Vec<String> = stores
            .iter()
            .filter_map(|store| Some(store.check().err()?.to_string()))
            .collect();
        if !faults.is_empty() {
            return Err(Error::new(faults.join("\n")));
        }
        let made = stores
            .iter()
            .map(Database::path)
            .filter(|path| path.exists());
        let names: Vec<_> = made.filter_map(|path| path.file_name()?.to_str()).collect();
        Ok(if names.is_empty() {
            Vec::new()
        } else {
            vec![names.join(", ")]
        })
    }
}
