//! The vault's store, as its rules see it.
//!
//! The vault is too large for memory, so unlike a node it reads as it goes. Its driver wraps a
//! batch of jobs in one transaction, in which reads see the writes before them.

use serde::{Deserialize, Serialize};

use super::{Shelf, Shelved};
use crate::model::{Generation, PlayerId, PlayerName, Record, Stamp, UnixMs};
use crate::stored::{PostWrite, Sanction, StoreId, StoredPost};

/// What the vault has of one player.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub record: Record,
    /// True if `record` is the record itself; false if that is out, and this its fallback copy.
    pub resting: bool,
}

/// A record that came home after a later login had replaced it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Quarantined {
    pub record: Record,
    pub since: UnixMs,
}

pub trait Tables {
    /// Any error ends the vault, with nothing of the batch acknowledged.
    type Error;

    /// The error for a stored value that the rules cannot read.
    fn damaged(finding: String) -> Self::Error;

    fn id(&self) -> StoreId;

    fn entry(&mut self, player: &PlayerId) -> Result<Option<Entry>, Self::Error>;

    /// The players whose records have this name, by its folded form, in the order of their ids. A
    /// restore or an upgrade can leave several with one name.
    fn named(&mut self, name: &PlayerName) -> Result<Vec<PlayerId>, Self::Error>;

    fn put_entry(&mut self, entry: &Entry) -> Result<(), Self::Error>;

    /// The entry with the lowest id above `player`, by the bytes of the ids.
    fn entry_after(&mut self, player: Option<&PlayerId>) -> Result<Option<Entry>, Self::Error>;

    fn count_entries(&mut self) -> Result<u64, Self::Error>;

    /// Deletes an entry, and keeps `generation` for [`Self::deleted`].
    fn delete_entry(
        &mut self,
        player: &PlayerId,
        generation: Generation,
    ) -> Result<(), Self::Error>;

    /// The generation in which the player was last deleted.
    fn deleted(&mut self, player: &PlayerId) -> Result<Option<Generation>, Self::Error>;

    /// The adoption after which the last census was settled: 0 in a new store, none in a restored one.
    fn settled(&mut self) -> Result<Option<u64>, Self::Error>;

    fn put_settled(&mut self, adoption: u64) -> Result<(), Self::Error>;

    /// Why the store must not be used any more. It is kept, so that a restart while the witness is
    /// away cannot bring stale records back into play.
    fn condemned(&mut self) -> Result<Option<String>, Self::Error>;

    fn put_condemned(&mut self, reason: &str) -> Result<(), Self::Error>;

    /// The lowest id above `player` that has a quarantined record.
    fn quarantined_after(
        &mut self,
        player: Option<&PlayerId>,
    ) -> Result<Option<PlayerId>, Self::Error>;

    fn count_quarantined(&mut self) -> Result<u64, Self::Error>;

    /// A player's quarantined records, by stamp.
    fn quarantined(&mut self, player: &PlayerId) -> Result<Vec<Quarantined>, Self::Error>;

    /// Sets or deletes the quarantined record of that player and stamp.
    fn put_quarantined(
        &mut self,
        player: &PlayerId,
        stamp: Stamp,
        quarantined: Option<&Quarantined>,
    ) -> Result<(), Self::Error>;

    /// All sanctions. Read once, at the start.
    fn sanctions(&mut self) -> Result<Vec<(PlayerId, Sanction)>, Self::Error>;

    fn put_sanction(
        &mut self,
        player: &PlayerId,
        sanction: Option<Sanction>,
    ) -> Result<(), Self::Error>;

    /// A key is not empty, and has at most 2,048 bytes.
    fn shelved(&mut self, shelf: Shelf, key: &str) -> Result<Option<Vec<u8>>, Self::Error>;

    /// The first `limit` rows whose keys start with `prefix` and are above `after`, by their bytes.
    fn shelved_after(
        &mut self,
        shelf: Shelf,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Shelved>, Self::Error>;

    /// Sets or deletes a value.
    fn shelve(&mut self, shelf: Shelf, key: &str, value: Option<&[u8]>) -> Result<(), Self::Error>;

    /// All accounts and outboxes. Read once, at the start.
    fn post(&mut self) -> Result<StoredPost, Self::Error>;

    fn write_post(&mut self, write: PostWrite) -> Result<(), Self::Error>;
}
