//! Which worlds there are. Each node is the one writer of its own, and has a copy of every other
//! node's list. The commands for them are in `services/registry`.

mod directory;
mod hosted;
mod options;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::directory::Listing;
pub(crate) use self::directory::{Found, Placed};
pub(crate) use self::hosted::Hosted;
pub(crate) use self::options::WorldOptions;
use crate::context::Context;
use crate::model::{NodeName, WorldName};
use crate::part::{Ended, Networked, NodeEvent, Part, Standalone, Timed};
use crate::picking::keys_where;
use crate::stored::Stored;

#[derive(Debug, Default)]
pub(crate) struct Worlds {
    /// The worlds of this node's own zones.
    hosted: BTreeMap<WorldName, Hosted>,
    /// The worlds of the whole mesh, with every node that lists each name.
    listings: BTreeMap<WorldName, BTreeMap<NodeName, Listing>>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    /// A down node's worlds go from unreachable to gone.
    Absent(NodeName),
    /// A world's zone has been away for the `resume` time.
    Resume(WorldName),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Packet {
    Listing(Listing),
    Unlisted(WorldName),
}

impl Worlds {
    /// A world of this node.
    pub fn get(&self, world: &WorldName) -> Option<&Hosted> {
        self.hosted.get(world)
    }

    pub fn hosted(&self) -> impl ExactSizeIterator<Item = &Hosted> {
        self.hosted.values()
    }
}

impl Part for Worlds {
    type Uses<'a> = Standalone;

    fn restore(&mut self, cx: &mut Context, _: &mut Standalone, stored: &mut Stored) {
        self.restore_worlds(cx, std::mem::take(&mut stored.worlds));
    }

    fn clean_up(&mut self, cx: &mut Context, _: &mut Standalone, ended: &Ended) {
        match ended {
            Ended::Conn(conn, cause) => {
                for world in keys_where(&self.hosted, |hosted| hosted.conn == Some(*conn)) {
                    self.suspend_world(cx, &world, cause);
                }
            }
            Ended::Session(node) => self.lose_worlds(cx, node),
            Ended::Request(_) => {}
        }
    }

    fn on_event(&mut self, cx: &mut Context, _: &mut Standalone, event: &NodeEvent) {
        match event {
            NodeEvent::SessionOpened(node) if *node != cx.settings.name => {
                self.tell_worlds(cx, node)
            }
            NodeEvent::SnapshotBegins(node) => self.forget_lost_worlds(cx, node),
            _ => {}
        }
    }
}

impl Timed<Timer> for Worlds {
    fn on_timer(&mut self, cx: &mut Context, _: &mut Standalone, timer: Timer) {
        match timer {
            Timer::Absent(node) => self.forget_lost_worlds(cx, &node),
            Timer::Resume(world) => self.close_world(cx, &world, "its zone did not come back"),
        }
    }
}

impl Networked<Packet> for Worlds {
    fn on_packet(&mut self, cx: &mut Context, _: &mut Standalone, from: &NodeName, packet: Packet) {
        match packet {
            Packet::Listing(listing) => self.handle_listing(cx, from, listing),
            Packet::Unlisted(world) => self.edit_directory(cx, from, &world, None),
        }
    }
}
