//! `vault.db`: read and written as the vault's rules ask, a transaction at a time.

use std::path::Path;

use rusqlite::types::FromSqlError;
use rusqlite::{Connection, OptionalExtension, Result, Row};

use super::StateFolder;
use super::error::StoreError;
use super::file::{Kind, StoreFile};
use super::rows::{self, AsJson, execute, json, text};
use crate::mesh::stored::{PostWrite, Sanction, StoreId, StoredPost};
use crate::mesh::vault::{Entry, Quarantined, Shelf, Shelved, Tables, refold_shelves};
use crate::model::{Generation, PlayerId, PlayerName, Stamp};

pub(super) const OWNER: &str = "the vault";

pub(super) const KIND: Kind = Kind {
    file: "vault.db",
    application_id: i32::from_be_bytes(*b"ZMvt"),
    schema: "
        CREATE TABLE players (
            player TEXT PRIMARY KEY, folded_name TEXT NOT NULL, entry TEXT NOT NULL
        ) STRICT;
        CREATE INDEX players_by_name ON players (folded_name, player);
        CREATE TABLE quarantine (
            player TEXT NOT NULL, epoch INTEGER NOT NULL, saves INTEGER NOT NULL,
            quarantined TEXT NOT NULL, PRIMARY KEY (player, epoch, saves)
        ) STRICT;
        CREATE TABLE deleted (
            player TEXT PRIMARY KEY, generation INTEGER NOT NULL
        ) STRICT, WITHOUT ROWID;
        CREATE TABLE standing (settled INTEGER, condemned TEXT) STRICT;
        INSERT INTO standing VALUES (0, NULL);
        CREATE TABLE shelves (
            shelf TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (shelf, key)
        ) STRICT;
    ",
    migrations: [refold],
    large_tables: &["players", "quarantine", "deleted", "shelves"],
};

/// From format 2, in which only case and composition did not matter in a name.
pub(super) fn refold(db: &Connection) -> Result<Vec<String>> {
    let mut changed = Vec::new();
    let mut keys = db.prepare("SELECT DISTINCT folded_name FROM players")?;
    for old in keys.query_map([], |row| row.get::<_, String>(0))? {
        let old = old?;
        let new = PlayerName::fold_key(&old);
        changed.extend((new != old).then_some([new, old]));
    }
    for keys in changed {
        execute(db, "UPDATE players SET folded_name = ? WHERE folded_name = ?", keys)?;
    }
    let id = db.query_one("SELECT id FROM store", [], |row| text(row, 0))?;
    refold_shelves(&mut VaultTables { db, id })
}

#[derive(Debug)]
pub struct VaultStore(StoreFile);

