//! The links to peers, and the route that each peer's stream takes over them.

mod dialling;
mod sign_in;
mod traffic;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub use self::sign_in::{Dialler, NOT_A_NODE, SignInError, VerifiedListener, accepted};
use self::sign_in::{PeerSignIn, Proof};
use crate::ConnId;
use crate::context::Context;
use crate::model::{Moment, NodeName};
use crate::net::stream::Stream;
use crate::part::{Ended, NodeEvent, Part, Standalone, Timed};

#[derive(Debug)]
struct Link {
    conn: ConnId,
    /// Dialled by the node whose name sorts first. When both dial, this is the link that stays.
    preferred: bool,
    proof: Proof,
    since: Moment,
    /// The nodes that the peer has links to, and so can relay to.
    neighbours: BTreeSet<NodeName>,
}

#[derive(Debug, Default)]
pub(crate) struct Peer {
    link: Option<Link>,
    /// A dial or its sign-in is under way.
    dialling: bool,
    backoff: Duration,
    /// Why there is no link.
    pub trouble: Option<String>,
    /// The node on whose link the stream travels: the peer itself, or a relay.
    pub hop: Option<NodeName>,
    pub sent_bytes: u64,
    pub received_bytes: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Links {
    /// Random for each start, so that a link from before a peer's restart yields to a new one.
    boot: u64,
    all: BTreeMap<NodeName, Peer>,
    /// The connections on which a peer is signing in.
    sign_ins: BTreeMap<ConnId, PeerSignIn>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    Dial(NodeName),
    /// Tell the neighbours which links there are.
    Advertise,
    /// A stream owes an acknowledgement.
    Acknowledge(NodeName),
    /// A stream's last route went, and none has come.
    Unrouted(NodeName),
}

impl Part for Links {
    type Uses<'a> = Standalone;

    fn clean_up(&mut self, cx: &mut Context, _: &mut Standalone, ended: &Ended) {
        match ended {
            Ended::Conn(conn, cause) => {
                self.sign_in_ended(cx, *conn, cause);
                self.link_ended(cx, *conn, cause);
            }
            Ended::Session(_) | Ended::Request(_) => {}
        }
    }

    fn on_event(&mut self, cx: &mut Context, _: &mut Standalone, event: &NodeEvent) {
        match event {
            NodeEvent::Started => {
                self.boot = u64::from_be_bytes(cx.random());
                self.review_peers(cx);
            }
            NodeEvent::Reloaded => self.review_peers(cx),
            NodeEvent::Beat => self.beat_streams(cx),
            _ => {}
        }
    }
}

impl Timed<Timer> for Links {
    fn on_timer(&mut self, cx: &mut Context, _: &mut Standalone, timer: Timer) {
        match timer {
            Timer::Dial(peer) => self.dial(cx, &peer),
            Timer::Advertise => self.advertise_links(cx),
            Timer::Acknowledge(peer) => {
                cx.members.stream_mut(&peer).into_iter().for_each(Stream::acknowledge)
            }
            Timer::Unrouted(peer) => cx.drop_session(&peer, "no route is left"),
        }
    }
}

impl Links {
    pub fn get(&self, name: &NodeName) -> Option<&Peer> {
        self.all.get(name)
    }

    fn link(&self, name: &NodeName) -> Option<&Link> {
        self.all.get(name)?.link.as_ref()
    }

    fn linked(&self) -> impl Iterator<Item = (&NodeName, &Link)> + Clone {
        let all = self.all.iter();
        all.filter_map(|(name, peer)| Some((name, peer.link.as_ref()?)))
    }

    fn names(&self) -> Vec<NodeName> {
        self.all.keys().cloned().collect()
    }

    /// The direct link if there is one, or else a relay: the present one while it serves, unless
    /// `move_on` asks for the next.
    fn best_hop(&self, to: &NodeName, move_on: bool) -> Option<NodeName> {
        let peer = self.all.get(to)?;
        if peer.link.is_some() {
            return Some(to.clone());
        }
        let relays = self.linked().filter(|(_, link)| link.neighbours.contains(to));
        let mut relays = relays.map(|(name, _)| name);
        let present = peer.hop.as_ref();
        let onward =
            |relay: &&NodeName| Some(*relay) > present || !move_on && Some(*relay) == present;
        relays.clone().find(onward).or(relays.next()).cloned()
    }
}
