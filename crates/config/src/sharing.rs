//! A keys folder with the set-group-ID bit is shared with the zones, which are its group.
//!
//! Every file made in such a folder falls to that group, so the modes decide: the group reads
//! `zone.token`, and no other secret.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{Problem, save, tokens};

const SET_GROUP_ID: u32 = 0o2000;
const GROUP_READS: u32 = 0o040;

/// The group that the folder of `secret` is shared with.
fn zones_group(secret: &Path) -> Option<u32> {
    let folder = fs::metadata(save::folder_of(secret)).ok()?;
    (folder.mode() & SET_GROUP_ID != 0).then(|| folder.gid())
}

/// The mode that the secret at this path should have.
pub(super) fn mode(secret: &Path) -> u32 {
    match zones_group(secret) {
        Some(_) if secret.ends_with(tokens::ZONE_FILE) => save::SECRET | GROUP_READS,
        _ => save::SECRET,
    }
}

/// Whether the zones can read a secret that is not theirs, or cannot read their own.
pub(super) fn fault(secret: &Path) -> Option<Problem> {
    let (zones, file) = (zones_group(secret)?, fs::metadata(secret).ok()?);
    let can_read = file.gid() == zones && file.mode() & GROUP_READS != 0;
    let path = secret.display();
    match (secret.ends_with(tokens::ZONE_FILE), can_read) {
        (true, false) => Some(Problem::new(
            "the folder is shared with the zones' group, which cannot read this token",
            format!("run `chgrp {zones} {path}` and `chmod 640 {path}`"),
        )),
        (false, true) => Some(Problem::new(
            "the folder is shared with the zones' group, which can read this secret",
            format!("run `chmod 600 {path}`"),
        )),
        _ => None,
    }
}
