//! How values become columns, and the tables of mutes, bans and outboxes.
//!
//! A row is its key, as plain text, and its value, as JSON.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, Error, Params, Result, Row, ToSql};
use serde::Serialize;
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned};

use crate::mesh::stored::{PostWrite, Sanction, StoredPost};
use crate::model::PlayerId;

/// A column that holds the JSON of a value. The `state` or `data` in it is copied as it stands.
pub(super) struct AsJson<T>(pub T);

impl<T: Serialize> ToSql for AsJson<T> {
    fn to_sql(&self, column: Assign<'_>) -> Result<()> {
        let json = serde_json::to_string(&self.0);
        column.assign_transient_text(
            json.map_err(|error| Error::ToSqlConversionFailure(error.into()))?,
        )
    }
}

impl<T: DeserializeOwned> FromSql for AsJson<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// A column that holds a name or an id, without quotes.
pub(super) struct Text<T>(pub T);

impl<T: Serialize> ToSql for Text<T> {
    fn to_sql(&self, column: Assign<'_>) -> Result<()> {
        match serde_json::to_value(&self.0) {
            Ok(serde_json::Value::String(text)) => column.assign_transient_text(text),
            _ => Err(Error::ToSqlConversionFailure("a key is not text".into())),
        }
    }
}

impl<T: DeserializeOwned> FromSql for Text<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        T::deserialize(StrDeserializer::<de::value::Error>::new(value.as_str()?))
            .map(Self)
            .map_err(FromSqlError::other)
    }
}

pub(super) fn execute(db: &Connection, statement: &str, params: impl Params) -> Result<()> {
    db.prepare_cached(statement)?.execute(params).map(drop)
}

/// Collects all rows of `query`.
pub(super) fn select<T, C: FromIterator<T>>(
    db: &Connection,
    query: &str,
    read: impl FnMut(&Row<'_>) -> Result<T>,
) -> Result<C> {
    db.prepare(query)?.query_map([], read)?.collect()
}

pub(super) fn text<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    row.get(column).map(|Text(value)| value)
}

pub(super) fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    row.get(column).map(|AsJson(value)| value)
}

/// Reads a row of one key and one value.
pub(super) fn pair<K: DeserializeOwned, V: DeserializeOwned>(row: &Row<'_>) -> Result<(K, V)> {
    Ok((text(row, 0)?, json(row, 1)?))
}

pub(super) fn sanctions<C: FromIterator<(PlayerId, Sanction)>>(db: &Connection) -> Result<C> {
    select(db, "SELECT player, sanction FROM sanctions", pair)
}

pub(super) fn put_sanction(
    db: &Connection,
    player: &PlayerId,
    sanction: Option<Sanction>,
) -> Result<()> {
    match sanction {
        Some(sanction) => {
            execute(db, "REPLACE INTO sanctions VALUES (?, ?)", (player.as_str(), AsJson(sanction)))
        }
        None => execute(db, "DELETE FROM sanctions WHERE player = ?", [player.as_str()]),
    }
}

pub(super) fn post(db: &Connection) -> Result<StoredPost> {
    Ok(StoredPost {
        accounts: select(db, "SELECT store, account FROM accounts", pair)?,
        parcels: select(db, "SELECT store, number, parcel FROM parcels", |row| {
            let number = row.get::<_, i64>(1)?.cast_unsigned();
            Ok(((text(row, 0)?, number), json(row, 2)?))
        })?,
    })
}

pub(super) fn write_post(db: &Connection, write: &PostWrite) -> Result<()> {
    match write {
        PostWrite::Account(store, account) => {
            let acked = i64::try_from(account.acked).unwrap_or(i64::MAX);
            execute(
                db,
                "DELETE FROM parcels WHERE store = ? AND number <= ?",
                (Text(store), acked),
            )?;
            execute(db, "REPLACE INTO accounts VALUES (?, ?)", (Text(store), AsJson(account)))
        }
        PostWrite::Parcel(store, number, parcel) => execute(
            db,
            "REPLACE INTO parcels VALUES (?, ?, ?)",
            (Text(store), number.cast_signed(), AsJson(parcel)),
        ),
    }
}
