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
pub(crate) use self::protocol::Packet;
use self::protocol::{Load, Queues};
use crate::context::Context;
use crate::model::limits::MATCH_PLAYERS;
use crate::model::{Moment, NodeName, PlayerId, Queue, QueueName, TemplateName};
use crate::part::{Command, Ended, Networked, NodeEvent, Part, Timed, commands};
use crate::players::Players;
use crate::services::instances::{Instances, Order};
use crate::stored::Serial;
use crate::wire::matchmaker::{Cancelled, QueueStatus};
use crate::wire::{Code, Failure};
use crate::worlds::{Placed, Worlds};

/// A round waits this long for more changes to share it, and longer by each party that it must look
/// at. So rounds take a small part of the node's time, however long the queues.
const ROUND_PAUSE: Duration = Duration::from_millis(2);
const ROUND_PAUSE_A_PARTY: Duration = Duration::from_micros(10);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    /// Make the matches that can be made.
    Round,
    /// A party has waited for its queue's `timeout`.
    Party(Serial),
    /// Look whether a match's world is known here yet.
    Announce(Serial),
}

/// Whose instance is being started.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Starting {
    Match(Serial),
    Room(Serial),
}

#[derive(Debug, Default)]
pub(crate) struct Matchmaker {
    /// The queues of each member that has any.
    queues: BTreeMap<NodeName, Queues>,
    /// What each member, as a maker, last said that it holds.
    loads: BTreeMap<NodeName, Vec<Load>>,
    /// The queues and the loads that this node last told the others.
    told_queues: Queues,
    told_loads: Vec<Load>,
    round_at: Option<Moment>,
    parties: Parties,
    maker: Maker,
    open: OpenMatches,
    matched: Matched,
    cancelling: BTreeMap<Serial, Cancelling>,
    lobbies: Lobbies,
    /// The instances that have been ordered, by the serials of the orders.
    starting: BTreeMap<Serial, Starting>,
}

pub(crate) struct Uses<'a> {
    pub worlds: &'a Worlds,
    pub players: &'a Players,
    pub instances: &'a mut Instances,
}

impl Part for Matchmaker {
    type Uses<'a> = Uses<'a>;

    const COMMANDS: &'static [Command<Self>] = commands! {
        "match-join" => match_join [waits],
        "match-cancel" => match_cancel [once, waits] -> Cancelled,
    };

    fn clean_up(&mut self, cx: &mut Context, _: &mut Uses, ended: &Ended) {
        match ended {
            Ended::Conn(conn, _) => self.abandon_parties(cx, *conn),
            Ended::Session(node) => self.lose_queues(cx, node),
            Ended::Request(request) => drop(self.cancelling.remove(request)),
        }
    }

    fn on_event(&mut self, cx: &mut Context, uses: &mut Uses, event: &NodeEvent) {
        match event {
            NodeEvent::Started | NodeEvent::Reloaded => self.review_queues(cx),
            NodeEvent::Beat => self.expire_matches(cx),
            NodeEvent::SessionOpened(node) if *node != cx.settings.name => {
                self.tell_queues(cx, node)
            }
            NodeEvent::PlayerSeen { player, world } => self.note_arrival(player, world),
            NodeEvent::InstanceStarted(order, outcome) => {
                self.handle_match_started(cx, uses, *order, outcome.clone())
            }
            _ => {}
        }
    }
}

impl Timed<Timer> for Matchmaker {
    fn on_timer(&mut self, cx: &mut Context, uses: &mut Uses, timer: Timer) {
        match timer {
            Timer::Round => self.play_round(cx, uses),
            Timer::Party(party) => self.review_party(cx, party),
            Timer::Announce(serial) => self.announce_match(cx, uses, serial),
        }
    }
}

impl Networked<Packet> for Matchmaker {
    fn on_packet(&mut self, cx: &mut Context, uses: &mut Uses, from: &NodeName, packet: Packet) {
        match packet {
            Packet::Queues(queues) => self.handle_queues(cx, from, queues),
            Packet::Loads(loads) => drop(self.loads.insert(from.clone(), loads)),
            Packet::Join(party, entry) => self.admit_party(cx, uses, (from.clone(), party), entry),
            Packet::Leave(party) => self.release_party(cx, &(from.clone(), party)),
            Packet::Agree { party, draft } => {
                self.handle_agreed(cx, uses, &(from.clone(), party), draft)
            }
            Packet::Admitted(party) => self.handle_admitted(cx, party),
            Packet::Picked { party, draft } => self.handle_picked(cx, uses, from, party, draft),
            Packet::Returned(party) => self.handle_returned(cx, party),
            Packet::Failed(party, failure) => self.fail_party(cx, party, failure),
            Packet::Formed(formed) => self.handle_formed(cx, uses, formed),
            Packet::Invite { draft, party, world, players } => {
                let is_allowed = uses.instances.invite(cx, uses.worlds, &world, players);
                cx.send(from, Packet::Invited { draft, party, is_allowed });
            }
            Packet::Invited { draft, party, is_allowed } => {
                self.handle_invited(cx, uses, draft, party, is_allowed);
            }
            Packet::Cancel(serial, d) => self.handle_cancel(cx, from, serial, &d),
            Packet::Cancelled(serial, outcome) => self.handle_cancelled(cx, from, serial, outcome),
        }
    }
}

impl Matchmaker {
    fn all_queues(&self) -> impl DoubleEndedIterator<Item = &Queue> {
        self.queues.values().flat_map(|queues| &queues.all)
    }

