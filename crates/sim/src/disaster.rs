//! The faults that do not pass: a store is wiped, put back to an earlier copy, restored or given up.
//!
//! A run has one at most, in two steps: first the copy is taken, and later the disaster strikes.

use zonemesh_core::stored::{Pin, StoreId, Stored};
use zonemesh_core::vault::revive;
use zonemesh_proto::model::UnixMs;

use crate::agenda::{Event, Ms};
use crate::copies::{Copy, History};
use crate::disks::{Transaction, VaultStore};
use crate::settings::node_name;
use crate::sim::Sim;
use crate::trace::trace;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Disaster {
    WipeNode,
    /// Both stores of a host.
    LoseHost,
    WipeVault,
    RewindNode,
    RewindVault,
    /// A node's store is wiped, and later the old one is back.
    ReturnNode,
    /// The operator takes the whole mesh back to a backup.
    GoBack,
    /// The operator gives up nodes, which may only be slow.
    Forget,
}

impl Disaster {
    pub const ALL: &[Self] = &[
        Self::WipeNode,
        Self::LoseHost,
        Self::LoseHost,
        Self::LoseHost,
        Self::WipeVault,
        Self::RewindNode,
        Self::RewindVault,
        Self::ReturnNode,
        Self::GoBack,
        Self::Forget,
    ];

    pub fn hits_the_vault(self) -> bool {
        matches!(self, Self::LoseHost | Self::WipeVault | Self::RewindVault | Self::GoBack)
    }
}

pub struct Backup {
    host: usize,
    node: Stored,
    vault: VaultStore,
    copy: Copy,
}

impl Sim {
    pub fn disaster(&mut self) {
        let plan = self.env.plan.clone();
        let disaster = plan.disaster.filter(|it| *it != Disaster::Forget);
        let (Some(disaster), Some(founder)) = (disaster, plan.vault) else {
            return;
        };
        let Some(backup) = self.backup.take() else {
            let host = self.any_host();
            let env = &mut self.env;
            let (node, vault) = (env.disks.nodes[host].clone(), env.disks.vault.clone());
            let copy = env.disks.copies[founder].clone();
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
            Disaster::RewindNode | Disaster::ReturnNode => {
                self.rewind_node(backup.host, backup.node)
            }
            Disaster::GoBack => self.go_back(backup.host, backup.vault),
            Disaster::WipeVault if self.hosts.len() == 1 => self.wipe_only_vault(),
            Disaster::RewindVault if self.hosts.len() == 1 => self.rewind_only_vault(backup),
            Disaster::WipeVault | Disaster::RewindVault if self.hosts.len() == 2 => {
                let earlier = (disaster == Disaster::RewindVault).then_some(backup.copy);
                self.lose_decider(founder, earlier);
            }
            _ => self.lose_host(backup.host),
        }
    }

    fn halt(&mut self, host: usize) {
        let back_at = self.env.outage();
        self.hosts[host].crash(&mut self.env, back_at);
    }

    /// Whether the other node of two has all that this one has decided.
    pub fn is_mirrored(&self, decider: usize) -> bool {
        let (disks, mirror) = (&self.env.disks, &self.env.disks.copies[1 - decider]);
        let is_learner = |it: zonemesh_core::replica::ReplicaMeta| {
            it.is_whole() && it.members.learners.contains_key(&it.id)
        };
        mirror.meta().is_some_and(is_learner)
            && mirror.last_index() >= disks.history.last_index()
            && disks.nodes[1 - decider].meta.vault.is_some()
    }

    /// Left out where the vault cannot spare the host's copy.
    fn lose_host(&mut self, host: usize) {
        let is_spare = match self.hosts.len() {
            2 if self.env.plan.vault == Some(host) => {
                self.halt(host);
                self.is_mirrored(host)
            }
            2 => true,
            _ => self.can_spare_a_copy(),
        };
        if is_spare {
            self.halt(host);
            self.wipe_host(host);
        }
    }

    pub fn wipe_host(&mut self, host: usize) {
        self.env.model.stats.add("lost hosts", 1);
        self.wipe_node(host);
        self.wipe_copy(host);
    }

