//! What the vault keeps so that an operator can answer for the past: the ledger, the versions of
//! players, and the operators' own actions.
//!
//! All of it is written in the transaction of the change that it tells of.

mod actions;
mod archive;
mod audit;
mod gains;
mod ledger;
mod movements;
mod places;
mod rollback;
mod supply;
mod versions;

use std::collections::BTreeMap;
use std::time::Duration;

pub use self::actions::Action;
use self::archive::Archive;
use self::audit::Audits;
use self::supply::Supplies;
use super::outcome::{Halt, Outcome};
use super::{JobContext, Tables};
use crate::model::limits::OPERATOR_LOG_BYTES;
use crate::model::{Moment, PlayerId};
use crate::wire::Code;

const DAY: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug)]
pub(super) struct Books {
    ledger: Archive<ledger::Entry>,
    versions: Archive<versions::Version>,
    actions: Archive<actions::Recorded>,
    /// What the present job has made and destroyed.
    supplies: Supplies,
    /// When the last version of each online player was kept, as far as this term knows.
    last_kept: BTreeMap<PlayerId, Moment>,
    audits: Audits,
    /// The ledger may still name a player who has been deleted.
    has_erasures: bool,
}

impl Books {
    pub fn open<T: Tables>(tables: &mut T) -> Result<Self, T::Error> {
        Ok(Self {
            ledger: Archive::open(tables)?,
            versions: Archive::open(tables)?,
            actions: Archive::open(tables)?,
            supplies: Supplies::new(),
            last_kept: BTreeMap::new(),
            audits: Audits::open(tables)?,
            has_erasures: ledger::has_erasures(tables)?,
        })
    }

    /// Whether there is work that no request asks for, and that takes many jobs.
    pub fn has_chores(&self) -> bool {
        self.has_erasures || self.audits.is_opening()
    }

    /// The ledger and the versions have half of the bytes each.
    pub fn set_room(&mut self, bytes: u64) {
        (self.ledger.room, self.versions.room) = (bytes / 2, bytes / 2);
        self.actions.room = OPERATOR_LOG_BYTES as u64;
    }
}

/// Takes a row that is damaged, with no other copy to fetch it from, for one that is missing. The game
/// must go on without the books.
fn unless_damaged<V: Default, T: Tables>(
    tables: &mut T,
    read: impl FnOnce(&mut T) -> Result<V, T::Error>,
) -> Result<V, T::Error> {
    match read(tables) {
        Err(error) if tables.is_beyond_repair(&error) => Ok(V::default()),
        read => read,
    }
}

impl<T: Tables> JobContext<'_, T> {
    pub(super) fn do_chores(&mut self) -> Result<(), T::Error> {
        if self.vault.state.is_upgrading {
            return Ok(());
        }
        self.continue_erasure()?;
        self.continue_opening()
    }

    /// At the end of a job, drops what has become too old or too much, and stores the totals.
    pub(super) fn close_books(&mut self) -> Result<(), T::Error> {
        for entry in self.vault.books.ledger.close(self.tables, self.now)? {
            self.forget_merged_stacks(&entry.booking.transfers)?;
        }
        self.vault.books.versions.close(self.tables, self.now)?;
        self.vault.books.actions.close(self.tables, self.now)?;
        if self.vault.books.has_chores() && !self.vault.state.is_upgrading {
            self.vault.timetable.expect_expiry(self.now);
        }
        self.store_supplies()
    }

    /// Refuses a request whose reading meets a row that is damaged beyond repair.
    pub(super) fn reading_books<V>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Outcome<T, V>,
    ) -> Outcome<T, V> {
        let message = "a stored row is damaged; `zonemesh backup` names it, and says what to do";
        match read(self) {
            Err(Halt::Store(error)) if self.tables.is_beyond_repair(&error) => {
                Err(Code::PlayerUnreachable.because(message).into())
            }
            outcome => outcome,
        }
    }

    /// Takes all that names a player who has been deleted out of the books.
    pub(super) fn erase_from_books(&mut self, player: &PlayerId) -> Result<(), T::Error> {
        self.erase_versions(player)?;
        self.erase_actions(player)?;
        self.erase_from_ledger(player)
    }
}
