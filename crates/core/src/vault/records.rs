//! Records leaving the vault, coming home, and being copied to it.
//!
//! An entry's generation never falls. Whatever is older than it was replaced by a forced login: it
//! is set aside when it comes home, and the node that reports it is told to evict it.

use super::mail::DELIVERY_BYTES;
use super::{Answer, Application, Desk, Entry, Quarantined, Summary, Tables, Who};
use crate::model::limits::QUARANTINED_RECORDS;
use crate::model::{PlayerId, PlayerName, Record, Stamp};
use crate::stored::{Cargo, Serial, StoreId};
use crate::wire::{Code, Failure};

impl<T: Tables> Desk<'_, T> {
    pub(super) fn login(
        &mut self,
        store: StoreId,
        login: Serial,
        application: Application,
    ) -> Result<(), T::Error> {
        if let Some(failure) = self.objection(&application)? {
            self.answer(Answer::Failed(login, failure));
            return Ok(());
        }
        let player = application.player;
        let mut record = match self.tables.entry(&player)? {
            Some(Entry { record, resting }) if resting => record,
            Some(Entry { record, .. }) if application.force == Some(record.generation()) => {
                // Its holder may be back already, and has then made its report.
                let next = record.generation().next(self.now);
                for node in self.vault.customers.keys().cloned().collect::<Vec<_>>() {
                    self.vault.answer(&node, Answer::Stale(player.clone(), next));
                }
                Record { recovered: true, ..record }
            }
            Some(Entry { record, .. }) => {
                self.answer(Answer::Out {
                    login,
                    generation: record.generation(),
                    saved_at: record.saved_at,
                });
                return Ok(());
            }
            // Not even `force` makes a new player of one whom a node that is away may hold.
            None if self.vault.standing.knows_all(application.adoption) => {
                self.newcomer(player, application.name.as_ref())?
            }
            None => {
                let (generation, saved_at) = Default::default();
                self.answer(Answer::Out { login, generation, saved_at });
                return Ok(());
            }
        };
        record.epoch = record.generation().next(self.now).first_epoch();
        record.saves = 0;
        record.operator = application.operator;
        // Another spelling of the same name is no new name: it stays as first written.
        if let Some(name) = application.name.filter(|name| *name != record.name) {
            record.name = name;
        }
        self.pack_mail(&mut record)?;
        let entry = Entry { record, resting: false };
        self.tables.put_entry(&entry)?;
        let record = entry.record;
        if let Some(sent_out) = &mut self.vault.sent_out {
            sent_out.insert(record.player.clone(), record.generation());
        }
        self.vault.post.append(store, Cargo::Login { login, record });
        Ok(())
    }

    /// What speaks against a login wherever the record is, so that nobody is kicked in vain.
    fn objection(&mut self, application: &Application) -> Result<Option<Failure>, T::Error> {
        let player = &application.player;
        let sanction = self.vault.sanctions.get(player);
        if let Some(Err(banned)) = sanction.map(|it| it.check_not_banned(player, self.now)) {
            return Ok(Some(banned));
        }
        self.name_objection(player, application.name.as_ref())
    }

    /// A player may always keep the name that they have.
    pub(super) fn name_objection(
        &mut self,
        player: &PlayerId,
        name: Option<&PlayerName>,
    ) -> Result<Option<Failure>, T::Error> {
        let Some(name) = name else { return Ok(None) };
        let bearers = self.tables.named(name)?;
        if bearers.contains(player) {
            return Ok(None);
        }
        let taken = || {
            let message =
                format!("another player has the name {name}, or one like it; choose another");
            Code::NameTaken.because(message)
        };
        Ok(Failure::check_player_name(name).err().or_else(|| (!bearers.is_empty()).then(taken)))
    }

    /// The record of a player who has none. Its generations go on from an earlier deletion.
    pub(super) fn newcomer(
        &mut self,
        player: PlayerId,
        name: Option<&PlayerName>,
    ) -> Result<Record, T::Error> {
        let name = name.cloned().map_or_else(|| self.free_name(&player), Ok)?;
        let generation = self.tables.deleted(&player)?.unwrap_or_default();
        Ok(Record::new(player, name, generation.first_epoch(), self.now))
    }

    /// A new player's name until they choose one: their id, with a number if someone has that or it
    /// is blank.
    fn free_name(&mut self, player: &PlayerId) -> Result<PlayerName, T::Error> {
        let id = PlayerName::from(player);
        let (mut name, mut number) = (id.clone(), 1);
        while name.is_blank() || !self.tables.named(&name)?.is_empty() {
            number += 1;
            name = id.numbered(number);
        }
        Ok(name)
    }

    pub(super) fn unpack(&mut self, cargo: Cargo) -> Result<(), T::Error> {
        match cargo {
            Cargo::Home(record) => self.rest(record),
            other => self.keep_copies(other.records().into_iter().cloned().collect()),
        }
    }

    fn rest(&mut self, record: Record) -> Result<(), T::Error> {
        if self.tables.deleted(&record.player)? > Some(record.generation()) {
            return Ok(());
        }
        let known = self.tables.entry(&record.player)?;
        if known.as_ref().is_some_and(|known| known.record.stamp() > record.stamp()) {
            return self.quarantine(record);
        }
        self.accept(known.as_ref(), &mut Entry { record, resting: true })
    }

    fn quarantine(&mut self, record: Record) -> Result<(), T::Error> {
        let (player, stamp) = (record.player.clone(), record.stamp());
        let others = self.tables.quarantined(&player)?;
        if others.iter().any(|other| other.record.stamp() == stamp) {
            return Ok(());
        }
        for oldest in others.iter().rev().skip(QUARANTINED_RECORDS - 1) {
            self.release(&oldest.record)?;
        }
        self.tables.put_quarantined(
            &player,
            stamp,
            Some(&Quarantined { record, since: self.now }),
        )?;
        self.vault.standing.quarantined += 1;
        self.vault.report.quarantined.push(player);
        Ok(())
    }

    /// Drops a record from the quarantine.
    pub(super) fn release(&mut self, record: &Record) -> Result<(), T::Error> {
        self.vault.standing.quarantined -= 1;
        self.tables.put_quarantined(&record.player, record.stamp(), None)
    }

    pub(super) fn keep_copies(&mut self, records: Vec<Record>) -> Result<(), T::Error> {
        let mut budget = DELIVERY_BYTES;
        for record in records {
            let known = self.tables.entry(&record.player)?;
            if self.lacks(&record.player, record.stamp(), known.as_ref())? {
                let mut entry = Entry { record, resting: false };
                self.accept(known.as_ref(), &mut entry)?;
                self.deliver(&entry.record, &mut budget)?;
            } else if let Some(known) = known.filter(|known| !known.resting) {
                self.deliver(&known.record, &mut budget)?;
            }
        }
        Ok(())
    }

    pub(super) fn compare_copies(&mut self, held: Vec<(PlayerId, Stamp)>) -> Result<(), T::Error> {
        let (mut wanted, mut budget) = (Vec::new(), DELIVERY_BYTES);
        for (player, stamp) in held {
            let known = self.tables.entry(&player)?;
            if self.lacks(&player, stamp, known.as_ref())? {
                wanted.push(player);
            } else if let Some(mut entry) = known.filter(|known| known.record.stamp() == stamp) {
                if entry.resting && entry.record.recovered {
                    // A census took it for lost, because this node was not listed at the time.
                    (entry.resting, entry.record.recovered) = (false, false);
                    self.tables.put_entry(&entry)?;
                }
                self.deliver(&entry.record, &mut budget)?;
            }
        }
        self.answer(Answer::Wanted(wanted));
        Ok(())
    }

    /// Whether a version that a node reports is newer than the vault's. If a later login has
    /// replaced it, the node is told.
    fn lacks(
        &mut self,
        player: &PlayerId,
        stamp: Stamp,
        entry: Option<&Entry>,
    ) -> Result<bool, T::Error> {
        let known = match entry {
            Some(entry) => Some(entry.record.stamp()),
            None => self.tables.deleted(player)?.map(|deleted| Stamp(deleted.first_epoch(), 0)),
        };
        if let Some(current) =
            known.map(|known| known.0.generation()).filter(|g| *g > stamp.0.generation())
        {
            self.answer(Answer::Stale(player.clone(), current));
        }
        Ok(Some(stamp) > known)
    }

    pub(super) fn lookup(&mut self, serial: Serial, who: &Who) -> Result<(), T::Error> {
        let answer = match self.find(who)? {
            Some(Entry { record: Record { player, name, last, .. }, resting }) => {
                Answer::Found(serial, Summary { player, name, resting, last })
            }
            None => Answer::Failed(serial, who.unknown()),
        };
        self.answer(answer);
        Ok(())
    }

    pub(super) fn find(&mut self, who: &Who) -> Result<Option<Entry>, T::Error> {
        match who {
            Who::Player(player) => self.tables.entry(player),
            Who::Name(name) => self.bearer(name),
        }
    }

    /// Of several players with one name, it is the one who spells it so, or else the first.
    fn bearer(&mut self, name: &PlayerName) -> Result<Option<Entry>, T::Error> {
        let mut first = None;
        for player in self.tables.named(name)? {
            match self.tables.entry(&player)? {
                Some(entry) if entry.record.name.caseless() == name.caseless() => {
                    return Ok(Some(entry));
                }
                entry => first = first.or(entry),
            }
        }
        Ok(first)
    }
}
