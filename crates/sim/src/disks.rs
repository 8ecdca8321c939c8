//! What would survive if every process died now.

use zonemesh_core::stored::{StoreId, Stored};
use zonemesh_core::vault::{Account, Holder, Shelf};
use zonemesh_proto::model::Record;

use crate::copies::{Copy, History};
pub use crate::memory_vault::{Transaction, VaultStore, VaultWrite, parse};
use crate::rng::Rng;

pub struct Disks {
    /// By host.
    pub nodes: Vec<Stored>,
    /// The database, or all that any replica has applied.
    pub vault: VaultStore,
    pub copies: Vec<Copy>,
    pub history: History,
}

impl Disks {
    pub fn new(hosts: usize, rng: &mut Rng) -> Self {
        Self {
            nodes: (0..hosts).map(|_| Stored::empty(StoreId(rng.bytes()))).collect(),
            vault: VaultStore::empty(StoreId(rng.bytes())),
            copies: vec![Copy::default(); hosts],
            history: History::default(),
        }
    }

    fn row<T: serde::de::DeserializeOwned>(&self, shelf: Shelf, key: String) -> Option<T> {
        self.vault.shelves.get(&(shelf, key)).map(|row| parse(row))
    }

    pub fn record(&self, player: usize) -> Option<Record> {
        self.row(Shelf::PLAYERS, format!("p{player}"))
    }

    pub fn holder(&self, player: usize) -> Option<Holder> {
        self.row(Shelf::HOLDERS, format!("p{player}"))
    }

    pub fn account(&self, host: usize) -> Option<Account> {
        self.row(Shelf::ACCOUNTS, format!("n{host}"))
    }

    /// Whether the vault takes changes from the incarnation that the host's store has.
    pub fn stands(&self, host: usize) -> bool {
        let own = self.nodes[host].bookmark.incarnation;
        self.account(host).is_some_and(|account| account.incarnation == own && !account.has_ended)
    }
}
