//! The operator's changes to a player: storing, mailing and deleting.
//!
//! A change to a record raises the generation, as a login does, so that nothing that is still on its
//! way can undo it.

use std::sync::Arc;

use super::mailbox::Mailbox;
use super::outcome::{Found, Halt, Outcome};
use super::{Answer, Holder, JobContext, Tables, Who};
use crate::model::limits::named;
use crate::model::{Booking, Goods, Letter, Party, PlayerId, Record, Transfer};
use crate::wire::reply::Done;
use crate::wire::request::PlayerPut;
use crate::wire::support::{Cause, PlayerStored};
use crate::wire::{Code, Failure};

fn online(player: &PlayerId) -> Failure {
    Code::AlreadyOnline.because(format!(
        "the record of player {player} is out, or may be; use `player-kick`, and try again"
    ))
}

impl<T: Tables> JobContext<'_, T> {
    pub(super) fn put(&mut self, d: PlayerPut) -> Outcome<T, PlayerStored> {
        let record = self.replaceable(&d).map_err(Halt::Store)??;
        if d.inventory.is_some() || d.inbox.is_some() {
            self.check_counted()?;
        }
        self.replace(record, d).map_err(Halt::Store)
    }

    /// The record that `player-put` may change, which is new if there is none.
    fn replaceable(&mut self, d: &PlayerPut) -> Found<Record, T> {
        if let Some(failure) = self.name_objection(&d.player, d.name.as_ref())? {
            return Ok(Err(failure));
        }
        let is_resting = self.tables.holder(&d.player)?.is_none();
        Ok(match self.record(&d.player)? {
            Ok(Some(record)) if is_resting => Ok(record),
            Err(failure) if d.state.is_none() => Err(failure),
            Ok(None) | Err(_) if is_resting && !self.vault.state.is_upgrading => {
                Ok(self.newcomer(d.player.clone(), d.name.as_ref())?)
            }
            _ => Err(online(&d.player)),
        })
    }

    fn replace(&mut self, mut record: Record, mut d: PlayerPut) -> Result<PlayerStored, T::Error> {
        self.keep_version(&record, Cause::Save)?;
        let (party, before) = (Party::Player(d.player), self.goods_of(&record)?);
        let (inventory, letters) = before.split_at(1);
        let replaced_and_kept = match (&d.inventory, &d.inbox) {
            (Some(_), Some(_)) => (&before[..], &[][..]),
            (Some(_), None) => (inventory, letters),
            (None, _) => (letters, inventory),
        };
        let in_letters = d.inbox.iter_mut().flatten().map(|letter| &mut letter.items);
        let items = d.inventory.iter_mut().map(|it| &mut it.items).chain(in_letters);
        let elsewhere = self.leave_out_taken(&party, replaced_and_kept, items)?;

        record.name = d.name.unwrap_or(record.name);
        if let Some(last) = d.last {
            (record.last, record.fallback) = (last.map(Into::into), Vec::new());
        }
        if d.state.is_some() {
            (record.state, record.saved_at, record.recovered) = (d.state, self.now, false);
        }
        if d.inventory.is_some() && d.inbox.is_some() {
            self.forget_imported_offers(&record.player)?;
        }
        if let Some(inventory) = d.inventory {
            Arc::make_mut(&mut record.belongings).inventory = *inventory;
        }
        if let Some(letters) = d.inbox {
            self.replace_mail(&mut record, letters)?;
        }
        self.renew(&mut record);
        self.tables.put_record(&record)?;
        self.index_player(&record)?;
        let after = self.goods_of(&record)?;
        self.book_replacement("player-put", &party, &before, &after)?;
        self.keep_version(&record, Cause::Put)?;
        Ok(PlayerStored { elsewhere: self.show_some(&elsewhere)? })
    }

    /// Posts a letter whose goods are new.
    pub(super) fn mail(
        &mut self,
        to: &PlayerId,
        letter: Letter,
        reason: String,
    ) -> Outcome<T, Done> {
        if !self.has_player(to).map_err(Halt::Store)? {
            return Err(Who::Player(to.clone()).unknown().into());
        }
        self.check_mailbox(to, &letter)?;
        let transfers = vec![Transfer::of(&letter.goods(), None, Some(Party::Player(to.clone())))];
        self.enter(true, Booking { world: None, reason, transfers }).map_err(Halt::Store)?;
        self.put_in_mailbox(to, letter).map(|()| Done {}).map_err(Halt::Store)
    }

    pub(super) fn check_mailbox(&mut self, player: &PlayerId, letter: &Letter) -> Outcome<T, ()> {
        let mailbox = Mailbox::open(self.tables, player).map_err(Halt::Store)?;
        if mailbox.has_room_for(letter) {
            return Ok(());
        }
        let by_count = mailbox.len() >= named::MAILBOX_LETTERS.value;
        let limit = if by_count { named::MAILBOX_LETTERS } else { named::MAILBOX_BYTES };
        let message = format!("the mailbox of player {player} is full ({limit}); try again later");
        Err(Code::OverLimit.because(message).with("limit", limit.name).into())
    }

    /// Leaves only the id and a generation, by which later versions from a holder are known.
    pub(super) fn delete(&mut self, player: PlayerId) -> Found<Done, T> {
        let had_traces = self.remove_scores_of(&player)? | self.remove_lines_of(&player)?;
        let mut record = match self.record(&player)? {
            Ok(Some(record)) => record,
            Ok(None) if had_traces => return Ok(Ok(Done {})),
            Ok(None) => return Ok(Err(Who::Player(player).unknown())),
            Err(_) => self.newcomer(player.clone(), None)?,
        };
        if let Some(Holder::Node { node, generation, .. }) = self.tables.holder(&player)? {
            self.vault.answer(&node, Answer::Stale(player.clone(), generation));
        }
        self.renew(&mut record);
        self.end_visit(&player)?;
        self.tables.delete_record(&player, record.generation())?;
        self.book_deletion(Party::Player(player.clone()), &record.belongings.inventory.goods())?;
        self.return_mail(&record)?;
        self.remove_offers_of(&player)?;
        self.erase_from_books(&player)?;
        self.blank_replies(&player)?;
        for quarantined in self.tables.quarantined(&player)? {
            self.release(&quarantined.record)?;
        }
        self.remove_sanction_of(&player)?;
        self.unindex_player(&player)?;
        Ok(Ok(Done {}))
    }

    /// Books the end of goods that go with a deleted player.
    pub(super) fn book_deletion(&mut self, owner: Party, goods: &Goods) -> Result<(), T::Error> {
        self.book_as("player-delete", [Transfer::of(goods, Some(owner), None)])
    }
}
