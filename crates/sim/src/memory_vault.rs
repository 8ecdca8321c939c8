//! The vault's tables, in memory. The property tests use them too.

use std::collections::BTreeMap;
use std::convert::Infallible;

use serde::de::DeserializeOwned;
use zonemesh_core::stored::StoreId;
use zonemesh_core::vault::{Shelf, Shelved, Tables};

#[derive(Clone)]
pub struct VaultStore {
    pub id: StoreId,
    pub shelves: BTreeMap<(Shelf, String), Vec<u8>>,
}

/// Sets or deletes a row.
pub type VaultWrite = (Shelf, String, Option<Vec<u8>>);

pub fn parse<T: DeserializeOwned>(row: &[u8]) -> T {
    serde_json::from_slice(row).expect("a row of the vault's")
}

impl VaultStore {
    pub fn empty(id: StoreId) -> Self {
        Self { id, shelves: BTreeMap::new() }
    }

    pub fn apply(&mut self, (shelf, key, value): VaultWrite) {
        match value {
            Some(value) => self.shelves.insert((shelf, key), value),
            None => self.shelves.remove(&(shelf, key)),
        };
    }

    pub fn rows(&self, shelf: Shelf) -> impl Iterator<Item = (&str, &[u8])> {
        let rows = self.shelves.range((shelf, String::new())..);
        rows.take_while(move |((of, _), _)| *of == shelf).map(|((_, key), row)| (&**key, &**row))
    }
}

/// The vault's open store: its reads see its own writes, and the disk sees them at the commit.
pub struct Transaction {
    pub view: VaultStore,
    pub writes: Vec<VaultWrite>,
}

impl Transaction {
    pub fn on(store: &VaultStore) -> Self {
        Self { view: store.clone(), writes: Vec::new() }
    }
}

impl Tables for Transaction {
    type Error = Infallible;

    fn damaged(finding: String) -> Infallible {
        panic!("the vault cannot read what it wrote: {finding}")
    }

    fn is_beyond_repair(&self, error: &Infallible) -> bool {
        match *error {}
    }

    fn id(&self) -> StoreId {
        self.view.id
    }

    fn shelved(&mut self, shelf: Shelf, key: &str) -> Result<Option<Vec<u8>>, Infallible> {
        Ok(self.view.shelves.get(&(shelf, key.into())).cloned())
    }

    fn shelved_after(
        &mut self,
        shelf: Shelf,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Shelved>, Infallible> {
        let rows =
            self.view.rows(shelf).filter(|(key, _)| key.starts_with(prefix) && Some(*key) > after);
        Ok(rows.take(limit).map(|(key, value)| (key.into(), value.into())).collect())
    }

    fn shelve(&mut self, shelf: Shelf, key: &str, value: Option<&[u8]>) -> Result<(), Infallible> {
        let write = (shelf, key.to_owned(), value.map(Vec::from));
        self.view.apply(write.clone());
        self.writes.push(write);
        Ok(())
    }
}
