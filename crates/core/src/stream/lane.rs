//! One direction of one lane: packets go in at one end, and come out at the other once and in
//! order, over a path that may drop, repeat and reorder.
//!
//! Packets are packed into numbered segments, and a large one is cut into several, so that neither
//! a heartbeat nor the other lane waits behind it. The receiver takes only the segment that it
//! expects; the sender goes back to the last acknowledgement when in doubt.

use std::collections::VecDeque;

use bytes::{Bytes, BytesMut};

use crate::model::Moment;
use crate::wire::{FrameCodec, FrameError, put_frame};

const SEGMENT_BYTES: usize = 30 << 10;

/// What a queued segment costs beside its bytes.
const OVERHEAD_BYTES: usize = 64;

#[derive(Debug)]
struct Segment {
    bytes: Bytes,
    /// It begins with a whole packet, so a receiver can start from it after a gap.
    aligned: bool,
}

impl Segment {
    fn size(&self) -> usize {
        self.bytes.len() + OVERHEAD_BYTES
    }
}

#[derive(Debug, Default)]
pub struct Sender {
    /// Packets that are in no segment yet.
    open: BytesMut,
    /// The segments that are not acknowledged; the first has the number `floor`.
    queue: VecDeque<Segment>,
    floor: u64,
    queued_bytes: usize,
    /// How many of `queue` have been sent since the last rewind.
    sent: usize,
    sent_bytes: usize,
    /// When something was last acknowledged, or the lane last had nothing to wait for.
    pub progress: Moment,
}

impl Sender {
    pub fn push(&mut self, now: Moment, packet: &[&[u8]]) {
        if self.backlog() == 0 {
            self.progress = now;
        }
        put_frame(&mut self.open, packet);
        if self.open.len() >= SEGMENT_BYTES {
            self.seal();
        }
    }

    fn seal(&mut self) {
        let mut rest = self.open.split().freeze();
        let mut aligned = true;
        while !rest.is_empty() {
            let whole = rest.len() <= 2 * SEGMENT_BYTES;
            let bytes = rest.split_to(if whole { rest.len() } else { SEGMENT_BYTES });
            let segment = Segment { bytes, aligned };
            self.queued_bytes += segment.size();
            self.queue.push_back(segment);
            aligned = false;
        }
    }

    /// The bytes that are not acknowledged yet.
    pub fn backlog(&self) -> usize {
        self.queued_bytes + self.open.len()
    }

    pub fn floor(&self) -> u64 {
        self.floor
    }

    pub fn is_waiting(&self) -> bool {
        self.sent > 0
    }

    /// The next segment and its number, if less than `window` bytes are in flight.
    pub fn poll_segment(&mut self, window: usize) -> Option<(u64, Bytes)> {
        if self.sent_bytes >= window {
            return None;
        }
        if self.sent == self.queue.len() && !self.open.is_empty() {
            self.seal();
        }
        let segment = self.queue.get(self.sent)?;
        let number = self.floor + self.sent as u64;
        self.sent += 1;
        self.sent_bytes += segment.size();
        Some((number, segment.bytes.clone()))
    }

    /// The receiver has every segment before `expected`.
    pub fn handle_ack(&mut self, now: Moment, expected: u64) {
        while self.floor < expected && self.pop() {
            self.progress = now;
        }
        if self.backlog() == 0 && self.open.capacity() > 4 * SEGMENT_BYTES {
            self.open = BytesMut::new();
        }
    }

    pub fn rewind(&mut self) {
        (self.sent, self.sent_bytes) = (0, 0);
    }

    /// Drops the oldest packets until at most `limit` bytes are left. The receiver sees the floor
    /// pass it, and so knows of the gap.
    pub fn shed(&mut self, limit: usize) {
        if self.backlog() > limit {
            let in_packet = |lane: &Self| lane.queue.front().is_some_and(|next| !next.aligned);
            while (self.backlog() > limit || in_packet(self)) && self.pop() {}
        }
    }

