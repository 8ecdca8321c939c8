//! The segments that have been sent and not acknowledged.
//!
//! Links lose nothing while they last, so no timer resends: on a slow path that would only put a
//! second copy behind the first. Segments go again when the route changes, or when the receiver
//! says that it has missed one.

use std::collections::VecDeque;

use super::lane::Lifetime;
use super::outgoing::Segment;

/// What a segment costs on the path beside its bytes.
const HEADER_BYTES: usize = 256;

#[derive(Debug)]
pub(super) struct Sent {
    pub segment: Segment,
    /// The bytes that were in flight when it left.
    pub ahead: usize,
}

impl Sent {
    pub(super) fn size(&self) -> usize {
        self.segment.bytes.len() + HEADER_BYTES
    }
}

#[derive(Debug, Default)]
pub(super) struct Flight {
    /// Segments are numbered from 0 in each session. The first of `unacknowledged` has this number.
    floor: u64,
    unacknowledged: VecDeque<Sent>,
    /// How many of them have been sent in this round, and their size.
    sent: usize,
    bytes: usize,
    /// Counts the rewinds.
    round: u64,
}

impl Flight {
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn round(&self) -> u64 {
        self.round
    }

    /// The number of the segment that goes next.
    pub(super) fn next_number(&self) -> u64 {
        self.floor + self.sent as u64
    }

    /// The next segment to send: one that must go again, or else a `fresh` one.
    pub(super) fn send(&mut self, fresh: impl FnOnce() -> Option<Segment>) -> Option<Segment> {
        if self.sent == self.unacknowledged.len() {
            self.unacknowledged.push_back(Sent { segment: fresh()?, ahead: 0 });
        }
        let next = &mut self.unacknowledged[self.sent];
        self.sent += 1;
        next.ahead = self.bytes;
        self.bytes += next.size();
        Some(next.segment.clone())
    }

    /// Takes out the oldest segment, if the receiver is past it.
    pub(super) fn pop_before(&mut self, expected: u64) -> Option<Sent> {
        if self.floor >= expected {
            return None;
        }
        let oldest = self.unacknowledged.pop_front()?;
        self.floor += 1;
        if self.sent > 0 {
            self.sent -= 1;
            self.bytes -= oldest.size();
        }
        Some(oldest)
    }

    /// Goes back to the oldest segment, and says whether any had been sent.
    pub(super) fn rewind(&mut self) -> bool {
        (self.round, self.bytes) = (self.round + 1, 0);
        std::mem::take(&mut self.sent) > 0
    }

    /// Keeps for the next session what outlives this one.
    pub(super) fn end_session(&mut self) {
        let mut unacknowledged = std::mem::take(&mut self.unacknowledged);
        unacknowledged.retain(|sent| sent.segment.lane.lifetime() == Lifetime::Boot);
        *self = Self { unacknowledged, ..Self::default() };
    }
}
