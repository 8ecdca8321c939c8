//! `node.db`: read once, at the start, and only written from then on.
//!
//! Loading it gives what [`Stored::apply`] makes of its committed writes.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use rusqlite::{Connection, OptionalExtension, Result};

use super::StateFolder;
use super::error::{Fault, StoreError};
use super::file::{Kind, StoreFile, new_id};
use super::rows::{self, AsJson, Text, execute, json, pair, select, text};
use crate::mesh::stored::{
    Account, Custody, Held, PostWrite, Serial, StoreId, Stored, Tenancy, Write,
};
use crate::model::{NodeName, WorldName};

pub(super) const KIND: Kind = Kind {
    file: "node.db",
    application_id: i32::from_be_bytes(*b"ZMnd"),
    schema: "
        CREATE TABLE meta (only INTEGER PRIMARY KEY CHECK (only = 1), meta TEXT NOT NULL) STRICT;
        CREATE TABLE worlds (
            folded TEXT PRIMARY KEY, world TEXT NOT NULL, tenancy TEXT NOT NULL
        ) STRICT, WITHOUT ROWID;
        CREATE TABLE held (player TEXT PRIMARY KEY, held TEXT NOT NULL) STRICT;
        CREATE TABLE passes (ticket_hash TEXT PRIMARY KEY, pass TEXT NOT NULL) STRICT;
        CREATE TABLE receipts (
            run TEXT NOT NULL, op TEXT NOT NULL, receipt TEXT NOT NULL, PRIMARY KEY (run, op)
        ) STRICT;
        CREATE TABLE instances (id INTEGER PRIMARY KEY, instance TEXT NOT NULL) STRICT;
        CREATE TABLE accounts (store TEXT PRIMARY KEY, account TEXT NOT NULL) STRICT, WITHOUT ROWID;
        CREATE TABLE parcels (
            store TEXT NOT NULL, number INTEGER NOT NULL, parcel TEXT NOT NULL,
            PRIMARY KEY (store, number)
        ) STRICT;
        CREATE TABLE sanctions (player TEXT PRIMARY KEY, sanction TEXT NOT NULL) STRICT, WITHOUT ROWID;
    ",
    migrations: [refold],
    large_tables: &[],
};

/// From format 2, in which only case and composition did not matter in a name.
///
/// Of two worlds that now have one name, the older keeps it. The other gets a number, so that its
/// players do not pass to the wrong zone: they go to rest when the `resume` time is over.
fn refold(db: &Connection) -> Result<Vec<String>, Fault> {
    let mut worlds: Vec<(WorldName, Tenancy)> =
        select(db, "SELECT world, tenancy FROM worlds", pair)?;
    worlds.sort_by_key(|(_, tenancy)| tenancy.since);
    let mut taken = BTreeSet::from_iter(worlds.iter().map(|(world, _)| world.clone()));
    let (mut kept, mut renamed, mut notices) = (BTreeSet::new(), BTreeMap::new(), Vec::new());
    db.execute_batch("DELETE FROM worlds")?;
    for (mut world, tenancy) in worlds {
        if !kept.insert(world.clone()) {
            notices.push(format!("the world {world} now has the name of an older one; rename it"));
            let new = world.first_free(|name| taken.insert(name.clone()));
            renamed.insert(world.caseless(), new.clone());
            world = new;
        }
        apply(db, &Write::World(world, Some(tenancy)))?;
    }
    for mut held in select::<Held, Vec<_>>(db, "SELECT held FROM held", |row| json(row, 0))? {
        if let Custody::World(world) = &mut held.custody
            && let Some(new) = renamed.get(&world.caseless())
        {
            *world = new.clone();
            apply(db, &Write::Held(held.record.player.clone(), Some(held.into())))?;
        }
    }
    Ok(notices)
}

#[derive(Debug)]
pub struct NodeStore(StoreFile);

