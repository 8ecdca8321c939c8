//! Keeping one link to each peer, and a route for each stream.

use std::time::Duration;

use rand_chacha::rand_core::Rng;

use super::{Link, Peer};
use crate::conn::Role;
use crate::link::{LINK_SILENCE, Proof};
use crate::model::NodeName;
use crate::picking::keys_where;
use crate::stream::Stream;
use crate::timers::Timer;
use crate::{ConnId, Node, Origin, Output};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
/// Short, because a node that has no address of its peers can only wait to be dialled.
const LAST_BACKOFF: Duration = Duration::from_millis(1500);
/// A session outlives its last route by this long: enough for a redial, or for the link that stays
/// when both sides have dialled.
const UNROUTED_GRACE: Duration = Duration::from_millis(500);
/// Changes of links are told together, since many come at once when a mesh starts.
const ADVERTISE_AFTER: Duration = Duration::from_millis(20);

impl Node {
    /// Brings the peers into line with the settings, and leaves alone those that are.
    pub(crate) fn review_peers(&mut self) {
        for name in self.peers.names() {
            let listed = self.settings.peers.contains_key(&name);
            let link = self.peers.link(&name);
            if let Some(link) = link.filter(|link| !listed || !self.holds(&name, &link.proof)) {
                self.end(link.conn, "its key is no longer listed");
            }
            if !listed {
                self.drop_session(&name, "it is no longer listed");
                self.peers.all.remove(&name);
                self.channels.forget_peer(&name);
            }
        }
        for name in self.settings.peers.keys().cloned().collect::<Vec<_>>() {
            self.peers.all.entry(name.clone()).or_insert_with(|| Peer {
                link: None,
                dialling: false,
                backoff: FIRST_BACKOFF,
                trouble: None,
                hop: None,
                stream: Stream::new(self.rng.next_u64() >> 11),
                sent_bytes: 0,
                received_bytes: 0,
                held_for: None,
            });
            self.dial(&name);
        }
        self.reroute_all();
    }

    pub(crate) fn dial(&mut self, name: &NodeName) {
        let has_address = self.settings.peers.get(name).is_some_and(|peer| peer.dial);
        let peer = self.peers.all.get_mut(name).filter(|_| has_address);
        if let Some(peer) = peer.filter(|peer| peer.link.is_none() && !peer.dialling) {
            peer.dialling = true;
            self.outputs.push_back(Output::Dial { peer: name.clone() });
        }
    }

    pub(crate) fn dial_failed(&mut self, name: &NodeName, reason: String) {
        if let Some(peer) = self.peers.all.get_mut(name) {
            peer.dialling = false;
            self.explain(name, reason);
            self.redial(name);
        }
    }

    fn redial(&mut self, name: &NodeName) {
        if let Some(peer) = self.peers.all.get_mut(name) {
            let jittered = peer.backoff * (50 + self.rng.next_u32() % 51) / 100;
            peer.backoff = (peer.backoff * 2).min(LAST_BACKOFF);
            self.set_timer(Timer::Dial(name.clone()), jittered);
        }
    }

    /// Notes why there is no link. It is logged when it changes, not at each try.
    pub(crate) fn explain(&mut self, name: &NodeName, reason: String) {
        let peer = self.peers.all.get_mut(name).filter(|peer| peer.link.is_none());
        if let Some(peer) = peer.filter(|peer| peer.trouble.as_ref() != Some(&reason)) {
            peer.trouble = Some(reason.clone());
            self.warn(format!("no link to {name}: {reason}"));
        }
    }

    pub(crate) fn link_up(&mut self, conn: ConnId, name: &NodeName, proof: Proof) {
        let origin = self.conns.get_mut(conn).map(|state| &state.origin);
        let dialled = matches!(origin, Some(Origin::Dialled(_)));
        self.conns.cast(conn, Role::Link(name.clone()));
        let Some(peer) = self.peers.all.get_mut(name) else {
            return self.end(conn, "it is no longer listed");
        };
        peer.dialling &= !dialled;
        let link = Link {
            conn,
            preferred: dialled == (self.settings.name < *name),
            proof,
            since: self.now.mono,
            neighbours: Default::default(),
        };
        let stays =
            |old: &Link| old.preferred && !link.preferred && old.proof.boot == link.proof.boot;
        if peer.link.as_ref().is_some_and(stays) {
            return self.end(conn, "both sides dialled");
        }
        peer.trouble = None;
        match peer.link.replace(link) {
            Some(old) => self.end(old.conn, "a newer link took its place"),
            None => self.info(format!("linked to {name}")),
        }
        self.set_timer(Timer::Silence(conn), LINK_SILENCE);
        self.reroute(name, false);
        // What was sent on the link before this one may be lost, though the hop is the same.
        self.rewind(name);
        self.timers.start(Timer::Advertise, self.now.mono + ADVERTISE_AFTER);
    }

    pub(crate) fn link_ended(&mut self, conn: ConnId, name: &NodeName, cause: &str) {
        let Some(peer) = self.peers.all.get_mut(name) else {
            return;
        };
        let Some(link) = peer.link.take_if(|link| link.conn == conn) else {
            return;
        };
        // A link that ends at once, again and again, must not be redialled at full speed.
        if self.now.mono.since(link.since) > LAST_BACKOFF {
            peer.backoff = FIRST_BACKOFF;
        }
        self.counters.links_lost += 1;
        self.explain(name, format!("the link ended: {cause}"));
        self.redial(name);
        self.reroute_all();
        self.timers.start(Timer::Advertise, self.now.mono + ADVERTISE_AFTER);
    }

    pub(super) fn reroute_all(&mut self) {
        for name in keys_where(&self.peers.all, |peer| peer.link.is_none()) {
            self.reroute(&name, false);
        }
    }

    pub(super) fn reroute(&mut self, name: &NodeName, move_on: bool) {
        let hop = self.peers.best_hop(name, move_on);
        let Some(peer) = self.peers.all.get_mut(name).filter(|peer| peer.hop != hop) else {
            return;
        };
        peer.hop.clone_from(&hop);
        match hop {
            None => self.set_timer(Timer::Unrouted(name.clone()), UNROUTED_GRACE),
            Some(_) => {
                self.timers.cancel(&Timer::Unrouted(name.clone()));
                self.rewind(name);
            }
        }
    }

    fn rewind(&mut self, name: &NodeName) {
        if let Some(stream) = self.peers.stream(name) {
            stream.handle_new_route();
        }
    }
}
