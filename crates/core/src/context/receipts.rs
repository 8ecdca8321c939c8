//! `op`: a request that has committed gives the same reply again, and does nothing again.
//!
//! A receipt is written in the transaction of the change that it stands for, so after any crash
//! there are both or neither.
//!
//! A reply that grants a player contains their state and inbox, and a rush of such replies would
//! leave no room for any other receipt. So the oldest receipts drop the state and the inbox, which
//! can be read from the record again.
//!
//! A zone that is frozen or cut off repeats its requests whenever it is back. So a receipt that has
//! had its time goes only if its zone is in touch, or to make room for newer ones of that kind.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::Serialize;

use super::Context;
use super::receipt::{Fields, grants_player};
use super::replies::Caller;
use crate::ConnId;
use crate::model::limits::{AWAY_OP_BYTES, OP_STATE_BYTES, REQUESTS_IN_FLIGHT, named};
use crate::model::{Json, Moment, PlayerId};
use crate::part::NodeEvent;
use crate::stored::{OpKey, Receipt, Write};
use crate::wire::packet::to_body;
use crate::wire::{Code, Failure};

#[derive(Debug, Default)]
pub(crate) struct Receipts {
    /// Every receipt, with the time when it was made.
    all: BTreeMap<OpKey, (Moment, Receipt)>,
    /// The times when receipts were made, oldest first. Receipts that have since been replaced are
    /// still listed.
    ages: VecDeque<(Moment, OpKey)>,
    /// How many of `ages`, from the front, have no state left to give up.
    lean: usize,
    /// Receipts that have had their time, and their sizes, newest first.
    overdue: VecDeque<(OpKey, usize)>,
    bytes: usize,
    /// The key of each receipt, by the journal entry that the receipt stands for.
    by_entry: BTreeMap<u64, OpKey>,
    /// Requests that a store which this node has lost may have carried out, and how each fails if not.
    doubts: Vec<(Caller, Failure)>,
}

impl Receipts {
    fn insert(&mut self, now: Moment, op: OpKey, receipt: Receipt) {
        self.remove(&op);
        self.bytes += receipt.size(&op);
        self.ages.push_back((now, op.clone()));
        self.by_entry.extend((receipt.entry > 0).then(|| (receipt.entry, op.clone())));
        self.all.insert(op, (now, receipt));
    }

    fn remove(&mut self, op: &OpKey) -> Option<Receipt> {
        let (_, receipt) = self.all.remove(op)?;
        self.bytes -= receipt.size(op);
        self.by_entry.remove(&receipt.entry);
        Some(receipt)
    }

    pub fn of_entry(&self, entry: u64) -> Option<(OpKey, Receipt)> {
        let op = self.by_entry.get(&entry)?;
        Some((op.clone(), self.all.get(op)?.1.clone()))
    }

    /// Removes the receipts of the journal's entries after that one.
    fn take_after(&mut self, entry: u64) -> Vec<(OpKey, Receipt)> {
        let ops = Vec::from_iter(self.by_entry.range(entry + 1..).map(|(_, op)| op.clone()));
        let taken = ops.into_iter().filter_map(|op| self.remove(&op).map(|it| (op, it))).collect();
        self.overdue.retain(|(op, _)| self.all.contains_key(op));
        taken
    }

    pub fn abandon_doubts(&mut self, conn: ConnId) {
        self.doubts.retain(|(caller, _)| caller.conn != conn);
    }

    /// Takes the state out of the oldest grant that has one, if the receipts are too large.
    fn shed_state(&mut self) -> Option<(OpKey, Receipt)> {
        while self.bytes > OP_STATE_BYTES {
            let (_, op) = self.ages.get(self.lean)?;
            self.lean += 1;
            if let Some((_, receipt)) = self.all.get_mut(op)
                && grants_player(&receipt.command)
                && let Ok(mut fields) = serde_json::from_str::<Fields>(receipt.reply.as_str())
                && fields.remove("state").is_some()
            {
                fields.remove("inbox");
                let reply = to_body(&fields);
                self.bytes = self.bytes + reply.size() - receipt.reply.size();
                receipt.reply = reply;
                return Some((op.clone(), receipt.clone()));
            }
        }
        None
    }
}

impl Context {
    pub(super) fn restore_receipts(&mut self, stored: BTreeMap<OpKey, Receipt>) {
        for (op, receipt) in stored {
            self.receipts.insert(self.now.mono, op, receipt);
        }
        self.shed_states();
    }

    /// Answers a repeated `op`, and says whether it was one.
    pub(super) fn replay(&mut self, caller: &Caller) -> Result<bool, Failure> {
        let Some(op) = &caller.op else {
            return Ok(false);
        };
        let Some((_, receipt)) = self.receipts.all.get(op).cloned() else {
            let what = "bytes of replies kept for `op`";
            // Logins leave room, so that those who are in can still save and go.
            let reserve = if grants_player(caller.command.name) { OP_STATE_BYTES } else { 0 };
            let bytes = self.receipts.bytes + reserve;
            return Failure::check_count(what, bytes, named::OP_BYTES).map(|()| false);
        };
        let command = &receipt.command;
        if command != caller.command.name {
            let message = format!("this `op` was used for `{command}`; give each request its own");
            return Err(Code::BadRequest.because(message));
        }
        self.counters.replayed_ops += 1;
        match grants_player(command) {
            true => self.emit(NodeEvent::GrantRepeated(caller.clone(), receipt)),
            false => self.repeat_reply(receipt.entry, caller, &receipt.reply),
        }
        Ok(true)
    }

