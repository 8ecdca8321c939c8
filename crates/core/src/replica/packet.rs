//! What replicas say to each other, and the entries of their log.
//!
//! Raft's own types are mirrored here, so that no byte from a peer or a disk ever reaches the
//! protobuf parser that the `raft` crate brings along.

use raft::eraftpb::{Entry, EntryType, Message, MessageType, Snapshot, SnapshotMetadata};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::disk::Value;
use super::lineage::Lineage;
use super::members::Membership;
use super::peers::Hello;

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("these types know their lengths")
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Packet {
    /// Comes first, and again each second and at any change.
    Hello(Hello),
    /// The sender's replica is at work, and will be heard from again. Its node sends this for it.
    Busy,
    Raft(Header, PlainMessage),
    /// Asks for the next rows, from a replica that has all transactions up to `base`.
    Fetch {
        serial: u64,
        lineage: Lineage,
        base: u64,
        after: String,
    },
    /// The rows as they are at the index `at`. None at all means that there are no more.
    Rows {
        serial: u64,
        at: u64,
        rows: Vec<(String, Value)>,
    },
    /// For the leader: what the entry of that index asked for.
    Digest(u64, Digest),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Header {
    /// The sender's boot id, as in its `Hello`.
    pub boot: u64,
    /// How many writes the sender has synced.
    pub syncs: u64,
    /// From a leader: the first entry that some replica still lacks.
    pub wanted_from: u64,
}

/// Where a replica that fetches the rows goes on with the log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Base {
    pub index: u64,
    pub term: u64,
    pub members: Membership,
}

impl From<Base> for Snapshot {
    fn from(base: Base) -> Self {
        let (index, term) = (base.index, base.term);
        let mut metadata = SnapshotMetadata { index, term, ..SnapshotMetadata::default() };
        metadata.set_conf_state(base.members.conf_state());
        let mut snapshot = Self { data: encode(&base).into(), ..Self::default() };
        snapshot.set_metadata(metadata);
        snapshot
    }
}

impl Base {
    pub fn of(snapshot: &Snapshot) -> Option<Self> {
        decode(&snapshot.data)
    }
}

/// An entry's `context`, which says what its `data` is.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Content {
    /// A piece of a transaction's changes, which count only once the last piece is committed.
    Piece {
        is_last: bool,
    },
    Members(Membership),
    /// Asks for the digests of a [range](super::digest::Range) of rows.
    Digest,
}

/// An entry, as it is sent and stored.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct PlainEntry {
    index: u64,
    term: u64,
    changes_members: bool,
    #[serde(with = "serde_bytes")]
    context: Vec<u8>,
    #[serde(with = "serde_bytes")]
    data: Vec<u8>,
}

impl From<&Entry> for PlainEntry {
    fn from(entry: &Entry) -> Self {
        Self {
            index: entry.index,
            term: entry.term,
            changes_members: entry.entry_type != EntryType::EntryNormal,
            context: entry.context.to_vec(),
            data: entry.data.to_vec(),
        }
    }
}

impl From<PlainEntry> for Entry {
    fn from(PlainEntry { index, term, changes_members, context, data }: PlainEntry) -> Self {
        let entry_type =
            if changes_members { EntryType::EntryConfChangeV2 } else { EntryType::EntryNormal };
        let (context, data) = (context.into(), data.into());
        Self { index, term, entry_type, context, data, ..Self::default() }
    }
}

/// The kinds of message that pass between replicas. A follower forwards nothing.
const KINDS: [MessageType; 10] = [
    MessageType::MsgAppend,
    MessageType::MsgAppendResponse,
    MessageType::MsgHeartbeat,
    MessageType::MsgHeartbeatResponse,
    MessageType::MsgRequestPreVote,
    MessageType::MsgRequestPreVoteResponse,
    MessageType::MsgRequestVote,
    MessageType::MsgRequestVoteResponse,
    MessageType::MsgSnapshot,
    MessageType::MsgTimeoutNow,
];

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct PlainMessage {
    /// The place of the message's type in `KINDS`.
    kind: usize,
    from: u64,
    to: u64,
    term: u64,
    log_term: u64,
    index: u64,
    commit: u64,
    commit_term: u64,
    reject: bool,
    reject_hint: u64,
    context: Vec<u8>,
    entries: Vec<PlainEntry>,
    base: Option<Base>,
}

impl PlainMessage {
    pub fn of(message: &Message) -> Option<Self> {
        Some(Self {
            kind: KINDS.iter().position(|kind| *kind == message.msg_type)?,
            from: message.from,
            to: message.to,
            term: message.term,
            log_term: message.log_term,
            index: message.index,
            commit: message.commit,
            commit_term: message.commit_term,
            reject: message.reject,
            reject_hint: message.reject_hint,
            context: message.context.to_vec(),
            entries: message.entries.iter().map(Into::into).collect(),
            base: message.snapshot.as_ref().and_then(Base::of),
        })
    }

    /// `None` if it is no message that a replica sends.
    pub fn into_message(self) -> Option<Message> {
        let entries = Vec::from_iter(self.entries.into_iter().map(Entry::from));
        let is_in_place =
            |(entry, step): (&Entry, u64)| self.index.checked_add(step) == Some(entry.index);
        entries.iter().zip(1..).all(is_in_place).then_some(())?;
        Some(Message {
            msg_type: *KINDS.get(self.kind)?,
            from: self.from,
            to: self.to,
            term: self.term,
            log_term: self.log_term,
            index: self.index,
            commit: self.commit,
            commit_term: self.commit_term,
            reject: self.reject,
            reject_hint: self.reject_hint,
            context: self.context.into(),
            entries: entries.into(),
            snapshot: self.base.map(Into::into).into(),
            ..Message::default()
        })
    }
}
