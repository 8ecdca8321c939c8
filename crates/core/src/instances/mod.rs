//! Worlds on demand: game servers that the mesh starts from templates, and stops again.
//!
//! A start passes three nodes, which may all be one. The node that is asked keeps a *wish*, and sends
//! it to the *arbiter* of that name. The arbiter alone picks a *host*, so one process starts however
//! many ask. The host is the one writer of its instances, and asking it again is always safe.

mod arbiter;
mod clients;
mod directory;
mod hosting;
mod life;
pub mod process;
mod protocol;
mod requests;
mod saves;
mod standby;
mod tenancy;
mod wishes;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::arbiter::Case;
use self::directory::Directory;
use self::life::Running;
pub(super) use self::protocol::Packet;
use self::requests::Requests;
use self::standby::Trouble;
pub(super) use self::wishes::Visitor;
use self::wishes::Wish;
use super::stored::Serial;
use super::timers::Timer;
use super::zone::Caller;
use super::{ConnId, Node};
use crate::model::{InstanceKey, Json, NodeName, PlayerId, TemplateName, WorldName};
use crate::wire::Failure;
use crate::wire::instances::Started;

/// A private instance, as it is asked for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Order {
    pub template: TemplateName,
    /// The same key gives the same instance, for as long as that runs.
    pub key: InstanceKey,
    /// The only players whom it admits; anyone, if absent.
    pub allow: Option<BTreeSet<PlayerId>>,
    pub params: Option<Json>,
    /// It must run on the node that orders it.
    #[serde(skip)]
    pub here: bool,
}

/// An instance that is ready.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Placed {
    pub world: WorldName,
    pub address: String,
    pub node: NodeName,
    pub port: u16,
}

/// Who hears the outcome of [`Node::start_instance`].
#[derive(Debug)]
pub(super) enum Waiter {
    /// A `world-start`.
    Caller(Caller),
    Match(super::matchmaker::Starting),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Alarm {
    /// An instance here may have something due.
    Review(Serial),
    /// There may be too few warm instances, or too many.
    Tend,
    /// Count the clients of the servers that cannot report their players.
    Count,
    Wish(Serial),
    Request(Serial),
}

#[derive(Debug, Default)]
pub(super) struct Instances {
    here: BTreeMap<Serial, Running>,
    troubles: BTreeMap<TemplateName, Trouble>,
    /// How long the last warm instance that quit by itself had waited for players.
    warm_spans: BTreeMap<TemplateName, Duration>,
    directory: Directory,
    wishes: BTreeMap<Serial, Wish>,
    cases: BTreeMap<Serial, Case>,
    requests: Requests,
}

impl Node {
    /// Starts a private instance, or finds the one with that key. On `Ok`, the waiter hears the
    /// outcome exactly once, never before this returns, and within the template's timeouts.
    pub(super) fn start_instance(&mut self, order: Order, waiter: Waiter) -> Result<(), Failure> {
        self.wish_for_private(order, waiter)
    }

    fn tell_waiter(&mut self, waiter: Waiter, outcome: Result<Placed, Failure>) {
        match (waiter, outcome) {
            (Waiter::Caller(caller), Ok(Placed { world, address, node, .. })) => {
                self.reply(&caller, &Started { world, address, node });
            }
            (Waiter::Caller(caller), Err(failure)) => self.fail(&caller, failure),
            (Waiter::Match(what), outcome) => self.handle_match_started(what, outcome),
        }
    }

    pub(super) fn handle_instance_packet(&mut self, from: &NodeName, packet: Packet) {
        match packet {
            Packet::Offerings(offerings) => self.instances.directory.offer(from, offerings),
            Packet::Listed(id, entry) => self.handle_entry(from, id, entry),
            Packet::Unlisted(id) => self.instances.directory.unlist(from, id),
            Packet::Seek { wish, goal, seen_on } => self.arbitrate(from, wish, goal, seen_on),
            Packet::Found(wish, verdict) => self.handle_verdict(from, wish, verdict),
            Packet::Ensure(case, goal) => self.ensure(from.clone(), case, goal),
            Packet::Ensured(case, verdict) => self.handle_ensured(from, case, verdict),
            Packet::Request(serial, request) => self.serve_request(from, serial, request),
            Packet::Served(serial, outcome) => self.finish_request(serial, outcome),
        }
    }

    pub(super) fn ring(&mut self, alarm: Alarm) {
        match alarm {
            Alarm::Review(id) => self.review_instance(id),
            Alarm::Tend => self.tend_warm(),
            Alarm::Count => self.count_clients(),
            Alarm::Wish(wish) => self.pursue_wish(wish),
            Alarm::Request(serial) => self.request_timed_out(serial),
        }
    }

    /// Brings the instances into line with new settings, or with a change in the draining.
    pub(super) fn review_instances(&mut self) {
        self.publish_offerings();
        self.renew_lifetimes();
        for id in Vec::from_iter(self.instances.here.keys().copied()) {
            self.soon(Alarm::Review(id));
        }
        if !self.settings.templates.is_empty() || !self.instances.here.is_empty() {
            self.soon(Alarm::Tend);
        }
    }

    /// The session with `node` has ended.
    pub(super) fn lose_instances(&mut self, node: &NodeName) {
        self.instances.directory.offer(node, Vec::new());
        self.lose_cases(node);
        self.lose_wishes(node);
        self.lose_requests(node);
    }

    pub(super) fn abandon_starts(&mut self, conn: ConnId) {
        self.abandon_wishes(conn);
        self.instances.requests.abandon(conn);
    }

    /// Rings once the input in hand is done, when all that it changes has changed.
    fn soon(&mut self, alarm: Alarm) {
        self.timers.set(Timer::Instances(alarm), self.now.mono);
    }
}
