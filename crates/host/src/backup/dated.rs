//! A folder of dated backups, of which the last few are kept.
//!
//! Only files named as this node's dated backups are ever removed, and only after a new one is safe.
//! Night after night, backups of an empty vault would push out those of the one that was lost. So a
//! backup of another vault is never removed.

use std::fs::{self, DirBuilder};
use std::io;
use std::num::NonZeroUsize;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::{Error, Written, archive};
use crate::config::Config;
use crate::process::Clock;
use crate::stamp;

const SUFFIX: &str = ".backup";

#[derive(Debug)]
pub struct Dated {
    pub path: PathBuf,
    pub written: Written,
    pub removed: Vec<PathBuf>,
    /// Earlier backups that the new one does not stand for, or that cannot be read.
    pub spared: Vec<PathBuf>,
}

pub fn write_dated(config: &Config, folder: &Path, keep: NonZeroUsize) -> Result<Dated, Error> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.map_err(|cause| Error::Write { path: folder.into(), cause })?;
    let prefix = format!("{}-", config.name);
    let path = folder.join(format!("{prefix}{}{SUFFIX}", stamp::of(Clock::wall())));
    let written = super::write(config, &path)?;
    let unprunable = |cause| Error::Prune { path: folder.into(), cause };
    let earlier = dated_before(folder, &prefix, &path).map_err(unprunable)?.into_iter();
    let (mut removed, spared): (Vec<_>, _) =
        earlier.partition(|old| archive::has_no_other_vault(old, written.vault));
    removed.truncate(removed.len().saturating_sub(keep.get() - 1));
    removed.iter().try_for_each(fs::remove_file).map_err(unprunable)?;
    Ok(Dated { path, written, removed, spared })
}

/// Oldest first. Those that are dated later neither count nor go: either clock may be the wrong one.
fn dated_before(folder: &Path, prefix: &str, new: &Path) -> io::Result<Vec<PathBuf>> {
    let mut earlier = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().and_then(|name| name.to_str());
        let time = name.and_then(|name| name.strip_prefix(prefix)?.strip_suffix(SUFFIX));
        if time.is_some_and(stamp::is_one) && *path < *new {
            earlier.push(path);
        }
    }
    earlier.sort();
    Ok(earlier)
}
