//! The changes that a record's holder makes, and finding a record.
//!
//! Only the holder's changes count. A version from any other node is set aside, to be read, and that
//! node is told to evict it.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use super::mailbox::Mailbox;
use super::outcome::Found;
use super::{Answer, Grant, Holder, JobContext, Quarantined, Summary, Tables, Who};
use crate::model::limits::QUARANTINED_RECORDS;
use crate::model::{Booking, Generation, Json, NodeName, Party, PlayerId, PlayerName, Record};
use crate::stored::{Arrival, Incarnation, RecordChange, Serial};
use crate::wire::Code;
use crate::wire::support::Cause;

impl<T: Tables> JobContext<'_, T> {
    /// A record that is damaged, with no other copy to fetch it from, fails only its own player.
    pub(super) fn record(&mut self, player: &PlayerId) -> Found<Option<Record>, T> {
        match self.tables.record(player) {
            Err(error) if self.tables.is_beyond_repair(&error) => Ok(Err(Code::PlayerUnreachable
                .because(format!(
                    "the stored record of player {player} is damaged; put it back from a backup \
                     with `zonemesh players import`, or remove it with `player-delete`"
                )))),
            found => found.map(Ok),
        }
    }

    pub(super) fn entrust(
        &mut self,
        record: &Record,
        node: &NodeName,
        login: Option<Serial>,
    ) -> Result<(), T::Error> {
        let holder = Holder::Node { node: node.clone(), generation: record.generation(), login };
        self.tables.put_holder(&record.player, Some(&holder))
    }

    /// Takes a player from their holder.
    pub(super) fn end_visit(&mut self, player: &PlayerId) -> Result<(), T::Error> {
        self.vault.books.end_visit(player);
        self.tables.put_holder(player, None)
    }

    /// Whether the node that asks holds the player, from that login.
    pub(super) fn holds(&mut self, player: &PlayerId, own: Generation) -> Result<bool, T::Error> {
        Ok(matches!(self.tables.holder(player)?, Some(Holder::Node { node, generation, .. })
            if (&node, generation) == (&self.node, own)))
    }

    /// Stores a change, if the node that asks holds the record. Returns the record as stored.
    fn change(&mut self, change: RecordChange) -> Result<Option<Record>, T::Error> {
        match self.holds(&change.record.player, change.record.generation())? {
            true => self.accept(change).map(Some),
            false => self.refuse_version(change.record).map(|()| None),
        }
    }

    /// Stores a change, and moves the mail that it sends and takes. Returns the record as stored.
    pub(super) fn accept(&mut self, change: RecordChange) -> Result<Record, T::Error> {
        let RecordChange { mut record, took, is_trading } = change;
        if is_trading && let Ok(Some(stored)) = self.record(&record.player)? {
            Arc::make_mut(&mut record.belongings).set_possessions(stored.belongings.possessions());
        }
        let sent = match record.belongings.mail.outgoing.is_empty() {
            true => Vec::new(),
            false => mem::take(&mut Arc::make_mut(&mut record.belongings).mail.outgoing),
        };
        self.tables.update_record(&record)?;
        if took > 0 {
            Mailbox::open(self.tables, &record.player)?.pop(took)?;
        }
        sent.into_iter().try_for_each(|sent| self.post(&record.player, sent))?;
        Ok(record)
    }

    pub(super) fn refuse_version(&mut self, record: Record) -> Result<(), T::Error> {
        self.answer(Answer::Stale(record.player.clone(), record.generation()));
        self.set_aside(record)
    }

    pub(super) fn save(&mut self, change: RecordChange) -> Result<(), T::Error> {
        let Some(record) = self.change(change)? else { return Ok(()) };
        self.mail_notice(&record)?.into_iter().for_each(|notice| self.answer(notice));
        self.consider_version(&record)
    }

    /// What passes to or from a player whose change does not count is destroyed or made.
    pub(super) fn exchange(
        &mut self,
        changes: Vec<RecordChange>,
        booking: Booking,
    ) -> Result<(), T::Error> {
        let mut held = BTreeSet::new();
        for RecordChange { record, .. } in &changes {
            if self.holds(&record.player, record.generation())? {
                held.insert(Party::Player(record.player.clone()));
            }
        }
        let transfers = booking.transfers.into_iter().map(|it| it.map(|it| held.get(&it).cloned()));
        self.book(Booking { transfers: transfers.collect(), ..booking })?;
        changes.into_iter().try_for_each(|change| self.save(change))
    }

    pub(super) fn rest(&mut self, change: RecordChange) -> Result<(), T::Error> {
        let Some(record) = self.change(change)? else { return Ok(()) };
        self.keep_version(&record, Cause::Logout)?;
        self.end_visit(&record.player)
    }

    /// Lets a player rest as the vault has them.
    pub(super) fn let_rest(&mut self, player: &PlayerId, own: Generation) -> Result<(), T::Error> {
        if !self.holds(player, own)? {
            return Ok(());
        }
        if let Ok(Some(record)) = self.record(player)? {
            self.keep_version(&record, Cause::Logout)?;
        }
        self.end_visit(player)
    }

    /// A seat that was kept by an incarnation that has ended means rest.
    pub(super) fn move_party(
        &mut self,
        (node, incarnation): &(NodeName, Incarnation),
        players: Vec<(RecordChange, Arrival)>,
        data: Option<Json>,
    ) -> Result<(), T::Error> {
        if self.live_account(node).is_none_or(|account| account.incarnation != *incarnation) {
            return players.into_iter().try_for_each(|(change, _)| self.rest(change));
        }
        let mut party = Vec::new();
        for (change, arrival) in players {
            if let Some(record) = self.change(change)? {
                self.entrust(&record, node, None)?;
                self.consider_version(&record)?;
                party.push((record, arrival));
            }
        }
        self.grant(node, Grant::Party(party, data))
    }

    /// Keeps the last version of each visit that did not count, unless its player has been deleted.
    pub(super) fn set_aside(&mut self, record: Record) -> Result<(), T::Error> {
        let (player, stamp) = (record.player.clone(), record.stamp());
        let is_current = self.record(&player)?.ok().flatten().is_some_and(|it| it.stamp() == stamp);
        let mut others = self.tables.quarantined(&player)?;
        let visit = others.iter().position(|it| it.record.generation() == record.generation());
        if is_current
            || visit.is_some_and(|at| others[at].record.stamp() >= stamp)
            || self.tables.deleted(&player)? > Some(record.generation())
        {
            return Ok(());
        }
        let earlier = visit.map(|at| others.remove(at));
        for old in earlier.iter().chain(others.iter().rev().skip(QUARANTINED_RECORDS - 1)) {
            self.release(&old.record)?;
        }
        let kept = Quarantined { record, since: self.now };
        self.tables.put_quarantined(&player, stamp, Some(&kept))?;
        self.vault.state.quarantined += 1;
        self.vault.report.quarantined.extend(earlier.is_none().then_some(player));
        Ok(())
    }

    /// Drops a record from the quarantine.
    pub(super) fn release(&mut self, record: &Record) -> Result<(), T::Error> {
        self.vault.state.quarantined -= 1;
        self.tables.put_quarantined(&record.player, record.stamp(), None)
    }

    pub(super) fn lookup(&mut self, serial: Serial, who: &Who) -> Result<(), T::Error> {
        let answer = match self.find(who)? {
            Ok(Record { player, name, seen_at, last, .. }) => {
                let resting = self.tables.holder(&player)?.is_none();
                Answer::Found(serial, Summary { player, name, resting, seen_at, last })
            }
            Err(failure) => Answer::Failed(serial, failure),
        };
        self.answer(answer);
        Ok(())
    }

    pub(super) fn find(&mut self, who: &Who) -> Found<Record, T> {
        let found = match who {
            Who::Player(player) => self.record(player)?,
            Who::Name(name) => self.bearer(name)?,
        };
        Ok(found.and_then(|record| record.ok_or_else(|| who.unknown())))
    }

    /// Finds the player with a name. Of several, it is the one who spells the name exactly so, or
    /// else the first.
    fn bearer(&mut self, name: &PlayerName) -> Found<Option<Record>, T> {
        let mut first = None;
        for player in self.tables.named(name)? {
            match self.record(&player)? {
                Ok(Some(record)) if record.name.caseless() != name.caseless() => {
                    first = first.or(Some(record));
                }
                found => return Ok(found),
            }
        }
        Ok(Ok(first))
    }
}
