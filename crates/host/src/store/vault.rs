//! `vault.db`: this node's copy of the vault, as its replica reads and writes it.
//!
//! The file is made when there is first something to write, so a node without a copy has none.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use rusqlite::{Connection, OptionalExtension};

use super::file::{Kind, StoreFile, drop_table};
use super::keyspaces::{Outcome, Table, put_rows, value};
use super::rows::{Text, execute, table_of_rows};
use super::{Fault, StateFolder, Store, StoreError, upgrade};
use crate::mesh::replica::{self, Disk, Rows, Value, Write};
use crate::mesh::stored::StoreId;

pub(super) const OWNER: &str = "the vault";

/// The id of a file whose rows are still to come.
pub(super) const NO_ID: StoreId = StoreId([0; 8]);

pub(super) const KIND: Kind = Kind {
    file: "vault.db",
    application_id: i32::from_be_bytes(*b"ZMvt"),
    schema: concat!(
        table_of_rows!("rows"),
        table_of_rows!("incoming"),
        "CREATE TABLE log (
            number INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, value BLOB NOT NULL
        ) STRICT;
        CREATE TABLE replica (
            only INTEGER PRIMARY KEY CHECK (only = 1), checksum INTEGER NOT NULL, value BLOB NOT NULL
        ) STRICT;"
    ),
    migrations: [upgrade::vault_from_2],
    large_tables: &["rows", "incoming", "log"],
};

impl From<Fault> for replica::Fault<Fault> {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Damaged(finding) => Self::Damaged(finding),
            other => Self::Disk(other),
        }
    }
}

impl From<replica::Fault<Self>> for Fault {
    fn from(fault: replica::Fault<Self>) -> Self {
        match fault {
            replica::Fault::Damaged(finding) => Self::Damaged(finding),
            replica::Fault::Disk(fault) => fault,
        }
    }
}

#[derive(Debug)]
enum State {
    Missing,
    /// The replica decides whether the node can go on without the file.
    Damaged(String),
    Open(StoreFile),
}

#[derive(Debug)]
pub struct VaultStore {
    folder: Arc<StateFolder>,
    state: RefCell<State>,
}

impl VaultStore {
    pub fn open(folder: Arc<StateFolder>) -> Result<Self, StoreError> {
        // A replica may acknowledge entries that it has, without writing again.
        folder.sync_log(KIND.file)?;
        let has =
            |suffix| folder.file(&format!("{}{suffix}", KIND.file)).symlink_metadata().is_ok();
        let state = match (has("") || has("-wal"))
            .then(|| StoreFile::open(&folder, &KIND, OWNER, NO_ID))
        {
            None => State::Missing,
            Some(Err(StoreError { fault: Fault::Damaged(finding), .. })) => State::Damaged(finding),
            Some(opened) => State::Open(opened?),
        };
        Ok(Self { folder, state: state.into() })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.file(KIND.file)
    }

    /// Ends a turn. Empties the write-ahead log if that is due, and returns when it will next be.
    pub fn tidy(&self) -> Result<Option<Instant>, StoreError> {
        match &mut *self.state.borrow_mut() {
            State::Open(file) => file.tidy(),
            State::Missing | State::Damaged(_) => Ok(None),
        }
    }

    fn read<T: Default>(&self, read: impl FnOnce(&Connection) -> Outcome<T>) -> Outcome<T> {
        match &*self.state.borrow() {
            State::Missing => Ok(T::default()),
            State::Damaged(finding) => Err(replica::Fault::Damaged(finding.clone())),
            State::Open(file) => read(file.snapshot().map_err(Fault::from)?),
        }
    }
}

pub(super) fn read_meta(db: &Connection) -> Outcome<Option<Value>> {
    read_one(db, "SELECT checksum, value FROM replica WHERE only = ?", 1)
}

pub(super) fn read_entry(db: &Connection, index: u64) -> Outcome<Option<Value>> {
    read_one(db, "SELECT checksum, value FROM log WHERE number = ?", index)
}

fn read_one(db: &Connection, query: &str, key: u64) -> Outcome<Option<Value>> {
    let find = || db.prepare_cached(query)?.query_row([key.cast_signed()], |row| value(row, 0));
    Ok(find().optional().map_err(Fault::from)?)
}

impl Rows for VaultStore {
    type Error = Fault;

    fn row(&self, key: &str) -> Outcome<Option<Value>> {
        self.read(|db| Table(db).row(key))
    }

    fn scan(
        &self,
        prefix: &str,
        after: &str,
        take: &mut dyn FnMut(String, Value) -> bool,
    ) -> Outcome {
        self.read(|db| Table(db).scan(prefix, after, take))
    }
}

impl Disk for VaultStore {
    fn store(&self) -> Option<StoreId> {
        match &*self.state.borrow() {
            State::Open(file) if file.id != NO_ID => Some(file.id),
            _ => None,
        }
    }

    fn meta(&self) -> Outcome<Option<Value>> {
        self.read(read_meta)
    }

    fn entry(&self, index: u64) -> Outcome<Option<Value>> {
        self.read(|db| read_entry(db, index))
    }

    fn write(&self, writes: Vec<Write>, sync: bool) -> Outcome {
        let mut state = self.state.borrow_mut();
        if !matches!(*state, State::Open(_)) {
            let made = StoreFile::open(&self.folder, &KIND, OWNER, NO_ID);
            *state = State::Open(made.map_err(|error| error.fault)?);
        }
        let State::Open(file) = &mut *state else { unreachable!("it has just been opened") };
        let written = file.transaction(sync, |db| writes.iter().try_for_each(|w| apply(db, w)));
        written.map_err(|error| error.fault)?;
        for write in writes {
            if let Write::Install(store) | Write::Rename(store) = write {
                file.id = store;
            }
        }
        Ok(())
    }

    fn clear(&self, keep: bool) -> Outcome<Option<String>> {
        if let State::Missing = self.state.replace(State::Missing) {
            return Ok(None);
        }
        let kept = self.folder.set_aside(Store::Vault, keep).map_err(Fault::from)?;
        Ok(kept.map(|folder| folder.display().to_string()))
    }
}

fn apply(db: &Connection, write: &Write) -> rusqlite::Result<()> {
    match write {
        Write::Meta(Value { checksum, bytes }) => {
            execute(db, "REPLACE INTO replica VALUES (1, ?, ?)", (checksum, bytes))
        }
        Write::Entry(index, Value { checksum, bytes }) => {
            execute(db, "REPLACE INTO log VALUES (?, ?, ?)", (index.cast_signed(), checksum, bytes))
        }
        Write::TrimLog { first, last } => {
            execute(db, "DELETE FROM log WHERE number < ?", [first.cast_signed()])?;
            execute(db, "DELETE FROM log WHERE number > ?", [last.cast_signed()])
        }
        Write::Apply(_, changes) => put_rows(db, changes),
        Write::ClearIncoming => execute(db, "DELETE FROM incoming", []),
        Write::Incoming(rows) => rows.iter().try_for_each(|(key, Value { checksum, bytes })| {
            execute(db, "REPLACE INTO incoming VALUES (?, ?, ?)", (key, checksum, bytes))
        }),
        Write::Install(store) => {
            drop_table(db, "rows")?;
            let swap = "ALTER TABLE incoming RENAME TO rows;";
            db.execute_batch(&[swap, table_of_rows!("incoming")].concat())?;
            apply(db, &Write::Rename(*store))
        }
        Write::Rename(store) => execute(db, "UPDATE store SET id = ?", [Text(store)]),
    }
}
