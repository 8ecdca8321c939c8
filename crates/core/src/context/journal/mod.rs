//! A node's changes to its players, on their way to the vault.
//!
//! Each is a numbered entry, which is written with the change, sent once it is on the node's own
//! disk, and dropped when the vault confirms it. The vault applies each once and in order, so sending
//! again is always safe. Players come the other way as numbered grants.
//!
//! The entry of a commit is also what the node has stored of that commit, until it is decided.

mod entry;
mod held_replies;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

pub use self::entry::{Checkpoint, Enrolment, Entry, Incarnation, JournalPolicy, Op, RecordChange};
pub(crate) use self::held_replies::{HeldReplies, HeldReply};
use super::gate::Gate;
use super::receipts::Receipts;
use crate::model::{PlayerId, Record};
use crate::stored::{StoreId, Write};
use crate::vault::{Account, Batch, Opening, Proposal, ReceiptBatch, Settlement, Verdict};
use crate::wire::Failure;

/// Entries that have been sent, and not confirmed.
const WINDOW_BYTES: usize = 4 << 20;
/// A batch ends with the entry that takes it past this, with the receipts that it carries.
const BATCH_BYTES: usize = 1 << 20;
/// The vault is told of grants that were taken with the next batch, or once they come to this.
const UNTOLD_BYTES: usize = 1 << 20;

/// The last entry, the last that was confirmed, and the last grant that was taken, at some time.
#[derive(Debug, Clone, Copy)]
struct Progress {
    last: u64,
    confirmed: u64,
    taken: u64,
}

/// A commit whose entry has been confirmed.
#[derive(Debug)]
pub(crate) struct Decision {
    pub entry: u64,
    pub proposal: Box<Proposal>,
    pub outcome: Result<Settlement, Failure>,
}

/// The state of sending, which exists while the vault is reachable and has accepted the
/// incarnation.
#[derive(Debug)]
struct Flow {
    /// What the vault has been sent.
    told: Progress,
    sent_bytes: usize,
    untold_bytes: usize,
    /// The last grant that waited in the vault when the flow began.
    backlog_until: u64,
}

#[derive(Debug)]
pub(crate) struct Journal {
    checkpoint: Checkpoint,
    /// The checkpoint has changed since it was last written.
    is_unwritten: bool,
    entries: BTreeMap<u64, Arc<Entry>>,
    bytes: usize,
    last: u64,
    tag: u32,
    syncing: Progress,
    durable: Progress,
    flow: Option<Flow>,
    /// Every grant that waited in the vault has come, at some time since the node started.
    has_caught_up: bool,
    /// Entries that the vault has never been sent, and that the player's next one replaces.
    replaceable: BTreeMap<PlayerId, u64>,
    /// The outcomes of commits whose entries are about to be confirmed.
    verdicts: BTreeMap<u64, Result<Settlement, Failure>>,
    /// The players of the trades that are undecided. Each is in one at most.
    traders: BTreeSet<PlayerId>,
}

impl Journal {
    /// `tag` is random.
    pub fn new(checkpoint: Checkpoint, entries: BTreeMap<u64, Arc<Entry>>, tag: u32) -> Self {
        let last = entries.keys().next_back().copied().unwrap_or(checkpoint.confirmed);
        let progress = Progress { last, confirmed: checkpoint.confirmed, taken: checkpoint.taken };
        Self {
            bytes: entries.values().map(|entry| entry.op.size()).sum(),
            traders: entries.values().flat_map(|entry| entry.op.traders()).cloned().collect(),
            checkpoint,
            is_unwritten: false,
            entries,
            last,
            tag,
            syncing: progress,
            durable: progress,
            flow: None,
            has_caught_up: false,
            replaceable: BTreeMap::new(),
            verdicts: BTreeMap::new(),
        }
    }

    pub fn incarnation(&self) -> Incarnation {
        self.checkpoint.incarnation
    }

    pub fn last(&self) -> u64 {
        self.last
    }

