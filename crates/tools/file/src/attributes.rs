//! Gives a new file the owner, mode, extended attributes and ACL of the one that it replaces.

use std::io;

use cap_std::fs::{File, MetadataExt};
use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
use rustix::io::Errno;

/// Linux's limit, both for a list of names and for one value.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;
const ACL: &[u8] = b"system.posix_acl_access";
/// These vouch for the old bytes, or give them privileges. A write in place would not keep them
/// either.
const TIED_TO_CONTENT: [&[u8]; 3] = [b"security.capability", b"security.ima", b"security.evm"];

pub(crate) fn copy(old: &File, new: &File) -> io::Result<()> {
    let metadata = old.metadata()?;
    // Only root may give a file away. Anyone else ends up owning it, as with an editor, but may
    // keep its group.
    _ = std::os::unix::fs::fchown(new, None, Some(metadata.gid()));
    _ = std::os::unix::fs::fchown(new, Some(metadata.uid()), None);
    // The folder may have given the new file an ACL that the old one did not have.
    if names(new)?.iter().any(|name| name == ACL) {
        fremovexattr(new, ACL)?;
    }
    for name in names(old)?
        .iter()
        .map(Vec::as_slice)
        .filter(|name| !TIED_TO_CONTENT.contains(name))
    {
        copy_attribute(old, new, name).map_err(|error| {
            io::Error::other(format!(
                "its attribute {} could not be kept: {error}",
                name.escape_ascii()
            ))
        })?;
    }
    new.set_permissions(metadata.permissions())
}

fn copy_attribute(old: &File, new: &File, name: &[u8]) -> Result<(), Errno> {
    let wanted = value(old, name)?;
    // Setting a security label may be forbidden even where it would change nothing.
    if value(new, name).is_ok_and(|present| present == wanted) {
        return Ok(());
    }
    fsetxattr(new, name, &wanted, XattrFlags::empty())
}

fn names(file: &File) -> Result<Vec<Vec<u8>>, Errno> {
    let mut list = vec![0; MAX_ATTRIBUTE_BYTES];
    let length = match flistxattr(file, list.as_mut_slice()) {
        Err(Errno::NOTSUP) => 0,
        listed => listed?,
    };
    list.truncate(length);
    Ok(list
        .split(|&byte| byte == 0)
        .filter(|name| !name.is_empty())
        .map(Vec::from)
        .collect())
}

fn value(file: &File, name: &[u8]) -> Result<Vec<u8>, Errno> {
    let mut value = vec![0; MAX_ATTRIBUTE_BYTES];
    let length = fgetxattr(file, name, value.as_mut_slice())?;
    value.truncate(length);
    Ok(value)
}
