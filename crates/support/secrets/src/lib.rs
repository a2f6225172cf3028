//! Finds the secrets in a workspace, so that the model gets none of them.
//!
//! [`secret_spans`] says which bytes of one file are secret. A [`Scanner`] keeps track of all such
//! files, and recognises their values in any other text.

mod diff;
mod dump;
mod fold;
mod format;
mod matcher;
mod private_key;
mod scanner;
mod settings;
mod spans;
mod words;

pub use format::is_secret_name;
pub use scanner::{MAX_FILE_BYTES, Scan, Scanner, SecretFile, read_regular};
pub use spans::{mask, secret_spans};
