//! The sending side of a handoff.
//!
//! Until the target accepts, nothing has changed but that the players are frozen, so any failure
//! leaves them their zone's. The acceptance is the point of no return: the records leave their
//! world in one entry of the journal, and the zone gets the tickets once the vault has that.

use std::collections::BTreeMap;
use std::time::Duration;

use super::holdings::next_version;
use super::saving::apply;
use crate::control::{Control, Offer, Visit, Welcome};
use crate::instances::Visitor;
use crate::model::limits::named;
use crate::model::{Json, NodeName, PlayerId, Position, Record, Ticket, WorldName};
use crate::picking::keys_where;
use crate::stored::{Arrival, Held, Op, Serial};
use crate::timers::Timer;
use crate::wire::event::Traveller;
use crate::wire::packet::to_body;
use crate::wire::reply::{Boarding, HandedOff, PartyHandedOff};
use crate::wire::request::{Handoff, HandoffParty, TicketIssue, Update};
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node};

/// The target times the handshake. The sender waits this much longer, for the way there and back.
const TRAVEL_TIME: Duration = Duration::from_secs(1);

/// How often a world may stop under one handoff, and be started again for it.
const RESTARTS: u8 = 3;

#[derive(Debug)]
struct Departure {
    caller: Caller,
    /// Absent while the world is being started.
    node: Option<NodeName>,
    offer: Offer,
    restarts: u8,
    who: Who,
}

#[derive(Debug)]
enum Who {
    One(Update),
    Party(Vec<Update>),
    /// For `ticket-issue`.
    Guest(Traveller, Option<WorldName>, Position),
}

impl Who {
    fn updates(&self) -> &[Update] {
        match self {
            Self::One(update) => std::slice::from_ref(update),
            Self::Party(updates) => updates,
            Self::Guest(..) => &[],
        }
    }

