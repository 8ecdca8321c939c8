//! The receiving side of a handoff: whether a world takes a party, and the seats kept for it.
//!
//! A seat that is only kept lives in memory. It counts against the world's capacity, and tells a
//! claim that waiting is worth it; a record that arrives needs none. A guest has no record, so their
//! seat is stored before its ticket leaves the node.

use std::collections::BTreeMap;

use crate::control::{Control, Offer, Visit, Welcome};
use crate::model::limits::named;
use crate::model::{NodeName, PlayerId, Ticket, TicketHash, WorldName};
use crate::movement::Walk;
use crate::picking::keys_where;
use crate::stored::{Arrival, Pass, Serial, Write};
use crate::timers::Timer;
use crate::wire::event::{self, Traveller};
use crate::wire::reply::Done;
use crate::wire::request::{Admit, HandshakeAnswer};
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node};

#[derive(Debug, Clone)]
pub(super) enum Occupant {
    /// Nobody yet.
    Kept,
    Record(PlayerId),
    Pass(Box<Pass>),
}

#[derive(Debug)]
pub(super) struct Seat {
    pub world: WorldName,
    pub occupant: Occupant,
    /// The course that the player keeps. It is never stored.
    pub walk: Option<Box<Walk>>,
}

/// An offer that waits for its world's answer.
#[derive(Debug)]
struct Handshake {
    from: NodeName,
    serial: Serial,
    offer: Offer,
    conn: ConnId,
    welcome: Welcome,
}

#[derive(Debug, Default)]
pub(crate) struct Seats {
    pub(super) all: BTreeMap<TicketHash, Seat>,
    counts: BTreeMap<WorldName, usize>,
    handshakes: BTreeMap<Serial, Handshake>,
    /// Claims that wait for their record.
    pub(super) claims: BTreeMap<(TicketHash, Serial), Caller>,
    /// Every grant that waited in the vault has come since the node started.
    pub(super) caught_up: bool,
}

impl Seats {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// Whether the seat waits for its record.
    pub fn is_kept(&self, ticket: TicketHash) -> bool {
        self.all.get(&ticket).is_some_and(|seat| matches!(seat.occupant, Occupant::Kept))
    }

    pub fn is_pass(&self, ticket: TicketHash) -> bool {
        self.all.get(&ticket).is_some_and(|seat| matches!(seat.occupant, Occupant::Pass(_)))
    }

    pub fn walk(&self, ticket: TicketHash) -> Option<&Walk> {
        self.all.get(&ticket)?.walk.as_deref()
    }

    fn keep_walk(&mut self, ticket: TicketHash, walk: Option<Walk>) {
        if let Some(seat) = self.all.get_mut(&ticket) {
            seat.walk = walk.map(Box::new);
        }
    }

    pub fn abandon_claims(&mut self, conn: ConnId) {
        self.claims.retain(|_, caller| caller.conn != conn);
    }
}

impl Node {
    /// Keeps or fills a seat. Its ticket's time starts now.
    pub(super) fn seat(&mut self, ticket: TicketHash, world: WorldName, occupant: Occupant) {
        self.set_timer(Timer::Seat(ticket), self.settings.timeouts.ticket);
        if let Some(seat) = self.seats.all.get_mut(&ticket) {
            seat.occupant = occupant;
        } else {
            *self.seats.counts.entry(world.clone()).or_default() += 1;
            self.seats.all.insert(ticket, Seat { world, occupant, walk: None });
        }
    }

    pub(super) fn unseat(&mut self, ticket: TicketHash) {
        let Some(seat) = self.seats.all.remove(&ticket) else {
            return;
        };
        self.timers.cancel(&Timer::Seat(ticket));
        if let Some(count) = self.seats.counts.get_mut(&seat.world) {
            *count -= 1;
            if *count == 0 {
                self.seats.counts.remove(&seat.world);
            }
        }
        if matches!(seat.occupant, Occupant::Pass(_)) {
            self.gate.write(Write::Pass(ticket, None));
        }
        self.note_leaving(&seat.world);
    }

    /// A world's players and seats.
    pub(crate) fn occupancy(&self, world: &WorldName) -> usize {
        self.holdings.count(world) + self.seats.counts.get(world).unwrap_or(&0)
    }

    pub(crate) fn expire_seat(&mut self, ticket: TicketHash) {
        if let Some(Occupant::Record(player)) = self.seats.all.get(&ticket).map(|s| &s.occupant) {
            self.counters.expired_tickets += 1;
            self.send_home(&player.clone());
        }
        self.unseat(ticket);
    }

    /// Gives every ticket its whole time again, now that the replies with them can leave.
    pub(crate) fn renew_seats(&mut self) {
        for ticket in keys_where(&self.seats.all, |it| !matches!(it.occupant, Occupant::Pass(_))) {
            self.set_timer(Timer::Seat(ticket), self.settings.timeouts.ticket);
        }
    }

    pub(crate) fn release_seats(&mut self, tickets: &[TicketHash]) {
        for &ticket in tickets {
            if self.seats.is_kept(ticket) || self.seats.is_pass(ticket) {
                self.unseat(ticket);
            }
        }
    }

    pub(super) fn check_room(&self, more: usize) -> Handled {
        let count = self.headcount() + self.seats.len() + more;
        Failure::check_count("players and seats on this node", count, named::SEATS)
    }

