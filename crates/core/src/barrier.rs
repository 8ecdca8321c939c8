//! Holding a reply until every reachable node has taken in what was sent before it, so that what a
//! zone does next, on any node, finds it there. A node that is slow is not waited for long.

use std::collections::BTreeSet;
use std::time::Duration;

use super::control::Control;
use super::stored::Serial;
use super::timers::Timer;
use super::zone::Caller;
use super::{ConnId, Node};
use crate::model::{ChannelName, NodeName, WorldName};
use crate::wire::reply::Text;

#[derive(Debug)]
pub(super) struct Barrier {
    caller: Caller,
    awaited: BTreeSet<NodeName>,
    then: Then,
}

#[derive(Debug, PartialEq)]
pub(super) enum Then {
    Subscribed(ChannelName),
    Registered(WorldName),
    Say(String),
}

impl Then {
    fn patience(&self) -> Duration {
        match self {
            Self::Subscribed(_) | Self::Say(_) => Duration::from_millis(2900),
            // Nothing is promised of a new world's news, so a zone's start must not hang on it.
            Self::Registered(_) => Duration::from_millis(400),
        }
    }
}

impl Node {
    pub(super) fn raise_barrier(&mut self, caller: &Caller, then: Then) {
        let serial = self.serial();
        self.set_timer(Timer::Barrier(serial), then.patience());
        let peers = self.members.names().filter(|node| **node != self.settings.name);
        let barrier = Barrier { caller: caller.clone(), awaited: peers.cloned().collect(), then };
        self.barriers.insert(serial, barrier);
        self.send_to_peers(&Control::Sync(serial));
        self.stop_awaiting(&self.name(), serial);
    }

    pub(super) fn handle_synced(&mut self, node: &NodeName, serial: Serial) {
        if let Some(Barrier { then: Then::Subscribed(channel), .. }) = self.barriers.get(&serial) {
            self.channels.handle_aware(node, channel);
        }
        self.stop_awaiting(node, serial);
    }

    fn stop_awaiting(&mut self, node: &NodeName, serial: Serial) {
        if let Some(barrier) = self.barriers.get_mut(&serial) {
            barrier.awaited.remove(node);
            if barrier.awaited.is_empty() {
                self.lift_barrier(serial);
            }
        }
    }

    /// A node that is down learns all from its next snapshot.
    pub(super) fn excuse_from_barriers(&mut self, node: &NodeName) {
        for serial in self.barriers.keys().copied().collect::<Vec<_>>() {
            self.stop_awaiting(node, serial);
        }
    }

    pub(super) fn lift_barrier(&mut self, serial: Serial) {
        self.timers.cancel(&Timer::Barrier(serial));
        let Some(barrier) = self.barriers.remove(&serial) else {
            return;
        };
        let caller = &barrier.caller;
        match barrier.then {
            Then::Subscribed(channel) => self.confirm_subscription(caller, &channel),
            Then::Registered(world) => self.confirm_world(caller, &world),
            Then::Say(text) => self.reply(caller, &Text { text }),
        }
    }

    /// Gives the waiting requests that a later one of `conn` is about to change or undo. They must be
    /// answered first, or a zone that acts on each reply in turn would end with the older in force.
    pub(super) fn overtake_barriers(&mut self, conn: ConnId, then: &Then) -> Vec<Caller> {
        let overtaken = |_: &Serial, it: &mut Barrier| it.caller.conn == conn && it.then == *then;
        let overtaken = self.barriers.extract_if(.., overtaken).map(|(serial, barrier)| {
            self.timers.cancel(&Timer::Barrier(serial));
            barrier.caller
        });
        overtaken.collect()
    }

    pub(super) fn abandon_barriers(&mut self, conn: ConnId) {
        self.barriers.retain(|_, barrier| barrier.caller.conn != conn);
    }
}
