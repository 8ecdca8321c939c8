//! The vault's store, as its rules see it.
//!
//! The vault is too large for memory, so unlike a node it reads as it goes. Its driver wraps a
//! batch of jobs in one transaction, in which reads see the writes before them.
//!
//! A store has only to keep [shelves](Shelf). Players and the rest lie on those too, unless the store
//! has tables of its own for them, as a database does.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Shelf, Shelved};
use crate::model::{Generation, PlayerId, PlayerName, Record, Stamp, UnixMs};
use crate::stored::{PostWrite, Sanction, StoreId, StoredPost};
use crate::wire::packet::to_json;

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

impl Shelf {
    /// An [`Entry`], by the player's id.
    pub const PLAYERS: Self = Self("players");
    /// A player's folded name, by their id.
    pub const PLAYER_NAMES: Self = Self("player-names");
    /// An empty row for each player, by their folded name and their id.
    pub const BY_NAME: Self = Self("players-by-name");
    /// A [`Generation`], by the player's id.
    pub const DELETED: Self = Self("deleted");
    /// A [`Quarantined`], by the player's id and the record's stamp.
    pub const QUARANTINE: Self = Self("quarantine");
    /// A [`Sanction`], by the player's id.
    pub const SANCTIONS: Self = Self("sanctions");
    /// An account, by the other store's id.
    pub const ACCOUNTS: Self = Self("accounts");
    /// A parcel, by the other store's id and its number.
    pub const PARCELS: Self = Self("parcels");
    /// `settled` and `condemned`.
    pub const STANDING: Self = Self("standing");
    /// The number of rows on some other shelves, by their names.
    pub const COUNTS: Self = Self("counts");
}

pub trait Tables: Sized {
    /// Any error ends the vault, with nothing of the batch acknowledged.
    type Error;

    /// The error for a stored value that the rules cannot read.
    fn damaged(finding: String) -> Self::Error;

    fn id(&self) -> StoreId;

    /// A key is not empty. Those of the services have at most 2,048 bytes.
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

    fn entry(&mut self, player: &PlayerId) -> Result<Option<Entry>, Self::Error> {
        let entry = Shelf::PLAYERS.get(self, player.as_str())?;
        // No checksum shows a row whose key is damaged, and its player must not pass for a new one.
        if entry.is_none() && self.shelved(Shelf::PLAYER_NAMES, player.as_str())?.is_some() {
            return Err(Shelf::PLAYERS.damage::<Self>(player.as_str(), "the row is missing"));
        }
        Ok(entry)
    }

    /// The players whose records have this name, by its folded form, in the order of their ids. A
    /// restore or an upgrade can leave several with one name.
    fn named(&mut self, name: &PlayerName) -> Result<Vec<PlayerId>, Self::Error> {
        let prefix = name_key(name.folded(), "");
        let rows = self.shelved_after(Shelf::BY_NAME, &prefix, None, usize::MAX)?;
        rows.iter().map(|(key, _)| parse::<Self, _>(Shelf::BY_NAME, &key[prefix.len()..])).collect()
    }

    fn put_entry(&mut self, entry: &Entry) -> Result<(), Self::Error> {
        let Record { player, name, .. } = &entry.record;
        shelve_player(self, player.as_str(), Some((name.folded(), to_json(entry).as_bytes())))
    }

    /// The entry with the lowest id above `player`, by the bytes of the ids.
    fn entry_after(&mut self, player: Option<&PlayerId>) -> Result<Option<Entry>, Self::Error> {
        let mut page = Shelf::PLAYERS.page(self, "", player.map(PlayerId::as_str), 1)?;
        Ok(page.pop().map(|(_, entry)| entry))
    }

    fn count_entries(&mut self) -> Result<u64, Self::Error> {
        count(self, Shelf::PLAYERS)
    }

    /// Deletes an entry, and keeps `generation` for [`Self::deleted`].
    fn delete_entry(
        &mut self,
        player: &PlayerId,
        generation: Generation,
    ) -> Result<(), Self::Error> {
        shelve_player(self, player.as_str(), None)?;
        Shelf::DELETED.put(self, player.as_str(), &generation)
    }

    /// The generation in which the player was last deleted.
    fn deleted(&mut self, player: &PlayerId) -> Result<Option<Generation>, Self::Error> {
        Shelf::DELETED.get(self, player.as_str())
    }

    /// The adoption after which the last census was settled: 0 in a new store, none in a restored one.
    fn settled(&mut self) -> Result<Option<u64>, Self::Error> {
        Ok(Shelf::STANDING.get(self, "settled")?.unwrap_or(Some(0)))
    }

    fn put_settled(&mut self, adoption: u64) -> Result<(), Self::Error> {
        Shelf::STANDING.put(self, "settled", &adoption)
    }

    /// Why the store must not be used any more. It is kept, so that a restart while the witness is
    /// away cannot bring stale records back into play.
    fn condemned(&mut self) -> Result<Option<String>, Self::Error> {
        Ok(Shelf::STANDING.get(self, "condemned")?.flatten())
    }

    fn put_condemned(&mut self, reason: &str) -> Result<(), Self::Error> {
        Shelf::STANDING.put(self, "condemned", &reason)
    }

    /// The lowest id above `player` that has a quarantined record.
    fn quarantined_after(
        &mut self,
        player: Option<&PlayerId>,
    ) -> Result<Option<PlayerId>, Self::Error> {
        let last = player.map(|player| quarantine_prefix(player) + "~");
        let mut page = Shelf::QUARANTINE.page::<Quarantined, _>(self, "", last.as_deref(), 1)?;
        Ok(page.pop().map(|(_, kept)| kept.record.player))
    }