    fn pop(&mut self) -> bool {
        let Some(segment) = self.queue.pop_front() else {
            return false;
        };
        self.floor += 1;
        self.queued_bytes -= segment.size();
        if self.sent > 0 {
            self.sent -= 1;
            self.sent_bytes -= segment.size();
        }
        true
    }
}

#[derive(Debug, Default)]
pub struct Receiver {
    expected: u64,
    /// The start of a packet whose other segments are still to come.
    partial: BytesMut,
}

/// Whole packets, in order.
#[derive(Debug, Default)]
pub struct Packets(Bytes);

impl Receiver {
    /// No packet is larger: the largest are a party, a batch of copies and the list of sanctions.
    const CODEC: FrameCodec = FrameCodec::with_limit(16 << 20);

    pub fn expected(&self) -> u64 {
        self.expected
    }

    /// Skips to the sender's `floor`, and says whether that lost anything.
    pub fn skip_to(&mut self, floor: u64) -> bool {
        let lost = floor > self.expected;
        if lost {
            *self = Self { expected: floor, partial: BytesMut::new() };
        }
        lost
    }

    /// Takes a segment if it is the expected one, and gives the packets that it completes.
    pub fn handle_segment(&mut self, number: u64, bytes: Bytes) -> Result<Packets, FrameError> {
        if number != self.expected {
            return Ok(Packets::default());
        }
        self.expected = self.expected.saturating_add(1);
        if self.partial.is_empty() && Self::whole(&bytes)? == bytes.len() {
            return Ok(Packets(bytes));
        }
        self.partial.extend_from_slice(&bytes);
        let whole = Self::whole(&self.partial)?;
        let packets = self.partial.split_to(whole).freeze();
        if self.partial.is_empty() {
            self.partial = BytesMut::new();
        }
        Ok(Packets(packets))
    }

    /// How many of `bytes` are whole packets.
    fn whole(bytes: &[u8]) -> Result<usize, FrameError> {
        let mut whole = 0;
        while let Some((_, size)) = Self::CODEC.peek(&bytes[whole..])? {
            whole += size;
        }
        Ok(whole)
    }
}

impl Packets {
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        FrameCodec::split(&self.0).map(|(packet, _)| packet)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Moment = Moment(std::time::Duration::ZERO);

    /// Carries all that may be sent, and gives the length of each packet that arrives.
    fn carry(sender: &mut Sender, receiver: &mut Receiver) -> Vec<usize> {
        let mut lengths = Vec::new();
        while let Some((number, bytes)) = sender.poll_segment(usize::MAX) {
            let packets = receiver.handle_segment(number, bytes).unwrap();
            lengths.extend(packets.iter().map(<[u8]>::len));
        }
        lengths
    }

    #[test]
    fn a_resend_repeats_nothing() {
        let (mut sender, mut receiver) = (Sender::default(), Receiver::default());
        for length in [3, 200_000, 5] {
            sender.push(NOW, &[&vec![b'x'; length]]);
        }
        assert_eq!(carry(&mut sender, &mut receiver), [3, 200_000, 5]);
        sender.rewind();
        sender.push(NOW, &[b"last"]);
        assert_eq!(carry(&mut sender, &mut receiver), [4]);
        sender.handle_ack(NOW, receiver.expected());
        assert_eq!(sender.backlog(), 0);
    }

    #[test]
    fn shedding_in_the_middle_of_a_packet_loses_it_whole() {
        let (mut sender, mut receiver) = (Sender::default(), Receiver::default());
        sender.push(NOW, &[&vec![b'x'; 200_000]]);
        let (number, bytes) = sender.poll_segment(usize::MAX).unwrap();
        receiver.handle_segment(number, bytes).unwrap();
        sender.push(NOW, &[b"after"]);
        sender.shed(150_000);
        assert!(receiver.skip_to(sender.floor()));
        assert_eq!(carry(&mut sender, &mut receiver), [5]);
    }
}
