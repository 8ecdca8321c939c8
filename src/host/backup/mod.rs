//! Backups: one file with a node's stores, and the way back from it.
//!
//! A backup has its name only once it is whole, and nothing is taken from one before all of it has
//! been checked. Neither direction holds the vault in memory.

mod archive;
mod dated;
mod error;
mod migrate;
mod places;
mod players;
mod restore;

use std::io;
use std::path::Path;

pub use self::archive::{Archive, Manifest};
pub use self::dated::write_dated;
pub use self::error::Error;
pub use self::migrate::{Destination, Migration};
pub use self::places::known;
pub use self::players::Players;
pub use self::restore::{Kept, Restored, restore};
use super::database;
use super::process::Clock;
use super::scratch::WholeFile;
use super::store::{Fault, Image, StateFolder, Store};
use crate::config::Config;
use crate::mesh::replica::seats;
use crate::mesh::stored::StoreId;

/// What went into a backup.
#[derive(Debug, Default)]
pub struct Written {
    /// Each store, and the number of players in it.
    pub stores: Vec<(Store, u64)>,
    /// The vault's store is not the one that the node knows as the vault, as after a wipe.
    pub vault_is_unadopted: bool,
    pub vault: Option<StoreId>,
    /// Why the node could not note where the backup is. A full disk must not cost the backup itself.
    pub unlisted: Option<io::Error>,
}

/// Backs up the stores of a node that may be running.
pub fn write(config: &Config, path: &Path) -> Result<Written, Error> {
    let state = &config.state;
    if StateFolder::is_being_restored(state) {
        return Err(Error::BeingRestored(state.clone()));
    }
    // The node's store goes first. A record that goes home between the two moments is then in both
    // images; the other way round, its newest state would be in neither.
    let mut stores = vec![Store::Node];
    let has_copy = config.vault.is_some() && state.join(Store::Vault.file()).exists();
    let is_only_holder = config.hosts_vault() && seats(config.voters.len()) == 1;
    stores
        .extend((has_copy || is_only_holder || config.database.is_some()).then_some(Store::Vault));
    let database_of = |store: Store| config.database.as_ref().filter(|_| store == Store::Vault);
    let mut files = stores
        .iter()
        .filter(|store| database_of(**store).is_none())
        .map(|store| state.join(store.file()));
    if let Some(missing) = files.find(|file| matches!(file.try_exists(), Ok(false))) {
        return Err(Error::NoStore(missing));
    }
    archive::check_replaceable(path)?;
    let unwritable = |cause| Error::Write { path: path.into(), cause };
    let mut file = WholeFile::create(path).map_err(unwritable)?;

    let taken = Clock::wall();
    let mut written = Written::default();
    let (mut images, mut pinned) = (Vec::new(), None);
    for store in stores {
        let copy = file.scratch().join(store.file());
        let downloaded = database_of(store).map(|from| database::download(from, &copy, &|_| {}));
        let downloaded = downloaded.transpose()?;
        let take = || {
            let image = downloaded.map_or_else(|| Image::take(state, store, &copy), Ok)?;
            match store {
                Store::Node => {
                    let (owner, opener) = (image.owner()?, format!("node {}", config.name));
                    if owner != opener {
                        return Err(Fault::Foreign { owner, opener });
                    }
                    pinned = image.pinned_vault()?;
                }
                Store::Vault => {
                    written.vault = Some(image.id());
                    written.vault_is_unadopted = pinned != written.vault;
                }
            }
            written.stores.push((store, image.players()?));
            Ok(image)
        };
        images
            .push(take().map_err(|fault| Error::of_store(&state.join(store.file()), fault, path))?);
    }
    archive::write(&mut file, &config.name, taken, &images).map_err(unwritable)?;
    file.finish().map_err(unwritable)?;
    written.unlisted = places::remember(config, path).err();
    Ok(written)
}
