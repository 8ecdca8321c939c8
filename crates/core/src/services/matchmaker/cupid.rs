//! Players who poll a Cupid port of this node.
//!
//! Their client connects to the host that it polls, so they meet only each other, and their match
//! runs here. Their names come from the internet, and so never stand for a player of the mesh's queues.
//!
//! As with Cupid, a room opens as soon as `min` players are there, and others join it for a while.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;

use super::{Matchmaker, Starting, Uses};
use crate::context::Context;
use crate::game::matching::{Party, Pool};
use crate::model::limits::{CUPID_SILENCE_TIME, named};
use crate::model::{MatchRules, Moment, Now, PlayerId, Queue, QueueName, UnixMs, WorldName};
use crate::stored::Serial;
use crate::wire::{Code, Failure};
use crate::worlds::{Placed, Worlds};

/// A queue, and a name in it.
pub type Poller = (QueueName, PlayerId);

#[derive(Debug)]
pub enum Answer {
    Waiting,
    Matched(Room),
    /// There are as many pollers as there may be.
    Full,
}

/// A match, in the words of Cupid's client.
#[derive(Debug, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Room {
    players: Vec<Guest>,
    port: u16,
    /// In Unix seconds, since the client keeps it in 32 bits.
    init_time: u32,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Guest {
    name: PlayerId,
    last_seen: UnixMs,
}

/// A room, from the start of its instance to the end.
#[derive(Debug)]
struct Match {
    queue: QueueName,
    seats: BTreeMap<PlayerId, Seat>,
    /// Absent while the room's instance starts.
    server: Option<Server>,
}

#[derive(Debug, Clone, Copy)]
struct Seat {
    taken_at: UnixMs,
    /// The seat's player has been told the port. They stop polling then, and still keep the seat.
    is_told: bool,
}

#[derive(Debug)]
struct Server {
    world: WorldName,
    port: u16,
    ready_at: Now,
}

impl Match {
    fn is_open(&self, queue: &Queue, now: Moment) -> bool {
        let age = self.server.as_ref().map_or(Duration::ZERO, |it| now.since(it.ready_at.mono));
        self.queue == queue.name && age < queue.cupid_late_join()
    }

    fn has_ended(&self, worlds: &Worlds) -> bool {
        self.server.as_ref().is_some_and(|server| worlds.resolve(&server.world).is_err())
    }

    fn answer(&mut self, name: &PlayerId) -> Answer {
        let (Some(server), Some(seat)) = (&self.server, self.seats.get_mut(name)) else {
            return Answer::Waiting;
        };
        seat.is_told = true;
        let guest = |(name, seat): (&PlayerId, &Seat)| Guest {
            name: name.clone(),
            last_seen: seat.taken_at,
        };
        Answer::Matched(Room {
            players: self.seats.iter().map(guest).collect(),
            port: server.port,
            init_time: (server.ready_at.wall.0 / 1000) as u32,
        })
    }
}

#[derive(Debug)]
enum Stage {
    Waiting(Party<PlayerId>),
    Seated(Serial),
}

#[derive(Debug, Default)]
pub(super) struct Lobbies {
    /// When each last polled, and how far they have come.
    pollers: BTreeMap<Poller, (Moment, Stage)>,
    /// The pollers by the time of their last poll, the longest silent first.
    silences: BTreeSet<(Moment, Poller)>,
    pools: BTreeMap<QueueName, Pool<PlayerId>>,
    matches: BTreeMap<Serial, Match>,
    /// Why the last room did not start, so that the log tells of each cause once.
    setback: Option<Code>,
    /// Why a port is not open.
    pub troubles: Vec<String>,
}

impl Lobbies {
    pub(super) fn len(&self) -> usize {
        self.pollers.len()
    }

    pub(super) fn polling(&self, queue: &QueueName) -> usize {
        let starting = self.matches.values().filter(|it| it.queue == *queue && it.server.is_none());
        let starting: usize = starting.map(|it| it.seats.len()).sum();
        self.pools.get(queue).map_or(0, Pool::players) + starting
    }

    fn match_of(&mut self, poller: &Poller) -> Option<&mut Match> {
        match self.pollers.get(poller)? {
            (_, Stage::Seated(serial)) => self.matches.get_mut(serial),
            (_, Stage::Waiting(_)) => None,
        }
    }

    /// The open room in which a name has a seat, or else the oldest that has one to give.
    fn room_for(
        &self,
        name: &PlayerId,
        queue: &Queue,
        now: Moment,
        worlds: &Worlds,
    ) -> Option<Serial> {
        let open = self.matches.iter().filter(|(_, it)| it.is_open(queue, now));
        let own = open.clone().filter(|(_, it)| it.seats.contains_key(name));
        // Nobody is sent to a room that all have left, where they would be alone.
        let others = open.filter(|(_, it)| (1..queue.rules.max).contains(&it.seats.len()));
        own.chain(others).find(|(_, it)| !it.has_ended(worlds)).map(|(serial, _)| *serial)
    }

    fn seat(&mut self, poller: &Poller, serial: Serial, now: UnixMs) {
        if let Some((_, stage)) = self.pollers.get_mut(poller)
            && let Some(room) = self.matches.get_mut(&serial)
        {
            if let (Stage::Waiting(party), Some(pool)) = (&*stage, self.pools.get_mut(&poller.0)) {
                pool.remove(party);
            }
            *stage = Stage::Seated(serial);
            room.seats.entry(poller.1.clone()).or_insert(Seat { taken_at: now, is_told: false });
        }
    }

