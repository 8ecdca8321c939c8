//! The records that this node holds. Every change goes through [`Node::hold`] or [`Node::let_go`],
//! which keep the store, the indexes and the other nodes in step.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::seats::Occupant;
use crate::control::{Control, Presence};
use crate::model::{NodeName, PlayerId, Record, TicketHash, UnixMs, WorldName};
use crate::stored::{Change, Custody, Held, Op, Pass, Serial, Write};
use crate::timers::Timer;
use crate::wire::{Code, Failure};
use crate::{ConnId, Node};

#[derive(Debug)]
pub(crate) struct Holding {
    pub record: Record,
    pub custody: Custody,
    /// No later entry of the journal has changed it.
    pub entry: u64,
    /// The undecided handoff that the player is frozen for.
    pub departure: Option<Serial>,
    /// The deadline of an eviction that is under way.
    pub evicted_by: Option<UnixMs>,
}

pub(super) fn frozen(player: &PlayerId) -> Failure {
    Code::Busy.because(format!("a handoff of player {player} is undecided; await its reply"))
}

impl Holding {
    pub fn world(&self) -> Option<&WorldName> {
        match &self.custody {
            Custody::World(world) => Some(world),
            Custody::Seat(_) => None,
        }
    }

    pub(super) fn check_not_frozen(&self) -> Result<(), Failure> {
        self.departure.map_or(Ok(()), |_| Err(frozen(&self.record.player)))
    }

    fn presence(&self) -> Option<Presence> {
        Some(Presence {
            world: self.world()?.clone(),
            player: self.record.player.clone(),
            name: self.record.name.clone(),
            epoch: self.record.epoch,
            guest: self.record.guest,
        })
    }
}

#[derive(Debug, Default)]
pub(crate) struct Holdings {
    all: BTreeMap<PlayerId, Holding>,
    by_world: BTreeMap<WorldName, BTreeSet<PlayerId>>,
    in_worlds: usize,
}

impl Holdings {
    pub fn get(&self, player: &PlayerId) -> Option<&Holding> {
        self.all.get(player)
    }

    pub(super) fn get_mut(&mut self, player: &PlayerId) -> Option<&mut Holding> {
        self.all.get_mut(player)
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.all.values().map(|holding| &holding.record)
    }

    pub fn count(&self, world: &WorldName) -> usize {
        self.by_world.get(world).map_or(0, BTreeSet::len)
    }

    pub fn in_world(&self, world: &WorldName) -> impl Iterator<Item = &Record> {
        let players = self.by_world.get(world).into_iter().flatten();
        players.filter_map(|player| Some(&self.all.get(player)?.record))
    }
}

pub(crate) fn not_yours(players: &[&PlayerId]) -> Failure {
    let first = players.first().map(ToString::to_string).unwrap_or_default();
    let message =
        format!("this zone does not hold player {first}, or not with that epoch; drop them");
    Code::NotYours.because(message).with("players", players)
}

impl Node {
    pub(crate) fn restore_records(
        &mut self,
        held: BTreeMap<PlayerId, Held>,
        passes: BTreeMap<TicketHash, Pass>,
    ) {
        for (player, held) in held {
            let entry = if held.record.guest { 0 } else { self.journal.last() };
            self.index(held, entry);
            self.enforce_ban(&player);
        }
        for pass in passes.into_values() {
            self.seat(pass.arrival.ticket, pass.arrival.world.clone(), Occupant::Pass(pass.into()));
        }
    }

    pub(crate) fn tell_players(&mut self, to: &NodeName) {
        let present: Vec<_> = self.holdings.all.values().filter_map(Holding::presence).collect();
        for presence in present {
            self.send(to, Control::Present(presence));
        }
    }

    /// The players in this node's worlds.
    pub(crate) fn headcount(&self) -> usize {
        self.holdings.in_worlds
    }

    /// A player whom this connection holds, with their world.
    pub(crate) fn held_by(
        &self,
        conn: ConnId,
        player: &PlayerId,
    ) -> Result<(&Holding, &WorldName), Failure> {
        let found = self.holdings.get(player).and_then(|holding| {
            let hosted = self.hosted.get(holding.world()?)?;
            (hosted.conn == Some(conn)).then_some((holding, &hosted.name))
        });
        found.ok_or_else(|| not_yours(&[player]))
    }

