//! Movement: players' courses, for those who follow a world or ask where someone is.
//!
//! Courses are soft state, and nothing here writes to a store. The node that holds a player is the
//! one writer of their course. It sends that to the nodes that follow the world, itself included,
//! and they pass it on to their readers. At both steps a receiver that is behind is owed the
//! player's name and no event, so that it gets the newest when its turn comes.

mod backlog;
mod courses;
mod feeds;
mod positions;
mod readers;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::backlog::Backlogs;
pub(super) use self::courses::Proposal;
use self::positions::{Inquiry, Whereabouts};
use self::readers::Reports;
use super::stored::Serial;
use super::{ConnId, Node};
use crate::game::course::{Course, Facing};
use crate::model::{ChannelName, Epoch, Json, NodeName, PlayerId, WorldName};

const CHANNEL_PREFIX: &str = "$moves/";

/// Whether the channel with this folded name carries a world's courses.
pub(super) fn is_feed(channel: &str) -> bool {
    channel.starts_with(CHANNEL_PREFIX)
}

/// The world whose courses a channel carries.
pub(super) fn followed_world(channel: &ChannelName) -> Option<WorldName> {
    let (_, world) = channel.as_str().split_once('/').filter(|_| is_feed(channel.folded()))?;
    world.parse().ok()
}

/// The folded name of a world's channel.
fn channel_of(world: &WorldName) -> String {
    [CHANNEL_PREFIX, world.folded()].concat()
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Walk {
    course: Course,
    facing: Option<Facing>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Moves {
    /// The sender's courses in this world begin anew: all that are current follow.
    Start(WorldName),
    /// A player's course as its event, or none if it has ended.
    Course {
        world: WorldName,
        player: PlayerId,
        event: Option<Json>,
    },
    /// A node's note to itself, which waits behind the reply to the `claim` of that seat.
    Resume {
        player: PlayerId,
        epoch: Epoch,
        walk: Walk,
    },
    /// Answered only by a node that holds the player.
    Locate(Serial, PlayerId),
    Located(Serial, Whereabouts),
}

type ByPlayer<T> = BTreeMap<WorldName, BTreeMap<PlayerId, T>>;

fn remove<T>(table: &mut ByPlayer<T>, world: &WorldName, player: &PlayerId) -> Option<T> {
    let players = table.get_mut(world)?;
    let removed = players.remove(player);
    if players.is_empty() {
        table.remove(world);
    }
    removed
}

#[derive(Debug, Default)]
pub(super) struct Movement {
    /// Of the players in this node's worlds.
    own: ByPlayer<Walk>,
    /// Of the players in the worlds that are followed from here.
    followed: ByPlayer<Reports>,
    owed_to_peers: Backlogs<NodeName>,
    owed_to_readers: Backlogs<ConnId>,
    inquiries: BTreeMap<Serial, Inquiry>,
}

impl Movement {
    pub fn abandon(&mut self, conn: ConnId) {
        self.owed_to_readers.cancel(&conn);
        self.inquiries.retain(|_, inquiry| inquiry.caller.conn != conn);
    }

    /// For a channel that no longer has readers here.
    pub fn unfollow(&mut self, channel: &ChannelName) {
        if let Some(world) = followed_world(channel) {
            self.followed.remove(&world);
        }
    }
}

impl Node {
    pub(super) fn handle_moves(&mut self, from: &NodeName, packet: Moves) {
        match packet {
            Moves::Start(world) => self.withdraw_reports(from, &world),
            Moves::Course { world, player, event } => {
                self.take_report(from, &world, &player, event)
            }
            Moves::Resume { player, epoch, walk } => self.resume_walk(&player, epoch, walk),
            Moves::Locate(serial, player) => self.answer_inquiry(from, serial, &player),
            Moves::Located(serial, found) => self.end_inquiry(serial, Ok(found)),
        }
    }

    /// For a peer whose session has ended. The next one starts every feed anew.
    pub(super) fn lose_courses(&mut self, node: &NodeName) {
        self.movement.owed_to_peers.cancel(node);
        for world in Vec::from_iter(self.movement.followed.keys().cloned()) {
            self.withdraw_reports(node, &world);
        }
    }

    /// Sends what is owed to the peers and readers that have room again.
    pub(super) fn flush_courses(&mut self) {
        for node in self.movement.owed_to_peers.receivers() {
            self.catch_up_peer(&node);
            if self.movement.owed_to_peers.check(&node).is_err() {
                self.drop_session(&node, "it has fallen too far behind with the courses");
                self.settle();
            }
        }
        for conn in self.movement.owed_to_readers.receivers() {
            self.catch_up_reader(conn);
            if let Err(failure) = self.movement.owed_to_readers.check(&conn) {
                self.counters.slow_consumers += 1;
                self.fault(conn, failure);
                self.settle();
            }
        }
    }
}
