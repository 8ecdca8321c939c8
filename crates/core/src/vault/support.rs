//! The operator's hand in the vault: reading, replacing and deleting players, and the quarantine.
//!
//! A change raises the generation, as a login does, so that no copy that is still on its way can
//! undo it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::mailbox::Mailbox;
use super::{Answer, Desk, Entry, Tables, Who};
use crate::model::limits::{BODY_BYTES, PAGE_PLAYERS};
use crate::model::{Epoch, Json, Letter, PlayerId, Record};
use crate::stored::Serial;
use crate::wire::mail::Owned;
use crate::wire::packet::to_body;
use crate::wire::reply::{Done, Exported, Quarantine, QuarantinedRecord, StoredPlayer};
use crate::wire::request::{Keep, Page, PlayerPut, QuarantineResolve};
use crate::wire::{Code, Failure};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Support {
    Get(Who, Option<Epoch>),
    Belongings(Who),
    Export(Page),
    /// With the adoption that the asking node knows.
    Put(PlayerPut, u64),
    Delete(PlayerId),
    ListQuarantine(Page),
    Resolve(QuarantineResolve),
}

/// The store's own failure outside, and the request's inside.
type Verdict<T> = Result<Result<Json, Failure>, <T as Tables>::Error>;

fn online(player: &PlayerId) -> Failure {
    Code::AlreadyOnline.because(format!(
        "the record of player {player} is out, or may be; use `player-kick`, and try again"
    ))
}

fn not_quarantined(player: &PlayerId, epoch: Epoch) -> Failure {
    let message = format!("no record of player {player} with the epoch {epoch} is quarantined");
    Code::NoSuchPlayer.because(message)
}