    /// Takes a record into a seat or a world. The node must hold no other of that player. It is
    /// as the journal's `entry` has left it, or with 0 as the vault has it.
    pub(super) fn hold(&mut self, record: Record, custody: Custody, entry: u64) {
        let player = record.player.clone();
        self.index(Held { record, custody }, entry);
        self.store(&player);
        if let Some(presence) = self.holdings.get(&player).and_then(Holding::presence) {
            self.broadcast(&Control::Present(presence));
            self.enforce_ban(&player);
            self.enforce_drain(&player);
        }
    }

    fn index(&mut self, Held { record, custody }: Held, entry: u64) {
        let player = record.player.clone();
        match &custody {
            Custody::Seat(arrival) => {
                self.seat(arrival.ticket, arrival.world.clone(), Occupant::Record(player.clone()));
            }
            Custody::World(world) => {
                self.holdings.in_worlds += 1;
                self.holdings.by_world.entry(world.clone()).or_default().insert(player.clone());
            }
        }
        let holding = Holding { record, custody, entry, departure: None, evicted_by: None };
        self.holdings.all.insert(player, holding);
    }

    /// Stores these players as they stand, as one change, each having taken so many letters. Returns
    /// the journal's entry, or 0 if they are all guests.
    pub(crate) fn keep<'a>(
        &mut self,
        players: impl IntoIterator<Item = (&'a PlayerId, usize)>,
    ) -> u64 {
        let (mut changes, entry) = (Vec::new(), self.journal.last() + 1);
        for (player, took) in players {
            if let Some(holding) = self.holdings.get_mut(player).filter(|it| !it.record.guest) {
                changes.push(Change { record: next_version(&mut holding.record), took });
                holding.entry = entry;
            }
            self.store(player);
        }
        if changes.is_empty() { 0 } else { self.append(Op::Save(changes)) }
    }

    /// Writes a player's record as it stands, or its absence.
    fn store(&mut self, player: &PlayerId) {
        let held = self.holdings.get(player).map(|holding| {
            Box::new(Held { record: holding.record.clone(), custody: holding.custody.clone() })
        });
        self.gate.write(Write::Held(player.clone(), held));
    }

    /// Drops a record, for the caller to put somewhere else while handling the same input. An
    /// undecided handoff of that player is aborted, for the whole party.
    #[must_use]
    pub(super) fn let_go(&mut self, player: &PlayerId) -> Option<Held> {
        let holding = self.holdings.all.remove(player)?;
        self.store(player);
        match &holding.custody {
            Custody::Seat(arrival) => self.unseat(arrival.ticket),
            Custody::World(world) => {
                self.holdings.in_worlds -= 1;
                self.end_course(world, player);
                let players = self.holdings.by_world.get_mut(world);
                if players.is_some_and(|players| players.remove(player) && players.is_empty()) {
                    self.holdings.by_world.remove(world);
                }
                self.note_leaving(world);
            }
        }
        if holding.evicted_by.is_some() {
            self.timers.cancel(&Timer::Evict(player.clone()));
        }
        if let Some(departure) = holding.departure {
            self.abort_departure(departure, not_yours(&[player]));
        }
        Some(Held { record: holding.record, custody: holding.custody })
    }

    /// Returns the journal's entry, or 0.
    pub(crate) fn send_home(&mut self, player: &PlayerId) -> u64 {
        self.remove(player).map_or(0, |record| self.return_to_vault(record))
    }

    /// Drops a record, and tells the other nodes that the player has left.
    pub(super) fn remove(&mut self, player: &PlayerId) -> Option<Record> {
        let Held { record, .. } = self.let_go(player)?;
        self.announce_leaving(&record, false);
        Some(record)
    }

    pub(super) fn announce_leaving(&mut self, record: &Record, moving: bool) {
        self.broadcast(&Control::Left {
            player: record.player.clone(),
            epoch: record.epoch,
            moving,
        });
    }

    /// Lets a record rest that this node no longer holds. A guest has no home, and ends.
    pub(super) fn return_to_vault(&mut self, record: Record) -> u64 {
        if record.guest { 0 } else { self.append(Op::Rest(record.into())) }
    }
}

/// The version of a record for the journal. Only that has the letters that it sends.
pub(super) fn next_version(record: &mut Record) -> Record {
    let version = record.clone();
    if !record.belongings.mail.outgoing.is_empty() {
        Arc::make_mut(&mut record.belongings).mail.outgoing.clear();
    }
    version
}
