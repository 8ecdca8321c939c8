//! The vault's tables as a job sees them: the rows on the disk, under the changes that are not there
//! yet. A job's own changes are only noted, to be proposed.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::disk::{Fault, RowChange, Rows, Value};
use crate::stored::StoreId;
use crate::vault::{KeyValue, Keyspace, Tables};

/// Changes that have been made, and have not reached the disk's rows. Each has the number of the
/// transaction that made it.
#[derive(Debug, Default)]
pub struct Pending {
    set: BTreeMap<String, (u64, Value)>,
    deleted: BTreeMap<String, u64>,
    last_transaction: u64,
}

impl Pending {
    /// Drops the changes of all transactions up to that number.
    pub(super) fn forget(&mut self, transaction: u64) {
        self.set.retain(|_, (made_by, _)| *made_by > transaction);
        self.deleted.retain(|_, made_by| *made_by > transaction);
    }
}

/// A scan's prefix, and the key that it starts after.
type Start = (String, String);

pub struct Transaction<'a, R> {
    rows: &'a R,
    store: StoreId,
    pending: &'a mut Pending,
    /// No other replica has these rows.
    is_only_copy: bool,
    changes: Vec<RowChange>,
    bytes: usize,
    /// For the last scan of each keyspace: up to which key the disk's rows were all deleted. Without
    /// this, taking the first row of a keyspace again and again would pass over more each time.
    hidden: BTreeMap<Keyspace, (Start, String)>,
}

impl<'a, R: Rows> Transaction<'a, R> {
    pub fn new(rows: &'a R, store: StoreId, pending: &'a mut Pending) -> Self {
        pending.last_transaction += 1;
        let (changes, hidden) = Default::default();
        Self { rows, store, pending, is_only_copy: false, changes, bytes: 0, hidden }
    }

    pub fn of_only_copy(self, is_only_copy: bool) -> Self {
        Self { is_only_copy, ..self }
    }

    /// The size of its changes so far.
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Returns the transaction's number, and its changes in the order in which they were made.
    pub fn finish(self) -> (u64, Vec<RowChange>) {
        (self.pending.last_transaction, self.changes)
    }
}

impl<R: Rows> Tables for Transaction<'_, R> {
    type Error = Fault<R::Error>;

    fn damaged(finding: String) -> Self::Error {
        Fault::Damaged(finding)
    }

    fn is_beyond_repair(&self, error: &Self::Error) -> bool {
        self.is_only_copy && matches!(error, Fault::Damaged(_))
    }

    fn id(&self) -> StoreId {
        self.store
    }

    fn get_row(&mut self, keyspace: Keyspace, key: &str) -> Result<Option<Vec<u8>>, Self::Error> {
        let key = keyspace.row(key);
        match self.pending.set.get(&key) {
            Some((_, value)) => Ok(Some(value.bytes.clone())),
            None if self.pending.deleted.contains_key(&key) => Ok(None),
            None => self.rows.row(&key)?.map(|value| value.checked(&key)).transpose(),
        }
    }

    fn scan_rows(
        &mut self,
        keyspace: Keyspace,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<KeyValue>, Self::Error> {
        let start = (keyspace.row(prefix), keyspace.row(after.unwrap_or("")));
        let (prefix, after) = &start;
        let known = self.hidden.remove(&keyspace).filter(|(earlier, _)| *earlier == start);
        let mut hidden = known.map_or_else(|| after.clone(), |(_, hidden)| hidden);
        let mut found = BTreeMap::new();
        self.rows.scan(prefix, &hidden.clone(), &mut |key, value| {
            // A row with a pending value counts towards the limit, and gets that value below.
            if !self.pending.deleted.contains_key(&key) {
                found.insert(key, value);
            } else if found.is_empty() {
                hidden = key;
            }
            found.len() < limit
        })?;
        let from = if after < prefix { Bound::Included(prefix) } else { Bound::Excluded(after) };
        let set = self.pending.set.range::<String, _>((from, Bound::Unbounded));
        let set = set.take_while(|(key, _)| key.starts_with(prefix)).take(limit);
        found.extend(set.map(|(key, (_, value))| (key.clone(), value.clone())));
        self.hidden.insert(keyspace, (start, hidden));
        let in_keyspace = |(mut key, value): (String, Value)| {
            let bytes = value.checked(&key)?;
            key.drain(..keyspace.0.len() + "/".len());
            Ok((key, bytes))
        };
        found.into_iter().take(limit).map(in_keyspace).collect()
    }

    fn put_row(
        &mut self,
        keyspace: Keyspace,
        key: &str,
        value: Option<&[u8]>,
    ) -> Result<(), Self::Error> {
        let key = keyspace.row(key);
        self.bytes += key.len() + value.map_or(0, <[u8]>::len);
        let value = value.map(|bytes| Value::new(&key, bytes.to_vec()));
        let Pending { set, deleted, last_transaction } = self.pending;
        match &value {
            Some(value) => {
                deleted.remove(&key);
                set.insert(key.clone(), (*last_transaction, value.clone()));
            }
            None => {
                set.remove(&key);
                deleted.insert(key.clone(), *last_transaction);
            }
        }
        self.changes.push((key, value));
        Ok(())
    }
}