    pub(crate) fn handle_offer(&mut self, from: &NodeName, serial: Serial, offer: Offer) {
        let (mut welcome, asked) = match self.consider(&offer) {
            Ok(terms) => terms,
            Err(failure) => return self.send_at_once(from, Control::Decline(serial, failure)),
        };
        for _ in &offer.players {
            let ticket = Ticket::from_random(self.random());
            self.seat(ticket.hash(), welcome.world.clone(), Occupant::Kept);
            welcome.tickets.push(ticket);
        }
        let Some(conn) = asked else {
            return self.accept_offer(from, serial, offer, welcome);
        };
        let handoff = self.serial();
        let question = event::Handshake {
            handoff: handoff.0,
            world: &welcome.world,
            from_world: &offer.from_world,
            data: &offer.data,
            players: &offer.players,
        };
        self.tell_at_once(conn, &question);
        self.set_timer(Timer::Handshake(handoff), self.settings.timeouts.handshake);
        let handshake = Handshake { from: from.clone(), serial, offer, conn, welcome };
        self.seats.handshakes.insert(handoff, handshake);
    }

    /// The welcome for an offer, as yet without tickets, and the zone to ask first, if any.
    fn consider(&self, offer: &Offer) -> Result<(Welcome, Option<ConnId>), Failure> {
        let hosted = self.admitting_world(&offer.world)?;
        self.check_not_draining()?;
        let (world, terms) = (&hosted.name, &hosted.terms);
        if terms.admit == Admit::None {
            return Err(Code::NotAllowed.because(format!("{world} admits nobody")));
        }
        let mut players = offer.players.iter().map(|Traveller { player, .. }| player);
        let allow = terms.allow.as_ref();
        let barred = allow.and_then(|allow| players.clone().find(|player| !allow.contains(player)));
        if let Some(player) = barred.or_else(|| self.uninvited(world, players.clone())) {
            return Err(Code::NotAllowed.because(format!("{world} does not allow player {player}")));
        }
        let is_inside =
            |player| self.holdings.get(player).is_some_and(|h| h.world() == Some(world));
        let newcomers = players.by_ref().filter(|player| !is_inside(player)).count();
        let taken = self.occupancy(world);
        if let Some(capacity) = terms.capacity
            && newcomers > 0
            && taken + newcomers > capacity as usize
        {
            let message = format!("{world} has {taken} of its {capacity} places taken or kept");
            return Err(Code::WorldFull.because(message));
        }
        self.check_room(offer.players.len())?;
        let asked = hosted.conn.filter(|_| terms.admit == Admit::Ask);
        if let Some(conn) = asked {
            self.check_reader(conn)?;
        }
        let welcome = Welcome {
            world: world.clone(),
            address: terms.address.clone(),
            link: terms.link.clone(),
            is_place: terms.is_place(),
            incarnation: self.journal.incarnation(),
            tickets: Vec::new(),
        };
        Ok((welcome, asked))
    }

    pub(crate) fn handshake_answer(&mut self, caller: &Caller, d: HandshakeAnswer) -> Handled {
        Failure::check_text("`reason`", d.reason.as_deref())?;
        let serial = Serial(d.handoff);
        if self.seats.handshakes.get(&serial).is_none_or(|asked| asked.conn != caller.conn) {
            return Err(
                Code::Timeout.because("no such handshake waits for this connection's answer")
            );
        }
        let refusal = || Code::Refused.because("the world said no").with("reason", &d.reason);
        self.end_handshake(serial, (!d.accept).then(refusal));
        self.reply(caller, &Done {});
        Ok(())
    }

    fn end_handshake(&mut self, handshake: Serial, refusal: Option<Failure>) {
        let Some(Handshake { from, serial, offer, welcome, .. }) =
            self.seats.handshakes.remove(&handshake)
        else {
            return;
        };
        self.timers.cancel(&Timer::Handshake(handshake));
        let Some(failure) = refusal else {
            return self.accept_offer(&from, serial, offer, welcome);
        };
        self.release_seats(&Vec::from_iter(welcome.tickets.iter().map(Ticket::hash)));
        self.send_at_once(&from, Control::Decline(serial, failure));
    }

    fn accept_offer(&mut self, from: &NodeName, serial: Serial, offer: Offer, welcome: Welcome) {
        let has_guests = offer.visits.iter().any(Option::is_some);
        let travellers = offer.players.into_iter().zip(offer.visits);
        for (ticket, (Traveller { player, name }, visit)) in welcome.tickets.iter().zip(travellers)
        {
            let (ticket, world) = (ticket.hash(), welcome.world.clone());
            let occupant = visit.map_or(Occupant::Kept, |Visit { epoch, from_world, at }| {
                let (world, data) = (world.clone(), offer.data.clone());
                let arrival = Arrival { ticket, world, from_world, at, data };
                let pass = Box::new(Pass { player, name, arrival, epoch });
                self.gate.write(Write::Pass(ticket, Some(pass.clone())));
                Occupant::Pass(pass)
            });
            self.seat(ticket, world, occupant);
        }
        for (ticket, walk) in welcome.tickets.iter().zip(offer.walks) {
            self.seats.keep_walk(ticket.hash(), walk);
        }
        match has_guests {
            true => self.send(from, Control::Accept(serial, welcome)),
            false => self.send_at_once(from, Control::Accept(serial, welcome)),
        }
    }

    pub(crate) fn handshake_timed_out(&mut self, serial: Serial) {
        let failure = Code::Timeout.because("the world sent no `handshake-answer` in time");
        self.end_handshake(serial, Some(failure));
    }

    /// For a world that has stopped taking players.
    pub(crate) fn decline_handshakes(&mut self, world: &WorldName) {
        if let Err(failure) = self.open_world(world) {
            for serial in keys_where(&self.seats.handshakes, |asked| asked.welcome.world == *world)
            {
                self.end_handshake(serial, Some(failure.clone()));
            }
        }
    }

    pub(crate) fn lose_handshakes(&mut self, node: &NodeName) {
        for serial in keys_where(&self.seats.handshakes, |asked| asked.from == *node) {
            self.handshake_timed_out(serial);
        }
    }
}
