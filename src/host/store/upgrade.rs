//! The vault's store from format 2, which had a table for each kind of row and no checksums, and in
//! which only case and composition did not matter in a name.

use rusqlite::{Connection, Row};

use super::Fault;
use super::rows::{self, json};
use super::shelves::{put_shelved, with_tables};
use super::vault::KIND;
use crate::mesh::stored::PostWrite;
use crate::mesh::vault::{Quarantined, Shelf, Tables, refold_shelves, shelve_player};
use crate::model::PlayerName;

/// Returns what the operator should know of it.
pub(super) fn vault_from_2(db: &Connection) -> Result<Vec<String>, Fault> {
    db.execute_batch(KIND.schema)?;
    // Entries are copied as they are: one that cannot be read must not keep the others out.
    move_table(db, "players", "player, folded_name, CAST(entry AS BLOB)", |row| {
        let (player, name, entry): (String, String, Vec<u8>) = row.try_into()?;
        let name = PlayerName::fold_key(&name);
        with_tables(db, |tables| shelve_player(tables, &player, Some((&name, &entry))))
    })?;
    move_table(db, "quarantine", "quarantined", |row| {
        let kept: Quarantined = json(row, 0)?;
        let (player, stamp) = (&kept.record.player, kept.record.stamp());
        with_tables(db, |tables| tables.put_quarantined(player, stamp, Some(&kept)))
    })?;
    move_table(db, "deleted", "player, generation", |row| {
        let (player, generation): (String, i64) = row.try_into()?;
        with_tables(db, |tables| Shelf::DELETED.put(tables, &player, &generation.cast_unsigned()))
    })?;
    move_table(db, "standing", "settled, condemned", |row| {
        let (settled, condemned): (Option<i64>, _) = row.try_into()?;
        with_tables(db, |tables| {
            super::dump::put_standing(tables, settled.map(i64::cast_unsigned), &condemned)
        })
    })?;
    move_table(db, "shelves", "shelf, key, value", |row| {
        let (shelf, key, bytes): (String, String, _) = row.try_into()?;
        Ok(put_shelved(db, &shelf, &key, bytes)?)
    })?;
    let (sanctions, post): (Vec<_>, _) = (rows::sanctions(db)?, rows::post(db)?);
    db.execute_batch("DROP TABLE sanctions; DROP TABLE accounts; DROP TABLE parcels")?;
    with_tables(db, |tables| {
        sanctions.iter().try_for_each(|(player, it)| tables.put_sanction(player, Some(*it)))?;
        let accounts = post.accounts.into_iter().map(|(store, it)| PostWrite::Account(store, it));
        let parcels = post.parcels.into_iter().map(|((to, n), it)| PostWrite::Parcel(to, n, it));
        accounts.chain(parcels).try_for_each(|write| tables.write_post(write))?;
        refold_shelves(tables)
    })
}

fn move_table(
    db: &Connection,
    table: &str,
    columns: &str,
    mut put: impl FnMut(&Row<'_>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut query = db.prepare(&format!("SELECT {columns} FROM {table}"))?;
    query.query_and_then([], |row| put(row))?.try_for_each(|put| put)?;
    Ok(db.execute_batch(&format!("DROP TABLE {table}"))?)
}
