//! What would survive if every process died now.

use std::collections::BTreeMap;

use zonemesh_core::stored::{StoreId, Stored, StoredPost};

use crate::copies::{Copy, History};
pub use crate::memory_vault::{Transaction, VaultStore, VaultWrite};
use crate::rng::Rng;

pub struct Disks {
    /// By host.
    pub nodes: Vec<Stored>,
    /// The database, or all that any replica has applied.
    pub vault: VaultStore,
    pub copies: Vec<Copy>,
    pub history: History,
    /// The stores that were wiped or put back, as they were just before.
    pub gone: BTreeMap<StoreId, StoredPost>,
}

impl Disks {
    pub fn new(hosts: usize, rng: &mut Rng) -> Self {
        Self {
            nodes: (0..hosts).map(|_| Stored::empty(StoreId(rng.bytes()))).collect(),
            vault: VaultStore::empty(StoreId(rng.bytes())),
            copies: vec![Copy::default(); hosts],
            history: History::default(),
            gone: BTreeMap::new(),
        }
    }

    /// The accounts and outboxes of every store that is on a disk.
    pub fn posts(&self) -> impl Iterator<Item = (StoreId, &StoredPost)> {
        let nodes = self.nodes.iter().map(|store| (store.id, &store.post));
        nodes.chain([(self.vault.id, &self.vault.post)])
    }

    pub fn post(&self, store: StoreId) -> Option<&StoredPost> {
        self.posts().find(|(id, _)| *id == store).map(|(_, post)| post)
    }

    /// The last parcel from `sender` that `receiver` has ever made durable.
    pub fn mark(&self, receiver: StoreId, sender: StoreId) -> u64 {
        let posts = self.post(receiver).into_iter().chain(self.gone.get(&receiver));
        let marks = posts.filter_map(|post| post.accounts.get(&sender));
        marks.map(|account| account.mark.number).max().unwrap_or(0)
    }
}
