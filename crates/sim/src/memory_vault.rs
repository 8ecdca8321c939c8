//! The vault's tables, in memory. The property tests use them too.

use std::collections::BTreeMap;
use std::convert::Infallible;

use zonemesh_core::stored::{PostWrite, Sanction, StoreId, StoredPost};
use zonemesh_core::vault::{Entry, Quarantined, Shelf, Shelved, Tables};
use zonemesh_proto::model::{Generation, PlayerId, PlayerName, Stamp};

#[derive(Clone)]
pub struct VaultStore {
    pub id: StoreId,
    pub entries: BTreeMap<PlayerId, Entry>,
    pub quarantine: BTreeMap<(PlayerId, Stamp), Quarantined>,
    pub sanctions: BTreeMap<PlayerId, Sanction>,
    pub deleted: BTreeMap<PlayerId, Generation>,
    pub settled: Option<u64>,
    pub condemned: Option<String>,
    pub shelves: BTreeMap<(Shelf, String), Vec<u8>>,
    pub post: StoredPost,
}

#[derive(Debug, Clone)]
pub enum VaultWrite {
    Entry(Entry),
    Quarantine(PlayerId, Stamp, Option<Quarantined>),
    Sanction(PlayerId, Option<Sanction>),
    Delete(PlayerId, Generation),
    Settled(u64),
    Condemned(String),
    Shelve(Shelf, String, Option<Vec<u8>>),
    Post(PostWrite),
}

impl VaultStore {
    pub fn empty(id: StoreId) -> Self {
        Self {
            id,
            entries: BTreeMap::new(),
            quarantine: BTreeMap::new(),
            sanctions: BTreeMap::new(),
            deleted: BTreeMap::new(),
            settled: Some(0),
            condemned: None,
            shelves: BTreeMap::new(),
            post: StoredPost::default(),
        }
    }

    pub fn apply(&mut self, write: VaultWrite) {
        fn set<K: Ord, V>(table: &mut BTreeMap<K, V>, key: K, value: Option<V>) {
            match value {
                Some(value) => table.insert(key, value),
                None => table.remove(&key),
            };
        }
        match write {
            VaultWrite::Entry(entry) => {
                set(&mut self.entries, entry.record.player.clone(), Some(entry))
            }
            VaultWrite::Quarantine(player, stamp, kept) => {
                set(&mut self.quarantine, (player, stamp), kept)
            }
            VaultWrite::Sanction(player, sanction) => set(&mut self.sanctions, player, sanction),
            VaultWrite::Delete(player, generation) => {
                self.entries.remove(&player);
                self.deleted.insert(player, generation);
            }
            VaultWrite::Settled(adoption) => self.settled = Some(adoption),
            VaultWrite::Condemned(reason) => self.condemned = Some(reason),
            VaultWrite::Shelve(shelf, key, value) => set(&mut self.shelves, (shelf, key), value),
            VaultWrite::Post(write) => self.post.apply(write),
        }
    }
}

/// The vault's open store: its reads see its own writes, and the disk sees them at the commit.
pub struct Transaction {
    view: VaultStore,
    pub writes: Vec<VaultWrite>,
}

impl Transaction {
    pub fn on(store: &VaultStore) -> Self {
        Self { view: store.clone(), writes: Vec::new() }
    }

    fn write(&mut self, write: VaultWrite) -> Result<(), Infallible> {
        self.view.apply(write.clone());
        self.writes.push(write);
        Ok(())
    }
}

impl Tables for Transaction {
    type Error = Infallible;

    fn damaged(finding: String) -> Infallible {
        panic!("the vault cannot read what it wrote: {finding}")
    }

    fn id(&self) -> StoreId {
        self.view.id
    }

    fn entry(&mut self, player: &PlayerId) -> Result<Option<Entry>, Infallible> {
        Ok(self.view.entries.get(player).cloned())
    }

    fn named(&mut self, name: &PlayerName) -> Result<Vec<PlayerId>, Infallible> {
        let found = self.view.entries.iter().filter(|(_, entry)| entry.record.name == *name);
        Ok(found.map(|(player, _)| player.clone()).collect())
    }

