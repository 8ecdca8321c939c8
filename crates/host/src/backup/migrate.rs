//! Moving the vault between its file and the database, while no node serves it.
//!
//! The store keeps its id, so the mesh goes on with it as if nothing had happened. The source stays
//! as it is. Should it serve again after the copy has, it is found out like any old store.

use super::Error;
use super::restore::{Incoming, Kept};
use crate::config::{Config, Database};
use crate::database::{self, Fault, Progress};
use crate::store::{Image, Store};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    Database,
    File,
}

/// A move that has been looked at, and has changed nothing yet.
pub struct Migration<'a> {
    config: &'a Config,
    database: &'a Database,
    incoming: Incoming,
    /// For a move to the database.
    source: Option<Image>,
    pub players: u64,
    /// Whether the destination has a store with anything to lose.
    pub replaces: bool,
}

impl<'a> Migration<'a> {
    pub fn plan(config: &'a Config, to: Destination) -> Result<Self, Error> {
        let database = config.database.as_ref().ok_or(Error::NoDatabase)?;
        if config.vault.as_ref() != Some(&config.name) {
            return Err(Error::NotTheVault(config.name.clone()));
        }
        let incoming = Incoming::prepare(config)?;
        let in_database = database::summary(database)?;
        let file = config.state.join(Store::Vault.file());
        let (source, players, replaces) = match to {
            Destination::File => {
                let source = in_database.ok_or_else(|| Fault::NoTables.at(database))?;
                (None, source.players, file.exists())
            }
            Destination::Database if !file.exists() => return Err(Error::NoStore(file)),
            Destination::Database => {
                let copy = incoming.scratch.path().join(Store::Vault.file());
                let unreadable = |fault| Error::of_store(&file, fault, &config.state);
                let image = Image::take(&config.state, &copy).map_err(unreadable)?;
                if image.is_shared() {
                    return Err(Error::Shared(config.name.clone()));
                }
                let players = image.players().map_err(unreadable)?;
                (Some(image), players, in_database.is_some_and(|there| !there.is_empty))
            }
        };
        Ok(Self { config, database, incoming, source, players, replaces })
    }

    pub fn run(self, progress: Progress) -> Result<Option<Kept>, Error> {
        if let Some(image) = &self.source {
            return Ok(database::upload(self.database, image, progress)?.map(Kept::Tables));
        }
        let path = self.incoming.scratch.path().join(Store::Vault.incoming_file());
        drop(database::download(self.database, &path, progress)?);
        // Fail if a standby has begun to serve meanwhile, since the copy is then out of date.
        database::summary(self.database)?;
        self.incoming.give(self.config, &path)?;
        self.incoming.swap_in(self.config)
    }
}
