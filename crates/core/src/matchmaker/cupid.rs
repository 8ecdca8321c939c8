//! Players who poll a Cupid port of this node.
//!
//! Their client connects to the host that it polls, so they meet only each other, and their match
//! runs here. Their names come from the internet, and so never stand for a player of the mesh's queues.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::Starting;
use crate::Node;
use crate::game::matching::{Party, Pool};
use crate::instances::Placed;
use crate::model::limits::{CUPID_PLAYERS, CUPID_SILENCE_TIME};
use crate::model::{Moment, Now, PlayerId, Queue, QueueName, UnixMs, WorldName};
use crate::stored::Serial;
use crate::wire::{Code, Failure};

/// A queue, and a name in it.
pub type Poller = (QueueName, PlayerId);

#[derive(Debug)]
pub enum Answer {
    Waiting,
    Matched(Arc<Room>),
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
    #[serde(skip)]
    world: WorldName,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Guest {
    name: PlayerId,
    last_seen: UnixMs,
}

#[derive(Debug)]
enum Stage {
    Waiting(Party<PlayerId>),
    Starting(Serial),
    Matched(Arc<Room>),
}

#[derive(Debug, Default)]
pub(super) struct Lobbies {
    /// When each last polled, and how far they have come.
    pollers: BTreeMap<Poller, (Moment, Stage)>,
    /// The same, the longest silent first.
    silences: BTreeSet<(Moment, Poller)>,
    pools: BTreeMap<QueueName, Pool<PlayerId>>,
    starting: BTreeMap<Serial, Vec<Poller>>,
    /// Why the last room did not start, so that the log tells of each cause once.
    setback: Option<Code>,
    /// Why a port is not open.
    pub troubles: Vec<String>,
}

impl Lobbies {
    pub fn len(&self) -> usize {
        self.pollers.len()
    }

    pub fn polling(&self, queue: &QueueName) -> usize {
        let starting = self.starting.values().flatten().filter(|(of, _)| of == queue);
        self.pools.get(queue).map_or(0, Pool::players) + starting.count()
    }

    fn forget(&mut self, poller: &Poller) {
        let Some((seen, stage)) = self.pollers.remove(poller) else {
            return;
        };
        self.silences.remove(&(seen, poller.clone()));
        if let (Stage::Waiting(party), Some(pool)) = (stage, self.pools.get_mut(&poller.0)) {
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

impl Node {
    /// A first poll joins the queue. One who goes on polling keeps their match while it runs.
    pub fn handle_cupid_poll(&mut self, now: Now, poller: Poller) -> Answer {
        self.keep_time(now);
        let now = self.now;
        let lobbies = &mut self.matchmaker.lobbies;
        if let Some((_, Stage::Matched(room))) = lobbies.pollers.get(&poller)
            && self.atlas.resolve(&room.world).is_err()
        {
            lobbies.forget(&poller);
        }
        if let Some((seen, stage)) = lobbies.pollers.get_mut(&poller) {
            lobbies.silences.remove(&(std::mem::replace(seen, now.mono), poller.clone()));
            lobbies.silences.insert((now.mono, poller));
            return match stage {
                Stage::Matched(room) => Answer::Matched(room.clone()),
                Stage::Waiting(_) | Stage::Starting(_) => Answer::Waiting,
            };
        }
        if lobbies.len() >= CUPID_PLAYERS {
            return Answer::Full;
        }
        let party = Party::new(poller.1.clone(), 1, None, now.mono, Duration::ZERO);
        lobbies.pools.entry(poller.0.clone()).or_default().add(party.clone());
        lobbies.silences.insert((now.mono, poller.clone()));
        lobbies.pollers.insert(poller, (now.mono, Stage::Waiting(party)));
        self.plan_round();
        Answer::Waiting
    }

    pub fn handle_cupid_cancel(&mut self, poller: &Poller) {
        self.matchmaker.lobbies.forget(poller);
    }

    /// Why Cupid ports are not open, for `status`.
    pub fn handle_cupid_troubles(&mut self, troubles: Vec<String>) {
        self.matchmaker.lobbies.troubles = troubles;
    }

    pub(super) fn fill_rooms(&mut self) {
        let now = self.now.mono;
        if let Some(next) = self.matchmaker.lobbies.forget_silent(now) {
            self.plan_round_in(next.since(now));
        }
        self.matchmaker.lobbies.pools.retain(|_, pool| pool.players() > 0);
        for queue in self.settings.queues.clone() {
            if let Some(pool) = self.matchmaker.lobbies.pools.get_mut(&queue.name) {
                let round = pool.round(&queue.rules, now);
                round.matches.into_iter().for_each(|parties| self.start_room(&queue, parties));
                round.again.into_iter().for_each(|time| self.plan_round_in(time));
            }
        }
    }

    fn start_room(&mut self, queue: &Queue, parties: Vec<Party<PlayerId>>) {
        let (serial, lobbies) = (self.serial(), &mut self.matchmaker.lobbies);
        let names = Vec::from_iter(parties.into_iter().map(|party| party.key));
        let pollers = Vec::from_iter(names.iter().map(|name| (queue.name.clone(), name.clone())));
        for poller in &pollers {
            if let Some((_, stage)) = lobbies.pollers.get_mut(poller) {
                *stage = Stage::Starting(serial);
            }
        }
        lobbies.starting.insert(serial, pollers);
        self.start_match(Starting::Room(serial), Ok(queue.template.clone()), names);
    }

    /// The client cannot be told of a failure, so after one its next poll joins the queue again.
    pub(super) fn open_room(&mut self, serial: Serial, outcome: Result<Placed, Failure>) {
        let (lobbies, now) = (&mut self.matchmaker.lobbies, self.now.wall);
        let mut pollers = lobbies.starting.remove(&serial).unwrap_or_default();
        pollers.retain(|poller| {
            matches!(lobbies.pollers.get(poller), Some((_, Stage::Starting(of))) if *of == serial)
        });
        let Placed { world, port, .. } = match outcome {
            Ok(placed) => placed,
            Err(Failure { error, message, .. }) => {
                pollers.iter().for_each(|poller| lobbies.forget(poller));
                if lobbies.setback.replace(error) != Some(error) {
                    self.warn(format!("those who poll a Cupid port get no match: {message:?}"));
                }
                return;
            }
        };
        lobbies.setback = None;
        let guests = pollers.iter().map(|(_, name)| Guest { name: name.clone(), last_seen: now });
        let init_time = (now.0 / 1000) as u32;
        let room = Arc::new(Room { players: guests.collect(), port, init_time, world });
        for poller in &pollers {
            if let Some((_, stage)) = lobbies.pollers.get_mut(poller) {
                *stage = Stage::Matched(room.clone());
            }
        }
    }
}
