//! The file tools.
#![cfg(feature = "file")]

use tollgate_file::FileTools;
use tollgate_kernel::Error;

use crate::runtime::Runtime;

pub(super) fn tools(runtime: &Runtime) -> Result<FileTools, Error> {
    Ok(FileTools::new(
        &runtime.sections().files,
        runtime.rules()?,
        runtime.scanner()?,
        runtime.secrets()?,
    ))
}
