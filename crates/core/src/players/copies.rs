//! Fallback copies: each committed state goes to the vault in the background, for `force` to start
//! from if this node is lost.
//!
//! Players who were saved together are copied together, so that no copy has half a trade. Nothing
//! here is stored: whenever the vault is met anew, the node reports what it holds, and the vault
//! says what it lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::Node;
use crate::model::limits::COPY_BUFFER_BYTES;
use crate::model::{PlayerId, Record};
use crate::stored::Owner;
use crate::timers::Timer;
use crate::vault::Question;

/// Copies gather for this long, so that a player who is saved all the time is copied seldom.
const GATHER: Duration = Duration::from_millis(200);
/// A batch ends with the unit that takes it past this.
const BATCH_BYTES: usize = 1 << 20;
/// Units that share a player are merged up to this size, which still fits a packet.
const UNIT_BYTES: usize = 8 << 20;

/// The newest records of players who must be copied together.
#[derive(Debug, Default)]
struct Unit {
    records: BTreeMap<PlayerId, Record>,
    bytes: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Copies {
    /// By age, oldest first.
    units: BTreeMap<u64, Unit>,
    /// The unit that has each player's newest record.
    unit_of: BTreeMap<PlayerId, u64>,
    last_unit: u64,
    bytes: usize,
    /// Held players whom the vault has not been told of since it was last met, or has mail for.
    unreported: BTreeSet<PlayerId>,
    /// What the vault has not answered yet. There is one at a time.
    in_flight: Option<Question>,
    /// The next question goes as soon as that one is answered.
    urgent: bool,
    /// The last question was a report.
    reported: bool,
}

impl Copies {
    fn add(&mut self, records: Vec<Record>) {
        let sharing = records.iter().filter_map(|record| self.unit_of.get(&record.player));
        let mut sharing: BTreeSet<u64> = sharing.copied().collect();
        let older = sharing.iter().filter_map(|unit| Some(self.units.get(unit)?.bytes));
        if older.chain(records.iter().map(Record::size)).sum::<usize>() > UNIT_BYTES {
            sharing.clear();
        }
        self.last_unit += 1;
        let into = sharing.pop_first().unwrap_or(self.last_unit);
        let merged: Vec<_> = sharing.into_iter().flat_map(|unit| self.take(unit)).collect();
        let unit = self.units.entry(into).or_default();
        self.bytes -= unit.bytes;
        for record in merged.into_iter().chain(records) {
            let known = unit.records.get(&record.player);
            self.unit_of.insert(record.player.clone(), into);
            if known.is_none_or(|known| known.stamp() < record.stamp()) {
                unit.bytes = unit.bytes + record.size() - known.map_or(0, Record::size);
                unit.records.insert(record.player.clone(), record);
            }
        }
        self.bytes += unit.bytes;
    }

    /// Drops the copy of a record that is going home itself, unless others are copied with it.
    pub(super) fn withdraw(&mut self, record: &Record) {
        let is_covered = |unit: &Unit| {
            let mut copies = unit.records.values();
            copies.all(|copy| copy.player == record.player && copy.stamp() <= record.stamp())
        };
        if let Some(&unit) = self.unit_of.get(&record.player)
            && self.units.get(&unit).is_some_and(is_covered)
        {
            self.take(unit);
        }
    }

    fn take(&mut self, number: u64) -> Vec<Record> {
        let unit = self.units.remove(&number).unwrap_or_default();
        self.bytes -= unit.bytes;
        for player in unit.records.keys() {
            if self.unit_of.get(player) == Some(&number) {
                self.unit_of.remove(player);
            }
        }
        unit.records.into_values().collect()
    }

    fn next_batch(&mut self) -> Vec<Record> {
        let (before, mut batch) = (self.bytes, Vec::new());
        while before - self.bytes < BATCH_BYTES
            && let Some(&oldest) = self.units.keys().next()
        {
            batch.extend(self.take(oldest));
        }
        batch
    }
}

impl Node {
    /// Has these records copied, as one unit.
    pub(crate) fn copy(&mut self, mut records: Vec<Record>) {
        records.retain(|record| !record.guest);
        if records.is_empty() {
            return;
        }
        if self.copies.bytes > COPY_BUFFER_BYTES {
            self.copies = Copies {
                in_flight: self.copies.in_flight.take(),
                unreported: self.held_players(),
                ..Copies::default()
            };
        }
        if records.iter().any(|record| !record.belongings.mail.outgoing.is_empty()) {
            self.hurry_copies();
        }
        self.copies.add(records);
        self.timers.start(Timer::Copies, self.now.mono + GATHER);
    }

