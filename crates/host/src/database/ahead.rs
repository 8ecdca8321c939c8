//! Reading ahead: what a group of jobs is expected to read comes in a few statements.
//!
//! Otherwise each login waits for several round trips, and in a rush all saves wait behind those.
//! Every write passes through here too, so what has been read ahead stays true.

use std::collections::{BTreeMap, BTreeSet};

use mysql_async::Value;

use super::schema::{from_text, record};
use super::{Fault, Term};
use crate::mesh::vault::{Forecast, KeyValue, Keyspace};
use crate::model::{Generation, PlayerId, PlayerName, Record};

/// A larger record is read when it is needed, which bounds the memory.
const RECORD_BYTES: usize = 64 << 10;
/// MySQL gives up on an index for a condition that takes too much memory to plan.
const PREFIXES_A_STATEMENT: usize = 128;

type Cell = Option<Vec<u8>>;

/// `None` stands for a row that does not exist.
#[derive(Default)]
pub(super) struct Ahead {
    pub records: BTreeMap<PlayerId, Option<Record>>,
    pub deleted: BTreeMap<PlayerId, Option<Generation>>,
    /// The players who have each folded name.
    pub named: BTreeMap<String, BTreeSet<PlayerId>>,
    /// All the rows that have each prefix.
    ranges: BTreeMap<(Keyspace, String), BTreeMap<String, Vec<u8>>>,
}

