//! The vault's tables, as its rules read and write them during a term.

use super::schema::{ENTRIES, entry, from_json, from_text};
use super::{Fault, Session, Term};
use crate::host::store::Row;
use crate::mesh::stored::{PostWrite, Sanction, StoreId, StoredPost};
use crate::mesh::vault::{Entry, Quarantined, Shelf, Shelved, Tables};
use crate::model::{Generation, PlayerId, PlayerName, Stamp};

type Result<T = ()> = std::result::Result<T, Fault>;

/// No id is empty, so none stands before all.
fn after(player: Option<&PlayerId>) -> (&str,) {
    (player.map_or("", PlayerId::as_str),)
}

impl Session {
    pub(super) fn sanctions(&mut self) -> Result<Vec<(PlayerId, Sanction)>> {
        let rows: Vec<(String, String)> =
            self.all("SELECT player, sanction FROM $sanctions", ())?;
        rows.into_iter().map(|(player, json)| Ok((from_text(player)?, from_json(&json)?))).collect()
    }

    pub(super) fn post(&mut self) -> Result<StoredPost> {
        let mut post = StoredPost::default();
        self.each("SELECT store, account FROM $accounts", (), |(store, json): (_, String)| {
            post.accounts.insert(from_text(store)?, from_json(&json)?);
            Ok(())
        })?;
        let parcels = "SELECT store, number, parcel FROM $parcels";
        self.each(parcels, (), |(store, number, json): (_, u64, String)| {
            post.parcels.insert((from_text(store)?, number), from_json(&json)?);
            Ok(())
        })?;
        Ok(post)
    }
}

impl Tables for Term {
    type Error = Fault;

    fn damaged(finding: String) -> Fault {
        Fault::Damaged(finding)
    }

    fn id(&self) -> StoreId {
        self.id
    }

    fn entry(&mut self, player: &PlayerId) -> Result<Option<Entry>> {
        let query = format!("{ENTRIES} WHERE player = ?");
        self.session.row(&query, (player.as_str(),))?.map(entry).transpose()
    }

    fn named(&mut self, name: &PlayerName) -> Result<Vec<PlayerId>> {
        // With an ORDER BY, the server may prefer to walk all players by id.
        let query = "SELECT player FROM $players WHERE folded_name = ?";
        let mut players: Vec<String> = self.session.all(query, (name.folded(),))?;
        players.sort();
        players.into_iter().map(from_text).collect()
    }

    fn put_entry(&mut self, entry: &Entry) -> Result {
        self.session.put(&Row::Entry(entry.clone()))
    }

    fn entry_after(&mut self, player: Option<&PlayerId>) -> Result<Option<Entry>> {
        let query = format!("{ENTRIES} WHERE player > ? ORDER BY player LIMIT 1");
        self.session.row(&query, after(player))?.map(entry).transpose()
    }

    fn count_entries(&mut self) -> Result<u64> {
        self.session.one("SELECT COUNT(*) FROM $players")
    }

    fn delete_entry(&mut self, player: &PlayerId, generation: Generation) -> Result {
        self.session.execute("DELETE FROM $players WHERE player = ?", (player.as_str(),))?;
        self.session.put(&Row::Deleted(player.clone(), generation))
    }

    fn deleted(&mut self, player: &PlayerId) -> Result<Option<Generation>> {
        let query = "SELECT generation FROM $deleted WHERE player = ?";
        Ok(self.session.row(query, (player.as_str(),))?.map(Generation))
    }

    fn settled(&mut self) -> Result<Option<u64>> {
        Ok(self.session.head()?.settled)
    }

    fn put_settled(&mut self, adoption: u64) -> Result {
        self.session.execute("UPDATE $store SET settled = ?", (adoption,))
    }

    fn condemned(&mut self) -> Result<Option<String>> {
        Ok(self.session.head()?.condemned)
    }

    fn put_condemned(&mut self, reason: &str) -> Result {
        self.session.execute("UPDATE $store SET condemned = ?", (reason,))
    }

    fn quarantined_after(&mut self, player: Option<&PlayerId>) -> Result<Option<PlayerId>> {
        let query = "SELECT player FROM $quarantine WHERE player > ? ORDER BY player LIMIT 1";
        self.session.row(query, after(player))?.map(from_text).transpose()
    }

    fn count_quarantined(&mut self) -> Result<u64> {
        self.session.one("SELECT COUNT(*) FROM $quarantine")
    }

    fn quarantined(&mut self, player: &PlayerId) -> Result<Vec<Quarantined>> {
        let query = "SELECT quarantined FROM $quarantine WHERE player = ? ORDER BY epoch, saves";
        let rows: Vec<String> = self.session.all(query, (player.as_str(),))?;
        rows.iter().map(|json| from_json(json)).collect()
    }

    fn put_quarantined(
        &mut self,
        player: &PlayerId,
        Stamp(epoch, saves): Stamp,
        quarantined: Option<&Quarantined>,
    ) -> Result {
        let delete = "DELETE FROM $quarantine WHERE player = ? AND epoch = ? AND saves = ?";
        match quarantined {
            Some(kept) => self.session.put(&Row::Quarantined(kept.clone())),
            None => self.session.execute(delete, (player.as_str(), epoch.0, saves)),
        }
    }

    fn sanctions(&mut self) -> Result<Vec<(PlayerId, Sanction)>> {
        self.session.sanctions()
    }

    fn put_sanction(&mut self, player: &PlayerId, sanction: Option<Sanction>) -> Result {
        let delete = "DELETE FROM $sanctions WHERE player = ?";
        match sanction {
            Some(sanction) => self.session.put(&Row::Sanction(player.clone(), sanction)),
            None => self.session.execute(delete, (player.as_str(),)),
        }
    }

    fn shelved(&mut self, shelf: Shelf, key: &str) -> Result<Option<Vec<u8>>> {
        self.session.row("SELECT value FROM $shelves WHERE shelf = ? AND item = ?", (shelf.0, key))
    }

    fn shelved_after(
        &mut self,
        shelf: Shelf,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Shelved>> {
        let query = "SELECT item, value FROM $shelves
                     WHERE shelf = ? AND item >= ? AND item > ? AND item < ? ORDER BY item LIMIT ?";
        // No UTF-8 holds the byte FF.
        let end = [prefix.as_bytes(), &[0xFF]].concat();
        self.session.all(query, (shelf.0, prefix, after.unwrap_or(""), end, limit))
    }

    fn shelve(&mut self, shelf: Shelf, key: &str, value: Option<&[u8]>) -> Result {
        let delete = "DELETE FROM $shelves WHERE shelf = ? AND item = ?";
        match value.map(Vec::from) {
            Some(value) => {
                self.session.put(&Row::Shelved { shelf: shelf.0.into(), key: key.into(), value })
            }
            None => self.session.execute(delete, (shelf.0, key)),
        }
    }

    fn post(&mut self) -> Result<StoredPost> {
        self.session.post()
    }

    fn write_post(&mut self, write: PostWrite) -> Result {
        match write {
            PostWrite::Account(store, account) => {
                let trim = "DELETE FROM $parcels WHERE store = ? AND number <= ?";
                self.session.execute(trim, (store.to_string(), account.acked))?;
                self.session.put(&Row::Account(store, account))
            }
            PostWrite::Parcel(store, number, parcel) => {
                self.session.put(&Row::Parcel(store, number, parcel))
            }
        }
    }
}
