//! The hosts' copies of the vault: what reaches their disks, what can befall those, and the check
//! that all have one history.
//!
//! The model hears of a transaction when the first replica applies it. A copy is lost only while the
//! vault can spare it, so no such loss excuses anything.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use zonemesh_core::Input;
use zonemesh_core::replica::{ReplicaMeta, RowChange, Value, Write};
use zonemesh_core::stored::{StoreId, Stored};
use zonemesh_core::vault::Keyspace;

use crate::agenda::Ms;
use crate::disaster::Disaster;
use crate::disks::{VaultStore, VaultWrite};
use crate::memory_disk::{Contents, Step};
use crate::packet::number;
use crate::settings::{node_name, settings};
use crate::sim::{Env, Sim};
use crate::trace::trace;

#[derive(Clone, Default)]
pub struct Copy {
    synced: Contents,
    /// A power cut keeps only the first few of these.
    unsynced: Vec<Step>,
    /// It has been damaged or put back, and its replica has not replaced it yet.
    spoilt: bool,
    /// How it was at some earlier time.
    earlier: Option<Contents>,
}

impl Copy {
    /// A start syncs what a process has left behind.
    pub fn open(&mut self) -> Contents {
        self.unsynced.drain(..).for_each(|step| self.synced.take(step));
        self.synced.clone()
    }

    /// As a restore leaves it.
    pub fn of(vault: &VaultStore) -> Self {
        let row = |((keyspace, key), bytes): (&(Keyspace, String), &Vec<u8>)| {
            (keyspace.row(key), Value::new(&keyspace.row(key), bytes.clone()))
        };
        let rows = vault.keyspaces.iter().map(row).collect();
        Self {
            synced: Contents { store: Some(vault.id), rows, ..<_>::default() },
            ..<_>::default()
        }
    }

    pub fn meta(&self) -> Option<ReplicaMeta> {
        self.synced.meta()
    }

    /// The last entry that would outlive a power cut.
    pub fn last_index(&self) -> u64 {
        let applied = self.meta().map_or(0, |meta| meta.applied);
        self.synced.log.keys().next_back().map_or(applied, |last| applied.max(*last))
    }

    pub fn cut_power(&mut self, kept: usize) {
        self.unsynced.truncate(kept);
    }
}

/// The transactions of the store that the model follows.
#[derive(Clone, Default)]
pub struct History {
    /// False until the next empty store has been founded, which is then the one.
    pub founded: bool,
    by_index: BTreeMap<u64, Vec<RowChange>>,
    /// The mesh has been told to have fewer than three voters, or has lost a copy. No run has both.
    shrunk: bool,
    has_lost: bool,
}

impl History {
    pub fn last_index(&self) -> u64 {
        self.by_index.keys().next_back().copied().unwrap_or(0)
    }
}

impl Env {
    /// From now on the model follows another store, which has these rows.
    pub fn replace_vault(&mut self, vault: VaultStore) {
        self.model.records_void |= vault.keyspaces != self.disks.vault.keyspaces;
        (self.disks.vault, self.disks.history.by_index) = (vault, BTreeMap::new());
    }

    /// The host's copy has become a store of its own.
    fn follow_heir(&mut self, host: usize, id: StoreId) {
        // Where two nodes forget each other, the later adoption wins, whichever is written last.
        let adoption = |node: &Stored| node.meta.vault.map(|pin| pin.adoption);
        if self.disks.nodes.iter().map(adoption).max() > Some(adoption(&self.disks.nodes[host])) {
            return;
        }
        let mut vault = VaultStore::empty(id);
        let rows = self.disks.copies[host].open().rows;
        rows.into_iter().for_each(|(key, value)| vault.apply(typed(&(key, Some(value)))));
        // The node that it has given up may still be serving.
        self.model.records_void |= self.plan.disaster == Some(Disaster::Forget);
        self.replace_vault(vault);
    }

    /// A replica's step has happened.
    pub fn land(&mut self, host: usize, step: Step) {
        let mut sync = true;
        if let Step::Write { writes, sync: is_synced } = &step {
            sync = *is_synced;
            self.follow(host, writes);
        }
        let copy = &mut self.disks.copies[host];
        copy.spoilt &= match &step {
            Step::Write { writes, .. } => !writes.iter().any(|it| matches!(it, Write::Install(_))),
            Step::Clear => false,
        };
        copy.unsynced.push(step);
        if sync {
            copy.unsynced.drain(..).for_each(|step| copy.synced.take(step));
        }
    }

