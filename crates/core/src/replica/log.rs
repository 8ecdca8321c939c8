//! The replica's log and its record about itself, as Raft reads them.
//!
//! A turn's changes gather here, and go to the disk in one write. Entries stay in memory until they
//! have been applied, so only a follower that is behind makes the leader read the disk.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::rc::Rc;

use raft::eraftpb::{Entry, HardState, Snapshot};
use raft::{GetEntriesContext, RaftState, StorageError};
use serde::{Deserialize, Serialize};

use super::digest::{Digest, Range};
use super::disk::{Disk, Fault, RowChange, Value, Write};
use super::lineage::Lineage;
use super::members::{Membership, ReplicaId};
use super::packet::{Base, PlainEntry, decode, encode};
use super::peers::Seen;
use super::steps::{Step, Steps};
use crate::model::NodeName;
use crate::model::limits::VAULT_LOG_BYTES;
use crate::stored::StoreId;
use crate::vault::Keyspace;
use crate::wire::packet::to_json;

/// What an entry is reckoned to take beside its data.
const OVERHEAD_BYTES: usize = 256;

const META_KEY: &str = "the replica's own record";

/// A replica's record about itself. Its JSON is part of the store's format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ReplicaMeta {
    pub id: ReplicaId,
    pub lineage: Option<Lineage>,
    /// Counts the synced writes. Peers remember it, and so can tell if this disk goes back in time.
    pub syncs: u64,
    pub term: u64,
    pub vote: ReplicaId,
    /// The index and the term of the entry before the log's first.
    pub trimmed: (u64, u64),
    /// The rows have all transactions up to this index.
    pub applied: u64,
    /// Rows that were fetched while they changed may have parts of transactions up to this index.
    pub whole_from: u64,
    /// The last transaction that has deleted a player, whose data the log may have up to there.
    pub deleted_at: u64,
    pub members: Membership,
    /// The index at which `members` came into force, or a later one.
    pub members_since: u64,
    pub seen: BTreeMap<NodeName, Seen>,
}

impl ReplicaMeta {
    pub fn read<E>(value: Value) -> Result<Self, Fault<E>> {
        serde_json::from_slice(&value.checked(META_KEY)?)
            .map_err(|error| Fault::Damaged(format!("{META_KEY}: {error}")))
    }

    /// Whether no other replica can have a transaction that this one lacks.
    pub fn is_sole_voter(&self) -> bool {
        self.members.is_sole_voter(self.id)
    }

    /// What the whole transactions in the `stored` log change that the rows lack, in order. Each has
    /// either been acknowledged, or may yet turn out either way.
    pub fn unapplied<E>(
        &self,
        stored: impl Fn(u64) -> Result<Option<Value>, Fault<E>>,
    ) -> Result<Vec<RowChange>, Fault<E>> {
        let (mut changes, mut steps) = (Vec::new(), Steps::default());
        for index in self.applied + 1.. {
            let Some(value) = stored(index)? else { break };
            if let Some(Step::Change(more)) = steps.read(&read_entry(index, value)?)? {
                changes.extend(more);
            }
        }
        Ok(changes)
    }

    /// Whether the rows are those of one moment.
    pub fn is_whole(&self) -> bool {
        self.applied >= self.whole_from
    }
}

pub(super) struct Log<D: Disk> {
    disk: Rc<D>,
    pub meta: ReplicaMeta,
    /// Until it has rows, a replica stores nothing of itself, and gets a new id at each start.
    has_rows: bool,
    /// The term and the size of every entry.
    outline: VecDeque<(u64, usize)>,
    bytes: usize,
    /// The last entries: all that have not been both applied and written.
    tail: VecDeque<Entry>,
    /// The first index that the disk does not have as it is here.
    unwritten: u64,
    writes: Vec<Write>,
    must_sync: bool,
    /// Entries that nobody needs are worth a write of their own in this turn.
    must_trim: bool,
    /// Raft has no way to fail a read, so it is told to try later, and the turn ends with this.
    fault: RefCell<Option<Fault<D::Error>>>,
}

impl<D: Disk> Log<D> {
    pub fn without_rows(disk: Rc<D>, meta: ReplicaMeta) -> Self {
        Self {
            disk,
            unwritten: meta.trimmed.0 + 1,
            meta,
            has_rows: false,
            outline: VecDeque::new(),
            bytes: 0,
            tail: VecDeque::new(),
            writes: Vec::new(),
            must_sync: false,
            must_trim: false,
            fault: RefCell::default(),
        }
    }

