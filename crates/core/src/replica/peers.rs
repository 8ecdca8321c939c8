//! What a replica knows of the others, and how they tell that a disk has gone back in time.
//!
//! Each replica remembers how many writes every other has synced. A replica that starts with fewer
//! has lost votes or entries that it acknowledged, and must not be heard under its old id.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::lineage::Lineage;
use super::log::ReplicaMeta;
use super::members::{Membership, ReplicaId};
use crate::model::{NodeName, UnixMs};

/// What a replica says of itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Hello {
    /// The sender's state when it started.
    pub start: Seen,
    /// The lineage of the sender's rows, if it has any.
    pub lineage: Option<Lineage>,
    /// The time of their last change, when it started.
    pub changed_at: UnixMs,
    /// No game has stored anything in them.
    pub is_blank: bool,
    pub members: Membership,
    pub members_since: u64,
    pub role: Role,
    /// How the receiver's replica stood when the sender last heard of it.
    pub seen: Option<Seen>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Role {
    /// The replica is fetching rows, or needs to.
    Incomplete,
    Following,
    /// `settled` is whether every voter has caught up, and knows that it is one.
    Serving {
        settled: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen {
    pub id: ReplicaId,
    /// Random for each start.
    pub boot: u64,
    pub syncs: u64,
}

impl Seen {
    /// Whether a replica that started as `start` has forgotten writes that it had made.
    pub(super) fn disproves(self, start: Self) -> bool {
        self.id == start.id && self.boot != start.boot && self.syncs > start.syncs
    }
}

#[derive(Debug, Default)]
pub(super) struct Peers {
    /// The last `Hello` from each node in its present session. A replica whose disk has gone back
    /// has none.
    hellos: BTreeMap<NodeName, Hello>,
}

impl Peers {
    pub fn get(&self, node: &NodeName) -> Option<&Hello> {
        self.hellos.get(node)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&NodeName, &Hello)> {
        self.hellos.iter()
    }

    /// The node on which a replica answers, and what it last said.
    pub fn find(&self, id: ReplicaId) -> Option<(&NodeName, &Hello)> {
        self.iter().find(|(_, hello)| hello.start.id == id)
    }

    pub fn forget(&mut self, node: &NodeName) -> Option<Hello> {
        self.hellos.remove(node)
    }

    /// Takes in a `Hello`. Returns whether this is the first from that replica since the replica or
    /// its session began.
    pub fn meet(&mut self, meta: &mut ReplicaMeta, node: &NodeName, hello: Hello) -> bool {
        let (start, seen) = (hello.start, meta.seen.get(node));
        if seen.is_some_and(|seen| seen.disproves(start)) {
            self.hellos.remove(node);
            return false;
        }
        if seen.is_none_or(|seen| seen.boot != start.boot) {
            meta.seen.insert(node.clone(), start);
        }
        self.hellos.insert(node.clone(), hello).is_none_or(|before| before.start != start)
    }
}
