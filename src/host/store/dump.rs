//! The vault's store as a run of rows, by which it is copied to and from a database.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde::Serialize;
use sha2::{Digest as _, Sha256};

use super::rows::{self, Text, execute, json, text};
use super::vault::{self, VaultTables};
use super::{Fault, Image, Store, file};
use crate::mesh::stored::{Account, Parcel, PostWrite, Sanction, StoreId, StoredPost};
use crate::mesh::vault::{Entry, Quarantined, Tables};
use crate::model::{Generation, PlayerId};
use crate::wire::packet::to_json;

/// What a store has one of.
#[derive(Debug, Serialize)]
pub struct Head {
    pub id: StoreId,
    pub settled: Option<u64>,
    pub condemned: Option<String>,
}

#[derive(Debug, Serialize)]
pub enum Row {
    Head(Head),
    Entry(Entry),
    Quarantined(Quarantined),
    Deleted(PlayerId, Generation),
    Sanction(PlayerId, Sanction),
    Shelved {
        shelf: String,
        key: String,
        #[serde(with = "hex")]
        value: Vec<u8>,
    },
    Account(StoreId, Account),
    Parcel(StoreId, u64, Parcel),
}

impl Row {
    /// The rows of the tables that a vault keeps in memory.
    pub fn of_small_tables(
        sanctions: Vec<(PlayerId, Sanction)>,
        StoredPost { accounts, parcels }: StoredPost,
    ) -> impl Iterator<Item = Self> {
        let sanctions = sanctions.into_iter().map(|(player, it)| Self::Sanction(player, it));
        let accounts = accounts.into_iter().map(|(store, it)| Self::Account(store, it));
        let parcels = parcels.into_iter().map(|((to, number), it)| Self::Parcel(to, number, it));
        sanctions.chain(accounts).chain(parcels)
    }
}

/// The same for the same rows, in any order.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Digest(u128);

impl Digest {
    pub fn add(&mut self, row: &Row) {
        let hash = Sha256::digest(to_json(row));
        let half = hash[..16].iter().fold(0, |half, &byte| half << 8 | u128::from(byte));
        self.0 = self.0.wrapping_add(half);
    }
}

type Read = fn(&rusqlite::Row<'_>) -> rusqlite::Result<Row>;

const QUERIES: [(&str, Read); 5] = [
    ("SELECT id, settled, condemned FROM store, standing", |row| {
        let settled = row.get::<_, Option<i64>>(1)?.map(i64::cast_unsigned);
        Ok(Row::Head(Head { id: text(row, 0)?, settled, condemned: row.get(2)? }))
    }),
    // In the order in which the database keeps them, which is the quickest for it to take.
    ("SELECT entry FROM players ORDER BY player", |row| json(row, 0).map(Row::Entry)),
    ("SELECT quarantined FROM quarantine", |row| json(row, 0).map(Row::Quarantined)),
    ("SELECT player, generation FROM deleted", |row| {
        Ok(Row::Deleted(text(row, 0)?, Generation(vault::unsigned(row, 1)?)))
    }),
    ("SELECT shelf, key, value FROM shelves ORDER BY shelf, key", |row| {
        let (shelf, key, value) = row.try_into()?;
        Ok(Row::Shelved { shelf, key, value })
    }),
];

impl Image {
    /// Of the vault's image: upgrades rows that came from a database of schema 1.
    pub fn refold(&self) -> Result<(), Fault> {
        self.db.execute_batch("BEGIN")?;
        for notice in vault::refold(&self.db)? {
            tracing::warn!("{notice}");
        }
        Ok(self.db.execute_batch("COMMIT")?)
    }

    /// Of the vault's image: hands over every row.
    pub fn rows<E: From<Fault>>(
        &self,
        mut take: impl FnMut(Row) -> Result<(), E>,
    ) -> Result<(), E> {
        let fault = |error: rusqlite::Error| E::from(error.into());
        for (query, read) in QUERIES {
            let mut query = self.db.prepare(query).map_err(fault)?;
            query
                .query_map([], read)
                .map_err(fault)?
                .try_for_each(|row| take(row.map_err(fault)?))?;
        }
        let sanctions = rows::sanctions(&self.db).map_err(fault)?;
        Row::of_small_tables(sanctions, rows::post(&self.db).map_err(fault)?).try_for_each(take)
    }
}

/// An image of the vault that is being written. One that is not finished is of no use.
#[derive(Debug)]
pub struct Draft {
    db: Connection,
    path: PathBuf,
}

impl Draft {
    /// Until its [`Row::Head`] comes, it has this.
    const NO_ID: StoreId = StoreId([0; 8]);

    pub fn create(path: &Path) -> Result<Self, Fault> {
        File::options().write(true).create_new(true).mode(0o600).open(path)?;
        let db = file::lay_out(path, &vault::KIND, Self::NO_ID, vault::OWNER)?;
        db.execute_batch("BEGIN")?;
        Ok(Self { db, path: path.into() })
    }

    pub fn add(&self, row: &Row) -> Result<(), Fault> {
        let db = &self.db;
        let mut tables = VaultTables { db, id: Self::NO_ID };
        Ok(match row {
            Row::Head(Head { id, settled, condemned }) => {
                execute(db, "UPDATE store SET id = ?", [Text(id)])?;
                let standing = (settled.map(u64::cast_signed), condemned);
                execute(db, "UPDATE standing SET settled = ?, condemned = ?", standing)
            }
            Row::Entry(entry) => tables.put_entry(entry),
            Row::Quarantined(kept) => {
                tables.put_quarantined(&kept.record.player, kept.record.stamp(), Some(kept))
            }
            Row::Deleted(player, generation) => tables.put_deleted(player, *generation),
            Row::Sanction(player, sanction) => tables.put_sanction(player, Some(*sanction)),
            Row::Shelved { shelf, key, value } => tables.put_shelved(shelf, key, value),
            Row::Account(store, it) => tables.write_post(PostWrite::Account(*store, it.clone())),
            Row::Parcel(store, number, parcel) => {
                tables.write_post(PostWrite::Parcel(*store, *number, parcel.clone()))
            }
        }?)
    }

    pub fn finish(self) -> Result<Image, Fault> {
        self.db.execute_batch("COMMIT")?;
        self.db.close().map_err(|(_, error)| error)?;
        File::open(&self.path)?.sync_all()?;
        Image::open(&self.path, Store::Vault)
    }
}
