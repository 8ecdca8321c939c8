//! The vault's tables, in memory. The property tests use them too.

use std::collections::BTreeMap;
use std::convert::Infallible;

use serde::de::DeserializeOwned;
use zonemesh_core::stored::StoreId;
use zonemesh_core::vault::{KeyValue, Keyspace, Tables};

#[derive(Clone)]
pub struct VaultStore {
    pub id: StoreId,
    pub keyspaces: BTreeMap<(Keyspace, String), Vec<u8>>,
}

/// Sets or deletes a row.
pub type VaultWrite = (Keyspace, String, Option<Vec<u8>>);

pub fn parse<T: DeserializeOwned>(row: &[u8]) -> T {
    serde_json::from_slice(row).expect("a row of the vault's")
}

impl VaultStore {
    pub fn empty(id: StoreId) -> Self {
        Self { id, keyspaces: BTreeMap::new() }
    }

    pub fn apply(&mut self, (keyspace, key, value): VaultWrite) {
        match value {
            Some(value) => self.keyspaces.insert((keyspace, key), value),
            None => self.keyspaces.remove(&(keyspace, key)),
        };
    }

    pub fn rows(&self, keyspace: Keyspace) -> impl Iterator<Item = (&str, &[u8])> {
        let rows = self.keyspaces.range((keyspace, String::new())..);
        rows.take_while(move |((of, _), _)| *of == keyspace).map(|((_, key), row)| (&**key, &**row))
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

    fn get_row(&mut self, keyspace: Keyspace, key: &str) -> Result<Option<Vec<u8>>, Infallible> {
        Ok(self.view.keyspaces.get(&(keyspace, key.into())).cloned())
    }

    fn scan_rows(
        &mut self,
        keyspace: Keyspace,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<KeyValue>, Infallible> {
        let rows = self
            .view
            .rows(keyspace)
            .filter(|(key, _)| key.starts_with(prefix) && Some(*key) > after);
        Ok(rows.take(limit).map(|(key, value)| (key.into(), value.into())).collect())
    }

    fn put_row(
        &mut self,
        keyspace: Keyspace,
        key: &str,
        value: Option<&[u8]>,
    ) -> Result<(), Infallible> {
        let write = (keyspace, key.to_owned(), value.map(Vec::from));
        self.view.apply(write.clone());
        self.writes.push(write);
        Ok(())
    }
}
