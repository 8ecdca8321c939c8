//! What would survive if every process died now.

use zonemesh_core::stored::{StoreId, Stored};
use zonemesh_core::vault::{Account, Holder, Keyspace};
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

    fn row<T: serde::de::DeserializeOwned>(&self, keyspace: Keyspace, key: String) -> Option<T> {
        self.vault.keyspaces.get(&(keyspace, key)).map(|row| parse(row))
    }

    pub fn record(&self, player: usize) -> Option<Record> {
        self.row(Keyspace::PLAYERS, format!("p{player}"))
    }

    pub fn holder(&self, player: usize) -> Option<Holder> {
        self.row(Keyspace::HOLDERS, format!("p{player}"))
    }

    pub fn account(&self, host: usize) -> Option<Account> {
        self.row(Keyspace::ACCOUNTS, format!("n{host}"))
    }

    /// Whether the vault takes changes from the incarnation that the host's store has.
    pub fn stands(&self, host: usize) -> bool {
        let own = self.nodes[host].checkpoint.incarnation;
        self.account(host).is_some_and(|account| account.incarnation == own && !account.has_ended)
    }
}