impl VaultStore {
    /// Opens the vault's store, or makes it.
    pub fn open(folder: &StateFolder) -> Result<Self, StoreError> {
        // A node commits before it tells of any record. The vault may acknowledge a duplicate first.
        folder.sync_log(KIND.file)?;
        StoreFile::open(folder, &KIND, OWNER).map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// Returns once all that `work` wrote is on the disk.
    pub fn transaction<T>(
        &mut self,
        work: impl FnOnce(&mut VaultTables<'_>) -> Result<T>,
    ) -> Result<T, StoreError> {
        let id = self.0.id;
        self.0.transaction(|db| work(&mut VaultTables { db, id }))
    }
}

/// The store within a transaction.
#[derive(Debug)]
pub struct VaultTables<'a> {
    pub(super) db: &'a Connection,
    pub(super) id: StoreId,
}

impl VaultTables<'_> {
    /// The first value that `query` gives for a player. No id is empty, so none stands before all.
    fn first<T>(
        &self,
        query: &str,
        player: Option<&PlayerId>,
        read: fn(&Row<'_>, usize) -> Result<T>,
    ) -> Result<Option<T>> {
        let player = player.map_or("", PlayerId::as_str);
        self.db.prepare_cached(query)?.query_row([player], |row| read(row, 0)).optional()
    }

    pub(super) fn put_deleted(&self, player: &PlayerId, generation: Generation) -> Result<()> {
        let row = (player.as_str(), generation.0.cast_signed());
        execute(self.db, "REPLACE INTO deleted VALUES (?, ?)", row)
    }

    pub(super) fn put_shelved(&self, shelf: &str, key: &str, value: &[u8]) -> Result<()> {
        execute(
            self.db,
            "INSERT INTO shelves VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value",
            (shelf, key, value),
        )
    }
}

pub(super) fn unsigned(row: &Row<'_>, column: usize) -> Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}

impl Tables for VaultTables<'_> {
    type Error = rusqlite::Error;

    fn damaged(finding: String) -> rusqlite::Error {
        FromSqlError::Other(finding.into()).into()
    }

    fn id(&self) -> StoreId {
        self.id
    }

    fn entry(&mut self, player: &PlayerId) -> Result<Option<Entry>> {
        self.first("SELECT entry FROM players WHERE player = ?", Some(player), json)
    }

    fn named(&mut self, name: &PlayerName) -> Result<Vec<PlayerId>> {
        self.db
            .prepare_cached("SELECT player FROM players WHERE folded_name = ? ORDER BY player")?
            .query_map([name.folded()], |row| text(row, 0))?
            .collect()
    }

    fn put_entry(&mut self, entry: &Entry) -> Result<()> {
        let (player, name) = (entry.record.player.as_str(), entry.record.name.folded());
        // The name is set apart, and only if it has changed: to set it at all rewrites a page of
        // its index, which would double what a save costs.
        execute(
            self.db,
            "INSERT INTO players VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET entry = excluded.entry",
            (player, name, AsJson(entry)),
        )?;
        execute(
            self.db,
            "UPDATE players SET folded_name = ?2 WHERE player = ?1 AND folded_name <> ?2",
            (player, name),
        )
    }

    fn entry_after(&mut self, player: Option<&PlayerId>) -> Result<Option<Entry>> {
        self.first("SELECT entry FROM players WHERE player > ? ORDER BY player", player, json)
    }

    fn count_entries(&mut self) -> Result<u64> {
        self.db.query_one("SELECT count(*) FROM players", [], |row| unsigned(row, 0))
    }

    fn delete_entry(&mut self, player: &PlayerId, generation: Generation) -> Result<()> {
        execute(self.db, "DELETE FROM players WHERE player = ?", [player.as_str()])?;
        self.put_deleted(player, generation)
    }

    fn deleted(&mut self, player: &PlayerId) -> Result<Option<Generation>> {
        let query = "SELECT generation FROM deleted WHERE player = ?";
        Ok(self.first(query, Some(player), unsigned)?.map(Generation))
    }

    fn settled(&mut self) -> Result<Option<u64>> {
        let query = "SELECT settled FROM standing WHERE settled NOTNULL";
        self.db.query_one(query, [], |row| unsigned(row, 0)).optional()
    }

    fn put_settled(&mut self, adoption: u64) -> Result<()> {
        execute(self.db, "UPDATE standing SET settled = ?", [adoption.cast_signed()])
    }

    fn condemned(&mut self) -> Result<Option<String>> {
        self.db.query_one("SELECT condemned FROM standing", [], |row| row.get(0))
    }

    fn put_condemned(&mut self, reason: &str) -> Result<()> {
        execute(self.db, "UPDATE standing SET condemned = ?", [reason])
    }

    fn quarantined_after(&mut self, player: Option<&PlayerId>) -> Result<Option<PlayerId>> {
        self.first("SELECT player FROM quarantine WHERE player > ? ORDER BY player", player, text)
    }

    fn count_quarantined(&mut self) -> Result<u64> {
        self.db.query_one("SELECT count(*) FROM quarantine", [], |row| unsigned(row, 0))
    }

    fn quarantined(&mut self, player: &PlayerId) -> Result<Vec<Quarantined>> {
        self.db
            .prepare_cached(
                "SELECT quarantined FROM quarantine WHERE player = ? ORDER BY epoch, saves",
            )?
            .query_map([player.as_str()], |row| json(row, 0))?
            .collect()
    }

    fn put_quarantined(
        &mut self,
        player: &PlayerId,
        Stamp(epoch, saves): Stamp,
        quarantined: Option<&Quarantined>,
    ) -> Result<()> {
        let (player, epoch, saves) = (player.as_str(), epoch.0.cast_signed(), saves.cast_signed());
        match quarantined {
            Some(quarantined) => execute(
                self.db,
                "REPLACE INTO quarantine VALUES (?, ?, ?, ?)",
                (player, epoch, saves, AsJson(quarantined)),
            ),
            None => execute(
                self.db,
                "DELETE FROM quarantine WHERE player = ? AND epoch = ? AND saves = ?",
                (player, epoch, saves),
            ),
        }
    }

    fn sanctions(&mut self) -> Result<Vec<(PlayerId, Sanction)>> {
        rows::sanctions(self.db)
    }

    fn put_sanction(&mut self, player: &PlayerId, sanction: Option<Sanction>) -> Result<()> {
        rows::put_sanction(self.db, player, sanction)
    }

    fn shelved(&mut self, shelf: Shelf, key: &str) -> Result<Option<Vec<u8>>> {
        self.db
            .prepare_cached("SELECT value FROM shelves WHERE shelf = ? AND key = ?")?
            .query_row([shelf.0, key], |row| row.get(0))
            .optional()
    }

    fn shelved_after(
        &mut self,
        shelf: Shelf,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Shelved>> {
        // No UTF-8 holds the byte FF, so this is above every key with the prefix.
        let query = "SELECT key, value FROM shelves WHERE shelf = ?1
            AND key >= max(?2, ?3) AND key <> ?3 AND key < ?2 || x'FF' ORDER BY key";
        self.db
            .prepare_cached(query)?
            .query_map([shelf.0, prefix, after.unwrap_or("")], |row| row.try_into())?
            .take(limit)
            .collect()
    }

    fn shelve(&mut self, shelf: Shelf, key: &str, value: Option<&[u8]>) -> Result<()> {
        match value {
            Some(value) => self.put_shelved(shelf.0, key, value),
            None => {
                execute(self.db, "DELETE FROM shelves WHERE shelf = ? AND key = ?", [shelf.0, key])
            }
        }
    }

    fn post(&mut self) -> Result<StoredPost> {
        rows::post(self.db)
    }

    fn write_post(&mut self, write: PostWrite) -> Result<()> {
        rows::write_post(self.db, &write)
    }
}