    fn follow(&mut self, host: usize, writes: &[Write]) {
        let meta = writes.iter().find_map(|write| match write {
            Write::Meta(meta) => ReplicaMeta::read::<()>(meta.clone()).ok(),
            _ => None,
        });
        let Some(store) = meta.and_then(|meta| meta.lineage).map(|lineage| lineage.store) else {
            return;
        };
        if !mem::replace(&mut self.disks.history.founded, true) {
            self.disks.vault = VaultStore::empty(store);
        }
        // An heir applies all of its log first, even an entry that the forgotten node has replaced.
        let is_heir = self.disks.nodes[host].meta.inherits == Some(store);
        for write in writes {
            match write {
                Write::Rename(store) => self.follow_heir(host, *store),
                _ if store != self.disks.vault.id || self.must_stop.is_some() => {}
                Write::Apply(index, changes) => match self.disks.history.by_index.get(index) {
                    Some(first) => assert!(
                        first == changes || is_heir,
                        "one-history: n{host} applies another transaction {index}"
                    ),
                    None => {
                        let last = self.disks.history.by_index.keys().next_back();
                        assert!(last < Some(index), "one-history: n{host} alone applies {index}");
                        self.disks.history.by_index.insert(*index, changes.clone());
                        self.commit_vault(changes.iter().map(typed).collect());
                    }
                },
                Write::Install(_) => self.model.stats.add("copies of the vault made", 1),
                _ => {}
            }
        }
    }
}

fn typed((key, value): &RowChange) -> VaultWrite {
    let (keyspace, key) = key.split_once('/').expect("a key of the vault's");
    (Keyspace(intern(keyspace)), key.into(), value.as_ref().map(|value| value.bytes.clone()))
}

fn intern(name: &str) -> &'static str {
    static NAMES: std::sync::Mutex<BTreeSet<&str>> = std::sync::Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap();
    if !names.contains(name) {
        names.insert(name.to_owned().leak());
    }
    names.get(name).unwrap()
}

impl Sim {
    fn metas(&self) -> Vec<Option<ReplicaMeta>> {
        self.env.disks.copies.iter().map(|copy| copy.synced.meta()).collect()
    }

    /// Whether three or more voters agree on who they are, and each has a sound copy.
    pub fn can_spare_a_copy(&self) -> bool {
        let (disks, metas) = (&self.env.disks, self.metas());
        let Some(latest) = metas.iter().flatten().max_by_key(|meta| meta.members_since) else {
            return false;
        };
        let members = &latest.members;
        let agrees = |(id, node): (&u64, &zonemesh_proto::model::NodeName)| {
            let meta = metas[number(node.as_str()).expect("a node of ours")].as_ref();
            meta.is_some_and(|meta| meta.id == *id && meta.members == *members)
        };
        // After a restore, the copies of the earlier store are no spares.
        latest.lineage.is_some_and(|lineage| lineage.store == disks.vault.id)
            && members.voters.len() >= 3
            && members.outgoing.is_empty()
            && members.voters.iter().chain(&members.learners).all(agrees)
            && !disks.history.shrunk
            && !disks.copies.iter().any(|copy| copy.spoilt)
    }

    pub fn wipe_copy(&mut self, host: usize) {
        trace!(self.env, Story, "n{host}'s copy of the vault is wiped");
        self.env.model.stats.add("wiped copies", 1);
        self.env.disks.history.has_lost = true;
        self.env.disks.copies[host] = Copy::default();
    }

    /// Some host, if the vault can do without its copy.
    fn spare_host(&mut self) -> Option<usize> {
        let host = self.any_host();
        self.can_spare_a_copy().then_some(host)
    }

    /// In the end the voters have caught up, and have the same rows.
    pub fn copies_agree(&mut self) -> Result<(), String> {
        let wanted = [1, 1, 2, 3, 3, 3, 3].get(self.env.voters.len()).copied().unwrap_or(5);
        let disks = self.hosts.iter().filter_map(|host| host.replica_disk());
        let copies = Vec::from_iter(disks.map(|disk| disk.contents.borrow().clone()));
        let copies = Vec::from_iter(copies.into_iter().filter(|copy| copy.store.is_some()));
        let voters = |copy: &Contents| {
            copy.meta().map(|meta| meta.members.voters.len() + meta.members.learners.len())
        };
        let is_sound = |(key, value): &(&String, &Value)| value.check::<()>(key).is_ok();
        let has_all_of = |one: &Contents, other: &Contents| {
            other.rows.iter().filter(is_sound).all(|(key, value)| {
                one.rows.get(key).is_some_and(|own| own == value || !is_sound(&(key, own)))
            })
        };
        let agree = copies.len() == wanted
            && copies.iter().all(|copy| voters(copy).is_none_or(|voters| voters == wanted))
            && copies.iter().all(|one| copies.iter().all(|other| has_all_of(one, other)));
        agree.then_some(()).ok_or_else(|| {
            format!("copies-agree: {wanted} are wanted, and there are {:#?}", self.metas())
        })
    }
}

