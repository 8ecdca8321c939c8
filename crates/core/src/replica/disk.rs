//! What a replica keeps on its disk: the vault's rows, the log of their changes, and one small
//! record about itself. The disk stores all three as it gets them, and understands none.

use serde::{Deserialize, Serialize};

use crate::stored::StoreId;

/// Bytes with a checksum that covers them and their key. The leader makes it, so it guards a row on
/// every wire and disk from there on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Value {
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    pub checksum: u32,
}

impl Value {
    pub fn new(key: &str, bytes: Vec<u8>) -> Self {
        Self { checksum: checksum(key, &bytes), bytes }
    }

    pub fn check<E>(&self, key: &str) -> Result<(), Fault<E>> {
        if self.checksum == checksum(key, &self.bytes) {
            Ok(())
        } else {
            Err(Fault::Damaged(format!("{key:?} does not match its checksum")))
        }
    }

    pub fn checked<E>(self, key: &str) -> Result<Vec<u8>, Fault<E>> {
        self.check(key).map(|()| self.bytes)
    }
}

fn checksum(key: &str, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key.as_bytes());
    hasher.update(bytes);
    hasher.finalize()
}

/// A row's key, and its new value. `None` deletes the row.
pub type RowChange = (String, Option<Value>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Write {
    /// Replaces the replica's record about itself.
    Meta(Value),
    /// Sets the log's entry of that index.
    Entry(u64, Value),
    /// Deletes the log's entries that are before `first` or after `last`.
    TrimLog { first: u64, last: u64 },
    /// Changes rows, in order, as the transaction that ends at that index of the log says.
    Apply(u64, Vec<RowChange>),
    /// Forgets all incoming rows.
    ClearIncoming,
    /// Adds rows to a copy that is being fetched. They are not read until they are installed.
    Incoming(Vec<(String, Value)>),
    /// Puts the incoming rows, which are of that store, in the place of all present ones.
    Install(StoreId),
    /// The rows are of that store from now on.
    Rename(StoreId),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fault<E> {
    /// The disk works, but what it gave is not what was written.
    Damaged(String),
    Disk(E),
}

/// Rows, ordered by the bytes of their keys.
pub trait Rows {
    type Error;

    fn row(&self, key: &str) -> Result<Option<Value>, Fault<Self::Error>>;

    /// Hands over the rows whose keys start with `prefix` and are above `after`, in order, for as
    /// long as `take` returns true.
    fn scan(
        &self,
        prefix: &str,
        after: &str,
        take: &mut dyn FnMut(String, Value) -> bool,
    ) -> Result<(), Fault<Self::Error>>;
}

pub trait Disk: Rows {
    /// Whose rows these are. `None` until some have been installed.
    fn store(&self) -> Option<StoreId>;

    fn meta(&self) -> Result<Option<Value>, Fault<Self::Error>>;

    fn entry(&self, index: u64) -> Result<Option<Value>, Fault<Self::Error>>;

    /// Makes all of the writes or none. Without `sync`, a power cut may undo them, together with
    /// all that came after them.
    fn write(&self, writes: Vec<Write>, sync: bool) -> Result<(), Fault<Self::Error>>;

    /// Leaves the disk empty. With `keep`, what it had is put where an operator can find it, and
    /// that place is returned.
    fn clear(&self, keep: bool) -> Result<Option<String>, Fault<Self::Error>>;
}
