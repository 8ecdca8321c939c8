//! Late joining: a maker's matches that have seats left, and the parties that it picks for those.
//!
//! A latecomer agrees as any party does. Then the match's host adds it to the instance's `allow`,
//! and only then is it told. If the match closes before that, the party waits again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::protocol::{Formed, Packet, PartyKey};
use super::{Matchmaker, Uses};
use crate::context::Context;
use crate::game::matching::{Party, Pool};
use crate::model::{Moment, NodeName, PlayerId, Queue, QueueName};
use crate::stored::Serial;
use crate::worlds::Placed;

#[derive(Debug)]
struct OpenMatch {
    queue: QueueName,
    /// The party that has waited longest, whose rating is the match's.
    chooser: Party<PartyKey>,
    /// The players who have been given the match, in the order in which they got it.
    players: Vec<PlayerId>,
    /// The parties that have been picked to join late, and whether each has agreed.
    latecomers: BTreeMap<PartyKey, bool>,
    late_join: Duration,
    /// The match's instance, and the time when late joining ends. Absent while the instance starts.
    placed: Option<(Placed, Moment)>,
}

impl OpenMatch {
    fn is_over(&self, now: Moment) -> bool {
        self.placed.as_ref().is_some_and(|(_, until)| *until <= now)
    }
}

/// The open matches by the serials of their drafts, and so the oldest first.
#[derive(Debug, Default)]
pub(super) struct OpenMatches(BTreeMap<Serial, OpenMatch>);

impl OpenMatches {
    /// Takes in a match that has just been proposed, if its queue has late joining.
    pub(super) fn add(
        &mut self,
        draft: Serial,
        queue: &Queue,
        chooser: Party<PartyKey>,
        players: &[PlayerId],
    ) {
        let late_join = queue.late_join.unwrap_or_default();
        if !late_join.is_zero() && players.len() < queue.rules.max {
            let (queue, players, latecomers) =
                (queue.name.clone(), players.into(), BTreeMap::new());
            let open = OpenMatch { queue, chooser, players, latecomers, late_join, placed: None };
            self.0.insert(draft, open);
        }
    }

    /// Frees the seats of a latecomer that has left.
    pub(super) fn free_seats(&mut self, draft: Serial, key: &PartyKey) {
        self.0.get_mut(&draft).and_then(|open| open.latecomers.remove(key));
    }

    fn select(&self, wanted: impl Fn(&OpenMatch) -> bool) -> Vec<Serial> {
        self.0.iter().filter(|(_, open)| wanted(open)).map(|(draft, _)| *draft).collect()
    }
}

impl Matchmaker {
    /// Forgets the matches that will take nobody more.
    pub(super) fn close_late_joining(&mut self, cx: &Context, uses: &Uses) {
        let now = cx.now.mono;
        self.open.0.retain(|_, open| {
            let has_ended = |(placed, _): &(Placed, _)| uses.worlds.resolve(&placed.world).is_err();
            let is_done = open.is_over(now) || open.placed.as_ref().is_some_and(has_ended);
            !(is_done && open.latecomers.is_empty())
        });
    }

    pub(super) fn pick_latecomers(
        &mut self,
        cx: &mut Context,
        queue: &Queue,
        pool: &mut Pool<PartyKey>,
    ) {
        let now = cx.now.mono;
        for draft in self.open.select(|it| it.queue == queue.name && !it.is_over(now)) {
            let Matchmaker { maker, open, .. } = self;
            let Some(open) = open.0.get_mut(&draft).filter(|_| pool.players() > 0) else {
                return;
            };
            let picked = open.latecomers.keys().flat_map(|key| maker.players_of(key));
            let seated = BTreeSet::from_iter(open.players.iter().chain(picked));
            let room = queue.rules.max.saturating_sub(seated.len());
            // A player who has left this match, or has given it up, is queueing for a different
            // match.
            let is_new = |key: &_| maker.players_of(key).iter().all(|it| !seated.contains(it));
            let late = pool.fill(&open.chooser, room, &queue.rules, now, is_new);
            open.latecomers.extend(late.parties.iter().map(|party| (party.key.clone(), false)));
            late.parties.iter().for_each(|party| self.pick_late(cx, &party.key, draft));
            late.again.into_iter().for_each(|time| self.plan_round_in(cx, time));
        }
    }

    pub(super) fn handle_latecomer_agreed(
        &mut self,
        cx: &mut Context,
        draft: Serial,
        key: &PartyKey,
    ) {
        if let Some(open) = self.open.0.get_mut(&draft)
            && let Some(has_agreed) = open.latecomers.get_mut(key)
        {
            *has_agreed = true;
            self.send_invite(cx, draft, key.clone());
        }
    }

    /// The instance of a match is ready, so those who came while it started may go there too.
    pub(super) fn place_open_match(&mut self, cx: &mut Context, draft: Serial, instance: Placed) {
        let Some(open) = self.open.0.get_mut(&draft) else {
            return;
        };
        open.placed = Some((instance, cx.now.mono + open.late_join));
        let agreed = open.latecomers.iter().filter(|(_, has_agreed)| **has_agreed);
        for key in Vec::from_iter(agreed.map(|(key, _)| key.clone())) {
            self.send_invite(cx, draft, key);
        }
    }

    /// Does nothing while the instance starts.
    fn send_invite(&mut self, cx: &mut Context, draft: Serial, party: PartyKey) {
        let placed = self.open.0.get(&draft).and_then(|open| open.placed.clone());
        let Some((Placed { world, node, .. }, _)) = placed else {
            return;
        };
        if !cx.members.has(&node) {
            return self.close_match(cx, draft);
        }
        let players = self.maker.players_of(&party).into();
        cx.send(&node, Packet::Invite { draft, party, world, players });
    }

    pub(super) fn handle_invited(
        &mut self,
        cx: &mut Context,
        uses: &Uses,
        draft: Serial,
        party: PartyKey,
        is_allowed: bool,
    ) {
        let Matchmaker { maker, open, .. } = self;
        if !is_allowed {
            self.close_match(cx, draft);
        } else if let Some(open) = open.0.get_mut(&draft)
            && let Some((instance, _)) = open.placed.clone()
            && open.latecomers.remove(&party).is_some()
        {
            let (earlier, players) = (open.players.clone(), maker.players_of(&party).to_vec());
            open.players.extend_from_slice(&players);
            let queue = open.queue.clone();
            self.form(cx, uses, Formed { queue, instance, earlier, players, parties: vec![party] });
        }
    }

    pub(super) fn close_match(&mut self, cx: &mut Context, draft: Serial) {
        if let Some(open) = self.open.0.remove(&draft) {
            open.latecomers.keys().for_each(|key| self.return_party(cx, key));
        }
    }

    pub(super) fn close_matches_on(&mut self, cx: &mut Context, host: &NodeName) {
        let is_there = |it: &OpenMatch| it.placed.as_ref().is_some_and(|(at, _)| at.node == *host);
        self.open.select(is_there).into_iter().for_each(|draft| self.close_match(cx, draft));
    }
}