    fn forget(&mut self, poller @ (queue, name): &Poller) {
        if let Some(room) = self.match_of(poller) {
            room.seats.retain(|seated, seat| seated != name || seat.is_told);
        }
        let Some((seen, stage)) = self.pollers.remove(poller) else {
            return;
        };
        self.silences.remove(&(seen, poller.clone()));
        if let (Stage::Waiting(party), Some(pool)) = (stage, self.pools.get_mut(queue)) {
            pool.remove(&party);
        }
    }

    /// Returns when the next may have been silent for too long.
    fn forget_silent(&mut self, now: Moment) -> Option<Moment> {
        loop {
            let (seen, poller) = self.silences.first()?.clone();
            if seen + CUPID_SILENCE_TIME > now {
                return Some(seen + CUPID_SILENCE_TIME);
            }
            self.forget(&poller);
        }
    }
}

impl Matchmaker {
    /// A first poll joins the queue. One who goes on polling keeps their match while it runs.
    pub fn handle_cupid_poll(&mut self, cx: &mut Context, uses: &Uses, poller: Poller) -> Answer {
        let now = cx.now;
        let lobbies = &mut self.lobbies;
        // The client cannot be told that its room has failed or ended, so it joins the queue again.
        if let Some((_, Stage::Seated(serial))) = lobbies.pollers.get(&poller)
            && lobbies.matches.get(serial).is_none_or(|room| room.has_ended(uses.worlds))
        {
            lobbies.forget(&poller);
        }
        if let Some((seen, _)) = lobbies.pollers.get_mut(&poller) {
            lobbies.silences.remove(&(std::mem::replace(seen, now.mono), poller.clone()));
        } else if let Err(full) =
            Failure::check_count("pollers", lobbies.len() + 1, named::CUPID_PLAYERS)
        {
            cx.count_failure("a Cupid port", &full);
            return Answer::Full;
        } else {
            let party = Party::new(poller.1.clone(), 1, None, now.mono, Duration::ZERO);
            lobbies.pools.entry(poller.0.clone()).or_default().add(party.clone());
            lobbies.pollers.insert(poller.clone(), (now.mono, Stage::Waiting(party)));
            self.plan_round(cx);
        }
        let lobbies = &mut self.lobbies;
        lobbies.silences.insert((now.mono, poller.clone()));
        if lobbies.match_of(&poller).is_none()
            && !cx.is_draining()
            && let Some(queue) = cx.settings.queues.iter().find(|queue| queue.name == poller.0)
            && let Some(serial) = lobbies.room_for(&poller.1, queue, now.mono, uses.worlds)
        {
            lobbies.seat(&poller, serial, now.wall);
        }
        lobbies.match_of(&poller).map_or(Answer::Waiting, |room| room.answer(&poller.1))
    }

    pub fn handle_cupid_cancel(&mut self, poller: &Poller) {
        self.lobbies.forget(poller);
    }

    /// Why Cupid ports are not open, for `status`.
    pub fn handle_cupid_troubles(&mut self, troubles: Vec<String>) {
        self.lobbies.troubles = troubles;
    }

    pub(super) fn fill_rooms(&mut self, cx: &mut Context, uses: &mut Uses) {
        let now = cx.now.mono;
        if let Some(next) = self.lobbies.forget_silent(now) {
            self.plan_round_in(cx, next.since(now));
        }
        self.lobbies.matches.retain(|_, room| !room.has_ended(uses.worlds));
        self.lobbies.pools.retain(|_, pool| pool.players() > 0);
        for queue in cx.settings.queues.clone() {
            if let Some(pool) = self.lobbies.pools.get_mut(&queue.name) {
                let round = pool.round(&MatchRules { wait: Duration::ZERO, ..queue.rules }, now);
                round
                    .matches
                    .into_iter()
                    .for_each(|parties| self.start_room(cx, uses, &queue, parties));
            }
        }
    }

    fn start_room(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        queue: &Queue,
        parties: Vec<Party<PlayerId>>,
    ) {
        let (serial, lobbies) = (cx.serial(), &mut self.lobbies);
        let room = Match { queue: queue.name.clone(), seats: BTreeMap::new(), server: None };
        lobbies.matches.insert(serial, room);
        let names = Vec::from_iter(parties.into_iter().map(|party| party.key));
        for name in &names {
            lobbies.seat(&(queue.name.clone(), name.clone()), serial, cx.now.wall);
        }
        self.start_match(cx, uses, Starting::Room(serial), Ok(queue.template.clone()), names);
    }

    pub(super) fn open_room(
        &mut self,
        cx: &mut Context,
        serial: Serial,
        outcome: Result<Placed, Failure>,
    ) {
        let lobbies = &mut self.lobbies;
        match outcome {
            Ok(Placed { world, port, .. }) => {
                lobbies.setback = None;
                if let Some(room) = lobbies.matches.get_mut(&serial) {
                    room.server = Some(Server { world, port, ready_at: cx.now });
                }
            }
            Err(Failure { error, message, .. }) => {
                lobbies.matches.remove(&serial);
                if lobbies.setback.replace(error) != Some(error) {
                    cx.warn(format!("those who poll a Cupid port get no match: {message:?}"));
                }
            }
        }
    }
}
