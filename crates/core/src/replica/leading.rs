//! What a replica does as the leader: proposing, and handing over.

use super::comparison::Comparison;
use super::disk::{Disk, Write};
use super::io::Output;
use super::leader::Leader;
use super::members::{Membership, ReplicaId};
use super::service::Service;
use super::{Done, Replica};

impl<D: Disk> Replica<D> {
    /// Follows Raft's changes of role.
    pub(super) fn review_role(&mut self) {
        if self.witnesses.is_empty() && self.meta().is_sole_voter() && !self.consensus.leads() {
            self.consensus.raft.campaign().unwrap_or_default();
        }
        let term = self.consensus.leads().then(|| self.consensus.term());
        if self.leader.as_ref().map(|leader| leader.term) != term {
            self.end_service();
            let last_index = self.consensus.raft.raft.raft_log.last_index();
            self.leader = term.map(|term| Leader::new(term, last_index));
        }
        if self.fetch.take_if(|fetch| fetch.source.1 < self.consensus.term()).is_some() {
            self.consensus.raft.mut_store().write(Write::ClearIncoming);
        }
    }

    pub(super) fn end_service(&mut self) {
        if let Some(service) = self.service.take() {
            self.outputs.push(Output::TermEnded(service.end().collect()));
        }
    }

    pub(super) fn successor(&self) -> Option<ReplicaId> {
        self.leader.as_ref()?.successor(&self.leader_view(), self.stopping || self.damaged)
    }

    pub(super) fn may_propose(&self) -> bool {
        let raft = &self.consensus.raft.raft;
        self.consensus.leads()
            && raft.apply_to_current_term()
            && raft.lead_transferee.is_none()
            && raft.prs().get(raft.id).is_some()
            && self.successor().is_none()
    }

    pub(super) fn next_members(&self) -> Option<Membership> {
        let is_pinned = self.lineage().map(|lineage| lineage.store) == self.view.pin;
        let may_change = is_pinned && self.service.is_some() || self.meta().members.is_changing();
        let next =
            self.leader.as_ref().filter(|_| may_change)?.next_members(&self.leader_view())?;
        // A leader that is to lose its vote hands over first.
        let stays = next.is_changing() || next.voters.contains_key(&self.start.id);
        (stays && !self.consensus.raft.raft.has_pending_conf()).then_some(next)
    }

    pub(super) fn has_proposal(&self) -> bool {
        let has_work =
            |it: &Service| it.can_work() || it.comparison.as_ref().is_some_and(Comparison::can_ask);
        self.service.as_ref().is_some_and(has_work) || self.next_members().is_some()
    }

    pub(super) fn comparison(&mut self) -> Option<&mut Comparison> {
        self.service.as_mut()?.comparison.as_mut()
    }

    /// Hands over, or else proposes what is due.
    pub(super) fn lead(&mut self) -> Done<D> {
        if let Some(successor) = self.successor()
            && self.service.as_ref().is_none_or(Service::is_idle)
            && self.consensus.raft.raft.lead_transferee.is_none()
        {
            self.consensus.raft.transfer_leader(successor);
        }
        if !self.may_propose() {
            return Ok(());
        }
        self.next_members().into_iter().for_each(|next| self.consensus.propose_members(next));
        let is_only_copy = self.is_only_copy();
        let Some(service) = &mut self.service else { return Ok(()) };
        let (disk, raft) = (&*self.disk, &mut self.consensus.raft);
        // A follower then applies with its next write. Only a comparison waits for it to apply.
        raft.skip_bcast_commit(service.comparison.is_none());
        let mut worked = service.comparison.iter_mut().try_for_each(|it| it.ask(disk, raft));
        if worked.is_ok() && service.can_work() {
            worked = service.work(disk, raft, is_only_copy);
        }
        self.bear(worked).map(drop)
    }
}
