//! Backups: one file with the vault as it was at one moment, and the way back from it.
//!
//! A backup has its name only once it is whole, and nothing is taken from one before all of it has
//! been checked. Neither direction holds the vault in memory.

mod archive;
mod contents;
mod dated;
mod error;
mod migrate;
mod places;
mod restore;

use std::io;
use std::path::Path;

pub use self::archive::{Archive, MAGIC, Manifest};
pub use self::contents::Contents;
pub use self::dated::write_dated;
pub use self::error::Error;
pub use self::migrate::{Destination, Migration};
pub use self::places::known;
pub use self::restore::{Kept, Restored, Scope, restore};
use super::database;
use super::process::Clock;
use super::scratch::WholeFile;
use super::store::{Fault, Image, StateFolder, Store, read_node_copy};
use crate::config::Config;
use crate::mesh::stored::StoreId;

/// What went into a backup.
#[derive(Debug)]
pub struct Written {
    pub players: u64,
    pub vault: StoreId,
    /// The copy lacks changes that this node has acknowledged.
    pub is_behind: bool,
    /// It is not the store that the node knows as the vault, as after a wipe.
    pub is_unadopted: bool,
    /// Why the node could not note where the backup is. A full disk must not cost the backup itself.
    pub unlisted: Option<io::Error>,
}

/// Backs up the vault on a node that may be running.
pub fn write(config: &Config, path: &Path) -> Result<Written, Error> {
    let state = &config.state;
    if StateFolder::is_being_restored(state) {
        return Err(Error::BeingRestored(state.clone()));
    }
    let [node, vault] = Store::ALL.map(|store| state.join(store.file()));
    if config.database.is_none() && matches!(vault.try_exists(), Ok(false)) {
        let is_elsewhere = node.exists() && (config.vault.is_none() || !config.peers.is_empty());
        return Err(if is_elsewhere { Error::NoCopy } else { Error::NoStore(vault) });
    }
    archive::check_replaceable(path)?;
    let unwritable = |cause| Error::Write { path: path.into(), cause };
    let mut file = WholeFile::create(path).map_err(unwritable)?;
    let [node_copy, copy] = Store::ALL.map(|store| file.scratch().join(store.file()));
    // The node's store is copied first, so that its journal still has every change that the copy of
    // the vault lacks.
    let stored = Store::Node.copy(state, &node_copy).and_then(|()| read_node_copy(&node_copy));
    let stored = match stored {
        Err(Fault::Damaged(_)) => None,
        _ if !node.exists() => None,
        stored => Some(stored.map_err(|fault| Error::of_store(&node, fault, path))?),
    };

    let (taken, unreadable) = (Clock::wall(), |fault| Error::of_store(&vault, fault, path));
    let image = match &config.database {
        Some(database) => database::download(database, &copy, &|_| {})?,
        None => Image::take(state, &copy).map_err(unreadable)?,
    };
    let merged = stored.as_ref().map(|it| image.merge(&config.name, it, taken));
    let is_behind = merged.transpose().map_err(unreadable)? == Some(false);
    let players = image.players().map_err(unreadable)?;
    archive::write(&mut file, &config.name, taken, &image).map_err(unwritable)?;
    file.finish().map_err(unwritable)?;
    let pinned = stored.and_then(|stored| stored.meta.vault).map(|pin| pin.store);
    let (vault, unlisted) = (image.id(), places::remember(config, path).err());
    Ok(Written { players, vault, is_behind, is_unadopted: pinned != Some(vault), unlisted })
}
