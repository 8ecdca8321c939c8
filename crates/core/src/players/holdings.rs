//! The records that this node holds. Every change goes through [`Players::hold`] or
//! [`Players::let_go`], which keep the store, the indexes and the other nodes in step.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::roster::Presence;
use super::seats::Occupant;
use super::{Packet, Players, Timer};
use crate::ConnId;
use crate::context::{Context, not_yours};
use crate::model::{Booking, NodeName, PlayerId, Record, TicketHash, UnixMs, WorldName};
use crate::part::NodeEvent;
use crate::stored::{Arrival, Custody, Held, Op, Pass, RecordChange, Serial, Site, Write};
use crate::wire::{Code, Failure};

#[derive(Debug)]
pub(crate) struct Holding {
    pub record: Record,
    pub custody: Custody,
    /// The last entry of the journal that may have changed the record.
    pub entry: u64,
    /// The undecided handoff that the player is frozen for.
    pub frozen_for: Option<Serial>,
    /// The journal's entry with the undecided commit that the player is frozen for.
    pub committing: Option<u64>,
    /// The deadline of an eviction that is under way.
    pub evicted_by: Option<UnixMs>,
    /// That eviction is for another login.
    pub by_login: bool,
}

impl Holding {
    pub fn world(&self) -> Option<&WorldName> {
        match &self.custody {
            Custody::World(world) | Custody::Replaced(Site { world, .. }) => Some(world),
            Custody::Seat(_) => None,
        }
    }

    pub fn site(&self) -> Option<Site> {
        match &self.custody {
            Custody::Replaced(site) => Some(site.clone()),
            _ => self.world().map(Site::from),
        }
    }

    /// Whether nothing may be added to the player's belongings now.
    pub fn is_frozen(&self, cx: &Context) -> bool {
        let is_trading = cx.journal.is_trading(&self.record.player);
        self.frozen_for.is_some() || self.committing.is_some() || is_trading
    }

    pub fn check_not_trading(&self, cx: &Context) -> Result<(), Failure> {
        let player = &self.record.player;
        if cx.journal.is_trading(player) {
            let message = format!("a trade of player {player} is undecided; await its reply");
            return Err(Code::Busy.because(message));
        }
        Ok(())
    }