pub fn lose_copy(sim: &mut Sim, until: Ms) {
    if let Some(host) = sim.spare_host() {
        sim.hosts[host].crash(&mut sim.env, until);
        sim.wipe_copy(host);
    }
}

/// A bit flips in a row, in an entry of the log, or in the replica's record about itself.
pub fn damage_copy(sim: &mut Sim, _: Ms) {
    let Some(host) = sim.spare_host() else {
        return;
    };
    let (env, live) = (&mut sim.env, sim.hosts[host].replica_disk());
    let stored = env.disks.copies[host].open();
    let (row, entry) = (env.rng.pick(stored.rows.keys()), env.rng.pick(stored.log.keys()));
    let kind = env.rng.below(5);
    let flip = |contents: &mut Contents| {
        let value = match kind {
            0 => contents.meta.as_mut(),
            1 => entry.and_then(|entry| contents.log.get_mut(entry)),
            _ => row.and_then(|row| contents.rows.get_mut(row)),
        };
        value.into_iter().for_each(|value| match value.bytes.last_mut() {
            Some(byte) => *byte ^= 1,
            None => value.checksum ^= 1,
        });
    };
    trace!(env, Story, "a bit flips on n{host}: kind {kind} of {row:?}, {entry:?}");
    env.model.stats.add("damaged copies", 1);
    flip(&mut env.disks.copies[host].synced);
    live.into_iter().for_each(|disk| flip(&mut disk.contents.borrow_mut()));
    env.disks.copies[host].spoilt = stored.store.is_some();
    env.disks.history.has_lost = true;
}

/// The first time, a host's copy is put by. The next time it is put back, if another voter can
/// tell. The host then stays down until all faults have ended, so that this voter is there to.
pub fn rewind_copy(sim: &mut Sim, _: Ms) {
    let host = sim.any_host();
    let copy = &mut sim.env.disks.copies[host];
    let Some(earlier) = copy.earlier.take() else {
        copy.earlier = Some(copy.synced.clone());
        return;
    };
    let Some(then) = earlier.meta().filter(|_| sim.can_spare_a_copy() && sim.hosts[host].is_up())
    else {
        return;
    };
    let metas = sim.metas();
    let voters = metas.iter().flatten().filter(|it| it.members.voters.contains_key(&it.id));
    let mut seen = voters.filter_map(|meta| meta.seen.get(&node_name(host)));
    if seen.any(|seen| seen.id != then.id || seen.syncs > then.syncs) {
        trace!(sim.env, Story, "n{host}'s copy of the vault is put back");
        sim.env.model.stats.add("copies put back", 1);
        let calm_at = sim.env.plan.calm_at;
        sim.hosts[host].crash(&mut sim.env, calm_at);
        sim.env.disks.copies[host] = Copy { synced: earlier, spoilt: true, ..Copy::default() };
        sim.env.disks.history.has_lost = true;
    }
}

/// The operator sets `votes` for one node, in every file.
pub fn change_votes(sim: &mut Sim, _: Ms) {
    let (host, env) = (node_name(sim.any_host()), &mut sim.env);
    let least = if env.disks.history.has_lost { 3 } else { 1 };
    if sim.hosts.len() < 3 || !env.voters.insert(host.clone()) && env.voters.len() <= least {
        return;
    }
    if env.rng.percent(70) && env.voters.len() > least {
        env.voters.remove(&host);
    }
    trace!(env, Story, "these may vote: {:?}", env.voters);
    env.model.stats.add("changes of votes", 1);
    env.disks.history.shrunk |= env.voters.len() < 3;
    sim.reload_all();
}

impl Sim {
    pub fn reload_all(&mut self) {
        for host in 0..self.hosts.len() {
            let settings = Box::new(settings(&self.env, host));
            self.hosts[host].input(&mut self.env, Input::Reload(settings));
        }
    }
}
