//! Fetching all of the vault's rows from the leader, a page at a time, beside live traffic.
//!
//! The rows change meanwhile, so the pages are of different moments, all at or after a base in the
//! log. An entry only sets and deletes rows, so replaying the log from that base makes them whole.
//! The replica's old rows and its vote stay in force until the last page has come.

use raft::eraftpb::Message;

use super::disk::{Disk, Fault, Value};
use super::lineage::Lineage;
use super::members::ReplicaId;
use super::packet::Packet;

/// A page ends with the row that takes it past this.
const PAGE_BYTES: usize = 512 << 10;
/// What a row is reckoned to take beside its key and its value.
const OVERHEAD_BYTES: usize = 32;
/// A question is lost only with a session or in an overload, so it is seldom repeated.
const PATIENCE_TICKS: u32 = 100;

#[derive(Debug)]
pub(super) struct Fetch {
    /// The leader, and its term.
    pub source: (ReplicaId, u64),
    pub base: u64,
    /// Raft's message that names the base. There is none when damaged rows are being replaced.
    pub offer: Option<Message>,
    /// The latest index that a page was of.
    pub latest: u64,
    /// Names the page that is awaited.
    serial: u64,
    after: String,
    ticks_left: u32,
}

impl Fetch {
    /// `serial` is random.
    pub fn new(source: (ReplicaId, u64), base: u64, offer: Option<Message>, serial: u64) -> Self {
        Self { source, base, offer, latest: base, serial, after: String::new(), ticks_left: 0 }
    }

    pub fn tick(&mut self) {
        self.ticks_left = self.ticks_left.saturating_sub(1);
    }

    pub fn ask_again(&mut self) {
        self.ticks_left = 0;
    }

    pub fn poll_question(&mut self, lineage: Lineage) -> Option<Packet> {
        (self.ticks_left == 0).then(|| {
            self.ticks_left = PATIENCE_TICKS;
            let (serial, base, after) = (self.serial, self.base, self.after.clone());
            Packet::Fetch { serial, lineage, base, after }
        })
    }

    /// Says whether this is the page that is awaited.
    pub fn accept(&mut self, serial: u64, at: u64, rows: &[(String, Value)]) -> bool {
        if serial != self.serial {
            return false;
        }
        (self.serial, self.latest) = (serial.wrapping_add(1), self.latest.max(at));
        if let Some((key, _)) = rows.last() {
            self.after.clone_from(key);
        }
        self.ask_again();
        true
    }
}

/// The leader's side. Damage is not passed on.
pub(super) fn page<D: Disk>(
    disk: &D,
    after: &str,
) -> Result<Vec<(String, Value)>, Fault<D::Error>> {
    let (mut rows, mut bytes) = (Vec::new(), 0);
    disk.scan("", after, &mut |key, value| {
        bytes += OVERHEAD_BYTES + key.len() + value.bytes.len();
        rows.push((key, value));
        bytes < PAGE_BYTES
    })?;
    rows.iter().try_for_each(|(key, value)| value.check(key))?;
    Ok(rows)
}
