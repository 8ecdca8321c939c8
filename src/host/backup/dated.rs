//! A folder of dated backups, of which the last few are kept.
//!
//! Only files named as this node's dated backups are ever removed, and only after a new one is safe.

use std::fs::{self, DirBuilder};
use std::io;
use std::num::NonZeroUsize;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::{Error, Written};
use crate::config::Config;
use crate::host::process::Clock;
use crate::host::stamp;

const SUFFIX: &str = ".backup";

#[derive(Debug)]
pub struct Dated {
    pub path: PathBuf,
    pub written: Written,
    pub removed: Vec<PathBuf>,
}

pub fn write_dated(config: &Config, folder: &Path, keep: NonZeroUsize) -> Result<Dated, Error> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.map_err(|cause| Error::Write { path: folder.into(), cause })?;
    let prefix = format!("{}-", config.name);
    let path = folder.join(format!("{prefix}{}{SUFFIX}", stamp::of(Clock::wall())));
    let written = super::write(config, &path)?;
    // Night after night, backups of an empty stand-in would push out those of the vault it stands for.
    let others_kept = if written.vault_is_unadopted { usize::MAX } else { keep.get() - 1 };
    let removed = prune(folder, &prefix, &path, others_kept);
    let removed = removed.map_err(|cause| Error::Prune { path: folder.into(), cause })?;
    Ok(Dated { path, written, removed })
}

/// `newest` is set apart, since a clock that was put back makes it sort among the old ones.
fn prune(folder: &Path, prefix: &str, newest: &Path, kept: usize) -> io::Result<Vec<PathBuf>> {
    let mut others = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().and_then(|name| name.to_str());
        let time = name.and_then(|name| name.strip_prefix(prefix)?.strip_suffix(SUFFIX));
        if time.is_some_and(stamp::is_one) && path != newest {
            others.push(path);
        }
    }
    // Those that a wrong clock dated in the future would otherwise keep their places for years.
    others.sort_by_key(|path| (**path < *newest, path.clone()));
    others.truncate(others.len().saturating_sub(kept));
    others.iter().try_for_each(fs::remove_file)?;
    Ok(others)
}
