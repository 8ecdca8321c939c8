//! The reference model. It sees each request as a zone sends it, each commit as it becomes durable
//! and each packet at the moment that a node lets it go, and panics when a promise is broken.
//!
//! It knows nothing of a node's memory or of the peer protocol. A message starts with the name of
//! the check that fired.

mod causes;
mod census;
mod chat;
mod events;
mod goods;
mod ledger;
mod replies;
mod request;
mod writes;

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use zonemesh_proto::model::TicketHash;

pub use self::census::{Holder, Spot};
pub use self::chat::Listener;
use self::goods::Goods;
pub use self::goods::Note;
use self::ledger::Account;
pub use self::request::{Attempt, COMMANDS, Intent, Member, Request};
use crate::agenda::Ms;
use crate::net::Socket;
use crate::packet::State;
use crate::plan::Plan;
use crate::tally::Tally;

pub struct Model {
    pub plan: Rc<Plan>,
    pub now: Ms,
    pub tally: Tally,
    pub requests: Vec<Request>,
    /// By player.
    pub accounts: Vec<Account>,
    /// A store has gone back where nothing could stop the damage. Only its stopping is checked.
    pub records_void: bool,
    pub vault: VaultFate,
    pub goods: Goods,
    /// For the trace: who has changed place on the disks.
    pub moves: Vec<(usize, Holder)>,
    /// By the node's end.
    conns: BTreeMap<Socket, Conn>,
    nodes: Vec<NodeFacts>,
    /// By player and epoch.
    tenures: BTreeMap<(usize, u64), Tenure>,
    seats: BTreeMap<TicketHash, Seat>,
    /// By host and world: when its zone has been away for too long to keep its players.
    forfeits: BTreeMap<(usize, usize), Ms>,
    /// The times for which a host's node took no turn, where that was long enough to notice.
    pauses: Vec<(usize, Range<Ms>)>,
    pub has_followed_a_jump: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VaultFate {
    Intact,
    Wiped,
    Adopted,
}

/// A zone's connection, as its node has it.
struct Conn {
    zone: usize,
    host: usize,
    /// Its node may still send it the replies that wait for a commit, until `closed_at`.
    ending_at: Option<Ms>,
    closed_at: Option<Ms>,
    worlds: Vec<usize>,
    /// The players and epochs that a reply has given it.
    given: Vec<(usize, u64)>,
}

#[derive(Clone, Default)]
struct NodeFacts {
    booted_at: Ms,
    store_lost_at: Option<Ms>,
    /// The highest `seq` given out, and what that was when this process started.
    seq: u64,
    seq_at_boot: u64,
}

/// A player's stay in a world, from the commit that began it.
struct Tenure {
    host: usize,
    world: usize,
    /// The run that had the world, if it has a name.
    run: Option<usize>,
    first_state: Option<State>,
    /// It is the first stay since a forced login, so its zone must be told.
    recovered: bool,
    /// The run that was told that it has the player.
    told: Option<usize>,
    /// When its zone was last told to evict the player.
    evicted_at: Option<Ms>,
    /// The number of the last letter that its zone was told of.
    last_mail: Option<u64>,
}

/// What a ticket is good for, from the commit that made it so.
struct Seat {
    player: usize,
    world: usize,
    /// `None` for a guest.
    epoch: Option<u64>,
    /// The handoff or the `ticket-issue`.
    request: usize,
    claimed_by: Option<usize>,
}

impl Model {
    pub fn new(plan: Rc<Plan>) -> Self {
        Self {
            now: 0,
            tally: Tally::default(),
            requests: Vec::new(),
            accounts: (0..plan.players).map(|_| Account::default()).collect(),
            records_void: false,
            vault: VaultFate::Intact,
            goods: Goods::default(),
            moves: Vec::new(),
            conns: BTreeMap::new(),
            nodes: vec![NodeFacts::default(); plan.hosts.len()],
            tenures: BTreeMap::new(),
            seats: BTreeMap::new(),
            forfeits: BTreeMap::new(),
            pauses: Vec::new(),
            has_followed_a_jump: false,
            plan,
        }
    }

    pub fn booted(&mut self, host: usize) {
        let node = &mut self.nodes[host];
        node.booted_at = self.now;
        node.seq_at_boot = node.seq;
        for world in 0..self.plan.worlds {
            self.forfeits.insert((host, world), self.now + self.plan.resume);
        }
    }

    pub fn logged(&mut self, text: &str) {
        if text.starts_with("this node now follows the host's clock") {
            self.has_followed_a_jump = true;
            self.tally.add("followed jumps", 1);
        }
        self.tally.add("ignored jumps", text.starts_with("the host's clock has jumped").into());
    }

    pub fn booted_at(&self, host: usize) -> Ms {
        self.nodes[host].booted_at
    }

    pub fn connected(&mut self, socket: Socket, zone: usize) {
        let host = self.plan.zones[zone].host;
        let conn = Conn {
            zone,
            host,
            ending_at: None,
            closed_at: None,
            worlds: Vec::new(),
            given: Vec::new(),
        };
        self.conns.insert(socket, conn);
    }

    /// The node may know from now on that the connection is over.
    pub fn ending(&mut self, socket: Socket) {
        let Some(conn) = self.conns.get_mut(&socket) else {
            return;
        };
        conn.ending_at.get_or_insert(self.now);
        for &world in &self.plan.zones[conn.zone].worlds {
            self.forfeits.entry((conn.host, world)).or_insert(self.now + self.plan.resume);
        }
    }

    pub fn closed(&mut self, socket: Socket) {
        self.ending(socket);
        if let Some(conn) = self.conns.get_mut(&socket) {
            conn.closed_at = Some(self.now);
        }
    }

    /// A zone has written the request to the connection whose far end is `socket`.
    pub fn sent(&mut self, id: usize, socket: Socket) {
        let request = &mut self.requests[id];
        request.attempts.push(Attempt { socket, answered_at: None, failed: false });
        if request.intent == Intent::Adopt && self.vault == VaultFate::Wiped {
            self.adopted();
        }
    }

    /// A request that is still owed a reply.
    pub fn unanswered(&self) -> Option<usize> {
        let owed = |attempt: &Attempt| {
            attempt.answered_at.is_none() && self.conns[&attempt.socket].closed_at.is_none()
        };
        let waits = |request: &Request| !request.quiet && request.attempts.iter().any(owed);
        self.requests.iter().position(waits)
    }

    /// Whether the promises about records hold for this player.
    pub fn vouches_for(&self, player: usize) -> bool {
        !self.records_void && self.accounts.get(player).is_some_and(|account| !account.forgotten)
    }
}