    pub fn wipe_node(&mut self, host: usize) {
        let env = &mut self.env;
        trace!(env, Story, "n{host}'s store is wiped");
        env.model.stats.add("wiped stores", 1);
        env.disks.nodes[host] = Stored::empty(StoreId(env.rng.bytes()));
        env.model.store_lost(host);
    }

    /// Its copy is wiped, or put back if the mirror can tell. The host stays down until all faults
    /// have ended, so that the mirror is there to.
    fn lose_decider(&mut self, host: usize, earlier: Option<Copy>) {
        let calm_at = self.env.plan.calm_at;
        if !self.hosts[host].is_up() {
            return;
        }
        self.hosts[host].crash(&mut self.env, calm_at);
        let seen = self.env.disks.copies[1 - host].meta().map(|meta| meta.seen);
        let seen = seen.and_then(|seen| seen.get(&node_name(host)).copied());
        let can_tell = |copy: &Copy| {
            let then = copy.clone().open().meta();
            then.zip(seen).is_some_and(|(then, seen)| seen.id == then.id && seen.syncs > then.syncs)
        };
        if self.is_mirrored(host) && earlier.as_ref().is_none_or(can_tell) {
            trace!(self.env, Story, "n{host}'s copy is lost; put back: {}", earlier.is_some());
            self.env.disks.copies[host] = earlier.unwrap_or_default();
        }
    }

    /// Left out where the node would know of no vault afterwards: that is a new mesh.
    fn wipe_only_vault(&mut self) {
        self.halt(0);
        let env = &mut self.env;
        if env.disks.nodes[0].meta.vault.is_some() {
            trace!(env, Story, "the vault's store is wiped");
            (env.disks.copies[0], env.disks.history) = (Copy::default(), History::default());
            (env.model.records_void, env.model.awaits_adoption) = (true, true);
        }
    }

    /// Left out where the node could not tell.
    fn rewind_only_vault(&mut self, mut backup: Backup) {
        self.halt(0);
        let env = &mut self.env;
        let confirmed = env.disks.nodes[0].checkpoint.confirmed;
        let present = std::mem::replace(&mut env.disks.vault, backup.vault);
        let is_behind = env.disks.account(0).is_some_and(|it| it.applied.0 < confirmed);
        if is_behind && backup.copy.open().store.is_some() {
            trace!(env, Story, "the vault's store is put back");
            (env.model.records_void, env.must_stop) = (true, Some(0));
            env.disks.copies[0] = backup.copy;
        } else {
            env.disks.vault = present;
        }
    }

    /// Left out where the vault could not tell. The host's zones stay down: until the node meets the
    /// vault, it cannot know better than to serve them.
    fn rewind_node(&mut self, host: usize, copy: Stored) {
        self.halt(host);
        let (env, then) = (&mut self.env, &copy.checkpoint);
        let last = copy.journal.keys().next_back().copied().unwrap_or(then.confirmed);
        let can_tell = env.disks.account(host).is_some_and(|account| {
            account.incarnation != then.incarnation
                || account.applied.0 > last
                || account.taken > then.taken
        });
        if !can_tell || then.enrolment.is_none() {
            return;
        }
        trace!(env, Story, "n{host}'s store is put back");
        env.model.stats.add("stores put back", 1);
        for zone in self.zones.iter_mut().filter(|zone| zone.host == host) {
            zone.crash(env, Ms::MAX);
        }
        env.disks.nodes[host] = copy;
        env.model.store_lost(host);
        env.model.stale_hosts.insert(host);
    }

    /// As `zonemesh restore --go-back` does.
    fn go_back(&mut self, host: usize, backup: VaultStore) {
        self.halt(host);
        self.wipe_node(host);
        trace!(self.env, Story, "n{host} restores a backup");
        let latest = self.hosts.iter().map(|it| it.clock.saturating_add_signed(it.clock_error));
        let env = &mut self.env;
        let (id, now) = (StoreId(env.rng.bytes()), UnixMs(latest.max().unwrap() + env.agenda.now));
        let mut tables = Transaction::on(&VaultStore { id, ..backup });
        let Ok(()) = revive(&mut tables, now);
        env.disks.copies[host] = Copy::of(&tables.view);
        env.disks.nodes[host].meta.vault = Some(Pin::after(None, id, now));
        env.disks.history.founded = true;
        env.model.stats.add("restores", 1);
        env.replace_vault(tables.view);
    }
}
