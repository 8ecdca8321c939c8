//! The nodes that this one has a session with, itself included, and the packets among them.
//!
//! What a node knows of a member lasts one session. Each opens with a snapshot of what the sender is
//! the one writer of, and its end fails whatever was waiting for that member.

use std::collections::BTreeMap;

use super::Node;
use super::control::{Control, Dealings, Profile};
use super::gate::Effect;
use crate::model::NodeName;
use crate::model::limits::{CONTROL_BUFFER_BYTES, named};
use crate::wire::Failure;
use crate::wire::event::{NodeDown, NodeUp, Wall};
use crate::wire::packet::{KEPT_BYTES, put_json};

/// Tells one session with a node from the next.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct SessionId(u64);

#[derive(Debug)]
pub(super) struct Member {
    pub session: SessionId,
    pub profile: Option<Profile>,
    /// Its snapshot is complete.
    pub ready: bool,
    /// What it was last told in a profile.
    told: Option<Dealings>,
}

impl Member {
    /// Whether a packet for this member changes the meaning of those before it, and so must not
    /// pass them on their lanes.
    fn needs_fence(&mut self, packet: &Control) -> bool {
        match packet {
            Control::Profile(profile) => {
                let dealings = Some(profile.dealings());
                std::mem::replace(&mut self.told, dealings) != self.told
            }
            _ => false,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Members {
    all: BTreeMap<NodeName, Member>,
    last_session: SessionId,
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

    pub fn names(&self) -> impl Iterator<Item = &NodeName> {
        self.all.keys()
    }
}

impl Node {
    /// Sends a packet once all writes so far are durable, if the present session lasts until then.
    pub(super) fn send(&mut self, to: &NodeName, packet: Control) {
        if let Some(member) = self.members.get(to) {
            let packet = Box::new(packet);
            self.gate.hold(Effect::Control(to.clone(), member.session, packet));
        }
    }

    /// Sends a packet that tells of nothing stored. It may overtake those that wait for the disk.
    pub(super) fn send_at_once(&mut self, to: &NodeName, packet: Control) {
        if let Some(member) = self.members.get(to) {
            self.gate.pass(Effect::Control(to.clone(), member.session, Box::new(packet)));
        }
    }

    /// Sends to every member, this node too.
    pub(super) fn broadcast(&mut self, packet: &Control) {
        self.send(&self.name(), packet.clone());
        self.send_to_peers(packet);
    }

    pub(super) fn send_to_peers(&mut self, packet: &Control) {
        for (to, member) in &self.members.all {
            if *to != self.settings.name {
                let packet = Box::new(packet.clone());
                self.gate.hold(Effect::Control(to.clone(), member.session, packet));
            }
        }
    }

    /// Refuses to send a zone's `data` to a node that is far behind already, so that no zone can fill
    /// the lane and end the session for all.
    pub(super) fn check_lane(&self, to: &NodeName) -> Result<(), Failure> {
        let backlog = self.peers.get(to).map_or(0, |peer| peer.stream.backlog());
        Failure::check_count(
            "bytes on their way to that node",
            backlog,
            named::REQUEST_BACKLOG_BYTES,
        )
    }

    pub(super) fn check_lanes(&self) -> Result<(), Failure> {
        self.members.names().try_for_each(|node| self.check_lane(node))
    }

    pub(super) fn transmit(&mut self, to: &NodeName, session: SessionId, packet: Control) {
        let Some(member) = self.members.all.get_mut(to).filter(|it| it.session == session) else {
            return;
        };
        if *to == self.settings.name {
            self.handle_control(to, packet);
        } else if let Some(stream) = self.peers.stream(to) {
            if member.needs_fence(&packet) {
                stream.fence();
            }
            let json = &mut self.members.json;
            put_json(json, &packet);
            stream.push(packet.lane(), json);
            json.clear();
            json.shrink_to(KEPT_BYTES);
            if stream.backlog() > CONTROL_BUFFER_BYTES {
                self.drop_session(to, "it has fallen too far behind");
            }
        }
    }

    pub(super) fn open_session(&mut self, node: NodeName) {
        self.members.last_session.0 += 1;
        let session = self.members.last_session;
        let member = Member { session, profile: None, ready: false, told: None };
        self.members.all.insert(node.clone(), member);
        self.send(&node, Control::Profile(self.profile()));
        if node != self.settings.name {
            self.tell_worlds(&node);
            self.tell_instances(&node);
            self.tell_subscriptions(&node);
            self.tell_queues(&node);
        }
        self.tell_players(&node);
        self.send(&node, Control::Ready {});
    }

    pub(super) fn close_session(&mut self, node: &NodeName, cause: &str) {
        let Some(member) = self.members.all.remove(node) else {
            return;
        };
        if member.ready {
            self.warn(format!("node {node} is down: {cause}"));
            self.notify("$nodes", &NodeDown { node });
        }
        self.dismiss_from_vault(node);
        self.lose_worlds(node);
        self.lose_players(node);
        self.lose_courses(node);
        self.lose_departures(node);
        self.lose_handshakes(node);
        self.lose_calls(node);
        self.lose_instances(node);
        self.lose_errands(node);
        self.lose_queues(node);
        self.excuse_from_barriers(node);
        self.review_vault();
    }

    fn handle_profile(&mut self, from: &NodeName, profile: Profile) {
        let member = self.members.all.get_mut(from);
        if member.is_some_and(|member| member.profile.replace(profile).is_none()) {
            self.forget_lost_worlds(from);
        }
        self.review_vault();
    }

    fn handle_ready(&mut self, node: &NodeName) {
        if let Some(member) = self.members.all.get_mut(node) {
            member.ready = true;
        }
        if *node != self.settings.name {
            self.channels.end_snapshot(node);
            self.info(format!("node {node} is up"));
            self.notify("$nodes", &NodeUp { node });
        }
    }

    pub(super) fn handle_control(&mut self, from: &NodeName, packet: Control) {
        if !self.members.has(from) {
            return;
        }
        match packet {
            Control::Profile(profile) => self.handle_profile(from, profile),
            Control::Ready {} => self.handle_ready(from),
            Control::Sync(serial) => self.send_at_once(from, Control::Synced(serial)),
            Control::Synced(serial) => self.handle_synced(from, serial),

            Control::Listing(listing) => self.handle_listing(from, listing),
            Control::Unlisted(world) => self.edit_atlas(from, &world, None),
            Control::Present(presence) => self.handle_present(from, presence),
            Control::Left { player, epoch, moving } => {
                self.handle_left(from, &player, epoch, moving)
            }
            Control::Subscribe(channel) => self.handle_peer_subscribe(from, &channel),
            Control::Unsubscribe(channel) => self.channels.unsubscribe_peer(from, &channel),
            Control::Moves(packet) => self.handle_moves(from, packet),

            Control::ToVault(question) => self.hand_to_vault(from, question),
            Control::FromVault(answer) => self.handle_vault_answer(from, answer),

            Control::Match(packet) => self.handle_match_packet(from, packet),

            Control::Offer(serial, offer) => self.handle_offer(from, serial, offer),
            Control::Accept(serial, welcome) => self.handle_accept(from, serial, welcome),
            Control::Decline(serial, failure) => self.handle_decline(serial, failure),
            Control::Release(tickets) => self.release_seats(&tickets),

            Control::Instances(packet) => self.handle_instance_packet(from, packet),

            Control::Recall(recall) => self.handle_recall(from, &recall),
            Control::Occupied { login, world } => self.handle_occupied(login, &world),
            Control::Coming { login } => self.handle_coming(login),

            Control::Call { call, world, data } => self.handle_call(from, call, &world, &data),
            Control::Called(call, answer) => self.finish_call(call, answer),
            Control::Errand { errand, player, task } => {
                self.run_errand(from, errand, player, &task)
            }
            Control::Ran { errand, player, done } => self.handle_ran(errand, &player, done),
            Control::Wall(speech) => self.tell_zones(&Wall { speech: &speech }),
            Control::Sanction(player, sanction) => self.apply_sanction(player, sanction),
        }
    }
}