    fn count_quarantined(&mut self) -> Result<u64, Self::Error> {
        count(self, Shelf::QUARANTINE)
    }

    /// A player's quarantined records, by stamp.
    fn quarantined(&mut self, player: &PlayerId) -> Result<Vec<Quarantined>, Self::Error> {
        let rows = Shelf::QUARANTINE.page(self, &quarantine_prefix(player), None, usize::MAX)?;
        Ok(rows.into_iter().map(|(_, kept)| kept).collect())
    }

    /// Sets or deletes the quarantined record of that player and stamp.
    fn put_quarantined(
        &mut self,
        player: &PlayerId,
        Stamp(epoch, saves): Stamp,
        quarantined: Option<&Quarantined>,
    ) -> Result<(), Self::Error> {
        let key = format!("{}{:020} {saves:020}", quarantine_prefix(player), epoch.0);
        let was_there = self.shelved(Shelf::QUARANTINE, &key)?.is_some();
        Shelf::QUARANTINE.set(self, &key, quarantined)?;
        recount(self, Shelf::QUARANTINE, was_there, quarantined.is_some())
    }

    /// All sanctions. Read once, at the start.
    fn sanctions(&mut self) -> Result<Vec<(PlayerId, Sanction)>, Self::Error> {
        let rows = Shelf::SANCTIONS.page(self, "", None, usize::MAX)?.into_iter();
        rows.map(|(key, it)| Ok((parse::<Self, _>(Shelf::SANCTIONS, &key)?, it))).collect()
    }

    fn put_sanction(
        &mut self,
        player: &PlayerId,
        sanction: Option<Sanction>,
    ) -> Result<(), Self::Error> {
        Shelf::SANCTIONS.set(self, player.as_str(), sanction.as_ref())
    }

    /// All accounts and outboxes. Read once, at the start.
    fn post(&mut self) -> Result<StoredPost, Self::Error> {
        let mut post = StoredPost::default();
        for (key, account) in Shelf::ACCOUNTS.page(self, "", None, usize::MAX)? {
            post.accounts.insert(parse::<Self, _>(Shelf::ACCOUNTS, &key)?, account);
        }
        for (key, parcel) in Shelf::PARCELS.page(self, "", None, usize::MAX)? {
            let (store, number) = key.split_once(' ').unwrap_or_default();
            let number = number.parse().map_err(|it| Shelf::PARCELS.damage::<Self>(&key, it))?;
            post.parcels.insert((parse::<Self, _>(Shelf::PARCELS, store)?, number), parcel);
        }
        Ok(post)
    }

    fn write_post(&mut self, write: PostWrite) -> Result<(), Self::Error> {
        let parcel_key = |store: StoreId, number: u64| format!("{store} {number:020}");
        match write {
            PostWrite::Parcel(store, number, parcel) => {
                Shelf::PARCELS.put(self, &parcel_key(store, number), &parcel)
            }
            PostWrite::Account(store, account) => {
                let (outbox, last) = (store.to_string(), parcel_key(store, account.acked));
                while let Some((key, _)) =
                    self.shelved_after(Shelf::PARCELS, &outbox, None, 1)?.pop()
                    && key <= last
                {
                    self.shelve(Shelf::PARCELS, &key, None)?;
                }
                Shelf::ACCOUNTS.put(self, &outbox, &account)
            }
        }
    }
}

/// Sets or deletes a player's entry, given as their folded name and the entry's JSON.
pub fn shelve_player<T: Tables>(
    tables: &mut T,
    player: &str,
    entry: Option<(&str, &[u8])>,
) -> Result<(), T::Error> {
    let (name, json) = entry.unzip();
    tables.shelve(Shelf::PLAYERS, player, json)?;
    let before: Option<String> = Shelf::PLAYER_NAMES.get(tables, player)?;
    if before.as_deref() == name {
        return Ok(());
    }
    if let Some(before) = &before {
        tables.shelve(Shelf::BY_NAME, &name_key(before, player), None)?;
    }
    if let Some(name) = name {
        tables.shelve(Shelf::BY_NAME, &name_key(name, player), Some(&[]))?;
    }
    Shelf::PLAYER_NAMES.set(tables, player, name.as_ref())?;
    recount(tables, Shelf::PLAYERS, before.is_some(), name.is_some())
}

/// With its length in front, no name's key starts with another's.
fn name_key(folded: &str, player: &str) -> String {
    format!("{}:{folded}:{player}", folded.len())
}

/// Hexadecimal keeps the order of ids, and leaves the space free to end one.
fn quarantine_prefix(player: &PlayerId) -> String {
    hex::encode(player.as_str()) + " "
}

fn parse<T: Tables, V: DeserializeOwned>(shelf: Shelf, key: &str) -> Result<V, T::Error> {
    serde_json::from_value(key.into()).map_err(|error| shelf.damage::<T>(key, error))
}

fn count<T: Tables>(tables: &mut T, shelf: Shelf) -> Result<u64, T::Error> {
    Ok(Shelf::COUNTS.get(tables, shelf.0)?.unwrap_or(0))
}

/// For a row that `was` there or not, and now `is` or is not.
fn recount<T: Tables>(tables: &mut T, shelf: Shelf, was: bool, is: bool) -> Result<(), T::Error> {
    if was == is {
        return Ok(());
    }
    let count = count(tables, shelf)?.saturating_add_signed(if is { 1 } else { -1 });
    Shelf::COUNTS.put(tables, shelf.0, &count)
}
