//! Making matches of the parties that origins send here.
//!
//! The origins choose their maker, so any node serves those who come. Since they all choose the same
//! one for every queue, this is where a player is kept from queueing twice.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Starting;
use super::parties::already_queued;
use super::protocol::{Entry, Formed, Load, Packet, PartyKey};
use crate::Node;
use crate::control::Control;
use crate::game::matching::{Party, Pool};
use crate::instances::Placed;
use crate::model::limits::named;
use crate::model::{NodeName, PlayerId, QueueName};
use crate::stored::Serial;
use crate::wire::Failure;
use crate::zone::Handled;

#[derive(Debug)]
struct Entrant {
    queue: QueueName,
    players: Vec<PlayerId>,
    party: Party<PartyKey>,
    /// Without one, it is in its queue's pool.
    draft: Option<Serial>,
}

/// A match that has been proposed.
#[derive(Debug)]
struct Draft {
    queue: QueueName,
    parties: Vec<PartyKey>,
    players: Vec<PlayerId>,
    /// Those who have yet to agree. Once there are none, its instance is starting.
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
    pub fn len(&self) -> usize {
        self.entrants.len()
    }

    pub fn loads(&self) -> Vec<Load> {
        let mut counts = BTreeMap::<_, (usize, usize)>::new();
        counts.extend(self.pools.iter().map(|(queue, pool)| (queue, (pool.players(), 0))));
        for draft in self.drafts.values() {
            counts.entry(&draft.queue).or_default().1 += draft.players.len();
        }
        let load = |(queue, (waiting, starting)): (&QueueName, _)| Load {
            queue: queue.clone(),
            waiting,
            starting,
        };
        counts.into_iter().map(load).collect()
    }

    fn pool(&mut self, key: &PartyKey) {
        if let Some(entrant) = self.entrants.get_mut(key) {
            entrant.draft = None;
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

impl Node {
    pub(super) fn admit_party(&mut self, key: PartyKey, entry: Entry) {
        let (origin, serial) = &key;
        if let Err(failure) = self.check_entrants(&entry.players) {
            return self.send_match(origin, Packet::Failed(*serial, failure));
        }
        self.send_match(origin, Packet::Admitted(*serial));
        let Entry { queue, players, rating, waited_ms } = entry;
        let waited = Duration::from_millis(waited_ms);
        let party = Party::new(key.clone(), players.len(), rating, self.now.mono, waited);
        let maker = &mut self.matchmaker.maker;
        maker.queue_of.extend(players.iter().map(|player| (player.clone(), queue.clone())));
        maker.entrants.insert(key.clone(), Entrant { queue, players, party, draft: None });
        maker.pool(&key);
        self.plan_round();
    }

    fn check_entrants(&self, players: &[PlayerId]) -> Handled {
        let queue_of = &self.matchmaker.maker.queue_of;
        for player in players {
            if let Some(queue) = queue_of.get(player) {
                return Err(already_queued(player, queue));
            }
            self.check_unmatched(player)?;
        }
        Failure::check_count(
            "queued players",
            queue_of.len() + players.len(),
            named::QUEUED_PLAYERS,
        )
    }

    /// A party has left. If its instance is starting, the others play without it.
    pub(super) fn release_party(&mut self, key: &PartyKey) {
        let maker = &mut self.matchmaker.maker;
        let drafted = maker.entrants.get(key).and_then(|entrant| entrant.draft);
        if drafted.and_then(|draft| maker.drafts.get(&draft)).is_some_and(|d| d.awaited.is_empty())
        {
            return;
        }
        maker.forget(key);
        let dissolved = drafted.and_then(|draft| maker.drafts.remove(&draft));
        for other in dissolved.iter().flat_map(|draft| &draft.parties).filter(|other| *other != key)
        {
            self.matchmaker.maker.pool(other);
            self.send_match(&other.0, Packet::Returned(other.1));
        }
        self.plan_round();
    }

    pub(super) fn release_parties_of(&mut self, origin: &NodeName) {
        let theirs = self.matchmaker.maker.entrants.keys().filter(|(node, _)| node == origin);
        for key in Vec::from_iter(theirs.cloned()) {
            self.release_party(&key);
        }
    }

    pub(super) fn draft_matches(&mut self) {
        for (queue, mut pool) in std::mem::take(&mut self.matchmaker.maker.pools) {
            // An origin may have heard of a queue before this node has.
            if let Ok(known) = self.matchmaker.queue(&queue) {
                let round = pool.round(&known.rules, self.now.mono);
                round.matches.into_iter().for_each(|parties| self.propose(&queue, parties));
                round.again.into_iter().for_each(|time| self.plan_round_in(time));
            }
            if pool.players() > 0 {
                self.matchmaker.maker.pools.insert(queue, pool);
            }
        }
    }

    fn propose(&mut self, queue: &QueueName, parties: Vec<Party<PartyKey>>) {
        let (draft, mut players) = (self.serial(), Vec::new());
        let parties = Vec::from_iter(parties.into_iter().map(|party| party.key));
        for key @ (origin, party) in &parties {
            if let Some(entrant) = self.matchmaker.maker.entrants.get_mut(key) {
                entrant.draft = Some(draft);
                players.extend_from_slice(&entrant.players);
            }
            self.send_match(origin, Packet::Picked { party: *party, draft });
        }
        let (queue, awaited) = (queue.clone(), parties.iter().cloned().collect());
        self.matchmaker.maker.drafts.insert(draft, Draft { queue, parties, players, awaited });
    }

    pub(super) fn handle_agreed(&mut self, key: &PartyKey, serial: Serial) {
        if let Some(draft) = self.matchmaker.maker.drafts.get_mut(&serial)
            && draft.awaited.remove(key)
            && draft.awaited.is_empty()
        {
            let (queue, players) = (draft.queue.clone(), draft.players.clone());
            let template = self.matchmaker.queue(&queue).map(|queue| queue.template.clone());
            self.start_match(Starting::Match(serial), template, players);
        }
    }

    pub(super) fn finish_draft(&mut self, serial: Serial, outcome: Result<Placed, Failure>) {
        let maker = &mut self.matchmaker.maker;
        let Some(Draft { queue, parties, players, .. }) = maker.drafts.remove(&serial) else {
            return;
        };
        parties.iter().for_each(|key| maker.forget(key));
        match outcome {
            Ok(instance) => {
                let formed = Formed { queue, instance, players, parties };
                self.send_to_peers(&Control::Match(Packet::Formed(formed.clone())));
                // At once, so that there is no moment in which this node would admit them again.
                self.handle_formed(formed);
            }
            Err(failure) => {
                for (origin, party) in parties {
                    self.send_match(&origin, Packet::Failed(party, failure.clone()));
                }
            }
        }
        self.plan_round();
    }
}
