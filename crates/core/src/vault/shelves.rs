//! What the vault keeps for the services. Each has shelves of its own: tables from a text key to
//! bytes. A store need know nothing of what is on them, so a new shelf needs no new storage code.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Tables;

/// A shelf's name, which is stored: lower-case ASCII, at most 32 bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shelf(pub &'static str);

/// A key and its value.
pub type Shelved<V = Vec<u8>> = (String, V);

impl Shelf {
    /// Reads a value that is JSON.
    pub fn get<V: DeserializeOwned, T: Tables>(
        self,
        tables: &mut T,
        key: &str,
    ) -> Result<Option<V>, T::Error> {
        tables.shelved(self, key)?.map(|bytes| self.decode::<V, T>(key, &bytes)).transpose()
    }

    /// Writes a value as JSON.
    pub fn put<T: Tables>(
        self,
        tables: &mut T,
        key: &str,
        value: &impl Serialize,
    ) -> Result<(), T::Error> {
        let bytes = serde_json::to_vec(value).map_err(|error| self.damage::<T>(key, error))?;
        tables.shelve(self, key, Some(&bytes))
    }

    /// As [`Tables::shelved_after`], for values that are JSON.
    pub fn page<V: DeserializeOwned, T: Tables>(
        self,
        tables: &mut T,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Shelved<V>>, T::Error> {
        let rows = tables.shelved_after(self, prefix, after, limit)?.into_iter();
        rows.map(|(key, bytes)| self.decode::<V, T>(&key, &bytes).map(|value| (key, value)))
            .collect()
    }

    /// The error for a value that cannot be what was stored.
    pub fn damage<T: Tables>(self, key: &str, finding: impl std::fmt::Display) -> T::Error {
        T::damaged(format!("{key:?} on the shelf {}: {finding}", self.0))
    }

    pub(super) fn decode<V: DeserializeOwned, T: Tables>(
        self,
        key: &str,
        bytes: &[u8],
    ) -> Result<V, T::Error> {
        serde_json::from_slice(bytes).map_err(|error| self.damage::<T>(key, error))
    }
}
