//! Taking a record from its zone: for a recall or a kick, with time to save; or at once, because the
//! vault no longer names this node as its holder.

use super::roster::Presence;
use super::{Players, Timer};
use crate::context::Context;
use crate::model::{Generation, NodeName, PlayerId, Record};
use crate::wire::Code;
use crate::wire::event::{Evict, EvictReason};

impl Players {
    /// Gives the zone half of the `recall` time to save and log the player out, which leaves the
    /// other half for the way to the vault.
    pub fn kick(&mut self, cx: &mut Context, player: &PlayerId) {
        let holding = self.holdings.get_mut(player).filter(|held| held.world().is_some());
        let Some(holding) = holding.filter(|holding| holding.evicted_by.is_none()) else {
            return;
        };
        let notice = cx.settings.timeouts.recall / 2;
        holding.evicted_by = Some(cx.now.wall + notice);
        if let Some(departure) = holding.frozen_for {
            let failure = Code::Busy.because(format!("player {player} is being evicted"));
            cx.fail_request(departure, failure);
        }
        cx.set_timer(Timer::Evict(player.clone()), notice);
        self.tell_eviction(cx, 0, player, EvictReason::Kicked);
    }

    /// Sends a record back to the vault: from a seat at once, and from a world by a kick. A recall that
    /// comes late must not evict a later login.
    pub fn recall(
        &mut self,
        cx: &mut Context,
        player: &PlayerId,
        wanted: Generation,
        by_login: bool,
    ) {
        let holding = self.holdings.get_mut(player).filter(|held| held.record.is_of(wanted));
        let Some(holding) = holding.filter(|held| held.evicted_by.is_none()) else { return };
        holding.by_login = by_login;
        cx.counters.recalls += 1;
        match holding.world() {
            Some(_) => self.kick(cx, player),
            None => drop(self.release(cx, player)),
        }
    }

    /// Repeats the notice of an eviction to a zone that has only now learnt that it holds the
    /// player, or will learn so once the vault has `entry`.
    pub(super) fn remind_of_eviction(&self, cx: &mut Context, entry: u64, player: &PlayerId) {
        if self.get(player).is_some_and(|holding| holding.evicted_by.is_some()) {
            self.tell_eviction(cx, entry, player, EvictReason::Kicked);
        }
    }

    fn tell_eviction(&self, cx: &mut Context, entry: u64, player: &PlayerId, reason: EvictReason) {
        if let Some(holding) = self.get(player)
            && let Some((conn, world)) = self.zone_of(cx, holding)
        {
            let evict = Evict {
                player,
                epoch: holding.record.epoch,
                world: &world,
                reason,
                by_login: holding.by_login,
                deadline: holding.evicted_by.filter(|_| reason == EvictReason::Kicked),
            };
            cx.tell_after(entry, conn, &evict);
        }
    }

    /// Ends whatever this node holds of a player, because a later login or claim has replaced it.
    /// The record still returns to the vault, which sets it aside.
    pub fn supersede(&mut self, cx: &mut Context, player: &PlayerId) {
        let Some(holding) = self.get(player) else {
            return;
        };
        if !holding.record.guest {
            cx.counters.superseded += 1;
            cx.warn(format!("evicting player {player}: this record has been replaced or deleted"));
        }
        self.tell_eviction(cx, 0, player, EvictReason::Superseded);
        self.release(cx, player);
    }

    /// Drops every record but the guests', which the vault has taken back already.
    pub(super) fn surrender_players(&mut self, cx: &mut Context) -> Vec<Record> {
        let records = self.records().filter(|record| !record.guest);
        let players = Vec::from_iter(records.map(|record| record.player.clone()));
        let surrender = |player| {
            self.tell_eviction(cx, 0, player, EvictReason::Superseded);
            self.remove(cx, player)
        };
        players.iter().filter_map(surrender).collect()
    }

    pub(super) fn handle_stale(&mut self, cx: &mut Context, player: &PlayerId, stale: Generation) {
        if self.get(player).is_some_and(|held| held.record.is_of(stale)) {
            self.supersede(cx, player);
        }
    }

    /// Another node has this player in a world. That outdates an earlier login here, or a guest's
    /// earlier claim; between two claims with one epoch, the nodes' names decide.
    pub(super) fn yield_to(&mut self, cx: &mut Context, node: &NodeName, theirs: &Presence) {
        let Some(ours) = self.get(&theirs.player).map(|held| &held.record) else {
            return;
        };
        let outdated = if ours.guest {
            (theirs.rank(), node) > (ours.rank(), &cx.settings.name)
        } else {
            !theirs.guest && theirs.epoch.generation() > ours.generation()
        };
        if outdated {
            self.supersede(cx, &theirs.player);
        }
    }
}
