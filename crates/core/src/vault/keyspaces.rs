//! The vault's storage for the services. Each service has keyspaces of its own: tables from a text
//! key to bytes. A store need not know what is in them, so a new keyspace needs no new storage
//! code.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Tables;

/// A keyspace's name, which is stored: lower-case ASCII, at most 32 bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Keyspace(pub &'static str);

/// A key and its value.
pub type KeyValue<V = Vec<u8>> = (String, V);

impl Keyspace {
    /// The key of a row in a store that keeps all keyspaces in one table.
    pub fn row(self, key: &str) -> String {
        Self::key(self.0, key)
    }

    /// As [`Self::row`], for a keyspace that is known only by its stored name.
    pub fn key(keyspace: &str, key: &str) -> String {
        [keyspace, "/", key].concat()
    }

    /// Whether the key of a [row](Self::row) is in this keyspace.
    pub fn has(self, row: &str) -> bool {
        row.strip_prefix(self.0).is_some_and(|rest| rest.starts_with('/'))
    }

    /// Reads a value that is JSON.
    pub fn get<V: DeserializeOwned, T: Tables>(
        self,
        tables: &mut T,
        key: &str,
    ) -> Result<Option<V>, T::Error> {
        tables.get_row(self, key)?.map(|bytes| self.decode::<V, T>(key, &bytes)).transpose()
    }

    /// Writes a value as JSON.
    pub fn put<T: Tables>(
        self,
        tables: &mut T,
        key: &str,
        value: &impl Serialize,
    ) -> Result<(), T::Error> {
        let bytes = serde_json::to_vec(value).map_err(|error| self.damage::<T>(key, error))?;
        tables.put_row(self, key, Some(&bytes))
    }

    /// Writes a value as JSON, or deletes it.
    pub fn set<T: Tables>(
        self,
        tables: &mut T,
        key: &str,
        value: Option<&impl Serialize>,
    ) -> Result<(), T::Error> {
        match value {
            Some(value) => self.put(tables, key, value),
            None => tables.put_row(self, key, None),
        }
    }

    /// As [`Tables::scan_rows`], for values that are JSON.
    pub fn page<V: DeserializeOwned, T: Tables>(
        self,
        tables: &mut T,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<KeyValue<V>>, T::Error> {
        let rows = tables.scan_rows(self, prefix, after, limit)?.into_iter();
        rows.map(|(key, bytes)| self.decode::<V, T>(&key, &bytes).map(|value| (key, value)))
            .collect()
    }

    /// Visits each row. One that `visit` adds further on is visited too.
    pub(super) fn each<T: Tables>(
        self,
        tables: &mut T,
        mut visit: impl FnMut(&mut T, &str, &[u8]) -> Result<(), T::Error>,
    ) -> Result<(), T::Error> {
        // A row may be large. The holders' are small and many, and a login waits while they are read.
        let (limit, mut last) = (if self == Self::HOLDERS { 1024 } else { 16 }, None);
        loop {
            let mut rows = tables.scan_rows(self, "", last.as_deref(), limit)?;
            rows.iter().try_for_each(|(key, value)| visit(tables, key, value))?;
            let Some((key, _)) = rows.pop() else { return Ok(()) };
            last = Some(key);
        }
    }

    /// The error for a value that cannot be what was stored.
    pub fn damage<T: Tables>(self, key: &str, finding: impl std::fmt::Display) -> T::Error {
        T::damaged(format!("{key:?} in the keyspace {}: {finding}", self.0))
    }

    /// Reads a key that is a name or an id.
    pub(super) fn parse<T: Tables, V: DeserializeOwned>(self, key: &str) -> Result<V, T::Error> {
        serde_json::from_value(key.into()).map_err(|error| self.damage::<T>(key, error))
    }

    pub(super) fn decode<V: DeserializeOwned, T: Tables>(
        self,
        key: &str,
        bytes: &[u8],
    ) -> Result<V, T::Error> {
        serde_json::from_slice(bytes).map_err(|error| self.damage::<T>(key, error))
    }
}