impl Ahead {
    pub fn scan(
        &self,
        keyspace: Keyspace,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> Option<Vec<KeyValue>> {
        let rows = self.ranges.get(&(keyspace, prefix.into()))?.iter();
        let rows = rows.skip_while(|(key, _)| key.as_str() <= after).take(limit);
        Some(rows.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    pub fn put_row(&mut self, keyspace: Keyspace, key: &str, value: Option<&[u8]>) {
        let nearest = self.ranges.range_mut(..=(keyspace, key.to_owned())).next_back();
        let has_key =
            |(of, prefix): &(Keyspace, String)| *of == keyspace && key.starts_with(prefix);
        match (nearest.filter(|(range, _)| has_key(range)), value) {
            (Some((_, rows)), Some(value)) => _ = rows.insert(key.into(), value.into()),
            (Some((_, rows)), None) => _ = rows.remove(key),
            (None, _) => {}
        }
    }

    pub fn update_record(&mut self, record: &Record) {
        if let Some(known) = self.records.get_mut(&record.player) {
            *known = Some(record.clone());
        }
    }

    /// Follows a record that may be new, or have a new name.
    pub fn rename(&mut self, Record { player, name, .. }: &Record) {
        match self.records.get(player) {
            Some(old) => {
                let bearers = old.as_ref().and_then(|old| self.named.get_mut(old.name.folded()));
                bearers.into_iter().for_each(|bearers| _ = bearers.remove(player));
            }
            None => self.named.values_mut().for_each(|bearers| _ = bearers.remove(player)),
        }
        self.named.get_mut(name.folded()).into_iter().for_each(|it| _ = it.insert(player.clone()));
    }
}

impl Term {
    /// Replaces what has been read ahead. Call it first in a transaction: no write is buffered then, and
    /// the lock keeps a standby out for as long as this takes.
    pub fn read_ahead(&mut self, forecast: Forecast) -> Result<(), Fault> {
        self.ahead = Ahead::default();
        let Forecast { records, names, rows, prefixes, .. } = forecast;
        // For one job, this would only add round trips.
        if records.len() > 1 {
            self.read_records(records)?;
            self.read_names(&names)?;
        }
        let unknown = rows.into_iter().filter(|(of, key)| self.buffer.row(*of, key).is_none());
        for rows in Vec::from_iter(unknown).chunk_by(|a, b| a.0 == b.0) {
            self.read_rows(rows)?;
        }
        for prefixes in Vec::from_iter(prefixes).chunk_by(|a, b| a.0 == b.0) {
            prefixes.chunks(PREFIXES_A_STATEMENT).try_for_each(|it| self.read_prefixes(it))?;
        }
        Ok(())
    }

    fn read_records(&mut self, mut missing: BTreeSet<PlayerId>) -> Result<(), Fault> {
        let is_small = format!("LENGTH(record) + COALESCE(LENGTH(state), 0) <= {RECORD_BYTES}");
        let query = format!(
            "SELECT player, IF({is_small}, record, NULL), IF({is_small}, state, NULL)
             FROM $players WHERE player"
        );
        let rows: Vec<(String, Cell, Cell)> =
            self.session.with_keys(&query, missing.iter().map(PlayerId::as_str))?;
        for (player, rest, state) in rows {
            let player: PlayerId = from_text(player)?;
            missing.remove(&player);
            // A damaged record is left for its own job to find.
            let state = state.map(String::from_utf8).transpose().ok();
            let texts = rest.and_then(|rest| String::from_utf8(rest).ok()).zip(state);
            if let Some(Ok(record)) = texts.map(record) {
                self.ahead.records.insert(player, Some(record));
            }
        }
        let query = "SELECT player, generation FROM $deleted WHERE player";
        let deleted = self.session.with_keys(query, missing.iter().map(PlayerId::as_str))?;
        let mut deleted = BTreeMap::<String, u64>::from_iter(deleted);
        for player in missing {
            let generation = deleted.remove(player.as_str()).map(Generation);
            self.ahead.deleted.insert(player.clone(), generation);
            self.ahead.records.insert(player, None);
        }
        Ok(())
    }

    fn read_names(&mut self, names: &BTreeSet<PlayerName>) -> Result<(), Fault> {
        let folded = names.iter().map(|name| name.folded());
        self.ahead.named = folded.clone().map(|name| (name.into(), BTreeSet::new())).collect();
        let query = "SELECT folded_name, player FROM $players WHERE folded_name";
        for (name, player) in self.session.with_keys::<(String, String)>(query, folded)? {
            self.ahead.named.entry(name).or_default().insert(from_text(player)?);
        }
        Ok(())
    }

    /// The rows are of one keyspace.
    fn read_rows(&mut self, rows: &[(Keyspace, String)]) -> Result<(), Fault> {
        let (keyspace, keys) = (rows[0].0, rows.iter().map(|(_, key)| key.as_str()));
        let query =
            format!("SELECT item, value FROM $shelves WHERE shelf = '{}' AND item", keyspace.0);
        let found =
            BTreeMap::<String, Vec<u8>>::from_iter(self.session.with_keys(&query, keys.clone())?);
        keys.for_each(|key| self.buffer.remember(keyspace, key, found.get(key).map(Vec::as_slice)));
        Ok(())
    }

    /// The prefixes are of one keyspace.
    fn read_prefixes(&mut self, prefixes: &[(Keyspace, String)]) -> Result<(), Fault> {
        let keyspace = prefixes[0].0;
        let ranges = vec!["item >= ? AND item < ?"; prefixes.len()].join(" OR ");
        let query = format!(
            "SELECT item, value FROM $shelves WHERE shelf = '{}' AND ({ranges})",
            keyspace.0
        );
        let bounds = |(_, it): &(Keyspace, String)| [Value::from(it), end_of(it).into()];
        let rows: Vec<KeyValue> =
            self.session.all(&query, Vec::from_iter(prefixes.iter().flat_map(bounds)))?;
        self.ahead.ranges.extend(prefixes.iter().map(|range| (range.clone(), BTreeMap::new())));
        rows.iter().for_each(|(key, value)| self.ahead.put_row(keyspace, key, Some(value)));
        Ok(())
    }
}

/// What is above every key with that prefix, since no UTF-8 holds the byte FF.
pub(super) fn end_of(prefix: &str) -> Vec<u8> {
    [prefix.as_bytes(), &[0xFF]].concat()
}
