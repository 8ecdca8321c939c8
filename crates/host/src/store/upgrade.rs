//! Both stores from format 2. That had a table for each kind of row and no checksums; only case and
//! composition did not matter in a name; and an online player's record was on their node, or in the
//! outbox of one store for another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rusqlite::{Connection, Row};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;

use super::file::drop_table;
use super::keyspaces::{put_shelved, with_tables};
use super::rows::text;
use super::{Fault, node, vault};
use crate::mesh::stored::{Custody, Entry, Held, Meta, Op, Registration, Serial, Write};
use crate::mesh::vault::{
    Holder, Keyspace, Quarantined, Tables, begin_upgrade, index_players, put_player_rows,
    refold_keyspaces,
};
use crate::model::{Name, PlayerName, Record, WorldName};

/// A row of the vault's `players`.
#[derive(Deserialize)]
struct Player<'a> {
    #[serde(borrow)]
    record: &'a RawValue,
    resting: bool,
}

#[derive(Deserialize)]
struct Named {
    name: PlayerName,
}

#[derive(Deserialize)]
struct OutboxEntry {
    cargo: OutboxPayload,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum OutboxPayload {
    Party { players: Vec<(Record, IgnoredAny)> },
    Pass(IgnoredAny),
    Home(Box<Record>),
    Copies(Vec<Record>),
}

#[derive(Deserialize)]
struct OldMeta {
    /// The store was shown to be an old one.
    condemned: Option<String>,
}

/// Returns what the operator should know of it.
pub(super) fn vault_from_2(db: &Connection) -> Result<Vec<String>, Fault> {
    db.execute_batch(vault::KIND.schema)?;
    let players = take_table(db, "players", "player, folded_name, CAST(entry AS BLOB)", |row| {
        let (player, name, entry): (String, String, Vec<u8>) = row.try_into()?;
        // One that cannot be read is copied as it is: it must not keep the others out.
        let (record, resting) = serde_json::from_slice(&entry)
            .map_or((&entry[..], true), |it: Player| (it.record.get().as_bytes(), it.resting));
        with_tables(db, |tables| {
            put_player_rows(tables, &player, Some((&Name::fold_key(&name), record)))?;
            if resting {
                Ok(())
            } else {
                Keyspace::HOLDERS.put(tables, &player, &Holder::Unreported)
            }
        })?;
        let written = serde_json::from_slice(record).map(|Named { name }| name.as_str().into());
        Ok((player.clone(), written.unwrap_or(player)))
    })?;
    with_tables(db, |tables| index_players(tables, players))?;
    take_table(db, "quarantine", "quarantined", |row| {
        let kept: Quarantined = json(row, 0)?;
        let (player, stamp) = (&kept.record.player, kept.record.stamp());
        with_tables(db, |tables| tables.put_quarantined(player, stamp, Some(&kept)))
    })?;
    take_table(db, "deleted", "player, generation", |row| {
        let (player, generation): (String, i64) = row.try_into()?;
        with_tables(db, |tables| {
            Keyspace::DELETED.put(tables, &player, &generation.cast_unsigned())
        })
    })?;
    take_table(db, "shelves", "shelf, key, value", |row| {
        let (keyspace, key, bytes): (String, String, _) = row.try_into()?;
        Ok(put_shelved(db, &keyspace, &key, bytes)?)
    })?;
    take_table(db, "sanctions", "player, sanction", |row| {
        let (player, sanction) = (text(row, 0)?, json(row, 1)?);
        with_tables(db, |tables| tables.put_sanction(&player, Some(sanction)))
    })?;
    let condemned = take_table(db, "standing", "condemned", |row| Ok(row.get(0)?))?.pop().flatten();
    let outbox = take_table(db, "parcels", "parcel", |row| Ok(row.get(0)?))?;
    db.execute_batch("DROP TABLE accounts")?;
    with_tables(db, |tables| {
        begin_upgrade(tables, &outbox, condemned).and_then(|()| refold_keyspaces(tables))
    })
}

/// Every record in it becomes an entry of the journal, which hands it in to the vault.
pub(super) fn node_from_2(db: &Connection) -> Result<Vec<String>, Fault> {
    let meta = take_table(db, "meta", "meta", |row| Ok((json(row, 0)?, json(row, 0)?)))?.pop();
    let (meta, OldMeta { condemned }): (Meta, _) =
        meta.unwrap_or((Meta::default(), OldMeta { condemned: None }));
    let mut writes = vec![Write::Meta(meta)];
    writes.extend(take_table(db, "passes", "ticket_hash, pass", |row| {
        Ok(Write::Pass(text(row, 0)?, json(row, 1)?))
    })?);
    writes.extend(take_table(db, "receipts", "run, op, receipt", |row| {
        Ok(Write::Receipt((text(row, 0)?, row.get(1)?), json(row, 2)?))
    })?);
    writes.extend(take_table(db, "sanctions", "player, sanction", |row| {
        Ok(Write::Sanction(text(row, 0)?, json(row, 1)?))
    })?);
    writes.extend(take_table(db, "instances", "id, instance", |row| {
        Ok(Write::Instance(Serial(row.get::<_, i64>(0)?.cast_unsigned()), json(row, 1)?))
    })?);
    let worlds =
        take_table(db, "worlds", "world, tenancy", |row| Ok((text(row, 0)?, json(row, 1)?)))?;
    let mut held: Vec<Held> = take_table(db, "held", "held", |row| json(row, 0))?;
    let notices = refold_worlds(worlds, &mut held, &mut writes);

    let (mut records, stays) = (Vec::new(), condemned.is_none());
    for OutboxEntry { cargo } in take_table(db, "parcels", "parcel", |row| json(row, 0))? {
        let leaving = match cargo {
            OutboxPayload::Party { players } => {
                players.into_iter().map(|(record, _)| record).collect()
            }
            OutboxPayload::Pass(_) => Vec::new(),
            OutboxPayload::Home(record) => vec![*record],
            OutboxPayload::Copies(records) => records,
        };
        records.extend(leaving.into_iter().map(|record| (record, false)));
    }
    for mut held in held {
        records.push((held.record.clone(), stays));
        Arc::make_mut(&mut held.record.belongings).mail.outgoing.clear();
        writes.extend(stays.then(|| Write::Held(held.record.player.clone(), Some(held.into()))));
    }
    let records = records.into_iter().filter(|(record, _)| !record.guest);
    writes.extend(records.zip(1..).map(|((record, stays), number)| {
        Write::Journal(number, Some(Entry { tag: 0, op: Op::HandIn { record, stays } }.into()))
    }));
    db.execute_batch("DROP TABLE accounts")?;
    db.execute_batch(node::KIND.schema)?;
    node::apply_all(db, &writes)?;
    Ok(notices)
}

/// Of two worlds that now have one name, the older keeps it. The other gets a number, so that its
/// players do not pass to the wrong zone: they go to rest when the `resume` time is over.
fn refold_worlds(
    mut worlds: Vec<(WorldName, Registration)>,
    held: &mut [Held],
    writes: &mut Vec<Write>,
) -> Vec<String> {
    worlds.sort_by_key(|(_, tenancy)| tenancy.tenure.since);
    let mut taken = BTreeSet::from_iter(worlds.iter().map(|(world, _)| world.clone()));
    let (mut kept, mut renamed, mut notices) = (BTreeSet::new(), BTreeMap::new(), Vec::new());
    for (mut world, tenancy) in worlds {
        if !kept.insert(world.clone()) {
            notices.push(format!("the world {world} now has the name of an older one; rename it"));
            let new = world.first_free(|name| taken.insert(name.clone()));
            renamed.insert(world.caseless(), new.clone());
            world = new;
        }
        writes.push(Write::World(world, Some(tenancy)));
    }
    for held in held {
        if let Custody::World(world) = &mut held.custody
            && let Some(new) = renamed.get(&world.caseless())
        {
            *world = new.clone();
        }
    }
    notices
}

/// Reads every row of a table, and drops it.
fn take_table<T>(
    db: &Connection,
    table: &str,
    columns: &str,
    mut read: impl FnMut(&Row<'_>) -> Result<T, Fault>,
) -> Result<Vec<T>, Fault> {
    let mut query = db.prepare(&format!("SELECT {columns} FROM {table}"))?;
    let rows = query.query_and_then([], |row| read(row))?.collect::<Result<_, _>>()?;
    drop_table(db, table)?;
    Ok(rows)
}

fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T, Fault> {
    let json =
        row.get_ref(column)?.as_bytes().map_err(|error| Fault::Damaged(error.to_string()))?;
    serde_json::from_slice(json).map_err(|error| Fault::Damaged(error.to_string()))
}
