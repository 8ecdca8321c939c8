//! The table of the vault's file that has all its keyspaces. A row's key starts with its keyspace's name.

use rusqlite::{Connection, OptionalExtension, Row};

use super::Fault;
use super::rows::{execute, text};
use crate::mesh::replica::{self, Pending, RowChange, Rows, Transaction, Value};
use crate::mesh::vault::Keyspace;

pub(super) type Outcome<T = ()> = Result<T, replica::Fault<Fault>>;

#[derive(Debug)]
pub struct Table<'a>(pub(super) &'a Connection);

/// The vault's tables in a file that no replica has open.
pub type VaultTables<'a> = Transaction<'a, Table<'a>>;

/// Runs `work`, and writes what it has changed within the connection's present transaction.
pub(super) fn with_tables<T>(
    db: &Connection,
    work: impl FnOnce(&mut VaultTables<'_>) -> Outcome<T>,
) -> Result<T, Fault> {
    let id = db.prepare_cached("SELECT id FROM store")?.query_one([], |row| text(row, 0))?;
    let (table, mut pending) = (Table(db), Pending::default());
    let mut tables = Transaction::new(&table, id, &mut pending);
    let outcome = work(&mut tables)?;
    put_rows(db, &tables.finish().1)?;
    Ok(outcome)
}

pub(super) fn put_rows(db: &Connection, changes: &[RowChange]) -> rusqlite::Result<()> {
    changes.iter().try_for_each(|(key, value)| match value {
        Some(Value { checksum, bytes }) => execute(
            db,
            "INSERT INTO rows VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET checksum = ?2, value = ?3",
            (key, checksum, bytes),
        ),
        None => execute(db, "DELETE FROM rows WHERE key = ?", [key]),
    })
}

/// For a keyspace that is known only by its stored name.
pub(super) fn put_shelved(
    db: &Connection,
    keyspace: &str,
    key: &str,
    bytes: Vec<u8>,
) -> rusqlite::Result<()> {
    let key = Keyspace::key(keyspace, key);
    let value = Value::new(&key, bytes);
    put_rows(db, &[(key, Some(value))])
}

/// Reads a checksum, and the bytes in the column behind it.
pub(super) fn value(row: &Row<'_>, column: usize) -> rusqlite::Result<Value> {
    Ok(Value { checksum: row.get(column)?, bytes: row.get(column + 1)? })
}

impl Rows for Table<'_> {
    type Error = Fault;

    fn row(&self, key: &str) -> Outcome<Option<Value>> {
        let find = || {
            let mut query =
                self.0.prepare_cached("SELECT checksum, value FROM rows WHERE key = ?")?;
            query.query_row([key], |row| value(row, 0)).optional()
        };
        Ok(find().map_err(Fault::from)?)
    }

    fn scan(
        &self,
        prefix: &str,
        after: &str,
        take: &mut dyn FnMut(String, Value) -> bool,
    ) -> Outcome {
        // No UTF-8 holds the byte FF, so this is above every key with the prefix.
        let query = "SELECT key, checksum, value FROM rows
            WHERE key >= max(?1, ?2) AND key <> ?2 AND key < ?1 || x'FF' ORDER BY key";
        let mut scan = || -> rusqlite::Result<()> {
            let mut query = self.0.prepare_cached(query)?;
            let mut rows = query.query([prefix, after])?;
            while let Some(row) = rows.next()?
                && take(row.get(0)?, value(row, 1)?)
            {}
            Ok(())
        };
        Ok(scan().map_err(Fault::from)?)
    }
}
