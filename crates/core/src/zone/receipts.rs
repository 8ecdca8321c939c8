//! `op`: a request that has committed gives the same reply again, and does nothing again.
//!
//! A receipt is written in the transaction of the change that it stands for, so after any crash
//! there are both or neither.
//!
//! A reply that grants a player has their state, and a rush of those would leave no room for any
//! other receipt. So the oldest give up their states, which the records have too.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Caller;
use super::commands::{Command, Kind};
use crate::Node;
use crate::model::limits::{OP_STATE_BYTES, named};
use crate::model::{Epoch, Json, Moment, PlayerId, WorldName};
use crate::stored::{OpKey, Receipt, Write};
use crate::wire::packet::to_body;
use crate::wire::{Code, Failure};

#[derive(Debug, Default)]
pub(crate) struct Receipts {
    /// Each with the time when it was made.
    all: BTreeMap<OpKey, (Moment, Receipt)>,
    /// Those times, oldest first, and those of receipts that have been replaced.
    ages: VecDeque<(Moment, OpKey)>,
    /// How many of `ages`, from the front, have no state left to give up.
    lean: usize,
    bytes: usize,
}

/// The fields of a reply that grants a player.
type Fields<'a> = BTreeMap<&'a str, &'a RawValue>;

#[derive(Deserialize)]
struct Grant {
    player: PlayerId,
    epoch: Epoch,
    world: WorldName,
}

fn size(op: &OpKey, receipt: &Receipt) -> usize {
    256 + 2 * op.1.len() + receipt.reply.size()
}

impl Receipts {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn insert(&mut self, now: Moment, op: OpKey, receipt: Receipt) {
        self.remove(&op);
        self.bytes += size(&op, &receipt);
        self.ages.push_back((now, op.clone()));
        self.all.insert(op, (now, receipt));
    }

    fn remove(&mut self, op: &OpKey) {
        self.bytes -= self.all.remove(op).map_or(0, |(_, receipt)| size(op, &receipt));
    }

    /// Takes the state out of the oldest grant that has one, if the receipts are too large.
    fn shed_state(&mut self) -> Option<(OpKey, Receipt)> {
        while self.bytes > OP_STATE_BYTES {
            let (_, op) = self.ages.get(self.lean)?;
            self.lean += 1;
            if let Some((_, receipt)) = self.all.get_mut(op)
                && Command::named(&receipt.command).is_ok_and(|it| it.kind == Kind::Grants)
                && let Ok(mut fields) = serde_json::from_str::<Fields>(receipt.reply.as_str())
                && fields.remove("state").is_some()
            {
                let reply = to_body(&fields);
                self.bytes = self.bytes + reply.size() - receipt.reply.size();
                receipt.reply = reply;
                return Some((op.clone(), receipt.clone()));
            }
        }
        None
    }
}

impl Node {
    pub(crate) fn restore_receipts(&mut self, stored: BTreeMap<OpKey, Receipt>) {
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
        let Some((_, Receipt { command, reply })) = self.receipts.all.get(op).cloned() else {
            let what = "bytes of replies kept for `op`";
            return Failure::check_count(what, self.receipts.bytes, named::OP_BYTES)
                .map(|()| false);
        };
        if command != caller.command.name {
            let message = format!("this `op` was used for `{command}`; give each request its own");
            return Err(Code::BadRequest.because(message));
        }
        self.counters.replayed_ops += 1;
        match serde_json::from_str::<Grant>(reply.as_str()) {
            Ok(grant) if caller.command.kind == Kind::Grants => {
                let whole = self.with_state(&reply, &grant).unwrap_or(reply);
                self.answer(caller, true, whole.as_str());
                self.correct_grant(caller.conn, &grant.player, grant.epoch, &grant.world);
            }
            _ => self.answer(caller, true, reply.as_str()),
        }
        Ok(true)
    }

    /// Completes a grant that has given up its state. A player who has gone since has none.
    fn with_state(&self, reply: &Json, grant: &Grant) -> Option<Json> {
        let record = self.holdings.get(&grant.player).map(|holding| &holding.record);
        let state = to_body(&record.filter(|it| it.epoch == grant.epoch).map(|it| &it.state));
        let mut fields: Fields = serde_json::from_str(reply.as_str()).ok()?;
        let had_one = fields.insert("state", serde_json::from_str(state.as_str()).ok()?).is_some();
        (!had_one).then(|| to_body(&fields))
    }

    /// For a request that has been undone after its receipt was kept.
    pub(crate) fn forget_receipt(&mut self, caller: &Caller) {
        if let Some(op) = &caller.op {
            self.receipts.remove(op);
            self.gate.write(Write::Receipt(op.clone(), None));
        }
    }

    pub(crate) fn keep_receipt(&mut self, caller: &Caller, fields: &impl Serialize) -> Json {
        let reply = to_body(fields);
        if let Some(op) = &caller.op {
            let receipt = Receipt { command: caller.command.name.into(), reply: reply.clone() };
            self.gate.write(Write::Receipt(op.clone(), Some(receipt.clone())));
            self.receipts.insert(self.now.mono, op.clone(), receipt);
            self.shed_states();
        }
        reply
    }

    fn shed_states(&mut self) {
        while let Some((op, receipt)) = self.receipts.shed_state() {
            self.gate.write_lazily(Write::Receipt(op, Some(receipt)));
        }
    }

    pub(crate) fn expire_receipts(&mut self) {
        let life = self.settings.timeouts.resume + self.settings.timeouts.ticket;
        let receipts = &mut self.receipts;
        while receipts.ages.front().is_some_and(|(made, _)| *made + life < self.now.mono)
            && let Some((made, op)) = receipts.ages.pop_front()
        {
            receipts.lean = receipts.lean.saturating_sub(1);
            if receipts.all.get(&op).is_some_and(|(latest, _)| *latest == made) {
                receipts.remove(&op);
                self.gate.write_lazily(Write::Receipt(op, None));
            }
        }
    }
}
