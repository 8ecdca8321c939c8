//! The vault's store, as its rules see it.
//!
//! The vault is too large for memory, so unlike a node it reads as it goes. Its driver wraps a
//! batch of jobs in one transaction, in which reads see the writes before them.
//!
//! A store has only to keep [keyspaces](Keyspace). Players and everything else are stored in
//! keyspaces too, unless the store has tables of its own for them, as a database does.

use serde::{Deserialize, Serialize};

use super::{KeyValue, Keyspace};
use crate::model::{Generation, NodeName, PlayerId, PlayerName, Record, Stamp, UnixMs};
use crate::stored::{Sanction, Serial, StoreId};
use crate::wire::packet::to_json;

/// Who may change a record that is not at rest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Holder {
    /// The present incarnation of a node.
    Node {
        node: NodeName,
        generation: Generation,
        /// The login that it was granted for, unless it has come by a handoff.
        login: Option<Serial>,
    },
    /// During an upgrade: no node has handed in a version yet.
    Unreported,
    /// During an upgrade: it was in an outbox, and may have arrived on a node.
    OnItsWay,
}

impl Holder {
    pub fn node(&self) -> Option<&NodeName> {
        if let Self::Node { node, .. } = self { Some(node) } else { None }
    }
}

/// A version of a record that came from a node which had lost its hold on it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Quarantined {
    pub record: Record,
    pub since: UnixMs,
}

impl Keyspace {
    /// A [`Record`], by the player's id.
    pub const PLAYERS: Self = Self("players");
    /// A [`Holder`], by the id of a player who is not at rest.
    pub const HOLDERS: Self = Self("holders");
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
    /// An [`Account`](super::Account), by the node's name.
    pub const ACCOUNTS: Self = Self("accounts");
    /// A [`Grant`](super::Grant), by the node's name and its number.
    pub const GRANTS: Self = Self("grants");
    /// The answer to a change that a node may ask for again, by its name and the request's serial.
    pub const ANSWERS: Self = Self("answers");
    /// The verdicts on a batch's commits, by the node's name and the last of their entries.
    pub const VERDICTS: Self = Self("verdicts");
    /// Replies for `op`, by the node's name and their place in a ring.
    pub const RECEIPTS: Self = Self("receipts");
    /// The operators' log, and its index.
    pub const ACTIONS: Self = Self("actions");
    pub const ACTION_CARDS: Self = Self("action-cards");
    /// The vault's own state: single values, each under a fixed key.
    pub const STATE: Self = Self("standing");
    /// The number of rows in some other keyspaces, by their names.
    pub const COUNTS: Self = Self("counts");
}

pub trait Tables: Sized {
    /// Any error ends the vault, with nothing of the batch acknowledged.
    type Error;

    /// The error for a stored value that the rules cannot read.
    fn damaged(finding: String) -> Self::Error;

    /// Whether the error is damage that no other copy can mend, and so no reason to stop.
    fn is_beyond_repair(&self, error: &Self::Error) -> bool;

    fn id(&self) -> StoreId;

    /// Reads a value. A key is never empty, and the keys of the services have at most 2,048 bytes.
    fn get_row(&mut self, keyspace: Keyspace, key: &str) -> Result<Option<Vec<u8>>, Self::Error>;

