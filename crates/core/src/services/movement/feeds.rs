//! From the node that holds a player to the nodes that follow the world.
//!
//! Courses have a lane that loses nothing within a session. They are put there only while it is
//! nearly empty, so that they do not grow stale in it.

use super::{Movement, Packet, Uses, Walk, channel_of};
use crate::context::Context;
use crate::game::course::Course;
use crate::model::{NodeName, PlayerId, WorldName};
use crate::net::stream::Lane;
use crate::part::Networked;
use crate::wire::movement::{OnCurve, OnLine};
use crate::wire::packet::event_body;

impl Movement {
    /// Sends a world's current courses to a node, this one or a peer, that has just subscribed to
    /// the world's channel.
    pub(super) fn start_feed(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        to: &NodeName,
        world: &WorldName,
    ) {
        self.push_packet(cx, uses, to, Packet::Start(world.clone()));
        self.owed_to_peers.owe_all(to, &self.own, world);
        self.catch_up_peer(cx, uses, to);
    }

    /// Tells the world's followers that a player's course has changed or ended.
    pub(super) fn feed(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        world: &WorldName,
        player: &PlayerId,
    ) {
        let channel = channel_of(world);
        let here = uses.channels.is_read_here(&channel).then(|| cx.name());
        let peers = uses.channels.peers(&channel).filter(|node| cx.members.has(node));
        let mut report = None;
        for to in Vec::from_iter(peers.cloned().chain(here)) {
            if self.has_room(cx, &to) && !self.owed_to_peers.has(&to) {
                let report = report.get_or_insert_with(|| self.course_packet(uses, world, player));
                self.push_packet(cx, uses, &to, report.clone());
            } else if self.owed_to_peers.owe(&to, world, player) {
                cx.counters.skipped_courses += 1;
            }
        }
    }

    pub(super) fn catch_up_peer(&mut self, cx: &mut Context, uses: &mut Uses, to: &NodeName) {
        while self.has_room(cx, to)
            && let Some((world, player)) = self.owed_to_peers.pop(to)
        {
            self.push_packet(cx, uses, to, self.course_packet(uses, &world, &player));
        }
    }

    fn has_room(&self, cx: &Context, to: &NodeName) -> bool {
        cx.members.stream(to).is_none_or(|stream| stream.has_room(Lane::Courses))
    }

    /// Sends a packet without passing the gate, so that the lane's backlog counts it at once.
    fn push_packet(&mut self, cx: &mut Context, uses: &mut Uses, to: &NodeName, packet: Packet) {
        if *to == cx.settings.name {
            self.on_packet(cx, uses, to, packet)
        } else {
            cx.transmit(to, packet)
        }
    }

    fn course_packet(&self, uses: &Uses, world: &WorldName, player: &PlayerId) -> Packet {
        let walking = self.walk_of(world, player).zip(uses.players.get(player));
        let event = walking.map(|(Walk { course, facing }, holding)| {
            let (name, facing) = (&holding.record.name, *facing);
            match course {
                Course::Line(course) => event_body(&OnLine { player, name, world, course, facing }),
                Course::Curve(course) => {
                    event_body(&OnCurve { player, name, world, course, facing })
                }
            }
        });
        Packet::Course { world: world.clone(), player: player.clone(), event }
    }
}
