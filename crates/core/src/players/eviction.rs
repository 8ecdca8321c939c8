//! Taking a record from its zone: for a recall or a kick, with time to save; or at once, because the
//! vault no longer names this node as its holder.

use crate::control::{Control, Presence, Recall};
use crate::model::{Epoch, Generation, NodeName, PlayerId, Record, WorldName};
use crate::stream::Lane;
use crate::timers::Timer;
use crate::wire::Code;
use crate::wire::event::{Evict, EvictReason};
use crate::{ConnId, Node};

impl Node {
    pub(crate) fn handle_recall(&mut self, from: &NodeName, recall: &Recall) {
        let Recall { login, ref player, generation, .. } = *recall;
        // A recall that comes late must not evict the login that it led to.
        let is_wanted = |record: &Record| !record.guest && record.generation() == generation;
        match self.holdings.get(player).filter(|held| is_wanted(&held.record)) {
            None if recall.late && self.extended_vault_deadline(Lane::Records).is_some() => {
                self.send_at_once(from, Control::Coming { login });
            }
            None => {}
            Some(holding) => match holding.world().cloned() {
                None => {
                    self.counters.recalls += 1;
                    self.send_home(player);
                }
                Some(_) if recall.kick => {
                    self.counters.recalls += u64::from(holding.evicted_by.is_none());
                    self.kick(player);
                }
                Some(world) => self.send(from, Control::Occupied { login, world }),
            },
        }
    }

    /// Gives the zone half of the `recall` time to save and log the player out, which leaves the
    /// other half for the way home.
    pub(crate) fn kick(&mut self, player: &PlayerId) {
        let holding = self.holdings.get_mut(player).filter(|held| held.world().is_some());
        let Some(holding) = holding.filter(|holding| holding.evicted_by.is_none()) else {
            return;
        };
        let notice = self.settings.timeouts.recall / 2;
        holding.evicted_by = Some(self.now.wall + notice);
        if let Some(departure) = holding.departure {
            let failure = Code::Busy.because(format!("player {player} is being evicted"));
            self.abort_departure(departure, failure);
        }
        self.set_timer(Timer::Evict(player.clone()), notice);
        self.tell_eviction(0, player, EvictReason::Kicked);
    }

    /// For a zone that has only now learnt that it holds the player, or will with that entry.
    pub(crate) fn remind_of_eviction(&mut self, entry: u64, player: &PlayerId) {
        if self.holdings.get(player).is_some_and(|holding| holding.evicted_by.is_some()) {
            self.tell_eviction(entry, player, EvictReason::Kicked);
        }
    }

    fn tell_eviction(&mut self, entry: u64, player: &PlayerId, reason: EvictReason) {
        if let Some(holding) = self.holdings.get(player)
            && let Some(hosted) = holding.world().and_then(|world| self.hosted.get(world))
            && let Some(conn) = hosted.conn
        {
            let evict = Evict {
                player,
                epoch: holding.record.epoch,
                world: &hosted.name.clone(),
                reason,
                deadline: holding.evicted_by.filter(|_| reason == EvictReason::Kicked),
            };
            self.tell_after(entry, conn, &evict);
        }
    }

    /// A replayed reply has given a zone a player. If that no longer holds, the zone must hear so.
    pub(crate) fn correct_grant(
        &mut self,
        conn: ConnId,
        player: &PlayerId,
        epoch: Epoch,
        world: &WorldName,
    ) {
        let holding = self.holdings.get(player).filter(|held| held.world() == Some(world));
        if holding.is_some_and(|holding| holding.record.epoch == epoch) {
            return self.remind_of_eviction(0, player);
        }
        let evict = Evict { player, epoch, world, reason: EvictReason::Superseded, deadline: None };
        self.tell(conn, &evict);
    }

    /// Ends whatever this node holds of a player, since something later stands in its place. The
    /// record still goes home, where the vault sets it aside.
    pub(super) fn supersede(&mut self, player: &PlayerId) {
        let Some(holding) = self.holdings.get(player) else {
            return;
        };
        if !holding.record.guest {
            self.counters.superseded += 1;
            self.warn(format!(
                "evicting player {player}: this record has been replaced or deleted"
            ));
        }
        self.tell_eviction(0, player, EvictReason::Superseded);
        self.send_home(player);
    }

    /// Drops every record but the guests', which the vault has taken back already.
    pub(crate) fn surrender_players(&mut self) -> Vec<Record> {
        let records = self.holdings.records().filter(|record| !record.guest);
        let players = Vec::from_iter(records.map(|record| record.player.clone()));
        let surrender = |player| {
            self.tell_eviction(0, player, EvictReason::Superseded);
            self.remove(player)
        };
        players.iter().filter_map(surrender).collect()
    }

    pub(crate) fn handle_stale(&mut self, player: &PlayerId, stale: Generation) {
        let record = self.holdings.get(player).map(|holding| &holding.record);
        if record.is_some_and(|record| !record.guest && record.generation() == stale) {
            self.supersede(player);
        }
    }

    /// Another node has this player in a world. That outdates an earlier login here, or a guest's
    /// earlier claim; between two claims with one epoch, the nodes' names decide.
    pub(crate) fn yield_to(&mut self, node: &NodeName, theirs: &Presence) {
        let Some(ours) = self.holdings.get(&theirs.player).map(|held| &held.record) else {
            return;
        };
        let outdated = if ours.guest {
            (theirs.rank(), node) > (ours.rank(), &self.settings.name)
        } else {
            !theirs.guest && theirs.epoch.generation() > ours.generation()
        };
        if outdated {
            self.supersede(&theirs.player);
        }
    }
}
