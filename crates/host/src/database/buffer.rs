//! What a term keeps in memory, so that a save or a handoff waits for no round trip of its own.
//!
//! Writes gather until a query needs them or the transaction ends, and then go in a few statements.
//! Small rows are remembered for the whole term, in which nobody else writes.

use std::collections::BTreeMap;
use std::mem;

use mysql_async::Value;

use super::schema::{ROWS_A_STATEMENT, cells};
use super::{Fault, Session};
use crate::mesh::vault::Keyspace;
use crate::model::limits::BODY_BYTES;
use crate::model::{PlayerId, Record};
use crate::store::Row;

/// These bounds keep the cached rows below about 20 MiB. When one is reached, the whole cache is
/// dropped.
const KNOWN_ROWS: usize = 50_000;
const KNOWN_ROW_BYTES: usize = 256;

/// `None` stands for a row that does not exist.
type Rows = BTreeMap<Keyspace, BTreeMap<String, Option<Vec<u8>>>>;

#[derive(Default)]
pub(super) struct Buffer {
    known: Rows,
    rows: Rows,
    records: BTreeMap<PlayerId, Record>,
    resting: BTreeMap<PlayerId, bool>,
    /// The size of the writes that have not been sent yet.
    bytes: usize,
}

impl Buffer {
    pub fn row(&self, keyspace: Keyspace, key: &str) -> Option<&Option<Vec<u8>>> {
        [&self.rows, &self.known].into_iter().find_map(|rows| rows.get(&keyspace)?.get(key))
    }

    pub fn remember(&mut self, keyspace: Keyspace, key: &str, value: Option<&[u8]>) {
        if self.known.values().map(BTreeMap::len).sum::<usize>() == KNOWN_ROWS {
            self.known.clear();
        }
        let rows = self.known.entry(keyspace).or_default();
        match key.len() + value.map_or(0, <[u8]>::len) <= KNOWN_ROW_BYTES {
            true => rows.insert(key.into(), value.map(Vec::from)),
            false => rows.remove(key),
        };
    }

    pub fn put_row(&mut self, keyspace: Keyspace, key: &str, value: Option<&[u8]>) {
        self.remember(keyspace, key, value);
        self.bytes += key.len() + value.map_or(0, <[u8]>::len);
        self.rows.entry(keyspace).or_default().insert(key.into(), value.map(Vec::from));
    }

    pub fn record(&self, player: &PlayerId) -> Option<&Record> {
        self.records.get(player)
    }

    pub fn put_record(&mut self, record: &Record) {
        self.bytes += record.size();
        self.records.insert(record.player.clone(), record.clone());
    }

    pub fn put_resting(&mut self, player: &PlayerId, is_resting: bool) {
        self.resting.insert(player.clone(), is_resting);
    }

    /// Whether to send what has gathered now, so that no statement outgrows a packet.
    pub fn is_full(&self) -> bool {
        self.bytes > BODY_BYTES
    }

    pub fn send_all(&mut self, session: &mut Session) -> Result<(), Fault> {
        self.bytes = 0;
        self.send_players(session)?;
        let keyspaces = Vec::from_iter(self.rows.keys().copied());
        self.send_keyspaces(session, &keyspaces)
    }

    pub fn send_players(&mut self, session: &mut Session) -> Result<(), Fault> {
        let records = mem::take(&mut self.records).into_values();
        let rows = records.map(|record| Ok(cells(&Row::Record(record))?.1));
        for rows in rows.collect::<Result<Vec<_>, Fault>>()?.chunks(ROWS_A_STATEMENT) {
            let update = "ON DUPLICATE KEY UPDATE name = VALUES(name),
                folded_name = VALUES(folded_name), world = VALUES(world),
                saved_at = VALUES(saved_at), state = VALUES(state), record = VALUES(record)";
            session.with_rows("INSERT INTO $players VALUES", rows, update)?;
        }
        let resting = mem::take(&mut self.resting);
        for value in [true, false] {
            let players = resting.iter().filter(|(_, is_resting)| **is_resting == value);
            let players = players.map(|(player, _)| player.as_str());
            session.with_keys::<mysql_async::Row>(
                &format!("UPDATE $players SET resting = {value} WHERE player"),
                players,
            )?;
        }
        Ok(())
    }

    pub fn send_keyspaces(
        &mut self,
        session: &mut Session,
        keyspaces: &[Keyspace],
    ) -> Result<(), Fault> {
        let mut written: Vec<Vec<Value>> = Vec::new();
        for keyspace in keyspaces {
            let mut deleted = Vec::new();
            for (key, value) in self.rows.remove(keyspace).unwrap_or_default() {
                match value {
                    Some(value) => written.push(vec![keyspace.0.into(), key.into(), value.into()]),
                    None => deleted.push(key),
                }
            }
            let delete = format!("DELETE FROM $shelves WHERE shelf = '{}' AND item", keyspace.0);
            session.with_keys::<mysql_async::Row>(&delete, deleted.iter().map(String::as_str))?;
        }
        written.chunks(ROWS_A_STATEMENT).try_for_each(|rows| session.put_cells("shelves", rows))
    }
}
