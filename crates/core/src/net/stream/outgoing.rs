//! The packets that wait on the lanes, and the choice of what goes next.
//!
//! Packets are cut into segments only as the path has room, so that a late small packet is behind no
//! more than what is in flight. The receiver takes segments in the order in which they were cut.

use std::collections::VecDeque;

use crate::wire::put_frame;
use bytes::{Bytes, BytesMut};

use super::lane::{Lane, Lifetime, Order, PerLane};
use super::window::LARGEST_SEGMENT_BYTES;

/// While the control lane holds no more than this, the packets of idle lanes travel on it too. So
/// ordinary traffic shares segments, and arrives in the order in which it was sent.
const SHARED_BYTES: usize = 8 << 10;
/// What counts as a small packet on a lane with [`Order::Loose`].
const SMALL_BYTES: usize = 2 << 10;
/// A lane keeps no larger buffer for its next packets.
const KEPT_BYTES: usize = 2 * LARGEST_SEGMENT_BYTES;
/// Keeps the division of bytes by a lane's share exact enough.
const TURN_SCALE: u64 = 1 << 10;

/// A piece of one lane.
#[derive(Debug, Clone)]
pub(super) struct Segment {
    pub lane: Lane,
    /// The segment's place in its lane. An index is skipped where packets have been dropped.
    pub index: u64,
    pub bytes: Bytes,
    /// More was waiting on the lane behind it.
    pub more: bool,
}

/// Whole packets, but for what has been cut off the front.
#[derive(Debug)]
struct Batch {
    bytes: Bytes,
    /// The batch waits until each lane has sent this many bytes.
    after: PerLane<u64>,
}

#[derive(Debug, Default)]
struct Queue {
    sealed: VecDeque<Batch>,
    /// The newest packets, and what they wait for.
    open: BytesMut,
    open_after: PerLane<u64>,
    /// All the bytes that have been queued, and those of them that have left.
    pushed: u64,
    sent: u64,
    next_index: u64,
    /// When the lane's next turn is, in bytes weighted by the lane's share.
    turn: u64,
}

impl Queue {
    fn len(&self) -> usize {
        (self.pushed - self.sent) as usize
    }

    fn seal(&mut self) {
        let packets = match self.open.len() {
            0 => return,
            1..=KEPT_BYTES => self.open.split(),
            _ => std::mem::take(&mut self.open),
        };
        let after = std::mem::take(&mut self.open_after);
        self.sealed.push_back(Batch { bytes: packets.freeze(), after });
    }
}

#[derive(Debug, Default)]
pub(super) struct Outgoing {
    queues: PerLane<Queue>,
    /// The turn of the last segment.
    turn: u64,
}

impl Outgoing {
    pub(super) fn push(&mut self, lane: Lane, packet: &[&[u8]]) {
        let lane = self.route(lane, packet.iter().map(|part| part.len()).sum());
        let control = self.queues[Lane::Control].pushed;
        let queue = &mut self.queues[lane];
        if lane.order() != Order::Apart {
            queue.open_after[Lane::Control] = control;
        }
        let before = queue.open.len();
        put_frame(&mut queue.open, packet);
        queue.pushed += (queue.open.len() - before) as u64;
        if queue.open.len() >= LARGEST_SEGMENT_BYTES {
            queue.seal();
        }
    }

    /// The lane on which a packet that is meant for `lane` travels.
    fn route(&self, lane: Lane, bytes: usize) -> Lane {
        let shares = || self.len(lane) == 0 && self.len(Lane::Control) + bytes <= SHARED_BYTES;
        match lane.order() {
            Order::Loose if bytes <= SMALL_BYTES => Lane::Control,
            Order::Loose | Order::Behind if shares() => Lane::Control,
            _ => lane,
        }
    }

    /// Makes the next control packet wait for all that is queued on the lanes which follow control.
    pub(super) fn fence(&mut self) {
        self.queues.iter_mut().for_each(|(_, queue)| queue.seal());
        self.queues[Lane::Control].open_after = PerLane::from_fn(|lane| match lane.order() {
            Order::Apart => 0,
            Order::Behind | Order::Loose => self.queues[lane].pushed,
        });
    }

    /// The bytes that wait on a lane.
    pub(super) fn len(&self, lane: Lane) -> usize {
        self.queues[lane].len()
    }

    /// Drops a lane's oldest packets until at most `limit` bytes are left.
    pub(super) fn shed(&mut self, lane: Lane, limit: usize) {
        let queue = &mut self.queues[lane];
        while queue.len() > limit
            && let Some(batch) = queue.sealed.pop_front()
        {
            queue.sent += batch.bytes.len() as u64;
            queue.next_index += 1;
        }
    }