    /// Fails a request for a player who is not here. If this node has begun anew, and the request may
    /// be a repeat, it first waits for what the vault has kept of its earlier replies.
    pub fn refuse(&mut self, caller: Caller, failure: Failure) {
        let is_in_doubt = caller.op.is_some()
            && failure.detail.contains_key("players")
            && self.settings.vault.is_some()
            && !self.journal.is_enrolled();
        match is_in_doubt && self.receipts.doubts.len() < REQUESTS_IN_FLIGHT {
            true => self.receipts.doubts.push((caller, failure)),
            false => self.fail(&caller, failure),
        }
    }

    /// None is too old: its request may have waited all this time for the vault.
    pub(super) fn take_receipts(&mut self, receipts: crate::vault::ReceiptBatch) {
        for (op, receipt) in receipts.all {
            if let Some((_, repeat)) = self.receipts.all.get(&op) {
                self.journal.withdraw_line(&mut self.gate, repeat.entry);
            } else {
                let receipt = Receipt { entry: 0, ..receipt };
                self.write(Write::Receipt(op.clone(), Some(receipt.clone())));
                self.receipts.insert(self.now.mono, op, receipt);
            }
        }
    }

    pub(super) fn settle_doubts(&mut self) {
        for (caller, failure) in std::mem::take(&mut self.receipts.doubts) {
            if !matches!(self.replay(&caller), Ok(true)) {
                self.fail(&caller, failure);
            }
        }
    }

    /// A reply that has waited for the vault is kept for its whole time from now on.
    pub(super) fn renew_receipts(&mut self) {
        for (op, receipt) in self.receipts.take_after(self.journal.confirmed()) {
            self.receipts.insert(self.now.mono, op, receipt);
        }
    }

    pub(super) fn receipt_life(&self) -> Duration {
        self.settings.timeouts.resume + self.settings.timeouts.ticket
    }

    /// Drops the receipts of the journal's entries after `entry`, which the vault will never take.
    pub(super) fn forget_receipts_after(&mut self, entry: u64) {
        for (op, _) in self.receipts.take_after(entry) {
            self.write(Write::Receipt(op, None));
        }
    }

    pub(super) fn keep_receipt(
        &mut self,
        entry: u64,
        caller: &Caller,
        fields: &impl Serialize,
    ) -> Json {
        let reply = to_body(fields);
        if let Some(op) = &caller.op {
            let change = self.journal.change(entry);
            let receipt = Receipt::new(caller.command.name, reply.clone(), entry, change);
            self.write(Write::Receipt(op.clone(), Some(receipt.clone())));
            self.receipts.insert(self.now.mono, op.clone(), receipt);
            self.shed_states();
        }
        reply
    }

    /// Keeps a receipt that the journal would bring back after a crash, so nothing waits for it.
    pub fn keep_receipt_lazily(&mut self, op: OpKey, receipt: Receipt) {
        self.write_lazily(Write::Receipt(op.clone(), Some(receipt.clone())));
        self.receipts.insert(self.now.mono, op, receipt);
        self.shed_states();
    }

    /// Takes the data of a deleted player out of the receipts.
    pub(super) fn blank_receipts(&mut self, player: &PlayerId) {
        for (op, (_, receipt)) in &mut self.receipts.all {
            if let Some(blank) = receipt.without(player) {
                self.receipts.bytes = self.receipts.bytes + blank.size(op) - receipt.size(op);
                self.gate.write_lazily(Write::Receipt(op.clone(), Some(blank.clone())));
                *receipt = blank;
            }
        }
    }

    fn shed_states(&mut self) {
        while let Some((op, receipt)) = self.receipts.shed_state() {
            self.write_lazily(Write::Receipt(op, Some(receipt)));
        }
    }

    pub(super) fn expire_receipts(&mut self) {
        let (life, now) = (self.receipt_life(), self.now.mono);
        while self.receipts.ages.front().is_some_and(|(made, _)| *made + life < now)
            && let Some((made, op)) = self.receipts.ages.pop_front()
        {
            self.receipts.lean = self.receipts.lean.saturating_sub(1);
            let Some((_, receipt)) = self.receipts.all.get(&op).filter(|it| it.0 == made) else {
                continue;
            };
            if self.must_wait_for(receipt.entry) {
                self.receipts.insert(now, op, receipt.clone());
            } else if op.0.is_unnamed() || grants_player(&receipt.command) {
                // Nobody can repeat the one, and the other's player has gone to rest meanwhile.
                self.receipts.remove(&op);
                self.write_lazily(Write::Receipt(op, None));
            } else {
                let size = receipt.size(&op);
                self.receipts.overdue.push_front((op, size));
            }
        }
        self.drop_overdue_receipts();
    }

    fn drop_overdue_receipts(&mut self) {
        let in_touch = self.conns.runs_in_touch(self.now.mono, self.receipt_life() / 2);
        let (mut overdue, mut bytes) = (std::mem::take(&mut self.receipts.overdue), 0);
        overdue.retain(|(op, size)| {
            let is_kept = !in_touch.contains(&op.0) && {
                bytes += size;
                bytes <= AWAY_OP_BYTES
            };
            if !is_kept {
                self.receipts.remove(op);
                self.gate.write_lazily(Write::Receipt(op.clone(), None));
            }
            is_kept
        });
        self.receipts.overdue = overdue;
    }

    pub fn receipt_bytes(&self) -> usize {
        self.receipts.bytes
    }
}
