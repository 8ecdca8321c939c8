//! Connections, as TCP gives them: bytes arrive in order, late, in any pieces, or never again.
//!
//! The way from one host to another may have a [`Shape`]. All connections that go that way then share
//! its rate, and wait in one queue, which is as deep as the buffers of SSH and TCP are.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;

use crate::agenda::{Agenda, Event, Ms};
use crate::packet::Packet;
use crate::plan::Plan;
use crate::rng::Rng;

/// One end of a connection. The two ends have neighbouring numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Socket(pub usize);

impl Socket {
    pub fn far(self) -> Self {
        Self(self.0 ^ 1)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Party {
    Node(usize),
    Zone(usize),
}

pub enum Chunk {
    Bytes(Bytes),
    /// For a zone. The model has decoded it on its way out of the node, and once is enough.
    Packet(Box<Packet>),
    End,
}

pub struct End {
    pub owner: Party,
    pub open: bool,
    /// Nothing arrives here before this time.
    pub stalled_until: Ms,
    /// What the far end has written during a stall, and has not been told is sent.
    pub backlog: usize,
    paused: bool,
    /// The path is gone: whatever is written to this end is lost.
    severed: bool,
    planned: bool,
    incoming: VecDeque<(Ms, Chunk)>,
}

/// The rate and the delay of the way from one host to another.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub kbit_per_s: u64,
    pub delay: Ms,
    /// When it ends, and its queue empties at once.
    pub until: Ms,
}

impl Shape {
    /// What arrives at once: an IP packet, or a millisecond's worth of them.
    fn piece_bytes(self) -> usize {
        (self.kbit_per_s as usize / 8).max(1400)
    }

    fn micros_for(self, bytes: usize) -> u64 {
        (bytes as u64 * 8000).div_ceil(self.kbit_per_s)
    }

    /// The time in which a sender with no overhead gets `bytes` across.
    pub fn ideal_time(self, bytes: usize) -> Ms {
        self.micros_for(bytes) / 1000 + self.delay
    }
}

#[derive(Default)]
struct Way {
    shape: Option<Shape>,
    /// When its queue will be empty, in microseconds.
    free_at: u64,
    carried: usize,
}

pub struct Net {
    ways: BTreeMap<(usize, usize), Way>,
    ends: Vec<End>,
    /// Until when nothing gets from one host to another.
    blocked: BTreeMap<(usize, usize), Ms>,
    rng: Rng,
    latency: Ms,
    split_read: u64,
}

impl Net {
    pub fn new(plan: &Plan, rng: Rng) -> Self {
        Self {
            ways: BTreeMap::new(),
            ends: Vec::new(),
            blocked: BTreeMap::new(),
            rng,
            latency: plan.latency,
            split_read: plan.chances.split_read,
        }
    }

    /// Returns the end that `from` has.
    pub fn connect(&mut self, from: Party, to: Party) -> Socket {
        self.ends.extend([from, to].map(|owner| End {
            owner,
            open: true,
            stalled_until: 0,
            backlog: 0,
            paused: false,
            severed: false,
            planned: false,
            incoming: VecDeque::new(),
        }));
        Socket(self.ends.len() - 2)
    }

    pub fn end(&mut self, socket: Socket) -> &mut End {
        &mut self.ends[socket.0]
    }

    pub fn owner(&self, socket: Socket) -> Party {
        self.ends[socket.0].owner
    }

    /// Whether the connection is open, and no end is about to find out otherwise.
    pub fn is_whole(&self, socket: Socket) -> bool {
        [socket, socket.far()].iter().all(|end| self.ends[end.0].open && !self.ends[end.0].severed)
    }

    pub fn open_sockets(&self) -> impl Iterator<Item = Socket> {
        (0..self.ends.len()).filter(|&end| self.ends[end].open).map(Socket)
    }

    pub fn block(&mut self, from: usize, to: usize, until: Ms) {
        let blocked = self.blocked.entry((from, to)).or_default();
        *blocked = until.max(*blocked);
    }

    /// What was held back meanwhile still comes as late as it would have.
    pub fn unblock(&mut self) {
        self.blocked.clear();
    }

    pub fn shape(&mut self, from: usize, to: usize, shape: Shape) {
        self.ways.entry((from, to)).or_default().shape = Some(shape);
    }

