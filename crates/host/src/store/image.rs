//! A copy of the vault at one moment, in a file that no node uses: what a backup is made of.
//!
//! An image has the id of its store, and that store has moved on since. So it may go into service
//! only through [`Image::revive`], which makes it a store of its own.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE as KEEP_LOG_ON_CLOSE;
use serde::{Deserialize, Serialize};

use super::error::Fault;
use super::file::{self, Kind};
use super::keyspaces::{Outcome, VaultTables, put_rows, with_tables};
use super::rows::{Text, execute, text};
use super::{node, vault};
use crate::mesh::replica;
use crate::mesh::stored::{StoreId, Stored};
use crate::mesh::vault::{Tables, merge_journal, revive};
use crate::model::{NodeName, UnixMs};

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

impl Store {
    /// Copies this store of the folder `state` to `to`, in one transaction that only reads. It takes
    /// no lock that a running node would wait for.
    pub fn copy(self, state: &Path, to: &Path) -> Result<(), Fault> {
        let live = self.connect(state)?;
        file::check_format(&live, self.kind())?;
        file::copy_into(&live, to)?;
        // Reading has made a log beside the store of a stopped node; now it may be tidied away.
        live.set_db_config(KEEP_LOG_ON_CLOSE, false)?;
        Ok(())
    }

    /// The room that deleted rows have left in this store of the folder `state`, which never shrinks.
    pub fn reusable_bytes(self, state: &Path) -> Result<u64, Fault> {
        let query =
            "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size";
        Ok(self.connect(state)?.query_one(query, [], |row| row.get::<_, i64>(0))?.cast_unsigned())
    }

    /// Connects to a store that its node may be using.
    fn connect(self, state: &Path) -> Result<Connection, Fault> {
        let path = state.join(self.file());
        // SQLite would call this a new database, and delete its log.
        if fs::metadata(&path)?.len() == 0 {
            return file::damaged("the file is empty");
        }
        let live = file::connect(&path)?;
        live.set_db_config(KEEP_LOG_ON_CLOSE, true)?;
        Ok(live)
    }

    /// Checks every page of a copy, and brings it to today's format.
    fn open_copy(self, path: &Path) -> Result<(Connection, StoreId), Fault> {
        let db = file::connect(path)?;
        file::check_format(&db, self.kind())?;
        file::check_integrity(&db, "SELECT * FROM pragma_integrity_check", [])?;
        file::migrate(&db, self.kind())?;
        let id = db.query_one("SELECT id FROM store", [], |row| text(row, 0))?;
        Ok((db, id))
    }
}

/// Reads a copy of a node's store.
pub fn read_node_copy(path: &Path) -> Result<Stored, Fault> {
    let (db, id) = Store::Node.open_copy(path)?;
    node::load(&db, id)
}

/// An image that has passed a check of every page.
#[derive(Debug)]
pub struct Image {
    pub(super) db: Connection,
    path: PathBuf,
    id: StoreId,
    /// Other nodes had its store too, and may have had changes that it lacks.
    is_shared: bool,
}

impl Image {
    /// Copies the vault's store in the folder `state` to `to`, and checks every row.
    pub fn take(state: &Path, to: &Path) -> Result<Self, Fault> {
        Store::Vault.copy(state, to)?;
        let mut image = Self::open(to)?;
        image.leave_lineage()?;
        image.rows(|_| Ok::<_, Fault>(()))?;
        Ok(image)
    }

    pub fn open(path: &Path) -> Result<Self, Fault> {
        let (db, id) = Store::Vault.open_copy(path)?;
        Ok(Self { db, path: path.into(), id, is_shared: false })
    }

    /// Applies and removes the Raft log and the replica's state, and leaves only the vault's rows. Fails if the
    /// replica was still fetching those.
    fn leave_lineage(&mut self) -> Result<(), Fault> {
        let meta =
            vault::read_meta(&self.db)?.map(replica::ReplicaMeta::read::<Fault>).transpose()?;
        if self.id == vault::NO_ID || meta.as_ref().is_some_and(|meta| !meta.is_whole()) {
            return Err(Fault::Incomplete);
        }
        // A replica hears that an entry is committed only after the zone may have.
        if let Some(meta) = &meta {
            let transaction = self.db.unchecked_transaction()?;
            put_rows(&self.db, &meta.unapplied(|index| vault::read_entry(&self.db, index))?)?;
            transaction.commit()?;
        }
        self.is_shared =
            meta.is_some_and(|it| !it.is_sole_voter() || !it.members.learners.is_empty());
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

    pub fn id(&self) -> StoreId {
        self.id
    }

    /// Reads or changes its tables, in one transaction.
    pub fn edit<T>(
        &self,
        work: impl FnOnce(&mut VaultTables<'_>) -> Outcome<T>,
    ) -> Result<T, Fault> {
        let transaction = self.db.unchecked_transaction()?;
        let outcome = with_tables(&transaction, work)?;
        transaction.commit()?;
        Ok(outcome)
    }

    pub fn players(&self) -> Result<u64, Fault> {
        self.edit(|tables| tables.count_records())
    }

    /// Adds the changes that a node's store has, and the vault has yet to get. Returns false if the
    /// image is too far behind for that.
    pub fn merge(&self, node: &NodeName, stored: &Stored, now: UnixMs) -> Result<bool, Fault> {
        self.edit(|tables| merge_journal(tables, node.clone(), stored, now))
    }

    /// Turns the file into a store that a node may open, and syncs it. Returns its new id.
    pub fn revive(self, now: UnixMs) -> Result<StoreId, Fault> {
        let id = file::new_id()?;
        self.edit(|tables| revive(tables, now))?;
        execute(&self.db, "UPDATE store SET id = ?", [Text(id)])?;
        file::close(self.db, &self.path).map(|()| id)
    }
}
