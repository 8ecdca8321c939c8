//! Making matches of the parties that origins send here.
//!
//! The origins choose their maker, so any node serves those who come. Since they all choose the same
//! one for every queue, this is where a player is kept from queueing twice.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::parties::already_queued;
use super::protocol::{Entry, Formed, Load, Packet, PartyKey};
use super::{Matchmaker, Starting, Uses};
use crate::context::{Context, Handled};
use crate::game::matching::{Party, Pool};
use crate::model::limits::named;
use crate::model::{NodeName, PlayerId, Queue, QueueName};
use crate::stored::Serial;
use crate::wire::Failure;
use crate::worlds::Placed;

#[derive(Debug)]
struct Entrant {
    queue: QueueName,
    players: Vec<PlayerId>,
    party: Party<PartyKey>,
    place: Place,
}

/// Where a party is. A match keeps the serial of its draft.
#[derive(Debug, Clone, Copy)]
enum Place {
    Pool,
    Draft(Serial),
    LateFor(Serial),
}

/// A match that has been proposed.
#[derive(Debug)]
struct Draft {
    queue: QueueName,
    parties: Vec<PartyKey>,
    players: Vec<PlayerId>,
    /// The parties that have yet to agree. Once there are none, the match's instance is starting.
    awaited: BTreeSet<PartyKey>,
}

#[derive(Debug, Default)]
pub(super) struct Maker {
    entrants: BTreeMap<PartyKey, Entrant>,
    queue_of: BTreeMap<PlayerId, QueueName>,
    pools: BTreeMap<QueueName, Pool<PartyKey>>,
    drafts: BTreeMap<Serial, Draft>,
}

impl Maker {
    pub(super) fn len(&self) -> usize {
        self.entrants.len()
    }

    pub(super) fn loads(&self) -> Vec<Load> {
        let mut counts = BTreeMap::<_, (usize, usize)>::new();
        counts.extend(self.pools.iter().map(|(queue, pool)| (queue, (pool.players(), 0))));
        for Entrant { queue, players, place, .. } in self.entrants.values() {
            if !matches!(place, Place::Pool) {
                counts.entry(queue).or_default().1 += players.len();
            }
        }
        let load = |(queue, (waiting, starting)): (&QueueName, _)| Load {
            queue: queue.clone(),
            waiting,
            starting,
        };
        counts.into_iter().map(load).collect()
    }

    pub(super) fn players_of(&self, key: &PartyKey) -> &[PlayerId] {
        self.entrants.get(key).map_or(&[], |entrant| &entrant.players)
    }

    fn pool(&mut self, key: &PartyKey) {
        if let Some(entrant) = self.entrants.get_mut(key) {
            entrant.place = Place::Pool;
            self.pools.entry(entrant.queue.clone()).or_default().add(entrant.party.clone());
        }
    }

    fn forget(&mut self, key: &PartyKey) {
        let Some(Entrant { queue, players, party, .. }) = self.entrants.remove(key) else {
            return;
        };
        for player in &players {
            self.queue_of.remove(player);
        }
        if let Some(pool) = self.pools.get_mut(&queue) {
            pool.remove(&party);
        }
    }
}

impl Matchmaker {
    pub(super) fn admit_party(
        &mut self,
        cx: &mut Context,
        uses: &Uses,
        key: PartyKey,
        entry: Entry,
    ) {
        let (origin, serial) = &key;
        if let Err(failure) = self.check_entrants(uses, &entry.players) {
            return cx.send(origin, Packet::Failed(*serial, failure));
        }
        cx.send(origin, Packet::Admitted(*serial));
        let Entry { queue, players, rating, waited_ms } = entry;
        let waited = Duration::from_millis(waited_ms);
        let party = Party::new(key.clone(), players.len(), rating, cx.now.mono, waited);
        let maker = &mut self.maker;
        maker.queue_of.extend(players.iter().map(|player| (player.clone(), queue.clone())));
        maker.entrants.insert(key.clone(), Entrant { queue, players, party, place: Place::Pool });
        maker.pool(&key);
        self.plan_round(cx);
    }

    fn check_entrants(&self, uses: &Uses, players: &[PlayerId]) -> Handled {
        let queue_of = &self.maker.queue_of;
        for player in players {
            if let Some(queue) = queue_of.get(player) {
                return Err(already_queued(player, queue));
            }
            self.check_unmatched(uses, player)?;
        }
        Failure::check_count(
            "queued players",
            queue_of.len() + players.len(),
            named::QUEUED_PLAYERS,
        )
    }