    /// Reads and checks every entry.
    pub fn load(disk: Rc<D>, meta: ReplicaMeta) -> Result<Self, Fault<D::Error>> {
        let mut log = Self { has_rows: true, ..Self::without_rows(disk, meta) };
        while let Some(entry) = log.read(log.unwritten)? {
            log.unwritten += 1;
            log.push(entry);
            log.forget_applied();
        }
        if log.last() < log.meta.applied {
            return Err(Fault::Damaged(format!("the log lacks its entry {}", log.unwritten)));
        }
        // No fetch outlives its process.
        log.write(Write::ClearIncoming);
        Ok(log)
    }

    /// Begins a lineage with the rows that the disk has.
    pub fn found(disk: Rc<D>, meta: ReplicaMeta) -> Self {
        let mut log = Self { has_rows: true, ..Self::without_rows(disk, meta) };
        log.writes.push(Write::TrimLog { first: 1, last: 0 });
        log.sync();
        log
    }

    pub fn has_rows(&self) -> bool {
        self.has_rows
    }

    pub fn last(&self) -> u64 {
        self.meta.trimmed.0 + self.outline.len() as u64
    }

    /// An entry that has not been applied.
    pub fn unapplied(&self, index: u64) -> Option<&Entry> {
        self.tail.get(usize::try_from(index.checked_sub(self.tail.front()?.index)?).ok()?)
    }

    pub fn unapplied_bytes(&self) -> usize {
        self.tail.iter().map(size).sum()
    }

    /// Adds entries, in the place of any that have their indexes or later ones.
    pub fn append(&mut self, entries: Vec<Entry>) {
        let Some(first) = entries.first().map(|entry| entry.index) else {
            return;
        };
        assert!(first > self.meta.applied, "an entry that has been applied is never replaced");
        while self.last() >= first {
            self.bytes -= self.outline.pop_back().map_or(0, |(_, size)| size);
            self.tail.pop_back();
        }
        self.unwritten = self.unwritten.min(first);
        entries.into_iter().for_each(|entry| self.push(entry));
        self.sync();
    }

    fn push(&mut self, entry: Entry) {
        assert_eq!(entry.index, self.last() + 1, "a log has no gaps");
        self.bytes += size(&entry);
        self.outline.push_back((entry.term, size(&entry)));
        self.tail.push_back(entry);
    }

    /// Has this turn's write synced.
    pub fn sync(&mut self) {
        self.must_sync = true;
    }

    /// Has this turn trim the log, even if it writes nothing else.
    pub fn tidy(&mut self) {
        self.must_trim = true;
    }

    pub fn write(&mut self, write: Write) {
        self.writes.push(write);
    }

    pub fn apply(&mut self, index: u64, changes: Vec<RowChange>) {
        self.meta.applied = index;
        if changes.iter().any(|(key, _)| Keyspace::DELETED.has(key)) {
            self.meta.deleted_at = index;
        }
        self.writes.push(Write::Apply(index, changes));
    }

    /// Sums up rows as they are after all that has been applied, unless they are not of one moment.
    pub fn digest(&self, range: &Range) -> Result<Option<Digest>, Fault<D::Error>> {
        let is_replaced = self.writes.iter().any(|write| matches!(write, Write::Install(_)));
        let changes = self.writes.iter().flat_map(|write| match write {
            Write::Apply(_, changes) => &changes[..],
            _ => &[],
        });
        let is_whole = self.has_rows && self.meta.is_whole() && !is_replaced;
        is_whole.then(|| range.digest(&*self.disk, changes)).transpose()
    }

    /// Starts anew from the incoming rows, which have all transactions up to `base`.
    pub fn restart_from(&mut self, base: Base) {
        self.meta.trimmed = (base.index, base.term);
        (self.meta.applied, self.meta.members_since) = (base.index, base.index);
        self.meta.members = base.members;
        (self.outline, self.tail) = Default::default();
        (self.bytes, self.unwritten) = (0, base.index + 1);
    }

    /// Puts the incoming rows into service. Some may be as late as the index `latest`.
    pub fn install(&mut self, store: StoreId, latest: u64) {
        (self.has_rows, self.meta.whole_from) = (true, latest);
        self.writes.push(Write::Install(store));
        self.sync();
    }

