//! Everything that passes between a replica and the node on its host.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::context::SessionId;
use crate::model::{NodeName, UnixMs};
use crate::stored::{Meta, StoreId};
use crate::vault::{Job, Report};
use crate::{Level, Settings};

/// How often the node sends [`Input::Tick`]. The replica has no other clock, so it takes no pause of
/// its own host for another's silence.
pub(crate) const TICK: Duration = Duration::from_millis(100);

/// The mesh, as the node sees it.
#[derive(Debug, Clone, PartialEq)]
pub struct View {
    pub(crate) name: NodeName,
    /// The node that founds the vault.
    pub(crate) founder: Option<NodeName>,
    /// The listed nodes that may vote.
    pub(crate) eligible: BTreeSet<NodeName>,
    /// The store that the mesh knows as its vault.
    pub(crate) pin: Option<StoreId>,
    /// The other nodes that can be reached.
    pub(crate) up: BTreeMap<NodeName, SessionId>,
    pub(crate) draining: BTreeSet<NodeName>,
}

impl View {
    /// Before the node has met anyone.
    pub fn of(settings: &Settings, meta: &Meta) -> Self {
        Self {
            name: settings.name.clone(),
            founder: settings.vault.clone(),
            eligible: settings.voters.clone(),
            pin: meta.vault.map(|pin| pin.store),
            up: BTreeMap::new(),
            draining: BTreeSet::new(),
        }
    }

    pub(crate) fn is_founder(&self, node: &NodeName) -> bool {
        self.founder.as_ref() == Some(node)
    }

    /// How many voters the vault should have.
    pub fn seats(&self) -> usize {
        super::members::seats(self.eligible.len())
    }

    /// How many copies the vault should have.
    pub(crate) fn copies(&self) -> usize {
        super::members::copies(self.eligible.len())
    }
}

#[derive(Debug)]
pub enum Input {
    View(Box<View>),
    /// Answered by [`Output::Ticked`]. One at a time.
    Tick,
    Packet(NodeName, Bytes),
    Job(Job),
    /// If this copy is of the store `from`, it becomes the only one of the store `to`.
    Inherit {
        from: StoreId,
        to: StoreId,
    },
    /// The node is about to stop. Answered by [`Output::MayStop`].
    Stop,
}

#[derive(Debug)]
pub enum Output {
    /// A packet for another replica, which may be lost. `bulk` marks rows and entries, which
    /// nothing else should wait behind.
    Send {
        to: NodeName,
        bytes: Bytes,
        bulk: bool,
    },
    Ticked,
    Report(Report),
    /// The term is over. These reports tell of changes that may have been committed, or not.
    TermEnded(Vec<Report>),
    /// `None` if this host has no copy of any vault.
    Health(Option<Health>),
    /// Another replica leads, or none could.
    MayStop,
    Log(Level, String),
    /// A message for the log, and for the list of what needs attention.
    Notice(String),
}

/// How the copies of a vault stand, as one of them sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health {
    pub store: StoreId,
    pub voters: BTreeSet<NodeName>,
    /// The voters from before a change that is under way. Most of them are needed too.
    pub outgoing: BTreeSet<NodeName>,
    /// No game has stored anything in it.
    pub is_blank: bool,
    /// From the leader: the learner that has every change of an only voter.
    pub mirror: Option<NodeName>,
    /// From the leader: the voters that are away or behind, and the other learners.
    pub behind: BTreeSet<NodeName>,
    /// From the leader: how many more voters could be lost.
    pub to_spare: usize,
    /// A node with a better claim to the same store, because of which this copy does not serve.
    pub rival: Option<NodeName>,
    /// The time of the last change to this copy's rows. Present only while no replica serves, and
    /// if the rows are all of one moment.
    pub changed_at: Option<UnixMs>,
    /// The only voter has come back without the vault, and with nothing newer.
    pub is_orphaned: bool,
}

impl Health {
    /// The voters, also those who are on their way out.
    pub fn voting(&self) -> BTreeSet<&NodeName> {
        self.voters.union(&self.outgoing).collect()
    }

    /// Whether these nodes are enough to choose a leader.
    pub fn has_quorum(&self, here: &BTreeSet<&NodeName>) -> bool {
        let has_most =
            |all: &BTreeSet<_>| 2 * all.iter().filter(|it| here.contains(it)).count() > all.len();
        has_most(&self.voters) && (self.outgoing.is_empty() || has_most(&self.outgoing))
    }
}
