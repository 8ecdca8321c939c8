//! A player's mailbox in the vault: a queue of the letters that the vault's copy has not received.

use serde::{Deserialize, Serialize};

use super::{Shelf, Tables};
use crate::model::limits::{MAILBOX_BYTES, MAILBOX_LETTERS};
use crate::model::{Letter, Mailbag, PlayerId};

/// A row for each mailbox that is not empty.
const MAILBOXES: Shelf = Shelf("mailboxes");

/// A row of [`Queued::SHELF`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Queued {
    /// The store that posted it: this one, or the one whose backup this is.
    by: u64,
    pub letter: Letter,
}

impl Queued {
    pub const SHELF: Shelf = Shelf("letters");

    /// What the keys of one player's letters start with, and no others.
    pub fn prefix(player: &PlayerId) -> String {
        format!("{}:{}:", player.as_str().len(), player.as_str())
    }
}

/// The letters are numbered from `first` to before `next`.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Extent {
    first: usize,
    next: usize,
    bytes: usize,
}

pub(super) struct Mailbox<'a, T> {
    tables: &'a mut T,
    player: &'a PlayerId,
    extent: Extent,
}

impl<'a, T: Tables> Mailbox<'a, T> {
    pub fn open(tables: &'a mut T, player: &'a PlayerId) -> Result<Self, T::Error> {
        let extent = MAILBOXES.get(tables, player.as_str())?.unwrap_or_default();
        Ok(Self { tables, player, extent })
    }

    /// This store, as a record's `source` names it.
    pub fn source(&self) -> u64 {
        u64::from_be_bytes(self.tables.id().0)
    }

    pub fn len(&self) -> usize {
        self.extent.next.saturating_sub(self.extent.first)
    }

    pub fn has_room_for(&self, letter: &Letter) -> bool {
        self.len() < MAILBOX_LETTERS && self.extent.bytes + letter.size() <= MAILBOX_BYTES
    }

    /// Only what comes back to a player takes their mailbox past its limits.
    pub fn is_crowded(&self) -> bool {
        self.len() > MAILBOX_LETTERS || self.extent.bytes > MAILBOX_BYTES
    }

    fn key(&self, number: usize) -> String {
        format!("{}{number:020}", Queued::prefix(self.player))
    }

    fn front(&mut self, count: usize) -> Result<Vec<Queued>, T::Error> {
        let count = count.min(self.len());
        if count == 0 {
            return Ok(Vec::new());
        }
        let rows = Queued::SHELF.page(self.tables, &Queued::prefix(self.player), None, count)?;
        Ok(rows.into_iter().map(|(_, queued)| queued).collect())
    }

    pub fn all(&mut self) -> Result<Vec<Letter>, T::Error> {
        Ok(self.front(self.len())?.into_iter().map(|queued| queued.letter).collect())
    }

    /// The first letters, as many as this inbox has room for.
    pub fn next_for(&mut self, mail: &Mailbag) -> Result<Vec<Letter>, T::Error> {
        let (count, mut bytes) = mail.room();
        let letters = self.front(if bytes == 0 { 0 } else { count })?.into_iter();
        let fits = |letter: &Letter| {
            let before = bytes;
            bytes = bytes.saturating_sub(letter.size());
            before > 0
        };
        Ok(letters.map(|queued| queued.letter).take_while(fits).collect())
    }

    pub fn push(&mut self, letter: Letter) -> Result<(), T::Error> {
        let key = self.key(self.extent.next);
        self.extent.next += 1;
        self.extent.bytes += letter.size();
        let queued = Queued { by: self.source(), letter: Letter { mail: 0, ..letter } };
        Queued::SHELF.put(self.tables, &key, &queued)?;
        MAILBOXES.put(self.tables, self.player.as_str(), &self.extent)
    }

    /// Drops the first `count` letters, which a record has received from the store `source`.
    ///
    /// If that is another store, this one was restored since. The record may then have received
    /// letters that the backup never had, and none of those that were posted here.
    pub fn pop(&mut self, count: usize, source: u64) -> Result<(), T::Error> {
        let (own, mut taken) = (self.source(), self.front(count)?);
        taken.retain(|queued| source == own || queued.by != own);
        if taken.is_empty() {
            return Ok(());
        }
        for Queued { letter, .. } in taken {
            self.tables.shelve(Queued::SHELF, &self.key(self.extent.first), None)?;
            self.extent.first += 1;
            self.extent.bytes = self.extent.bytes.saturating_sub(letter.size());
        }
        if self.len() > 0 {
            return MAILBOXES.put(self.tables, self.player.as_str(), &self.extent);
        }
        self.extent = Extent::default();
        self.tables.shelve(MAILBOXES, self.player.as_str(), None)
    }

    pub fn drain(&mut self) -> Result<Vec<Letter>, T::Error> {
        let letters = self.all()?;
        self.pop(letters.len(), self.source())?;
        Ok(letters)
    }
}