    /// Each player, and where they are to arrive.
    fn landings(&self) -> Vec<(&PlayerId, Position)> {
        match self {
            Self::Guest(guest, _, at) => vec![(&guest.player, at.clone())],
            _ => self.updates().iter().map(|update| (&update.player, update.position())).collect(),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Departures(BTreeMap<Serial, Departure>);

impl Departures {
    pub fn node_of(&self, serial: Serial) -> Option<&NodeName> {
        self.0.get(&serial)?.node.as_ref()
    }
}

impl Node {
    pub(crate) fn handoff(&mut self, caller: &Caller, world: WorldName, d: Handoff) -> Handled {
        let update = Update {
            player: d.player,
            epoch: d.epoch,
            state: d.state,
            x: d.x,
            y: d.y,
            z: d.z,
            send: d.send,
            ack: d.ack,
        };
        self.depart(caller, world, d.data, Who::One(update))
    }

    pub(crate) fn handoff_party(
        &mut self,
        caller: &Caller,
        world: WorldName,
        d: HandoffParty,
    ) -> Handled {
        if d.players.is_empty() {
            return Err(Code::BadRequest.because("`players` is empty"));
        }
        let copies = d.data.as_ref().map_or(0, Json::size) * d.players.len();
        Failure::check_size("`data`, kept once for each player,", copies, named::UNSYNCED_BYTES)?;
        self.depart(caller, world, d.data, Who::Party(d.players))
    }

    pub(crate) fn ticket_issue(
        &mut self,
        caller: &Caller,
        world: WorldName,
        d: TicketIssue,
    ) -> Handled {
        let TicketIssue { player, x, y, z, .. } = d;
        self.check_not_banned(&player)?;
        d.name.as_ref().map_or(Ok(()), Failure::check_player_name)?;
        let name = d.name.unwrap_or_else(|| (&player).into());
        let from_world = match self.held_by(caller.conn, &player) {
            Ok((_, world)) => Some(world.clone()),
            Err(_) => self.sole_world(caller.conn),
        };
        let guest = Who::Guest(Traveller { player, name }, from_world, Position { x, y, z });
        self.depart(caller, world, d.data, guest)
    }

    fn depart(
        &mut self,
        caller: &Caller,
        world: WorldName,
        data: Option<Json>,
        who: Who,
    ) -> Handled {
        Failure::check_body("`data`", data.as_ref())?;
        let landings = who.landings().into_iter();
        let walks = Vec::from_iter(landings.map(|(who, at)| self.walk_to(caller.conn, who, &at)));
        Failure::check_size("the courses", to_body(&walks).size(), named::PARTY_BYTES)?;
        let mut offer =
            Offer { world, from_world: None, data, players: vec![], visits: vec![], walks };
        if let Who::Guest(guest, from_world, at) = &who {
            let visit = Visit { epoch: None, from_world: from_world.clone(), at: at.clone() };
            (offer.players, offer.visits) = (vec![guest.clone()], vec![Some(visit)]);
            offer.from_world.clone_from(from_world);
        } else {
            self.check_party(caller.conn, who.updates(), &mut offer)?;
        }
        let serial = self.serial();
        let node = if self.must_start(&offer.world) {
            self.summon(&offer.world, Visitor::Departure(serial))?;
            None
        } else {
            Some(self.make_offer(serial, offer.clone())?)
        };
        self.freeze(&who, Some(serial));
        let caller = caller.clone();
        self.departures.0.insert(serial, Departure { caller, node, offer, restarts: 0, who });
        Ok(())
    }

    /// Returns the node that it went to.
    fn make_offer(&mut self, serial: Serial, offer: Offer) -> Result<NodeName, Failure> {
        let node = self.atlas.resolve(&offer.world)?.node.clone();
        self.check_passable(&node, &offer)?;
        self.check_lane(&node)?;
        self.send_at_once(&node, Control::Offer(serial, offer));
        self.set_timer(Timer::Departure(serial), self.offer_time());
        Ok(node)
    }

    pub(crate) fn offer_time(&self) -> Duration {
        self.settings.timeouts.handshake + TRAVEL_TIME
    }

    /// Goes on with a handoff whose world has `started`, or has failed to.
    pub(crate) fn resume_departure(&mut self, serial: Serial, started: Handled) {
        let Some(offer) = self.departures.0.get(&serial).map(|it| it.offer.clone()) else {
            return;
        };
        match started.and_then(|()| self.make_offer(serial, offer)) {
            Ok(node) => drop(self.departures.0.entry(serial).and_modify(|it| it.node = Some(node))),
            Err(failure) => self.abort_departure(serial, failure),
        }
    }

    /// A world on demand that stopped as the offer came is started again.
    pub(crate) fn handle_decline(&mut self, serial: Serial, mut failure: Failure) {
        if let Some(departure) =
            self.departures.0.get_mut(&serial).filter(|it| it.restarts < RESTARTS)
        {
            (departure.node, departure.restarts) = (None, departure.restarts + 1);
            let world = departure.offer.world.clone();
            if self.may_start_again(&world, &failure) {
                match self.summon(&world, Visitor::Departure(serial)) {
                    Ok(()) => return self.timers.cancel(&Timer::Departure(serial)),
                    Err(refusal) => failure = refusal,
                }
            }
        }
        self.abort_departure(serial, failure);
    }

    /// Checks that the players may leave, and enters them in the offer.
    fn check_party(&self, conn: ConnId, updates: &[Update], offer: &mut Offer) -> Handled {
        self.check_updates(conn, updates)?;
        self.check_ready(updates)?;
        for update @ Update { player, epoch, .. } in updates {
            let (holding, world) = self.held_by(conn, player)?;
            if holding.evicted_by.is_some() {
                let message = format!("player {player} is being evicted; log them out");
                return Err(Code::Busy.because(message));
            }
            if epoch.moved().is_none() {
                let message = format!("player {player} has used all the moves of one login");
                return Err(Code::OverLimit.because(message).with("limit", "MOVES"));
            }
            let Record { name, guest, .. } = &holding.record;
            offer.from_world.get_or_insert_with(|| world.clone());
            offer.players.push(Traveller { player: player.clone(), name: name.clone() });
            offer.visits.push(guest.then(|| Visit {
                epoch: epoch.moved(),
                from_world: Some(world.clone()),
                at: update.position(),
            }));
        }
        Ok(())
    }

    /// Checks that the players of an offer can get to that node.
    fn check_passable(&self, node: &NodeName, offer: &Offer) -> Handled {
        if let Some(embargo) = self.embargo(node) {
            return Err(Code::WorldUnreachable.because(embargo));
        }
        let needs_vault = *node != self.settings.name && offer.visits.iter().any(Option::is_none);
        if needs_vault && self.is_alone() { Err(self.vault_unreachable()) } else { Ok(()) }
    }

    fn freeze(&mut self, who: &Who, departure: Option<Serial>) {
        for update in who.updates() {
            if let Some(holding) = self.holdings.get_mut(&update.player) {
                holding.departure = departure;
            }
        }
    }

    fn take_departure(&mut self, serial: Serial) -> Option<Departure> {
        let departure = self.departures.0.remove(&serial)?;
        self.timers.cancel(&Timer::Departure(serial));
        self.freeze(&departure.who, None);
        Some(departure)
    }

    pub(crate) fn abort_departure(&mut self, serial: Serial, failure: Failure) {
        if let Some(departure) = self.take_departure(serial) {
            self.fail(&departure.caller, failure);
        }
    }

    pub(crate) fn departure_timed_out(&mut self, serial: Serial) {
        self.abort_departure(serial, Code::Timeout.because("the world's node did not answer"));
    }

    pub(crate) fn lose_departures(&mut self, node: &NodeName) {
        for serial in
            keys_where(&self.departures.0, |departure| departure.node.as_ref() == Some(node))
        {
            let failure = Code::WorldUnreachable.because(format!("node {node} went down"));
            self.abort_departure(serial, failure);
        }
    }

    pub(crate) fn abandon_departures(&mut self, conn: ConnId) {
        for serial in keys_where(&self.departures.0, |departure| departure.caller.conn == conn) {
            self.take_departure(serial);
        }
    }

    pub(crate) fn handle_accept(&mut self, from: &NodeName, serial: Serial, welcome: Welcome) {
        let refusal = match self.take_departure(serial) {
            Some(departure) => match self.check_welcome(from, &departure.offer, &welcome) {
                Ok(()) => return self.commit_departure(departure, from, &welcome),
                Err(failure) => Some((departure.caller, failure)),
            },
            None => None,
        };
        let tickets = welcome.tickets.iter().map(Ticket::hash).collect();
        self.send_at_once(from, Control::Release(tickets));
        refusal.into_iter().for_each(|(caller, failure)| self.fail(&caller, failure));
    }

    fn check_welcome(&self, from: &NodeName, offer: &Offer, welcome: &Welcome) -> Handled {
        if welcome.tickets.len() != offer.players.len() {
            let message = format!("node {from} sent the wrong tickets");
            return Err(Code::WorldUnreachable.because(message));
        }
        self.check_passable(from, offer)
    }

    fn commit_departure(&mut self, departure: Departure, node: &NodeName, welcome: &Welcome) {
        let Departure { caller, offer: Offer { data, .. }, who, .. } = departure;
        let mut boardings = Vec::new();
        for ((player, at), ticket) in who.landings().into_iter().zip(&welcome.tickets) {
            let link = welcome.link_for(ticket, player, &at);
            boardings.push(Boarding { player: player.clone(), ticket: ticket.clone(), link });
        }
        let (is_party, updates) = match who {
            Who::One(update) => (false, vec![update]),
            Who::Party(updates) => (true, updates),
            Who::Guest(..) => (false, Vec::new()),
        };
        self.counters.handoffs += updates.len() as u64;
        let leaving = updates.into_iter().zip(&welcome.tickets);
        let party = leaving.filter_map(|(update, ticket)| self.leave(update, welcome, ticket));
        let (guests, party): (Vec<_>, _) = party.partition(|(record, _)| record.guest);
        let entry = self.move_party(party, data, node, welcome);
        if !guests.is_empty() && self.must_wait_for(entry) {
            let guests = guests.into_iter().map(|(record, _)| record.player).collect();
            self.promises.note_guests(entry, guests);
        }
        let (world, address) = (&welcome.world, welcome.address.as_str());
        match &boardings[..] {
            [boarding] if !is_party => {
                self.reply_after(entry, &caller, &HandedOff { world, address, boarding });
            }
            players => {
                self.reply_after(entry, &caller, &PartyHandedOff { world, address, players });
            }
        }
    }

    /// Takes a record out of its world, as it will be in the new one.
    fn leave(
        &mut self,
        update: Update,
        welcome: &Welcome,
        ticket: &Ticket,
    ) -> Option<(Record, Arrival)> {
        let from_world = self.holdings.get(&update.player)?.world().cloned();
        let (epoch, world, at) = (update.epoch.moved()?, &welcome.world, update.position());
        let Held { mut record, .. } = self.let_go(&update.player)?;
        self.announce_leaving(&record, true);
        apply(&mut record, update, welcome.is_place.then_some(world), self.now.wall);
        (record.epoch, record.saves) = (epoch, 0);
        let (ticket, world) = (ticket.hash(), world.clone());
        Some((record, Arrival { ticket, world, from_world, at, data: None }))
    }

    /// Returns the journal's entry, or 0. Within one node, the vault sees no more than a save.
    fn move_party(
        &mut self,
        mut party: Vec<(Record, Arrival)>,
        data: Option<Json>,
        node: &NodeName,
        welcome: &Welcome,
    ) -> u64 {
        if party.is_empty() {
            return 0;
        }
        if *node != self.settings.name {
            let players = party.into_iter().map(|(record, at)| (record.into(), at)).collect();
            let to = (node.clone(), welcome.incarnation);
            return self.append(Op::Move { to, players, data });
        }
        let changes = party.iter_mut().map(|(record, _)| next_version(record).into());
        let entry = self.append(Op::Save(changes.collect()));
        self.seat_party(party, &data, entry);
        entry
    }
}