    /// A queue's settings. Where the nodes' files disagree, the file of the first node by name
    /// counts.
    fn queue(&self, name: &QueueName) -> Result<&Queue, Failure> {
        self.all_queues().find(|queue| queue.name == *name).ok_or_else(|| {
            let message =
                format!("no reachable node has a [[queue]] named {name} in its peers.toml");
            Code::NoSuchQueue.because(message)
        })
    }

    /// The node that makes the matches. A node that comes back does not take over, because it knows
    /// nothing of the matches under way.
    fn maker_node(&self) -> Option<&NodeName> {
        self.queues.iter().min_by_key(|(_, queues)| queues.since).map(|(node, _)| node)
    }

    /// The part of a session's snapshot that is the matchmaker's.
    fn tell_queues(&mut self, cx: &mut Context, to: &NodeName) {
        let Matchmaker { told_queues, told_loads, .. } = &*self;
        let (queues, loads) = (told_queues.clone(), told_loads.clone());
        if !queues.all.is_empty() {
            cx.send(to, Packet::Queues(queues));
        }
        if !loads.is_empty() {
            cx.send(to, Packet::Loads(loads));
        }
    }

    /// Takes in the settings, at the start and after a reload.
    fn review_queues(&mut self, cx: &mut Context) {
        let told = &mut self.told_queues;
        if told.all != cx.settings.queues {
            let since = if told.all.is_empty() { cx.now.wall } else { told.since };
            let queues = Queues { since, all: cx.settings.queues.clone() };
            told.clone_from(&queues);
            cx.send_to_peers(Packet::Queues(queues.clone()));
            self.handle_queues(cx, &cx.name(), queues);
        }
    }

    /// The session with `node` has ended.
    fn lose_queues(&mut self, cx: &mut Context, node: &NodeName) {
        self.loads.remove(node);
        self.release_parties_of(cx, node);
        self.close_matches_on(cx, node);
        self.fail_parties_picked_by(cx, node);
        for serial in Vec::from_iter(self.cancelling.keys().copied()) {
            self.handle_cancelled(cx, node, serial, None);
        }
        self.handle_queues(cx, node, Queues::default());
    }

    pub fn queue_statuses(&self) -> Vec<QueueStatus> {
        let matchmaker = self;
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
    pub fn queue_worries(&self) -> Vec<String> {
        let mut worries = self.lobbies.troubles.clone();
        for (node, queues) in &self.queues {
            let is_overruled = |queue: &&Queue| self.queue(&queue.name) != Ok(queue);
            worries.extend(queues.all.iter().filter(is_overruled).map(|Queue { name, .. }| {
                format!("the queue {name} has other settings on {node}; make the files agree")
            }));
        }
        worries
    }

    fn handle_queues(&mut self, cx: &mut Context, from: &NodeName, mut queues: Queues) {
        // A later release may allow larger matches, for which this node has no room.
        queues.all.retain(|queue| queue.rules.max <= MATCH_PLAYERS);
        if !queues.all.is_empty() {
            self.queues.insert(from.clone(), queues);
        } else if self.queues.remove(from).is_none() {
            return;
        }
        self.review_parties(cx);
        self.plan_round(cx);
    }

    fn plan_round(&mut self, cx: &mut Context) {
        self.plan_round_in(cx, Duration::ZERO);
    }

    fn plan_round_in(&mut self, cx: &mut Context, time: Duration) {
        let parties = self.maker.len() + self.lobbies.len();
        let at = cx.now.mono + time.max(ROUND_PAUSE + ROUND_PAUSE_A_PARTY * parties as u32);
        if self.round_at.is_none_or(|planned| at < planned) {
            self.round_at = Some(at);
            cx.timers.set(Timer::Round, at);
        }
    }

    fn play_round(&mut self, cx: &mut Context, uses: &mut Uses) {
        self.round_at = None;
        self.close_late_joining(cx, uses);
        self.draft_matches(cx);
        self.fill_rooms(cx, uses);
        let loads = self.maker.loads();
        if self.told_loads != loads {
            self.told_loads.clone_from(&loads);
            cx.send_to_peers(Packet::Loads(loads));
        }
    }

    /// Starts a match's instance, which ends in [`Self::handle_match_started`]. The order has no
    /// `params`, so a warm instance will do.
    fn start_match(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        what: Starting,
        template: Result<TemplateName, Failure>,
        players: Vec<PlayerId>,
    ) {
        let key = format!("match-{}", hex::encode(cx.random::<8>()));
        let serial = cx.serial();
        self.starting.insert(serial, what);
        let template = match template {
            Ok(template) => template,
            Err(failure) => return self.handle_match_started(cx, uses, serial, Err(failure)),
        };
        let order = Order {
            template,
            key: key.parse().expect("it is short, and not empty"),
            allow: Some(players.into_iter().collect()),
            params: None,
            here: matches!(what, Starting::Room(_)),
        };
        uses.instances.start_private(cx, serial, order);
    }

    fn handle_match_started(
        &mut self,
        cx: &mut Context,
        uses: &Uses,
        order: Serial,
        outcome: Result<Placed, Failure>,
    ) {
        let Some(what) = self.starting.remove(&order) else { return };
        match &outcome {
            Ok(_) => cx.counters.matches += 1,
            Err(_) => cx.counters.failed_matches += 1,
        }
        match what {
            Starting::Match(draft) => self.finish_draft(cx, uses, draft, outcome),
            Starting::Room(room) => self.open_room(cx, room, outcome),
        }
    }
}
