//! Replacing a copy that is missing, damaged or outdated.
//!
//! A replica that empties its disk takes a new id, because Raft is safe only while a voter forgets
//! nothing.

use std::mem;

use raft::eraftpb::Message;
use rand_chacha::ChaCha12Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::disk::{Disk, Fault, Value, Write};
use super::fetch::Fetch;
use super::io::Output;
use super::lineage::{Claim, found, is_restored, is_written, new_meta, set_aside};
use super::log::{Log, ReplicaMeta};
use super::members::ReplicaId;
use super::{Done, Replica};
use crate::Level;
use crate::stored::StoreId;

impl<D: Disk> Replica<D> {
    pub(super) fn start_fetch(
        &mut self,
        source: (ReplicaId, u64),
        base: u64,
        offer: Option<Message>,
    ) -> Done<D> {
        if !self.log().has_rows() && self.disk.store().is_some() {
            self.outputs.push(set_aside(&*self.disk, "it is not this node's copy")?);
        }
        if let Some((node, _)) = self.peers.find(source.0) {
            self.outputs.push(Output::Log(Level::Info, format!("fetching the vault from {node}")));
        }
        self.consensus.raft.mut_store().write(Write::ClearIncoming);
        self.fetch = Some(Fetch::new(source, base, offer, self.rng.next_u64()));
        Ok(())
    }

    pub(super) fn handle_rows(&mut self, serial: u64, at: u64, rows: Vec<(String, Value)>) {
        let raft = &mut self.consensus.raft;
        if !self.fetch.as_mut().is_some_and(|fetch| fetch.accept(serial, at, &rows)) {
            return;
        }
        if !rows.is_empty() {
            return raft.mut_store().write(Write::Incoming(rows));
        }
        let (Some(fetch), Some(lineage)) = (self.fetch.take(), raft.store().meta.lineage) else {
            return;
        };
        if raft.store().meta.applied < fetch.base {
            fetch.offer.into_iter().for_each(|offer| raft.step(offer).unwrap_or_default());
            if raft.snap().is_none() {
                return raft.mut_store().write(Write::ClearIncoming);
            }
        }
        raft.mut_store().install(lineage.store, fetch.latest);
        self.damaged = false;
        self.outputs.push(Output::Log(Level::Info, "this node has a copy of the vault".into()));
    }

    /// Whether this replica's rows come from a backup that the mesh has not accepted.
    pub(super) fn is_backup(&self) -> bool {
        self.lineage().is_some_and(|lineage| Some(lineage.store) != self.view.pin)
            && self.meta().members.all().all(|(id, _)| *id == self.start.id)
            && is_restored(&*self.disk).unwrap_or(false)
    }

    pub(super) fn claim(&self) -> Claim<'_> {
        let (meta, has_rows) = (self.meta(), self.log().has_rows());
        Claim { meta, has_rows, is_backup: self.is_backup(), peers: &self.peers, view: &self.view }
    }

    /// Gives up a copy that the mesh has no use for, once the vault is served without it.
    pub(super) fn yield_if_outdated(&mut self) -> Done<D> {
        if let Some(node) = self.claim().outranked_by(self.consensus.leader().is_none()) {
            let reason = format!("{node} serves another, which the mesh knows as its vault");
            if self.is_backup() {
                self.outputs.push(Output::Notice(format!(
                    "the backup that was restored here is not used, since {node} has a vault that \
                     is in use; to go back to it all the same, restore it with `--go-back`"
                )));
            }
            return self.start_over(is_written(&*self.disk).then_some(&reason));
        }
        if self.claim().has_lost_its_seat() {
            let text = "this node has no vote any more, and drops its copy of the vault";
            self.outputs.push(Output::Log(Level::Info, text.into()));
            return self.start_over(None);
        }
        Ok(())
    }

    /// Empties the disk, and takes a new id. Given a reason, what the disk had is kept.
    pub(super) fn start_over(&mut self, reason: Option<&str>) -> Done<D> {
        match reason {
            Some(reason) => self.outputs.push(set_aside(&*self.disk, reason)?),
            None => drop(self.disk.clear(false)?),
        }
        let meta = ReplicaMeta { seen: self.meta().seen.clone(), ..new_meta(&mut self.rng) };
        self.restart(Log::without_rows(self.disk.clone(), meta))
    }

    pub(super) fn inherit(&mut self, from: StoreId, to: StoreId) -> Done<D> {
        if self.lineage().is_none_or(|own| own.store != from) || !self.meta().is_whole() {
            return Ok(());
        }
        self.consensus.apply_all()?;
        self.consensus.raft.mut_store().flush(u64::MAX)?;
        let mut log = found(&self.disk, to, &self.view.name, &mut self.rng);
        log.write(Write::Rename(to));
        self.restart(log)?;
        self.witnesses.clear();
        Ok(())
    }

    pub(super) fn restart(&mut self, log: Log<D>) -> Done<D> {
        self.end_service();
        let rng = ChaCha12Rng::from_rng(&mut self.rng);
        let fresh = Self::new(self.disk.clone(), log, self.view.clone(), rng)?;
        let Self { outputs, health, stopping, .. } = mem::replace(self, fresh);
        (self.outputs, self.health, self.stopping) = (outputs, health, stopping);
        Ok(())
    }

    /// Damaged rows can be replaced if there is another copy. Any other fault is passed on.
    pub(super) fn bear<T>(&mut self, outcome: Done<D, T>) -> Done<D, Option<T>> {
        match outcome {
            Err(Fault::Damaged(finding)) if !self.meta().is_sole_voter() => {
                let text = format!(
                    "this node's copy of the vault is damaged ({finding}), and will be fetched anew"
                );
                self.outputs.push(Output::Log(Level::Warn, text));
                self.damaged = true;
                self.end_service();
                Ok(None)
            }
            // If this is the only voter, its mirror then finds itself orphaned, and takes over.
            Err(Fault::Damaged(finding)) if !self.is_only_copy() => {
                self.start_over(Some(&format!("it is damaged ({finding})"))).map(|()| None)
            }
            outcome => outcome.map(Some),
        }
    }
}
