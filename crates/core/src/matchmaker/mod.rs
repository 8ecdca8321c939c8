//! The matchmaker: parties queue on any node, and meet in one new instance.
//!
//! A party's *origin*, the node with the connection that joined, is its one writer. The *maker*, the
//! node that has had queues for longest, holds copies of all parties and proposes matches. An
//! instance starts only once every origin has agreed, and a party that has agreed never goes to
//! another maker. So nothing need be stored or voted on, and no party is matched twice whoever dies.

mod cancelling;
pub mod cupid;
mod late;
mod maker;
mod matched;
mod parties;
mod protocol;

use std::collections::BTreeMap;
use std::time::Duration;

use self::cancelling::Cancelling;
use self::cupid::Lobbies;
use self::late::OpenMatches;
use self::maker::Maker;
use self::matched::Matched;
use self::parties::Parties;
pub(super) use self::protocol::Packet;
use self::protocol::{Load, Queues};
use super::control::Control;
use super::instances::{Order, Placed, Waiter};
use super::stored::Serial;
use super::timers::Timer;
use super::{ConnId, Node};
use crate::model::limits::MATCH_PLAYERS;
use crate::model::{Moment, NodeName, PlayerId, Queue, QueueName, TemplateName};
use crate::wire::matchmaker::QueueStatus;
use crate::wire::{Code, Failure};

/// A round waits this long for more changes to share it, and longer by each party that it must look
/// at. So rounds take a small part of the node's time, however long the queues.
const ROUND_PAUSE: Duration = Duration::from_millis(2);
const ROUND_PAUSE_A_PARTY: Duration = Duration::from_micros(10);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Alarm {
    /// Make the matches that can be made.
    Round,
    /// A party has waited for its queue's `timeout`.
    Party(Serial),
    /// Look whether a match's world is known here yet.
    Announce(Serial),
}

/// Whose instance is being started.
#[derive(Debug, Clone, Copy)]
pub(super) enum Starting {
    Match(Serial),
    Room(Serial),
}

#[derive(Debug, Default)]
pub(super) struct Matchmaker {
    /// Of each member that has any.
    queues: BTreeMap<NodeName, Queues>,
    /// What each member, as a maker, last said that it holds.
    loads: BTreeMap<NodeName, Vec<Load>>,
    /// What this node last said of both.
    told_queues: Queues,
    told_loads: Vec<Load>,
    round_at: Option<Moment>,
    parties: Parties,
    maker: Maker,
    open: OpenMatches,
    matched: Matched,
    cancelling: BTreeMap<Serial, Cancelling>,
    lobbies: Lobbies,
}

impl Matchmaker {
    fn all_queues(&self) -> impl DoubleEndedIterator<Item = &Queue> {
        self.queues.values().flat_map(|queues| &queues.all)
    }

    /// Where files disagree, that of the first node by name counts.
    fn queue(&self, name: &QueueName) -> Result<&Queue, Failure> {
        self.all_queues().find(|queue| queue.name == *name).ok_or_else(|| {
            let message =
                format!("no reachable node has a [[queue]] named {name} in its peers.toml");
            Code::NoSuchQueue.because(message)
        })
    }

    /// A node that comes back does not take over, for it knows nothing of the matches under way.
    fn maker_node(&self) -> Option<&NodeName> {
        self.queues.iter().min_by_key(|(_, queues)| queues.since).map(|(node, _)| node)
    }
}

impl Node {
    pub(super) fn handle_match_packet(&mut self, from: &NodeName, packet: Packet) {
        match packet {
            Packet::Queues(queues) => self.handle_queues(from, queues),
            Packet::Loads(loads) => drop(self.matchmaker.loads.insert(from.clone(), loads)),
            Packet::Join(party, entry) => self.admit_party((from.clone(), party), entry),
            Packet::Leave(party) => self.release_party(&(from.clone(), party)),
            Packet::Agree { party, draft } => self.handle_agreed(&(from.clone(), party), draft),
            Packet::Admitted(party) => self.handle_admitted(party),
            Packet::Picked { party, draft } => self.handle_picked(from, party, draft),
            Packet::Returned(party) => self.handle_returned(party),
            Packet::Failed(party, failure) => self.fail_party(party, failure),
            Packet::Formed(formed) => self.handle_formed(formed),
            Packet::Invite { draft, party, world, players } => {
                let is_allowed = self.invite(&world, players);
                self.send_match(from, Packet::Invited { draft, party, is_allowed });
            }
            Packet::Invited { draft, party, is_allowed } => {
                self.handle_invited(draft, party, is_allowed);
            }
            Packet::Cancel(serial, d) => self.handle_cancel(from, serial, &d),
            Packet::Cancelled(serial, outcome) => self.handle_cancelled(from, serial, outcome),
        }
    }

    pub(super) fn wake_matchmaker(&mut self, alarm: Alarm) {
        match alarm {
            Alarm::Round => self.play_round(),
            Alarm::Party(party) => self.review_party(party),
            Alarm::Announce(serial) => self.announce_match(serial),
        }
    }

    /// The part of a session's snapshot that is the matchmaker's.
    pub(super) fn tell_queues(&mut self, to: &NodeName) {
        let Matchmaker { told_queues, told_loads, .. } = &self.matchmaker;
        let (queues, loads) = (told_queues.clone(), told_loads.clone());
        if !queues.all.is_empty() {
            self.send_match(to, Packet::Queues(queues));
        }
        if !loads.is_empty() {
            self.send_match(to, Packet::Loads(loads));
        }
    }