impl NodeStore {
    /// Opens or makes the store of the node `name`, and reads all of it.
    pub fn open(folder: &StateFolder, name: &NodeName) -> Result<(Self, Stored), StoreError> {
        let new_id = new_id().map_err(|error| Fault::from(error).at(&folder.file(KIND.file)))?;
        let mut file = StoreFile::open(folder, &KIND, &format!("node {name}"), new_id)?;
        let id = file.id;
        let stored = file.transaction(true, |db| load(db, id))?;
        Ok((Self(file), stored))
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// Applies all of `writes` or none, and syncs.
    pub fn commit(&mut self, writes: &[Write]) -> Result<(), StoreError> {
        self.0.transaction(true, |db| apply_all(db, writes))
    }
}

pub(super) fn load(db: &Connection, id: StoreId) -> Result<Stored> {
    let meta = db.query_one("SELECT meta FROM meta", [], |row| json(row, 0));
    Ok(Stored {
        id,
        meta: meta.optional()?.unwrap_or_default(),
        worlds: select(db, "SELECT world, tenancy FROM worlds", pair)?,
        held: select(db, "SELECT player, held FROM held", pair)?,
        passes: select(db, "SELECT ticket_hash, pass FROM passes", pair)?,
        receipts: select(db, "SELECT run, op, receipt FROM receipts", |row| {
            Ok(((text(row, 0)?, row.get(1)?), json(row, 2)?))
        })?,
        sanctions: rows::sanctions(db)?,
        instances: select(db, "SELECT id, instance FROM instances", |row| {
            Ok((Serial(row.get::<_, i64>(0)?.cast_unsigned()), json(row, 1)?))
        })?,
        post: rows::post(db)?,
    })
}

pub(super) fn apply_all(db: &Connection, writes: &[Write]) -> Result<()> {
    // A busy player's record changes many times in one group, and an account with every parcel.
    let (mut written_later, mut acked_later) = (HashSet::new(), BTreeMap::new());
    let mut needed: Vec<_> = writes.iter().rev().collect();
    needed.retain(|write| match write {
        Write::Held(player, _) => written_later.insert(player),
        Write::Post(write) => match &**write {
            PostWrite::Account(store, Account { acked, .. }) => {
                acked_later.insert(store, acked).is_none_or(|later| later < acked)
            }
            PostWrite::Parcel(..) => true,
        },
        _ => true,
    });
    needed.iter().rev().try_for_each(|write| apply(db, write))
}

fn apply(db: &Connection, write: &Write) -> Result<()> {
    match write {
        Write::Meta(meta) => execute(db, "REPLACE INTO meta VALUES (1, ?)", [AsJson(meta)]),
        Write::World(world, Some(tenancy)) => execute(
            db,
            "REPLACE INTO worlds VALUES (?, ?, ?)",
            (world.folded(), world.as_str(), AsJson(tenancy)),
        ),
        Write::World(world, None) => {
            execute(db, "DELETE FROM worlds WHERE folded = ?", [world.folded()])
        }
        Write::Held(player, Some(held)) => execute(
            db,
            "INSERT INTO held VALUES (?, ?) ON CONFLICT DO UPDATE SET held = excluded.held",
            (player.as_str(), AsJson(held)),
        ),
        Write::Held(player, None) => {
            execute(db, "DELETE FROM held WHERE player = ?", [player.as_str()])
        }
        Write::Pass(ticket, Some(pass)) => {
            execute(db, "REPLACE INTO passes VALUES (?, ?)", (Text(ticket), AsJson(pass)))
        }
        Write::Pass(ticket, None) => {
            execute(db, "DELETE FROM passes WHERE ticket_hash = ?", [Text(ticket)])
        }
        Write::Receipt((run, op), Some(receipt)) => execute(
            db,
            "REPLACE INTO receipts VALUES (?, ?, ?)",
            (run.as_str(), op, AsJson(receipt)),
        ),
        Write::Receipt((run, op), None) => {
            execute(db, "DELETE FROM receipts WHERE run = ? AND op = ?", (run.as_str(), op))
        }
        Write::Sanction(player, sanction) => rows::put_sanction(db, player, *sanction),
        Write::Instance(id, Some(instance)) => execute(
            db,
            "REPLACE INTO instances VALUES (?, ?)",
            (id.0.cast_signed(), AsJson(instance)),
        ),
        Write::Instance(id, None) => {
            execute(db, "DELETE FROM instances WHERE id = ?", [id.0.cast_signed()])
        }
        Write::Post(write) => rows::write_post(db, write),
    }
}
