//! The vault's store as a run of rows, by which it is copied to and from a database.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde::Serialize;
use sha2::{Digest as _, Sha256};

use super::rows::{Text, execute};
use super::shelves::{Table, put_shelved, with_tables};
use super::vault;
use super::{Fault, Image, Store, file};
use crate::mesh::replica::{Rows, Value};
use crate::mesh::stored::{Account, Parcel, PostWrite, Sanction, StoreId, StoredPost};
use crate::mesh::vault::{Entry, Quarantined, Shelf, Tables, refold_shelves};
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
    /// `None` for a row that is read with the small tables, or that follows from the others.
    fn of_shelves(row: &str, value: Value) -> Result<Option<Self>, Fault> {
        const LEFT_OUT: [Shelf; 7] = [
            Shelf::STANDING,
            Shelf::SANCTIONS,
            Shelf::ACCOUNTS,
            Shelf::PARCELS,
            Shelf::PLAYER_NAMES,
            Shelf::BY_NAME,
            Shelf::COUNTS,
        ];
        let value = value.checked::<Fault>(row)?;
        let (shelf, key) = row.split_once('/').unwrap_or_default();
        let parsed = match shelf {
            _ if LEFT_OUT.iter().any(|it| it.0 == shelf) => return Ok(None),
            _ if shelf == Shelf::PLAYERS.0 => serde_json::from_slice(&value).map(Self::Entry),
            _ if shelf == Shelf::QUARANTINE.0 => {
                serde_json::from_slice(&value).map(Self::Quarantined)
            }
            _ if shelf == Shelf::DELETED.0 => serde_json::from_value(key.into())
                .and_then(|player| Ok(Self::Deleted(player, serde_json::from_slice(&value)?))),
            _ => Ok(Self::Shelved { shelf: shelf.into(), key: key.into(), value }),
        };
        parsed.map(Some).map_err(|error| Fault::Damaged(format!("{row:?}: {error}")))
    }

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

impl Image {
    /// Of the vault's image: upgrades rows that came from a database of schema 1.
    pub fn refold(&self) -> Result<(), Fault> {
        for notice in self.edit(|tables| refold_shelves(tables))? {
            tracing::warn!("{notice}");
        }
        Ok(())
    }

    /// Of the vault's image: checks and hands over every row.
    pub fn rows<E: From<Fault>>(
        &self,
        mut take: impl FnMut(Row) -> Result<(), E>,
    ) -> Result<(), E> {
        let (head, sanctions, post) = with_tables(&self.db, |tables| {
            let (settled, condemned) = (tables.settled()?, tables.condemned()?);
            Ok((Head { id: tables.id(), settled, condemned }, tables.sanctions()?, tables.post()?))
        })?;
        take(Row::Head(head))?;
        let mut outcome = Ok(());
        let scanned = Table(&self.db).scan("", "", &mut |key, value| {
            let row = Row::of_shelves(&key, value).map_err(E::from);
            outcome = row.and_then(|row| row.map_or(Ok(()), &mut take));
            outcome.is_ok()
        });
        scanned.map_err(Fault::from)?;
        outcome?;
        Row::of_small_tables(sanctions, post).try_for_each(take)
    }
}

pub(super) fn put_standing<T: Tables>(
    tables: &mut T,
    settled: Option<u64>,
    condemned: &Option<String>,
) -> Result<(), T::Error> {
    Shelf::STANDING.put(tables, "settled", &settled)?;
    Shelf::STANDING.set(tables, "condemned", condemned.as_ref())
}

/// An image of the vault that is being written. One that is not finished is of no use.
#[derive(Debug)]
pub struct Draft {
    db: Connection,
    path: PathBuf,
}

impl Draft {
    pub fn create(path: &Path) -> Result<Self, Fault> {
        File::options().write(true).create_new(true).mode(0o600).open(path)?;
        let db = file::lay_out(path, &vault::KIND, vault::NO_ID, vault::OWNER)?;
        db.execute_batch("BEGIN")?;
        Ok(Self { db, path: path.into() })
    }

    pub fn add(&self, row: &Row) -> Result<(), Fault> {
        let db = &self.db;
        with_tables(db, |tables| match row {
            Row::Head(Head { id, settled, condemned }) => {
                execute(db, "UPDATE store SET id = ?", [Text(id)]).map_err(Fault::from)?;
                put_standing(tables, *settled, condemned)
            }
            Row::Entry(entry) => tables.put_entry(entry),
            Row::Quarantined(kept) => {
                tables.put_quarantined(&kept.record.player, kept.record.stamp(), Some(kept))
            }
            Row::Deleted(player, generation) => {
                Shelf::DELETED.put(tables, player.as_str(), generation)
            }
            Row::Sanction(player, sanction) => tables.put_sanction(player, Some(*sanction)),
            Row::Shelved { shelf, key, value } => {
                Ok(put_shelved(db, shelf, key, value.clone()).map_err(Fault::from)?)
            }
            Row::Account(store, it) => tables.write_post(PostWrite::Account(*store, it.clone())),
            Row::Parcel(store, number, parcel) => {
                tables.write_post(PostWrite::Parcel(*store, *number, parcel.clone()))
            }
        })
    }

    pub fn finish(self) -> Result<Image, Fault> {
        self.db.execute_batch("COMMIT")?;
        self.db.close().map_err(|(_, error)| error)?;
        File::open(&self.path)?.sync_all()?;
        Image::open(&self.path, Store::Vault)
    }
}
