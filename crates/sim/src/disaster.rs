//! The faults that do not pass: a store is wiped, or put back to an earlier copy.
//!
//! A run has one at most, in two steps: first the copy is taken, and later the disaster strikes.

use zonemesh_core::stored::{StoreId, Stored, StoredPost};

use crate::agenda::{Event, Ms};
use crate::copies::{Copy, History};
use crate::disks::VaultStore;
use crate::sim::Sim;
use crate::trace::trace;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Disaster {
    WipeNode,
    WipeVault,
    /// Both stores of the vault's host.
    WipeVaultHost,
    RewindNode,
    RewindVault,
    /// A node's store is wiped, and later the old one is back.
    ReturnNode,
}

impl Disaster {
    pub const ALL: &[Self] = &[
        Self::WipeNode,
        Self::WipeNode,
        Self::WipeVault,
        Self::WipeVaultHost,
        Self::RewindNode,
        Self::RewindNode,
        Self::RewindVault,
        Self::ReturnNode,
    ];

    pub fn strikes_the_vault(self) -> bool {
        matches!(self, Self::WipeVault | Self::WipeVaultHost | Self::RewindVault)
    }
}

pub struct Backup {
    host: usize,
    node: Stored,
    vault: VaultStore,
    copy: Copy,
}

/// Whether `theirs`, the post of the store `witness`, proves that `copy` of `store` is out of date.
fn disproves(witness: StoreId, theirs: &StoredPost, store: StoreId, copy: &StoredPost) -> bool {
    let Some(account) = theirs.accounts.get(&store) else {
        return false;
    };
    let ours = copy.accounts.get(&witness);
    let (acked, mark) = ours.map_or((0, 0), |ours| (ours.acked, ours.mark.number));
    let queued = copy.parcels.keys().filter(|(to, _)| *to == witness).count() as u64;
    account.retired || account.acked > mark || account.mark.number > acked + queued
}

impl Sim {
    pub fn disaster(&mut self) {
        let plan = self.env.plan.clone();
        let (Some(disaster), Some(vault_host)) = (plan.disaster, plan.vault) else {
            return;
        };
        let Some(backup) = self.backup.take() else {
            let host = self.any_host();
            let env = &mut self.env;
            let (node, vault) = (env.disks.nodes[host].clone(), env.disks.vault.clone());
            let copy = env.disks.copies[vault_host].clone();
            self.backup = Some(Backup { host, node, vault, copy });
            env.agenda.at(env.rng.within(env.agenda.now..=plan.calm_at - 1), Event::Disaster);
            if disaster == Disaster::ReturnNode {
                self.halt(host);
                self.wipe_node(host);
            }
            return;
        };
        match disaster {
            Disaster::WipeNode => {
                self.halt(backup.host);
                self.wipe_node(backup.host);
            }
            // With three nodes, a host that is lost whole takes nothing of the vault with it.
            _ if disaster.strikes_the_vault() && self.hosts.len() > 2 => {
                if self.can_spare_a_copy() {
                    self.halt(backup.host);
                    self.wipe_node(backup.host);
                    self.wipe_copy(backup.host);
                }
            }
            Disaster::WipeVault | Disaster::WipeVaultHost => {
                self.halt(vault_host);
                self.wipe_vault(vault_host, disaster == Disaster::WipeVaultHost);
            }
            Disaster::RewindNode | Disaster::ReturnNode => {
                self.rewind_node(backup.host, backup.node)
            }
            Disaster::RewindVault => self.rewind_vault(vault_host, backup.vault, backup.copy),
        }
    }

    fn halt(&mut self, host: usize) {
        let back_at = self.env.outage();
        self.hosts[host].crash(&mut self.env, back_at);
    }

    pub fn wipe_node(&mut self, host: usize) {
        let env = &mut self.env;
        trace!(env, Story, "n{host}'s store is wiped");
        env.model.tally.add("wiped stores", 1);
        let fresh = Stored::empty(StoreId(env.rng.bytes()));
        self.replace_node(host, fresh);
    }

    fn replace_node(&mut self, host: usize, store: Stored) {
        let env = &mut self.env;
        let old = std::mem::replace(&mut env.disks.nodes[host], store);
        env.disks.gone.entry(old.id).or_insert(old.post);
        env.model.store_lost(&env.disks, Some(host));
        env.trace_moves();
    }

    /// Left out where most nodes would know of no vault afterwards: that is a new mesh.
    pub fn wipe_vault(&mut self, host: usize, whole_host: bool) {
        let nodes = self.env.disks.nodes.iter().enumerate();
        let survivors = nodes.filter(|(node, _)| !whole_host || *node != host);
        if survivors.filter(|(_, store)| store.meta.vault.is_some()).count() * 2 < self.hosts.len()
        {
            return;
        }
        if whole_host {
            self.wipe_node(host);
        }
        let env = &mut self.env;
        trace!(env, Story, "the vault's store is wiped");
        env.model.tally.add("wiped vaults", 1);
        let fresh = VaultStore::empty(StoreId(env.rng.bytes()));
        let old = std::mem::replace(&mut env.disks.vault, fresh);
        (env.disks.copies[host], env.disks.history) = (Copy::default(), History::default());
        env.disks.gone.insert(old.id, old.post);
        env.model.store_lost(&env.disks, None);
        env.trace_moves();
    }

    fn witnesses(&self, store: StoreId, copy: &StoredPost) -> Vec<StoreId> {
        let others = self.env.disks.posts().filter(|(id, _)| *id != store);
        others
            .filter(|(id, theirs)| disproves(*id, theirs, store, copy))
            .map(|(id, _)| id)
            .collect()
    }

    /// Left out where no other store could tell. The host's zones stay down: until the node meets
    /// a witness it cannot know better than to serve them.
    fn rewind_node(&mut self, host: usize, copy: Stored) {
        self.halt(host);
        let witnesses = self.witnesses(copy.id, &copy.post);
        if witnesses.is_empty() {
            return;
        }
        trace!(self.env, Story, "n{host}'s store is put back; {witnesses:?} can tell");
        for zone in self.zones.iter_mut().filter(|zone| zone.host == host) {
            zone.crash(&mut self.env, Ms::MAX);
        }
        // A vault that cannot tell takes the old records for good ones.
        self.env.model.records_void = !witnesses.contains(&self.env.disks.vault.id);
        self.env.must_stop = Some(host);
        self.replace_node(host, copy);
    }

    fn rewind_vault(&mut self, host: usize, copy: VaultStore, disk: Copy) {
        self.halt(host);
        let witnesses = self.witnesses(copy.id, &copy.post);
        if !witnesses.is_empty() {
            trace!(self.env, Story, "the vault's store is put back; {witnesses:?} can tell");
            // Until it meets a witness, it serves the other nodes from the old records.
            self.env.model.records_void = true;
            self.env.must_stop = Some(host);
            self.env.disks.vault = copy;
            self.env.disks.copies[host] = disk;
        }
    }
}
