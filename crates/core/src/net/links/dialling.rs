//! Keeping one link to each peer, and a route for each stream.

use std::time::Duration;

use super::sign_in::Proof;
use super::{Link, Links, Peer, Timer};
use crate::context::Context;
use crate::context::conn::Role;
use crate::model::NodeName;
use crate::net::stream::Stream;
use crate::part::NodeEvent;
use crate::picking::keys_where;
use crate::{ConnId, Origin, Output};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
/// Short, because a node that has no address of its peers can only wait to be dialled.
const LAST_BACKOFF: Duration = Duration::from_millis(1500);
/// A session outlives its last route by this long: enough for a redial, or for the link that stays
/// when both sides have dialled.
const UNROUTED_GRACE: Duration = Duration::from_millis(500);
/// Changes of links are told together, since many come at once when a mesh starts.
const ADVERTISE_AFTER: Duration = Duration::from_millis(20);

impl Links {
    /// Brings the peers into line with the settings, and leaves alone those that are.
    pub(super) fn review_peers(&mut self, cx: &mut Context) {
        for name in self.names() {
            let listed = cx.settings.peers.contains_key(&name);
            let link = self.link(&name);
            if let Some(link) = link.filter(|link| !listed || !self.holds(cx, &name, &link.proof)) {
                let (conn, cause) = (link.conn, "its key is no longer listed");
                cx.end(conn, cause);
                self.link_ended(cx, conn, cause);
            }
            if !listed {
                cx.drop_session(&name, "it is no longer listed");
                self.all.remove(&name);
                cx.members.set_stream(&name, None);
                cx.emit(NodeEvent::PeerReset(name));
            }
        }
        for name in cx.settings.peers.keys().cloned().collect::<Vec<_>>() {
            if !self.all.contains_key(&name) {
                let stream = Stream::new(u64::from_be_bytes(cx.random()) >> 11);
                cx.members.set_stream(&name, Some(stream));
                self.all.insert(name.clone(), Peer { backoff: FIRST_BACKOFF, ..Peer::default() });
            }
            self.dial(cx, &name);
        }
        self.reroute_all(cx);
    }

    pub(super) fn dial(&mut self, cx: &mut Context, name: &NodeName) {
        let has_address = cx.settings.peers.get(name).is_some_and(|peer| peer.dial);
        let peer = self.all.get_mut(name).filter(|_| has_address);
        if let Some(peer) = peer.filter(|peer| peer.link.is_none() && !peer.dialling) {
            peer.dialling = true;
            cx.output(Output::Dial { peer: name.clone() });
        }
    }

    pub fn dial_failed(&mut self, cx: &mut Context, name: &NodeName, reason: String) {
        if let Some(peer) = self.all.get_mut(name) {
            peer.dialling = false;
            self.explain(cx, name, reason);
            self.redial(cx, name);
        }
    }

    fn redial(&mut self, cx: &mut Context, name: &NodeName) {
        if let Some(peer) = self.all.get_mut(name) {
            let jittered = peer.backoff * (50 + u32::from_be_bytes(cx.random()) % 51) / 100;
            peer.backoff = (peer.backoff * 2).min(LAST_BACKOFF);
            cx.set_timer(Timer::Dial(name.clone()), jittered);
        }
    }

    /// Notes why there is no link. It is logged when it changes, not at each try.
    pub(super) fn explain(&mut self, cx: &mut Context, name: &NodeName, reason: String) {
        let peer = self.all.get_mut(name).filter(|peer| peer.link.is_none());
        if let Some(peer) = peer.filter(|peer| peer.trouble.as_ref() != Some(&reason)) {
            peer.trouble = Some(reason.clone());
            cx.warn(format!("no link to {name}: {reason}"));
        }
    }

    pub(super) fn link_up(
        &mut self,
        cx: &mut Context,
        conn: ConnId,
        name: &NodeName,
        proof: Proof,
    ) {
        let origin = cx.conns.origin(conn);
        let dialled = matches!(origin, Some(Origin::Dialled(_)));
        self.sign_ins.remove(&conn);
        cx.conns.cast(conn, Role::Link(name.clone()));
        let Some(peer) = self.all.get_mut(name) else {
            return cx.end(conn, "it is no longer listed");
        };
        peer.dialling &= !dialled;
        let link = Link {
            conn,
            preferred: dialled == (cx.settings.name < *name),
            proof,
            since: cx.now.mono,
            neighbours: Default::default(),
        };
        let stays =
            |old: &Link| old.preferred && !link.preferred && old.proof.boot == link.proof.boot;
        if peer.link.as_ref().is_some_and(stays) {
            return cx.end(conn, "both sides dialled");
        }
        peer.trouble = None;
        match peer.link.replace(link) {
            Some(old) => cx.end(old.conn, "a newer link took its place"),
            None => cx.info(format!("linked to {name}")),
        }
        cx.watch_link(conn);
        self.reroute(cx, name, false);
        // What was sent on the link before this one may be lost, though the hop is the same.
        self.rewind(cx, name);
        cx.timers.start(Timer::Advertise, cx.now.mono + ADVERTISE_AFTER);
    }

    pub(super) fn link_ended(&mut self, cx: &mut Context, conn: ConnId, cause: &str) {
        let ended = self.all.iter_mut().find_map(|(name, peer)| {
            Some((name.clone(), peer.link.take_if(|link| link.conn == conn)?, peer))
        });
        let Some((ref name, link, peer)) = ended else { return };
        // A link that ends at once, again and again, must not be redialled at full speed.
        if cx.now.mono.since(link.since) > LAST_BACKOFF {
            peer.backoff = FIRST_BACKOFF;
        }
        cx.counters.links_lost += 1;
        self.explain(cx, name, format!("the link ended: {cause}"));
        self.redial(cx, name);
        self.reroute_all(cx);
        cx.timers.start(Timer::Advertise, cx.now.mono + ADVERTISE_AFTER);
    }

    pub(super) fn reroute_all(&mut self, cx: &mut Context) {
        for name in keys_where(&self.all, |peer| peer.link.is_none()) {
            self.reroute(cx, &name, false);
        }
    }

    pub(super) fn reroute(&mut self, cx: &mut Context, name: &NodeName, move_on: bool) {
        let hop = self.best_hop(name, move_on);
        let Some(peer) = self.all.get_mut(name).filter(|peer| peer.hop != hop) else {
            return;
        };
        peer.hop.clone_from(&hop);
        match hop {
            None => cx.set_timer(Timer::Unrouted(name.clone()), UNROUTED_GRACE),
            Some(_) => {
                cx.timers.cancel(Timer::Unrouted(name.clone()));
                self.rewind(cx, name);
            }
        }
    }

    fn rewind(&self, cx: &mut Context, name: &NodeName) {
        if let Some(stream) = cx.members.stream_mut(name) {
            stream.handle_new_route();
        }
    }
}