    pub fn confirmed(&self) -> u64 {
        self.checkpoint.confirmed
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The players whom an entry changes, if the vault has yet to confirm it.
    pub fn players_in(&self, entry: u64) -> Vec<&PlayerId> {
        match self.entries.get(&entry).map(|entry| &entry.op) {
            Some(Op::Release(player, _)) => vec![player],
            op => op.into_iter().flat_map(Op::records).map(|record| &record.player).collect(),
        }
    }

    /// For each player whom an unconfirmed entry changes, the last such entry.
    pub fn last_entries(&self) -> BTreeMap<PlayerId, u64> {
        let players =
            |&entry| self.players_in(entry).into_iter().map(move |it| (it.clone(), entry));
        self.entries.keys().flat_map(players).collect()
    }

    /// The commits that are undecided, each with its entry.
    pub fn proposals(&self) -> impl Iterator<Item = (u64, &Proposal)> {
        self.entries.iter().filter_map(|(number, entry)| match &entry.op {
            Op::Commit(proposal) => Some((*number, &**proposal)),
            _ => None,
        })
    }

    /// Whether a player is in a trade that is undecided, so that this node does not know what they have.
    pub fn is_trading(&self, player: &PlayerId) -> bool {
        self.traders.contains(player)
    }

    /// What an entry does, until it is confirmed.
    pub(super) fn change(&self, entry: u64) -> Option<&Op> {
        self.entries.get(&entry).map(|entry| &entry.op)
    }

    pub fn is_enrolled(&self) -> bool {
        self.checkpoint.enrolment.is_some()
    }

    pub fn is_flowing(&self) -> bool {
        self.flow.is_some()
    }

    pub fn has_taken(&self, grant: u64) -> bool {
        self.checkpoint.taken >= grant
    }

    pub fn has_caught_up(&self) -> bool {
        self.has_caught_up
    }

    /// Whether the vault has agreed that this node may acknowledge changes without it.
    pub fn may_go_alone(&self) -> bool {
        let policy = self.checkpoint.policy.as_ref();
        policy.is_some_and(|(entry, policy)| policy.alone && *entry <= self.checkpoint.confirmed)
    }

    /// Adds an entry, and returns its number.
    pub(super) fn append(&mut self, gate: &mut Gate, mut op: Op) -> u64 {
        self.traders.extend(op.traders().cloned());
        if !self.traders.is_empty() {
            let mark = |it: &mut RecordChange| it.is_trading = self.is_trading(&it.record.player);
            op.changes_mut().into_iter().for_each(mark);
        }
        self.last += 1;
        self.bytes += op.size();
        let entry = Arc::new(Entry { tag: self.tag, op });
        gate.write(Write::Journal(self.last, Some(entry.clone())));
        self.entries.insert(self.last, entry);
        self.last
    }

    /// As [`Self::append`], on a node that goes on alone, perhaps for days: a player who is saved again
    /// and again takes the room of one save.
    pub(super) fn append_alone(&mut self, gate: &mut Gate, op: Op) -> u64 {
        for Record { player, .. } in op.records() {
            if let Some(number) = self.replaceable.remove(player) {
                self.bytes -= self.entries.remove(&number).map_or(0, |entry| entry.op.size());
                gate.write(Write::Journal(number, None));
            }
            if op.is_replaceable() {
                self.replaceable.insert(player.clone(), self.last + 1);
            }
        }
        self.append(gate, op)
    }

    /// Empties an entry if it is a line of chat, which the vault has had from a store that this node
    /// has lost. Any other repeat waits until the node knows of that, but chat waits for nothing.
    pub(super) fn withdraw_line(&mut self, gate: &mut Gate, number: u64) {
        if let Some(entry) =
            self.entries.get_mut(&number).filter(|it| matches!(it.op, Op::Line(..)))
        {
            let empty = Arc::new(Entry { tag: entry.tag, op: Op::Save(Vec::new()) });
            self.bytes = self.bytes + empty.op.size() - entry.op.size();
            gate.write(Write::Journal(number, Some(empty.clone())));
            *entry = empty;
        }
    }

    pub(super) fn set_policy(&mut self, gate: &mut Gate, policy: JournalPolicy) {
        if self.checkpoint.policy.as_ref().is_none_or(|(_, latest)| *latest != policy) {
            self.checkpoint.policy = Some((self.append(gate, Op::Policy(policy.clone())), policy));
            self.is_unwritten = true;
        }
    }

    /// Whether a grant is the next one. The caller then stores it, while handling the same input.
    pub(super) fn take(&mut self, gate: &mut Gate, number: u64, bytes: usize) -> bool {
        let Some(flow) = self.flow.as_mut().filter(|_| number == self.checkpoint.taken + 1) else {
            return false;
        };
        flow.untold_bytes += bytes;
        self.has_caught_up |= number >= flow.backlog_until;
        self.checkpoint.taken = number;
        self.write_checkpoint(gate);
        gate.await_all();
        true
    }

    fn write_checkpoint(&mut self, gate: &mut Gate) {
        self.is_unwritten = false;
        gate.write_lazily(Write::Checkpoint(self.checkpoint.clone()));
    }

    /// Adds the checkpoint to the next commit. If a checkpoint is lost, some entries are only sent
    /// again.
    pub(super) fn flush(&mut self, gate: &mut Gate) {
        if self.is_unwritten {
            self.write_checkpoint(gate);
        }
    }

    pub(super) fn begin_commit(&mut self) {
        let Checkpoint { confirmed, taken, .. } = self.checkpoint;
        self.syncing = Progress { last: self.last, confirmed, taken };
    }

    pub(super) fn end_commit(&mut self) {
        self.durable = self.syncing;
    }

    pub fn opening(&self) -> Opening {
        let Checkpoint { incarnation, enrolment, confirmed, taken, .. } = self.checkpoint;
        Opening { incarnation, enrolment, confirmed, last: self.last(), taken }
    }

    /// Whether the vault knows of entries or grants that this journal has forgotten.
    pub fn is_behind(&self, account: &Account) -> bool {
        let (number, tag) = account.applied;
        let entry = self.entries.get(&number);
        number > self.checkpoint.confirmed && entry.is_none_or(|entry| entry.tag != tag)
            || account.taken > self.checkpoint.taken
            || self.lacks_verdict(number)
    }

    /// The vault drops a verdict only when this node has said that it has it.
    fn lacks_verdict(&self, applied: u64) -> bool {
        self.proposals().any(|(entry, _)| entry <= applied && !self.verdicts.contains_key(&entry))
    }

    pub(super) fn note_verdict(&mut self, Verdict { entry: (number, tag), outcome }: Verdict) {
        if self.entries.get(&number).is_some_and(|entry| entry.tag == tag) {
            self.verdicts.insert(number, outcome);
        }
    }

    /// The vault has accepted the incarnation, with an account that this journal has caught up with.
    pub(super) fn open(&mut self, gate: &mut Gate, store: StoreId, account: &Account) {
        self.replaceable.clear();
        let enrolment = Some(Enrolment { store, count: account.count });
        if mem::replace(&mut self.checkpoint.enrolment, enrolment) != enrolment {
            self.write_checkpoint(gate);
            gate.await_all();
        }
        let confirmed = self.checkpoint.confirmed;
        let told = Progress { last: confirmed, confirmed, taken: account.taken };
        let backlog_until = account.granted;
        self.has_caught_up |= self.has_taken(backlog_until);
        self.flow = Some(Flow { told, sent_bytes: 0, untold_bytes: 0, backlog_until });
    }

    pub(super) fn close(&mut self) {
        self.flow = None;
    }

    /// Sends all that the vault has not confirmed again.
    pub(super) fn rewind(&mut self) {
        if let Some(flow) = &mut self.flow {
            (flow.told.last, flow.sent_bytes) = (self.checkpoint.confirmed, 0);
        }
    }

    /// The vault has all entries up to that number. Returns the commits among them.
    pub(super) fn confirm(&mut self, number: u64) -> Vec<Decision> {
        let mut decisions = Vec::new();
        while let Some(first) = self.entries.first_entry().filter(|first| *first.key() <= number) {
            let (number, entry) = first.remove_entry();
            let size = entry.op.size();
            self.bytes -= size;
            if let Some(flow) = &mut self.flow {
                flow.sent_bytes = flow.sent_bytes.saturating_sub(size);
            }
            (self.checkpoint.confirmed, self.is_unwritten) = (number, true);
            entry.op.traders().for_each(|player| _ = self.traders.remove(player));
            if let Some(outcome) = self.verdicts.remove(&number)
                && let Op::Commit(proposal) = Arc::unwrap_or_clone(entry).op
            {
                decisions.push(Decision { entry: number, proposal, outcome });
            }
        }
        decisions
    }

    /// The next batch that may leave. With `even_empty`, one may leave only to tell of grants.
    pub(super) fn poll_batch(&mut self, kept: &Receipts, even_empty: bool) -> Option<Batch> {
        let (flow, durable) = (self.flow.as_mut()?, self.durable);
        let (mut entries, mut bytes) = (Vec::new(), 0);
        let (mut receipts, mut receipt_bytes) = (ReceiptBatch::default(), 0);
        for (&number, entry) in self.entries.range(flow.told.last + 1..) {
            if number > durable.last
                || bytes + receipt_bytes >= BATCH_BYTES
                || bytes + flow.sent_bytes >= WINDOW_BYTES
            {
                break;
            }
            bytes += entry.op.size();
            entries.push((number, entry.clone()));
            if let Some((op, receipt)) = kept.of_entry(number) {
                receipt_bytes += receipt.size(&op);
                receipts.all.push((op, receipt));
            }
        }
        let has_taken = durable.taken > flow.told.taken;
        if entries.is_empty() && !(has_taken && (even_empty || flow.untold_bytes >= UNTOLD_BYTES)) {
            return None;
        }
        let last = entries.last().map_or(flow.told.last, |(number, _)| *number);
        let after = mem::replace(&mut flow.told, Progress { last, ..durable }).last;
        flow.sent_bytes += bytes;
        if durable.taken == self.checkpoint.taken {
            flow.untold_bytes = 0;
        }
        let incarnation = self.checkpoint.incarnation;
        let Progress { confirmed: settled, taken, .. } = durable;
        Some(Batch { incarnation, after, entries, receipts, taken, settled })
    }

    /// Begins a new incarnation. Returns the entries that the old one never got into the vault.
    pub(super) fn restart(&mut self, gate: &mut Gate, incarnation: Incarnation) -> Vec<Arc<Entry>> {
        let fresh = Self::new(Checkpoint::new(incarnation, self.last), BTreeMap::new(), self.tag);
        let old = mem::replace(self, fresh);
        self.has_caught_up = old.has_caught_up;
        self.write_checkpoint(gate);
        gate.await_all();
        old.entries.into_values().collect()
    }
}