impl<T: Tables> Desk<'_, T> {
    pub(super) fn support(&mut self, serial: Serial, request: Support) -> Result<(), T::Error> {
        let verdict = match request {
            Support::Get(who, epoch) => self.get(&who, epoch)?,
            Support::Belongings(who) => self.belongings(&who)?,
            Support::Export(page) => self.export(page)?,
            Support::Put(d, adoption) => self.put(d, adoption)?,
            Support::Delete(player) => self.delete(player)?,
            Support::ListQuarantine(page) => self.list_quarantine(page)?,
            Support::Resolve(d) => self.resolve(&d)?,
        };
        self.answer(match verdict {
            Ok(reply) => Answer::Reply(serial, reply),
            Err(failure) => Answer::Failed(serial, failure),
        });
        Ok(())
    }

    fn get(&mut self, who: &Who, epoch: Option<Epoch>) -> Verdict<T> {
        let Some(Entry { record, resting }) = self.find(who)? else {
            return Ok(Err(who.unknown()));
        };
        let found = match epoch.filter(|epoch| *epoch != record.epoch) {
            None => Ok(self.with_mail(record, resting)?),
            Some(epoch) => {
                let found = self.in_quarantine(&record.player, epoch)?.pop();
                let found = found.ok_or_else(|| not_quarantined(&record.player, epoch));
                found.map(|record| {
                    let unsent = record.belongings.mail.unsent(None);
                    StoredPlayer::new(record, false, unsent)
                })
            }
        };
        Ok(found.map(|found| to_body(&found)))
    }

    fn with_mail(&mut self, record: Record, resting: bool) -> Result<StoredPlayer, T::Error> {
        let waiting = Mailbox::open(self.tables, &record.player)?.all()?;
        Ok(StoredPlayer::new(record, resting, waiting))
    }

    fn belongings(&mut self, who: &Who) -> Verdict<T> {
        let Some(Entry { record, resting }) = self.find(who)? else {
            return Ok(Err(who.unknown()));
        };
        let StoredPlayer { inventory, inbox, .. } = self.with_mail(record, resting)?;
        Ok(Ok(to_body(&Owned { inventory, inbox })))
    }

    fn in_quarantine(&mut self, player: &PlayerId, epoch: Epoch) -> Result<Vec<Record>, T::Error> {
        let records = self.tables.quarantined(player)?.into_iter().map(|held| held.record);
        Ok(records.filter(|record| record.epoch == epoch).collect())
    }

    fn export(&mut self, page: Page) -> Verdict<T> {
        let limit = page.limit.map_or(PAGE_PLAYERS, usize::from).min(PAGE_PLAYERS);
        let total = page.after.is_none().then(|| self.tables.count_entries()).transpose()?;
        let mut reply = Exported { players: Vec::new(), next: page.after, total };
        let mut bytes = 0;
        while let Some(Entry { record, resting }) = self.tables.entry_after(reply.next.as_ref())? {
            bytes += record.size();
            let stored = self.with_mail(record, resting)?;
            bytes += stored.inbox.iter().map(Letter::size).sum::<usize>();
            if reply.players.len() == limit || bytes > BODY_BYTES && !reply.players.is_empty() {
                return Ok(Ok(to_body(&reply)));
            }
            reply.next = Some(stored.player.clone());
            reply.players.push(stored);
        }
        Ok(Ok(to_body(&Exported { next: None, ..reply })))
    }

    fn put(&mut self, d: PlayerPut, adoption: u64) -> Verdict<T> {
        if let Some(failure) = self.name_objection(&d.player, d.name.as_ref())? {
            return Ok(Err(failure));
        }
        let mut record = match self.tables.entry(&d.player)? {
            Some(Entry { record, resting: true }) => record,
            None if self.vault.standing.knows_all(adoption) => {
                self.newcomer(d.player, d.name.as_ref())?
            }
            _ => return Ok(Err(online(&d.player))),
        };
        record.name = d.name.unwrap_or(record.name);
        record.last = d.last.map_or(record.last, |last| last.map(Into::into));
        if d.state.is_some() {
            (record.state, record.saved_at, record.recovered) = (d.state, self.now, false);
        }
        if let Some(inventory) = d.inventory {
            Arc::make_mut(&mut record.belongings).inventory = *inventory;
        }
        if let Some(letters) = d.inbox {
            self.replace_mail(&mut record, letters)?;
        }
        self.replace(record)
    }

    /// Makes `record` the resting one, in a generation of its own.
    fn replace(&mut self, mut record: Record) -> Verdict<T> {
        (record.epoch, record.saves) = (record.generation().next(self.now).first_epoch(), 0);
        self.tables.put_entry(&Entry { record, resting: true })?;
        Ok(Ok(to_body(&Done {})))
    }

    /// Leaves only the id and a generation, by which a record that is still out is dropped when it
    /// comes home.
    fn delete(&mut self, player: PlayerId) -> Verdict<T> {
        let Some(Entry { record, .. }) = self.tables.entry(&player)? else {
            return Ok(Err(Who::Player(player).unknown()));
        };
        let generation = record.generation().next(self.now);
        self.tables.delete_entry(&player, generation)?;
        self.return_mail(&record)?;
        for quarantined in self.tables.quarantined(&player)? {
            self.release(&quarantined.record)?;
        }
        if self.vault.sanctions.remove(&player).is_some() {
            self.tables.put_sanction(&player, None)?;
            self.vault.answer_all(&self.vault.all_sanctions());
        }
        self.vault.answer_all(&Answer::Stale(player, generation));
        Ok(Ok(to_body(&Done {})))
    }

    fn list_quarantine(&mut self, page: Page) -> Verdict<T> {
        let limit = page.limit.map_or(PAGE_PLAYERS, usize::from).min(PAGE_PLAYERS);
        let mut reply = Quarantine { records: Vec::new(), next: page.after };
        while let Some(player) = self.tables.quarantined_after(reply.next.as_ref())? {
            if reply.records.len() >= limit {
                return Ok(Ok(to_body(&reply)));
            }
            for held in self.tables.quarantined(&player)? {
                let Record { player, name, epoch, saved_at, .. } = held.record;
                reply.records.push(QuarantinedRecord {
                    player,
                    name,
                    epoch,
                    saved_at,
                    since: held.since,
                });
            }
            reply.next = Some(player);
        }
        Ok(Ok(to_body(&Quarantine { next: None, ..reply })))
    }

    fn resolve(&mut self, d: &QuarantineResolve) -> Verdict<T> {
        let records = self.in_quarantine(&d.player, d.epoch)?;
        let Some(Record { state, last, saved_at, belongings, .. }) = records.last().cloned() else {
            return Ok(Err(not_quarantined(&d.player, d.epoch)));
        };
        let current = self.tables.entry(&d.player)?.filter(|entry| entry.resting);
        let verdict = match (d.keep, current) {
            (Keep::Current, _) => Ok(to_body(&Done {})),
            (Keep::Quarantined, None) => return Ok(Err(online(&d.player))),
            (Keep::Quarantined, Some(Entry { mut record, .. })) => {
                Arc::make_mut(&mut record.belongings).inventory = belongings.inventory.clone();
                self.replace(Record { state, last, saved_at, recovered: false, ..record })?
            }
        };
        records.iter().try_for_each(|record| self.release(record))?;
        Ok(verdict)
    }
}