    fn put_entry(&mut self, entry: &Entry) -> Result<(), Infallible> {
        self.write(VaultWrite::Entry(entry.clone()))
    }

    fn entry_after(&mut self, player: Option<&PlayerId>) -> Result<Option<Entry>, Infallible> {
        Ok(self.view.entries.values().find(|entry| Some(&entry.record.player) > player).cloned())
    }

    fn count_entries(&mut self) -> Result<u64, Infallible> {
        Ok(self.view.entries.len() as u64)
    }

    fn delete_entry(
        &mut self,
        player: &PlayerId,
        generation: Generation,
    ) -> Result<(), Infallible> {
        self.write(VaultWrite::Delete(player.clone(), generation))
    }

    fn deleted(&mut self, player: &PlayerId) -> Result<Option<Generation>, Infallible> {
        Ok(self.view.deleted.get(player).copied())
    }

    fn settled(&mut self) -> Result<Option<u64>, Infallible> {
        Ok(self.view.settled)
    }

    fn put_settled(&mut self, adoption: u64) -> Result<(), Infallible> {
        self.write(VaultWrite::Settled(adoption))
    }

    fn condemned(&mut self) -> Result<Option<String>, Infallible> {
        Ok(self.view.condemned.clone())
    }

    fn put_condemned(&mut self, reason: &str) -> Result<(), Infallible> {
        self.write(VaultWrite::Condemned(reason.into()))
    }

    fn quarantined_after(
        &mut self,
        player: Option<&PlayerId>,
    ) -> Result<Option<PlayerId>, Infallible> {
        Ok(self.view.quarantine.keys().map(|(id, _)| id).find(|id| Some(*id) > player).cloned())
    }

    fn count_quarantined(&mut self) -> Result<u64, Infallible> {
        Ok(self.view.quarantine.len() as u64)
    }

    fn quarantined(&mut self, player: &PlayerId) -> Result<Vec<Quarantined>, Infallible> {
        let all = self.view.quarantine.values();
        Ok(all.filter(|kept| kept.record.player == *player).cloned().collect())
    }

    fn put_quarantined(
        &mut self,
        player: &PlayerId,
        stamp: Stamp,
        quarantined: Option<&Quarantined>,
    ) -> Result<(), Infallible> {
        self.write(VaultWrite::Quarantine(player.clone(), stamp, quarantined.cloned()))
    }

    fn sanctions(&mut self) -> Result<Vec<(PlayerId, Sanction)>, Infallible> {
        Ok(self.view.sanctions.clone().into_iter().collect())
    }

    fn put_sanction(
        &mut self,
        player: &PlayerId,
        sanction: Option<Sanction>,
    ) -> Result<(), Infallible> {
        self.write(VaultWrite::Sanction(player.clone(), sanction))
    }

    fn shelved(&mut self, shelf: Shelf, key: &str) -> Result<Option<Vec<u8>>, Infallible> {
        Ok(self.view.shelves.get(&(shelf, key.into())).cloned())
    }

    fn shelved_after(
        &mut self,
        shelf: Shelf,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Shelved>, Infallible> {
        let rows = self.view.shelves.range((shelf, prefix.into())..);
        let rows = rows.take_while(|((of, key), _)| *of == shelf && key.starts_with(prefix));
        let rows = rows.filter(|((_, key), _)| Some(key.as_str()) > after).take(limit);
        Ok(rows.map(|((_, key), value)| (key.clone(), value.clone())).collect())
    }

    fn shelve(&mut self, shelf: Shelf, key: &str, value: Option<&[u8]>) -> Result<(), Infallible> {
        self.write(VaultWrite::Shelve(shelf, key.into(), value.map(Vec::from)))
    }

    fn post(&mut self) -> Result<StoredPost, Infallible> {
        Ok(self.view.post.clone())
    }

    fn write_post(&mut self, write: PostWrite) -> Result<(), Infallible> {
        self.write(VaultWrite::Post(write))
    }
}