    pub(super) fn check_not_frozen(&self) -> Result<(), Failure> {
        let player = &self.record.player;
        let what = match (self.frozen_for, self.committing) {
            (None, None) => return Ok(()),
            (Some(_), _) => "handoff",
            (_, Some(_)) => "commit",
        };
        Err(Code::Busy
            .because(format!("a {what} of player {player} is undecided; await its reply")))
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

impl Players {
    pub fn get(&self, player: &PlayerId) -> Option<&Holding> {
        self.holdings.get(player)
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.holdings.values().map(|holding| &holding.record)
    }

    pub fn in_world(&self, site: &Site) -> impl Iterator<Item = &Record> {
        let players = self.by_site.get(site).into_iter().flatten();
        players.filter_map(|player| Some(&self.holdings.get(player)?.record))
    }

    pub(super) fn restore_records(
        &mut self,
        cx: &mut Context,
        held: BTreeMap<PlayerId, Held>,
        passes: BTreeMap<TicketHash, Pass>,
    ) {
        let entries = cx.journal.last_entries();
        for held in held.into_values() {
            let entry = entries.get(&held.record.player).filter(|_| !held.record.guest);
            self.index(cx, held, entry.copied().unwrap_or(0));
        }
        self.restore_commits(cx);
        for pass in passes.into_values() {
            self.seat(
                cx,
                pass.arrival.ticket,
                pass.arrival.world.clone(),
                Occupant::Pass(pass.into()),
            );
        }
    }

    pub(super) fn tell_players(&self, cx: &mut Context, to: &NodeName) {
        let present: Vec<_> = self.holdings.values().filter_map(Holding::presence).collect();
        for presence in present {
            cx.send(to, Packet::Present(presence));
        }
    }

    /// The players in this node's worlds.
    pub fn headcount(&self) -> usize {
        self.in_worlds
    }

    /// A player whom this connection holds, with their world.
    pub fn held_by(
        &self,
        cx: &Context,
        conn: ConnId,
        player: &PlayerId,
    ) -> Result<(&Holding, WorldName), Failure> {
        let found = self.get(player).and_then(|holding| {
            let (holder, world) = cx.conns.of_site(&holding.site()?)?;
            (holder == conn).then(|| (holding, world.clone()))
        });
        found.ok_or_else(|| not_yours(&[player]))
    }

    /// Takes a record into a seat or a world. The node must hold no other of that player. It is
    /// as the journal's `entry` has left it, or with 0 as the vault has it.
    pub fn hold(&mut self, cx: &mut Context, record: Record, custody: Custody, entry: u64) {
        let player = record.player.clone();
        self.index(cx, Held { record, custody }, entry);
        self.store(cx, &player);
        if let Some(presence) = self.get(&player).and_then(Holding::presence) {
            cx.broadcast(Packet::Present(presence));
            cx.emit(NodeEvent::PlayerEntered(player));
        }
    }

    fn index(&mut self, cx: &mut Context, Held { record, custody }: Held, entry: u64) {
        let player = record.player.clone();
        if let Custody::Seat(Arrival { ticket, world, .. }) = &custody {
            self.seat(cx, *ticket, world.clone(), Occupant::Record(player.clone()));
        }
        let holding = Holding {
            record,
            custody,
            entry,
            frozen_for: None,
            committing: None,
            evicted_by: None,
            by_login: false,
        };
        if let Some(site) = holding.site() {
            self.in_worlds += 1;
            self.by_site.entry(site).or_default().insert(player.clone());
        }
        let earlier = self.holdings.insert(player, holding);
        assert!(earlier.is_none(), "a node holds one record of a player at most");
    }

    /// Stores these players as they stand, as one change, each having taken so many letters. Returns
    /// the journal's entry, or 0 if they are all guests.
    pub fn keep<'a>(
        &mut self,
        cx: &mut Context,
        players: impl IntoIterator<Item = (&'a PlayerId, usize)>,
        booking: Option<Booking>,
    ) -> u64 {
        let (mut changes, entry) = (Vec::new(), cx.journal.last() + 1);
        for (player, took) in players {
            if let Some(holding) = self.holdings.get_mut(player).filter(|it| !it.record.guest) {
                changes.push(RecordChange { took, ..next_version(&mut holding.record).into() });
                holding.entry = entry;
            }
            self.store(cx, player);
        }
        match booking.filter(|booking| !booking.transfers.is_empty()) {
            _ if changes.is_empty() => 0,
            Some(booking) => cx.append(Op::Exchange(changes, booking)),
            None => cx.append(Op::Save(changes)),
        }
    }

    /// Writes a player's record as it stands, or its absence.
    fn store(&self, cx: &mut Context, player: &PlayerId) {
        cx.write(self.row_of(player));
    }

    pub(super) fn row_of(&self, player: &PlayerId) -> Write {
        let held = self.get(player).map(|holding| {
            Box::new(Held { record: holding.record.clone(), custody: holding.custody.clone() })
        });
        Write::Held(player.clone(), held)
    }

    /// Drops a record, for the caller to put somewhere else while handling the same input. An
    /// undecided handoff of that player is aborted, for the whole party.
    #[must_use]
    pub fn let_go(&mut self, cx: &mut Context, player: &PlayerId) -> Option<Held> {
        let holding = self.holdings.remove(player)?;
        self.store(cx, player);
        if let Custody::Seat(arrival) = &holding.custody {
            self.unseat(cx, arrival.ticket);
        }
        if let Some(site) = holding.site() {
            self.in_worlds -= 1;
            let players = self.by_site.get_mut(&site);
            if players.is_some_and(|players| players.remove(player) && players.is_empty()) {
                self.by_site.remove(&site);
            }
            cx.emit(NodeEvent::PlayerLeft { player: player.clone(), site });
        }
        if holding.evicted_by.is_some() {
            cx.timers.cancel(Timer::Evict(player.clone()));
        }
        if let Some(departure) = holding.frozen_for {
            cx.fail_request(departure, not_yours(&[player]));
        }
        self.wake_loads(cx, player);
        Some(Held { record: holding.record, custody: holding.custody })
    }

    /// Takes a player off this node, and returns their record to the vault. Returns the journal's
    /// entry, or 0 if there is none.
    pub fn release(&mut self, cx: &mut Context, player: &PlayerId) -> u64 {
        let is_committing = self.get(player).is_some_and(|holding| holding.committing.is_some());
        self.remove(cx, player).map_or(0, |record| match is_committing {
            true => cx.append(Op::Release(player.clone(), record.generation())),
            false => self.return_to_vault(cx, record),
        })
    }

    /// Drops a record, and tells the other nodes that the player has left.
    pub fn remove(&mut self, cx: &mut Context, player: &PlayerId) -> Option<Record> {
        let Held { record, .. } = self.let_go(cx, player)?;
        self.announce_leaving(cx, &record, false);
        Some(record)
    }

    pub fn announce_leaving(&self, cx: &mut Context, record: &Record, moving: bool) {
        cx.broadcast(Packet::Left { player: record.player.clone(), epoch: record.epoch, moving });
    }

    /// Returns to the vault a record that this node no longer holds. A guest is not stored there,
    /// and simply ends.
    pub fn return_to_vault(&self, cx: &mut Context, record: Record) -> u64 {
        if record.guest { 0 } else { cx.append(Op::Rest(record.into())) }
    }
}

/// The version of a record for the journal. Only that has the letters that it sends.
pub(crate) fn next_version(record: &mut Record) -> Record {
    let version = record.clone();
    if !record.belongings.mail.outgoing.is_empty() {
        Arc::make_mut(&mut record.belongings).mail.outgoing.clear();
    }
    version
}

impl Players {
    /// Freezes a player until that request is decided. It fails if the player is taken away meanwhile.
    pub fn freeze(&mut self, player: &PlayerId, request: Serial) {
        let holding = self.holdings.get_mut(player).expect("the player has been checked");
        assert!(
            holding.frozen_for.replace(request).is_none(),
            "a player is frozen for one request at most"
        );
    }

    pub fn thaw(&mut self, player: &PlayerId, request: Serial) {
        if let Some(holding) = self.holdings.get_mut(player) {
            holding.frozen_for.take_if(|frozen_for| *frozen_for == request);
        }
    }

    /// The connection of the zone that holds a player, and its world.
    pub fn zone_of(&self, cx: &Context, holding: &Holding) -> Option<(ConnId, WorldName)> {
        cx.conns.of_site(&holding.site()?).map(|(conn, world)| (conn, world.clone()))
    }

    /// The players and the seats of a world that has been replaced stay with its old zone.
    pub(super) fn leave_behind(&mut self, cx: &mut Context, site: &Site) {
        let name = Site::from(&site.world);
        for player in self.by_site.remove(&name).into_iter().flatten() {
            self.holdings.entry(player.clone()).and_modify(|it| it.custody = site.clone().into());
            self.store(cx, &player);
            self.by_site.entry(site.clone()).or_default().insert(player);
        }
        if let Some(count) = self.seat_counts.remove(&name) {
            self.seat_counts.insert(site.clone(), count);
            let seats = self.seats.values_mut().filter(|seat| seat.site == name);
            seats.for_each(|seat| seat.site = site.clone());
        }
    }

    pub(super) fn empty_world(&mut self, cx: &mut Context, site: &Site, cause: &str) {
        let world = &site.world;
        let players = Vec::from_iter(self.in_world(site).map(|record| record.player.clone()));
        for player in &players {
            self.release(cx, player);
        }
        let build = if site.replaced.is_some() { "the old build of " } else { "" };
        cx.info(format!(
            "{build}world {world} is gone, and {} players return to the vault: {cause}",
            players.len()
        ));
    }
}
