//! The players of a commit, from its proposal to the vault's verdict.
//!
//! The node keeps each as they were, and the journal has them as they would be. Meanwhile nobody knows
//! which of the two is true, so nothing may change the player, and a `load` waits.
//!
//! A player who is only in a commit's trade is not frozen. Just their possessions are unknown.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use super::saving::{apply, place_of};
use super::{Players, next_version};
use crate::context::journal::Decision;
use crate::context::{Caller, Context};
use crate::model::{PlayerId, Record};
use crate::stored::{RecordChange, Serial};
use crate::wire::request::Update;
use crate::worlds::Worlds;

/// The `load` requests that wait for a verdict.
#[derive(Debug, Default)]
pub(super) struct Loads {
    players: BTreeMap<Serial, PlayerId>,
    by_player: BTreeSet<(PlayerId, Serial)>,
}

impl Loads {
    pub fn defer(&mut self, cx: &mut Context, caller: &Caller, player: PlayerId) {
        let request = cx.defer(caller);
        self.by_player.insert((player.clone(), request));
        self.players.insert(request, player);
    }

    pub fn take(&mut self, request: Serial) -> Option<PlayerId> {
        let player = self.players.remove(&request)?;
        self.by_player.remove(&(player.clone(), request));
        Some(player)
    }
}

impl Players {
    /// Freezes the players of checked updates for the commit in the journal's next entry, and returns
    /// them as they would be. A guest has nothing to commit.
    pub fn propose(
        &mut self,
        cx: &Context,
        worlds: &Worlds,
        updates: Vec<Update>,
    ) -> Vec<RecordChange> {
        let propose = |update: Update| {
            let holding = self.holdings.get_mut(&update.player).filter(|it| !it.record.guest)?;
            holding.committing = Some(cx.journal.last() + 1);
            let mut record = holding.record.clone();
            apply(&mut record, update, place_of(holding, worlds), cx.now.wall);
            Some(record.into())
        };
        updates.into_iter().filter_map(propose).collect()
    }

    pub(super) fn restore_commits(&mut self, cx: &Context) {
        for (entry, proposal) in cx.journal.proposals() {
            for RecordChange { record: Record { player, epoch, .. }, .. } in &proposal.players {
                let holding = self.holdings.get_mut(player).filter(|it| it.record.epoch == *epoch);
                holding.into_iter().for_each(|holding| holding.committing = Some(entry));
            }
        }
    }

    pub(super) fn handle_decision(&mut self, cx: &mut Context, decision: &Decision) {
        for RecordChange { record, is_trading, .. } in &decision.proposal.players {
            let holding = self.holdings.get_mut(&record.player);
            let Some(holding) = holding.filter(|it| it.committing == Some(decision.entry)) else {
                continue;
            };
            holding.committing = None;
            if decision.outcome.is_ok() {
                let before = mem::replace(&mut holding.record, record.clone());
                if *is_trading {
                    let belongings = Arc::make_mut(&mut holding.record.belongings);
                    belongings.set_possessions(before.belongings.possessions());
                }
                // The vault has posted the letters that this version sends.
                next_version(&mut holding.record);
                cx.write(self.row_of(&record.player));
            }
            self.wake_loads(cx, &record.player);
        }
        // The vault lets nobody log in again before this node has heard its verdict.
        for (player, possessions) in decision.outcome.iter().flat_map(|(_, traders)| traders) {
            if let Some(holding) = self.holdings.get_mut(player).filter(|it| !it.record.guest) {
                Arc::make_mut(&mut holding.record.belongings).set_possessions(possessions.clone());
                cx.write(self.row_of(player));
            }
        }
    }

    pub(super) fn wake_loads(&self, cx: &mut Context, player: &PlayerId) {
        let all = (player.clone(), Serial(0))..=(player.clone(), Serial(u64::MAX));
        self.loads.by_player.range(all).for_each(|(_, request)| cx.wake(*request));
    }
}
