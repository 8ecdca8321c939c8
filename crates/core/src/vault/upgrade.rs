//! A vault that begins with rows from elsewhere: from a backup, or from stores of format 2.
//!
//! In format 2, an online player's record was on their node, or on its way between two stores. So
//! several stores may have a version, and the latest wins. Until every node has handed in its store,
//! the holders of such players are unknown.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserialize;

use super::{
    Answer, Batch, FATAL_FAULT, Holder, JobContext, Keyspace, ReceiptBatch, Tables, Vault,
};
use crate::model::{Generation, Moment, NodeName, Record, UnixMs};
use crate::stored::{Checkpoint, Op, RecordChange, Stored};

/// Rows of [`Keyspace::STATE`].
pub(super) const UPGRADING: &str = "upgrading";
pub(crate) const RESTORED: &str = "restored";

/// A generation is at least the time in seconds, and gets ahead of that only by logins within one
/// second. A restored vault begins this far ahead, so that it gives out none that it has forgotten.
const RESTORED_LEAD: u64 = 1 << 16;

/// An entry of the outbox of a vault of format 2.
#[derive(Deserialize)]
struct OutboxEntry {
    cargo: Payload,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Payload {
    Login { record: Record },
}

/// Marks a vault of format 2, in which each player who was not resting has become
/// [`Holder::Unreported`]. `outbox` has the JSON of the logins that it had yet to deliver: no node
/// may know of those players, though nothing of theirs is lost.
pub fn begin_upgrade<T: Tables>(
    tables: &mut T,
    outbox: &[String],
    fatal_fault: Option<String>,
) -> Result<(), T::Error> {
    for entry in outbox {
        if let Ok(OutboxEntry { cargo: Payload::Login { record } }) = serde_json::from_str(entry)
            && tables.holder(&record.player)?.is_some()
        {
            tables.put_holder(&record.player, Some(&Holder::OnItsWay))?;
        }
    }
    Keyspace::STATE.put(tables, UPGRADING, &true)?;
    Keyspace::STATE.set(tables, FATAL_FAULT, fatal_fault.as_ref())
}

/// Adds to a backup's rows what a node's store has, and the vault has yet to take from it: the saves of
/// one that goes on alone, or the records of a store of format 2. Returns false if the rows lack changes
/// that the node has seen confirmed, and so cannot take the later ones.
pub fn merge_journal<T: Tables>(
    tables: &mut T,
    node: NodeName,
    stored: &Stored,
    now: UnixMs,
) -> Result<bool, T::Error> {
    let vault = &mut Vault::open(tables)?;
    let account = vault.accounts.get(&node).cloned().unwrap_or_default();
    let mut context = JobContext { vault, tables, now, mono: Moment::default(), node };
    let Checkpoint { incarnation, enrolment, confirmed: after, .. } = stored.checkpoint;
    if let Some(enrolment) = enrolment {
        let entries = stored.journal.clone().into_iter().collect();
        context.apply_batch(Batch {
            incarnation,
            after,
            entries,
            receipts: ReceiptBatch::default(),
            taken: 0,
            settled: 0,
        })?;
        let is_behind = (account.count, account.applied.0) < (enrolment.count, after);
        return context.end_job().map(|()| !is_behind);
    }
    stored.journal.values().try_for_each(|entry| match &entry.op {
        Op::HandIn { record, .. } => context.hand_in(record.clone(), false),
        _ => Ok(()),
    })?;
    context.end_job().map(|()| true)
}

/// Makes a vault of a backup's rows: every player rests, and no node has an account.
pub fn revive<T: Tables>(tables: &mut T, now: UnixMs) -> Result<(), T::Error> {
    for keyspace in [
        Keyspace::HOLDERS,
        Keyspace::ACCOUNTS,
        Keyspace::GRANTS,
        Keyspace::ANSWERS,
        Keyspace::RECEIPTS,
        Keyspace::VERDICTS,
    ] {
        keyspace.each(tables, |tables, key, _| tables.put_row(keyspace, key, None))?;
    }
    let before: Generation = Keyspace::STATE.get(tables, RESTORED)?.unwrap_or_default();
    Keyspace::STATE.put(tables, RESTORED, &(before.next(now).0 + RESTORED_LEAD))?;
    tables.put_row(Keyspace::STATE, UPGRADING, None)?;
    tables.put_row(Keyspace::STATE, FATAL_FAULT, None)
}

impl<T: Tables> JobContext<'_, T> {
    pub(super) fn hand_in(&mut self, mut record: Record, stays: bool) -> Result<(), T::Error> {
        let (player, generation) = (record.player.clone(), record.generation());
        let (known, holder) = (self.record(&player)?.ok().flatten(), self.tables.holder(&player)?);
        let (posted, stamp) = (known.as_ref().map(Record::stamp), Some(record.stamp()));
        let is_taken = holder.as_ref().is_some_and(|holder| holder.node().is_some());
        if stamp < posted
            || stamp == posted && is_taken
            || self.tables.deleted(&player)? > Some(generation)
        {
            if stays {
                self.answer(Answer::Stale(player, generation));
            }
            // An earlier version of the same visit has only been overtaken.
            let is_overtaken = known.is_some_and(|known| known.generation() == generation);
            return if is_overtaken { Ok(()) } else { self.set_aside(record) };
        }
        let mail = &mut Arc::make_mut(&mut record.belongings).mail;
        mail.outgoing.retain(|sent| sent.stamp > posted);
        let received = known.map_or(0, |known| known.belongings.mail.received);
        let took = usize::try_from(mail.received.saturating_sub(received)).unwrap_or(usize::MAX);
        self.tables.put_record(&record)?;
        self.index_player(&record)?;
        let record = self.accept(RecordChange { took, ..record.into() })?;
        if stays {
            self.entrust(&record, &self.node.clone(), None)?;
            self.mail_notice(&record)?.into_iter().for_each(|notice| self.answer(notice));
            return Ok(());
        }
        let may_be_held = self.vault.state.is_upgrading && (holder.is_some() || stamp > posted);
        self.tables.put_holder(&player, may_be_held.then_some(&Holder::OnItsWay))
    }

    /// Completes the upgrade once each of these nodes has handed in its store, or is forgotten.
    pub(super) fn review_upgrade(&mut self, listed: &BTreeSet<NodeName>) -> Result<(), T::Error> {
        let accounts = &self.vault.accounts;
        let is_done =
            |node| accounts.get(node).is_some_and(|it| it.alone.is_some() || it.has_ended);
        if !self.vault.state.is_upgrading || !listed.iter().all(is_done) {
            return Ok(());
        }
        for (holder, is_lossy) in [(Holder::OnItsWay, false), (Holder::Unreported, true)] {
            let players = self.players_where(|found| *found == holder)?;
            players.iter().try_for_each(|player| self.free(player, is_lossy))?;
        }
        self.vault.state.is_upgrading = false;
        self.tables.put_row(Keyspace::STATE, UPGRADING, None)
    }
}
