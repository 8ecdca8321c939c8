//! The nodes that this one has a session with, itself included, and the packets among them.
//!
//! What a node knows of a member lasts one session. Each opens with a snapshot of what the sender is
//! the one writer of, and its end fails whatever was waiting for that member.

mod packet;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use self::packet::VaultBinding;
pub(crate) use self::packet::{Profile, SessionPacket};
use super::Context;
use super::gate::Effect;
use crate::model::limits::{CONTROL_BUFFER_BYTES, named};
use crate::model::{Moment, NodeName};
use crate::net::stream::{Lane, Stream};
use crate::node::AnyPacket;
use crate::part::{Ended, NodeEvent};
use crate::wire::Failure;
use crate::wire::packet::{KEPT_BYTES, put_json};

/// A node that has just started has this long to meet the others.
const MEETING_TIME: Duration = Duration::from_secs(2);

/// Tells one session with a node from the next.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct SessionId(u64);

#[derive(Debug)]
pub(crate) struct Member {
    pub session: SessionId,
    pub profile: Option<Profile>,
    /// The member's snapshot is complete.
    pub ready: bool,
    /// The vault binding in the last profile that was sent to the member.
    told: Option<VaultBinding>,
}

impl Member {
    /// Whether a packet for this member changes the meaning of those before it, and so must not
    /// pass them on their lanes.
    fn needs_fence(&mut self, packet: &AnyPacket) -> bool {
        match packet {
            AnyPacket::Session(SessionPacket::Profile(profile)) => {
                let vault_binding = Some(profile.vault_binding());
                std::mem::replace(&mut self.told, vault_binding) != self.told
            }
            _ => false,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Members {
    all: BTreeMap<NodeName, Member>,
    last_session: SessionId,
    /// A stream for each listed peer, whether or not it has a session.
    streams: BTreeMap<NodeName, Stream>,
    /// The peers whose streams may have something to send.
    dirty: BTreeSet<NodeName>,
    /// Room for the packet in hand.
    json: Vec<u8>,
}

impl Members {
    pub fn has(&self, node: &NodeName) -> bool {
        self.all.contains_key(node)
    }

    pub fn get(&self, node: &NodeName) -> Option<&Member> {
        self.all.get(node)
    }

    pub fn profile(&self, node: &NodeName) -> Option<&Profile> {
        self.all.get(node)?.profile.as_ref()
    }

    pub fn profiles(&self) -> impl Iterator<Item = (&NodeName, &Profile)> {
        let all = self.all.iter();
        all.filter_map(|(node, member)| Some((node, member.profile.as_ref()?)))
    }

    pub fn is_in(&self, node: &NodeName, session: SessionId) -> bool {
        self.all.get(node).is_some_and(|member| member.session == session)
    }

    pub fn stream(&self, peer: &NodeName) -> Option<&Stream> {
        self.streams.get(peer)
    }

    /// A peer's stream, which the next flush then looks at.
    pub fn stream_mut(&mut self, peer: &NodeName) -> Option<&mut Stream> {
        let stream = self.streams.get_mut(peer)?;
        if !self.dirty.contains(peer) {
            self.dirty.insert(peer.clone());
        }
        Some(stream)
    }

    /// Adds or removes a listed peer.
    pub fn set_stream(&mut self, peer: &NodeName, stream: Option<Stream>) {
        self.streams.remove(peer);
        self.streams.extend(stream.map(|stream| (peer.clone(), stream)));
    }

    /// The next stream that may have something to send.
    pub fn poll_dirty(&mut self) -> Option<(NodeName, Option<&mut Stream>)> {
        let peer = self.dirty.pop_first()?;
        let stream = self.streams.get_mut(&peer);
        Some((peer, stream))
    }

    pub fn names(&self) -> impl Iterator<Item = &NodeName> {
        self.all.keys()
    }
}

impl Context {
    /// Whether this node has the snapshot of every peer that is up, as far as it can tell.
    pub fn has_met_all(&self) -> bool {
        let is_new = self.now.mono.since(self.booted) < MEETING_TIME;
        let mut peers = self.settings.peers.keys();
        peers.all(|peer| self.members.get(peer).map_or(!is_new, |member| member.ready))
    }

    /// Sends a packet once all writes so far are durable, if the present session lasts until then.
    pub fn send(&mut self, to: &NodeName, packet: impl Into<AnyPacket>) {
        if let Some(member) = self.members.get(to) {
            let packet = Box::new(packet.into());
            self.gate.hold(Effect::Packet(to.clone(), member.session, packet));
        }
    }

    /// Sends a packet that tells of nothing stored. It may overtake those that wait for the disk.
    pub fn send_at_once(&mut self, to: &NodeName, packet: impl Into<AnyPacket>) {
        if let Some(member) = self.members.get(to) {
            self.gate.pass(Effect::Packet(to.clone(), member.session, Box::new(packet.into())));
        }
    }

    /// Sends to every member, this node too.
    pub fn broadcast(&mut self, packet: impl Into<AnyPacket> + Clone) {
        self.send(&self.name(), packet.clone());
        self.send_to_peers(packet);
    }

    pub fn send_to_peers(&mut self, packet: impl Into<AnyPacket> + Clone) {
        for (to, member) in &self.members.all {
            if *to != self.settings.name {
                let packet = Box::new(packet.clone().into());
                self.gate.hold(Effect::Packet(to.clone(), member.session, packet));
            }
        }
    }

    /// Refuses to send a zone's `data` to a node that is far behind already, so that no zone can fill
    /// the lane and end the session for all.
    pub fn check_lane(&self, to: &NodeName) -> Result<(), Failure> {
        self.check_lane_with(to, 0)
    }

    /// As [`Self::check_lane`], with `gated` bytes that have been sent and are not on the lane yet.
    pub fn check_lane_with(&self, to: &NodeName, gated: usize) -> Result<(), Failure> {
        let backlog = gated + self.members.stream(to).map_or(0, Stream::backlog);
        Failure::check_count(
            "bytes on their way to that node",
            backlog,
            named::REQUEST_BACKLOG_BYTES,
        )
    }

    pub fn check_lanes(&self) -> Result<(), Failure> {
        self.members.names().try_for_each(|node| self.check_lane(node))
    }

    /// Puts a packet on a peer's stream now, past all that waits at the gate.
    pub fn transmit(&mut self, to: &NodeName, packet: impl Into<AnyPacket>) {
        let (packet, mut json) = (packet.into(), std::mem::take(&mut self.members.json));
        let needs_fence = self.members.all.get_mut(to).map(|member| member.needs_fence(&packet));
        if let Some((needs_fence, stream)) = needs_fence.zip(self.members.stream_mut(to)) {
            if needs_fence {
                stream.fence();
            }
            put_json(&mut json, &packet);
            stream.push(packet.lane(), &json);
            if stream.backlog() > CONTROL_BUFFER_BYTES {
                self.drop_session(to, "it has fallen too far behind");
            }
        }
        json.clear();
        json.shrink_to(KEPT_BYTES);
        self.members.json = json;
    }

    pub fn open_session(&mut self, node: NodeName) {
        self.members.last_session.0 += 1;
        let session = self.members.last_session;
        let member = Member { session, profile: None, ready: false, told: None };
        self.members.all.insert(node.clone(), member);
        self.emit(NodeEvent::SessionOpened(node));
    }

    pub fn drop_session(&mut self, node: &NodeName, cause: &str) {
        if let Some(stream) = self.members.stream_mut(node) {
            stream.close();
        }
        self.close_session(node, cause);
    }

    /// Cleans up after a session that the stream itself has ended.
    pub fn close_session(&mut self, node: &NodeName, cause: &str) {
        let Some(member) = self.members.all.remove(node) else { return };
        if member.ready {
            self.warn(format!("node {node} is down: {cause}"));
            self.emit(NodeEvent::PeerDown(node.clone()));
        }
        self.emit(NodeEvent::Ended(Ended::Session(node.clone())));
        self.wake_requests_on(node);
        self.emit(NodeEvent::MembersChanged);
    }

    pub fn handle_profile(&mut self, from: &NodeName, profile: Profile) {
        let member = self.members.all.get_mut(from);
        let is_first = member.is_some_and(|member| member.profile.replace(profile).is_none());
        if is_first && *from != self.settings.name {
            self.emit(NodeEvent::SnapshotBegins(from.clone()));
        }
        self.emit(NodeEvent::MembersChanged);
    }

    pub fn handle_ready(&mut self, node: &NodeName) {
        if let Some(member) = self.members.all.get_mut(node) {
            member.ready = true;
        }
        if *node != self.settings.name {
            self.info(format!("node {node} is up"));
            self.emit(NodeEvent::PeerUp(node.clone()));
        }
    }

    /// Until when to wait for something on `lane`, if that is later than now. With no `node`, it may
    /// come from any peer.
    ///
    /// A timeout is there to find a zone, a node or a vault that does not answer, and a slow link is
    /// none of those. So the time counts from when the lane last worked off a backlog. A path that has
    /// stopped delivers nothing, and so earns no time.
    pub fn extended_deadline(
        &self,
        node: Option<&NodeName>,
        lane: Lane,
        patience: Duration,
    ) -> Option<Moment> {
        let delay = |node| self.members.stream(node)?.last_delay(lane);
        let last = match node {
            Some(node) => delay(node),
            None => self.members.names().filter_map(delay).max(),
        };
        last.map(|last| last + patience).filter(|deadline| *deadline > self.now.mono)
    }

    /// Why no records move between this node and a member, though they are linked.
    pub fn vault_mismatch(&self, node: &NodeName) -> Option<String> {
        let (ours, theirs) = (&self.settings.vault, &self.members.profile(node)?.vault);
        let shown =
            |vault: &Option<NodeName>| vault.as_ref().map_or("none".into(), NodeName::to_string);
        (ours != theirs).then(|| {
            format!(
                "no records move: the `vault` is {} on {node} and {} on {}; name the same on both",
                shown(theirs),
                shown(ours),
                self.settings.name
            )
        })
    }
}