    /// For a copy that mail waits for.
    pub(crate) fn hurry_copies(&mut self) {
        self.copies.urgent = true;
        self.timers.set(Timer::Copies, self.now.mono);
    }

    /// Tells the vault that a player is here, if they are.
    pub(crate) fn report(&mut self, player: PlayerId) {
        if self.holdings.get(&player).is_some() {
            self.copies.unreported.insert(player);
            self.timers.set(Timer::Copies, self.now.mono);
        }
    }

    fn held_players(&self) -> BTreeSet<PlayerId> {
        self.holdings.records().map(|record| record.player.clone()).collect()
    }

    /// Starts over with a vault that has just been met.
    pub(crate) fn report_holdings(&mut self) {
        self.copies.unreported = self.held_players();
        let outboxes = self.post.outboxes().filter(|(owner, _)| **owner != Owner::Vault);
        let parcels = outboxes.flat_map(|(_, parcels)| parcels);
        let parties = parcels.map(|parcel| parcel.cargo.records().into_iter().cloned().collect());
        for party in parties.collect::<Vec<_>>() {
            self.copy(party);
        }
        match self.copies.in_flight.clone() {
            Some(question) => self.ask_vault(question),
            None => self.send_copies(),
        }
    }

    pub(crate) fn send_copies(&mut self) {
        if !self.vault.is_open() || self.copies.in_flight.is_some() {
            return;
        }
        // The report goes first only while the queue is short: what it brings must fit there. Mail
        // can call for reports without end, so they take turns with the copies.
        let is_turn = !std::mem::take(&mut self.copies.reported) || self.copies.units.is_empty();
        let question =
            if is_turn && !self.copies.unreported.is_empty() && self.copies.bytes < BATCH_BYTES {
                self.copies.reported = true;
                let (mut stamps, mut bytes) = (Vec::new(), 0);
                while bytes < BATCH_BYTES
                    && let Some(player) = self.copies.unreported.pop_last()
                {
                    if let Some(held) = self.holdings.get(&player).filter(|held| !held.record.guest)
                    {
                        bytes += held.record.size();
                        stamps.push((player, held.record.stamp()));
                    }
                }
                Question::Holding(stamps)
            } else if self.copies.units.is_empty() {
                return;
            } else {
                let batch = self.copies.next_batch();
                self.copies.urgent &= !self.copies.units.is_empty();
                Question::Copies(batch)
            };
        self.copies.in_flight = Some(question.clone());
        self.ask_vault(question);
    }

    pub(crate) fn handle_wanted(&mut self, players: &[PlayerId]) {
        self.copies.in_flight = None;
        // Each is a unit of its own, for they may have grown since they were reported.
        for player in players {
            self.copy(Vec::from_iter(self.holdings.get(player).map(|held| held.record.clone())));
        }
        if self.copies.urgent
            || self.copies.bytes >= BATCH_BYTES
            || !self.copies.unreported.is_empty()
        {
            self.send_copies();
        } else if !self.copies.units.is_empty() {
            self.timers.start(Timer::Copies, self.now.mono + GATHER);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Epoch, UnixMs};

    fn record(player: &str, saves: u64) -> Record {
        let record =
            Record::new(player.parse().unwrap(), player.parse().unwrap(), Epoch(1), UnixMs(0));
        Record { saves, ..record }
    }

    #[test]
    fn trades_that_share_a_player_are_copied_as_one_with_the_newest_states() {
        let mut copies = Copies::default();
        copies.add(vec![record("a", 1), record("b", 1)]);
        copies.add(vec![record("c", 1), record("d", 1)]);
        copies.add(vec![record("e", 1)]);
        copies.add(vec![record("b", 2), record("c", 2)]);
        assert_eq!(
            copies.take(1),
            [record("a", 1), record("b", 2), record("c", 2), record("d", 1)]
        );
        assert_eq!(copies.next_batch(), [record("e", 1)]);
        assert_eq!((copies.bytes, copies.unit_of.len()), (0, 0));
    }
}
