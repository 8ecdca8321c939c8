//! A copy of a store at one moment, in a file that no node uses: what a backup is made of.
//!
//! An image has the id of its store, and that store has moved on since. So it may go into service
//! only through [`Image::revive`], which gives it a new id and takes its word for nothing: every
//! record in it becomes a fallback copy.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE as KEEP_LOG_ON_CLOSE;
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use super::error::Fault;
use super::file::{self, Kind};
use super::rows::{Text, execute, json, text};
use super::shelves::{Outcome, VaultTables, value, with_tables};
use super::{dump, node, vault};
use crate::mesh::replica;
use crate::mesh::stored::{
    Account, Cargo, Mark, Meta, Owner, Parcel, PostWrite, StoreId, Stored, Write,
};
use crate::mesh::vault::{Entry, Queued, Shelf, Tables};
use crate::model::limits::BODY_BYTES;
use crate::model::{Letter, PlayerId, Record};

/// An image is written a second time to be rid of more unused pages than this.
const FREE_PAGES: u32 = 1024;

/// Which of a host's two stores.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Store {
    Node,
    Vault,
}

impl Store {
    pub const ALL: [Self; 2] = [Self::Node, Self::Vault];

    /// Its name in the state folder.
    pub fn file(self) -> &'static str {
        self.kind().file
    }

    fn kind(self) -> &'static Kind {
        match self {
            Self::Node => &node::KIND,
            Self::Vault => &vault::KIND,
        }
    }
}

/// An image that has passed a check of every page.
#[derive(Debug)]
pub struct Image {
    pub(super) db: Connection,
    path: PathBuf,
    store: Store,
    id: StoreId,
    /// Other voters shared its store, and may have had changes that it lacks.
    is_shared: bool,
}

impl Image {
    /// Copies a store of the folder `state` to `to`, in one transaction that only reads. It takes
    /// no lock that a running node would wait for.
    pub fn take(state: &Path, store: Store, to: &Path) -> Result<Self, Fault> {
        let path = state.join(store.file());
        // SQLite would call this a new database, and delete its log.
        if fs::metadata(&path)?.len() == 0 {
            return file::damaged("the file is empty");
        }
        let live = file::connect(&path)?;
        live.set_db_config(KEEP_LOG_ON_CLOSE, true)?;
        file::check_format(&live, store.kind())?;
        live.execute("VACUUM INTO CAST(? AS TEXT)", [to.as_os_str().as_encoded_bytes()])?;
        let mut image = Self::open(to, store)?;
        if store == Store::Vault {
            image.leave_lineage()?;
            image.rows(|_| Ok::<_, Fault>(()))?;
        }
        // Reading has made a log beside the store of a stopped node; now it may be tidied away.
        live.set_db_config(KEEP_LOG_ON_CLOSE, false)?;
        Ok(image)
    }

    pub fn open(path: &Path, store: Store) -> Result<Self, Fault> {
        let db = file::connect(path)?;
        file::check_format(&db, store.kind())?;
        file::check_integrity(&db, "SELECT * FROM pragma_integrity_check", [])?;
        file::migrate(&db, store.kind())?;
        let id = db.query_one("SELECT id FROM store", [], |row| text(row, 0))?;
        Ok(Self { db, path: path.into(), store, id, is_shared: false })
    }

