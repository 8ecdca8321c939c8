//! The stores at work: the node's commits on one thread, and the vault with its store on another.

use super::keeper::Keeper;
use super::{Error, random};
use crate::config::{Config, Database};
use crate::host::store::{NodeStore, StateFolder, VaultStore, Worker};
use crate::host::{Event, Events};
use crate::mesh::Input;
use crate::mesh::stored::{Stored, Write};
use crate::mesh::vault::{Job, Tables, Vault};
use crate::model::NodeName;

pub(super) struct Stores {
    pub node: Worker<Vec<Write>>,
    /// On the vault's host, and on a standby.
    pub vault: Option<Worker<Job>>,
    /// Stays locked until both stores are closed.
    _folder: StateFolder,
}

impl Stores {
    pub fn open(
        folder: StateFolder,
        config: &Config,
        events: &Events,
    ) -> Result<(Self, Stored), Error> {
        let (mut store, stored) = NodeStore::open(&folder, &config.name)?;
        let node = Worker::spawn(store.path().into(), events.clone(), move |commits| {
            // The node has one commit out at a time: the grouping is its own.
            commits.iter().try_for_each(|writes: &Vec<_>| store.commit(writes))?;
            Ok(Input::Committed)
        })?;
        let vault = match &config.database {
            Some(database) => Some(start_keeper(config.name.clone(), database.clone(), events)?),
            None => config.hosts_vault().then(|| start_vault(&folder, events)).transpose()?,
        };
        Ok((Self { node, vault, _folder: folder }, stored))
    }

    pub fn close(self) {
        self.node.finish();
        if let Some(vault) = self.vault {
            vault.finish();
        }
    }
}

fn start_vault(folder: &StateFolder, events: &Events) -> Result<Worker<Job>, Error> {
    let mut store = VaultStore::open(folder)?;
    let tag = u32::from_ne_bytes(random()?);
    let mut vault = store.transaction(|tables| Vault::open(tables, tag))?;
    events.send(Event::Input(Input::Vault(vault.take_report())));
    let worker = Worker::spawn(store.path().into(), events.clone(), move |jobs| {
        store.transaction(|tables| work_through(&mut vault, tables, jobs))?;
        Ok(Input::Vault(vault.take_report()))
    });
    Ok(worker?)
}

fn start_keeper(node: NodeName, database: Database, events: &Events) -> Result<Worker<Job>, Error> {
    let worker = Worker::run("database".into(), events.clone(), move |jobs, events| {
        Keeper { node, database, events: events.clone(), jobs }.run();
        Ok(())
    });
    Ok(worker?)
}

pub(super) fn work_through<T: Tables>(
    vault: &mut Vault,
    tables: &mut T,
    jobs: impl IntoIterator<Item = Job>,
) -> Result<(), T::Error> {
    jobs.into_iter().try_for_each(|job| vault.handle(tables, job))
}
