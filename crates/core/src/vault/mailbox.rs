//! A player's mailbox in the vault: a queue of the letters that their record has not taken.

use serde::{Deserialize, Serialize};

use super::{Keyspace, Tables};
use crate::model::limits::{MAILBOX_BYTES, MAILBOX_LETTERS};
use crate::model::{Letter, Mailbag, PlayerId};

/// A row for each mailbox that is not empty.
pub(super) const MAILBOXES: Keyspace = Keyspace("mailboxes");

/// A row of [`Queued::KEYSPACE`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Queued {
    pub letter: Letter,
}

impl Queued {
    pub const KEYSPACE: Keyspace = Keyspace("letters");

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
        let extent = match MAILBOXES.get(tables, player.as_str()) {
            Err(error) if tables.is_beyond_repair(&error) => Self::measure(tables, player)?,
            extent => extent?.unwrap_or_default(),
        };
        Ok(Self { tables, player, extent })
    }

    /// Replaces an extent that is damaged, from the letters themselves.
    fn measure(tables: &mut T, player: &PlayerId) -> Result<Extent, T::Error> {
        let prefix = Queued::prefix(player);
        let rows = Queued::KEYSPACE.page::<Queued, _>(tables, &prefix, None, usize::MAX)?;
        let first = rows.first().and_then(|(key, _)| key[prefix.len()..].parse().ok());
        let (first, bytes) = (first.unwrap_or(0), rows.iter().map(|it| it.1.letter.size()).sum());
        let extent = Extent { first, next: first + rows.len(), bytes };
        MAILBOXES.put(tables, player.as_str(), &extent).map(|()| extent)
    }

    pub fn len(&self) -> usize {
        self.extent.next.saturating_sub(self.extent.first)
    }

    pub fn has_room_for(&self, letter: &Letter) -> bool {
        self.len() < MAILBOX_LETTERS && self.extent.bytes + letter.size() <= MAILBOX_BYTES
    }

    /// Whether the mailbox is past its limits, which only mail that comes back to a player can
    /// cause.
    pub fn is_crowded(&self) -> bool {
        self.len() > MAILBOX_LETTERS || self.extent.bytes > MAILBOX_BYTES
    }

    fn key(&self, number: usize) -> String {
        format!("{}{number:020}", Queued::prefix(self.player))
    }

    /// A letter that is damaged, with no other copy to fetch it from, is `None`.
    fn front(&mut self, count: usize) -> Result<Vec<Option<Letter>>, T::Error> {
        let count = count.min(self.len());
        if count == 0 {
            return Ok(Vec::new());
        }
        match Queued::KEYSPACE.page::<Queued, _>(
            self.tables,
            &Queued::prefix(self.player),
            None,
            count,
        ) {
            Err(error) if self.tables.is_beyond_repair(&error) => {}
            rows => return Ok(rows?.into_iter().map(|(_, queued)| Some(queued.letter)).collect()),
        }
        let numbers = self.extent.first..self.extent.first + count;
        let read = |number| {
            let key = self.key(number);
            match Queued::KEYSPACE.get::<Queued, _>(self.tables, &key) {
                Err(error) if self.tables.is_beyond_repair(&error) => Ok(None),
                queued => Ok(queued?.map(|queued| queued.letter)),
            }
        };
        numbers.map(read).collect()
    }

    pub fn is_damaged(&mut self) -> Result<bool, T::Error> {
        Ok(self.front(self.len())?.iter().any(Option::is_none))
    }

    /// All the letters that can be read.
    pub fn all(&mut self) -> Result<Vec<Letter>, T::Error> {
        Ok(self.front(self.len())?.into_iter().flatten().collect())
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
        Ok(letters.map_while(|letter| letter).take_while(fits).collect())
    }

    pub fn push(&mut self, letter: Letter) -> Result<(), T::Error> {
        let key = self.key(self.extent.next);
        self.extent.next += 1;
        self.extent.bytes += letter.size();
        let queued = Queued { letter: Letter { mail: 0, ..letter } };
        Queued::KEYSPACE.put(self.tables, &key, &queued)?;
        MAILBOXES.put(self.tables, self.player.as_str(), &self.extent)
    }

    /// Drops the first `count` letters.
    pub fn pop(&mut self, count: usize) -> Result<(), T::Error> {
        let taken = self.front(count)?;
        if taken.is_empty() {
            return Ok(());
        }
        for letter in taken {
            self.tables.put_row(Queued::KEYSPACE, &self.key(self.extent.first), None)?;
            self.extent.first += 1;
            self.extent.bytes = self.extent.bytes.saturating_sub(letter.map_or(0, |it| it.size()));
        }
        if self.len() > 0 {
            return MAILBOXES.put(self.tables, self.player.as_str(), &self.extent);
        }
        self.extent = Extent::default();
        self.tables.put_row(MAILBOXES, self.player.as_str(), None)
    }

    pub fn drain(&mut self) -> Result<Vec<Letter>, T::Error> {
        let letters = self.all()?;
        self.pop(self.len())?;
        Ok(letters)
    }
}
