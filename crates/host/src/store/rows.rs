//! How values become columns.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, Error, Params, Result, Row, ToSql};
use serde::Serialize;
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned};

/// Makes a table of values by key, each with the checksum of both.
macro_rules! table_of_rows {
    ($name:literal) => {
        concat!(
            "CREATE TABLE \"",
            $name,
            "\" (key TEXT PRIMARY KEY, checksum INTEGER NOT NULL, value BLOB NOT NULL) STRICT;"
        )
    };
}
pub(super) use table_of_rows;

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

pub(super) fn text<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    row.get(column).map(|Text(value)| value)
}