    /// Takes in the settings, at the start and after a reload.
    pub(super) fn review_queues(&mut self) {
        let told = &mut self.matchmaker.told_queues;
        if told.all != self.settings.queues {
            let since = if told.all.is_empty() { self.now.wall } else { told.since };
            let queues = Queues { since, all: self.settings.queues.clone() };
            told.clone_from(&queues);
            self.send_to_peers(&Control::Match(Packet::Queues(queues.clone())));
            self.handle_queues(&self.name(), queues);
        }
    }

    /// The session with `node` has ended.
    pub(super) fn lose_queues(&mut self, node: &NodeName) {
        self.matchmaker.loads.remove(node);
        self.release_parties_of(node);
        self.close_matches_on(node);
        self.fail_parties_picked_by(node);
        for serial in Vec::from_iter(self.matchmaker.cancelling.keys().copied()) {
            self.handle_cancelled(node, serial, None);
        }
        self.handle_queues(node, Queues::default());
    }

    pub(super) fn abandon_matches(&mut self, conn: ConnId) {
        self.matchmaker.cancelling.retain(|_, cancelling| cancelling.caller.conn != conn);
        self.abandon_parties(conn);
    }

    pub(super) fn handle_match_started(
        &mut self,
        what: Starting,
        outcome: Result<Placed, Failure>,
    ) {
        match &outcome {
            Ok(_) => self.counters.matches += 1,
            Err(_) => self.counters.failed_matches += 1,
        }
        match what {
            Starting::Match(draft) => self.finish_draft(draft, outcome),
            Starting::Room(room) => self.open_room(room, outcome),
        }
    }

    pub(super) fn queue_statuses(&self) -> Vec<QueueStatus> {
        let matchmaker = &self.matchmaker;
        let Some(node) = matchmaker.maker_node() else {
            return Vec::new();
        };
        let own = matchmaker.maker.loads();
        let last_first = matchmaker.all_queues().rev();
        let queues = BTreeMap::from_iter(last_first.map(|queue| (&queue.name, queue)));
        let status = |queue: &Queue| {
            let loads = matchmaker.loads.values().flatten().chain(&own);
            let loads = loads.filter(|load| load.queue == queue.name);
            QueueStatus {
                queue: queue.name.clone(),
                template: queue.template.clone(),
                node: node.clone(),
                waiting: loads.clone().map(|load| load.waiting).fold(0, usize::saturating_add),
                starting: loads.map(|load| load.starting).fold(0, usize::saturating_add),
                polling: matchmaker.lobbies.polling(&queue.name),
            }
        };
        queues.into_values().map(status).collect()
    }

    /// What needs the operator, each with its remedy.
    pub(super) fn queue_worries(&self) -> Vec<String> {
        let mut worries = self.matchmaker.lobbies.troubles.clone();
        for (node, queues) in &self.matchmaker.queues {
            let is_overruled = |queue: &&Queue| self.matchmaker.queue(&queue.name) != Ok(queue);
            worries.extend(queues.all.iter().filter(is_overruled).map(|Queue { name, .. }| {
                format!("the queue {name} has other settings on {node}; make the files agree")
            }));
        }
        worries
    }

    fn handle_queues(&mut self, from: &NodeName, mut queues: Queues) {
        // A later release may allow larger matches, for which this node has no room.
        queues.all.retain(|queue| queue.rules.max <= MATCH_PLAYERS);
        if !queues.all.is_empty() {
            self.matchmaker.queues.insert(from.clone(), queues);
        } else if self.matchmaker.queues.remove(from).is_none() {
            return;
        }
        self.review_parties();
        self.plan_round();
    }

    fn plan_round(&mut self) {
        self.plan_round_in(Duration::ZERO);
    }

    fn plan_round_in(&mut self, time: Duration) {
        let parties = self.matchmaker.maker.len() + self.matchmaker.lobbies.len();
        let at = self.now.mono + time.max(ROUND_PAUSE + ROUND_PAUSE_A_PARTY * parties as u32);
        if self.matchmaker.round_at.is_none_or(|planned| at < planned) {
            self.matchmaker.round_at = Some(at);
            self.timers.set(Timer::Matchmaker(Alarm::Round), at);
        }
    }

    fn play_round(&mut self) {
        self.matchmaker.round_at = None;
        self.close_late_joining();
        self.draft_matches();
        self.fill_rooms();
        let loads = self.matchmaker.maker.loads();
        if self.matchmaker.told_loads != loads {
            self.matchmaker.told_loads.clone_from(&loads);
            self.send_to_peers(&Control::Match(Packet::Loads(loads)));
        }
    }

    /// Ends in [`Self::handle_match_started`]. It gives no `params`, so a warm instance will do.
    fn start_match(
        &mut self,
        what: Starting,
        template: Result<TemplateName, Failure>,
        players: Vec<PlayerId>,
    ) {
        let key = format!("match-{}", hex::encode(self.random::<8>()));
        let started = template.and_then(|template| {
            let order = Order {
                template,
                key: key.parse().expect("it is short, and not empty"),
                allow: Some(players.into_iter().collect()),
                params: None,
                here: matches!(what, Starting::Room(_)),
            };
            self.start_instance(order, Waiter::Match(what))
        });
        if let Err(failure) = started {
            self.handle_match_started(what, Err(failure));
        }
    }

    fn send_match(&mut self, to: &NodeName, packet: Packet) {
        self.send(to, Control::Match(packet));
    }
}