    /// Ends a turn. Entries from `wanted_from` on are kept for other replicas, within a bound.
    pub fn flush(&mut self, wanted_from: u64) -> Result<(), Fault<D::Error>> {
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }
        let sync = mem::take(&mut self.must_sync) && self.has_rows;
        let trims = mem::take(&mut self.must_trim) && self.may_trim(wanted_from);
        if self.writes.is_empty() && !sync && !trims {
            return Ok(());
        }
        let mut writes = mem::take(&mut self.writes);
        if self.has_rows {
            self.trim(wanted_from);
            // An entry that is applied and trimmed in one turn, as on a lone node, is never written.
            let first = self.meta.trimmed.0 + 1;
            // Trimming goes first, so that new entries take the room of the old, which then need not
            // be zeroed.
            writes.push(Write::TrimLog { first, last: self.last() });
            let new = self.tail.iter().filter(|entry| entry.index >= self.unwritten.max(first));
            writes.extend(new.map(|entry| {
                let plain = encode(&PlainEntry::from(entry));
                Write::Entry(entry.index, Value::new(&entry_key(entry.index), plain))
            }));
            self.meta.syncs += u64::from(sync);
            writes.push(Write::Meta(Value::new(META_KEY, to_json(&self.meta).into_bytes())));
            self.unwritten = self.last() + 1;
            self.forget_applied();
        }
        self.disk.write(writes, sync)
    }

    fn may_trim(&self, wanted_from: u64) -> bool {
        let first = self.meta.trimmed.0 + 1;
        first <= self.meta.applied && (first < wanted_from || self.bytes > VAULT_LOG_BYTES)
    }

    fn trim(&mut self, wanted_from: u64) {
        while self.may_trim(wanted_from)
            && let Some((term, size)) = self.outline.pop_front()
        {
            self.bytes -= size;
            self.meta.trimmed = (self.meta.trimmed.0 + 1, term);
        }
    }

    fn forget_applied(&mut self) {
        while self.tail.front().is_some_and(|entry| entry.index <= self.meta.applied) {
            self.tail.pop_front();
        }
    }

    fn read(&self, index: u64) -> Result<Option<Entry>, Fault<D::Error>> {
        self.disk.entry(index)?.map(|value| read_entry(index, value)).transpose()
    }

    fn get(&self, index: u64) -> Result<Entry, Fault<D::Error>> {
        let found = self.unapplied(index).cloned().map(Ok).or_else(|| self.read(index).transpose());
        found.unwrap_or_else(|| Err(Fault::Damaged(format!("the log lacks its entry {index}"))))
    }
}

fn read_entry<E>(index: u64, value: Value) -> Result<Entry, Fault<E>> {
    let entry = decode::<PlainEntry>(&value.checked(&entry_key(index))?);
    Ok(entry.ok_or_else(|| unreadable(index))?.into())
}

pub(super) fn unreadable<E>(index: u64) -> Fault<E> {
    Fault::Damaged(format!("{} makes no sense", entry_key(index)))
}

fn size(entry: &Entry) -> usize {
    OVERHEAD_BYTES + entry.data.len()
}

fn entry_key(index: u64) -> String {
    format!("the log's entry {index}")
}

impl<D: Disk> raft::Storage for Log<D> {
    fn initial_state(&self) -> raft::Result<RaftState> {
        let ReplicaMeta { term, vote, applied, .. } = self.meta;
        let hard_state = HardState { term, vote, commit: applied, ..HardState::default() };
        Ok(RaftState::new(hard_state, self.meta.members.conf_state()))
    }

    fn entries(
        &self,
        low: u64,
        high: u64,
        max_size: impl Into<Option<u64>>,
        _: GetEntriesContext,
    ) -> raft::Result<Vec<Entry>> {
        if low <= self.meta.trimmed.0 {
            return Err(StorageError::Compacted.into());
        }
        let (mut entries, mut room) = (Vec::new(), max_size.into().unwrap_or(u64::MAX));
        for index in low..high {
            let entry = self.get(index).map_err(|fault| {
                self.fault.replace(Some(fault));
                StorageError::LogTemporarilyUnavailable
            })?;
            room = room.saturating_sub(entry.data.len() as u64);
            entries.push(entry);
            if room == 0 {
                break;
            }
        }
        Ok(entries)
    }

    fn term(&self, index: u64) -> raft::Result<u64> {
        match index.checked_sub(self.meta.trimmed.0) {
            None => Err(StorageError::Compacted.into()),
            Some(0) => Ok(self.meta.trimmed.1),
            Some(later) => {
                let (term, _) =
                    self.outline.get(later as usize - 1).ok_or(StorageError::Unavailable)?;
                Ok(*term)
            }
        }
    }

    fn first_index(&self) -> raft::Result<u64> {
        Ok(self.meta.trimmed.0 + 1)
    }

    fn last_index(&self) -> raft::Result<u64> {
        Ok(self.last())
    }

    /// A snapshot only says where in the log to start: the receiver fetches the rows itself.
    fn snapshot(&self, _: u64, _: u64) -> raft::Result<Snapshot> {
        let (index, members) = (self.meta.applied, self.meta.members.clone());
        Ok(Base { index, term: self.term(index)?, members }.into())
    }
}
