//! Peers: the links to them, the routes over those links, and the streams on those routes.

mod links;
mod traffic;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::ConnId;
use super::link::Proof;
use super::stream::Stream;
use crate::model::{Moment, NodeName};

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

#[derive(Debug)]
pub(super) struct Peer {
    link: Option<Link>,
    /// A dial or its sign-in is under way.
    dialling: bool,
    backoff: Duration,
    /// Why there is no link.
    pub trouble: Option<String>,
    /// The node on whose link the stream travels: the peer itself, or a relay.
    pub hop: Option<NodeName>,
    pub stream: Stream,
    pub sent_bytes: u64,
    pub received_bytes: u64,
    /// The channel, by its folded name, whose readers are why this peer's chat is held back.
    held_for: Option<Arc<str>>,
}

#[derive(Debug)]
pub(super) struct Peers {
    /// Random for each start, so that a link from before a peer's restart yields to a new one.
    pub boot: u64,
    all: BTreeMap<NodeName, Peer>,
    /// Those whose streams may have something to send.
    dirty: BTreeSet<NodeName>,
    held: BTreeSet<NodeName>,
}

impl Peers {
    pub fn new(boot: u64) -> Self {
        Self { boot, all: BTreeMap::new(), dirty: BTreeSet::new(), held: BTreeSet::new() }
    }

    pub fn get(&self, name: &NodeName) -> Option<&Peer> {
        self.all.get(name)
    }

    /// A peer's stream, to be changed: the next flush looks at it.
    pub fn stream(&mut self, name: &NodeName) -> Option<&mut Stream> {
        let peer = self.all.get_mut(name)?;
        if !self.dirty.contains(name) {
            self.dirty.insert(name.clone());
        }
        Some(&mut peer.stream)
    }

    pub fn acknowledge(&mut self, name: &NodeName) {
        if let Some(stream) = self.stream(name) {
            stream.acknowledge();
        }
    }

    fn link(&self, name: &NodeName) -> Option<&Link> {
        self.all.get(name)?.link.as_ref()
    }

    fn links(&self) -> impl Iterator<Item = (&NodeName, &Link)> + Clone {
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
        let relays = self.links().filter(|(_, link)| link.neighbours.contains(to));
        let mut relays = relays.map(|(name, _)| name);
        let present = peer.hop.as_ref();
        let onward =
            |relay: &&NodeName| Some(*relay) > present || !move_on && Some(*relay) == present;
        relays.clone().find(onward).or(relays.next()).cloned()
    }
}