    /// The first `limit` rows whose keys start with `prefix` and are above `after`, by their bytes.
    fn scan_rows(
        &mut self,
        keyspace: Keyspace,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<KeyValue>, Self::Error>;

    /// Sets or deletes a value.
    fn put_row(
        &mut self,
        keyspace: Keyspace,
        key: &str,
        value: Option<&[u8]>,
    ) -> Result<(), Self::Error>;

    fn record(&mut self, player: &PlayerId) -> Result<Option<Record>, Self::Error> {
        let record = Keyspace::PLAYERS.get(self, player.as_str())?;
        // No checksum shows a row whose key is damaged, and its player must not pass for a new one.
        if record.is_none() && self.get_row(Keyspace::PLAYER_NAMES, player.as_str())?.is_some() {
            return Err(Keyspace::PLAYERS.damage::<Self>(player.as_str(), "the row is missing"));
        }
        Ok(record)
    }

    /// The players whose records have this name, by its folded form, in the order of their ids. A
    /// restore or an upgrade can leave several with one name.
    fn named(&mut self, name: &PlayerName) -> Result<Vec<PlayerId>, Self::Error> {
        let prefix = name_key(name.folded(), "");
        let rows = self.scan_rows(Keyspace::BY_NAME, &prefix, None, usize::MAX)?;
        rows.iter()
            .map(|(key, _)| Keyspace::BY_NAME.parse::<Self, _>(&key[prefix.len()..]))
            .collect()
    }

    fn put_record(&mut self, record: &Record) -> Result<(), Self::Error> {
        let Record { player, name, .. } = record;
        put_player_rows(self, player.as_str(), Some((name.folded(), to_json(record).as_bytes())))
    }

    /// As [`Self::put_record`], for a player who is stored under that name already.
    fn update_record(&mut self, record: &Record) -> Result<(), Self::Error> {
        Keyspace::PLAYERS.put(self, record.player.as_str(), record)
    }

    fn holder(&mut self, player: &PlayerId) -> Result<Option<Holder>, Self::Error> {
        Keyspace::HOLDERS.get(self, player.as_str())
    }

    /// The player's record must have been stored.
    fn put_holder(&mut self, player: &PlayerId, to: Option<&Holder>) -> Result<(), Self::Error> {
        Keyspace::HOLDERS.set(self, player.as_str(), to)
    }

    /// The record with the lowest id above `player`, by the bytes of the ids.
    fn record_after(&mut self, player: Option<&PlayerId>) -> Result<Option<Record>, Self::Error> {
        let mut page = Keyspace::PLAYERS.page(self, "", player.map(PlayerId::as_str), 1)?;
        Ok(page.pop().map(|(_, record)| record))
    }

    fn count_records(&mut self) -> Result<u64, Self::Error> {
        count(self, Keyspace::PLAYERS)
    }

    /// Deletes a record, and keeps `generation` for [`Self::deleted`].
    fn delete_record(
        &mut self,
        player: &PlayerId,
        generation: Generation,
    ) -> Result<(), Self::Error> {
        put_player_rows(self, player.as_str(), None)?;
        Keyspace::DELETED.put(self, player.as_str(), &generation)
    }

    /// The generation in which the player was last deleted.
    fn deleted(&mut self, player: &PlayerId) -> Result<Option<Generation>, Self::Error> {
        Keyspace::DELETED.get(self, player.as_str())
    }

    /// The lowest id above `player` that has a quarantined record.
    fn quarantined_after(
        &mut self,
        player: Option<&PlayerId>,
    ) -> Result<Option<PlayerId>, Self::Error> {
        let last = player.map(|player| quarantine_prefix(player) + "~");
        let mut page = Keyspace::QUARANTINE.page::<Quarantined, _>(self, "", last.as_deref(), 1)?;
        Ok(page.pop().map(|(_, kept)| kept.record.player))
    }

    fn count_quarantined(&mut self) -> Result<u64, Self::Error> {
        count(self, Keyspace::QUARANTINE)
    }

    /// A player's quarantined records, by stamp.
    fn quarantined(&mut self, player: &PlayerId) -> Result<Vec<Quarantined>, Self::Error> {
        let rows = Keyspace::QUARANTINE.page(self, &quarantine_prefix(player), None, usize::MAX)?;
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
        let was_there = self.get_row(Keyspace::QUARANTINE, &key)?.is_some();
        Keyspace::QUARANTINE.set(self, &key, quarantined)?;
        recount(self, Keyspace::QUARANTINE, was_there, quarantined.is_some())
    }

    /// All sanctions. Read once, at the start.
    fn sanctions(&mut self) -> Result<Vec<(PlayerId, Sanction)>, Self::Error> {
        let rows = Keyspace::SANCTIONS.page(self, "", None, usize::MAX)?.into_iter();
        rows.map(|(key, it)| Ok((Keyspace::SANCTIONS.parse::<Self, _>(&key)?, it))).collect()
    }

    fn put_sanction(
        &mut self,
        player: &PlayerId,
        sanction: Option<Sanction>,
    ) -> Result<(), Self::Error> {
        Keyspace::SANCTIONS.set(self, player.as_str(), sanction.as_ref())
    }
}

/// Sets or deletes a player's record, given as their folded name and the record's JSON.
pub fn put_player_rows<T: Tables>(
    tables: &mut T,
    player: &str,
    record: Option<(&str, &[u8])>,
) -> Result<(), T::Error> {
    let (name, json) = record.unzip();
    tables.put_row(Keyspace::PLAYERS, player, json)?;
    let before: Option<String> = Keyspace::PLAYER_NAMES.get(tables, player)?;
    if before.as_deref() == name {
        return Ok(());
    }
    if let Some(before) = &before {
        tables.put_row(Keyspace::BY_NAME, &name_key(before, player), None)?;
    }
    if let Some(name) = name {
        tables.put_row(Keyspace::BY_NAME, &name_key(name, player), Some(&[]))?;
    }
    Keyspace::PLAYER_NAMES.set(tables, player, name.as_ref())?;
    recount(tables, Keyspace::PLAYERS, before.is_some(), name.is_some())
}

/// The key starts with the name's length, so that no name's key is a prefix of another's.
fn name_key(folded: &str, player: &str) -> String {
    format!("{}:{folded}:{player}", folded.len())
}

/// Hexadecimal keeps the order of ids, and leaves the space free to end one.
fn quarantine_prefix(player: &PlayerId) -> String {
    hex::encode(player.as_str()) + " "
}

fn count<T: Tables>(tables: &mut T, keyspace: Keyspace) -> Result<u64, T::Error> {
    Ok(Keyspace::COUNTS.get(tables, keyspace.0)?.unwrap_or(0))
}

/// Updates a keyspace's count for a row that `was` there or not, and now `is` or is not.
fn recount<T: Tables>(
    tables: &mut T,
    keyspace: Keyspace,
    was: bool,
    is: bool,
) -> Result<(), T::Error> {
    if was == is {
        return Ok(());
    }
    let count = count(tables, keyspace)?.saturating_add_signed(if is { 1 } else { -1 });
    Keyspace::COUNTS.put(tables, keyspace.0, &count)
}
