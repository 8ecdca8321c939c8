//! Simulated time, and what is due. Events of the same millisecond run in the order of planning.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::net::Socket;

/// Milliseconds: since the start of the run, or a span of them.
pub type Ms = u64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    Boot {
        host: usize,
    },
    /// Void if the node has restarted since: `boot` counts its starts.
    Process {
        host: usize,
        boot: u32,
        what: Due,
    },
    Deliver(Socket),
    Turn {
        zone: usize,
    },
    /// Something is due among the game servers of a host.
    Servers {
        host: usize,
    },
    Fault,
    Disaster,
}

/// What a node's process waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Due {
    Wake,
    Synced,
    ReplicaSynced,
    /// The database has committed in this term.
    VaultSynced(Option<u64>),
    Lease,
    Dial {
        peer: usize,
    },
    Crash,
}

#[derive(Default)]
pub struct Agenda {
    pub now: Ms,
    planned: u64,
    events: BinaryHeap<Reverse<(Ms, u64, Event)>>,
}

impl Agenda {
    pub fn at(&mut self, time: Ms, event: Event) {
        self.planned += 1;
        self.events.push(Reverse((time.max(self.now), self.planned, event)));
    }

    pub fn after(&mut self, delay: Ms, event: Event) {
        self.at(self.now + delay, event);
    }

    /// Moves time on to the next event, or to `limit` if there is none by then.
    pub fn next(&mut self, limit: Ms) -> Option<Event> {
        match self.events.peek() {
            Some(&Reverse((time, _, event))) if time <= limit => {
                self.events.pop();
                self.now = time;
                Some(event)
            }
            _ => {
                self.now = self.now.max(limit);
                None
            }
        }
    }
}
