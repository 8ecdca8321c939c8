//! Which replicas vote, and the rule by which the leader changes that.
//!
//! A replica becomes a voter only as a learner that has caught up, and every change passes through
//! Raft's joint consensus, in which the old and the new voters must each have a majority.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use raft::eraftpb::{
    ConfChangeSingle, ConfChangeTransition, ConfChangeType, ConfChangeV2, ConfState,
};
use serde::{Deserialize, Serialize};

use crate::model::NodeName;

/// Random, and never used for a second disk: Raft is safe only while a voter forgets nothing.
pub type ReplicaId = u64;

/// Replicas, each with the node that it runs on.
pub(super) type Replicas = BTreeMap<ReplicaId, NodeName>;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Membership {
    pub voters: Replicas,
    /// The voters from before a change that is under way.
    pub outgoing: Replicas,
    /// The replicas that get the log, and have no vote.
    pub learners: Replicas,
}

impl Membership {
    pub(super) fn all(&self) -> impl Iterator<Item = (&ReplicaId, &NodeName)> {
        self.voting().chain(&self.learners)
    }

    /// A voter that stays through a change comes twice.
    pub(super) fn voting(&self) -> impl Iterator<Item = (&ReplicaId, &NodeName)> {
        self.voters.iter().chain(&self.outgoing)
    }

    pub(super) fn node_of(&self, id: ReplicaId) -> Option<&NodeName> {
        self.all().find_map(|(member, node)| (*member == id).then_some(node))
    }

    pub(super) fn is_sole_voter(&self, id: ReplicaId) -> bool {
        self.voters.contains_key(&id) && self.voting().all(|(voter, _)| *voter == id)
    }

    pub(super) fn is_changing(&self) -> bool {
        !self.outgoing.is_empty()
    }

    pub(super) fn conf_state(&self) -> ConfState {
        let ids = |replicas: &Replicas| replicas.keys().copied().collect();
        let learners = self.learners.keys().copied();
        let is_outgoing = |id: &ReplicaId| self.outgoing.contains_key(id);
        ConfState {
            voters: ids(&self.voters),
            voters_outgoing: ids(&self.outgoing),
            learners: learners.clone().filter(|id| !is_outgoing(id)).collect(),
            learners_next: learners.filter(is_outgoing).collect(),
            ..ConfState::default()
        }
    }

    /// The step from these members to `next`, in Raft's terms. The empty step ends a change.
    pub(super) fn step_to(&self, next: &Self) -> ConfChangeV2 {
        if !next.is_changing() {
            return ConfChangeV2::default();
        }
        let role = |members: &Self, id| match id {
            _ if members.voters.contains_key(id) => ConfChangeType::AddNode,
            _ if members.learners.contains_key(id) => ConfChangeType::AddLearnerNode,
            _ => ConfChangeType::RemoveNode,
        };
        let ids: BTreeSet<_> = self.all().chain(next.all()).map(|(id, _)| id).collect();
        let changes = ids.into_iter().filter(|id| role(self, id) != role(next, id)).map(|id| {
            ConfChangeSingle { change_type: role(next, id), node_id: *id, ..Default::default() }
        });
        let transition = ConfChangeTransition::Explicit;
        ConfChangeV2 { transition, changes: changes.collect(), ..ConfChangeV2::default() }
    }

    /// The members that the leader should propose next, if any, where so many `nodes` may vote.
    pub(super) fn next(&self, nodes: usize, mut candidates: Vec<Candidate>) -> Option<Self> {
        if self.is_changing() {
            return Some(Self { outgoing: Replicas::new(), ..self.clone() });
        }
        // Among equals, those who have the rows already keep their places.
        candidates.sort_by_key(|Candidate { id, node, fitness, .. }| {
            let has_place = (self.voters.contains_key(id), self.learners.contains_key(id));
            (Reverse((*fitness, has_place)), node.clone())
        });
        candidates.truncate(copies(nodes));
        let seats = seats(nodes);
        let wanted: Replicas = candidates.iter().map(|it| (it.id, it.node.clone())).collect();
        candidates.truncate(seats);
        let chosen: Replicas = candidates.iter().map(|it| (it.id, it.node.clone())).collect();
        let is_ready = |it: &Candidate| {
            self.voters.contains_key(&it.id) || self.learners.contains_key(&it.id) && it.caught_up
        };
        // Two voters would stop at the loss of either, so the seats are filled all at once.
        let can_start = candidates.iter().all(is_ready)
            && 2 * candidates.iter().filter(|it| it.caught_up).count() > seats;
        let voters = if chosen.len() == seats && can_start { chosen } else { self.voters.clone() };
        let learners = wanted.into_iter().filter(|(id, _)| !voters.contains_key(id)).collect();
        let is_news = voters != self.voters || learners != self.learners;
        is_news.then(|| Self { voters, outgoing: self.voters.clone(), learners })
    }
}

