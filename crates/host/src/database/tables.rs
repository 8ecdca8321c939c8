//! The vault's tables, as its rules read and write them during a term.

use super::ahead::end_of;
use super::schema::{RECORDS, from_json, from_text, record};
use super::{Fault, Session, Term};
use crate::mesh::stored::{Sanction, StoreId};
use crate::mesh::vault::{Holder, KeyValue, Keyspace, Quarantined, Tables};
use crate::model::{Generation, PlayerId, PlayerName, Record, Stamp};
use crate::store::Row;

type Result<T = ()> = std::result::Result<T, Fault>;

/// An id is never empty, so the empty text sorts before all of them and stands for "from the
/// start".
fn after(player: Option<&PlayerId>) -> (&str,) {
    (player.map_or("", PlayerId::as_str),)
}

impl Session {
    pub(super) fn sanctions(&mut self) -> Result<Vec<(PlayerId, Sanction)>> {
        let rows: Vec<(String, String)> =
            self.all("SELECT player, sanction FROM $sanctions", ())?;
        rows.into_iter().map(|(player, json)| Ok((from_text(player)?, from_json(&json)?))).collect()
    }
}

impl Term {
    /// The session, for a statement on `$players`.
    fn players(&mut self) -> Result<&mut Session> {
        self.buffer.send_players(&mut self.session).map(|()| &mut self.session)
    }

    fn send_if_full(&mut self) -> Result {
        if self.buffer.is_full() { self.buffer.send_all(&mut self.session) } else { Ok(()) }
    }
}

impl Tables for Term {
    type Error = Fault;

    fn damaged(finding: String) -> Fault {
        Fault::Damaged(finding)
    }

    fn is_beyond_repair(&self, error: &Fault) -> bool {
        matches!(error, Fault::Damaged(_))
    }

    fn id(&self) -> StoreId {
        self.id
    }

    fn record(&mut self, player: &PlayerId) -> Result<Option<Record>> {
        if let Some(record) = self.buffer.record(player) {
            return Ok(Some(record.clone()));
        }
        if let Some(record) = self.ahead.records.get(player) {
            return Ok(record.clone());
        }
        let query = format!("{RECORDS} WHERE player = ?");
        self.session.row(&query, (player.as_str(),))?.map(record).transpose()
    }

    fn named(&mut self, name: &PlayerName) -> Result<Vec<PlayerId>> {
        if let Some(players) = self.ahead.named.get(name.folded()) {
            return Ok(players.iter().cloned().collect());
        }
        // With an ORDER BY, the server may prefer to walk all players by id.
        let query = "SELECT player FROM $players WHERE folded_name = ?";
        let mut players: Vec<String> = self.players()?.all(query, (name.folded(),))?;
        players.sort();
        players.into_iter().map(from_text).collect()
    }

    fn put_record(&mut self, record: &Record) -> Result {
        self.ahead.rename(record);
        self.update_record(record)
    }

    fn update_record(&mut self, record: &Record) -> Result {
        self.ahead.update_record(record);
        self.buffer.put_record(record);
        self.send_if_full()
    }

    fn put_holder(&mut self, player: &PlayerId, to: Option<&Holder>) -> Result {
        if self.holder(player)?.is_none() != to.is_none() {
            self.buffer.put_resting(player, to.is_none());
        }
        Keyspace::HOLDERS.set(self, player.as_str(), to)
    }

    fn record_after(&mut self, player: Option<&PlayerId>) -> Result<Option<Record>> {
        let query = format!("{RECORDS} WHERE player > ? ORDER BY player LIMIT 1");
        self.players()?.row(&query, after(player))?.map(record).transpose()
    }

    fn count_records(&mut self) -> Result<u64> {
        self.players()?.one("SELECT COUNT(*) FROM $players")
    }

    fn delete_record(&mut self, player: &PlayerId, generation: Generation) -> Result {
        self.ahead = Default::default();
        self.players()?.execute("DELETE FROM $players WHERE player = ?", (player.as_str(),))?;
        self.session.put(&Row::Deleted(player.clone(), generation))
    }

    fn deleted(&mut self, player: &PlayerId) -> Result<Option<Generation>> {
        if let Some(generation) = self.ahead.deleted.get(player) {
            return Ok(*generation);
        }
        let query = "SELECT generation FROM $deleted WHERE player = ?";
        Ok(self.session.row(query, (player.as_str(),))?.map(Generation))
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

    fn get_row(&mut self, keyspace: Keyspace, key: &str) -> Result<Option<Vec<u8>>> {
        if let Some(value) = self.buffer.row(keyspace, key) {
            return Ok(value.clone());
        }
        let query = "SELECT value FROM $shelves WHERE shelf = ? AND item = ?";
        let value: Option<Vec<u8>> = self.session.row(query, (keyspace.0, key))?;
        self.buffer.remember(keyspace, key, value.as_deref());
        Ok(value)
    }

    fn scan_rows(
        &mut self,
        keyspace: Keyspace,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<KeyValue>> {
        let after = after.unwrap_or("");
        if let Some(rows) = self.ahead.scan(keyspace, prefix, after, limit) {
            return Ok(rows);
        }
        self.buffer.send_keyspaces(&mut self.session, &[keyspace])?;
        let query = "SELECT item, value FROM $shelves
                     WHERE shelf = ? AND item >= ? AND item > ? AND item < ? ORDER BY item LIMIT ?";
        self.session.all(query, (keyspace.0, prefix, after, end_of(prefix), limit))
    }

    fn put_row(&mut self, keyspace: Keyspace, key: &str, value: Option<&[u8]>) -> Result {
        self.ahead.put_row(keyspace, key, value);
        self.buffer.put_row(keyspace, key, value);
        self.send_if_full()
    }
}
