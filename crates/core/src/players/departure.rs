//! The sending side of a handoff.
//!
//! Until the target accepts, nothing has changed but that the players are frozen, so any failure
//! leaves them their zone's. The acceptance is the point of no return: in one transaction the
//! records leave this node for the outbox.

use std::collections::BTreeMap;
use std::time::Duration;

use super::saving::apply;
use crate::control::{Control, Offer, Welcome};
use crate::instances::Visitor;
use crate::model::limits::named;
use crate::model::{Json, NodeName, PlayerId, Position, Ticket, WorldName};
use crate::picking::keys_where;
use crate::stored::{Arrival, Cargo, Held, Pass, Serial, StoreId};
use crate::timers::Timer;
use crate::wire::event::Traveller;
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
        let (players, from_world) = match &who {
            Who::Guest(guest, from_world, _) => (vec![guest.clone()], from_world.clone()),
            _ => self.check_party(caller.conn, who.updates())?,
        };
        let (serial, offer) = (self.serial(), Offer { world, from_world, data, players });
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
        self.outbox_for(&node)?;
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

    /// Checks that the players may leave, and says who they are and where the first of them is.
    fn check_party(
        &self,
        conn: ConnId,
        updates: &[Update],
    ) -> Result<(Vec<Traveller>, Option<WorldName>), Failure> {
        self.check_updates(conn, updates)?;
        self.check_not_frozen(updates)?;
        let (mut players, mut from_world) = (Vec::new(), None);
        for Update { player, epoch, .. } in updates {
            let (holding, world) = self.held_by(conn, player)?;
            if holding.evicted_by.is_some() {
                let message = format!("player {player} is being evicted; log them out");
                return Err(Code::Busy.because(message));
            }
            if epoch.moved().is_none() {
                let message = format!("player {player} has used all the moves of one login");
                return Err(Code::OverLimit.because(message).with("limit", "MOVES"));
            }
            from_world.get_or_insert_with(|| world.clone());
            players.push(Traveller { player: player.clone(), name: holding.record.name.clone() });
        }
        Ok((players, from_world))
    }

    /// The store that a node's parcels go to, if they can go now.
    fn outbox_for(&self, node: &NodeName) -> Result<StoreId, Failure> {
        let store = self.members.store(node).filter(|store| self.post.is_open(*store));
        store.ok_or_else(|| {
            let otherwise =
                || format!("node {node} takes no records now; see `zonemesh status` there");
            Code::WorldUnreachable.because(self.embargo(node).unwrap_or_else(otherwise))
        })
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
        let store = self.outbox_for(from).and_then(|store| {
            let party = self.departures.0.get(&serial).map(|d| d.who.updates().len().max(1));
            let complete = party == Some(welcome.tickets.len());
            complete.then_some(store).ok_or_else(|| {
                Code::WorldUnreachable.because(format!("node {from} sent the wrong tickets"))
            })
        });
        match (store, self.take_departure(serial)) {
            (Ok(store), Some(departure)) => self.commit_departure(departure, from, store, &welcome),
            (refusal, departure) => {
                let tickets = welcome.tickets.iter().map(Ticket::hash).collect();
                self.send_at_once(from, Control::Release(tickets));
                if let (Err(failure), Some(departure)) = (refusal, departure) {
                    self.fail(&departure.caller, failure);
                }
            }
        }
    }

    fn commit_departure(
        &mut self,
        departure: Departure,
        node: &NodeName,
        store: StoreId,
        welcome: &Welcome,
    ) {
        let Departure { caller, offer: Offer { data, .. }, who, .. } = departure;
        for (landing, ticket) in who.landings().into_iter().zip(&welcome.tickets) {
            self.carry_course(caller.conn, landing, node, ticket);
        }
        let is_party = matches!(who, Who::Party(_));
        let mut boardings = Vec::new();
        let mut tickets = welcome.tickets.iter();
        let mut board = |player: &PlayerId, from_world, at: Position| {
            let ticket = tickets.next()?;
            boardings.push(Boarding {
                player: player.clone(),
                ticket: ticket.clone(),
                link: welcome.link_for(ticket, player, &at),
            });
            Some(Arrival {
                ticket: ticket.hash(),
                world: welcome.world.clone(),
                from_world,
                at,
                data: None,
            })
        };
        let cargo = match who {
            Who::Guest(Traveller { player, name }, from_world, at) => {
                let arrival = board(&player, from_world, at).map(|a| Arrival { data, ..a });
                arrival.map(|arrival| Cargo::Pass(Pass { player, name, arrival }))
            }
            Who::One(update) => Some(self.pack(vec![update], data, welcome, board)),
            Who::Party(updates) => Some(self.pack(updates, data, welcome, board)),
        };
        if let Some(cargo) = cargo {
            // The vault's host copies the party when it comes. A copy from here would be no sooner,
            // and would double the bytes on that link.
            if self.vault.node() != Some(node) {
                self.copy(cargo.records().into_iter().cloned().collect());
            }
            self.post.append(store, cargo);
        }
        let (world, address) = (&welcome.world, welcome.address.as_str());
        match &boardings[..] {
            [boarding] if !is_party => self.reply(&caller, &HandedOff { world, address, boarding }),
            players => self.reply(&caller, &PartyHandedOff { world, address, players }),
        }
    }

    /// Takes the party's records off this node, as they will be in the new world.
    fn pack(
        &mut self,
        updates: Vec<Update>,
        data: Option<Json>,
        welcome: &Welcome,
        mut board: impl FnMut(&PlayerId, Option<WorldName>, Position) -> Option<Arrival>,
    ) -> Cargo {
        let mut players = Vec::new();
        for update in updates {
            let from_world =
                self.holdings.get(&update.player).and_then(|held| held.world().cloned());
            if let Some(epoch) = update.epoch.moved()
                && let Some(arrival) = board(&update.player, from_world, update.position())
                && let Some(Held { mut record, .. }) = self.let_go(&update.player)
            {
                self.announce_leaving(&record, true);
                apply(
                    &mut record,
                    update,
                    welcome.is_place.then_some(&welcome.world),
                    self.now.wall,
                );
                (record.epoch, record.saves) = (epoch, 0);
                players.push((record, arrival));
            }
        }
        self.counters.handoffs += players.len() as u64;
        Cargo::Party { players, data }
    }
}