    /// Of the vault's image: drops all but the rows, which must be those of one moment.
    fn leave_lineage(&mut self) -> Result<(), Fault> {
        let meta =
            self.db.query_one("SELECT checksum, value FROM replica", [], |row| value(row, 0));
        let meta = meta.optional()?.map(replica::Meta::read::<Fault>).transpose()?;
        if self.id == vault::NO_ID || meta.as_ref().is_some_and(|meta| !meta.is_whole()) {
            return Err(Fault::Incomplete);
        }
        self.is_shared = meta.is_some_and(|meta| !meta.is_sole_voter());
        self.db.execute_batch("DELETE FROM replica; DELETE FROM log; DELETE FROM incoming")?;
        let free: u32 = self.db.pragma_query_value(None, "freelist_count", |row| row.get(0))?;
        if free > FREE_PAGES {
            self.db.execute_batch("VACUUM")?;
        }
        Ok(())
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn store(&self) -> Store {
        self.store
    }

    pub fn id(&self) -> StoreId {
        self.id
    }

    /// Of the vault's image: reads or changes its tables, in one transaction.
    pub fn edit<T>(
        &self,
        work: impl FnOnce(&mut VaultTables<'_>) -> Outcome<T>,
    ) -> Result<T, Fault> {
        let transaction = self.db.unchecked_transaction()?;
        let outcome = with_tables(&transaction, work)?;
        transaction.commit()?;
        Ok(outcome)
    }

    /// Whose it is, as in "node alpha".
    pub fn owner(&self) -> Result<String, Fault> {
        Ok(self.db.query_one("SELECT owner FROM store", [], |row| row.get(0))?)
    }

    /// Of a node's image: the store that the node knew as the vault.
    pub fn pinned_vault(&self) -> Result<Option<StoreId>, Fault> {
        let meta = self.db.query_one("SELECT meta FROM meta", [], |row| json::<Meta>(row, 0));
        Ok(meta.optional()?.and_then(|meta| meta.vault).map(|pin| pin.store))
    }

    /// Of a node's image: the records in its worlds, seats and outboxes.
    pub fn records(&self) -> Result<Vec<Record>, Fault> {
        Ok(records(&node::load(&self.db, self.id)?).cloned().collect())
    }

    /// Of the vault's image: one player's entry.
    pub fn entry(&self, player: &PlayerId) -> Result<Option<Entry>, Fault> {
        self.edit(|tables| tables.entry(player))
    }

    /// Of the vault's image: the first entry by id, or the first after `player`.
    pub fn entry_after(&self, player: Option<&PlayerId>) -> Result<Option<Entry>, Fault> {
        self.edit(|tables| tables.entry_after(player))
    }

    /// Of the vault's image: the letters in a player's mailbox.
    pub fn mailbox(&self, player: &PlayerId) -> Result<Vec<Letter>, Fault> {
        let prefix = Queued::prefix(player);
        let rows = self.edit(|tables| Queued::SHELF.page(tables, &prefix, None, usize::MAX))?;
        Ok(rows.into_iter().map(|(_, queued): (_, Queued)| queued.letter).collect())
    }

    /// Of the vault's image: whether `record` is from before its player was deleted.
    pub fn has_deleted(&self, record: &Record) -> Result<bool, Fault> {
        Ok(self.edit(|tables| tables.deleted(&record.player))? > Some(record.generation()))
    }

    /// The number of players that it has a record of.
    pub fn players(&self) -> Result<u64, Fault> {
        Ok(match self.store {
            Store::Node => {
                let stored = node::load(&self.db, self.id)?;
                BTreeSet::from_iter(records(&stored).map(|record| &record.player)).len() as u64
            }
            Store::Vault => self.edit(|tables| tables.count_entries())?,
        })
    }

    /// Turns the file into a store that a node may open, and syncs it.
    pub fn revive(self) -> Result<(), Fault> {
        let id = file::new_id()?;
        let db = self.db;
        // A file that this fails on is thrown away, so it needs no journal.
        db.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")?;
        match self.store {
            Store::Node => revive_node(&db, self.id)?,
            Store::Vault => revive_vault(&db)?,
        }
        execute(&db, "UPDATE store SET id = ?", [Text(id)])?;
        db.execute_batch("COMMIT; PRAGMA journal_mode = WAL")?;
        db.close().map_err(|(_, error)| error)?;
        Ok(File::open(&self.path)?.sync_all()?)
    }
}

fn records(stored: &Stored) -> impl Iterator<Item = &Record> {
    let held = stored.held.values().map(|held| &held.record);
    let outboxed = stored.post.parcels.values().flat_map(|parcel| parcel.cargo.records());
    held.chain(outboxed).filter(|record| !record.guest)
}

/// Keeps the pin, the bound on `seq` and the sanctions, and posts all records to the vault as copies.
fn revive_node(db: &Connection, old_id: StoreId) -> rusqlite::Result<()> {
    let stored = node::load(db, old_id)?;
    for table in ["worlds", "held", "passes", "receipts", "accounts", "parcels"] {
        db.execute_batch(&format!("DELETE FROM {table}"))?;
    }
    // What waits for an id that no store has goes on to the vault as soon as one is pinned.
    let vault = stored.meta.vault.map_or(StoreId([0; 8]), |pin| pin.store);
    let parcels = Cargo::copies(records(&stored).cloned().collect(), BODY_BYTES);
    let mut post = Vec::new();
    if stored.meta.vault.is_some() || !parcels.is_empty() {
        let account =
            Account { owner: Owner::Vault, acked: 0, mark: Mark::default(), retired: false };
        post.push(PostWrite::Account(vault, account));
    }
    post.extend(
        (1..)
            .zip(parcels)
            .map(|(number, cargo)| PostWrite::Parcel(vault, number, Parcel { tag: 0, cargo })),
    );
    let mut writes = vec![Write::Meta(Meta { condemned: None, drain: None, ..stored.meta })];
    writes.extend(post.into_iter().map(|write| Write::Post(Box::new(write))));
    node::apply_all(db, &writes)
}

/// Any player may have logged in since, so none counts as resting until the nodes have been asked.
fn revive_vault(db: &Connection) -> Result<(), Fault> {
    with_tables(db, |tables| {
        for shelf in [Shelf::ACCOUNTS, Shelf::PARCELS] {
            let rows = tables.shelved_after(shelf, "", None, usize::MAX)?;
            rows.iter().try_for_each(|(key, _)| tables.shelve(shelf, key, None))?;
        }
        dump::put_standing(tables, None, &None)
    })?;
    let mut last = None;
    while let Some(entry) = with_tables(db, |tables| tables.entry_after(last.as_ref()))? {
        let entry = Entry { resting: false, ..entry };
        with_tables(db, |tables| tables.put_entry(&entry))?;
        last = Some(entry.record.player);
    }
    Ok(())
}