/// How many voters a mesh has, if so many of its nodes may vote.
pub fn seats(nodes: usize) -> usize {
    match nodes {
        ..3 => 1,
        3..7 => 3,
        7.. => 5,
    }
}

/// How many copies such a mesh has. Of two, one is the *mirror*: it has every change, and no vote.
pub fn copies(nodes: usize) -> usize {
    if nodes == 2 { 2 } else { seats(nodes) }
}

/// A replica that could have a vote.
#[derive(Debug, Clone)]
pub(super) struct Candidate {
    pub id: ReplicaId,
    pub node: NodeName,
    pub fitness: Fitness,
    pub caught_up: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fitness {
    StaysAway,
    Draining,
    Fit,
    /// On the node that `vault` names, in a mesh that has only one seat.
    Named,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replicas(ids: &[ReplicaId]) -> Replicas {
        ids.iter().map(|&id| (id, format!("n{id}").parse().unwrap())).collect()
    }

    fn members(voters: &[ReplicaId], outgoing: &[ReplicaId], learners: &[ReplicaId]) -> Membership {
        let [voters, outgoing, learners] = [voters, outgoing, learners].map(replicas);
        Membership { voters, outgoing, learners }
    }

    fn candidates(ids: &[ReplicaId], caught_up: bool) -> Vec<Candidate> {
        let fit = |(id, node)| Candidate { id, node, fitness: Fitness::Fit, caught_up };
        replicas(ids).into_iter().map(fit).collect()
    }

    #[test]
    fn newcomers_vote_only_once_they_have_caught_up() {
        let grown = members(&[1], &[], &[]).next(3, candidates(&[1, 2, 3], true));
        assert_eq!(grown, Some(members(&[1], &[1], &[2, 3])));
        let learning = members(&[1], &[], &[2, 3]);
        assert_eq!(learning.next(3, candidates(&[1, 2, 3], false)), None);
        let promoted = learning.next(3, candidates(&[1, 2, 3], true));
        assert_eq!(promoted, Some(members(&[1, 2, 3], &[1], &[])));
    }

    #[test]
    fn there_are_never_two_voters() {
        assert_eq!(members(&[1], &[], &[2]).next(3, candidates(&[1, 2], true)), None);
        assert_eq!(members(&[1, 2, 3], &[], &[]).next(3, candidates(&[1, 2], true)), None);
    }

    #[test]
    fn of_two_nodes_one_is_the_mirror_and_takes_over_from_one_that_drains() {
        let (mirrored, mut both) = (members(&[1], &[], &[2]), candidates(&[1, 2], true));
        assert_eq!(members(&[1], &[], &[]).next(2, both.clone()), Some(members(&[1], &[1], &[2])));
        assert_eq!(mirrored.next(2, both.clone()), None);
        both[0].fitness = Fitness::Draining;
        assert_eq!(mirrored.next(2, both), Some(members(&[2], &[1], &[1])));
    }

    #[test]
    fn a_spare_replaces_only_a_voter_that_is_less_fit() {
        let (present, mut all) = (members(&[2, 3, 4], &[], &[]), candidates(&[1, 2, 3, 4], true));
        assert_eq!(present.next(3, all.clone()), None);
        all[3].fitness = Fitness::StaysAway;
        assert_eq!(present.next(3, all), Some(members(&[2, 3, 4], &[2, 3, 4], &[1])));
    }
}