    /// All the bytes that one host has sent to another.
    pub fn carried(&self, from: usize, to: usize) -> usize {
        self.ways.get(&(from, to)).map_or(0, |way| way.carried)
    }

    pub fn blocked_until(&self, from: usize, to: usize) -> Ms {
        self.blocked.get(&(from, to)).copied().unwrap_or(0)
    }

    /// The time before which nothing reaches `socket`.
    pub fn held_until(&self, socket: Socket) -> Ms {
        let stalled = self.ends[socket.0].stalled_until;
        match (self.owner(socket.far()), self.owner(socket)) {
            (Party::Node(from), Party::Node(to)) => stalled.max(self.blocked_until(from, to)),
            _ => stalled,
        }
    }

    pub fn send(&mut self, agenda: &mut Agenda, from: Socket, chunk: Chunk) {
        let to = from.far();
        let mut way = match (self.owner(from), self.owner(to)) {
            (Party::Node(from), Party::Node(to)) => Some(self.ways.entry((from, to)).or_default()),
            _ => None,
        };
        let due = agenda.now + self.rng.within(0..=if way.is_some() { self.latency } else { 2 });
        let end = &mut self.ends[to.0];
        if !end.open || end.severed {
            return;
        }
        if let (Some(way), Chunk::Bytes(bytes)) = (&mut way, &chunk) {
            way.carried += bytes.len();
        }
        let shaped = way.and_then(|way| {
            Some((way.shape.filter(|shape| agenda.now < shape.until)?, &mut way.free_at))
        });
        match (chunk, shaped) {
            (Chunk::Bytes(mut bytes), Some((shape, free_at))) => {
                while !bytes.is_empty() {
                    let piece = bytes.split_to(bytes.len().min(shape.piece_bytes()));
                    let left_at = (*free_at).max(agenda.now * 1000) + shape.micros_for(piece.len());
                    *free_at = left_at.min(shape.until.saturating_mul(1000));
                    let due = free_at.div_ceil(1000) + shape.delay;
                    end.incoming.push_back((due, Chunk::Bytes(piece)));
                }
            }
            (Chunk::Bytes(mut bytes), None)
                if bytes.len() > 1 && self.rng.percent(self.split_read) =>
            {
                let head = bytes.split_to(1 + self.rng.below(bytes.len() - 1));
                end.incoming.push_back((due, Chunk::Bytes(head)));
                end.incoming.push_back((due + self.rng.within(0..=3), Chunk::Bytes(bytes)));
            }
            (whole, _) => end.incoming.push_back((due, whole)),
        }
        self.plan_delivery(agenda, to);
    }

    /// The far end reads what is on its way, and then the end of the stream.
    pub fn close(&mut self, agenda: &mut Agenda, socket: Socket) {
        self.send(agenda, socket, Chunk::End);
        let end = self.end(socket);
        end.open = false;
        end.incoming = VecDeque::new();
    }

    /// Loses all that is on its way to `socket`. Its owner hears of it at `noticed`, or never.
    pub fn sever(&mut self, agenda: &mut Agenda, socket: Socket, noticed: Option<Ms>) {
        let end = self.end(socket);
        if end.open && !end.severed {
            end.severed = true;
            end.incoming = noticed.map(|time| (time, Chunk::End)).into_iter().collect();
            self.plan_delivery(agenda, socket);
        }
    }

    pub fn pause(&mut self, agenda: &mut Agenda, socket: Socket, paused: bool) {
        self.end(socket).paused = paused;
        self.plan_delivery(agenda, socket);
    }

    /// On [`Event::Deliver`], call this until it gives nothing.
    pub fn receive(&mut self, agenda: &mut Agenda, socket: Socket) -> Option<Chunk> {
        let held = self.held_until(socket) > agenda.now;
        let end = self.end(socket);
        let due = end.incoming.front().is_some_and(|(due, _)| *due <= agenda.now);
        if due && !held && !end.paused {
            return end.incoming.pop_front().map(|(_, chunk)| chunk);
        }
        end.planned = false;
        self.plan_delivery(agenda, socket);
        None
    }

    fn plan_delivery(&mut self, agenda: &mut Agenda, socket: Socket) {
        let end = &self.ends[socket.0];
        if let Some((due, _)) = end.incoming.front().filter(|_| !end.planned && !end.paused) {
            agenda.at(self.held_until(socket).max(*due), Event::Deliver(socket));
            self.end(socket).planned = true;
        }
    }
}