    pub(super) fn clear(&mut self, lifetime: Lifetime) {
        let ended = self.queues.iter_mut().filter(|(lane, _)| lane.lifetime() == lifetime);
        ended.for_each(|(_, queue)| *queue = Queue::default());
    }

    /// The next segment, of about `size` bytes at most, from a lane that is not `held`.
    pub(super) fn cut(&mut self, size: usize, held: &[Lane]) -> Option<Segment> {
        for (_, queue) in self.queues.iter_mut().filter(|(_, queue)| queue.sealed.is_empty()) {
            queue.seal();
        }
        let is_due = |batch: &Batch| batch.after.iter().all(|(on, at)| self.queues[on].sent >= *at);
        let ready = self.queues.iter().filter(|(lane, queue)| {
            queue.sealed.front().is_some_and(is_due) && !held.contains(lane)
        });
        let (lane, _) = ready.min_by_key(|(_, queue)| queue.turn.max(self.turn))?;
        let queue = &mut self.queues[lane];
        let batch = queue.sealed.front_mut()?;
        // A small rest is not worth a header of its own.
        let bytes = if batch.bytes.len() > size + size / 4 {
            batch.bytes.split_to(size)
        } else {
            queue.sealed.pop_front()?.bytes
        };
        self.turn = queue.turn.max(self.turn);
        queue.turn = self.turn + bytes.len() as u64 * TURN_SCALE / lane.share();
        queue.sent += bytes.len() as u64;
        queue.next_index += 1;
        Some(Segment { lane, index: queue.next_index - 1, bytes, more: queue.len() > 0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::stream::incoming::Incoming;

    const LARGE: usize = 200_000;

    fn queued(packets: &[(Lane, usize)]) -> Outgoing {
        let mut outgoing = Outgoing::default();
        packets.iter().for_each(|(lane, length)| outgoing.push(*lane, &[&vec![b'x'; *length]]));
        outgoing
    }

    /// The lengths of the packets, in the order in which they arrive.
    fn carry(outgoing: &mut Outgoing, incoming: &mut Incoming) -> Vec<usize> {
        let mut lengths = Vec::new();
        while let Some(segment) = outgoing.cut(4096, &[]) {
            lengths.extend(incoming.take(segment).unwrap().packets.iter().map(<[u8]>::len));
        }
        lengths
    }

    fn arrivals(mut outgoing: Outgoing) -> Vec<usize> {
        carry(&mut outgoing, &mut Incoming::default())
    }

    #[test]
    fn a_large_packet_holds_up_only_its_own_lane() {
        let lanes =
            [(Lane::Records, LARGE), (Lane::Records, 1), (Lane::Control, 2), (Lane::Chat, 3)];
        assert_eq!(arrivals(queued(&lanes)), [2, 3, LARGE, 1]);
    }

    #[test]
    fn a_small_call_passes_a_large_one() {
        assert_eq!(arrivals(queued(&[(Lane::Calls, LARGE), (Lane::Calls, 1)])), [1, LARGE]);
    }

    #[test]
    fn a_record_never_passes_an_earlier_control_packet() {
        assert_eq!(arrivals(queued(&[(Lane::Control, LARGE), (Lane::Records, 1)])), [LARGE, 1]);
    }

    #[test]
    fn nothing_but_chat_passes_a_fence() {
        let mut outgoing = queued(&[(Lane::Mail, LARGE)]);
        outgoing.fence();
        for (lane, length) in [(Lane::Control, 1), (Lane::Records, 9000), (Lane::Chat, 3)] {
            outgoing.push(lane, &[&vec![b'x'; length]]);
        }
        assert_eq!(arrivals(outgoing), [3, LARGE, 1, 9000]);
    }

    #[test]
    fn a_busy_lane_starves_no_other() {
        let lanes = [(Lane::Mail, 20_000), (Lane::Control, 4 << 20)];
        assert_eq!(arrivals(queued(&lanes)), [20_000, 4 << 20]);
    }

    #[test]
    fn shedding_in_the_middle_of_a_packet_loses_it_whole() {
        let (mut outgoing, mut incoming) = (queued(&[(Lane::Chat, LARGE)]), Incoming::default());
        assert!(!incoming.take(outgoing.cut(4096, &[]).unwrap()).unwrap().gap);
        outgoing.push(Lane::Chat, &[b"after"]);
        outgoing.shed(Lane::Chat, LARGE / 2);
        let delivery = incoming.take(outgoing.cut(4096, &[]).unwrap()).unwrap();
        assert!(delivery.gap);
        assert_eq!(Vec::from_iter(delivery.packets.iter()), [b"after"]);
    }
}