    /// A party has left. If its instance is starting, the others play without it.
    pub(super) fn release_party(&mut self, cx: &mut Context, key: &PartyKey) {
        let maker = &mut self.maker;
        match maker.entrants.get(key).map(|entrant| entrant.place) {
            Some(Place::Draft(serial)) => {
                let is_undecided = |_: &Serial, draft: &mut Draft| !draft.awaited.is_empty();
                let Some((_, draft)) =
                    maker.drafts.extract_if(serial..=serial, is_undecided).next()
                else {
                    return;
                };
                let others = draft.parties.iter().filter(|other| *other != key);
                others.for_each(|other| self.return_party(cx, other));
                self.close_match(cx, serial);
            }
            Some(Place::LateFor(serial)) => self.open.free_seats(serial, key),
            Some(Place::Pool) | None => {}
        }
        self.maker.forget(key);
        self.plan_round(cx);
    }

    /// A party that was picked waits again, and keeps its turn.
    pub(super) fn return_party(&mut self, cx: &mut Context, key @ (origin, party): &PartyKey) {
        self.maker.pool(key);
        cx.send(origin, Packet::Returned(*party));
        self.plan_round(cx);
    }

    pub(super) fn release_parties_of(&mut self, cx: &mut Context, origin: &NodeName) {
        let theirs = self.maker.entrants.keys().filter(|(node, _)| node == origin);
        for key in Vec::from_iter(theirs.cloned()) {
            self.release_party(cx, &key);
        }
    }

    pub(super) fn draft_matches(&mut self, cx: &mut Context) {
        for (queue, mut pool) in std::mem::take(&mut self.maker.pools) {
            // An origin may have heard of a queue before this node has.
            if let Ok(known) = self.queue(&queue).cloned() {
                self.pick_latecomers(cx, &known, &mut pool);
                let round = pool.round(&known.rules, cx.now.mono);
                round.matches.into_iter().for_each(|parties| self.propose(cx, &known, parties));
                round.again.into_iter().for_each(|time| self.plan_round_in(cx, time));
            }
            if pool.players() > 0 {
                self.maker.pools.insert(queue, pool);
            }
        }
    }

    fn propose(&mut self, cx: &mut Context, queue: &Queue, parties: Vec<Party<PartyKey>>) {
        let (draft, keys) = (cx.serial(), Vec::from_iter(parties.iter().map(|it| it.key.clone())));
        keys.iter().for_each(|key| self.pick(cx, key, draft, Place::Draft));
        let Matchmaker { maker, open, .. } = self;
        let players = Vec::from_iter(keys.iter().flat_map(|key| maker.players_of(key)).cloned());
        if let Some(chooser) = parties.into_iter().next() {
            open.add(draft, queue, chooser, &players);
        }
        let (queue, awaited) = (queue.name.clone(), keys.iter().cloned().collect());
        maker.drafts.insert(draft, Draft { queue, parties: keys, players, awaited });
    }

    pub(super) fn pick_late(&mut self, cx: &mut Context, key: &PartyKey, draft: Serial) {
        self.pick(cx, key, draft, Place::LateFor);
    }

    fn pick(
        &mut self,
        cx: &mut Context,
        key @ (origin, party): &PartyKey,
        draft: Serial,
        place: fn(Serial) -> Place,
    ) {
        if let Some(entrant) = self.maker.entrants.get_mut(key) {
            entrant.place = place(draft);
        }
        cx.send(origin, Packet::Picked { party: *party, draft });
    }

    pub(super) fn handle_agreed(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        key: &PartyKey,
        serial: Serial,
    ) {
        if let Some(draft) = self.maker.drafts.get_mut(&serial)
            && draft.awaited.remove(key)
            && draft.awaited.is_empty()
        {
            let (queue, players) = (draft.queue.clone(), draft.players.clone());
            let template = self.queue(&queue).map(|queue| queue.template.clone());
            self.start_match(cx, uses, Starting::Match(serial), template, players);
        } else {
            self.handle_latecomer_agreed(cx, serial, key);
        }
    }

    pub(super) fn finish_draft(
        &mut self,
        cx: &mut Context,
        uses: &Uses,
        serial: Serial,
        outcome: Result<Placed, Failure>,
    ) {
        let maker = &mut self.maker;
        let Some(Draft { queue, parties, players, .. }) = maker.drafts.remove(&serial) else {
            return;
        };
        match outcome {
            Ok(instance) => {
                let earlier = Vec::new();
                self.form(
                    cx,
                    uses,
                    Formed { queue, instance: instance.clone(), earlier, players, parties },
                );
                self.place_open_match(cx, serial, instance);
            }
            Err(failure) => {
                for key @ (origin, party) in &parties {
                    self.maker.forget(key);
                    cx.send(origin, Packet::Failed(*party, failure.clone()));
                }
                self.close_match(cx, serial);
                self.plan_round(cx);
            }
        }
    }

    /// Tells every node that these parties have their match.
    pub(super) fn form(&mut self, cx: &mut Context, uses: &Uses, formed: Formed) {
        formed.parties.iter().for_each(|key| self.maker.forget(key));
        cx.send_to_peers(Packet::Formed(formed.clone()));
        // This node handles the news at once, so that there is no moment in which it would admit
        // these players again.
        self.handle_formed(cx, uses, formed);
        self.plan_round(cx);
    }
}
