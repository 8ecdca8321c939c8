//! From the node that holds a player to the nodes that follow the world.
//!
//! Courses have a lane that loses nothing within a session. They are put there only while it is
//! nearly empty, so that they do not grow stale in it.

use super::{Moves, Walk, channel_of};
use crate::Node;
use crate::control::Control;
use crate::game::course::Course;
use crate::model::{NodeName, PlayerId, WorldName};
use crate::stream::Lane;
use crate::wire::movement::{OnCurve, OnLine};
use crate::wire::packet::event_body;

impl Node {
    /// For a node, this one or a peer, that has just subscribed to a world's channel.
    pub(crate) fn start_feed(&mut self, to: &NodeName, world: &WorldName) {
        self.push_moves(to, Moves::Start(world.clone()));
        self.movement.owed_to_peers.owe_all(to, &self.movement.own, world);
        self.catch_up_peer(to);
    }

    /// Tells the world's followers that a player's course has changed or ended.
    pub(super) fn feed(&mut self, world: &WorldName, player: &PlayerId) {
        let channel = channel_of(world);
        let here = self.channels.is_read_here(&channel).then(|| self.name());
        let peers = self.channels.peers(&channel).filter(|node| self.members.has(node));
        let mut report = None;
        for to in Vec::from_iter(peers.cloned().chain(here)) {
            if self.has_room(&to) && !self.movement.owed_to_peers.has(&to) {
                let report = report.get_or_insert_with(|| self.moves_of(world, player));
                self.push_moves(&to, report.clone());
            } else if self.movement.owed_to_peers.owe(&to, world, player) {
                self.counters.skipped_courses += 1;
            }
        }
    }

    pub(super) fn catch_up_peer(&mut self, to: &NodeName) {
        while self.has_room(to)
            && let Some((world, player)) = self.movement.owed_to_peers.pop(to)
        {
            self.push_moves(to, self.moves_of(&world, &player));
        }
    }

    fn has_room(&self, to: &NodeName) -> bool {
        self.peers.get(to).is_none_or(|peer| peer.stream.has_room(Lane::Courses))
    }

    /// Goes round the gate, so that the lane's backlog counts it at once.
    fn push_moves(&mut self, to: &NodeName, packet: Moves) {
        if let Some(member) = self.members.get(to) {
            self.transmit(to, member.session, Control::Moves(packet));
        }
    }

    fn moves_of(&self, world: &WorldName, player: &PlayerId) -> Moves {
        let walking = self.walk_of(world, player).zip(self.holdings.get(player));
        let event = walking.map(|(Walk { course, facing }, holding)| {
            let (name, facing) = (&holding.record.name, *facing);
            match course {
                Course::Line(course) => event_body(&OnLine { player, name, world, course, facing }),
                Course::Curve(course) => {
                    event_body(&OnCurve { player, name, world, course, facing })
                }
            }
        });
        Moves::Course { world: world.clone(), player: player.clone(), event }
    }
}
